/* An instance is one allocation: these fields, the cells of its own globals, its constant objects, its funcs, then its
 * other arrays. */
#ifndef WJIT_CORE_INSTANCE_H
#define WJIT_CORE_INSTANCE_H

#include <wjit/runtime.h>
#include <wjit/wjit.h>

#include "core/ir/definition.h"

typedef struct wj_core_instance wj_core_instance;
struct wj_core_instance {
    wj_instance abi;
    wj_thread *thread; /* that runs it, for the layers above */
    wj_store *store;
    wj_global *globals;
    struct wj_root *roots;                  /* room for wj_module.root_count */
    bool *dropped_elements, *dropped_datas; /* by segment */
    wj_core_instance *next;
};

static inline wj_core_instance *wj_core_instance_of(const wj_instance *instance) {
    return (wj_core_instance *)instance;
}

static inline wj_store *wj_store_of_instance(const wj_instance *instance) {
    return wj_core_instance_of(instance)->store;
}

/* Links and initializes an instance, all but its start function. Each one that joins the store, as a failed one may,
 * holds a reference to its module. `given` is NULL, or has a value for each import, null where it goes by its name. */
wj_error *wj_instance_new(wj_store *store, wj_module *module, const wj_extern *given, wj_instance **instance);

static inline bool wj_import_is_given(const wj_extern *given, uint32_t position) {
    return given && given[position].func;
}

wj_extern wj_instance_extern(wj_instance *instance, const wj_extern_info *export);

/* Gives a new instance its imports, or lists each that is missing or mistyped. */
wj_error *wj_instance_link(wj_instance *instance, const wj_extern *given);

/* That list, or NULL if it is empty. Without a store, only what is given is checked. */
wj_error *wj_list_link_problems(const wj_store *store, const wj_definition *definition, const wj_extern *given);

/* Checks that the store may use a value of the host's, and holds it if it is a shared memory. */
wj_error *wj_admit_extern(wj_store *store, wj_extern value);

/* table.init and memory.init. They return false, and write nothing, if a range is out of bounds. */
bool wj_instance_init_table(wj_instance *instance, uint32_t segment, uint32_t table, uint64_t to, uint64_t from,
                            uint64_t count);
bool wj_instance_init_memory(wj_instance *instance, uint32_t segment, uint32_t memory, uint64_t to, uint64_t from,
                             uint64_t count);

/* elem.drop */
void wj_instance_drop_elements(wj_instance *instance, uint32_t segment);

static inline bool wj_range_fits(uint64_t start, uint64_t count, uint64_t size) {
    return start <= size && count <= size - start;
}

#endif
