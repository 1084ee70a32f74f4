/* What components add to a store, and the freeing of it. */
#include "core/engine/store.h"
#include "core/base/error.h"
#include "frontends/component/runtime.h"

void cm_abandon_object(cm_store *store, const cm_resource *resource, uint64_t representation) {
    if (!resource->owner) wj_error_free(cm_destroy(store, NULL, resource, representation));
}

void cm_free_handles(void *instance) {
    cm_handle_table *table = &((cm_instance *)instance)->handles;
    for (uint32_t index = 1; index < table->count; index++) {
        const cm_handle *handle = &table->entries[index];
        if (handle->resource && !handle->lender)
            cm_abandon_object(((cm_instance *)instance)->store, handle->resource, handle->representation);
    }
    free(table->entries);
}

static void free_store(void *data) {
    cm_store *store = data;
    for (uint32_t i = 0; i < store->components.count; i++) wj_component_free(store->components.items[i]);
    wj_arena_free(&store->last_result);
    wj_arena_free(&store->arena);
    free(store);
}

cm_store *cm_store_of(wj_store *store) {
    wj_whole_store *whole = wj_whole_store_of(store);
    if (whole->components) return whole->components;
    cm_store *made = calloc(1, sizeof *made);
    if (!made) return NULL;
    made->store = store;
    wj_error *error = wj_store_on_free(store, free_store, made);
    if (!error) return whole->components = made;
    wj_error_free(error);
    free(made);
    return NULL;
}

wj_error *wj_define_trapping_interfaces(wj_store *store) {
    cm_store *components = cm_store_of(store);
    if (!components) return wj_error_out_of_memory();
    components->traps_missing_imports = true;
    return NULL;
}

cm_resource *cm_add_resource(cm_store *store, cm_resource resource) {
    cm_resource *made = WJ_NEW(&store->arena, cm_resource, 1);
    *made = resource;
    WJ_PUSH(&store->arena, store->resources, made);
    made->number = store->resources.count;
    return made;
}

const cm_resource *cm_host_resource(cm_store *store, cm_host_item host) {
    for (uint32_t i = 0; i < store->host_resources.count; i++) {
        const cm_resource *known = store->host_resources.items[i];
        if (known->host.item == host.item && known->host.data == host.data) return known;
    }
    cm_resource *made = cm_add_resource(store, (cm_resource){.host = host});
    WJ_PUSH(&store->arena, store->host_resources, made);
    return made;
}

const cm_resource *cm_resource_in(const cm_instance *instance, const cm_type *type) {
    return type->resource.owner == instance->definition ? instance->slots[type->resource.slot].resource : NULL;
}
