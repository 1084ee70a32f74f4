/* Finds a store's roots, and frees its exceptions by mark and sweep. The mark is conservative, so that no backend need
 * describe its frames: any word on the guest's stacks that has the address of an object or an exception keeps it.
 *
 * A full collection traces both kinds, since each may hold the other. A minor one takes every exception for a root.
 * Exceptions are also collected alone, where no object can hold one. */
#include <stdlib.h>

#include "core/base/error.h"
#include "core/heap/heap.h"
#include "core/objects/store.h"

/* A collection waits for this many new exceptions, and for one more for each that the last one left, and for each
 * WORDS_PER_EXCEPTION words that it read. So its cost for each throw is constant. */
enum { LEAST_NEW = 1024, WORDS_PER_EXCEPTION = 16 };

/* A payload can hold an exception, so a guest could chain them without end. Garbage may take as much again. */
enum { MAX_LIVE_MIB = 128, MAX_LIVE_BYTES = MAX_LIVE_MIB << 20, MAX_BYTES = 2 * MAX_LIVE_BYTES };

/* The memory limit leaves out the first bytes, so that a guest whose memory is full can still throw to say so. */
enum { UNCHARGED_BYTES = 1 << 20 };

enum { MARKED = 1 }; /* added to an address in the set */

typedef struct tracer {
    wj_collector *objects; /* NULL if those are not being collected */
    bool is_full;
    uintptr_t *set; /* every exception's address, by open addressing; likewise NULL */
    int set_bits;
    const wj_exception **pending; /* marked, with a payload that has yet to be read */
    size_t pending_count, words_read;
} tracer;

/* The entry that has this address, or else the empty one where it belongs. */
static uintptr_t *find_entry(const tracer *t, uintptr_t address) {
    static const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    size_t position = address * golden_ratio >> (64 - t->set_bits);
    while (t->set[position] && (t->set[position] & ~(uintptr_t)MARKED) != address)
        position = (position + 1) & (((size_t)1 << t->set_bits) - 1);
    return &t->set[position];
}

static void mark_exception(void *data, uintptr_t word) {
    tracer *t = data;
    uintptr_t *entry = find_entry(t, word);
    t->words_read++;
    if (!*entry || *entry & MARKED) return;
    *entry |= MARKED;
    t->pending[t->pending_count++] = (const wj_exception *)word;
}

/* A stack has gaps that the sanitizer forbids. */
__attribute__((no_sanitize("address", "thread"))) static void mark_range(tracer *t, const void *start, size_t count) {
    const uintptr_t *words = start;
    for (size_t i = 0; t->objects && i < count; i++) wj_mark_word(t->objects, words[i]);
    for (size_t i = 0; t->set && i < count; i++) mark_exception(t, words[i]);
}

static void mark_payload(tracer *t, const wj_exception *exception) {
    mark_range(t, exception->payload, exception->tag->type->param_slots);
}

static void mark_roots(tracer *t, wj_store *store) {
    for (wj_root *root = store->roots; root; root = root->next) {
        if (t->is_full || !root->is_old) mark_range(t, root->cell, root->count);
        if (t->objects) root->is_old = root->is_fixed;
    }
    for (const wj_core_table *table = store->root_tables; table; table = table->next_root) {
        t->words_read++;
        mark_range(t, table->abi.elements, table->abi.size);
    }
    mark_range(t, store->heap->operands.cell, store->heap->operands.count);
    if (t->objects) wj_mark_kept(store);
}

/* Without memory for the set, every exception stays. */
static void list_exceptions(tracer *t, const wj_heap *heap) {
    t->set_bits = 64 - __builtin_clzll(2 * heap->count);
    t->pending = calloc(heap->count, sizeof(wj_exception *));
    t->set = t->pending ? calloc((size_t)1 << t->set_bits, sizeof *t->set) : NULL;
    for (wj_exception_header *header = heap->all; t->set && header; header = header->next) {
        uintptr_t address = (uintptr_t)wj_exception_after(header);
        *find_entry(t, address) = address;
        if (__atomic_load_n(&header->references, __ATOMIC_ACQUIRE) > 1) mark_exception(t, address);
    }
}

