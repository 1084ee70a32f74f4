/* Floating-point arithmetic. In instructions.def a double-precision instruction follows its single-precision twin. */
#include "x64/lower/lower.h"

static vreg bitwise(lowerer *l, value_class class, opcode op, vreg a, source b) {
    return compute(l, class, op, 4, a, b, 0);
}

/* The machine's min and max return their second operand for a NaN or for two zeros. Taking both orders and merging the
 * bits settles the zeros; an unordered lane is then made the canonical NaN. */
vreg lower_min_max(lowerer *l, value_class class, bool is_double, bool is_max, vreg a, vreg b) {
    opcode op = (is_max ? X_MAXPS : X_MINPS) + is_double;
    vreg one_way = bitwise(l, class, op, a, from_register(b));
    vreg other_way = bitwise(l, class, op, b, from_register(a));
    vreg merged = bitwise(l, class, is_max ? X_ANDPS : X_ORPS, one_way, from_register(other_way));
    vreg unordered = compute(l, class, X_CMPPS + is_double, 4, a, from_register(b), PREDICATE_UNORDERED);
    vreg flooded = bitwise(l, class, X_ORPS, merged, from_register(unordered));
    vreg payload =
        compute(l, class, is_double ? X_PSRLQ_IMM : X_PSRLD_IMM, 4, unordered, (source){0}, is_double ? 13 : 10);
    return bitwise(l, class, X_ANDNPS, payload, from_register(flooded));
}

static vreg lower_arithmetic(lowerer *l, const node *n, opcode op) {
    bool swaps = OPCODES[op].flags & SWAPS && can_fuse(l, n->args[0]) && !is_constant(n->args[1]);
    vreg a = use(l, n->args[swaps]);
    return compute(l, CLASS_FLOAT, op, 4, a, use_source(l, n->args[!swaps]), 0);
}

static vreg lower_unary(lowerer *l, const node *n, opcode op, int32_t immediate) {
    return compute(l, CLASS_FLOAT, op, 4, NO_VREG, use_source(l, n->args[0]), immediate);
}

static vreg keep_bits(lowerer *l, const node *value, uint64_t mask) {
    return bitwise(l, CLASS_FLOAT, X_ANDPS, use(l, value), from_splat(l, size_of(value->type), mask));
}

vreg lower_float(lowerer *l, const node *n) {
    bool is_double = n->type == WJ_F64;
    uint64_t sign = (uint64_t)1 << (bit_width(n->type) - 1);
    uint32_t op = narrow_op(n->op);
    switch (op) {
    case WJ_OP_F32_ABS: return keep_bits(l, n->args[0], ~sign);
    case WJ_OP_F32_NEG:
        return bitwise(l, CLASS_FLOAT, X_XORPS, use(l, n->args[0]), from_splat(l, size_of(n->type), sign));
    case WJ_OP_F32_CEIL: return lower_unary(l, n, X_ROUNDSS + is_double, ROUND_UP);
    case WJ_OP_F32_FLOOR: return lower_unary(l, n, X_ROUNDSS + is_double, ROUND_DOWN);
    case WJ_OP_F32_TRUNC: return lower_unary(l, n, X_ROUNDSS + is_double, ROUND_TO_ZERO);
    case WJ_OP_F32_NEAREST: return lower_unary(l, n, X_ROUNDSS + is_double, ROUND_TO_EVEN);
    case WJ_OP_F32_SQRT: return lower_unary(l, n, X_SQRTSS + is_double, 0);
    case WJ_OP_F32_ADD: return lower_arithmetic(l, n, X_ADDSS + is_double);
    case WJ_OP_F32_SUB: return lower_arithmetic(l, n, X_SUBSS + is_double);
    case WJ_OP_F32_MUL: return lower_arithmetic(l, n, X_MULSS + is_double);
    case WJ_OP_F32_DIV: return lower_arithmetic(l, n, X_DIVSS + is_double);
    case WJ_OP_F32_COPYSIGN: {
        vreg magnitude = keep_bits(l, n->args[0], ~sign);
        return bitwise(l, CLASS_FLOAT, X_ORPS, magnitude, from_register(keep_bits(l, n->args[1], sign)));
    }
    case WJ_OP_F32_MIN:
    case WJ_OP_F32_MAX: {
        vreg a = use(l, n->args[0]);
        return lower_min_max(l, CLASS_FLOAT, is_double, op == WJ_OP_F32_MAX, a, use(l, n->args[1]));
    }
    default: decline_operation(l, n->op);
    }
}
