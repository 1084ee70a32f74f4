/* ir_check [--tier1 BACKEND] FILE.ir...: makes each file's calls in every tier, and checks what Tier1 made of its IR.
 * With --tier1, a backend that dumps nothing is checked against the IR that it was given. */
#include <math.h>
#include <stdio.h>

#include "tests/ir/case.h"

/* With the usual threshold, the call that follows twice as many asks for Tier1. */
enum { CALL_THRESHOLD = 30, WARM_ROUNDS = 2 * CALL_THRESHOLD + 1, NEVER = INT32_MAX };

typedef struct mode {
    const char *name;
    wj_config config;
} mode;

enum { IN_TIER0, IN_INSTRUMENTED, IN_TIER1, EAGER, RECOMPILED, WARMED, MODE_COUNT };

static const mode modes[MODE_COUNT] = {
    [IN_TIER0] = {"in Tier0", {.only = true, .only_tier = WJ_TIER0}},
    [IN_INSTRUMENTED] = {"in Instrumented Tier0", {.only = true, .only_tier = WJ_TIER_INSTRUMENTED}},
    [IN_TIER1] = {"in Tier1", {.only = true, .only_tier = WJ_TIER1}},
    [EAGER] = {"with thresholds of 1", {.call_threshold = 1, .osr_threshold = 1}},
    [RECOMPILED] = {"with recompiling at once", {.call_threshold = 1, .osr_threshold = 1, .recompile_threshold = 1}},
    [WARMED] = {"after the warm-up", {.call_threshold = CALL_THRESHOLD, .osr_threshold = NEVER, .no_recompile = true}},
};

typedef struct runner {
    wj_arena arena;
    test_case test;
    const char *tier1;
    const mode *mode;
    wj_engine *engine;
    wj_module *module;
    wj_store *store;
    wj_instance *instance;
    char **dumps;   /* by function: the latest, from malloc */
    bool *in_tier1; /* by function */
} runner;

static void on_dump(void *data, const char *text) {
    runner *r = data;
    const char *start = strstr(text, "\nfunction ");
    if (!start) return;
    unsigned long function = strtoul(start + strlen("\nfunction "), NULL, 10);
    if (function >= r->test.functions.count) return;
    free(r->dumps[function]);
    r->dumps[function] = r->tier1 || !strstr(text, "before optimization\n") ? strdup(start + 1) : NULL;
}

static void on_compile(void *data, const wj_compile_event *event) {
    runner *r = data;
    if (event->tier != WJ_TIER1) return;
    if (event->declined) fprintf(stderr, "%s: Tier1 declined %s: %s\n", r->test.path, event->function, event->declined);
    if (!event->declined && !event->at_loop) r->in_tier1[event->function_index] = true;
}

static void start_engine(runner *r) {
    const test_case *test = &r->test;
    r->dumps = WJ_NEW_ZEROED(&r->arena, char *, test->functions.count);
    r->in_tier1 = WJ_NEW_ZEROED(&r->arena, bool, test->functions.count);
    wj_config config = r->mode->config;
    config.size = sizeof config;
    config.sync_compile = config.verify = config.dump_ir = true;
    config.backends[WJ_TIER1] = r->tier1;
    config.backend_options = test->options.items;
    config.on_compile = on_compile;
    config.on_dump = on_dump;
    config.callback_data = r;
    case_expect(test, 1, r->mode->name, wj_engine_new(&config, &r->engine));
    r->module = case_make_module(test, r->engine);
    case_expect(test, 1, r->mode->name, wj_store_new(r->engine, &r->store));
    case_expect(test, 1, r->mode->name, wj_instantiate(r->store, r->module, &r->instance));
}

static void stop_engine(runner *r) {
    if (r->store) wj_store_free(r->store);
    if (r->module) wj_module_free(r->module);
    if (r->engine) wj_engine_free(r->engine);
    for (uint32_t i = 0; r->dumps && i < r->test.functions.count; i++) free(r->dumps[i]);
    r->store = NULL;
    r->module = NULL;
    r->engine = NULL;
    r->dumps = NULL;
}

static const wj_functype *type_of(const runner *r, const case_call *call) {
    return r->test.functions.items[call->function].ir->type;
}

