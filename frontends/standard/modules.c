/* Modules and instances. */
#include "internal.h"

static wasm_shared_module_t *shared_of(const wasm_module_t *object) { return object_of(object)->module; }

void wasm_shared_module_delete(wasm_shared_module_t *owned) {
    if (!owned || !drop_owner(&owned->owners)) return;
    wj_module_free(owned->value);
    wasm_engine_delete(owned->engine);
    wasm_byte_vec_delete(&owned->binary);
    free(owned);
}

/* Takes `shared`. */
static wasm_module_t *new_module(wasm_shared_module_t *shared) {
    wasm_ref_t *made = new_object(KIND_MODULE, NULL);
    if (made)
        made->module = shared;
    else
        wasm_shared_module_delete(shared);
    return wasm_ref_as_module(made);
}

static bool load(const wasm_store_t *store, const wasm_byte_vec_t *binary, wj_module **module) {
    return binary->data &&
           succeeded(wj_module_load_binary(store->engine->value, binary->data, binary->size, NULL, module));
}

wasm_module_t *wasm_module_new(wasm_store_t *store, const wasm_byte_vec_t *binary) {
    wasm_shared_module_t *shared = calloc(1, sizeof *shared);
    if (!shared) return NULL;
    shared->owners = 1;
    shared->engine = store->engine;
    add_owner(&store->engine->owners);
    if (load(store, binary, &shared->value)) wasm_byte_vec_new(&shared->binary, binary->size, binary->data);
    if (shared->binary.data) return new_module(shared);
    wasm_shared_module_delete(shared);
    return NULL;
}

bool wasm_module_validate(wasm_store_t *store, const wasm_byte_vec_t *binary) {
    wj_module *module = NULL;
    bool is_valid = load(store, binary, &module);
    wj_module_free(module);
    return is_valid;
}

void wasm_module_serialize(const wasm_module_t *object, wasm_byte_vec_t *out) {
    wasm_byte_vec_new(out, shared_of(object)->binary.size, shared_of(object)->binary.data);
}

wasm_module_t *wasm_module_deserialize(wasm_store_t *store, const wasm_byte_vec_t *serialized) {
    return wasm_module_new(store, serialized);
}

wasm_shared_module_t *wasm_module_share(const wasm_module_t *object) {
    add_owner(&shared_of(object)->owners);
    return shared_of(object);
}

wasm_module_t *wasm_module_obtain(wasm_store_t *store, const wasm_shared_module_t *shared) {
    if (shared->engine != store->engine) return wasm_module_new(store, &shared->binary);
    wasm_shared_module_t *same = (wasm_shared_module_t *)shared;
    add_owner(&same->owners);
    return new_module(same);
}

/* ---- Imports and exports. */

static size_t count_of(const wj_module *module, const wj_extern_info *(*at)(const wj_module *, size_t)) {
    size_t count = 0;
    while (at(module, count)) count++;
    return count;
}

static wasm_name_t copy_name(wj_name name) {
    wasm_name_t copy;
    wasm_name_new(&copy, name.size, name.bytes);
    return copy;
}

static wasm_externtype_t *describe(const wj_extern_info *info) {
    return describe_extern(
        (wj_extern_type){info->functype, info->limits, info->refinement, info->kind, info->type, info->is_mutable});
}

void wasm_module_imports(const wasm_module_t *object, wasm_importtype_vec_t *out) {
    const wj_module *module = shared_of(object)->value;
    wasm_importtype_vec_new_uninitialized(out, count_of(module, wj_module_import));
    for (size_t i = 0; i < out->size; i++) {
        const wj_extern_info *info = wj_module_import(module, i);
        wasm_name_t from = copy_name(info->module), name = copy_name(info->name);
        out->data[i] = wasm_importtype_new(&from, &name, describe(info));
        if (!out->data[i]) wasm_importtype_vec_delete(out);
    }
}

void wasm_module_exports(const wasm_module_t *object, wasm_exporttype_vec_t *out) {
    const wj_module *module = shared_of(object)->value;
    wasm_exporttype_vec_new_uninitialized(out, count_of(module, wj_module_export));
    for (size_t i = 0; i < out->size; i++) {
        const wj_extern_info *info = wj_module_export(module, i);
        wasm_name_t name = copy_name(info->name);
        out->data[i] = wasm_exporttype_new(&name, describe(info));
        if (!out->data[i]) wasm_exporttype_vec_delete(out);
    }
}

/* ---- Instances. */

/* What one instantiation works on. */
typedef struct linking {
    wasm_store_t *store;
    wj_module *module;
    size_t count;
    wj_extern *imports;
    /* By index. An instance has a wj_global of its own for one that it imports, by which the store would not know it.
     */
    wj_global **globals;
} linking;

static wasm_trap_t *gather_imports(const linking *work, const wasm_extern_vec_t *imports) {
    for (size_t i = 0, globals = 0; i < work->count; i++) {
        const wasm_ref_t *given = object_of(imports->data[i]);
        if (given && given->store != work->store) return trap_saying("an import belongs to another store");
        if (given) work->imports[i] = given->external.value;
        const wj_extern_info *wanted = wj_module_import(work->module, i);
        if (wanted && wanted->kind == WJ_EXTERN_GLOBAL) work->globals[globals++] = work->imports[i].global;
    }
    return NULL;
}

static bool list_exports(const linking *work, wj_instance *instance, wasm_extern_vec_t *exports) {
    size_t count = count_of(work->module, wj_module_export);
    wasm_extern_vec_new_uninitialized(exports, count);
    for (size_t i = 0; i < exports->size; i++) {
        const wj_extern_info *info = wj_module_export(work->module, i);
        wj_extern value;
        wj_instance_export(instance, info->name, &value);
        if (info->kind == WJ_EXTERN_GLOBAL && info->index < work->count && work->globals[info->index])
            value.global = work->globals[info->index];
        exports->data[i] = wasm_ref_as_extern(object_for_extern(work->store, value));
        if (!exports->data[i]) return false;
    }
    return exports->size == count;
}

static wasm_trap_t *instantiate(const linking *work, wasm_ref_t *made) {
    wj_instance *value = NULL;
    wj_error *error = wj_instantiate_with(work->store->value, work->module, work->imports, work->count, &value);
    if (error) return trap_of_error(work->store, error, NULL);
    if (!list_exports(work, value, &made->instance.exports) || !hold_instance(work->store, made, work->module, value))
        return trap_saying("out of memory");
    return NULL;
}

wasm_instance_t *wasm_instance_new(wasm_store_t *store, const wasm_module_t *source, const wasm_extern_vec_t *imports,
                                   wasm_trap_t **trap) {
    size_t count = imports ? imports->size : 0;
    linking work = {store, shared_of(source)->value, count, calloc(count + 1, sizeof(wj_extern)),
                    calloc(count + 1, sizeof(wj_global *))};
    wasm_ref_t *made = work.imports && work.globals ? new_object(KIND_INSTANCE, store) : NULL;
    wasm_trap_t *failure = made ? gather_imports(&work, imports) : trap_saying("out of memory");
    if (made && !failure) failure = instantiate(&work, made);
    free(work.imports);
    free(work.globals);
    if (trap) *trap = failure;
    if (!failure) return wasm_ref_as_instance(made);
    if (!trap) wasm_trap_delete(failure);
    wasm_ref_delete(made);
    return NULL;
}

void wasm_instance_exports(const wasm_instance_t *instance, wasm_extern_vec_t *out) {
    wasm_extern_vec_copy(out, &object_of(instance)->instance.exports);
}
