/* Builds the variant of a function that starts at one of its loops.
 *
 * A new entry block takes the values that are live at the loop's header, and jumps there. If an outer loop can reach
 * such a value's old definition, the value becomes a variable that both set, and the builder finds where they merge.
 * The arguments take the first homes, and the old homes move up past them.
 *
 * The original must have homes, and each of its blocks but the first a predecessor before it. A catch must
 * return to the next block, which has no parameters. */
#include "core/base/error.h"
#include "core/ir/builder.h"
#include "core/ir/calls.h"
#include "core/ir/graph.h"
#include "core/ir/pack.h"

typedef struct variant_builder {
    wj_arena arena;
    wj_builder builder;
    const wj_ir *ir;
    uint32_t header;
    uint32_t *block_of; /* by old value */
    uint32_t *floors;   /* by old block: see find_floors */
    bool *is_live;      /* by old value */
    WJ_ARRAY(wj_live) live;
    wj_functype type;
    wj_value *values;       /* by old value: the new one, */
    uint32_t *variables;    /* unless it has a variable */
    wj_edge_list *incoming; /* by old block */
    wj_edge_list way_in;    /* the edges that enter the loop, as opposed to repeating it */
    bool is_entered_again;  /* an outer loop leads back to this one */
    uint32_t *placed;       /* by old block: the new one, or WJ_NONE */
    wj_pair *passed;        /* by old block: the last old edge to it, and that edge's new arguments */
    wj_pair_list heap;      /* blocks to copy: see rank */
    wj_ir *result;
    void *result_live;
    wj_error *error;
} variant_builder;

/* Finds for each block the path from the header whose earliest block is the latest, and records that block as its
 * floor; WJ_NONE if there is no path. A path that avoids a value's definition stays among the blocks that the
 * definition dominates, which all come after it. So a use keeps a value live at the header exactly if the definition
 * lies below the use's floor. */
static void find_floors(variant_builder *v) {
    const wj_ir *ir = v->ir;
    v->floors = WJ_NEW_NONE(&v->arena, uint32_t, ir->block_count);
    uint32_t *stack = WJ_NEW(&v->arena, uint32_t, ir->block_count);
    v->floors[v->header] = v->header;
    for (uint32_t floor = v->header; floor > 0; floor--) {
        uint32_t depth = 0;
        if (v->floors[floor] != WJ_NONE) stack[depth++] = floor;
        while (depth > 0) {
            const wj_block *block = &ir->blocks[stack[--depth]];
            for (uint32_t i = 0; i < block->edge_count; i++) {
                const wj_edge *edge = &ir->edges[block->first_edge + i];
                v->is_entered_again |= edge->target == v->header && !(edge->flags & WJ_EDGE_BACK);
                if (v->floors[edge->target] != WJ_NONE) continue;
                v->floors[edge->target] = edge->target < floor ? edge->target : floor;
                if (edge->target > floor) stack[depth++] = edge->target;
            }
        }
    }
}

static void note_use(void *data, wj_value value, uint32_t user) {
    variant_builder *v = data;
    if (v->block_of[value] < v->floors[v->block_of[user]]) v->is_live[value] = true;
}

static void add_live_value(variant_builder *v, wj_value value) {
    WJ_PUSH(&v->arena, v->live, (wj_live){value, WJ_NONE, v->ir->homes[value], v->ir->insts[value].type});
}

