/* What the C API, backends and host plugins all share: value types, values, trap causes and tiers.
 *
 * Throughout these headers numbers are never reused, and a struct only grows at its end. A struct marked "frozen" is
 * kept in arrays or made by the caller, and never grows. A later version may add to any enum but wj_tier, and may give
 * the caller such a new number. */
#ifndef WJIT_TYPES_H
#define WJIT_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Marks a symbol that libwjit, a backend or a plugin exports. */
#define WJ_EXPORT __attribute__((visibility("default")))

/* The version of the backend and plugin ABI. A shared object built for another one is refused. */
#define WJ_ABI_VERSION 1U

/* No index, no value, no block. */
#define WJ_NONE UINT32_MAX

#define WJ_PAGE_SIZE 65536U

typedef struct wj_engine wj_engine;
typedef struct wj_module wj_module;
typedef struct wj_store wj_store;
typedef struct wj_instance wj_instance;
typedef struct wj_func wj_func;
typedef struct wj_table wj_table;
typedef struct wj_memory wj_memory;
typedef struct wj_global wj_global;
typedef struct wj_tag wj_tag;
typedef struct wj_exception wj_exception;
typedef struct wj_object wj_object;
typedef struct wj_error wj_error;

typedef uint8_t wj_type;
enum {
    WJ_VOID = 0,
    WJ_I32 = 1,
    WJ_I64 = 2,
    WJ_F32 = 3,
    WJ_F64 = 4,
    WJ_V128 = 5,
    WJ_FUNCREF = 6,
    WJ_EXTERNREF = 7,
    WJ_EXNREF = 8,
    WJ_ANYREF = 9
};

/* One untyped 64-bit cell. A v128 takes two, low half first. Above an i32 or an f32 the bits are unspecified. A null
 * reference is NULL, a funcref is a wj_func *, an exnref is a wj_exception *, and an externref is whatever pointer the
 * host chose. An anyref is a wj_object *, or an i31, which is negative as an intptr_t: see wj_i31_new. */
typedef union wj_slot {
    uint32_t i32;
    uint64_t i64;
    float f32;
    double f64;
    void *ref;
} wj_slot;

/* Frozen. */
typedef union wj_v128 {
    uint8_t u8[16];
    uint16_t u16[8];
    uint32_t u32[4];
    uint64_t u64[2];
    int8_t s8[16];
    int16_t s16[8];
    int32_t s32[4];
    int64_t s64[2];
    float f32[4];
    double f64[2];
} wj_v128;

/* A value with its type. Frozen. */
typedef struct wj_val {
    wj_type type;
    union {
        int32_t i32;
        int64_t i64;
        float f32;
        double f64;
        wj_v128 v128;
        void *ref;
    };
} wj_val;

/* What a defined type is; and as a set, what an anyref may be. */
enum { WJ_FORM_FUNC = 0, WJ_FORM_STRUCT = 1, WJ_FORM_ARRAY = 2, WJ_FORM_I31 = 4, WJ_FORMS_EQ = 7 };

/* What a reference type says beyond its wj_type, as (ref $t) does beyond funcref. It is all zero for funcref,
 * externref, exnref, anyref and every type that is no reference. Frozen. */
typedef struct wj_refinement {
    const struct wj_functype *signature; /* the defined type that it has or extends, or NULL for any */
    bool non_null;
    bool only_null; /* the heap type is nofunc, noextern, noexn or none */
    uint8_t forms;  /* read only for an anyref: the WJ_FORM_... that it may have, or 0 for all that an anyref can be */
} wj_refinement;

/* A field of a struct, or the elements of an array. Frozen. */
typedef struct wj_field {
    wj_refinement refinement;
    uint32_t offset; /* from the start of the object */
    wj_type type;    /* i32 for the packed i8 and i16 */
    uint8_t bytes;
    bool is_mutable;
} wj_field;

enum { WJ_NEAR_SUPERTYPES = 8 };

