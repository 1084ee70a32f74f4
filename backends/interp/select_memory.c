/* Selects steps for loads and stores, and for globals, tables and what references point to. */
#include "operands.h"

/* How a load or store is done: by a scalar step, and for most vector ones a vector operation after or before it. */
typedef struct access {
    uint16_t first_step;
    uint16_t vector_op;
} access;

static inline access access_of(uint32_t op) {
    switch (op) {
    case WJ_OP_I32_LOAD8_U:
    case WJ_OP_I64_LOAD8_U: return (access){STEP_LOAD_U8_S, 0};
    case WJ_OP_I32_LOAD8_S:
    case WJ_OP_I64_LOAD8_S: return (access){STEP_LOAD_S8_S, 0};
    case WJ_OP_I32_LOAD16_U:
    case WJ_OP_I64_LOAD16_U: return (access){STEP_LOAD_U16_S, 0};
    case WJ_OP_I32_LOAD16_S:
    case WJ_OP_I64_LOAD16_S: return (access){STEP_LOAD_S16_S, 0};
    case WJ_OP_I32_LOAD:
    case WJ_OP_I64_LOAD32_U: return (access){STEP_LOAD_U32_S, 0};
    case WJ_OP_I64_LOAD32_S: return (access){STEP_LOAD_S32_S, 0};
    case WJ_OP_I64_LOAD: return (access){STEP_LOAD_U64_S, 0};
    case WJ_OP_F32_LOAD: return (access){STEP_LOAD_F32_S, 0};
    case WJ_OP_F64_LOAD: return (access){STEP_LOAD_F64_S, 0};
    case WJ_OP_I32_STORE8:
    case WJ_OP_I64_STORE8: return (access){STEP_STORE_U8_SS, 0};
    case WJ_OP_I32_STORE16:
    case WJ_OP_I64_STORE16: return (access){STEP_STORE_U16_SS, 0};
    case WJ_OP_I32_STORE:
    case WJ_OP_I64_STORE32: return (access){STEP_STORE_U32_SS, 0};
    case WJ_OP_I64_STORE: return (access){STEP_STORE_U64_SS, 0};
    case WJ_OP_F32_STORE: return (access){STEP_STORE_F32_SS, 0};
    case WJ_OP_F64_STORE: return (access){STEP_STORE_F64_SS, 0};
    case WJ_OP_V128_LOAD: return (access){STEP_LOAD_VECTOR_S, 0};
    case WJ_OP_V128_STORE: return (access){STEP_STORE_VECTOR_S, 0};
    case WJ_OP_V128_LOAD8X8_S: return (access){STEP_LOAD_U64_S, WJ_OP_I16X8_EXTEND_LOW_I8X16_S};
    case WJ_OP_V128_LOAD8X8_U: return (access){STEP_LOAD_U64_S, WJ_OP_I16X8_EXTEND_LOW_I8X16_U};
    case WJ_OP_V128_LOAD16X4_S: return (access){STEP_LOAD_U64_S, WJ_OP_I32X4_EXTEND_LOW_I16X8_S};
    case WJ_OP_V128_LOAD16X4_U: return (access){STEP_LOAD_U64_S, WJ_OP_I32X4_EXTEND_LOW_I16X8_U};
    case WJ_OP_V128_LOAD32X2_S: return (access){STEP_LOAD_U64_S, WJ_OP_I64X2_EXTEND_LOW_I32X4_S};
    case WJ_OP_V128_LOAD32X2_U: return (access){STEP_LOAD_U64_S, WJ_OP_I64X2_EXTEND_LOW_I32X4_U};
    case WJ_OP_V128_LOAD8_SPLAT: return (access){STEP_LOAD_U8_S, WJ_OP_I8X16_SPLAT};
    case WJ_OP_V128_LOAD16_SPLAT: return (access){STEP_LOAD_U16_S, WJ_OP_I16X8_SPLAT};
    case WJ_OP_V128_LOAD32_SPLAT: return (access){STEP_LOAD_U32_S, WJ_OP_I32X4_SPLAT};
    case WJ_OP_V128_LOAD64_SPLAT: return (access){STEP_LOAD_U64_S, WJ_OP_I64X2_SPLAT};
    case WJ_OP_V128_LOAD32_ZERO: return (access){STEP_LOAD_U32_S, WJ_OP_I64X2_REPLACE_LANE};
    case WJ_OP_V128_LOAD64_ZERO: return (access){STEP_LOAD_U64_S, WJ_OP_I64X2_REPLACE_LANE};
    case WJ_OP_V128_LOAD8_LANE: return (access){STEP_LOAD_U8_S, WJ_OP_I8X16_REPLACE_LANE};
    case WJ_OP_V128_LOAD16_LANE: return (access){STEP_LOAD_U16_S, WJ_OP_I16X8_REPLACE_LANE};
    case WJ_OP_V128_LOAD32_LANE: return (access){STEP_LOAD_U32_S, WJ_OP_I32X4_REPLACE_LANE};
    case WJ_OP_V128_LOAD64_LANE: return (access){STEP_LOAD_U64_S, WJ_OP_I64X2_REPLACE_LANE};
    case WJ_OP_V128_STORE8_LANE: return (access){STEP_STORE_U8_SS, WJ_OP_I8X16_EXTRACT_LANE_U};
    case WJ_OP_V128_STORE16_LANE: return (access){STEP_STORE_U16_SS, WJ_OP_I16X8_EXTRACT_LANE_U};
    case WJ_OP_V128_STORE32_LANE: return (access){STEP_STORE_U32_SS, WJ_OP_I32X4_EXTRACT_LANE};
    case WJ_OP_V128_STORE64_LANE: return (access){STEP_STORE_U64_SS, WJ_OP_I64X2_EXTRACT_LANE};
    default: return (access){0, 0};
    }
}

