/* Counts uses, lays out the frame, and selects steps for each instruction in turn. */
#include "operands.h"
#include "vector.h"

void refuse(translator *t, const char *reason) {
    t->refusal = reason;
    wj_arena_abandon(&t->arena);
}

static void count_uses(translator *t) {
    const wj_ir *ir = t->ir;
    for (uint32_t i = 0; i < ir->inst_count; i++) {
        const wj_inst *inst = &ir->insts[i];
        const wj_value *operands = wj_inst_operands(ir, inst);
        uint32_t most = wj_op_has_list(inst->op) ? inst->list.count : 3;
        for (uint32_t j = 0; j < most && operands[j] != WJ_NONE; j++) t->values[operands[j]].uses++;
    }
    for (uint32_t i = 0; i < ir->edge_count; i++) {
        const wj_edge *edge = &ir->edges[i];
        t->blocks[edge->target].predecessors++;
        for (uint32_t j = 0; j < ir->blocks[edge->target].param_count; j++)
            t->values[ir->operands[edge->first_arg + j]].uses++;
    }
}

/* Whether the only use of `value` comes before any slot is written. */
static bool is_used_at_once(const translator *t, wj_value value) {
    enum { CONSTANTS_SKIPPED = 2 };
    if (t->values[value].uses != 1) return false;
    for (wj_value next = value + 1; next <= value + 1 + CONSTANTS_SKIPPED; next++) {
        const wj_inst *inst = inst_of(t, next);
        if (wj_inst_is_constant(inst) && t->ir->homes[next] == WJ_NONE) continue;
        return !wj_op_has_list(inst->op) &&
               (inst->args[0] == value || inst->args[1] == value || inst->args[2] == value);
    }
    return false;
}

/* Serves i32.wrap_i64 too, since nothing reads the upper half of an i32. */
static void select_copy(translator *t, wj_value value) {
    wj_value source = inst_of(t, value)->args[0];
    uint32_t from = home_of(t, source);
    if (is_pending(t, source)) {
        emit_value_move(t, result_slot(t, value), source);
        t->values[value].result_word = t->values[source].result_word;
        t->fresh = value;
    } else if (from != WJ_NONE && is_used_at_once(t, value)) {
        t->values[value].alias = from + 1;
    } else {
        emit_value_move(t, result_slot(t, value), source);
    }
    for (int i = 0; i < BANK_COUNT; i++) {
        if (t->held[i] == source) t->held[i] = value;
    }
}

void emit_vector(translator *t, uint32_t op, const uint32_t inputs[3], uint32_t lane, uint32_t result) {
    vector_function function = interp_vector_function(op);
    if (!function) refuse(t, "a vector operation is unknown to the interpreter");
    begin_step(t, STEP_VECTOR);
    put_pointer(t, (const void *)function);
    for (int i = 0; i < 3; i++) put_word(t, inputs[i]);
    put_word(t, lane);
    put_word(t, result);
    forget_accumulators(t);
}

static void select_vector(translator *t, wj_value value) {
    const wj_inst *inst = inst_of(t, value);
    uint32_t inputs[3] = {0};
    for (uint32_t i = 0; i < wj_inst_operand_count(inst); i++) inputs[i] = find_slot(t, inst->args[i], i);
    if (inst->op == WJ_OP_I8X16_SHUFFLE) {
        inputs[2] = scratch_slot(t, 2);
        emit_constant(t, inputs[2], inst);
    }
    emit_vector(t, inst->op, inputs, inst->lane, result_slot(t, value));
}

static void select_choice(translator *t, wj_value value) {
    const wj_inst *inst = inst_of(t, value);
    if (inst->type == WJ_V128) {
        select_vector(t, value);
        return;
    }
    operand condition = find_variable(t, inst->args[2], INTEGER_BANK, 0);
    operand if_true = find_stored(t, inst->args[0]);
    operand if_false = find_stored(t, inst->args[1]);
    uint32_t forms = (if_true.form == IMMEDIATE) + 2 * (if_false.form == IMMEDIATE) + 4 * condition.form;
    begin_step(t, STEP_SELECT_SSS + KEEPS * forms);
    put_operand(t, if_true, WJ_I64);
    put_operand(t, if_false, WJ_I64);
    put_operand(t, condition, WJ_I32);
    put_result(t, value, INTEGER_BANK);
}

