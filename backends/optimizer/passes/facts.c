/* Ranges of values under the tests that dominate a place.
 *
 * A fact is a value's range, with the block from which it holds. The value's definition dominates that block, so on any
 * path to a block that it dominates in turn, the fact was established after the value was last defined. For the same
 * reason a fact about an operand bounds a result that was computed earlier. Facts are never retracted: a reader skips
 * those whose blocks do not dominate its own. */
#include "optimizer/passes/facts.h"

enum {
    FACT_WINDOW = 8,      /* a value's latest facts, among which one that applies is sought */
    DOMINATOR_WINDOW = 6, /* dominating branches examined for a comparison of two variables */
    QUICK_DEPTH = 1,      /* operations examined for a value's range */
    THOROUGH_DEPTH = 4,
};

struct fact {
    const block *from;
    range range;
    const fact *earlier;
};

facts start_facts(graph *g) {
    graph_find_dominators(g);
    uint32_t capacity = g->node_count + g->node_count / 2 + 16;
    bool has_objects = g->compiler->module->has_collected_types;
    return (facts){g, g->blocks.items[0], WJ_NEW_ZEROED(g->arena, const fact *, capacity), capacity,
                   has_objects ? WJ_NEW_ZEROED(g->arena, const struct reference_fact *, capacity) : NULL};
}

static const fact *find_fact(const facts *f, const node *value) {
    const fact *found = value->id < f->capacity ? f->latest[value->id] : NULL;
    for (int i = 0; found && i < FACT_WINDOW; i++, found = found->earlier)
        if (dominates(found->from, f->block)) return found;
    return NULL;
}

static range up_to(uint64_t most, wj_type type) { return range_between(0, most, all_ones(type)); }

static range scaled_range(range r, uint64_t factor, wj_type type) {
    uint64_t span = 0;
    if (__builtin_mul_overflow(r.span, factor, &span) || span > r.ones) return whole_range(type);
    return (range){r.first * factor & r.ones, span, r.ones};
}

/* NOLINTBEGIN(misc-no-recursion): the depth is bounded. */
static range range_within(const facts *f, const node *n, int depth);

static range range_with_constant(const facts *f, const node *n, int depth) {
    uint64_t constant = n->args[1]->imm;
    uint64_t count = constant % bit_width(n->type);
    switch (narrow_op(n->op)) {
    case WJ_OP_I32_MUL: return scaled_range(range_within(f, n->args[0], depth), constant, n->type);
    case WJ_OP_I32_SHL: return scaled_range(range_within(f, n->args[0], depth), (uint64_t)1 << count, n->type);
    case WJ_OP_I32_SHR_U: return up_to(most_of(range_within(f, n->args[0], depth)) >> count, n->type);
    case WJ_OP_I32_REM_U: return up_to(constant - 1, n->type);
    default: return whole_range(n->type);
    }
}

static range range_of_operation(const facts *f, const node *n, int depth) {
    switch (narrow_op(n->op)) {
    case WJ_OP_I32_ADD: return range_sum(range_within(f, n->args[0], depth), range_within(f, n->args[1], depth));
    case WJ_OP_I32_SUB: {
        range right = range_within(f, n->args[1], depth);
        return range_sum(range_within(f, n->args[0], depth), range_between(-last_of(right), -right.first, right.ones));
    }
    case WJ_OP_SELECT: return range_union(range_within(f, n->args[0], depth), range_within(f, n->args[1], depth));
    case WJ_OP_I64_EXTEND_I32_U: {
        range narrow = range_within(f, n->args[0], depth);
        return range_between(least_of(narrow), most_of(narrow), UINT64_MAX);
    }
    case WJ_OP_I32_WRAP_I64: {
        range wide = range_within(f, n->args[0], depth);
        return wide.span <= UINT32_MAX ? range_between(wide.first, last_of(wide), UINT32_MAX) : whole_range(WJ_I32);
    }
    default:
        return n->arg_count == 2 && is_constant(n->args[1]) ? range_with_constant(f, n, depth) : whole_range(n->type);
    }
}

static range range_within(const facts *f, const node *n, int depth) {
    if (is_constant(n)) return range_between(n->imm, n->imm, all_ones(n->type));
    range r = up_to(possible_bits(n), n->type);
    if (depth > 0) r = range_intersection(r, range_of_operation(f, n, depth - 1));
    const fact *known = find_fact(f, n);
    return known ? range_intersection(known->range, r) : r;
}
/* NOLINTEND(misc-no-recursion) */

range range_of(const facts *f, const node *value) {
    return range_within(f, value, f->graph->compiler->is_thorough ? THOROUGH_DEPTH : QUICK_DEPTH);
}

static void add_fact(facts *f, const node *value, range r) {
    if (r.span == r.ones || is_constant(value) || value->id >= f->capacity) return;
    const fact *known = find_fact(f, value);
    if (known) r = range_intersection(r, known->range);
    if (known && r.span >= known->range.span) return;
    const fact *earlier = f->latest[value->id];
    fact *made = WJ_NEW(f->graph->arena, fact, 1);
    *made = (fact){f->block, r, earlier && earlier->from == f->block ? earlier->earlier : earlier};
    f->latest[value->id] = made;
}

