/* Peels the first trip off a small hot loop, where that frees it of loads, divisions or conversions whose operands
 * never change. Those may trap, so they cannot be hoisted: the loop might have left, or written something, before it
 * came to them. The peeled trip runs them in their proper place, and the later trips take its results.
 *
 * A node is replaced so only if its block lies on every way around the loop, and so has run in the peeled trip; and a
 * read only if nothing in the loop may change it, nor another thread, for which the loop may be waiting. */
#include "optimizer/graph/copy.h"
#include "optimizer/graph/loops.h"
#include "optimizer/passes/alias.h"
#include "optimizer/passes/passes.h"

enum {
    MOST_NODES = 120,    /* of a loop that is peeled */
    NODES_PER_LOAD = 12, /* that are worth copying to spare one */
    MOST_COPIED = 2000,  /* nodes, in one function */
};
static const float LEAST_TRIPS = 6;

typedef struct peeler {
    graph *graph;
    loop_tree tree;
    bool *is_invariant; /* by id */
    block **copies;     /* by block */
    copier copier;
} peeler;

static bool is_on_every_trip(const loop *l, const block *b) {
    for (uint32_t i = 0; i < l->header->in.count; i++) {
        const edge *e = l->header->in.items[i];
        if (is_back_edge(e) && !dominates(b, e->from)) return false;
    }
    return true;
}

static bool is_changed_in(const graph *g, const loop *l, const node *read) {
    for (uint32_t i = 0; i < l->blocks.count; i++)
        for (uint32_t k = 0; k < l->blocks.items[i]->body.count; k++)
            if (may_change(g, l->blocks.items[i]->body.items[k], read)) return true;
    return false;
}

static bool is_invariant(const peeler *p, const loop *l, const node *n) {
    if (effects_of(n) & WJ_WRITES || n->op == WJ_OP_RESULT) return false;
    if (is_load(n) && is_shared(p->graph->compiler->module, n)) return false;
    for (uint32_t i = 0; i < n->arg_count; i++) {
        const node *arg = n->args[i];
        if (!is_constant(arg) && is_in_loop(&p->tree, l, arg->block) && !p->is_invariant[arg->id]) return false;
    }
    return !(effects_of(n) & WJ_READS) || !is_changed_in(p->graph, l, n);
}

/* In nodes that it is worth copying. What cannot trap leaves the loop without that. */
static uint32_t gain_of(const graph *g, const node *n) {
    if (!(effects_of(n) & WJ_MAY_TRAP) || is_safe_division(n)) return 0;
    if (!is_load(n)) return MOST_NODES;
    return is_within_declared_size(g->compiler->module, n, possible_bits(n->args[0])) ? 0 : NODES_PER_LOAD;
}

static bool is_worth_peeling(peeler *p, const loop *l) {
    if (!l->is_innermost || l->node_count > MOST_NODES || l->header->in.count > MOST_NODES || !preheader_of(l))
        return false;
    if (!is_hot_loop(l) || l->header->weight < LEAST_TRIPS * l->entry_weight) return false;
    uint32_t gain = 0;
    for (uint32_t i = 0; i < l->blocks.count; i++) {
        const block *b = l->blocks.items[i];
        if (b->out.count > MOST_NODES) return false;
        if (!is_on_every_trip(l, b)) continue;
        for (uint32_t k = 0; k < b->body.count; k++) {
            const node *n = b->body.items[k];
            p->is_invariant[n->id] = is_invariant(p, l, n);
            if (p->is_invariant[n->id]) gain += gain_of(p->graph, n);
        }
    }
    return gain >= l->node_count;
}

static void peel(peeler *p, const loop *l) {
    float share = l->entry_weight / l->header->weight;
    for (uint32_t i = 0; i < l->blocks.count; i++) {
        block *b = l->blocks.items[i];
        const block *copy = p->copies[b->order] = copy_block(&p->copier, b, share * b->weight);
        reweigh_block(b, b->weight - copy->weight);
        for (uint32_t k = 0; k < b->body.count; k++) {
            node *n = b->body.items[k];
            if (p->is_invariant[n->id] && !is_movable(n)) n->replacement = copy->body.items[k];
        }
    }
    join_loop_copy(&p->tree, l, p->copies, l->header);
    preheader_of(l)->out.items[0]->to = p->copies[l->header->order];
}

bool pass_peel_loops(graph *g) {
    peeler p = {.graph = g, .tree = find_loops(g)};
    if (p.tree.loops.count == 0) return false;
    p.is_invariant = WJ_NEW_ZEROED(g->arena, bool, g->node_count);
    p.copies = WJ_NEW(g->arena, block *, g->blocks.count);
    p.copier = start_copying(g);
    uint32_t copied = 0;
    for (uint32_t i = 0; i < p.tree.loops.count && copied < MOST_COPIED; i++) {
        const loop *l = p.tree.loops.items[i];
        if (!is_worth_peeling(&p, l) || !can_afford_copying(g, copied + l->node_count)) continue;
        peel(&p, l);
        copied += l->node_count;
    }
    if (copied > 0) repair_ssa(&p.copier);
    return copied > 0;
}
