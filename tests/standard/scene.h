/* What the tests of wasm.h share. cli/test_hosts.py checks that they use every function. */
#ifndef WJIT_TESTS_STANDARD_SCENE_H
#define WJIT_TESTS_STANDARD_SCENE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <wasm.h>

#include <cmocka.h>

/* The exports of objects.wat. */
enum { ADD, RELAY, FAIL, VECTOR, THROW, SPIN, CALLBACK, COUNTER, TABLE, MEMORY, TAG, EXPORT_COUNT };

/* An instance of that, with all that it needs. Its import calls `answer`, which by default gives half its number, and
 * its reference. */
typedef struct scene {
    wasm_engine_t *engine;
    wasm_store_t *store;
    wasm_module_t *module;
    wasm_func_t *callback;
    wasm_global_t *counter;
    wasm_instance_t *instance;
    wasm_extern_vec_t exports;
    wasm_trap_t *(*answer)(struct scene *here, const wasm_val_vec_t *args, wasm_val_vec_t *results);
    wasm_trap_t *kept_trap;
} scene;

/* Takes `config`, which may be NULL. */
void open_scene(scene *here, wasm_config_t *config);
void close_scene(scene *here);

void read_guest(const char *name, wasm_byte_vec_t *out);
wasm_instance_t *instantiate(const scene *here, const wasm_module_t *module);

static inline wasm_func_t *func_at(const scene *here, int position) {
    return wasm_extern_as_func(here->exports.data[position]);
}

/* Checks a trap's message, and deletes it. */
void expect_trap(wasm_trap_t *trap, const char *part);

/* A finalizer that adds one to an int. */
void count_call(void *count);

/* Each runs one file's tests, and returns how many failed. */
int test_calls(void);
int test_objects(void);
int test_types(void);

#endif
