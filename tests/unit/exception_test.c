/* Exceptions: unwinding through every backend, passing through the host, and being freed. */
#include "tests/runtime/support.h"

#include "core/execute/raise.h"

enum { THREE_FUNCTIONS = 27, MANY_THROWS = 20000, FEW_EXCEPTIONS = 4096 };

static wj_extern export_of(wj_instance *instance, const char *name) {
    wj_extern found;
    assert_true(wj_instance_export(instance, (wj_name){name, strlen(name)}, &found));
    return found;
}

static int32_t payload_of(const wj_exception *exception) {
    wj_val value;
    expect_success(wj_exception_get(exception, 0, &value));
    return value.i32;
}

/* Each function has six values that it needs after its call, for the preserved registers, and arguments on the stack.
 * The callee is taken from a table that could change, so nothing is inlined. */
// clang-format off
#define LOAD(first, offset) "(i32.load8_u offset=" #offset " (i32.const " #first "))"
#define SIX(first) LOAD(first, 0) LOAD(first, 1) LOAD(first, 2) LOAD(first, 3) LOAD(first, 4) LOAD(first, 5)
#define ADD_SIX " i32.add i32.add i32.add i32.add i32.add i32.add "
#define CALL_WIDE(element) \
    " i32.const 0 i32.const 0 i32.const 0 i32.const 0 i32.const 0 i32.const 0 i32.const 0 local.get $n " \
    "i32.const " #element " call_indirect (type $wide) "
#define WIDE "(param i32 i32 i32 i32 i32 i32 i32) (param $n i32) (result i32)"
#define CHAIN(bytes, elements) \
    "(module (import \"host\" \"table\" (table 2 funcref)) (import \"host\" \"tag\" (tag $t (param i32)))" \
    "(type $wide (func " WIDE ")) (memory (data \"" bytes "\"))" elements \
    "(func $f (export \"f\") (param $n i32) (result i32)" SIX(0) \
    "  (block (result i32) (try_table (result i32) (catch $t 0)" CALL_WIDE(0) "))" ADD_SIX LOAD(8, 0) "i32.add)" \
    "(func $middle " WIDE SIX(1) CALL_WIDE(1) ADD_SIX ")" \
    "(func $inner " WIDE "(drop (i32.div_u (i32.const 1) (local.get $n))) (throw $t (local.get $n))))"
// clang-format on

static void unwinding_restores_the_catcher_in_every_mix(void **state) {
    (void)state;
    for (unsigned i = 0; i < 2 * THREE_FUNCTIONS; i++) {
        world here;
        open_mixed(&here, CONFIG(), i / 2);
        expect_success(wj_define_table(here.store, "host", "table", WJ_FUNCREF, (wj_limits){.min = 2}));
        expect_success(wj_define_tag(here.store, "host", "tag", "i:"));
        wj_instance *first =
            add_instance(&here, CHAIN("\\01\\02\\03\\04\\05\\06\\07\\08\\09", "(elem (i32.const 0) $middle $inner)"));
        if (i % 2) add_instance(&here, CHAIN("other bytes", "(elem (i32.const 1) $inner)"));
        here.instance = first;
        /* A function's first call passes through the core, which compiles it. Its second is direct. */
        for (int j = 0; j < 2; j++) assert_int_equal(call(&here, "f", 1000), 1030);
        wj_error *error = try_call(&here, "f", 0, NULL);
        expect_trace(error, "inner middle f");
        expect_trap(error, WJ_TRAP_DIVIDE_BY_ZERO);
        close_world(&here);
    }
}

#define THROWER                                                                                                        \
    "(module $M (import \"host\" \"relay\" (func $relay (param i32) (result i32)))"                                    \
    "(tag $t (export \"t\") (param i32))"                                                                              \
    "(func $catcher (export \"catcher\") (param i32) (result i32)"                                                     \
    "  (try_table (catch $t 0) (drop (call $relay (local.get 0)))) i32.const -1)"                                      \
    "(func $outer (export \"outer\") (param i32) (result i32) (call $relay (local.get 0)))"                            \
    "(func $thrower (export \"thrower\") (param i32) (result i32) (throw $t (local.get 0))))"

static wj_error *call_back(void *data, wj_instance *caller, wj_slot *slots) {
    (void)caller;
    return try_call(data, "thrower", (int32_t)slots[0].i32, NULL);
}

