/* Subtyping, and the substitution that follows from it.
 *
 * Types are compared by structure, but resources by identity. An instance's type may bind resources: `(sub resource)`
 * stands for whichever one is given. Matching opens those, and each then takes the first resource that it meets, which
 * is at the member that declared it. So with
 *
 *     (import "r" (type $r (sub resource)))  (export "make" (func (result (own $r))))
 *
 * and the argument (with "r" (type $file)), matching finds that $r is $file, and substitution gives an instance whose
 * "make" returns (own $file). */
#include "frontends/component/decoder.h"

typedef struct matcher {
    cm_decoder *d;
    cm_substitution *known;
    wj_name place; /* the innermost import or export that is being compared */
} matcher;

/* What an open resource maps to. */
static const char OPEN;

static void open_resources(const matcher *m, cm_resources resources) {
    cm_spend(m->d, resources.count);
    for (uint32_t i = 0; i < resources.count; i++)
        cm_map_set_address(&m->d->scratch, &m->known->types, resources.items[i], &OPEN);
}

static const cm_type *resolve(const matcher *m, const cm_type *resource) {
    for (const cm_substitution *known = m->known; known; known = known->outer) {
        const void *found = cm_map_get_address(known->types, resource->resource.identity);
        if (found) return found == &OPEN ? resource : found;
    }
    return resource;
}

static __attribute__((noreturn)) void mismatch(const matcher *m, const char *actual, const char *expected) {
    cm_invalid(m->d, "type mismatch in \"%s\": expected %s, found %s", cm_show_name(m->place), expected, actual);
}

/* Apart, so that the text takes no room in the frames that recurse. */
static __attribute__((noreturn, noinline)) void types_differ(const matcher *m, const cm_type *actual,
                                                             const cm_type *expected) {
    if (actual->kind == expected->kind && (actual->kind == WJ_WIT_RESOURCE || actual->kind == WJ_WIT_CORE))
        cm_invalid(m->d, "type mismatch in \"%s\": the %s is not the one that is expected", cm_show_name(m->place),
                   actual->kind == WJ_WIT_CORE ? "core type" : "resource");
    mismatch(m, cm_show_type(actual), cm_show_type(expected));
}

static void match_type(matcher m, const cm_type *actual, const cm_type *expected);

static void match_member(matcher m, const wj_wit_member *actual, const wj_wit_member *expected) {
    m.place = expected->name;
    if (cm_sort_of(actual) != cm_sort_of(expected))
        mismatch(&m, cm_sort_word(cm_sort_of(actual)), cm_sort_word(cm_sort_of(expected)));
    const cm_type *given = actual->type, *wanted = expected->type;
    bool takes_any = given->kind == WJ_WIT_RESOURCE && cm_map_get_address(m.known->types, wanted) == &OPEN;
    if (!takes_any) match_type(m, given, wanted);
    if (!expected->is_type) return;
    /* A type that is imported as equal to another must fit both ways. */
    if (wanted->kind == WJ_WIT_INSTANCE || wanted->kind == WJ_WIT_COMPONENT) match_type(m, wanted, given);
    cm_map_set_address(&m.d->scratch, &m.known->types, wanted,
                       given->kind == WJ_WIT_RESOURCE ? resolve(&m, given) : given);
}

/* `actual` may have more. */
static void match_exports(matcher m, const cm_type *actual, const cm_type *expected) {
    for (const wj_wit_member *member = expected->members; member < expected->members + expected->count; member++) {
        cm_spend(m.d, member->name.size / CM_VALIDATION_STEPS_PER_BYTE);
        uint32_t position = cm_find_member(actual, member->name);
        if (position == WJ_NONE) cm_invalid(m.d, "\"%s\" is expected, but not given", cm_show_name(member->name));
        match_member(m, &actual->members[position], member);
    }
}

static void match_instance(matcher m, const cm_type *actual, const cm_type *expected) {
    open_resources(&m, expected->instance.bound);
    match_exports(m, actual, expected);
}

static void match_parts(matcher m, const cm_type *actual, const cm_type *expected) {
    if (actual->count != expected->count) types_differ(&m, actual, expected);
    for (uint32_t i = 0; i < actual->count; i++) {
        const wj_wit_member *a = &actual->members[i], *b = &expected->members[i];
        cm_spend(m.d, 1 + a->name.size / CM_VALIDATION_STEPS_PER_BYTE);
        if (!a->type != !b->type || a->name.size != b->name.size ||
            (a->name.size && memcmp(a->name.bytes, b->name.bytes, a->name.size) != 0))
            types_differ(&m, actual, expected);
        if (a->type) match_type(m, a->type, b->type);
    }
}

static const cm_type *rebind_instance(cm_decoder *d, const cm_type *type, cm_substitution *renamed) {
    cm_list list = {0};
    const cm_type *opened = cm_instance_of(d, type, renamed, &list);
    if (list.bound.count == 0) return opened;
    cm_type copy = *opened;
    copy.instance.bound = (cm_resources){list.bound.items, list.bound.count};
    return cm_make_type(d, copy);
}

