/* One engine and one instance at a time, so that each language needs only a few lines to reach them. */
#include "exercise.h"

#include <stdio.h>
#include <stdlib.h>

#include <wjit/wjit.h>

enum { ROUNDS = 40, DEPTH = 3, TIMEOUT_NS = 50000000 };

static const char source[] =
    "(module (import \"host\" \"callback\" (func $callback (param i32) (result i32))) (memory 1)"
    "(func $descend (export \"descend\") (param i32) (result i32) (i32.add (call $callback (local.get 0)) (i32.const "
    "1)))"
    "(func $load (export \"load\") (param i32) (result i32) (i32.load (local.get 0)))"
    "(func $recurse (export \"recurse\") (param i32) (result i32) (i32.eqz (call $recurse (local.get 0))))"
    "(func $spin (export \"spin\") (param i32) (result i32) (loop (br 0)) unreachable))";

static wj_instance *instance;
static int (*host_callback)(int depth);

static void check(wj_error *error) {
    if (!error) return;
    fprintf(stderr, "%s\n", wj_error_message(error));
    exit(1);
}

static wj_error *call(const char *name, int *number) {
    wj_val value = {.type = WJ_I32, .i32 = *number};
    wj_error *error = wj_call(wj_instance_func(instance, name), &value, 1, &value, 1);
    *number = value.i32;
    return error;
}

int descend(int depth) {
    check(call("descend", &depth));
    return depth;
}

static wj_error *call_back(void *data, wj_instance *caller, wj_slot *slots) {
    (void)data;
    (void)caller;
    slots[0].i32 = (uint32_t)host_callback((int)slots[0].i32);
    return NULL;
}

static void show_tier1(void *data, const wj_compile_event *event) {
    uint32_t *shown = data; /* a bit for each function, since one may be compiled again */
    if (event->tier != WJ_TIER1 || event->declined || *shown & 1U << event->function_index) return;
    *shown |= 1U << event->function_index;
    printf("%s is in Tier1\n", event->function);
}

static void show_trap(const char *name, int argument) {
    wj_error *error = call(name, &argument);
    printf("%s\n", error ? wj_error_message(error) : "no trap");
    wj_error_free(error);
}

void exercise(int (*callback)(int depth)) {
    host_callback = callback;
    wj_config config = WJ_CONFIG_INIT;
    uint32_t shown = 0;
    config.on_compile = show_tier1;
    config.callback_data = &shown;
    wj_engine *engine = NULL;
    wj_module *module = NULL;
    wj_store *store = NULL;
    check(wj_engine_new(&config, &engine));
    check(wj_module_load(engine, source, sizeof source - 1, NULL, &module));
    check(wj_store_new(engine, &store));
    check(wj_define_function(store, "host", "callback", "i:i", call_back, NULL));
    check(wj_instantiate(store, module, &instance));

    int sum = 0;
    for (int round = 0; round < ROUNDS; round++) sum += descend(DEPTH);
    printf("the sum is %d\n", sum);
    for (int round = 0; round < 2 * ROUNDS; round++) check(call("load", &(int){0}));
    show_trap("load", WJ_PAGE_SIZE);
    show_trap("recurse", 0);
    check(wj_store_set_timeout(store, TIMEOUT_NS));
    show_trap("spin", 0);
    check(wj_store_set_timeout(store, 0));
    printf("and then %d\n", descend(DEPTH));
    fflush(stdout);
    wj_store_free(store);
    wj_module_free(module);
    wj_engine_free(engine);
}
