/* Moves a value that only light blocks and edges use to those places, with a copy for each. Only nodes that can neither
 * trap nor read move, and their operands dominate every use that they do, so each copy gives the same.
 *
 * A comparison that also decides a branch or a select stays for that, where it needs no register. */
#include "optimizer/passes/passes.h"

enum {
    MOST_PLACES = 6,     /* that get a copy of one node */
    MOST_EDGES_IN = 256, /* to a block whose edges may be split, since that searches them */
};
static const float MOST_SHARE = 0.5F; /* of a node's weight, for all its copies together */

/* The start of a block; or, if that is NULL, an edge that has no block of its own yet. */
typedef struct place {
    block *block;
    edge *edge;
} place;

typedef struct use {
    node **operand;
    place place;
    const struct use *next; /* of the same value */
} use;

typedef struct sinker {
    graph *graph;
    uint32_t node_count, block_count; /* before any was added */
    const use **uses;                 /* by id: outside its own block */
    bool *is_pinned;                  /* by id: its own block needs its value */
    bool *decides;                    /* by id: it is a comparison that a branch or a select of its own block reads */
    node_list *arrivals;              /* by block that there was, last first */
    block_list split;                 /* the blocks on edges, whose bodies are last first too */
} sinker;

static void note_use(sinker *s, node **operand, place at) {
    const node *n = *operand;
    if (is_constant(n) || !is_movable(n)) return;
    if (at.block == n->block) {
        s->is_pinned[n->id] = true;
        return;
    }
    use *made = WJ_NEW(s->graph->arena, use, 1);
    *made = (use){operand, at, s->uses[n->id]};
    s->uses[n->id] = made;
}

static void note_operands(sinker *s, node *n, place at) {
    for (uint32_t i = 0; i < n->arg_count; i++) {
        bool is_condition = n->op == WJ_OP_BRANCH || (n->op == WJ_OP_SELECT && i == 2);
        if (is_condition && is_comparison(n->args[i]->op) && n->args[i]->block == at.block)
            s->decides[n->args[i]->id] = true;
        else
            note_use(s, &n->args[i], at);
    }
}

static void note_edges(sinker *s, block *b) {
    for (uint32_t i = 0; i < b->out.count; i++) {
        edge *e = b->out.items[i];
        bool can_split = b->out.count > 1 && b->end->op != WJ_OP_CATCH && e->to->in.count <= MOST_EDGES_IN;
        for (uint32_t k = 0; k < e->to->params.count; k++)
            note_use(s, &e->args[k], can_split ? (place){NULL, e} : (place){b, NULL});
    }
}

static uint32_t find_place(const place *places, uint32_t count, place at) {
    uint32_t i = 0;
    while (i < count && (places[i].block != at.block || places[i].edge != at.edge)) i++;
    return i;
}

/* Returns how many places use a node, or 0 if it had better stay. */
static uint32_t list_places(const sinker *s, const node *n, place *places) {
    uint32_t count = 0;
    float weight = 0;
    for (const use *u = s->uses[n->id]; u; u = u->next) {
        if (find_place(places, count, u->place) < count) continue;
        weight += u->place.block ? u->place.block->weight : u->place.edge->weight;
        if (count == MOST_PLACES || weight > MOST_SHARE * n->block->weight) return 0;
        places[count++] = u->place;
    }
    return count;
}

static node *copy_to(sinker *s, const node *n, place at) {
    graph *g = s->graph;
    node *copy = graph_clone(g, n);
    if (at.block) {
        copy->block = at.block;
        WJ_PUSH(g->arena, s->arrivals[at.block->order], copy);
    } else {
        if (at.edge->to->order < s->block_count) WJ_PUSH(g->arena, s->split, graph_split_edge(g, at.edge));
        graph_append(g, at.edge->to, copy);
    }
    for (uint32_t i = 0; i < copy->arg_count; i++) note_use(s, &copy->args[i], at);
    return copy;
}

/* Returns whether the node is still needed where it is. */
static bool sink_node(sinker *s, const node *n) {
    place places[MOST_PLACES];
    node *copies[MOST_PLACES + 1] = {0};
    uint32_t count = is_movable(n) && !s->is_pinned[n->id] ? list_places(s, n, places) : 0;
    for (uint32_t i = 0; i < count; i++) copies[i] = copy_to(s, n, places[i]);
    for (const use *u = s->uses[n->id]; count > 0 && u; u = u->next)
        *u->operand = copies[find_place(places, count, u->place)];
    return count == 0 || s->decides[n->id];
}

/* The list is last first. */
static void put_first(graph *g, block *b, node_list arrivals, node_list rest) {
    uint32_t kept = is_handler(b) ? 1 : 0;
    b->body = (node_list){0};
    WJ_RESERVE(g->arena, b->body, arrivals.count + rest.count);
    if (kept) graph_append(g, b, rest.items[0]);
    for (uint32_t i = arrivals.count; i-- > 0;) graph_append(g, b, arrivals.items[i]);
    for (uint32_t i = kept; i < rest.count; i++) graph_append(g, b, rest.items[i]);
}

/* Backward, so that a node's uses have all found their places before it looks for its own. */
bool pass_sink(graph *g) {
    sinker s = {.graph = g, .node_count = g->node_count, .block_count = g->blocks.count};
    s.uses = WJ_NEW_ZEROED(g->arena, const use *, g->node_count);
    s.is_pinned = WJ_NEW_ZEROED(g->arena, bool, g->node_count);
    s.decides = WJ_NEW_ZEROED(g->arena, bool, g->node_count);
    s.arrivals = WJ_NEW_ZEROED(g->arena, node_list, g->blocks.count);
    for (uint32_t i = s.block_count; i-- > 0;) {
        block *b = g->blocks.items[i];
        note_edges(&s, b);
        note_operands(&s, b->end, (place){b, NULL});
        for (uint32_t k = b->body.count; k-- > 0;)
            if (sink_node(&s, b->body.items[k])) note_operands(&s, b->body.items[k], (place){b, NULL});
    }
    for (uint32_t i = 0; i < s.block_count; i++)
        if (s.arrivals[i].count > 0) put_first(g, g->blocks.items[i], s.arrivals[i], g->blocks.items[i]->body);
    for (uint32_t i = 0; i < s.split.count; i++) put_first(g, s.split.items[i], s.split.items[i]->body, (node_list){0});
    return g->node_count > s.node_count;
}
