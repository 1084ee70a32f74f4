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

void wj_store_init(wj_store *store, const wj_config *config) {
    store->config = config;
    store->memory_limit = UINT64_MAX;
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
}

void *wj_store_allocate(wj_store *store, size_t size) {
    wj_owned *owned = calloc(1, sizeof *owned + size);
    if (!owned) return NULL;
    owned->next = store->owned;
    store->owned = owned;
    return owned->data;
}

void wj_store_set_memory_limit(wj_store *store, uint64_t bytes) { store->memory_limit = bytes; }

uint64_t wj_store_memory_used(const wj_store *store) {
    uint64_t used = store->memory_used;
    for (const wj_hold *hold = store->holds; hold; hold = hold->next) used += wj_memory_size(&hold->memory->abi);
    return used;
}

wj_error *wj_store_limit_error(const wj_store *store, const char *what, uint64_t bytes) {
    return wj_error_new(WJ_ERROR_RESOURCE,
                        "out of memory: %s of %" PRIu64 " bytes is past the memory limit of %" PRIu64
                        " bytes, of which %" PRIu64 " are in use",
                        what, bytes, store->memory_limit, wj_store_memory_used(store));
}
