/* Selects steps for structs, arrays, i31 and casts. */
#include "operands.h"

static const wj_deftype *type_named(const translator *t, const wj_inst *inst) {
    return t->request->module->types[inst->index];
}

void begin_perform_step(translator *t, const wj_inst *inst) {
    const wj_deftype *type = inst->op == WJ_OP_STRUCT_NEW ? type_named(t, inst) : NULL;
    bool is_plain = type && type->size <= WJ_SMALL_OBJECT;
    for (uint32_t i = 0; is_plain && i < type->field_count; i++) is_plain = type->fields[i].type != WJ_V128;
    begin_step(t, is_plain ? STEP_STRUCT_NEW : STEP_PERFORM);
    if (is_plain) put_pointer(t, type);
}

/* The position of its steps among those of FIELD_KINDS in steps.def. */
static uint32_t kind_of_get(const wj_inst *inst, const wj_field *field) {
    bool is_signed = inst->op == WJ_OP_STRUCT_GET_S || inst->op == WJ_OP_ARRAY_GET_S;
    return field->bytes <= 2 ? 2 * (field->bytes - 1U) + is_signed : field->bytes == 4 ? 4 : 5;
}

static void finish_get(translator *t, wj_value value) {
    if (inst_of(t, value)->type == WJ_V128)
        put_word(t, result_slot(t, value));
    else
        put_result(t, value, INTEGER_BANK);
}

static void select_struct_get(translator *t, wj_value value, const wj_field *field) {
    const wj_inst *inst = inst_of(t, value);
    bool is_vector = inst->type == WJ_V128;
    operand object =
        is_vector ? in_slot(find_slot(t, inst->args[0], 0)) : find_variable(t, inst->args[0], INTEGER_BANK, 0);
    begin_step(t, is_vector ? STEP_STRUCT_GET_VECTOR
                            : STEP_STRUCT_GET_U8_S + KEEPS * (2 * kind_of_get(inst, field) + object.form));
    put_operand(t, object, WJ_I64);
    put_word(t, field->offset);
    finish_get(t, value);
}

static void select_array_get(translator *t, wj_value value, const wj_field *field) {
    const wj_inst *inst = inst_of(t, value);
    uint32_t array = find_slot(t, inst->args[0], 0), position = find_slot(t, inst->args[1], 1);
    begin_step(t, inst->type == WJ_V128 ? STEP_ARRAY_GET_VECTOR : STEP_ARRAY_GET_U8 + KEEPS * kind_of_get(inst, field));
    put_word(t, array);
    put_word(t, position);
    finish_get(t, value);
}

static void select_set(translator *t, const wj_inst *inst, const wj_field *field) {
    bool is_array = inst->op == WJ_OP_ARRAY_SET;
    uint32_t object = find_slot(t, inst->args[0], 0);
    uint32_t place = is_array ? find_slot(t, inst->args[1], 1) : field->offset;
    uint32_t stored = find_slot(t, inst->args[1 + is_array], 2);
    if (wj_type_is_traced(field->type)) {
        begin_step(t, STEP_BARRIER);
        put_word(t, object);
        forget_accumulators(t);
    }
    begin_step(t, is_array ? STEP_ARRAY_SET : STEP_STRUCT_SET);
    put_word(t, field->bytes);
    put_word(t, object);
    put_word(t, place);
    put_word(t, stored);
}

static void begin_with_slot(translator *t, step_id id, wj_value first) {
    uint32_t slot = find_slot(t, first, 0);
    begin_step(t, id);
    put_word(t, slot);
}

static void select_unary(translator *t, step_id id, wj_value value) {
    begin_with_slot(t, id, inst_of(t, value)->args[0]);
    put_result(t, value, INTEGER_BANK);
}

void select_field(translator *t, wj_value value) {
    const wj_inst *inst = inst_of(t, value);
    if (inst->op == WJ_OP_ARRAY_LEN) {
        select_unary(t, STEP_ARRAY_LEN, value);
        return;
    }
    const wj_field *field = &type_named(t, inst)->fields[inst->imm];
    if (inst->type == WJ_VOID)
        select_set(t, inst, field);
    else if (type_named(t, inst)->form == WJ_FORM_STRUCT)
        select_struct_get(t, value, field);
    else
        select_array_get(t, value, field);
}

static void begin_with_immediates(translator *t, step_id id, const wj_inst *inst) {
    begin_with_slot(t, id, inst->args[0]);
    if (id != STEP_TYPE_PROBE) put_word(t, inst_of(t, inst->args[0])->type);
    put_word(t, inst->index);
    put_word(t, (word)inst->imm);
}

void select_anyref(translator *t, wj_value value) {
    const wj_inst *inst = inst_of(t, value);
    switch (inst->op) {
    case WJ_OP_REF_I31: select_unary(t, STEP_REF_I31, value); break;
    case WJ_OP_I31_GET_S: select_unary(t, STEP_I31_GET_S, value); break;
    case WJ_OP_I31_GET_U: select_unary(t, STEP_I31_GET_U, value); break;
    case WJ_OP_REF_CAST: begin_with_immediates(t, STEP_REF_CAST, inst); break;
    case WJ_OP_REF_TEST:
        begin_with_immediates(t, STEP_REF_TEST, inst);
        put_result(t, value, INTEGER_BANK);
        break;
    case WJ_OP_REF_REQUIRE:
        begin_with_slot(t, STEP_REF_REQUIRE, inst->args[0]);
        put_word(t, inst->index);
        break;
    case WJ_OP_TYPE_PROBE:
        begin_with_immediates(t, STEP_TYPE_PROBE, inst);
        forget_accumulators(t);
        break;
    default: refuse(t, "an operation is unknown to the interpreter");
    }
}