/* A defined type: a function's signature, a struct or an array. The engine keeps one of each, so equal types have equal
 * addresses. One that it has shown to the host or to a backend lasts until the engine is freed. */
typedef struct wj_functype { /* NOLINT(clang-analyzer-optin.performance.Padding): the order is released */
    const wj_type *params;
    const wj_type *results;
    uint32_t param_count, result_count;
    uint32_t param_slots, result_slots;
    uint32_t id;                      /* distinct for each type in an engine, and never 0 */
    const wj_refinement *refinements; /* of the parameters and then the results; NULL if they would all be zero */
    uint8_t form;         /* WJ_FORM_FUNC; or WJ_FORM_STRUCT or WJ_FORM_ARRAY, which have no parameters or results */
    bool is_open;         /* not final: it may have subtypes */
    uint8_t depth;        /* how many supertypes it has */
    uint32_t field_count; /* 1 for an array */
    const wj_field *fields;
    const struct wj_functype *const *supertypes; /* by depth, and last the type itself */
    uint32_t supertype_ids[WJ_NEAR_SUPERTYPES];  /* of the first few of those, and then 0 */
    uint32_t size;                               /* in bytes, of a struct or of an empty array */
} wj_functype;

/* Its name where it need not be a function's. */
typedef wj_functype wj_deftype;

/* The size of a table in elements, or of a memory in pages. Frozen. */
typedef struct wj_limits {
    uint64_t min;
    uint64_t max; /* only with has_max */
    bool has_max;
    bool is_64; /* addressed by i64 */
    union {
        uint8_t reserved[6]; /* zero, but for the first */
        bool is_shared;      /* a memory that several threads may use; it needs has_max */
    };
} wj_limits;

/* A name from a module: any bytes, NUL and terminal escapes included, and not terminated. Frozen. */
typedef struct wj_name {
    const char *bytes;
    size_t size;
} wj_name;

typedef enum wj_extern_kind {
    WJ_EXTERN_FUNC = 0,
    WJ_EXTERN_TABLE = 1,
    WJ_EXTERN_MEMORY = 2,
    WJ_EXTERN_GLOBAL = 3,
    WJ_EXTERN_TAG = 4,
} wj_extern_kind;

/* Frozen. */
typedef struct wj_extern {
    wj_extern_kind kind;
    union {
        wj_func *func;
        wj_table *table;
        wj_memory *memory;
        wj_global *global;
        wj_tag *tag;
    };
} wj_extern;

/* The type of a wj_extern. What does not apply to its kind is zero. Frozen. */
typedef struct wj_extern_type {
    const wj_functype *functype; /* of a function or a tag */
    wj_limits limits;            /* of a table or a memory; `min` is its size now */
    wj_refinement refinement;    /* of `type` */
    wj_extern_kind kind;
    wj_type type;    /* of a global, or of a table's elements */
    bool is_mutable; /* of a global */
} wj_extern_type;

typedef enum wj_trap {
    WJ_TRAP_NONE = 0,
    WJ_TRAP_UNREACHABLE = 1,
    WJ_TRAP_MEMORY_BOUNDS = 2,
    WJ_TRAP_TABLE_BOUNDS = 3,
    WJ_TRAP_UNDEFINED_ELEMENT = 4,     /* call_indirect past the end of its table */
    WJ_TRAP_UNINITIALIZED_ELEMENT = 5, /* call_indirect of a null element */
    WJ_TRAP_CALL_TYPE_MISMATCH = 6,
    WJ_TRAP_DIVIDE_BY_ZERO = 7,
    WJ_TRAP_INTEGER_OVERFLOW = 8,
    WJ_TRAP_INVALID_CONVERSION = 9,
    WJ_TRAP_STACK_OVERFLOW = 10,
    WJ_TRAP_INTERRUPTED = 11,
    WJ_TRAP_TIMEOUT = 12,
    WJ_TRAP_HOST = 13, /* raised by a host function, with a message of its own */
    WJ_TRAP_NULL_REFERENCE = 14,
    WJ_TRAP_NULL_FUNCTION = 15,  /* call_ref of null */
    WJ_TRAP_NULL_EXCEPTION = 16, /* throw of null */
    WJ_TRAP_OUT_OF_FUEL = 17,
    WJ_TRAP_NULL_STRUCT = 18,
    WJ_TRAP_NULL_ARRAY = 19,
    WJ_TRAP_NULL_I31 = 20,
    WJ_TRAP_CAST_FAILURE = 21,
    WJ_TRAP_ARRAY_BOUNDS = 22,
    WJ_TRAP_HEAP_EXHAUSTED = 23, /* no room for a struct or an array */
    WJ_TRAP_UNALIGNED_ATOMIC = 24,
    WJ_TRAP_UNSHARED_WAIT = 25, /* a wait on a memory that is not shared */
} wj_trap;

