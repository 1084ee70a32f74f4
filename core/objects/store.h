/* A store: instances, and the objects that they use. core/engine/store.h joins it to a heap and a thread. */
#ifndef WJIT_CORE_STORE_H
#define WJIT_CORE_STORE_H

#include "core/collector/collector.h"
#include "core/objects/account.h"
#include "core/objects/instance.h"
#include "core/objects/memory.h"
#include "core/objects/namespace.h"
#include "core/objects/table.h"

typedef struct wj_heap wj_heap;
typedef struct wj_owned wj_owned;

/* Cells outside any table or stack that may hold what is collected. */
typedef struct wj_root {
    const wj_slot *cell;
    uint32_t count;
    bool is_fixed; /* they get no new object any more */
    bool is_old;   /* and all that they hold has outlived a collection */
    struct wj_root *next;
} wj_root;

struct wj_store {
    const wj_config *config;
    wj_namespace imports;
    wj_core_instance *instances;
    wj_core_memory *memories;
    wj_hold *holds;
    wj_core_table *tables;
    wj_owned *owned;
    wj_reservations reservations;
    wj_spares *spare_memories; /* the engine's, or NULL to keep none */
    wj_account *account;
    uint64_t charged; /* its own part of that, which leaves out shared memories */
    wj_slot fuel;     /* signed */

    /* All that the collector has to read, besides the stacks. */
    wj_root *roots;
    wj_core_table *root_tables;
    wj_collector collector;

    wj_memory no_memory;
    wj_table no_table;
    /* An instance of no module. It is the caller of a host function that nobody imported, and every other instance
     * starts as a copy of it. */
    wj_core_instance no_instance;

    wj_heap *heap; /* for the layers above */
};

/* The store must be zeroed, and `config` must outlive it. It takes over a hold on the account. */
void wj_store_init(wj_store *store, const wj_config *config, wj_account *account);

/* Frees all that the store holds, and passes each instance's module to `release`. */
void wj_store_dispose(wj_store *store, void (*release)(wj_module *module));

/* `root` is room for the record, and must last as long as the store. */
static inline void wj_store_add_root(wj_store *store, wj_root *root, const wj_slot *cell) {
    *root = (wj_root){.cell = cell, .count = 1, .next = store->roots};
    store->roots = root;
}

/* Counts bytes that the guest is about to hold. Returns false, and counts nothing, if they would pass the limit. */
bool wj_store_charge(wj_store *store, uint64_t bytes);
void wj_store_refund(wj_store *store, uint64_t bytes);

/* The same for bytes of a shared memory, which outlast the store, and so go to the account that pays for that. It is
 * still the store's limit that can refuse them. */
bool wj_store_charge_shared(wj_store *store, wj_account *payer, uint64_t bytes);

/* The error for a charge that was refused. `what` is such as "a table". */
wj_error *wj_store_limit_error(const wj_store *store, const char *what, uint64_t bytes);

/* Zeroed memory that goes with the store, or NULL. */
void *wj_store_allocate(wj_store *store, size_t size);

#endif
