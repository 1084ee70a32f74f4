/* A hash table of module names, each with a hash table of fields. */
#include "core/objects/namespace.h"

#include "core/base/error.h"
#include "core/base/hash.h"

/* A module name, with the fields that are bound under it; or one such field, with its value. */
struct wj_binding {
    UT_hash_handle hh;
    wj_binding *fields;
    wj_extern value;
    char name[];
};

static wj_binding *find(wj_binding *table, wj_name name) {
    const char *key = name.size ? name.bytes : "";
    wj_binding *found = NULL;
    HASH_FIND(hh, table, key, name.size, found);
    return found;
}

static wj_binding *find_or_add(wj_binding **table, wj_name name) {
    wj_binding *binding = find(*table, name);
    if (binding) return binding;
    binding = calloc(1, sizeof *binding + name.size);
    if (!binding) return NULL;
    if (name.size) memcpy(binding->name, name.bytes, name.size);
    HASH_ADD_KEYPTR(hh, *table, binding->name, name.size, binding);
    if (binding->hh.tbl) return binding;
    free(binding);
    return NULL;
}

wj_error *wj_namespace_bind(wj_namespace *names, wj_name module, wj_name name, wj_extern value) {
    wj_binding *outer = find_or_add(&names->modules, module);
    wj_binding *field = outer ? find_or_add(&outer->fields, name) : NULL;
    if (!field) return wj_error_out_of_memory();
    field->value = value;
    return NULL;
}

bool wj_namespace_find(const wj_namespace *names, wj_name module, wj_name name, wj_extern *found) {
    const wj_binding *outer = find(names->modules, module);
    const wj_binding *field = outer ? find(outer->fields, name) : NULL;
    if (field) *found = field->value;
    return field != NULL;
}

static void free_table(wj_binding *table) {
    wj_binding *binding = table;
    HASH_CLEAR(hh, table);
    while (binding) {
        wj_binding *next = binding->hh.next;
        free(binding);
        binding = next;
    }
}

void wj_namespace_free(wj_namespace *names) {
    for (wj_binding *module = names->modules; module; module = module->hh.next) free_table(module->fields);
    free_table(names->modules);
}
