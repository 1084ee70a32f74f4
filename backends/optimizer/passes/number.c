/* Global value numbering, with folding, forwarding of stores and globals to later reads, and branches decided by
 * earlier ones. It is one walk in reverse postorder. It replaces values and drops edges, and moves no node.
 *
 * Why each replacement is sound:
 *
 * - A node that touches no state gives way to an equal one that dominates it. If it may trap, as a division does, that
 *   one has already run on the same operands and did not.
 * - A read gives way to an equal one that dominates it and saw the same state; or to its part of what the latest write
 *   to its place stored. A memory never shrinks, so what was in bounds still is. A load that might trap all the same
 *   (see alias.c) stays, unused.
 * - An operand gives way to a constant, and a branch to a jump, where facts.c shows that it has only one value.
 * - A parameter gives way to its argument if only edges with that argument are left.
 * - Whoever sees a trap can also see every write before it. So the only write that goes is one to a global that is
 *   written again before anything can trap or read it.
 *
 * Three alias classes are tracked: memory, globals, objects. A state is a chain of writes that ends in an unknown one,
 * and a read looks past a write only if that cannot change it. A chain starts anew after whatever may write anything,
 * and wherever paths with different states meet. A back edge has not been walked when its loop's header is, so every
 * loop starts with nothing known. That needs no fixed point, and suits irreducible graphs too. */
#include "optimizer/passes/alias.h"
#include "optimizer/passes/facts.h"
#include "optimizer/passes/passes.h"
#include "optimizer/passes/references.h"

enum {
    WRITE_WINDOW = 24,  /* earlier writes examined for each read, so that huge blocks stay linear */
    REUSE_WINDOW = 200, /* blocks that reusing a value may keep it alive for, which bounds the live sets */
    SET_WINDOW = 4,     /* nodes examined for an earlier write to the same global */
    MOST_DEPTH = 6,     /* of simplifying what a simplification has made */
};

/* The alias classes that are tracked, each as a chain of its writes. */
enum { MEMORY, GLOBALS, OBJECTS, TRACKED_COUNT };

/* A state of one of those: another state with one write, or, if `write` is NULL, one that is unknown. */
typedef struct state {
    const node *write;
    const struct state *previous;
} state;

typedef struct states {
    const state *of[TRACKED_COUNT];
} states;

typedef struct entry {
    node *node;
    const void *scope; /* equal nodes match only in the same scope */
} entry;

typedef struct numberer {
    graph *graph;
    facts *facts;
    entry *table;
    uint32_t mask, room; /* of the table; once it has no room, it takes no more */
    block *block;        /* in hand */
    node_list body;      /* its nodes so far */
    states current;
    states *at_exit;     /* by block; all NULL if it was not reached */
    const void *stretch; /* changes at each block and each call */
} numberer;

static const state *new_state(numberer *nb, const node *write, const state *previous) {
    state *made = WJ_NEW(nb->graph->arena, state, 1);
    *made = (state){write, previous};
    return made;
}

static bool is_same_operation(const node *a, const node *b) {
    if (a->op != b->op || a->type != b->type || a->lane != b->lane || identifying_index(a) != identifying_index(b) ||
        a->imm != b->imm)
        return false;
    for (uint32_t i = 0; i < a->arg_count; i++)
        if (a->args[i] != b->args[i]) return false;
    return true;
}

/* An equal node that dominates this one; or this one, which is then remembered. */
static node *find_equal(numberer *nb, node *n, const void *scope) {
    uint64_t hash = n->op + n->imm * 31 + ((uint64_t)identifying_index(n) << 16) + (uintptr_t)scope;
    for (uint32_t i = 0; i < n->arg_count; i++) hash = hash * 0x100000001b3U + n->args[i]->id;
    for (uint32_t at = hash * 0x9e3779b97f4a7c15U >> 32 & nb->mask;; at = (at + 1) & nb->mask) {
        entry *e = &nb->table[at];
        if (e->node && (e->scope != scope || !is_same_operation(e->node, n))) continue;
        if (!e->node && nb->room == 0) return n;
        nb->room -= !e->node;
        bool is_near = e->node && n->block->order - e->node->block->order <= REUSE_WINDOW;
        if (!is_near || !dominates(e->node->block, n->block)) *e = (entry){n, scope};
        return e->node;
    }
}

static bool is_new(const node *n) { return !n->block && !is_constant(n); }

