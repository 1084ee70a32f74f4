/* Verifies each instruction's immediates, and the types of its operands, its result and its edges' arguments. */
#include "core/ir/address.h"
#include "core/ir/calls.h"
#include "core/ir/object_ops.h"
#include "core/ir/verifier.h"

static wj_type type_of(const wj_verifier *v, wj_value value) { return v->ir->insts[value].type; }

static wj_type operand_type(const wj_verifier *v, uint32_t index, uint32_t position) {
    return type_of(v, wj_inst_operands(v->ir, &v->ir->insts[index])[position]);
}

static void expect_count(wj_verifier *v, uint32_t index, uint32_t count) {
    uint32_t found = wj_inst_operand_count(&v->ir->insts[index]);
    if (found != count) wj_verifier_reject(v, index, "it has %u operands, but takes %u", found, count);
}

static void expect_operand(wj_verifier *v, uint32_t index, uint32_t position, wj_type type) {
    wj_type found = operand_type(v, index, position);
    if (found != type)
        wj_verifier_reject(v, index, "operand %u is %s, but must be %s", position, wj_type_name(found),
                           wj_type_name(type));
}

static void expect_result(wj_verifier *v, uint32_t index, wj_type type) {
    if (type_of(v, index) != type)
        wj_verifier_reject(v, index, "its type is %s, but must be %s", wj_type_name(type_of(v, index)),
                           wj_type_name(type));
}

static void expect_value(wj_verifier *v, uint32_t index) {
    if (type_of(v, index) == WJ_VOID) wj_verifier_reject(v, index, "it must have a type");
}

static void expect_below(wj_verifier *v, uint32_t index, const char *what, uint64_t number, uint64_t count) {
    if (number >= count) wj_verifier_reject(v, index, "there is no %s %llu", what, (unsigned long long)number);
}

static void check_module_indices(wj_verifier *v, uint32_t index) {
    const wj_inst *inst = &v->ir->insts[index];
    const wj_module_info *module = v->module;
    uint32_t op = inst->op, immediate = wj_op_describe(op)->immediate;
    if (immediate == WJ_IMMEDIATE_MEMORY || immediate == WJ_IMMEDIATE_ADDRESS ||
        immediate == WJ_IMMEDIATE_ADDRESS_LANE || op == WJ_OP_MEMORY_COPY)
        expect_below(v, index, "memory", inst->index, module->memory_count);
    if (op == WJ_OP_MEMORY_COPY || op == WJ_OP_MEMORY_INIT)
        expect_below(v, index, "memory", inst->imm, module->memory_count);
    if (immediate == WJ_IMMEDIATE_TABLE || op == WJ_OP_TABLE_COPY)
        expect_below(v, index, "table", inst->index, module->table_count);
    if (op == WJ_OP_TABLE_COPY || op == WJ_OP_TABLE_INIT || op == WJ_OP_TABLE_HOLDS || wj_op_calls_through_table(op))
        expect_below(v, index, "table", inst->imm, module->table_count);
    if (op == WJ_OP_CALL || op == WJ_OP_RETURN_CALL || op == WJ_OP_FUNC_IS || op == WJ_OP_REF_FUNC ||
        op == WJ_OP_TABLE_HOLDS || op == WJ_OP_LEAVE || op == WJ_OP_FINISH)
        expect_below(v, index, "function", inst->index, module->function_count);
    if (op == WJ_OP_GLOBAL_GET || op == WJ_OP_GLOBAL_SET)
        expect_below(v, index, "global", inst->index, module->global_count);
    bool names_type = (op == WJ_OP_REF_TEST || op == WJ_OP_REF_CAST) && inst->imm & WJ_CAST_DEFINED;
    if (wj_op_has_call_site(op) || names_type || wj_op_names_object_type(op))
        expect_below(v, index, "type", inst->index, module->type_count);
    if (op == WJ_OP_OBJECT_CONST) expect_below(v, index, "constant object", inst->index, module->constant_count);
}

