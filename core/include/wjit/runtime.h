/* What running code sees: modules, instances, functions, their code, and the guest's thread.
 *
 * The core owns and allocates all of these but wj_frame, and keeps private fields after the public ones. A backend
 * only reads them, except where a field says otherwise. Fields marked "atomic" take the __atomic builtins. */
#ifndef WJIT_RUNTIME_H
#define WJIT_RUNTIME_H

#include "profile.h"
#include "types.h"

typedef struct wj_code wj_code;
typedef struct wj_frame wj_frame;
typedef struct wj_function wj_function;
typedef struct wj_space wj_space;
typedef struct wj_thread wj_thread;

/* Frozen. */
typedef struct wj_global_info {
    wj_type type;
    bool is_mutable;
    bool is_constant; /* immutable, and `bits` in every instance; only for i32, i64, f32 and f64 */
    uint32_t offset;  /* of its cell from the start of the instance, or 0 if it is imported */
    uint64_t bits;
    union {
        uint64_t reserved;
        uint32_t object; /* one more than the constant object that it always holds, or 0 */
    };
} wj_global_info;

typedef enum wj_known { WJ_KNOWN_NOT = 0, WJ_KNOWN_BITS = 1, WJ_KNOWN_FUNC = 2, WJ_KNOWN_OBJECT = 3 } wj_known;

/* What a field of a constant object holds in every instance. Frozen. */
typedef struct wj_known_field {
    wj_known kind;
    uint64_t value; /* a number's bits, or 0 for null; a function's index; or a constant object's */
} wj_known_field;

/* An object that each instance makes from a constant expression, and never loses, such as a method table. Frozen. */
typedef struct wj_constant_object {
    uint32_t type;  /* or WJ_NONE, where this number has no such object */
    uint32_t count; /* of a struct's fields or an array's elements, or 0 if they are not listed */
    const wj_known_field *fields;
} wj_constant_object;

/* Frozen. */
typedef struct wj_table_info {
    wj_limits limits;
    wj_type type;
    /* Where nothing can ever change the table, the function index in each of its limits.min elements, or WJ_NONE for
     * null. Otherwise NULL. */
    const uint32_t *constant_elements;
    __extension__ union {
        uint64_t reserved;
        __extension__ struct {
            bool is_own;    /* its constant elements include no import */
            bool has_links; /* and machine code may call them by a wj_link */
        };
    };
} wj_table_info;

/* A module as a backend sees it. It never changes, any thread may read it, and it outlives its code. */
typedef struct wj_module_info {
    uint32_t type_count, function_count, global_count, table_count, memory_count;
    uint32_t imported_function_count; /* imports come first */
    const wj_functype *const *types;
    wj_function *const *functions; /* an import's entry has only a type and an index */
    const wj_global_info *globals;
    const wj_table_info *tables;
    const wj_limits *memories;
    uint32_t
        funcs_offset; /* of wj_instance.funcs' array from the start of the instance; that of `globals` follows it */
    /* Whether every 32-bit memory sits in a reservation that any address plus any offset stays inside. If so it never
     * moves, and an access out of bounds from registered machine code faults and becomes a trap. If not, code checks
     * each access, and memory may move in any call. C code always checks. */
    bool guarded;
    bool has_collected_types; /* structs, arrays, or types that have or may have subtypes */
    uint32_t constant_count;
    uint32_t constants_offset; /* from the start of the instance, of a wj_object * for each of these */
    const wj_constant_object *constants;
} wj_module_info;

/* A function of a module, shared by all its instances; or a host function. */
struct wj_function {
    const void *entry;   /* atomic: the entry cell, for calls by the native convention */
    const wj_code *code; /* atomic, acquire: what a new call runs; NULL before the first */
    const wj_functype *type;
    const wj_module_info *module; /* NULL for a host function */
    uint32_t index;
    uint32_t body_size; /* in bytes of Wasm */
};

/* A function bound to its instance: what a funcref points to. Frozen. */
struct wj_func {
    wj_function *function;
    wj_instance *instance; /* never NULL */
    uint32_t type_id;      /* function->type->id */
};

enum { WJ_MEMORY_MARGIN = 1024 };

