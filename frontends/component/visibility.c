/* Which types may cross a component's edge.
 *
 * Most languages need a name for a record, variant, enum, flags or resource. So an import may use one only through an
 * earlier import of it, and an export only through an earlier import or export. */
#include "frontends/component/decoder.h"

typedef struct view {
    cm_map *named;
    const struct view *outer; /* has more names */
} view;

static bool is_named(const view *names, const cm_type *type) {
    for (; names; names = names->outer)
        if (cm_map_get_address(*names->named, type)) return true;
    return false;
}

static bool needs_name(wj_wit_kind kind) {
    return kind == WJ_WIT_RECORD || kind == WJ_WIT_VARIANT || kind == WJ_WIT_ENUM || kind == WJ_WIT_FLAGS ||
           kind == WJ_WIT_RESOURCE;
}

static bool parts_are_named(cm_decoder *d, const view *names, const cm_type *type);

static bool is_usable(cm_decoder *d, const view *names, const cm_type *type) {
    if (!type) return true;
    return needs_name(type->kind) ? is_named(names, type) : parts_are_named(d, names, type);
}

/* Also gives names to the types that the member exports. */
static bool add_member(cm_decoder *d, const view *names, const wj_wit_member *member) {
    const cm_type *type = member->type;
    cm_spend(d, 1);
    if (member->is_type || type->kind != WJ_WIT_INSTANCE) {
        if (!parts_are_named(d, names, type)) return false;
        if (member->is_type) cm_map_set_address(&d->scratch, names->named, type, type);
        return true;
    }
    for (uint32_t i = 0; i < type->count; i++)
        if (!add_member(d, names, &type->members[i])) return false;
    return true;
}

static bool parts_are_named(cm_decoder *d, const view *names, const cm_type *type) {
    cm_spend(d, type->count);
    switch (type->kind) {
    case WJ_WIT_COMPONENT: /* it was checked when it was declared */
    case WJ_WIT_MODULE: return true;
    case WJ_WIT_INSTANCE: return add_member(d, &(view){&(cm_map){0}, names}, &(wj_wit_member){.type = type});
    case WJ_WIT_FUNC:
        return parts_are_named(d, names, cm_part(type, CM_PARAMS)) && is_usable(d, names, cm_part(type, CM_RESULT));
    default:
        for (uint32_t i = 0; i < type->count; i++)
            if (!is_usable(d, names, cm_part(type, i))) return false;
        return true;
    }
}

void cm_check_visibility(cm_decoder *d, cm_list *list, const wj_wit_member *member) {
    bool is_import = list == &d->scope->imports;
    view imports = {&d->scope->imports.visible, NULL}, exports = {&d->scope->exports.visible, &imports};
    if (!add_member(d, is_import ? &imports : &exports, member))
        cm_invalid(d, "\"%s\" uses a type that has not been %s", cm_show_name(member->name),
                   is_import ? "imported" : "imported or exported");
}

/* `settled` holds the resources that are bound, and the types that have been visited. */
static bool has_free_resource(cm_decoder *d, cm_map *settled, const cm_type *type) {
    if (!type || !type->has_resource || cm_map_get_address(*settled, type)) return false;
    if (type->kind == WJ_WIT_RESOURCE) return !cm_map_get_address(*settled, type->resource.identity);
    cm_resources bound = type->kind == WJ_WIT_INSTANCE ? type->instance.bound : (cm_resources){0};
    cm_spend(d, (uint64_t)type->count + bound.count);
    cm_map_set_address(&d->scratch, settled, type, type);
    for (uint32_t i = 0; i < bound.count; i++) cm_map_set_address(&d->scratch, settled, bound.items[i], type);
    for (uint32_t i = 0; i < type->count; i++)
        if (has_free_resource(d, settled, cm_part(type, i))) return true;
    return false;
}

bool cm_has_free_resource(cm_decoder *d, const cm_type *type) { return has_free_resource(d, &(cm_map){0}, type); }
