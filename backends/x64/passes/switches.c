/* Peels a switch's dominant case: a compare and a branch cost less than a jump through a table. */
#include "passes/passes.h"

static const float DOMINANT_SHARE = 0.6F;

/* The position in `out` of the edge that takes most of the weight, or WJ_NONE. */
static uint32_t find_dominant_edge(const block *b) {
    float total = 0;
    for (uint32_t i = 0; i < b->out.count; i++) total += b->out.items[i]->weight;
    for (uint32_t i = 0; i < b->out.count; i++)
        if (b->out.items[i]->weight > DOMINANT_SHARE * total) return i;
    return WJ_NONE;
}

/* The one case that takes an edge, or WJ_NONE. The default needs no peeling, since the bounds check comes first. */
static uint32_t find_only_case(const block *b, uint32_t position) {
    uint32_t found = WJ_NONE;
    for (uint32_t i = 0; i < b->case_count; i++) {
        if (b->cases[i] != position) continue;
        if (found != WJ_NONE || i == b->case_count - 1) return WJ_NONE;
        found = i;
    }
    return found;
}

static bool peel(graph *g, block *b) {
    uint32_t position = find_dominant_edge(b);
    uint32_t value = position == WJ_NONE ? WJ_NONE : find_only_case(b, position);
    if (value == WJ_NONE) return false;
    edge *dominant = b->out.items[position];
    node *end = b->end;

    block *rest = graph_block(g, 0);
    graph_move_end(b, rest);
    uint32_t last = --rest->out.count;
    rest->out.items[position] = rest->out.items[last];
    rest->cases[value] = rest->cases[rest->case_count - 1]; /* it can no longer come here */
    for (uint32_t i = 0; i < rest->case_count; i++)
        if (rest->cases[i] == last) rest->cases[i] = position;
    for (uint32_t i = 0; i < rest->out.count; i++) rest->weight += rest->out.items[i]->weight;

    node *test = graph_binary(g, WJ_OP_I32_EQ, WJ_I32, end->args[0], graph_constant(g, WJ_I32, value), end);
    graph_append(g, b, test);
    graph_end(g, b, WJ_OP_BRANCH, test, end);
    graph_connect(g, b, dominant->to, dominant->weight)->args = dominant->args;
    graph_connect(g, b, rest, rest->weight);
    return true;
}

bool pass_peel_switches(graph *g) {
    bool changed = false;
    for (uint32_t i = g->blocks.count; i-- > 0;)
        if (g->blocks.items[i]->end->op == WJ_OP_SWITCH) changed |= peel(g, g->blocks.items[i]);
    return changed;
}
