/* Makes and frees engines. */
#include "core/runtime/engine.h"

#include <stdlib.h>

#include "core/runtime/definition.h"
#include "core/runtime/error.h"

const char *wj_version(void) { return WJIT_VERSION; }

const wj_config *wj_engine_config(const wj_engine *engine) { return &engine->config; }

wj_error *wj_engine_new(const wj_config *config, wj_engine **engine) {
    *engine = calloc(1, sizeof **engine);
    if (!*engine) return wj_error_out_of_memory();
    if (config) (*engine)->config = *config;
    return NULL;
}

void wj_engine_free(wj_engine *engine) {
    if (!engine) return;
    wj_signatures_free(&engine->signatures);
    free(engine);
}
