/* The order of an allocated function's code, and which parts of it run with a frame. */
#ifndef OPTIMIZER_LAYOUT_H
#define OPTIMIZER_LAYOUT_H

#include "optimizer/machine/machine.h"

/* A run of code: a block, or an edge that needs code of its own. */
typedef struct piece {
    const machine_block *block; /* or NULL */
    const machine_edge *edge;   /* the edge that it is, or the one on which its block jumps; or NULL */
    uint32_t *targets;          /* the piece for each of the block's edges, or the edge's one target */
    uint32_t target_count;
    float weight;
    bool has_frame;       /* on entry */
    bool is_loop_top;     /* worth aligning */
    uint32_t loop_bottom; /* of such a top: the piece that jumps back to it most */
} piece;

typedef struct layout {
    WJ_ARRAY(piece) pieces; /* the blocks come first, in their order */
    WJ_ARRAY(uint32_t) order;
} layout;

/* shrink_wrap.c: for each block, whether the frame is there while it runs. */
bool *place_frame(const machine *m);
/* Whether an edge's moves need the frame. */
bool edge_needs_frame(const machine *m, const machine_edge *e);

static inline bool is_landing(const machine_edge *e) {
    return e->from->source->end->op == WJ_OP_CATCH && e == &e->from->out[1];
}

/* layout.c */
layout lay_out(const machine *m);

#endif
