/* All that comes and goes with a store: one part from each layer. */
#ifndef WJIT_CORE_ENGINE_STORE_H
#define WJIT_CORE_ENGINE_STORE_H

#include "core/engine/engine.h"
#include "core/execute/thread.h"

typedef struct wj_attachment wj_attachment;
typedef struct wj_held_type wj_held_type;

typedef struct wj_whole_store {
    wj_store objects;
    wj_heap heap;
    wj_core_thread thread;
    wj_engine *engine;
    wj_attachment *plugins;
    wj_held_type *held_types;
} wj_whole_store;

static inline wj_whole_store *wj_whole_store_of(const wj_store *store) { return (wj_whole_store *)store; }

static inline wj_engine *wj_engine_of(const wj_store *store) { return wj_whole_store_of(store)->engine; }

wj_error *wj_check_same_engine(const wj_store *store, const wj_module *module);

/* Keeps a signature, which may be that of a module with no instance here, until the store goes. False without memory.
 */
bool wj_store_hold_type(wj_store *store, const wj_functype *type);

/* Detaches and closes each in the list, the latest first. */
void wj_detach_plugins(wj_attachment *attachments);

#endif
