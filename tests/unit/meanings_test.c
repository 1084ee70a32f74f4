/* wj_evaluate, and so meanings.def, against the reference backend's arithmetic, at every pair of edge values. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <wjit/evaluate.h>

/* NOLINTNEXTLINE(bugprone-suspicious-include): the example is a project of its own, with no library to link. */
#include "plugins/examples/reference/arithmetic.c"

enum { NUMERIC_OPERATIONS = 138 };

/* Each is tried with its neighbours, and with its sign bit flipped. */
static const uint64_t EDGES_32[] = {
    0,          32,         0x80,       0x8000,     0x3f000000, 0x3f800000, 0x3fc00000, 0x40200000, 0x4b000000,
    0x4f000000, 0x4f800000, 0x5f000000, 0x5f800000, 0x7f800000, 0x7fa00000, 0x7fc00000, 0x01000001,
};
static const uint64_t EDGES_64[] = {
    0,
    64,
    0x80,
    0x8000,
    0x80000000,
    0x100000000,
    0x0020000020000001,
    0x3fe0000000000000,
    0x3ff0000000000000,
    0x4004000000000000,
    0x41e0000000000000,
    0x41e0000000200000,
    0x41f0000000000000,
    0x43e0000000000000,
    0x43f0000000000000,
    0x47efffffe0000000,
    0x7ff0000000000000,
    0x7ff4000000000000,
    0x7ff8000000000000,
};
enum { VARIANTS = 6 };

static bool is_narrow(char letter) { return letter == 'i' || letter == 'f'; }

static size_t edge_count(char letter) {
    return VARIANTS * (is_narrow(letter) ? sizeof EDGES_32 : sizeof EDGES_64) / sizeof(uint64_t);
}

static uint64_t edge(char letter, size_t index) {
    uint64_t bits = (is_narrow(letter) ? EDGES_32 : EDGES_64)[index / VARIANTS] + index % 3 - 1;
    bits ^= (uint64_t)(index % 2) << (is_narrow(letter) ? 31 : 63);
    return is_narrow(letter) ? (uint32_t)bits : bits;
}

static bool is_quiet_nan(char letter, uint64_t bits) {
    uint64_t quiet = letter == 'f' ? 0x7fc00000 : 0x7ff8000000000000;
    return (letter == 'f' || letter == 'd') && (bits & quiet) == quiet;
}

static void check(uint32_t op, const operation *parsed, uint64_t a, uint64_t b) {
    const wj_op_info *info = wj_op_describe(op);
    char letter = info->signature[info->operand_count + 1];
    wj_v128 inputs[3] = {{.u64 = {a}}, {.u64 = {b}}};
    wj_v128 expected;
    bool traps = reference_compute(parsed, inputs, 0, &expected) != WJ_TRAP_NONE;
    uint64_t result = 0;
    if (wj_evaluate(op, a, b, &result) == traps) fail_msg("%s of %#lx, %#lx: only one traps", info->text, a, b);
    bool keeps_bits = parsed->verb == VERB_abs || parsed->verb == VERB_neg || parsed->verb == VERB_copysign ||
                      parsed->verb == VERB_reinterpret;
    if (traps || (!keeps_bits && is_quiet_nan(letter, result) && is_quiet_nan(letter, expected.u64[0]))) return;
    if (result != expected.u64[0])
        fail_msg("%s of %#lx, %#lx gives %#lx, not %#lx", info->text, a, b, result, expected.u64[0]);
}

static void numeric_operations_agree(void **state) {
    (void)state;
    int checked = 0;
    for (uint32_t op = 0; op < WJ_OP_LIMIT; op++) {
        if (wj_op_family(op) == WJ_FAMILY_LANES || wj_op_family(op) == WJ_FAMILY_VECTOR_ARITHMETIC ||
            wj_op_family(op) == WJ_FAMILY_NATIVE_VECTOR)
            continue;
        const wj_op_info *info = wj_op_describe(op);
        operation parsed = reference_parse(op);
        if (parsed.verb == NO_VERB || info->immediate != WJ_IMMEDIATE_NONE) continue;
        char letter = info->signature[0];
        for (size_t i = 0; i < edge_count(letter); i++) {
            for (size_t j = 0; j < (info->operand_count == 2 ? edge_count(letter) : 1); j++)
                check(op, &parsed, edge(letter, i), edge(letter, j));
        }
        checked++;
    }
    assert_int_equal(checked, NUMERIC_OPERATIONS);
}

static void other_operations_are_refused(void **state) {
    (void)state;
    static const uint32_t others[] = {WJ_OP_INVALID,     WJ_OP_SELECT,    WJ_OP_I32_LOAD, WJ_OP_I32_CONST,
                                      WJ_OP_MEMORY_GROW, WJ_OP_I32X4_ADD, WJ_OP_LIMIT};
    uint64_t result = 0;
    for (size_t i = 0; i < sizeof others / sizeof others[0]; i++) assert_false(wj_evaluate(others[i], 1, 1, &result));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numeric_operations_agree),
        cmocka_unit_test(other_operations_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
