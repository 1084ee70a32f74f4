/* Makes and frees stores, and keeps the names that imports are looked up by. */
#include "core/objects/store.h"

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/loader/plugins.h"
#include "core/objects/module.h"

struct wj_owned {
    wj_owned *next;
    max_align_t data[];
};

/* A module name, with the fields that are bound under it; or one such field, with its value. */
struct wj_binding {
    UT_hash_handle hh;
    wj_binding *fields;
    wj_extern value;
    char name[];
};

wj_error *wj_store_new(wj_engine *engine, wj_store **store) {
    *store = calloc(1, sizeof **store);
    if (!*store) return wj_error_out_of_memory();
    (*store)->engine = engine;
    wj_instance_prepare(&(*store)->no_instance, *store);
    return NULL;
}

static void free_objects(wj_store *store) {
    for (wj_core_instance *instance = store->instances, *next = NULL; instance; instance = next) {
        next = instance->next;
        wj_module_free(wj_module_of(instance->shared.module));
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

void wj_store_free(wj_store *store) {
    if (!store) return;
    wj_watchdog_stop(&store->watchdog);
    wj_detach_plugins(store->attachments);
    for (wj_binding *module = store->bindings; module; module = module->hh.next) HASH_CLEAR(hh, module->fields);
    HASH_CLEAR(hh, store->bindings);
    wj_exceptions_free(&store->exceptions);
    free_objects(store);
    wj_stack_free(&store->stack);
    wj_error_free(store->error);
    free(store->next_arguments);
    free(store);
}

void *wj_store_allocate(wj_store *store, size_t size) {
    wj_owned *owned = calloc(1, sizeof *owned + size);
    if (!owned) return NULL;
    owned->next = store->owned;
    store->owned = owned;
    return owned->data;
}

static wj_binding *find(wj_binding *table, wj_name name) {
    const char *key = name.size ? name.bytes : "";
    wj_binding *found = NULL;
    HASH_FIND(hh, table, key, name.size, found);
    return found;
}

static wj_binding *find_or_add(wj_store *store, wj_binding **table, wj_name name) {
    wj_binding *binding = find(*table, name);
    if (binding) return binding;
    binding = wj_store_allocate(store, sizeof *binding + name.size);
    if (!binding) return NULL;
    if (name.size) memcpy(binding->name, name.bytes, name.size);
    HASH_ADD_KEYPTR(hh, *table, binding->name, name.size, binding);
    return binding->hh.tbl ? binding : NULL;
}

wj_error *wj_store_bind(wj_store *store, wj_name module, wj_name name, wj_extern value) {
    wj_binding *outer = find_or_add(store, &store->bindings, module);
    wj_binding *field = outer ? find_or_add(store, &outer->fields, name) : NULL;
    if (!field) return wj_error_out_of_memory();
    field->value = value;
    return NULL;
}

bool wj_store_find(wj_store *store, wj_name module, wj_name name, wj_extern *found) {
    const wj_binding *outer = find(store->bindings, module);
    const wj_binding *field = outer ? find(outer->fields, name) : NULL;
    if (field) *found = field->value;
    return field != NULL;
}