static void an_exception_passes_through_the_host(void **state) {
    (void)state;
    for (unsigned mix = 0; mix < THREE_FUNCTIONS; mix++) {
        world here;
        open_mixed(&here, CONFIG(), mix);
        expect_success(wj_define_function(here.store, "host", "relay", "i:i", call_back, &here));
        add_instance(&here, THROWER);
        for (int i = 0; i < 2 * WJ_TRACED_THROWS; i++) assert_int_equal(call(&here, "catcher", i), i);
        wj_error *error = try_call(&here, "outer", 7, NULL);
        expect_trace(error, "thrower outer");
        assert_ptr_equal(wj_exception_tag(wj_error_exception(error)), export_of(here.instance, "t").tag);
        assert_int_equal(payload_of(wj_error_exception(error)), 7);
        close_world(&here);
        expect_error(error, WJ_ERROR_EXCEPTION, "uncaught exception with tag 0 of M"); /* it outlives the store */
    }
}

static void another_stores_exception_is_not_caught(void **state) {
    (void)state;
    world here;
    world there;
    open_world(&here, CONFIG());
    open_world(&there, CONFIG());
    expect_success(wj_define_function(here.store, "host", "relay", "i:i", call_back, &there));
    expect_success(wj_define_function(there.store, "host", "relay", "i:i", call_back, NULL));
    add_instance(&there, THROWER);
    add_instance(&here, "(module (import \"host\" \"relay\" (func (param i32) (result i32)))"
                        "(func (export \"f\") (param i32) (result i32)"
                        "  (block (try_table (catch_all 0) (drop (call 0 (local.get 0))))) i32.const 0))");
    wj_error *error = try_call(&here, "f", 1, NULL);
    wj_val foreign = {.type = WJ_EXNREF, .ref = wj_error_exception(error)};
    expect_error(wj_define_global(here.store, "a", "b", foreign, false), WJ_ERROR_USAGE, "exception of another store");
    expect_error(error, WJ_ERROR_EXCEPTION, "uncaught exception");
    close_world(&here);
    close_world(&there);
}

static wj_error *throw_new(void *data, wj_instance *caller, wj_slot *slots) {
    (void)data;
    wj_exception *exception = NULL;
    wj_error *error = wj_exception_new(export_of(caller, "t").tag, &I32((int32_t)slots[0].i32), 1, &exception);
    return error ? error : wj_error_throw(exception);
}

static void the_host_makes_and_throws_exceptions(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    expect_success(wj_define_function(here.store, "host", "relay", "i:i", throw_new, NULL));
    const wj_tag *tag = export_of(add_instance(&here, THROWER), "t").tag;
    assert_int_equal(wj_tag_type(tag)->param_count, 1);
    wj_exception *kept = NULL;
    expect_error(wj_exception_new(tag, NULL, 0, &kept), WJ_ERROR_USAGE, "1 parameters, not 0");
    expect_error(wj_exception_new(tag, &(wj_val){.type = WJ_I64}, 1, &kept), WJ_ERROR_USAGE, "must be i32");
    expect_error(wj_define_tag(here.store, "a", "b", ":i"), WJ_ERROR_USAGE, "cannot have results");
    expect_success(wj_exception_new(tag, &I32(-5), 1, &kept));
    expect_error(wj_exception_get(kept, 1, &I32(0)), WJ_ERROR_USAGE, "past the end");
    wj_exception_keep(kept);
    for (int i = 0; i < MANY_THROWS; i++) assert_int_equal(call(&here, "catcher", i), i);
    assert_in_range(here.store->heap->count, 1, FEW_EXCEPTIONS);
    assert_int_equal(payload_of(kept), -5);
    wj_exception_release(kept);
    close_world(&here);
}

/* Leaves an exception in a local, a global of its own, the host's global, a table, and the payload of another. Then it
 * throws many more, whose payloads would show if one had taken the place of those. */