static void list_arguments(variant_builder *v) {
    const wj_ir *ir = v->ir;
    uint32_t *seen = WJ_NEW_NONE(&v->arena, uint32_t, ir->block_count);
    v->is_live = WJ_NEW_ZEROED(&v->arena, bool, ir->inst_count);
    for (uint32_t block = 0; block < ir->block_count; block++)
        if (v->floors[block] != WJ_NONE) wj_visit_uses(ir, block, seen, note_use, v);

    const wj_block *header = &ir->blocks[v->header];
    for (uint32_t i = 0; i < header->param_count; i++) add_live_value(v, header->first_inst + i);
    for (wj_value value = 0; value < header->first_inst; value++)
        if (v->is_live[value] && !wj_inst_is_constant(&ir->insts[value])) add_live_value(v, value);
    for (uint32_t slot = 0; slot < ir->slot_count; slot++)
        WJ_PUSH(&v->arena, v->live, (wj_live){WJ_NONE, slot, ir->slots[slot].home, ir->slots[slot].type});

    wj_type *params = WJ_NEW(&v->arena, wj_type, v->live.count);
    for (uint32_t i = 0; i < v->live.count; i++) params[i] = v->live.items[i].type;
    v->type = wj_ir_signature(params, v->live.count, ir->type->results, ir->type->result_count);
}

static uint32_t moved_home(const variant_builder *v, uint32_t home) {
    return home == WJ_NONE ? WJ_NONE : home + v->type.param_slots;
}

static wj_value use(variant_builder *v, wj_value old) {
    return v->variables[old] == WJ_NONE ? v->values[old] : wj_builder_get(&v->builder, v->variables[old]);
}

static void define(variant_builder *v, wj_value old, wj_value value) {
    v->values[old] = value;
    if (v->variables[old] != WJ_NONE) wj_builder_set(&v->builder, v->variables[old], value);
}

/* Returns where the new list starts. */
static uint32_t copy_list(variant_builder *v, uint32_t first, uint32_t count) {
    uint32_t start = v->builder.operands.count;
    for (uint32_t i = 0; i < count; i++) WJ_PUSH(&v->arena, v->builder.operands, use(v, v->ir->operands[first + i]));
    return start;
}

static void copy_inst(variant_builder *v, wj_value old, uint32_t home) {
    wj_inst inst = v->ir->insts[old];
    v->builder.offset = inst.offset;
    if (wj_op_has_list(inst.op))
        inst.list.first = copy_list(v, inst.list.first, inst.list.count);
    else
        for (uint32_t i = 0; i < wj_inst_operand_count(&inst); i++) inst.args[i] = use(v, inst.args[i]);
    *wj_builder_emit(&v->builder, inst.op, inst.type, home) = inst;
    v->values[old] = wj_builder_last_value(&v->builder);
}

/* Ends the current block with a jump that passes its first parameters on to the header's. */
static void jump_in(variant_builder *v, wj_edge_list *list) {
    wj_builder *builder = &v->builder;
    uint32_t first_arg = builder->operands.count;
    wj_value first_param = builder->blocks.items[wj_builder_current_block(builder)].first_inst;
    for (uint32_t i = 0; i < v->ir->blocks[v->header].param_count; i++)
        WJ_PUSH(&v->arena, builder->operands, first_param + i);
    wj_builder_emit(builder, WJ_OP_JUMP, WJ_VOID, WJ_NONE);
    wj_builder_add_edge(builder, list, first_arg, WJ_NONE, 0);
}

static void build_entry(variant_builder *v) {
    wj_builder *builder = &v->builder;
    const wj_block *header = &v->ir->blocks[v->header];
    builder->offset = v->ir->insts[header->first_inst].offset;
    for (uint32_t i = 0, home = 0; i < v->live.count; home += wj_type_slots(v->live.items[i++].type))
        wj_builder_add_param(builder, v->live.items[i].type, home);
    for (wj_value param = header->param_count; param < v->live.count; param++) {
        wj_live live = v->live.items[param];
        if (live.slot != WJ_NONE) {
            WJ_PUSH(&v->arena, builder->slots, (wj_frame_slot){moved_home(v, live.home), live.type});
            wj_inst *set = wj_builder_emit(builder, WJ_OP_SLOT_SET, WJ_VOID, WJ_NONE);
            set->index = live.slot;
            set->args[0] = param;
            continue;
        }
        if (v->floors[v->block_of[live.value]] != WJ_NONE)
            v->variables[live.value] = wj_builder_add_variable(builder, live.type, moved_home(v, live.home));
        define(v, live.value, param);
    }
    for (wj_value old = 0; old < header->first_inst; old++)
        if (v->is_live[old] && wj_inst_is_constant(&v->ir->insts[old])) copy_inst(v, old, WJ_NONE);
    builder->offset = v->ir->insts[header->first_inst].offset;
    jump_in(v, v->is_entered_again ? &v->way_in : &v->incoming[v->header]);
}

