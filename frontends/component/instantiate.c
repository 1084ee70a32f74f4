/* Runs a definition's steps. Validation has shown that each slot holds what its readers expect. */
#include "core/base/error.h"
#include "core/base/name.h"
#include "frontends/component/component.h"
#include "frontends/component/runtime.h"

typedef struct builder {
    cm_store *store;
    wj_component *component;
    cm_instance *root;
    uint64_t steps;
    uint32_t instance_count;
    wj_error *error;
} builder;

static void fail_if(builder *b, wj_error *error) {
    if (!error) return;
    b->error = error;
    wj_arena_abandon(&b->store->arena);
}

static void check_limit(builder *b, uint64_t count, uint32_t limit, const char *what) {
    if (count > limit)
        fail_if(b, wj_error_new(WJ_ERROR_RESOURCE, "the component takes too many %s: wjit's limit is %u", what, limit));
}

static void spend(builder *b, uint64_t steps) {
    check_limit(b, b->steps += steps, CM_MAX_INSTANTIATION_STEPS, "steps to instantiate");
}

static cm_item find_export(builder *b, const cm_bundle *bundle, wj_name name) {
    spend(b, 1 + name.size / CM_VALIDATION_STEPS_PER_BYTE);
    if (!bundle->core) return bundle->items[cm_find_member(bundle->type, name)];
    cm_item item = {0};
    wj_instance_export(bundle->core, name, &item.core);
    return item;
}

/* Validation has shown this already. It is checked again, since a slip there would let a guest forge a host's object.
 */
static void require_same(builder *b, const cm_resource *found, const cm_resource *expected) {
    if (found != expected)
        fail_if(b, wj_error_new(WJ_ERROR_UNLINKABLE, "a resource is not the one that the component's types promise"));
}

/* Learns what the resources that a type exports stand for, from an item of that type. Returns the item. */
static cm_item learn_resources(builder *b, cm_instance *instance, const cm_type *type, cm_item item) {
    if (type->kind == WJ_WIT_RESOURCE && type->resource.owner == instance->definition) {
        cm_item *slot = &instance->slots[type->resource.slot];
        if (slot->resource) require_same(b, item.resource, slot->resource);
        *slot = item;
    }
    if (type->kind != WJ_WIT_INSTANCE || !type->has_resource) return item;
    spend(b, type->count);
    for (const wj_wit_member *member = type->members; member < type->members + type->count; member++)
        if (member->type->kind == (member->is_type ? WJ_WIT_RESOURCE : WJ_WIT_INSTANCE))
            learn_resources(b, instance, member->type, find_export(b, item.bundle, member->name));
    return item;
}

static cm_item make_bundle(builder *b, const cm_instance *instance, const cm_step *step) {
    uint32_t count = step->type->count;
    spend(b, count);
    cm_bundle *bundle = WJ_NEW(&b->store->arena, cm_bundle, 1);
    *bundle = (cm_bundle){.type = step->type, .items = WJ_NEW_ZEROED(&b->store->arena, cm_item, count)};
    for (uint32_t i = 0; i < count; i++)
        if (step->slots[i] != WJ_NONE) bundle->items[i] = instance->slots[step->slots[i]];
    return (cm_item){.bundle = bundle};
}

static cm_item instantiate_module(builder *b, wj_module *module, const cm_bundle *arguments) {
    check_limit(b, ++b->instance_count, CM_MAX_INSTANCES, "instances");
    WJ_ARRAY(wj_extern) imports = {0};
    for (const wj_extern_info *import; (import = wj_module_import(module, imports.count));) {
        const cm_bundle *provider = find_export(b, arguments, import->module).bundle;
        WJ_PUSH(&b->store->arena, imports, find_export(b, provider, import->name).core);
    }
    cm_bundle *bundle = WJ_NEW_ZEROED(&b->store->arena, cm_bundle, 1);
    fail_if(b, wj_instantiate_with(b->store->store, module, imports.items, imports.count, &bundle->core));
    return (cm_item){.bundle = bundle};
}

/* ---- Functions and resources. */

static const wj_func *optional_func(const cm_instance *instance, uint32_t slot) {
    return slot == WJ_NONE ? NULL : instance->slots[slot].core.func;
}

