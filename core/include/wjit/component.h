/* Components, as of WASI 0.2: loading one, defining its imports, and calling it with typed values. The rules at the
 * head of wjit.h hold here too. A plugin may use these types, and gets its functions from wj_plugin_host. */
#ifndef WJIT_COMPONENT_H
#define WJIT_COMPONENT_H

#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wj_component wj_component;
typedef struct wj_component_instance wj_component_instance;
typedef struct wj_component_func wj_component_func;

/* ---- Types, named after WIT, the language that they are written in. Each lives as long as its component. */

typedef struct wj_wit_type wj_wit_type;

/* Each comment gives a type's members. */
typedef enum wj_wit_kind {
    WJ_WIT_NONE = 0, /* the result of a function that has none */
    WJ_WIT_BOOL = 1,
    WJ_WIT_S8 = 2,
    WJ_WIT_U8 = 3,
    WJ_WIT_S16 = 4,
    WJ_WIT_U16 = 5,
    WJ_WIT_S32 = 6,
    WJ_WIT_U32 = 7,
    WJ_WIT_S64 = 8,
    WJ_WIT_U64 = 9,
    WJ_WIT_F32 = 10,
    WJ_WIT_F64 = 11,
    WJ_WIT_CHAR = 12,
    WJ_WIT_STRING = 13,
    WJ_WIT_BYTES = 14,     /* list<u8>: its element */
    WJ_WIT_LIST = 15,      /* any other list: its element */
    WJ_WIT_RECORD = 16,    /* its fields */
    WJ_WIT_TUPLE = 17,     /* its fields */
    WJ_WIT_VARIANT = 18,   /* its cases */
    WJ_WIT_ENUM = 19,      /* its cases */
    WJ_WIT_OPTION = 20,    /* the cases "none" and "some" */
    WJ_WIT_RESULT = 21,    /* the cases "ok" and "err" */
    WJ_WIT_FLAGS = 22,     /* its flags, from the lowest bit */
    WJ_WIT_OWN = 23,       /* its resource */
    WJ_WIT_BORROW = 24,    /* its resource */
    WJ_WIT_RESOURCE = 25,  /* none; this and the rest have no values */
    WJ_WIT_FUNC = 26,      /* a record of its parameters, which may be empty, and its result */
    WJ_WIT_INSTANCE = 27,  /* its exports */
    WJ_WIT_COMPONENT = 28, /* an instance of its imports, and one of its exports */
    WJ_WIT_MODULE = 29,    /* likewise; its imports are instances, one for each module name */
    WJ_WIT_CORE = 30,      /* none; it is an import or export of a core module */
} wj_wit_kind;

typedef struct wj_wit_member {
    wj_name name;            /* may be empty */
    const wj_wit_type *type; /* NULL for a flag, a case with no payload, and a missing result */
    bool is_type;            /* an instance exports the type itself, and not something of that type */
} wj_wit_member;

WJ_EXPORT wj_wit_kind wj_wit_type_kind(const wj_wit_type *type);
/* What it was imported or exported as. May be empty. */
WJ_EXPORT wj_name wj_wit_type_name(const wj_wit_type *type);
/* NULL past the last. */
WJ_EXPORT const wj_wit_member *wj_wit_type_member(const wj_wit_type *type, size_t position);
/* Writes a type in WIT, as safe and terminated text, with the types inside it by name where they have one. Text that
 * does not fit ends in "...". Returns `buffer`, whose capacity must be at least 4. */
WJ_EXPORT char *wj_wit_type_text(const wj_wit_type *type, char *buffer, size_t capacity);

/* ---- Values. Whatever the host passes is checked against its type before the guest sees any of it. */

/* Frozen. */
typedef struct wj_wit_value {
    wj_wit_kind kind;
    union {
        uint32_t count;    /* of `text`, `bytes` or `items` */
        uint32_t index;    /* of a variant's, enum's, option's or result's case */
        uint32_t resource; /* the store's number for a handle's resource; for its own, the host may leave it 0 */
    };
    union {
        uint64_t u; /* also a bool, a char and flags */
        int64_t s;
        float f32;
        double f64;
        const char *text; /* UTF-8. From wjit it has a NUL after it, and may have others in it */
        const uint8_t *bytes;
        const struct wj_wit_value *items;   /* of a list, a record or a tuple */
        const struct wj_wit_value *payload; /* of a case, or NULL */
        void *object;                       /* of a handle: any pointer, if the resource is the host's */
    };
} wj_wit_value;

/* Whether text can be a string's. */
WJ_EXPORT bool wj_name_is_utf8(wj_name text);

/* ---- What the host gives components to import. */

