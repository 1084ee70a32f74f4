/* A store's collector: generational mark and sweep, which moves nothing. docs/heap.md gives the design and its reasons.
 *
 * An object is old if it has a mark, and marks stay from one collection to the next. So most collections trace only the
 * young objects, from the roots and from the old objects that the barrier has seen written. A full one clears the marks
 * first. */
#ifndef WJIT_CORE_COLLECTOR_H
#define WJIT_CORE_COLLECTOR_H

#include <wjit/wjit.h>

#include "core/collector/chunk.h"
#include "core/types/group.h"

enum {
    WJ_SMALL_CLASSES = WJ_SMALL_OBJECT / WJ_OBJECT_ALIGNMENT + 1,
    WJ_MEDIUM_CLASSES = 18, /* of cells that are larger, and still share a block */
    WJ_SIZE_CLASSES = WJ_SMALL_CLASSES + WJ_MEDIUM_CLASSES,
    WJ_UNSHARED = 0, /* the class of a block with one cell, since no object has size 0 */
};

typedef struct wj_collector wj_collector;

/* Calls wj_begin_marking, marks the roots, and calls wj_mark_reachable. Returns false, having done none of that, if the
 * roots cannot be found. */
typedef bool (*wj_root_tracer)(wj_collector *collector, bool is_full);

/* What marking needs, and what the barrier leaves for it. */
typedef struct wj_marker {
    wj_object **pending; /* marked objects whose fields have yet to be read */
    size_t count, capacity;
    bool has_overflowed; /* `pending` could not grow, and lacks some */
    bool is_full;        /* a full collection is marking */
    uint64_t words_read; /* of roots and of arrays, in this collection */
    /* During a collection, unless it is NULL: is told of each exnref in a field. */
    void (*on_exnref)(void *data, uintptr_t exnref);
    void *data;
} wj_marker;

/* When to collect. */
typedef struct wj_schedule {
    uint64_t young_bytes, young_limit; /* handed out since the last collection */
    uint64_t old_limit;                /* of wj_heap_info.old_bytes */
    uint64_t bytes_since_full;
    bool is_stressed;
} wj_schedule;

struct wj_collector {
    wj_space abi;
    wj_run medium_runs[WJ_MEDIUM_CLASSES];
    wj_cell_block *current[WJ_SIZE_CLASSES];   /* that the run is in, or NULL */
    wj_cell_block *with_room[WJ_SIZE_CLASSES]; /* lists of blocks with both old objects and free cells */
    wj_cell_block *young;                      /* a list of those that have been allocated from */
    wj_chunks chunks;
    wj_marker marker;
    wj_schedule schedule;
    wj_root_tracer trace_roots;
    uint32_t type_capacity; /* of abi.types; 0 while that is static */
    bool holds_exnrefs;     /* some type has such a field */
    wj_heap_info info;
};

static inline wj_collector *wj_collector_of(const wj_space *space) { return (wj_collector *)space; }

static inline wj_run *wj_run_of(const wj_collector *collector, uint32_t size_class) {
    return (wj_run *)(size_class < WJ_SMALL_CLASSES ? &collector->abi.runs[size_class]
                                                    : &collector->medium_runs[size_class - WJ_SMALL_CLASSES]);
}

/* ---- collector.c */

/* The collector must be zeroed. */
void wj_collector_init(wj_collector *collector, const wj_config *config);
void wj_collector_dispose(wj_collector *collector);

/* Lets objects of a type be made, which must outlive the collector. Returns false without memory. */
bool wj_collector_add_type(wj_collector *collector, const wj_deftype *type);

/* Each returns whether it could collect. */
bool wj_collect(wj_collector *collector, bool is_full);
bool wj_collect_and_trim(wj_collector *collector);

/* Collects, if enough has been allocated. */
void wj_collect_when_due(wj_collector *collector);

/* ---- allocate.c. Each may collect. */

/* Fills the empty run for small objects of this size. Returns false if there is no room. */
bool wj_refill_run(wj_collector *collector, uint32_t size);

/* These give NULL if there is no room. A struct's fields are unset, as are an array's elements without `is_zeroed`. */
wj_object *wj_allocate(wj_collector *collector, uint32_t type_id, uint32_t size);
wj_object *wj_allocate_array(wj_collector *collector, const wj_deftype *type, uint32_t length, bool is_zeroed);

/* ---- mark.c */

/* The object that any word points to or into, or NULL. */
wj_object *wj_find_object(const wj_collector *collector, uintptr_t word);

static inline bool wj_is_own_object(const wj_collector *collector, const void *pointer) {
    return pointer && wj_find_object(collector, (uintptr_t)pointer) == pointer;
}

/* This is wj_host.remember. */
void wj_remember(wj_space *space, wj_object *object);

void wj_begin_marking(wj_collector *collector, bool is_full);

/* Marks the object, if any, that a word of unknown type points to. */
void wj_mark_word(wj_collector *collector, uintptr_t word);

/* Marks all that the marked objects lead to. */
void wj_mark_reachable(wj_collector *collector);

/* ---- sweep.c */

/* Sorts the young blocks, or all, by what their marks leave of them. */
void wj_sweep(wj_collector *collector, bool is_full);

#endif
