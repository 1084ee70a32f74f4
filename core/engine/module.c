/* Makes and frees modules, each with what the layers above its own keep for it. */
#include <stdlib.h>

#include "core/base/error.h"
#include "core/engine/engine.h"
#include "core/engine/frontend.h"
#include "core/execute/code_space.h"
#include "core/execute/x64/native.h"
#include "core/objects/memory.h"
#include "core/tier/keeper.h"

/* A backend sees all of a module's signatures. The stock ones are known to keep none past the module. */
static bool may_load_other_backends(const wj_config *config) {
    bool names_one = false;
    for (int tier = 0; tier < WJ_TIER_COUNT; tier++) names_one |= config->backends[tier] != NULL;
    return names_one || config->backend_path;
}

static wj_onlooker onlooker_of(const wj_config *config) {
    return config->gdb ? WJ_FOR_DEBUGGER : config->perf_map ? WJ_FOR_PERF_MAP : WJ_FOR_NOBODY;
}

wj_error *wj_module_new(wj_engine *engine, wj_definition *definition, const char *path, wj_module **module) {
    *module = NULL;
    wj_module *made = calloc(1, sizeof *made);
    if (!made) {
        definition->destroy(definition);
        return wj_error_out_of_memory();
    }
    made->definition = definition;
    made->has_fuel = engine->config.fuel;
    made->demangler = &engine->demangler;
    made->controller = &engine->controller;
    made->code_space =
        wj_code_space_new(&made->info, &engine->code_map, engine->small_address_space, onlooker_of(&engine->config));
    bool described = wj_module_describe(made, path, engine->config.bounds == WJ_BOUNDS_GUARDED, wj_native_adapter);
    if (!described || !made->code_space) {
        wj_module_free(made);
        return wj_error_out_of_memory();
    }
    if (may_load_other_backends(&engine->config))
        for (uint32_t i = 0; i < definition->type_count; i++) wj_signature_pin(definition->types[i]);
    if (definition->entry) wj_keeper_start(made);
    *module = made;
    return NULL;
}

void wj_module_free(wj_module *module) {
    if (!module || !wj_module_release(module)) return;
    wj_keeper_stop(module);
    wj_controller_forget(module);
    if (module->image.has_file) wj_memory_forget_image(&wj_engine_of_module(module)->spare_memories, &module->image);
    wj_announce_end(&module->controller->announcer, &module->info);
    wj_code_space_free(module->code_space);
    wj_module_dispose(module);
    free(module);
}
