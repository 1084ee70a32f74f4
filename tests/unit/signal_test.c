/* wjit among a host's signals: handlers that run on the guest's stack, blocked signals, and a host's own SIGURG. */
#include "tests/runtime/support.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/time.h>

enum { MILLISECOND = 1000000, THREAD_STACK = 2 << 20 };

static const char guest[] =
    "(module (import \"host\" \"block\" (func $block)) (memory 1) (global $deepest (mut i32) (i32.const 0))"
    "(func $down (export \"down\") (param $left i32) (result i32)"
    "  (global.set $deepest (i32.add (global.get $deepest) (i32.const 1)))"
    /* At the level asked for, it waits for a handler to write to memory. The store might alias, and so keeps the load
       in the loop. */
    "  (if (i32.eqz (local.get $left)) (then (i32.store (i32.const 0) (i32.const 0))"
    "    (loop (i32.store8 (i32.load (i32.const 8)) (i32.const 0)) (br_if 0 (i32.eqz (i32.load (i32.const 0)))))))"
    "  (i32.eqz (call $down (i32.sub (local.get $left) (i32.const 1)))))"
    "(data (i32.const 8) \"\\10\")"
    "(func (export \"deepest\") (param i32) (result i32) (global.get $deepest))"
    "(func (export \"load\") (param i32) (result i32) (i32.load (local.get 0)))"
    "(func (export \"spin\") (param i32) (result i32) (loop (br 0)) unreachable)"
    "(func (export \"block\") (param i32) (result i32) call $block (i32.const 0)))";

static wj_error *block(void *data, wj_instance *caller, wj_slot *slots) {
    enum { PATIENCE_MS = 60000 };
    (void)data;
    (void)slots;
    wj_error *error = NULL;
    while (!error && poll(NULL, 0, PATIENCE_MS) < 0 && errno == EINTR) error = wj_check_interrupt(caller);
    return error;
}

static void open_guest(world *here, wj_config config) {
    open_world(here, config);
    expect_success(wj_define_function(here->store, "host", "block", ":", block, NULL));
    add_instance(here, guest);
}

static volatile uint8_t *volatile guest_memory;

/* It takes the room that docs/embedding.md promises, less the kernel's share. */
__attribute__((noinline)) static void use_stack(void) {
    volatile char room[80 << 10];
    for (size_t i = 0; i < sizeof room; i++) room[i] = 1;
}

/* It may also come while wjit handles the overflow, on an alternate stack whose size a sanitizer has chosen. */
static void release_guest(int number) {
    (void)number;
    stack_t alternate;
    if (sigaltstack(NULL, &alternate) != 0 || alternate.ss_flags & SS_ONSTACK) return;
    use_stack();
    guest_memory[0] = 1;
}

static void a_handler_has_room_on_the_deepest_stack(void **state) {
    (void)state;
    world here;
    open_guest(&here, CONFIG(.only = true, .only_tier = WJ_TIER1, .max_stack = 1 << 16));
    size_t size = 0;
    guest_memory = wj_instance_memory(here.instance, &size);
    expect_trap(try_call(&here, "down", -1, NULL), WJ_TRAP_STACK_OVERFLOW);
    int32_t deepest = call(&here, "deepest", 0);
    assert_int_equal(sigaction(SIGALRM, &(struct sigaction){.sa_handler = release_guest}, NULL), 0);
    assert_int_equal(setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL), 0);
    for (int32_t short_by = 1; short_by < 8; short_by++)
        expect_trap(try_call(&here, "down", deepest - short_by, NULL), WJ_TRAP_STACK_OVERFLOW);
    assert_int_equal(setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL), 0);
    close_world(&here);
}

static void expect_timeouts(world *here) {
    static const char *const endless[] = {"spin", "block"};
    for (size_t i = 0; i < COUNT(endless); i++) {
        expect_success(wj_store_set_timeout(here->store, 20 * (uint64_t)MILLISECOND));
        expect_trap(try_call(here, endless[i], 0, NULL), WJ_TRAP_TIMEOUT);
    }
    expect_success(wj_store_set_timeout(here->store, 0));
}

