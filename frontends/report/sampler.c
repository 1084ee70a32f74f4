/* A timer signals the first thread by the wall clock, since CPU clocks tick too seldom for a short run. Any other goes
 * by its CPU clock all the same, or a thousand idle threads would leave time for nothing but their signals.
 *
 * The handler only stores an address and a stack; what they mean is worked out afterwards. A blocking call that it
 * breaks is begun again, by the kernel or by the host function, as after an interrupt that was not meant for it. */
#include "frontends/report/sampler.h"

#include <errno.h>
#include <sched.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/execute/signals.h"
#include "core/execute/switch.h"
#include "core/execute/x64/unwind.h"

enum { FIRST_INTERVAL_NS = 200000 };

typedef struct call_stack {
    const wj_function *calls[WJ_MOST_SAMPLED_CALLS]; /* innermost first */
    uint32_t depth, offset;                          /* of the innermost */
    bool is_cut;
    jmp_buf full;
} call_stack;

typedef struct ticker {
    wj_sampler *sampler; /* NULL unless its thread is being sampled */
    pid_t thread;
    timer_t timer;
    uint64_t interval_ns; /* follows the sampler's at the next tick */
} ticker;

static _Thread_local ticker own __attribute__((tls_model("initial-exec")));

static void follow_interval(void) {
    uint64_t wanted_ns = __atomic_load_n(&own.sampler->interval_ns, __ATOMIC_RELAXED);
    if (own.interval_ns == wanted_ns) return;
    struct timespec interval = wj_timespec_of(wanted_ns);
    own.interval_ns = wanted_ns;
    timer_settime(own.timer, 0, &(struct itimerspec){interval, interval}, NULL);
}

/* However long the run, the samples stay evenly spread, and bounded. */
static void thin_out(wj_sampler *sampler) {
    sampler->count /= 2;
    for (uint32_t i = 0; i < sampler->count; i++) sampler->samples[i] = sampler->samples[2 * i + 1];
    __atomic_store_n(&sampler->interval_ns, 2 * sampler->interval_ns, __ATOMIC_RELAXED);
}

/* A walk cannot be told to stop, and a stack may be a million calls deep. */
static void add_call(void *data, const wj_function *function, uint32_t offset) {
    call_stack *stack = data;
    stack->is_cut = stack->depth == WJ_MOST_SAMPLED_CALLS;
    if (stack->is_cut) longjmp(stack->full, 1);
    if (stack->depth == 0) stack->offset = offset;
    stack->calls[stack->depth++] = function;
}

static bool all_can_be_sampled(const wj_loader *loader) {
    for (int role = 0; role < WJ_ROLE_COUNT; role++) {
        const wj_backend *backend = __atomic_load_n(&loader->roles[role].backend, __ATOMIC_ACQUIRE);
        if (backend && !(backend->abilities & WJ_CAN_BE_SAMPLED)) return false;
    }
    return true;
}

/* Other backends have their records in order only while they have called out. */
static void take_stack(const wj_sampler *sampler, const ucontext_t *context, bool is_in_host, call_stack *stack) {
    wj_core_thread *thread = wj_running_thread;
    const wj_loader *loader = __atomic_load_n(&sampler->loader, __ATOMIC_RELAXED);
    if (!thread || !loader) return;
    if (!all_can_be_sampled(loader) && !is_in_host && !wj_find_routine(thread, wj_context_address(context))) return;
    if (setjmp(stack->full) == 0) wj_walk_stopped(thread, context, add_call, stack);
}

static wj_sample observe(wj_sampler *sampler, const ucontext_t *context) {
    wj_sample sample = {.ns = wj_now_ns(), .address = wj_context_address(context), .offset = WJ_NONE, .node = WJ_ROOT};
    sample.thread = own.thread;
    sample.is_in_host = wj_stacks.current == &wj_stacks.own;
    call_stack stack = {0};
    take_stack(sampler, context, sample.is_in_host, &stack);
    if (stack.depth == 0) return sample;
    sample.function = stack.calls[0];
    sample.offset = stack.offset;
    if (stack.is_cut) sample.node = wj_tree_child(&sampler->tree, WJ_ROOT, NULL, "outer calls");
    while (stack.depth > 0) sample.node = wj_tree_child(&sampler->tree, sample.node, stack.calls[--stack.depth], NULL);
    return sample;
}