typedef enum wj_tier { WJ_TIER0 = 0, WJ_TIER_INSTRUMENTED = 1, WJ_TIER1 = 2, WJ_TIER_COUNT = 3 } wj_tier;

/* A function written in C. `slots` holds the arguments, and takes the results in their place. `caller` is the instance
 * that imported the function; it has no memory and no exports when none did. Returns NULL, or an error, which the core
 * takes, that ends the guest's call and passes to whoever made that call. Runs on the guest's thread and stack, and may
 * call back in. */
typedef wj_error *(*wj_host_function)(void *data, wj_instance *caller, wj_slot *slots);

/* A host function with the name that it is imported by. `signature` is as for wj_define_function. Frozen. */
typedef struct wj_named_function {
    const char *module, *name, *signature;
    wj_host_function function;
    void *data;
} wj_named_function;

static inline bool wj_type_is_ref(wj_type type) { return type >= WJ_FUNCREF; }

/* Whether it may lead to something that the store collects. */
static inline bool wj_type_is_traced(wj_type type) { return type > WJ_FUNCREF; }

/* Whether the first is the second, or one of its subtypes. */
static inline bool wj_type_extends(const wj_deftype *sub, const wj_deftype *super) {
    return sub == super || (sub->depth > super->depth && sub->supertypes[super->depth] == super);
}

/* An i31 of the low 31 bits, and those bits again. */
static inline void *wj_i31_new(uint32_t bits) { return (void *)(intptr_t)(int32_t)(bits | 1U << 31); }
static inline uint32_t wj_i31_unsigned(const void *i31) { return (uint32_t)(uintptr_t)i31 & INT32_MAX; }
static inline int32_t wj_i31_signed(const void *i31) { return (int32_t)((uint32_t)(uintptr_t)i31 << 1) >> 1; }

/* An anyref is one of these two, or null. */
static inline bool wj_is_i31(const void *anyref) { return (intptr_t)anyref < 0; }
static inline bool wj_is_object(const void *anyref) { return (intptr_t)anyref > 0; }

/* For two types with one wj_type: whether the first is a subtype of the second. */
static inline bool wj_refines(wj_refinement sub, wj_refinement super) {
    if (super.non_null && !sub.non_null) return false;
    if (sub.only_null || super.only_null) return sub.only_null;
    if (super.signature) return sub.signature && wj_type_extends(sub.signature, super.signature);
    return super.forms == 0 || (sub.forms != 0 && (sub.forms & ~super.forms) == 0);
}

/* Of parameter `position`; the results follow the parameters. */
static inline wj_refinement wj_functype_refinement(const wj_functype *type, uint32_t position) {
    const wj_refinement none = {NULL, false, false, 0};
    return type->refinements ? type->refinements[position] : none;
}

static inline uint32_t wj_type_slots(wj_type type) { return type == WJ_V128 ? 2 : 1; }

static inline const char *wj_type_name(wj_type type) {
    static const char *const names[] = {"void", "i32",     "i64",       "f32",    "f64",
                                        "v128", "funcref", "externref", "exnref", "anyref"};
    return type < sizeof names / sizeof names[0] ? names[type] : "unknown";
}

#endif
