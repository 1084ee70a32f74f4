/* The backend ABI. A backend is a shared object that exports one table, `wjit_backend`, and imports nothing from wjit:
 * the core passes its services in another table. Nothing may unwind, exit or print across this boundary.
 *
 * A backend that reads a field newer than the oldest wjit it supports first checks wj_host.size, which grows whenever a
 * struct with no size of its own does. */
#ifndef WJIT_BACKEND_H
#define WJIT_BACKEND_H

#include "ir.h"
#include "native.h"
#include "objects.h"
#include "runtime.h"

typedef struct wj_host wj_host;

/* What a backend can do. The core asks for nothing else. */
enum {
    WJ_CAN_COUNT_CALLS = 1 << 0,
    WJ_CAN_COUNT_LOOPS = 1 << 1, /* and leave at a loop header */
    WJ_CAN_PROFILE = 1 << 2,
    WJ_CAN_ENTER_LOOPS = 1 << 3, /* takes loop variants: irreducible graphs, with any number of parameters */
    WJ_CAN_DROP_IR = 1 << 4,     /* keeps no pointer into the IR after compile, so the core may free it */
    /* Its frames keep each live value in its home at the start of a block, and it has wj_backend.resume. */
    WJ_CAN_RESUME = 1 << 5,
    WJ_CAN_ADD_ENTRIES = 1 << 6, /* its machine code can be entered at wj_request.loops, as native.h describes */
    WJ_CAN_COLLECT = 1 << 7,     /* it keeps the rules of objects.h. No other gets code with collected types */
    /* Its machine code may run in a later process. So that holds no address but by a relocation, and depends on nothing
     * but the request, the options, the processor's features and the library's own build, which needs a build id. */
    WJ_CAN_BE_CACHED = 1 << 8,
    /* A signal handler may walk its wj_frame at any instruction, and gets the right functions if not their offsets. */
    WJ_CAN_BE_SAMPLED = 1 << 9,
    /* It reads a shared memory once for each load, and its size again before it calls an access out of bounds. No other
     * gets code of a module that has one. */
    WJ_CAN_SHARE = 1 << 10,
};

/* Frames move between such backends, with no variant, if the function has no frame slots and at most so many homes. */
enum { WJ_MOST_RESUMED_HOMES = 256 };

enum {
    WJ_REQUEST_COUNT_CALLS = 1 << 0,
    WJ_REQUEST_COUNT_LOOPS = 1 << 1,
    WJ_REQUEST_PROBES = 1 << 2,
    WJ_REQUEST_LOOP_VARIANT = 1 << 3, /* the IR starts at a loop: entering it is no call, to count or to profile */
    WJ_REQUEST_VERIFY = 1 << 4,       /* run every self-check, and decline if one fails */
    WJ_REQUEST_NOTES = 1 << 5,        /* somebody reads wj_host.note */
    WJ_REQUEST_DUMP_IR = 1 << 6,      /* dump the IR after optimization */
    WJ_REQUEST_DUMP_ASM = 1 << 7,
    WJ_REQUEST_EXPLAIN = 1 << 8, /* somebody reads wj_host.explain */
    /* The code is not known to stay hot, and will be compiled again if it does: spend little on it. */
    WJ_REQUEST_QUICK = 1 << 9,
    WJ_REQUEST_MAY_LEAVE = 1 << 10, /* machine code may have exits and a counter: see native.h */
    WJ_REQUEST_FOR_LOOP = 1 << 11,  /* loops[0] must get an entry, and the code need not take calls */
    WJ_REQUEST_ALL_SITES = 1 << 12, /* a profiler or a debugger would like a wj_site for every instruction */
    /* A profiler would like rbp to point at the caller's rbp, with a return address above that. */
    WJ_REQUEST_FRAME_POINTER = 1 << 13,
    /* gdb would like no instruction that can trap to be the first of its site, where it would hide the inlined calls.
     */
    WJ_REQUEST_PAD_TRAPS = 1 << 14,
};

/* One compilation. The core owns it, and it is gone when compile returns. The services also take a copy of it. */
typedef struct wj_request {
    uint32_t size; /* of this struct */
    uint32_t flags;
    const wj_host *host; /* never freed */
    const wj_module_info *module;
    const wj_ir *ir;           /* lives as long as the module, unless the backend has WJ_CAN_DROP_IR */
    wj_code *code;             /* a C backend sets `generic` and `data`; a compiler calls wj_host.publish */
    const uint32_t *cancelled; /* atomic: once it is set, decline soon */
    const uint32_t *loops;     /* under WJ_CAN_ADD_ENTRIES: headers in `ir` at which frames would like to enter */
    uint32_t loop_count;
    void *state; /* from wj_backend.start, or NULL */
} wj_request;

