/* Fuel: what it pays for, and that every tier stops at the same point. The differential tester checks that too. */
#include "tests/runtime/support.h"

enum { PLENTY = 1 << 30 };

#define EXPORT(name) "(func $" name " (export \"" name "\") (param i32) (result i32)"
#define BUMP "(global.set $steps (i32.add (global.get $steps) (i32.const 1)))"
#define REPEAT "(br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))"

static const char GUEST[] = "(global $steps (export \"steps\") (mut i32) (i32.const 0)) (memory 1) (tag $e)" //
    EXPORT("step") BUMP "(local.get 0))"                                                                     //
    EXPORT("loop") "(loop (drop (call $step (local.get 0)))" REPEAT ") (global.get $steps))"                 //
    EXPORT("tail") BUMP "(return_call $tail (local.get 0)))"                                                 //
    EXPORT("throw") "(loop (try_table (catch_all 0)" BUMP "(throw $e))) (unreachable))"                      //
    EXPORT("fill") "(memory.fill (i32.const 0) (i32.const 1) (local.get 0)) (i32.load8_u (i32.const 0)))";

static const wj_config WAYS[] = {
    {.only = true, .only_tier = WJ_TIER0},
    {.only = true, .only_tier = WJ_TIER_INSTRUMENTED},
    {.only = true, .only_tier = WJ_TIER1},
    {.call_threshold = 2, .osr_threshold = 5, .recompile_threshold = 500, .sync_compile = true},
};

static void open_metered(world *here, wj_config config) {
    config.size = sizeof config;
    config.fuel = config.verify = true;
    open_world(here, config);
}

static int32_t steps_of(const world *here) {
    wj_extern found;
    assert_true(wj_instance_export(here->instance, NAME("steps"), &found));
    return wj_global_get(found.global).i32;
}

static uint64_t cost_of(world *here, const char *name, int32_t argument) {
    expect_success(wj_store_set_fuel(here->store, PLENTY));
    call(here, name, argument);
    return PLENTY - wj_store_fuel(here->store);
}

static void every_tier_stops_an_endless_call_at_the_same_step(void **state) {
    (void)state;
    static const char *const endless[] = {"loop", "tail", "throw"};
    for (size_t i = 0; i < COUNT(endless); i++) {
        int32_t expected = 0;
        for (size_t way = 0; way < COUNT(WAYS); way++) {
            world here;
            open_metered(&here, WAYS[way]);
            add_instance(&here, GUEST);
            expect_success(wj_store_set_fuel(here.store, 100000));
            expect_trap(try_call(&here, endless[i], 0, NULL), WJ_TRAP_OUT_OF_FUEL);
            if (way == 0) expected = steps_of(&here);
            assert_in_range(expected, 5000, 100000 / 3);
            assert_int_equal(steps_of(&here), expected);
            assert_int_equal(wj_store_fuel(here.store), 0);
            if (way >= WJ_TIER1) assert_non_null(strstr(here.log, ":2"));
            close_world(&here);
        }
    }
}

static void a_call_needs_exactly_its_cost_and_a_refill_lets_it_run_again(void **state) {
    (void)state;
    for (size_t way = 0; way < COUNT(WAYS); way++) {
        world here;
        open_metered(&here, WAYS[way]);
        add_instance(&here, GUEST);
        wj_error *error = try_call(&here, "loop", 100, NULL);
        expect_trace(error, "loop");
        expect_error(error, WJ_ERROR_TRAP, "out of fuel");
        uint64_t cost = cost_of(&here, "loop", 100);
        expect_success(wj_store_set_fuel(here.store, cost - 1));
        expect_trap(try_call(&here, "loop", 100, NULL), WJ_TRAP_OUT_OF_FUEL);
        expect_success(wj_store_set_fuel(here.store, cost));
        call(&here, "loop", 100);
        assert_int_equal(wj_store_fuel(here.store), 0);
        close_world(&here);
    }
}

