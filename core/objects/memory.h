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
    size_t mapped;      /* bytes of address space from the base */
    uint64_t max_bytes; /* the engine's limit */
    wj_core_memory *next;
};

static inline wj_core_memory *wj_core_memory_of(const wj_memory *memory) { return (wj_core_memory *)memory; }

/* Makes a memory that the store will free. */
wj_error *wj_memory_new(wj_store *store, wj_limits limits, wj_memory **memory);
void wj_memory_free(wj_core_memory *memory);

bool wj_memory_try_grow(wj_memory *memory, uint64_t pages);

#endif
