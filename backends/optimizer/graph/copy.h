/* Copying blocks. A copy gives each of the block's values a second definition, its twin, so the graph is out of SSA
 * form until repair_ssa has run:
 *
 *     copier c = start_copying(g);
 *     block *copy = copy_block(&c, b, weight);   // any number of times, for any blocks of the clean graph
 *     some_edge->to = copy;                      // lead edges to the copies, and out of them
 *     repair_ssa(&c);
 *
 * Until then every operand from another block names the original, and means whichever definition ran last. */
#ifndef OPTIMIZER_COPY_H
#define OPTIMIZER_COPY_H

#include "optimizer/graph/graph.h"

typedef struct twin {
    node *value;
    uint32_t earlier; /* the same original's previous twin, or WJ_NONE */
} twin;

typedef struct copier {
    graph *graph;
    uint32_t original_count; /* nodes with lower ids may have twins */
    uint32_t *latest;        /* by id: in `twins`, or WJ_NONE */
    WJ_ARRAY(twin) twins;
    node_list originals; /* that have twins */
} copier;

/* Whether the repair after copying this many nodes stays near-linear. It costs their live ranges, in blocks. */
bool can_afford_copying(const graph *g, size_t node_count);

copier start_copying(graph *g);

/* A block with the same nodes, whose edges lead where the original's do, and which no edge enters yet. Its edges have
 * the same shares of `weight`. The original's weights are left alone. */
block *copy_block(copier *c, const block *original, float weight);

/* Makes a value, which is in a block, a further definition of `original`. */
void add_twin(copier *c, node *original, node *value);

/* Gives each use its definition, by adding parameters where paths meet. Leaves the graph ordered, but not clean. */
void repair_ssa(copier *c);

/* Sets a block's weight, and keeps the shares of its edges. */
void reweigh_block(block *b, float weight);

#endif
