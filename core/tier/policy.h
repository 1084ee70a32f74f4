/* The controller's decisions: what is compiled, for which tier, when, and on which thread. */
#ifndef WJIT_CORE_POLICY_H
#define WJIT_CORE_POLICY_H

#include "core/execute/thread.h"
#include "core/tier/history.h"

enum { WJ_DEFAULT_CALL_THRESHOLD = 30, WJ_DEFAULT_OSR_THRESHOLD = 1000, WJ_DEFAULT_RECOMPILE_THRESHOLD = 2000000 };

extern const wj_tiering wj_policy_tiering;

/* These answer wj_host's functions of the same names. */
const wj_code *wj_policy_calls_ran_out(const wj_code *code);
const wj_loop_exit *wj_policy_loops_ran_out(wj_thread *thread, const wj_code *code, uint32_t header);

/* Asks for Tier1 if the function's prior, from a saved profile, calls it hot. */
void wj_policy_follow_prior(wj_function *function);

/* What a saved profile should say of a function that has a history. */
typedef struct wj_verdict {
    bool hot, by_loop;
} wj_verdict;
wj_verdict wj_policy_verdict(const wj_function *function);

/* Whether a function has asked for Tier1, in this run or a cached one. The caller holds the history's lock. */
bool wj_policy_has_asked(const wj_history *history);

/* Where a function's frames go on when they leave Tier1, or NULL. For code from the cache that is compiled only now.
 * The caller holds no history's lock. */
wj_core_code *wj_policy_find_lower(wj_function *function);

/* Whether a job that has reached the head of the queue is worth doing. */
bool wj_policy_still_wanted(const wj_job *job);

/* ---- For the policy's own files, which hold the history's lock. */

wj_tier wj_policy_tier_after(const wj_code *code, const wj_history *history);
/* Does a job, or queues it. */
void wj_policy_start(wj_job *job, wj_history *history);
/* Whether the function has a job pending for Tier1. The second also adds to that job's heat. */
bool wj_policy_is_busy(wj_history *history);
bool wj_policy_hurry(wj_history *history);

/* NOLINTNEXTLINE(readability-non-const-parameter): the linter does not see the builtin's store. */
static inline void wj_refill(int32_t *counter, uint32_t count) {
    __atomic_store_n(counter, (int32_t)count, __ATOMIC_RELAXED);
}

static inline bool wj_is_known_hot(const wj_history *history) {
    const wj_prior *prior = wj_history_prior(history);
    return prior && prior->hot;
}

#endif
