/* Measures a call from C, through wj_call, into a function that has reached Tier1. */
#include <stdio.h>
#include <time.h>

#include <wjit/wjit.h>

enum { ROUNDS = 15, CALLS = 1000000, TARGET_NS = 30 };

static const char source[] =
    "(module (func (export \"add\") (param i32 i32) (result i32) (i32.add (local.get 0) (local.get 1))))";

static void notice_tier1(void *reached, const wj_compile_event *event) {
    if (event->tier == WJ_TIER1 && !event->declined) *(bool *)reached = true;
}

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Each call takes the result of the one before. */
static wj_error *time_round(const wj_func *add, double *ns_per_call) {
    wj_val args[] = {{.type = WJ_I32, .i32 = 0}, {.type = WJ_I32, .i32 = 1}};
    double start = now_ns();
    for (int i = 0; i < CALLS; i++) {
        wj_error *error = wj_call(add, args, 2, &args[0], 1);
        if (error) return error;
    }
    *ns_per_call = (now_ns() - start) / CALLS;
    return args[0].i32 == CALLS ? NULL : wj_error_host("the sum is wrong");
}

int main(void) {
    bool reached_tier1 = false;
    wj_config config = WJ_CONFIG_INIT;
    config.sync_compile = true;
    config.on_compile = notice_tier1;
    config.callback_data = &reached_tier1;

    wj_engine *engine = NULL;
    wj_module *module = NULL;
    wj_store *store = NULL;
    wj_instance *instance = NULL;
    wj_error *error = wj_engine_new(&config, &engine);
    if (!error) error = wj_module_load(engine, source, sizeof source - 1, NULL, &module);
    if (!error) error = wj_store_new(engine, &store);
    if (!error) error = wj_instantiate(store, module, &instance);
    double best = 0;
    for (int round = 0; !error && round < ROUNDS; round++) {
        double cost = 0;
        error = time_round(wj_instance_func(instance, "add"), &cost);
        if (round == 0 || cost < best) best = cost;
    }
    if (!error && !reached_tier1) error = wj_error_host("the function never reached Tier1");

    int status = error ? 1 : 0;
    if (error)
        fprintf(stderr, "call_cost: %s\n", wj_error_message(error));
    else
        printf("A call from C into Tier1: %.1f ns (best of %d rounds; the target is under %d)\n", best, ROUNDS,
               TARGET_NS);
    wj_error_free(error);
    wj_store_free(store);
    wj_module_free(module);
    wj_engine_free(engine);
    return status;
}
