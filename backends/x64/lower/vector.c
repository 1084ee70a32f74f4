/* Vector operations, as SSE4.2 or its AVX forms. Most are one instruction, found in a table. */
#include "x64/lower/vector.h"

/* How a table entry's instruction is applied. */
typedef enum recipe {
    NO_RECIPE,
    PLAIN,    /* to the operands in order, or to the only one */
    SWAPPED,  /* to the operands in the other order */
    INVERTED, /* as PLAIN, and then every bit is flipped */
    SWAPPED_INVERTED,
    UPPER_HALF, /* to the upper half of the only operand */
    FROM_ZERO,  /* to zero and the only operand */
    /* An unsigned order, from a min or a max: whether that equals the first operand, or whether it does not.
     * The immediate picks the width of that comparison. */
    IS_EXTREME,
    IS_NOT_EXTREME,
} recipe;

typedef struct entry {
    uint8_t recipe, immediate;
    uint16_t op;
} entry;

#define AT(name) [WJ_OP_##name]

// clang-format off
#define INTEGER_LANES(shape, s) \
    AT(shape##_EQ) = {PLAIN, 0, X_PCMPEQ##s},     AT(shape##_NE) = {INVERTED, 0, X_PCMPEQ##s}, \
    AT(shape##_GT_S) = {PLAIN, 0, X_PCMPGT##s},   AT(shape##_LE_S) = {INVERTED, 0, X_PCMPGT##s}, \
    AT(shape##_LT_S) = {SWAPPED, 0, X_PCMPGT##s}, AT(shape##_GE_S) = {SWAPPED_INVERTED, 0, X_PCMPGT##s}, \
    AT(shape##_ADD) = {PLAIN, 0, X_PADD##s},      AT(shape##_SUB) = {PLAIN, 0, X_PSUB##s}, \
    AT(shape##_NEG) = {FROM_ZERO, 0, X_PSUB##s}
#define LANES_UP_TO_32(shape, s) \
    AT(shape##_LE_U) = {IS_EXTREME, X_PCMPEQ##s - X_PCMPEQB, X_PMINU##s}, \
    AT(shape##_GE_U) = {IS_EXTREME, X_PCMPEQ##s - X_PCMPEQB, X_PMAXU##s}, \
    AT(shape##_GT_U) = {IS_NOT_EXTREME, X_PCMPEQ##s - X_PCMPEQB, X_PMINU##s}, \
    AT(shape##_LT_U) = {IS_NOT_EXTREME, X_PCMPEQ##s - X_PCMPEQB, X_PMAXU##s}, \
    AT(shape##_MIN_S) = {PLAIN, 0, X_PMINS##s},   AT(shape##_MIN_U) = {PLAIN, 0, X_PMINU##s}, \
    AT(shape##_MAX_S) = {PLAIN, 0, X_PMAXS##s},   AT(shape##_MAX_U) = {PLAIN, 0, X_PMAXU##s}, \
    AT(shape##_ABS) = {PLAIN, 0, X_PABS##s}
#define LANES_UP_TO_16(shape, s) \
    AT(shape##_ADD_SAT_S) = {PLAIN, 0, X_PADDS##s}, AT(shape##_ADD_SAT_U) = {PLAIN, 0, X_PADDUS##s}, \
    AT(shape##_SUB_SAT_S) = {PLAIN, 0, X_PSUBS##s}, AT(shape##_SUB_SAT_U) = {PLAIN, 0, X_PSUBUS##s}, \
    AT(shape##_AVGR_U) = {PLAIN, 0, X_PAVG##s}
#define EXTENSIONS(shape, from, s) \
    AT(shape##_EXTEND_LOW_##from##_S) = {PLAIN, 0, X_PMOVSX##s}, \
    AT(shape##_EXTEND_LOW_##from##_U) = {PLAIN, 0, X_PMOVZX##s}, \
    AT(shape##_EXTEND_HIGH_##from##_S) = {UPPER_HALF, 0, X_PMOVSX##s}, \
    AT(shape##_EXTEND_HIGH_##from##_U) = {UPPER_HALF, 0, X_PMOVZX##s}
#define FLOAT_LANES(shape, s) \
    AT(shape##_EQ) = {PLAIN, PREDICATE_EQUAL, X_CMP##s},      AT(shape##_NE) = {PLAIN, PREDICATE_NOT_EQUAL, X_CMP##s}, \
    AT(shape##_LT) = {PLAIN, PREDICATE_LESS, X_CMP##s},       AT(shape##_GT) = {SWAPPED, PREDICATE_LESS, X_CMP##s}, \
    AT(shape##_LE) = {PLAIN, PREDICATE_LESS_EQUAL, X_CMP##s}, AT(shape##_GE) = {SWAPPED, PREDICATE_LESS_EQUAL, X_CMP##s}, \
    AT(shape##_CEIL) = {PLAIN, ROUND_UP, X_ROUND##s},         AT(shape##_FLOOR) = {PLAIN, ROUND_DOWN, X_ROUND##s}, \
    AT(shape##_TRUNC) = {PLAIN, ROUND_TO_ZERO, X_ROUND##s},   AT(shape##_NEAREST) = {PLAIN, ROUND_TO_EVEN, X_ROUND##s}, \
    AT(shape##_ADD) = {PLAIN, 0, X_ADD##s},    AT(shape##_SUB) = {PLAIN, 0, X_SUB##s}, \
    AT(shape##_MUL) = {PLAIN, 0, X_MUL##s},    AT(shape##_DIV) = {PLAIN, 0, X_DIV##s}, \
    AT(shape##_PMIN) = {SWAPPED, 0, X_MIN##s}, AT(shape##_PMAX) = {SWAPPED, 0, X_MAX##s}, \
    AT(shape##_SQRT) = {PLAIN, 0, X_SQRT##s}

static const entry TABLE[WJ_OP_LIMIT] = {
    INTEGER_LANES(I8X16, B), LANES_UP_TO_32(I8X16, B), LANES_UP_TO_16(I8X16, B),
    INTEGER_LANES(I16X8, W), LANES_UP_TO_32(I16X8, W), LANES_UP_TO_16(I16X8, W), EXTENSIONS(I16X8, I8X16, BW),
    INTEGER_LANES(I32X4, D), LANES_UP_TO_32(I32X4, D), EXTENSIONS(I32X4, I16X8, WD),
    INTEGER_LANES(I64X2, Q), EXTENSIONS(I64X2, I32X4, DQ),
    FLOAT_LANES(F32X4, PS),
    FLOAT_LANES(F64X2, PD),
    AT(V128_AND) = {PLAIN, 0, X_PAND},
    AT(V128_ANDNOT) = {SWAPPED, 0, X_PANDN},
    AT(V128_OR) = {PLAIN, 0, X_POR},
    AT(V128_XOR) = {PLAIN, 0, X_PXOR},
    AT(I8X16_NARROW_I16X8_S) = {PLAIN, 0, X_PACKSSWB},
    AT(I8X16_NARROW_I16X8_U) = {PLAIN, 0, X_PACKUSWB},
    AT(I16X8_NARROW_I32X4_S) = {PLAIN, 0, X_PACKSSDW},
    AT(I16X8_NARROW_I32X4_U) = {PLAIN, 0, X_PACKUSDW},
    AT(I16X8_MUL) = {PLAIN, 0, X_PMULLW},
    AT(I32X4_MUL) = {PLAIN, 0, X_PMULLD},
    AT(I32X4_DOT_I16X8_S) = {PLAIN, 0, X_PMADDWD},
    AT(F32X4_CONVERT_I32X4_S) = {PLAIN, 0, X_CVTDQ2PS},
    AT(F32X4_DEMOTE_F64X2_ZERO) = {PLAIN, 0, X_CVTPD2PS},
    AT(F64X2_CONVERT_LOW_I32X4_S) = {PLAIN, 0, X_CVTDQ2PD},
    AT(F64X2_PROMOTE_LOW_F32X4) = {PLAIN, 0, X_CVTPS2PD},
};
// clang-format on

/* An instruction that reads half a vector must not stand in for a load of all of it. */
static source source_for(lowerer *l, opcode op, const node *n) {
    return OPCODES[op].kind == KIND_PACKED ? use_source(l, n) : from_register(use(l, n));
}

static vreg apply(lowerer *l, const node *n, entry e, bool swaps) {
    if (n->arg_count == 1) return vector_immediate(l, e.op, NO_VREG, source_for(l, e.op, n->args[0]), e.immediate);
    if (OPCODES[e.op].flags & SWAPS && can_fuse(l, n->args[0]) && !is_constant(n->args[1])) swaps = true;
    vreg a = use(l, n->args[swaps]);
    return vector_immediate(l, e.op, a, source_for(l, e.op, n->args[!swaps]), e.immediate);
}

static vreg follow(lowerer *l, const node *n, entry e) {
    switch ((recipe)e.recipe) {
    case INVERTED:
    case SWAPPED_INVERTED: return vector_not(l, apply(l, n, e, e.recipe == SWAPPED_INVERTED));
    case UPPER_HALF: return vector_unary(l, e.op, upper_half(l, use(l, n->args[0])));
    case FROM_ZERO: return vector_op(l, e.op, vector_splat(l, 8, 0), use(l, n->args[0]));
    case IS_EXTREME:
    case IS_NOT_EXTREME: {
        vreg a = use(l, n->args[0]);
        vreg equal = vector_op(l, X_PCMPEQB + e.immediate, vector_op(l, e.op, a, use(l, n->args[1])), a);
        return e.recipe == IS_EXTREME ? equal : vector_not(l, equal);
    }
    default: return apply(l, n, e, e.recipe == SWAPPED);
    }
}

vreg lower_vector(lowerer *l, const node *n) {
    entry e = TABLE[n->op];
    return e.recipe == NO_RECIPE ? lower_vector_sequence(l, n) : follow(l, n, e);
}
