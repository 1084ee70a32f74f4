/* All that comes and goes with a store: one part from each layer. */
#ifndef WJIT_CORE_ENGINE_STORE_H
#define WJIT_CORE_ENGINE_STORE_H

#include <wjit/component.h>

#include "core/engine/engine.h"
#include "core/execute/thread.h"

typedef struct wj_finalizer wj_finalizer;
typedef struct wj_function_table wj_function_table;
typedef struct wj_held_type wj_held_type;

/* One call of wj_define_interfaces. */
typedef struct wj_interface_set {
    const wj_wit_interface *interfaces;
    size_t count;
    void *data;
    const struct wj_interface_set *earlier;
} wj_interface_set;

typedef struct wj_whole_store {
    wj_store objects;
    wj_heap heap;
    wj_core_thread thread;
    wj_engine *engine;
    void *host_data;
    wj_finalizer *finalizers;
    const struct wj_attachment *attachments; /* of plugins, the latest first */
    wj_function_table *function_tables;      /* the latest first */
    wj_held_type *held_types;
    const wj_interface_set *interfaces; /* the latest first */
    struct cm_store *components;        /* for frontends/component */
} wj_whole_store;

static inline wj_whole_store *wj_whole_store_of(const wj_store *store) { return (wj_whole_store *)store; }

static inline wj_engine *wj_engine_of(const wj_store *store) { return wj_whole_store_of(store)->engine; }

wj_error *wj_check_same_engine(const wj_store *store, const wj_module *module);

/* Keeps a signature, which may be that of a module with no instance here, until the store goes. False without memory.
 */
bool wj_store_hold_type(wj_store *store, const wj_functype *type);

wj_error *wj_check_host_function(wj_host_function function);

/* The last of the array that has this name, or NULL. */
const wj_named_function *wj_find_named_function(const wj_named_function *functions, size_t count, wj_name module,
                                                wj_name name);

/* Makes those of a module's imports that wj_define_functions has only offered so far. `given` is as for
 * wj_instance_new, here and below. */
wj_error *wj_define_lazy_imports(wj_store *store, const wj_module *module, const wj_extern *given);

/* Instantiates a module of the store's engine, and runs its start function. */
wj_error *wj_start_instance(wj_store *store, wj_module *module, const wj_extern *given, wj_instance **instance);

#endif
