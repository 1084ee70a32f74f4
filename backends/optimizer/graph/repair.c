/* Restores SSA form for values with several definitions, one value at a time. A walk back from its uses finds the
 * blocks that it is live in. Those are then visited in order, and each takes the definition that all its predecessors
 * end with, or else gets a parameter. A loop's header always gets one, which cleaning drops if it was needless. */
#include "optimizer/graph/copy.h"

/* An operand, outside the original's own block, that names a value with twins. */
typedef struct use {
    node **operand;
    block *block;
    uint32_t next; /* of the same value */
} use;

/* A new parameter, with an argument for each edge in. They join their block last, since that moves edges' arguments. */
typedef struct merge {
    node *param;
    node **args;
} merge;

typedef struct block_state {
    const node *original; /* that `value` is for */
    node *value;          /* at the block's end; NULL until it is known */
    WJ_ARRAY(merge) merges;
} block_state;

typedef struct repairer {
    const copier *copier;
    graph *graph;
    uint32_t *first_use; /* by id */
    WJ_ARRAY(use) uses;
    block_state *states; /* by block */
    block_list live_in;  /* of the value in hand */
    uint64_t *sorter;    /* a bit for each block, all clear between values */
} repairer;

static void note_uses(repairer *r, block *b, node **operands, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        const node *n = operands[i] = resolved(operands[i]);
        if (n->block == b || n->id >= r->copier->original_count || r->copier->latest[n->id] == WJ_NONE) continue;
        WJ_PUSH(r->graph->arena, r->uses, (use){&operands[i], b, r->first_use[n->id]});
        r->first_use[n->id] = r->uses.count - 1;
    }
}

static void find_uses(repairer *r, block *b) {
    for (uint32_t i = 0; i < b->body.count; i++) note_uses(r, b, b->body.items[i]->args, b->body.items[i]->arg_count);
    note_uses(r, b, b->end->args, b->end->arg_count);
    for (uint32_t i = 0; i < b->out.count; i++)
        note_uses(r, b, b->out.items[i]->args, b->out.items[i]->to->params.count);
}

static void set_value(repairer *r, const block *b, const node *original, node *value) {
    if (b->order == WJ_NONE) return;
    r->states[b->order].original = original;
    r->states[b->order].value = value;
}

static void make_live(repairer *r, block *b, const node *original) {
    if (r->states[b->order].original == original) return;
    if (b->order == 0) compiler_decline(r->graph->compiler, "a copied value has no definition on some path");
    set_value(r, b, original, NULL);
    WJ_PUSH(r->graph->arena, r->live_in, b);
}

static void sort_live_blocks(repairer *r) {
    uint32_t first = WJ_NONE;
    for (uint32_t i = 0; i < r->live_in.count; i++) {
        uint32_t order = r->live_in.items[i]->order;
        r->sorter[order / 64] |= 1ULL << order % 64;
        if (order < first) first = order;
    }
    for (uint32_t word = first / 64, placed = 0; placed < r->live_in.count; word++)
        for (; r->sorter[word]; r->sorter[word] &= r->sorter[word] - 1)
            r->live_in.items[placed++] = r->graph->blocks.items[word * 64 + __builtin_ctzll(r->sorter[word])];
}

static void find_live_blocks(repairer *r, const node *original) {
    r->live_in.count = 0;
    for (uint32_t at = r->first_use[original->id]; at != WJ_NONE; at = r->uses.items[at].next)
        make_live(r, r->uses.items[at].block, original);
    for (uint32_t i = 0; i < r->live_in.count; i++) {
        const block *b = r->live_in.items[i];
        for (uint32_t k = 0; k < b->in.count; k++) make_live(r, b->in.items[k]->from, original);
    }
    sort_live_blocks(r);
}

static node *value_after(const repairer *r, const edge *e) { return r->states[e->from->order].value; }

static node *value_on_entry(repairer *r, block *b, const node *original) {
    node *common = value_after(r, b->in.items[0]);
    for (uint32_t i = 1; common && i < b->in.count; i++)
        if (value_after(r, b->in.items[i]) != common) common = NULL;
    if (common) return common;
    node *param = graph_node(r->graph, WJ_OP_PARAM, original->type, 0, NULL);
    param->block = b;
    WJ_PUSH(r->graph->arena, r->states[b->order].merges, (merge){param, WJ_NEW(r->graph->arena, node *, b->in.count)});
    return param;
}

static void repair_value(repairer *r, node *original) {
    const twin *twins = r->copier->twins.items;
    set_value(r, original->block, original, original);
    for (uint32_t at = r->copier->latest[original->id]; at != WJ_NONE; at = twins[at].earlier)
        set_value(r, twins[at].value->block, original, twins[at].value);
    find_live_blocks(r, original);
    for (uint32_t i = 0; i < r->live_in.count; i++)
        set_value(r, r->live_in.items[i], original, value_on_entry(r, r->live_in.items[i], original));
    for (uint32_t i = 0; i < r->live_in.count; i++) {
        const block *b = r->live_in.items[i];
        const block_state *state = &r->states[b->order];
        if (state->merges.count == 0 || state->merges.items[state->merges.count - 1].param != state->value) continue;
        node **args = state->merges.items[state->merges.count - 1].args;
        for (uint32_t k = 0; k < b->in.count; k++) args[k] = value_after(r, b->in.items[k]);
    }
    for (uint32_t at = r->first_use[original->id]; at != WJ_NONE; at = r->uses.items[at].next)
        *r->uses.items[at].operand = r->states[r->uses.items[at].block->order].value;
}

static void add_merges(graph *g, block *b, const merge *merges, uint32_t count) {
    if (count == 0) return;
    for (uint32_t k = 0; k < b->in.count; k++) {
        node **args = WJ_NEW(g->arena, node *, b->params.count + count);
        for (uint32_t i = 0; i < b->params.count; i++) args[i] = b->in.items[k]->args[i];
        for (uint32_t i = 0; i < count; i++) args[b->params.count + i] = merges[i].args[k];
        b->in.items[k]->args = args;
    }
    for (uint32_t i = 0; i < count; i++) WJ_PUSH(g->arena, b->params, merges[i].param);
}

void repair_ssa(copier *c) {
    graph *g = c->graph;
    graph_order(g);
    repairer r = {
        .copier = c,
        .graph = g,
        .first_use = WJ_NEW_NONE(g->arena, uint32_t, c->original_count),
        .states = WJ_NEW_ZEROED(g->arena, block_state, g->blocks.count),
        .sorter = WJ_NEW_ZEROED(g->arena, uint64_t, g->blocks.count / 64 + 1),
    };
    WJ_RESERVE(g->arena, r.uses, c->twins.count);
    for (uint32_t i = 0; i < g->blocks.count; i++) find_uses(&r, g->blocks.items[i]);
    for (uint32_t i = 0; i < c->originals.count; i++)
        if (r.first_use[c->originals.items[i]->id] != WJ_NONE) repair_value(&r, c->originals.items[i]);
    for (uint32_t i = 0; i < g->blocks.count; i++)
        add_merges(g, g->blocks.items[i], r.states[i].merges.items, r.states[i].merges.count);
}
