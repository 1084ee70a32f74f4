/* The operands of the operations on structs and arrays, for the validator, the translator and the verifier. */
#ifndef WJIT_CORE_IR_OBJECT_OPS_H
#define WJIT_CORE_IR_OBJECT_OPS_H

#include <string.h>
#include <wjit/ir.h>

/* Operands, a colon, the result: o the object, s the array that is copied from, i an i32, f a field or an element, and
 * a star any number of those. NULL unless the operation's `index` is a struct's or an array's type. */
static inline const char *wj_object_signature(uint32_t op) {
    switch (op) {
    case WJ_OP_STRUCT_NEW:
    case WJ_OP_ARRAY_NEW_FIXED: return "*:o";
    case WJ_OP_STRUCT_NEW_DEFAULT: return ":o";
    case WJ_OP_STRUCT_GET:
    case WJ_OP_STRUCT_GET_S:
    case WJ_OP_STRUCT_GET_U: return "o:f";
    case WJ_OP_STRUCT_SET: return "of:";
    case WJ_OP_ARRAY_NEW: return "fi:o";
    case WJ_OP_ARRAY_NEW_DEFAULT: return "i:o";
    case WJ_OP_ARRAY_NEW_DATA:
    case WJ_OP_ARRAY_NEW_ELEM: return "ii:o";
    case WJ_OP_ARRAY_GET:
    case WJ_OP_ARRAY_GET_S:
    case WJ_OP_ARRAY_GET_U: return "oi:f";
    case WJ_OP_ARRAY_SET: return "oif:";
    case WJ_OP_ARRAY_FILL: return "oifi:";
    case WJ_OP_ARRAY_COPY: return "oisii:";
    case WJ_OP_ARRAY_INIT_DATA:
    case WJ_OP_ARRAY_INIT_ELEM: return "oiii:";
    default: return NULL;
    }
}

static inline bool wj_op_names_object_type(uint32_t op) { return wj_object_signature(op) != NULL; }

static inline uint8_t wj_form_named_by(uint32_t op) {
    return wj_op_describe(op)->text[0] == 's' ? WJ_FORM_STRUCT : WJ_FORM_ARRAY;
}

/* Whether its `imm` is a struct's field. */
static inline bool wj_op_names_field(uint32_t op) {
    return wj_op_family(op) == WJ_FAMILY_FIELD && wj_form_named_by(op) == WJ_FORM_STRUCT;
}

static inline uint32_t wj_object_operand_count(uint32_t op, const wj_deftype *type, uint32_t imm) {
    if (op == WJ_OP_STRUCT_NEW) return type->field_count;
    return op == WJ_OP_ARRAY_NEW_FIXED ? imm : (uint32_t)strcspn(wj_object_signature(op), ":");
}

/* The letter of operand `position` among `count`; or, past those, of the result, which is 0 for none. */
static inline char wj_object_letter(uint32_t op, uint32_t position, uint32_t count) {
    const char *signature = wj_object_signature(op);
    if (signature[0] == '*') return position < count ? 'f' : 'o';
    return signature[position + (position == count)];
}

/* What an f at that position stands for. */
static inline const wj_field *wj_object_field(uint32_t op, const wj_deftype *type, uint32_t imm, uint32_t position) {
    return &type->fields[op == WJ_OP_STRUCT_NEW ? position : type->form == WJ_FORM_STRUCT ? imm : 0];
}

#endif
