/* Reuses reads across merges and around loops, where value numbering knows nothing. From each hot read it searches
 * backward along every path, until it meets an equal read, a write that gives the value, or something that may change
 * it. If the paths that bring no value are light, they get a read of their own, and the hot one gives way to a
 * parameter. So a global that a loop only reads is read before it, and one that a rare call may write is read again
 * after that call.
 *
 * A search never passes the definition of the read's address, so the address means the same all along it. A read that
 * is added must not trap, since it runs earlier, and on paths that might not have come to it. So a load is added only
 * within the memory's declared size, or below an access that has covered the same bytes: a memory never shrinks. A
 * read of an object is added only below another access, since it may rely on a cast. It names that one's type: the hot
 * read's own may not be the object's on every path, and would then give another offset and other aliases. */
#include "optimizer/passes/alias.h"
#include "optimizer/passes/passes.h"

enum {
    MOST_STEPS = 400,    /* nodes and edges that one search examines */
    STEPS_PER_NODE = 24, /* for all searches together */
    MOST_PARAMS = 48,    /* of a block that gets another */
};

/* Tuned on the benchmark's workloads: see "Tuning" in docs/optimizer.md. */
static const float LEAST_WEIGHT = 0.05F; /* of a read that is worth a search */
/* These are in multiples of the read's weight. */
static const float COLD_SHARE = 0.02F;   /* a lighter block is not searched */
static const float MOST_ADDED = 0.3F;    /* reads */
static const float MOST_HELD_NODES = 48; /* that run while the value takes a register */

typedef enum outcome { MISSING, FOUND, PASSES_THROUGH } outcome;

/* What one search knows of a block. */
typedef struct finding {
    const node *read; /* that it is for */
    outcome at_end;
    bool may_arrive;    /* some path brings the value to its start */
    node *value;        /* if FOUND */
    const node *access; /* that gave the value */
    node *param;
} finding;

typedef struct search {
    graph *graph;
    finding *findings; /* by block, with room for those on split edges */
    uint32_t capacity;
    int64_t steps_left; /* of all searches */

    node *read;
    const node *anchor; /* its operand, less any constant that is added to that; or NULL */
    int steps;
    float held;
    block_list region; /* blocks that need the value at their start, the read's own first */
    block_list sources;
    edge_list bare; /* edges into the region that do not bring it */
} search;

/* C's volatile loads are plain ones in Wasm, so a loop over a shared memory may be waiting for another thread. */
static bool is_reusable(const graph *g, const node *n) {
    if (is_load(n)) return n->arg_count == 1 && !is_shared(g->compiler->module, n);
    return n->op == WJ_OP_GLOBAL_GET || family_of(n) == WJ_FAMILY_SIZE || n->op == WJ_OP_STRUCT_GET ||
           n->op == WJ_OP_ARRAY_LEN;
}

/* The value of the read just after this node, if the node has it. */
static node *value_after(const graph *g, const node *read, node *n) {
    if (family_of(read) == WJ_FAMILY_FIELD) {
        bool is_equal =
            n->op == read->op && n->args[0] == read->args[0] && n->imm == read->imm && n->type == read->type;
        return is_equal ? n : field_written(g, read, n);
    }
    if (!is_load(read)) {
        if (n->index != read->index) return NULL;
        return n->op == read->op ? n : n->op == WJ_OP_GLOBAL_SET && read->op == WJ_OP_GLOBAL_GET ? n->args[0] : NULL;
    }
    bool is_whole = is_whole_scalar_load(read) || read->op == WJ_OP_V128_LOAD;
    bool stores_it = is_whole && is_store(n) && n->args[1]->type == read->type;
    if ((n->op != read->op && !stores_it) || position_within(read, n) != 0 || !is_covered(read, n, 0)) return NULL;
    return stores_it ? n->args[1] : n;
}

