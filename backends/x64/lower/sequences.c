/* Vector operations that the machine has no one instruction for. */
#include "x64/lower/vector.h"

#define F32_2_TO_31 0x4f000000U
#define F64_2_TO_52 0x4330000000000000U
#define F64_INT32_MAX 0x41dfffffffc00000U
#define F64_UINT32_MAX 0x41efffffffe00000U
#define SIGN_32 0x80000000U
#define SIGN_64 0x8000000000000000U

/* A shift's count, taken modulo the width, plus `extra`: an immediate if `reg` is NO_VREG. */
typedef struct count {
    vreg reg;
    int32_t immediate;
} count;

static count count_of(lowerer *l, const node *n, uint32_t width, int32_t extra) {
    if (is_constant(n)) return (count){NO_VREG, (int32_t)(n->imm % width) + extra};
    vreg bits = integer_immediate(l, X_AND_IMM, 4, use_low(l, n), (int32_t)width - 1);
    if (extra) bits = integer_immediate(l, X_ADD_IMM, 4, bits, extra);
    return (count){vector_unary(l, X_MOVD_IN, bits), 0};
}

/* `op` is one of X_PSLLW to X_PSRAD. */
static vreg shift(lowerer *l, opcode op, vreg x, count by) {
    return by.reg == NO_VREG ? vector_shift(l, op - X_PSLLW + X_PSLLW_IMM, x, by.immediate)
                             : vector_op(l, op, x, by.reg);
}

static vreg shift_lanes(lowerer *l, const node *n, opcode op, uint32_t width) {
    count by = count_of(l, n->args[1], width, 0);
    return shift(l, op, use(l, n->args[0]), by);
}

/* Shifts words, and clears the bits that crossed from one byte to the other. */
static vreg shift_bytes_left(lowerer *l, const node *n) {
    count by = count_of(l, n->args[1], 8, 0);
    vreg kept = by.reg == NO_VREG
                    ? vector_splat(l, 1, UINT8_MAX << by.immediate)
                    : vector_with(l, X_PSHUFB, shift(l, X_PSLLW, vector_splat(l, 1, UINT8_MAX), by), 1, 0);
    return vector_op(l, X_PAND, shift(l, X_PSLLW, use(l, n->args[0]), by), kept);
}

/* Puts each byte in the upper half of a word, shifts it down, and packs again. */
static vreg shift_bytes_right(lowerer *l, const node *n, opcode op, opcode pack) {
    count by = count_of(l, n->args[1], 8, 8);
    vreg x = use(l, n->args[0]);
    vreg low = shift(l, op, vector_op(l, X_PUNPCKLBW, x, x), by);
    return vector_op(l, pack, low, shift(l, op, vector_op(l, X_PUNPCKHBW, x, x), by));
}

/* Shifts logically, then extends the sign from where it has moved to. */
static vreg shift_i64_right_signed(lowerer *l, const node *n) {
    count by = count_of(l, n->args[1], 64, 0);
    vreg sign = shift(l, X_PSRLQ, vector_splat(l, 8, SIGN_64), by);
    return vector_op(l, X_PSUBQ, vector_op(l, X_PXOR, shift(l, X_PSRLQ, use(l, n->args[0]), by), sign), sign);
}

static vreg test_lanes(lowerer *l, vreg x, condition cc) {
    put(l, X_PTEST, 4, x, from_register(x));
    return set_bit(l, cc);
}

static vreg all_true(lowerer *l, vreg x, opcode equal) {
    return test_lanes(l, vector_with(l, equal, x, 8, 0), CC_EQUAL);
}

static vreg count_bits(lowerer *l, vreg x) {
    wj_v128 counts = {.u8 = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4}};
    vreg table = use(l, graph_vector(l->graph, counts));
    vreg low = vector_op(l, X_PSHUFB, table, vector_with(l, X_PAND, x, 1, 0x0f));
    vreg high = vector_op(l, X_PSHUFB, table, vector_with(l, X_PAND, vector_shift(l, X_PSRLW_IMM, x, 4), 1, 0x0f));
    return vector_op(l, X_PADDB, low, high);
}

/* pmaddwd is signed, so this biases the words first, and takes the bias out after. */
static vreg add_unsigned_word_pairs(lowerer *l, vreg x) {
    return vector_with(l, X_PADDD, vector_with(l, X_PMADDWD, vector_with(l, X_PXOR, x, 2, 0x8000), 2, 1), 4, 0x10000);
}

