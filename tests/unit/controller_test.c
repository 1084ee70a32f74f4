/* When functions and loops change tier. The interpreter stands in for Tier1, so that only the controller is tested. */
#include "tests/runtime/support.h"

#include <semaphore.h>
#include <unistd.h>

enum { COUNTS = WJ_CAN_COUNT_CALLS | WJ_CAN_COUNT_LOOPS, EVERYTHING = COUNTS | WJ_CAN_ENTER_LOOPS };

#define NOPS_8 " nop nop nop nop nop nop nop nop"
#define NOPS_64 NOPS_8 NOPS_8 NOPS_8 NOPS_8 NOPS_8 NOPS_8 NOPS_8 NOPS_8
#define LARGE NOPS_64 NOPS_64 NOPS_64 NOPS_64 /* too large to compile in place */

/* Returns the sum of 1 to n, and takes n - 1 back edges. */
#define SUM(name, padding)                                                                                             \
    "(func (export \"" name "\") (param i32) (result i32) (local i32)" padding                                         \
    "  (loop (local.set 1 (i32.add (local.get 1) (local.get 0)))"                                                      \
    "    (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))) local.get 1)"

static void open_tiers(world *here, wj_config config, const char *text) {
    if (!config.backends[WJ_TIER1]) config.backends[WJ_TIER1] = "interp";
    open_world(here, config);
    add_instance(here, text);
}

static void repeat(world *here, const char *name, int times) {
    for (int i = 0; i < times; i++) assert_int_equal(call(here, name, 1), 1);
}

static void calls_promote_at_exact_counts(void **state) {
    (void)state;
    static const uint32_t thresholds[] = {0, 1, 2, 7};
    for (size_t i = 0; i < COUNT(thresholds); i++) {
        int threshold = thresholds[i] ? (int)thresholds[i] : 30;
        world here;
        open_tiers(&here, CONFIG(.call_threshold = thresholds[i]), "(module" SUM("f", "") ")");
        expect_log(&here, "");
        repeat(&here, "f", threshold);
        expect_log(&here, "f:0");
        repeat(&here, "f", 1);
        expect_log(&here, "f:1");
        repeat(&here, "f", threshold - 1);
        expect_log(&here, "");
        repeat(&here, "f", 1);
        expect_log(&here, "f:2");
        char cause[32];
        snprintf(cause, sizeof cause, "call %d", 2 * threshold + 1);
        assert_string_equal(here.cause, cause);
        repeat(&here, "f", 200);
        expect_log(&here, "");
        close_world(&here);
    }
}

static void without_pgo_call_31_asks_for_tier1(void **state) {
    (void)state;
    world here;
    open_tiers(&here, CONFIG(.no_pgo = true), "(module" SUM("f", "") SUM("g", "") ")");
    repeat(&here, "f", 30);
    expect_log(&here, "f:0");
    repeat(&here, "f", 1);
    expect_log(&here, "f:2");
    assert_int_equal(call(&here, "g", 5000), 12502500);
    expect_log(&here, "g:0 g:2@");
    close_world(&here);
}

static void only_keeps_a_function_in_one_tier(void **state) {
    (void)state;
    static const char *const logs[] = {"f:0", "f:1", "f:2"};
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++) {
        world here;
        open_tiers(&here, CONFIG(.only = true, .only_tier = tier), "(module" SUM("f", "") ")");
        repeat(&here, "f", 100);
        assert_int_equal(call(&here, "f", 5000), 12502500);
        expect_log(&here, logs[tier]);
        close_world(&here);
    }
}

