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
        block_info *target = &t->blocks[edge->target];
        /* Cases of a switch share their arguments, which count once, so that the work is not cases times parameters. */
        if (ir->blocks[edge->target].param_count == 0 || target->counted_args == edge->first_arg + 1) continue;
        target->counted_args = edge->first_arg + 1;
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

static void select_indexed(translator *t, step_id id, wj_value value) {
    begin_step(t, id);
    put_word(t, inst_of(t, value)->index);
    put_result(t, value, INTEGER_BANK);
}

static void select_slot(translator *t, wj_value value) {
    const wj_inst *inst = inst_of(t, value);
    uint32_t home = t->ir->slots[inst->index].home;
    if (inst->op == WJ_OP_SLOT_GET)
        emit_slot_move(t, result_slot(t, value), home, inst->type);
    else
        emit_value_move(t, home, inst->args[0]);
}

static void select_instruction(translator *t, wj_value value) {
    const wj_inst *inst = inst_of(t, value);
    uint32_t op = inst->op;
    wj_family family = wj_op_family(op);
    if (family != WJ_FAMILY_CONSTANT) t->offset = wj_op_describe(op)->effects & WJ_MAY_TRAP ? inst->offset : WJ_NONE;
    switch (family) {
    case WJ_FAMILY_CONSTANT:
        if (t->ir->homes[value] != WJ_NONE) emit_constant(t, t->ir->homes[value], inst);
        return;
    case WJ_FAMILY_PARAMETER: return; /* a result, which select_call has moved */
    case WJ_FAMILY_COPY: select_copy(t, value); return;
    case WJ_FAMILY_SELECT: select_choice(t, value); return;
    case WJ_FAMILY_CONVERSION: (op == WJ_OP_I32_WRAP_I64 ? select_copy : select_numeric)(t, value); return;
    case WJ_FAMILY_ZERO_TEST:
    case WJ_FAMILY_INTEGER_COMPARISON:
    case WJ_FAMILY_FLOAT_COMPARISON:
    case WJ_FAMILY_BIT_COUNT:
    case WJ_FAMILY_INTEGER_ARITHMETIC:
    case WJ_FAMILY_DIVISION:
    case WJ_FAMILY_SHIFT:
    case WJ_FAMILY_HIGH_PRODUCT:
    case WJ_FAMILY_FLOAT_ARITHMETIC: select_numeric(t, value); return;
    case WJ_FAMILY_LOAD:
    case WJ_FAMILY_STORE:
    case WJ_FAMILY_VECTOR_LOAD:
    case WJ_FAMILY_VECTOR_STORE: select_access(t, value); return;
    case WJ_FAMILY_LANES:
    case WJ_FAMILY_NATIVE_VECTOR:
    case WJ_FAMILY_VECTOR_ARITHMETIC: select_vector(t, value); return;
    case WJ_FAMILY_SLOT: select_slot(t, value); return;
    case WJ_FAMILY_GLOBAL: select_global(t, value); return;
    case WJ_FAMILY_ELEMENT: select_table(t, value); return;
    case WJ_FAMILY_PAYLOAD: select_reference(t, value); return;
    case WJ_FAMILY_SIZE: select_indexed(t, op == WJ_OP_TABLE_SIZE ? STEP_TABLE_SIZE : STEP_MEMORY_SIZE, value); return;
    case WJ_FAMILY_REFERENCE:
        if (op == WJ_OP_REF_FUNC)
            select_indexed(t, STEP_REF_FUNC, value);
        else
            select_reference(t, value);
        return;
    case WJ_FAMILY_REFERENCE_TEST:
        (op == WJ_OP_EXCEPTION_IS ? select_reference : op == WJ_OP_REF_TEST ? select_anyref : select_numeric)(t, value);
        return;
    case WJ_FAMILY_FIELD: select_field(t, value); return;
    case WJ_FAMILY_CHECK:
    case WJ_FAMILY_ANYREF:
    case WJ_FAMILY_PROBE: select_anyref(t, value); return;
    case WJ_FAMILY_ALLOCATION:
    case WJ_FAMILY_RUNTIME:
    case WJ_FAMILY_ATOMIC:
    case WJ_FAMILY_CALL: select_call(t, value); return;
    case WJ_FAMILY_NONE:
    case WJ_FAMILY_COUNTER:
    case WJ_FAMILY_TAIL_CALL:
    case WJ_FAMILY_TERMINATOR: break;
    }
    refuse(t, "an operation is unknown to the interpreter");
}

static void select_block(translator *t, uint32_t index) {
    const wj_block *block = &t->ir->blocks[index];
    t->labels.items[index].step = t->steps.count;
    forget_accumulators(t); /* a frame may be taken over here, with nothing but its homes */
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
    t->words.capacity = 3 * ir->inst_count + 2 * MAX_STEP_WORDS;
    t->words.items = WJ_NEW(&t->arena, word, t->words.capacity);
    t->labels.count = ir->block_count;
    t->labels.capacity = ir->block_count + ir->block_count / 4;
    t->labels.items = WJ_NEW_ZEROED(&t->arena, label, t->labels.capacity);
    count_uses(t);
    for (uint32_t i = 0; i < ir->block_count; i++) select_block(t, i);
}
