/* The API's entry points for the cache as a whole, and a frontend's way to it. */
#include "core/base/error.h"
#include "core/engine/engine.h"
#include "core/engine/frontend.h"
#include "core/tier/keeper.h"

wj_cache *wj_engine_cache(wj_engine *engine) { return &engine->cache; }

void wj_engine_save_cache(wj_engine *engine) { wj_keeper_save_all(&engine->controller); }

wj_error *wj_engine_list_cache(wj_engine *engine, void (*visit)(void *data, const wj_cache_entry *entry), void *data) {
    return engine->config.cache_folder ? wj_cache_list(&engine->cache, visit, data) : NULL;
}

wj_error *wj_engine_clear_cache(wj_engine *engine) {
    return engine->config.cache_folder ? wj_cache_clear(&engine->cache) : NULL;
}
