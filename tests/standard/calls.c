/* Calls in both directions, traps, and the way to wjit's own API. */
#include "scene.h"

#include <wjit/wjit.h>

static wasm_trap_t *relay(const scene *here, wasm_ref_t *reference, wasm_val_t results[2]) {
    wasm_val_t args[] = {WASM_I32_VAL(5), WASM_REF_VAL(reference)};
    return wasm_func_call(func_at(here, RELAY), &(wasm_val_vec_t){2, args}, &(wasm_val_vec_t){2, results});
}

static void values_pass_both_ways_and_wrong_ones_trap(void **state) {
    (void)state;
    scene here;
    open_scene(&here, NULL);
    const wasm_func_t *add = func_at(&here, ADD);
    assert_true(wasm_func_param_arity(add) == 4 && wasm_func_result_arity(add) == 1);
    wasm_val_t args[] = {WASM_I32_VAL(-1), WASM_I64_VAL(1LL << 40), WASM_F32_VAL(0.5F), WASM_F64_VAL(0.25)}, taken[2];
    wasm_val_vec_t given = WASM_ARRAY_VEC(args), results = WASM_ARRAY_VEC(taken);
    assert_null(wasm_func_call(add, &given, &results));
    assert_true(taken[0].kind == WASM_F64 && taken[0].of.f64 == 0x1p40 - 0.25);
    assert_null(wasm_func_call(add, &given, NULL));
    expect_trap(wasm_func_call(add, NULL, &results), "number of arguments");
    args[0].kind = WASM_F32;
    expect_trap(wasm_func_call(add, &given, &results), "wrong type");
    expect_trap(wasm_func_call(func_at(&here, VECTOR), NULL, &results), "cannot pass");

    wasm_ref_t *references[] = {NULL, wasm_module_as_ref(here.module), wasm_func_as_ref(here.callback)};
    for (int i = 0; i < 3; i++) {
        assert_null(relay(&here, references[i], taken));
        assert_true(taken[0].of.f64 == 2.5 && taken[1].kind == WASM_EXTERNREF && taken[1].of.ref == references[i]);
        wasm_val_delete(&taken[1]);
    }
    close_scene(&here);
}

static wasm_trap_t *reverse(const wasm_val_vec_t *args, wasm_val_vec_t *results) {
    wasm_val_vec_new_uninitialized(results, args->size);
    for (size_t i = 0; i < args->size; i++) wasm_val_copy(&results->data[i], &args->data[args->size - 1 - i]);
    return NULL;
}

static void a_host_function_may_have_many_values_and_make_its_own_vector(void **state) {
    (void)state;
    enum { MANY = 40 };
    scene here;
    open_scene(&here, NULL);
    wasm_valtype_vec_t params, copy;
    wasm_val_t values[MANY];
    wasm_valtype_vec_new_uninitialized(&params, MANY);
    for (int i = 0; i < MANY; i++) {
        params.data[i] = wasm_valtype_new_i32();
        values[i] = (wasm_val_t)WASM_I32_VAL(i);
    }
    wasm_valtype_vec_copy(&copy, &params);
    wasm_functype_t *type = wasm_functype_new(&params, &copy);
    wasm_func_t *func = wasm_func_new(here.store, type, reverse);
    wasm_val_vec_t both = WASM_ARRAY_VEC(values);
    assert_null(wasm_func_call(func, &both, &both));
    for (int i = 0; i < MANY; i++) assert_int_equal(values[i].of.i32, MANY - 1 - i);
    wasm_func_delete(func);
    wasm_functype_delete(type);
    close_scene(&here);
}

static void a_trap_has_its_frames_and_outlives_its_store(void **state) {
    (void)state;
    scene here;
    open_scene(&here, NULL);
    wasm_instance_delete(instantiate(&here, here.module));
    wasm_trap_t *trap = wasm_func_call(func_at(&here, FAIL), NULL, NULL);
    wasm_frame_vec_t frames;
    wasm_trap_trace(trap, &frames);
    assert_int_equal(frames.size, 2);
    wasm_byte_vec_t binary;
    read_guest("objects", &binary);
    static const char opcodes[] = {0x00, 0x10}; /* unreachable, and call */
    for (size_t i = 0; i < 2; i++) {
        assert_ptr_equal(wasm_frame_instance(frames.data[i]), here.instance);
        assert_int_equal(wasm_frame_func_index(frames.data[i]), 3 + i);
        assert_int_equal(wasm_frame_func_offset(frames.data[i]), 2 - i);
        assert_int_equal(binary.data[wasm_frame_module_offset(frames.data[i])], opcodes[i]);
    }
    wasm_byte_vec_delete(&binary);
    expect_trap(wasm_func_call(func_at(&here, THROW), NULL, NULL), "exception");
    close_scene(&here);
    wasm_frame_vec_delete(&frames);
    expect_trap(trap, "unreachable");
}

