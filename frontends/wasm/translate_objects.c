/* Translates the instructions on structs, arrays and i31, and the casts; and places the probes of type profiles. */
#include "core/ir/object_ops.h"
#include "frontends/wasm/translator.h"

enum { LONGEST_METHOD_CHAIN = 6 }; /* loads between a receiver and its method */

static wj_value top_value(const wj_translator *t) { return t->stack.items[t->stack.count - 1].value; }

/* Emits an instruction that reads a reference and gives nothing. The stack stays as it is. */
static void emit_on(wj_translator *t, uint32_t op, wj_value reference, uint32_t index, uint32_t imm) {
    wj_inst *inst = wj_emit(t, op, 0, WJ_VOID);
    inst->args[0] = reference;
    inst->index = index;
    inst->imm = imm;
}

void wj_require_reference(wj_translator *t, wj_trap cause) { emit_on(t, WJ_OP_REF_REQUIRE, top_value(t), cause, 0); }

/* The load of an immutable field or element that gave a value, or NULL. */
static const wj_inst *immutable_load(const wj_translator *t, wj_value value) {
    const wj_inst *inst = &t->builder.insts.items[value].inst;
    if (inst->op != WJ_OP_STRUCT_GET && inst->op != WJ_OP_ARRAY_GET) return NULL;
    return t->module->definition.types[inst->index]->fields[inst->imm].is_mutable ? NULL : inst;
}

/* A method is at the end of a chain of such loads, which starts with the table in one of the call's own arguments. */
void wj_probe_receiver(wj_translator *t, uint32_t operand_count) {
    const wj_inst *load = immutable_load(t, top_value(t));
    for (int i = 0; i < LONGEST_METHOD_CHAIN && load; i++, load = immutable_load(t, load->args[0])) {
        for (uint32_t at = t->stack.count - operand_count; load->type == WJ_ANYREF && at < t->stack.count; at++) {
            if (t->stack.items[at].value != load->args[0] || load->op != WJ_OP_STRUCT_GET) continue;
            emit_on(t, WJ_OP_TYPE_PROBE, load->args[0], t->type_site_count++, (uint32_t)load->imm + 1);
            return;
        }
    }
}

/* Whether every reference of its kind has the type, null aside. */
static bool is_top(wj_exact type) { return (type & ~(wj_exact)WJ_EXACT_NON_NULL) == wj_exact_plain(type); }

/* A cast to a final type needs no profile, since it can pass only in one way. */
static void emit_cast(wj_translator *t, uint32_t op, wj_exact type) {
    uint32_t index = wj_exact_index(type);
    wj_value reference = top_value(t);
    if (index != WJ_NONE && wj_exact_plain(type) == WJ_ANYREF && t->module->definition.types[index]->is_open)
        emit_on(t, WJ_OP_TYPE_PROBE, reference, t->type_site_count++, 0);
    wj_inst *inst = wj_emit(t, op, 0, op == WJ_OP_REF_TEST ? WJ_I32 : WJ_VOID);
    inst->args[0] = reference;
    inst->index = index == WJ_NONE ? 0 : index;
    inst->imm =
        (type & WJ_EXACT_NON_NULL ? 0 : WJ_CAST_NULL) | (index == WJ_NONE ? wj_exact_forms(type) : WJ_CAST_DEFINED);
}

void wj_test_reference(wj_translator *t, wj_exact type) {
    wj_value reference = top_value(t);
    if (!is_top(type)) {
        emit_cast(t, WJ_OP_REF_TEST, type);
    } else if (type & WJ_EXACT_NON_NULL) {
        wj_emit(t, WJ_OP_REF_IS_NULL, 0, WJ_I32)->args[0] = reference;
        wj_emit(t, WJ_OP_I32_EQZ, 1, WJ_I32);
    } else {
        wj_emit(t, WJ_OP_I32_CONST, 0, WJ_I32)->imm = 1;
    }
}

/* The result takes the place of the reference, and so its home. */
static void translate_test(wj_translator *t, wj_exact type) {
    wj_test_reference(t, type);
    wj_value result = wj_pop_value(t);
    t->stack.count--;
    t->builder.insts.items[result].home = wj_next_home(t);
    wj_push_operand(t, result, WJ_I32, WJ_NONE);
}

static void translate_cast(wj_translator *t, wj_exact type) {
    if (!is_top(type))
        emit_cast(t, WJ_OP_REF_CAST, type);
    else if (type & WJ_EXACT_NON_NULL)
        wj_require_reference(t, WJ_TRAP_CAST_FAILURE);
}

static void translate_typed(wj_translator *t, const wj_instruction *instruction) {
    uint32_t op = instruction->op, imm = (uint32_t)instruction->imm;
    const wj_deftype *type = t->module->definition.types[instruction->index];
    uint32_t count = wj_object_operand_count(op, type, imm);
    char letter = wj_object_letter(op, count, count);
    wj_type result = letter == 'f' ? wj_object_field(op, type, imm, 0)->type : letter == 'o' ? WJ_ANYREF : WJ_VOID;
    wj_inst *inst = NULL;
    if (wj_op_has_list(op)) {
        uint32_t first = wj_list_operands(t, count);
        t->stack.count -= count;
        inst = wj_emit(t, op, 0, result);
        inst->list.first = first;
        inst->list.count = count;
    } else {
        inst = wj_emit(t, op, count, result);
    }
    inst->index = instruction->index;
    inst->imm = imm;
}

void wj_translate_object(wj_translator *t, const wj_instruction *instruction) {
    uint32_t op = instruction->op;
    switch (op) {
    case WJ_OP_REF_TEST: translate_test(t, instruction->type); break;
    case WJ_OP_REF_CAST: translate_cast(t, instruction->type); break;
    case WJ_OP_REF_EQ: wj_emit(t, op, 2, WJ_I32); break;
    case WJ_OP_ARRAY_LEN: wj_emit(t, op, 1, WJ_I32); break;
    case WJ_OP_REF_I31:
    case WJ_OP_ANY_CONVERT_EXTERN: wj_emit(t, op, 1, WJ_ANYREF); break;
    case WJ_OP_EXTERN_CONVERT_ANY: wj_emit(t, op, 1, WJ_EXTERNREF); break;
    case WJ_OP_I31_GET_S:
    case WJ_OP_I31_GET_U:
        wj_require_reference(t, WJ_TRAP_NULL_I31);
        wj_emit(t, op, 1, WJ_I32);
        break;
    default: translate_typed(t, instruction);
    }
}
