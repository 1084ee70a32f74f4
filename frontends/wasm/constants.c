/* Decodes and validates constant expressions. */
#include "frontends/wasm/bounds.h"
#include "frontends/wasm/decoder.h"
#include "frontends/wasm/object_rules.h"

static bool is_arithmetic(uint32_t op) {
    return op == WJ_OP_I32_ADD || op == WJ_OP_I32_SUB || op == WJ_OP_I32_MUL || op == WJ_OP_I64_ADD ||
           op == WJ_OP_I64_SUB || op == WJ_OP_I64_MUL;
}

static bool is_constant(const wj_decoder *d, uint32_t op) {
    return wj_op_family(op) == WJ_FAMILY_CONSTANT || op == WJ_OP_REF_FUNC || op == WJ_WASM_GLOBAL_GET ||
           (is_arithmetic(op) && !d->reader.only_2_0) || wj_term_has_object(op);
}

/* Returns the type of a reference to it. */
static wj_exact declare_function(wj_decoder *d, uint32_t function) {
    if (!wj_check_index(d, function, d->functions.count, "function")) return WJ_FUNCREF;
    d->is_declared.items[function] = true;
    return wj_check_type(d, wj_function_reference(d->module, d->functions.items[function].type));
}

static wj_exact check_global(wj_decoder *d, uint32_t index) {
    uint32_t visible = d->reader.only_2_0 ? d->definition->imported_global_count : d->globals.count;
    if (!wj_check_index(d, index, visible, "global")) return WJ_VOID;
    if (d->globals.items[index].is_mutable)
        wj_note_invalid(d, "constant expression required: global %u is mutable", index);
    return d->exact_globals.items[index];
}

static void pop_operands(wj_decoder *d, uint32_t op, wj_type type) {
    for (int i = 0; i < 2; i++)
        if (d->types.count == 0 || d->types.items[--d->types.count] != type)
            wj_note_invalid(d, "type mismatch: %s takes two operands of type %s", wj_instruction_name(op),
                            wj_type_name(type));
}

/* Returns the type of the result. */
static wj_exact check_object_term(wj_decoder *d, const wj_instruction *instruction, wj_const_term *term) {
    wj_object_rule rule;
    if (!wj_find_object_rule(d->module, instruction, d->types.count ? d->types.items[d->types.count - 1] : WJ_VOID,
                             &rule)) {
        wj_note_invalid(d, "%s", rule.fault);
        return WJ_ANYREF;
    }
    term->object = d->definition->constant_count++;
    wj_check_limit(&d->reader, d->definition->constant_count, WJ_MAX_CONSTANT_OBJECTS, "constant objects");
    for (uint32_t i = rule.count; i-- > 0;) {
        wj_exact wanted = wj_rule_operand(&rule, i);
        if (d->types.count > 0 && wj_is_subtype(d->definition->types, d->types.items[--d->types.count], wanted))
            continue;
        wj_note_invalid(d, "type mismatch: operand %u of %s must be %s", i + 1, wj_instruction_name(instruction->op),
                        wj_exact_name(wanted));
        break;
    }
    return rule.result;
}

static void add_term(wj_decoder *d, const wj_instruction *instruction) {
    wj_arena *arena = d->reader.arena;
    wj_const_term term = {instruction->op, instruction->index, {instruction->imm}};
    wj_exact type = wj_op_types_table[instruction->op].result;
    switch (instruction->op) {
    case WJ_WASM_GLOBAL_GET:
        term.op = WJ_OP_GLOBAL_GET;
        type = check_global(d, instruction->index);
        break;
    case WJ_OP_REF_NULL: type = wj_check_type(d, instruction->type); break;
    case WJ_OP_REF_FUNC: type = declare_function(d, instruction->index); break;
    case WJ_OP_V128_CONST:
        term.index = d->vectors.count;
        WJ_RESERVE(arena, d->vectors, 1);
        memcpy(&d->vectors.items[d->vectors.count++], instruction->bytes, sizeof(wj_v128));
        break;
    default:
        if (is_arithmetic(instruction->op)) pop_operands(d, instruction->op, type);
        if (wj_term_has_object(instruction->op)) type = check_object_term(d, instruction, &term);
    }
    WJ_PUSH(arena, d->terms, term);
    WJ_PUSH(arena, d->types, type);
}

wj_const_expr wj_read_constant(wj_decoder *d, wj_exact type) {
    const uint8_t *start = d->reader.at, *entry = d->reader.item;
    uint32_t first = d->terms.count;
    d->types.count = 0;
    for (;;) {
        wj_instruction instruction = wj_read_instruction(&d->reader);
        if (instruction.op == WJ_WASM_END) break;
        if (!is_constant(d, instruction.op)) {
            wj_note_invalid(d, "constant expression required: %s is not allowed in one%s",
                            wj_instruction_name(instruction.op),
                            is_arithmetic(instruction.op) ? " in WebAssembly 2.0" : "");
            d->reader.at = start;
            wj_skip_expression(&d->reader, true);
            break;
        }
        add_term(d, &instruction);
    }
    d->reader.item = start;
    if (d->types.count != 1)
        wj_note_invalid(d, "type mismatch: the constant expression must give one %s, but gives %u values",
                        wj_exact_name(type), d->types.count);
    else if (!wj_is_subtype(d->definition->types, d->types.items[0], type))
        wj_note_invalid(d, "type mismatch: the constant expression must give %s, but gives %s", wj_exact_name(type),
                        wj_exact_name(d->types.items[0]));
    d->reader.item = entry;
    return (wj_const_expr){first, d->terms.count - first};
}

wj_const_expr wj_read_function_constant(wj_decoder *d) {
    uint32_t function = wj_read_u32(&d->reader);
    declare_function(d, function);
    WJ_PUSH(d->reader.arena, d->terms, (wj_const_term){.op = WJ_OP_REF_FUNC, .index = function});
    return (wj_const_expr){d->terms.count - 1, 1};
}
