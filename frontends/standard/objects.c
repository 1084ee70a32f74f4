/* What all objects have: owners, an identity, host info, and casts. */
#include "internal.h"

wasm_ref_t *new_object(object_kind kind, wasm_store_t *store) {
    wasm_ref_t *made = calloc(1, sizeof *made);
    if (!made) return NULL;
    made->owners = 1;
    made->kind = kind;
    made->store = store;
    return made;
}

/* The finalizer may use the object, and finds the new info there. */
static void replace_info(host_info *info, host_info with) {
    host_info old = *info;
    *info = with;
    if (old.finalizer) old.finalizer(old.data);
}

/* NOLINTBEGIN(misc-no-recursion): a trap owns instances, and those their exports, which own nothing. */
void retire_object(wasm_ref_t *object) {
    object->store = NULL;
    replace_info(&object->info, (host_info){0});
    if (object->kind == KIND_FUNC) replace_info(&object->external.env, (host_info){0});
    if (object->kind == KIND_INSTANCE) wasm_extern_vec_delete(&object->instance.exports);
}

void wasm_ref_delete(wasm_ref_t *owned) {
    if (!owned || is_spare_trap(owned) || !drop_owner(&owned->owners)) return;
    retire_object(owned);
    if (owned->kind == KIND_MODULE) wasm_shared_module_delete(owned->module);
    if (owned->kind == KIND_TRAP) {
        wasm_name_delete(&owned->trap.message);
        wasm_frame_vec_delete(&owned->trap.frames);
    }
    free(owned);
}
/* NOLINTEND(misc-no-recursion) */

wasm_ref_t *wasm_ref_copy(const wasm_ref_t *object) {
    if (object && !is_spare_trap(object)) add_owner(&object_of(object)->owners);
    return object_of(object);
}

bool wasm_ref_same(const wasm_ref_t *first, const wasm_ref_t *second) { return first == second; }

void *wasm_ref_get_host_info(const wasm_ref_t *object) { return object->info.data; }

void wasm_ref_set_host_info_with_finalizer(wasm_ref_t *object, void *info, void (*finalizer)(void *)) {
    if (!is_spare_trap(object))
        replace_info(&object->info, (host_info){info, finalizer});
    else if (finalizer)
        finalizer(info);
}

void wasm_ref_set_host_info(wasm_ref_t *object, void *info) {
    wasm_ref_set_host_info_with_finalizer(object, info, NULL);
}

wasm_foreign_t *wasm_foreign_new(wasm_store_t *store) {
    (void)store;
    return (wasm_foreign_t *)new_object(KIND_FOREIGN, NULL);
}

#define DEFINE_OBJECT(name, fits)                                                                                      \
    void wasm_##name##_delete(wasm_##name##_t *owned) { wasm_ref_delete(object_of(owned)); }                           \
    wasm_##name##_t *wasm_##name##_copy(const wasm_##name##_t *object) {                                               \
        return (wasm_##name##_t *)wasm_ref_copy(object_of(object));                                                    \
    }                                                                                                                  \
    bool wasm_##name##_same(const wasm_##name##_t *first, const wasm_##name##_t *second) { return first == second; }   \
    void *wasm_##name##_get_host_info(const wasm_##name##_t *object) { return object_of(object)->info.data; }          \
    void wasm_##name##_set_host_info(wasm_##name##_t *object, void *info) {                                            \
        wasm_ref_set_host_info(object_of(object), info);                                                               \
    }                                                                                                                  \
    void wasm_##name##_set_host_info_with_finalizer(wasm_##name##_t *object, void *info, void (*finalizer)(void *)) {  \
        wasm_ref_set_host_info_with_finalizer(object_of(object), info, finalizer);                                     \
    }                                                                                                                  \
    DEFINE_CASTS(name, ref, fits)
#define DEFINE_EXTERN(name, number)                                                                                    \
    DEFINE_OBJECT(name, object->kind == (number)) DEFINE_CASTS(name, extern, object_of(object)->kind == (number))

DEFINE_OBJECT(foreign, object->kind == KIND_FOREIGN)
DEFINE_OBJECT(trap, object->kind == KIND_TRAP)
DEFINE_OBJECT(module, object->kind == KIND_MODULE)
DEFINE_OBJECT(instance, object->kind == KIND_INSTANCE)
DEFINE_OBJECT(extern, object->kind <= KIND_TAG)
DEFINE_EXTERN(func, KIND_FUNC)
DEFINE_EXTERN(global, KIND_GLOBAL)
DEFINE_EXTERN(table, KIND_TABLE)
DEFINE_EXTERN(memory, KIND_MEMORY)
