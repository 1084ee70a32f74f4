/* Facts about the graph of finished IR whose blocks and edges are in range. Results live in the arena. */
#ifndef WJIT_CORE_IR_GRAPH_H
#define WJIT_CORE_IR_GRAPH_H

#include <wjit/ir.h>
#include <wjit/order.h>

/* A list of numbers for each key, all in one array: key k has items[starts[k]] up to items[starts[k + 1]]. */
typedef struct wj_lists {
    uint32_t *starts, *items;
} wj_lists;

/* Groups pairs by key, and keeps their order. */
wj_lists wj_group_pairs(wj_arena *arena, const wj_pair *pairs, uint32_t count, uint32_t key_count);

wj_lists wj_find_predecessors(wj_arena *arena, const wj_ir *ir);

/* The block of each instruction. */
uint32_t *wj_find_blocks_of_insts(wj_arena *arena, const wj_ir *ir);

/* Calls `visit` for each value that a block uses, with the instruction that uses it; for an edge's argument that is
 * the terminator. `seen` has an entry for each block, at first WJ_NONE, and lets edges that share their arguments be
 * visited once. */
void wj_visit_uses(const wj_ir *ir, uint32_t block, uint32_t *seen,
                   void (*visit)(void *data, wj_value value, uint32_t user), void *data);

/* A block's place in a preorder walk of the dominator tree (WJ_NONE if it is unreachable), and its subtree's size. */
typedef struct wj_dominance {
    uint32_t position, size;
} wj_dominance;

wj_dominance *wj_find_dominance(wj_arena *arena, const wj_ir *ir, wj_lists predecessors);

static inline bool wj_dominates(const wj_dominance *dominance, uint32_t above, uint32_t below) {
    return dominance[below].position - dominance[above].position < dominance[above].size;
}

#endif
