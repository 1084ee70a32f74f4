/* How things get into a component and out of it: imports, exports, aliases and instances. */
#include "frontends/component/decoder.h"

enum { NAME_WITH_ATTRIBUTES = 2 };
enum { INSTANCE_EXPORT, CORE_EXPORT, OUTER };

static wj_name read_extern_name(cm_decoder *d) {
    uint8_t form = wj_read_byte(&d->reader);
    if (form == NAME_WITH_ATTRIBUTES) cm_refuse(d, "attributes of names, such as implements");
    if (form > NAME_WITH_ATTRIBUTES) cm_refuse_byte(d, form, "a name");
    wj_name name = cm_read_name(d);
    wj_check_limit(&d->reader, name.size, CM_MAX_NAME_BYTES, "bytes in a name");
    return name;
}

static cm_entry read_item(cm_decoder *d) {
    cm_sort sort = cm_read_sort(d);
    if (sort < CM_SORT_MODULE) wj_malformed(&d->reader, "a component cannot pass on a %s", cm_sort_word(sort));
    return cm_read_index(d, sort);
}

static wj_wit_member member_of(wj_name name, cm_entry entry) {
    return (wj_wit_member){name, entry.type, entry.sort == CM_SORT_TYPE};
}

/* ---- Imports and exports. */

static const cm_type *give_name(cm_decoder *d, const cm_type *type, wj_name name) {
    cm_type *copy = memcpy(WJ_NEW(d->reader.arena, cm_type, 1), type, sizeof *type);
    copy->name = name;
    return copy;
}

/* Any resources that it introduces are bound by `list`. */
static cm_entry read_extern_type(cm_decoder *d, cm_list *list, wj_name name) {
    cm_entry entry = {.sort = cm_read_sort(d), .slot = WJ_NONE};
    switch (entry.sort) {
    case CM_SORT_MODULE: entry.type = cm_read_type_index(d, CM_SORT_CORE_TYPE, WJ_WIT_MODULE); break;
    case CM_SORT_FUNC: entry.type = cm_read_type_index(d, CM_SORT_TYPE, WJ_WIT_FUNC); break;
    case CM_SORT_COMPONENT: entry.type = cm_read_type_index(d, CM_SORT_TYPE, WJ_WIT_COMPONENT); break;
    case CM_SORT_INSTANCE:
        entry.type = cm_read_type_index(d, CM_SORT_TYPE, WJ_WIT_INSTANCE);
        entry.type = cm_instance_of(d, entry.type, &(cm_substitution){0}, list);
        break;
    case CM_SORT_TYPE:
        entry.type = cm_read_presence(d, "a type's bound") ? cm_make_resource(d, list, name)
                                                           : give_name(d, cm_read_index(d, CM_SORT_TYPE).type, name);
        break;
    default: wj_malformed(&d->reader, "a component cannot import or export a %s", cm_sort_word(entry.sort));
    }
    return entry;
}

static void add_extern(cm_decoder *d, cm_list *list, wj_name name, cm_entry entry) {
    wj_wit_member member = member_of(name, entry);
    cm_check_extern_name(d, list, name, entry);
    /* An instance's type is checked where it is used. */
    if (d->scope->kind != CM_IN_INSTANCE_TYPE) cm_check_visibility(d, list, &member);
    cm_define(d, entry.sort, entry.type, entry.slot);
    cm_list_add(d, list, name, cm_find_entry(d, d->scope, entry.sort, d->scope->spaces[entry.sort].count - 1));
}

void cm_read_import(cm_decoder *d) {
    wj_name name = read_extern_name(d);
    cm_entry entry = read_extern_type(d, &d->scope->imports, name);
    if (entry.sort != CM_SORT_TYPE || entry.type->kind == WJ_WIT_RESOURCE)
        entry.slot = cm_emit(d, (cm_step){.action = CM_IMPORT, .type = entry.type, .name = name});
    add_extern(d, &d->scope->imports, name, entry);
}

void cm_read_export_declaration(cm_decoder *d) {
    wj_name name = read_extern_name(d);
    add_extern(d, &d->scope->exports, name, read_extern_type(d, &d->scope->exports, name));
}

/* An export may state a type that hides some of what it is. */
static cm_entry read_ascription(cm_decoder *d, wj_name name, cm_entry item) {
    cm_list *exports = &d->scope->exports;
    uint32_t first = exports->bound.count;
    cm_entry stated = read_extern_type(d, exports, name);
    cm_resources hidden = {.count = exports->bound.count - first};
    if (hidden.count) hidden.items = exports->bound.items + first;
    cm_match_member(d, member_of(name, item), member_of(name, stated), hidden);
    stated.slot =
        hidden.count ? cm_emit(d, (cm_step){.action = CM_ASCRIBE, .from = item.slot, .type = stated.type}) : item.slot;
    return stated;
}

