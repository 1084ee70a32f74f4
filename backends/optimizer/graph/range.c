/* Arithmetic on ranges, which are the "wrapped intervals" of the literature on machine integers. */
#include "optimizer/graph/range.h"

static range everything(range like) { return (range){0, like.ones, like.ones}; }

static range smaller(range a, range b) { return a.span <= b.span ? a : b; }

static uint64_t distance(range from, range to) { return (to.first - from.first) & from.ones; }

bool is_within(range inner, range outer) {
    uint64_t start = distance(outer, inner);
    return outer.span == outer.ones || (start <= outer.span && inner.span <= outer.span - start);
}

range range_intersection(range a, range b) {
    if (is_within(a, b)) return a;
    if (is_within(b, a)) return b;
    bool b_starts_in_a = range_has(a, b.first);
    if (b_starts_in_a == range_has(b, a.first)) return smaller(a, b); /* two arcs, or none */
    return b_starts_in_a ? range_between(b.first, last_of(a), a.ones) : range_between(a.first, last_of(b), a.ones);
}

/* The arc that starts where `a` does, and covers both. */
static range extended_over(range a, range b) {
    uint64_t start = distance(a, b);
    if (b.span > a.ones - start) return everything(a);
    return (range){a.first, start + b.span > a.span ? start + b.span : a.span, a.ones};
}

range range_union(range a, range b) { return smaller(extended_over(a, b), extended_over(b, a)); }

range range_sum(range a, range b) {
    return b.span > a.ones - a.span ? everything(a) : (range){(a.first + b.first) & a.ones, a.span + b.span, a.ones};
}

static range below(range right, bool or_equal) { return range_between(0, most_of(right) - !or_equal, right.ones); }

static range above(range right, bool or_equal) {
    return range_between(least_of(right) + !or_equal, right.ones, right.ones);
}

/* Half a turn makes a signed order an unsigned one, and back. */
static range turned(range r) { return shifted_range(r, r.ones / 2 + 1); }

range range_satisfying(uint32_t op, range right) {
    switch (narrow_op(op)) {
    case WJ_OP_I32_EQ: return right;
    case WJ_OP_I32_NE:
        return right.span == 0 ? range_between(right.first + 1, right.first - 1, right.ones) : everything(right);
    case WJ_OP_I32_LT_U: return below(right, false);
    case WJ_OP_I32_LE_U: return below(right, true);
    case WJ_OP_I32_GT_U: return above(right, false);
    case WJ_OP_I32_GE_U: return above(right, true);
    case WJ_OP_I32_LT_S: return turned(below(turned(right), false));
    case WJ_OP_I32_LE_S: return turned(below(turned(right), true));
    case WJ_OP_I32_GT_S: return turned(above(turned(right), false));
    case WJ_OP_I32_GE_S: return turned(above(turned(right), true));
    default: return everything(right);
    }
}
