/* Validates any instruction, and explains what is wrong with one. */
#include <stdio.h>

#include "frontends/wasm/bounds.h"
#include "frontends/wasm/validator.h"

enum { LISTED_TYPES = 8, LIST_CAPACITY = 16 + LISTED_TYPES * sizeof "externref" };

#define reject(v, ...) wj_reader_fail(&(v)->reader, WJ_ERROR_INVALID, __VA_ARGS__)

static void check_index(wj_validator *v, uint64_t index, uint32_t count, const char *what) {
    if (index >= count) reject(v, "unknown %s %u", what, (uint32_t)index);
}

/* ---- The operand stack. */

static wj_control *innermost(const wj_validator *v) { return &v->controls.items[v->controls.count - 1]; }

static uint32_t depth(const wj_validator *v) { return v->stack.count - innermost(v)->height; }

/* Of a long list it shows the end. */
static const char *list_types(const wj_type *types, uint32_t count, char *buffer) {
    uint32_t first = count > LISTED_TYPES ? count - LISTED_TYPES : 0;
    int size = snprintf(buffer, LIST_CAPACITY, "[%s", first ? "..." : "");
    for (uint32_t i = first; i < count; i++)
        size += snprintf(buffer + size, LIST_CAPACITY - size, "%s%s", i ? " " : "",
                         types[i] == WJ_ANY_TYPE ? "any" : wj_type_name(types[i]));
    snprintf(buffer + size, LIST_CAPACITY - size, "]");
    return buffer;
}

/* `shown` is how much of the stack is at fault. */
__attribute__((noreturn)) static void reject_operands(wj_validator *v, const wj_type *types, uint32_t count,
                                                      uint32_t shown) {
    char expected[LIST_CAPACITY], found[LIST_CAPACITY];
    bool ends_body = v->op == WJ_WASM_END && v->controls.count == 1;
    reject(v, "type mismatch: %s expects %s, but finds %s",
           ends_body ? "the end of the function" : wj_instruction_name(v->op), list_types(types, count, expected),
           list_types(v->stack.items + v->stack.count - shown, shown, found));
}

/* Checks the top of the stack. Returns how many of the types are there: unreachable code makes up the rest. */
static uint32_t peek_types(wj_validator *v, const wj_type *types, uint32_t count) {
    uint32_t present = count < depth(v) ? count : depth(v);
    bool fits = present == count || innermost(v)->is_unreachable;
    for (uint32_t i = 1; i <= present; i++) {
        wj_type found = v->stack.items[v->stack.count - i], expected = types[count - i];
        fits &= found == expected || found == WJ_ANY_TYPE || expected == WJ_ANY_TYPE;
    }
    if (!fits) reject_operands(v, types, count, present);
    return present;
}

static void pop_types(wj_validator *v, const wj_type *types, uint32_t count) {
    v->stack.count -= peek_types(v, types, count);
}

static void pop(wj_validator *v, wj_type type) { pop_types(v, &type, 1); }

/* The type that lies `distance` below the top, or WJ_ANY_TYPE. */
static wj_type type_below(const wj_validator *v, uint32_t distance) {
    return distance < depth(v) ? v->stack.items[v->stack.count - 1 - distance] : WJ_ANY_TYPE;
}

static void push_types(wj_validator *v, const wj_type *types, uint32_t count) {
    size_t bytes_left = v->reader.at < v->body_end ? v->body_end - v->reader.at : 0;
    wj_check_limit(&v->reader, (uint64_t)v->stack.count + count, WJ_MAX_STACK_DEPTH, "operands on the stack");
    WJ_RESERVE(v->reader.arena, v->stack, count + bytes_left + 1);
    for (uint32_t i = 0; i < count; i++) v->stack.items[v->stack.count++] = types[i];
}

static void push(wj_validator *v, wj_type type) { push_types(v, &type, 1); }

/* ---- Control. */

static void open_control(wj_validator *v, uint32_t op, const wj_functype *type) {
    push(v, WJ_FLOOR);
    uint32_t arity = op == WJ_WASM_LOOP ? type->param_count : type->result_count;
    WJ_PUSH(v->reader.arena, v->controls, (wj_control){type, v->stack.count, arity, op, false});
}

static wj_control close_control(wj_validator *v) {
    wj_control control = *innermost(v);
    if (depth(v) > control.type->result_count)
        reject_operands(v, control.type->results, control.type->result_count, depth(v));
    pop_types(v, control.type->results, control.type->result_count);
    v->stack.count--;
    v->controls.count--;
    return control;
}

