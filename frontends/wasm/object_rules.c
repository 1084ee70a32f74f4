/* Checks the immediates of the instructions on objects, and works out their operands and results. */
#include "frontends/wasm/object_rules.h"

#include <stdio.h>

#include "core/ir/object_ops.h"
#include "core/types/group.h"

__attribute__((cold, format(printf, 2, 3))) static bool fail(wj_object_rule *rule, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(rule->fault, sizeof rule->fault, format, arguments);
    va_end(arguments);
    return false;
}

static bool check_index(wj_object_rule *rule, uint32_t index, uint32_t count, const char *what) {
    return index < count || fail(rule, "unknown %s %u", what, index);
}

static bool check_form(const wj_definition *definition, uint32_t index, uint8_t form, wj_object_rule *rule) {
    if (!check_index(rule, index, definition->type_count, "type")) return false;
    return definition->types[index]->form == form ||
           fail(rule, "type mismatch: type %u is no %s type", index, form == WJ_FORM_STRUCT ? "struct" : "array");
}

static bool is_packed(const wj_field *field) { return field->bytes < sizeof(uint32_t); }

/* Only an invalid instruction goes through the fields, of which there may be thousands. */
static bool check_defaults(const wj_deftype *type, wj_object_rule *rule) {
    for (uint32_t i = 0; wj_core_type_of(type)->needs_values && i < type->field_count; i++)
        if (type->fields[i].refinement.non_null) return fail(rule, "type mismatch: field %u is not defaultable", i);
    return true;
}

static bool check_copy_source(const wj_wasm_module *module, const wj_field *to, uint32_t source, wj_object_rule *rule) {
    if (!check_form(&module->definition, source, WJ_FORM_ARRAY, rule)) return false;
    const wj_field *from = module->definition.types[source]->fields;
    return (from->type == to->type && from->bytes == to->bytes && wj_refines(from->refinement, to->refinement)) ||
           fail(rule, "array types do not match: the source's elements do not fit the target");
}

static bool check_element_source(const wj_wasm_module *module, const wj_instruction *instruction,
                                 wj_object_rule *rule) {
    if (!check_index(rule, instruction->imm, module->definition.element_count, "elem segment")) return false;
    wj_exact from = module->exact_elements[instruction->imm], to = module->exact_types[instruction->index].params[0];
    return wj_is_subtype(module->definition.types, from, to) ||
           fail(rule, "type mismatch: the segment holds %s, but the array holds %s", wj_exact_name(from),
                wj_exact_name(to));
}

/* What an instruction asks of its type, or of the field that it names. */
static bool check_use(const wj_wasm_module *module, const wj_instruction *instruction, wj_object_rule *rule) {
    uint32_t op = instruction->op, imm = (uint32_t)instruction->imm;
    const wj_deftype *type = module->definition.types[instruction->index];
    if (op == WJ_OP_STRUCT_NEW) return true;
    if (op == WJ_OP_STRUCT_NEW_DEFAULT || op == WJ_OP_ARRAY_NEW_DEFAULT) return check_defaults(type, rule);
    if (wj_op_names_field(op) && !check_index(rule, imm, type->field_count, "field")) return false;
    const wj_field *field = wj_object_field(op, type, imm, 0);
    bool is_written = strchr(wj_object_signature(op), ':')[1] == '\0';
    if (is_written && !field->is_mutable)
        return fail(rule, "%s is immutable", type->form == WJ_FORM_STRUCT ? "field" : "array");
    switch (op) {
    case WJ_OP_STRUCT_GET:
    case WJ_OP_ARRAY_GET: return !is_packed(field) || fail(rule, "type mismatch: a packed field needs get_s or get_u");
    case WJ_OP_STRUCT_GET_S:
    case WJ_OP_STRUCT_GET_U:
    case WJ_OP_ARRAY_GET_S:
    case WJ_OP_ARRAY_GET_U: return is_packed(field) || fail(rule, "type mismatch: the field is not packed");
    case WJ_OP_ARRAY_NEW_DATA:
    case WJ_OP_ARRAY_INIT_DATA:
        if (wj_type_is_ref(field->type)) return fail(rule, "array type is not numeric or vector");
        return check_index(rule, imm, module->definition.data_count, "data segment");
    case WJ_OP_ARRAY_NEW_ELEM:
    case WJ_OP_ARRAY_INIT_ELEM: return check_element_source(module, instruction, rule);
    case WJ_OP_ARRAY_COPY: return check_copy_source(module, field, imm, rule);
    default: return true;
    }
}

