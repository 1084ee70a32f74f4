/* How the comparisons of two scalars are related. */
#ifndef COMMON_COMPARISONS_H
#define COMMON_COMPARISONS_H

#include <wjit/ops.h>

static const struct {
    uint16_t swapped, negated;
} COMPARISON_RELATIVES[] = {
#define ORDERINGS(type, sign)                                                                                          \
    [WJ_OP_##type##_LT##sign] = {WJ_OP_##type##_GT##sign, WJ_OP_##type##_GE##sign},                                    \
    [WJ_OP_##type##_GT##sign] = {WJ_OP_##type##_LT##sign, WJ_OP_##type##_LE##sign},                                    \
    [WJ_OP_##type##_LE##sign] = {WJ_OP_##type##_GE##sign, WJ_OP_##type##_GT##sign},                                    \
    [WJ_OP_##type##_GE##sign] = {WJ_OP_##type##_LE##sign, WJ_OP_##type##_LT##sign}
#define EQUALITIES(type)                                                                                               \
    [WJ_OP_##type##_EQ] = {WJ_OP_##type##_EQ, WJ_OP_##type##_NE},                                                      \
    [WJ_OP_##type##_NE] = {WJ_OP_##type##_NE, WJ_OP_##type##_EQ}
    EQUALITIES(I32),    ORDERINGS(I32, _S), ORDERINGS(I32, _U), EQUALITIES(I64), ORDERINGS(I64, _S),
    ORDERINGS(I64, _U), EQUALITIES(F32),    ORDERINGS(F32, ),   EQUALITIES(F64), ORDERINGS(F64, ),
#undef ORDERINGS
#undef EQUALITIES
};

/* The comparison that gives the same with the operands swapped. */
static inline uint32_t swapped_comparison(uint32_t op) { return COMPARISON_RELATIVES[op].swapped; }

/* The comparison that holds when this one does not. Only for integers: with a NaN, "not less" is not "at least". */
static inline uint32_t negated_comparison(uint32_t op) { return COMPARISON_RELATIVES[op].negated; }

#endif
