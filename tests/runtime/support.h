/* What the tests of the core share. Each helper fails the test if it cannot do its job. */
#ifndef WJIT_TESTS_RUNTIME_SUPPORT_H
#define WJIT_TESTS_RUNTIME_SUPPORT_H

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <wjit/backend.h>
#include <wjit/wjit.h>

#define COUNT(array) (sizeof(array) / sizeof(array)[0])
#define I32(number) ((wj_val){.type = WJ_I32, .i32 = (number)})
#define NAME(text) ((wj_name){text, sizeof(text) - 1})
#define CONFIG(...) ((wj_config){.size = sizeof(wj_config), __VA_ARGS__})
#define ONLY(tier) CONFIG(.only = true, .only_tier = (tier))
#define BLANK_PATH WJIT_BUILD_DIR "/tests/backends/blank.so"
#define INTERP_PATH WJIT_BUILD_DIR "/lib/wjit/backends/interp.so"

/* GCC defines macros for these, and Clang answers __has_feature. */
#ifndef __has_feature
#define __has_feature(feature) 0 /* NOLINT(bugprone-reserved-identifier) */
#endif
#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#define THREAD_SANITIZER 1
#else
#define THREAD_SANITIZER 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer) || THREAD_SANITIZER
#define SANITIZED 1
#else
#define SANITIZED 0
#endif

/* Tells tests/run-test.sh that a test leaves something out, if `applies`, which it returns. */
static inline bool sanitizer_prevents(bool applies, const char *reason) {
    if (applies) print_message("skip: not applicable: %s\n", reason);
    return applies;
}

enum { LOG_CAPACITY = 4096 };

/* An engine, a store, the latest instance, and a log of compilations such as "f:0 f:1@ f:2!", where a digit is the
 * tier, @ marks a loop variant, and ! a decline. */
typedef struct world {
    wj_engine *engine;
    wj_store *store;
    wj_instance *instance;
    pthread_mutex_t lock;
    char log[LOG_CAPACITY];
    char cause[64], notes[256], declined[256]; /* of the latest event */
    pthread_t compiler;                        /* likewise */
    int warnings;
    char warning[256]; /* the latest */
} world;

void open_world(world *here, wj_config config);
void close_world(world *here);

wj_module *load_text(wj_engine *engine, const char *text);
wj_error *try_instance(world *here, const char *text);
wj_instance *add_instance(world *here, const char *text);

/* Calls an export of the latest instance that takes and gives one i32. */
wj_error *try_call(world *here, const char *name, int32_t argument, int32_t *result);
int32_t call(world *here, const char *name, int32_t argument);

/* Checks the log, and empties it. */
void expect_log(world *here, const char *expected);
void wait_for_log(world *here, const char *part);

/* Waits for `work` on a new thread, whose stack has this size. A check that fails there ends the process. */
void run_on_thread(size_t stack_size, void *(*work)(void *data), void *data);

/* The last two check an error and free it. */
void expect_success(const wj_error *error);
void expect_error(wj_error *error, wj_error_kind kind, const char *part);
void expect_trap(wj_error *error, wj_trap cause);

/* Checks the names in a trap's backtrace, as "inner outer". */
void expect_trace(const wj_error *error, const char *expected);

/* Makes BLANK_PATH a backend for every tier, and returns its table. */
wj_backend *fill_blank(uint32_t abilities, bool (*compile)(wj_request *request));

/* Makes BLANK_PATH a plugin that lacks only its `attach`, and returns its table. */
wj_plugin *blank_plugin(void);

/* Compiles with the stock interpreter, on behalf of the blank backend. */
bool interpret(wj_request *request);

/* Opens a world whose functions never change backend. The digits of `mix` in base MIXED_BACKENDS, from the lowest,
 * choose one for each function that a module defines: interp, x64 or reference. */
enum { MIXED_BACKENDS = 3 };
void open_mixed(world *here, wj_config config, unsigned mix);

#endif
