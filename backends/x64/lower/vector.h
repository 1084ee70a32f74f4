/* What the three files of vector lowering share. */
#ifndef X64_VECTOR_H
#define X64_VECTOR_H

#include "x64/lower/lower.h"

vreg lower_vector_sequence(lowerer *l, const node *n); /* sequences.c: what takes several instructions */

static inline vreg vector_immediate(lowerer *l, opcode op, vreg a, source b, int32_t immediate) {
    return compute(l, CLASS_VECTOR, op, 4, a, b, immediate);
}

static inline vreg vector_op(lowerer *l, opcode op, vreg a, vreg b) {
    return vector_immediate(l, op, a, from_register(b), 0);
}

static inline vreg vector_unary(lowerer *l, opcode op, vreg x) { return vector_op(l, op, NO_VREG, x); }

static inline vreg vector_shift(lowerer *l, opcode op, vreg x, int32_t count) {
    return vector_immediate(l, op, x, (source){0}, count);
}

/* `a op constant`, with the constant in every lane. */
static inline vreg vector_with(lowerer *l, opcode op, vreg a, uint32_t lane_bytes, uint64_t bits) {
    return vector_immediate(l, op, a, from_splat(l, lane_bytes, bits), 0);
}

static inline vreg vector_splat(lowerer *l, uint32_t lane_bytes, uint64_t bits) {
    return vector_with(l, X_CONSTANT, NO_VREG, lane_bytes, bits);
}

static inline vreg vector_not(lowerer *l, vreg x) { return vector_with(l, X_PXOR, x, 1, UINT8_MAX); }

/* The 32-bit lanes of `x` in the order given. */
static inline vreg permute(lowerer *l, vreg x, int first, int second, int third, int fourth) {
    return vector_immediate(l, X_PSHUFD, NO_VREG, from_register(x), first | second << 2 | third << 4 | fourth << 6);
}

static inline vreg upper_half(lowerer *l, vreg x) { return permute(l, x, 2, 3, 2, 3); }

#endif
