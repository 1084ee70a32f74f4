/* A store's fuel is the cell of one more global, which each of its instances has after those of its module. */
#include "core/base/error.h"
#include "core/engine/store.h"

wj_error *wj_store_set_fuel(wj_store *store, uint64_t units) {
    if (!store->config->fuel) return wj_error_new(WJ_ERROR_USAGE, "the engine counts no fuel: set wj_config.fuel");
    store->fuel.i64 = units < INT64_MAX ? units : INT64_MAX;
    return NULL;
}

uint64_t wj_store_fuel(const wj_store *store) { return (int64_t)store->fuel.i64 > 0 ? store->fuel.i64 : 0; }
