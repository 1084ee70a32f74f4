/* Peels cases off a switch, since a compare and a branch cost less than a jump through a table: the case that
 * dominates, and then all the rest if they are few. The test takes the case's own edge with the same arguments, and any
 * other value goes on to the switch; so weights decide only what is peeled, and never where control goes. */
#include "optimizer/passes/passes.h"

/* Tuned on the benchmark's seven workloads: see "Tuning" in docs/optimizer.md. */
static const float DOMINANT_SHARE = 0.6F;
enum { FEW_CASES = 3 };

/* One case; or all the cases of an edge, if they are consecutive, since one test covers those. */
typedef struct best_case {
    uint32_t first, count;
    uint32_t siblings; /* cases on its edge, itself included */
    uint32_t total;    /* such cases that do not go where the default does */
    float weight;
} best_case;

static best_case find_best_case(graph *g, const block *b) {
    uint32_t *counts = WJ_NEW_ZEROED(g->arena, uint32_t, b->out.count);
    for (uint32_t i = 0; i < b->case_count; i++) counts[b->cases[i]]++;
    best_case best = {.weight = -1};
    for (uint32_t i = 0, run = 0; i < b->case_count; i += run) {
        uint32_t position = b->cases[i];
        for (run = 1; i + run < b->case_count && b->cases[i + run] == position;) run++;
        if (position == b->cases[b->case_count - 1]) continue;
        uint32_t count = run == counts[position] ? run : 1;
        float weight = b->out.items[position]->weight * (float)count / (float)counts[position];
        best.total += run / count;
        if (weight > best.weight) best = (best_case){i, count, counts[position], best.total, weight};
    }
    return best;
}

static void remove_case(block *b, best_case peeled) {
    uint32_t position = b->cases[peeled.first];
    for (uint32_t i = 0; i < peeled.count; i++)
        b->cases[peeled.first + i] = b->cases[b->case_count - 1]; /* it can no longer come here */
    b->out.items[position]->weight -= peeled.weight;
    if (peeled.siblings > peeled.count) return;
    b->out.items[position] = b->out.items[--b->out.count];
    for (uint32_t i = 0; i < b->case_count; i++)
        if (b->cases[i] == b->out.count) b->cases[i] = position;
}

static node *append_test(graph *g, block *b, const node *end, best_case peeled) {
    node *selector = end->args[0];
    if (peeled.count > 1 && peeled.first > 0)
        graph_append(g, b, selector = graph_with_constant(g, WJ_OP_I32_ADD, selector, -peeled.first, end));
    node *test = peeled.count > 1 ? graph_with_constant(g, WJ_OP_I32_LT_U, selector, peeled.count, end)
                                  : graph_with_constant(g, WJ_OP_I32_EQ, selector, peeled.first, end);
    graph_append(g, b, test);
    return test;
}

static float weight_out(const block *b) {
    float total = 0;
    for (uint32_t i = 0; i < b->out.count; i++) total += b->out.items[i]->weight;
    return total;
}

/* Returns the block that has the rest of the switch. */
static block *peel(graph *g, block *b, best_case peeled) {
    const edge *taken = b->out.items[b->cases[peeled.first]];
    node *end = b->end;
    block *rest = graph_block(g, 0);
    graph_move_end(b, rest);
    remove_case(rest, peeled);
    rest->weight = weight_out(rest);
    if (rest->out.count == 1) graph_keep_edge(g, rest, rest->out.items[0]);

    graph_end(g, b, WJ_OP_BRANCH, append_test(g, b, end, peeled), end);
    edge *direct = graph_connect(g, b, taken->to, peeled.weight);
    for (uint32_t i = 0; i < taken->to->params.count; i++) direct->args[i] = taken->args[i];
    graph_connect(g, b, rest, rest->weight);
    return rest;
}

bool pass_peel_switches(graph *g) {
    bool changed = false;
    for (uint32_t i = g->blocks.count; i-- > 0;) {
        block *b = g->blocks.items[i];
        for (bool is_first = true; b->end->op == WJ_OP_SWITCH; is_first = false) {
            best_case best = find_best_case(g, b);
            bool dominates_all = is_first && best.weight > DOMINANT_SHARE * weight_out(b);
            if (best.total == 0 || (best.total > FEW_CASES && !dominates_all)) break;
            b = peel(g, b, best);
            changed = true;
        }
    }
    return changed;
}
