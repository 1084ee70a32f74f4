/* What the operations of WJ_FAMILY_ATOMIC do. All are sequentially consistent.
 *
 * One with an address traps first if that, with its offset, is no multiple of its width, and then if it is out of
 * bounds. An operand that is wider than the access is wrapped, and a result is zero-extended. Nothing here is part of
 * the ABI: it all follows from ops.def. */
#ifndef WJIT_ATOMICS_H
#define WJIT_ATOMICS_H

#include "ops.h"

typedef enum wj_atomic_action {
    WJ_ATOMIC_LOAD,
    WJ_ATOMIC_STORE,
    /* These seven give what the memory held before. */
    WJ_ATOMIC_ADD,
    WJ_ATOMIC_SUB,
    WJ_ATOMIC_AND,
    WJ_ATOMIC_OR,
    WJ_ATOMIC_XOR,
    WJ_ATOMIC_EXCHANGE,
    WJ_ATOMIC_COMPARE_EXCHANGE, /* the expected value, then the new one */
    WJ_ATOMIC_NOTIFY,
    WJ_ATOMIC_WAIT,
    WJ_ATOMIC_FENCE,
} wj_atomic_action;

#define WJ_ATOMIC_WIDTHS(BEFORE, AFTER, NARROW)                                                                        \
    case WJ_OP_I32_ATOMIC_##BEFORE##AFTER:                                                                             \
    case WJ_OP_I64_ATOMIC_##BEFORE##AFTER:                                                                             \
    case WJ_OP_I32_ATOMIC_##BEFORE##8##NARROW:                                                                         \
    case WJ_OP_I32_ATOMIC_##BEFORE##16##NARROW:                                                                        \
    case WJ_OP_I64_ATOMIC_##BEFORE##8##NARROW:                                                                         \
    case WJ_OP_I64_ATOMIC_##BEFORE##16##NARROW:                                                                        \
    case WJ_OP_I64_ATOMIC_##BEFORE##32##NARROW

/* For an operation of WJ_FAMILY_ATOMIC. */
static inline wj_atomic_action wj_atomic_action_of(uint32_t op) {
    // clang-format off
    switch (op) {
    WJ_ATOMIC_WIDTHS(LOAD, , _U): return WJ_ATOMIC_LOAD;
    WJ_ATOMIC_WIDTHS(STORE, , ): return WJ_ATOMIC_STORE;
    WJ_ATOMIC_WIDTHS(RMW, _ADD, _ADD_U): return WJ_ATOMIC_ADD;
    WJ_ATOMIC_WIDTHS(RMW, _SUB, _SUB_U): return WJ_ATOMIC_SUB;
    WJ_ATOMIC_WIDTHS(RMW, _AND, _AND_U): return WJ_ATOMIC_AND;
    WJ_ATOMIC_WIDTHS(RMW, _OR, _OR_U): return WJ_ATOMIC_OR;
    WJ_ATOMIC_WIDTHS(RMW, _XOR, _XOR_U): return WJ_ATOMIC_XOR;
    WJ_ATOMIC_WIDTHS(RMW, _XCHG, _XCHG_U): return WJ_ATOMIC_EXCHANGE;
    WJ_ATOMIC_WIDTHS(RMW, _CMPXCHG, _CMPXCHG_U): return WJ_ATOMIC_COMPARE_EXCHANGE;
    case WJ_OP_MEMORY_ATOMIC_NOTIFY: return WJ_ATOMIC_NOTIFY;
    case WJ_OP_MEMORY_ATOMIC_WAIT32:
    case WJ_OP_MEMORY_ATOMIC_WAIT64: return WJ_ATOMIC_WAIT;
    default: return WJ_ATOMIC_FENCE;
    }
    // clang-format on
}

#undef WJ_ATOMIC_WIDTHS

#endif
