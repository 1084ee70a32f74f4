/* The verifier, the text form and loop variants, on IR written as text. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "tests/ir/checks.h"

#define UNARY "function 0(i32) -> (i32) {\nb0(a: i32):\n"
#define CAUGHT UNARY "b: i32 = call 0 a\n"
#define LANDING "x: exnref = exception.caught\n"
#define HOMED "function 0(i32) -> (i32) homes=4 {\nb0(a: i32 @0):\n"

static void expect_success(wj_error *error) {
    if (error) fail_msg("%s", wj_error_message(error));
}

static void expect_failure(wj_error *error, const char *cause) {
    if (!error) fail_msg("accepted, though: %s", cause);
    if (!strstr(wj_error_message(error), cause)) fail_msg("'%s' lacks '%s'", wj_error_message(error), cause);
    wj_error_free(error);
}

static wj_ir *parse(const char *text) {
    wj_ir *ir = NULL;
    const char *at = text;
    expect_success(wj_ir_parse(text, &at, &ir));
    assert_string_equal(at, "");
    return ir;
}

static void expect_text(const wj_ir *ir, const char *expected) {
    char *text = wj_ir_print(ir);
    assert_string_equal(text, expected);
    free(text);
}

static void rejects(const char *text, const char *cause, const wj_module_info *module) {
    wj_ir *ir = parse(text);
    expect_failure(wj_ir_verify(ir, module), cause);
    wj_ir_free(ir);
}

static void verifier_rejects_bad_graphs(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"function 0() {\n}", "there is no block"},
        {UNARY "}", "b0 has no terminator"},
        {UNARY "b = i32.eqz a\n}", "ends with its terminator"},
        {UNARY "return a\nreturn a\n}", "ends with its terminator"},
        {UNARY "b: i32 = param\nreturn a\n}", "starts with its parameters"},
        {UNARY "jump back b0(a)\n}", "leads to the entry"},
        {UNARY "branch a, b1\nb1:\nreturn a\n}", "cannot have 1 edges"},
        {UNARY "switch a\n}", "cannot have 0 edges"},
        {UNARY "return a\nb1:\nreturn a\n}", "b1 is unreachable"},
        {UNARY "jump b1\nb1:\njump b1\n}", "a cycle with no back edge"},
        {UNARY "branch a, b1, b2\nb1:\nb = i32.eqz a\njump b2\nb2:\nreturn b\n}", "v2, in b1, does not dominate"},
        {UNARY "branch a, b1, b2\nb1:\nb = i32.eqz a\njump b2\nb2:\nbranch a, back b1, b3(b)\nb3(c: i32):\nreturn c\n}",
         "v2, in b1, does not dominate"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) rejects(cases[i][0], cases[i][1], NULL);
}

static void verifier_rejects_bad_catches(void **state) {
    (void)state;
    wj_ir *sound = parse(CAUGHT "catch b1(b), b2(a)\nb1(c: i32):\nreturn b\nb2(d: i32):\n" LANDING "return d\n}");
    expect_success(check_ir(sound, NULL));
    wj_ir_free(sound);
    static const char *const cases[][2] = {
        {CAUGHT "catch b1\nb1:\nreturn a\n}", "cannot have 1 edges"},
        {UNARY "catch b1, b2\nb1:\nreturn a\nb2:\n" LANDING "return a\n}", "must follow a call or a throw"},
        {CAUGHT "c = i32.eqz b\ncatch b1, b2\nb1:\nreturn a\nb2:\n" LANDING "return a\n}", "must follow a call"},
        {CAUGHT "catch b1, b2\nb1:\nreturn a\nb2:\nreturn a\n}", "edge 1 must lead to an exception.caught"},
        {CAUGHT "catch b1, b1\nb1:\n" LANDING "return a\n}", "edge 0 must not lead to an exception.caught"},
        {UNARY "jump b1\nb1:\n" LANDING "return a\n}", "edge 0 must not lead to an exception.caught"},
        {UNARY LANDING "return a\n}", "must start a block that a catch leads to"},
        {UNARY "x: exnref = ref.null\nthrow x\nreturn a\n}", "a catch or a trap must follow it"},
        {UNARY "throw a\ntrap 1\n}", "operand 0 is i32, but must be exnref"},
        {UNARY "b: i32 = exception.get 0 a\nreturn b\n}", "operand 0 is i32, but must be exnref"},
        {CAUGHT "catch b1, b2\nb1:\nreturn b\nb2:\n" LANDING "return b\n}", "v1 is used where its call may have"},
        {CAUGHT "catch b1, b2(b)\nb1:\nreturn b\nb2(c: i32):\n" LANDING "return c\n}", "v1 is used where its call"},
        {CAUGHT "catch b1, b2\nb1:\njump b3\nb2:\n" LANDING "jump b3\nb3:\nreturn b\n}", "v1 is used where its call"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) rejects(cases[i][0], cases[i][1], NULL);
}

static void verifier_rejects_bad_types(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"function 0(i64) {\nb0(a: i32):\nreturn\n}", "its type is i32, but must be i64"},
        {"function 0() {\nb0(a: i32):\nreturn\n}", "the entry has 1 parameters"},
        {UNARY "b = i64.add a, a\nreturn a\n}", "at v1 (i64.add) in b0: operand 0 is i32, but must be i64"},
        {UNARY "b: i64 = i32.add a, a\nreturn a\n}", "its type is i64, but must be i32"},
        {UNARY "b = i32.add a\nreturn a\n}", "it has 1 operands, but takes 2"},
        {UNARY "b = f32.const 1\nc = select a, b, a\nreturn a\n}", "operand 1 is f32, but must be i32"},
        {UNARY "b: f32 = copy a\nreturn a\n}", "operand 0 is i32, but must be f32"},
        {UNARY "b = ref.is_null a\nreturn a\n}", "must be funcref"},
        {UNARY "b: externref = ref.func 0\nreturn a\n}", "must be funcref"},
        {UNARY "return\n}", "it has 0 operands, but takes 1"},
        {UNARY "jump b1(a)\nb1(b: f64):\nreturn a\n}", "argument 0 of edge 0 is i32, but must be f64"},
        {UNARY "b = i8x16.splat a\nc = i32x4.extract_lane 4 b\nreturn c\n}", "there is no lane 4"},
        {UNARY "b = i8x16.splat a\nc = i8x16.shuffle 32 0 0 0 b, b\nreturn a\n}", "there is no lane 32"},
        {UNARY "b: i32 = slot.get 0\nreturn a\n}", "there is no slot 0"},
        {UNARY "b: i32 = result 0\nreturn a\n}", "does not follow its call"},
        {UNARY "b = i32.load offset=0x100000000 a\nreturn a\n}", "does not fit 32 bits"},
        {UNARY "trap 0\n}", "there is no trap 0"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) rejects(cases[i][0], cases[i][1], NULL);
}

static void verifier_consults_the_module(void **state) {
    (void)state;
    static const wj_type pair[] = {WJ_I32, WJ_I64};
    static const wj_functype type = {.params = pair, .param_count = 1, .results = pair, .result_count = 2};
    wj_function function = {.type = &type};
    wj_function *functions[] = {&function};
    wj_global_info global = {.type = WJ_I32};
    wj_module_info module = {.function_count = 1, .functions = functions, .global_count = 1, .globals = &global};
    static const char *const cases[][2] = {
        {UNARY "call 1\nreturn a\n}", "there is no function 1"},
        {UNARY "call 0\nreturn a\n}", "it has 0 operands, but takes 1"},
        {UNARY "call 0 a\nb: i32 = result 0\nreturn b\n}", "1 results follow it, but 2 must"},
        {UNARY "call 0 a\nb: i32 = result 0\nc: i32 = result 1\nreturn b\n}", "its type is i32, but must be i64"},
        {UNARY "return_call 0 a\n}", "its callee's results are not the function's"},
        {UNARY "call_indirect 0 0 a\nreturn a\n}", "there is no table 0"},
        {UNARY "b = i32.load a\nreturn a\n}", "there is no memory 0"},
        {UNARY "b: f32 = global.get 0\nreturn a\n}", "its type is f32, but must be i32"},
        {UNARY "global.set 0 a\nreturn a\n}", "global 0 is immutable"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        wj_ir *ir = parse(cases[i][0]);
        expect_success(wj_ir_verify(ir, NULL));
        expect_failure(wj_ir_verify(ir, &module), cases[i][1]);
        wj_ir_free(ir);
    }
}

static void verifier_rejects_bad_homes(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {HOMED "b = i32.eqz a\nreturn b\n}", "it has no home"},
        {HOMED "b @3 = i8x16.splat a\nreturn a\n}", "home 3 is outside the frame"},
        {"function 0(i32) homes=2 {\nb0(a: i32 @1):\nreturn\n}", "must have home 0"},
        {"function 0(i32) homes=1 {\nslot i32 @0\nb0(a: i32 @0):\nreturn\n}", "slot 0 shares its home"},
        {HOMED "b @0 = i32.eqz a\nreturn a\n}", "overwrites home 0 while v0 is live"},
        {HOMED "b @2 = i32.eqz a\nc @1 = i8x16.splat a\nreturn b\n}", "overwrites home 2 while v1 is live"},
        {HOMED "jump b1(a, a)\nb1(b: i32 @1, c: i32 @1):\nreturn c\n}", "overwrites home 1"},
        {HOMED "jump b1(a)\nb1(b: i32 @0):\nreturn a\n}", "overwrites home 0 while v0 is live"},
        /* The write comes after the use, but before the next turn's. */
        {HOMED "jump b1\nb1:\nb @1 = i32.eqz a\nc @0 = i32.const 1\nbranch b, back b1, b2\nb2:\nreturn b\n}",
         "overwrites home 0 while v0 is live"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) rejects(cases[i][0], cases[i][1], NULL);
}

