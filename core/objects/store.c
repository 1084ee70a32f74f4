/* Owns a store's objects, which all go at once. */
#include "core/objects/store.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "core/objects/module.h"

struct wj_owned {
    wj_owned *next;
    max_align_t data[];
};

static bool charge_heap(void *store, int64_t bytes) {
    if (bytes < 0) wj_store_refund(store, -bytes);
    return bytes < 0 || wj_store_charge(store, bytes);
}

void wj_store_init(wj_store *store, const wj_config *config, wj_account *account) {
    store->config = config;
    store->account = account;
    store->no_instance.abi.memory = &store->no_memory;
    store->no_instance.abi.table = &store->no_table;
    store->no_instance.abi.space = &store->collector.abi;
    store->no_instance.store = store;
    wj_collector_init(&store->collector, config);
    store->collector.chunks.charge = charge_heap;
    store->collector.chunks.account = store;
}

void wj_store_dispose(wj_store *store, void (*release)(wj_module *module)) {
    wj_collector_dispose(&store->collector);
    wj_namespace_free(&store->imports);
    free(store->reservations.bases);
    for (wj_core_memory *memory = store->memories, *next = NULL; memory; memory = next) {
        next = memory->next;
        wj_memory_retire(memory);
    }
    for (const wj_hold *hold = store->holds; hold; hold = hold->next) wj_memory_release(hold->memory);
    for (wj_core_instance *instance = store->instances, *next = NULL; instance; instance = next) {
        next = instance->next;
        release(wj_module_of(instance->abi.module));
        free(instance);
    }
    for (wj_core_table *table = store->tables, *next = NULL; table; table = next) {
        next = table->next;
        wj_table_free(table);
    }
    for (wj_owned *owned = store->owned, *next = NULL; owned; owned = next) {
        next = owned->next;
        free(owned);
    }
    wj_account_refund(store->account, store->charged);
    wj_account_release(store->account);
}

void *wj_store_allocate(wj_store *store, size_t size) {
    wj_owned *owned = calloc(1, sizeof *owned + size);
    if (!owned) return NULL;
    owned->next = store->owned;
    store->owned = owned;
    return owned->data;
}

void wj_store_set_memory_limit(wj_store *store, uint64_t bytes) {
    __atomic_store_n(&store->account->limit, bytes, __ATOMIC_RELAXED);
}

/* The bytes of its shared memories that another account pays for. They count against its limit too. */
static uint64_t borrowed_bytes(const wj_store *store) {
    uint64_t bytes = 0;
    for (const wj_hold *hold = store->holds; hold; hold = hold->next)
        if (hold->memory->sharing->payer != store->account) bytes += wj_memory_size(&hold->memory->abi);
    return bytes;
}

uint64_t wj_store_memory_used(const wj_store *store) { return wj_account_used(store->account) + borrowed_bytes(store); }

bool wj_store_charge(wj_store *store, uint64_t bytes) {
    if (!wj_account_charge(store->account, bytes, borrowed_bytes(store))) return false;
    store->charged += bytes;
    return true;
}

void wj_store_refund(wj_store *store, uint64_t bytes) {
    store->charged -= bytes;
    wj_account_refund(store->account, bytes);
}

bool wj_store_charge_shared(wj_store *store, wj_account *payer, uint64_t bytes) {
    if (payer == store->account) return wj_account_charge(payer, bytes, borrowed_bytes(store));
    if (!wj_range_fits(wj_store_memory_used(store), bytes, wj_account_limit(store->account))) return false;
    wj_account_add(payer, bytes);
    return true;
}

wj_error *wj_store_limit_error(const wj_store *store, const char *what, uint64_t bytes) {
    return wj_error_new(WJ_ERROR_RESOURCE,
                        "out of memory: %s of %" PRIu64 " bytes is past the memory limit of %" PRIu64
                        " bytes, of which %" PRIu64 " are in use",
                        what, bytes, wj_account_limit(store->account), wj_store_memory_used(store));
}
