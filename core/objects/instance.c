/* Instantiates a module, in the order that the specification gives, and finds an instance's exports. */
#include "core/objects/instance.h"

#include <stdlib.h>
#include <string.h>

#include <wjit/arena.h>

#include "core/base/error.h"
#include "core/objects/constant.h"
#include "core/objects/constant_objects.h"
#include "core/objects/huge_pages.h"
#include "core/objects/store.h"
#include "core/objects/tag.h"
#include "core/objects/value.h"

static void *carve(char **next, size_t size) {
    void *array = *next;
    *next += size;
    return array;
}

static wj_core_instance *allocate(wj_store *store, wj_module *module) {
    const wj_definition *definition = module->definition;
    size_t funcs = definition->function_count * sizeof(wj_func);
    size_t memories = definition->memory_count * sizeof(wj_memory *);
    size_t tables = definition->table_count * sizeof(wj_table *);
    size_t cells = module->info.global_count * sizeof(wj_slot *);
    size_t globals = definition->global_count * sizeof(wj_global);
    size_t roots = module->root_count * sizeof(wj_root);
    size_t tags = definition->tag_count * sizeof(wj_tag *);
    size_t own_tags = (definition->tag_count - definition->imported_tag_count) * sizeof(wj_tag);
    wj_core_instance *instance =
        calloc(1, module->info.funcs_offset + funcs + memories + tables + cells + globals + roots + tags + own_tags +
                      definition->element_count + definition->data_count);
    if (!instance) return NULL;
    *instance = store->no_instance;
    instance->abi.module = &module->info;
    char *next = (char *)instance + module->info.funcs_offset;
    wj_arena_ask_for_huge_pages(next, funcs);
    instance->abi.funcs = carve(&next, funcs);
    instance->abi.globals = carve(&next, cells);
    instance->abi.memories = carve(&next, memories);
    instance->abi.tables = carve(&next, tables);
    if (module->has_fuel) instance->abi.globals[definition->global_count] = &store->fuel;
    instance->globals = carve(&next, globals);
    instance->roots = carve(&next, roots);
    instance->abi.tags = carve(&next, tags + own_tags);
    instance->dropped_elements = carve(&next, definition->element_count);
    instance->dropped_datas = carve(&next, definition->data_count);
    return instance;
}

static wj_error *create_globals(wj_instance *instance, const wj_definition *definition) {
    wj_core_instance *core = wj_core_instance_of(instance);
    for (uint32_t i = definition->imported_global_count; i < definition->global_count; i++) {
        const wj_global_def *global = &definition->globals[i];
        wj_slot *cell = (wj_slot *)((char *)instance + instance->module->globals[i].offset);
        instance->globals[i] = cell;
        core->globals[i] = (wj_global){cell, core->store, global->type, global->is_mutable, global->refinement};
        wj_error *error = wj_make_constant_objects(instance, global->init);
        if (error) return error;
        if (!wj_constant_value(instance, global->init, global->type, cell)) return wj_error_out_of_memory();
        wj_forget_constant_objects(instance, global->init);
    }
    return NULL;
}

/* The constant objects come first, if there are any. */
static void add_roots(wj_core_instance *instance, const wj_definition *definition) {
    wj_root *root = instance->roots;
    if (definition->constant_count > 0) {
        wj_store_add_root(instance->store, root, (const wj_slot *)wj_instance_constants(&instance->abi));
        root++->count = definition->constant_count;
    }
    for (uint32_t i = definition->imported_global_count; i < definition->global_count; i++) {
        const wj_global_info *global = &instance->abi.module->globals[i];
        if (wj_type_is_traced(global->type) && !global->object)
            wj_store_add_root(instance->store, root++, (const wj_slot *)((char *)instance + global->offset));
    }
}

static void create_tags(wj_instance *instance, const wj_definition *definition) {
    wj_core_instance *core = wj_core_instance_of(instance);
    wj_tag *own_tags = (wj_tag *)(instance->tags + definition->tag_count);
    for (uint32_t i = definition->imported_tag_count; i < definition->tag_count; i++) {
        instance->tags[i] = &own_tags[i - definition->imported_tag_count];
        *instance->tags[i] = (wj_tag){definition->tags[i], core->store, wj_module_of(instance->module), i};
    }
}

