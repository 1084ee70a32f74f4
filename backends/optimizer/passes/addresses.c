/* Guards the addresses of a hot block. An i32.add wraps and an offset does not, so an access at `p + 8` needs an
 * instruction for the sum, unless p's range is known. Where a block has several such sums of one value, a single test
 * shows that none of them wraps, and they all become offsets. If the test fails, a copy of the block runs as it was. */
#include "optimizer/graph/copy.h"
#include "optimizer/passes/facts.h"
#include "optimizer/passes/passes.h"

enum {
    MOST_NODES = 500,   /* of a block that is guarded */
    MOST_COPIED = 4000, /* nodes, in one function */
    MOST_GROUPS = 12,   /* in one block */
    LEAST_SAVED = 2,    /* instructions, for a test */
    /* Linkers put no data below this. A larger constant may be an array's address, to which a loop adds a negative
     * index; and then the test would always fail. */
    FIRST_DATA = 1024,
    MOST_OFFSET = 1 << 16,
};
static const float LEAST_WEIGHT = 2;
static const float FAILING_SHARE = 1e-4F;

/* The accesses at one value plus a constant. */
typedef struct group {
    node *base;
    uint32_t first;      /* the position in the block from which the base is defined */
    int64_t least, most; /* of the constants, and 0 */
    int count;
} group;

typedef struct plan {
    block *block;
    uint32_t split; /* the tests go before this position */
    int saved;
    uint32_t group_count;
    group groups[MOST_GROUPS];
} plan;

/* The sum with a small constant that an access's address is, or NULL. */
static const node *sum_of(const node *n) {
    if (!accesses_memory(n) || n->imm > MOST_OFFSET || n->proofs & DIFFERENCE_FITS) return NULL;
    const node *sum = n->args[0];
    if (sum->op != WJ_OP_I32_ADD || !is_constant(sum->args[1])) return NULL;
    return signed_value(sum->args[1]) > -MOST_OFFSET && signed_value(sum->args[1]) < FIRST_DATA ? sum : NULL;
}

static group *group_of(plan *p, const node *base) {
    for (uint32_t i = 0; i < p->group_count; i++)
        if (p->groups[i].base == base) return &p->groups[i];
    return NULL;
}

/* A call's results stay with it. */
static uint32_t position_after(const block *b, const node *value) {
    uint32_t at = 0;
    if (value->block != b || value->op == WJ_OP_PARAM) return 0;
    while (b->body.items[at++] != value) continue;
    while (at < b->body.count && b->body.items[at]->op == WJ_OP_RESULT) at++;
    return at;
}

static int saving_of(const plan *p, const group *g) {
    int saved = g->count - 1 - (g->least < 0 && g->most > 0);
    return g->first <= p->split && saved >= LEAST_SAVED ? saved : 0;
}

static plan make_plan(block *b, uint32_t split) {
    plan p = {.block = b, .split = split};
    for (uint32_t i = split; i < b->body.count; i++) {
        const node *sum = sum_of(b->body.items[i]);
        if (!sum || sum->block != b || sum->uses > 2) continue; /* it would be computed anyway */
        int64_t constant = signed_value(sum->args[1]);
        group *g = group_of(&p, sum->args[0]);
        if (!g && p.group_count == MOST_GROUPS) continue;
        if (!g) *(g = &p.groups[p.group_count++]) = (group){sum->args[0], position_after(b, sum->args[0]), 0, 0, 0};
        g->least = constant < g->least ? constant : g->least;
        g->most = constant > g->most ? constant : g->most;
        g->count++;
    }
    for (uint32_t i = 0; i < p.group_count; i++) p.saved += saving_of(&p, &p.groups[i]);
    return p;
}

/* A later split has more bases to test, and fewer accesses to serve. */
static plan best_plan(block *b) {
    plan whole = make_plan(b, is_handler(b) ? 1 : 0);
    plan best = whole;
    for (const group *g = whole.groups; g < whole.groups + whole.group_count; g++) {
        if (g->first == 0 || g->count <= LEAST_SAVED) continue;
        plan later = make_plan(b, g->first);
        if (later.saved > best.saved) best = later;
    }
    return best;
}

static node *append(graph *g, block *b, uint32_t op, node *left, uint64_t constant, const node *origin) {
    node *n = graph_with_constant(g, op, left, constant, origin);
    graph_append(g, b, n);
    return n;
}

/* Ends `b` with a group's test, and returns the block that follows if it holds. */
static block *add_test(graph *g, block *b, const group *tested, const node *origin, block *slow) {
    node *fits = tested->base;
    if (tested->most == 0) {
        fits = append(g, b, WJ_OP_I32_GE_U, fits, -tested->least, origin);
    } else {
        if (tested->least < 0) fits = append(g, b, WJ_OP_I32_ADD, fits, tested->least, origin);
        fits = append(g, b, WJ_OP_I32_LE_U, fits, UINT32_MAX - (tested->most - tested->least), origin);
    }
    graph_end(g, b, WJ_OP_BRANCH, fits, origin);
    block *next = graph_block(g, b->weight);
    graph_connect(g, b, next, b->weight);
    graph_connect(g, b, slow, FAILING_SHARE * b->weight);
    return next;
}

static void join_group(const block *fast, const group *tested) {
    for (uint32_t i = 0; i < fast->body.count; i++) {
        const node *sum = sum_of(fast->body.items[i]);
        if (!sum || sum->args[0] != tested->base) continue;
        int64_t constant = signed_value(sum->args[1]);
        if (constant >= tested->least && constant <= tested->most) join_constant(fast->body.items[i]);
    }
}

static void guard(copier *c, const plan *p, block *fast) {
    graph *g = c->graph;
    block *slow = copy_block(c, fast, FAILING_SHARE * fast->weight);
    block *b = p->block;
    for (const group *each = p->groups; each < p->groups + p->group_count; each++) {
        if (saving_of(p, each) == 0) continue;
        b = add_test(g, b, each, fast->end, slow);
        join_group(fast, each);
    }
    graph_end(g, b, WJ_OP_JUMP, NULL, fast->end);
    graph_connect(g, b, fast, b->weight);
}

bool pass_guard_addresses(graph *g) {
    copier c = {0};
    uint32_t copied = 0;
    for (uint32_t i = g->blocks.count; i-- > 0 && copied < MOST_COPIED;) {
        block *b = g->blocks.items[i];
        if (b->weight < LEAST_WEIGHT || b->body.count > MOST_NODES || b->out.count > 2 || b->end->op == WJ_OP_CATCH)
            continue;
        plan p = best_plan(b);
        if (p.saved == 0 || !can_afford_copying(g, copied + b->body.count)) continue;
        if (copied == 0) c = start_copying(g);
        copied += b->body.count;
        guard(&c, &p, graph_split(g, b, p.split));
    }
    if (copied > 0) repair_ssa(&c);
    return copied > 0;
}
