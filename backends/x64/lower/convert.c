/* Conversions between the scalar types. The machine truncates only to signed integers, and gives the least one for a
 * NaN or a value out of range. */
#include "x64/lower/lower.h"

static source float_constant(lowerer *l, wj_type type, double value) {
    wj_slot bits = {0};
    if (type == WJ_F32)
        bits.f32 = (float)value;
    else
        bits.f64 = value;
    return from_pool(l, graph_constant(l->graph, type, bits.i64));
}

static vreg float_op(lowerer *l, opcode single, wj_type type, vreg a, source b) {
    return compute(l, CLASS_FLOAT, single + (type == WJ_F64), 4, a, b, 0);
}

static void compare_float(lowerer *l, wj_type type, vreg x, source with) {
    put(l, X_UCOMISS + (type == WJ_F64), 4, x, with);
}

static vreg truncate_to_i64(lowerer *l, wj_type type, vreg x) {
    return integer_load(l, X_CVTTSS2SI + (type == WJ_F64), 8, from_register(x));
}

/* For values from 0 to 2^64. From 2^63 the first conversion gives just the top bit, and the second gives the rest. */
static vreg truncate_to_u64(lowerer *l, wj_type type, vreg x) {
    vreg low = truncate_to_i64(l, type, x);
    vreg high = truncate_to_i64(l, type, float_op(l, X_SUBSS, type, x, float_constant(l, type, 0x1p63)));
    vreg is_large = integer_immediate(l, X_SAR_IMM, 8, low, 63);
    return integer_op(l, X_OR, 8, low, integer_op(l, X_AND, 8, high, is_large));
}

static vreg lower_truncation(lowerer *l, const node *n, bool is_signed) {
    wj_type from = n->args[0]->type;
    vreg x = use(l, n->args[0]);
    compare_float(l, from, x, from_register(x));
    trap_if(l, CC_PARITY, WJ_TRAP_INVALID_CONVERSION);
    if (n->type == WJ_I32) {
        vreg wide = truncate_to_i64(l, from, x);
        vreg narrow = integer_load(l, X_MOV, 4, from_register(wide));
        put(l, X_CMP, 8, wide, from_register(is_signed ? integer_load(l, X_MOVSX32, 8, from_register(wide)) : narrow));
        trap_if(l, CC_NOT_EQUAL, WJ_TRAP_INTEGER_OVERFLOW);
        return narrow;
    }
    compare_float(l, from, x, float_constant(l, from, is_signed ? -0x1p63 : -1));
    trap_if(l, is_signed ? CC_BELOW : CC_BELOW_EQUAL, WJ_TRAP_INTEGER_OVERFLOW);
    compare_float(l, from, x, float_constant(l, from, is_signed ? 0x1p63 : 0x1p64));
    trap_if(l, CC_ABOVE_EQUAL, WJ_TRAP_INTEGER_OVERFLOW);
    return is_signed ? truncate_to_i64(l, from, x) : truncate_to_u64(l, from, x);
}

static vreg lower_saturation(lowerer *l, const node *n, bool is_signed) {
    wj_type from = n->args[0]->type;
    vreg x = use(l, n->args[0]);
    if (is_signed) return integer_load(l, X_SATURATESS + (from == WJ_F64), size_of(n->type), from_register(x));
    x = float_op(l, X_MAXSS, from, x, float_constant(l, from, 0)); /* a NaN gives the second operand */
    vreg value = n->type == WJ_I32 ? truncate_to_i64(l, from, x) : truncate_to_u64(l, from, x);
    vreg most = integer_constant(l, all_ones(n->type));
    compare_float(l, from, x, float_constant(l, from, n->type == WJ_I32 ? 0x1p32 : 0x1p64));
    return conditional_move(l, CLASS_INTEGER, size_of(n->type), CC_ABOVE_EQUAL, value, from_register(most));
}

static vreg signed_to_float(lowerer *l, wj_type to, uint32_t size, source x) {
    return compute(l, CLASS_FLOAT, X_CVTSI2SS + (to == WJ_F64), size, NO_VREG, x, 0);
}

/* From 2^63 it converts half the value and doubles that. The bit shifted out stays, so that it rounds only once. */
static vreg u64_to_float(lowerer *l, wj_type to, vreg x) {
    vreg half =
        integer_op(l, X_OR, 8, integer_immediate(l, X_SHR_IMM, 8, x, 1), integer_immediate(l, X_AND_IMM, 4, x, 1));
    put_immediate(l, X_CMP_IMM, 8, from_register(x), 0);
    vreg small = conditional_move(l, CLASS_INTEGER, 8, CC_LESS, x, from_register(half));
    vreg converted = signed_to_float(l, to, 8, from_register(small));
    vreg doubled = float_op(l, X_ADDSS, to, converted, from_register(converted));
    return conditional_move(l, CLASS_FLOAT, 8, CC_LESS, converted, from_register(doubled));
}