/* Text cannot say these, but an optimizer's bug can. The printer has to cope too. */
static void verifier_rejects_bad_arrays(void **state) {
    (void)state;
    wj_ir *ir = parse(UNARY "b = i32.eqz a\njump b1(b)\nb1(c: i32):\nreturn c\n}");
    wj_inst *insts = (wj_inst *)ir->insts;
    wj_edge *edge = (wj_edge *)ir->edges;
    wj_block *blocks = (wj_block *)ir->blocks;
    const struct {
        uint32_t *field, value;
        const char *cause;
    } cases[] = {
        {&insts[1].args[0], 1, "used before its definition"},
        {&insts[1].args[0], 99, "used before its definition"},
        {&insts[1].index, 1, "an unused immediate"},
        {&insts[2].args[1], 0, "operand 0 is missing"},
        {&insts[4].list.first, 99, "operands are out of range"},
        {(uint32_t *)&ir->operands[1], 2, "v2 is not a value"},
        {&edge->target, 99, "leads to no block"},
        {&edge->first_arg, 99, "arguments of edge 0 are out of range"},
        {&edge->site, 99, "site of edge 0"},
        {&edge->flags, WJ_EDGE_BACK, "marked as a loop"},
        {&blocks[1].first_inst, 99, "do not follow"},
        {&blocks[0].first_edge, 99, "edges of b0 are out of range"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        uint32_t right = *cases[i].field;
        *cases[i].field = cases[i].value;
        expect_failure(wj_ir_verify(ir, NULL), cases[i].cause);
        free(wj_ir_print(ir));
        *cases[i].field = right;
    }
    expect_success(wj_ir_verify(ir, NULL));
    wj_ir_free(ir);
}

static void text_round_trips(void **state) {
    (void)state;
    static const char text[] = "function 7(i32, v128) -> (f64, i64) homes=9 edge_sites=12 call_sites=3 {\n"
                               "    slot externref @8\n"
                               "b0(v0: i32 @0 !0x20, v1: v128 @1):\n"
                               "    v2 = i64.const -9223372036854775808\n"
                               "    v3 @3 = f64.const 0x7ff0000000000001 !0x2b ; nan\n"
                               "    v4: externref = ref.null\n"
                               "    slot.set 0 v4\n"
                               "    v6 @4 = i8x16.shuffle 0x03020100 0x1f1e1d1c 0x00000000 0x10101010 v1, v1\n"
                               "    v128.store16_lane memory=1 offset=4294967295 7 v0, v6\n"
                               "    call_indirect 4 1 v3, v0 #2\n"
                               "    v9: i32 @4 = result 0\n"
                               "    v10: funcref @5 = result 1\n"
                               "    jump b1(v9) #none\n"
                               "b1(v12: i32 @4): ; loop\n"
                               "    switch v12, back b1(v0) #9, b2, back b1(...), b3 #0\n"
                               "b2:\n"
                               "    return v3, v2\n"
                               "b3:\n"
                               "    trap 1\n"
                               "}\n";
    wj_ir *ir = parse(text);
    expect_text(ir, text);
    expect_success(check_ir(ir, NULL));
    assert_int_equal(ir->edges[3].site, 11);
    assert_int_equal(ir->insts[4].offset, 0x2b);
    wj_ir_free(ir);
}

static void parser_names_the_line(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"", "line 1: expected 'function'"},
        {UNARY "return a\n", "line 4: expected '}'"},
        {UNARY "return b\n}", "line 3: no earlier line defines b"},
        {UNARY "a = i32.eqz a\n}", "line 3: there is already a value a"},
        {UNARY "b0:\n}", "line 3: there is already a block b0"},
        {UNARY "jump b1\n\n}", "line 3: there is no block b1"},
        {UNARY "jump b1(a)\nb1:\nreturn a\n}", "line 3: the arguments do not match"},
        {UNARY "jump b1(...)\n}", "line 3: no earlier edge"},
        {UNARY "b = call 0 a\n}", "line 3: write a colon and a type after b"},
        {UNARY "b = i32.const 4294967296\n}", "line 3: the number is out of range"},
        {UNARY "b = f32.const\n1\n}", "line 3: expected a number"},
        {UNARY "b @1 = i32.const 0\n}", "line 3: a home needs homes=N"},
        {UNARY "b = i32.add a, a, a, a\n}", "line 3: expected the end of the line"},
        {"function 0() {\nreturn\n}", "line 2: expected the first block"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        const char *at = cases[i][0];
        wj_ir *ir = NULL;
        expect_failure(wj_ir_parse(cases[i][0], &at, &ir), cases[i][1]);
        assert_null(ir);
    }
}

