/* The standard C API of WebAssembly, as libwjit-wasm has it. The names, numbers and layouts are the standard's.
 *
 * The caller owns what a function returns or puts in `out`, and deletes it, unless that is const, a cast, or marked
 * "borrowed". A function only borrows its arguments, except where it "takes" one. One that makes something returns
 * NULL, or an empty vector, if it cannot. Each delete accepts NULL.
 *
 * Any thread may use an engine or a shared module. A store, and all that is made with it, belongs to one at a time. */
#ifndef WASM_H
#define WASM_H

/* Programs count on getting all five. */
#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifndef WASM_API_EXTERN
#define WASM_API_EXTERN
#endif

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef char byte_t;
typedef float float32_t;
typedef double float64_t;

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations. */

/* ---- Families of declarations. */

#define WASM_DECLARE_OWN(name)                                                                                         \
    typedef struct wasm_##name##_t wasm_##name##_t;                                                                    \
    void wasm_##name##_delete(wasm_##name##_t *owned);

/* A vector owns its items: `new` takes them, and `delete` deletes them. Uninitialized ones are zero. */
#define WASM_DECLARE_VEC(name, star)                                                                                   \
    typedef struct wasm_##name##_vec_t {                                                                               \
        size_t size;                                                                                                   \
        wasm_##name##_t star *data;                                                                                    \
    } wasm_##name##_vec_t;                                                                                             \
    void wasm_##name##_vec_new_empty(wasm_##name##_vec_t *out);                                                        \
    void wasm_##name##_vec_new_uninitialized(wasm_##name##_vec_t *out, size_t size);                                   \
    void wasm_##name##_vec_new(wasm_##name##_vec_t *out, size_t size, wasm_##name##_t star const *items);              \
    void wasm_##name##_vec_copy(wasm_##name##_vec_t *out, const wasm_##name##_vec_t *vector);                          \
    void wasm_##name##_vec_delete(wasm_##name##_vec_t *vector);

#define WASM_DECLARE_TYPE(name)                                                                                        \
    WASM_DECLARE_OWN(name)                                                                                             \
    WASM_DECLARE_VEC(name, *)                                                                                          \
    wasm_##name##_t *wasm_##name##_copy(const wasm_##name##_t *type);

/* A copy is the same object, and so has the same host info. Replacing that info runs its finalizer. */
#define WASM_DECLARE_REF_BASE(name)                                                                                    \
    WASM_DECLARE_OWN(name)                                                                                             \
    wasm_##name##_t *wasm_##name##_copy(const wasm_##name##_t *object);                                                \
    bool wasm_##name##_same(const wasm_##name##_t *first, const wasm_##name##_t *second);                              \
    void *wasm_##name##_get_host_info(const wasm_##name##_t *object);                                                  \
    void wasm_##name##_set_host_info(wasm_##name##_t *object, void *info);                                             \
    void wasm_##name##_set_host_info_with_finalizer(wasm_##name##_t *object, void *info, void (*finalizer)(void *));

/* A cast changes no ownership. One to the narrow type gives NULL for an object of another. */
#define WJIT_WASM_CASTS(narrow, wide)                                                                                  \
    wasm_##wide##_t *wasm_##narrow##_as_##wide(wasm_##narrow##_t *object);                                             \
    wasm_##narrow##_t *wasm_##wide##_as_##narrow(wasm_##wide##_t *object);                                             \
    const wasm_##wide##_t *wasm_##narrow##_as_##wide##_const(const wasm_##narrow##_t *object);                         \
    const wasm_##narrow##_t *wasm_##wide##_as_##narrow##_const(const wasm_##wide##_t *object);

#define WASM_DECLARE_REF(name) WASM_DECLARE_REF_BASE(name) WJIT_WASM_CASTS(name, ref)

/* NOLINTEND(bugprone-macro-parentheses) */

// clang-format off
#define WASM_EMPTY_VEC {0, NULL}
#define WASM_ARRAY_VEC(array) {sizeof(array) / sizeof((array)[0]), (array)}

/* ---- Bytes and names. */

typedef byte_t wasm_byte_t;
WASM_DECLARE_VEC(byte, )

typedef wasm_byte_vec_t wasm_name_t;
#define wasm_name wasm_byte_vec
#define wasm_name_new wasm_byte_vec_new
#define wasm_name_new_empty wasm_byte_vec_new_empty
#define wasm_name_new_uninitialized wasm_byte_vec_new_uninitialized
#define wasm_name_new_new_uninitialized wasm_byte_vec_new_uninitialized
#define wasm_name_copy wasm_byte_vec_copy
#define wasm_name_delete wasm_byte_vec_delete

