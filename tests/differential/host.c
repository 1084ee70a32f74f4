/* The host's functions. An import's module says what to do, and its name to which export of the importing instance: so
 * "host.grow" "wide" grows that memory. imports.c has a stand-in for each, which must do the same. */
#include <wjit/ops.h>

#include "compare.h"

enum { LONGEST_NAME = 16 };

/* `data` is the import. */
static wj_extern target(const void *data, wj_instance *caller) {
    wj_extern found = {0};
    if (!wj_instance_export(caller, ((const wj_extern_info *)data)->name, &found)) abort();
    return found;
}

static wj_error *grow(void *data, wj_instance *caller, wj_slot *slots) {
    wj_error_free(wj_memory_grow(target(data, caller).memory, slots[0].i32 & 1));
    return NULL;
}

static wj_error *store_byte(void *data, wj_instance *caller, wj_slot *slots) {
    wj_memory_data(target(data, caller).memory, NULL)[slots[0].i32 & UINT8_MAX] = (uint8_t)slots[1].i32;
    return NULL;
}

static wj_error *set_global(void *data, wj_instance *caller, wj_slot *slots) {
    return wj_global_set(target(data, caller).global, (wj_val){.type = WJ_I32, .i32 = (int32_t)slots[0].i32});
}

static uint32_t read_arguments(const wj_extern_info *import, const wj_slot *slots, wj_val *arguments) {
    const wj_functype *type = import->functype;
    for (uint32_t i = 0; i < type->param_count; i++) {
        arguments[i].type = type->params[i];
        memcpy(arguments[i].v128.u8, slots, value_bytes(type->params[i]));
        slots += wj_type_slots(type->params[i]);
    }
    return type->param_count;
}

static wj_error *throw_tag(void *data, wj_instance *caller, wj_slot *slots) {
    wj_val payload[MOST_RESULTS];
    wj_exception *exception = NULL;
    uint32_t count = read_arguments(data, slots, payload);
    wj_error *error = wj_exception_new(target(data, caller).tag, payload, count, &exception);
    return error ? error : wj_error_throw(exception);
}

/* A trap or an exception passes through. */
static wj_error *call_back(void *data, wj_instance *caller, wj_slot *slots) {
    const wj_func *function = target(data, caller).func;
    wj_val arguments[MOST_PARAMS], results[MOST_RESULTS];
    uint32_t count = read_arguments(data, slots, arguments), result_count = wj_func_type(function)->result_count;
    wj_error *error = wj_call(function, arguments, count, results, result_count);
    for (uint32_t i = 0; !error && i < result_count; i++) {
        *slots = (wj_slot){0};
        memcpy(slots, results[i].v128.u8, value_bytes(results[i].type));
        slots += wj_type_slots(results[i].type);
    }
    return error;
}

static const struct {
    const char *module;
    wj_host_function function;
} ACTIONS[] = {
    {"host.grow", grow},       {"host.store", store_byte}, {"host.set", set_global},
    {"host.throw", throw_tag}, {"host.call", call_back},
};

static bool is_named(wj_name name, const char *text) {
    return name.size == strlen(text) && memcmp(name.bytes, text, name.size) == 0;
}

static bool has_export(const wj_module *module, const char *name) {
    const wj_extern_info *export = NULL;
    for (size_t i = 0; (export = wj_module_export(module, i)) != NULL; i++)
        if (is_named(export->name, name)) return true;
    return false;
}

static char *write_letters(char *end, const wj_type *types, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        for (const char *letter = "ilfdv"; *letter; letter++)
            if (wj_type_of_letter(*letter) == types[i]) *end++ = *letter;
    return end;
}

/* If shrinking has taken its export away, the import stays undefined. */
static wj_error *define_action(wj_store *store, const wj_module *module, const wj_extern_info *import, size_t action) {
    char name[LONGEST_NAME], letters[MOST_PARAMS + MOST_RESULTS + sizeof ":"] = "";
    (void)snprintf(name, sizeof name, "%.*s", (int)import->name.size, import->name.bytes);
    if (!has_export(module, name)) return NULL;
    char *colon = write_letters(letters, import->functype->params, import->functype->param_count);
    *colon = ':';
    write_letters(colon + 1, import->functype->results, import->functype->result_count);
    return wj_define_function(store, ACTIONS[action].module, name, letters, ACTIONS[action].function, (void *)import);
}

wj_error *define_host(wj_store *store, const wj_module *module) {
    wj_error *error = NULL;
    const wj_extern_info *import = NULL;
    for (size_t i = 0; !error && (import = wj_module_import(module, i)) != NULL; i++)
        for (size_t action = 0; !error && action < sizeof ACTIONS / sizeof ACTIONS[0]; action++)
            if (is_named(import->module, ACTIONS[action].module)) error = define_action(store, module, import, action);
    return error;
}
