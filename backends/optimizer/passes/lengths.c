/* Gives a memory.copy or memory.fill a test for the short length that it mostly has, and under that a twin whose length
 * is constant, which bulk.c spells out. The original stays for every other length. */
#include "optimizer/passes/inliner.h"

enum { LEAST_SAMPLES = 8 };
static const float LEAST_LEAD = 0.5F; /* of the samples, which a length has if it takes three quarters of them */
static const float LEAST_WEIGHT = 0.05F;

void guard_length(inliner *in, weighed_call found) {
    const wj_length_site *site = found.length;
    float lead = (float)site->lead / ((float)site->count + 1);
    if (site->count < LEAST_SAMPLES || lead < LEAST_LEAD || lead >= 1 || found.weight < LEAST_WEIGHT) return;
    if (site->length == 0 || site->length > MOST_EXPANDED_BYTES || in->splitting >= MOST_SPLITTING) return;
    graph *g = in->graph;
    node *general = found.call, *special = graph_clone(g, general);
    block *before = general->block, *after = split_at_call(in, general);
    node *test = graph_with_constant(g, WJ_OP_I32_EQ, general->args[2], site->length, general);
    special->args[2] = test->args[1];
    graph_append(g, before, test);
    graph_end(g, before, WJ_OP_BRANCH, test, general);
    block *hit = graph_block(g, before->weight * (1 + lead) / 2),
          *miss = graph_block(g, before->weight * (1 - lead) / 2);
    graph_connect(g, before, hit, hit->weight);
    graph_connect(g, before, miss, miss->weight);
    graph_end_with_call(g, hit, special, after);
    graph_end_with_call(g, miss, general, after);
    compiler_note(in->compiler, "expected a length of %u", site->length);
}
