/* The host's floating-point mode changes no result, and is as the host left it afterwards. */
#include "tests/runtime/support.h"

#include <fenv.h>
#include <unistd.h>
#include <xmmintrin.h>

enum { FLUSH_SUBNORMALS = 0x8040, MXCSR_FLAGS = 0x3f };

/* Its "f" gives the bits of a subnormal that must be rounded down: 2^-126 / 6. */
enum { SIXTH = 0x155555 };
#define DIVISION "(i32.reinterpret_f32 (f32.div (f32.const 0x1p-126) (f32.const 6)))"
static const char guest[] = "(module (import \"host\" \"h\" (func $h (param i32) (result i32)))"
                            "(func $f (export \"f\") (param i32) (result i32) " DIVISION ")"
                            "(func (export \"through\") (param i32) (result i32) (call $h (local.get 0)))"
                            "(func (export \"after\") (param i32) (result i32) (i32.reinterpret_f32"
                            "  (f32.div (f32.const 0x1p-126) (f32.convert_i32_s (call $h (local.get 0)))))))";

static unsigned odd_mxcsr;

static void set_odd_mode(void) {
    feclearexcept(FE_ALL_EXCEPT);
    fesetround(FE_UPWARD);
    feenableexcept(FE_UNDERFLOW | FE_OVERFLOW);
    _mm_setcsr(_mm_getcsr() | FLUSH_SUBNORMALS);
    odd_mxcsr = _mm_getcsr() & ~MXCSR_FLAGS;
}

static void expect_odd_mode(void) {
    assert_int_equal(_mm_getcsr() & ~MXCSR_FLAGS, odd_mxcsr);
    assert_int_equal(fegetround(), FE_UPWARD);
    assert_int_equal(fegetexcept(), FE_UNDERFLOW | FE_OVERFLOW);
}

static int set_default_mode(void **state) {
    (void)state;
    return fesetenv(FE_DFL_ENV);
}

/* Changes the mode, and leaves it so. Given 0 it then calls back in; any other argument is its result. */
static wj_error *change_mode(void *here, wj_instance *caller, wj_slot *slots) {
    (void)caller;
    set_odd_mode();
    if (slots[0].i32 == 0) slots[0].i32 = (uint32_t)call(here, "f", 0);
    expect_odd_mode();
    return NULL;
}

static void open_guest(world *here, wj_config config, wj_module **module) {
    open_world(here, config);
    expect_success(wj_define_function(here->store, "host", "h", "i:i", change_mode, here));
    *module = load_text(here->engine, guest);
    expect_success(wj_instantiate(here->store, *module, &here->instance));
    wj_module_free(*module);
}

static void a_host_function_cannot_change_the_guests_mode(void **state) {
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++) {
        for (int on_guests_stack = 0; on_guests_stack < 2; on_guests_stack++) {
            world here;
            wj_module *module = NULL;
            set_default_mode(state);
            open_guest(&here, CONFIG(.only = true, .only_tier = tier, .host_stack = on_guests_stack ? UINT32_MAX : 0),
                       &module);
            assert_int_equal(call(&here, "through", 0), SIXTH);
            assert_int_equal(call(&here, "after", 6), SIXTH);
            close_world(&here);
        }
    }
}

/* A saved profile starts the compiling thread from outside any call, so it would inherit the host's mode. */
static void the_compiling_thread_folds_in_the_default_mode(void **state) {
    (void)state;
    if (!WJIT_HAS_JANSSON) {
        print_message("skip: wjit was built without Jansson\n");
        skip();
    }
    char path[] = "/tmp/wjit-float-mode-XXXXXX";
    close(mkstemp(path));
    world here;
    wj_module *module = NULL;
    open_guest(&here, CONFIG(.sync_compile = true), &module);
    for (int i = 0; i < 100; i++) call(&here, "f", 0);
    expect_success(wj_module_save_profile(module, path));
    close_world(&here);
    wj_saved_profile *profile = NULL;
    expect_success(wj_saved_profile_read(path, &profile));
    unlink(path);

    set_odd_mode();
    open_guest(&here, CONFIG(), &module);
    expect_success(wj_module_use_profile(module, profile, NULL));
    wait_for_log(&here, "f:2");
    assert_int_equal(call(&here, "f", 0), SIXTH);
    expect_odd_mode();
    expect_log(&here, "f:2");
    close_world(&here);
    wj_saved_profile_free(profile);
}

static void text_literals_round_to_nearest(void **state) {
    (void)state;
    set_odd_mode();
    world here;
    open_world(&here, CONFIG());
    add_instance(&here, "(module (func (export \"f\") (param i32) (result i32) (i32.reinterpret_f32 (f32.const 0.7)))"
                        "(func (export \"small\") (param i32) (result i32) (i32.reinterpret_f32 (f32.const 1.5e-45)))"
                        "(func (export \"wide\") (param i32) (result i32)"
                        "  (i32.wrap_i64 (i64.reinterpret_f64 (f64.const 0.3)))))");
    static const char too_large[] = "(module (global f32 (f32.const 1e39)))";
    wj_module *module = NULL;
    expect_error(wj_module_load(here.engine, too_large, strlen(too_large), NULL, &module), WJ_ERROR_MALFORMED,
                 "out of range");
    assert_int_equal(call(&here, "f", 0), 0x3f333333);
    assert_int_equal(call(&here, "small", 0), 1);
    assert_int_equal(call(&here, "wide", 0), 0x33333333);
    expect_odd_mode();
    close_world(&here);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_host_function_cannot_change_the_guests_mode, set_default_mode),
        cmocka_unit_test_teardown(the_compiling_thread_folds_in_the_default_mode, set_default_mode),
        cmocka_unit_test_teardown(text_literals_round_to_nearest, set_default_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
