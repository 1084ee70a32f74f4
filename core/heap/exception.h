/* Tags and exceptions, and the collector that frees exceptions. */
#ifndef WJIT_CORE_EXCEPTION_H
#define WJIT_CORE_EXCEPTION_H

#include "core/execute/trace.h"

/* Tags are told apart by address. */
struct wj_tag {
    const wj_functype *type;
    wj_store *store;
    const wj_module *module; /* that defines it, or NULL for the host */
    uint32_t index;
};

/* Lies just before each wj_exception. */
typedef struct wj_exception_header wj_exception_header;
struct wj_exception_header {
    wj_exception_header *next;
    wj_store *store;     /* NULL once that has been freed */
    uint32_t references; /* atomic: one for the store, and one for each time that the host has kept it */
};

/* The cell of an exnref global that the host defined. */
typedef struct wj_root {
    const wj_slot *cell;
    struct wj_root *next;
} wj_root;

/* A backtrace costs as much as the stack is deep, so only the first few throws of a call from the host take one. */
enum { WJ_TRACED_THROWS = 64 };

/* A store's exceptions. Empty when zeroed. */
typedef struct wj_exceptions {
    wj_exception *thrown; /* while WJ_THREW is being passed up, and until it is caught */
    wj_exception_header *all;
    size_t count, bytes;
    size_t allowance; /* for the exceptions that outlived the last collection, and for the work that it did */
    wj_root *roots;
    uint32_t traces_taken;
    const wj_exception *traced; /* the one whose first throw `trace` shows, or NULL */
    wj_raw_trace trace;
} wj_exceptions;

static inline wj_exception_header *wj_header_of(const wj_exception *exception) {
    return (wj_exception_header *)exception - 1;
}

static inline wj_exception *wj_exception_after(wj_exception_header *header) { return (wj_exception *)(header + 1); }

static inline size_t wj_exception_size(const wj_tag *tag) {
    return sizeof(wj_exception_header) + sizeof(wj_exception) + tag->type->param_slots * sizeof(wj_slot);
}

/* Makes an exception with a payload of zeros. Others may be freed first. */
wj_error *wj_exception_allocate(const wj_tag *tag, wj_exception **exception);

/* Returns WJ_THREW, or traps if the exception is null. */
wj_status wj_throw(wj_thread *thread, wj_exception *exception);

/* The error behind a WJ_THREW that has reached the host. */
wj_error *wj_take_thrown(wj_store *store);

/* Frees the exceptions that nothing can reach, if enough have been made since the last time. Fails if too many
 * are left. */
wj_error *wj_collect_if_due(wj_store *store);

void wj_exceptions_free(wj_exceptions *exceptions);

#endif
