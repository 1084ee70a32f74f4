/* The tree of natural loops. A cycle that can be entered at two places is no loop here, though it may lie within one.
 */
#ifndef OPTIMIZER_LOOPS_H
#define OPTIMIZER_LOOPS_H

#include "optimizer/graph/graph.h"

typedef struct loop {
    block *header; /* it dominates the loop's blocks */
    struct loop *parent;
    block_list blocks; /* those that are in no inner loop, in order */
    bool is_innermost;

    /* These count inner loops too. */
    uint32_t node_count;
    bool runs_anything; /* it has a call, or another operation that may write any state */
    float call_weight;  /* of those */

    float entry_weight; /* of the edges from outside */
    uint32_t entry_count;
    uint32_t tree_first, tree_size; /* its subtree, in preorder */
} loop;

typedef struct loop_tree {
    WJ_ARRAY(loop *) loops; /* each before its parent */
    loop **innermost;       /* by block, for those that there were; NULL outside every loop */
    uint32_t block_count;
} loop_tree;

/* Needs graph_order. Finds the dominators too. */
loop_tree find_loops(graph *g);

/* Leads the edges within a copy of an innermost loop to the copied blocks, and its back edges to `next_trip`. `copies`
 * is by block. */
void join_loop_copy(const loop_tree *tree, const loop *l, block *const *copies, block *next_trip);

static inline loop *loop_around(const loop_tree *tree, const block *b) {
    return b->order < tree->block_count ? tree->innermost[b->order] : NULL;
}

static inline bool is_in_loop(const loop_tree *tree, const loop *outer, const block *b) {
    const loop *inner = loop_around(tree, b);
    return inner && inner->tree_first - outer->tree_first < outer->tree_size;
}

/* Whether it is worth work: it runs in a good share of the calls, and repeats when it does. */
static inline bool is_hot_loop(const loop *l) {
    return l->header->weight >= 1 && l->header->weight >= 2 * l->entry_weight;
}

/* The block that does nothing after its body but enter the loop, and is its only way in; or NULL. */
static inline block *preheader_of(const loop *l) {
    block *above = l->header->dominator;
    return l->entry_count == 1 && above->end->op == WJ_OP_JUMP ? above : NULL;
}

static inline bool is_back_edge(const edge *e) { return dominates(e->to, e->from); }

#endif