/* `bytes` of the operand are extended, straight from memory if it loads just those. */
static vreg lower_sign_extension(lowerer *l, const node *n, opcode op, uint32_t bytes) {
    const node *x = n->args[0];
    bool is_fused = can_fuse(l, x) && bytes_of(x) == bytes;
    return integer_load(l, op, size_of(n->type), is_fused ? fuse(l, x) : from_register(use_low(l, x)));
}

static vreg lower_wrap(lowerer *l, const node *x) {
    if (possible_bits(x) <= UINT32_MAX) return use(l, x);
    return integer_load(l, X_MOV, 4, can_fuse_global(l, x) ? cell_of(l, x->index) : from_register(use(l, x)));
}

vreg lower_conversion(lowerer *l, const node *n) {
    const node *x = n->args[0];
    switch (n->op) {
    case WJ_OP_I32_WRAP_I64: return lower_wrap(l, x);
    case WJ_OP_I64_EXTEND_I32_U: return use(l, x);
    case WJ_OP_I32_EXTEND8_S:
    case WJ_OP_I64_EXTEND8_S: return lower_sign_extension(l, n, X_MOVSX8, 1);
    case WJ_OP_I32_EXTEND16_S:
    case WJ_OP_I64_EXTEND16_S: return lower_sign_extension(l, n, X_MOVSX16, 2);
    case WJ_OP_I64_EXTEND_I32_S:
    case WJ_OP_I64_EXTEND32_S: return lower_sign_extension(l, n, X_MOVSX32, 4);
    case WJ_OP_I32_TRUNC_F32_S:
    case WJ_OP_I32_TRUNC_F64_S:
    case WJ_OP_I64_TRUNC_F32_S:
    case WJ_OP_I64_TRUNC_F64_S: return lower_truncation(l, n, true);
    case WJ_OP_I32_TRUNC_F32_U:
    case WJ_OP_I32_TRUNC_F64_U:
    case WJ_OP_I64_TRUNC_F32_U:
    case WJ_OP_I64_TRUNC_F64_U: return lower_truncation(l, n, false);
    case WJ_OP_F32_CONVERT_I32_S:
    case WJ_OP_F32_CONVERT_I64_S:
    case WJ_OP_F64_CONVERT_I32_S:
    case WJ_OP_F64_CONVERT_I64_S: return signed_to_float(l, n->type, size_of(x->type), use_source(l, x));
    case WJ_OP_F32_CONVERT_I32_U:
    case WJ_OP_F64_CONVERT_I32_U: return signed_to_float(l, n->type, 8, from_register(use(l, x)));
    case WJ_OP_F32_CONVERT_I64_U:
    case WJ_OP_F64_CONVERT_I64_U: return u64_to_float(l, n->type, use(l, x));
    case WJ_OP_F32_DEMOTE_F64: return compute(l, CLASS_FLOAT, X_CVTSD2SS, 4, NO_VREG, use_source(l, x), 0);
    case WJ_OP_F64_PROMOTE_F32: return compute(l, CLASS_FLOAT, X_CVTSS2SD, 4, NO_VREG, use_source(l, x), 0);
    case WJ_OP_I32_REINTERPRET_F32:
    case WJ_OP_I64_REINTERPRET_F64:
        return compute(l, CLASS_INTEGER, X_MOVD_OUT, size_of(n->type), use(l, x), (source){0}, 0);
    case WJ_OP_F32_REINTERPRET_I32:
    case WJ_OP_F64_REINTERPRET_I64:
        return compute(l, CLASS_FLOAT, X_MOVD_IN, size_of(n->type), NO_VREG, use_source(l, x), 0);
    case WJ_OP_I32_TRUNC_SAT_F32_S:
    case WJ_OP_I32_TRUNC_SAT_F64_S:
    case WJ_OP_I64_TRUNC_SAT_F32_S:
    case WJ_OP_I64_TRUNC_SAT_F64_S: return lower_saturation(l, n, true);
    case WJ_OP_I32_TRUNC_SAT_F32_U:
    case WJ_OP_I32_TRUNC_SAT_F64_U:
    case WJ_OP_I64_TRUNC_SAT_F32_U:
    case WJ_OP_I64_TRUNC_SAT_F64_U: return lower_saturation(l, n, false);
    default: decline_operation(l, n->op);
    }
}
