/* Global value numbering, with folding, forwarding of stores and globals to later reads, and branches decided by
 * earlier ones. It is one walk in reverse postorder. It replaces values and drops edges; it moves no node, and removes
 * no write, since whoever sees a trap can also see every write before it.
 *
 * Why each replacement is sound:
 *
 * - A node that touches no state gives way to an equal one that dominates it. If it may trap, as a division does, that
 *   one has already run on the same operands and did not.
 * - A read gives way to an equal one that dominates it and saw the same state; or to the value that the latest write to
 *   exactly its place stored. Either access has passed the same bounds check, and a memory never shrinks.
 * - A branch is decided by one above it only on a path whose sole way in is one edge of that branch.
 *
 * Each alias class of ops.def is separate state, and two are tracked: memory and globals. A state is a chain of writes
 * that ends in an unknown one, and a read looks past a write only if their places cannot overlap. A chain starts anew
 * after whatever may write anything (a call, or an operation that the core performs), and wherever paths with different
 * states meet. A back edge has not been walked when its loop's header is, so every loop starts with nothing known: a
 * read before a loop never serves one inside it. That needs no fixed point, and suits irreducible graphs too.
 *
 * It relies on ops.def for what each operation writes, and on no other thread writing a memory or a global. */
#include "optimizer/passes/passes.h"

enum {
    WRITE_WINDOW = 24,    /* earlier writes examined for each read, so that huge blocks stay linear */
    REUSE_WINDOW = 200,   /* blocks that reusing a value may keep it alive for, which bounds the live sets */
    DOMINATOR_WINDOW = 6, /* dominating branches examined for each branch */
};

/* The alias classes that are tracked, each as a chain of its writes. */
enum { MEMORY, GLOBALS, TRACKED_COUNT };

/* A state of memory or of the globals: another state with one write, or, if `write` is NULL, one that is unknown. */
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
    entry *table;
    uint32_t mask;
    states current;
    states *at_exit;     /* by block */
    const void *stretch; /* changes at each block and each call */
} numberer;

static const state *new_state(numberer *nb, const node *write, const state *previous) {
    state *made = WJ_NEW(nb->graph->arena, state, 1);
    *made = (state){write, previous};
    return made;
}

static bool is_same_operation(const node *a, const node *b) {
    if (a->op != b->op || a->type != b->type || a->lane != b->lane || a->index != b->index || a->imm != b->imm)
        return false;
    for (uint32_t i = 0; i < a->arg_count; i++)
        if (a->args[i] != b->args[i]) return false;
    return true;
}

/* An equal node that dominates this one; or this one, which is then remembered. */
static node *find_equal(numberer *nb, node *n, const void *scope) {
    uint64_t hash = n->op + n->imm * 31 + ((uint64_t)n->index << 16) + (uintptr_t)scope;
    for (uint32_t i = 0; i < n->arg_count; i++) hash = hash * 0x100000001b3U + n->args[i]->id;
    for (uint32_t at = hash * 0x9e3779b97f4a7c15U >> 32 & nb->mask;; at = (at + 1) & nb->mask) {
        entry *e = &nb->table[at];
        if (e->node && (e->scope != scope || !is_same_operation(e->node, n))) continue;
        bool is_near = e->node && n->block->order - e->node->block->order <= REUSE_WINDOW;
        if (!is_near || !dominates(e->node->block, n->block)) *e = (entry){n, scope};
        return e->node;
    }
}

/* An address as a value plus a constant. `base` is NULL for a constant address. */
typedef struct extent {
    const node *base;
    uint32_t start, size;
} extent;

static extent extent_of(const node *access) {
    const node *base = access->args[0];
    extent found = {base, (uint32_t)access->imm, bytes_of(access)};
    if (is_constant(base)) return (extent){NULL, found.start + (uint32_t)base->imm, found.size};
    if (base->op == WJ_OP_I32_ADD && is_constant(base->args[1]))
        return (extent){base->args[0], found.start + (uint32_t)base->args[1]->imm, found.size};
    return found;
}

