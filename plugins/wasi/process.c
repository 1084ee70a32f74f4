/* What needs no descriptor: arguments, the environment, clocks, randomness, and ending the guest. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "wasi.h"

int wasi_strings_init(wasi_strings *strings, const char *const *items, uint32_t count) {
    size_t size = 0;
    for (uint32_t position = 0; position < count; position++) size += strlen(items[position]) + 1;
    if (size > UINT32_MAX) return E2BIG;
    char *next = malloc(size + 1);
    if (!next) return ENOMEM;
    *strings = (wasi_strings){next, count, (uint32_t)size};
    for (uint32_t position = 0; position < count; position++) next = stpcpy(next, items[position]) + 1;
    return 0;
}

static int get_sizes(const wasi_call *call, const wasi_strings *strings) {
    wasi_u32 *count = wasi_pointer(call, 0, sizeof *count), *size = wasi_pointer(call, 1, sizeof *size);
    if (!count || !size) return EFAULT;
    *count = strings->count;
    *size = strings->size;
    return 0;
}

static int get_strings(const wasi_call *call, const wasi_strings *strings) {
    wasi_u32 *pointers = wasi_pointer(call, 0, strings->count * sizeof *pointers);
    char *bytes = wasi_pointer(call, 1, strings->size);
    if (!pointers || !bytes) return EFAULT;
    memcpy(bytes, strings->bytes, strings->size);
    for (uint32_t offset = 0; offset < strings->size; offset += strlen(strings->bytes + offset) + 1)
        *pointers++ = wasi_argument(call, 1) + offset;
    return 0;
}

int wasi_args_sizes_get(wasi_call *call) { return get_sizes(call, &call->state->arguments); }

int wasi_args_get(wasi_call *call) { return get_strings(call, &call->state->arguments); }

int wasi_environ_sizes_get(wasi_call *call) { return get_sizes(call, &call->state->variables); }

int wasi_environ_get(wasi_call *call) { return get_strings(call, &call->state->variables); }

static int ask_clock(int (*ask)(clockid_t, struct timespec *), uint32_t clock, wasi_u64 *answer) {
    static const clockid_t clocks[] = {CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID,
                                       CLOCK_THREAD_CPUTIME_ID};
    if (!answer) return EFAULT;
    if (clock >= sizeof clocks / sizeof clocks[0]) return EINVAL;
    struct timespec time;
    if (ask(clocks[clock], &time) < 0) return errno;
    *answer = wasi_nanoseconds(time);
    return 0;
}

int wasi_clock_res_get(wasi_call *call) {
    return ask_clock(clock_getres, wasi_argument(call, 0), wasi_pointer(call, 1, sizeof(wasi_u64)));
}

int wasi_clock_time_get(wasi_call *call) {
    return ask_clock(clock_gettime, wasi_argument(call, 0), wasi_pointer(call, 2, sizeof(wasi_u64)));
}

int wasi_fill_randomly(wasi_call *call, uint8_t *buffer, size_t size) {
    for (;;) {
        ssize_t filled = getrandom(buffer, size, 0);
        if (filled < 0) return errno;
        buffer += filled;
        size -= (size_t)filled;
        if (size == 0 || wasi_is_stopping(call)) return 0;
    }
}

int wasi_random_get(wasi_call *call) {
    size_t size = wasi_argument(call, 1);
    uint8_t *buffer = wasi_pointer(call, 0, size);
    return buffer ? wasi_fill_randomly(call, buffer, size) : EFAULT;
}

int wasi_sched_yield(wasi_call *call) {
    (void)call;
    return wasi_outcome(sched_yield());
}

int wasi_proc_exit(wasi_call *call) {
    call->stop = call->state->host->error_exit(wasi_argument(call, 0));
    return 0;
}

/* A guest has no handlers, so a signal takes the action that WASI gives it: on the guest, never on the process. */
int wasi_proc_raise(wasi_call *call) {
    enum { NONE = 0, PIPE = 13, CHLD = 16, CONT = 17, STOP = 18, TTOU = 21, URG = 22, WINCH = 27, LAST = 30 };
    uint32_t signal = wasi_argument(call, 0);
    if (signal > LAST) return EINVAL;
    if (signal == NONE || signal == PIPE || signal == CHLD || signal == CONT || signal == URG || signal == WINCH)
        return 0;
    if (signal >= STOP && signal <= TTOU) return ENOTSUP;
    char message[sizeof "the guest raised signal 4294967295"];
    snprintf(message, sizeof message, "the guest raised signal %u", signal);
    call->stop = call->state->host->error_host(message);
    return 0;
}
