/* Interrupts, timeouts, memory and stack limits, and backtraces: each in every tier, with the stock backends. */
#include "tests/runtime/support.h"

#include <errno.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MILLISECOND = 1000000 };

static wj_tier interruptible_tiers(void) {
    bool held_back = sanitizer_prevents(THREAD_SANITIZER, "ThreadSanitizer holds signals back from machine code");
    return held_back ? WJ_TIER1 : WJ_TIER_COUNT;
}

static wj_error *block_for_ever(void *data, wj_instance *caller, wj_slot *slots) {
    (void)data;
    (void)slots;
    wj_error *error = NULL;
    while (!error && poll(NULL, 0, -1) < 0 && errno == EINTR) error = wj_check_interrupt(caller);
    return error;
}

static void open_spinner(world *here, wj_tier tier) {
    open_world(here, ONLY(tier));
    expect_success(wj_define_function(here->store, "host", "block", ":", block_for_ever, NULL));
    add_instance(here, "(module (import \"host\" \"block\" (func $block)) (memory 100)"
                       "(func (export \"spin\") (param i32) (result i32) (loop (br_if 0 (local.get 0))) local.get 0)"
                       "(func (export \"fill\") (param i32) (result i32)"
                       "  (loop (memory.fill (i32.const 0) (local.get 0) (i32.const 6000000)) (br 0)) unreachable)"
                       "(func (export \"block\") (param i32) (result i32) call $block unreachable))");
}

static const char *const endless[] = {"spin", "fill", "block"};

static void a_timeout_stops_every_call_until_it_is_lifted(void **state) {
    (void)state;
    for (wj_tier tier = WJ_TIER0; tier < interruptible_tiers(); tier++) {
        world here;
        open_spinner(&here, tier);
        for (size_t i = 0; i < COUNT(endless); i++) {
            expect_success(wj_store_set_timeout(here.store, 10 * (uint64_t)MILLISECOND));
            expect_trap(try_call(&here, endless[i], 1, NULL), WJ_TRAP_TIMEOUT);
            expect_trap(try_call(&here, "spin", 0, NULL), WJ_TRAP_TIMEOUT);
            expect_success(wj_store_set_timeout(here.store, i ? 0 : UINT64_MAX));
            assert_int_equal(call(&here, "spin", 0), 0);
        }
        expect_success(wj_store_set_timeout(here.store, MILLISECOND));
        expect_trap(try_instance(&here, "(module (func $start (loop (br 0))) (start $start))"), WJ_TRAP_TIMEOUT);
        /* No signal outlives the call. */
        assert_int_equal(poll(NULL, 0, 10), 0);
        close_world(&here);
    }
}

static void *interrupt_soon(void *store) {
    usleep(10000);
    wj_store_interrupt(store);
    return NULL;
}

static void an_interrupt_stops_one_call(void **state) {
    (void)state;
    for (wj_tier tier = WJ_TIER0; tier < interruptible_tiers(); tier++) {
        world here;
        open_spinner(&here, tier);
        wj_store_interrupt(here.store);
        expect_trap(try_call(&here, "spin", 0, NULL), WJ_TRAP_INTERRUPTED);
        for (size_t i = 0; i < COUNT(endless); i++) {
            pthread_t other;
            assert_int_equal(pthread_create(&other, NULL, interrupt_soon, here.store), 0);
            expect_trap(try_call(&here, endless[i], 1, NULL), WJ_TRAP_INTERRUPTED);
            pthread_join(other, NULL);
            assert_int_equal(call(&here, "spin", 0), 0);
        }
        close_world(&here);
    }
}

#define GROWER(pages)                                                                                                  \
    "(module (memory " pages ") (data (i32.const 9) \"x\")"                                                            \
    "(func (export \"grow\") (param i32) (result i32) (memory.grow (local.get 0)))"                                    \
    "(func (export \"load\") (param i32) (result i32) (i32.load8_u (local.get 0))))"

static void max_memory_fails_growth_but_not_loading(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG(.max_memory = 3 * WJ_PAGE_SIZE + 1));
    add_instance(&here, GROWER("1"));
    assert_int_equal(call(&here, "grow", 2), 1);
    assert_int_equal(call(&here, "grow", 1), -1);
    add_instance(&here, GROWER("5"));
    assert_int_equal(call(&here, "grow", 0), 5);
    assert_int_equal(call(&here, "grow", 1), -1);
    expect_error(try_instance(&here, "(module (table 10000001 funcref))"), WJ_ERROR_RESOURCE, "limit of 10000000");
    close_world(&here);
}