/* The second keeps the NUL. */
static inline void wasm_name_new_from_string(wasm_name_t *out, const char *text) {
    wasm_byte_vec_new(out, strlen(text), text);
}
static inline void wasm_name_new_from_string_nt(wasm_name_t *out, const char *text) {
    wasm_byte_vec_new(out, strlen(text) + 1, text);
}

/* ---- Engines and stores. An engine lasts as long as its stores and modules need it. Once a store is deleted, its
 * instances, functions, globals, tables and memories can only be deleted. */

WASM_DECLARE_OWN(config)
WASM_DECLARE_OWN(engine)
WASM_DECLARE_OWN(store)

wasm_config_t *wasm_config_new(void);
wasm_engine_t *wasm_engine_new(void);
wasm_engine_t *wasm_engine_new_with_config(wasm_config_t *config); /* takes it */
wasm_store_t *wasm_store_new(wasm_engine_t *engine);

/* These two are wjit's own, and lead to <wjit/wjit.h> for settings, limits and WASI. Both results are borrowed. */
struct wj_config *wjit_wasm_config(wasm_config_t *config);
struct wj_store *wjit_wasm_store(wasm_store_t *store);

/* ---- Types. */

typedef uint8_t wasm_valkind_t;
enum wasm_valkind_enum {
    WASM_I32 = 0,
    WASM_I64 = 1,
    WASM_F32 = 2,
    WASM_F64 = 3,
    WASM_EXTERNREF = 128,
    WASM_FUNCREF = 129,
    WASM_ANYREF = WASM_EXTERNREF, /* its name in older programs */
    /* A module's types may have these two, but no wasm_val_t can. */
    WASM_V128 = 4,
    WJIT_WASM_OTHER_REF = 255
};

typedef uint8_t wasm_mutability_t;
enum wasm_mutability_enum { WASM_CONST = 0, WASM_VAR = 1 };

typedef uint8_t wasm_externkind_t;
enum wasm_externkind_enum {
    WASM_EXTERN_FUNC = 0,
    WASM_EXTERN_GLOBAL = 1,
    WASM_EXTERN_TABLE = 2,
    WASM_EXTERN_MEMORY = 3,
    WASM_EXTERN_TAG = 4
};

typedef struct wasm_limits_t {
    uint32_t min, max;
} wasm_limits_t;
static const uint32_t wasm_limits_max_default = UINT32_MAX; /* no maximum */

WASM_DECLARE_TYPE(valtype)
WASM_DECLARE_TYPE(functype)
WASM_DECLARE_TYPE(globaltype)
WASM_DECLARE_TYPE(tabletype)
WASM_DECLARE_TYPE(memorytype)
WASM_DECLARE_TYPE(tagtype)
WASM_DECLARE_TYPE(externtype)
WASM_DECLARE_TYPE(importtype)
WASM_DECLARE_TYPE(exporttype)

WJIT_WASM_CASTS(functype, externtype)
WJIT_WASM_CASTS(globaltype, externtype)
WJIT_WASM_CASTS(tabletype, externtype)
WJIT_WASM_CASTS(memorytype, externtype)
WJIT_WASM_CASTS(tagtype, externtype)

/* These take their types, vectors and names, even if they fail. */
wasm_valtype_t *wasm_valtype_new(wasm_valkind_t kind);
wasm_functype_t *wasm_functype_new(wasm_valtype_vec_t *params, wasm_valtype_vec_t *results);
wasm_globaltype_t *wasm_globaltype_new(wasm_valtype_t *content, wasm_mutability_t mutability);
wasm_tabletype_t *wasm_tabletype_new(wasm_valtype_t *element, const wasm_limits_t *limits);
wasm_memorytype_t *wasm_memorytype_new(const wasm_limits_t *limits);
wasm_tagtype_t *wasm_tagtype_new(wasm_functype_t *type);
wasm_importtype_t *wasm_importtype_new(wasm_name_t *module_name, wasm_name_t *name, wasm_externtype_t *type);
wasm_exporttype_t *wasm_exporttype_new(wasm_name_t *name, wasm_externtype_t *type);

