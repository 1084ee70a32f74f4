/* A shortage that passes leaves no mark, and one that lasts is told of. */
#include "tests/runtime/support.h"

#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>

enum { PATIENCE_MS = 60000 };

/* More than the stack of any thread that wjit starts, out of which glibc takes it. */
static _Thread_local volatile char thread_local_data[4 << 20];

static const char guest[] =
    "(module (func $f (export \"f\") (param i32) (result i32)"
    "  (loop (br_if 0 (i32.gt_s (local.tee 0 (i32.sub (local.get 0) (i32.const 1))) (i32.const 0))))"
    "  (i32.const 7)))";

static rlim_t set_limit(int resource, rlim_t value) {
    struct rlimit limit;
    assert_int_equal(getrlimit(resource, &limit), 0);
    assert_int_equal(setrlimit(resource, &(struct rlimit){value, limit.rlim_max}), 0);
    return limit.rlim_cur;
}

static bool is_in_tier1(const world *here) {
    return wj_instance_func(here->instance, "f")->function->code->tier == WJ_TIER1;
}

static bool has_warned(const world *here) { return here->warnings > 0; }

static void call_until(world *here, bool (*is_done)(const world *here)) {
    for (int waited = 0; waited < PATIENCE_MS && !is_done(here); waited++) {
        for (int i = 0; i < 100; i++) assert_int_equal(call(here, "f", 0), 7);
        usleep(1000);
    }
    assert_true(is_done(here));
}

static void an_engine_outlives_a_lack_of_descriptors(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    add_instance(&here, guest);
    char name[16];
    rlim_t usual = set_limit(RLIMIT_NOFILE, 0);
    wj_error *error = try_call(&here, "f", 0, NULL);
    wj_name_demangle(here.engine, NAME("_Z1fv"), name, sizeof name);
    set_limit(RLIMIT_NOFILE, usual);
    expect_error(error, WJ_ERROR_RESOURCE, "Too many open files");
    assert_int_equal(call(&here, "f", 0), 7);

    wj_engine *untroubled = NULL;
    char expected[sizeof name];
    expect_success(wj_engine_new(NULL, &untroubled));
    assert_string_equal(wj_name_demangle(here.engine, NAME("_Z1fv"), name, sizeof name),
                        wj_name_demangle(untroubled, NAME("_Z1fv"), expected, sizeof expected));
    wj_engine_free(untroubled);
    close_world(&here);
}

static void each_tier_is_tried_again(void **state) {
    (void)state;
    static const int calls_before[] = {1, 40};
    for (size_t i = 0; i < COUNT(calls_before); i++) {
        world here;
        open_world(&here, CONFIG());
        add_instance(&here, guest);
        for (int made = 0; made < calls_before[i]; made++) call(&here, "f", 0);
        rlim_t usual = set_limit(RLIMIT_NOFILE, 0);
        call_until(&here, has_warned);
        set_limit(RLIMIT_NOFILE, usual);
        assert_false(is_in_tier1(&here));
        call_until(&here, is_in_tier1);
        assert_non_null(strstr(here.log, "f:1 ")); /* it has not lost its profile either */
        assert_non_null(strstr(here.warning, "Too many open files"));
        assert_int_equal(here.warnings, 1);
        close_world(&here);
    }
}

static int shortages_left;

static bool compile_after_shortages(wj_request *request) {
    bool is_short = request->flags & WJ_REQUEST_LOOP_VARIANT && shortages_left-- > 0;
    return is_short ? request->host->postpone(request, "out of memory") : interpret(request);
}

static void a_running_loop_asks_again(void **state) {
    (void)state;
    fill_blank(WJ_CAN_ENTER_LOOPS, compile_after_shortages);
    shortages_left = 2;
    world here;
    open_world(&here, CONFIG(.no_pgo = true, .sync_compile = true, .backends[WJ_TIER1] = BLANK_PATH));
    add_instance(&here, guest);
    assert_int_equal(call(&here, "f", 20000000), 7);
    expect_log(&here, "f:0 f:2@! f:2@! f:2@");
    assert_int_equal(here.warnings, 0);
    close_world(&here);
}

