/* Known bits: which bits of an integer might be set. The answer may have too many, and never too few. It looks only at
 * the operations that made the value, so it holds wherever the value is used. */
#include "optimizer/graph/graph.h"

enum { BITS_DEPTH = 4 }; /* operations examined for a value's possible bits */

/* NOLINTBEGIN(misc-no-recursion): the depth is bounded. */
static uint64_t bits_within(const node *n, int depth);

static uint64_t bits_of_sum(const node *n, int depth) {
    uint64_t either = bits_within(n->args[0], depth) | bits_within(n->args[1], depth);
    if (either == 0) return 0;
    uint64_t below_highest = UINT64_MAX >> __builtin_clzll(either);
    return (below_highest << 1 | 1) & UINT64_MAX << __builtin_ctzll(either);
}

static uint64_t bits_of_operation(const node *n, int depth) {
    switch (narrow_op(n->op)) {
    case WJ_OP_I32_AND: return bits_within(n->args[0], depth) & bits_within(n->args[1], depth);
    case WJ_OP_SELECT:
    case WJ_OP_I32_OR:
    case WJ_OP_I32_XOR: return bits_within(n->args[0], depth) | bits_within(n->args[1], depth);
    case WJ_OP_I32_ADD: return bits_of_sum(n, depth);
    case WJ_OP_I32_WRAP_I64:
    case WJ_OP_I64_EXTEND_I32_U: return bits_within(n->args[0], depth);
    case WJ_OP_I32_SHL:
    case WJ_OP_I32_SHR_U: {
        if (!is_constant(n->args[1])) return UINT64_MAX;
        uint64_t count = n->args[1]->imm % bit_width(n->type);
        uint64_t bits = bits_within(n->args[0], depth);
        return narrow_op(n->op) == WJ_OP_I32_SHL ? bits << count : bits >> count;
    }
    default: return UINT64_MAX;
    }
}

static uint64_t bits_within(const node *n, int depth) {
    if (is_constant(n)) return n->imm;
    if (is_comparison(n->op)) return 1;
    switch (narrow_op(n->op)) {
    case WJ_OP_I32_LOAD8_U:
    case WJ_OP_I64_LOAD8_U: return UINT8_MAX;
    case WJ_OP_I32_LOAD16_U:
    case WJ_OP_I64_LOAD16_U: return UINT16_MAX;
    case WJ_OP_I64_LOAD32_U: return UINT32_MAX;
    case WJ_OP_I32_CLZ:
    case WJ_OP_I32_CTZ:
    case WJ_OP_I32_POPCNT: return 127;
    default: return (depth > 0 ? bits_of_operation(n, depth - 1) : UINT64_MAX) & all_ones(n->type);
    }
}
/* NOLINTEND(misc-no-recursion) */

uint64_t possible_bits(const node *n) { return bits_within(n, BITS_DEPTH); }