static wj_error *create_table(wj_instance *instance, const wj_table_def *table, wj_table **made) {
    wj_error *error = wj_make_constant_objects(instance, table->init);
    if (error) return error;
    void *element = table->init.count ? wj_constant_reference(instance, table->init) : NULL;
    wj_forget_constant_objects(instance, table->init);
    return wj_table_new(wj_store_of_instance(instance), table->type, table->refinement, table->limits, element, made);
}

/* Makes all that the module defines itself. */
static wj_error *create(wj_instance *instance, const wj_definition *definition, const wj_image *image) {
    wj_store *store = wj_store_of_instance(instance);
    for (uint32_t i = definition->imported_function_count; i < definition->function_count; i++) {
        wj_function *function = instance->module->functions[i];
        instance->funcs[i] = (wj_func){function, instance, function->type->id};
    }
    create_tags(instance, definition);
    wj_error *error = create_globals(instance, definition);
    for (uint32_t i = definition->imported_table_count; !error && i < definition->table_count; i++)
        error = create_table(instance, &definition->tables[i], &instance->tables[i]);
    for (uint32_t i = definition->imported_memory_count; !error && i < definition->memory_count; i++)
        error = wj_memory_new(store, definition->memories[i], i == 0 ? image : NULL, &instance->memories[i]);
    if (error) return error;
    if (definition->table_count) instance->table = instance->tables[0];
    if (definition->memory_count) instance->memory = instance->memories[0];
    return NULL;
}

bool wj_instance_init_table(wj_instance *instance, uint32_t segment, uint32_t table, uint64_t to, uint64_t from,
                            uint64_t count) {
    const wj_element_def *source = &wj_module_of(instance->module)->definition->elements[segment];
    uint64_t available = wj_core_instance_of(instance)->dropped_elements[segment] ? 0 : source->count;
    wj_table *target = instance->tables[table];
    if (!wj_range_fits(from, count, available) || !wj_range_fits(to, count, target->size)) return false;
    wj_arena_ask_for_huge_pages((char *)(target->elements + to), count * sizeof(void *));
    /* The items read only immutable globals, so they can wait until now. */
    for (uint64_t i = 0; i < count; i++)
        target->elements[to + i] = wj_constant_reference(instance, source->items[from + i]);
    return true;
}

bool wj_instance_init_memory(wj_instance *instance, uint32_t segment, uint32_t memory, uint64_t to, uint64_t from,
                             uint64_t count) {
    const wj_data_def *source = &wj_module_of(instance->module)->definition->datas[segment];
    uint64_t available = wj_core_instance_of(instance)->dropped_datas[segment] ? 0 : source->size;
    wj_memory *target = instance->memories[memory];
    if (!wj_range_fits(from, count, available) || !wj_range_fits(to, count, wj_memory_size(target))) return false;
    if (count) memcpy(target->base + to, source->bytes + from, count);
    return true;
}

static wj_error *segment_misfit(wj_trap cause, const char *kind, uint32_t segment) {
    wj_error *error = wj_error_of_trap(cause);
    return wj_error_reword(error, "%s: %s segment %u does not fit", wj_error_message(error), kind, segment);
}

void wj_instance_drop_elements(wj_instance *instance, uint32_t segment) {
    const wj_element_def *source = &wj_module_of(instance->module)->definition->elements[segment];
    bool *is_dropped = &wj_core_instance_of(instance)->dropped_elements[segment];
    for (uint32_t i = 0; !*is_dropped && wj_type_is_traced(source->type) && i < source->count; i++)
        wj_forget_constant_objects(instance, source->items[i]);
    *is_dropped = true;
}

static wj_error *make_element_objects(wj_instance *instance, const wj_definition *definition) {
    wj_error *error = NULL;
    for (uint32_t i = 0; i < definition->element_count; i++) {
        const wj_element_def *segment = &definition->elements[i];
        for (uint32_t k = 0; !error && wj_type_is_traced(segment->type) && k < segment->count; k++)
            error = wj_make_constant_objects(instance, segment->items[k]);
    }
    return error;
}

static wj_error *apply_elements(wj_instance *instance, const wj_module *module) {
    for (uint32_t i = 0; i < module->definition->element_count; i++) {
        const wj_element_def *segment = &module->definition->elements[i];
        if (segment->mode == WJ_SEGMENT_ACTIVE) {
            uint64_t offset = 0;
            if (!wj_constant_number(module, instance, segment->offset, &offset)) return wj_error_out_of_memory();
            if (!wj_instance_init_table(instance, i, segment->table, offset, 0, segment->count))
                return segment_misfit(WJ_TRAP_TABLE_BOUNDS, "element", i);
        }
        if (segment->mode != WJ_SEGMENT_PASSIVE) wj_instance_drop_elements(instance, i);
    }
    return NULL;
}

