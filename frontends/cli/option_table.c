/* Every option: its spelling, its help, and what it sets. */
#include <stdlib.h>
#include <string.h>

#include "frontends/cli/environment.h"
#include "frontends/cli/messages.h"
#include "frontends/cli/options.h"
#include "frontends/cli/quantities.h"
#include "frontends/cli/wasmtime.h"

/* Whether `text` has the form NAME=VALUE, with a name. */
static bool is_assignment(const char *text) { return *text != '=' && strchr(text, '='); }

/* Defines the action of an option that cannot fail. */
#define SETTER(name, statement)                                                                                        \
    static const char *name(cli_options *options, const char *value) {                                                 \
        (void)value;                                                                                                   \
        statement;                                                                                                     \
        return NULL;                                                                                                   \
    }

SETTER(set_invoke, options->invoke = value)
SETTER(set_argv0, options->argv0 = value)
SETTER(add_plugin, cli_list_add(&options->plugins, cli_format("%s", value)))
SETTER(set_trap_unknown_imports, options->trap_unknown_imports = true)
SETTER(set_lazy_validation, options->config.lazy_validation = true)
SETTER(set_no_pgo, options->config.no_pgo = true)
SETTER(set_sync_compile, options->config.sync_compile = true)
SETTER(set_tier0, options->config.backends[WJ_TIER0] = value)
SETTER(set_instrumented, options->config.backends[WJ_TIER_INSTRUMENTED] = value)
SETTER(set_tier1, options->config.backends[WJ_TIER1] = value)
SETTER(set_profile_in, options->profile_in = value)
SETTER(set_gdb, options->config.gdb = true)
SETTER(set_verify, options->config.verify = true)
SETTER(set_inherit_env, options->inherit_env = true)
SETTER(set_inherit_network, options->inherit_network = true)
SETTER(set_json, options->json = true)
SETTER(set_version, options->command = CLI_VERSION)

static const char *set_help(cli_options *options, const char *value) {
    if (value && !equal(value, "all")) return "all, or no value";
    options->command = CLI_HELP;
    options->helps_with_all = value != NULL;
    return NULL;
}

static const char *set_repeat(cli_options *options, const char *value) {
    return cli_parse_count(value, &options->repeat);
}

static const char *add_directory(cli_options *options, const char *value) {
    static const char separator[] = "::", read_only_suffix[] = "::ro";
    size_t length = strlen(value), suffix_length = strlen(read_only_suffix);
    bool read_only = length >= suffix_length && equal(value + length - suffix_length, read_only_suffix);
    const char *end = value + length - (read_only ? suffix_length : 0);
    const char *split = memmem(value, (size_t)(end - value), separator, strlen(separator));
    const char *host_end = split ? split : end, *guest = split ? split + strlen(separator) : value;
    /* A near miss, such as ":ro" or "::RO", must not become part of a name and leave the folder writable. */
    bool is_mistyped = memmem(guest, (size_t)(end - guest), separator, strlen(separator)) ||
                       (end - value >= 3 && strncasecmp(end - 3, ":ro", 3) == 0);
    if (host_end == value || guest == end || is_mistyped) return "HOST, HOST::GUEST, HOST::ro or HOST::GUEST::ro";

    options->directories =
        cli_allocated(reallocarray(options->directories, options->directory_count + 1, sizeof(wj_directory)));
    options->directories[options->directory_count++] = (wj_directory){
        .host_path = cli_format("%.*s", (int)(host_end - value), value),
        .guest_path = cli_format("%.*s", (int)(end - guest), guest),
        .read_only = read_only,
    };
    return NULL;
}

static const char *add_variable(cli_options *options, const char *value) {
    if (!*value || *value == '=') return "NAME or NAME=VALUE";
    const char *inherited = getenv(value);
    if (is_assignment(value)) {
        cli_set_variable(&options->variables, cli_format("%s", value));
    } else if (inherited) {
        cli_set_variable(&options->variables, cli_format("%s=%s", value, inherited));
    }
    return NULL;
}

static const char *add_preload(cli_options *options, const char *value) {
    if (!is_assignment(value) || !strchr(value, '=')[1]) return "NAME=MODULE";
    cli_list_add(&options->preloads, cli_format("%s", value));
    return NULL;
}

static const char *set_timeout(cli_options *options, const char *value) {
    return cli_parse_duration(value, &options->timeout_ns);
}

/* To the engine 0 means the default, so the tightest limit that it can be given is 1. */
static const char *set_limit(uint64_t *limit, const char *value) {
    const char *expected = cli_parse_size(value, limit);
    if (*limit == 0) *limit = 1;
    return expected;
}

static const char *set_max_memory(cli_options *options, const char *value) {
    return set_limit(&options->config.max_memory, value);
}