/* A block for the outer loop to come back to. The loop thus keeps a header of its own, where what only the outer loop
 * changes is invariant. */
static void build_outer_header(variant_builder *v) {
    const wj_block *header = &v->ir->blocks[v->header];
    wj_builder_begin_block(&v->builder, WJ_NO_EDGES);
    for (wj_value old = header->first_inst; old < header->first_inst + header->param_count; old++)
        wj_builder_add_param(&v->builder, v->ir->insts[old].type, moved_home(v, v->ir->homes[old]));
    jump_in(v, &v->incoming[v->header]);
}

/* Of the blocks that have been reached, the one of lowest rank is copied next. That keeps the old order, from the
 * header to the end and then from the start, wherever it gives each block a predecessor before it. */
static uint32_t rank(const variant_builder *v, uint32_t block) { return block - v->header; }

static void push_block(variant_builder *v, uint32_t block) {
    wj_push_by_key(&v->arena, &v->heap, (wj_pair){rank(v, block), block});
}

static void copy_edge(variant_builder *v, const wj_block *source, uint32_t index) {
    const wj_edge *edge = &v->ir->edges[index];
    wj_pair *passed = &v->passed[edge->target];
    if (passed->key - source->first_edge >= source->edge_count ||
        v->ir->edges[passed->key].first_arg != edge->first_arg)
        *passed = (wj_pair){index, copy_list(v, edge->first_arg, v->ir->blocks[edge->target].param_count)};
    if (v->incoming[edge->target].first == WJ_NONE) push_block(v, edge->target);
    bool enters = edge->target == v->header && !(edge->flags & WJ_EDGE_BACK);
    wj_builder_add_edge(&v->builder, enters ? &v->way_in : &v->incoming[edge->target], passed->item, edge->site,
                        edge->flags);
}

/* The terminator, or the call before a catch. */
static wj_value start_of_ending(const wj_ir *ir, wj_value terminator) {
    return ir->insts[terminator].op == WJ_OP_CATCH ? wj_caught_inst(ir, terminator) : terminator;
}

static void copy_block(variant_builder *v, uint32_t index) {
    const wj_ir *ir = v->ir;
    const wj_block *block = &ir->blocks[index];
    uint32_t body = block->first_inst + block->param_count, terminator = block->first_inst + block->inst_count - 1;
    wj_builder_begin_block(&v->builder, WJ_NO_EDGES);
    v->placed[index] = wj_builder_current_block(&v->builder);
    for (wj_value old = block->first_inst; old < body; old++) {
        v->builder.offset = ir->insts[old].offset;
        define(v, old, wj_builder_add_param(&v->builder, ir->insts[old].type, moved_home(v, ir->homes[old])));
    }
    /* What a caught call gives is defined where it returns to. */
    for (wj_value old = start_of_ending(ir, block->first_inst - 1); old < block->first_inst - 1; old++)
        define(v, old, v->values[old]);
    wj_value ending = start_of_ending(ir, terminator);
    for (wj_value old = body; old < ending; old++) {
        if (v->is_live[old] && wj_inst_is_constant(&ir->insts[old])) continue;
        copy_inst(v, old, moved_home(v, ir->homes[old]));
        define(v, old, v->values[old]);
    }
    /* The edges go first, since reading their arguments may emit placeholders. */
    for (uint32_t i = 0; i < block->edge_count; i++) copy_edge(v, block, block->first_edge + i);
    for (wj_value old = ending; old <= terminator; old++) copy_inst(v, old, moved_home(v, ir->homes[old]));
}