/* Looks back through the nodes of a block before `end`. */
static finding scan(search *s, const block *b, uint32_t end) {
    finding found = {.read = s->read, .at_end = MISSING};
    for (uint32_t i = end; i-- > 0;) {
        node *n = b->body.items[i];
        if (++s->steps > MOST_STEPS || n == s->anchor) return found;
        s->held += b->weight;
        found.value = value_after(s->graph, s->read, n);
        found.access = n;
        if (found.value) found.at_end = FOUND;
        if (found.value || may_change(s->graph, n, s->read)) return found;
    }
    s->steps += (int)b->in.count;
    bool is_last = b->in.count == 0 || (s->anchor && s->anchor->block == b) || b->params.count >= MOST_PARAMS;
    if (!is_last && s->steps <= MOST_STEPS) found.at_end = PASSES_THROUGH;
    return found;
}

static finding *finding_of(const search *s, const block *b) { return &s->findings[b->order]; }

static void explore(search *s) {
    const block *home = s->read->block;
    for (uint32_t i = 0; i < s->region.count; i++) {
        const edge_list *in = &s->region.items[i]->in;
        for (uint32_t k = 0; k < in->count; k++) {
            block *from = in->items[k]->from;
            finding *f = finding_of(s, from);
            if (f->read == s->read) continue;
            bool is_cold = from->weight < COLD_SHARE * home->weight;
            *f = is_cold ? (finding){.read = s->read, .at_end = MISSING} : scan(s, from, from->body.count);
            if (f->at_end == PASSES_THROUGH) WJ_PUSH(s->graph->arena, s->region, from);
            if (f->at_end == FOUND) WJ_PUSH(s->graph->arena, s->sources, from);
        }
    }
    if (finding_of(s, home)->read != s->read) *finding_of(s, home) = (finding){.read = s->read, .at_end = MISSING};
}

static bool brings_value(const search *s, const edge *e) {
    const finding *f = finding_of(s, e->from);
    return f->at_end == FOUND || (f->at_end == PASSES_THROUGH && f->may_arrive);
}

/* Drops the blocks that no path brings the value to, so that reads are added as late as they can be. */
static void shrink_region(search *s) {
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = s->region.count; i-- > 0;) {
            const block *b = s->region.items[i];
            finding *f = finding_of(s, b);
            for (uint32_t k = 0; !f->may_arrive && k < b->in.count; k++)
                changed |= f->may_arrive = brings_value(s, b->in.items[k]);
        }
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < s->region.count; i++)
        if (finding_of(s, s->region.items[i])->may_arrive) s->region.items[kept++] = s->region.items[i];
    s->region.count = kept;
}

/* An access to the same place that has run on every way to an edge, or NULL. */
static const node *access_above(const search *s, const edge *e) {
    if (dominates(s->read->block, e->from)) return s->read;
    for (uint32_t i = 0; i < s->sources.count; i++)
        if (dominates(s->sources.items[i], e->from)) return finding_of(s, s->sources.items[i])->access;
    return NULL;
}

static bool can_read_on(const search *s, const edge *e) {
    const node *read = s->read;
    if (e->from->end->op == WJ_OP_CATCH) return false;
    if (read->arg_count == 0 || access_above(s, e)) return true;
    return is_load(read) && is_within_declared_size(s->graph->compiler->module, read, possible_bits(read->args[0]));
}

/* Returns whether reading on them is possible, and pays. */
static bool list_bare_edges(search *s) {
    float added = 0;
    for (uint32_t i = 0; i < s->region.count; i++) {
        const edge_list *in = &s->region.items[i]->in;
        for (uint32_t k = 0; k < in->count; k++) {
            if (brings_value(s, in->items[k])) continue;
            added += in->items[k]->weight;
            if (added > MOST_ADDED * s->read->block->weight || !can_read_on(s, in->items[k])) return false;
            WJ_PUSH(s->graph->arena, s->bare, in->items[k]);
        }
    }
    return s->graph->blocks.count + s->bare.count <= s->capacity;
}