static vreg absolute_i64(lowerer *l, vreg x) {
    vreg sign = vector_op(l, X_PCMPGTQ, vector_splat(l, 8, 0), x);
    return vector_op(l, X_PSUBQ, vector_op(l, X_PXOR, x, sign), sign);
}

static vreg multiply_i64(lowerer *l, vreg a, vreg b) {
    vreg high_low = vector_op(l, X_PMULUDQ, vector_shift(l, X_PSRLQ_IMM, a, 32), b);
    vreg low_high = vector_op(l, X_PMULUDQ, vector_shift(l, X_PSRLQ_IMM, b, 32), a);
    vreg cross = vector_shift(l, X_PSLLQ_IMM, vector_op(l, X_PADDQ, high_low, low_high), 32);
    return vector_op(l, X_PADDQ, vector_op(l, X_PMULUDQ, a, b), cross);
}

/* `bytes` is the width of an operand's lanes. */
static vreg multiply_extended(lowerer *l, uint32_t bytes, bool is_high, bool is_unsigned, vreg a, vreg b) {
    if (bytes == 4) {
        int first = is_high ? 2 : 0;
        a = permute(l, a, first, 0, first + 1, 0);
        return vector_op(l, is_unsigned ? X_PMULUDQ : X_PMULDQ, a, permute(l, b, first, 0, first + 1, 0));
    }
    if (bytes == 2) {
        vreg low = vector_op(l, X_PMULLW, a, b);
        return vector_op(l, is_high ? X_PUNPCKHWD : X_PUNPCKLWD, low,
                         vector_op(l, is_unsigned ? X_PMULHUW : X_PMULHW, a, b));
    }
    opcode extend = is_unsigned ? X_PMOVZXBW : X_PMOVSXBW;
    a = vector_unary(l, extend, is_high ? upper_half(l, a) : a);
    return vector_op(l, X_PMULLW, a, vector_unary(l, extend, is_high ? upper_half(l, b) : b));
}

/* Only -1 * -1 overflows, and gives the least word in place of the greatest. */
static vreg multiply_q15(lowerer *l, vreg a, vreg b) {
    vreg product = vector_op(l, X_PMULHRSW, a, b);
    return vector_op(l, X_PXOR, product, vector_with(l, X_PCMPEQW, product, 2, 0x8000));
}

static vreg without_nans(lowerer *l, vreg x, opcode compare) {
    return vector_op(l, X_ANDPS, x, vector_immediate(l, compare, x, from_register(x), PREDICATE_EQUAL));
}

/* For lanes with no NaN. A lane that is too large converts to the least integer, whose complement is the greatest. */
static vreg saturate_f32_signed(lowerer *l, vreg x) {
    vreg too_large =
        vector_immediate(l, X_CMPPS, vector_splat(l, 4, F32_2_TO_31), from_register(x), PREDICATE_LESS_EQUAL);
    return vector_op(l, X_PXOR, vector_unary(l, X_CVTTPS2DQ, x), too_large);
}

/* From 2^31 the plain conversion gives just the top bit, and the excess supplies the rest. */
static vreg saturate_f32_unsigned(lowerer *l, vreg x) {
    x = vector_with(l, X_MAXPS, x, 4, 0);
    vreg excess = vector_with(l, X_MAXPS, vector_with(l, X_SUBPS, x, 4, F32_2_TO_31), 4, 0);
    return vector_op(l, X_POR, vector_unary(l, X_CVTTPS2DQ, x), saturate_f32_signed(l, excess));
}

/* Adding 2^52 leaves a small integer in the low bits of a double. */
static vreg saturate_f64_unsigned(lowerer *l, vreg x) {
    enum { EVEN_LANES = 0x88 };
    x = vector_with(l, X_MINPD, vector_with(l, X_MAXPD, x, 8, 0), 8, F64_UINT32_MAX);
    x = vector_with(l, X_ADDPD, vector_immediate(l, X_ROUNDPD, NO_VREG, from_register(x), ROUND_TO_ZERO), 8,
                    F64_2_TO_52);
    return vector_immediate(l, X_SHUFPS, x, from_splat(l, 8, 0), EVEN_LANES);
}