static uint32_t width_of(const wj_inst *inst) { return wj_op_table[inst->op].bytes; }

/* Whether the access needs NARROW_MEMORY. That reads the size afresh, which another thread may have changed. */
static inline bool is_far(const translator *t, const wj_inst *inst) {
    return inst->index != 0 || inst->imm > UINT32_MAX - width_of(inst) || inst_of(t, inst->args[0])->type != WJ_I32 ||
           t->request->module->memories[0].is_shared;
}

static operand narrow_memory(translator *t, const wj_inst *inst) {
    uint32_t slot = find_slot(t, inst->args[0], 0);
    begin_step(t, STEP_NARROW_MEMORY);
    put_word(t, inst->index);
    put_word(t, slot);
    put_position_width(t, inst->args[0]);
    put_wide(t, inst->imm);
    put_word(t, width_of(inst));
    return (operand){IMMEDIATE, 0};
}

static inline operand find_address(translator *t, const wj_inst *inst) {
    return is_far(t, inst) ? narrow_memory(t, inst) : find_operand(t, inst->args[0], INTEGER_BANK);
}

static inline void begin_access(translator *t, uint32_t id, const wj_inst *inst, operand address) {
    begin_step(t, id);
    put_operand(t, address, WJ_I32);
    put_word(t, (is_far(t, inst) ? 0 : (word)inst->imm) + width_of(inst) - 1);
}

static void select_vector_load(translator *t, wj_value value, access how) {
    const wj_inst *inst = inst_of(t, value);
    operand address = find_address(t, inst);
    if (!how.vector_op) {
        begin_access(t, how.first_step + address.form, inst, address);
        put_word(t, result_slot(t, value));
        return;
    }
    uint32_t loaded = scratch_slot(t, TEMPORARY);
    begin_access(t, how.first_step + KEEPS * address.form + 1, inst, address);
    put_word(t, loaded);
    uint32_t inputs[3] = {loaded, loaded, 0};
    if (inst->args[1] != WJ_NONE) {
        inputs[0] = find_slot(t, inst->args[1], 1);
    } else if (how.vector_op == WJ_OP_I64X2_REPLACE_LANE) {
        inputs[0] = scratch_slot(t, 1);
        emit_constant(t, inputs[0] + 1, &(wj_inst){.type = WJ_I64});
    }
    emit_vector(t, how.vector_op, inputs, inst->lane, result_slot(t, value));
}

