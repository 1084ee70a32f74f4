/* Tables of host functions, of which a store makes only those that are asked for. WASI offers 92, and most programs
 * import a dozen. */
#include "core/base/error.h"
#include "core/engine/store.h"
#include "core/objects/module.h"

struct wj_function_table {
    const wj_named_function *functions;
    size_t count;
    wj_function_table *earlier;
};

static bool is_named(wj_name name, const char *text) {
    return (name.size == 0 || name.bytes[0] == text[0]) && strlen(text) == name.size &&
           (name.size == 0 || memcmp(name.bytes, text, name.size) == 0);
}

const wj_named_function *wj_find_named_function(const wj_named_function *functions, size_t count, wj_name module,
                                                wj_name name) {
    while (count-- > 0)
        if (is_named(name, functions[count].name) && is_named(module, functions[count].module))
            return &functions[count];
    return NULL;
}

static wj_error *define(wj_store *store, const wj_named_function *entry) {
    return wj_define_function(store, entry->module, entry->name, entry->signature, entry->function, entry->data);
}

/* A name that is bound is never looked for in a table, so one that the table replaces is defined at once. */
wj_error *wj_define_functions(wj_store *store, const wj_named_function *functions, size_t count) {
    wj_function_table *table = wj_store_allocate(store, sizeof *table);
    if (!table) return wj_error_out_of_memory();
    *table = (wj_function_table){functions, count, wj_whole_store_of(store)->function_tables};
    wj_whole_store_of(store)->function_tables = table;
    wj_error *error = NULL;
    for (size_t i = 0; !error && store->imports.modules && i < count; i++) {
        wj_extern found;
        if (wj_namespace_find(&store->imports, wj_name_of(functions[i].module), wj_name_of(functions[i].name), &found))
            error = define(store, &functions[i]);
    }
    return error;
}

static wj_error *define_if_offered(wj_store *store, wj_name module, wj_name name) {
    const wj_function_table *table = wj_whole_store_of(store)->function_tables;
    wj_extern found;
    if (!table || wj_namespace_find(&store->imports, module, name, &found)) return NULL;
    for (; table; table = table->earlier) {
        const wj_named_function *entry = wj_find_named_function(table->functions, table->count, module, name);
        if (entry) return define(store, entry);
    }
    return NULL;
}

wj_error *wj_define_lazy_imports(wj_store *store, const wj_module *module, const wj_extern *given) {
    wj_error *error = NULL;
    for (uint32_t i = 0; !error && i < module->definition->import_count; i++) {
        const wj_extern_info *import = &module->definition->imports[i];
        if (!wj_import_is_given(given, i)) error = define_if_offered(store, import->module, import->name);
    }
    return error;
}

bool wj_store_find(wj_store *store, wj_name module, wj_name name, wj_extern *found) {
    wj_error_free(define_if_offered(store, module, name));
    return wj_namespace_find(&store->imports, module, name, found);
}
