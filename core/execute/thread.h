/* The guest's thread: all that is needed to run one store's code, on whichever thread of the host calls it. */
#ifndef WJIT_CORE_GUEST_THREAD_H
#define WJIT_CORE_GUEST_THREAD_H

#include "core/execute/code_space.h"
#include "core/execute/interrupt.h"
#include "core/execute/stack.h"
#include "core/execute/trace.h"
#include "core/heap/heap.h"
#include "core/objects/store.h"

/* All that running code needs of the controller. */
typedef struct wj_tiering {
    wj_error *(*compile_first)(wj_function *function);
    /* Machine code has come to an exit. Returns the code that finishes the call, whose arguments are the frame's homes.
     */
    const wj_code *(*take_exit)(wj_thread *thread, const wj_routine *routine, const wj_exit *exit);
} wj_tiering;

/* A trap on its way to the host. */
typedef struct wj_trapping {
    wj_error *error;  /* the cause, while WJ_TRAPPED is being passed up */
    wj_trap fault;    /* left by the signal handler, which cannot make an error, along with `trace` */
    uint64_t address; /* and with this, for wj_error_outside, if `has_address` */
    bool has_address;
    wj_raw_trace trace;
} wj_trapping;

/* An exception on its way to a catch. */
typedef struct wj_throwing {
    wj_slot exception; /* while WJ_THREW is being passed up, and until it is caught */
    wj_root root;
    uint32_t traces_taken; /* in this call from the host */
    wj_raw_trace trace;    /* of the first throw of the heap's watched exception */
} wj_throwing;

/* A hand-over, or a tail call, between the frame that has left and the code that takes its place. */
typedef struct wj_transfer {
    const wj_code *code;   /* of a hand-over */
    wj_instance *instance; /* of one from machine code, whose tail calls may have changed it; else NULL */
    wj_func callee;        /* of a tail call */
    wj_slot *arguments;
    size_t capacity;
    uint32_t popped; /* after an exit: the bytes of arguments that the frame's return would have popped */
} wj_transfer;

/* Stand-ins that let a frame go on in other code as by any hand-over: see tier/resume.c. */
typedef struct wj_resumption {
    wj_functype type;
    wj_code code;
    wj_loop_exit exit;
    const wj_code *target;
    uint32_t block;
} wj_resumption;

/* Stand-ins that let the controller end a call: see wj_failing_exit. */
typedef struct wj_dead_end {
    wj_functype type;
    wj_code code;
    wj_loop_exit exit;
} wj_dead_end;

/* x64/bridge.h has the offsets of the first few fields. */
typedef struct wj_core_thread {
    wj_thread abi;
    void *entry_frame; /* the stack pointer of the innermost entry to machine code, where a trap goes */
    wj_stack stack;
    wj_store *store;
    const wj_tiering *tiering;
    bool checks_mask; /* wj_config.check_signal_mask, where every call finds it quickly */
    wj_watchdog watchdog;
    const wj_code_map *code_map; /* the engine's */
    wj_spares *spare_stacks;     /* likewise, or NULL to keep none */
    wj_transfer transfer;
    wj_resumption resumption;
    wj_dead_end dead_end;
    wj_trapping trapping;
    wj_throwing throwing;
} wj_core_thread;

/* The one whose call is innermost on this thread of the host, or NULL. The signal handler reads it, so it must not be
 * lazy. */
extern _Thread_local wj_core_thread *wj_running_thread __attribute__((tls_model("initial-exec")));

static inline wj_core_thread *wj_core_thread_of(wj_thread *thread) { return (wj_core_thread *)thread; }

static inline wj_core_thread *wj_thread_of_instance(const wj_instance *instance) {
    return wj_core_thread_of(wj_core_instance_of(instance)->thread);
}

static inline wj_core_thread *wj_thread_of_store(const wj_store *store) {
    return wj_thread_of_instance(&store->no_instance.abi);
}

/* Makes a zeroed thread the one that runs a new store, which must have its heap. */
void wj_thread_init(wj_core_thread *thread, wj_store *store, const wj_tiering *tiering);
void wj_thread_dispose(wj_core_thread *thread);

/* Calls a function from wherever the host is. The arguments are at the top of the slot stack. */
wj_error *wj_thread_call(wj_core_thread *thread, const wj_func *func, wj_slot *slots);

#endif
