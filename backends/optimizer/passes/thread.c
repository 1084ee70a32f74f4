/* Jump threading: an edge into a block that does nothing but choose its way on goes straight to where that choice
 * leads, when the edge's arguments settle it. A skipped block has no effect to lose. Only blocks whose values stay
 * inside them are skipped, so the graph stays in SSA form with no new parameters. It may become irreducible. */
#include <wjit/evaluate.h>

#include "optimizer/passes/passes.h"

enum { MOST_PARAMS = 64 }; /* of a block that an edge is led to, since each edge gets its own arguments */

static uint32_t count_own(const block *b, node *const *uses, uint32_t count) {
    uint32_t own = 0;
    for (uint32_t i = 0; i < count; i++) own += uses[i]->block == b;
    return own;
}

/* Whether a block has at most a comparison for its terminator, and no other block uses its values. */
static bool is_junction(const block *b) {
    if (b->out.count == 0 || b->end->op == WJ_OP_CATCH || b->body.count > 1) return false;
    uint32_t uses = 0;
    uint32_t own_uses = count_own(b, b->end->args, b->end->arg_count);
    if (b->body.count == 1) {
        const node *test = b->body.items[0];
        if (!is_integer_comparison(test->op) || test->uses != 1 || own_uses != 1 || b->end->args[0] != test)
            return false;
        own_uses = count_own(b, test->args, test->arg_count);
    }
    for (uint32_t i = 0; i < b->params.count; i++) uses += b->params.items[i]->uses;
    for (uint32_t i = 0; i < b->out.count; i++)
        own_uses += count_own(b, b->out.items[i]->args, b->out.items[i]->to->params.count);
    return uses == own_uses;
}

/* What a value is on arriving by an edge. A parameter's `index` is its position. */
static node *value_by(const edge *e, node *n) {
    return n->op == WJ_OP_PARAM && n->block == e->to ? e->args[n->index] : n;
}

/* The edge on which control leaves the junction after arriving by this one, or NULL. */
static edge *way_on(const edge *e) {
    const block *b = e->to;
    if (b->end->op == WJ_OP_JUMP) return b->out.items[0];
    const node *selector = value_by(e, b->end->args[0]);
    if (is_constant(selector)) return block_edge_for(b, (uint32_t)selector->imm);
    if (b->body.count == 0) return NULL;
    const node *left = value_by(e, selector->args[0]);
    const node *right = value_by(e, selector->args[1]);
    uint64_t result = 0;
    if (!is_constant(left) || !is_constant(right) || !wj_evaluate(selector->op, left->imm, right->imm, &result))
        return NULL;
    return block_edge_for(b, (uint32_t)result);
}

static void redirect(graph *g, edge *e, edge *onward) {
    node **args = WJ_NEW(g->arena, node *, onward->to->params.count);
    for (uint32_t i = 0; i < onward->to->params.count; i++) args[i] = value_by(e, onward->args[i]);
    for (uint32_t i = 0; i < onward->to->params.count; i++) args[i]->uses++;
    for (uint32_t i = 0; i < e->to->params.count; i++) e->args[i]->uses--;
    e->to->weight = weight_less(e->to->weight, e->weight);
    onward->weight = weight_less(onward->weight, e->weight);
    e->to = onward->to;
    e->args = args;
}

static bool thread_through(graph *g, block *b) {
    bool changed = false;
    for (uint32_t i = 0; i < b->params.count; i++) b->params.items[i]->index = i;
    for (uint32_t i = 0; i < b->in.count; i++) {
        edge *e = b->in.items[i];
        edge *onward = way_on(e);
        if (!onward || onward->to == b || onward->to->params.count > MOST_PARAMS) continue;
        redirect(g, e, onward);
        changed = true;
    }
    for (uint32_t i = 0; i < b->params.count; i++) b->params.items[i]->index = 0;
    return changed;
}

/* Later blocks first, so that a chain of junctions is crossed at once. */
bool pass_thread_jumps(graph *g) {
    bool changed = false;
    for (uint32_t i = g->blocks.count; i-- > 1;)
        if (is_junction(g->blocks.items[i])) changed |= thread_through(g, g->blocks.items[i]);
    return changed;
}