static void select_vector_store(translator *t, const wj_inst *inst, access how) {
    uint32_t stored = find_slot(t, inst->args[1], 1);
    if (how.vector_op) {
        emit_vector(t, how.vector_op, (uint32_t[3]){stored}, inst->lane, scratch_slot(t, TEMPORARY));
        stored = scratch_slot(t, TEMPORARY);
    }
    operand address = find_address(t, inst);
    begin_access(t, how.first_step + address.form, inst, address);
    put_word(t, stored);
}

static void select_store(translator *t, const wj_inst *inst, access how) {
    operand stored = find_operand(t, inst->args[1], bank_of(inst_of(t, inst->args[1])->type));
    operand address = find_address(t, inst);
    begin_access(t, how.first_step + address.form + 3 * stored.form, inst, address);
    put_operand(t, stored, width_of(inst) == 8 ? WJ_I64 : WJ_I32);
}

void select_access(translator *t, wj_value value) {
    const wj_inst *inst = inst_of(t, value);
    access how = access_of(inst->op);
    if (!how.first_step) refuse(t, "a load or store is unknown to the interpreter");
    wj_family family = wj_op_family(inst->op);
    if (family == WJ_FAMILY_VECTOR_LOAD) {
        select_vector_load(t, value, how);
    } else if (family == WJ_FAMILY_VECTOR_STORE) {
        select_vector_store(t, inst, how);
    } else if (family == WJ_FAMILY_STORE) {
        select_store(t, inst, how);
    } else {
        operand address = find_address(t, inst);
        begin_access(t, how.first_step + KEEPS * address.form, inst, address);
        put_result(t, value, bank_of(inst->type));
    }
    if (is_far(t, inst)) begin_step(t, STEP_RESTORE_MEMORY);
}

void select_global(translator *t, wj_value value) {
    const wj_inst *inst = inst_of(t, value);
    bool is_vector = t->request->module->globals[inst->index].type == WJ_V128;
    if (inst->op == WJ_OP_GLOBAL_SET) {
        operand stored =
            is_vector ? in_slot(find_slot(t, inst->args[0], 0)) : find_operand(t, inst->args[0], INTEGER_BANK);
        begin_step(t, is_vector ? STEP_GLOBAL_SET_VECTOR : STEP_GLOBAL_SET_S + stored.form);
        put_word(t, inst->index);
        put_operand(t, stored, WJ_I64);
        return;
    }
    begin_step(t, is_vector ? STEP_GLOBAL_GET_VECTOR : STEP_GLOBAL_GET);
    put_word(t, inst->index);
    if (is_vector)
        put_word(t, result_slot(t, value));
    else
        put_result(t, value, INTEGER_BANK);
}

void select_table(translator *t, wj_value value) {
    const wj_inst *inst = inst_of(t, value);
    bool sets = inst->op == WJ_OP_TABLE_SET;
    uint32_t position = find_slot(t, inst->args[0], 0);
    uint32_t stored = sets ? find_slot(t, inst->args[1], 1) : WJ_NONE;
    begin_step(t, sets ? STEP_TABLE_SET : STEP_TABLE_GET);
    put_word(t, inst->index);
    put_word(t, position);
    put_position_width(t, inst->args[0]);
    if (sets)
        put_word(t, stored);
    else
        put_result(t, value, INTEGER_BANK);
}

void select_reference(translator *t, wj_value value) {
    const wj_inst *inst = inst_of(t, value);
    uint32_t reference = find_slot(t, inst->args[0], 0);
    if (inst->op == WJ_OP_REF_AS_NON_NULL || inst->op == WJ_OP_EXCEPTION_IS) {
        begin_step(t, inst->op == WJ_OP_EXCEPTION_IS ? STEP_EXCEPTION_IS : STEP_REF_AS_NON_NULL);
        put_word(t, reference);
        if (inst->op == WJ_OP_EXCEPTION_IS) put_word(t, inst->index);
        put_result(t, value, INTEGER_BANK);
        return;
    }
    bool sets = inst->op == WJ_OP_EXCEPTION_SET;
    uint32_t slot = sets ? find_slot(t, inst->args[1], 1) : result_slot(t, value);
    begin_step(t, sets ? STEP_EXCEPTION_SET : STEP_EXCEPTION_GET);
    put_word(t, reference);
    put_word(t, inst->index);
    put_word(t, slot);
    put_word(t, wj_type_slots(inst_of(t, sets ? inst->args[1] : value)->type));
}