/* The same type, but that the resources which it binds are new. A match can meet one type twice, as when a component
 * is given itself, and what a resource stands for the second time must not change what it stood for the first. */
static __attribute__((noinline)) const cm_type *rebind(cm_decoder *d, const cm_type *type) {
    cm_substitution renamed = {0};
    if (type->kind == WJ_WIT_INSTANCE) return rebind_instance(d, type, &renamed);
    if (type->kind != WJ_WIT_COMPONENT) return type;
    const cm_type *imports = rebind_instance(d, cm_part(type, CM_IMPORTS), &renamed);
    return cm_make_pair(d, WJ_WIT_COMPONENT, imports, rebind_instance(d, cm_part(type, CM_EXPORTS), &renamed));
}

static void match_type(matcher m, const cm_type *actual, const cm_type *expected) {
    cm_spend(m.d, 1);
    if (actual == expected && !actual->has_resource) return;
    if (actual->kind != expected->kind) types_differ(&m, actual, expected);
    /* What a type binds means nothing outside it. */
    actual = rebind(m.d, actual);
    expected = rebind(m.d, expected);
    cm_substitution inner = {.outer = m.known};
    switch (actual->kind) {
    case WJ_WIT_RESOURCE:
        if (resolve(&m, actual)->resource.identity != resolve(&m, expected)->resource.identity)
            types_differ(&m, actual, expected);
        break;
    case WJ_WIT_CORE:
        if (!cm_core_types_match(actual->core, expected->core)) types_differ(&m, actual, expected);
        break;
    case WJ_WIT_INSTANCE:
        if (expected->instance.bound.count) m.known = &inner;
        match_instance(m, actual, expected);
        break;
    case WJ_WIT_COMPONENT:
    case WJ_WIT_MODULE:
        m.known = &inner;
        match_instance(m, cm_part(expected, CM_IMPORTS), cm_part(actual, CM_IMPORTS));
        match_instance(m, cm_part(actual, CM_EXPORTS), cm_part(expected, CM_EXPORTS));
        break;
    default: match_parts(m, actual, expected); break;
    }
}

cm_substitution cm_match_arguments(cm_decoder *d, const cm_type *arguments, const cm_type *importer) {
    cm_substitution found = {0};
    match_instance((matcher){.d = d, .known = &found}, arguments, cm_part(importer, CM_IMPORTS));
    return found;
}

void cm_match_member(cm_decoder *d, wj_wit_member actual, wj_wit_member expected, cm_resources open) {
    cm_substitution found = {0};
    matcher m = {.d = d, .known = &found};
    open_resources(&m, open);
    match_member(m, &actual, &expected);
}

/* ---- Substitution. A node that changes is copied once, so that a named type is still one node wherever it is used. */

static const cm_type *substitute(cm_decoder *d, const cm_type *type, cm_substitution *known);

/* The members, which are the type's own if none changes. */
static const wj_wit_member *substitute_members(cm_decoder *d, const cm_type *type, cm_substitution *known) {
    wj_wit_member *changed = NULL;
    cm_spend(d, type->count);
    for (uint32_t i = 0; i < type->count; i++) {
        const cm_type *part = cm_part(type, i) ? substitute(d, cm_part(type, i), known) : NULL;
        if (part == cm_part(type, i)) continue;
        if (!changed)
            changed = memcpy(WJ_NEW(d->reader.arena, wj_wit_member, type->count), type->members,
                             type->count * sizeof *changed);
        changed[i].type = part;
    }
    return changed ? changed : type->members;
}

static const cm_type *substitute(cm_decoder *d, const cm_type *type, cm_substitution *known) {
    if (!type->has_resource && !type->name.size && (type->depth == 0 || type->kind == WJ_WIT_MODULE)) return type;
    const cm_type *result = cm_map_get_address(known->types, type);
    if (result) return result;
    cm_type copy = *type;
    const cm_type *other = NULL;
    if (type->kind == WJ_WIT_RESOURCE) other = cm_map_get_address(known->types, type->resource.identity);
    if (other) copy.resource = other->resource;
    copy.members = substitute_members(d, type, known);
    result = other || copy.members != type->members ? cm_make_type(d, copy) : type;
    cm_map_set_address(&d->scratch, &known->types, type, result);
    return result;
}

const cm_type *cm_instance_of(cm_decoder *d, const cm_type *type, cm_substitution *known, cm_list *list) {
    cm_resources bound = type->instance.bound;
    if (bound.count == 0 && !known->types.entries) return type;
    for (uint32_t i = 0; i < bound.count; i++)
        cm_map_set_address(&d->scratch, &known->types, bound.items[i], cm_make_resource(d, list, bound.items[i]->name));
    cm_type copy = *type;
    copy.members = substitute_members(d, type, known);
    copy.instance.bound = (cm_resources){0};
    return cm_make_type(d, copy);
}
