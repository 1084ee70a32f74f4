/* From Wasm to IR: the copies and blocks that translation avoids, and shapes that would make SSA quadratic. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "core/objects/module.h"
#include "tests/ir/checks.h"

/* What the IR of any body stays within: instructions and operands for each byte, and a fixed allowance. */
enum { ITEMS_PER_BYTE = 16, FREE_ITEMS = 2 << 20 };

/* A module whose function 0 is written piece by piece, takes an i32 and gives an i32. */
typedef struct subject {
    FILE *out;
    char *text;
    size_t size;
    wj_engine *engine;
    wj_module *module;
    wj_ir *ir;
} subject;

static void expect_success(wj_error *error) {
    if (error) fail_msg("%s", wj_error_message(error));
}

/* Writes `format` for each number from `first` up to `end`, which each of up to two %u stands for. */
static void repeat(const subject *s, uint32_t first, uint32_t end, const char *format) {
    for (uint32_t i = first; i < end; i++) fprintf(s->out, format, i, i);
}

static void begin(subject *s, uint32_t locals) {
    *s = (subject){0};
    s->out = open_memstream(&s->text, &s->size);
    fputs("(func (export \"f\") (param i32) (result i32) (local", s->out);
    repeat(s, 0, locals, " i32");
    fputs(") ", s->out);
}

/* The interpreter fills every tier, and leaves at loops as soon as it may, so that calls run variants too. */
static void translate(subject *s, const char *last) {
    fprintf(s->out, " %s)", last);
    fclose(s->out);
    wj_config config = WJ_CONFIG_INIT;
    config.backends[WJ_TIER1] = "interp";
    config.osr_threshold = 1;
    config.sync_compile = true;
    expect_success(wj_engine_new(&config, &s->engine));
    expect_success(wj_module_load(s->engine, s->text, s->size, NULL, &s->module));
    const wj_definition *definition = s->module->definition;
    expect_success(definition->build_ir(definition, 0, &s->ir));
    expect_success(wj_ir_verify(s->ir, &s->module->info));
    assert_in_range(s->ir->inst_count + s->ir->operand_count, 1,
                    FREE_ITEMS + ITEMS_PER_BYTE * definition->functions[0].body_size);
}

static void expect_result(const subject *s, int32_t argument, int32_t expected) {
    wj_store *store = NULL;
    wj_instance *instance = NULL;
    wj_val result = {0};
    expect_success(wj_store_new(s->engine, &store));
    expect_success(wj_instantiate(store, s->module, &instance));
    expect_success(wj_call(wj_instance_func(instance, "f"), &(wj_val){.type = WJ_I32, .i32 = argument}, 1, &result, 1));
    assert_int_equal(result.i32, expected);
    wj_store_free(store);
}

static void finish(subject *s) {
    wj_ir_free(s->ir);
    wj_module_free(s->module);
    wj_engine_free(s->engine);
    free(s->text);
}

static uint32_t count_op(const wj_ir *ir, uint32_t op) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < ir->inst_count; i++) count += ir->insts[i].op == op;
    return count;
}

static uint32_t count_moves(const wj_ir *ir) {
    uint32_t count = 0;
    for (const wj_edge *edge = ir->edges; edge < ir->edges + ir->edge_count; edge++)
        for (uint32_t i = 0; i < ir->blocks[edge->target].param_count; i++)
            count += ir->homes[ir->operands[edge->first_arg + i]] != ir->homes[ir->blocks[edge->target].first_inst + i];
    return count;
}

