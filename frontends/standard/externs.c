/* Globals, tables and memories, and the types of all that can be imported. */
#include "internal.h"

static wj_extern value_of(const void *object) { return object_of(object)->external.value; }

static void *type_of(const void *object) { return describe_extern(wj_extern_get_type(value_of(object))); }

wasm_externkind_t wasm_extern_kind(const wasm_extern_t *object) { return (wasm_externkind_t)object_of(object)->kind; }
wasm_externtype_t *wasm_extern_type(const wasm_extern_t *object) { return type_of(object); }
wasm_functype_t *wasm_func_type(const wasm_func_t *func) { return type_of(func); }
wasm_globaltype_t *wasm_global_type(const wasm_global_t *global) { return type_of(global); }
wasm_tabletype_t *wasm_table_type(const wasm_table_t *table) { return type_of(table); }
wasm_memorytype_t *wasm_memory_type(const wasm_memory_t *memory) { return type_of(memory); }

static wj_limits limits_of(const wasm_limits_t *limits) {
    return (wj_limits){.min = limits->min, .max = limits->max, .has_max = limits->max != wasm_limits_max_default};
}

/* The object for what has just been made, unless making it gave an error. */
static void *object_for_made(wj_error *error, wasm_store_t *store, const wj_extern *made) {
    return succeeded(error) ? object_for_extern(store, *made) : NULL;
}

/* For the content of a global, or the elements of a table. */
static bool convert_for(const void *holder, const wasm_val_t *value, wj_val *out) {
    return value_to_guest(object_of(holder)->store, value, wj_extern_get_type(value_of(holder)).type, out);
}

/* ---- Globals. */

wasm_global_t *wasm_global_new(wasm_store_t *store, const wasm_globaltype_t *type, const wasm_val_t *value) {
    const wasm_valtype_t *content = wasm_globaltype_content(type);
    wj_val first;
    if (!value_to_guest(store, value, plain_type_of(content), &first)) return NULL;
    const char letters[] = {letter_of_type(content), '\0'};
    wj_extern made = {.kind = WJ_EXTERN_GLOBAL};
    bool is_mutable = wasm_globaltype_mutability(type) == WASM_VAR;
    return object_for_made(wj_make_global(store->value, letters, first, is_mutable, &made.global), store, &made);
}

void wasm_global_get(const wasm_global_t *global, wasm_val_t *out) {
    value_from_guest(object_of(global)->store, wj_global_get(value_of(global).global), out);
}

void wasm_global_set(wasm_global_t *global, const wasm_val_t *value) {
    wj_val converted;
    if (convert_for(global, value, &converted)) wj_error_free(wj_global_set(value_of(global).global, converted));
}

/* ---- Tables. */

wasm_table_t *wasm_table_new(wasm_store_t *store, const wasm_tabletype_t *type, wasm_ref_t *element) {
    const wasm_valtype_t *content = wasm_tabletype_element(type);
    wj_val first;
    if (!value_to_guest(store, &(wasm_val_t)WASM_REF_VAL(element), plain_type_of(content), &first)) return NULL;
    const char letters[] = {letter_of_type(content), '\0'};
    wj_extern made = {.kind = WJ_EXTERN_TABLE};
    wj_limits limits = limits_of(wasm_tabletype_limits(type));
    return object_for_made(wj_make_table(store->value, letters, limits, first, &made.table), store, &made);
}

wasm_ref_t *wasm_table_get(const wasm_table_t *table, wasm_table_size_t position) {
    wj_val element;
    wasm_val_t converted = WASM_INIT_VAL;
    if (succeeded(wj_table_get(value_of(table).table, position, &element)))
        value_from_guest(object_of(table)->store, element, &converted);
    return converted.of.ref;
}

bool wasm_table_set(wasm_table_t *table, wasm_table_size_t position, wasm_ref_t *element) {
    wj_val converted;
    return convert_for(table, &(wasm_val_t)WASM_REF_VAL(element), &converted) &&
           succeeded(wj_table_set(value_of(table).table, position, converted));
}

wasm_table_size_t wasm_table_size(const wasm_table_t *table) {
    return (wasm_table_size_t)wj_table_size(value_of(table).table);
}

bool wasm_table_grow(wasm_table_t *table, wasm_table_size_t count, wasm_ref_t *element) {
    wj_val converted;
    return convert_for(table, &(wasm_val_t)WASM_REF_VAL(element), &converted) &&
           succeeded(wj_table_grow(value_of(table).table, count, converted));
}

/* ---- Memories. */

wasm_memory_t *wasm_memory_new(wasm_store_t *store, const wasm_memorytype_t *type) {
    wj_extern made = {.kind = WJ_EXTERN_MEMORY};
    wj_limits limits = limits_of(wasm_memorytype_limits(type));
    return object_for_made(wj_make_memory(store->value, limits, &made.memory), store, &made);
}

byte_t *wasm_memory_data(wasm_memory_t *memory) { return (byte_t *)wj_memory_data(value_of(memory).memory, NULL); }

size_t wasm_memory_data_size(const wasm_memory_t *memory) {
    size_t size = 0;
    wj_memory_data(value_of(memory).memory, &size);
    return size;
}

wasm_memory_pages_t wasm_memory_size(const wasm_memory_t *memory) {
    return (wasm_memory_pages_t)(wasm_memory_data_size(memory) / MEMORY_PAGE_SIZE);
}

bool wasm_memory_grow(wasm_memory_t *memory, wasm_memory_pages_t pages) {
    return succeeded(wj_memory_grow(value_of(memory).memory, pages));
}
