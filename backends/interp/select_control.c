/* Selects steps for calls and terminators. */
#include "operands.h"

/* Calls. */

static void reserve_outgoing(translator *t, uint32_t slots) {
    /* The driver reads a first result even where there is none. */
    uint32_t end = t->outgoing + (slots ? slots : 1);
    if (t->frame_size < end) t->frame_size = end;
}

/* `direct` is STEP_CALL or STEP_TAIL_CALL. */
static const wj_functype *begin_direct_call(translator *t, const wj_inst *inst, step_id direct) {
    const wj_function *function = t->request->module->functions[inst->index];
    emit_arguments(t, wj_inst_operands(t->ir, inst), inst->list.count);
    begin_step(t, direct);
    put_pointer(t, function);
    return function->type;
}

static const wj_functype *begin_indirect_call(translator *t, const wj_inst *inst, step_id direct) {
    const wj_functype *type = t->request->module->types[inst->index];
    const wj_value *operands = wj_inst_operands(t->ir, inst);
    wj_value last = operands[type->param_count];
    operand picked = find_variable(t, last, INTEGER_BANK, 0);
    emit_arguments(t, operands, type->param_count);
    if (inst->op == WJ_OP_CALL_REF || inst->op == WJ_OP_RETURN_CALL_REF) {
        begin_step(t, direct + (STEP_CALL_REF_S - STEP_CALL) + picked.form);
        put_operand(t, picked, WJ_I64);
    } else {
        begin_step(t, direct + (STEP_CALL_INDIRECT_S - STEP_CALL) + picked.form);
        put_word(t, (word)inst->imm);
        put_operand(t, picked, WJ_I64);
        put_position_width(t, last);
        put_word(t, type->id);
    }
    put_word(t, inst->list.site);
    return type;
}

/* All of a call but its last two words. */
static const wj_functype *begin_call(translator *t, const wj_inst *inst, step_id direct) {
    bool is_direct = inst->op == WJ_OP_CALL || inst->op == WJ_OP_RETURN_CALL;
    const wj_functype *type = is_direct ? begin_direct_call(t, inst, direct) : begin_indirect_call(t, inst, direct);
    reserve_outgoing(t, type->param_slots);
    reserve_outgoing(t, type->result_slots);
    return type;
}

static void begin_perform(translator *t, const wj_inst *inst) {
    const wj_value *operands = wj_inst_operands(t->ir, inst);
    uint32_t count = wj_inst_operand_count(inst), slots = 0;
    for (uint32_t i = 0; i < count; i++) slots += wj_type_slots(inst_of(t, operands[i])->type);
    reserve_outgoing(t, slots);
    emit_arguments(t, operands, count);
    begin_perform_step(t, inst);
    put_word(t, inst->op);
    put_word(t, wj_has_varying_length(t->ir, inst) ? inst->offset : 0);
    put_word(t, inst->index);
    put_wide(t, inst->imm);
}

/* Fetches results that the callee left at the start of its frame. */
static void move_results(translator *t, wj_value call) {
    if (inst_of(t, call)->type == WJ_V128) emit_slot_move(t, result_slot(t, call), t->outgoing, WJ_V128);
    uint32_t from = t->outgoing;
    for (wj_value value = call + 1; inst_of(t, value)->op == WJ_OP_RESULT; value++) {
        if (t->values[value].uses) emit_slot_move(t, result_slot(t, value), from, inst_of(t, value)->type);
        from += wj_type_slots(inst_of(t, value)->type);
    }
}

void select_call(translator *t, wj_value value) {
    const wj_inst *inst = inst_of(t, value);
    if (wj_op_family(inst->op) == WJ_FAMILY_CALL)
        begin_call(t, inst, STEP_CALL);
    else
        begin_perform(t, inst);
    t->call_step = t->steps.count - 1;
    put_word(t, t->outgoing);
    forget_accumulators(t);
    t->outgoing_free_from = t->words.count;
    if (inst->type == WJ_VOID || inst->type == WJ_V128) {
        put_word(t, scratch_slot(t, TEMPORARY));
        move_results(t, value);
        return;
    }
    t->values[value].result_word = t->words.count;
    t->held[INTEGER_BANK] = value;
    put_word(t, result_slot(t, value));
}