static void loops_promote_at_exact_counts(void **state) {
    (void)state;
    static const struct {
        int back_edges;
        const char *first_call, *next_call;
    } cases[] = {{10, "f:0", ""}, {11, "f:0 f:1@", "f:1"}, {21, "f:0 f:1@", "f:1"}, {22, "f:0 f:1@ f:2@", "f:2"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        world here;
        open_tiers(&here, CONFIG(.osr_threshold = 10, .verify = true), "(module" SUM("f", "") ")");
        int last = cases[i].back_edges + 1;
        assert_int_equal(call(&here, "f", last), last * (last + 1) / 2);
        expect_log(&here, cases[i].first_call);
        repeat(&here, "f", 1);
        expect_log(&here, cases[i].next_call);
        close_world(&here);
    }
}

static void frames_share_a_variant(void **state) {
    (void)state;
    world here;
    open_tiers(&here, CONFIG(.osr_threshold = 10, .sync_compile = true),
               "(module (func $f (export \"f\") (param i32) (result i32) (local i32 i32)"
               "  (if (local.get 0) (then (local.set 1 (call $f (i32.sub (local.get 0) (i32.const 1))))))"
               "  (loop (br_if 0 (i32.lt_u (local.tee 2 (i32.add (local.get 2) (i32.const 1))) (i32.const 100))))"
               "  (i32.add (local.get 1) (local.get 2))))");
    assert_int_equal(call(&here, "f", 9), 1000);
    expect_log(&here, "f:0 f:1@ f:2@");
    close_world(&here);
}

static bool refuse(wj_request *request) { return request->host->decline(request, "not \x1b today"); }

static void each_tier_has_its_answer_to_a_decline(void **state) {
    (void)state;
    static const char *const by_calls[] = {"f:0! f:0 f:1 f:2", "f:0 f:1! f:2", "f:0 f:1 f:2!"};
    static const char *const by_loops[] = {"g:0! g:0 g:1@ g:2@", "g:0 g:1@! g:2@", "g:0 g:1@ g:2@!"};
    fill_blank(EVERYTHING, refuse);
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++) {
        wj_config config = CONFIG();
        config.backends[tier] = BLANK_PATH;
        world here;
        open_tiers(&here, config, "(module" SUM("f", "") SUM("g", "") ")");
        repeat(&here, "f", 500);
        expect_log(&here, by_calls[tier]);
        assert_int_equal(call(&here, "g", 10000), 50005000);
        expect_log(&here, by_loops[tier]);
        close_world(&here);

        config.only = true;
        config.only_tier = tier;
        open_tiers(&here, config, "(module" SUM("f", "") ")");
        expect_error(try_call(&here, "f", 1, NULL), WJ_ERROR_PLUGIN, "declined test:f");
        assert_string_equal(here.declined, "not \\x1b today");
        close_world(&here);
    }
}

static void verify_makes_a_tier1_decline_an_error(void **state) {
    (void)state;
    fill_blank(EVERYTHING, refuse);
    world here;
    open_tiers(&here, CONFIG(.verify = true, .backends[WJ_TIER1] = BLANK_PATH),
               "(module" SUM("f", "") SUM("g", "") SUM("h", LARGE) ")");
    repeat(&here, "f", 60);
    expect_error(try_call(&here, "f", 1, NULL), WJ_ERROR_PLUGIN, "declined test:f in Tier1");
    expect_error(try_call(&here, "g", 5000, NULL), WJ_ERROR_PLUGIN, "declined a loop of test:g in Tier1");
    repeat(&here, "h", 60);
    wj_error *error = NULL;
    for (int i = 0; !error && i < 60000; i++, usleep(1000)) error = try_call(&here, "h", 1, NULL);
    expect_error(error, WJ_ERROR_PLUGIN, "declined test:h in Tier1");
    close_world(&here);
}

static uint32_t flags_seen;

static bool note_flags(wj_request *request) {
    flags_seen |= request->flags;
    return interpret(request);
}