static cm_side side_of(cm_instance *instance, cm_options options) {
    return (cm_side){.instance = instance,
                     .memory = options.memory == WJ_NONE ? NULL : instance->slots[options.memory].core.memory,
                     .realloc = optional_func(instance, options.realloc),
                     .post_return = optional_func(instance, options.post_return),
                     .encoding = options.encoding};
}

static cm_item lift(builder *b, cm_instance *instance, const cm_step *step) {
    cm_func *func = WJ_NEW(&b->store->arena, cm_func, 1);
    *func = (cm_func){step->type, side_of(instance, step->options), .core = instance->slots[step->from].core.func};
    return (cm_item){.func = func};
}

static cm_item make_core_func(builder *b, const char *signature, wj_host_function function, cm_import import) {
    cm_item item = {.core.kind = WJ_EXTERN_FUNC};
    void *data = memcpy(WJ_NEW(&b->store->arena, cm_import, 1), &import, sizeof import);
    fail_if(b, wj_make_function(b->store->store, signature, function, data, &item.core.func));
    return item;
}

/* The two types have one shape, and each has the resources of its own instance. */
static void compare_resources(builder *b, const cm_instance *caller, const cm_type *given, const cm_instance *callee,
                              const cm_type *wanted) {
    if (!wanted || !wanted->has_resource) return;
    spend(b, wanted->count);
    if (wanted->kind == WJ_WIT_RESOURCE) require_same(b, cm_resource_in(caller, given), cm_resource_in(callee, wanted));
    for (uint32_t i = 0; i < wanted->count; i++)
        compare_resources(b, caller, cm_part(given, i), callee, cm_part(wanted, i));
}

static cm_item lower(builder *b, cm_instance *instance, const cm_step *step) {
    static const char letters[] = {[WJ_I32] = 'i', [WJ_I64] = 'l', [WJ_F32] = 'f', [WJ_F64] = 'd'};
    cm_flat_signature flat = cm_flatten(step->type, true);
    char signature[sizeof flat.params + sizeof ":i"] = "";
    for (uint32_t i = 0; i < flat.param_count; i++) signature[i] = letters[flat.params[i]];
    signature[flat.param_count] = ':';
    signature[flat.param_count + 1] = letters[flat.result];
    const cm_func *callee = instance->slots[step->from].func;
    /* A guest's handles are checked as they reach it, but the host takes what it is given. */
    if (callee->host.item) compare_resources(b, instance, step->type, callee->side.instance, callee->type);
    cm_import import = {side_of(instance, step->options), step->type, .callee = callee};
    return make_core_func(b, signature, cm_call_lowered, import);
}

static cm_item make_built_in(builder *b, cm_instance *instance, const cm_step *step, wj_host_function function) {
    cm_import import = {.side.instance = instance, .resource = cm_resource_in(instance, step->type)};
    return make_core_func(b, function == cm_resource_drop ? "i:" : "i:i", function, import);
}

static cm_item make_resource(builder *b, cm_instance *instance, const cm_step *step) {
    cm_resource resource = {.owner = instance, .destructor = optional_func(instance, step->from)};
    return (cm_item){.resource = cm_add_resource(b->store, resource)};
}

/* ---- Components. */

static cm_instance *make_instance(builder *b, cm_item component, cm_instance *parent) {
    const cm_definition *definition = component.component.definition;
    uint32_t depth = parent ? parent->depth + 1 : 1;
    check_limit(b, ++b->instance_count, CM_MAX_INSTANCES, "instances");
    check_limit(b, depth, CM_MAX_DEPTH, "levels of nested instances");
    spend(b, definition->slot_count);
    cm_instance *made = WJ_NEW(&b->store->arena, cm_instance, 1);
    *made = (cm_instance){.store = b->store,
                          .definition = definition,
                          .outer = component.component.outer,
                          .parent = parent,
                          .root = parent ? parent->root : made,
                          .depth = depth,
                          .slots = WJ_NEW_ZEROED(&b->store->arena, cm_item, definition->slot_count)};
    fail_if(b, wj_store_on_free(b->store->store, cm_free_handles, made));
    return made;
}

static cm_item run_steps(builder *b, cm_instance *instance, const cm_bundle *arguments);

static cm_item instantiate_child(builder *b, cm_instance *parent, const cm_step *step) {
    cm_instance *child = make_instance(b, parent->slots[step->from], parent);
    return learn_resources(b, parent, step->type, run_steps(b, child, parent->slots[step->arguments].bundle));
}

