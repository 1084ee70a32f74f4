/* Finds the blocks on paths by which a good share of the function's calls return without calling anything. If those
 * keep out of the callee-saved registers, they need no frame. */
#include "optimizer/regalloc/liveness.h"

/* Tuned on the benchmark's seven workloads: see "Tuning" in docs/optimizer.md. */
static const float LEAST_SHARE = 0.2F;

static bool has_call(const machine *m, const machine_block *b) {
    for (uint32_t at = b->first; at < b->end; at++)
        if (is_call(&m->instrs.items[at])) return true;
    return false;
}

void find_quick_paths(const machine *m, liveness *live) {
    float *onward = WJ_NEW_ZEROED(m->arena, float, m->block_count); /* the chance of returning with no call or loop */
    for (uint32_t i = m->block_count; i-- > 0;) {
        const machine_block *b = &m->blocks[i];
        if (has_call(m, b)) continue;
        onward[i] = b->out_count == 0;
        for (const machine_edge *e = b->out; e < b->out + b->out_count; e++)
            onward[i] += onward[e->to->order] * e->weight / b->weight;
    }
    float *arriving = WJ_NEW_ZEROED(m->arena, float, m->block_count); /* the chance of coming here likewise */
    arriving[0] = 1;
    live->is_quick = WJ_NEW(m->arena, bool, m->block_count);
    for (const machine_block *b = m->blocks; b < m->blocks + m->block_count; b++) {
        live->is_quick[b->order] = arriving[b->order] * onward[b->order] >= LEAST_SHARE;
        for (uint32_t i = 0; i < b->out_count && onward[b->order] > 0; i++)
            arriving[b->out[i].to->order] += arriving[b->order] * b->out[i].weight / b->weight;
    }
}
