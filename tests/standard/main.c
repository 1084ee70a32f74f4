/* Runs the tests of wasm.h, and sets their scene. */
#include "scene.h"

void read_guest(const char *name, wasm_byte_vec_t *out) {
    char path[4096], bytes[4096];
    snprintf(path, sizeof path, "%s/%s.wasm", GUESTS, name);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    wasm_byte_vec_new(out, fread(bytes, 1, sizeof bytes, file), bytes);
    fclose(file);
}

static wasm_trap_t *callback(void *env, const wasm_val_vec_t *args, wasm_val_vec_t *results) {
    scene *here = env;
    if (here->answer) return here->answer(here, args, results);
    results->data[0].of.f64 = args->data[0].of.i32 / 2.0;
    wasm_val_copy(&results->data[1], &args->data[1]);
    return NULL;
}

wasm_instance_t *instantiate(const scene *here, const wasm_module_t *module) {
    wasm_extern_t *imports[] = {wasm_func_as_extern(here->callback), wasm_global_as_extern(here->counter)};
    return wasm_instance_new(here->store, module, &(wasm_extern_vec_t){2, imports}, NULL);
}

void open_scene(scene *here, wasm_config_t *config) {
    *here = (scene){.engine = config ? wasm_engine_new_with_config(config) : wasm_engine_new()};
    here->store = wasm_store_new(here->engine);
    wasm_byte_vec_t binary;
    read_guest("objects", &binary);
    here->module = wasm_module_new(here->store, &binary);
    wasm_byte_vec_delete(&binary);

    wasm_functype_t *type = wasm_functype_new_2_2(wasm_valtype_new_i32(), wasm_valtype_new_externref(),
                                                  wasm_valtype_new_f64(), wasm_valtype_new_anyref());
    here->callback = wasm_func_new_with_env(here->store, type, callback, here, NULL);
    wasm_functype_delete(type);
    wasm_globaltype_t *content = wasm_globaltype_new(wasm_valtype_new_i64(), WASM_VAR);
    here->counter = wasm_global_new(here->store, content, &(wasm_val_t)WASM_I64_VAL(-5));
    wasm_globaltype_delete(content);
    here->instance = instantiate(here, here->module);
    assert_non_null(here->instance);
    wasm_instance_exports(here->instance, &here->exports);
    assert_int_equal(here->exports.size, EXPORT_COUNT);
}

/* In the worst order. */
void close_scene(scene *here) {
    wasm_engine_delete(here->engine);
    wasm_store_delete(here->store);
    wasm_module_delete(here->module);
    wasm_instance_delete(here->instance);
    wasm_func_delete(here->callback);
    wasm_global_delete(here->counter);
    wasm_extern_vec_delete(&here->exports);
}

void expect_trap(wasm_trap_t *trap, const char *part) {
    assert_non_null(trap);
    wasm_message_t message;
    wasm_trap_message(trap, &message);
    assert_int_equal(message.size, strlen(message.data) + 1);
    if (!strstr(message.data, part)) fail_msg("\"%s\" lacks \"%s\"", message.data, part);
    wasm_name_delete(&message);
    wasm_trap_delete(trap);
}

void count_call(void *count) { ++*(int *)count; }

int main(void) { return test_types() + test_objects() + test_calls() != 0; }
