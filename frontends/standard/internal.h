/* What the files of libwjit-wasm share. It is built on wjit's public headers alone.
 *
 * Every object of wasm.h, whatever its C type there, is a wasm_ref_t with a count of its owners. A store has one object
 * for each thing in it, so that two are the same exactly if their addresses are. */
#ifndef WJIT_STANDARD_INTERNAL_H
#define WJIT_STANDARD_INTERNAL_H

#include <stdlib.h>

#include <wjit/wjit.h>

#include "wasm.h"

/* The first are the numbers of wasm_externkind_t. */
typedef enum object_kind {
    KIND_FUNC = WASM_EXTERN_FUNC,
    KIND_GLOBAL = WASM_EXTERN_GLOBAL,
    KIND_TABLE = WASM_EXTERN_TABLE,
    KIND_MEMORY = WASM_EXTERN_MEMORY,
    KIND_TAG = WASM_EXTERN_TAG,
    KIND_INSTANCE,
    KIND_GUEST_VALUE, /* an externref that is not one of these objects */
    KIND_FOREIGN,
    KIND_TRAP,
    KIND_MODULE,
} object_kind;

typedef struct host_info {
    void *data;
    void (*finalizer)(void *data);
} host_info;

struct wasm_ref_t {
    size_t owners; /* atomic */
    object_kind kind;
    wasm_store_t *store; /* NULL once that is deleted, and for a foreign object, a trap or a module */
    host_info info;
    union {
        struct {
            wj_extern value;
            wasm_func_callback_t callback; /* a host function has one of these two */
            wasm_func_callback_with_env_t callback_with_env;
            host_info env;
            const wj_functype *type;
        } external;
        struct {
            wasm_extern_vec_t exports;
        } instance;
        struct {
            wasm_message_t message;
            wasm_frame_vec_t frames;
        } trap;
        wasm_shared_module_t *module;
        void *guest_value;
    };
};

struct wasm_engine_t {
    size_t owners; /* atomic: the user, each store and each module */
    wj_engine *value;
};

struct wasm_store_t {
    wasm_engine_t *engine;
    wj_store *value;
    struct held *held; /* every object that is in it, or that its guest has been given */
    /* A host function's trap on its way through the guest, and the error that stands for it there. */
    wasm_trap_t *passing_trap;
    const wj_error *passing_error;
};

struct wasm_shared_module_t {
    size_t owners; /* atomic */
    wasm_engine_t *engine;
    wj_module *value;
    wasm_byte_vec_t binary;
};

static inline wasm_ref_t *object_of(const void *any) { return (wasm_ref_t *)any; }

static inline bool succeeded(wj_error *error) {
    wj_error_free(error);
    return !error;
}

/* NOLINTBEGIN(readability-non-const-parameter): the linter does not see the builtins' stores. */
static inline void add_owner(size_t *owners) { __atomic_add_fetch(owners, 1, __ATOMIC_RELAXED); }

/* Returns whether that was the last. */
static inline bool drop_owner(size_t *owners) { return __atomic_sub_fetch(owners, 1, __ATOMIC_ACQ_REL) == 0; }
/* NOLINTEND(readability-non-const-parameter) */

/* Defines what WJIT_WASM_CASTS declares. `fits` tells whether `object`, which is wide and not NULL, is narrow. */
#define DEFINE_CASTS(narrow, wide, fits)                                                                               \
    wasm_##wide##_t *wasm_##narrow##_as_##wide(wasm_##narrow##_t *object) { return (wasm_##wide##_t *)object; }        \
    wasm_##narrow##_t *wasm_##wide##_as_##narrow(wasm_##wide##_t *object) {                                            \
        return object && (fits) ? (wasm_##narrow##_t *)object : NULL;                                                  \
    }                                                                                                                  \
    const wasm_##wide##_t *wasm_##narrow##_as_##wide##_const(const wasm_##narrow##_t *object) {                        \
        return (const wasm_##wide##_t *)object;                                                                        \
    }                                                                                                                  \
    const wasm_##narrow##_t *wasm_##wide##_as_##narrow##_const(const wasm_##wide##_t *object) {                        \
        return wasm_##wide##_as_##narrow((wasm_##wide##_t *)object);                                                   \
    }

/* Every function here that makes something returns NULL, or false, without memory. */

/* objects.c */

wasm_ref_t *new_object(object_kind kind, wasm_store_t *store);
/* Runs the object's finalizers, and parts it from its store. */
void retire_object(wasm_ref_t *object);

/* store.c */

/* The store's object for a thing in it, made if need be, for the caller to own. */
wasm_ref_t *object_for_extern(wasm_store_t *store, wj_extern value);
wasm_ref_t *object_for_externref(wasm_store_t *store, void *externref);
/* Has the store own an object too, for as long as it lasts. */
bool hold_object(wasm_store_t *store, wasm_ref_t *object);
/* Likewise for an instance, which find_instance can then give. */
bool hold_instance(wasm_store_t *store, wasm_ref_t *object, const wj_module *module, const wj_instance *value);
/* The object for `value` if that is an instance of `module`, or else for the module's latest, or NULL. Borrowed. */
wasm_ref_t *find_instance(const wasm_store_t *store, const wj_module *module, const wj_instance *value);

/* types.c */

wasm_valkind_t kind_of_type(wj_type type);
/* WJ_VOID for WJIT_WASM_OTHER_REF. */
wj_type plain_type_of(const wasm_valtype_t *type);
/* As in wjit's signatures; '?' for WJIT_WASM_OTHER_REF. */
char letter_of_type(const wasm_valtype_t *type);
wasm_externkind_t kind_of_extern(wj_extern_kind kind);
wasm_externtype_t *describe_extern(wj_extern_type type);

/* values.c */

/* False if the value is not of that type, or a wasm_val_t cannot be. */
bool value_to_guest(wasm_store_t *store, const wasm_val_t *value, wj_type type, wj_val *out);
/* `out` gets its kind even if this fails, and can be deleted. */
bool value_from_guest(wasm_store_t *store, wj_val value, wasm_val_t *out);

/* traps.c: these give a trap even without memory. */

wasm_trap_t *trap_saying(const char *message);
/* Takes the error. `called` is the instance that the host called, or NULL. */
wasm_trap_t *trap_of_error(wasm_store_t *store, wj_error *error, const wj_instance *called);
/* Takes a host function's trap, and gives the error for it to return. */
wj_error *error_of_trap(wasm_store_t *store, wasm_trap_t *trap);
/* The one trap that needs no memory. It has no owners, and never changes. */
bool is_spare_trap(const wasm_ref_t *object);

#endif
