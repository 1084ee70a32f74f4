/* ir_corpus [--variants | --time] MODULE...: builds the IR of every function, and checks that it verifies and
 * round-trips; with --variants, that of every loop variant too. --time checks nothing, and measures the frontend. */
#include <stdio.h>
#include <time.h>

#include "core/runtime/module.h"
#include "tests/ir/checks.h"

enum { TIMED_ROUNDS = 5 };

typedef enum task { CHECK, CHECK_VARIANTS, TIME } task;

typedef struct totals {
    size_t functions, with_slots, variants, bytes;
    double load_seconds, build_seconds;
} totals;

/* The time of all threads together, so that a rate is that of one. */
static double processor_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static wj_error *visit_function(const wj_module *module, uint32_t function, task wanted, totals *sum) {
    wj_ir *ir = NULL;
    wj_error *error = module->definition->build_ir(module->definition, function, &ir);
    if (error) return error;
    sum->functions++;
    sum->with_slots += ir->slot_count > 0;
    sum->bytes += module->definition->functions[function].body_size;
    if (wanted != TIME) error = check_ir(ir, &module->info);
    if (!error && wanted == CHECK_VARIANTS) error = check_variants(ir, &module->info, &sum->variants);
    wj_ir_free(ir);
    return error;
}

static wj_error *visit_module(wj_engine *engine, const char *path, task wanted, totals *sum) {
    wj_module *module = NULL;
    double start = processor_seconds();
    wj_error *error = wj_module_load_file(engine, path, &module);
    if (error) return error;
    double loaded = processor_seconds();
    for (uint32_t i = module->info.imported_function_count; i < module->info.function_count && !error; i++)
        error = visit_function(module, i, wanted, sum);
    sum->load_seconds = loaded - start;
    sum->build_seconds = processor_seconds() - loaded;
    wj_module_free(module);
    return error;
}

static wj_error *report(wj_engine *engine, const char *path, task wanted) {
    totals best = {0};
    wj_error *error = visit_module(engine, path, wanted, &best);
    for (int round = 1; wanted == TIME && round < TIMED_ROUNDS && !error; round++) {
        totals next = {0};
        error = visit_module(engine, path, wanted, &next);
        if (next.load_seconds < best.load_seconds) best.load_seconds = next.load_seconds;
        if (next.build_seconds < best.build_seconds) best.build_seconds = next.build_seconds;
    }
    if (error) return error;
    double megabytes = (double)best.bytes / 1e6;
    if (wanted == TIME)
        printf("%s: %.2f MB of code, loaded at %.0f MB/s, IR built at %.0f MB/s\n", path, megabytes,
               megabytes / best.load_seconds, megabytes / best.build_seconds);
    else
        printf("%s: %zu functions, %zu of them with frame slots; %zu loop variants\n", path, best.functions,
               best.with_slots, best.variants);
    return NULL;
}

int main(int argc, char **argv) {
    task wanted = CHECK;
    if (argc > 1 && strcmp(argv[1], "--variants") == 0) wanted = CHECK_VARIANTS;
    if (argc > 1 && strcmp(argv[1], "--time") == 0) wanted = TIME;
    int first = wanted == CHECK ? 1 : 2;
    if (first >= argc || strncmp(argv[first], "--", 2) == 0) {
        fputs("usage: ir_corpus [--variants | --time] MODULE...\n", stderr);
        return 2;
    }
    wj_engine *engine = NULL;
    wj_error *error = wj_engine_new(NULL, &engine);
    for (int i = first; i < argc && !error; i++) error = report(engine, argv[i], wanted);
    if (engine) wj_engine_free(engine);
    if (!error) return 0;
    fprintf(stderr, "%s\n", wj_error_message(error));
    wj_error_free(error);
    return 1;
}