static void make_unreachable(wj_validator *v) {
    v->stack.count = innermost(v)->height;
    innermost(v)->is_unreachable = true;
}

static void check_block(wj_validator *v, const wj_instruction *instruction) {
    const wj_definition *definition = &v->module->definition;
    const wj_functype *type = &wj_simple_block_types[instruction->type];
    if (instruction->index != WJ_NONE) {
        check_index(v, instruction->index, definition->type_count, "type");
        type = definition->types[instruction->index];
    }
    if (instruction->op == WJ_WASM_IF) pop(v, WJ_I32);
    pop_types(v, type->params, type->param_count);
    open_control(v, instruction->op, type);
    push_types(v, type->params, type->param_count);
}

static void check_else(wj_validator *v) {
    if (innermost(v)->op != WJ_WASM_IF) wj_malformed(&v->reader, "END opcode expected: else belongs to no if");
    const wj_functype *type = close_control(v).type;
    open_control(v, WJ_WASM_ELSE, type);
    push_types(v, type->params, type->param_count);
}

static void check_end(wj_validator *v) {
    wj_control control = close_control(v);
    const wj_functype *type = control.type;
    if (control.op == WJ_WASM_IF &&
        (type->param_count != type->result_count ||
         (type->param_count && memcmp(type->params, type->results, type->param_count) != 0))) {
        char results[LIST_CAPACITY];
        reject(v, "type mismatch: an if that gives %s needs an else",
               list_types(type->results, type->result_count, results));
    }
    push_types(v, type->results, type->result_count);
}

static const wj_control *find_label(wj_validator *v, uint32_t label) {
    check_index(v, label, v->controls.count, "label");
    return innermost(v) - label;
}

static const wj_type *label_types(const wj_control *control) {
    return control->op == WJ_WASM_LOOP ? control->type->params : control->type->results;
}

static void check_branch(wj_validator *v, uint32_t label, bool is_conditional) {
    const wj_control *target = find_label(v, label);
    if (is_conditional) pop(v, WJ_I32);
    pop_types(v, label_types(target), target->label_arity);
    if (is_conditional)
        push_types(v, label_types(target), target->label_arity);
    else
        make_unreachable(v);
}

static void check_branch_table(wj_validator *v, const wj_instruction *instruction) {
    wj_reader labels = v->reader;
    labels.at = instruction->bytes;
    for (uint32_t i = 0; i <= instruction->index; i++) find_label(v, wj_read_u32(&labels));
    pop(v, WJ_I32);
    labels.at = instruction->bytes;
    uint32_t arity = 0;
    for (uint32_t i = 0; i <= instruction->index; i++) {
        const wj_control *target = innermost(v) - wj_read_u32(&labels);
        if (i > 0 && target->label_arity != arity)
            reject(v, "type mismatch: one label of br_table takes %u values, and another %u", arity,
                   target->label_arity);
        arity = target->label_arity;
        if (arity) peek_types(v, label_types(target), arity);
    }
    make_unreachable(v);
}

static void check_call(wj_validator *v, const wj_instruction *instruction) {
    const wj_definition *definition = &v->module->definition;
    const wj_functype *type = NULL;
    if (instruction->op == WJ_WASM_CALL) {
        check_index(v, instruction->index, definition->function_count, "function");
        type = v->module->signatures[instruction->index];
    } else {
        check_index(v, instruction->imm, definition->table_count, "table");
        check_index(v, instruction->index, definition->type_count, "type");
        if (definition->tables[instruction->imm].type != WJ_FUNCREF)
            reject(v, "type mismatch: call_indirect needs a table of funcref");
        type = definition->types[instruction->index];
        pop(v, WJ_I32);
    }
    pop_types(v, type->params, type->param_count);
    push_types(v, type->results, type->result_count);
}

/* ---- Other instructions. */

static void check_select(wj_validator *v, const wj_instruction *instruction) {
    wj_type type = instruction->type;
    if (instruction->op == WJ_WASM_SELECT_TYPED && instruction->index != 1)
        reject(v, "invalid result arity: select gives one value");
    if (instruction->op == WJ_WASM_SELECT) {
        type = type_below(v, 1) != WJ_ANY_TYPE ? type_below(v, 1) : type_below(v, 2);
        if (wj_type_is_ref(type)) reject(v, "type mismatch: select needs a result type to choose between references");
    }
    pop_types(v, (wj_type[]){type, type, WJ_I32}, 3);
    push(v, type);
}