/* Each of them needs a signal in Tier1. Afterwards the mask must be as it was. */
static void expect_traps_with_signals_blocked(world *here) {
    sigset_t all, outside, before, after;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &outside);
    pthread_sigmask(SIG_BLOCK, NULL, &before);
    expect_trap(try_call(here, "load", WJ_PAGE_SIZE, NULL), WJ_TRAP_MEMORY_BOUNDS);
    expect_trap(try_call(here, "down", -1, NULL), WJ_TRAP_STACK_OVERFLOW);
    expect_timeouts(here);
    pthread_sigmask(SIG_SETMASK, &outside, &after);
    for (int number = 1; number < NSIG; number++)
        assert_int_equal(sigismember(&after, number), sigismember(&before, number));
}

static void *block_around_each_call(void *config) {
    world here;
    open_guest(&here, *(wj_config *)config);
    for (int round = 0; round < 2; round++) expect_traps_with_signals_blocked(&here);
    close_world(&here);
    return NULL;
}

static void a_thread_may_block_every_signal(void **state) {
    (void)state;
    for (wj_tier tier = WJ_TIER0; tier < WJ_TIER_COUNT; tier++)
        run_on_thread(THREAD_STACK, block_around_each_call,
                      &CONFIG(.only = true, .only_tier = tier, .max_stack = 1 << 16));
}

static void *block_after_the_first_call(void *config) {
    world here;
    open_guest(&here, *(wj_config *)config);
    assert_int_equal(call(&here, "load", 0), 0);
    expect_traps_with_signals_blocked(&here);
    close_world(&here);
    return NULL;
}

static void a_thread_that_blocks_only_sometimes_says_so(void **state) {
    (void)state;
    run_on_thread(THREAD_STACK, block_after_the_first_call,
                  &CONFIG(.only = true, .only_tier = WJ_TIER1, .max_stack = 1 << 16, .check_signal_mask = true));
}

static volatile sig_atomic_t urgent_signals;

static void count_urgent(int number) {
    (void)number;
    urgent_signals++;
}

static void a_hosts_sigurg_is_left_alone(void **state) {
    (void)state;
    wj_config config = CONFIG(.only = true, .only_tier = WJ_TIER1, .max_stack = 1 << 16);
    world here;
    open_guest(&here, config);
    expect_timeouts(&here); /* so the host's handler comes after wjit's */
    struct sigaction action = {.sa_handler = count_urgent, .sa_flags = SA_RESTART};
    assert_int_equal(sigaction(SIGURG, &action, NULL), 0);
    expect_timeouts(&here);
    close_world(&here);
    run_on_thread(THREAD_STACK, block_around_each_call, &config);

    assert_int_equal(sigaction(SIGURG, NULL, &action), 0);
    assert_true(action.sa_handler == count_urgent && action.sa_flags & SA_RESTART);
    assert_int_equal(urgent_signals, 0);
}

static void with_no_signal_to_spare_sigurg_is_shared(void **state) {
    (void)state;
    struct sigaction action = {.sa_handler = count_urgent};
    assert_int_equal(sigaction(SIGURG, &action, NULL), 0);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++) sigaction(number, &action, NULL);
    world here;
    open_guest(&here, ONLY(WJ_TIER1));
    expect_timeouts(&here);
    close_world(&here);
    assert_int_equal(urgent_signals, 0);
    raise(SIGURG);
    assert_int_equal(urgent_signals, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_handler_has_room_on_the_deepest_stack),
        cmocka_unit_test(a_thread_may_block_every_signal),
        cmocka_unit_test(a_thread_that_blocks_only_sometimes_says_so),
        cmocka_unit_test(a_hosts_sigurg_is_left_alone),
        cmocka_unit_test(with_no_signal_to_spare_sigurg_is_shared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
