/* The controller's decisions: what is compiled, for which tier, when, and on which thread. */
#ifndef WJIT_CORE_POLICY_H
#define WJIT_CORE_POLICY_H

#include "core/tier/job.h"

enum { WJ_DEFAULT_CALL_THRESHOLD = 30, WJ_DEFAULT_OSR_THRESHOLD = 1000 };

/* Gives a function its first code. */
wj_error *wj_policy_first_call(wj_function *function);

/* These answer wj_host's functions of the same names. */
const wj_code *wj_policy_calls_ran_out(const wj_code *code);
const wj_loop_exit *wj_policy_loops_ran_out(const wj_code *code, uint32_t header);

/* Asks for Tier1 if the function's prior, from a saved profile, calls it hot. */
void wj_policy_follow_prior(wj_function *function);

/* What a saved profile should say of a function that has a history. */
typedef struct wj_verdict {
    bool hot, by_loop;
} wj_verdict;
wj_verdict wj_policy_verdict(const wj_function *function);

/* Whether a job that has reached the head of the queue is worth doing. */
bool wj_policy_still_wanted(const wj_job *job);

#endif
