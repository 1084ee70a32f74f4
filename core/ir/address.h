/* Tells which memories or tables decide the type of an `a` in a signature of ops.def. */
#ifndef WJIT_CORE_IR_ADDRESS_H
#define WJIT_CORE_IR_ADDRESS_H

#include <wjit/ops.h>

/* The type is i64 if both are 64-bit, and otherwise i32. They differ only for the length of a copy. */
typedef struct wj_address_owners {
    uint32_t first, second;
    bool are_tables;
} wj_address_owners;

/* `index` and `imm` are the instruction's, and `position` is the operand's. */
static inline wj_address_owners wj_find_address_owners(uint32_t op, uint32_t index, uint64_t imm, uint32_t position) {
    bool is_copy = op == WJ_OP_MEMORY_COPY || op == WJ_OP_TABLE_COPY;
    bool is_init = op == WJ_OP_MEMORY_INIT || op == WJ_OP_TABLE_INIT;
    uint32_t first = is_init || (is_copy && position == 1) ? (uint32_t)imm : index;
    return (wj_address_owners){first, is_copy && position == 2 ? (uint32_t)imm : first,
                               wj_op_describe(op)->immediate == WJ_IMMEDIATE_TABLE || op == WJ_OP_TABLE_INIT ||
                                   op == WJ_OP_TABLE_COPY};
}

#endif
