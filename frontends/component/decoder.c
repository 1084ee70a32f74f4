/* The decoder's tools: errors, scopes, index spaces, and the making of types and steps. */
#include "frontends/component/decoder.h"

enum { CORE_SORT = 0x00, FUNC_SORT, VALUE_SORT, TYPE_SORT, COMPONENT_SORT, INSTANCE_SORT };
enum { CORE_TYPE_SORT = 0x10, CORE_MODULE_SORT, CORE_INSTANCE_SORT };

void cm_refuse(cm_decoder *d, const char *feature) {
    wj_reader_fail(&d->reader, WJ_ERROR_UNSUPPORTED,
                   "the component needs %s, which came after WASI 0.2, and which wjit does not support", feature);
}

void cm_refuse_byte(cm_decoder *d, uint8_t byte, const char *what) {
    wj_malformed(&d->reader, "invalid leading byte 0x%02x for %s", byte, what);
}

void cm_expect_byte(cm_decoder *d, uint8_t wanted, const char *what) {
    uint8_t byte = wj_read_byte(&d->reader);
    if (byte != wanted) cm_refuse_byte(d, byte, what);
}

bool cm_read_presence(cm_decoder *d, const char *what) {
    uint8_t byte = wj_read_byte(&d->reader);
    if (byte > 1) cm_refuse_byte(d, byte, what);
    return byte;
}

wj_name cm_read_name(cm_decoder *d) {
    wj_name name = wj_read_name(&d->reader);
    return (wj_name){memcpy(WJ_NEW(d->reader.arena, char, name.size), name.bytes, name.size), name.size};
}

void cm_spend(cm_decoder *d, uint64_t steps) {
    d->steps += steps;
    if (d->steps > d->step_limit)
        wj_reader_fail(&d->reader, WJ_ERROR_RESOURCE,
                       "the component's types are too large: wjit's limit is %u steps, and %u for each byte",
                       CM_VALIDATION_STEPS_BASE, CM_VALIDATION_STEPS_PER_BYTE);
}

/* ---- Scopes. */

void cm_open_scope(cm_decoder *d, cm_scope_kind kind) {
    cm_scope *outer = d->scope, *scope = WJ_NEW(&d->scratch, cm_scope, 1);
    *scope = (cm_scope){.kind = kind, .outer = outer, .depth = outer ? outer->depth + 1 : 1};
    wj_check_limit(&d->reader, scope->depth, CM_MAX_DEPTH, "levels of nested components and types");
    scope->definition =
        outer && kind != CM_IN_COMPONENT ? outer->definition : WJ_NEW_ZEROED(d->reader.arena, cm_definition, 1);
    d->scope = scope;
}

const cm_type *cm_close_scope(cm_decoder *d) {
    const cm_scope *scope = d->scope;
    d->scope = scope->outer;
    const cm_type *exports = cm_list_type(d, &scope->exports);
    if (scope->kind == CM_IN_INSTANCE_TYPE) return exports;
    return cm_make_pair(d, scope->kind == CM_IN_MODULE_TYPE ? WJ_WIT_MODULE : WJ_WIT_COMPONENT,
                        cm_list_type(d, &scope->imports), exports);
}

/* ---- Index spaces. */

const char *cm_sort_word(cm_sort sort) {
    static const char words[][sizeof "core function"] = {"core function", "table",     "memory",        "global",
                                                         "tag",           "core type", "core instance", "core module",
                                                         "function",      "type",      "component",     "instance"};
    return words[sort];
}

cm_sort cm_sort_of(const wj_wit_member *member) {
    if (member->is_type) return CM_SORT_TYPE;
    switch (member->type->kind) {
    case WJ_WIT_FUNC: return CM_SORT_FUNC;
    case WJ_WIT_INSTANCE: return CM_SORT_INSTANCE;
    case WJ_WIT_COMPONENT: return CM_SORT_COMPONENT;
    case WJ_WIT_MODULE: return CM_SORT_MODULE;
    default: return (cm_sort)member->type->core->kind;
    }
}

cm_sort cm_read_core_sort(cm_decoder *d) {
    uint8_t byte = wj_read_byte(&d->reader);
    switch (byte) {
    case CM_SORT_CORE_FUNC ... CM_SORT_CORE_TAG: return (cm_sort)byte;
    case CORE_TYPE_SORT: return CM_SORT_CORE_TYPE;
    case CORE_MODULE_SORT: return CM_SORT_MODULE;
    case CORE_INSTANCE_SORT: return CM_SORT_CORE_INSTANCE;
    default: cm_refuse_byte(d, byte, "a core sort");
    }
}

cm_sort cm_read_sort(cm_decoder *d) {
    uint8_t byte = wj_read_byte(&d->reader);
    switch (byte) {
    case CORE_SORT: return cm_read_core_sort(d);
    case FUNC_SORT: return CM_SORT_FUNC;
    case VALUE_SORT: cm_refuse(d, "imports and exports of values");
    case TYPE_SORT: return CM_SORT_TYPE;
    case COMPONENT_SORT: return CM_SORT_COMPONENT;
    case INSTANCE_SORT: return CM_SORT_INSTANCE;
    default: cm_refuse_byte(d, byte, "a sort");
    }
}