/* What the operation `hook` calls. Put it at the start of a struct of your own, which must last as long as the code.
 * It runs on the guest's thread and stack, and returns WJ_RETURNED or what raising a trap does. Frozen. */
typedef struct wj_hook {
    wj_status (*run)(struct wj_hook *hook, wj_thread *thread, wj_instance *instance, uint64_t argument);
} wj_hook;

/* One argument of a loop variant: a value of the running code's IR, or one of its frame slots. Frozen. */
typedef struct wj_live {
    wj_value value; /* or WJ_NONE */
    uint32_t slot;  /* or WJ_NONE */
    uint32_t home;  /* of either */
    wj_type type;
} wj_live;

/* How a running frame leaves at a loop header. It lives as long as the module. */
typedef struct wj_loop_exit {
    const wj_code *code; /* call it with the live values; its results are the frame's */
    const wj_live *live; /* code->type->param_count of them, the header's parameters included */
} wj_loop_exit;

struct wj_host {
    uint32_t size; /* of this struct */
    uint32_t abi_version;

    /* While compiling, on the thread that runs compile. What these return is valid until compile returns. */

    /* Another function's IR, for inlining. NULL for an import, or if it cannot be built. */
    const wj_ir *(*function_ir)(wj_request *request, uint32_t function);
    /* A snapshot of any function's profile. NULL where there is none, or profiles are switched off. */
    const wj_profile *(*function_profile)(wj_request *request, uint32_t function);
    /* Copies machine code to executable memory, and makes it request->code. Returns false, with the reason for
     * declining already given, if there is no room or the description is inconsistent. */
    bool (*publish)(wj_request *request, const wj_machine_code *code);
    /* Gives the reason for declining, which is copied. Returns false, for compile to return. */
    bool (*decline)(wj_request *request, const char *reason);
    /* Adds a phrase, which is copied, to this compilation's line in the verbose summary. */
    void (*note)(wj_request *request, const char *text);
    /* The value of one of wj_backend.options, such as "x64.cpu", or NULL. */
    const char *(*option)(wj_request *request, const char *name);
    /* Show text, or IR in its text form, under a title to a user who asked for a dump. */
    void (*dump_text)(wj_request *request, const char *title, const char *text);
    void (*dump_ir)(wj_request *request, const char *title, const wj_ir *ir);
    /* NULL if the IR is well formed, else what is wrong. Here and in dump_ir, ir->homes may be NULL. */
    const char *(*verify_ir)(wj_request *request, const wj_ir *ir);

    /* While running, on the guest's thread, with the caller's wj_frame up to date. */

    /* Calls a function, or a given compilation of one, by the generic convention. Never returns WJ_HANDED_OVER or
     * WJ_TAIL_CALLED. */
    wj_status (*call)(wj_thread *thread, const wj_func *callee, wj_slot *slots);
    wj_status (*call_code)(wj_thread *thread, wj_instance *instance, const wj_code *code, wj_slot *slots);
    /* Performs a WJ_BY_CORE operation with an instruction's immediates. The operands are in `slots`, and any result
     * goes to slots[0]. Afterwards memories and tables may have moved or grown, as after a call. */
    wj_status (*perform)(wj_thread *thread, wj_instance *instance, uint32_t op, uint32_t index, uint64_t imm,
                         wj_slot *slots);
    /* Raises a trap, and takes its backtrace. Returns WJ_TRAPPED. */
    wj_status (*trap)(wj_thread *thread, wj_trap cause);
    /* At a function's entry, when counting this call took counters->calls below zero. Returns the code that should
     * take this call instead, or NULL to go on. Either way the core refills the counter. */
    const wj_code *(*calls_ran_out)(wj_thread *thread, const wj_code *code);
    /* Likewise for counters->loops, on a back edge to block `header` whose parameters have their new values. */
    const wj_loop_exit *(*loops_ran_out)(wj_thread *thread, const wj_code *code, uint32_t header);
    /* Lets `code` finish the current call in place of the running frame. Returns room for its arguments, outside the
     * slot stack: fill it, unlink the frame, and return WJ_HANDED_OVER. Returns NULL after raising a trap. */
    wj_slot *(*hand_over)(wj_thread *thread, const wj_code *code);

    /* While compiling, again. */

    /* A function's name as safe text, valid until the next call of this. */
    const char *(*function_name)(wj_request *request, uint32_t function);
    /* States, in a copied line, what was decided about the instruction at this offset in the module, and why. */
    void (*explain)(wj_request *request, uint32_t offset, const char *text);

