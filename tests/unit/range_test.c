/* The optimizer's ranges, against every value of every pair of ranges of four-bit integers. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <wjit/evaluate.h>

#include "optimizer/graph/range.h"

enum { SIZE = 16, ONES = SIZE - 1, RANGE_COUNT = SIZE * SIZE };

static range nth_range(uint32_t n) { return (range){n / SIZE, n % SIZE, ONES}; }

static uint32_t set_of(range r) {
    assert_true(r.first <= ONES && r.span <= ONES);
    uint32_t set = 0;
    for (uint64_t i = 0; i <= r.span; i++) set |= 1U << (r.first + i) % SIZE;
    return set;
}

static void sets_are_covered(void **state) {
    (void)state;
    for (uint32_t i = 0; i < RANGE_COUNT * RANGE_COUNT; i++) {
        range a = nth_range(i / RANGE_COUNT);
        range b = nth_range(i % RANGE_COUNT);
        assert_int_equal(are_disjoint(a, b), (set_of(a) & set_of(b)) == 0);
        assert_int_equal(is_within(a, b), (set_of(a) & ~set_of(b)) == 0);
        assert_int_equal(least_of(a), __builtin_ctz(set_of(a)));
        assert_int_equal(most_of(a), 31 - __builtin_clz(set_of(a)));
        assert_int_equal(set_of(a) & set_of(b) & ~set_of(range_intersection(a, b)), 0);
        assert_true(range_intersection(a, b).span <= a.span);
        assert_int_equal((set_of(a) | set_of(b)) & ~set_of(range_union(a, b)), 0);
        uint32_t sums = 0;
        for (uint64_t k = 0; k <= b.span; k++) sums |= set_of(shifted_range(a, b.first + k));
        assert_int_equal(set_of(range_sum(a, b)), sums);
    }
}

/* In the top bits of an i32, four-bit numbers keep both their orders. */
static bool holds(uint32_t op, uint32_t x, uint32_t y) {
    uint64_t result = 0;
    assert_true(wj_evaluate(op, x << 28, y << 28, &result));
    return result;
}

static void comparisons_give_exactly_their_solutions(void **state) {
    (void)state;
    static const uint32_t OPS[] = {WJ_OP_I32_EQ,   WJ_OP_I32_NE,   WJ_OP_I32_LT_S, WJ_OP_I32_LT_U, WJ_OP_I32_GT_S,
                                   WJ_OP_I32_GT_U, WJ_OP_I32_LE_S, WJ_OP_I32_LE_U, WJ_OP_I32_GE_S, WJ_OP_I32_GE_U};
    for (uint32_t i = 0; i < RANGE_COUNT * (sizeof OPS / sizeof OPS[0]); i++) {
        uint32_t op = OPS[i / RANGE_COUNT];
        range right = nth_range(i % RANGE_COUNT);
        uint32_t solutions = 0;
        for (uint32_t pair = 0; pair < SIZE * SIZE; pair++)
            if (range_has(right, pair % SIZE) && holds(op, pair / SIZE, pair % SIZE)) solutions |= 1U << pair / SIZE;
        if (solutions) assert_int_equal(set_of(range_satisfying(op, right)), solutions);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sets_are_covered),
        cmocka_unit_test(comparisons_give_exactly_their_solutions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
