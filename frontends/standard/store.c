/* Engines and stores, and a store's table of objects. */
#include <wjit/runtime.h>

#include "internal.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct wasm_config_t {
    wj_config value;
};

/* What wjit knows an object by. */
typedef struct key {
    const void *thing, *instance;
} key;

typedef struct held {
    UT_hash_handle hh;
    key key;
    wasm_ref_t *object;
} held;

wasm_config_t *wasm_config_new(void) {
    wasm_config_t *config = calloc(1, sizeof *config);
    if (config) config->value.size = sizeof config->value;
    return config;
}

void wasm_config_delete(wasm_config_t *owned) { free(owned); }

wj_config *wjit_wasm_config(wasm_config_t *config) { return &config->value; }

wasm_engine_t *wasm_engine_new_with_config(wasm_config_t *config) {
    wasm_engine_t *engine = malloc(sizeof *engine);
    bool is_made = engine && succeeded(wj_engine_new(config ? &config->value : NULL, &engine->value));
    wasm_config_delete(config);
    if (!is_made) {
        free(engine);
        return NULL;
    }
    engine->owners = 1;
    return engine;
}

wasm_engine_t *wasm_engine_new(void) { return wasm_engine_new_with_config(NULL); }

void wasm_engine_delete(wasm_engine_t *owned) {
    if (!owned || !drop_owner(&owned->owners)) return;
    wj_engine_free(owned->value);
    free(owned);
}

wasm_store_t *wasm_store_new(wasm_engine_t *engine) {
    wasm_store_t *store = calloc(1, sizeof *store);
    if (!store || !succeeded(wj_store_new(engine->value, &store->value))) {
        free(store);
        return NULL;
    }
    add_owner(&engine->owners);
    store->engine = engine;
    return store;
}

wj_store *wjit_wasm_store(wasm_store_t *store) { return store->value; }

/* Its own objects are finalized now, whoever else owns them, since a function's env may well own that function. */
void wasm_store_delete(wasm_store_t *owned) {
    if (!owned) return;
    wj_store_free(owned->value);
    wasm_trap_delete(owned->passing_trap);
    held *entry = owned->held;
    HASH_CLEAR(hh, owned->held);
    for (held *next = NULL; entry; entry = next) {
        next = entry->hh.next;
        if (entry->object->store == owned) retire_object(entry->object);
        wasm_ref_delete(entry->object);
        free(entry);
    }
    wasm_engine_delete(owned->engine);
    free(owned);
}

/* ---- The table. */

static held *find_entry(const wasm_store_t *store, key wanted) {
    held *entry = NULL;
    HASH_FIND(hh, store->held, &wanted, sizeof wanted, entry);
    return entry;
}

static wasm_ref_t *find(const wasm_store_t *store, key wanted) {
    const held *entry = find_entry(store, wanted);
    return entry ? entry->object : NULL;
}

static bool add(wasm_store_t *store, key name, wasm_ref_t *object) {
    held *entry = calloc(1, sizeof *entry);
    if (!entry) return false;
    entry->key = name;
    HASH_ADD(hh, store->held, key, sizeof name, entry);
    if (!entry->hh.tbl) {
        free(entry);
        return false;
    }
    entry->object = wasm_ref_copy(object);
    return true;
}

bool hold_object(wasm_store_t *store, wasm_ref_t *object) {
    key name = {object, NULL};
    return find(store, name) || add(store, name, object);
}

/* A module with no instance names its latest. */
bool hold_instance(wasm_store_t *store, wasm_ref_t *object, const wj_module *module, const wj_instance *value) {
    if (!add(store, (key){module, value}, object)) return false;
    held *latest = find_entry(store, (key){module, NULL});
    if (!latest) return add(store, (key){module, NULL}, object);
    wasm_ref_delete(latest->object);
    latest->object = wasm_ref_copy(object);
    return true;
}

wasm_ref_t *find_instance(const wasm_store_t *store, const wj_module *module, const wj_instance *value) {
    wasm_ref_t *object = find(store, (key){module, value});
    return object ? object : find(store, (key){module, NULL});
}

/* A new object is zero but for its kind and its store. */
static wasm_ref_t *find_or_make(wasm_store_t *store, key name, object_kind kind, bool *is_new) {
    wasm_ref_t *object = find(store, name);
    *is_new = false;
    if (object) return wasm_ref_copy(object);
    object = new_object(kind, store);
    *is_new = object && add(store, name, object);
    if (*is_new) return object;
    wasm_ref_delete(object);
    return NULL;
}

/* Each instance that imports a function has a wj_func of its own for it, and binds a host's to itself. */
static key key_of_extern(wj_extern value) {
    if (value.kind != WJ_EXTERN_FUNC) return (key){value.func, NULL};
    return (key){value.func->function, value.func->function->module ? value.func->instance : NULL};
}

wasm_ref_t *object_for_extern(wasm_store_t *store, wj_extern value) {
    bool is_new = false;
    wasm_ref_t *object = find_or_make(store, key_of_extern(value), (object_kind)kind_of_extern(value.kind), &is_new);
    if (is_new) object->external.value = value;
    return object;
}

wasm_ref_t *object_for_externref(wasm_store_t *store, void *externref) {
    key name = {externref, NULL};
    /* It may be a struct or an array, which the guest could drop. */
    if (!find(store, name) && !succeeded(wj_ref_keep(store->value, (wj_val){.type = WJ_EXTERNREF, .ref = externref})))
        return NULL;
    bool is_new = false;
    wasm_ref_t *object = find_or_make(store, name, KIND_GUEST_VALUE, &is_new);
    if (is_new) object->guest_value = externref;
    return object;
}