/* Ticks that the thread missed, off the processor or between two of its clock's, count for where it stands. */
static void add_samples(wj_sampler *sampler, wj_sample sample, uint64_t ticks) {
    uint64_t count = ticks * own.interval_ns / sampler->interval_ns;
    for (; count > 0 && sampler->count < WJ_MOST_SAMPLES; count--) {
        sampler->samples[sampler->count] = sample;
        sampler->samples[sampler->count++].ns -= (count - 1) * sampler->interval_ns;
    }
    if (sampler->count == WJ_MOST_SAMPLES) thin_out(sampler);
}

static void take_sample(int number, siginfo_t *info, void *context) {
    (void)number;
    wj_sampler *sampler = own.sampler;
    if (info->si_code != SI_TIMER || !sampler) return;
    int saved_errno = errno;
    while (__atomic_test_and_set(&sampler->is_busy, __ATOMIC_ACQUIRE)) sched_yield();
    add_samples(sampler, observe(sampler, context), (uint64_t)info->si_overrun + 1);
    __atomic_clear(&sampler->is_busy, __ATOMIC_RELEASE);
    follow_interval();
    errno = saved_errno;
}

static wj_error *start_ticking(wj_sampler *sampler, clockid_t clock) {
    wj_error *error = wj_signals_prepare_thread();
    if (error) return error;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
    event._sigev_un._tid = gettid();
    timer_t timer;
    if (timer_create(clock, &event, &timer) != 0)
        return wj_error_new(WJ_ERROR_RESOURCE, "cannot make the report's timer: %s", strerror(errno));
    own = (ticker){.sampler = sampler, .thread = gettid(), .timer = timer};
    sigset_t needed;
    sigemptyset(&needed);
    sigaddset(&needed, SIGPROF);
    pthread_sigmask(SIG_UNBLOCK, &needed, NULL);
    follow_interval();
    return NULL;
}

wj_error *wj_sampler_start(wj_sampler *sampler) {
    sampler->samples = calloc(WJ_MOST_SAMPLES, sizeof *sampler->samples);
    sampler->tree = (wj_tree){calloc(WJ_MOST_NODES, sizeof(wj_node)), 1, WJ_MOST_SAMPLED_NODES};
    if (!sampler->samples || !sampler->tree.nodes) return wj_error_out_of_memory();

    /* It runs on the signal stack, since the guest's may be all but full. An interrupt waits, so that it finds the
     * guest's code and not this. */
    struct sigaction action = {.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    sigaction(SIGPROF, &action, &sampler->displaced);
    sampler->running = true;
    sampler->interval_ns = FIRST_INTERVAL_NS;
    return start_ticking(sampler, CLOCK_MONOTONIC);
}

wj_error *wj_sampler_join(wj_sampler *sampler) { return start_ticking(sampler, CLOCK_THREAD_CPUTIME_ID); }

void wj_sampler_leave(void) {
    if (!own.sampler) return;
    own.sampler = NULL;
    timer_delete(own.timer);
}

pid_t wj_sampled_thread(void) { return own.sampler ? own.thread : 0; }

void wj_sampler_stop(wj_sampler *sampler) {
    if (!sampler->running) return;
    sampler->running = false;
    wj_sampler_leave();
    /* Ignoring a signal drops one that is still pending. */
    signal(SIGPROF, SIG_IGN);
    sigaction(SIGPROF, &sampler->displaced, NULL);
}

void wj_sampler_free(wj_sampler *sampler) {
    wj_sampler_stop(sampler);
    free(sampler->samples);
    free(sampler->tree.nodes);
}