/* Both halves convert exactly, so only the final addition rounds. */
static vreg convert_u32_to_f32(lowerer *l, vreg x) {
    enum { F32_65536 = 0x47800000 };
    vreg low = vector_unary(l, X_CVTDQ2PS, vector_with(l, X_PAND, x, 4, UINT16_MAX));
    vreg high = vector_with(l, X_MULPS, vector_unary(l, X_CVTDQ2PS, vector_shift(l, X_PSRLD_IMM, x, 16)), 4, F32_65536);
    return vector_op(l, X_ADDPS, high, low);
}

static vreg lower_unary(lowerer *l, uint32_t op, vreg x) {
    switch (op) {
    case WJ_OP_V128_NOT: return vector_not(l, x);
    case WJ_OP_V128_ANY_TRUE: return test_lanes(l, x, CC_NOT_EQUAL);
    case WJ_OP_I8X16_ALL_TRUE: return all_true(l, x, X_PCMPEQB);
    case WJ_OP_I16X8_ALL_TRUE: return all_true(l, x, X_PCMPEQW);
    case WJ_OP_I32X4_ALL_TRUE: return all_true(l, x, X_PCMPEQD);
    case WJ_OP_I64X2_ALL_TRUE: return all_true(l, x, X_PCMPEQQ);
    case WJ_OP_I8X16_BITMASK: return integer_load(l, X_PMOVMSKB, 4, from_register(x));
    case WJ_OP_I16X8_BITMASK: return integer_load(l, X_PMOVMSKB, 4, from_register(vector_with(l, X_PACKSSWB, x, 8, 0)));
    case WJ_OP_I32X4_BITMASK: return integer_load(l, X_MOVMSKPS, 4, from_register(x));
    case WJ_OP_I64X2_BITMASK: return integer_load(l, X_MOVMSKPD, 4, from_register(x));
    case WJ_OP_I8X16_POPCNT: return count_bits(l, x);
    case WJ_OP_I16X8_EXTADD_PAIRWISE_I8X16_S: return vector_op(l, X_PMADDUBSW, vector_splat(l, 1, 1), x);
    case WJ_OP_I16X8_EXTADD_PAIRWISE_I8X16_U: return vector_with(l, X_PMADDUBSW, x, 1, 1);
    case WJ_OP_I32X4_EXTADD_PAIRWISE_I16X8_S: return vector_with(l, X_PMADDWD, x, 2, 1);
    case WJ_OP_I32X4_EXTADD_PAIRWISE_I16X8_U: return add_unsigned_word_pairs(l, x);
    case WJ_OP_I64X2_ABS: return absolute_i64(l, x);
    case WJ_OP_F32X4_ABS: return vector_with(l, X_ANDPS, x, 4, ~SIGN_32);
    case WJ_OP_F64X2_ABS: return vector_with(l, X_ANDPS, x, 8, ~SIGN_64);
    case WJ_OP_F32X4_NEG: return vector_with(l, X_XORPS, x, 4, SIGN_32);
    case WJ_OP_F64X2_NEG: return vector_with(l, X_XORPS, x, 8, SIGN_64);
    case WJ_OP_I32X4_TRUNC_SAT_F32X4_S: return saturate_f32_signed(l, without_nans(l, x, X_CMPPS));
    case WJ_OP_I32X4_TRUNC_SAT_F32X4_U: return saturate_f32_unsigned(l, x);
    case WJ_OP_I32X4_TRUNC_SAT_F64X2_S_ZERO:
        return vector_unary(l, X_CVTTPD2DQ, vector_with(l, X_MINPD, without_nans(l, x, X_CMPPD), 8, F64_INT32_MAX));
    case WJ_OP_I32X4_TRUNC_SAT_F64X2_U_ZERO: return saturate_f64_unsigned(l, x);
    case WJ_OP_F32X4_CONVERT_I32X4_U: return convert_u32_to_f32(l, x);
    case WJ_OP_F64X2_CONVERT_LOW_I32X4_U:
        return vector_with(l, X_SUBPD, vector_with(l, X_PUNPCKLDQ, x, 4, F64_2_TO_52 >> 32), 8, F64_2_TO_52);
    default: decline_operation(l, op);
    }
}

