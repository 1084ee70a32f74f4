/* Copies blocks, and records the twins that this makes. repair.c then restores SSA form. */
#include "optimizer/graph/copy.h"

enum {
    BASE_REPAIR = 4 << 20, /* pairs of a value and a block that it is live in */
    REPAIR_PER_NODE = 40,
    ADDED_LIVE = 64, /* values that inlining and numbering are taken to keep live, beyond the function's own */
};

bool can_afford_copying(const graph *g, size_t node_count) {
    size_t most_live = (size_t)g->source->home_count + ADDED_LIVE;
    size_t live = node_count < most_live ? node_count : most_live;
    return live * g->blocks.count <= BASE_REPAIR + REPAIR_PER_NODE * (size_t)g->node_count;
}

copier start_copying(graph *g) {
    return (copier){
        .graph = g, .original_count = g->node_count, .latest = WJ_NEW_NONE(g->arena, uint32_t, g->node_count)};
}

void add_twin(copier *c, node *original, node *value) {
    wj_arena *arena = c->graph->arena;
    if (c->latest[original->id] == WJ_NONE) WJ_PUSH(arena, c->originals, original);
    WJ_PUSH(arena, c->twins, (twin){value, c->latest[original->id]});
    c->latest[original->id] = c->twins.count - 1;
}

/* The operands of a copy of `source`: that block's own values are replaced by the twins that were just made. */
static void copy_operands(const copier *c, const block *source, node **to, node *const *from, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        to[i] = from[i]->block == source ? c->twins.items[c->latest[from[i]->id]].value : from[i];
}

static node *copy_node(const copier *c, const node *n, block *home) {
    node *copy = graph_node(c->graph, n->op, n->type, n->arg_count, n);
    uint32_t id = copy->id;
    *copy = *n;
    copy->id = id;
    copy->block = home;
    copy_operands(c, n->block, copy->args, n->args, n->arg_count);
    return copy;
}

static void copy_nodes(copier *c, const node_list *nodes, block *home, node_list *copies) {
    WJ_RESERVE(c->graph->arena, *copies, nodes->count);
    for (uint32_t i = 0; i < nodes->count; i++) {
        node *copy = copy_node(c, nodes->items[i], home);
        WJ_PUSH(c->graph->arena, *copies, copy);
        if (copy->type != WJ_VOID) add_twin(c, nodes->items[i], copy);
    }
}

void reweigh_block(block *b, float weight) {
    float total = 0;
    for (uint32_t i = 0; i < b->out.count; i++) total += b->out.items[i]->weight;
    for (uint32_t i = 0; i < b->out.count; i++)
        b->out.items[i]->weight = weight * (total > 0 ? b->out.items[i]->weight / total : 1 / (float)b->out.count);
    b->weight = weight;
}

block *copy_block(copier *c, const block *original, float weight) {
    graph *g = c->graph;
    block *copy = graph_block(g, weight);
    copy_nodes(c, &original->params, copy, &copy->params);
    copy_nodes(c, &original->body, copy, &copy->body);
    copy->end = copy_node(c, original->end, copy);
    for (uint32_t i = 0; i < original->out.count; i++) {
        const edge *e = original->out.items[i];
        copy_operands(c, original, graph_connect(g, copy, e->to, e->weight)->args, e->args, e->to->params.count);
    }
    if (original->end->op == WJ_OP_SWITCH) {
        copy->case_count = original->case_count;
        copy->cases = WJ_NEW(g->arena, uint32_t, copy->case_count);
        memcpy(copy->cases, original->cases, copy->case_count * sizeof *copy->cases);
    }
    reweigh_block(copy, weight);
    return copy;
}
