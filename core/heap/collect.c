/* Frees exceptions by mark and sweep. The mark is conservative, so that no backend need describe its frames: any word
 * on the guest's stacks that equals an exception's address keeps it. */
#include <stdlib.h>

#include "core/base/error.h"
#include "core/heap/heap.h"
#include "core/objects/store.h"

/* A collection waits for this many new exceptions, and for one more for each that the last one left, and for each
 * WORDS_PER_EXCEPTION words that it read. So its cost for each throw is constant. */
enum { LEAST_NEW = 1024, WORDS_PER_EXCEPTION = 16 };

/* A payload can hold an exception, so a guest could chain them without end. Garbage may take as much again. */
enum { MAX_LIVE_MIB = 128, MAX_LIVE_BYTES = MAX_LIVE_MIB << 20, MAX_BYTES = 2 * MAX_LIVE_BYTES };

enum { MARKED = 1 }; /* added to an address in the set */

typedef struct collector {
    uintptr_t *set; /* every exception's address, by open addressing */
    int set_bits;
    const wj_exception **pending; /* marked, with a payload that has yet to be read */
    size_t pending_count, words_read;
    const void *stacks_start, *stacks_end;
} collector;

/* The entry that has this address, or else the empty one where it belongs. */
static uintptr_t *find_entry(const collector *c, uintptr_t address) {
    static const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    size_t position = address * golden_ratio >> (64 - c->set_bits);
    while (c->set[position] && (c->set[position] & ~(uintptr_t)MARKED) != address)
        position = (position + 1) & (((size_t)1 << c->set_bits) - 1);
    return &c->set[position];
}

static void mark(collector *c, uintptr_t word) {
    c->words_read++;
    uintptr_t *entry = find_entry(c, word);
    if (!*entry || *entry & MARKED) return;
    *entry |= MARKED;
    c->pending[c->pending_count++] = (const wj_exception *)word;
}

/* A stack has gaps that the sanitizer forbids. */
__attribute__((no_sanitize("address", "thread"))) static void mark_range(collector *c, const void *start,
                                                                         const void *end) {
    for (const uintptr_t *word = start; word < (const uintptr_t *)end; word++) mark(c, *word);
}

static void mark_roots(collector *c, const wj_store *store) {
    for (const wj_root *root = store->roots; root; root = root->next) mark(c, root->cell->i64);
    for (const wj_core_table *table = store->root_tables; table; table = table->next_root) {
        c->words_read++;
        mark_range(c, table->abi.elements, table->abi.elements + table->abi.size);
    }
}

static void mark_all(collector *c, const wj_store *store) {
    for (wj_exception_header *header = store->heap->all; header; header = header->next) {
        uintptr_t address = (uintptr_t)wj_exception_after(header);
        *find_entry(c, address) = address;
        if (__atomic_load_n(&header->references, __ATOMIC_ACQUIRE) > 1) mark(c, address);
    }
    mark_range(c, c->stacks_start, c->stacks_end);
    mark_roots(c, store);
    while (c->pending_count > 0) {
        const wj_exception *exception = c->pending[--c->pending_count];
        mark_range(c, exception->payload, exception->payload + exception->tag->type->param_slots);
    }
}

static void sweep(const collector *c, wj_heap *heap) {
    for (wj_exception_header **link = &heap->all; *link;) {
        wj_exception_header *header = *link;
        if (*find_entry(c, (uintptr_t)wj_exception_after(header)) & MARKED) {
            link = &header->next;
            continue;
        }
        if (heap->watched == wj_exception_after(header)) heap->watched = NULL;
        *link = header->next;
        heap->count--;
        heap->bytes -= wj_exception_size(wj_exception_after(header)->tag);
        free(header);
    }
}

__attribute__((noinline)) static void collect(wj_store *store) {
    __builtin_unwind_init(); /* puts the callers' registers on the stack */
    wj_heap *heap = store->heap;
    collector c = {.set_bits = 64 - __builtin_clzll(2 * heap->count)};
    if (!heap->find_stacks(store, &c.stacks_start, &c.stacks_end)) return;
    c.set = calloc((size_t)1 << c.set_bits, sizeof *c.set);
    c.pending = calloc(heap->count, sizeof(wj_exception *));
    if (c.set && c.pending) {
        mark_all(&c, store);
        sweep(&c, heap);
    }
    free(c.set);
    free(c.pending);
    heap->allowance = 2 * heap->count + c.words_read / WORDS_PER_EXCEPTION;
}

wj_error *wj_collect_if_due(wj_store *store) {
    const wj_heap *heap = store->heap;
    if (heap->count < LEAST_NEW + heap->allowance && heap->bytes <= MAX_BYTES) return NULL;
    collect(store);
    if (heap->bytes <= MAX_LIVE_BYTES) return NULL;
    return wj_error_new(WJ_ERROR_RESOURCE, "out of memory: the exceptions in use are past the limit of %d MiB",
                        MAX_LIVE_MIB);
}
