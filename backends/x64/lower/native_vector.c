/* The operations of native relaxed SIMD. Each is one instruction, but for a blend without AVX. */
#include "x64/lower/vector.h"

static vreg with_third(lowerer *l, opcode op, uint32_t size, vreg a, vreg b, vreg third) {
    return compute(l, CLASS_VECTOR, op, size, a, (source){.kind = SOURCE_REGISTER, .reg = b, .index = third}, 0);
}

static vreg multiply_add(lowerer *l, const node *n, opcode op, uint32_t lane_bytes) {
    if (!l->cpu.fma) decline_operation(l, n->op);
    vreg a = use(l, n->args[0]), b = use(l, n->args[1]);
    return with_third(l, op, lane_bytes, use(l, n->args[2]), b, a);
}

/* All ones in each lane that is negative. */
static vreg spread_signs(lowerer *l, vreg x, uint32_t lane_bytes) {
    if (lane_bytes == 1) return vector_op(l, X_PCMPGTB, vector_splat(l, 8, 0), x);
    vreg signs = vector_shift(l, X_PSRAD_IMM, x, 31);
    return lane_bytes == 4 ? signs : permute(l, signs, 1, 1, 3, 3);
}

/* SSE's own blends want their mask in xmm0. */
static vreg blend(lowerer *l, const node *n, opcode op, uint32_t lane_bytes) {
    vreg chosen = use(l, n->args[0]), other = use(l, n->args[1]), mask = use(l, n->args[2]);
    if (l->cpu.avx) return with_third(l, op, 4, other, chosen, mask);
    mask = spread_signs(l, mask, lane_bytes);
    return vector_op(l, X_PXOR, vector_op(l, X_PAND, vector_op(l, X_PXOR, chosen, other), mask), other);
}

static vreg in_order(lowerer *l, opcode op, const node *first, const node *second) {
    vreg a = use(l, first);
    return vector_immediate(l, op, a, use_source(l, second), 0);
}

vreg lower_native_vector(lowerer *l, const node *n) {
    switch (n->op) {
    case WJ_OP_F32X4_FMA: return multiply_add(l, n, X_VFMADD231PS, 4);
    case WJ_OP_F32X4_FNMA: return multiply_add(l, n, X_VFNMADD231PS, 4);
    case WJ_OP_F64X2_FMA: return multiply_add(l, n, X_VFMADD231PD, 8);
    case WJ_OP_F64X2_FNMA: return multiply_add(l, n, X_VFNMADD231PD, 8);
    case WJ_OP_I8X16_BLEND: return blend(l, n, X_VPBLENDVB, 1);
    case WJ_OP_I32X4_BLEND: return blend(l, n, X_VBLENDVPS, 4);
    case WJ_OP_I64X2_BLEND: return blend(l, n, X_VBLENDVPD, 8);
    case WJ_OP_I8X16_LOOKUP: return in_order(l, X_PSHUFB, n->args[0], n->args[1]);
    case WJ_OP_I16X8_MIXDOT_I8X16: return in_order(l, X_PMADDUBSW, n->args[1], n->args[0]); /* the unsigned one first */
    default: decline_operation(l, n->op);
    }
}
