/* What the host makes in a store, and the names that it gives: to those, and to instances' exports. */
#include <stdio.h>

#include "core/base/error.h"
#include "core/engine/store.h"
#include "core/execute/host.h"
#include "core/objects/module.h"
#include "core/objects/value.h"
#include "core/types/letters.h"

/* Names what has just been made, unless making it gave an error. */
static wj_error *name_made(wj_error *error, wj_store *store, const char *module, const char *name,
                           const wj_extern *made) {
    return error ? error : wj_namespace_bind(&store->imports, wj_name_of(module), wj_name_of(name), *made);
}

wj_error *wj_check_host_function(wj_host_function function) {
    return function ? NULL : wj_error_new(WJ_ERROR_USAGE, "a host function cannot be NULL");
}

wj_error *wj_make_function(wj_store *store, const char *signature, wj_host_function function, void *data,
                           wj_func **func) {
    const wj_functype *type = NULL;
    *func = NULL;
    wj_error *error = wj_check_host_function(function);
    if (!error) error = wj_signature_parse(&wj_engine_of(store)->signatures, signature, &type);
    if (error) return error;
    *func = wj_host_func_new(store, type, function, data);
    return *func ? NULL : wj_error_out_of_memory();
}

wj_error *wj_define_function(wj_store *store, const char *module, const char *name, const char *signature,
                             wj_host_function function, void *data) {
    wj_extern made = {.kind = WJ_EXTERN_FUNC};
    return name_made(wj_make_function(store, signature, function, data, &made.func), store, module, name, &made);
}

static wj_error *refuse_call(void *message, wj_instance *caller, wj_slot *slots) {
    (void)caller;
    (void)slots;
    return wj_error_host(message);
}

static wj_error *define_trapping(wj_store *store, const wj_extern_info *import) {
    char module[WJ_NAME_CAPACITY];
    char name[WJ_NAME_CAPACITY];
    char text[3 * WJ_NAME_CAPACITY];
    int length = snprintf(text, sizeof text, "unknown import \"%s\" \"%s\" was called",
                          wj_name_escape(import->module, module, sizeof module),
                          wj_name_escape(import->name, name, sizeof name));
    char *message = wj_store_allocate(store, (size_t)length + 1);
    if (!message || !wj_store_hold_type(store, import->functype)) return wj_error_out_of_memory();
    memcpy(message, text, (size_t)length + 1);
    wj_func *stub = wj_host_func_new(store, import->functype, refuse_call, message);
    if (!stub) return wj_error_out_of_memory();
    return wj_namespace_bind_stub(&store->imports, import, (wj_extern){.kind = WJ_EXTERN_FUNC, .func = stub});
}

wj_error *wj_define_trapping_imports(wj_store *store, const wj_module *module) {
    wj_error *error = wj_check_same_engine(store, module);
    if (!error) error = wj_define_lazy_imports(store, module, NULL);
    for (uint32_t i = 0; !error && i < module->definition->import_count; i++) {
        const wj_extern_info *import = &module->definition->imports[i];
        wj_extern found;
        if (import->kind == WJ_EXTERN_FUNC && !wj_namespace_find_import(&store->imports, import, &found))
            error = define_trapping(store, import);
    }
    return error;
}

static wj_error *make_global(wj_store *store, wj_global wanted, wj_val value, wj_global **global) {
    wj_error *error = wj_check_value(store, "the value", &value, wanted.type, wanted.refinement);
    if (error) return error;
    struct {
        wj_slot cell[2];
        wj_global global;
        wj_root root;
    } *made = wj_store_allocate(store, sizeof *made);
    if (!made) return wj_error_out_of_memory();
    made->global = (wj_global){made->cell, store, wanted.type, wanted.is_mutable, wanted.refinement};
    if (wj_type_is_traced(value.type)) wj_store_add_root(store, &made->root, made->cell);
    wj_value_to_slots(&value, made->cell);
    *global = &made->global;
    return NULL;
}

wj_error *wj_make_global(wj_store *store, const char *type, wj_val value, bool is_mutable, wj_global **global) {
    wj_global wanted = {.is_mutable = is_mutable};
    *global = NULL;
    wj_error *error = wj_type_parse(&wj_engine_of(store)->signatures, type, &wanted.type, &wanted.refinement);
    return error ? error : make_global(store, wanted, value, global);
}

wj_error *wj_define_global(wj_store *store, const char *module, const char *name, wj_val value, bool is_mutable) {
    if (value.type == WJ_VOID || value.type > WJ_ANYREF)
        return wj_error_new(WJ_ERROR_USAGE, "a global cannot have type %s", wj_type_name(value.type));
    wj_extern made = {.kind = WJ_EXTERN_GLOBAL};
    wj_error *error =
        make_global(store, (wj_global){.type = value.type, .is_mutable = is_mutable}, value, &made.global);
    return name_made(error, store, module, name, &made);
}

