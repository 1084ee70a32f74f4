/* The differential tester's command line. docs/testing.md describes it. */
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <malloc.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "compare.h"

static const char USAGE[] =
    "usage: wjit-differential [OPTIONS]\n"
    "Runs generated modules in several ways, and shrinks any on which they disagree to a script.\n"
    "  --seed N          the first seed; 1\n"
    "  --count N         how many seeds; 100, or no limit with --seconds\n"
    "  --seconds N       stop after this long\n"
    "  --ways A,B,...    the first is the one trusted; by default all but wabt and v8\n"
    "  --sample N        run each module in the first way, any judge, and only N of the others, by turns\n"
    "  --no-verify       leave out the checks of the IR and of the register allocation\n"
    "  --wabt            add wabt's interpreter as an outside judge, and keep to WebAssembly 2.0\n"
    "  --v8              add node's V8 as an outside judge\n"
    "  --no-simd         generate no vector instructions\n"
    "  --no-3.0          keep to WebAssembly 2.0\n"
    "  --gc              use garbage collection in every module\n"
    "  --fuel            give each call a random budget of fuel; not with an outside judge\n"
    "  --tier1 BACKEND   test another backend in Tier1\n"
    "  --failures N      go on until this many seeds have failed; 1\n"
    "  --no-shrink       write a failing program as it is\n"
    "  --out FOLDER      where scripts go; the working directory\n"
    "  --print           write each seed's modules, and run nothing\n"
    "ways:";

#define ONLY(tier) .only = true, .only_tier = (tier)

static char cache_folder[PATH_MAX];

/* Relaxed SIMD gets only operands for which that changes no result. */
#define NATIVE .native_relaxed_simd = true

static const way WAYS[] = {
    {"reference", {ONLY(WJ_TIER0), .backends = {WJIT_REFERENCE_BACKEND}}, NULL, NULL},
    {"tier0", {ONLY(WJ_TIER0)}, NULL, NULL},
    {"tier1", {ONLY(WJ_TIER1)}, NULL, NULL},
    {"few-registers", {ONLY(WJ_TIER1), NATIVE}, "x64.registers=few", NULL},
    {"cpu-v2", {ONLY(WJ_TIER1)}, "x64.cpu=v2", NULL},
    {"explicit-bounds", {ONLY(WJ_TIER1), .bounds = WJ_BOUNDS_EXPLICIT}, NULL, NULL},
    {"eager", {.call_threshold = 1, .osr_threshold = 1}, NULL, NULL},
    {"profiled", {.call_threshold = 3, .osr_threshold = 25, NATIVE}, NULL, NULL},
    {"explicit-tiers", {.call_threshold = 2, .osr_threshold = 7, .bounds = WJ_BOUNDS_EXPLICIT}, NULL, NULL},
    {"recompiled", {.call_threshold = 1, .osr_threshold = 3, .recompile_threshold = 100}, NULL, NULL},
    {"recompiled-few",
     {.call_threshold = 2, .osr_threshold = 9, .recompile_threshold = 1500},
     "x64.registers=few",
     NULL},
    {"wrong-profile",
     {.call_threshold = 1, .osr_threshold = 5, .backends = {[WJ_TIER_INSTRUMENTED] = WJIT_SCRAMBLER_BACKEND}},
     NULL,
     NULL},
    {"cached",
     {.call_threshold = 2, .osr_threshold = 9, .recompile_threshold = 1500, .cache_folder = cache_folder},
     NULL,
     NULL},
    {"instrumented", {ONLY(WJ_TIER_INSTRUMENTED), NATIVE}, NULL, NULL},
    {"stressed", {ONLY(WJ_TIER1), .gc_stress = true}, NULL, NULL},
    {"stressed-tiers", {.call_threshold = 3, .osr_threshold = 20, .gc_stress = true}, NULL, NULL},
    {"wabt", {0}, NULL, wabt_agrees},
    {"v8", {0}, NULL, v8_agrees},
};

enum { WAY_COUNT = sizeof WAYS / sizeof WAYS[0], LONGEST_PATH = 4096, USAGE_STATUS = 2, KEPT_HEAP = 32 << 20 };

typedef struct campaign {
    comparison compared;
    uint64_t seed, end; /* the seeds still to run */
    time_t deadline;    /* or 0 */
    uint64_t most_failures;
    const char *folder;
    dialect allowed;
    bool only_prints, is_metered, keeps_size;
} campaign;

/* ---- Options. */

__attribute__((noreturn)) static void exit_with_usage(FILE *file, int status) {
    (void)fputs(USAGE, file);
    for (uint32_t i = 0; i < WAY_COUNT; i++) (void)fprintf(file, " %s", WAYS[i].name);
    (void)fputc('\n', file);
    exit(status);
}

