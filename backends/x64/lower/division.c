/* Division and remainder. A constant divisor becomes a multiplication, as in Granlund and Montgomery, "Division by
 * Invariant Integers using Multiplication". */
#include "x64/lower/lower.h"

typedef unsigned __int128 uint128;

vreg wide_op(lowerer *l, opcode op, uint32_t size, vreg a, vreg b, uint32_t result) {
    fixed_operands *fixed = put_fixed(l, op, size, 0, BIT(RDX));
    fixed_use(l, fixed, a, at_register(RAX));
    /* A multiplication does not read rdx, and loses it in any case. */
    fixed_use(l, fixed, b, at_register(op == X_MUL_WIDE || op == X_IMUL_WIDE ? RDX : RCX));
    return fixed_result(l, fixed, new_vreg(l, CLASS_INTEGER), at_register(result));
}

static vreg multiply_by(lowerer *l, uint32_t size, vreg x, uint64_t factor) {
    if (size == 4 || fits_int32((int64_t)factor)) return integer_immediate(l, X_IMUL_IMM, size, x, (int32_t)factor);
    return integer_op(l, X_IMUL, size, integer_constant(l, factor), x);
}

static vreg high_product(lowerer *l, opcode op, vreg x, uint64_t factor) {
    return wide_op(l, op, 8, value_of(l, graph_constant(l->graph, WJ_I64, factor)), x, RDX);
}

/* (x * factor) >> (width + shift), unsigned. */
static vreg scaled_product(lowerer *l, uint32_t width, vreg x, uint64_t factor, uint32_t shift) {
    if (width == 32) return integer_immediate(l, X_SHR_IMM, 8, multiply_by(l, 8, x, factor), (int32_t)(32 + shift));
    vreg high = high_product(l, X_MUL_WIDE, x, factor);
    return shift ? integer_immediate(l, X_SHR_IMM, 8, high, (int32_t)shift) : high;
}

static uint32_t ceiling_log2(uint64_t value) { return 64 - __builtin_clzll(value - 1); }

/* The divisor is no power of two. */
static vreg divide_unsigned(lowerer *l, uint32_t width, vreg x, uint64_t divisor) {
    uint32_t shift = ceiling_log2(divisor) - 1;
    uint128 power = (uint128)1 << (width + shift);
    uint128 factor = power / divisor + 1;
    if (factor * divisor - power <= (uint128)1 << shift) return scaled_product(l, width, x, (uint64_t)factor, shift);

    /* The exact factor has one bit too many, which is added by hand. */
    factor = ((((uint128)2 << shift) - divisor) << width) / divisor + 1;
    vreg high = scaled_product(l, width, x, (uint64_t)factor, 0);
    vreg half = integer_immediate(l, X_SHR_IMM, 8, integer_op(l, X_SUB, 8, x, high), 1);
    return integer_immediate(l, X_SHR_IMM, 8, integer_op(l, X_ADD, 8, half, high), (int32_t)shift);
}

/* The divisor is at least 2. */
static vreg divide_signed(lowerer *l, uint32_t width, vreg x, uint64_t divisor) {
    uint32_t size = width / 8;
    int32_t shift = (int32_t)ceiling_log2(divisor);
    vreg sign = integer_immediate(l, X_SAR_IMM, size, x, (int32_t)width - 1);
    if ((divisor & (divisor - 1)) == 0) {
        vreg bias = integer_immediate(l, X_SHR_IMM, size, sign, (int32_t)width - shift);
        return integer_immediate(l, X_SAR_IMM, size, integer_op(l, X_ADD, size, bias, x), shift);
    }
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero) */
    uint64_t factor = (uint64_t)(((uint128)1 << (width - 1 + shift)) / divisor + 1);
    vreg product = width == 32 ? multiply_by(l, 8, integer_load(l, X_MOVSX32, 8, from_register(x)), factor)
                               : integer_op(l, X_ADD, 8, high_product(l, X_IMUL_WIDE, x, factor), x);
    vreg floored = integer_immediate(l, X_SAR_IMM, 8, product, width == 32 ? 31 + shift : shift - 1);
    return integer_op(l, X_SUB, size, floored, sign);
}

static vreg divide_by_constant(lowerer *l, const node *n, bool is_signed, bool is_remainder) {
    uint32_t size = size_of(n->type);
    int64_t signed_divisor = signed_value(n->args[1]);
    bool is_negative = is_signed && signed_divisor < 0;
    uint64_t divisor = is_negative ? -(uint64_t)signed_divisor : n->args[1]->imm;
    vreg x = use(l, n->args[0]);
    vreg quotient = is_signed ? divide_signed(l, 8 * size, x, divisor) : divide_unsigned(l, 8 * size, x, divisor);
    if (is_remainder) return integer_op(l, X_SUB, size, x, multiply_by(l, size, quotient, divisor));
    return is_negative ? integer_immediate(l, X_NEG, size, quotient, 0) : quotient;
}

static bool has_reciprocal(const node *divisor, bool is_signed) {
    if (!is_constant(divisor)) return false;
    if (is_signed) return signed_value(divisor) > 1 || signed_value(divisor) < -1;
    return (divisor->imm & (divisor->imm - 1)) != 0;
}

/* Dividing the least integer by -1 overflows, as does subtracting 1 from it. */
static void trap_on_overflow(lowerer *l, uint32_t size, vreg x, vreg divisor) {
    vreg zero = integer_constant(l, 0);
    put_immediate(l, X_CMP_IMM, size, from_register(divisor), -1);
    vreg suspect = conditional_move(l, CLASS_INTEGER, size, CC_EQUAL, zero, from_register(x));
    put_immediate(l, X_CMP_IMM, size, from_register(suspect), 1);
    trap_if(l, CC_OVERFLOW, WJ_TRAP_INTEGER_OVERFLOW);
}

vreg lower_division(lowerer *l, const node *n) {
    uint32_t op = narrow_op(n->op);
    bool is_signed = op == WJ_OP_I32_DIV_S || op == WJ_OP_I32_REM_S;
    bool is_remainder = op == WJ_OP_I32_REM_S || op == WJ_OP_I32_REM_U;
    if (has_reciprocal(n->args[1], is_signed)) return divide_by_constant(l, n, is_signed, is_remainder);

    uint32_t size = size_of(n->type);
    vreg x = use_low(l, n->args[0]);
    vreg divisor = use_low(l, n->args[1]);
    put_immediate(l, X_CMP_IMM, size, from_register(divisor), 0);
    trap_if(l, CC_EQUAL, WJ_TRAP_DIVIDE_BY_ZERO);
    if (op == WJ_OP_I32_DIV_S) trap_on_overflow(l, size, x, divisor);
    if (op == WJ_OP_I32_REM_S) { /* x86 faults on the least integer % -1, where Wasm wants 0, as for % 1 */
        vreg one = integer_constant(l, 1);
        put_immediate(l, X_CMP_IMM, size, from_register(divisor), -1);
        divisor = conditional_move(l, CLASS_INTEGER, size, CC_NOT_EQUAL, one, from_register(divisor));
    }
    return wide_op(l, is_signed ? X_IDIV : X_DIV, size, x, divisor, is_remainder ? RDX : RAX);
}