static void a_backend_is_asked_only_for_what_it_can_do(void **state) {
    (void)state;
    static const struct {
        wj_tier tier;
        uint32_t abilities, flags;
        const char *log;
    } cases[] = {
        {WJ_TIER0, 0, 0, "f:0"},
        {WJ_TIER0, WJ_CAN_COUNT_CALLS, WJ_REQUEST_COUNT_CALLS, "f:0 f:1 f:2"},
        {WJ_TIER0, WJ_CAN_COUNT_LOOPS, WJ_REQUEST_COUNT_LOOPS, "f:0 f:1@ f:2@"},
        {WJ_TIER_INSTRUMENTED, WJ_CAN_ENTER_LOOPS, WJ_REQUEST_LOOP_VARIANT, "f:0 f:1@ f:1"},
        {WJ_TIER_INSTRUMENTED, COUNTS, 0, "f:0 f:2@ f:2"},
        {WJ_TIER1, COUNTS, 0, "f:0 f:1@ f:2"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        fill_blank(cases[i].abilities, note_flags);
        flags_seen = 0;
        wj_config config = CONFIG();
        config.backends[cases[i].tier] = BLANK_PATH;
        world here;
        open_tiers(&here, config, "(module" SUM("f", "") ")");
        assert_int_equal(call(&here, "f", 10000), 50005000);
        repeat(&here, "f", 100);
        expect_log(&here, cases[i].log);
        assert_int_equal(flags_seen & ~WJ_REQUEST_NOTES, cases[i].flags);
        close_world(&here);
    }
}

static void only_a_large_function_goes_to_the_background(void **state) {
    (void)state;
    for (int sync = 0; sync < 2; sync++) {
        world here;
        open_tiers(&here, CONFIG(.sync_compile = sync), "(module" SUM("small", "") SUM("large", LARGE) ")");
        repeat(&here, "small", 61);
        assert_true(pthread_equal(here.compiler, pthread_self()));
        repeat(&here, "large", 61);
        wait_for_log(&here, "large:2");
        assert_int_equal(pthread_equal(here.compiler, pthread_self()) != 0, sync);
        assert_int_equal(wj_instance_func(here.instance, "large")->function->code->tier, WJ_TIER1);
        close_world(&here);
    }
}

static sem_t entered, released;
static bool was_cancelled;

/* Holds up the background thread in function 0, until it is released or cancelled. */
static bool block_on_first(wj_request *request) {
    if (request->ir->function != 0) return interpret(request);
    sem_post(&entered);
    while (sem_trywait(&released) != 0) {
        was_cancelled = __atomic_load_n(request->cancelled, __ATOMIC_RELAXED);
        if (was_cancelled) return false;
        usleep(100);
    }
    return interpret(request);
}

static void open_blocked(world *here) {
    sem_init(&entered, 0, 0);
    sem_init(&released, 0, 0);
    fill_blank(EVERYTHING, block_on_first);
    open_tiers(here, CONFIG(.no_pgo = true, .backends[WJ_TIER1] = BLANK_PATH),
               "(module" SUM("first", LARGE) SUM("warm", LARGE) SUM("hot", LARGE) SUM("hottest", LARGE) ")");
    repeat(here, "first", 31);
    sem_wait(&entered);
    expect_log(here, "first:0");
}

static void the_hottest_job_goes_first(void **state) {
    (void)state;
    world here;
    open_blocked(&here);
    repeat(&here, "warm", 31);
    repeat(&here, "hottest", 31);
    repeat(&here, "hot", 200);
    repeat(&here, "hottest", 2000);
    expect_log(&here, "warm:0 hottest:0 hot:0");
    sem_post(&released);
    wait_for_log(&here, "warm:2");
    expect_log(&here, "first:2 hottest:2 hot:2 warm:2");
    close_world(&here);
}

static void a_variant_that_nobody_awaits_is_dropped(void **state) {
    (void)state;
    world here;
    open_blocked(&here);
    assert_int_equal(call(&here, "hot", 5000), 12502500);
    repeat(&here, "warm", 31);
    usleep(50000);
    sem_post(&released);
    wait_for_log(&here, "warm:2");
    expect_log(&here, "hot:0 warm:0 first:2 warm:2");
    close_world(&here);
}

static wj_error *variant_has_come(void *data, wj_instance *caller, wj_slot *slots) {
    (void)caller;
    world *here = data;
    pthread_mutex_lock(&here->lock);
    slots[0].i32 = strstr(here->log, "f:2@") != NULL;
    pthread_mutex_unlock(&here->lock);
    return NULL;
}

static void a_loop_runs_on_until_its_variant_comes(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG(.backends[WJ_TIER1] = "interp"));
    expect_success(wj_define_function(here.store, "host", "done", ":i", variant_has_come, &here));
    expect_success(wj_store_set_timeout(here.store, 60000000000));
    add_instance(&here, "(module (import \"host\" \"done\" (func (result i32)))"
                        "(func (export \"f\") (param i32) (result i32)" LARGE
                        "  (loop (br_if 0 (i32.eqz (call 0)))) local.get 0))");
    assert_int_equal(call(&here, "f", 5), 5);
    expect_log(&here, "f:0 f:1@ f:2@");
    close_world(&here);
}