static void a_bulk_operation_pays_for_its_length_before_it_writes(void **state) {
    (void)state;
    world here;
    open_metered(&here, CONFIG());
    add_instance(&here, GUEST);
    expect_success(wj_store_set_fuel(here.store, 4000));
    expect_trap(try_call(&here, "fill", WJ_PAGE_SIZE, NULL), WJ_TRAP_OUT_OF_FUEL);
    assert_int_equal(here.instance->memory->base[0], 0);
    assert_int_equal(cost_of(&here, "fill", WJ_PAGE_SIZE) - cost_of(&here, "fill", 0), WJ_PAGE_SIZE / 16);
    add_instance(
        &here, "(memory i64 1)" EXPORT("f") "(memory.fill (i64.const 0) (i32.const 0) (i64.const -1)) (local.get 0))");
    expect_trap(try_call(&here, "f", 0, NULL), WJ_TRAP_OUT_OF_FUEL);
    close_world(&here);
}

static void arrays_cost_by_their_length(void **state) {
    (void)state;
    world here;
    open_metered(&here, CONFIG());
    add_instance(&here, "(type $a (array (mut i8)))" EXPORT(
                            "f") "(local $x (ref $a))"
                                 "  (local.set $x (array.new_default $a (local.get 0)))"
                                 "  (array.fill $a (local.get $x) (i32.const 0) (i32.const 1) (local.get 0))"
                                 "  (array.copy $a $a (array.new $a (i32.const 1) (local.get 0)) (i32.const 0)"
                                 "    (local.get $x) (i32.const 0) (local.get 0)) (local.get 0))");
    assert_int_equal(cost_of(&here, "f", 16000) - cost_of(&here, "f", 0), 4 * 1000);
    close_world(&here);
}

/* A function of ten `if`s, each of which takes `length` steps if its bit is set. */
static void add_branches(world *here, int length) {
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    fputs("(global $steps (export \"steps\") (mut i32) (i32.const 0))" EXPORT("f"), file);
    for (int bit = 0; bit < 10; bit++) {
        fprintf(file, "(if (i32.and (local.get 0) (i32.const %d)) (then", 1 << bit);
        for (int i = 0; i < length; i++) fputs(BUMP, file);
        fputs("))", file);
    }
    fputs("(local.get 0))", file);
    fclose(file);
    add_instance(here, text);
    free(text);
}

static void every_path_is_paid_for_and_a_long_one_not_taken_is_not(void **state) {
    (void)state;
    world here;
    open_metered(&here, CONFIG());
    for (int length = 1; length <= 1000; length *= 10) {
        add_branches(&here, length);
        for (int32_t bits = 0; bits < 1 << 10; bits += 31) {
            uint64_t instructions = 2 * 10 + 3 * length * __builtin_popcount(bits);
            assert_in_range(cost_of(&here, "f", bits), instructions, instructions + 10 * 102);
        }
    }
    close_world(&here);
}

static void a_small_leaf_costs_only_its_call_unless_the_host_can_call_it(void **state) {
    (void)state;
    world here;
    open_metered(&here, CONFIG());
    add_instance(&here, "(global $steps (mut i32) (i32.const 0)) (func $empty) (func $small" BUMP BUMP ")"
                        "(func $large" BUMP BUMP BUMP BUMP BUMP BUMP BUMP BUMP ")"                     //
                 EXPORT("e") "(call $empty) (local.get 0))" EXPORT("s") "(call $small) (local.get 0))" //
                 EXPORT("l") "(call $large) (local.get 0))" EXPORT("leaf") "(local.get 0))");
    assert_int_equal(cost_of(&here, "e", 0), 2);
    assert_int_equal(cost_of(&here, "s", 0), 2);
    assert_int_equal(cost_of(&here, "l", 0), 2 + 25);
    assert_int_equal(cost_of(&here, "leaf", 0), 1);
    close_world(&here);
}

static wj_error *top_up(void *data, wj_instance *caller, wj_slot *slots) {
    (void)data;
    wj_store *store = wj_instance_store(caller);
    return wj_store_set_fuel(store, wj_store_fuel(store) + slots[0].i32);
}