wasm_valkind_t wasm_valtype_kind(const wasm_valtype_t *type);
const wasm_valtype_vec_t *wasm_functype_params(const wasm_functype_t *type);
const wasm_valtype_vec_t *wasm_functype_results(const wasm_functype_t *type);
const wasm_valtype_t *wasm_globaltype_content(const wasm_globaltype_t *type);
wasm_mutability_t wasm_globaltype_mutability(const wasm_globaltype_t *type);
const wasm_valtype_t *wasm_tabletype_element(const wasm_tabletype_t *type);
const wasm_limits_t *wasm_tabletype_limits(const wasm_tabletype_t *type);
const wasm_limits_t *wasm_memorytype_limits(const wasm_memorytype_t *type);
const wasm_functype_t *wasm_tagtype_functype(const wasm_tagtype_t *type);
wasm_externkind_t wasm_externtype_kind(const wasm_externtype_t *type);
const wasm_name_t *wasm_importtype_module(const wasm_importtype_t *import_type);
const wasm_name_t *wasm_importtype_name(const wasm_importtype_t *import_type);
const wasm_externtype_t *wasm_importtype_type(const wasm_importtype_t *import_type);
const wasm_name_t *wasm_exporttype_name(const wasm_exporttype_t *export_type);
const wasm_externtype_t *wasm_exporttype_type(const wasm_exporttype_t *export_type);

static inline bool wasm_valkind_is_ref(wasm_valkind_t kind) { return kind >= WASM_EXTERNREF; }
static inline bool wasm_valkind_is_num(wasm_valkind_t kind) { return !wasm_valkind_is_ref(kind); }
static inline bool wasm_valtype_is_ref(const wasm_valtype_t *type) { return wasm_valtype_kind(type) >= WASM_EXTERNREF; }
static inline bool wasm_valtype_is_num(const wasm_valtype_t *type) { return !wasm_valtype_is_ref(type); }

static inline wasm_valtype_t *wasm_valtype_new_i32(void) { return wasm_valtype_new(WASM_I32); }
static inline wasm_valtype_t *wasm_valtype_new_i64(void) { return wasm_valtype_new(WASM_I64); }
static inline wasm_valtype_t *wasm_valtype_new_f32(void) { return wasm_valtype_new(WASM_F32); }
static inline wasm_valtype_t *wasm_valtype_new_f64(void) { return wasm_valtype_new(WASM_F64); }
static inline wasm_valtype_t *wasm_valtype_new_externref(void) { return wasm_valtype_new(WASM_EXTERNREF); }
static inline wasm_valtype_t *wasm_valtype_new_anyref(void) { return wasm_valtype_new(WASM_ANYREF); }
static inline wasm_valtype_t *wasm_valtype_new_funcref(void) { return wasm_valtype_new(WASM_FUNCREF); }

/* wasm_functype_new_P_R takes the types of P parameters, and then of R results. */
static inline wasm_functype_t *wjit_wasm_functype(size_t params, size_t results, wasm_valtype_t *const *types) {
    wasm_valtype_vec_t lists[2];
    wasm_valtype_vec_new(&lists[0], params, types);
    wasm_valtype_vec_new(&lists[1], results, types + params);
    return wasm_functype_new(&lists[0], &lists[1]);
}
#define WJIT_WASM_SHORTHAND(params, results, signature, ...)                                                           \
    static inline wasm_functype_t *wasm_functype_new_##params##_##results signature {                                  \
        wasm_valtype_t *const types[] = {__VA_ARGS__};                                                                 \
        return wjit_wasm_functype(params, results, types);                                                             \
    }
#define WJIT_WASM_TYPE wasm_valtype_t *
#define WJIT_WASM_1 (WJIT_WASM_TYPE a)
#define WJIT_WASM_2 (WJIT_WASM_TYPE a, WJIT_WASM_TYPE b)
#define WJIT_WASM_3 (WJIT_WASM_TYPE a, WJIT_WASM_TYPE b, WJIT_WASM_TYPE c)
#define WJIT_WASM_4 (WJIT_WASM_TYPE a, WJIT_WASM_TYPE b, WJIT_WASM_TYPE c, WJIT_WASM_TYPE d)
#define WJIT_WASM_5 (WJIT_WASM_TYPE a, WJIT_WASM_TYPE b, WJIT_WASM_TYPE c, WJIT_WASM_TYPE d, WJIT_WASM_TYPE e)
WJIT_WASM_SHORTHAND(0, 0, (void), NULL)
WJIT_WASM_SHORTHAND(1, 0, WJIT_WASM_1, a)
WJIT_WASM_SHORTHAND(2, 0, WJIT_WASM_2, a, b)
WJIT_WASM_SHORTHAND(3, 0, WJIT_WASM_3, a, b, c)
WJIT_WASM_SHORTHAND(0, 1, WJIT_WASM_1, a)
WJIT_WASM_SHORTHAND(1, 1, WJIT_WASM_2, a, b)
WJIT_WASM_SHORTHAND(2, 1, WJIT_WASM_3, a, b, c)
WJIT_WASM_SHORTHAND(3, 1, WJIT_WASM_4, a, b, c, d)
WJIT_WASM_SHORTHAND(0, 2, WJIT_WASM_2, a, b)
WJIT_WASM_SHORTHAND(1, 2, WJIT_WASM_3, a, b, c)
WJIT_WASM_SHORTHAND(2, 2, WJIT_WASM_4, a, b, c, d)
WJIT_WASM_SHORTHAND(3, 2, WJIT_WASM_5, a, b, c, d, e)

