/* Ranges of integers. A range is an arc of the circle that wrapping arithmetic works on, so one form serves signed and
 * unsigned comparisons, "anything but 5", and sums that overflow. No range is empty, and wherever the exact set is not
 * one arc, the answer is a larger one. */
#ifndef OPTIMIZER_RANGE_H
#define OPTIMIZER_RANGE_H

#include "optimizer/graph/graph.h"

/* The values from `first` to `first + span`, modulo `ones + 1`. */
typedef struct range {
    uint64_t first, span;
    uint64_t ones; /* of its type */
} range;

static inline range whole_range(wj_type type) { return (range){0, all_ones(type), all_ones(type)}; }

/* From `first` upward to `last`. */
static inline range range_between(uint64_t first, uint64_t last, uint64_t ones) {
    return (range){first & ones, (last - first) & ones, ones};
}

static inline range shifted_range(range r, uint64_t by) { return (range){(r.first + by) & r.ones, r.span, r.ones}; }

static inline uint64_t last_of(range r) { return (r.first + r.span) & r.ones; }

static inline bool range_has(range r, uint64_t value) { return ((value - r.first) & r.ones) <= r.span; }

static inline bool are_disjoint(range a, range b) { return !range_has(a, b.first) && !range_has(b, a.first); }

/* As unsigned numbers. */
static inline uint64_t least_of(range r) { return range_has(r, 0) ? 0 : r.first; }

static inline uint64_t most_of(range r) { return range_has(r, r.ones) ? r.ones : r.first + r.span; }

bool is_within(range inner, range outer);
range range_intersection(range a, range b);
range range_union(range a, range b);
range range_sum(range a, range b);
/* The values x for which `x op y` holds with some y in `right`. */
range range_satisfying(uint32_t op, range right);

#endif