/* Terminators. */

static bool is_back(const wj_edge *edge) { return (edge->flags & WJ_EDGE_BACK) != 0; }

static uint32_t new_label(translator *t) {
    WJ_PUSH(&t->arena, t->labels, (label){0});
    return t->labels.count - 1;
}

static void place_label(translator *t, uint32_t index) {
    t->labels.items[index].step = t->steps.count;
    forget_accumulators(t);
}

static void put_label(translator *t, uint32_t index) {
    last_step(t)->flags |= STEP_JUMPS;
    put_word(t, index);
}

/* `edge` is NULL if it has been counted already. */
static void put_probe(translator *t, const wj_edge *edge) { put_word(t, edge ? edge->site : WJ_NONE); }

/* Takes an edge. `next` is the block whose code follows, or WJ_NONE. */
static void emit_edge(translator *t, const wj_edge *edge, bool is_counted, uint32_t next) {
    emit_edge_moves(t, edge);
    if (edge->target == next && !is_back(edge)) return;
    begin_step(t, is_back(edge) ? STEP_REPEAT : STEP_JUMP);
    if (is_back(edge)) {
        put_probe(t, is_counted ? NULL : edge);
        put_word(t, edge->target);
    }
    put_label(t, edge->target);
}

/* The branch step jumps along one edge, and goes on to the code for the other. Best is to jump along an edge that has
 * no moves and does not lead to the next block. Failing that, it jumps to a stub that holds the moves. */
static void select_branch(translator *t, const wj_inst *inst, const wj_edge edges[2], uint32_t next) {
    bool is_direct[2];
    for (int i = 0; i < 2; i++) is_direct[i] = edges[i].target != next && !edge_has_moves(t, &edges[i]);
    bool needs_stub = !is_direct[0] && !is_direct[1];
    int jumping = needs_stub ? edges[0].target != next : !is_direct[0];
    const wj_edge *taken = &edges[jumping];
    const wj_edge *other = &edges[!jumping];
    bool repeats = is_back(taken) && !needs_stub;

    begin_test(t, inst->args[0]);
    if (jumping == 1) negate_test(t);
    last_step(t)->id += (repeats ? STEP_I32_EQ_SS_REPEAT : STEP_I32_EQ_SS_BRANCH) - STEP_I32_EQ_SS;
    last_step(t)->offset = repeats ? inst->offset : WJ_NONE;
    put_probe(t, other);
    put_probe(t, taken);
    if (repeats) put_word(t, taken->target);
    uint32_t target = needs_stub ? new_label(t) : taken->target;
    put_label(t, target);
    emit_edge(t, other, true, needs_stub ? WJ_NONE : next);
    if (!needs_stub) return;
    place_label(t, target);
    emit_edge(t, taken, true, next);
}

/* The label that a switch jumps to for one of its edges. Edges that are alike share a stub. */
static uint32_t case_label(translator *t, const wj_block *block, uint32_t edge_index) {
    const wj_edge *edge = &t->ir->edges[edge_index];
    block_info *target = &t->blocks[edge->target];
    if (target->case_edge - 1 - block->first_edge < block->edge_count) {
        const wj_edge *earlier = &t->ir->edges[target->case_edge - 1];
        if (earlier->first_arg == edge->first_arg && earlier->flags == edge->flags) return target->case_label;
    }
    target->case_edge = edge_index + 1;
    target->case_label = edge->target;
    if (is_back(edge) || edge_has_moves(t, edge)) {
        target->case_label = new_label(t);
        t->labels.items[target->case_label].step = edge_index; /* until the stub is placed */
    }
    return target->case_label;
}