wj_error *wj_define_typed_global(wj_store *store, const char *module, const char *name, const char *type, wj_val value,
                                 bool is_mutable) {
    wj_extern made = {.kind = WJ_EXTERN_GLOBAL};
    return name_made(wj_make_global(store, type, value, is_mutable, &made.global), store, module, name, &made);
}

static wj_error *check_limits(wj_limits limits) {
    if (limits.reserved[0] > 1 || memcmp(limits.reserved + 1, (wj_limits){0}.reserved, sizeof limits.reserved - 1) != 0)
        return wj_error_new(WJ_ERROR_USAGE, "the limits' reserved bytes must be zero");
    if (limits.is_shared && !limits.has_max) return wj_error_new(WJ_ERROR_USAGE, "a shared memory must have a maximum");
    if (!limits.has_max || limits.min <= limits.max) return NULL;
    return wj_error_new(WJ_ERROR_USAGE, "the minimum size is above the maximum");
}

static wj_error *make_table(wj_store *store, const wj_table_def *wanted, wj_val element, wj_table **table) {
    if (!wj_type_is_ref(wanted->type) || wanted->type > WJ_ANYREF)
        return wj_error_new(WJ_ERROR_USAGE, "a table cannot hold %s", wj_type_name(wanted->type));
    if (wanted->limits.reserved[0]) return wj_error_new(WJ_ERROR_USAGE, "a table cannot be shared");
    wj_error *error = check_limits(wanted->limits);
    if (!error) error = wj_check_value(store, "the element", &element, wanted->type, wanted->refinement);
    return error ? error : wj_table_new(store, wanted->type, wanted->refinement, wanted->limits, element.ref, table);
}

wj_error *wj_make_table(wj_store *store, const char *type, wj_limits limits, wj_val element, wj_table **table) {
    wj_table_def wanted = {.limits = limits};
    *table = NULL;
    wj_error *error = wj_type_parse(&wj_engine_of(store)->signatures, type, &wanted.type, &wanted.refinement);
    return error ? error : make_table(store, &wanted, element, table);
}

wj_error *wj_define_table(wj_store *store, const char *module, const char *name, wj_type type, wj_limits limits) {
    wj_extern made = {.kind = WJ_EXTERN_TABLE};
    wj_table_def wanted = {.limits = limits, .type = type};
    wj_error *error = make_table(store, &wanted, (wj_val){.type = type, .ref = NULL}, &made.table);
    return name_made(error, store, module, name, &made);
}

wj_error *wj_define_typed_table(wj_store *store, const char *module, const char *name, const char *type,
                                wj_limits limits, wj_val element) {
    wj_extern made = {.kind = WJ_EXTERN_TABLE};
    return name_made(wj_make_table(store, type, limits, element, &made.table), store, module, name, &made);
}

wj_error *wj_make_memory(wj_store *store, wj_limits limits, wj_memory **memory) {
    *memory = NULL;
    wj_error *error = check_limits(limits);
    return error ? error : wj_memory_new(store, limits, NULL, memory);
}

wj_error *wj_define_memory(wj_store *store, const char *module, const char *name, wj_limits limits) {
    wj_extern made = {.kind = WJ_EXTERN_MEMORY};
    return name_made(wj_make_memory(store, limits, &made.memory), store, module, name, &made);
}

wj_error *wj_make_tag(wj_store *store, const char *signature, wj_tag **tag) {
    const wj_functype *type = NULL;
    *tag = NULL;
    wj_error *error = wj_signature_parse(&wj_engine_of(store)->signatures, signature, &type);
    if (error) return error;
    if (type->result_count) return wj_error_new(WJ_ERROR_USAGE, "a tag cannot have results");
    *tag = wj_store_allocate(store, sizeof **tag);
    if (!*tag) return wj_error_out_of_memory();
    **tag = (wj_tag){.type = type, .store = store};
    return NULL;
}

wj_error *wj_define_tag(wj_store *store, const char *module, const char *name, const char *signature) {
    wj_extern made = {.kind = WJ_EXTERN_TAG};
    return name_made(wj_make_tag(store, signature, &made.tag), store, module, name, &made);
}

wj_error *wj_define_extern(wj_store *store, wj_name module, wj_name name, wj_extern value) {
    wj_error *error = wj_admit_extern(store, value);
    if (error) return wj_error_reword(error, "cannot define the value: %s", wj_error_message(error));
    return wj_namespace_bind(&store->imports, module, name, value);
}

wj_error *wj_define_instance(wj_store *store, wj_name module, wj_instance *instance) {
    if (wj_store_of_instance(instance) != store)
        return wj_error_new(WJ_ERROR_USAGE, "the instance belongs to another store");
    if (!instance->module) return NULL;
    const wj_definition *definition = wj_module_of(instance->module)->definition;
    wj_error *error = NULL;
    for (uint32_t i = 0; !error && i < definition->export_count; i++) {
        const wj_extern_info *export = &definition->exports[i];
        error = wj_namespace_bind(&store->imports, module, export->name, wj_instance_extern(instance, export));
    }
    return error;
}
