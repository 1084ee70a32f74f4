/* Core modules inside a component, their types, and their instances.
 *
 * A module's type has the shape of a component's, with a WJ_WIT_CORE at each leaf. So match.c checks both alike. */
#include <stdio.h>

#include "core/base/error.h"
#include "frontends/component/component.h"
#include "frontends/component/decoder.h"

enum { FUNC_FORM = 0x60, MODULE_FORM = 0x50, NONFINAL_PREFIX = 0x00, EXNREF_CODE = 0x69 };
enum { DECLARE_IMPORT, DECLARE_TYPE, DECLARE_ALIAS, DECLARE_EXPORT };
enum { CORE_TYPE_SORT = 0x10, CORE_INSTANCE_SORT = 0x12, OUTER_TARGET = 0x01 };
enum { HAS_MAX = 1, SHARED = 2, IS_64 = 4, LIMITS_KINDS = 8 };

static const cm_type *make_core(cm_decoder *d, const wj_extern_info *info) {
    return cm_make_type(d, (cm_type){.kind = WJ_WIT_CORE, .core = info});
}

static const cm_type *make_func(cm_decoder *d, wj_functype signature) {
    wj_extern_info *info = WJ_NEW_ZEROED(d->reader.arena, wj_extern_info, 1);
    info->functype = memcpy(WJ_NEW(d->reader.arena, wj_functype, 1), &signature, sizeof signature);
    return make_core(d, info);
}

const cm_type *cm_make_core_func(cm_decoder *d, const wj_type *params, uint32_t param_count, wj_type result) {
    wj_type *types = WJ_NEW(d->reader.arena, wj_type, param_count + 1);
    memcpy(types, params, param_count);
    types[param_count] = result;
    return make_func(d, (wj_functype){.params = types,
                                      .results = types + param_count,
                                      .param_count = param_count,
                                      .result_count = result != WJ_VOID});
}

static bool signatures_match(const wj_functype *a, const wj_functype *b) {
    if (a->param_count != b->param_count || a->result_count != b->result_count) return false;
    return (!a->param_count || memcmp(a->params, b->params, a->param_count) == 0) &&
           (!a->result_count || memcmp(a->results, b->results, a->result_count) == 0);
}

/* What a reference type says beyond its wj_type is left to the core, which checks every import when it links. */
bool cm_core_types_match(const wj_extern_info *actual, const wj_extern_info *expected) {
    if (actual->kind != expected->kind) return false;
    if (actual->functype) return signatures_match(actual->functype, expected->functype);
    wj_limits has = actual->limits, wants = expected->limits;
    return actual->type == expected->type && actual->is_mutable == expected->is_mutable && has.is_64 == wants.is_64 &&
           has.is_shared == wants.is_shared && has.min >= wants.min &&
           (!wants.has_max || (has.has_max && has.max <= wants.max));
}

/* ---- The type of a module, whether it is declared or comes from the module itself. */

typedef struct import_group {
    wj_name name;
    cm_list list;
} import_group;

typedef struct import_groups {
    WJ_ARRAY(import_group *) all;
    cm_map by_name;
} import_groups;

static void add_import(cm_decoder *d, import_groups *groups, wj_name module, wj_name name, const cm_type *type) {
    import_group *group = (import_group *)cm_map_get(groups->by_name, module);
    if (!group) {
        group = WJ_NEW_ZEROED(&d->scratch, import_group, 1);
        group->name = module;
        cm_map_set(&d->scratch, &groups->by_name, module, group);
        WJ_PUSH(&d->scratch, groups->all, group);
    }
    if (cm_map_get(group->list.positions, name))
        cm_invalid(d, "duplicate import \"%s\" \"%s\": a module in a component cannot have two", cm_show_name(module),
                   cm_show_name(name));
    cm_list_add(d, &group->list, name, (cm_entry){.type = type});
}

static const cm_type *close_module_type(cm_decoder *d, const import_groups *groups) {
    for (uint32_t i = 0; i < groups->all.count; i++) {
        const import_group *group = groups->all.items[i];
        cm_list_add(d, &d->scope->imports, group->name, (cm_entry){.type = cm_list_type(d, &group->list)});
    }
    return cm_close_scope(d);
}

/* ---- Modules. */

static const cm_type *type_of_module(cm_decoder *d, const wj_module *module) {
    import_groups groups = {0};
    const wj_extern_info *info;
    cm_open_scope(d, CM_IN_MODULE_TYPE);
    for (size_t i = 0; (info = wj_module_import(module, i)); i++) {
        d->step_limit += CM_VALIDATION_STEPS_PER_BYTE; /* since its bytes earned none */
        add_import(d, &groups, info->module, info->name, make_core(d, info));
    }
    for (size_t i = 0; (info = wj_module_export(module, i)); i++) {
        d->step_limit += CM_VALIDATION_STEPS_PER_BYTE;
        cm_list_add(d, &d->scope->exports, info->name, (cm_entry){.type = make_core(d, info)});
    }
    return close_module_type(d, &groups);
}

