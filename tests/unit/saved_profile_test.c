/* Saved profiles through the C API: what the command line cannot reach. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <wjit/wjit.h>

enum { FUNCTIONS = 4, ROUNDS = 200 };

static const char MODULE[] = WJIT_SOURCE_DIR "/tests/fixtures/tiers.wat";
static const char PROFILE[] = WJIT_SOURCE_DIR "/tests/fixtures/profile-v1.json";

static int32_t sum_up_to_16(wj_engine *engine, wj_module *module) {
    wj_store *store = NULL;
    wj_instance *instance = NULL;
    wj_val result;
    assert_null(wj_store_new(engine, &store));
    assert_null(wj_instantiate(store, module, &instance));
    assert_null(wj_call(wj_instance_func(instance, "sum"), &(wj_val){.type = WJ_I32, .i32 = 16}, 1, &result, 1));
    wj_store_free(store);
    return result.i32;
}

/* Each round lets the background thread meet another moment: of the first call, of a later one, or of the freeing. */
static void a_profile_may_come_at_any_time_and_go_at_once(void **state) {
    (void)state;
    enum { EXPECTED = 2 * (136 - 8 - 16) + 8 * 8 + 16 * 16 };
    wj_engine *engine = NULL;
    assert_null(wj_engine_new(NULL, &engine));
    for (int round = 0; round < ROUNDS; round++) {
        wj_module *module = NULL;
        wj_saved_profile *profile = NULL;
        size_t matched = 0;
        assert_null(wj_module_load_file(engine, MODULE, &module));
        if (round & 1) assert_int_equal(sum_up_to_16(engine, module), EXPECTED);
        assert_null(wj_saved_profile_read(PROFILE, &profile));
        assert_null(wj_module_use_profile(module, profile, &matched));
        assert_int_equal(matched, FUNCTIONS);
        if (round & 2) assert_null(wj_module_use_profile(module, profile, NULL));
        wj_saved_profile_free(profile);
        if (round & 4) assert_int_equal(sum_up_to_16(engine, module), EXPECTED);
        wj_module_free(module);
    }
    wj_engine_free(engine);
}

static void a_failure_gives_its_kind_and_no_profile(void **state) {
    (void)state;
    static const struct {
        const char *path;
        wj_error_kind kind;
    } cases[] = {{MODULE, WJ_ERROR_MALFORMED}, {WJIT_SOURCE_DIR "/tests", WJ_ERROR_FILE}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        wj_saved_profile *profile = NULL;
        wj_error *error = wj_saved_profile_read(cases[i].path, &profile);
        assert_int_equal(wj_error_get_kind(error), cases[i].kind);
        assert_null(profile);
        wj_error_free(error);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_profile_may_come_at_any_time_and_go_at_once),
        cmocka_unit_test(a_failure_gives_its_kind_and_no_profile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