/* Addresses that differ modulo 2^32 do differ, whichever of them wrapped. */
static bool may_overlap(const node *read, const node *write) {
    if (read->op == WJ_OP_GLOBAL_GET) return true;
    extent a = extent_of(read);
    extent b = extent_of(write);
    return a.base != b.base || b.start - a.start < a.size || a.start - b.start < b.size;
}

/* Two imported globals may be one and the same. */
static bool is_other_global(const numberer *nb, const node *read, const node *write) {
    const wj_global_info *globals = nb->graph->compiler->module->globals;
    return read->op == WJ_OP_GLOBAL_GET && read->index != write->index &&
           (globals[read->index].offset != 0 || globals[write->index].offset != 0);
}

/* The value that a read gets from this write, if it takes all of it as it is. */
static node *value_written(const node *read, const node *write) {
    if (read->op == WJ_OP_GLOBAL_GET) return read->index == write->index ? write->args[0] : NULL;
    bool is_whole = (is_whole_scalar_load(read) || read->op == WJ_OP_V128_LOAD) && bytes_of(write) == bytes_of(read) &&
                    write->args[1]->type == read->type;
    bool is_same_place = read->args[0] == write->args[0] && read->imm == write->imm && read->index == write->index;
    return is_whole && is_same_place ? write->args[1] : NULL;
}

/* Looks back past the writes that cannot touch what is read. */
static node *forward_to_read(numberer *nb, node *read, const state *at) {
    for (int i = 0; i < WRITE_WINDOW && at->write; i++, at = at->previous) {
        node *value = value_written(read, at->write);
        if (value) return value;
        if (!is_other_global(nb, read, at->write) && may_overlap(read, at->write)) break;
    }
    return find_equal(nb, read, at);
}

