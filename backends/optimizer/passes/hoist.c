/* Moves what a hot loop computes anew from unchanging operands to its preheader. Only nodes that can neither trap nor
 * read move, so it does not matter whether the loop would have run them. peel.c and reads.c see to the others.
 *
 * A hoisted value takes a register through the whole loop, or else a load at each use. So cheap ones stay. */
#include "optimizer/graph/loops.h"
#include "optimizer/passes/passes.h"

enum { CHEAP_COST = 1, DEAR_COST = 3, LEAST_HOISTED_COST = 3 }; /* roughly in cycles */

/* A parameter that only the entries disagree on is then the preheader's, and plainly does not change in the loop. */
static void add_preheader(graph *g, const loop *l) {
    block *header = l->header;
    block *preheader = graph_block(g, l->entry_weight);
    graph_end(g, preheader, WJ_OP_JUMP, NULL, header->end);
    edge *onward = graph_connect(g, preheader, header, l->entry_weight);
    for (uint32_t i = 0; i < header->params.count; i++)
        onward->args[i] = graph_param(g, preheader, header->params.items[i]->type);
    for (uint32_t i = 0; i < header->in.count; i++)
        if (!is_back_edge(header->in.items[i])) header->in.items[i]->to = preheader;
}

bool pass_add_preheaders(graph *g) {
    loop_tree tree = find_loops(g);
    uint32_t block_count = g->blocks.count;
    for (uint32_t i = 0; i < tree.loops.count; i++) {
        const loop *l = tree.loops.items[i];
        if (is_hot_loop(l) && !preheader_of(l) && !is_handler(l->header)) add_preheader(g, l);
    }
    return g->blocks.count > block_count;
}

/* Comparisons fuse with what reads them, and changes of width are mostly no instruction at all. */
static uint32_t cost_of(const node *n) {
    if (is_comparison(n->op) || n->op == WJ_OP_I32_WRAP_I64 || n->op == WJ_OP_I64_EXTEND_I32_U) return 0;
    bool is_simple = family_of(n) == WJ_FAMILY_INTEGER_ARITHMETIC || family_of(n) == WJ_FAMILY_SHIFT ||
                     family_of(n) == WJ_FAMILY_SELECT || family_of(n) == WJ_FAMILY_REFERENCE;
    return is_simple && narrow_op(n->op) != WJ_OP_I32_MUL ? CHEAP_COST : DEAR_COST;
}

/* What is known of a node, for the loop that it is directly in. */
typedef struct candidate {
    const loop *invariant_in;
    uint32_t cost; /* with that of its operands within the loop, up to LEAST_HOISTED_COST */
    bool is_wanted;
} candidate;

typedef struct hoister {
    graph *graph;
    loop_tree tree;
    candidate *candidates; /* by id */
    node_list invariants;  /* of the loop in hand, in order */
} hoister;

static void consider(hoister *h, const loop *l, node *n) {
    if (!is_movable(n) && !is_safe_division(n)) return;
    uint32_t cost = cost_of(n);
    for (uint32_t i = 0; i < n->arg_count; i++) {
        const node *arg = n->args[i];
        if (is_constant(arg) || !is_in_loop(&h->tree, l, arg->block)) continue;
        if (h->candidates[arg->id].invariant_in != l) return;
        cost += h->candidates[arg->id].cost;
    }
    bool pays = cost >= LEAST_HOISTED_COST && cost_of(n) > 0 && n->block->weight >= 2 * l->entry_weight;
    h->candidates[n->id] = (candidate){l, cost < LEAST_HOISTED_COST ? cost : LEAST_HOISTED_COST, pays};
    WJ_PUSH(h->graph->arena, h->invariants, n);
}

static void drop_moved_nodes(block *b) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < b->body.count; i++)
        if (b->body.items[i]->block == b) b->body.items[kept++] = b->body.items[i];
    b->body.count = kept;
}

static bool hoist_from(hoister *h, const loop *l, block *preheader) {
    h->invariants.count = 0;
    for (uint32_t i = 0; i < l->blocks.count; i++)
        for (uint32_t k = 0; k < l->blocks.items[i]->body.count; k++) consider(h, l, l->blocks.items[i]->body.items[k]);
    for (uint32_t i = h->invariants.count; i-- > 0;) {
        const node *n = h->invariants.items[i];
        for (uint32_t k = 0; h->candidates[n->id].is_wanted && k < n->arg_count; k++)
            h->candidates[n->args[k]->id].is_wanted = true;
    }
    uint32_t before = preheader->body.count;
    for (uint32_t i = 0; i < h->invariants.count; i++)
        if (h->candidates[h->invariants.items[i]->id].is_wanted)
            graph_append(h->graph, preheader, h->invariants.items[i]);
    for (uint32_t i = 0; i < l->blocks.count; i++) drop_moved_nodes(l->blocks.items[i]);
    return preheader->body.count > before;
}

/* Inner loops go first, so a node may leave several. */
bool pass_hoist(graph *g) {
    enum { MOST_NESTED = 64 }; /* loops within one that is hoisted from, since a node is looked at for each level */
    hoister h = {.graph = g, .tree = find_loops(g)};
    if (h.tree.loops.count == 0) return false;
    h.candidates = WJ_NEW_ZEROED(g->arena, candidate, g->node_count);
    bool changed = false;
    for (uint32_t i = 0; i < h.tree.loops.count; i++) {
        const loop *l = h.tree.loops.items[i];
        if (is_hot_loop(l) && preheader_of(l) && l->tree_size <= MOST_NESTED)
            changed |= hoist_from(&h, l, preheader_of(l));
    }
    return changed;
}
