/* Lays a function's IR out in one allocation. */
#include "core/ir/pack.h"

#include <stdlib.h>
#include <string.h>

/* With no `base`, this only measures. */
typedef struct layout {
    char *base;
    size_t size;
} layout;

static void *place(layout *block, const void *items, size_t count, size_t item_size) {
    char *start = block->base ? block->base + block->size : NULL;
    if (start && items && count) memcpy(start, items, count * item_size);
    block->size += (count * item_size + 7) & ~(size_t)7;
    return start;
}

static wj_ir place_arrays(layout *block, const wj_ir *parts, bool own_type) {
    wj_ir ir = *parts;
    ir.insts = place(block, ir.insts, ir.inst_count, sizeof *ir.insts);
    ir.blocks = place(block, ir.blocks, ir.block_count, sizeof *ir.blocks);
    ir.edges = place(block, ir.edges, ir.edge_count, sizeof *ir.edges);
    ir.operands = place(block, ir.operands, ir.operand_count, sizeof *ir.operands);
    ir.vectors = place(block, ir.vectors, ir.vector_count, sizeof *ir.vectors);
    ir.slots = place(block, ir.slots, ir.slot_count, sizeof *ir.slots);
    if (ir.homes) ir.homes = place(block, ir.homes, ir.inst_count, sizeof *ir.homes);
    if (own_type) {
        wj_functype type = *ir.type;
        type.params = place(block, type.params, type.param_count, sizeof *type.params);
        type.results = place(block, type.results, type.result_count, sizeof *type.results);
        ir.type = place(block, &type, 1, sizeof type);
    }
    return ir;
}

wj_ir *wj_ir_pack(const wj_ir *parts, bool own_type, size_t extra_size, void **extra) {
    layout measure = {NULL, sizeof(wj_ir)};
    place_arrays(&measure, parts, own_type);
    wj_ir *ir = malloc(measure.size + extra_size);
    if (!ir) return NULL;
    layout block = {(char *)ir, sizeof *ir};
    *ir = place_arrays(&block, parts, own_type);
    if (extra) *extra = block.base + block.size;
    return ir;
}

void wj_ir_free(wj_ir *ir) { free(ir); }

static uint32_t count_slots(const wj_type *types, uint32_t count) {
    uint32_t slots = 0;
    for (uint32_t i = 0; i < count; i++) slots += wj_type_slots(types[i]);
    return slots;
}

wj_functype wj_ir_signature(const wj_type *params, uint32_t param_count, const wj_type *results,
                            uint32_t result_count) {
    return (wj_functype){.params = params,
                         .results = results,
                         .param_count = param_count,
                         .result_count = result_count,
                         .param_slots = count_slots(params, param_count),
                         .result_slots = count_slots(results, result_count),
                         .id = WJ_NONE};
}
