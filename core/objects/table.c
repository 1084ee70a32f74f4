/* A table is an array of references, whose room doubles as it grows. */
#include "core/objects/table.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "core/objects/store.h"
#include "core/objects/value.h"

enum { MAX_ELEMENTS = 10000000 };

static uint64_t element_limit(wj_limits limits) {
    return limits.has_max && limits.max < MAX_ELEMENTS ? limits.max : MAX_ELEMENTS;
}

wj_error *wj_table_new(wj_store *store, wj_type type, wj_refinement refinement, wj_limits limits, void *element,
                       wj_table **table) {
    if (limits.min > element_limit(limits))
        return wj_error_new(WJ_ERROR_RESOURCE, "a table of %" PRIu64 " elements is past the limit of %" PRIu64,
                            limits.min, element_limit(limits));
    uint64_t capacity = limits.min ? limits.min : 1, bytes = limits.min * sizeof(void *);
    if (!wj_store_charge(store, bytes)) return wj_store_limit_error(store, "a table", bytes);
    wj_core_table *made = malloc(sizeof *made);
    void **elements = made ? calloc(capacity, sizeof *elements) : NULL;
    if (!elements) {
        free(made);
        wj_store_refund(store, bytes);
        return wj_error_out_of_memory();
    }
    for (uint64_t i = 0; element && i < limits.min; i++) elements[i] = element;
    *made = (wj_core_table){{elements, limits.min}, limits, type, refinement, capacity, store, store->tables, NULL};
    store->tables = made;
    if (wj_type_is_traced(type)) {
        made->next_root = store->root_tables;
        store->root_tables = made;
    }
    *table = &made->abi;
    return NULL;
}

void wj_table_free(wj_core_table *table) {
    free(table->abi.elements);
    free(table);
}

static bool make_room(wj_core_table *table, uint64_t size) {
    if (size <= table->capacity) return true;
    uint64_t capacity = 2 * table->capacity > size ? 2 * table->capacity : size;
    if (capacity > element_limit(table->limits)) capacity = element_limit(table->limits);
    void **elements = reallocarray(table->abi.elements, capacity, sizeof *elements);
    if (!elements) return false;
    table->abi.elements = elements;
    table->capacity = capacity;
    return true;
}

bool wj_table_try_grow(wj_table *table, uint64_t count, void *element) {
    wj_core_table *core = wj_core_table_of(table);
    uint64_t size = table->size + count, bytes = count * sizeof element;
    if (count > element_limit(core->limits) - table->size || !wj_store_charge(core->store, bytes)) return false;
    if (!make_room(core, size)) {
        wj_store_refund(core->store, bytes);
        return false;
    }
    while (table->size < size) table->elements[table->size++] = element;
    return true;
}

uint64_t wj_table_size(const wj_table *table) { return table->size; }

static wj_error *check_position(const wj_table *table, uint64_t position) {
    if (position < table->size) return NULL;
    return wj_error_new(WJ_ERROR_USAGE, "element %" PRIu64 " is past the end of a table of %" PRIu64, position,
                        table->size);
}

static wj_error *check_element(const wj_table *table, const wj_val *value) {
    const wj_core_table *core = wj_core_table_of(table);
    return wj_check_value(core->store, "the element", value, core->type, core->refinement);
}

wj_error *wj_table_get(const wj_table *table, uint64_t position, wj_val *value) {
    wj_error *error = check_position(table, position);
    if (!error) *value = (wj_val){.type = wj_core_table_of(table)->type, .ref = table->elements[position]};
    return error;
}

wj_error *wj_table_set(wj_table *table, uint64_t position, wj_val value) {
    wj_error *error = check_position(table, position);
    if (!error) error = check_element(table, &value);
    if (!error) table->elements[position] = value.ref;
    return error;
}

wj_error *wj_table_grow(wj_table *table, uint64_t count, wj_val value) {
    wj_error *error = check_element(table, &value);
    if (error || wj_table_try_grow(table, count, value.ref)) return error;
    return wj_error_new(WJ_ERROR_RESOURCE, "a table of %" PRIu64 " elements cannot grow by %" PRIu64, table->size,
                        count);
}