static vreg lower_lane_shift(lowerer *l, const node *n) {
    switch (n->op) {
    case WJ_OP_I8X16_SHL: return shift_bytes_left(l, n);
    case WJ_OP_I8X16_SHR_S: return shift_bytes_right(l, n, X_PSRAW, X_PACKSSWB);
    case WJ_OP_I8X16_SHR_U: return shift_bytes_right(l, n, X_PSRLW, X_PACKUSWB);
    case WJ_OP_I16X8_SHL: return shift_lanes(l, n, X_PSLLW, 16);
    case WJ_OP_I16X8_SHR_S: return shift_lanes(l, n, X_PSRAW, 16);
    case WJ_OP_I16X8_SHR_U: return shift_lanes(l, n, X_PSRLW, 16);
    case WJ_OP_I32X4_SHL: return shift_lanes(l, n, X_PSLLD, 32);
    case WJ_OP_I32X4_SHR_S: return shift_lanes(l, n, X_PSRAD, 32);
    case WJ_OP_I32X4_SHR_U: return shift_lanes(l, n, X_PSRLD, 32);
    case WJ_OP_I64X2_SHL: return shift_lanes(l, n, X_PSLLQ, 64);
    case WJ_OP_I64X2_SHR_S: return shift_i64_right_signed(l, n);
    case WJ_OP_I64X2_SHR_U: return shift_lanes(l, n, X_PSRLQ, 64);
    default: decline_operation(l, n->op);
    }
}

vreg lower_vector_sequence(lowerer *l, const node *n) {
    if (n->arg_count == 1) return lower_unary(l, n->op, use(l, n->args[0]));
    if (n->args[1]->type == WJ_I32) return lower_lane_shift(l, n);
    vreg a = use(l, n->args[0]);
    vreg b = use(l, n->args[1]);
    switch (n->op) {
    case WJ_OP_V128_BITSELECT: {
        vreg difference = vector_op(l, X_PXOR, a, b);
        return vector_op(l, X_PXOR, vector_op(l, X_PAND, difference, use(l, n->args[2])), b);
    }
    case WJ_OP_I16X8_Q15MULR_SAT_S: return multiply_q15(l, a, b);
    case WJ_OP_I64X2_MUL: return multiply_i64(l, a, b);
    case WJ_OP_F32X4_MIN:
    case WJ_OP_F32X4_MAX: return lower_min_max(l, CLASS_VECTOR, false, n->op == WJ_OP_F32X4_MAX, a, b);
    case WJ_OP_F64X2_MIN:
    case WJ_OP_F64X2_MAX: return lower_min_max(l, CLASS_VECTOR, true, n->op == WJ_OP_F64X2_MAX, a, b);
    case WJ_OP_I16X8_EXTMUL_LOW_I8X16_S: return multiply_extended(l, 1, false, false, a, b);
    case WJ_OP_I16X8_EXTMUL_HIGH_I8X16_S: return multiply_extended(l, 1, true, false, a, b);
    case WJ_OP_I16X8_EXTMUL_LOW_I8X16_U: return multiply_extended(l, 1, false, true, a, b);
    case WJ_OP_I16X8_EXTMUL_HIGH_I8X16_U: return multiply_extended(l, 1, true, true, a, b);
    case WJ_OP_I32X4_EXTMUL_LOW_I16X8_S: return multiply_extended(l, 2, false, false, a, b);
    case WJ_OP_I32X4_EXTMUL_HIGH_I16X8_S: return multiply_extended(l, 2, true, false, a, b);
    case WJ_OP_I32X4_EXTMUL_LOW_I16X8_U: return multiply_extended(l, 2, false, true, a, b);
    case WJ_OP_I32X4_EXTMUL_HIGH_I16X8_U: return multiply_extended(l, 2, true, true, a, b);
    case WJ_OP_I64X2_EXTMUL_LOW_I32X4_S: return multiply_extended(l, 4, false, false, a, b);
    case WJ_OP_I64X2_EXTMUL_HIGH_I32X4_S: return multiply_extended(l, 4, true, false, a, b);
    case WJ_OP_I64X2_EXTMUL_LOW_I32X4_U: return multiply_extended(l, 4, false, true, a, b);
    case WJ_OP_I64X2_EXTMUL_HIGH_I32X4_U: return multiply_extended(l, 4, true, true, a, b);
    default: decline_operation(l, n->op);
    }
}
