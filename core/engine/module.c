/* Makes and frees modules, each with what the layers above its own keep for it. */
#include <stdlib.h>

#include "core/base/error.h"
#include "core/engine/engine.h"
#include "core/engine/frontend.h"
#include "core/execute/code_space.h"
#include "core/execute/x64/native.h"

wj_error *wj_module_new(wj_engine *engine, wj_definition *definition, const char *path, wj_module **module) {
    *module = NULL;
    wj_module *made = calloc(1, sizeof *made);
    if (!made) {
        definition->destroy(definition);
        return wj_error_out_of_memory();
    }
    made->definition = definition;
    made->demangler = &engine->demangler;
    made->controller = &engine->controller;
    made->code_space = wj_code_space_new(&made->info, engine->small_address_space, engine->config.perf_map);
    bool described = wj_module_describe(made, path, engine->config.bounds == WJ_BOUNDS_GUARDED, wj_native_adapter);
    if (!described || !made->code_space) {
        wj_module_free(made);
        return wj_error_out_of_memory();
    }
    *module = made;
    return NULL;
}

void wj_module_free(wj_module *module) {
    if (!module || !wj_module_release(module)) return;
    wj_controller_forget(module);
    wj_code_space_free(module->code_space);
    wj_module_dispose(module);
    free(module);
}
