/* Leaves out what the profile never saw, which in a large program is three quarters of a warm function. The choice
 * cannot change a result, since a lower tier runs whatever is left out. */
#include "optimizer/graph/prune.h"

enum { SHORT_BLOCK = 4 }; /* instructions that cost no more than an exit */

static bool is_landing_block(const wj_ir *ir, const wj_block *b) {
    return ir->insts[b->first_inst + b->param_count].op == WJ_OP_EXCEPTION_CAUGHT;
}

/* Every block but the first has a predecessor before it. Where none of a wanted block's is wanted, as when a frame came
 * in at a loop, the latest is added. */
static void connect_wanted(wj_arena *arena, const wj_ir *ir, bool *wanted) {
    bool *is_connected = WJ_NEW_ZEROED(arena, bool, ir->block_count);
    for (uint32_t from = 0; from < ir->block_count; from++) {
        const wj_edge *edges = ir->edges + ir->blocks[from].first_edge;
        for (uint32_t i = 0; wanted[from] && i < ir->blocks[from].edge_count; i++)
            is_connected[edges[i].target] |= edges[i].target > from;
    }
    for (uint32_t from = ir->block_count; from-- > 0;) {
        const wj_edge *edges = ir->edges + ir->blocks[from].first_edge;
        for (uint32_t i = 0; i < ir->blocks[from].edge_count; i++) {
            uint32_t to = edges[i].target;
            if (to > from && wanted[to] && !is_connected[to]) wanted[from] = is_connected[to] = true;
        }
    }
}

/* Whether it is short, calls nothing, and leads only to wanted blocks. */
static bool is_as_cheap_as_exit(const wj_ir *ir, const wj_block *b, const bool *wanted) {
    if (wj_block_terminator(ir, b)->op == WJ_OP_TRAP && b->inst_count == b->param_count + 1) return true;
    if (b->inst_count - b->param_count > SHORT_BLOCK || b->edge_count > 2) return false;
    for (uint32_t i = b->param_count; i < b->inst_count; i++)
        if (wj_op_describe(ir->insts[b->first_inst + i].op)->effects & (WJ_RUNS_CODE | WJ_BY_CORE)) return false;
    for (uint32_t i = 0; i < b->edge_count; i++)
        if (!wanted[ir->edges[b->first_edge + i].target]) return false;
    return true;
}

const uint8_t *prune_blocks(wj_arena *arena, const wj_ir *ir, const wj_profile *profile, const uint32_t *loops,
                            uint32_t loop_count, uint32_t least_saving) {
    if (ir->inst_count < least_saving) return NULL;
    bool *wanted = WJ_NEW(arena, bool, ir->block_count);
    for (uint32_t i = 0; i < ir->block_count; i++) wanted[i] = i == 0 || profile->blocks[i] > 0;
    for (uint32_t i = 0; i < loop_count; i++) wanted[loops[i]] = true;
    connect_wanted(arena, ir, wanted);

    uint8_t *fates = WJ_NEW_ZEROED(arena, uint8_t, ir->block_count);
    uint32_t saving = 0;
    for (uint32_t i = 0; i < ir->block_count; i++) {
        const wj_block *b = &ir->blocks[i];
        if (wanted[i] || (fates[i] == LEFT && (is_landing_block(ir, b) || is_as_cheap_as_exit(ir, b, wanted)))) {
            fates[i] = KEPT;
            for (const wj_edge *e = ir->edges + b->first_edge; e < ir->edges + b->first_edge + b->edge_count; e++)
                if (fates[e->target] == DROPPED) fates[e->target] = LEFT;
        } else {
            saving += b->inst_count;
        }
    }
    return saving >= least_saving ? fates : NULL;
}