static void freeing_a_module_cancels_its_jobs(void **state) {
    (void)state;
    world here;
    open_blocked(&here);
    repeat(&here, "warm", 31);
    close_world(&here);
    assert_true(was_cancelled);
    expect_log(&here, "warm:0");
}

static void silence_ends_the_callbacks(void **state) {
    (void)state;
    world here;
    open_tiers(&here, CONFIG(), "(module" SUM("f", "") ")");
    repeat(&here, "f", 1);
    wj_engine_silence(here.engine);
    repeat(&here, "f", 100);
    expect_log(&here, "f:0");
    close_world(&here);
}

static bool chatter(wj_request *request) {
    const wj_host *host = request->host;
    host->note(request, host->option(request, "test.colour"));
    host->note(request, host->option(request, "test") ? "a prefix matched" : "no such option");
    host->note(request, host->verify_ir(request, host->function_ir(request, 1)) ? "ill formed" : "well formed");
    host->note(request, host->function_ir(request, 2) ? "an extra function" : "two functions");
    return interpret(request);
}

static void add_dump(void *data, const char *text) {
    world *here = data;
    size_t used = strlen(here->log);
    snprintf(here->log + used, sizeof here->log - used, "[%.*s]", (int)strcspn(text, "\n"), text);
}

static void options_notes_and_dumps_reach_their_readers(void **state) {
    (void)state;
    static const char *const options[] = {"test.colour=red", "test.colour=blue", NULL};
    static const char *const spellings[] = {"g", "$g", "1"};
    static const char *const listed[] = {"test.colour", NULL};
    fill_blank(0, chatter)->options = listed;
    for (size_t i = 0; i < COUNT(spellings); i++) {
        world here;
        open_tiers(&here,
                   CONFIG(.only = true, .only_tier = WJ_TIER1, .backends[WJ_TIER1] = BLANK_PATH,
                          .backend_options = options, .dump_ir = true, .dump_function = spellings[i],
                          .on_dump = add_dump),
                   "(module" SUM("f", "") SUM("g", "") ")");
        repeat(&here, "f", 1);
        repeat(&here, "g", 1);
        expect_log(&here, "f:2[;; test:g, before optimization] g:2");
        assert_string_equal(here.notes, "blue; no such option; well formed; two functions");
        close_world(&here);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_promote_at_exact_counts),
        cmocka_unit_test(without_pgo_call_31_asks_for_tier1),
        cmocka_unit_test(only_keeps_a_function_in_one_tier),
        cmocka_unit_test(loops_promote_at_exact_counts),
        cmocka_unit_test(frames_share_a_variant),
        cmocka_unit_test(each_tier_has_its_answer_to_a_decline),
        cmocka_unit_test(verify_makes_a_tier1_decline_an_error),
        cmocka_unit_test(a_backend_is_asked_only_for_what_it_can_do),
        cmocka_unit_test(only_a_large_function_goes_to_the_background),
        cmocka_unit_test(the_hottest_job_goes_first),
        cmocka_unit_test(a_variant_that_nobody_awaits_is_dropped),
        cmocka_unit_test(a_loop_runs_on_until_its_variant_comes),
        cmocka_unit_test(freeing_a_module_cancels_its_jobs),
        cmocka_unit_test(silence_ends_the_callbacks),
        cmocka_unit_test(options_notes_and_dumps_reach_their_readers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
