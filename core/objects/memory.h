/* Linear memories. */
#ifndef WJIT_CORE_MEMORY_H
#define WJIT_CORE_MEMORY_H

#include <wjit/runtime.h>
#include <wjit/wjit.h>

#include "core/base/spares.h"
#include "core/objects/image.h"
#include "core/objects/sharing.h"

typedef struct wj_core_memory wj_core_memory;
struct wj_core_memory {
    wj_memory abi;
    wj_limits limits; /* as declared: `min` does not follow growth */
    bool guarded;
    size_t mapped;                    /* bytes of address space from the base */
    uint64_t known_use, huge_window;  /* bytes, for huge_pages.c */
    uint64_t first_use, first_window; /* those two when it was new */
    uint64_t label;                   /* among spares */
    wj_sharing *sharing;              /* NULL unless it is shared. Then the next two are, since no one store owns it */
    wj_store *store;
    wj_core_memory *next;
};

/* A store's hold on a shared memory. */
typedef struct wj_hold {
    wj_core_memory *memory;
    struct wj_hold *next;
} wj_hold;

/* Where a store's guarded memories begin. Empty when zeroed. */
typedef struct wj_reservations {
    uintptr_t *bases; /* highest first: Linux maps downward, so a new one mostly goes at the end */
    uint32_t count, capacity;
} wj_reservations;

static inline wj_core_memory *wj_core_memory_of(const wj_memory *memory) { return (wj_core_memory *)memory; }

/* Makes a memory that the store will retire. It starts as zeros, or as `image` unless that is NULL. The store must keep
 * the image's module alive. */
wj_error *wj_memory_new(wj_store *store, wj_limits limits, const wj_image *image, wj_memory **memory);

/* Frees a memory, or wipes it and keeps it as a spare. */
void wj_memory_retire(wj_core_memory *memory);

/* Frees the spares that map an image, or all of them. */
void wj_memory_forget_image(wj_spares *spares, const wj_image *image);
void wj_memory_free_spares(wj_spares *spares);

/* Keeps a shared memory until the store releases it. */
wj_error *wj_memory_hold(wj_store *store, wj_core_memory *memory);
void wj_memory_release(wj_core_memory *memory);

/* `store` is the one whose limit applies; only a shared memory may have none. `before` gets the old size in pages. */
bool wj_memory_try_grow(wj_memory *memory, wj_store *store, uint64_t pages, uint64_t *before);

/* Whether the address is in a guarded memory or its guard. Safe in a signal handler that has stopped the store's code.
 */
bool wj_is_reserved(const wj_reservations *reservations, uintptr_t address);
/* For such an address: the guest's own for it. */
uint64_t wj_reserved_position(const wj_reservations *reservations, uintptr_t address);

#endif