static const char *set_memory_limit(cli_options *options, const char *value) {
    return set_limit(&options->memory_limit, value);
}

static const char *set_fuel(cli_options *options, const char *value) {
    options->config.fuel = true;
    return cli_parse_amount(value, &options->fuel);
}

static const char *set_max_stack(cli_options *options, const char *value) {
    return set_limit(&options->config.max_stack, value);
}

static const char *set_cache(cli_options *options, const char *value) {
    if (!*value || cli_is_named_like_module(value)) return "on, off or a folder";
    options->cache = value;
    return NULL;
}

static const char *set_cache_limit(cli_options *options, const char *value) {
    return set_limit(&options->config.cache_limit, value);
}

#define WASMTIME_GROUP(name, letter)                                                                                   \
    static const char *name(cli_options *options, const char *value) {                                                 \
        return cli_apply_wasmtime_group(options, letter, value);                                                       \
    }

WASMTIME_GROUP(set_wasm_keys, 'W')
WASMTIME_GROUP(set_wasi_keys, 'S')
WASMTIME_GROUP(set_codegen_keys, 'C')
WASMTIME_GROUP(set_optimize_keys, 'O')
WASMTIME_GROUP(set_debug_keys, 'D')

static const char *set_features(cli_options *options, const char *value) {
    if (!equal(value, "2.0") && !equal(value, "all")) return "2.0 or all";
    options->config.features = equal(value, "2.0") ? WJ_FEATURES_2_0 : WJ_FEATURES_ALL;
    return NULL;
}

static const char *set_relaxed_simd(cli_options *options, const char *value) {
    if (!equal(value, "portable") && !equal(value, "native")) return "portable or native";
    options->config.native_relaxed_simd = equal(value, "native");
    return NULL;
}

static const char *set_max_threads(cli_options *options, const char *value) {
    return cli_parse_count(value, &options->max_threads);
}

static const char *set_bounds(cli_options *options, const char *value) {
    if (!equal(value, "guarded") && !equal(value, "explicit")) return "guarded or explicit";
    options->config.bounds = equal(value, "guarded") ? WJ_BOUNDS_GUARDED : WJ_BOUNDS_EXPLICIT;
    return NULL;
}

static const char *set_call_threshold(cli_options *options, const char *value) {
    return cli_parse_count(value, &options->config.call_threshold);
}

static const char *set_recompile_threshold(cli_options *options, const char *value) {
    return cli_parse_count(value, &options->config.recompile_threshold);
}

static const char *set_gc_stress(cli_options *options, const char *value) {
    (void)value;
    options->config.gc_stress = true;
    return NULL;
}

static const char *set_no_recompile(cli_options *options, const char *value) {
    (void)value;
    options->config.no_recompile = true;
    return NULL;
}

static const char *set_osr_threshold(cli_options *options, const char *value) {
    return cli_parse_count(value, &options->config.osr_threshold);
}

static const char *set_only(cli_options *options, const char *value) {
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++) {
        if (!equal(value, cli_tier_name(tier))) continue;
        options->config.only = true;
        options->config.only_tier = tier;
        return NULL;
    }
    return "tier0, instrumented or tier1";
}

static const char *add_backend_folder(cli_options *options, const char *value) {
    if (!*value) return "a folder";
    char *earlier = options->backend_path;
    options->backend_path = earlier ? cli_format("%s:%s", earlier, value) : cli_format("%s", value);
    options->config.backend_path = options->backend_path;
    free(earlier);
    return NULL;
}

static const char *add_backend_option(cli_options *options, const char *value) {
    if (!is_assignment(value)) return "NAME=VALUE";
    cli_list_add(&options->backend_options, cli_format("%s", value));
    options->config.backend_options = (const char *const *)options->backend_options.items;
    return NULL;
}

static const char *set_summary(cli_options *options, const char *value) {
    if (value && !equal(value, "verbose")) return "verbose, or no value";
    options->config.on_compile = value ? cli_print_verbose_summary : cli_print_summary;
    options->config.on_cache = value ? cli_print_cache_news : NULL;
    return NULL;
}

static const char *set_dump(cli_options *options, bool *wanted, const char *function) {
    const char *earlier = options->config.dump_function;
    if (function && !*function) return "a function's name or index";
    if (function && earlier && !equal(function, earlier)) return "the same function for every dump";
    if (function) options->config.dump_function = function;
    options->config.on_dump = cli_print_dump;
    *wanted = true;
    return NULL;
}

static const char *set_dump_ir(cli_options *options, const char *value) {
    return set_dump(options, &options->config.dump_ir, value);
}

static const char *set_dump_asm(cli_options *options, const char *value) {
    return set_dump(options, &options->config.dump_asm, value);
}