static void one_limit_covers_all_of_a_stores_memories_and_tables(void **state) {
    (void)state;
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++) {
        world here;
        open_world(&here, ONLY(tier));
        wj_store_set_memory_limit(here.store, 4 * WJ_PAGE_SIZE + 80);
        expect_error(try_instance(&here, GROWER("5")), WJ_ERROR_RESOURCE, "a memory of 327680 bytes is past the");
        expect_error(try_instance(&here, "(table 40000 funcref)"), WJ_ERROR_RESOURCE, "a table of 320000 bytes");
        expect_success(wj_define_memory(here.store, "host", "memory", (wj_limits){.min = 1, .is_64 = true}));
        add_instance(&here, GROWER("1"));
        assert_int_equal(call(&here, "grow", 3), -1);
        assert_int_equal(call(&here, "grow", 2), 1);
        expect_error(try_instance(&here, GROWER("1")), WJ_ERROR_RESOURCE, "of which 262144 are in use");
        add_instance(&here, "(table 4 funcref) (func (export \"grow\") (param i32) (result i32)"
                            "  (table.grow (ref.null func) (local.get 0)))");
        assert_int_equal(call(&here, "grow", 7), -1);
        assert_int_equal(call(&here, "grow", 6), 4);
        assert_int_equal(wj_store_memory_used(here.store), 4 * WJ_PAGE_SIZE + 80);
        wj_store_set_memory_limit(here.store, 0);
        assert_int_equal(call(&here, "grow", 0), 10);
        assert_int_equal(call(&here, "grow", 1), -1);
        wj_store_set_memory_limit(here.store, UINT64_MAX);
        assert_int_equal(call(&here, "grow", 1), 10);
        close_world(&here);
    }
}

static bool runs_in_a_gigabyte(void) {
    struct rlimit limit = {1000000 << 10, 1000000 << 10};
    if (setrlimit(RLIMIT_AS, &limit) != 0) return false;
    world here;
    open_world(&here, ONLY(WJ_TIER1));
    bool right = !add_instance(&here, GROWER("1"))->module->guarded && call(&here, "grow", 4000) == 1 &&
                 call(&here, "grow", 40000) == -1 && call(&here, "load", 9) == 'x' &&
                 call(&here, "load", 4001 * WJ_PAGE_SIZE - 1) == 0 &&
                 wj_error_trap(try_call(&here, "load", 4001 * WJ_PAGE_SIZE, NULL)) == WJ_TRAP_MEMORY_BOUNDS;
    open_world(&here, CONFIG(.bounds = WJ_BOUNDS_GUARDED));
    wj_error *error = try_instance(&here, GROWER("1"));
    return right && error && wj_error_get_kind(error) == WJ_ERROR_RESOURCE;
}

static void a_small_address_space_means_explicit_checks(void **state) {
    (void)state;
    if (sanitizer_prevents(SANITIZED, "a sanitizer's own tables take terabytes")) skip();
    pid_t child = fork();
    if (child == 0) _exit(!runs_in_a_gigabyte());
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

/* Counts its depth, through a table so that no optimizer can make a loop of it. */
#define DESCENDER                                                                                                      \
    "(module (table (import \"host\" \"table\") 2 funcref)"                                                            \
    "(func $even (export \"even\") (param i32) (result i32) (if (result i32) (local.get 0)"                            \
    "  (then (i32.add (call_indirect (param i32) (result i32) (i32.sub (local.get 0) (i32.const 1)) (i32.const 1))"    \
    "                 (i32.const 1))) (else i32.const 0)))"                                                            \
    "(func $odd (param i32) (result i32) (if (result i32) (local.get 0)"                                               \
    "  (then (i32.add (call_indirect (param i32) (result i32) (i32.sub (local.get 0) (i32.const 1)) (i32.const 0))"    \
    "                 (i32.const 1))) (else i32.const 0))) (elem (i32.const 0) $even $odd))"

static void open_descender(world *here, wj_config config) {
    open_world(here, config);
    expect_success(wj_define_table(here->store, "host", "table", WJ_FUNCREF, (wj_limits){.min = 2}));
    add_instance(here, DESCENDER);
}

static void the_default_stack_takes_50000_calls(void **state) {
    (void)state;
    if (sanitizer_prevents(SANITIZED, "a sanitizer makes frames several times larger")) skip();
    const wj_config *configs[] = {&ONLY(WJ_TIER0), &ONLY(WJ_TIER_INSTRUMENTED), &ONLY(WJ_TIER1), &CONFIG(),
                                  &CONFIG(.call_threshold = 10000)};
    for (size_t i = 0; i < COUNT(configs); i++) {
        world here;
        open_descender(&here, *configs[i]);
        assert_int_equal(call(&here, "even", 50000), 50000);
        expect_trap(try_call(&here, "even", -1, NULL), WJ_TRAP_STACK_OVERFLOW);
        close_world(&here);
    }

    /* The costliest mix: one function in Tier1 and one interpreted, so that each call changes convention. */
    world here;
    open_descender(&here, CONFIG(.no_pgo = true, .call_threshold = 30000));
    for (int i = 0; i <= 30000; i++) call(&here, "even", 0);
    assert_int_equal(call(&here, "even", 50000), 50000);
    expect_log(&here, "even:0 even:2 odd:0");
    close_world(&here);
}

static void max_stack_moves_the_limit(void **state) {
    (void)state;
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++) {
        wj_config config = ONLY(tier);
        config.max_stack = 100000;
        world here;
        open_descender(&here, config);
        assert_int_equal(call(&here, "even", 100), 100);
        expect_trap(try_call(&here, "even", 200000, NULL), WJ_TRAP_STACK_OVERFLOW);
        close_world(&here);
    }
    world here;
    open_descender(&here, CONFIG(.max_stack = UINT64_MAX));
    expect_error(try_call(&here, "even", 1, NULL), WJ_ERROR_RESOURCE, "cannot map a stack");
    close_world(&here);
}

