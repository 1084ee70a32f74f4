/* What a store's collector needs of the rest of the store: its roots, and its exceptions. Those lie outside the
 * collector's chunks, since one that the host has kept outlives the store. */
#ifndef WJIT_CORE_HEAP_H
#define WJIT_CORE_HEAP_H

#include <wjit/runtime.h>

#include "core/objects/store.h"
#include "core/objects/tag.h"

/* Lies just before each wj_exception. */
typedef struct wj_exception_header wj_exception_header;
struct wj_exception_header {
    wj_exception_header *next;
    uint32_t references; /* atomic: one for the store, and one for each time that the host has kept it */
    wj_store *store;     /* last, for wj_store_of_collected */
};

/* Gives the part of the guest's stacks that is in use, the caller's frame included. Returns false if it cannot tell. */
typedef bool (*wj_stack_finder)(const wj_store *store, const void **start, const void **end);

typedef struct wj_kept wj_kept;

struct wj_heap {
    wj_stack_finder find_stacks;
    wj_kept *kept;    /* the objects that the host keeps */
    wj_root operands; /* of an object that the host is making */
    wj_exception_header *all;
    size_t count, bytes;
    size_t charged;   /* to the store's memory limit, for those bytes and some to come */
    size_t allowance; /* for the exceptions that outlived the last collection, and for the work that it did */
    const wj_exception *watched; /* a weak reference: it becomes NULL when its exception is freed */
};

static inline wj_exception_header *wj_header_of(const wj_exception *exception) {
    return (wj_exception_header *)exception - 1;
}

static inline wj_exception *wj_exception_after(wj_exception_header *header) { return (wj_exception *)(header + 1); }

static inline size_t wj_exception_size(const wj_tag *tag) {
    return sizeof(wj_exception_header) + sizeof(wj_exception) + tag->type->param_slots * sizeof(wj_slot);
}

/* Makes a zeroed heap the store's. */
void wj_heap_init(wj_heap *heap, wj_store *store);

/* keep.c */
void wj_mark_kept(wj_store *store);
void wj_release_all_kept(wj_heap *heap);

/* Makes an exception with a payload of zeros. Others may be freed first. */
wj_error *wj_exception_allocate(const wj_tag *tag, wj_exception **exception);

/* Frees the exceptions that nothing can reach, if enough have been made since the last time. Fails if too many
 * are left. */
wj_error *wj_collect_if_due(wj_store *store);

/* An exception that the host has kept outlives this, with no store. */
void wj_heap_dispose(wj_heap *heap);

#endif
