/* Matches a module's imports with a store's definitions. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/base/error.h"
#include "core/objects/module.h"
#include "core/objects/store.h"
#include "core/objects/tag.h"
#include "core/objects/value.h"
#include "core/types/print.h"

/* What is offered for an import, in the fields that give an import its type. */
static wj_extern_info type_offered(wj_extern found) {
    wj_extern_info offered = {.kind = found.kind};
    switch (found.kind) {
    case WJ_EXTERN_FUNC: offered.functype = found.func->function->type; break;
    case WJ_EXTERN_TAG: offered.functype = found.tag->type; break;
    case WJ_EXTERN_MEMORY:
        offered.limits = wj_core_memory_of(found.memory)->limits;
        offered.limits.min = wj_memory_size(found.memory) / WJ_PAGE_SIZE;
        break;
    case WJ_EXTERN_TABLE:
        offered.limits = wj_core_table_of(found.table)->limits;
        offered.limits.min = found.table->size;
        offered.type = wj_core_table_of(found.table)->type;
        offered.refinement = wj_core_table_of(found.table)->refinement;
        break;
    case WJ_EXTERN_GLOBAL:
        offered.type = found.global->type;
        offered.refinement = found.global->refinement;
        offered.is_mutable = found.global->is_mutable;
        break;
    }
    return offered;
}

wj_extern_type wj_extern_get_type(wj_extern value) {
    wj_extern_info info = type_offered(value);
    wj_signature_pin(info.functype);
    wj_signature_pin(info.refinement.signature);
    return (wj_extern_type){info.functype, info.limits, info.refinement, info.kind, info.type, info.is_mutable};
}

static wj_store *owner_of(wj_extern value) {
    if (!value.func) return NULL;
    switch (value.kind) {
    case WJ_EXTERN_FUNC: return wj_store_of_instance(value.func->instance);
    case WJ_EXTERN_TABLE: return wj_core_table_of(value.table)->store;
    case WJ_EXTERN_MEMORY: return wj_core_memory_of(value.memory)->store;
    case WJ_EXTERN_GLOBAL: return value.global->store;
    case WJ_EXTERN_TAG: return value.tag->store;
    }
    return NULL;
}

wj_error *wj_admit_extern(wj_store *store, wj_extern value) {
    wj_core_memory *memory = value.kind == WJ_EXTERN_MEMORY ? wj_core_memory_of(value.memory) : NULL;
    if (memory && memory->sharing) {
        if (memory->sharing->config != store->config)
            return wj_error_new(WJ_ERROR_USAGE, "it is a shared memory of another engine");
        return wj_memory_hold(store, memory);
    }
    return owner_of(value) == store ? NULL : wj_error_new(WJ_ERROR_USAGE, "it does not belong to this store");
}

static bool limits_match(wj_limits offered, wj_limits wanted) {
    if (offered.is_64 != wanted.is_64 || offered.is_shared != wanted.is_shared || offered.min < wanted.min)
        return false;
    return !wanted.has_max || (offered.has_max && offered.max <= wanted.max);
}

/* What the importer can write must have the very type. What it only reads may have a subtype. */
static bool refinements_match(wj_extern_info offered, wj_extern_info wanted) {
    if (wanted.kind == WJ_EXTERN_GLOBAL && !wanted.is_mutable) return wj_refines(offered.refinement, wanted.refinement);
    return wj_refinements_equal(offered.refinement, wanted.refinement);
}

static bool types_match(wj_extern_info offered, wj_extern_info wanted) {
    if (offered.kind == WJ_EXTERN_FUNC && wanted.kind == WJ_EXTERN_FUNC)
        return wj_type_extends(offered.functype, wanted.functype);
    return offered.kind == wanted.kind && offered.functype == wanted.functype && offered.type == wanted.type &&
           offered.is_mutable == wanted.is_mutable && limits_match(offered.limits, wanted.limits) &&
           refinements_match(offered, wanted);
}

