/* Embeds wjit: gives a module a host function, calls it until it is optimized, and reads a trap. */
#include <stdio.h>

#include <wjit/wjit.h>

static const char source[] = "(module $Example"
                             "  (import \"host\" \"print\" (func $print (param i32 i32)))"
                             "  (memory 1)"
                             "  (data (i32.const 0) \"Hello from Wasm\")"
                             "  (func $greet (call $print (i32.const 0) (i32.const 15)))"
                             "  (start $greet)"
                             "  (func $divide (export \"divide\") (param i32 i32) (result i32)"
                             "    (i32.div_s (local.get 0) (local.get 1))))";

/* A guest's pointer is an offset into its memory, and must be checked. */
static wj_error *print(void *data, wj_instance *caller, wj_slot *slots) {
    size_t size = 0;
    const uint8_t *memory = wj_instance_memory(caller, &size);
    size_t start = slots[0].i32;
    size_t length = slots[1].i32;
    if (start + length > size) return wj_error_host("print: the text is out of bounds");
    fwrite(memory + start, 1, length, data);
    fputc('\n', data);
    return NULL;
}

static void show_tier(void *data, const wj_compile_event *event) {
    static const char *const tiers[] = {"Tier0", "Instrumented Tier0", "Tier1"};
    if (!event->declined) fprintf(data, "%s is in %s (%s)\n", event->function, tiers[event->tier], event->cause);
}

static wj_error *divide(const wj_func *func, int32_t left, int32_t right, wj_val *quotient) {
    wj_val args[] = {{.type = WJ_I32, .i32 = left}, {.type = WJ_I32, .i32 = right}};
    return wj_call(func, args, 2, quotient, 1);
}

static wj_error *run(wj_store *store, wj_module *module) {
    wj_instance *instance = NULL;
    wj_error *error = wj_define_function(store, "host", "print", "ii:", print, stdout);
    if (!error) error = wj_instantiate(store, module, &instance);
    if (error) return error;

    const wj_func *func = wj_instance_func(instance, "divide");
    wj_val quotient;
    for (int i = 0; !error && i < 100; i++) error = divide(func, 84, 2, &quotient);
    if (error) return error;
    printf("84 / 2 = %d\n", quotient.i32);

    /* A trap ends one call. The instance can go on being used. */
    error = divide(func, 1, 0, &quotient);
    if (!error || wj_error_get_kind(error) != WJ_ERROR_TRAP) return error;
    printf("1 / 0 traps: %s\n", wj_error_message(error));
    const wj_trace *trace = wj_error_trace(error);
    for (size_t i = 0; i < trace->count; i++)
        printf("  in %s:%s\n", trace->frames[i].module, trace->frames[i].function);
    wj_error_free(error);
    return NULL;
}

int main(void) {
    wj_config config = WJ_CONFIG_INIT;
    config.on_compile = show_tier;
    config.callback_data = stdout;

    wj_engine *engine = NULL;
    wj_module *module = NULL;
    wj_store *store = NULL;
    wj_error *error = wj_engine_new(&config, &engine);
    if (!error) error = wj_module_load(engine, source, sizeof source - 1, "example.wat", &module);
    if (!error) error = wj_store_new(engine, &store);
    if (!error) error = run(store, module);

    int status = error ? 1 : 0;
    if (error) fprintf(stderr, "%s\n", wj_error_message(error));
    wj_error_free(error);
    wj_store_free(store);
    wj_module_free(module);
    wj_engine_free(engine);
    return status;
}
