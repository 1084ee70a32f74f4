/* Evaluates one scalar numeric operation on bits, by meanings.def. This is what a constant folder needs. */
#ifndef WJIT_EVALUATE_H
#define WJIT_EVALUATE_H

#include "meanings.h"
#include "ops.h"

/* Gives the result of a numeric operation of one or two operands, and true; or false if it would trap, or `op` is no
 * such operation. Operands and result are bits, zero-extended. An operation of one operand ignores `second`. */
static inline bool wj_evaluate(uint32_t op, uint64_t first, uint64_t second, uint64_t *result) {
#define WJ_EVALUATE_CASE(name, from, to, expression, trap)                                                             \
    case WJ_OP_##name: {                                                                                               \
        wj_##from a = wj_##from##_from_bits(first);                                                                    \
        __attribute__((unused)) wj_##from b = wj_##from##_from_bits(second);                                           \
        if (trap) return false;                                                                                        \
        *result = wj_##to##_bits((wj_##to)(expression));                                                               \
        return true;                                                                                                   \
    }
#define UNARY(name, from, to, expression) WJ_EVALUATE_CASE(name, from, to, expression, false)
#define BINARY(name, type, expression) WJ_EVALUATE_CASE(name, type, type, expression, false)
#define COMPARE(name, type, expression) WJ_EVALUATE_CASE(name, type, i32, expression, false)
#define DIVIDE(name, type, expression, trap) WJ_EVALUATE_CASE(name, type, type, expression, trap)
#define TRUNCATE(name, from, to, expression, trap) WJ_EVALUATE_CASE(name, from, to, expression, trap)
    switch (op) {
#include "meanings.def"
    default: return false;
    }
#undef WJ_EVALUATE_CASE
}

#endif