static const char *set_profile(cli_options *options, const char *value) {
    if (!equal(value, "perfmap") && !equal(value, "jitdump")) return "perfmap or jitdump";
    *(equal(value, "perfmap") ? &options->config.perf_map : &options->config.jitdump) = true;
    return NULL;
}

/* With the value forgotten, the module's own name would be taken for it. */
static const char *set_output(const char **path, const char *value) {
    if (!*value || cli_is_named_like_module(value)) return "a file to write that is not named like a module";
    *path = value;
    return NULL;
}

static const char *set_profile_out(cli_options *options, const char *value) {
    return set_output(&options->profile_out, value);
}

static const char *set_report(cli_options *options, const char *value) {
    if (!options->has_report_format) options->report_format = equal(value, "-") ? WJ_REPORT_TEXT : WJ_REPORT_HTML;
    return set_output(&options->report_path, value);
}

static const char *set_report_format(cli_options *options, const char *value) {
    static const char *const names[] = {
        [WJ_REPORT_HTML] = "html", [WJ_REPORT_TEXT] = "text", [WJ_REPORT_FOLDED] = "folded"};
    for (size_t format = 0; format < sizeof names / sizeof names[0]; format++) {
        if (!equal(value, names[format])) continue;
        options->report_format = (wj_report_format)format;
        options->has_report_format = true;
        return NULL;
    }
    return "html, text or folded";
}

enum { RUN = CLI_RUN, ANY = CLI_RUN | CLI_WAST | CLI_BACKENDS | CLI_COMPILE, READING = CLI_INSPECT | CLI_VALIDATE };
enum { CACHING = CLI_RUN | CLI_WAST | CLI_COMPILE | CLI_CACHE };

