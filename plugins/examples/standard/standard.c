/* Uses only the standard C API: `standard MODULE` calls a binary module's first export with 40 and 2. */
#include <stdio.h>

#include <wasm.h>

static int run(wasm_store_t *store, const wasm_module_t *module) {
    wasm_extern_vec_t imports = WASM_EMPTY_VEC, exports = WASM_EMPTY_VEC;
    wasm_val_t given[] = {WASM_I32_VAL(40), WASM_I32_VAL(2)}, taken[] = {WASM_I32_VAL(0)};
    wasm_val_vec_t args = WASM_ARRAY_VEC(given), results = WASM_ARRAY_VEC(taken);
    wasm_trap_t *trap = NULL;
    wasm_instance_t *instance = wasm_instance_new(store, module, &imports, &trap);
    if (instance) {
        wasm_instance_exports(instance, &exports);
        trap = wasm_func_call(exports.size ? wasm_extern_as_func(exports.data[0]) : NULL, &args, &results);
    }
    wasm_extern_vec_delete(&exports);
    wasm_instance_delete(instance);
    if (!trap) return printf("%d\n", taken[0].of.i32) < 0;

    wasm_message_t message;
    wasm_trap_message(trap, &message);
    fprintf(stderr, "%s\n", message.data);
    wasm_name_delete(&message);
    wasm_trap_delete(trap);
    return 1;
}

int main(int count, char **words) {
    static char bytes[1 << 20];
    FILE *file = count == 2 ? fopen(words[1], "rb") : NULL;
    wasm_byte_vec_t binary = {file ? fread(bytes, 1, sizeof bytes, file) : 0, bytes};
    if (file) fclose(file);

    wasm_engine_t *engine = wasm_engine_new();
    wasm_store_t *store = engine ? wasm_store_new(engine) : NULL;
    wasm_module_t *module = store ? wasm_module_new(store, &binary) : NULL;
    if (!module) fprintf(stderr, "usage: standard MODULE, which must be valid, and under 1 MiB\n");
    int status = module ? run(store, module) : 2;
    wasm_module_delete(module);
    wasm_store_delete(store);
    wasm_engine_delete(engine);
    return status;
}