/* The module's own messages start with this, and so its offsets make sense. */
static const char *path_of_module(cm_decoder *d) {
    size_t capacity = (d->path ? strlen(d->path) : 0) + sizeof ", core module 4294967295";
    char *path = WJ_NEW(&d->scratch, char, capacity);
    snprintf(path, capacity, "%s%score module %u", d->path ? d->path : "", d->path ? ", " : "",
             d->component->modules.count);
    return path;
}

void cm_read_core_module(cm_decoder *d) {
    wj_reader *reader = &d->reader;
    cm_inner_module inner = {.size = reader->end - reader->at};
    const uint8_t *bytes = wj_read_bytes(reader, inner.size);
    if (wj_is_component(bytes, inner.size))
        wj_malformed(reader, "expected a core module, but this has the header of a component");
    WJ_RESERVE(reader->arena, d->component->modules, 1);
    wj_error *error = wj_module_load_binary(d->engine, bytes, inner.size, path_of_module(d), &inner.module);
    if (error) {
        reader->error = wj_error_at(error, WJ_NONE, WJ_NONE);
        wj_arena_abandon(reader->arena);
    }
    WJ_PUSH(reader->arena, d->component->modules, inner);
    const cm_type *type = type_of_module(d, inner.module);
    cm_define(d, CM_SORT_MODULE, type, cm_emit(d, (cm_step){.action = CM_MODULE, .module = inner.module}));
}

/* ---- Declared types. */

static __attribute__((noreturn)) void refuse_gc(cm_decoder *d) {
    cm_refuse(d, "typed references or garbage-collected types outside a core module");
}

static wj_type read_value_type(cm_decoder *d) {
    enum { FIRST_REFERENCE_CODE = 0x63, LAST_REFERENCE_CODE = 0x74 };
    uint8_t code = wj_read_byte(&d->reader);
    wj_type type = code == EXNREF_CODE ? WJ_EXNREF : wj_type_of_code(code);
    if (type != WJ_VOID) return type;
    if (code >= FIRST_REFERENCE_CODE && code <= LAST_REFERENCE_CODE) refuse_gc(d);
    cm_refuse_byte(d, code, "a core value type");
}

static const wj_type *read_value_types(cm_decoder *d, uint32_t *count) {
    enum { MOST_TYPES = 1000 }; /* as in a module; comparing signatures counts as one step */
    *count = wj_read_length(&d->reader, "types");
    wj_check_limit(&d->reader, *count, MOST_TYPES, "parameters or results");
    wj_type *types = WJ_NEW(d->reader.arena, wj_type, *count);
    for (uint32_t i = 0; i < *count; i++) types[i] = read_value_type(d);
    return types;
}

static wj_limits read_limits(cm_decoder *d, uint64_t largest, uint64_t largest_64) {
    uint8_t flags = wj_read_byte(&d->reader);
    if (flags >= LIMITS_KINDS) cm_refuse_byte(d, flags, "limits");
    wj_limits limits = {.has_max = flags & HAS_MAX, .is_64 = flags & IS_64, .min = wj_read_unsigned(&d->reader, 64)};
    if (limits.has_max) limits.max = wj_read_unsigned(&d->reader, 64);
    limits.is_shared = flags & SHARED;
    if (limits.is_shared && !limits.has_max) cm_invalid(d, "shared memory must have maximum");
    if (limits.is_64) largest = largest_64;
    if (limits.min > largest || limits.max > largest)
        cm_invalid(d, "the size must be at most %llu", (unsigned long long)largest);
    if (limits.has_max && limits.min > limits.max) cm_invalid(d, "size minimum must not be greater than maximum");
    return limits;
}

static const cm_type *read_extern_type(cm_decoder *d) {
    wj_extern_info *info = WJ_NEW_ZEROED(d->reader.arena, wj_extern_info, 1);
    uint8_t kind = wj_read_byte(&d->reader);
    if (kind > WJ_EXTERN_TAG) cm_refuse_byte(d, kind, "a core import or export");
    info->kind = (wj_extern_kind)kind;
    if (kind == WJ_EXTERN_TAG) cm_expect_byte(d, 0, "a tag");
    if (kind == WJ_EXTERN_FUNC || kind == WJ_EXTERN_TAG)
        info->functype = cm_read_type_index(d, CM_SORT_CORE_TYPE, WJ_WIT_CORE)->core->functype;
    if (kind == WJ_EXTERN_TAG && info->functype->result_count) cm_invalid(d, "a tag cannot have results");
    if (kind == WJ_EXTERN_TABLE || kind == WJ_EXTERN_GLOBAL) info->type = read_value_type(d);
    if (kind == WJ_EXTERN_TABLE && !wj_type_is_ref(info->type)) wj_malformed(&d->reader, "malformed reference type");
    if (kind == WJ_EXTERN_TABLE) info->limits = read_limits(d, UINT32_MAX, UINT64_MAX);
    if (info->limits.is_shared) wj_malformed(&d->reader, "a table cannot be shared");
    if (kind == WJ_EXTERN_MEMORY) info->limits = read_limits(d, 1U << 16, 1ULL << 48);
    if (kind == WJ_EXTERN_GLOBAL) info->is_mutable = cm_read_presence(d, "mutability");
    return make_core(d, info);
}