/* ---- Objects. Each is a wasm_ref_t too, and can be an externref. One that a guest has been given lasts as long as the
 * guest's store. */

WASM_DECLARE_REF_BASE(ref)
WASM_DECLARE_REF(foreign)
WASM_DECLARE_REF(trap)
WASM_DECLARE_REF(module)
WASM_DECLARE_REF(instance)
WASM_DECLARE_REF(extern)
WASM_DECLARE_REF(func)
WASM_DECLARE_REF(global)
WASM_DECLARE_REF(table)
WASM_DECLARE_REF(memory)

WJIT_WASM_CASTS(func, extern)
WJIT_WASM_CASTS(global, extern)
WJIT_WASM_CASTS(table, extern)
WJIT_WASM_CASTS(memory, extern)
WASM_DECLARE_VEC(extern, *)

/* An object with nothing but its host info. */
wasm_foreign_t *wasm_foreign_new(wasm_store_t *store);

wasm_externkind_t wasm_extern_kind(const wasm_extern_t *object);
wasm_externtype_t *wasm_extern_type(const wasm_extern_t *object);

/* ---- Values. One owns its reference. Either kind of reference may be passed where the other is wanted. */

typedef struct wasm_val_t {
    wasm_valkind_t kind;
    union {
        int32_t i32;
        int64_t i64;
        float32_t f32;
        float64_t f64;
        struct wasm_ref_t *ref;
    } of;
} wasm_val_t;
WASM_DECLARE_VEC(val, )

void wasm_val_delete(wasm_val_t *value);
void wasm_val_copy(wasm_val_t *out, const wasm_val_t *value);

#define WASM_I32_VAL(value) {.kind = WASM_I32, .of = {.i32 = (value)}}
#define WASM_I64_VAL(value) {.kind = WASM_I64, .of = {.i64 = (value)}}
#define WASM_F32_VAL(value) {.kind = WASM_F32, .of = {.f32 = (value)}}
#define WASM_F64_VAL(value) {.kind = WASM_F64, .of = {.f64 = (value)}}
#define WASM_REF_VAL(value) {.kind = WASM_EXTERNREF, .of = {.ref = (value)}}
#define WASM_INIT_VAL WASM_REF_VAL(NULL)

/* A pointer of the host's, as an i64. */
static inline void wasm_val_init_ptr(wasm_val_t *out, void *pointer) {
    out->kind = WASM_I64;
    out->of.i64 = (intptr_t)pointer;
}
static inline void *wasm_val_ptr(const wasm_val_t *value) { return (void *)(intptr_t)value->of.i64; }

/* ---- Traps. An uncaught exception, an exit and a wrong argument are traps too. */

WASM_DECLARE_TYPE(frame)

/* Borrowed, and may be NULL. Of several instances of one module, it is the one that was called, or else the latest. */
wasm_instance_t *wasm_frame_instance(const wasm_frame_t *frame);
uint32_t wasm_frame_func_index(const wasm_frame_t *frame);
size_t wasm_frame_func_offset(const wasm_frame_t *frame);
size_t wasm_frame_module_offset(const wasm_frame_t *frame);

typedef wasm_name_t wasm_message_t; /* a trap's ends in a NUL, which its size counts */

wasm_trap_t *wasm_trap_new(wasm_store_t *store, const wasm_message_t *message);
void wasm_trap_message(const wasm_trap_t *trap, wasm_message_t *out);
wasm_frame_t *wasm_trap_origin(const wasm_trap_t *trap); /* NULL if it has no frames */
void wasm_trap_trace(const wasm_trap_t *trap, wasm_frame_vec_t *out);
// clang-format on

/* ---- Modules. One serves every store of its engine, and outlives the store that it was made with. */

WASM_DECLARE_OWN(shared_module)