    /* While running, again. Like hand_over, for a tail call: fill the room with the arguments, unlink the frame, and
     * return WJ_TAIL_CALLED. */
    wj_slot *(*tail_call)(wj_thread *thread, const wj_func *callee);

    /* While compiling. Like decline, for a shortage that may pass, as of memory: the core will ask again later. */
    bool (*postpone)(wj_request *request, const char *reason);

    /* While compiling, under WJ_REQUEST_MAY_LEAVE: whether blocks of this function, or of an inlined copy of it, may
     * be left out because its profile has not seen them. */
    bool (*may_prune)(wj_request *request, uint32_t function);

    /* While compiling. Has the backend that wj_backend.wraps names compile `ir`; return the result from compile. `ir`
     * is the request's, or an edited copy with the same function and type, which is verified, and need only last
     * through this call. Edited code has no profile, inlines nothing, and never leaves at a loop. A loop variant
     * cannot be edited. */
    bool (*delegate)(wj_request *request, const wj_ir *ir);

    /* While running. Like trap, for a WJ_TRAP_HOST with this message, which is copied. */
    wj_status (*trap_with_message)(wj_thread *thread, const char *message);
    /* Like trap, for an access that starts at `address` and does not fit in `memory`. */
    wj_status (*trap_outside)(wj_thread *thread, const wj_memory *memory, uint64_t address);

    /* While running: the slow part of the write barrier, for a watched object. It runs no guest code, collects nothing,
     * and needs no frame record. */
    void (*remember)(wj_space *space, wj_object *object);
};

typedef struct wj_backend {
    uint32_t size; /* of this struct */
    uint32_t abi_version;
    const char *name;
    const char *version;
    uint32_t tiers;     /* a bit for each wj_tier that it can fill */
    uint32_t abilities; /* WJ_CAN_... */
    /* Returns true with request->code filled, or false to decline. Any thread may call it, several at once, with at
     * least 512 KiB of stack and the default floating-point mode. */
    bool (*compile)(wj_request *request);
    /* Frees code->data, on the thread that frees the module. It is not called for published machine code. May be NULL.
     */
    void (*release)(wj_code *code);
    /* The options that it reads, ending in NULL: "mine.log" takes any value, and "mine.speed=low|high" one of those.
     * An engine refuses an option that none of its backends lists. May be NULL. */
    const char *const *options;
    /* Under WJ_CAN_RESUME: finishes a call in `code`, which is of a function's own IR, from the start of a block whose
     * parameters have their values. Otherwise it is like a generic entry, whose slots are the frame's homes. */
    wj_status (*resume)(wj_thread *thread, wj_instance *instance, const wj_code *code, uint32_t block, wj_slot *homes);
    /* Likewise, and tried before compile, with no IR in the request: makes the code out of `earlier`, the same
     * function's, which is by a `maker` that can resume, and lives as long. Returns false if it cannot. May be NULL. */
    bool (*adopt)(wj_request *request, const struct wj_backend *maker, const wj_code *earlier);
    /* The backend to which wj_host.delegate passes work: a name, a path, or WJ_STOCK_BACKEND; or NULL. It must wrap no
     * other. The two have only the abilities that both offer, and the options that either lists. The wrapped one
     * releases the code that it made. */
    const char *wraps;
    /* These three are called once for each engine, however many tiers the backend fills, and each may be NULL. The
     * first two return NULL, or a message, which is copied.
     *
     * Before any compile. `options` are all of the engine's, as NAME=VALUE, end in NULL, and last as long as it. */
    const char *(*start)(const char *const *options, void **state);
    /* At the end of the run, even if the process then exits with nothing freed. Another thread may be compiling. */
    const char *(*finish)(void *state);
    /* Frees the state, after all else, if the engine is freed and start did not fail. */
    void (*stop)(void *state);
    /* Under WJ_REQUEST_DUMP_ASM, in place of compile: shows code that it published in an earlier run, and that now
     * comes from the cache. The request has no IR. May be NULL. */
    void (*dump)(wj_request *request, const wj_machine_code *code);
} wj_backend;

/* Whichever of wjit's own backends usually fills the tier. */
#define WJ_STOCK_BACKEND ""

/* The one symbol that a backend defines. */
extern WJ_EXPORT const wj_backend wjit_backend;

/* Counts one call or back edge, and tells whether the counter has run out. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the linter does not see the builtin's store. */
static inline bool wj_count_down(int32_t *counter) {
    int32_t left = __atomic_load_n(counter, __ATOMIC_RELAXED) - 1;
    __atomic_store_n(counter, left, __ATOMIC_RELAXED);
    return left < 0;
}

#endif
