/* Compiling a function for Tier1 again: when its code is left often, stays hot, or keeps being surprised. */
#ifndef WJIT_CORE_RENEWAL_H
#define WJIT_CORE_RENEWAL_H

#include "core/execute/routine.h"
#include "core/tier/history.h"

/* With the history's lock held. */

/* Sets how much effort a job for Tier1 gets, and at which loops its code should be entered. */
void wj_renewal_plan(wj_job *job, wj_history *history);
/* To be told when a counter of `code` has run out. That ends the window, if there is one and this is its code. */
void wj_renewal_end_window(wj_history *history, const wj_core_code *code);

/* With no lock held. */

/* Sets new code's limits, before it can run. */
void wj_renewal_wind_up(wj_core_code *code);
/* Whether `code`, which is being compiled, may leave out the unseen blocks of a function. */
bool wj_renewal_may_prune(const wj_core_code *code, const wj_function *function);
/* This is wj_tiering.take_exit. */
const wj_code *wj_renewal_take_exit(wj_thread *thread, const wj_routine *routine, const wj_exit *exit);

#endif