static void instances_share_their_stores_fuel_and_a_host_function_can_add_to_it(void **state) {
    (void)state;
    for (size_t way = 0; way < COUNT(WAYS); way++) {
        world here;
        open_metered(&here, WAYS[way]);
        expect_success(wj_define_instance(here.store, NAME("first"), add_instance(&here, GUEST)));
        uint64_t inner = cost_of(&here, "loop", 50);
        expect_success(wj_define_function(here.store, "host", "top_up", "i:", top_up, NULL));
        add_instance(&here, "(import \"first\" \"loop\" (func $inner (param i32) (result i32)))"
                            "(import \"host\" \"top_up\" (func $top_up (param i32)))" //
                     EXPORT("outer") "(call $inner (local.get 0)))"                   //
                     EXPORT("frugal") "(loop (call $top_up (i32.const 10))" REPEAT ") (local.get 0))");
        assert_in_range(cost_of(&here, "outer", 50), inner + 1, inner + 3);
        expect_success(wj_store_set_fuel(here.store, 20));
        call(&here, "frugal", 1000);
        assert_in_range(wj_store_fuel(here.store), 1000, 10000);
        close_world(&here);
    }
}

static wj_error *call_and_forgive(void *here, wj_instance *caller, wj_slot *slots) {
    (void)caller;
    wj_error_free(try_call(here, "nest", (int32_t)slots[0].i32, NULL));
    return NULL;
}

/* As the calls return, each is charged 2^60 units. */
static void a_host_that_drops_the_trap_gives_the_guest_no_fuel(void **state) {
    (void)state;
    for (size_t way = 0; way < COUNT(WAYS); way++) {
        world here;
        open_metered(&here, WAYS[way]);
        expect_success(wj_define_function(here.store, "host", "try", "i:", call_and_forgive, &here));
        add_instance(&here, "(import \"host\" \"try\" (func $try (param i32))) (memory i64 1)" //
                     EXPORT("nest") "(if (local.get 0) (then (call $try (i32.sub (local.get 0) (i32.const 1)))))"
                                    "(memory.fill (i64.const 0) (i32.const 0) (i64.const -1)) (local.get 0))");
        expect_success(wj_store_set_fuel(here.store, 1000));
        expect_trap(try_call(&here, "nest", 10, NULL), WJ_TRAP_OUT_OF_FUEL);
        assert_int_equal(wj_store_fuel(here.store), 0);
        close_world(&here);
    }
}

static void only_an_engine_that_is_told_to_counts_fuel(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    expect_error(wj_store_set_fuel(here.store, 1), WJ_ERROR_USAGE, "wj_config.fuel");
    assert_int_equal(add_instance(&here, GUEST)->module->global_count, 1);
    assert_int_equal(call(&here, "loop", 10), 10);
    close_world(&here);
    open_metered(&here, CONFIG());
    expect_trap(try_instance(&here, "(func) (start 0)"), WJ_TRAP_OUT_OF_FUEL);
    expect_success(wj_store_set_fuel(here.store, UINT64_MAX));
    assert_int_equal(wj_store_fuel(here.store), INT64_MAX);
    close_world(&here);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_tier_stops_an_endless_call_at_the_same_step),
        cmocka_unit_test(a_call_needs_exactly_its_cost_and_a_refill_lets_it_run_again),
        cmocka_unit_test(a_bulk_operation_pays_for_its_length_before_it_writes),
        cmocka_unit_test(arrays_cost_by_their_length),
        cmocka_unit_test(every_path_is_paid_for_and_a_long_one_not_taken_is_not),
        cmocka_unit_test(a_small_leaf_costs_only_its_call_unless_the_host_can_call_it),
        cmocka_unit_test(instances_share_their_stores_fuel_and_a_host_function_can_add_to_it),
        cmocka_unit_test(a_host_that_drops_the_trap_gives_the_guest_no_fuel),
        cmocka_unit_test(only_an_engine_that_is_told_to_counts_fuel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