static void check_local(wj_validator *v, const wj_instruction *instruction) {
    check_index(v, instruction->index, v->locals.count, "local");
    wj_type type = v->locals.items[instruction->index];
    if (instruction->op != WJ_WASM_LOCAL_GET) pop(v, type);
    if (instruction->op != WJ_WASM_LOCAL_SET) push(v, type);
}

static void check_global(wj_validator *v, const wj_instruction *instruction) {
    check_index(v, instruction->index, v->module->definition.global_count, "global");
    const wj_global_def *global = &v->module->definition.globals[instruction->index];
    if (instruction->op == WJ_WASM_GLOBAL_GET) {
        push(v, global->type);
        return;
    }
    if (!global->is_mutable) reject(v, "global is immutable: global.set cannot change global %u", instruction->index);
    pop(v, global->type);
}

static wj_type check_table(wj_validator *v, uint64_t index, bool is_written) {
    check_index(v, index, v->module->definition.table_count, "table");
    wj_table_def *table = &v->module->tables[index];
    if (is_written && !v->module->is_lazy) __atomic_store_n(&table->may_change, true, __ATOMIC_RELAXED);
    return table->type;
}

static wj_type check_element_segment(wj_validator *v, uint32_t index) {
    check_index(v, index, v->module->definition.element_count, "elem segment");
    return v->module->definition.elements[index].type;
}

static void check_table_transfer(wj_validator *v, const wj_instruction *instruction) {
    bool is_copy = instruction->op == WJ_OP_TABLE_COPY;
    wj_type to = check_table(v, is_copy ? instruction->index : instruction->imm, true);
    wj_type from = is_copy ? check_table(v, instruction->imm, false) : check_element_segment(v, instruction->index);
    if (from != to)
        reject(v, "type mismatch: %s cannot put %s into a table of %s", wj_instruction_name(instruction->op),
               wj_type_name(from), wj_type_name(to));
}

static void check_lane(wj_validator *v, uint32_t lane, uint32_t count) {
    if (lane >= count) reject(v, "invalid lane index %u: there are %u lanes", lane, count);
}

static void check_memory_and_lanes(wj_validator *v, const wj_instruction *instruction, const wj_op_info *info) {
    uint32_t op = instruction->op, kind = info->immediate;
    bool has_address = kind == WJ_IMMEDIATE_ADDRESS || kind == WJ_IMMEDIATE_ADDRESS_LANE;
    if (has_address || kind == WJ_IMMEDIATE_MEMORY || op == WJ_OP_MEMORY_COPY || op == WJ_OP_MEMORY_INIT)
        check_index(v, 0, v->module->definition.memory_count, "memory");
    if (has_address && instruction->alignment > wj_op_types_table[op].alignment)
        reject(v, "alignment must not be larger than natural: %s allows at most %u", info->text, info->bytes);
    if (kind == WJ_IMMEDIATE_LANE || kind == WJ_IMMEDIATE_ADDRESS_LANE)
        check_lane(v, instruction->lane, sizeof(wj_v128) / info->bytes);
    if (op == WJ_OP_I8X16_SHUFFLE)
        for (size_t i = 0; i < sizeof(wj_v128); i++) check_lane(v, instruction->bytes[i], 2 * sizeof(wj_v128));
}