static void announce_datas(const wj_instance *instance, const wj_definition *definition) {
    for (uint32_t i = 0; i < definition->data_count; i++) {
        const wj_data_def *segment = &definition->datas[i];
        if (segment->mode == WJ_SEGMENT_ACTIVE && !definition->memories[segment->memory].is_shared)
            wj_huge_pages_expect_data(wj_core_memory_of(instance->memories[segment->memory]), segment->size);
    }
}

static wj_error *apply_datas(wj_instance *instance, const wj_module *module) {
    announce_datas(instance, module->definition);
    for (uint32_t i = 0; i < module->definition->data_count; i++) {
        const wj_data_def *segment = &module->definition->datas[i];
        if (segment->mode != WJ_SEGMENT_ACTIVE) continue;
        uint64_t offset = 0;
        if (!wj_constant_number(module, instance, segment->offset, &offset)) return wj_error_out_of_memory();
        if (!wj_instance_init_memory(instance, i, segment->memory, offset, 0, segment->size))
            return segment_misfit(WJ_TRAP_MEMORY_BOUNDS, "data", i);
        wj_core_instance_of(instance)->dropped_datas[i] = true;
    }
    return NULL;
}

/* From here on the store has things that refer to it or to its module, so it stays, even if it fails. */
static wj_error *join_store(wj_core_instance *instance, wj_module *module) {
    wj_store *store = instance->store;
    wj_module_retain(module);
    instance->next = store->instances;
    store->instances = instance;
    add_roots(instance, module->definition);
    for (uint32_t i = 0; module->info.has_collected_types && i < module->info.type_count; i++) {
        const wj_deftype *type = module->info.types[i];
        if (type->form != WJ_FORM_FUNC && !wj_collector_add_type(&store->collector, type))
            return wj_error_out_of_memory();
    }
    return NULL;
}

wj_error *wj_instance_new(wj_store *store, wj_module *module, const wj_extern *given, wj_instance **instance) {
    *instance = NULL;
    wj_core_instance *core = allocate(store, module);
    if (!core) return wj_error_out_of_memory();
    wj_instance *made = &core->abi;
    wj_error *error = wj_instance_link(made, given);
    if (error) {
        free(core);
        return error;
    }

    const wj_image *image = wj_image_for_instance(module);
    error = join_store(core, module);
    if (!error) error = create(made, module->definition, image);
    if (!error && module->info.constant_count > 0) error = make_element_objects(made, module->definition);
    if (module->info.constant_count > 0) core->roots->is_fixed = true;
    if (error) return error;
    error = apply_elements(made, module);
    if (image) memcpy(core->dropped_datas, image->is_active, module->definition->data_count);
    if (!error && !image) error = apply_datas(made, module);
    if (!error) *instance = made;
    return error;
}

wj_extern wj_instance_extern(wj_instance *instance, const wj_extern_info *export) {
    wj_extern found = {.kind = export->kind};
    switch (export->kind) {
    case WJ_EXTERN_FUNC: found.func = &instance->funcs[export->index]; break;
    case WJ_EXTERN_TABLE: found.table = instance->tables[export->index]; break;
    case WJ_EXTERN_MEMORY: found.memory = instance->memories[export->index]; break;
    case WJ_EXTERN_GLOBAL: found.global = &wj_core_instance_of(instance)->globals[export->index]; break;
    case WJ_EXTERN_TAG: found.tag = instance->tags[export->index]; break;
    }
    return found;
}

wj_store *wj_instance_store(const wj_instance *instance) { return wj_store_of_instance(instance); }

bool wj_instance_export(wj_instance *instance, wj_name name, wj_extern *found) {
    const wj_extern_info *export =
        instance->module ? wj_module_find_export(wj_module_of(instance->module), name) : NULL;
    if (export) *found = wj_instance_extern(instance, export);
    return export != NULL;
}

wj_func *wj_instance_func(wj_instance *instance, const char *name) {
    wj_extern found;
    bool exists = wj_instance_export(instance, wj_name_of(name), &found);
    return exists && found.kind == WJ_EXTERN_FUNC ? found.func : NULL;
}

uint8_t *wj_instance_memory(wj_instance *instance, size_t *size) { return wj_memory_data(instance->memory, size); }
