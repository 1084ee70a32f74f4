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

/* Gives the reference that `data` points to, whatever it is passed. */
static wj_error *give(void *data, wj_instance *caller, wj_slot *slots) {
    (void)caller;
    slots[0].ref = ((const wj_val *)data)->ref;
    return NULL;
}

static void the_host_defines_every_kind_with_typed_references(void **state) {
    (void)state;
    for (unsigned mix = 0; mix < MIXED_BACKENDS; mix++) {
        world here;
        open_mixed(&here, CONFIG(), mix);
        wj_instance *first = add_instance(&here, TYPED);
        wj_val given = funcref(wj_instance_func(first, "twice"));
        wj_limits wide = {.min = 3, .is_64 = true};
        expect_success(wj_define_function(here.store, "h", "give", "e0r(r(i:i)!:i):r(i:i)!", give, &given));
        expect_success(wj_define_typed_table(here.store, "h", "table", "r(i:i)!", wide, given));
        expect_success(wj_define_typed_global(here.store, "h", "global", "r(i:i)", given, true));
        expect_success(wj_define_tag(here.store, "h", "tag", "r!x!:"));
        add_instance(&here, "(module (type $t (func (param i32) (result i32)))"
                            "(type $u (func (param (ref $t)) (result i32)))"
                            "(import \"h\" \"give\" (func $give (param nullexternref (ref null $u)) (result (ref $t))))"
                            "(import \"h\" \"table\" (table i64 3 (ref $t)))"
                            "(import \"h\" \"global\" (global (mut (ref null $t))))"
                            "(import \"h\" \"tag\" (tag (param (ref func) (ref exn))))"
                            "(func (export \"f\") (type $t) (local.get 0)"
                            "  (call_ref $t (call $give (ref.null noextern) (ref.null $u)))"
                            "  (call_ref $t (table.get (i64.const 2))) (call_ref $t (global.get 0))))");
        assert_int_equal(call(&here, "f", 1), 8);
        given = funcref(wj_instance_func(first, "apply"));
        expect_error(try_call(&here, "f", 1, NULL), WJ_ERROR_USAGE, "result is a function of another type");
        expect_error(wj_define_typed_global(here.store, "h", "g", "r(i:i)", given, false), WJ_ERROR_USAGE,
                     "another type");
        given = funcref(NULL);
        expect_error(try_call(&here, "f", 1, NULL), WJ_ERROR_USAGE, "result cannot be null");
        expect_error(wj_define_typed_table(here.store, "h", "t", "r!", wide, given), WJ_ERROR_USAGE, "cannot be null");
        close_world(&here);
    }
}

static void bad_letters_are_refused(void **state) {
    (void)state;
    enum { LONG = 5000 };
    char deep[LONG + 1] = "", wide[LONG + 1] = "";
    for (size_t i = 0; i < LONG; i++) {
        deep[i] = "r("[i % 2];
        wide[i] = i ? 'i' : ':';
    }
    const char *const texts[] = {"",     "::", "!:",     "i!:",    "i0:",    "r!!:", "r!0:", "r:!", "e(:):", "r():",
                                 "r(::", ":)", "r(:)0:", "r(!:):", "r!(:):", "ii",   "r(:",  deep,  wide};
    world here;
    open_world(&here, CONFIG());
    for (size_t i = 0; i < COUNT(texts); i++) {
        expect_error(wj_define_tag(here.store, "h", "t", texts[i]), WJ_ERROR_USAGE, "bad signature");
        expect_error(wj_define_typed_global(here.store, "h", "g", texts[i], I32(0), false), WJ_ERROR_USAGE, "bad type");
    }
    expect_error(wj_define_typed_global(here.store, "h", "g", "i:", I32(0), false), WJ_ERROR_USAGE, "bad type");
    close_world(&here);
}

static void the_host_meets_imports_by_their_descriptions(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    wj_module *module = load_text(here.engine, "(module (import \"h\" \"narrow\" (memory 1))"
                                               "(import \"h\" \"wide\" (memory $wide i64 2 5))"
                                               "(import \"h\" \"table\" (table i64 7 externref))"
                                               "(global (export \"g\") (mut nullexnref) (ref.null noexn))"
                                               " (func (export \"f\") (param i32)"
                                               "  (result i32) (i32.load8_u $wide (i64.const 0x20000))))");
    const wj_extern_info *wide = wj_module_import(module, 1), *table = wj_module_import(module, 2);
    assert_true(wide->limits.is_64 && wide->limits.min == 2 && wide->limits.has_max && wide->limits.max == 5);
    const wj_extern_info *global = wj_module_export(module, 0);
    assert_true(global->type == WJ_EXNREF && global->is_mutable && global->refinement.only_null);
    expect_success(wj_define_memory(here.store, "h", "narrow", wj_module_import(module, 0)->limits));
    expect_error(wj_define_memory(here.store, "h", "later", (wj_limits){.reserved = {0, 1}}), WJ_ERROR_USAGE,
                 "reserved");
    expect_success(wj_define_memory(here.store, "h", "wide", wide->limits));
    expect_success(wj_define_table(here.store, "h", "table", table->type, table->limits));
    expect_success(wj_instantiate(here.store, module, &here.instance));
    wj_extern found;
    assert_true(wj_store_find(here.store, NAME("h"), NAME("wide"), &found));
    expect_success(wj_memory_grow(found.memory, 1));
    wj_memory_data(found.memory, NULL)[0x20000] = 9;
    assert_int_equal(call(&here, "f", 0), 9);
    wj_module_free(module);
    close_world(&here);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_host_cannot_pass_a_mistyped_reference),
        cmocka_unit_test(only_what_cannot_be_written_may_have_a_subtype),
        cmocka_unit_test(a_wide_memory_passes_4_gib_and_never_wraps),
        cmocka_unit_test(the_host_defines_every_kind_with_typed_references),
        cmocka_unit_test(bad_letters_are_refused),
        cmocka_unit_test(the_host_meets_imports_by_their_descriptions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