static void check_immediates(wj_verifier *v, uint32_t index) {
    const wj_inst *inst = &v->ir->insts[index];
    const wj_op_info *info = wj_op_describe(inst->op);
    uint32_t kind = info->immediate;
    bool has_lane = kind == WJ_IMMEDIATE_LANE || kind == WJ_IMMEDIATE_ADDRESS_LANE;
    bool has_offset = kind == WJ_IMMEDIATE_ADDRESS || kind == WJ_IMMEDIATE_ADDRESS_LANE;
    bool has_index = kind != WJ_IMMEDIATE_NONE && kind != WJ_IMMEDIATE_BITS && kind != WJ_IMMEDIATE_LANE;
    bool has_imm = has_offset || kind == WJ_IMMEDIATE_BITS || kind == WJ_IMMEDIATE_INDEX_PAIR;
    if ((inst->lane && !has_lane) || (inst->index && !has_index) || (inst->imm && !has_imm))
        wj_verifier_reject(v, index, "an unused immediate is not 0");
    bool is_wide = has_offset && inst->args[0] != WJ_NONE && operand_type(v, index, 0) == WJ_I64;
    is_wide |= inst->op == WJ_OP_HOOK;
    if (inst->imm > UINT32_MAX && !is_wide && inst->op != WJ_OP_I64_CONST && inst->op != WJ_OP_F64_CONST)
        wj_verifier_reject(v, index, "its immediate does not fit 32 bits");
    if (has_lane) expect_below(v, index, "lane", inst->lane, sizeof(wj_v128) / info->bytes);
    if (kind == WJ_IMMEDIATE_VECTOR) expect_below(v, index, "vector", inst->index, v->ir->vector_count);
    if (inst->op == WJ_OP_I8X16_SHUFFLE)
        for (size_t i = 0; i < sizeof(wj_v128); i++)
            expect_below(v, index, "lane", v->ir->vectors[inst->index].u8[i], 2 * sizeof(wj_v128));
    if (inst->op == WJ_OP_SLOT_GET || inst->op == WJ_OP_SLOT_SET)
        expect_below(v, index, "slot", inst->index, v->ir->slot_count);
    bool names_trap = inst->op == WJ_OP_TRAP || inst->op == WJ_OP_REF_REQUIRE;
    if (names_trap && (inst->index == WJ_TRAP_NONE || inst->index > WJ_TRAP_UNSHARED_WAIT))
        wj_verifier_reject(v, index, "there is no trap %u", inst->index);
    if (wj_op_has_call_site(inst->op) && inst->list.site != WJ_NONE)
        expect_below(v, index, "call site", inst->list.site, v->ir->call_site_count);
    if (v->module) check_module_indices(v, index);
}

static wj_type address_type(const wj_verifier *v, wj_address_owners owners, wj_type found) {
    const wj_module_info *module = v->module;
    if (!module) return found == WJ_I64 ? WJ_I64 : WJ_I32;
    bool is_64 = owners.are_tables
                     ? module->tables[owners.first].limits.is_64 && module->tables[owners.second].limits.is_64
                     : module->memories[owners.first].is_64 && module->memories[owners.second].is_64;
    return is_64 ? WJ_I64 : WJ_I32;
}

/* The type of the position in the table that an indirect call or table.holds names. */
static wj_type position_type(const wj_verifier *v, const wj_inst *inst, wj_type found) {
    return address_type(v, (wj_address_owners){inst->imm, inst->imm, true}, found);
}

static bool refers_to_exception(uint32_t op) {
    return op == WJ_OP_EXCEPTION_NEW || op == WJ_OP_EXCEPTION_CAUGHT || op == WJ_OP_EXCEPTION_IS || op == WJ_OP_THROW;
}

static bool refers_to_object(uint32_t op) {
    return wj_op_family(op) == WJ_FAMILY_ANYREF || op == WJ_OP_ARRAY_LEN || op == WJ_OP_REF_EQ ||
           op == WJ_OP_TYPE_PROBE;
}

