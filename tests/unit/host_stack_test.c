/* Which stack the host's callbacks run on, and from which they may call back in. */
#include "tests/runtime/support.h"

#include <ucontext.h>

enum { KIB = 1 << 10, PROMISED = 512 * KIB };

typedef struct probe {
    world here;
    uintptr_t own_start, own_end; /* the stack of the thread, as the C library sees it */
    int on_own, elsewhere;        /* calls of the host function */
    size_t least_free;            /* on the thread's own stack */
} probe;

static void note_stack(probe *p) {
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    bool is_own = frame >= p->own_start && frame < p->own_end;
    ++*(is_own ? &p->on_own : &p->elsewhere);
    if (is_own && frame - p->own_start < p->least_free) p->least_free = frame - p->own_start;
}

/* Calls back in as many times as its argument says. */
static wj_error *descend(void *data, wj_instance *caller, wj_slot *slots) {
    (void)caller;
    probe *p = data;
    note_stack(p);
    return slots[0].i32 ? try_call(&p->here, "f", (int32_t)slots[0].i32 - 1, (int32_t *)&slots[0].i32) : NULL;
}

static void find_own_stack(probe *p) {
    pthread_attr_t attributes;
    void *start = NULL;
    size_t size = 0;
    assert_int_equal(pthread_getattr_np(pthread_self(), &attributes), 0);
    assert_int_equal(pthread_attr_getstack(&attributes, &start, &size), 0);
    pthread_attr_destroy(&attributes);
    *p = (probe){.own_start = (uintptr_t)start, .own_end = (uintptr_t)start + size, .least_free = SIZE_MAX};
}

static void open_probe(probe *p, wj_config config, wj_host_function function) {
    find_own_stack(p);
    open_world(&p->here, config);
    expect_success(wj_define_function(p->here.store, "host", "h", "i:i", function, p));
    add_instance(&p->here, "(module (import \"host\" \"h\" (func $h (param i32) (result i32)))"
                           "(func (export \"f\") (param i32) (result i32)"
                           "  (i32.add (call $h (local.get 0)) (i32.const 1))))");
}

static void *stay_on_own_stack(void *config) {
    probe p;
    open_probe(&p, *(wj_config *)config, descend);
    assert_int_equal(call(&p.here, "f", 9), 10);
    assert_int_equal(p.on_own, 10);
    close_world(&p.here);
    return NULL;
}

static void host_functions_run_on_their_threads_stack(void **state) {
    (void)state;
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++) {
        stay_on_own_stack(&ONLY(tier));
        run_on_thread(2 * (size_t)PROMISED, stay_on_own_stack, &ONLY(tier));
    }
    run_on_thread(PROMISED / 2, stay_on_own_stack, &CONFIG(.host_stack = PROMISED / 4));
}

static void *recurse_without_end(void *data) {
    enum { WJITS_OWN_FRAMES = 8 * KIB };
    (void)data;
    probe p;
    open_probe(&p, CONFIG(.max_stack = 32 * KIB * KIB), descend);
    expect_trap(try_call(&p.here, "f", -1, NULL), WJ_TRAP_STACK_OVERFLOW);
    assert_true(p.on_own > 0 && p.least_free > PROMISED - WJITS_OWN_FRAMES);
    close_world(&p.here);
    return NULL;
}

static void *leave_a_small_stack_alone(void *data) {
    (void)data;
    probe p;
    open_probe(&p, CONFIG(), descend);
    assert_int_equal(call(&p.here, "f", 9), 10);
    assert_int_equal(p.elsewhere, 10);
    close_world(&p.here);
    return NULL;
}

static void a_thread_with_too_little_stack_uses_the_guests(void **state) {
    (void)state;
    recurse_without_end(NULL);
    run_on_thread(2 * (size_t)PROMISED, recurse_without_end, NULL);
    run_on_thread(PROMISED / 2, leave_a_small_stack_alone, NULL);
}

static void note_compilation(void *data, const wj_compile_event *event) {
    (void)event;
    note_stack(data);
}

static void note_dump(void *data, const char *text) {
    (void)text;
    note_stack(data);
}

static void the_configs_callbacks_do_likewise(void **state) {
    (void)state;
    probe p;
    find_own_stack(&p);
    expect_success(wj_engine_new(&CONFIG(.only = true, .only_tier = WJ_TIER1, .dump_ir = true,
                                         .on_compile = note_compilation, .on_dump = note_dump, .callback_data = &p),
                                 &p.here.engine));
    expect_success(wj_store_new(p.here.engine, &p.here.store));
    add_instance(&p.here, "(module (func $start) (start $start))");
    assert_true(p.on_own >= 2 && p.elsewhere == 0);
    close_world(&p.here);
}

static probe *coroutines_probe;
static wj_error *coroutines_error;

static void coroutine(void) { coroutines_error = try_call(&coroutines_probe->here, "f", 0, NULL); }

static wj_error *call_from_coroutine(void *data, wj_instance *caller, wj_slot *slots) {
    (void)caller;
    (void)slots;
    static char stack[128 * KIB];
    ucontext_t back, context;
    assert_int_equal(getcontext(&context), 0);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    context.uc_link = &back;
    makecontext(&context, coroutine, 0);
    coroutines_probe = data;
    assert_int_equal(swapcontext(&back, &context), 0);
    return coroutines_error;
}

static void a_coroutine_may_call_but_not_call_back(void **state) {
    (void)state;
    if (sanitizer_prevents(SANITIZED, "a sanitizer cannot follow swapcontext")) skip();
    probe p;
    open_probe(&p, CONFIG(), descend);
    expect_success(call_from_coroutine(&p, NULL, NULL));
    assert_int_equal(p.elsewhere, 1);
    close_world(&p.here);

    open_probe(&p, CONFIG(), call_from_coroutine);
    expect_error(try_call(&p.here, "f", 0, NULL), WJ_ERROR_USAGE, "only from the stack that it was given");
    close_world(&p.here);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(host_functions_run_on_their_threads_stack),
        cmocka_unit_test(a_thread_with_too_little_stack_uses_the_guests),
        cmocka_unit_test(the_configs_callbacks_do_likewise),
        cmocka_unit_test(a_coroutine_may_call_but_not_call_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