static cm_item outer_item(const cm_instance *instance, const cm_step *step) {
    for (uint32_t i = 0; i < step->distance; i++) instance = instance->outer;
    return instance->slots[step->from];
}

static cm_item run_step(builder *b, cm_instance *instance, const cm_step *step, const cm_bundle *arguments) {
    const cm_item *slots = instance->slots;
    switch (step->action) {
    case CM_IMPORT: return learn_resources(b, instance, step->type, find_export(b, arguments, step->name));
    case CM_MODULE: return (cm_item){.module = step->module};
    case CM_COMPONENT: return (cm_item){.component = {step->component, instance}};
    case CM_OUTER: return outer_item(instance, step);
    case CM_ALIAS: return find_export(b, slots[step->from].bundle, step->name);
    case CM_BUNDLE: return make_bundle(b, instance, step);
    case CM_INSTANTIATE_CORE: return instantiate_module(b, slots[step->from].module, slots[step->arguments].bundle);
    case CM_INSTANTIATE: return instantiate_child(b, instance, step);
    case CM_ASCRIBE: return learn_resources(b, instance, step->type, slots[step->from]);
    case CM_LIFT: return lift(b, instance, step);
    case CM_LOWER: return lower(b, instance, step);
    case CM_RESOURCE: return make_resource(b, instance, step);
    case CM_RESOURCE_NEW: return make_built_in(b, instance, step, cm_resource_new);
    case CM_RESOURCE_DROP: return make_built_in(b, instance, step, cm_resource_drop);
    case CM_RESOURCE_REP: return make_built_in(b, instance, step, cm_resource_rep);
    }
    __builtin_unreachable();
}

/* Returns the exports. */
static cm_item run_steps(builder *b, cm_instance *instance, const cm_bundle *arguments) {
    cm_item last = {0};
    instance->is_entered = true; /* a core module's start function may call out */
    for (uint32_t i = 0; i < instance->definition->steps.count; i++) {
        const cm_step *step = &instance->definition->steps.items[i];
        last = instance->slots[step->to] = run_step(b, instance, step, arguments);
    }
    instance->is_entered = false;
    instance->exports = last.bundle;
    return last;
}

static void build(void *data) {
    builder *b = data;
    WJ_PUSH(&b->store->arena, b->store->components, b->component);
    __atomic_add_fetch(&b->component->references, 1, __ATOMIC_RELAXED);
    b->root = make_instance(b, (cm_item){.component.definition = b->component->outermost}, NULL);
    wj_error *error = NULL;
    const cm_bundle *arguments = cm_link(b->root, &error);
    fail_if(b, error);
    run_steps(b, b->root, arguments);
}

wj_error *wj_component_instantiate(wj_store *store, wj_component *component, wj_component_instance **instance) {
    builder b = {.store = cm_store_of(store), .component = component};
    *instance = NULL;
    if (b.store && wj_arena_run(&b.store->arena, build, &b)) {
        *instance = b.root;
        return NULL;
    }
    if (b.root) b.root->has_stopped = true;
    return b.error ? b.error : wj_error_out_of_memory();
}

/* ---- Exports. */

/* An exact name comes before one that is only compatible. */
static const wj_wit_member *find_of_kind(const cm_type *exports, wj_name name, wj_wit_kind kind) {
    uint32_t position = cm_find_member(exports, name);
    for (uint32_t i = 0; i < exports->count && position == WJ_NONE; i++)
        if (wj_interfaces_are_compatible(exports->members[i].name, name)) position = i;
    const wj_wit_member *member = wj_wit_type_member(exports, position);
    return member && !member->is_type && member->type->kind == kind ? member : NULL;
}

const wj_component_func *wj_component_instance_func(wj_component_instance *instance, const char *interface,
                                                    const char *name) {
    /* An export's stated type may hide some of what its bundle holds. */
    const cm_bundle *bundle = instance->exports;
    const cm_type *type = bundle->type;
    if (interface) {
        const wj_wit_member *member = find_of_kind(type, wj_name_of(interface), WJ_WIT_INSTANCE);
        if (!member) return NULL;
        bundle = bundle->items[member - type->members].bundle;
        type = member->type;
    }
    const wj_wit_member *member = find_of_kind(type, wj_name_of(name), WJ_WIT_FUNC);
    return member ? bundle->items[cm_find_member(bundle->type, member->name)].func : NULL;
}

const wj_wit_type *wj_component_func_type(const wj_component_func *func) { return func->type; }