static void select_by_kind(translator *t, wj_value value, const wj_op_info *info) {
    const wj_inst *inst = inst_of(t, value);
    if (info->effects & (WJ_RUNS_CODE | WJ_BY_CORE))
        select_call(t, value);
    else if (info->immediate == WJ_IMMEDIATE_ADDRESS || info->immediate == WJ_IMMEDIATE_ADDRESS_LANE)
        select_access(t, value);
    else if (inst->op >= WJ_OP_FIRST_VECTOR)
        select_vector(t, value);
    else
        select_numeric(t, value);
}

static void select_indexed(translator *t, step_id id, wj_value value) {
    begin_step(t, id);
    put_word(t, inst_of(t, value)->index);
    put_result(t, value, INTEGER_BANK);
}

static void select_instruction(translator *t, wj_value value) {
    const wj_inst *inst = inst_of(t, value);
    if (wj_inst_is_constant(inst)) {
        if (t->ir->homes[value] != WJ_NONE) emit_constant(t, t->ir->homes[value], inst);
        return;
    }
    const wj_op_info *info = wj_op_describe(inst->op);
    t->offset = info->effects & WJ_MAY_TRAP ? inst->offset : WJ_NONE;
    switch (inst->op) {
    case WJ_OP_RESULT: break; /* select_call has moved it */
    case WJ_OP_COPY:
    case WJ_OP_I32_WRAP_I64: select_copy(t, value); break;
    case WJ_OP_SELECT: select_choice(t, value); break;
    case WJ_OP_SLOT_GET: emit_slot_move(t, result_slot(t, value), t->ir->slots[inst->index].home, inst->type); break;
    case WJ_OP_SLOT_SET: emit_value_move(t, t->ir->slots[inst->index].home, inst->args[0]); break;
    case WJ_OP_GLOBAL_GET:
    case WJ_OP_GLOBAL_SET: select_global(t, value); break;
    case WJ_OP_TABLE_GET:
    case WJ_OP_TABLE_SET: select_table(t, value); break;
    case WJ_OP_TABLE_SIZE: select_indexed(t, STEP_TABLE_SIZE, value); break;
    case WJ_OP_MEMORY_SIZE: select_indexed(t, STEP_MEMORY_SIZE, value); break;
    case WJ_OP_REF_FUNC: select_indexed(t, STEP_REF_FUNC, value); break;
    case WJ_OP_REF_AS_NON_NULL:
    case WJ_OP_EXCEPTION_IS:
    case WJ_OP_EXCEPTION_GET:
    case WJ_OP_EXCEPTION_SET: select_reference(t, value); break;
    default: select_by_kind(t, value, info);
    }
}

static void select_block(translator *t, uint32_t index) {
    const wj_block *block = &t->ir->blocks[index];
    label *start = &t->labels.items[index];
    start->step = t->steps.count;
    if (start->is_used || t->blocks[index].predecessors != 1 || !t->falls_through) forget_accumulators(t);
    t->fresh = WJ_NONE;
    t->outgoing_free_from = t->words.count;
    wj_value terminator = block->first_inst + block->inst_count - 1;
    for (wj_value value = block->first_inst + block->param_count; value < terminator; value++)
        select_instruction(t, value);
    select_terminator(t, index);
}

void select_steps(translator *t) {
    const wj_ir *ir = t->ir;
    t->scratch = ir->home_count > ir->type->result_slots ? ir->home_count : ir->type->result_slots;
    t->outgoing = t->scratch + SCRATCH_SLOTS + HEADER_SLOTS;
    t->frame_size = t->scratch + SCRATCH_SLOTS;
    t->values = WJ_NEW_ZEROED(&t->arena, value_info, ir->inst_count);
    t->blocks = WJ_NEW_ZEROED(&t->arena, block_info, ir->block_count);
    t->slot_states = WJ_NEW_ZEROED(&t->arena, slot_state, t->outgoing);
    /* Enough as a rule, so that the arrays seldom move. */
    t->steps.capacity = ir->inst_count + ir->inst_count / 4;
    t->steps.items = WJ_NEW(&t->arena, step, t->steps.capacity);
    t->words.capacity = (PROBES ? 4 : 3) * ir->inst_count + 2 * MAX_STEP_WORDS;
    t->words.items = WJ_NEW(&t->arena, word, t->words.capacity);
    t->labels.count = ir->block_count;
    t->labels.capacity = ir->block_count + ir->block_count / 4;
    t->labels.items = WJ_NEW_ZEROED(&t->arena, label, t->labels.capacity);
    count_uses(t);
    for (uint32_t i = 0; i < ir->block_count; i++) select_block(t, i);
}