static void small_bodies_get_no_more_than_they_need(void **state) {
    (void)state;
    static const struct {
        const char *body;
        uint32_t blocks, params, constants, copies, moves; /* parameters apart from the function's */
        int32_t of_five;
    } cases[] = {
        /* Results go straight to locals, and only a local that can be read unset gets its zero. */
        {"(local.set 1 (i32.add (local.get 0) (local.get 2))) (i32.mul (local.tee 3 (i32.eqz (local.get 2))) "
         "(local.get 1))",
         1, 0, 1, 0, 0, 5},
        {"(local.set 1 (local.get 0)) (local.set 0 (local.get 0)) (local.get 1)", 1, 0, 0, 1, 0, 5},
        /* The old value is saved, with one copy, if the stack still has it. */
        {"(local.get 0) (local.set 0 (i32.clz (local.get 0))) (i32.sub (local.get 0))", 1, 0, 0, 1, 0, -24},
        {"(local.get 0) (block (br_if 0 (local.get 1)) (local.set 0 (i32.const 1))) (i32.sub (local.get 0))", 3, 1, 2,
         1, 0, 4},
        /* Labels that nothing targets, dead code, and blocks that would only jump. */
        {"(block (block (nop))) (return (local.get 0)) (loop (br 0)) (i32.const 1)", 1, 0, 0, 0, 0, 5},
        {"(block (block (block (br_table 0 1 2 (local.get 0))))) (local.get 0)", 2, 0, 0, 0, 0, 5},
        {"(if (local.get 0) (then (local.set 0 (i32.const 9)))) (local.get 0)", 3, 1, 1, 0, 0, 9},
        /* A loop has parameters only for what is live and changes; here the way back is the branch's own edge. */
        {"(local.set 2 (i32.clz (local.get 0))) (block (loop (local.set 3 (local.tee 1 (i32.add (local.get 1) "
         "(local.get 2)))) (br_if 1 (i32.gt_u (local.get 3) (i32.const 60))) (br 0))) (local.get 1)",
         3, 1, 2, 1, 0, 87},
        /* What the inner loop sets after the outer one's last branch still reaches the outer header. */
        {"(loop (local.set 2 (i32.add (local.get 2) (local.get 1))) (if (local.get 2) (then (return (local.get 2)))) "
         "(loop (br_if 1 (local.get 1)) (local.set 1 (local.get 0)) (br 0))) (unreachable)",
         5, 3, 2, 1, 0, 5},
        /* Only a block's results move on an edge. */
        {"(if (result i32) (local.get 0) (then (local.get 0)) (else (i32.eqz (local.get 0))))", 4, 1, 0, 0, 1, 5},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        subject s;
        begin(&s, 3);
        translate(&s, cases[i].body);
        if (s.ir->block_count != cases[i].blocks || count_op(s.ir, WJ_OP_PARAM) - 1 != cases[i].params ||
            count_op(s.ir, WJ_OP_I32_CONST) != cases[i].constants || count_op(s.ir, WJ_OP_COPY) != cases[i].copies ||
            count_moves(s.ir) != cases[i].moves)
            fail_msg("case %zu gave\n%s", i, wj_ir_print(s.ir));
        expect_result(&s, 5, cases[i].of_five);
        finish(&s);
    }
}

static void deep_nests_of_blocks(void **state) {
    (void)state;
    enum { DEPTH = 100000 };
    subject s;
    begin(&s, 0);
    repeat(&s, 0, DEPTH, "block local.get 0 i32.const %u i32.eq br_if 0 ");
    fputs("i32.const -1 local.set 0 ", s.out);
    repeat(&s, 0, DEPTH, "end ");
    translate(&s, "local.get 0");
    assert_int_equal(s.ir->block_count, DEPTH + 2);
    expect_result(&s, DEPTH - 1, DEPTH - 1);
    expect_result(&s, DEPTH, -1);
    finish(&s);
}

static void cases_with_one_target_share_their_arguments(void **state) {
    (void)state;
    enum { CASES = 60000, LOCALS = 500 };
    subject s;
    begin(&s, LOCALS);
    fputs("block block local.get 0 br_table ", s.out);
    repeat(&s, 0, CASES / 2, "0 1 ");
    fputs("end ", s.out);
    repeat(&s, 1, LOCALS + 1, "i32.const 1 local.set %u ");
    fputs("end i32.const 0 ", s.out);
    repeat(&s, 1, LOCALS + 1, "local.get %u i32.add ");
    translate(&s, "");
    assert_int_equal(s.ir->slot_count, 0);
    assert_int_equal(s.ir->operand_count, 2 * LOCALS + 1);
    expect_result(&s, CASES - 2, LOCALS);
    expect_result(&s, CASES, 0);
    finish(&s);
}

static void many_targets_and_many_locals(void **state) {
    (void)state;
    enum { COUNT = 20000 };
    subject s;
    begin(&s, COUNT);
    repeat(&s, 0, COUNT, "block ");
    fputs("local.get 0 br_table ", s.out);
    repeat(&s, 0, COUNT, "%u ");
    repeat(&s, 1, COUNT + 1, "end i32.const 1 local.set %u ");
    fputs("i32.const 0 ", s.out);
    repeat(&s, 1, COUNT + 1, "local.get %u i32.add ");
    translate(&s, "");
    assert_true(s.ir->slot_count > 0);
    expect_result(&s, 7, COUNT - 7);
    finish(&s);
}