#define HOARDER                                                                                                        \
    "(module (import \"host\" \"global\" (global $theirs (mut exnref))) (global $own (mut exnref) (ref.null exn))"     \
    "(table 2 exnref) (tag $t (param i32)) (tag $box (param exnref))"                                                  \
    "(func $make (param i32) (result exnref) (try_table (catch_all_ref 0) (throw $t (local.get 0))) unreachable)"      \
    "(func $open (param exnref) (result i32) (try_table (catch $t 0) (throw_ref (local.get 0))) unreachable)"          \
    "(func (export \"f\") (param $n i32) (result i32) (local $held exnref)"                                            \
    "  (local.set $held (call $make (i32.const 1)))"                                                                   \
    "  (loop (drop (call $make (i32.const -1))) (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))"      \
    "  (call $open (local.get $held)) (call $open (global.get $own)) (call $open (global.get $theirs))"                \
    "  (call $open (table.get (i32.const 0)))"                                                                         \
    "  (call $open (block (result exnref)"                                                                             \
    "    (try_table (catch $box 0) (throw_ref (table.get (i32.const 1)))) unreachable))"                               \
    "  i32.add i32.add i32.add i32.add)"                                                                               \
    "(func $start (global.set $own (call $make (i32.const 20))) (global.set $theirs (call $make (i32.const 300)))"     \
    "  (table.set (i32.const 0) (call $make (i32.const 4000)))"                                                        \
    "  (table.set (i32.const 1) (block (result exnref)"                                                                \
    "    (try_table (catch_all_ref 0) (throw $box (call $make (i32.const 50000)))) unreachable)))"                     \
    "(start $start))"

static void only_unreachable_exceptions_are_freed(void **state) {
    (void)state;
    for (unsigned mix = 0; mix < THREE_FUNCTIONS; mix++) {
        world here;
        open_mixed(&here, CONFIG(), mix);
        expect_success(wj_define_global(here.store, "host", "global", (wj_val){.type = WJ_EXNREF}, true));
        add_instance(&here, HOARDER);
        for (int i = 0; i < 2; i++) assert_int_equal(call(&here, "f", MANY_THROWS / 4), 54321);
        assert_in_range(here.store->heap->count, 6, FEW_EXCEPTIONS);
        close_world(&here);
    }
}

#define TEN(text) text text text text text text text text text text

static void an_endless_chain_meets_a_limit(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    // clang-format off
    add_instance(&here, "(module (tag $link (param exnref" TEN(TEN(" i64")) "))"
                        "(func (export \"f\") (param i32) (result i32) (local $last exnref)"
                        "  (loop (local.set $last (block (result exnref) (try_table (catch_all_ref 0)"
                        "    local.get $last" TEN(TEN(" i64.const 0")) " throw $link) unreachable)) (br 0))"
                        "  unreachable))");
    // clang-format on
    expect_error(try_call(&here, "f", 0, NULL), WJ_ERROR_RESOURCE, "past the limit of 128 MiB");
    close_world(&here);
}

static void the_memory_limit_counts_exceptions_in_use_past_the_first_mib(void **state) {
    (void)state;
    enum { LIMIT = 8 << 20, IN_A_MIB = 1200 };
    world here;
    open_world(&here, CONFIG());
    // clang-format off
    add_instance(&here, "(module (table 20000 exnref) (tag $large (param" TEN(TEN(" i64")) "))"
                        "(func (export \"hold\") (param i32) (result i32)"
                        "  (table.fill (i32.const 0) (ref.null exn) (table.size))"
                        "  (loop (table.set (local.get 0) (block (result exnref) (try_table (catch_all_ref 0)"
                        TEN(TEN(" i64.const 0")) " throw $large) unreachable))"
                        "    (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))"
                        "  (local.get 0)))");
    // clang-format on
    uint64_t table_bytes = wj_store_memory_used(here.store);
    wj_store_set_memory_limit(here.store, LIMIT);
    call(&here, "hold", 4 * IN_A_MIB);
    assert_in_range(wj_store_memory_used(here.store), 2 << 20, LIMIT);
    expect_error(try_call(&here, "hold", 12 * IN_A_MIB, NULL), WJ_ERROR_RESOURCE, "past the memory limit");
    wj_store_set_memory_limit(here.store, table_bytes);
    for (int i = 0; i < 100; i++) call(&here, "hold", IN_A_MIB / 4);
    assert_int_equal(wj_store_memory_used(here.store), table_bytes);
    close_world(&here);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unwinding_restores_the_catcher_in_every_mix),
        cmocka_unit_test(an_exception_passes_through_the_host),
        cmocka_unit_test(another_stores_exception_is_not_caught),
        cmocka_unit_test(the_host_makes_and_throws_exceptions),
        cmocka_unit_test(only_unreachable_exceptions_are_freed),
        cmocka_unit_test(an_endless_chain_meets_a_limit),
        cmocka_unit_test(the_memory_limit_counts_exceptions_in_use_past_the_first_mib),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
