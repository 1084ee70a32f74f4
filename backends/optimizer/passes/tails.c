/* Tail duplication: a hot edge gets its own copy of the short block that it leads to, if its arguments settle or
 * simplify that block's branch. Value numbering then does so. The copy does just what the original did, so nothing can
 * change but the size of the code. thread.c handles, with no copy, the blocks that do nothing but branch. */
#include <wjit/evaluate.h>

#include "optimizer/graph/copy.h"
#include "optimizer/passes/passes.h"

enum {
    MOST_NODES = 12, /* of a block that is copied */
    MOST_PARAMS = 32,
    MOST_EDGES = 300,  /* likewise */
    BASE_BUDGET = 100, /* nodes and edges that may be added, on top of a quarter of the graph's */
    CONDITION_DEPTH = 3,
};
static const float LEAST_WEIGHT = 0.05F; /* of the edge */

/* Whether a value is known on arriving by an edge. A parameter's `index` is its position. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static bool evaluate_by(const edge *e, const node *n, int depth, uint64_t *bits) {
    if (n->op == WJ_OP_PARAM && n->block == e->to) {
        n = e->args[n->index];
        depth = 0;
    }
    *bits = n->imm;
    if (is_constant(n)) return n->type != WJ_V128;
    uint64_t left = 0, right = 0;
    return depth > 0 && n->block == e->to && n->arg_count > 0 && n->arg_count <= 2 &&
           evaluate_by(e, n->args[0], depth - 1, &left) &&
           evaluate_by(e, n->args[n->arg_count - 1], depth - 1, &right) && wj_evaluate(n->op, left, right, bits);
}

static bool gains_from_copy(const edge *e) {
    const node *condition = e->to->end->args[0];
    uint64_t bits = 0;
    if (evaluate_by(e, condition, CONDITION_DEPTH, &bits)) return true;
    /* A comparison that is only passed on to be tested can then be the branch's own. */
    const node *passed = condition->op == WJ_OP_PARAM && condition->block == e->to ? e->args[condition->index] : NULL;
    return passed && is_comparison(passed->op) && passed->block == e->from && !is_retreating(e);
}

static bool can_copy(const block *b) {
    if (b->in.count < 2 || b->params.count == 0 || b->params.count > MOST_PARAMS || b->body.count > MOST_NODES ||
        b->out.count > MOST_EDGES)
        return false;
    for (uint32_t i = 0; i < b->body.count; i++)
        if (effects_of(b->body.items[i]) & (WJ_RUNS_CODE | WJ_BY_CORE)) return false;
    return b->end->op == WJ_OP_BRANCH || b->end->op == WJ_OP_SWITCH;
}

/* Copying a loop's header for the way in would give the loop a second entry. */
static bool enters_loop(const edge *e) {
    return !is_retreating(e) && is_retreating(e->to->in.items[e->to->in.count - 1]);
}

static size_t size_of_copy(const block *b) {
    size_t size = b->params.count + b->body.count;
    for (uint32_t i = 0; i < b->out.count; i++) size += 1 + b->out.items[i]->to->params.count;
    return size;
}

bool pass_duplicate_tails(graph *g) {
    size_t budget = BASE_BUDGET + g->node_count / 4;
    if (!can_afford_copying(g, budget)) return false;
    edge_list chosen = {0};
    for (uint32_t i = 1; i < g->blocks.count; i++) {
        const block *b = g->blocks.items[i];
        if (!can_copy(b)) continue;
        size_t size = size_of_copy(b);
        for (uint32_t k = 0; k < b->params.count; k++) b->params.items[k]->index = k;
        for (uint32_t k = 0; k < b->in.count && size <= budget; k++) {
            edge *e = b->in.items[k];
            if (e->weight < LEAST_WEIGHT || enters_loop(e) || !gains_from_copy(e)) continue;
            WJ_PUSH(g->arena, chosen, e);
            budget -= size;
        }
        for (uint32_t k = 0; k < b->params.count; k++) b->params.items[k]->index = 0;
    }
    if (chosen.count == 0) return false;
    copier c = start_copying(g);
    for (uint32_t i = chosen.count; i-- > 0;) {
        edge *e = chosen.items[i];
        block *original = e->to;
        e->to = copy_block(&c, original, e->weight);
        reweigh_block(original, weight_less(original->weight, e->weight));
    }
    repair_ssa(&c);
    g->has_new_constants = true;
    return true;
}
