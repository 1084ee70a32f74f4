/* A hash table of module names, each with a hash table of fields. */
#include "core/objects/namespace.h"

#include "core/base/error.h"
#include "core/base/hash.h"

/* A module name, with the fields that are bound under it; or one such field, or a stub, with its value. */
struct wj_binding {
    UT_hash_handle hh;
    wj_binding *fields;
    wj_binding *stubs; /* of a field that has only stubs, by their signatures' ids */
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

static void free_table(wj_binding **table) {
    wj_binding *binding = *table;
    HASH_CLEAR(hh, *table);
    while (binding) {
        wj_binding *next = binding->hh.next;
        free(binding);
        binding = next;
    }
}

static wj_binding *find_field(const wj_namespace *names, wj_name module, wj_name name) {
    const wj_binding *outer = find(names->modules, module);
    return outer ? find(outer->fields, name) : NULL;
}

static wj_binding *set_field(wj_namespace *names, wj_name module, wj_name name, wj_extern value) {
    wj_binding *outer = find_or_add(&names->modules, module);
    wj_binding *field = outer ? find_or_add(&outer->fields, name) : NULL;
    if (field) field->value = value;
    return field;
}

static wj_name stub_key(const wj_extern_info *import) {
    return (wj_name){(const char *)&import->functype->id, sizeof import->functype->id};
}

wj_error *wj_namespace_bind(wj_namespace *names, wj_name module, wj_name name, wj_extern value) {
    wj_binding *field = set_field(names, module, name, value);
    if (!field) return wj_error_out_of_memory();
    free_table(&field->stubs);
    return NULL;
}

wj_error *wj_namespace_bind_stub(wj_namespace *names, const wj_extern_info *import, wj_extern stub) {
    wj_binding *field = set_field(names, import->module, import->name, stub);
    wj_binding *typed = field ? find_or_add(&field->stubs, stub_key(import)) : NULL;
    if (!typed) return wj_error_out_of_memory();
    typed->value = stub;
    return NULL;
}

bool wj_namespace_find(const wj_namespace *names, wj_name module, wj_name name, wj_extern *found) {
    const wj_binding *field = find_field(names, module, name);
    if (field) *found = field->value;
    return field != NULL;
}

bool wj_namespace_find_import(const wj_namespace *names, const wj_extern_info *import, wj_extern *found) {
    const wj_binding *field = find_field(names, import->module, import->name);
    if (field && field->stubs && import->kind == WJ_EXTERN_FUNC) field = find(field->stubs, stub_key(import));
    if (field) *found = field->value;
    return field != NULL;
}

void wj_namespace_free(wj_namespace *names) {
    for (wj_binding *module = names->modules; module; module = module->hh.next) {
        for (wj_binding *field = module->fields; field; field = field->hh.next) free_table(&field->stubs);
        free_table(&module->fields);
    }
    free_table(&names->modules);
}
