/* Makes and frees stores, and starts instances in them. */
#include "core/engine/store.h"

#include <stdlib.h>

#include "core/base/error.h"
#include "core/tier/policy.h"

struct wj_held_type {
    const wj_functype *type;
    wj_held_type *next;
};

struct wj_finalizer {
    void (*run)(void *data);
    void *data;
    wj_finalizer *earlier;
};

/* With no account, the store gets one of its own. */
static wj_error *make_store(wj_engine *engine, wj_account *account, wj_store **store) {
    wj_whole_store *made = calloc(1, sizeof *made);
    *store = NULL;
    wj_account *held = !made ? NULL : account ? wj_account_hold(account) : wj_account_new();
    if (!held) {
        free(made);
        return wj_error_out_of_memory();
    }
    made->engine = engine;
    wj_store_init(&made->objects, &engine->config, held);
    wj_heap_init(&made->heap, &made->objects);
    made->thread.code_map = &engine->code_map;
    if (!engine->small_address_space) {
        made->objects.spare_memories = &engine->spare_memories;
        made->thread.spare_stacks = &engine->spare_stacks;
    }
    wj_thread_init(&made->thread, &made->objects, &wj_policy_tiering);
    *store = &made->objects;
    return NULL;
}

wj_error *wj_store_new(wj_engine *engine, wj_store **store) { return make_store(engine, NULL, store); }

wj_error *wj_store_new_sibling(wj_store *sibling, wj_store **store) {
    return make_store(wj_whole_store_of(sibling)->engine, sibling->account, store);
}

void wj_store_free(wj_store *store) {
    if (!store) return;
    wj_whole_store *whole = wj_whole_store_of(store);
    for (const wj_finalizer *finalizer = whole->finalizers; finalizer; finalizer = finalizer->earlier)
        finalizer->run(finalizer->data);
    wj_thread_dispose(&whole->thread);
    wj_heap_dispose(&whole->heap);
    for (const wj_held_type *held = whole->held_types; held; held = held->next)
        wj_signatures_release(&whole->engine->signatures, &held->type, 1);
    wj_store_dispose(store, wj_module_free);
    free(whole);
}

wj_error *wj_store_on_free(wj_store *store, void (*finalizer)(void *data), void *data) {
    if (!finalizer) return wj_error_new(WJ_ERROR_USAGE, "a finalizer cannot be NULL");
    wj_finalizer *added = wj_store_allocate(store, sizeof *added);
    if (!added) return wj_error_out_of_memory();
    *added = (wj_finalizer){finalizer, data, wj_whole_store_of(store)->finalizers};
    wj_whole_store_of(store)->finalizers = added;
    return NULL;
}

void wj_store_set_data(wj_store *store, void *data) { wj_whole_store_of(store)->host_data = data; }

void *wj_store_data(const wj_store *store) { return wj_whole_store_of(store)->host_data; }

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
    if (wj_engine_of_module(module) == wj_engine_of(store)) return NULL;
    return wj_error_new(WJ_ERROR_USAGE, "the module and the store belong to different engines");
}

wj_error *wj_start_instance(wj_store *store, wj_module *module, const wj_extern *given, wj_instance **instance) {
    wj_instance *made = NULL;
    wj_error *error = wj_define_lazy_imports(store, module, given);
    if (!error) error = wj_instance_new(store, module, given, &made);
    uint32_t start = module->definition->start;
    if (!error && start != WJ_NONE) error = wj_call(&made->funcs[start], NULL, 0, NULL, 0);
    if (!error) *instance = made;
    return error;
}

wj_error *wj_instantiate(wj_store *store, wj_module *module, wj_instance **instance) {
    *instance = NULL;
    wj_error *error = wj_check_same_engine(store, module);
    return error ? error : wj_start_instance(store, module, NULL, instance);
}

static wj_error *admit_imports(wj_store *store, const wj_module *module, const wj_extern *imports, size_t count) {
    if (count != module->definition->import_count)
        return wj_error_new(WJ_ERROR_UNLINKABLE, "the module has %u imports, not %zu", module->definition->import_count,
                            count);
    for (uint32_t i = 0; i < count; i++) {
        wj_error *error = wj_import_is_given(imports, i) ? wj_admit_extern(store, imports[i]) : NULL;
        if (error) return wj_error_reword(error, "import %u: %s", i, wj_error_message(error));
    }
    return NULL;
}

wj_error *wj_instantiate_with(wj_store *store, wj_module *module, const wj_extern *imports, size_t count,
                              wj_instance **instance) {
    *instance = NULL;
    wj_error *error = wj_check_same_engine(store, module);
    if (!error) error = admit_imports(store, module, imports, count);
    return error ? error : wj_start_instance(store, module, imports, instance);
}
