/* Tidies up after a pass: removes unreachable blocks, parameters that only ever take one value, and dead nodes; joins
 * blocks that follow each other; and counts uses. It takes any graph in SSA form, with replacements still pending.
 *
 * Whatever writes or may trap counts as used, and so stays, in order. A parameter whose arguments are all one value, or
 * the parameter itself, can give way to that value, which dominates the block since every way in has defined it. */
#include "optimizer/passes/passes.h"

enum { MOST_PARAM_ROUNDS = 6 }; /* each round sees through one more level of nested loops */

/* The one value that a parameter takes, or NULL. */
static node *only_argument(const block *b, uint32_t position) {
    const node *param = b->params.items[position];
    node *only = NULL;
    for (uint32_t i = 0; i < b->in.count; i++) {
        node *arg = resolved(b->in.items[i]->args[position]);
        if (arg == param || arg == only) continue;
        if (only) return NULL;
        only = arg;
    }
    return only;
}

/* Returns whether a loop's header changed, which may let earlier blocks change too. */
static bool replace_needless_params(graph *g) {
    bool look_again = false;
    for (uint32_t i = 1; i < g->blocks.count; i++) {
        const block *b = g->blocks.items[i];
        for (uint32_t k = 0; k < b->params.count; k++) {
            node *param = b->params.items[k];
            if (param->replacement) continue;
            param->replacement = only_argument(b, k);
            g->has_new_constants |= param->replacement && is_constant(param->replacement);
            look_again |= param->replacement && is_retreating(b->in.items[b->in.count - 1]);
        }
    }
    return look_again;
}

/* While marking, a parameter's `index` is its position in its block. */
static void reset_uses(graph *g) {
    for (uint32_t i = 0; i < g->constant_capacity; i++)
        if (g->constants[i]) g->constants[i]->uses = 0;
    for (uint32_t i = 0; i < g->blocks.count; i++) {
        const block *b = g->blocks.items[i];
        for (uint32_t k = 0; k < b->params.count; k++) {
            b->params.items[k]->uses = 0;
            b->params.items[k]->index = k;
        }
        for (uint32_t k = 0; k < b->body.count; k++) b->body.items[k]->uses = 0;
    }
}

/* A queue, so that a block's parameters, which lie together in memory, are visited together. */
typedef struct marker {
    node **pending;
    uint32_t count, done;
} marker;

static void mark_use(marker *m, node **use) {
    node *n = *use = resolved(*use);
    if (n->uses++ == 0 && !is_needed_unused(n)) m->pending[m->count++] = n;
}

static void mark_operands(marker *m, node *n) {
    for (uint32_t i = 0; i < n->arg_count; i++) mark_use(m, &n->args[i]);
    if (n->op != WJ_OP_PARAM) return;
    for (uint32_t i = 0; i < n->block->in.count; i++) mark_use(m, &n->block->in.items[i]->args[n->index]);
}

static void count_uses(graph *g) {
    reset_uses(g);
    marker m = {WJ_NEW(g->arena, node *, g->node_count), 0, 0};
    for (uint32_t i = 0; i < g->blocks.count; i++) {
        const block *b = g->blocks.items[i];
        for (uint32_t k = 0; k < b->body.count; k++)
            if (is_needed_unused(b->body.items[k]) && !b->body.items[k]->replacement)
                mark_operands(&m, b->body.items[k]);
        mark_operands(&m, b->end);
        while (m.done < m.count) mark_operands(&m, m.pending[m.done++]);
        m.count = m.done = 0;
    }
}

static void sweep_params(block *b) {
    uint32_t kept = 0;
    for (uint32_t k = 0; k < b->params.count; k++) {
        node *param = b->params.items[k];
        param->index = 0;
        if (param->uses == 0 && b->order != 0) continue;
        for (uint32_t i = 0; kept != k && i < b->in.count; i++) b->in.items[i]->args[kept] = b->in.items[i]->args[k];
        b->params.items[kept++] = param;
    }
    b->params.count = kept;
}

static void sweep_body(block *b) {
    uint32_t kept = 0;
    for (uint32_t k = 0; k < b->body.count; k++) {
        node *n = b->body.items[k];
        if (!n->replacement && (n->uses > 0 || is_needed_unused(n) || n->op == WJ_OP_RESULT)) b->body.items[kept++] = n;
    }
    b->body.count = kept;
}

static bool absorb_successors(graph *g, block *b) {
    bool changed = false;
    while (b->end && b->end->op == WJ_OP_JUMP && b->out.items[0]->to->in.count == 1) {
        block *next = b->out.items[0]->to;
        for (uint32_t k = 0; k < next->body.count; k++) graph_append(g, b, next->body.items[k]);
        graph_move_end(next, b);
        changed = true;
    }
    return changed;
}

void graph_clean(graph *g) {
    graph_order(g);
    for (int round = 0; round < MOST_PARAM_ROUNDS && replace_needless_params(g); round++) continue;
    count_uses(g);
    for (uint32_t i = 0; i < g->blocks.count; i++) {
        sweep_params(g->blocks.items[i]);
        sweep_body(g->blocks.items[i]);
    }
    bool joined = false;
    for (uint32_t i = 0; i < g->blocks.count; i++) joined |= absorb_successors(g, g->blocks.items[i]);
    if (joined) graph_order(g);
}