void cm_read_export(cm_decoder *d) {
    wj_name name = read_extern_name(d);
    cm_entry entry = read_item(d);
    if (cm_read_presence(d, "an export's type"))
        entry = read_ascription(d, name, entry);
    else if (entry.sort == CM_SORT_TYPE)
        entry.type = give_name(d, entry.type, name);
    add_extern(d, &d->scope->exports, name, entry);
}

/* ---- Aliases. */

static void read_export_alias(cm_decoder *d, cm_sort sort, cm_sort instance_sort) {
    cm_entry instance = cm_read_index(d, instance_sort);
    wj_name name = wj_read_name(&d->reader);
    if (d->scope->kind != CM_IN_COMPONENT && sort != CM_SORT_TYPE && sort != CM_SORT_INSTANCE)
        cm_invalid(d, "within a type, only a type or an instance can be taken from an instance");
    uint32_t position = cm_find_member(instance.type, name);
    if (position == WJ_NONE) cm_invalid(d, "the instance has no export \"%s\"", cm_show_name(name));
    const wj_wit_member *member = &instance.type->members[position];
    if (cm_sort_of(member) != sort)
        cm_invalid(d, "type mismatch in export \"%s\": expected %s, found %s", cm_show_name(name), cm_sort_word(sort),
                   cm_sort_word(cm_sort_of(member)));
    cm_step step = {.action = CM_ALIAS, .from = instance.slot, .name = member->name};
    cm_define(d, sort, member->type, sort == CM_SORT_TYPE ? WJ_NONE : cm_emit(d, step));
}

static void read_outer_alias(cm_decoder *d, cm_sort sort) {
    bool is_type = sort == CM_SORT_TYPE || sort == CM_SORT_CORE_TYPE;
    if (!is_type && sort != CM_SORT_MODULE && sort != CM_SORT_COMPONENT)
        wj_malformed(&d->reader, "no %s can be taken from an outer scope", cm_sort_word(sort));
    uint32_t count = wj_read_u32(&d->reader), index = wj_read_u32(&d->reader);
    const cm_scope *scope = d->scope;
    if (!is_type && scope->kind != CM_IN_COMPONENT)
        cm_invalid(d, "within a type, only a type can be taken from an outer scope");
    if (count >= scope->depth) cm_invalid(d, "an alias reaches %u scopes out, past the outermost", count);
    for (uint32_t i = 0; i < count; i++) scope = scope->outer;
    cm_entry entry = cm_find_entry(d, scope, sort, index);
    if (scope->definition != d->scope->definition && cm_has_free_resource(d, entry.type))
        cm_invalid(d, "a %s from an outer component cannot use that one's resources", cm_sort_word(sort));
    if (!is_type) entry.slot = cm_emit(d, (cm_step){.action = CM_OUTER, .from = entry.slot, .distance = count});
    cm_define(d, sort, entry.type, entry.slot);
}

void cm_read_alias(cm_decoder *d) {
    cm_sort sort = cm_read_sort(d);
    uint8_t target = wj_read_byte(&d->reader);
    switch (target) {
    case INSTANCE_EXPORT: read_export_alias(d, sort, CM_SORT_INSTANCE); break;
    case CORE_EXPORT: read_export_alias(d, sort, CM_SORT_CORE_INSTANCE); break;
    case OUTER: read_outer_alias(d, sort); break;
    default: cm_refuse_byte(d, target, "an alias");
    }
}

/* ---- Instances. */

static cm_entry read_instantiation(cm_decoder *d) {
    cm_entry component = cm_read_index(d, CM_SORT_COMPONENT);
    cm_list list = {0};
    for (uint32_t left = wj_read_length(&d->reader, "arguments"); left > 0; left--) {
        wj_name name = cm_read_name(d);
        cm_list_add(d, &list, name, read_item(d));
    }
    cm_entry arguments = cm_list_bundle(d, &list);
    cm_substitution given = cm_match_arguments(d, arguments.type, component.type);
    /* To the outside, a child's resources are this component's own. */
    const cm_type *type = cm_instance_of(d, cm_part(component.type, CM_EXPORTS), &given, &d->scope->exports);
    cm_step step = {.action = CM_INSTANTIATE, .from = component.slot, .type = type, .arguments = arguments.slot};
    return (cm_entry){.type = type, .slot = cm_emit(d, step)};
}

static cm_entry read_bundle(cm_decoder *d) {
    cm_list list = {0};
    for (uint32_t left = wj_read_length(&d->reader, "exports"); left > 0; left--) {
        wj_name name = read_extern_name(d);
        cm_entry entry = read_item(d);
        cm_check_extern_name(d, &list, name, entry);
        cm_list_add(d, &list, name, entry);
    }
    return cm_list_bundle(d, &list);
}

void cm_read_instance(cm_decoder *d) {
    cm_entry instance = cm_read_presence(d, "an instance") ? read_bundle(d) : read_instantiation(d);
    cm_define(d, CM_SORT_INSTANCE, instance.type, instance.slot);
}