/* Compilers test `low <= x && x <= high` as `x - low <= high - low`. */
void learn(facts *f, const node *value, range r) {
    add_fact(f, value, r);
    if (narrow_op(value->op) == WJ_OP_I32_ADD && is_constant(value->args[1]) && r.span <= r.ones / 2)
        add_fact(f, value->args[0], shifted_range(r, -value->args[1]->imm));
}

test test_on_edge(const facts *f, const edge *e) {
    if (e->from->end->op != WJ_OP_BRANCH) return (test){0};
    const node *condition = e->from->end->args[0];
    test t = is_integer_comparison(condition->op)
                 ? (test){condition->op, condition->args[0], condition->args[1]}
                 : (test){WJ_OP_I32_NE, condition, graph_constant(f->graph, WJ_I32, 0)};
    if (e != e->from->out.items[0]) t.op = negated_comparison(t.op);
    return t;
}

static range range_allowed(const facts *f, test t, const node *value) {
    if (value == t.left) return range_satisfying(t.op, range_of(f, t.right));
    if (value == t.right) return range_satisfying(swapped_comparison(t.op), range_of(f, t.left));
    return whole_range(value->type);
}

void learn_from_edge(facts *f, const edge *e) {
    test t = test_on_edge(f, e);
    if (!t.op) return;
    learn(f, t.left, range_allowed(f, t, t.left));
    if (!is_constant(t.right)) learn(f, t.right, range_allowed(f, t, t.right));
}

range range_on_edge(const facts *f, const edge *e, const node *value) {
    test t = test_on_edge(f, e);
    return t.op ? range_intersection(range_of(f, value), range_allowed(f, t, value)) : range_of(f, value);
}

/* The ways in which two integers can be related that make a comparison hold. */
static uint32_t outcomes_of(uint32_t op) {
    enum { SAME = 1, LESS_BELOW = 2, LESS_ABOVE = 4, GREATER_BELOW = 8, GREATER_ABOVE = 16 };
    enum { LESS = LESS_BELOW | LESS_ABOVE, GREATER = GREATER_BELOW | GREATER_ABOVE };
    enum { BELOW = LESS_BELOW | GREATER_BELOW, ABOVE = LESS_ABOVE | GREATER_ABOVE };
    static const uint8_t OUTCOMES[] = {
        [WJ_OP_I32_EQ] = SAME,           [WJ_OP_I32_NE] = LESS | GREATER, [WJ_OP_I32_LT_S] = LESS,
        [WJ_OP_I32_LE_S] = LESS | SAME,  [WJ_OP_I32_GT_S] = GREATER,      [WJ_OP_I32_GE_S] = GREATER | SAME,
        [WJ_OP_I32_LT_U] = BELOW,        [WJ_OP_I32_LE_U] = BELOW | SAME, [WJ_OP_I32_GT_U] = ABOVE,
        [WJ_OP_I32_GE_U] = ABOVE | SAME,
    };
    return OUTCOMES[narrow_op(op)];
}

truth truth_on_edge(const facts *f, const edge *e, const node *comparison) {
    test t = test_on_edge(f, e);
    if (!t.op) return IS_UNKNOWN;
    if (comparison == e->from->end->args[0]) return e == e->from->out.items[0] ? IS_TRUE : IS_FALSE;
    if (!is_integer_comparison(comparison->op)) return IS_UNKNOWN;
    if (t.left != comparison->args[0]) t = (test){swapped_comparison(t.op), t.right, t.left};
    if (t.left != comparison->args[0] || t.right != comparison->args[1]) return IS_UNKNOWN;
    uint32_t shared = outcomes_of(t.op) & outcomes_of(comparison->op);
    return shared == 0 ? IS_FALSE : shared == outcomes_of(t.op) ? IS_TRUE : IS_UNKNOWN;
}

static truth truth_by_dominators(const facts *f, const node *comparison) {
    const block *b = f->block;
    for (int i = 0; i < DOMINATOR_WINDOW && b->dominator; i++, b = b->dominator) {
        truth found = b->in.count == 1 ? truth_on_edge(f, b->in.items[0], comparison) : IS_UNKNOWN;
        if (found != IS_UNKNOWN) return found;
    }
    return IS_UNKNOWN;
}

truth truth_of(const facts *f, const node *condition) {
    if (!is_integer_comparison(condition->op)) {
        range r = range_of(f, condition);
        return !range_has(r, 0) ? IS_TRUE : r.span == 0 ? IS_FALSE : IS_UNKNOWN;
    }
    range left = range_of(f, condition->args[0]);
    range right = range_of(f, condition->args[1]);
    if (are_disjoint(left, range_satisfying(condition->op, right))) return IS_FALSE;
    if (are_disjoint(left, range_satisfying(negated_comparison(condition->op), right))) return IS_TRUE;
    return is_constant(condition->args[1]) ? IS_UNKNOWN : truth_by_dominators(f, condition);
}

node *known_value(const facts *f, node *value) {
    if (is_comparison(value->op) && value->block != f->block) {
        truth found = truth_of(f, value);
        return found == IS_UNKNOWN ? value : graph_constant(f->graph, WJ_I32, found == IS_TRUE);
    }
    const fact *known = find_fact(f, value);
    return known && known->range.span == 0 ? graph_constant(f->graph, value->type, known->range.first) : value;
}