const cli_option cli_option_table[] = {
    {.help = "Running"},
    {"--invoke", "NAME", set_invoke, RUN, .help = "Call this export with VALUES, not _start"},
    {"--repeat", "N", set_repeat, RUN, .is_rare = true, .help = "Call it N times; print the last results"},
    {"--dir", "HOST[::GUEST][::ro]", add_directory, RUN, .help = "Give the guest a directory; it has none by default"},
    {"--env", "NAME[=VALUE]", add_variable, RUN, .help = "Give the guest a variable; it has none by default"},
    {"--inherit-env", NULL, set_inherit_env, RUN, .help = "Give the guest all of wjit's variables"},
    {"--inherit-network", NULL, set_inherit_network, RUN, .help = "Let a component use sockets and look up names"},
    {"--argv0", "NAME", set_argv0, RUN, .is_rare = true, .help = "The guest's program name"},
    {"--preload", "NAME=MODULE", add_preload, RUN, .is_rare = true, .help = "Take imports from another module"},
    {"--plugin", "FILE.so", add_plugin, RUN, .is_rare = true, .help = "Take imports from a host plugin"},
    {"--trap-unknown-imports", NULL, set_trap_unknown_imports, RUN, .is_rare = true,
     .help = "Link missing functions to stubs that trap"},

    {.help = "Limits"},
    {"--timeout", "TIME", set_timeout, RUN | CLI_WAST, .help = "Stop the guest after, say, 2s or 500ms"},
    {"--fuel", "N", set_fuel, RUN | CLI_COMPILE, .help = "Stop it after about N instructions"},
    {"--memory-limit", "SIZE", set_memory_limit, RUN, .help = "Cap all that the guest holds at, say, 256M"},
    {"--max-memory", "SIZE", set_max_memory, ANY, .is_rare = true, .help = "Make memory.grow fail past, say, 256M"},
    {"--max-stack", "SIZE", set_max_stack, ANY, .is_rare = true, .help = "The size of the call stack"},
    {"--max-threads", "N", set_max_threads, RUN, .is_rare = true,
     .help = "Make thread-spawn fail past N threads (1024)"},
    {"--relaxed-simd", "portable|native", set_relaxed_simd, ANY, .is_rare = true,
     .help = "The same results everywhere, or the fastest"},
    {"--features", "2.0|all", set_features, ANY | READING, .is_rare = true,
     .help = "Refuse what came after WebAssembly 2.0, or not"},
    {"--lazy-validation", NULL, set_lazy_validation, RUN | CLI_COMPILE, .is_rare = true,
     .help = "Validate each function at its first call"},
    {"--bounds", "guarded|explicit", set_bounds, ANY, .is_rare = true,
     .help = "Check memory accesses by guard pages, or in code"},

    {.help = "Cache"},
    {"--cache", "on|off|DIR", set_cache, CACHING, .help = "Keep optimized code for later runs; on"},
    {"--cache-limit", "SIZE", set_cache_limit, CACHING, .variable = "WJIT_CACHE_LIMIT", .is_rare = true,
     .help = "Drop the least recently used past this (1G)"},

    {.help = CLI_TIERS_HEADING},
    {"--call-threshold", "N", set_call_threshold, ANY, .variable = "WJIT_TC_CallCountThreshold", .is_rare = true,
     .help = "Calls spent in each of the two lower tiers (30)"},
    {"--osr-threshold", "N", set_osr_threshold, ANY, .variable = "WJIT_OSR_Threshold", .is_rare = true,
     .help = "Loop back edges spent in each of them (1000)"},
    {"--recompile-threshold", "N", set_recompile_threshold, ANY, .is_rare = true,
     .help = "Work in Tier1 before a second profile (2000000)"},
    {"--gc-stress", NULL, set_gc_stress, ANY, .is_rare = true, .help = "Collect at every allocation, for tests"},
    {"--no-recompile", NULL, set_no_recompile, ANY, .is_rare = true,
     .help = "Compile each function for Tier1 only once"},
    {"--no-pgo", NULL, set_no_pgo, ANY, .variable = "WJIT_TieredPGO", .variable_off = "", .is_rare = true,
     .help = "Leave out the profiling tier"},
    {"--only", "TIER", set_only, ANY, .variable = "WJIT_TieredCompilation", .variable_off = "tier1",
     .help = "Run everything in tier0, instrumented or tier1"},
    {"--sync-compile", NULL, set_sync_compile, ANY, .is_rare = true,
     .help = "Use no background thread; promote at exact counts"},
    {"--profile-out", "FILE", set_profile_out, RUN, .help = "Save the run's profile as JSON"},
    {"--profile-in", "FILE", set_profile_in, RUN | CLI_COMPILE,
     .help = "Optimize at once what a saved profile calls hot"},
    {"--tier0", "BACKEND", set_tier0, ANY, .is_rare = true, .help = "Tier0's backend: a name, or a path to a .so"},
    {"--instrumented", "BACKEND", set_instrumented, ANY, .is_rare = true, .help = "Instrumented Tier0's backend"},
    {"--tier1", "BACKEND", set_tier1, ANY, .is_rare = true, .help = "Tier1's backend"},
    {"--backend-path", "DIR", add_backend_folder, ANY, .variable = "WJIT_BACKEND_PATH", .is_rare = true,
     .help = "Look for backends here first"},
    {"--backend-option", "NAME=VALUE", add_backend_option, ANY, .is_rare = true,
     .help = "Pass a setting to the backends"},

    {.help = CLI_INSIDE_HEADING},
    {"--jit-summary", "[=verbose]", set_summary, ANY, .help = "Print a line for each compilation"},
    {"--report", "FILE.html|-", set_report, RUN, .help = "Show where the time went, as a page or as text"},
    {"--report-format", "FORM", set_report_format, RUN, .is_rare = true,
     .help = "html, text, or folded for flame graphs"},
    {"--dump-ir", "[=FUNC]", set_dump_ir, ANY, .help = "Print Tier1's IR before and after optimization"},
    {"--dump-asm", "[=FUNC]", set_dump_asm, ANY, .help = "Print the machine code"},
    {"--profile", "perfmap|jitdump", set_profile, ANY, .help = "Describe the machine code to perf"},
    {"--gdb", NULL, set_gdb, ANY, .help = "Describe it to gdb"},
    {"--verify", NULL, set_verify, ANY, .is_rare = true, .help = "Have the compilers check their own work"},
    {"--json", NULL, set_json, CLI_INSPECT, .is_rare = true, .help = "Have `wjit inspect` print JSON"},

    {.help = "Others"},
    {"--wasm", "KEY[=VALUE]", set_wasm_keys, ANY, .short_name = "-W",
     .help = "Wasmtime's options, as are -S, -C, -O and -D"},
    {"--wasi", "KEY[=VALUE]", set_wasi_keys, ANY, .short_name = "-S", .is_rare = true, .help = "Those for WASI"},
    {"--codegen", "KEY[=VALUE]", set_codegen_keys, ANY, .short_name = "-C", .is_rare = true,
     .help = "Those for its compiler"},
    {"--optimize", "KEY[=VALUE]", set_optimize_keys, ANY, .short_name = "-O", .is_rare = true,
     .help = "Those for tuning"},
    {"--debug", "KEY[=VALUE]", set_debug_keys, ANY, .short_name = "-D", .is_rare = true, .help = "Those for debugging"},
    {"--help", "[=all]", set_help, ANY, .short_name = "-h", .help = "Explain every option; `man wjit` has more"},
    {"--version", NULL, set_version, ANY, .short_name = "-V", .is_rare = true, .help = "Print wjit's version"},
    {0},
};

_Static_assert(sizeof cli_option_table / sizeof cli_option_table[0] <= CLI_MAX_OPTIONS, "too many options");
