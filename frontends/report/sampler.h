/* Notes, at regular times, which instruction one thread is at. */
#ifndef WJIT_REPORT_SAMPLER_H
#define WJIT_REPORT_SAMPLER_H

#include <signal.h>
#include <time.h>

#include <wjit/wjit.h>

typedef struct wj_sample {
    uint64_t ns; /* as wj_now_ns gives it */
    uintptr_t address;
} wj_sample;

/* Stopped and empty when zeroed. Only the signal handler may touch it while it runs. */
typedef struct wj_sampler {
    wj_sample *samples; /* in order of time; the owner frees them */
    uint32_t count;
    uint64_t interval_ns;
    bool running;
    timer_t timer;
    struct sigaction displaced;
} wj_sampler;

/* Both on the thread to be sampled. */
wj_error *wj_sampler_start(wj_sampler *sampler);
void wj_sampler_stop(wj_sampler *sampler);

#endif
