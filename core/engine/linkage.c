/* Matches a module's imports with host functions once, for instances in any number of stores.
 *
 * Nothing in a host function belongs to a store but the instance that it is bound to, and linking binds it anew. */
#include <stdlib.h>

#include "core/base/error.h"
#include "core/engine/store.h"
#include "core/execute/host.h"
#include "core/objects/module.h"
#include "core/types/letters.h"

struct wj_linkage {
    uint32_t references; /* atomic: the user's, and one for each instantiation */
    wj_module *module;
    wj_host_func *functions; /* by import */
    wj_extern imports[];     /* null where the store is to give it */
};

void wj_linkage_free(wj_linkage *linkage) {
    if (!linkage || __atomic_sub_fetch(&linkage->references, 1, __ATOMIC_ACQ_REL) > 0) return;
    wj_module_free(linkage->module);
    free(linkage->functions);
    free(linkage);
}

static wj_error *resolve(wj_linkage *linkage, uint32_t position, const wj_named_function *entry) {
    wj_error *error = wj_check_host_function(entry->function);
    const wj_functype *type = NULL;
    if (!error) error = wj_signature_parse(&wj_engine_of_module(linkage->module)->signatures, entry->signature, &type);
    if (error) return error;
    wj_host_func_init(&linkage->functions[position], type, entry->function, entry->data);
    linkage->imports[position] = (wj_extern){.kind = WJ_EXTERN_FUNC, .func = &linkage->functions[position].func};
    return NULL;
}

wj_error *wj_linkage_new(wj_module *module, const wj_named_function *functions, size_t count, wj_linkage **linkage) {
    const wj_definition *definition = module->definition;
    *linkage = NULL;
    wj_linkage *made = calloc(1, sizeof *made + definition->import_count * sizeof *made->imports);
    if (!made) return wj_error_out_of_memory();
    wj_module_retain(module);
    made->references = 1;
    made->module = module;
    made->functions = calloc(definition->import_count + 1, sizeof *made->functions);
    wj_error *error = made->functions ? NULL : wj_error_out_of_memory();
    for (uint32_t i = 0; !error && i < definition->import_count; i++) {
        const wj_extern_info *import = &definition->imports[i];
        const wj_named_function *entry = wj_find_named_function(functions, count, import->module, import->name);
        if (entry) error = resolve(made, i, entry);
    }
    if (!error) error = wj_list_link_problems(NULL, definition, made->imports);
    if (error)
        wj_linkage_free(made);
    else
        *linkage = made;
    return error;
}

static void release(void *linkage) { wj_linkage_free(linkage); }

wj_error *wj_linkage_instantiate(wj_linkage *linkage, wj_store *store, wj_instance **instance) {
    *instance = NULL;
    wj_error *error = wj_check_same_engine(store, linkage->module);
    if (!error) error = wj_store_on_free(store, release, linkage);
    if (error) return error;
    __atomic_add_fetch(&linkage->references, 1, __ATOMIC_RELAXED);
    return wj_start_instance(store, linkage->module, linkage->imports, instance);
}