static void a_frame_of_a_module_that_was_not_called_has_its_latest_instance(void **state) {
    (void)state;
    scene here;
    open_scene(&here, NULL);
    wasm_instance_t *latest = instantiate(&here, here.module);
    wasm_byte_vec_t binary;
    read_guest("relay", &binary);
    wasm_module_t *module = wasm_module_new(here.store, &binary);
    wasm_trap_t *trap = NULL;
    assert_null(wasm_instance_new(here.store, module, &(wasm_extern_vec_t){1, &here.exports.data[FAIL]}, &trap));
    wasm_frame_vec_t frames;
    wasm_trap_trace(trap, &frames);
    assert_int_equal(frames.size, 3);
    assert_ptr_equal(wasm_frame_instance(frames.data[0]), latest);
    assert_null(wasm_frame_instance(frames.data[2]));
    wasm_frame_vec_delete(&frames);
    wasm_trap_delete(trap);
    wasm_module_delete(module);
    wasm_byte_vec_delete(&binary);
    wasm_instance_delete(latest);
    close_scene(&here);
}

static wasm_trap_t *give_kept_trap(scene *here, const wasm_val_vec_t *args, wasm_val_vec_t *results) {
    wasm_val_copy(&results->data[1], &args->data[1]);
    return wasm_trap_copy(here->kept_trap);
}

static wasm_trap_t *call_back_in(scene *here, const wasm_val_vec_t *args, wasm_val_vec_t *results) {
    (void)args, (void)results;
    return wasm_func_call(func_at(here, FAIL), NULL, NULL);
}

static wasm_trap_t *give_wrong_kind(scene *here, const wasm_val_vec_t *args, wasm_val_vec_t *results) {
    (void)here;
    results->data[0] = args->data[0];
    return NULL;
}

static void a_host_functions_trap_comes_out_as_itself(void **state) {
    (void)state;
    scene here;
    open_scene(&here, NULL);
    wasm_val_t results[2];
    here.answer = give_kept_trap;
    for (size_t size = 2; size <= 3; size++) {
        here.kept_trap = wasm_trap_new(here.store, &(wasm_message_t){size, "no"});
        assert_null(wasm_trap_origin(here.kept_trap));
        wasm_trap_t *trap = relay(&here, wasm_module_as_ref(here.module), results);
        assert_true(wasm_trap_same(trap, here.kept_trap));
        wasm_frame_t *origin = wasm_trap_origin(trap);
        assert_int_equal(wasm_frame_func_index(origin), 2);
        wasm_frame_delete(origin);
        expect_trap(trap, "no");
        wasm_trap_delete(here.kept_trap);
    }
    here.answer = call_back_in;
    expect_trap(relay(&here, NULL, results), "unreachable");
    here.answer = give_wrong_kind;
    expect_trap(relay(&here, NULL, results), "wrong type");
    close_scene(&here);
}

/* (type $s (struct (field i32)))
 * (func (export "n") (param i32) (result externref) (extern.convert_any (struct.new $s (local.get 0))))
 * (func (export "g") (param externref) (result i32) (struct.get $s 0 (ref.cast (ref $s) (any.convert_extern ...))))
 * in binary, since wabt lacks these. */
static char BOXES[] = "\0asm\1\0\0\0\1\x0f\3\x5f\1\x7f\0\x60\1\x7f\1\x6f\x60\1\x6f\1\x7f\3\3\2\1\2"
                      "\7\x09\2\1n\0\0\1g\0\1\x0a\x19\2\x09\0\x20\0\xfb\0\0\xfb\x1b\x0b"
                      "\x0d\0\x20\0\xfb\x1a\xfb\x16\0\xfb\2\0\0\x0b";

