/* Owns a store's objects, which all go at once. */
#include "core/objects/store.h"

#include <stdlib.h>

struct wj_owned {
    wj_owned *next;
    max_align_t data[];
};

void wj_store_init(wj_store *store, const wj_config *config) {
    store->config = config;
    store->no_instance.abi.memory = &store->no_memory;
    store->no_instance.abi.table = &store->no_table;
    store->no_instance.store = store;
}

void wj_store_dispose(wj_store *store) {
    wj_namespace_free(&store->imports);
    free(store->reservations.bases);
    for (wj_core_instance *instance = store->instances, *next = NULL; instance; instance = next) {
        next = instance->next;
        free(instance);
    }
    for (wj_core_memory *memory = store->memories, *next = NULL; memory; memory = next) {
        next = memory->next;
        wj_memory_free(memory);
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

bool wj_store_find(wj_store *store, wj_name module, wj_name name, wj_extern *found) {
    return wj_namespace_find(&store->imports, module, name, found);
}