static void mark_reachable(tracer *t) {
    wj_marker *marker = t->objects ? &t->objects->marker : NULL;
    if (marker) {
        marker->on_exnref = t->set ? mark_exception : NULL;
        marker->data = t;
    }
    do {
        while (t->pending_count > 0) mark_payload(t, t->pending[--t->pending_count]);
        if (t->objects) wj_mark_reachable(t->objects);
    } while (t->pending_count > 0);
    if (marker) marker->data = NULL;
}

/* A quarter more is charged, so that a guest near the limit does not cause a collection at each throw. */
static size_t fair_charge(const wj_heap *heap) {
    size_t room = heap->bytes + heap->bytes / 4;
    return room > UNCHARGED_BYTES ? room - UNCHARGED_BYTES : 0;
}

static void sweep_exceptions(const tracer *t, wj_store *store) {
    wj_heap *heap = store->heap;
    for (wj_exception_header **link = &heap->all; *link;) {
        wj_exception_header *header = *link;
        if (*find_entry(t, (uintptr_t)wj_exception_after(header)) & MARKED) {
            link = &header->next;
            continue;
        }
        if (heap->watched == wj_exception_after(header)) heap->watched = NULL;
        *link = header->next;
        heap->count--;
        heap->bytes -= wj_exception_size(wj_exception_after(header)->tag);
        free(header);
    }
    size_t wanted = fair_charge(heap);
    if (wanted >= heap->charged) return;
    wj_store_refund(store, heap->charged - wanted);
    heap->charged = wanted;
}

__attribute__((noinline)) static bool trace(wj_store *store, tracer t, bool frees_exceptions) {
    __builtin_unwind_init(); /* puts the callers' registers on the stack */
    wj_heap *heap = store->heap;
    const void *stacks_start = NULL, *stacks_end = NULL;
    if (!heap->find_stacks(store, &stacks_start, &stacks_end)) return false;
    if (t.objects) wj_begin_marking(t.objects, t.is_full);
    if (frees_exceptions && heap->count > 0) list_exceptions(&t, heap);
    for (wj_exception_header *header = heap->all; !t.set && header; header = header->next)
        mark_payload(&t, wj_exception_after(header));
    mark_range(&t, stacks_start, ((uintptr_t)stacks_end - (uintptr_t)stacks_start) / sizeof(uintptr_t));
    mark_roots(&t, store);
    mark_reachable(&t);
    if (t.set) sweep_exceptions(&t, store);
    free(t.set);
    free(t.pending);
    if (t.objects && t.objects->holds_exnrefs) t.words_read += t.objects->info.old_bytes / sizeof(uintptr_t);
    if (frees_exceptions) heap->allowance = 2 * heap->count + t.words_read / WORDS_PER_EXCEPTION;
    return true;
}

static bool trace_roots(wj_collector *collector, bool is_full) {
    wj_store *store = (wj_store *)((char *)collector - offsetof(wj_store, collector));
    return trace(store, (tracer){.objects = collector, .is_full = is_full}, is_full);
}

void wj_heap_init(wj_heap *heap, wj_store *store) {
    store->heap = heap;
    store->collector.trace_roots = trace_roots;
}

static bool charge_for_exceptions(wj_store *store) {
    wj_heap *heap = store->heap;
    size_t wanted = fair_charge(heap);
    if (wanted <= heap->charged) return true;
    if (!wj_store_charge(store, wanted - heap->charged)) return false;
    heap->charged = wanted;
    return true;
}

wj_error *wj_collect_if_due(wj_store *store) {
    const wj_heap *heap = store->heap;
    bool fits = heap->bytes <= UNCHARGED_BYTES + heap->charged || charge_for_exceptions(store);
    if (fits && heap->count < LEAST_NEW + heap->allowance && heap->bytes <= MAX_BYTES) return NULL;
    if (store->collector.holds_exnrefs)
        wj_collect(&store->collector, true);
    else
        trace(store, (tracer){0}, true);
    fits = charge_for_exceptions(store) || (wj_collect_and_trim(&store->collector) && charge_for_exceptions(store));
    if (!fits) return wj_store_limit_error(store, "a heap of exceptions", heap->bytes);
    if (heap->bytes <= MAX_LIVE_BYTES) return NULL;
    return wj_error_new(WJ_ERROR_RESOURCE, "out of memory: the exceptions in use are past the limit of %d MiB",
                        MAX_LIVE_MIB);
}