/* A load whose value is known still has to run if it might trap. */
static void keep_trap(numberer *nb, const node *load, const state *at) {
    range address = range_of(nb->facts, load->args[0]);
    if (load->imm <= address.ones - most_of(address)) return;
    node *probe = graph_clone(nb->graph, load);
    probe->block = nb->block;
    if (find_equal(nb, probe, at) != probe) return;
    WJ_PUSH(nb->graph->arena, nb->body, probe);
    learn_from_access(nb->facts, probe);
}

/* The value that a read gets from the latest write of a state, or NULL. */
static node *value_written(numberer *nb, const node *read, const state *at) {
    if (read->op == WJ_OP_GLOBAL_GET) return read->index == at->write->index ? at->write->args[0] : NULL;
    if (family_of(read) == WJ_FAMILY_FIELD) {
        node *stored = field_written(nb->graph, read, at->write);
        return stored ? value_from_field(nb->graph, read, stored) : NULL;
    }
    uint32_t position = position_within(read, at->write);
    node *value = position == WJ_NONE ? NULL : value_loaded(nb->graph, read, at->write, position);
    if (value && !is_covered(read, at->write, position)) keep_trap(nb, read, at);
    return value;
}

/* Looks back past the writes that cannot touch what is read. */
static node *forward_to_read(numberer *nb, node *read, const state *at) {
    for (int i = 0; i < WRITE_WINDOW && at->write; i++, at = at->previous) {
        if (!may_change(nb->graph, at->write, read)) continue;
        node *value = value_written(nb, read, at);
        if (value) return value;
        break;
    }
    return find_equal(nb, read, at);
}

static node *number_read(numberer *nb, node *n) {
    switch (wj_op_alias_class(n->op)) {
    case WJ_ALIAS_MEMORY: return is_load(n) ? forward_to_read(nb, n, nb->current.of[MEMORY]) : n;
    case WJ_ALIAS_GLOBAL: return n->op == WJ_OP_GLOBAL_GET ? forward_to_read(nb, n, nb->current.of[GLOBALS]) : n;
    case WJ_ALIAS_OBJECT:
        return is_fixed_read(nb->graph, n) ? find_equal(nb, n, NULL) : forward_to_read(nb, n, nb->current.of[OBJECTS]);
    case WJ_ALIAS_NONE:
    case WJ_ALIAS_TABLE:
    case WJ_ALIAS_SLOT:
    case WJ_ALIAS_PAYLOAD:
    case WJ_ALIAS_ANY: break;
    }
    return n;
}

/* A write whose place and value this pass cannot read off its operands leaves its class unknown. */
static void note_write(numberer *nb, const node *n) {
    const state **of = nb->current.of;
    switch (class_written(n)) {
    case WJ_ALIAS_MEMORY: of[MEMORY] = new_state(nb, is_store(n) ? n : NULL, of[MEMORY]); break;
    case WJ_ALIAS_GLOBAL: of[GLOBALS] = new_state(nb, n->op == WJ_OP_GLOBAL_SET ? n : NULL, of[GLOBALS]); break;
    case WJ_ALIAS_OBJECT: of[OBJECTS] = new_state(nb, n, of[OBJECTS]); break;
    case WJ_ALIAS_ANY: of[MEMORY] = of[GLOBALS] = of[OBJECTS] = new_state(nb, NULL, NULL); break;
    case WJ_ALIAS_NONE:
    case WJ_ALIAS_TABLE:
    case WJ_ALIAS_SLOT:
    case WJ_ALIAS_PAYLOAD: break; /* no read of these is reused */
    }
    if (wj_op_alias_class(n->op) == WJ_ALIAS_ANY) nb->stretch = n;
}

/* One instruction makes these again, which costs less than holding a register across blocks and calls. */
static bool is_cheap(const node *n) {
    uint32_t op = narrow_op(n->op);
    if (is_comparison(op) || op == WJ_OP_REF_FUNC || op == WJ_OP_I32_WRAP_I64 || op == WJ_OP_I64_EXTEND_I32_U)
        return true;
    if (family_of(n) == WJ_FAMILY_REFERENCE_TEST || op == WJ_OP_OBJECT_CONST) return true;
    return (op == WJ_OP_I32_ADD || op == WJ_OP_I32_AND || op == WJ_OP_I32_SHL) && is_constant(n->args[1]);
}

static void drop_overwritten_set(node_list *body, const node *set) {
    for (uint32_t at = body->count; at-- > 0 && body->count - at <= SET_WINDOW;) {
        const node *n = body->items[at];
        if (n->op == WJ_OP_GLOBAL_SET && n->index == set->index) {
            for (body->count--; at < body->count; at++) body->items[at] = body->items[at + 1];
            return;
        }
        if (effects_of(n) & (WJ_READS | WJ_WRITES | WJ_MAY_TRAP)) return;
    }
}