static void a_struct_that_the_host_holds_is_not_collected(void **state) {
    (void)state;
    wasm_config_t *config = wasm_config_new();
    wjit_wasm_config(config)->gc_stress = true;
    scene here;
    open_scene(&here, config);
    wasm_module_t *module = wasm_module_new(here.store, &(wasm_byte_vec_t){sizeof BOXES - 1, BOXES});
    assert_non_null(module);
    wasm_instance_t *instance = wasm_instance_new(here.store, module, NULL, NULL);
    wasm_extern_vec_t exports;
    wasm_instance_exports(instance, &exports);
    wasm_val_t boxes[20], number;
    for (int i = 0; i < 20; i++) {
        number = (wasm_val_t)WASM_I32_VAL(i);
        assert_null(wasm_func_call(wasm_extern_as_func(exports.data[0]), &(wasm_val_vec_t){1, &number},
                                   &(wasm_val_vec_t){1, &boxes[i]}));
    }
    wj_store_collect(wjit_wasm_store(here.store));
    for (int i = 0; i < 20; i++) {
        assert_null(wasm_func_call(wasm_extern_as_func(exports.data[1]), &(wasm_val_vec_t){1, &boxes[i]},
                                   &(wasm_val_vec_t){1, &number}));
        assert_int_equal(number.of.i32, i);
        wasm_val_delete(&boxes[i]);
    }
    wasm_extern_vec_delete(&exports);
    wasm_instance_delete(instance);
    wasm_module_delete(module);
    close_scene(&here);
}

static wasm_trap_t *try_instance(const scene *here, const wasm_module_t *module, wasm_extern_vec_t imports) {
    wasm_trap_t *trap = NULL;
    assert_null(wasm_instance_new(here->store, module, &imports, &trap));
    return trap;
}

static void an_instantiation_that_fails_says_why(void **state) {
    (void)state;
    scene here, there;
    open_scene(&here, NULL);
    open_scene(&there, NULL);
    expect_trap(try_instance(&here, here.module, (wasm_extern_vec_t){0, NULL}), "2 imports, not 0");
    expect_trap(try_instance(&here, here.module, here.exports), "2 imports, not 11");
    expect_trap(try_instance(&here, here.module, (wasm_extern_vec_t){2, here.exports.data}), "incompatible import");
    expect_trap(try_instance(&here, here.module, (wasm_extern_vec_t){2, there.exports.data + CALLBACK}),
                "another store");
    close_scene(&here);
    close_scene(&there);
}

static void wjits_own_api_gives_fuel_and_wasi(void **state) {
    (void)state;
    wasm_config_delete(wasm_config_new());
    wasm_config_t *config = wasm_config_new();
    wjit_wasm_config(config)->backends[WJ_TIER0] = "missing";
    assert_null(wasm_engine_new_with_config(config));
    config = wasm_config_new();
    wjit_wasm_config(config)->fuel = true;
    scene here;
    open_scene(&here, config);
    expect_trap(wasm_func_call(func_at(&here, SPIN), NULL, NULL), "out of fuel");

    assert_null(wj_store_set_fuel(wjit_wasm_store(here.store), 100));
    assert_null(wj_define_plugin(wjit_wasm_store(here.store), "wasi", NULL));
    wasm_byte_vec_t binary;
    read_guest("start", &binary);
    wasm_module_t *module = wasm_module_new(here.store, &binary);
    wasm_extern_t *by_name = NULL;
    expect_trap(try_instance(&here, module, (wasm_extern_vec_t){1, &by_name}), "status 7");
    wasm_module_delete(module);
    wasm_byte_vec_delete(&binary);
    close_scene(&here);
}

int test_calls(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_pass_both_ways_and_wrong_ones_trap),
        cmocka_unit_test(a_host_function_may_have_many_values_and_make_its_own_vector),
        cmocka_unit_test(a_trap_has_its_frames_and_outlives_its_store),
        cmocka_unit_test(a_frame_of_a_module_that_was_not_called_has_its_latest_instance),
        cmocka_unit_test(a_host_functions_trap_comes_out_as_itself),
        cmocka_unit_test(a_struct_that_the_host_holds_is_not_collected),
        cmocka_unit_test(an_instantiation_that_fails_says_why),
        cmocka_unit_test(wjits_own_api_gives_fuel_and_wasi),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