static void read_type_alias(cm_decoder *d) {
    cm_expect_byte(d, CORE_TYPE_SORT, "the sort of an alias in a module's type");
    cm_expect_byte(d, OUTER_TARGET, "the target of an alias in a module's type");
    const cm_scope *scope = d->scope;
    uint32_t count = wj_read_u32(&d->reader);
    if (count >= scope->depth) cm_invalid(d, "an alias reaches %u scopes out, past the outermost", count);
    while (count--) scope = scope->outer;
    const cm_type *type = cm_find_entry(d, scope, CM_SORT_CORE_TYPE, wj_read_u32(&d->reader)).type;
    if (type->kind == WJ_WIT_MODULE) cm_invalid(d, "a module's type cannot hold another");
    cm_define(d, CM_SORT_CORE_TYPE, type, WJ_NONE);
}

static void read_module_declaration(cm_decoder *d, import_groups *groups) {
    uint8_t form = wj_read_byte(&d->reader);
    if (form == DECLARE_TYPE) {
        cm_read_core_type(d);
    } else if (form == DECLARE_ALIAS) {
        read_type_alias(d);
    } else if (form == DECLARE_IMPORT) {
        wj_name module = cm_read_name(d), name = cm_read_name(d);
        add_import(d, groups, module, name, read_extern_type(d));
    } else if (form == DECLARE_EXPORT) {
        wj_name name = cm_read_name(d);
        cm_list_add(d, &d->scope->exports, name, (cm_entry){.type = read_extern_type(d)});
    } else {
        cm_refuse_byte(d, form, "a declaration in a module's type");
    }
}

static const cm_type *read_module_type(cm_decoder *d) {
    if (d->scope->kind == CM_IN_MODULE_TYPE) cm_invalid(d, "a module's type cannot hold another");
    import_groups groups = {0};
    cm_open_scope(d, CM_IN_MODULE_TYPE);
    for (uint32_t left = wj_read_length(&d->reader, "declarations"); left > 0; left--)
        read_module_declaration(d, &groups);
    return close_module_type(d, &groups);
}

void cm_read_core_type(cm_decoder *d) {
    enum { RECURSIVE_FORM = 0x4e, FINAL_FORM = 0x4f, ARRAY_FORM = 0x5e, STRUCT_FORM = 0x5f };
    uint8_t form = wj_read_byte(&d->reader);
    if (form == MODULE_FORM) {
        cm_define(d, CM_SORT_CORE_TYPE, read_module_type(d), WJ_NONE);
        return;
    }
    if (form == NONFINAL_PREFIX) cm_expect_byte(d, MODULE_FORM, "a core subtype");
    if (form == NONFINAL_PREFIX || form == RECURSIVE_FORM || form == FINAL_FORM || form == ARRAY_FORM ||
        form == STRUCT_FORM)
        refuse_gc(d);
    if (form != FUNC_FORM) cm_refuse_byte(d, form, "a core type");
    wj_functype signature = {0};
    signature.params = read_value_types(d, &signature.param_count);
    signature.results = read_value_types(d, &signature.result_count);
    cm_define(d, CM_SORT_CORE_TYPE, make_func(d, signature), WJ_NONE);
}

/* ---- Instances. */

static cm_entry read_instantiation(cm_decoder *d) {
    cm_entry module = cm_read_index(d, CM_SORT_MODULE);
    cm_list list = {0};
    for (uint32_t left = wj_read_length(&d->reader, "arguments"); left > 0; left--) {
        wj_name name = cm_read_name(d);
        cm_expect_byte(d, CORE_INSTANCE_SORT, "a module's argument");
        cm_list_add(d, &list, name, cm_read_index(d, CM_SORT_CORE_INSTANCE));
    }
    cm_entry arguments = cm_list_bundle(d, &list);
    cm_match_arguments(d, arguments.type, module.type);
    uint32_t slot =
        cm_emit(d, (cm_step){.action = CM_INSTANTIATE_CORE, .from = module.slot, .arguments = arguments.slot});
    return (cm_entry){.type = cm_part(module.type, CM_EXPORTS), .slot = slot};
}

static cm_entry read_bundle(cm_decoder *d) {
    cm_list list = {0};
    for (uint32_t left = wj_read_length(&d->reader, "exports"); left > 0; left--) {
        wj_name name = cm_read_name(d);
        cm_sort sort = cm_read_core_sort(d);
        if (sort > CM_SORT_CORE_TAG) cm_invalid(d, "a core instance cannot export a %s", cm_sort_word(sort));
        cm_list_add(d, &list, name, cm_read_index(d, sort));
    }
    return cm_list_bundle(d, &list);
}

void cm_read_core_instance(cm_decoder *d) {
    cm_entry instance = cm_read_presence(d, "a core instance") ? read_bundle(d) : read_instantiation(d);
    cm_define(d, CM_SORT_CORE_INSTANCE, instance.type, instance.slot);
}