static void select_switch(translator *t, const wj_inst *inst, const wj_block *block) {
    operand index = find_variable(t, inst->args[0], INTEGER_BANK, 0);
    begin_step(t, STEP_SWITCH_S + index.form);
    put_operand(t, index, WJ_I32);
    put_word(t, block->edge_count - 1);
    uint32_t first_stub = t->labels.count;
    for (uint32_t i = block->first_edge; i < block->first_edge + block->edge_count; i++) {
        begin_step(t, STEP_JUMP);
        last_step(t)->flags = STEP_IS_INLINE;
        put_probe(t, &t->ir->edges[i]);
        put_label(t, case_label(t, block, i));
    }
    for (uint32_t stub = first_stub; stub < t->labels.count; stub++) {
        const wj_edge *edge = &t->ir->edges[t->labels.items[stub].step];
        place_label(t, stub);
        emit_edge(t, edge, true, WJ_NONE);
    }
}

static void select_return(translator *t, const wj_inst *inst) {
    const wj_value *results = wj_inst_operands(t->ir, inst);
    if (t->ir->type->result_slots != 1) {
        emit_results(t, results, inst->list.count);
        begin_step(t, STEP_RETURN);
        return;
    }
    operand result = find_operand(t, results[0], INTEGER_BANK);
    begin_step(t, STEP_RETURN_S + result.form);
    put_operand(t, result, WJ_I64);
}

static void select_tail_call(translator *t, const wj_inst *inst) {
    const wj_functype *type = begin_call(t, inst, STEP_TAIL_CALL);
    put_word(t, t->outgoing);
    put_word(t, type->param_slots);
}

/* A call that returns runs on as if there were no catch. For one that throws, the driver looks up a landing. */
static void select_catch(translator *t, const wj_edge edges[2], uint32_t next) {
    bool needs_stub = is_back(&edges[1]) || edge_has_moves(t, &edges[1]);
    uint32_t pad = needs_stub ? new_label(t) : edges[1].target;
    WJ_PUSH(&t->arena, t->catches, (catch_point){t->call_step, pad, edges[1].site});
    emit_edge(t, &edges[0], false, needs_stub ? WJ_NONE : next);
    if (!needs_stub) return;
    place_label(t, pad);
    emit_edge(t, &edges[1], true, next);
}

void select_terminator(translator *t, uint32_t index) {
    const wj_block *block = &t->ir->blocks[index];
    const wj_inst *inst = wj_block_terminator(t->ir, block);
    bool needs_offset = inst->op == WJ_OP_TRAP || (wj_op_describe(inst->op)->effects & WJ_MAY_TRAP);
    for (uint32_t i = 0; i < block->edge_count; i++) needs_offset |= is_back(&t->ir->edges[block->first_edge + i]);
    t->offset = needs_offset ? inst->offset : WJ_NONE;
    switch (inst->op) {
    case WJ_OP_JUMP: emit_edge(t, &t->ir->edges[block->first_edge], false, index + 1); break;
    case WJ_OP_BRANCH: select_branch(t, inst, &t->ir->edges[block->first_edge], index + 1); break;
    case WJ_OP_SWITCH: select_switch(t, inst, block); break;
    case WJ_OP_RETURN: select_return(t, inst); break;
    case WJ_OP_RETURN_CALL:
    case WJ_OP_RETURN_CALL_INDIRECT:
    case WJ_OP_RETURN_CALL_REF: select_tail_call(t, inst); break;
    case WJ_OP_CATCH: select_catch(t, &t->ir->edges[block->first_edge], index + 1); break;
    case WJ_OP_TRAP:
        begin_step(t, STEP_TRAP);
        put_word(t, inst->index);
        break;
    default: refuse(t, "a terminator is unknown to the interpreter");
    }
}
