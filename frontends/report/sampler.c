/* A timer signals the thread by the wall clock, since CPU clocks tick too seldom for a short run. The handler only
 * stores an address and a stack; what they mean is worked out afterwards. A blocking call that it breaks is begun
 * again, by the kernel or by the host function, as after an interrupt that was not meant for it. */
#include "frontends/report/sampler.h"

#include <errno.h>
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

static void set_interval(wj_sampler *sampler, uint64_t nanoseconds) {
    struct timespec interval = wj_timespec_of(nanoseconds);
    sampler->interval_ns = nanoseconds;
    timer_settime(sampler->timer, 0, &(struct itimerspec){interval, interval}, NULL);
}

/* However long the run, the samples stay evenly spread, and bounded. */
static void thin_out(wj_sampler *sampler) {
    sampler->count /= 2;
    for (uint32_t i = 0; i < sampler->count; i++) sampler->samples[i] = sampler->samples[2 * i + 1];
    set_interval(sampler, 2 * sampler->interval_ns);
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

static void take_sample(int number, siginfo_t *info, void *context) {
    (void)number;
    if (info->si_code != SI_TIMER) return;
    int saved_errno = errno;
    wj_sampler *sampler = info->si_value.sival_ptr;
    wj_sample sample = observe(sampler, context);
    /* Ticks that came while the thread was off the processor count for where it stood. */
    sample.ns -= (uint64_t)info->si_overrun * sampler->interval_ns;
    for (int missed = info->si_overrun; missed >= 0 && sampler->count < WJ_MOST_SAMPLES; missed--) {
        sampler->samples[sampler->count++] = sample;
        sample.ns += sampler->interval_ns;
    }
    if (sampler->count == WJ_MOST_SAMPLES) thin_out(sampler);
    errno = saved_errno;
}

wj_error *wj_sampler_start(wj_sampler *sampler) {
    sampler->samples = calloc(WJ_MOST_SAMPLES, sizeof *sampler->samples);
    sampler->tree = (wj_tree){calloc(WJ_MOST_NODES, sizeof(wj_node)), 1, WJ_MOST_SAMPLED_NODES};
    wj_error *error = sampler->samples && sampler->tree.nodes ? wj_signals_prepare_thread() : wj_error_out_of_memory();
    if (error) return error;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF, .sigev_value.sival_ptr = sampler};
    event._sigev_un._tid = gettid();
    if (timer_create(CLOCK_MONOTONIC, &event, &sampler->timer) != 0)
        return wj_error_new(WJ_ERROR_RESOURCE, "cannot make the report's timer: %s", strerror(errno));

    /* It runs on the signal stack, since the guest's may be all but full. An interrupt waits, so that it finds the
     * guest's code and not this. */
    struct sigaction action = {.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    sigaction(SIGPROF, &action, &sampler->displaced);
    sigset_t needed;
    sigemptyset(&needed);
    sigaddset(&needed, SIGPROF);
    pthread_sigmask(SIG_UNBLOCK, &needed, NULL);
    sampler->running = true;
    set_interval(sampler, FIRST_INTERVAL_NS);
    return NULL;
}

void wj_sampler_stop(wj_sampler *sampler) {
    if (!sampler->running) return;
    sampler->running = false;
    timer_delete(sampler->timer);
    /* Ignoring a signal drops one that is still pending. */
    signal(SIGPROF, SIG_IGN);
    sigaction(SIGPROF, &sampler->displaced, NULL);
}

void wj_sampler_free(wj_sampler *sampler) {
    wj_sampler_stop(sampler);
    free(sampler->samples);
    free(sampler->tree.nodes);
}
