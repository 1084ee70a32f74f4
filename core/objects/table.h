/* Tables. */
#ifndef WJIT_CORE_TABLE_H
#define WJIT_CORE_TABLE_H

#include <wjit/runtime.h>
#include <wjit/wjit.h>

typedef struct wj_core_table wj_core_table;
struct wj_core_table {
    wj_table abi;
    wj_limits limits; /* as declared: `min` does not follow growth */
    wj_type type;
    wj_refinement refinement;
    uint64_t capacity;
    wj_store *store;
    wj_core_table *next, *next_root;
};

static inline wj_core_table *wj_core_table_of(const wj_table *table) { return (wj_core_table *)table; }

/* Makes a table, full of `element`, that the store will free. */
wj_error *wj_table_new(wj_store *store, wj_type type, wj_refinement refinement, wj_limits limits, void *element,
                       wj_table **table);
void wj_table_free(wj_core_table *table);

bool wj_table_try_grow(wj_table *table, uint64_t count, void *element);

#endif
