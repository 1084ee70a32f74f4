/* Makes a module from a frontend's definition. Nothing here looks at a function's body. */
#include "core/objects/module.h"

#include <wjit/arena.h>

#include "core/base/hash.h"
#include "core/objects/constant.h"
#include "core/objects/constant_objects.h"
#include "core/objects/constant_tables.h"
#include "core/objects/instance.h"
#include "core/types/signature.h"

struct wj_export_entry {
    UT_hash_handle hh;
};

/* Unlike calloc, never NULL for an empty array. */
static void *new_array(size_t count, size_t item_size) { return calloc(count ? count : 1, item_size); }

static void choose_name(wj_module *module, const char *path) {
    wj_name name = module->definition->name;
    if (name.size == 0 && path) {
        const char *slash = strrchr(path, '/');
        const char *file = slash ? slash + 1 : strcmp(path, "-") == 0 ? "stdin" : path;
        const char *dot = strrchr(file, '.');
        name = (wj_name){file, dot && dot != file ? (size_t)(dot - file) : strlen(file)};
    }
    if (name.size == 0) name = wj_name_of("module");
    wj_name_escape(name, module->name, sizeof module->name);
}

static bool describe_functions(wj_module *module, const void *entry) {
    const wj_definition *definition = module->definition;
    wj_function **pointers = new_array(definition->function_count, sizeof(wj_function *));
    module->info.functions = pointers;
    module->functions = new_array(definition->function_count, sizeof *module->functions);
    if (!pointers || !module->functions) return false;
    wj_arena_ask_for_huge_pages((char *)pointers, definition->function_count * sizeof(wj_function *));
    wj_arena_ask_for_huge_pages((char *)module->functions, definition->function_count * sizeof *module->functions);
    for (uint32_t i = 0; i < definition->function_count; i++) {
        pointers[i] = &module->functions[i].abi;
        *pointers[i] = (wj_function){.entry = entry,
                                     .type = definition->types[definition->functions[i].type],
                                     .module = &module->info,
                                     .index = i,
                                     .body_size = definition->functions[i].body_size};
        module->code_bytes += definition->functions[i].body_size;
    }
    return true;
}

/* Also lays out the front of an instance: its fields, the cells of its own globals, its constant objects, then
 * its funcs. */
static bool describe_globals(wj_module *module) {
    const wj_definition *definition = module->definition;
    wj_global_info *globals = new_array(module->info.global_count, sizeof *globals);
    module->info.globals = globals;
    if (!globals) return false;
    if (module->has_fuel) globals[definition->global_count] = (wj_global_info){.type = WJ_I64, .is_mutable = true};
    uint32_t offset = sizeof(wj_core_instance);
    for (uint32_t i = 0; i < definition->global_count; i++) {
        const wj_global_def *global = &definition->globals[i];
        globals[i] = (wj_global_info){.type = global->type, .is_mutable = global->is_mutable};
        if (i < definition->imported_global_count) continue;
        if (!global->is_mutable && global->type == WJ_ANYREF) wj_describe_constant_objects(module, i, &globals[i]);
        module->root_count += wj_type_is_traced(global->type) && !globals[i].object;
        uint32_t size = wj_type_slots(global->type) * sizeof(wj_slot);
        globals[i].offset = (offset + size - 1) & ~(size - 1);
        offset = globals[i].offset + size;
        if (!global->is_mutable && global->type <= WJ_F64)
            globals[i].is_constant = wj_constant_number(module, NULL, global->init, &globals[i].bits);
    }
    module->root_count += definition->constant_count > 0;
    module->info.constants_offset = offset;
    module->info.funcs_offset = offset + definition->constant_count * sizeof(wj_slot);
    return true;
}

static bool describe_tables(wj_module *module) {
    const wj_definition *definition = module->definition;
    wj_table_info *tables = new_array(definition->table_count, sizeof *tables);
    module->info.tables = tables;
    if (!tables) return false;
    for (uint32_t i = 0; i < definition->table_count; i++)
        tables[i] = (wj_table_info){.limits = definition->tables[i].limits, .type = definition->tables[i].type};
    wj_find_constant_tables(module, tables);
    return true;
}

static const char *key_of(wj_name name) { return name.size ? name.bytes : ""; }