/* The type of an operand, or past those of the result. Where a letter allows several, `found` wins if it is one. */
static wj_type resolve_letter(const wj_verifier *v, const wj_inst *inst, uint32_t position, wj_type found) {
    const wj_op_info *info = wj_op_describe(inst->op);
    char letter = info->signature[position + (position == info->operand_count)];
    if (inst->op == WJ_OP_TABLE_HOLDS && position == 0) return position_type(v, inst, found);
    if (letter == 'a')
        return address_type(v, wj_find_address_owners(inst->op, inst->index, inst->imm, position), found);
    if (letter == 't' && v->module) return v->module->tables[inst->index].type;
    if (letter != 't' && letter != 'r') return wj_type_of_letter(letter);
    if (refers_to_exception(inst->op)) return WJ_EXNREF;
    if (inst->op == WJ_OP_ANY_CONVERT_EXTERN) return position == 0 ? WJ_EXTERNREF : WJ_ANYREF;
    if (inst->op == WJ_OP_EXTERN_CONVERT_ANY) return position == 0 ? WJ_ANYREF : WJ_EXTERNREF;
    if (refers_to_object(inst->op)) return WJ_ANYREF;
    return wj_type_is_ref(found) && inst->op != WJ_OP_REF_FUNC && inst->op != WJ_OP_FUNC_IS ? found : WJ_FUNCREF;
}

static void check_signature(wj_verifier *v, uint32_t index) {
    const wj_inst *inst = &v->ir->insts[index];
    uint32_t count = wj_op_describe(inst->op)->operand_count;
    expect_count(v, index, count);
    for (uint32_t i = 0; i < count; i++)
        expect_operand(v, index, i, resolve_letter(v, inst, i, operand_type(v, index, i)));
    expect_result(v, index, resolve_letter(v, inst, count, inst->type));
}

static void check_tail_results(wj_verifier *v, uint32_t index, const wj_functype *callee) {
    const wj_functype *own = v->ir->type;
    bool same = callee->result_count == own->result_count;
    for (uint32_t i = 0; same && i < own->result_count; i++) same = callee->results[i] == own->results[i];
    if (!same) wj_verifier_reject(v, index, "its callee's results are not the function's");
    expect_result(v, index, WJ_VOID);
}

static void check_call(wj_verifier *v, uint32_t index) {
    const wj_inst *inst = &v->ir->insts[index];
    bool is_indirect = wj_op_has_call_site(inst->op), has_table = wj_op_calls_through_table(inst->op);
    if (is_indirect) {
        if (inst->list.count == 0)
            wj_verifier_reject(v, index, "it lacks the %s", has_table ? "element's position" : "reference");
        uint32_t last = inst->list.count - 1;
        expect_operand(v, index, last, has_table ? position_type(v, inst, operand_type(v, index, last)) : WJ_FUNCREF);
    }
    if (!v->module) return;

    const wj_functype *type = is_indirect ? v->module->types[inst->index] : v->module->functions[inst->index]->type;
    if (inst->op != WJ_OP_LEAVE && inst->op != WJ_OP_FINISH) {
        expect_count(v, index, type->param_count + is_indirect);
        for (uint32_t i = 0; i < type->param_count; i++) expect_operand(v, index, i, type->params[i]);
    }
    if (!wj_op_is_plain_call(inst->op)) {
        check_tail_results(v, index, type);
        return;
    }
    expect_result(v, index, type->result_count == 1 ? type->results[0] : WJ_VOID);
    /* A terminator ends the search before the array does. */
    uint32_t expected = type->result_count > 1 ? type->result_count : 0, found = 0;
    while (inst[1 + found].op == WJ_OP_RESULT) found++;
    if (found != expected) wj_verifier_reject(v, index, "%u results follow it, but %u must", found, expected);
    for (uint32_t i = 0; i < found; i++) expect_result(v, index + 1 + i, type->results[i]);
}

static bool follows_its_call(const wj_ir *ir, uint32_t index) {
    if (index == 0) return false;
    const wj_inst *before = &ir->insts[index - 1];
    if (ir->insts[index].index > 0) return before->op == WJ_OP_RESULT && before->index + 1 == ir->insts[index].index;
    return wj_op_is_plain_call(before->op) && before->type == WJ_VOID;
}

/* A slot or a global. `type` is WJ_VOID if it is unknown. */
static void check_access(wj_verifier *v, uint32_t index, bool is_set, wj_type type) {
    expect_count(v, index, is_set);
    if (is_set) {
        if (type != WJ_VOID) expect_operand(v, index, 0, type);
        expect_result(v, index, WJ_VOID);
        return;
    }
    if (type != WJ_VOID) expect_result(v, index, type);
    expect_value(v, index);
}

