/* The standard streams that a host gives each store. */
#include "tests/runtime/support.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "plugins/wasi/abi.h"

enum { WASI_EAGAIN = 6, WASI_EBADF = 8, WASI_EIO = 29, WASI_ENOSPC = 51, WASI_EPIPE = 64, WASI_ESPIPE = 70 };
enum { MOVED = 16, TEXT = 32, SUBSCRIPTION = 64, OUT = 128 }; /* places in the guest's memory */

#define CALL(name, type, arguments)                                                                                    \
    "(func (export \"" name "\") (param i32) (result i32) (call $" name " " arguments "))"
#define IMPORT(name, type, arguments)                                                                                  \
    "(import \"wasi_snapshot_preview1\" \"" name "\" (func $" name " (param " type ") (result i32)))"
#define FUNCTIONS(EACH)                                                                                                \
    EACH("fd_read", "i32 i32 i32 i32", "(local.get 0) (i32.const 0) (i32.const 2) (i32.const 16)")                     \
    EACH("fd_write", "i32 i32 i32 i32", "(local.get 0) (i32.const 0) (i32.const 2) (i32.const 16)")                    \
    EACH("fd_close", "i32", "(local.get 0)")                                                                           \
    EACH("fd_renumber", "i32 i32", "(local.get 0) (i32.const 1)")                                                      \
    EACH("fd_tell", "i32 i32", "(local.get 0) (i32.const 128)")                                                        \
    EACH("fd_seek", "i32 i64 i32 i32", "(local.get 0) (i64.const 1) (i32.const 0) (i32.const 128)")                    \
    EACH("fd_filestat_get", "i32 i32", "(local.get 0) (i32.const 128)")                                                \
    EACH("fd_fdstat_set_flags", "i32 i32", "(local.get 0) (i32.const 4)")                                              \
    EACH("poll_oneoff", "i32 i32 i32 i32", "(i32.const 64) (i32.const 128) (i32.const 1) (i32.const 16)")

/* It reads and writes the five bytes at TEXT, as two and three. */
static const char GUEST[] =
    FUNCTIONS(IMPORT) "(memory 1) (data (i32.const 32) \"hello\")"
                      "(data (i32.const 0) \"\\20\\00\\00\\00\\02\\00\\00\\00\\22\\00\\00\\00\\03\")" FUNCTIONS(CALL);

#define STREAMS(...) (&(wj_environment){.size = sizeof(wj_environment), .streams = {__VA_ARGS__}})
#define BUFFER(which)                                                                                                  \
    { .kind = WJ_STREAM_BUFFER, .buffer = (which) }
#define CALLBACK(function, with)                                                                                       \
    { .kind = WJ_STREAM_CALLBACK, .callback = (function), .data = (with) }
#define DESCRIPTOR(number)                                                                                             \
    { .kind = WJ_STREAM_DESCRIPTOR, .descriptor = (number) }
#define NOTHING                                                                                                        \
    { .kind = WJ_STREAM_NOTHING }

static uint8_t *open_guest(world *here, const wj_environment *environment) {
    open_world(here, CONFIG());
    expect_success(wj_define_plugin(here->store, "wasi", environment));
    return add_instance(here, GUEST)->memory->base;
}

static void expect_moved(world *here, const char *function, int number, uint32_t count) {
    assert_int_equal(call(here, function, number), 0);
    assert_int_equal(*(wasi_u32 *)(here->instance->memory->base + MOVED), count);
}

static void buffers_end_where_the_host_says(void **state) {
    (void)state;
    char room[9] = "";
    wj_buffer input = {"abcdefg", 7, 0}, output = {room, 8, 0};
    world here;
    open_guest(&here, STREAMS(BUFFER(&input), BUFFER(&output), BUFFER(&output)));
    expect_moved(&here, "fd_read", WJ_STDIN, 5);
    expect_moved(&here, "fd_write", WJ_STDOUT, 5);
    expect_moved(&here, "fd_read", WJ_STDIN, 2);
    expect_moved(&here, "fd_read", WJ_STDIN, 0);
    expect_moved(&here, "fd_write", WJ_STDERR, 3);
    assert_int_equal(call(&here, "fd_write", WJ_STDOUT), WASI_ENOSPC);
    assert_string_equal(room, "abcdefgc");
    assert_true(input.used == 7 && output.used == 8);
    output.used = 0;
    expect_moved(&here, "fd_write", WJ_STDOUT, 5);
    close_world(&here);
}

static void nothing_is_empty_and_takes_all(void **state) {
    (void)state;
    world here;
    open_guest(&here, STREAMS(NOTHING, NOTHING, NOTHING));
    expect_moved(&here, "fd_read", WJ_STDIN, 0);
    expect_moved(&here, "fd_write", WJ_STDERR, 5);
    close_world(&here);
}

static ptrdiff_t take_one(void *text, void *bytes, size_t size) {
    (void)size;
    strncat(text, bytes, 1);
    return 1;
}

static ptrdiff_t give_all(void *calls, void *bytes, size_t size) {
    if (++*(int *)calls == 1) return -EINTR;
    memset(bytes, '!', size);
    return (ptrdiff_t)size;
}

static void a_callback_is_asked_once_for_input_and_gets_all_output(void **state) {
    (void)state;
    char text[8] = "";
    int calls = 0;
    world here;
    open_guest(&here, STREAMS(CALLBACK(give_all, &calls), CALLBACK(take_one, text)));
    expect_moved(&here, "fd_read", WJ_STDIN, 2);
    expect_moved(&here, "fd_write", WJ_STDOUT, 5);
    assert_string_equal(text, "!!llo");
    close_world(&here);
}