/* An earlier value that the node is equal to, new nodes that make it, or else the node itself. */
static node *reuse(numberer *nb, node *n) {
    uint32_t effects = effects_of(n);
    if (n->op == WJ_OP_GLOBAL_SET) drop_overwritten_set(&nb->body, n);
    if (effects & WJ_WRITES) {
        note_write(nb, n);
        return n;
    }
    if (effects & WJ_READS) return number_read(nb, n);
    if (n->op == WJ_OP_RESULT) return n;
    return find_equal(nb, n, is_cheap(n) ? nb->stretch : NULL);
}

/* Adds a node to the block in hand, or whatever new nodes take its place. Returns its value. */
/* NOLINTNEXTLINE(misc-no-recursion): only simplifying makes new nodes, a few at a time, and that stops at a depth. */
static node *number_node(numberer *nb, node *n, int depth) {
    n->block = nb->block;
    for (uint32_t i = 0; i < n->arg_count; i++) {
        node *arg = resolved(n->args[i]);
        n->args[i] = is_new(arg) ? number_node(nb, arg, depth + 1) : known_value(nb->facts, arg);
    }
    node *value = depth < MOST_DEPTH ? fold(nb->graph, n) : n;
    if (value == n) value = refine(nb->facts, n);
    if (value == n && nb->facts->references) value = fold_reference(nb->facts, n);
    if (value == n) value = reuse(nb, n);
    if (value == n) {
        WJ_PUSH(nb->graph->arena, nb->body, n);
        if (accesses_memory(n)) learn_from_access(nb->facts, n);
        if (nb->facts->references) learn_from_use(nb->facts, n);
        return n;
    }
    if (is_new(value)) value = number_node(nb, value, depth + 1);
    value->uses += n->uses;
    return n->replacement = value;
}

static bool number_as_accesses(numberer *nb, node *bulk) {
    node *accesses[MOST_EXPANDED_ACCESSES];
    resolve_all(bulk->args, bulk->arg_count);
    bulk->args[2] = known_value(nb->facts, bulk->args[2]);
    uint32_t count = expand_bulk(nb->graph, bulk, accesses);
    for (uint32_t i = 0; i < count; i++) number_node(nb, accesses[i], 0);
    return count > 0;
}

static void number_body(numberer *nb, block *b) {
    nb->body.count = 0;
    for (uint32_t i = 0; i < b->body.count; i++) {
        node *n = b->body.items[i];
        bool is_bulk = n->op == WJ_OP_MEMORY_COPY || n->op == WJ_OP_MEMORY_FILL;
        if (!is_bulk || !number_as_accesses(nb, n)) number_node(nb, n, 0);
    }
    b->body.count = 0;
    WJ_RESERVE(nb->graph->arena, b->body, nb->body.count);
    for (; b->body.count < nb->body.count; b->body.count++)
        b->body.items[b->body.count] = nb->body.items[b->body.count];
}

static void drop_comparisons_with_zero(block *b) {
    node **condition = &b->end->args[0];
    while (((*condition)->op == WJ_OP_I32_EQ || (*condition)->op == WJ_OP_I32_NE) &&
           is_constant_equal((*condition)->args[1], 0)) {
        if ((*condition)->op == WJ_OP_I32_EQ) {
            edge *first = b->out.items[0];
            b->out.items[0] = b->out.items[1];
            b->out.items[1] = first;
        }
        *condition = (*condition)->args[0];
    }
}

static void fold_end(numberer *nb, block *b) {
    for (uint32_t i = 0; i < b->end->arg_count; i++)
        b->end->args[i] = known_value(nb->facts, resolved(b->end->args[i]));
    if (b->end->op != WJ_OP_BRANCH && b->end->op != WJ_OP_SWITCH) return;
    if (b->end->op == WJ_OP_BRANCH) drop_comparisons_with_zero(b);
    const node *selector = b->end->args[0];
    bool is_open = b->end->op == WJ_OP_BRANCH && !is_integer_comparison(selector->op); /* else it has been tried */
    truth known = is_open ? truth_of(nb->facts, selector) : IS_UNKNOWN;
    if (is_constant(selector) || b->out.count == 1)
        graph_keep_edge(nb->graph, b, block_edge_for(b, (uint32_t)selector->imm));
    else if (known != IS_UNKNOWN)
        graph_keep_edge(nb->graph, b, block_edge_for(b, known == IS_TRUE));
}

/* Only comparisons become constants here. Any other value is in a register already, where a constant would need a move.
 */
