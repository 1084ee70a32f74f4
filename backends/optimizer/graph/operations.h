/* How operations are related, beyond their families. */
#ifndef OPTIMIZER_OPERATIONS_H
#define OPTIMIZER_OPERATIONS_H

#include <wjit/ops.h>

#include "common/comparisons.h"

/* By operation: its twin of the other width, or 0. */
extern const uint16_t NARROW_TWINS[WJ_OP_LIMIT], WIDE_TWINS[WJ_OP_LIMIT];

/* Most code names only the 32-bit one of two twins. This maps an i64 or f64 comparison or arithmetic operation to its
 * i32 or f32 twin, and any other to itself. */
static inline uint32_t narrow_op(uint32_t op) { return NARROW_TWINS[op] ? NARROW_TWINS[op] : op; }

/* The twin of an i32 comparison or arithmetic operation for integers of this type. */
static inline uint32_t op_for_type(uint32_t op, wj_type type) { return type == WJ_I32 ? op : WIDE_TWINS[op]; }

/* With two operands. */
static inline bool is_integer_comparison(uint32_t op) { return wj_op_family(op) == WJ_FAMILY_INTEGER_COMPARISON; }

/* Of scalars, so that it gives 0 or 1. */
static inline bool is_comparison(uint32_t op) {
    wj_family family = wj_op_family(op);
    return family == WJ_FAMILY_ZERO_TEST || family == WJ_FAMILY_INTEGER_COMPARISON ||
           family == WJ_FAMILY_FLOAT_COMPARISON;
}

static inline bool is_struct_get(uint32_t op) {
    return op == WJ_OP_STRUCT_GET || op == WJ_OP_STRUCT_GET_S || op == WJ_OP_STRUCT_GET_U;
}

/* What a method may be found by. */
static inline bool is_chain_load(uint32_t op) { return op == WJ_OP_STRUCT_GET || op == WJ_OP_ARRAY_GET; }

/* array.get and array.set. */
static inline bool is_element_access(uint32_t op) {
    return op == WJ_OP_ARRAY_GET || op == WJ_OP_ARRAY_GET_S || op == WJ_OP_ARRAY_GET_U || op == WJ_OP_ARRAY_SET;
}

/* The call that a tail call makes; any other operation is left as it is. */
static inline uint32_t plain_call(uint32_t op) {
    if (op == WJ_OP_RETURN_CALL) return WJ_OP_CALL;
    return op == WJ_OP_RETURN_CALL_INDIRECT ? WJ_OP_CALL_INDIRECT : op == WJ_OP_RETURN_CALL_REF ? WJ_OP_CALL_REF : op;
}

/* Whether it is a call whose last operand picks the callee. */
static inline bool is_indirect(uint32_t op) {
    return plain_call(op) == WJ_OP_CALL_INDIRECT || plain_call(op) == WJ_OP_CALL_REF;
}

#endif
