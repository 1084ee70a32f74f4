/* Linear memories. */
#ifndef WJIT_CORE_MEMORY_H
#define WJIT_CORE_MEMORY_H

#include <wjit/runtime.h>
#include <wjit/wjit.h>

typedef struct wj_core_memory wj_core_memory;
struct wj_core_memory {
    wj_memory abi;
    wj_limits limits; /* as declared: `min` does not follow growth */
    bool guarded;
    size_t mapped;                   /* bytes of address space from the base */
    uint64_t max_bytes;              /* the engine's limit */
    uint64_t known_use, huge_window; /* bytes, for huge_pages.c */
    wj_core_memory *next;
};

/* Where a store's guarded memories begin. Empty when zeroed. */
typedef struct wj_reservations {
    uintptr_t *bases; /* highest first: Linux maps downward, so a new one mostly goes at the end */
    uint32_t count, capacity;
} wj_reservations;

static inline wj_core_memory *wj_core_memory_of(const wj_memory *memory) { return (wj_core_memory *)memory; }

/* Makes a memory that the store will free. */
wj_error *wj_memory_new(wj_store *store, wj_limits limits, wj_memory **memory);
void wj_memory_free(wj_core_memory *memory);

bool wj_memory_try_grow(wj_memory *memory, uint64_t pages);

/* Whether the address is in a guarded memory or its guard. Safe in a signal handler that has stopped the store's code.
 */
bool wj_is_reserved(const wj_reservations *reservations, uintptr_t address);

#endif