/* A shared memory never moves, and another thread may grow it at any time: both of its sizes are atomic. */
struct wj_memory {
    uint8_t *base;
    uint64_t size;       /* in bytes */
    uint64_t inner_size; /* less WJ_MEMORY_MARGIN, or 0: one comparison with it checks most accesses */
};

static inline uint64_t wj_memory_size(const wj_memory *memory) {
    return __atomic_load_n(&memory->size, __ATOMIC_RELAXED);
}

struct wj_table {
    void **elements; /* a backend may write these; they move when the table grows */
    uint64_t size;
};

/* What an exnref points to. The core frees it once no guest stack, global, table or other exception may refer to it.
 * So across a call to the core, a backend holds an exnref, an anyref or an externref only in a register, on the C stack
 * or on the slot stack. */
__extension__ struct wj_exception {
    const wj_tag *tag;
    wj_slot payload[];
};

struct wj_instance {
    wj_memory *memory; /* memory 0, or an empty one */
    wj_table *table;   /* table 0, or an empty one */
    wj_memory **memories;
    wj_table **tables;
    wj_slot **globals; /* each global's cell, which a backend may write */
    wj_func *funcs;    /* by function index; an import's is bound to the instance that it came from */
    const wj_module_info *module;
    const void *perform_stub, *copy_stub, *fill_stub; /* for machine code: see native.h */
    const void *tail_stub;
    wj_tag **tags;
    const void *leave_stub, *link_stub;
    wj_space *space; /* the store's: see objects.h */
    const void *refill_stub, *barrier_stub;
};

typedef enum wj_status {
    WJ_RETURNED = 0,
    WJ_TRAPPED = 1,     /* the core holds the cause; unlink the frame and pass the status on */
    WJ_HANDED_OVER = 2, /* see wj_host.hand_over; only a generic entry returns this, and only to the core */
    WJ_THREW = 3, /* the core holds the exception; take a catch's edge 1, or unlink the frame and pass the status on */
    WJ_TAIL_CALLED = 4, /* see wj_host.tail_call; only a generic entry returns this, and only to the core */
} wj_status;

/* The generic convention. `slots` holds the arguments, takes the results in their place, and has room for both. */
typedef wj_status (*wj_generic_entry)(wj_thread *thread, wj_instance *instance, const wj_code *code, wj_slot *slots);

/* Calls and back edges left before the controller wants to hear. Atomic, relaxed; backends count them down. */
typedef struct wj_counters {
    int32_t calls, loops;
} wj_counters;

/* One compilation of a function, or of a variant that starts at one of its loops. It lives as long as its module. */
struct wj_code {
    wj_generic_entry generic; /* set by a C backend; for machine code, the core's adapter */
    void *data;               /* set by the backend, for its own use */
    wj_counters *counters;
    wj_profile *profile; /* to count in, if the request had WJ_REQUEST_PROBES; else NULL */
    wj_function *function;
    const wj_functype *type; /* a loop variant's parameters are the loop's live values */
    wj_tier tier;
};

typedef void (*wj_frame_visitor)(void *data, const wj_function *function, uint32_t offset);

/* What a C backend keeps on its stack, linked at wj_thread.frame, while it runs guest code. It must be up to date
 * whenever the backend calls the core. Frozen. */
struct wj_frame {
    wj_frame *caller;
    const wj_code *code;
    uint32_t offset; /* wj_inst.offset of the current instruction */
    /* NULL, unless the backend runs several guest calls under one record: then it visits each, innermost first, and
     * `offset` is not read. */
    void (*walk)(const wj_frame *frame, wj_frame_visitor visit, void *data);
};

/* The guest's stacks. A store has one. */
struct wj_thread {
    wj_frame *frame; /* the innermost; a backend links and unlinks its own */
    /* A stack of slots that grows upward, for any backend to use. Raise `slots_top` over what must survive a call to
     * the core, and put it back before returning. No room is WJ_TRAP_STACK_OVERFLOW. The core watches the C stack. */
    wj_slot *slots_top, *slots_end;
    uint32_t interrupt; /* atomic. A C backend tests it at calls and back edges, and raises WJ_TRAP_INTERRUPTED */
};

#endif