static void copy_graph(variant_builder *v) {
    const wj_ir *ir = v->ir;
    v->values = WJ_NEW(&v->arena, wj_value, ir->inst_count);
    v->variables = WJ_NEW_NONE(&v->arena, uint32_t, ir->inst_count);
    v->incoming = WJ_NEW_NONE(&v->arena, wj_edge_list, ir->block_count);
    v->placed = WJ_NEW_NONE(&v->arena, uint32_t, ir->block_count);
    v->passed = WJ_NEW_NONE(&v->arena, wj_pair, ir->block_count);
    v->way_in = WJ_NO_EDGES;
    wj_builder_start(&v->builder, &v->arena, ir->inst_count);
    for (uint32_t i = 0; i < ir->vector_count; i++) WJ_PUSH(&v->arena, v->builder.vectors, ir->vectors[i]);

    build_entry(v);
    if (v->is_entered_again) build_outer_header(v);
    push_block(v, v->header);
    while (v->heap.count > 0) {
        /* A catch keeps the block that it returns to next to it, so that the variant can have variants. */
        for (uint32_t block = wj_pop_least_key(&v->heap).item; v->placed[block] == WJ_NONE; block++) {
            copy_block(v, block);
            if (wj_block_terminator(ir, &ir->blocks[block])->op != WJ_OP_CATCH) break;
        }
    }

    wj_draft_block *drafts = v->builder.blocks.items;
    if (v->is_entered_again) drafts[1].incoming = v->way_in;
    for (uint32_t block = 0; block < ir->block_count; block++)
        if (v->placed[block] != WJ_NONE) drafts[v->placed[block]].incoming = v->incoming[block];
}

/* The builder's IR is always in such an order, but text IR need not be. */
static void check_order(variant_builder *v) {
    const wj_ir *ir = v->ir;
    bool *is_reached = WJ_NEW_ZEROED(&v->arena, bool, ir->block_count);
    for (uint32_t block = 0; block < ir->block_count; block++) {
        if (block > 0 && !is_reached[block]) {
            v->error = wj_error_new(WJ_ERROR_USAGE, "b%u of function %u comes before all its predecessors", block,
                                    ir->function);
            wj_arena_abandon(&v->arena);
        }
        const wj_block *source = &ir->blocks[block];
        if (wj_block_terminator(ir, source)->op == WJ_OP_CATCH &&
            (ir->edges[source->first_edge].target != block + 1 || source[1].param_count)) {
            v->error = wj_error_new(WJ_ERROR_USAGE,
                                    "the catch in b%u of function %u must return to the next block, with no arguments",
                                    block, ir->function);
            wj_arena_abandon(&v->arena);
        }
        for (uint32_t i = 0; i < ir->blocks[block].edge_count; i++)
            is_reached[ir->edges[ir->blocks[block].first_edge + i].target] = true;
    }
}

static void build(void *data) {
    variant_builder *v = data;
    check_order(v);
    v->block_of = wj_find_blocks_of_insts(&v->arena, v->ir);
    find_floors(v);
    list_arguments(v);
    copy_graph(v);
    wj_ir parts = wj_builder_finish(&v->builder);
    parts.type = &v->type;
    parts.function = v->ir->function;
    parts.edge_site_count = v->ir->edge_site_count;
    parts.call_site_count = v->ir->call_site_count;
    v->result = wj_ir_pack(&parts, true, v->live.count * sizeof(wj_live), &v->result_live);
    if (v->result && v->live.count) memcpy(v->result_live, v->live.items, v->live.count * sizeof(wj_live));
}

wj_error *wj_ir_loop_variant(const wj_ir *ir, uint32_t header, wj_ir **variant, const wj_live **live) {
    if (header == 0 || header >= ir->block_count || !(ir->blocks[header].flags & WJ_BLOCK_LOOP))
        return wj_error_new(WJ_ERROR_USAGE, "block %u of function %u is not a loop header", header, ir->function);
    variant_builder v = {.ir = ir, .header = header};
    wj_arena_run(&v.arena, build, &v);
    wj_arena_free(&v.arena);
    *variant = v.result;
    *live = v.result_live;
    return v.error || v.result ? v.error : wj_error_out_of_memory();
}