wasm_module_t *wasm_module_new(wasm_store_t *store, const wasm_byte_vec_t *binary);
bool wasm_module_validate(wasm_store_t *store, const wasm_byte_vec_t *binary);
void wasm_module_imports(const wasm_module_t *object, wasm_importtype_vec_t *out);
void wasm_module_exports(const wasm_module_t *object, wasm_exporttype_vec_t *out);

/* The serialized form is the binary, which is validated again. */
void wasm_module_serialize(const wasm_module_t *object, wasm_byte_vec_t *out);
wasm_module_t *wasm_module_deserialize(wasm_store_t *store, const wasm_byte_vec_t *serialized);

/* For another thread. A store of the same engine shares the code, and one of another loads the module again. */
wasm_shared_module_t *wasm_module_share(const wasm_module_t *object);
wasm_module_t *wasm_module_obtain(wasm_store_t *store, const wasm_shared_module_t *shared);

/* ---- Instances. */

/* Imports are in the module's order. A null one is looked up by name, in what was defined by wjit_wasm_store. On
 * failure `*trap`, unless `trap` is NULL, tells why. */
wasm_instance_t *wasm_instance_new(wasm_store_t *store, const wasm_module_t *source, const wasm_extern_vec_t *imports,
                                   wasm_trap_t **trap);
void wasm_instance_exports(const wasm_instance_t *instance, wasm_extern_vec_t *out);

/* ---- Functions. */

/* It borrows the arguments, and fills the results, whose kinds are set. The caller takes those, or the trap. */
typedef wasm_trap_t *(*wasm_func_callback_t)(const wasm_val_vec_t *args, wasm_val_vec_t *results);
typedef wasm_trap_t *(*wasm_func_callback_with_env_t)(void *env, const wasm_val_vec_t *args, wasm_val_vec_t *results);

wasm_func_t *wasm_func_new(wasm_store_t *store, const wasm_functype_t *type, wasm_func_callback_t callback);
/* `finalizer`, which may be NULL, gets `env` when the store is deleted; not if this fails. */
wasm_func_t *wasm_func_new_with_env(wasm_store_t *store, const wasm_functype_t *type,
                                    wasm_func_callback_with_env_t callback, void *env, void (*finalizer)(void *));
wasm_functype_t *wasm_func_type(const wasm_func_t *func);
size_t wasm_func_param_arity(const wasm_func_t *func);
size_t wasm_func_result_arity(const wasm_func_t *func);
/* Fills as many results as there is room for. A vector that would be empty may be NULL. Returns NULL, or a trap. */
wasm_trap_t *wasm_func_call(const wasm_func_t *func, const wasm_val_vec_t *args, wasm_val_vec_t *results);

/* ---- Globals, tables and memories. */

wasm_global_t *wasm_global_new(wasm_store_t *store, const wasm_globaltype_t *type, const wasm_val_t *value);
wasm_globaltype_t *wasm_global_type(const wasm_global_t *global);
void wasm_global_get(const wasm_global_t *global, wasm_val_t *out);
/* Does nothing if the global is immutable, or of another type. */
void wasm_global_set(wasm_global_t *global, const wasm_val_t *value);

typedef uint32_t wasm_table_size_t;

wasm_table_t *wasm_table_new(wasm_store_t *store, const wasm_tabletype_t *type, wasm_ref_t *element);
wasm_tabletype_t *wasm_table_type(const wasm_table_t *table);
wasm_ref_t *wasm_table_get(const wasm_table_t *table, wasm_table_size_t position); /* NULL past the end too */
bool wasm_table_set(wasm_table_t *table, wasm_table_size_t position, wasm_ref_t *element);
wasm_table_size_t wasm_table_size(const wasm_table_t *table);
bool wasm_table_grow(wasm_table_t *table, wasm_table_size_t count, wasm_ref_t *element);

typedef uint32_t wasm_memory_pages_t;
static const size_t MEMORY_PAGE_SIZE = 65536;

wasm_memory_t *wasm_memory_new(wasm_store_t *store, const wasm_memorytype_t *type);
wasm_memorytype_t *wasm_memory_type(const wasm_memory_t *memory);
byte_t *wasm_memory_data(wasm_memory_t *memory); /* borrowed; it may move when the memory grows */
size_t wasm_memory_data_size(const wasm_memory_t *memory);
wasm_memory_pages_t wasm_memory_size(const wasm_memory_t *memory);
bool wasm_memory_grow(wasm_memory_t *memory, wasm_memory_pages_t pages);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