/* Local 0 counts down. It is the most used, and so stays in SSA form while most others go to slots. */
static void many_loops_and_many_locals(void **state) {
    (void)state;
    enum { DEPTH = 2000, LOCALS = 50000, TURNS = 5 };
    subject s;
    begin(&s, LOCALS);
    repeat(&s, 0, DEPTH, "loop ");
    repeat(&s, 1, LOCALS + 1, "local.get %u i32.const 1 i32.add local.set %u ");
    fputs("local.get 0 i32.const 1 i32.sub local.set 0 ", s.out);
    repeat(&s, 0, DEPTH, "local.get 0 br_if 0 end ");
    fputs("i32.const 0 ", s.out);
    repeat(&s, 1, LOCALS + 1, "local.get %u i32.add ");
    translate(&s, "");
    assert_in_range(s.ir->slot_count, LOCALS / 2, LOCALS - 1);
    assert_int_equal(s.ir->homes[s.ir->blocks[1].first_inst], 0);
    expect_result(&s, TURNS, TURNS * LOCALS);
    finish(&s);
}

/* Each loop can only go back to the one around it, so liveness would need a pass for each. */
static void liveness_gives_up_safely(void **state) {
    (void)state;
    enum { DEPTH = 200 };
    subject s;
    begin(&s, 2);
    fputs("loop local.get 1 i32.const 3 i32.add local.tee 1 local.set 2 loop ", s.out);
    repeat(&s, 0, DEPTH, "local.get 0 i32.const 1 i32.sub local.tee 0 i32.const 0 i32.gt_s br_if 1 loop ");
    repeat(&s, 0, DEPTH + 2, "end ");
    translate(&s, "local.get 2");
    assert_int_equal(s.ir->slot_count, 3);
    expect_result(&s, 10, 30);
    finish(&s);
}

static void deep_stacks_of_aliases(void **state) {
    (void)state;
    enum { DEPTH = 50000 };
    subject s;
    begin(&s, 1);
    repeat(&s, 0, DEPTH, "local.get 0 i32.const 1 local.set 1 ");
    fputs("i32.const 0 local.tee 0 ", s.out);
    repeat(&s, 0, DEPTH, "i32.add ");
    translate(&s, "");
    expect_result(&s, 3, 3 * DEPTH);
    finish(&s);
}

/* As an unoptimized build writes it, with a local for each temporary. Local 1 is live all through the loop, and local 2
 * is set before it and last read early in it, so neither's home is free for the temporaries. */
static void a_frame_holds_only_what_is_live(void **state) {
    (void)state;
    enum { TEMPORARIES = 12000, TURNS = 300 };
    subject s;
    begin(&s, TEMPORARIES + 3);
    fputs("local.get 0 i32.popcnt local.set 2 loop local.get 1 local.get 2 i32.add local.set 1 ", s.out);
    repeat(&s, 3, TEMPORARIES + 3, "local.get 0 i32.eqz local.set %u local.get 1 local.get %u i32.add local.set 1 ");
    translate(&s, "local.get 0 i32.const 1 i32.sub local.tee 0 br_if 0 end local.get 1");
    assert_in_range(s.ir->home_count, 4, 8);
    assert_int_equal(count_moves(s.ir), 0);
    expect_result(&s, TURNS, TURNS * __builtin_popcount(TURNS));
    finish(&s);
}

static void deep_recursion_fits_however_many_locals_are_declared(void **state) {
    (void)state;
    enum { DEPTH = 50000 };
    subject s;
    begin(&s, 50000);
    translate(&s, "(if (local.get 0) (then (local.set 49999 (call 0 (i32.sub (local.get 0) (i32.const 1))))))"
                  "(i32.add (local.get 49999) (i32.const 1))");
    expect_result(&s, DEPTH, DEPTH + 1);
    finish(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_bodies_get_no_more_than_they_need),
        cmocka_unit_test(deep_nests_of_blocks),
        cmocka_unit_test(cases_with_one_target_share_their_arguments),
        cmocka_unit_test(many_targets_and_many_locals),
        cmocka_unit_test(many_loops_and_many_locals),
        cmocka_unit_test(liveness_gives_up_safely),
        cmocka_unit_test(deep_stacks_of_aliases),
        cmocka_unit_test(a_frame_holds_only_what_is_live),
        cmocka_unit_test(deep_recursion_fits_however_many_locals_are_declared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
