/* Gives a lowered function its weights: those of its graph, or, to measure what the profile is worth to one stage,
 * those that it would have had without a profile. */
#include "optimizer/graph/estimate.h"
#include "optimizer/machine/machine.h"

static void weigh_edges(machine_block *b, const wj_ir *ir, const float *guesses) {
    const wj_block *exported = &ir->blocks[b->order];
    bool is_switch = b->source->end->op == WJ_OP_SWITCH;
    for (uint32_t i = 0; i < b->out_count; i++) b->out[i].weight = 0;
    for (uint32_t i = 0; i < exported->edge_count; i++)
        b->out[is_switch ? b->source->cases[i] : i].weight += guesses[exported->first_edge + i];
}

static void guess_weights(machine *m, graph *g) {
    const wj_ir *ir = graph_export(g);
    const float *guesses = estimate_function(m->arena, ir, NULL, NULL)->edge_weights;
    for (machine_block *b = m->blocks; b < m->blocks + m->block_count; b++) {
        weigh_edges(b, ir, guesses);
        b->weight = b->order == 0;
    }
    for (machine_block *b = m->blocks; b < m->blocks + m->block_count; b++)
        for (uint32_t i = 0; i < b->in_count; i++) b->weight += b->in[i]->weight;
}

static void copy_weights(machine *m) {
    static const float LEAST_WEIGHT = 1e-12F; /* weights are divided by */
    for (machine_block *b = m->blocks; b < m->blocks + m->block_count; b++) {
        b->weight = b->source->weight + LEAST_WEIGHT;
        for (uint32_t i = 0; i < b->out_count; i++) b->out[i].weight = b->source->out.items[i]->weight + LEAST_WEIGHT;
    }
}

void weigh_machine(machine *m, graph *g, profile_use use) {
    if (m->compiler->ignored == use)
        guess_weights(m, g);
    else
        copy_weights(m);
}