static uint64_t number_option(void) {
    char *end = NULL;
    uint64_t number = strtoull(optarg, &end, 10);
    if (*end || optarg[0] < '0' || optarg[0] > '9' || number > INT64_MAX / 2) exit_with_usage(stderr, USAGE_STATUS);
    return number;
}

static void add_way(comparison *compared, const char *name) {
    for (uint32_t i = 0; i < WAY_COUNT && compared->way_count < MOST_WAYS; i++) {
        if (strcmp(WAYS[i].name, name) != 0 || (WAYS[i].judge && compared->way_count == 0)) continue;
        compared->ways[compared->way_count++] = WAYS[i];
        return;
    }
    exit_with_usage(stderr, USAGE_STATUS);
}

/* A way's option is x64's, and the engine would refuse it with a backend that does not list it. */
static void replace_tier1(way *changed, const char *tier1) {
    changed->config.backends[WJ_TIER1] = tier1;
    const char *options[] = {changed->option, NULL};
    wj_config config = {.size = sizeof config, .backends[WJ_TIER1] = tier1, .backend_options = options};
    wj_engine *engine = NULL;
    wj_error *error = wj_engine_new(&config, &engine);
    if (error) changed->option = NULL;
    wj_error_free(error);
    wj_engine_free(engine);
}

static void choose_ways(comparison *compared, char *names, const char *judge, const char *tier1) {
    for (uint32_t i = 0; !names && !WAYS[i].judge; i++) add_way(compared, WAYS[i].name);
    while (names) add_way(compared, strsep(&names, ","));
    if (judge) add_way(compared, judge);
    for (uint32_t i = 0; tier1 && i < compared->way_count; i++) replace_tier1(&compared->ways[i], tier1);
}

static void read_options(campaign *run, int count, char **words) {
    static const struct option options[] = {
        {"seed", 1, 0, 's'},
        {"count", 1, 0, 'c'},
        {"seconds", 1, 0, 't'},
        {"ways", 1, 0, 'w'},
        {"sample", 1, 0, 'S'},
        {"no-verify", 0, 0, 'V'},
        {"wabt", 0, 0, 'W'},
        {"v8", 0, 0, '8'},
        {"no-simd", 0, 0, 'n'},
        {"tier1", 1, 0, '1'},
        {"failures", 1, 0, 'f'},
        {"out", 1, 0, 'o'},
        {"print", 0, 0, 'p'},
        {"help", 0, 0, 'h'},
        {"no-3.0", 0, 0, '2'},
        {"no-shrink", 0, 0, 'k'},
        {"gc", 0, 0, 'G'},
        {"fuel", 0, 0, 'F'},
        {0},
    };
    uint64_t seeds = 0;
    char *names = NULL, *tier1 = NULL;
    const char *judge = NULL;
    for (int option = 0; (option = getopt_long(count, words, "h", options, NULL)) != -1;) {
        switch (option) {
        case 's': run->seed = number_option(); break;
        case 'c': seeds = number_option(); break;
        case 't': run->deadline = time(NULL) + (time_t)number_option(); break;
        case 'w': names = optarg; break;
        case 'S': run->compared.sample = number_option(); break;
        case 'V': run->compared.skips_self_checks = true; break;
        case 'W': judge = "wabt"; break;
        case '8': judge = "v8"; break;
        case 'n': run->allowed.with_vectors = false; break;
        case '2': run->allowed.with_3_0 = false; break;
        case 'k': run->keeps_size = true; break;
        case 'G': run->allowed.needs_objects = true; break;
        case 'F': run->is_metered = true; break;
        case '1': tier1 = optarg; break;
        case 'f': run->most_failures = number_option(); break;
        case 'o': run->folder = optarg; break;
        case 'p': run->only_prints = true; break;
        case 'h': exit_with_usage(stdout, 0);
        default: exit_with_usage(stderr, USAGE_STATUS);
        }
    }
    if (optind < count || run->most_failures == 0) exit_with_usage(stderr, USAGE_STATUS);
    run->end = seeds ? run->seed + seeds : run->deadline ? UINT64_MAX : run->seed + 100;
    choose_ways(&run->compared, names, judge, tier1);
    for (uint32_t i = 0; i < run->compared.way_count; i++) {
        if (run->compared.ways[i].judge == wabt_agrees) run->allowed.with_3_0 = false;
        if (run->compared.ways[i].judge) run->allowed.lacks_wide_arithmetic = true; /* as V8 14 does */
        if (run->compared.ways[i].judge && run->is_metered) exit_with_usage(stderr, USAGE_STATUS);
    }
}

/* ---- Running. */

static void generate_or_exit(const campaign *run, program *made, uint64_t seed) {
    if (generate_program(made, seed, run->allowed)) return;
    (void)fputs("out of memory\n", stderr);
    exit(1);
}

