/* Notes, at regular times, which instruction each of the guest's threads is at, and the guest's calls that led there.
 */
#ifndef WJIT_REPORT_SAMPLER_H
#define WJIT_REPORT_SAMPLER_H

#include <signal.h>
#include <time.h>

#include "core/loader/loader.h"
#include "frontends/report/tree.h"

enum {
    WJ_MOST_SAMPLES = 1 << 16,
    WJ_MOST_SAMPLED_NODES = 1 << 20,
    WJ_MOST_NODES = WJ_MOST_SAMPLED_NODES + 2 * WJ_MOST_SAMPLES, /* the analysis adds up to two for a sample */
    WJ_MOST_SAMPLED_CALLS = 256,                                 /* of a stack, the innermost */
    WJ_MOST_NODE_DEPTH = WJ_MOST_SAMPLED_CALLS + 3,
};

typedef struct wj_sample {
    uint64_t ns; /* as wj_now_ns gives it */
    uintptr_t address;
    const wj_function *function; /* the innermost, or NULL */
    uint32_t offset;             /* in that; stale while an interpreter runs its own code */
    uint32_t node;
    pid_t thread;
    bool is_in_host;
} wj_sample;

/* Stopped and empty when zeroed. Only the signal handlers may touch it while it runs, one at a time. */
typedef struct wj_sampler {
    wj_sample *samples; /* each thread's in order of time */
    uint32_t count;
    wj_tree tree;
    const wj_loader *loader; /* atomic: the engine's. No stacks are taken until it is set */
    uint64_t interval_ns;
    bool running;
    bool is_busy; /* atomic: the handlers' lock */
    struct sigaction displaced;
} wj_sampler;

/* All on the guest's first thread. No module may be freed while it runs. */
wj_error *wj_sampler_start(wj_sampler *sampler);
void wj_sampler_stop(wj_sampler *sampler);
void wj_sampler_free(wj_sampler *sampler);

/* Any other thread is sampled between these two, which must both come while the sampler runs. */
wj_error *wj_sampler_join(wj_sampler *sampler);
void wj_sampler_leave(void);

/* This thread, as its samples name it; or 0 if it is not being sampled. */
pid_t wj_sampled_thread(void);

#endif
