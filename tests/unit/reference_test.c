/* Typed references and 64-bit memories, where they meet the host and the linker. */
#include "tests/runtime/support.h"

#define TYPED                                                                                                          \
    "(module (type $t (func (param i32) (result i32)))"                                                                \
    "(func $twice (export \"twice\") (type $t) (i32.add (local.get 0) (local.get 0)))"                                 \
    "(func (export \"apply\") (param (ref $t)) (result i32) (call_ref $t (i32.const 21) (local.get 0)))"               \
    "(table (export \"table\") 2 (ref $t) (ref.func $twice))"                                                          \
    "(global (export \"fixed\") (ref $t) (ref.func $twice))"                                                           \
    "(global (export \"mutable\") (mut (ref $t)) (ref.func $twice)) (tag (export \"tag\") (param i32)))"

static wj_val funcref(wj_func *func) { return (wj_val){.type = WJ_FUNCREF, .ref = func}; }

static void the_host_cannot_pass_a_mistyped_reference(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    wj_instance *instance = add_instance(&here, TYPED);
    wj_func *apply = wj_instance_func(instance, "apply");
    wj_val right = funcref(wj_instance_func(instance, "twice"));
    wj_val wrong = funcref(apply);
    wj_val null = funcref(NULL);
    wj_val result;
    expect_success(wj_call(apply, &right, 1, &result, 1));
    assert_int_equal(result.i32, 42);
    expect_error(wj_call(apply, &wrong, 1, &result, 1), WJ_ERROR_USAGE, "argument 1 is a function of another type");
    expect_error(wj_call(apply, &null, 1, &result, 1), WJ_ERROR_USAGE, "argument 1 cannot be null");

    wj_extern found;
    assert_true(wj_instance_export(instance, NAME("table"), &found));
    expect_success(wj_table_get(found.table, 1, &result));
    assert_ptr_equal(result.ref, right.ref);
    expect_error(wj_table_set(found.table, 0, wrong), WJ_ERROR_USAGE, "another type");
    expect_error(wj_table_grow(found.table, 1, null), WJ_ERROR_USAGE, "cannot be null");
    assert_true(wj_instance_export(instance, NAME("mutable"), &found));
    expect_error(wj_global_set(found.global, null), WJ_ERROR_USAGE, "cannot be null");
    close_world(&here);
}

static void only_what_cannot_be_written_may_have_a_subtype(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    expect_success(wj_define_instance(here.store, NAME("m"), add_instance(&here, TYPED)));
    add_instance(&here, "(module (import \"m\" \"fixed\" (global funcref)))");
    expect_error(try_instance(&here, "(module (import \"m\" \"mutable\" (global (mut (ref func)))))"),
                 WJ_ERROR_UNLINKABLE, "expected global mut (ref func), found global mut (ref func#");
    expect_error(try_instance(&here, "(module (import \"m\" \"table\" (table 2 nullfuncref)))"), WJ_ERROR_UNLINKABLE,
                 "expected table 2 (ref null nofunc), found table 2 (ref func#");
    expect_error(try_instance(&here, "(module (import \"m\" \"apply\" (func (param funcref) (result i32))))"),
                 WJ_ERROR_UNLINKABLE, "expected func (funcref) -> (i32), found func ((ref func#");
    expect_error(try_instance(&here, "(module (import \"m\" \"tag\" (tag)))"), WJ_ERROR_UNLINKABLE,
                 "expected tag () -> (), found tag (i32) -> ()");
    close_world(&here);
}

static void a_wide_memory_passes_4_gib_and_never_wraps(void **state) {
    (void)state;
    for (unsigned mix = 0; mix < MIXED_BACKENDS; mix++) {
        world here;
        open_mixed(&here, CONFIG(.max_memory = 5ULL << 30), mix);
        add_instance(&here, "(module (memory i64 1) (func (export \"f\") (param i32) (result i32)"
                            "  (drop (memory.grow (i64.sub (i64.const 65537) (memory.size))))"
                            "  (if (i64.ne (memory.grow (i64.const 0x100000000)) (i64.const -1)) (then unreachable))"
                            "  (i32.store (i64.const 0x100000008) (i32.const 77))"
                            "  (i32.add (i32.load (i64.const 8))"
                            "           (i32.load offset=0x100000000 (i64.extend_i32_s (local.get 0))))))");
        assert_int_equal(call(&here, "f", 8), 77);
        expect_trap(try_call(&here, "f", WJ_PAGE_SIZE - 3, NULL), WJ_TRAP_MEMORY_BOUNDS);
        expect_trap(try_call(&here, "f", -8, NULL), WJ_TRAP_MEMORY_BOUNDS);
        expect_error(try_instance(&here, "(module (memory i64 0x100000000))"), WJ_ERROR_RESOURCE, "past the limit");
        close_world(&here);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_host_cannot_pass_a_mistyped_reference),
        cmocka_unit_test(only_what_cannot_be_written_may_have_a_subtype),
        cmocka_unit_test(a_wide_memory_passes_4_gib_and_never_wraps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
