/* What the IR's builders and checkers need to know about calls. */
#ifndef WJIT_CORE_IR_CALLS_H
#define WJIT_CORE_IR_CALLS_H

#include <wjit/ir.h>

static inline bool wj_op_calls_through_table(uint32_t op) {
    return op == WJ_OP_CALL_INDIRECT || op == WJ_OP_RETURN_CALL_INDIRECT;
}

/* Whether its last operand chooses the callee. Its `index` is then a type, and it has a record in the profile. */
static inline bool wj_op_has_call_site(uint32_t op) {
    return wj_op_calls_through_table(op) || op == WJ_OP_CALL_REF || op == WJ_OP_RETURN_CALL_REF;
}

/* Whether it is a call that comes back. */
static inline bool wj_op_is_plain_call(uint32_t op) { return wj_op_family(op) == WJ_FAMILY_CALL; }

/* The instruction that the catch at `terminator` follows, past any results. */
static inline wj_value wj_caught_inst(const wj_ir *ir, wj_value terminator) {
    wj_value inst = terminator - 1;
    while (inst > 0 && ir->insts[inst].op == WJ_OP_RESULT) inst--;
    return inst;
}

#endif