/* A call of a host's function. It is valid, with all that it points to, until the function returns. */
typedef struct wj_wit_call {
    void *data;          /* from wj_define_interfaces */
    const void *detail;  /* from the item */
    wj_instance *caller; /* an instance of no module, for wj_check_interrupt and wj_instance_store */
    const wj_wit_value *args;
    /* For the function to set. What it points to must outlast the function, as the arguments and `allocate` do. */
    wj_wit_value result;
    /* Memory for the result, which wjit frees. NULL if there is no more. */
    void *(*allocate)(struct wj_wit_call *call, size_t size);
} wj_wit_call;

/* Returns NULL, or an error, which wjit takes, that ends the guest's call. It owns each own handle in its arguments. */
typedef wj_error *(*wj_wit_function)(wj_wit_call *call);

/* A function or a type of an interface. `type` is WIT, in which any other word is an item of the same interface:
 *
 *     "func(self: borrow<file>, size: u64) -> result<list<u8>, problem>"    parameters' names are optional
 *     "enum { closed, denied }"    or record, variant or flags, or any other type
 *     "resource"                   `function`, unless it is NULL, gets each own handle that a guest drops
 *     "use demo:files/types@1.0"   the item with the same name in that interface
 *
 * A resource's function also gets the handles that a guest leaves behind: at a trap, or when the store is freed. Then
 * it must not use the store. Frozen. */
typedef struct wj_wit_item {
    const char *name; /* such as "open" or "[method]file.read" */
    const char *type;
    wj_wit_function function;
    const void *detail;
} wj_wit_item;

/* Frozen. */
typedef struct wj_wit_interface {
    /* Such as "demo:files/types@1.0", which serves every version that is compatible with 1.0; or "", for functions and
     * resources that a component imports outside any interface. */
    const char *name;
    const wj_wit_item *items;
    size_t count;
} wj_wit_interface;

/* An item is read only when it is imported, so the arrays and their strings are not copied, and must outlive the store.
 * A later item replaces an earlier one of the same name and interface. */
WJ_EXPORT wj_error *wj_define_interfaces(wj_store *store, const wj_wit_interface *interfaces, size_t count, void *data);
/* From now on, a function that a component imports and the store lacks is a stub that traps. */
WJ_EXPORT wj_error *wj_define_trapping_interfaces(wj_store *store);

/* ---- Components. Like a module, one serves any number of stores and threads. */

/* Takes only the binary format. The arguments are as for wj_module_load. */
WJ_EXPORT wj_error *wj_component_load(wj_engine *engine, const void *bytes, size_t size, const char *path,
                                      wj_component **component);
/* As wj_module_load_file, but the file may be a component. It sets one of the two, and leaves the other NULL. */
WJ_EXPORT wj_error *wj_load_file(wj_engine *engine, const char *path, wj_module **module, wj_component **component);
/* Its instances keep it alive for as long as they need it. */
WJ_EXPORT void wj_component_free(wj_component *component);

/* Each is a WJ_WIT_INSTANCE. */
WJ_EXPORT const wj_wit_type *wj_component_imports(const wj_component *component);
WJ_EXPORT const wj_wit_type *wj_component_exports(const wj_component *component);
/* The core modules inside it, which it owns, in the order of the file. NULL past the last. `size`, unless it is NULL,
 * gets the module's bytes. */
WJ_EXPORT wj_module *wj_component_module(const wj_component *component, size_t position, size_t *size);

/* ---- Instances and calls. An instance and its functions live as long as their store. */

/* A link error lists every import that is missing or mistyped. */
WJ_EXPORT wj_error *wj_component_instantiate(wj_store *store, wj_component *component,
                                             wj_component_instance **instance);
/* An exported function, or NULL. `interface` is NULL for one outside any; its version may be any compatible one. */
WJ_EXPORT const wj_component_func *wj_component_instance_func(wj_component_instance *instance, const char *interface,
                                                              const char *name);
WJ_EXPORT const wj_wit_type *wj_component_func_type(const wj_component_func *func);

/* The guest gets each own handle in `args`, unless the error is WJ_ERROR_USAGE; the host gets those in the result.
 * `result` may be NULL, and what it points to lasts until the store's next wj_component_call returns. An instance that
 * has trapped or exited refuses every later call. */
WJ_EXPORT wj_error *wj_component_call(const wj_component_func *func, const wj_wit_value *args, size_t count,
                                      wj_wit_value *result);
/* Runs the destructor of an own handle that a call returned. */
WJ_EXPORT wj_error *wj_component_drop(wj_store *store, wj_wit_value handle);

#ifdef __cplusplus
}
#endif

#endif