static void fold_arguments(numberer *nb, const edge *e) {
    for (uint32_t i = 0; i < e->to->params.count; i++) {
        node *arg = e->args[i] = resolved(e->args[i]);
        if (!is_comparison(arg->op)) continue;
        truth known = truth_on_edge(nb->facts, e, arg);
        e->args[i] =
            known == IS_UNKNOWN ? known_value(nb->facts, arg) : graph_constant(nb->graph, WJ_I32, known == IS_TRUE);
    }
}

/* An edge that has yet to be walked counts, unless it can only be reached through its target. */
static bool may_enter(const numberer *nb, const edge *e) {
    if (is_retreating(e)) return !dominates(e->to, e->from);
    const block *from = e->from;
    return nb->at_exit[from->order].of[MEMORY] && (from->out.count > 1 || from->out.items[0] == e);
}

static bool may_be_taken(const numberer *nb, const edge *e) { return is_retreating(e) || may_enter(nb, e); }

static void merge_states(numberer *nb, const block *b, const edge *first) {
    for (int tracked = 0; tracked < TRACKED_COUNT; tracked++) {
        const state *common = first ? nb->at_exit[first->from->order].of[tracked] : NULL; /* NULL on a back edge */
        for (uint32_t i = 0; common && i < b->in.count; i++) {
            const edge *e = b->in.items[i];
            if (may_be_taken(nb, e) && nb->at_exit[e->from->order].of[tracked] != common) common = NULL;
        }
        nb->current.of[tracked] = common ? common : new_state(nb, NULL, NULL);
    }
}

/* For a block that is no loop's header. */
static void replace_params(const numberer *nb, const block *b, const edge *first) {
    for (uint32_t k = 0; k < b->params.count; k++) {
        node *only = first->args[k];
        for (uint32_t i = 0; only && i < b->in.count; i++)
            if (b->in.items[i]->args[k] != only && may_enter(nb, b->in.items[i])) only = NULL;
        if (only) only->uses += b->params.items[k]->uses;
        b->params.items[k]->replacement = only;
    }
}

static void learn_references(numberer *nb, const block *b) {
    enum { MOST_ENTRIES = 16 };
    const edge *entries[MOST_ENTRIES];
    uint32_t count = 0;
    if (b->in.count > MOST_ENTRIES) return;
    for (uint32_t i = 0; i < b->in.count; i++)
        if (may_enter(nb, b->in.items[i])) entries[count++] = b->in.items[i];
    if (count == 1) learn_references_from_edge(nb->facts, entries[0]);
    if (count > 0 && !has_retreating_edge(b)) learn_parameters(nb->facts, entries, count);
}

/* Returns false if no way into the block is left. */
static bool enter_block(numberer *nb, block *b) {
    const edge *first = NULL;
    uint32_t entries = 0;
    for (uint32_t i = b->in.count; i-- > 0;) {
        if (!may_enter(nb, b->in.items[i])) continue;
        first = b->in.items[i];
        entries++;
    }
    if (!first && b->order > 0) return false;
    nb->stretch = nb->facts->block = nb->block = b;
    merge_states(nb, b, first);
    if (!first || is_retreating(first)) return true;
    if (!has_retreating_edge(b)) replace_params(nb, b, first);
    if (entries == 1) learn_from_edge(nb->facts, first);
    if (nb->facts->references) learn_references(nb, b);
    return true;
}

void number_with_facts(facts *f) {
    graph *g = f->graph;
    g->has_new_constants = false;
    size_t node_count = 0;
    for (uint32_t i = 0; i < g->blocks.count; i++) node_count += g->blocks.items[i]->body.count;
    uint32_t capacity = 64;
    while (capacity < node_count + node_count / 4 + 1) capacity *= 2;
    numberer nb = {.graph = g, .facts = f, .mask = capacity - 1, .room = capacity - capacity / 8};
    nb.table = WJ_NEW_ZEROED(g->arena, entry, capacity);
    nb.at_exit = WJ_NEW_ZEROED(g->arena, states, g->blocks.count);
    for (uint32_t i = 0; i < g->blocks.count; i++) {
        block *b = g->blocks.items[i];
        if (!enter_block(&nb, b)) continue;
        number_body(&nb, b);
        fold_end(&nb, b);
        for (uint32_t k = 0; k < b->out.count; k++) fold_arguments(&nb, b->out.items[k]);
        nb.at_exit[i] = nb.current;
    }
}

bool pass_number_values(graph *g) {
    facts f = start_facts(g);
    number_with_facts(&f);
    return true;
}

bool pass_number_values_again(graph *g) { return g->has_new_constants && pass_number_values(g); }
