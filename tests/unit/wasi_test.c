/* WASI as a program that embeds wjit sees it. tests/cli/test_wasi_*.py test its functions. */
#include "tests/runtime/support.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 256 };

#define IMPORT(name, type) "(import \"wasi_snapshot_preview1\" \"" name "\" (func $" name " " type "))"

static const char GUEST[] = "(module"                                   //
    IMPORT("args_sizes_get", "(param i32 i32) (result i32)")            //
    IMPORT("fd_close", "(param i32) (result i32)")                      //
    IMPORT("fd_read", "(param i32 i32 i32 i32) (result i32)")           //
    IMPORT("fd_write", "(param i32 i32 i32 i32) (result i32)")          //
    IMPORT("poll_oneoff", "(param i32 i32 i32 i32) (result i32)")       //
    IMPORT("proc_exit", "(param i32)")                                  //
    IMPORT("sock_recv", "(param i32 i32 i32 i32 i32 i32) (result i32)") //
    "(memory (export \"memory\") 1)"
    "(data (i32.const 0) \"\\00\\01\\00\\00\\01\")" /* an iovec of one byte */
    "(data (i32.const 95) \"\\7f\")"                /* at 64, a subscription to a time that is centuries away */
    "(export \"close\" (func $fd_close))"
    "(func (export \"_start\")"
    "  (drop (call $args_sizes_get (i32.const 8) (i32.const 12))) (call $proc_exit (i32.load (i32.const 8))))"
    "(func (export \"read\") (param i32) (result i32)"
    "  (call $fd_read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 8)))"
    "(func (export \"write\") (param i32) (result i32)"
    "  (call $fd_write (local.get 0) (i32.const 0) (i32.const 1) (i32.const 8)))"
    "(func (export \"receive\") (param i32) (result i32)"
    "  (call $sock_recv (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 0) (i32.const 8) (i32.const 12)))"
    "(func (export \"sleep\") (param i32) (result i32)"
    "  (call $poll_oneoff (i32.const 64) (i32.const 128) (i32.const 1) (i32.const 8))))";

static void open_guest(world *here, const wj_environment *environment) {
    open_world(here, CONFIG());
    expect_success(wj_define_plugin(here->store, "wasi", environment));
    add_instance(here, GUEST);
}

static int count_descriptors(void) {
    int count = 0;
    for (int number = 0; number < MOST_DESCRIPTORS; number++) count += fcntl(number, F_GETFD) >= 0;
    return count;
}

static void a_command_runs_from_start_and_its_exit_is_an_error(void **state) {
    (void)state;
    static const char *const arguments[] = {"program", "one", "two"};
    world here;
    open_guest(&here, &(wj_environment){.size = sizeof(wj_environment), .argument_count = 3, .arguments = arguments});
    wj_error *error = wj_call(wj_instance_func(here.instance, "_start"), NULL, 0, NULL, 0);
    assert_int_equal(wj_error_exit_status(error), 3);
    expect_error(error, WJ_ERROR_EXIT, "status 3");
    close_world(&here);
}

static void a_store_takes_its_own_descriptors_with_it_and_no_others(void **state) {
    (void)state;
    int before = count_descriptors();
    world here;
    open_guest(&here, &(wj_environment){.size = sizeof(wj_environment),
                                        .directory_count = 1,
                                        .directories = &(wj_directory){WJIT_BUILD_DIR, "/", true}});
    assert_int_equal(call(&here, "close", STDERR_FILENO), 0);
    assert_true(count_descriptors() > before);
    close_world(&here);
    assert_int_equal(count_descriptors(), before);
}

static void *interrupt_soon(void *store) {
    usleep(10000);
    wj_store_interrupt(store);
    return NULL;
}

static void an_interrupt_breaks_a_blocked_call(void **state) {
    (void)state;
    static const char *const blocking[] = {"read", "receive", "sleep"};
    int ends[2], input = dup(STDIN_FILENO);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    dup2(ends[0], STDIN_FILENO);
    world here;
    open_guest(&here, NULL);
    for (size_t i = 0; i < COUNT(blocking); i++) {
        pthread_t other;
        assert_int_equal(pthread_create(&other, NULL, interrupt_soon, here.store), 0);
        expect_trap(try_call(&here, blocking[i], 0, NULL), WJ_TRAP_INTERRUPTED);
        pthread_join(other, NULL);
    }
    assert_int_equal(write(ends[1], "x", 1), 1);
    assert_int_equal(call(&here, "read", 0), 0);
    close_world(&here);
    dup2(input, STDIN_FILENO);
    close(input);
    close(ends[0]);
    close(ends[1]);
}

/* Has the guest write to a file while none may grow. */
static int32_t write_past_the_limit(void) {
    FILE *file = tmpfile();
    int errors = dup(STDERR_FILENO);
    dup2(fileno(file), STDERR_FILENO);
    world here;
    open_guest(&here, NULL);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, usual.rlim_max});
    int32_t outcome = 0;
    wj_error *error = try_call(&here, "write", STDERR_FILENO, &outcome);
    setrlimit(RLIMIT_FSIZE, &usual);
    dup2(errors, STDERR_FILENO);
    close(errors);
    fclose(file);
    expect_success(error);
    close_world(&here);
    return outcome;
}

static void the_host_keeps_its_own_sigxfsz_and_gets_none_from_the_guest(void **state) {
    (void)state;
    enum { WASI_EFBIG = 22 };
    const struct timespec at_once = {0};
    sigset_t one, mask;
    sigemptyset(&one);
    sigaddset(&one, SIGXFSZ);
    assert_int_equal(write_past_the_limit(), WASI_EFBIG);
    pthread_sigmask(SIG_BLOCK, &one, &mask);
    assert_false(sigismember(&mask, SIGXFSZ));
    assert_int_equal(write_past_the_limit(), WASI_EFBIG);
    assert_int_equal(sigtimedwait(&one, NULL, &at_once), -1);
    raise(SIGXFSZ);
    assert_int_equal(write_past_the_limit(), WASI_EFBIG);
    assert_int_equal(sigtimedwait(&one, NULL, &at_once), SIGXFSZ);
    pthread_sigmask(SIG_UNBLOCK, &one, &mask);
    assert_true(sigismember(&mask, SIGXFSZ));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_runs_from_start_and_its_exit_is_an_error),
        cmocka_unit_test(a_store_takes_its_own_descriptors_with_it_and_no_others),
        cmocka_unit_test(an_interrupt_breaks_a_blocked_call),
        cmocka_unit_test(the_host_keeps_its_own_sigxfsz_and_gets_none_from_the_guest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