static void check_payload_access(wj_verifier *v, uint32_t index, bool is_set) {
    expect_count(v, index, 1 + is_set);
    expect_operand(v, index, 0, v->ir->insts[index].op == WJ_OP_HOME_GET ? WJ_I64 : WJ_EXNREF);
    if (is_set)
        expect_result(v, index, WJ_VOID);
    else
        expect_value(v, index);
}

static void check_parameter(wj_verifier *v, uint32_t index) {
    if (v->ir->insts[index].op == WJ_OP_RESULT && !follows_its_call(v->ir, index))
        wj_verifier_reject(v, index, "it does not follow its call in order");
    expect_count(v, index, 0);
    expect_value(v, index);
}

static void check_copy(wj_verifier *v, uint32_t index) {
    expect_count(v, index, 1);
    expect_operand(v, index, 0, type_of(v, index));
}

static void check_select(wj_verifier *v, uint32_t index) {
    expect_count(v, index, 3);
    for (uint32_t i = 0; i < 3; i++) expect_operand(v, index, i, i < 2 ? type_of(v, index) : WJ_I32);
}

static void check_global(wj_verifier *v, uint32_t index) {
    const wj_inst *inst = &v->ir->insts[index];
    check_access(v, index, inst->op == WJ_OP_GLOBAL_SET, v->module ? v->module->globals[inst->index].type : WJ_VOID);
    if (inst->op == WJ_OP_GLOBAL_SET && v->module && !v->module->globals[inst->index].is_mutable)
        wj_verifier_reject(v, index, "global %u is immutable", inst->index);
}

static void check_as_non_null(wj_verifier *v, uint32_t index) {
    wj_type type = type_of(v, index);
    expect_count(v, index, 1);
    expect_result(v, index, wj_type_is_ref(type) ? type : WJ_FUNCREF);
    expect_operand(v, index, 0, type);
}

static void check_return(wj_verifier *v, uint32_t index) {
    const wj_functype *type = v->ir->type;
    expect_count(v, index, type->result_count);
    for (uint32_t i = 0; i < type->result_count; i++) expect_operand(v, index, i, type->results[i]);
    expect_result(v, index, WJ_VOID);
}

static void check_object_operation(wj_verifier *v, uint32_t index) {
    const wj_inst *inst = &v->ir->insts[index];
    if (!v->module) return;
    const wj_deftype *type = v->module->types[inst->index];
    if (type->form != wj_form_named_by(inst->op))
        wj_verifier_reject(v, index, "type %u is of another form", inst->index);
    if (wj_op_names_field(inst->op)) expect_below(v, index, "field", inst->imm, type->field_count);
    uint32_t count = wj_object_operand_count(inst->op, type, (uint32_t)inst->imm);
    expect_count(v, index, count);
    for (uint32_t i = 0; i <= count; i++) {
        char letter = wj_object_letter(inst->op, i, count);
        wj_type wanted = letter == 'f' ? wj_object_field(inst->op, type, (uint32_t)inst->imm, i)->type
                         : letter == 'o' || letter == 's' ? WJ_ANYREF
                                                          : wj_type_of_letter(letter);
        if (i < count)
            expect_operand(v, index, i, wanted);
        else
            expect_result(v, index, wanted);
    }
}

