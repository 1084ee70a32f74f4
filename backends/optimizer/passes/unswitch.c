/* Takes a test whose operands never change out of a small hot loop. The preheader makes the test, and enters one of two
 * copies of the loop, each of which goes its own way there without asking.
 *
 * The test can neither trap nor read, so it does not matter whether the loop would have come to it. */
#include <float.h>

#include "optimizer/graph/copy.h"
#include "optimizer/graph/loops.h"
#include "optimizer/passes/passes.h"

enum {
    MOST_NODES = 120,    /* of a loop that is copied */
    NODES_PER_TEST = 40, /* that a trip may run for each run of the test, which is otherwise lost among them */
    NODES_PER_CALL = 20, /* that a call counts for, among those */
    MOST_COPIED = 1000,  /* nodes, in one function */
    MOST_DEPTH = 2,      /* of a test's operations within the loop */
};
static const float LEAST_TRIPS = 4;

typedef struct unswitcher {
    graph *graph;
    loop_tree tree;
    block **copies; /* by block */
    copier copier;
} unswitcher;

static bool is_outside(const unswitcher *u, const loop *l, const node *n) {
    return is_constant(n) || !is_in_loop(&u->tree, l, n->block);
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static bool is_invariant(const unswitcher *u, const loop *l, const node *n, int depth) {
    if (is_outside(u, l, n)) return true;
    if (depth == 0 || !is_movable(n)) return false;
    for (uint32_t i = 0; i < n->arg_count; i++)
        if (!is_invariant(u, l, n->args[i], depth - 1)) return false;
    return true;
}

/* The heaviest block that ends in such a test, if the loop is worth copying for it. */
static block *find_test(const unswitcher *u, const loop *l) {
    if (!l->is_innermost || l->node_count > MOST_NODES || !preheader_of(l)) return NULL;
    if (!is_hot_loop(l) || l->header->weight < LEAST_TRIPS * l->entry_weight) return NULL;
    block *best = NULL;
    float work = NODES_PER_CALL * l->call_weight;
    for (uint32_t i = 0; i < l->blocks.count; i++) {
        block *b = l->blocks.items[i];
        if (b->out.count > MOST_NODES) return NULL;
        work += b->weight * (float)(b->body.count + 1);
        if (b->end->op == WJ_OP_BRANCH && (!best || b->weight > best->weight) &&
            is_invariant(u, l, b->end->args[0], MOST_DEPTH))
            best = b;
    }
    return best && work <= NODES_PER_TEST * best->weight ? best : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): is_invariant has bounded the depth. */
static node *compute_before(const unswitcher *u, const loop *l, node *n) {
    if (is_outside(u, l, n)) return n;
    node *early = graph_clone(u->graph, n);
    for (uint32_t i = 0; i < n->arg_count; i++) early->args[i] = compute_before(u, l, n->args[i]);
    graph_append(u->graph, preheader_of(l), early);
    return early;
}

/* The share of the test's runs that go this way. It stands for a share of the loop's entries, which is not known. */
static float share_of(const block *test, uint32_t way) {
    return test->out.items[way]->weight / (test->out.items[0]->weight + test->out.items[1]->weight + FLT_MIN);
}

/* A block that only this way leads to keeps all of its weight. */
static float weight_on(const edge *way, float share, const block *b) {
    return way->to->in.count == 1 && dominates(way->to, b) ? b->weight : share * b->weight;
}

/* Each copy gets a preheader of its own, for the passes that follow. */
static void enter(graph *g, const edge *entry, block *header, float share) {
    block *preheader = graph_block(g, share * entry->weight);
    graph_connect(g, entry->from, preheader, preheader->weight);
    graph_end(g, preheader, WJ_OP_JUMP, NULL, header->end);
    const edge *onward = graph_connect(g, preheader, header, preheader->weight);
    for (uint32_t i = 0; i < header->params.count; i++) onward->args[i] = entry->args[i];
}

/* The copy goes the branch's first way, and the original its second. */
static void unswitch(unswitcher *u, const loop *l, block *test) {
    graph *g = u->graph;
    float shares[2] = {share_of(test, 0), share_of(test, 1)};
    for (uint32_t i = 0; i < l->blocks.count; i++) {
        block *b = l->blocks.items[i];
        u->copies[b->order] = copy_block(&u->copier, b, weight_on(test->out.items[0], shares[0], b));
        reweigh_block(b, weight_on(test->out.items[1], shares[1], b));
    }
    join_loop_copy(&u->tree, l, u->copies, u->copies[l->header->order]);

    block *preheader = preheader_of(l), *copied_test = u->copies[test->order];
    edge entry = *preheader->out.items[0];
    graph_end(g, preheader, WJ_OP_BRANCH, compute_before(u, l, test->end->args[0]), test->end);
    enter(g, &entry, u->copies[l->header->order], shares[0]);
    enter(g, &entry, l->header, shares[1]);
    graph_keep_edge(g, copied_test, copied_test->out.items[0]);
    graph_keep_edge(g, test, test->out.items[1]);
}

bool pass_unswitch_loops(graph *g) {
    unswitcher u = {.graph = g, .tree = find_loops(g)};
    uint32_t copied = 0;
    for (uint32_t i = 0; i < u.tree.loops.count && copied < MOST_COPIED; i++) {
        const loop *l = u.tree.loops.items[i];
        block *test = find_test(&u, l);
        if (!test || !can_afford_copying(g, copied + l->node_count)) continue;
        if (copied == 0) {
            u.copies = WJ_NEW(g->arena, block *, g->blocks.count);
            u.copier = start_copying(g);
        }
        unswitch(&u, l, test);
        copied += l->node_count;
    }
    if (copied > 0) repair_ssa(&u.copier);
    return copied > 0;
}