cm_entry cm_find_entry(cm_decoder *d, const cm_scope *scope, cm_sort sort, uint32_t index) {
    if (index >= scope->spaces[sort].count) cm_invalid(d, "unknown %s %u", cm_sort_word(sort), index);
    return scope->spaces[sort].items[index];
}

cm_entry cm_read_index(cm_decoder *d, cm_sort sort) {
    return cm_find_entry(d, d->scope, sort, wj_read_u32(&d->reader));
}

const cm_type *cm_read_type_index(cm_decoder *d, cm_sort sort, wj_wit_kind kind) {
    const cm_type *type = cm_read_index(d, sort).type;
    if (type->kind != kind)
        cm_invalid(d, "type mismatch: expected %s, found %s", cm_kind_word(kind), cm_show_type(type));
    return type;
}

uint32_t cm_emit(cm_decoder *d, cm_step step) {
    if (d->scope->kind != CM_IN_COMPONENT) return WJ_NONE;
    cm_definition *definition = d->scope->definition;
    step.to = step.action == CM_RESOURCE ? step.type->resource.slot : definition->slot_count++;
    WJ_PUSH(d->reader.arena, definition->steps, step);
    return step.to;
}

void cm_define(cm_decoder *d, cm_sort sort, const cm_type *type, uint32_t slot) {
    if (sort == CM_SORT_TYPE) slot = type->kind == WJ_WIT_RESOURCE ? type->resource.slot : WJ_NONE;
    WJ_PUSH(&d->scratch, d->scope->spaces[sort], (cm_entry){sort, slot, type});
}

/* ---- Types. */

const cm_type *cm_make_type(cm_decoder *d, cm_type type) {
    cm_spend(d, 1 + (uint64_t)type.count);
    cm_complete_type(&type);
    wj_check_limit(&d->reader, type.depth, CM_MAX_DEPTH, "levels of nested types");
    if (cm_is_value(&type) && type.layout.size > CM_MAX_VALUE_BYTES)
        cm_invalid(d, "a value of this type takes more than %u bytes", CM_MAX_VALUE_BYTES);
    return memcpy(WJ_NEW(d->reader.arena, cm_type, 1), &type, sizeof type);
}

const cm_type *cm_make_pair(cm_decoder *d, wj_wit_kind kind, const cm_type *first, const cm_type *second) {
    wj_wit_member *members = WJ_NEW_ZEROED(d->reader.arena, wj_wit_member, 2);
    members[0].type = first;
    members[1].type = second;
    if (kind == WJ_WIT_OPTION || kind == WJ_WIT_RESULT) {
        members[0].name = kind == WJ_WIT_OPTION ? (wj_name){"none", 4} : (wj_name){"ok", 2};
        members[1].name = kind == WJ_WIT_OPTION ? (wj_name){"some", 4} : (wj_name){"err", 3};
    }
    return cm_make_type(d, (cm_type){.kind = kind, .count = 2, .members = members});
}

cm_type *cm_make_resource(cm_decoder *d, cm_list *list, wj_name name) {
    cm_spend(d, 1);
    cm_definition *owner = d->scope->definition;
    cm_type *made = WJ_NEW(d->reader.arena, cm_type, 1);
    *made = (cm_type){.kind = WJ_WIT_RESOURCE,
                      .name = name,
                      .has_resource = true,
                      .resource = {.identity = made, .owner = owner, .slot = owner->slot_count++}};
    WJ_PUSH(d->reader.arena, list->bound, made);
    return made;
}

/* ---- Lists. */

void cm_list_add(cm_decoder *d, cm_list *list, wj_name name, cm_entry entry) {
    wj_arena *arena = d->reader.arena;
    if (cm_map_get(list->positions, name)) cm_invalid(d, "duplicate name \"%s\"", cm_show_name(name));
    WJ_PUSH(arena, list->members, (wj_wit_member){name, entry.type, entry.sort == CM_SORT_TYPE});
    WJ_PUSH(arena, list->slots, entry.slot);
    cm_map_set(arena, &list->positions, name, (const void *)(uintptr_t)list->members.count);
}

const cm_type *cm_list_type(cm_decoder *d, const cm_list *list) {
    return cm_make_type(d, (cm_type){.kind = WJ_WIT_INSTANCE,
                                     .count = list->members.count,
                                     .members = list->members.items,
                                     .instance = {list->positions, {list->bound.items, list->bound.count}}});
}

cm_entry cm_list_bundle(cm_decoder *d, const cm_list *list) {
    const cm_type *type = cm_list_type(d, list);
    uint32_t slot = cm_emit(d, (cm_step){.action = CM_BUNDLE, .type = type, .slots = list->slots.items});
    return (cm_entry){CM_SORT_INSTANCE, slot, type};
}