static wj_error *make_call(runner *r, const case_call *call, wj_val **results) {
    const wj_functype *type = type_of(r, call);
    *results = WJ_NEW(&r->arena, wj_val, type->result_count);
    return wj_call(wj_instance_func(r->instance, r->test.functions.items[call->function].name), call->args,
                   type->param_count, *results, type->result_count);
}

static uint64_t bits_of(wj_val value) {
    return value.type == WJ_I32 || value.type == WJ_F32 ? (uint32_t)value.i32 : (uint64_t)value.i64;
}

static bool is_nan(wj_val value) {
    return (value.type == WJ_F32 && isnan(value.f32)) || (value.type == WJ_F64 && isnan(value.f64));
}

static void check_call(runner *r, const case_call *call) {
    wj_val *results = NULL;
    wj_error *error = make_call(r, call, &results);
    if (error && call->trap && wj_error_get_kind(error) == WJ_ERROR_TRAP &&
        strncmp(wj_error_message(error), call->trap, strlen(call->trap)) == 0) {
        wj_error_free(error);
        return;
    }
    case_expect(&r->test, call->line, r->mode->name, error);
    if (call->trap) case_fail(&r->test, call->line, "%s: the call returned, but must trap", r->mode->name);
    for (uint32_t i = 0; i < type_of(r, call)->result_count; i++) {
        unsigned long long found = bits_of(results[i]), expected = bits_of(call->results[i]);
        if (found != expected && !(is_nan(results[i]) && is_nan(call->results[i])))
            case_fail(&r->test, call->line, "%s: result %u is %llu (0x%llx), but must be %llu (0x%llx)", r->mode->name,
                      i, found, found, expected, expected);
    }
}

static void warm_up(runner *r) {
    const case_call *calls = r->test.warm_ups.items, *end = calls + r->test.warm_ups.count;
    wj_val *results = NULL;
    for (int round = 0; round < WARM_ROUNDS; round++)
        for (const case_call *call = calls; call < end; call++)
            case_expect(&r->test, call->line, "in the warm-up", make_call(r, call, &results));
    for (const case_call *call = calls; call < end; call++)
        if (!r->in_tier1[call->function]) case_fail(&r->test, call->line, "the warm-up did not reach Tier1");
}

static void check_dumps(const runner *r) {
    for (uint32_t i = 0; i < r->test.functions.count; i++) {
        const case_function *function = &r->test.functions.items[i];
        if (function->checks.count == 0) continue;
        if (!r->in_tier1[i] || !r->dumps[i])
            case_fail(&r->test, function->line, "%s: Tier1 gave no IR for $%s to check", r->mode->name, function->name);
        case_match(&r->test, function, r->dumps[i]);
    }
}

static void run_file(void *data) {
    runner *r = data;
    case_read(&r->test);
    bool has_warm_up = r->test.warm_ups.count > 0;
    for (int index = 0; index < (has_warm_up ? MODE_COUNT : WARMED); index++) {
        r->mode = &modes[index];
        start_engine(r);
        /* The profiled code is checked before the calls, which may have it compiled again. */
        if (index == WARMED) warm_up(r);
        if (index == WARMED) check_dumps(r);
        for (uint32_t i = 0; i < r->test.runs.count; i++) check_call(r, &r->test.runs.items[i]);
        if (index == IN_TIER1 && !has_warm_up) check_dumps(r);
        stop_engine(r);
    }
}

static bool passes(const char *path, const char *tier1) {
    runner r = {.tier1 = tier1};
    r.test = (test_case){.arena = &r.arena, .path = path};
    bool passed = wj_arena_run(&r.arena, run_file, &r);
    stop_engine(&r);
    for (uint32_t i = 0; i < r.test.functions.count; i++) wj_ir_free(r.test.functions.items[i].ir);
    wj_arena_free(&r.arena);
    return passed;
}

int main(int argc, char **argv) {
    const char *tier1 = argc > 2 && strcmp(argv[1], "--tier1") == 0 ? argv[2] : NULL;
    int first = tier1 ? 3 : 1, failed = 0;
    if (first == argc || argv[first][0] == '-') {
        fputs("usage: ir_check [--tier1 BACKEND] FILE.ir...\n", stderr);
        return 2;
    }
    for (int i = first; i < argc; i++) failed += !passes(argv[i], tier1);
    printf("%d passed, %d failed\n", argc - first - failed, failed);
    return failed > 0;
}
