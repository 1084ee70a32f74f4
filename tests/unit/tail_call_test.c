/* Tail calls take constant stack, whichever backends and instances they pass through. */
#include "tests/runtime/support.h"

enum { SMALL_STACK = 128 << 10, FOUR_FUNCTIONS = 81 };
/* Enough to overflow the stack if a round leaks any. A sanitizer needs only the paths, and is a great deal slower. */
enum { ROUNDS = SANITIZED ? 200 : 10000 };

/* The table is exported so that no call is inlined. Its functions take 2, 12 and 8 arguments, so each tail call changes
 * the number on the stack. A round adds 3 to the sum. With a negative count, the last traps. */
#define RING                                                                                                           \
    "(module (import \"host\" \"table\" (table 3 funcref))"                                                            \
    "(type $few (func (param i32 i32) (result i32)))"                                                                  \
    "(type $many (func (param i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32) (result i32)))"                         \
    "(type $some (func (param i32 i32 i32 i32 i32 i32 i32 i32) (result i32)))"                                         \
    "(func $f (export \"f\") (param i32) (result i32)"                                                                 \
    "  (i32.add (call_indirect (type $few) (local.get 0) (i32.const 0) (i32.const 0)) (local.get 0)))"                 \
    "(func $few (type $few) (if (i32.eqz (local.get 0)) (then (return (local.get 1))))"                                \
    "  i32.const 0 i32.const 0 i32.const 0 i32.const 0 i32.const 0 i32.const 0 i32.const 0 i32.const 0"                \
    "  i32.const 1 i32.const 2 local.get 0 local.get 1 i32.const 1 return_call_indirect (type $many))"                 \
    "(func $many (type $many) i32.const 0 i32.const 0 i32.const 0 i32.const 0 local.get 8 local.get 9"                 \
    "  local.get 10 local.get 11 i32.const 2 return_call_indirect (type $some))"                                       \
    "(func $some (export \"some\") (type $some) (if (i32.lt_s (local.get 6) (i32.const 0)) (then unreachable))"        \
    "  (i32.sub (local.get 6) (i32.const 1)) (i32.add (local.get 7) (i32.add (local.get 4) (local.get 5)))"            \
    "  i32.const 0 return_call_indirect (type $few))"

static void add_ring(world *here, bool across_instances) {
    expect_success(wj_define_table(here->store, "host", "table", WJ_FUNCREF, (wj_limits){.min = 3}));
    if (across_instances) add_instance(here, RING "(elem (i32.const 0) $few $many $some))");
    add_instance(here,
                 across_instances ? RING "(elem (i32.const 1) $many))" : RING "(elem (i32.const 0) $few $many $some))");
}

static void the_stack_stays_small_in_every_mix(void **state) {
    (void)state;
    for (unsigned i = 0; i < 2 * FOUR_FUNCTIONS; i++) {
        world here;
        open_mixed(&here, CONFIG(.max_stack = SMALL_STACK), i / 2);
        add_ring(&here, i % 2);
        /* A function's first call passes through the core, which compiles it. Its second is direct. */
        for (int j = 0; j < 2; j++) assert_int_equal(call(&here, "f", ROUNDS), 4 * ROUNDS);
        wj_error *error = try_call(&here, "f", -1, NULL);
        expect_trace(error, "some f");
        expect_trap(error, WJ_TRAP_UNREACHABLE);
        close_world(&here);
    }
}

static void tail_calls_promote_their_callees(void **state) {
    (void)state;
    world here;
    static const char *const options[] = {"x64.skip=inline", NULL};
    open_world(&here, CONFIG(.max_stack = SMALL_STACK, .sync_compile = true, .verify = true, .no_recompile = true,
                             .backend_options = options));
    add_ring(&here, false);
    assert_int_equal(call(&here, "f", ROUNDS), 4 * ROUNDS);
    expect_log(&here, "f:0 few:0 many:0 some:0 few:1 many:1 some:1 few:2 many:2 some:2");
    close_world(&here);
}

static void an_endless_chain_can_be_stopped(void **state) {
    (void)state;
    static const unsigned mixes[] = {0, 40, 80, 13, 64}; /* each backend alone, and two mixes */
    for (size_t i = 0; i < 2 * COUNT(mixes); i++) {
        world here;
        open_mixed(&here, CONFIG(), mixes[i / 2]);
        add_ring(&here, i % 2);
        expect_success(wj_store_set_timeout(here.store, 5000000));
        expect_trap(try_call(&here, "f", INT32_MAX, NULL), WJ_TRAP_TIMEOUT);
        close_world(&here);
    }
}

static wj_error *read_first_byte(void *data, wj_instance *caller, wj_slot *slots) {
    (void)data;
    slots[0].i32 += *wj_instance_memory(caller, NULL);
    return NULL;
}

static void the_caller_gets_its_own_memory_back(void **state) {
    (void)state;
    for (unsigned mix = 0; mix < MIXED_BACKENDS * MIXED_BACKENDS; mix++) {
        world here;
        open_mixed(&here, CONFIG(), mix);
        expect_success(wj_define_function(here.store, "host", "read", "i:i", read_first_byte, NULL));
        add_instance(&here,
                     "(module (import \"host\" \"read\" (func (param i32) (result i32))) (memory (data \"\\02\"))"
                     "(func (export \"g\") (param i32) (result i32) (return_call 0 (local.get 0))))");
        expect_success(wj_define_instance(here.store, NAME("other"), here.instance));
        add_instance(&here, "(module (import \"other\" \"g\" (func (param i32) (result i32))) (memory (data \"\\10\"))"
                            "(table funcref (elem 2 1)) (func (export \"f\") (param i32) (result i32)"
                            "  (call_indirect (param i32) (result i32) (local.get 0) (i32.eqz (local.get 0)))"
                            "  (i32.add (i32.load8_u (i32.const 0))))"
                            "(func (param i32) (result i32) (return_call 0 (local.get 0))))");
        for (int i = 0; i < 2; i++) assert_int_equal(call(&here, "f", 100), 118);
        close_world(&here);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stack_stays_small_in_every_mix),
        cmocka_unit_test(tail_calls_promote_their_callees),
        cmocka_unit_test(an_endless_chain_can_be_stopped),
        cmocka_unit_test(the_caller_gets_its_own_memory_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
