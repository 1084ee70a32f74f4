/* Gives the outermost component its imports, from the interfaces that the host has defined. */
#include <stdio.h>

#include "core/base/error.h"
#include "core/base/name.h"
#include "core/engine/store.h"
#include "frontends/component/component.h"
#include "frontends/component/runtime.h"

enum { MOST_PROBLEMS = 50, PROBLEM_CAPACITY = 2 * CM_SHOWN_NAME + 3 * CM_SHOWN_TYPE };

static const char USE[] = "use ";

/* ---- The host's items. */

static const wj_wit_item *find_in(const wj_wit_interface *interface, wj_name name) {
    for (const wj_wit_item *item = interface->items; item < interface->items + interface->count; item++)
        if (item->name[0] == name.bytes[0] && strncmp(item->name, name.bytes, name.size) == 0 && !item->name[name.size])
            return item;
    return NULL;
}

/* With no name it finds just the interface. */
static cm_host_item find_defined(const cm_store *store, wj_name interface, wj_name name) {
    const char *at_sign = memchr(interface.bytes, '@', interface.size);
    size_t stem = at_sign ? (size_t)(at_sign - interface.bytes) : interface.size;
    for (const wj_interface_set *set = wj_whole_store_of(store->store)->interfaces; set; set = set->earlier) {
        for (size_t left = set->count; left > 0; left--) {
            cm_host_item found = {.interface = &set->interfaces[left - 1], .data = set->data};
            if (strncmp(found.interface->name, interface.bytes, stem) != 0 ||
                !wj_interfaces_are_compatible(wj_name_of(found.interface->name), interface))
                continue;
            if (!name.size || (found.item = find_in(found.interface, name))) return found;
        }
    }
    return (cm_host_item){0};
}

static cm_host_item follow_uses(const cm_store *store, cm_host_item found, wj_name name) {
    for (int hops = 0; found.item && strncmp(found.item->type, USE, strlen(USE)) == 0; hops++) {
        if (hops == CM_MAX_DEPTH) return (cm_host_item){0};
        found = find_defined(store, wj_name_of(found.item->type + strlen(USE)), name);
    }
    return found;
}

cm_host_item cm_find_host_type(const cm_store *store, cm_host_item user, wj_name name) {
    user.item = find_in(user.interface, name);
    return follow_uses(store, user.item ? user : find_defined(store, wj_name_of(user.interface->name), name), name);
}

/* ---- Linking. */

typedef struct linker {
    cm_store *store;
    cm_instance *instance;
    WJ_ARRAY(char) problems; /* a line for each */
    uint32_t problem_count;
} linker;

static void note_problem(linker *l, const char *problem, wj_name interface, wj_name name, const char *detail) {
    if (l->problem_count++ >= MOST_PROBLEMS) return;
    WJ_RESERVE(&l->store->arena, l->problems, PROBLEM_CAPACITY);
    char *line = l->problems.items + l->problems.count;
    snprintf(line, PROBLEM_CAPACITY, "%s%s \"%s%s%s\"%s", l->problems.count ? "\n" : "", problem,
             cm_show_name(interface), interface.size && name.size ? "#" : "", cm_show_name(name), detail);
    l->problems.count += (uint32_t)strlen(line);
}

static void note_mismatch(linker *l, wj_name interface, const wj_wit_member *member, cm_host_item host) {
    char detail[3 * CM_SHOWN_TYPE];
    snprintf(detail, sizeof detail, ": expected %s%s%.*s", cm_show_type(member->type), host.item ? ", found " : "",
             CM_SHOWN_TYPE, host.item ? host.item->type : "");
    note_problem(l, host.item ? "incompatible import type for" : "unknown import", interface, member->name, detail);
}

/* A resource that equals an earlier one needs nothing from the host. */
static const cm_resource *link_resource(linker *l, wj_name interface, const wj_wit_member *member, cm_host_item host) {
    const cm_resource **slot = &l->instance->slots[member->type->resource.slot].resource;
    if (*slot) return *slot;
    if (host.item && strcmp(host.item->type, "resource") == 0) return *slot = cm_host_resource(l->store, host);
    if (host.item || !l->store->traps_missing_imports) note_mismatch(l, interface, member, host);
    return *slot = cm_add_resource(l->store, (cm_resource){0});
}

static const cm_func *link_func(linker *l, wj_name interface, const wj_wit_member *member, cm_host_item host) {
    bool fits = host.item ? host.item->function && cm_host_item_has_type(host, l->instance, member->type)
                          : l->store->traps_missing_imports;
    if (!fits) note_mismatch(l, interface, member, host);
    cm_func *func = WJ_NEW(&l->store->arena, cm_func, 1);
    *func =
        (cm_func){member->type, {.instance = l->instance}, .host = host, .interface = interface, .name = member->name};
    return func;
}

static const cm_bundle *link_members(linker *l, wj_name interface, const cm_type *type);

/* An interface that is missing altogether is one problem, and not one for each function. */
static const cm_bundle *link_interface(linker *l, wj_name name, const cm_type *type) {
    uint32_t count = l->problem_count, size = l->problems.count;
    const cm_bundle *bundle = link_members(l, name, type);
    if (count == l->problem_count || find_defined(l->store, name, (wj_name){0}).interface) return bundle;
    l->problem_count = count;
    l->problems.count = size;
    note_problem(l, "unknown import", name, (wj_name){0}, ": no such interface is defined");
    return bundle;
}

static cm_item link_member(linker *l, wj_name interface, const wj_wit_member *member) {
    wj_wit_kind kind = member->type->kind;
    if (member->is_type && kind != WJ_WIT_RESOURCE) return (cm_item){0};
    if (kind == WJ_WIT_INSTANCE && !interface.size)
        return (cm_item){.bundle = link_interface(l, member->name, member->type)};
    cm_host_item host = follow_uses(l->store, find_defined(l->store, interface, member->name), member->name);
    if (kind == WJ_WIT_RESOURCE) return (cm_item){.resource = link_resource(l, interface, member, host)};
    if (kind == WJ_WIT_FUNC) return (cm_item){.func = link_func(l, interface, member, host)};
    note_mismatch(l, interface, member, host);
    return (cm_item){0};
}

/* Validation has visited each member that this does, so its budget bounds this work too. */
static const cm_bundle *link_members(linker *l, wj_name interface, const cm_type *type) {
    cm_bundle *bundle = WJ_NEW(&l->store->arena, cm_bundle, 1);
    *bundle = (cm_bundle){.type = type, .items = WJ_NEW(&l->store->arena, cm_item, type->count)};
    for (uint32_t i = 0; i < type->count; i++) bundle->items[i] = link_member(l, interface, &type->members[i]);
    return bundle;
}

const cm_bundle *cm_link(cm_instance *instance, wj_error **error) {
    linker l = {.store = instance->store, .instance = instance};
    const cm_bundle *arguments = link_members(&l, wj_name_of(""), cm_part(instance->definition->type, CM_IMPORTS));
    if (l.problem_count)
        *error = wj_error_new(WJ_ERROR_UNLINKABLE, "%.*s%s", (int)l.problems.count, l.problems.items,
                              l.problem_count > MOST_PROBLEMS ? "\n... and more" : "");
    return arguments;
}