static node *number_read(numberer *nb, node *n) {
    switch (wj_op_alias_class(n->op)) {
    case WJ_ALIAS_MEMORY: return is_load(n) ? forward_to_read(nb, n, nb->current.of[MEMORY]) : n;
    case WJ_ALIAS_GLOBAL: return n->op == WJ_OP_GLOBAL_GET ? forward_to_read(nb, n, nb->current.of[GLOBALS]) : n;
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
    switch (wj_op_alias_class(n->op)) {
    case WJ_ALIAS_MEMORY: of[MEMORY] = new_state(nb, is_store(n) ? n : NULL, of[MEMORY]); break;
    case WJ_ALIAS_GLOBAL: of[GLOBALS] = new_state(nb, n->op == WJ_OP_GLOBAL_SET ? n : NULL, of[GLOBALS]); break;
    case WJ_ALIAS_ANY:
        of[MEMORY] = of[GLOBALS] = new_state(nb, NULL, NULL);
        nb->stretch = n;
        break;
    case WJ_ALIAS_NONE:
    case WJ_ALIAS_TABLE:
    case WJ_ALIAS_SLOT:
    case WJ_ALIAS_PAYLOAD: break; /* no read of these is reused */
    }
}

/* One instruction makes these again, which costs less than holding a register across blocks and calls. */
static bool is_cheap(const node *n) {
    uint32_t op = narrow_op(n->op);
    if (is_comparison(op) || op == WJ_OP_REF_FUNC || op == WJ_OP_I32_WRAP_I64 || op == WJ_OP_I64_EXTEND_I32_U)
        return true;
    return (op == WJ_OP_I32_ADD || op == WJ_OP_I32_AND || op == WJ_OP_I32_SHL) && is_constant(n->args[1]);
}

static node *number_node(numberer *nb, node *n) {
    uint32_t effects = effects_of(n);
    if (effects & WJ_WRITES) {
        note_write(nb, n);
        return n;
    }
    if (effects & WJ_READS) return number_read(nb, n);
    if (n->op == WJ_OP_RESULT) return n;
    return find_equal(nb, n, is_cheap(n) ? nb->stretch : NULL);
}

static void number_body(numberer *nb, block *b) {
    for (uint32_t i = 0; i < b->body.count; i++) {
        node *n = b->body.items[i];
        resolve_all(n->args, n->arg_count);
        node *value = fold(nb->graph, n);
        if (!value->block && !is_constant(value)) {
            value->block = b;
            value->uses = n->uses;
            n = b->body.items[i] = n->replacement = value;
        }
        if (value == n) value = number_node(nb, n);
        if (value == n) continue;
        n->replacement = value;
        value->uses += n->uses;
    }
}

/* 1 or 0 if the truth of `known` settles `condition`, else -1. */
static int implied_by(const node *condition, const node *known, bool holds) {
    if (condition == known) return holds;
    if (!is_integer_comparison(condition->op) || !is_integer_comparison(known->op)) return -1;
    if (condition->args[0] != known->args[0] || condition->args[1] != known->args[1]) return -1;
    if (condition->op == known->op) return holds;
    return condition->op == negated_comparison(known->op) ? !holds : -1;
}

static int known_condition(const block *b, const node *condition) {
    for (int i = 0; i < DOMINATOR_WINDOW && b->dominator; i++, b = b->dominator) {
        const block *above = b->dominator;
        if (b->in.count != 1 || above->end->op != WJ_OP_BRANCH) continue;
        int implied = implied_by(condition, above->end->args[0], above->out.items[0] == b->in.items[0]);
        if (implied >= 0) return implied;
    }
    return -1;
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

static void fold_end(graph *g, block *b) {
    resolve_all(b->end->args, b->end->arg_count);
    if (b->end->op != WJ_OP_BRANCH && b->end->op != WJ_OP_SWITCH) return;
    if (b->end->op == WJ_OP_BRANCH) drop_comparisons_with_zero(b);
    const node *selector = b->end->args[0];
    int known = b->end->op == WJ_OP_BRANCH ? known_condition(b, selector) : -1;
    if (is_constant(selector) || b->out.count == 1)
        graph_keep_edge(g, b, block_edge_for(b, (uint32_t)selector->imm));
    else if (known >= 0)
        graph_keep_edge(g, b, block_edge_for(b, known));
}

static void enter_block(numberer *nb, const block *b) {
    nb->stretch = b;
    for (int tracked = 0; tracked < TRACKED_COUNT; tracked++) {
        const state *common = NULL;
        for (uint32_t i = 0; i < b->in.count; i++) {
            const state *incoming = nb->at_exit[b->in.items[i]->from->order].of[tracked]; /* NULL on a back edge */
            common = i == 0 || incoming == common ? incoming : NULL;
        }
        nb->current.of[tracked] = common ? common : new_state(nb, NULL, NULL);
    }
}

bool pass_number_values(graph *g) {
    g->has_new_constants = false;
    graph_find_dominators(g);
    size_t node_count = 0;
    for (uint32_t i = 0; i < g->blocks.count; i++) node_count += g->blocks.items[i]->body.count;
    uint32_t capacity = 16;
    while (capacity < node_count + node_count / 4 + 1) capacity *= 2;
    numberer nb = {.graph = g, .table = WJ_NEW_ZEROED(g->arena, entry, capacity), .mask = capacity - 1};
    nb.at_exit = WJ_NEW_ZEROED(g->arena, states, g->blocks.count);
    for (uint32_t i = 0; i < g->blocks.count; i++) {
        block *b = g->blocks.items[i];
        enter_block(&nb, b);
        number_body(&nb, b);
        fold_end(g, b);
        nb.at_exit[i] = nb.current;
    }
    return true;
}

bool pass_number_values_again(graph *g) { return g->has_new_constants && pass_number_values(g); }
