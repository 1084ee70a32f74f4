/* A timer signals the thread by the wall clock, since CPU clocks tick too seldom for a short run. The handler only
 * stores an address; what that means is worked out afterwards. A blocking call that it breaks is begun again, by the
 * kernel or by the host function, as after an interrupt that was not meant for it. */
#include "frontends/report/sampler.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/execute/signals.h"
#include "core/execute/x64/context.h"

enum { FIRST_INTERVAL_NS = 200000, MOST_SAMPLES = 1 << 16 };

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

static void take_sample(int number, siginfo_t *info, void *context) {
    (void)number;
    if (info->si_code != SI_TIMER) return;
    int saved_errno = errno;
    wj_sampler *sampler = info->si_value.sival_ptr;
    uintptr_t address = wj_context_address(context);
    /* Ticks that came while the thread was off the processor count for where it stood. */
    uint64_t now_ns = wj_now_ns(), interval_ns = sampler->interval_ns;
    for (int missed = info->si_overrun; missed >= 0 && sampler->count < MOST_SAMPLES; missed--)
        sampler->samples[sampler->count++] = (wj_sample){now_ns - (uint64_t)missed * interval_ns, address};
    if (sampler->count == MOST_SAMPLES) thin_out(sampler);
    errno = saved_errno;
}

wj_error *wj_sampler_start(wj_sampler *sampler) {
    sampler->samples = calloc(MOST_SAMPLES, sizeof *sampler->samples);
    wj_error *error = sampler->samples ? wj_signals_prepare_thread() : wj_error_out_of_memory();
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