/* Returns the type that the signature's `r` or `t` stands for. */
static wj_type check_immediates(wj_validator *v, const wj_instruction *instruction, const wj_op_info *info) {
    check_memory_and_lanes(v, instruction, info);
    if (info->immediate == WJ_IMMEDIATE_TABLE) return check_table(v, instruction->index, info->effects & WJ_WRITES);
    switch (instruction->op) {
    case WJ_OP_REF_NULL: return instruction->type;
    case WJ_OP_REF_IS_NULL: return type_below(v, 0) == WJ_EXTERNREF ? WJ_EXTERNREF : WJ_FUNCREF;
    case WJ_OP_REF_FUNC:
        check_index(v, instruction->index, v->module->definition.function_count, "function");
        if (!v->module->is_declared[instruction->index])
            reject(v, "undeclared function reference: no segment, global or export names function %u",
                   instruction->index);
        return WJ_FUNCREF;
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
    return WJ_VOID;
}

static void check_by_signature(wj_validator *v, const wj_instruction *instruction) {
    const wj_op_info *info = wj_op_describe(instruction->op);
    wj_type reference = check_immediates(v, instruction, info);
    wj_op_types types = wj_op_types_table[instruction->op];
    for (uint32_t i = 0; i < types.operand_count; i++)
        if (types.operands[i] == WJ_VOID) types.operands[i] = reference;
    pop_types(v, types.operands, types.operand_count);
    if (info->signature[types.operand_count + 1]) push(v, types.result == WJ_VOID ? reference : types.result);
}

static void check_instruction(wj_validator *v) {
    wj_instruction instruction = wj_read_instruction(&v->reader);
    v->op = instruction.op;
    switch (instruction.op) {
    case WJ_WASM_UNREACHABLE: make_unreachable(v); break;
    case WJ_WASM_NOP: break;
    case WJ_WASM_BLOCK ... WJ_WASM_IF: check_block(v, &instruction); break;
    case WJ_WASM_ELSE: check_else(v); break;
    case WJ_WASM_END: check_end(v); break;
    case WJ_WASM_BR:
    case WJ_WASM_BR_IF: check_branch(v, instruction.index, instruction.op == WJ_WASM_BR_IF); break;
    case WJ_WASM_BR_TABLE: check_branch_table(v, &instruction); break;
    case WJ_WASM_RETURN: check_branch(v, v->controls.count - 1, false); break;
    case WJ_WASM_CALL:
    case WJ_WASM_CALL_INDIRECT: check_call(v, &instruction); break;
    case WJ_WASM_DROP: pop(v, WJ_ANY_TYPE); break;
    case WJ_WASM_SELECT:
    case WJ_WASM_SELECT_TYPED: check_select(v, &instruction); break;
    case WJ_WASM_LOCAL_GET ... WJ_WASM_LOCAL_TEE: check_local(v, &instruction); break;
    case WJ_WASM_GLOBAL_GET:
    case WJ_WASM_GLOBAL_SET: check_global(v, &instruction); break;
    default: check_by_signature(v, &instruction);
    }
}

/* ---- Bodies. */

static void start_body(wj_validator *v, uint32_t function) {
    wj_reader *reader = &v->reader;
    const wj_function_def *body = &v->module->definition.functions[function];
    const wj_functype *type = v->module->signatures[function];
    reader->function = function;
    reader->item = reader->at = reader->start + body->body_offset;
    v->body_end = reader->at + body->body_size;

    v->locals.count = 0;
    for (uint32_t i = 0; i < type->param_count; i++) WJ_PUSH(reader->arena, v->locals, type->params[i]);
    uint64_t declared = 0;
    for (uint32_t groups = wj_read_length(reader, "groups of locals"); groups > 0; groups--) {
        uint32_t count = wj_read_u32(reader);
        wj_type local = wj_read_value_type(reader);
        declared += count;
        if (count == 0 || type->param_count + declared > WJ_MAX_LOCALS) continue;
        WJ_RESERVE(reader->arena, v->locals, count);
        memset(v->locals.items + v->locals.count, local, count);
        v->locals.count += count;
    }
    if (declared > UINT32_MAX) wj_malformed(reader, "too many locals");
    wj_check_limit(reader, type->param_count + declared, WJ_MAX_LOCALS, "locals");
}

static void finish_body(wj_validator *v) {
    if (v->reader.at != v->body_end)
        wj_malformed(&v->reader, "section size mismatch: the body's last end comes %s its size is used up",
                     v->reader.at < v->body_end ? "before" : "after");
}

void wj_scan_body(wj_validator *v, uint32_t function) {
    start_body(v, function);
    wj_skip_expression(&v->reader, v->module->has_data_count);
    finish_body(v);
}

void wj_validate_body(wj_validator *v, uint32_t function) {
    start_body(v, function);
    v->stack.count = v->controls.count = 0;
    /* Spare floors let wj_skim look at an instruction's operands before it knows that they are there. */
    push_types(v, (wj_type[]){WJ_FLOOR, WJ_FLOOR}, 2);
    open_control(v, WJ_WASM_BLOCK, v->module->signatures[function]);
    while (v->controls.count > 0) {
        wj_skim(v);
        if (v->reader.at >= v->body_end) wj_malformed(&v->reader, "unexpected end of section or function");
        check_instruction(v);
    }
    finish_body(v);
}