static void check_inst(wj_verifier *v, uint32_t index) {
    const wj_inst *inst = &v->ir->insts[index];
    check_immediates(v, index);
    switch (wj_op_family(inst->op)) {
    case WJ_FAMILY_NONE: break; /* verify.c has refused it */
    case WJ_FAMILY_PARAMETER: check_parameter(v, index); break;
    case WJ_FAMILY_COPY: check_copy(v, index); break;
    case WJ_FAMILY_SELECT: check_select(v, index); break;
    case WJ_FAMILY_SLOT: check_access(v, index, inst->op == WJ_OP_SLOT_SET, v->ir->slots[inst->index].type); break;
    case WJ_FAMILY_GLOBAL: check_global(v, index); break;
    case WJ_FAMILY_PAYLOAD: check_payload_access(v, index, inst->op == WJ_OP_EXCEPTION_SET); break;
    case WJ_FAMILY_REFERENCE:
        (inst->op == WJ_OP_REF_AS_NON_NULL ? check_as_non_null : check_signature)(v, index);
        break;
    case WJ_FAMILY_CALL:
    case WJ_FAMILY_TAIL_CALL: check_call(v, index); break;
    case WJ_FAMILY_TERMINATOR:
        (inst->op == WJ_OP_RETURN ? check_return : inst->op == WJ_OP_LEAVE ? check_call : check_signature)(v, index);
        break;
    case WJ_FAMILY_CONSTANT:
    case WJ_FAMILY_ZERO_TEST:
    case WJ_FAMILY_INTEGER_COMPARISON:
    case WJ_FAMILY_FLOAT_COMPARISON:
    case WJ_FAMILY_BIT_COUNT:
    case WJ_FAMILY_INTEGER_ARITHMETIC:
    case WJ_FAMILY_DIVISION:
    case WJ_FAMILY_SHIFT:
    case WJ_FAMILY_FLOAT_ARITHMETIC:
    case WJ_FAMILY_CONVERSION:
    case WJ_FAMILY_LOAD:
    case WJ_FAMILY_STORE:
    case WJ_FAMILY_VECTOR_LOAD:
    case WJ_FAMILY_VECTOR_STORE:
    case WJ_FAMILY_LANES:
    case WJ_FAMILY_VECTOR_ARITHMETIC:
    case WJ_FAMILY_ELEMENT:
    case WJ_FAMILY_SIZE:
    case WJ_FAMILY_REFERENCE_TEST:
    case WJ_FAMILY_COUNTER:
    case WJ_FAMILY_CHECK:
    case WJ_FAMILY_ANYREF:
    case WJ_FAMILY_ATOMIC:
    case WJ_FAMILY_HIGH_PRODUCT:
    case WJ_FAMILY_NATIVE_VECTOR:
    case WJ_FAMILY_PROBE: check_signature(v, index); break;
    case WJ_FAMILY_FIELD:
    case WJ_FAMILY_ALLOCATION:
    case WJ_FAMILY_RUNTIME:
        (wj_op_names_object_type(inst->op) ? check_object_operation : check_signature)(v, index);
        break;
    }
}

/* `checked` holds for each block the arguments that were last checked against it. */
static void check_arguments(wj_verifier *v, const wj_block *block, uint32_t *checked) {
    for (uint32_t position = 0; position < block->edge_count; position++) {
        const wj_edge *edge = &v->ir->edges[block->first_edge + position];
        const wj_block *target = &v->ir->blocks[edge->target];
        if (checked[edge->target] == edge->first_arg) continue;
        checked[edge->target] = edge->first_arg;
        for (uint32_t i = 0; i < target->param_count; i++) {
            wj_type found = type_of(v, v->ir->operands[edge->first_arg + i]), type = type_of(v, target->first_inst + i);
            if (found != type)
                wj_verifier_reject(v, block->first_inst + block->inst_count - 1,
                                   "argument %u of edge %u is %s, but must be %s", i, position, wj_type_name(found),
                                   wj_type_name(type));
        }
    }
}

void wj_verify_types(wj_verifier *v) {
    const wj_ir *ir = v->ir;
    if (ir->blocks[0].param_count != ir->type->param_count)
        wj_verifier_reject(v, WJ_NONE, "the entry has %u parameters, but the function %u", ir->blocks[0].param_count,
                           ir->type->param_count);
    for (uint32_t i = 0; i < ir->type->param_count; i++) expect_result(v, i, ir->type->params[i]);
    for (uint32_t i = 0; i < ir->slot_count; i++)
        if (ir->slots[i].type == WJ_VOID || ir->slots[i].type > WJ_ANYREF)
            wj_verifier_reject(v, WJ_NONE, "slot %u has no type", i);
    for (uint32_t i = 0; i < ir->inst_count; i++) check_inst(v, i);
    uint32_t *checked = WJ_NEW_NONE(&v->arena, uint32_t, ir->block_count);
    for (uint32_t i = 0; i < ir->block_count; i++) check_arguments(v, &ir->blocks[i], checked);
}
