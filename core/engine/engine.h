/* An engine: one of each thing that modules and stores share. No lower layer sees it; each is given its own part. */
#ifndef WJIT_CORE_ENGINE_H
#define WJIT_CORE_ENGINE_H

#include "core/base/spares.h"
#include "core/cache/folder.h"
#include "core/execute/code_map.h"
#include "core/loader/demangler.h"
#include "core/loader/loader.h"
#include "core/tier/controller.h"
#include "core/types/signature.h"

typedef struct wj_loaded_plugin wj_loaded_plugin;

struct wj_engine {
    wj_config config; /* with defaults filled in, and its own copy of each string */
    bool small_address_space;
    wj_signatures signatures;
    wj_loader loader;
    wj_demangler demangler;
    wj_cache cache;
    wj_controller controller;
    wj_code_map code_map;
    wj_spares spare_memories, spare_stacks;
    pthread_mutex_t plugins_lock;
    wj_loaded_plugin *plugins;
};

static inline wj_engine *wj_engine_of_module(const wj_module *module) {
    return (wj_engine *)((char *)module->controller - offsetof(wj_engine, controller));
}

void wj_close_plugins(wj_engine *engine);

#endif