static const char NEST[] = "function 3(i32, i32) -> (i32) homes=5 {\n"
                           "entry(limit: i32 @0, dead: i32 @1):\n"
                           "    one = i32.const 1\n"
                           "    jump outer(dead)\n"
                           "outer(row: i32 @1):\n"
                           "    square @2 = i32.mul row, row\n"
                           "    jump inner(row)\n"
                           "inner(sum: i32 @3):\n"
                           "    more @3 = i32.add sum, square\n"
                           "    again @4 = i32.lt_u more, limit\n"
                           "    branch again, back inner(more), latch\n"
                           "latch:\n"
                           "    next @1 = i32.sub more, one\n"
                           "    branch next, back outer(next), done\n"
                           "done:\n"
                           "    return more\n"
                           "}\n";

static void variant_takes_only_what_is_live(void **state) {
    (void)state;
    wj_ir *ir = parse(NEST), *variant = NULL;
    const wj_live *live = NULL;
    expect_success(wj_ir_loop_variant(ir, 2, &variant, &live));
    expect_success(check_ir(variant, NULL));
    static const uint32_t values_and_homes[][2] = {{7, 3}, {0, 0}, {5, 2}};
    assert_int_equal(variant->type->param_count, 3);
    assert_int_equal(variant->type->id, WJ_NONE);
    for (int i = 0; i < 3; i++) {
        assert_int_equal(live[i].value, values_and_homes[i][0]);
        assert_int_equal(live[i].home, values_and_homes[i][1]);
        assert_int_equal(live[i].slot, WJ_NONE);
    }
    /* Only b1 merges the square, so that it is still invariant in the inner loop. */
    expect_text(variant, "function 3(i32, i32, i32) -> (i32) homes=8 edge_sites=6 call_sites=0 {\n"
                         "b0(v0: i32 @0, v1: i32 @1, v2: i32 @2):\n"
                         "    v3 = i32.const 1\n"
                         "    jump b1(v0, v2) #none\n"
                         "b1(v5: i32 @6, v6: i32 @5):\n"
                         "    jump b2(v5) #none\n"
                         "b2(v8: i32 @6): ; loop\n"
                         "    v9 @6 = i32.add v8, v6\n"
                         "    v10 @7 = i32.lt_u v9, v1\n"
                         "    branch v10, back b2(v9) #2, b3\n"
                         "b3:\n"
                         "    v12 @4 = i32.sub v9, v3\n"
                         "    branch v12, back b5(v12), b4\n"
                         "b4:\n"
                         "    return v9\n"
                         "b5(v15: i32 @4): ; loop\n"
                         "    v16 @5 = i32.mul v15, v15\n"
                         "    jump b1(v15, v16) #1\n"
                         "}\n");
    size_t count = 0;
    expect_success(check_variants(variant, NULL, &count));
    assert_int_equal(count, 2);
    wj_ir_free(variant);
    wj_ir_free(ir);
}

static void variant_needs_a_loop_in_order(void **state) {
    (void)state;
    wj_ir *ir = parse(NEST), *variant = NULL;
    const wj_live *live = NULL;
    expect_failure(wj_ir_loop_variant(ir, 3, &variant, &live), "not a loop header");
    expect_failure(wj_ir_loop_variant(ir, 99, &variant, &live), "not a loop header");
    wj_ir_free(ir);
    ir = parse(HOMED "jump b2\nb1:\njump back b1\nb2:\njump b1\n}");
    expect_failure(wj_ir_loop_variant(ir, 1, &variant, &live), "comes before all its predecessors");
    wj_ir_free(ir);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verifier_rejects_bad_graphs),   cmocka_unit_test(verifier_rejects_bad_types),
        cmocka_unit_test(verifier_consults_the_module),  cmocka_unit_test(verifier_rejects_bad_homes),
        cmocka_unit_test(verifier_rejects_bad_arrays),   cmocka_unit_test(text_round_trips),
        cmocka_unit_test(parser_names_the_line),         cmocka_unit_test(variant_takes_only_what_is_live),
        cmocka_unit_test(variant_needs_a_loop_in_order), cmocka_unit_test(verifier_rejects_bad_catches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
