/* What the cache remembers of a valid module, so that a later load need not look at its bodies: where each one lies,
 * and all that validating them found out, which is whether each table may change. A last byte tells whether they were
 * validated. */
#include "frontends/wasm/summary.h"

typedef struct body {
    uint32_t offset, size;
} body;

static size_t size_of(uint32_t body_count, uint32_t table_count) { return body_count * sizeof(body) + table_count + 1; }

void wj_summarize(const wj_wasm_module *module) {
    const wj_definition *definition = &module->definition;
    uint32_t first = definition->imported_function_count, count = definition->function_count - first;
    size_t size = size_of(count, definition->table_count);
    body *bodies = malloc(size);
    for (uint32_t i = 0; bodies && i < count; i++)
        bodies[i] = (body){definition->functions[first + i].body_offset, definition->functions[first + i].body_size};
    for (uint32_t i = 0; bodies && i < definition->table_count; i++)
        ((uint8_t *)(bodies + count))[i] = definition->tables[i].may_change;
    if (bodies) ((uint8_t *)bodies)[size - 1] = module->is_lazy;
    wj_entry_set_summary(module->source.entry, bodies, size);
}

bool wj_apply_summary(wj_decoder *d) {
    const wj_entry *entry = d->module->source.entry;
    uint32_t first = d->definition->imported_function_count, count = d->functions.count - first;
    if (!entry || !entry->map || entry->summary.size != size_of(count, d->tables.count)) return false;
    if (((const uint8_t *)entry->summary.start)[entry->summary.size - 1] != d->module->is_lazy) return false;
    const body *bodies = entry->summary.start;
    for (uint32_t i = 0; i < count; i++)
        if ((uint64_t)bodies[i].offset + bodies[i].size > d->module->source.size) return false;
    for (uint32_t i = 0; i < count; i++) {
        d->functions.items[first + i].body_offset = bodies[i].offset;
        d->functions.items[first + i].body_size = bodies[i].size;
    }
    for (uint32_t i = 0; i < d->tables.count; i++)
        d->tables.items[i].may_change = ((const uint8_t *)(bodies + count))[i];
    d->body_count = count;
    return true;
}
