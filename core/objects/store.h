/* A store: what its instances use, and the state of the one guest thread that runs them. */
#ifndef WJIT_CORE_STORE_H
#define WJIT_CORE_STORE_H

#include "core/execute/interrupt.h"
#include "core/execute/stack.h"
#include "core/execute/trace.h"
#include "core/heap/exception.h"
#include "core/objects/instance.h"
#include "core/objects/memory.h"
#include "core/objects/table.h"

typedef struct wj_attachment wj_attachment;
typedef struct wj_binding wj_binding;
typedef struct wj_code_space wj_code_space;
typedef struct wj_owned wj_owned;

enum { WJ_RECENT_SPACES = 4 };

/* bridge.h has the offsets of the first few fields. */
struct wj_store {
    wj_thread thread;
    void *landing; /* the stack pointer of the innermost entry to machine code, where a trap goes */
    wj_stack stack;
    wj_engine *engine;

    wj_error *error; /* the cause, while WJ_TRAPPED is being passed up */
    wj_trap fault;   /* left by the signal handler, which cannot make an error, along with `trace` */
    wj_raw_trace trace;
    const wj_code_space *recent_spaces[WJ_RECENT_SPACES];
    wj_watchdog watchdog;

    /* A hand-over, or a tail call, that is under way. */
    const wj_code *next_code;
    wj_func next_callee;
    wj_slot *next_arguments;
    size_t next_capacity;

    /* Stand-ins that let the controller end a call: see wj_failing_exit. */
    wj_functype failing_type;
    wj_code failing_code;
    wj_loop_exit failing_exit;

    wj_binding *bindings;
    wj_core_instance *instances;
    wj_core_memory *memories;
    wj_core_table *tables;
    wj_attachment *attachments;
    wj_owned *owned;
    wj_exceptions exceptions;

    wj_memory no_memory;
    wj_table no_table;
    wj_core_instance no_instance; /* the caller of a host function that nobody imported */
};

static inline wj_store *wj_store_of(wj_thread *thread) { return (wj_store *)thread; }

/* Zeroed memory that goes with the store, or NULL. */
void *wj_store_allocate(wj_store *store, size_t size);

/* Names something for later instances to import. */
wj_error *wj_store_bind(wj_store *store, wj_name module, wj_name name, wj_extern value);

#endif