static ptrdiff_t answer(void *data, void *bytes, size_t size) {
    (void)bytes, (void)size;
    return *(ptrdiff_t *)data;
}

static void a_callbacks_failure_is_the_guests(void **state) {
    (void)state;
    static const int outcomes[][3] = {{-EPIPE, WASI_EPIPE, WASI_EPIPE},
                                      {-EAGAIN, WASI_EAGAIN, WASI_EAGAIN},
                                      {3, WASI_EIO, WASI_EIO},
                                      {0, 0, WASI_EIO}};
    ptrdiff_t given = 0;
    world here;
    open_guest(&here, STREAMS(CALLBACK(answer, &given), CALLBACK(answer, &given)));
    for (size_t i = 0; i < COUNT(outcomes); i++) {
        given = outcomes[i][0];
        assert_int_equal(call(&here, "fd_read", WJ_STDIN), outcomes[i][1]);
        assert_int_equal(call(&here, "fd_write", WJ_STDOUT), outcomes[i][2]);
    }
    given = -EINTR;
    expect_success(wj_store_set_timeout(here.store, 1000000));
    expect_trap(try_call(&here, "fd_read", WJ_STDIN, NULL), WJ_TRAP_TIMEOUT);
    close_world(&here);
}

static void a_stream_in_the_process_is_a_pipe_that_is_always_ready(void **state) {
    (void)state;
    char room[8] = "";
    wj_buffer input = {"abc", 3, 0}, errors = {room, 5, 0};
    world here;
    uint8_t *memory = open_guest(&here, STREAMS(BUFFER(&input), NOTHING, BUFFER(&errors)));
    assert_int_equal(call(&here, "fd_write", WJ_STDIN), WASI_EBADF);
    assert_int_equal(call(&here, "fd_read", WJ_STDERR), WASI_EBADF);
    assert_int_equal(call(&here, "fd_tell", WJ_STDIN), WASI_ESPIPE);
    assert_int_equal(call(&here, "fd_seek", WJ_STDIN), WASI_ESPIPE);
    assert_int_equal(call(&here, "fd_filestat_get", WJ_STDIN), 0);
    ((wasi_subscription *)(memory + SUBSCRIPTION))->type = EVENT_FD_READ;
    expect_moved(&here, "poll_oneoff", 0, 1);
    assert_int_equal(((wasi_event *)(memory + OUT))->bytes, 3);
    assert_int_equal(call(&here, "fd_fdstat_set_flags", WJ_STDIN), 0);
    expect_moved(&here, "fd_read", WJ_STDIN, 3);

    assert_int_equal(call(&here, "fd_renumber", WJ_STDERR), 0);
    expect_moved(&here, "fd_write", WJ_STDOUT, 5);
    assert_string_equal(room, "abclo");
    assert_int_equal(call(&here, "fd_close", WJ_STDOUT), 0);
    for (int number = WJ_STDOUT; number <= WJ_STDERR; number++)
        assert_int_equal(call(&here, "fd_write", number), WASI_EBADF);
    close_world(&here);
}

static void a_descriptor_stays_the_hosts_and_raises_no_signal(void **state) {
    (void)state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    world here;
    uint8_t *memory = open_guest(&here, STREAMS(DESCRIPTOR(ends[0]), DESCRIPTOR(ends[1])));
    expect_moved(&here, "fd_write", WJ_STDOUT, 5);
    memset(memory + TEXT, 0, 5);
    expect_moved(&here, "fd_read", WJ_STDIN, 5);
    assert_string_equal((char *)memory + TEXT, "hello");
    assert_int_equal(call(&here, "fd_close", WJ_STDIN), 0);
    assert_int_equal(close(ends[0]), 0);
    assert_int_equal(call(&here, "fd_write", WJ_STDOUT), WASI_EPIPE);
    close_world(&here);
    assert_int_equal(close(ends[1]), 0);
}

static void a_wrong_stream_is_refused_and_a_released_environment_has_none(void **state) {
    (void)state;
    world here;
    open_world(&here, CONFIG());
    expect_error(wj_define_plugin(here.store, "wasi", STREAMS(BUFFER(NULL))), WJ_ERROR_USAGE, "stream 0 has no buffer");
    expect_error(wj_define_plugin(here.store, "wasi", STREAMS(CALLBACK(NULL, NULL))), WJ_ERROR_USAGE, "no callback");
    expect_error(wj_define_plugin(here.store, "wasi", STREAMS(NOTHING, DESCRIPTOR(-1))), WJ_ERROR_USAGE, "not open");
    wj_environment *unknown = STREAMS({.kind = 99});
    expect_error(wj_define_plugin(here.store, "wasi", unknown), WJ_ERROR_USAGE, "unknown kind");
    unknown->size = offsetof(wj_environment, streams);
    expect_success(wj_define_plugin(here.store, "wasi", unknown));
    close_world(&here);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_end_where_the_host_says),
        cmocka_unit_test(nothing_is_empty_and_takes_all),
        cmocka_unit_test(a_callback_is_asked_once_for_input_and_gets_all_output),
        cmocka_unit_test(a_callbacks_failure_is_the_guests),
        cmocka_unit_test(a_stream_in_the_process_is_a_pipe_that_is_always_ready),
        cmocka_unit_test(a_descriptor_stays_the_hosts_and_raises_no_signal),
        cmocka_unit_test(a_wrong_stream_is_refused_and_a_released_environment_has_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