static void read_on(search *s, edge *e) {
    graph *g = s->graph;
    node *read = graph_clone(g, s->read);
    if (read->op == WJ_OP_STRUCT_GET) read->index = access_above(s, e)->index;
    block *b = e->from->out.count == 1 ? e->from : graph_split_edge(g, e);
    if (s->anchor && read->args[0] != s->anchor) graph_append(g, b, read->args[0] = graph_clone(g, read->args[0]));
    graph_append(g, b, read);
    finding *f = finding_of(s, b);
    f->at_end = FOUND;
    f->access = f->value = read;
    WJ_PUSH(g->arena, s->sources, b);
}

/* The one value that every path brings, but for those from the read itself; or NULL. */
static node *only_value(const search *s) {
    node *only = NULL;
    for (uint32_t i = 0; i < s->sources.count; i++) {
        node *value = resolved(finding_of(s, s->sources.items[i])->value);
        if (value == s->read || value == only) continue;
        if (only) return NULL;
        only = value;
    }
    return only;
}

static node *add_params(search *s) {
    graph *g = s->graph;
    for (uint32_t i = 0; i < s->region.count; i++)
        finding_of(s, s->region.items[i])->param = graph_param(g, s->region.items[i], s->read->type);
    for (uint32_t i = 0; i < s->region.count; i++) {
        const block *b = s->region.items[i];
        for (uint32_t k = 0; k < b->in.count; k++) {
            edge *e = b->in.items[k];
            const finding *f = finding_of(s, e->from);
            node **args = WJ_NEW(g->arena, node *, b->params.count);
            for (uint32_t at = 0; at + 1 < b->params.count; at++) args[at] = e->args[at];
            args[b->params.count - 1] = f->at_end == FOUND ? f->value : f->param;
            e->args = args;
        }
    }
    return finding_of(s, s->read->block)->param;
}

static const node *anchor_of(const node *read) {
    if (read->arg_count == 0 || is_constant(read->args[0])) return NULL;
    const node *address = read->args[0];
    return narrow_op(address->op) == WJ_OP_I32_ADD && is_constant(address->args[1]) ? address->args[0] : address;
}

/* Returns the value that can take the read's place, or NULL. */
static node *find_value(search *s, block *b, uint32_t position) {
    s->read = b->body.items[position];
    s->anchor = anchor_of(s->read);
    s->held = 0;
    s->region.count = s->sources.count = s->bare.count = 0;
    finding local = scan(s, b, position);
    if (local.at_end != PASSES_THROUGH) return s->held <= MOST_HELD_NODES * b->weight ? local.value : NULL;
    WJ_PUSH(s->graph->arena, s->region, b);
    explore(s);
    if (s->sources.count == 0 || s->held > MOST_HELD_NODES * b->weight) return NULL;
    shrink_region(s);
    if (!list_bare_edges(s)) return NULL;
    for (uint32_t i = 0; i < s->bare.count; i++) read_on(s, s->bare.items[i]);
    node *only = only_value(s);
    return only ? only : add_params(s);
}

bool pass_reuse_reads(graph *g) {
    graph_find_dominators(g);
    uint32_t block_count = g->blocks.count;
    search s = {.graph = g, .capacity = 2 * block_count + 16, .steps_left = (int64_t)STEPS_PER_NODE * g->node_count};
    s.findings = WJ_NEW_ZEROED(g->arena, finding, s.capacity);
    bool changed = false;
    for (uint32_t i = 0; i < block_count && s.steps_left > 0; i++) {
        block *b = g->blocks.items[i];
        for (uint32_t k = 0; k < b->body.count; k++) {
            node *n = b->body.items[k];
            resolve_all(n->args, n->arg_count);
            if (b->weight < LEAST_WEIGHT || !is_reusable(g, n) || s.steps_left <= 0) continue;
            s.steps = 0;
            node *value = find_value(&s, b, k);
            s.steps_left -= s.steps;
            if (!value || resolved(value) == n) continue;
            n->replacement = value;
            changed = true;
        }
    }
    return changed;
}
