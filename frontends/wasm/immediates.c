/* Validates the immediates of the instructions that ops.def declares: memories, tables, segments and lanes. */
#include "frontends/wasm/checks.h"

static wj_exact check_table(wj_validator *v, uint64_t index, bool is_written) {
    check_index(v, index, v->module->definition.table_count, "table");
    wj_table_def *table = &v->module->tables[index];
    if (is_written && !v->module->is_lazy) __atomic_store_n(&table->may_change, true, __ATOMIC_RELAXED);
    return v->module->exact_tables[index];
}

static wj_exact check_element_segment(wj_validator *v, uint32_t index) {
    check_index(v, index, v->module->definition.element_count, "elem segment");
    return v->module->exact_elements[index];
}

static void check_table_transfer(wj_validator *v, const wj_instruction *instruction) {
    bool is_copy = instruction->op == WJ_OP_TABLE_COPY;
    wj_exact to = check_table(v, is_copy ? instruction->index : instruction->imm, true);
    wj_exact from = is_copy ? check_table(v, instruction->imm, false) : check_element_segment(v, instruction->index);
    if (!matches(v, from, to))
        reject(v, "type mismatch: %s cannot put %s into a table of %s", wj_instruction_name(instruction->op),
               wj_exact_name(from), wj_exact_name(to));
}

static void check_lane(wj_validator *v, uint32_t lane, uint32_t count) {
    if (lane >= count) reject(v, "invalid lane index %u: there are %u lanes", lane, count);
}

static void check_memory_and_lanes(wj_validator *v, const wj_instruction *instruction, const wj_op_info *info) {
    const wj_definition *definition = &v->module->definition;
    uint32_t op = instruction->op, kind = info->immediate;
    bool has_address = kind == WJ_IMMEDIATE_ADDRESS || kind == WJ_IMMEDIATE_ADDRESS_LANE;
    if (has_address || kind == WJ_IMMEDIATE_MEMORY || op == WJ_OP_MEMORY_COPY)
        check_index(v, instruction->index, definition->memory_count, "memory");
    if (op == WJ_OP_MEMORY_COPY || op == WJ_OP_MEMORY_INIT)
        check_index(v, instruction->imm, definition->memory_count, "memory");
    if (wj_op_family(op) == WJ_FAMILY_ATOMIC && instruction->alignment != wj_op_types_table[op].alignment)
        reject(v, "atomic alignment must be natural: %s takes only %u", info->text, info->bytes);
    if (has_address && instruction->alignment > wj_op_types_table[op].alignment)
        reject(v, "alignment must not be larger than natural: %s allows at most %u", info->text, info->bytes);
    if (has_address && instruction->imm > UINT32_MAX && !definition->memories[instruction->index].is_64)
        reject(v, "offset out of range: in a 32-bit memory it must fit in 32 bits");
    if (kind == WJ_IMMEDIATE_LANE || kind == WJ_IMMEDIATE_ADDRESS_LANE)
        check_lane(v, instruction->lane, sizeof(wj_v128) / info->bytes);
    if (op == WJ_OP_I8X16_SHUFFLE)
        for (size_t i = 0; i < sizeof(wj_v128); i++) check_lane(v, instruction->bytes[i], 2 * sizeof(wj_v128));
}

static wj_exact check_function_reference(wj_validator *v, uint32_t function) {
    check_index(v, function, v->module->definition.function_count, "function");
    if (!v->module->is_declared[function])
        reject(v, "undeclared function reference: no segment, global or export names function %u", function);
    return wj_function_reference(v->module, v->module->definition.functions[function].type);
}

static void check_bulk_indices(wj_validator *v, const wj_instruction *instruction) {
    switch (instruction->op) {
    case WJ_OP_MEMORY_INIT:
    case WJ_OP_DATA_DROP:
        if (!v->module->has_data_count) wj_malformed(&v->reader, "data count section required");
        check_index(v, instruction->index, v->module->definition.data_count, "data segment");
        break;
    case WJ_OP_ELEM_DROP: check_element_segment(v, instruction->index); break;
    case WJ_OP_TABLE_INIT:
    case WJ_OP_TABLE_COPY: check_table_transfer(v, instruction); break;
    default: break;
    }
}

wj_exact wj_check_immediates(wj_validator *v, const wj_instruction *instruction, wj_exact top) {
    const wj_op_info *info = wj_op_describe(instruction->op);
    check_memory_and_lanes(v, instruction, info);
    if (info->immediate == WJ_IMMEDIATE_TABLE) return check_table(v, instruction->index, info->effects & WJ_WRITES);
    switch (wj_op_family(instruction->op)) {
    case WJ_FAMILY_CONSTANT: return instruction->op == WJ_OP_REF_NULL ? check_type(v, instruction->type) : WJ_VOID;
    case WJ_FAMILY_REFERENCE: return check_function_reference(v, instruction->index); /* ref.func */
    case WJ_FAMILY_REFERENCE_TEST: return is_reference(top) ? top : WJ_FUNCREF;       /* ref.is_null */
    case WJ_FAMILY_RUNTIME: check_bulk_indices(v, instruction); break;
    case WJ_FAMILY_NONE:
    case WJ_FAMILY_PARAMETER:
    case WJ_FAMILY_COPY:
    case WJ_FAMILY_SELECT:
    case WJ_FAMILY_SLOT:
    case WJ_FAMILY_GLOBAL:
    case WJ_FAMILY_PAYLOAD:
    case WJ_FAMILY_CALL:
    case WJ_FAMILY_TAIL_CALL:
    case WJ_FAMILY_COUNTER:
    case WJ_FAMILY_FIELD:
    case WJ_FAMILY_ALLOCATION:
    case WJ_FAMILY_CHECK:
    case WJ_FAMILY_ANYREF:
    case WJ_FAMILY_HIGH_PRODUCT:
    case WJ_FAMILY_NATIVE_VECTOR:
    case WJ_FAMILY_PROBE:
    case WJ_FAMILY_TERMINATOR: /* none of these comes here */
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
    case WJ_FAMILY_ATOMIC:
    case WJ_FAMILY_SIZE: break; /* checked above */
    }
    return WJ_VOID;
}