static wj_exact type_of_letter(const wj_wasm_module *module, const wj_instruction *instruction, char letter) {
    const wj_definition *definition = &module->definition;
    if (letter == 'o') return wj_defined_reference(definition, instruction->index);
    if (letter == 's') return wj_defined_reference(definition, (uint32_t)instruction->imm);
    if (letter != 'f') return wj_type_of_letter(letter);
    return module->exact_types[instruction->index].params[wj_op_names_field(instruction->op) ? instruction->imm : 0];
}

static bool find_typed_rule(const wj_wasm_module *module, const wj_instruction *instruction, wj_object_rule *rule) {
    uint32_t op = instruction->op;
    if (!check_form(&module->definition, instruction->index, wj_form_named_by(op), rule)) return false;
    if (!check_use(module, instruction, rule)) return false;
    rule->count = wj_object_operand_count(op, module->definition.types[instruction->index], instruction->imm);
    rule->repeats = op == WJ_OP_ARRAY_NEW_FIXED;
    if (op == WJ_OP_STRUCT_NEW || rule->repeats) rule->operands = module->exact_types[instruction->index].params;
    for (uint32_t i = 0; rule->operands == rule->listed && i < rule->count; i++)
        rule->listed[i] = type_of_letter(module, instruction, wj_object_letter(op, i, rule->count));
    char result = wj_object_letter(op, rule->count, rule->count);
    rule->result = type_of_letter(module, instruction, result) | (result == 'o' ? WJ_EXACT_NON_NULL : 0);
    return true;
}

static bool take_one(wj_object_rule *rule, wj_exact operand, wj_exact result) {
    rule->listed[rule->count++] = operand;
    rule->result = result;
    return true;
}

bool wj_find_object_rule(const wj_wasm_module *module, const wj_instruction *instruction, wj_exact top,
                         wj_object_rule *rule) {
    wj_exact target = instruction->type, non_null = top == WJ_VOID ? WJ_EXACT_NON_NULL : top & WJ_EXACT_NON_NULL;
    rule->operands = rule->listed;
    rule->count = 0;
    rule->repeats = false;
    switch (instruction->op) {
    case WJ_OP_REF_EQ: take_one(rule, WJ_EXACT_EQREF, WJ_I32); return take_one(rule, WJ_EXACT_EQREF, WJ_I32);
    case WJ_OP_ARRAY_LEN: return take_one(rule, WJ_EXACT_ARRAYREF, WJ_I32);
    case WJ_OP_REF_I31: return take_one(rule, WJ_I32, WJ_EXACT_I31REF | WJ_EXACT_NON_NULL);
    case WJ_OP_I31_GET_S:
    case WJ_OP_I31_GET_U: return take_one(rule, WJ_EXACT_I31REF, WJ_I32);
    case WJ_OP_ANY_CONVERT_EXTERN: return take_one(rule, WJ_EXTERNREF, WJ_ANYREF | non_null);
    case WJ_OP_EXTERN_CONVERT_ANY: return take_one(rule, WJ_ANYREF, WJ_EXTERNREF | non_null);
    case WJ_OP_REF_TEST:
    case WJ_OP_REF_CAST:
        take_one(rule, wj_exact_plain(target), instruction->op == WJ_OP_REF_TEST ? WJ_I32 : target);
        return wj_exact_index(target) == WJ_NONE ||
               check_index(rule, wj_exact_index(target), module->definition.type_count, "type");
    default: return find_typed_rule(module, instruction, rule);
    }
}
