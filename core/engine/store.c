/* Makes and frees stores, and starts instances in them. */
#include "core/engine/store.h"

#include <stdlib.h>

#include "core/base/error.h"
#include "core/tier/policy.h"

struct wj_held_type {
    const wj_functype *type;
    wj_held_type *next;
};

wj_error *wj_store_new(wj_engine *engine, wj_store **store) {
    wj_whole_store *made = calloc(1, sizeof *made);
    *store = NULL;
    if (!made) return wj_error_out_of_memory();
    made->engine = engine;
    wj_store_init(&made->objects, &engine->config);
    made->objects.heap = &made->heap;
    made->thread.code_map = &engine->code_map;
    wj_thread_init(&made->thread, &made->objects, &wj_policy_tiering);
    *store = &made->objects;
    return NULL;
}

void wj_store_free(wj_store *store) {
    if (!store) return;
    wj_whole_store *whole = wj_whole_store_of(store);
    wj_thread_dispose(&whole->thread);
    wj_detach_plugins(whole->plugins);
    wj_heap_dispose(&whole->heap);
    for (const wj_core_instance *instance = store->instances; instance; instance = instance->next)
        wj_module_free(wj_module_of(instance->abi.module));
    for (const wj_held_type *held = whole->held_types; held; held = held->next)
        wj_signatures_release(&whole->engine->signatures, &held->type, 1);
    wj_store_dispose(store);
    free(whole);
}

bool wj_store_hold_type(wj_store *store, const wj_functype *type) {
    wj_whole_store *whole = wj_whole_store_of(store);
    wj_held_type *held = wj_store_allocate(store, sizeof *held);
    if (!held) return false;
    wj_signatures_hold(&whole->engine->signatures, type);
    *held = (wj_held_type){type, whole->held_types};
    whole->held_types = held;
    return true;
}

wj_error *wj_check_same_engine(const wj_store *store, const wj_module *module) {
    if (module->controller == &wj_engine_of(store)->controller) return NULL;
    return wj_error_new(WJ_ERROR_USAGE, "the module and the store belong to different engines");
}

wj_error *wj_instantiate(wj_store *store, wj_module *module, wj_instance **instance) {
    wj_instance *made = NULL;
    wj_error *error = wj_check_same_engine(store, module);
    *instance = NULL;
    if (!error) error = wj_instance_new(store, module, &made);
    uint32_t start = module->definition->start;
    if (!error && start != WJ_NONE) error = wj_call(&made->funcs[start], NULL, 0, NULL, 0);
    if (!error) *instance = made;
    return error;
}
