/* The services for a backend that wraps another, edits IR, or keeps state for a run. */
#include "tests/runtime/support.h"

#include <wjit/edit.h>
#include <wjit/helpers.h>

enum {
    EVERY_ABILITY = WJ_CAN_COUNT_CALLS | WJ_CAN_COUNT_LOOPS | WJ_CAN_PROFILE | WJ_CAN_ENTER_LOOPS | WJ_CAN_DROP_IR |
                    WJ_CAN_ADD_ENTRIES
};

static const char GUEST[] =
    "(memory 1) (func $put (param i32) (i32.store8 (local.get 0) (i32.const 1)))"
    "(func $f (export \"f\") (param i32) (result i32) (local i32)"
    "  (loop (call $put (local.get 1))"
    "    (br_if 0 (i32.lt_u (local.tee 1 (i32.add (local.get 1) (i32.const 1))) (local.get 0))))"
    "  (local.get 1))";

static wj_backend *fill_wrapper(const char *wraps, uint32_t abilities, bool (*compile)(wj_request *request)) {
    wj_backend *table = fill_blank(abilities, compile);
    table->wraps = wraps;
    table->release = NULL;
    return table;
}

static bool pass_on(wj_request *request) { return request->host->delegate(request, request->ir); }

static void a_wrapper_that_edits_nothing_goes_through_the_tiers(void **state) {
    (void)state;
    fill_wrapper(WJ_STOCK_BACKEND, EVERY_ABILITY, pass_on);
    world here;
    open_world(&here, CONFIG(.backends = {BLANK_PATH, BLANK_PATH, BLANK_PATH}, .sync_compile = true, .verify = true,
                             .backend_options = (const char *[]){"x64.registers=few", NULL}));
    add_instance(&here, GUEST);
    assert_int_equal(call(&here, "f", 5000), 5000);
    expect_log(&here, "f:0 put:0 put:1 put:2 f:1@ f:2@");
    close_world(&here);
}

/* ---- A watchpoint on stores. */

static const wj_host *host;
static uint64_t stores;

static wj_status watch(wj_hook *hook, wj_thread *thread, wj_instance *instance, uint64_t address) {
    (void)hook, (void)instance;
    stores++;
    return address == 100 ? host->trap_with_message(thread, "a store at 100\033") : WJ_RETURNED;
}

static void watch_stores(wj_editor *editor, void *data) {
    static wj_hook hook = {watch};
    const wj_inst *next = &editor->source->insts[editor->next];
    (void)data;
    if (wj_op_family(next->op) != WJ_FAMILY_STORE) return;
    wj_value address = wj_edit_value(editor, next->args[0]);
    wj_edit_hook(editor, &hook, wj_edit_add(editor, WJ_OP_I64_EXTEND_I32_U, WJ_I64, address, WJ_NONE));
}

static wj_edit_visitor visitor;

static bool edit(wj_request *request) {
    wj_arena arena = {0};
    host = request->host;
    wj_ir edited = wj_edit(&arena, request->ir, visitor, NULL);
    bool compiled = host->delegate(request, &edited);
    wj_arena_free(&arena);
    return compiled;
}

static void edited_ir_calls_its_hook_which_can_trap_in_its_own_words(void **state) {
    (void)state;
    static const char *const wrapped[] = {"interp", "x64", WJIT_BUILD_DIR "/examples/reference.so"};
    visitor = watch_stores;
    for (size_t i = 0; i < COUNT(wrapped); i++) {
        fill_wrapper(wrapped[i], WJ_CAN_DROP_IR, edit);
        world here;
        open_world(&here, CONFIG(.backends[WJ_TIER1] = BLANK_PATH, .only = true, .only_tier = WJ_TIER1));
        add_instance(&here, GUEST);
        stores = 0;
        assert_int_equal(call(&here, "f", 100), 100);
        assert_int_equal(stores, 100);
        wj_error *error = try_call(&here, "f", 200, NULL);
        assert_int_equal(wj_error_trap(error), WJ_TRAP_HOST);
        expect_trace(error, "put f");
        assert_null(strchr(wj_error_message(error), '\033'));
        expect_error(error, WJ_ERROR_TRAP, "a store at 100");
        assert_int_equal(here.instance->memory->base[100], 0);
        close_world(&here);
    }
}

static void edited_code_never_leaves_at_a_loop_and_is_not_entered_at_one(void **state) {
    (void)state;
    visitor = watch_stores;
    for (wj_tier tier = WJ_TIER0; tier <= WJ_TIER1; tier += WJ_TIER1) {
        fill_wrapper(WJ_STOCK_BACKEND, EVERY_ABILITY, edit);
        wj_config config = CONFIG(.osr_threshold = 5, .call_threshold = 1000, .sync_compile = true);
        config.backends[tier] = BLANK_PATH;
        world here;
        open_world(&here, config);
        add_instance(&here, GUEST);
        assert_int_equal(call(&here, "f", 50), 50);
        expect_log(&here, tier == WJ_TIER0 ? "f:0 put:0" : "f:0 put:0 f:1@ f:2@!");
        if (tier == WJ_TIER1) assert_string_equal(here.declined, "the code for a loop cannot be edited");
        close_world(&here);
    }
}