static void code_needs_no_file(void **state) {
    (void)state;
    static const int resources[] = {RLIMIT_NOFILE, RLIMIT_FSIZE};
    for (size_t i = 0; i < COUNT(resources); i++) {
        world here;
        open_world(&here, CONFIG(.only = true, .only_tier = WJ_TIER1, .backends[WJ_TIER1] = "x64"));
        add_instance(&here, guest);
        rlim_t usual = set_limit(resources[i], 0);
        wj_error *error = try_call(&here, "f", 0, NULL);
        set_limit(resources[i], usual);
        expect_success(error);
        expect_log(&here, "f:2");
        close_world(&here);
    }
}

static rlim_t address_space_in_use(void) {
    char pages[64] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    assert_non_null(file);
    assert_non_null(fgets(pages, sizeof pages, file));
    fclose(file);
    return strtoull(pages, NULL, 10) * (rlim_t)getpagesize();
}

static void a_failure_to_map_names_the_limit(void **state) {
    (void)state;
    if (sanitizer_prevents(SANITIZED, "a sanitizer's own tables take terabytes")) skip();
    world here;
    open_world(&here, CONFIG(.only = true, .only_tier = WJ_TIER1, .backends[WJ_TIER1] = "x64"));
    add_instance(&here, guest);
    wj_limits one_page = {.min = 1};
    rlim_t usual = set_limit(RLIMIT_AS, address_space_in_use() + (16 << 20));
    expect_error(wj_define_memory(here.store, "host", "memory", one_page), WJ_ERROR_RESOURCE,
                 "(ulimit -v); --bounds explicit");
    expect_error(try_call(&here, "f", 0, NULL), WJ_ERROR_RESOURCE, "(ulimit -v); --max-stack");
    /* Room for the stacks, and for a small code space but not an ample one. */
    set_limit(RLIMIT_AS, address_space_in_use() + (160 << 20));
    assert_int_equal(call(&here, "f", 0), 7);
    set_limit(RLIMIT_AS, usual);

    usual = set_limit(RLIMIT_DATA, 1 << 30);
    expect_error(wj_define_memory(here.store, "host", "memory", (wj_limits){.min = 1 << 15}), WJ_ERROR_RESOURCE,
                 "(ulimit -d)");
    set_limit(RLIMIT_DATA, usual);
    expect_success(wj_define_memory(here.store, "host", "memory", one_page));
    close_world(&here);
}

static void a_lack_of_keys_passes(void **state) {
    (void)state;
    if (sanitizer_prevents(SANITIZED, "a sanitizer gives each thread its own stack for signals")) skip();
    world here;
    open_world(&here, ONLY(WJ_TIER1));
    add_instance(&here, guest);
    pthread_key_t keys[PTHREAD_KEYS_MAX];
    size_t count = 0;
    while (count < COUNT(keys) && pthread_key_create(&keys[count], NULL) == 0) count++;
    wj_error *error = try_call(&here, "f", 0, NULL);
    while (count > 0) pthread_key_delete(keys[--count]);
    expect_error(error, WJ_ERROR_RESOURCE, "keys for thread-specific data");
    assert_int_equal(call(&here, "f", 0), 7);
    close_world(&here);
}

static void threads_start_beside_large_thread_local_data(void **state) {
    (void)state;
    thread_local_data[0] = 1;
    world here;
    open_world(&here, CONFIG());
    add_instance(&here, "(module (func (export \"spin\") (param i32) (result i32) (loop (br 0)) unreachable))");
    expect_success(wj_store_set_timeout(here.store, 1000000));
    expect_trap(try_call(&here, "spin", 0, NULL), WJ_TRAP_TIMEOUT);
    close_world(&here);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lack_of_keys_passes), /* before any machine code has run */
        cmocka_unit_test(an_engine_outlives_a_lack_of_descriptors),
        cmocka_unit_test(each_tier_is_tried_again),
        cmocka_unit_test(a_running_loop_asks_again),
        cmocka_unit_test(code_needs_no_file),
        cmocka_unit_test(a_failure_to_map_names_the_limit),
        cmocka_unit_test(threads_start_beside_large_thread_local_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