static void run_seeds(void *data) {
    campaign *run = data;
    bool agreed = true;
    for (uint64_t seed = run->seed; agreed && seed < run->end && (!run->deadline || time(NULL) < run->deadline);
         seed++) {
        program tested;
        run->compared.findings->seed = seed;
        generate_or_exit(run, &tested, seed);
        if (run->only_prints && tested.peer) print_module(stdout, " $peer", tested.peer, false);
        if (run->only_prints)
            print_module(stdout, "", tested.module, false);
        else
            agreed = compare_ways(&run->compared, &tested, WJ_NONE);
        wj_arena_free(&tested.arena);
    }
}

/* The flags that make `wjit wast` run a script in this way. */
static void print_flags(FILE *file, const way *failed) {
    static const char *const tiers[] = {"tier0", "instrumented", "tier1"};
    const wj_config *config = &failed->config;
    if (config->only) (void)fprintf(file, " --only %s", tiers[config->only_tier]);
    if (config->call_threshold)
        (void)fprintf(file, " --sync-compile --call-threshold %u --osr-threshold %u", config->call_threshold,
                      config->osr_threshold);
    if (config->recompile_threshold) (void)fprintf(file, " --recompile-threshold %u", config->recompile_threshold);
    if (config->cache_folder) (void)fputs(" --cache cache", file);
    if (config->bounds == WJ_BOUNDS_EXPLICIT) (void)fputs(" --bounds explicit", file);
    if (config->gc_stress) (void)fputs(" --gc-stress", file);
    if (failed->option) (void)fprintf(file, " --backend-option %s", failed->option);
    for (int tier = 0; tier < WJ_TIER_COUNT; tier++)
        if (config->backends[tier]) (void)fprintf(file, " --%s %s", tiers[tier], config->backends[tier]);
}

static void report_failure(campaign *run) {
    findings *found = run->compared.findings, tallies = *found;
    const way *failed = &run->compared.ways[found->way];
    printf("seed %" PRIu64 ", %s: %s\n", found->seed, failed->name, found->cause);
    program failing;
    generate_or_exit(run, &failing, found->seed);
    if (found->verdict != REJECTED && !run->keeps_size) shrink(&run->compared, &failing);
    char path[LONGEST_PATH];
    (void)snprintf(path, sizeof path, "%s/seed-%" PRIu64 ".wast", run->folder, failing.seed);
    FILE *file = fopen(path, "we");
    if (file) {
        (void)fprintf(file, ";; Seed %" PRIu64 ", %s: %s\n;; wjit wast --verify", failing.seed, failed->name,
                      strtok(found->cause, "\n"));
        print_flags(file, failed);
        (void)fprintf(file, " %s\n", path);
        print_script(file, &failing, found, false);
    }
    printf(file && fclose(file) == 0 ? "  shrunk to %s\n" : "  cannot write %s\n", path);
    wj_arena_free(&failing.arena);
    *found = tallies;
}

static void print_summary(const campaign *run, uint64_t failures) {
    const findings *found = run->compared.findings;
    for (uint32_t i = 0; i < run->compared.way_count; i++)
        if (found->tier1_functions[i] + found->tier1_loops[i] > 0)
            printf("%s: Tier1 compiled %" PRIu64 " functions and %" PRIu64 " loop entries\n",
                   run->compared.ways[i].name, found->tier1_functions[i], found->tier1_loops[i]);
    if (found->from_cache) printf("%" PRIu64 " functions came from the cache\n", found->from_cache);
    if (found->is_metered) printf("%" PRIu64 " calls ran out of fuel\n", found->fuel_traps);
    printf("%" PRIu64 " modules, %" PRIu64 " calls of which %" PRIu64 " trapped, %" PRIu64 " failed\n", found->programs,
           found->calls, found->traps, failures);
}

int main(int count, char **words) {
    campaign run = {.seed = 1, .most_failures = 1, .folder = ".", .allowed = {.with_vectors = true, .with_3_0 = true}};
    read_options(&run, count, words);
    /* Otherwise each compilation gives its memory back to the system, and the next one faults it in again. */
    mallopt(M_TRIM_THRESHOLD, KEPT_HEAP);
    mallopt(M_MMAP_THRESHOLD, KEPT_HEAP);
    findings *found = mmap(NULL, sizeof *found, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (found == MAP_FAILED) return 1;
    run.compared.findings = found;
    found->is_metered = run.is_metered;
    (void)snprintf(cache_folder, sizeof cache_folder, "%s/wjit-differential-XXXXXX",
                   getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir);
    if (!mkdtemp(cache_folder)) return 1;
    uint64_t failures = 0;
    while (failures < run.most_failures && in_child(&run.compared, run_seeds, &run) != AGREED) {
        if (found->verdict == UNUSABLE) {
            (void)fprintf(stderr, "%s: %s\n", run.compared.ways[found->way].name, found->cause);
            rmdir(cache_folder);
            return 1;
        }
        run.seed = found->seed + 1;
        report_failure(&run);
        failures++;
    }
    rmdir(cache_folder);
    if (!run.only_prints) print_summary(&run, failures);
    return failures > 0;
}