static void print_limits(FILE *out, const char *kind, wj_limits limits) {
    fprintf(out, "%s %s%" PRIu64, kind, limits.is_64 ? "i64 " : "", limits.min);
    if (limits.has_max) fprintf(out, " %" PRIu64, limits.max);
    if (limits.is_shared) fputs(" shared", out);
}

static void print_type(FILE *out, wj_extern_info type) {
    char text[WJ_TYPE_TEXT_CAPACITY];
    switch (type.kind) {
    case WJ_EXTERN_FUNC:
    case WJ_EXTERN_TAG:
        fputs(type.kind == WJ_EXTERN_FUNC ? "func " : "tag ", out);
        wj_print_signature(out, type.functype);
        break;
    case WJ_EXTERN_TABLE:
        print_limits(out, "table", type.limits);
        fputc(' ', out);
        fputs(wj_type_text(type.type, type.refinement, text), out);
        break;
    case WJ_EXTERN_MEMORY: print_limits(out, "memory", type.limits); break;
    case WJ_EXTERN_GLOBAL:
        fputs(type.is_mutable ? "global mut " : "global ", out);
        fputs(wj_type_text(type.type, type.refinement, text), out);
        break;
    }
}

static void print_problem(FILE *out, const wj_extern_info *import, const wj_extern *found) {
    char module[WJ_NAME_CAPACITY];
    char name[WJ_NAME_CAPACITY];
    fprintf(out, "%s \"%s\" \"%s\": ", found ? "incompatible import type for" : "unknown import",
            wj_name_escape(import->module, module, sizeof module), wj_name_escape(import->name, name, sizeof name));
    if (found) fputs("expected ", out);
    print_type(out, *import);
    if (!found) return;
    fputs(", found ", out);
    print_type(out, type_offered(*found));
}

static bool find_import(const wj_store *store, const wj_definition *definition, const wj_extern *given,
                        uint32_t position, wj_extern *found) {
    if (!wj_import_is_given(given, position))
        return store && wj_namespace_find_import(&store->imports, &definition->imports[position], found);
    *found = given[position];
    return true;
}

wj_error *wj_list_link_problems(const wj_store *store, const wj_definition *definition, const wj_extern *given) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out) return wj_error_out_of_memory();
    const char *separator = "";
    for (uint32_t i = 0; i < definition->import_count; i++) {
        const wj_extern_info *import = &definition->imports[i];
        wj_extern found;
        bool exists = find_import(store, definition, given, i, &found);
        if (exists ? types_match(type_offered(found), *import) : !store) continue;
        fputs(separator, out);
        separator = "\n";
        print_problem(out, import, exists ? &found : NULL);
    }
    bool written = fclose(out) == 0 && text;
    wj_error *error = written ? NULL : wj_error_out_of_memory();
    if (written && *separator) error = wj_error_new(WJ_ERROR_UNLINKABLE, "%s", text);
    free(text);
    return error;
}

static void bind_import(wj_instance *instance, uint32_t index, wj_extern found) {
    switch (found.kind) {
    case WJ_EXTERN_FUNC:
        instance->funcs[index] = *found.func;
        /* A host function works on the memory of whoever imports it. */
        if (!found.func->function->module) instance->funcs[index].instance = instance;
        break;
    case WJ_EXTERN_TABLE: instance->tables[index] = found.table; break;
    case WJ_EXTERN_MEMORY: instance->memories[index] = found.memory; break;
    case WJ_EXTERN_TAG: instance->tags[index] = found.tag; break;
    case WJ_EXTERN_GLOBAL:
        instance->globals[index] = found.global->cell;
        wj_core_instance_of(instance)->globals[index] = *found.global;
        break;
    }
}

wj_error *wj_instance_link(wj_instance *instance, const wj_extern *given) {
    wj_store *store = wj_store_of_instance(instance);
    const wj_definition *definition = wj_module_of(instance->module)->definition;
    for (uint32_t i = 0; i < definition->import_count; i++) {
        const wj_extern_info *import = &definition->imports[i];
        wj_extern found;
        if (!find_import(store, definition, given, i, &found) || !types_match(type_offered(found), *import))
            return wj_list_link_problems(store, definition, given);
        bind_import(instance, import->index, found);
    }
    return NULL;
}
