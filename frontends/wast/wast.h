/* The script runner. */
#ifndef WJIT_WAST_H
#define WJIT_WAST_H

#include <stdio.h>

#include <wjit/wjit.h>

typedef struct wj_wast_totals {
    size_t passed, failed, skipped;
} wj_wast_totals;

/* Runs one script to its end in a store of its own, and adds to `totals`. Each failure and skip goes to `report` as
 * PATH:LINE: and the cause, with any backtrace. A file that cannot be read, or has no commands, is one failure. Each
 * command may run for `timeout_ns`, unless that is 0. */
void wj_wast_run_file(wj_engine *engine, const char *path, uint64_t timeout_ns, FILE *report, wj_wast_totals *totals);

#endif