static bool index_exports(wj_module *module) {
    const wj_definition *definition = module->definition;
    module->export_entries = new_array(definition->export_count, sizeof *module->export_entries);
    module->first_exports = new_array(definition->function_count, sizeof *module->first_exports);
    if (!module->export_entries || !module->first_exports) return false;
    for (uint32_t i = 0; i < definition->export_count; i++) {
        const wj_extern_info *export = &definition->exports[i];
        wj_export_entry *entry = &module->export_entries[i];
        HASH_ADD_KEYPTR(hh, module->export_table, key_of(export->name), export->name.size, entry);
        if (!entry->hh.tbl) return false;
        if (export->kind == WJ_EXTERN_FUNC && module->first_exports[export->index] == 0)
            module->first_exports[export->index] = i + 1;
    }
    return true;
}

bool wj_module_describe(wj_module *module, const char *path, bool guarded, const void *entry) {
    const wj_definition *definition = module->definition;
    module->references = 1;
    for (uint32_t i = 0; i < definition->memory_count; i++)
        module->has_shared_memory |= definition->memories[i].is_shared;
    module->info = (wj_module_info){.type_count = definition->type_count,
                                    .function_count = definition->function_count,
                                    .global_count = definition->global_count + module->has_fuel,
                                    .table_count = definition->table_count,
                                    .memory_count = definition->memory_count,
                                    .imported_function_count = definition->imported_function_count,
                                    .types = definition->types,
                                    .memories = definition->memories,
                                    .guarded = guarded};
    for (uint32_t i = 0; i < definition->type_count; i++)
        module->info.has_collected_types |= wj_type_needs_collector(definition->types[i]);
    choose_name(module, path);
    return describe_functions(module, entry) && wj_start_constant_objects(module) && describe_globals(module) &&
           describe_tables(module) && index_exports(module);
}

void wj_module_retain(wj_module *module) { __atomic_add_fetch(&module->references, 1, __ATOMIC_RELAXED); }

bool wj_module_release(wj_module *module) { return __atomic_sub_fetch(&module->references, 1, __ATOMIC_ACQ_REL) == 0; }

void wj_module_dispose(wj_module *module) {
    const wj_module_info *info = &module->info;
    for (uint32_t i = 0; info->tables && i < info->table_count; i++) free((void *)info->tables[i].constant_elements);
    wj_image_dispose(&module->image);
    HASH_CLEAR(hh, module->export_table);
    free(module->export_entries);
    free(module->first_exports);
    free(module->known_fields);
    free((void *)info->constants);
    free((void *)info->tables);
    free((void *)info->globals);
    free((void *)info->functions);
    free(module->functions);
    module->definition->destroy(module->definition);
}

static const wj_extern_info *show_extern(const wj_extern_info *info) {
    wj_signature_pin(info->functype);
    wj_signature_pin(info->refinement.signature);
    return info;
}

const wj_extern_info *wj_module_import(const wj_module *module, size_t position) {
    return position < module->definition->import_count ? show_extern(&module->definition->imports[position]) : NULL;
}

const wj_extern_info *wj_module_export(const wj_module *module, size_t position) {
    return position < module->definition->export_count ? show_extern(&module->definition->exports[position]) : NULL;
}

const wj_extern_info *wj_module_find_export(const wj_module *module, wj_name name) {
    wj_export_entry *entry = NULL;
    HASH_FIND(hh, module->export_table, key_of(name), name.size, entry);
    return entry ? &module->definition->exports[entry - module->export_entries] : NULL;
}

static char *show_name(const wj_function *function, bool demangle, char *buffer, size_t capacity) {
    const wj_module *module = wj_module_of(function->module);
    const wj_definition *definition = module->definition;
    wj_name name = definition->function_name(definition, function->index);
    uint32_t export = module->first_exports[function->index];
    if (name.size == 0 && export != 0) name = definition->exports[export - 1].name;
    if (name.size != 0 && demangle) return wj_demangle(module->demangler, name, buffer, capacity);
    return wj_name_function(name, function->index, buffer, capacity);
}

char *wj_function_name(const wj_function *function, char buffer[WJ_NAME_CAPACITY]) {
    return show_name(function, false, buffer, WJ_NAME_CAPACITY);
}

char *wj_function_plain_name(const wj_function *function, char *buffer, size_t capacity) {
    return show_name(function, true, buffer, capacity);
}
