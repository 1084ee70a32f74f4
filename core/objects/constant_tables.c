/* Replays the active element segments into each table that nothing else can write. */
#include "core/objects/constant_tables.h"

#include <stdlib.h>
#include <string.h>

#include "core/objects/constant.h"

/* Null elements that a module's constant tables may have in all, so that they cost no more than the file's size. */
enum { SPARE_ELEMENTS = 1 << 16 };

/* Links take room in the code space, which is sized by the functions. */
enum { SPARE_LINKS = 4096, LINKS_PER_FUNCTION = 4 };

static void give_up(wj_table_info *table) {
    free((void *)table->constant_elements);
    table->constant_elements = NULL;
}

static bool apply_segment(const wj_module *module, const wj_element_def *segment, const wj_table_info *table) {
    uint64_t offset = 0;
    if (!wj_constant_number(module, NULL, segment->offset, &offset)) return false;
    if (offset > table->limits.min || segment->count > table->limits.min - offset) return false;
    uint32_t *elements = (uint32_t *)table->constant_elements + offset;
    for (uint32_t i = 0; i < segment->count; i++) {
        const wj_const_term *term = &module->definition->const_terms[segment->items[i].first];
        if (term->op != WJ_OP_REF_FUNC && term->op != WJ_OP_REF_NULL) return false;
        elements[i] = term->op == WJ_OP_REF_FUNC ? term->index : WJ_NONE;
    }
    return true;
}

/* `links` is how many the module may still have. */
static void judge_elements(const wj_definition *definition, wj_table_info *table, uint64_t *links) {
    bool is_own = table->constant_elements != NULL;
    for (uint64_t i = 0; is_own && i < table->limits.min; i++)
        is_own = table->constant_elements[i] >= definition->imported_function_count;
    table->is_own = is_own;
    table->has_links = is_own && table->limits.min <= *links;
    if (table->has_links) *links -= table->limits.min;
}

void wj_find_constant_tables(const wj_module *module, wj_table_info *tables) {
    const wj_definition *definition = module->definition;
    uint64_t budget = SPARE_ELEMENTS, links = SPARE_LINKS + LINKS_PER_FUNCTION * (uint64_t)definition->function_count;
    for (uint32_t i = 0; i < definition->element_count; i++) {
        const wj_element_def *segment = &definition->elements[i];
        if (segment->mode != WJ_SEGMENT_ACTIVE) continue;
        /* Through an imported table, functions can escape an instantiation that fails before its tables are full. */
        if (segment->table < definition->imported_table_count) return;
        budget += segment->count;
    }
    for (uint32_t i = definition->imported_table_count; i < definition->table_count; i++) {
        uint64_t size = tables[i].limits.min;
        const wj_table_def *table = &definition->tables[i];
        if (table->may_change || table->init.count || table->type != WJ_FUNCREF || size == 0 || size > budget) continue;
        budget -= size;
        uint32_t *elements = malloc(size * sizeof *elements);
        if (elements) tables[i].constant_elements = memset(elements, 0xff, size * sizeof *elements);
    }
    for (uint32_t i = 0; i < definition->export_count; i++)
        if (definition->exports[i].kind == WJ_EXTERN_TABLE) give_up(&tables[definition->exports[i].index]);
    for (uint32_t i = 0; i < definition->element_count; i++) {
        const wj_element_def *segment = &definition->elements[i];
        if (segment->mode != WJ_SEGMENT_ACTIVE) continue;
        wj_table_info *table = &tables[segment->table];
        if (table->constant_elements && !apply_segment(module, segment, table)) give_up(table);
    }
    for (uint32_t i = 0; i < definition->table_count; i++) judge_elements(definition, &tables[i], &links);
}