/* The trace of a load that fails under 40 calls, one of them from a loop, after the module has been warmed. */
static wj_error *deep_trap(wj_config config) {
    world here;
    open_world(&here, config);
    add_instance(&here, "(module (memory 1) (func $leaf (param i32) (result i32) (i32.load (local.get 0)))"
                        "(func $middle (param i32 i32) (result i32) (if (result i32) (local.get 1)"
                        "  (then (i32.eqz (call $middle (local.get 0) (i32.sub (local.get 1) (i32.const 1)))))"
                        "  (else (call $leaf (local.get 0)))))"
                        "(func $top (export \"top\") (param i32) (result i32)"
                        "  (loop (drop (call $middle (local.get 0) (i32.const 37)))"
                        "    (local.set 0 (i32.add (local.get 0) (i32.const 16))) (br 0)) unreachable))");
    wj_error *error = try_call(&here, "top", 0, NULL);
    close_world(&here);
    return error;
}

static void a_backtrace_is_the_same_in_every_tier(void **state) {
    (void)state;
    wj_error *model = deep_trap(ONLY(WJ_TIER0));
    const wj_trace *expected = wj_error_trace(model);
    assert_int_equal(expected->count + expected->omitted, 40);
    assert_true(expected->omitted > 0 && expected->gap < expected->count);
    assert_string_equal(expected->frames[0].function, "leaf");
    assert_string_equal(expected->frames[expected->count - 2].function, "middle");
    assert_string_equal(expected->frames[expected->count - 1].function, "top");
    const wj_config *configs[] = {&ONLY(WJ_TIER_INSTRUMENTED), &ONLY(WJ_TIER1),
                                  &CONFIG(.sync_compile = true, .verify = true),
                                  &CONFIG(.sync_compile = true, .verify = true, .bounds = WJ_BOUNDS_EXPLICIT)};
    for (size_t i = 0; i < COUNT(configs); i++) {
        wj_error *error = deep_trap(*configs[i]);
        const wj_trace *trace = wj_error_trace(error);
        assert_int_equal(trace->count, expected->count);
        assert_int_equal(trace->omitted, expected->omitted);
        for (size_t j = 0; j < trace->count; j++) {
            assert_int_equal(trace->frames[j].function_index, expected->frames[j].function_index);
            assert_int_equal(trace->frames[j].offset, expected->frames[j].offset);
        }
        expect_trap(error, WJ_TRAP_MEMORY_BOUNDS);
    }
    expect_trap(model, WJ_TRAP_MEMORY_BOUNDS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_address_space_means_explicit_checks),
        cmocka_unit_test(a_timeout_stops_every_call_until_it_is_lifted),
        cmocka_unit_test(an_interrupt_stops_one_call),
        cmocka_unit_test(max_memory_fails_growth_but_not_loading),
        cmocka_unit_test(one_limit_covers_all_of_a_stores_memories_and_tables),
        cmocka_unit_test(the_default_stack_takes_50000_calls),
        cmocka_unit_test(max_stack_moves_the_limit),
        cmocka_unit_test(a_backtrace_is_the_same_in_every_tier),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
