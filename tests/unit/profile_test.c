/* Profiles, and what Tier1 reads from it. */
#include "tests/runtime/support.h"

#include "core/ir/ir.h"
#include "core/objects/module.h"
#include "core/profile/counts.h"

/* Each arm is told by its constant. The inner `if` makes a chain of jumps, whose counts must be derived. */
#define BRANCHY                                                                                                        \
    "(module (memory 1) (table funcref (elem 1 2))"                                                                    \
    "(func (export \"f\") (param i32) (result i32)"                                                                    \
    "  (if (local.get 0)"                                                                                              \
    "    (then (if (i32.gt_u (local.get 0) (i32.const 1))"                                                             \
    "            (then (i32.store (i32.const 0) (i32.const 1001))) (else (i32.store (i32.const 0) (i32.const 1002))))" \
    "          (i32.store (i32.const 0) (i32.const 1003)))"                                                            \
    "    (else (i32.store (i32.const 0) (i32.const 1004))))"                                                           \
    "  (drop (call_indirect (result i32) (i32.eqz (local.get 0))))"                                                    \
    "  (i32.store (i32.const 0) (i32.const 1005)) local.get 0)"                                                        \
    "(func (result i32) i32.const 1) (func (result i32) i32.const 2))"

enum { FIRST_MARK = 1001, MARKS = 5 };

static struct {
    bool has_profile, cold_has_profile;
    uint64_t calls, marks[MARKS];
    wj_call_site site;
} seen;

/* Notes the count of each block that stores a mark. */
static void read_marks(const wj_ir *ir, const wj_profile *profile) {
    for (uint32_t block = 0; block < ir->block_count; block++) {
        for (uint32_t i = 0; i < ir->blocks[block].inst_count; i++) {
            const wj_inst *inst = &ir->insts[ir->blocks[block].first_inst + i];
            if (inst->op == WJ_OP_I32_STORE)
                seen.marks[ir->insts[inst->args[1]].imm - FIRST_MARK] = profile->blocks[block];
        }
    }
}

static bool read_profile(wj_request *request) {
    const wj_host *host = request->host;
    if (request->ir->function != 0) return interpret(request);
    const wj_profile *profile = host->function_profile(request, 0);
    memset(&seen, 0, sizeof seen);
    seen.has_profile = profile != NULL;
    seen.cold_has_profile = host->function_profile(request, 2) != NULL;
    if (profile) {
        seen.calls = profile->calls;
        if (profile->call_site_count) seen.site = profile->call_sites[0];
        read_marks(host->function_ir(request, 0), profile);
    }
    return interpret(request);
}

static void open_reader(world *here, wj_config config, const char *text) {
    fill_blank(WJ_CAN_ENTER_LOOPS, read_profile);
    config.backends[WJ_TIER1] = BLANK_PATH;
    config.sync_compile = true;
    open_world(here, config);
    add_instance(here, text);
}

static void tier1_sees_the_instrumented_calls(void **state) {
    (void)state;
    world here;
    open_reader(&here, CONFIG(), BRANCHY);
    for (int i = 0; i < 30; i++) call(&here, "f", 1);
    for (int i = 0; i < 31; i++) call(&here, "f", i < 17 ? 2 : i < 25 ? 1 : 0);
    assert_int_equal(seen.calls, 30);
    assert_memory_equal(seen.marks, ((uint64_t[MARKS]){17, 8, 25, 5, 30}), sizeof seen.marks);
    assert_memory_equal(seen.site.targets, ((uint32_t[]){1, 2}), 2 * sizeof(uint32_t));
    assert_memory_equal(seen.site.counts, ((uint64_t[]){25, 5, 0, 0}), sizeof seen.site.counts);
    assert_false(seen.cold_has_profile);
    close_world(&here);
}

static void a_loop_variant_counts_in_its_functions_profile(void **state) {
    (void)state;
    world here;
    open_reader(
        &here, CONFIG(.osr_threshold = 100),
        "(module (memory 1) (func (export \"f\") (param i32) (result i32) (i32.store (i32.const 0) (i32.const 1001))"
        "  (loop (i32.store (i32.const 0) (i32.const 1002))"
        "    (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))) local.get 0))");
    call(&here, "f", 1000);
    assert_true(seen.has_profile);
    assert_int_equal(seen.calls, 0);
    assert_int_equal(seen.marks[0], 0);
    assert_int_equal(seen.marks[1], 101);
    close_world(&here);
}

static void a_catch_splits_its_blocks_count(void **state) {
    (void)state;
    world here;
    open_reader(&here, CONFIG(),
                "(module (memory 1) (tag) (type $t (func (param i32))) (elem declare func 1)"
                "(func (export \"f\") (param i32) (result i32)"
                "  (block $done (block $caught (try_table (catch_all $caught) (call_ref $t (local.get 0) (ref.func 1)))"
                "      (i32.store (i32.const 0) (i32.const 1001)) (br $done))"
                "    (i32.store (i32.const 0) (i32.const 1002)))"
                "  (i32.store (i32.const 0) (i32.const 1003)) local.get 0)"
                "(func (type $t) (if (local.get 0) (then (throw 0)))) (func))");
    for (int i = 0; i < 61; i++) call(&here, "f", i % 5 == 0);
    assert_memory_equal(seen.marks, ((uint64_t[MARKS]){24, 6, 30}), sizeof seen.marks);
    assert_int_equal(seen.site.targets[0], 1);
    assert_int_equal(seen.site.counts[0], 30);
    close_world(&here);
}

static void without_pgo_there_is_no_profile(void **state) {
    (void)state;
    world here;
    seen.has_profile = true;
    open_reader(&here, CONFIG(.no_pgo = true), BRANCHY);
    for (int i = 0; i < 31; i++) call(&here, "f", 1);
    assert_false(seen.has_profile);
    close_world(&here);
}

static wj_ir *ir_of(const wj_module *module, uint32_t function) {
    wj_ir *ir = NULL;
    expect_success(module->definition->build_ir(module->definition, function, &ir));
    return ir;
}

static void a_snapshot_is_a_copy_and_survives_absurd_counts(void **state) {
    (void)state;
    wj_engine *engine = NULL;
    expect_success(wj_engine_new(NULL, &engine));
    wj_module *module = load_text(engine, BRANCHY);
    wj_ir *ir = ir_of(module, 0);
    wj_profile *profile = wj_profile_new(wj_count_sites(ir), NULL);
    memset(profile->edges, 0xfe, profile->edge_count * sizeof *profile->edges);
    wj_profile *snapshot = wj_profile_snapshot(profile, ir);
    profile->calls = 9;
    assert_int_equal(snapshot->calls, 0);
    read_marks(ir, snapshot);
    assert_int_equal(seen.marks[MARKS - 1], UINT64_MAX);
    free(snapshot);
    free(profile);
    wj_ir_free(ir);
    wj_module_free(module);
    wj_engine_free(engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tier1_sees_the_instrumented_calls),
        cmocka_unit_test(a_loop_variant_counts_in_its_functions_profile),
        cmocka_unit_test(a_catch_splits_its_blocks_count),
        cmocka_unit_test(without_pgo_there_is_no_profile),
        cmocka_unit_test(a_snapshot_is_a_copy_and_survives_absurd_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