static void add_wrong_types(wj_editor *editor, void *data) {
    (void)data;
    wj_edit_add(editor, WJ_OP_I32_EQZ, WJ_I32, wj_edit_constant(editor, WJ_F64, 0), WJ_NONE);
}

static void expect_decline(const char *reason) {
    world here;
    open_world(&here, CONFIG(.backends = {BLANK_PATH}, .only = true));
    add_instance(&here, GUEST);
    expect_error(try_call(&here, "f", 1, NULL), WJ_ERROR_PLUGIN, reason);
    close_world(&here);
}

static bool decline_by_a_copy(wj_request *request) {
    wj_request *copy = malloc(sizeof *copy);
    *copy = *request;
    assert_null(copy->host->option(copy, "none"));
    assert_null(copy->host->function_profile(copy, 0));
    assert_non_null(copy->host->function_ir(copy, 0));
    copy->host->decline(copy, copy->host->function_name(copy, 0));
    free(copy);
    return false;
}

static void a_mistake_is_a_decline_and_a_copied_request_works(void **state) {
    (void)state;
    visitor = add_wrong_types;
    fill_wrapper("x64", 0, edit);
    expect_decline("bad IR in function 1");
    fill_wrapper(NULL, 0, pass_on);
    expect_decline("wraps no backend");
    fill_wrapper(NULL, 0, decline_by_a_copy);
    expect_decline("in Tier0: put");
}

static void expect_refusal(wj_config config, const char *reason) {
    wj_engine *engine = NULL;
    expect_error(wj_engine_new(&config, &engine), WJ_ERROR_PLUGIN, reason);
}

static void what_cannot_be_wrapped_is_refused_at_the_start(void **state) {
    (void)state;
    fill_wrapper("missing", 0, pass_on);
    expect_refusal(CONFIG(.backends = {BLANK_PATH}), "filled-in cannot have the one that it wraps");
    fill_wrapper("x64", 0, pass_on);
    expect_refusal(CONFIG(.backends[WJ_TIER_INSTRUMENTED] = BLANK_PATH), "x64 cannot fill Instrumented Tier0");
    fill_wrapper(BLANK_PATH, 0, pass_on);
    expect_refusal(CONFIG(.backends = {BLANK_PATH}), "wraps another");
}

/* ---- State. */

static char events[16];
static const char *start_failure, *finish_failure;

static void note(char event) { events[strlen(events)] = event; }

static const char *start(const char *const *options, void **state) {
    note('s');
    assert_null(wj_find_option(options, "none"));
    *state = events;
    return start_failure;
}

static bool compile_with_state(wj_request *request) {
    assert_ptr_equal(request->state, events);
    note('c');
    return interpret(request);
}

static const char *finish(void *state) {
    assert_ptr_equal(state, events);
    note('f');
    return finish_failure;
}

static void stop(void *state) { note(state == events ? 'x' : '?'); }

static void expect_events(const char *expected) {
    assert_string_equal(events, expected);
    memset(events, 0, sizeof events);
}

static void a_backend_starts_finishes_and_stops_once_for_an_engine(void **state) {
    (void)state;
    wj_backend *table = fill_blank(0, compile_with_state);
    table->start = start;
    table->finish = finish;
    table->stop = stop;
    wj_config config = CONFIG(.backends = {BLANK_PATH, BLANK_PATH, BLANK_PATH});
    world here;
    open_world(&here, config);
    add_instance(&here, GUEST);
    call(&here, "f", 1);
    close_world(&here);
    expect_events("sccfx");

    finish_failure = "the disk is full";
    open_world(&here, config);
    expect_error(wj_engine_finish(here.engine), WJ_ERROR_PLUGIN, "filled-in cannot finish: the disk is full");
    expect_success(wj_engine_finish(here.engine));
    close_world(&here);
    expect_events("sfx");

    expect_refusal(CONFIG(.backends = {BLANK_PATH, "missing"}), "missing");
    expect_events("sx");
    start_failure = "no luck";
    expect_refusal(config, "filled-in cannot start: no luck");
    expect_events("s");

    table->size = offsetof(wj_backend, resume);
    table->wraps = "missing";
    open_world(&here, config);
    close_world(&here);
    expect_events("");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrapper_that_edits_nothing_goes_through_the_tiers),
        cmocka_unit_test(edited_ir_calls_its_hook_which_can_trap_in_its_own_words),
        cmocka_unit_test(edited_code_never_leaves_at_a_loop_and_is_not_entered_at_one),
        cmocka_unit_test(a_mistake_is_a_decline_and_a_copied_request_works),
        cmocka_unit_test(what_cannot_be_wrapped_is_refused_at_the_start),
        cmocka_unit_test(a_backend_starts_finishes_and_stops_once_for_an_engine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
