/* The families and alias classes of ops.def agree with its other columns, and with what the frontend and the optimizer
 * assume of them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <wjit/evaluate.h>
#include <wjit/ir.h>

#include "core/ir/object_ops.h"
#include "frontends/wasm/instruction.h"
#include "optimizer/graph/operations.h"

static void classes_agree_with_effects(void **state) {
    (void)state;
    for (uint32_t op = 0; op <= WJ_OP_LIMIT; op++) {
        const wj_op_info *info = wj_op_describe(op);
        wj_family family = wj_op_family(op);
        wj_alias_class alias = wj_op_alias_class(op);
        assert_int_equal(family == WJ_FAMILY_NONE, info->text[0] == '\0');
        assert_int_equal(family == WJ_FAMILY_CALL, info->effects == WJ_CALLS);
        assert_int_equal(family == WJ_FAMILY_TAIL_CALL, info->effects == WJ_TAIL_CALLS);
        assert_int_equal(family == WJ_FAMILY_RUNTIME || family == WJ_FAMILY_ALLOCATION || family == WJ_FAMILY_ATOMIC,
                         info->effects == WJ_RUNTIME);
        assert_int_equal(family == WJ_FAMILY_TERMINATOR, info->effects == WJ_ENDS_BLOCK);
        bool is_listed = info->effects & WJ_RUNS_CODE || op == WJ_OP_RETURN || op == WJ_OP_LEAVE;
        assert_int_equal(wj_op_has_list(op), is_listed || (wj_op_names_object_type(op) && family != WJ_FAMILY_FIELD));
        if (family == WJ_FAMILY_NONE || info->effects & WJ_RUNS_CODE)
            assert_int_equal(alias, WJ_ALIAS_ANY);
        else if (family != WJ_FAMILY_COUNTER) /* no operation reads what it writes */
            assert_int_equal(alias != WJ_ALIAS_NONE, (info->effects & (WJ_READS | WJ_WRITES)) != 0);
        if (family == WJ_FAMILY_LOAD || family == WJ_FAMILY_VECTOR_LOAD) assert_int_equal(info->effects, WJ_LOADS);
        if (family == WJ_FAMILY_STORE || family == WJ_FAMILY_VECTOR_STORE) assert_int_equal(info->effects, WJ_STORES);
        if (info->immediate == WJ_IMMEDIATE_ADDRESS || info->immediate == WJ_IMMEDIATE_ADDRESS_LANE)
            assert_int_equal(alias, WJ_ALIAS_MEMORY);
    }
}

static bool is_within(uint32_t opcode, uint32_t first, uint32_t last) { return opcode >= first && opcode <= last; }

static void the_fast_paths_take_the_right_opcodes(void **state) {
    (void)state;
    for (uint32_t op = 0; op <= UINT8_MAX; op++) {
        uint64_t result = 0;
        assert_int_equal(is_within(op, WJ_WASM_FIRST_LOAD, WJ_WASM_LAST_LOAD), wj_op_family(op) == WJ_FAMILY_LOAD);
        assert_int_equal(is_within(op, WJ_WASM_FIRST_STORE, WJ_WASM_LAST_STORE), wj_op_family(op) == WJ_FAMILY_STORE);
        assert_int_equal(is_within(op, WJ_WASM_FIRST_NUMERIC, WJ_WASM_LAST_NUMERIC), wj_evaluate(op, 1, 1, &result));
    }
}

static void relaxed_instructions_keep_their_part_in_saved_profiles(void **state) {
    (void)state;
    assert_true((uint32_t)WJ_WASM_FIRST_RELAXED > UINT16_MAX);
    assert_int_equal((uint16_t)WJ_WASM_FIRST_RELAXED, 0x300);
}

static void wide_arithmetic_has_narrow_twins(void **state) {
    (void)state;
    for (uint32_t op = 0; op < WJ_OP_LIMIT; op++) {
        const char *text = wj_op_describe(op)->text;
        uint64_t result = 0;
        bool is_arithmetic = wj_op_family(op) != WJ_FAMILY_CONVERSION && wj_op_family(op) != WJ_FAMILY_HIGH_PRODUCT &&
                             wj_evaluate(op, 1, 1, &result);
        assert_int_equal(narrow_op(op) != op, is_arithmetic && text[1] == '6');
        if (narrow_op(op) == op) continue;
        assert_string_equal(strchr(text, '.'), strchr(wj_op_describe(narrow_op(op))->text, '.'));
        if (text[0] == 'i') assert_int_equal(op_for_type(narrow_op(op), WJ_I64), op);
    }
}

static bool holds(uint32_t op, uint64_t left, uint64_t right) {
    uint64_t result = 0;
    assert_true(wj_evaluate(op, left, right, &result));
    return result;
}

static void comparisons_swap_and_negate(void **state) {
    (void)state;
    static const uint64_t PAIRS[][2] = {{1, 1}, {1, 2}, {2, 1}, {1, UINT64_MAX}};
    for (uint32_t op = 0; op < WJ_OP_LIMIT; op++) {
        if (!is_integer_comparison(op) && wj_op_family(op) != WJ_FAMILY_FLOAT_COMPARISON) continue;
        for (size_t i = 0; i < sizeof PAIRS / sizeof PAIRS[0]; i++) {
            bool expected = holds(op, PAIRS[i][0], PAIRS[i][1]);
            assert_int_equal(holds(swapped_comparison(op), PAIRS[i][1], PAIRS[i][0]), expected);
            if (is_integer_comparison(op))
                assert_int_equal(holds(negated_comparison(op), PAIRS[i][0], PAIRS[i][1]), !expected);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classes_agree_with_effects),
        cmocka_unit_test(the_fast_paths_take_the_right_opcodes),
        cmocka_unit_test(relaxed_instructions_keep_their_part_in_saved_profiles),
        cmocka_unit_test(wide_arithmetic_has_narrow_twins),
        cmocka_unit_test(comparisons_swap_and_negate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
