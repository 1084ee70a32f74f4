/* The script runner. */
#ifndef WJIT_WAST_H
#define WJIT_WAST_H

#include <stdio.h>

#include <wjit/wjit.h>

typedef struct wj_wast_totals {
    size_t passed, failed, skipped;
} wj_wast_totals;

/* Runs one script to its end in a store of its own, and adds to `totals`. Each failure and skip goes to `report` as
 * PATH:LINE: and the cause. A file that cannot be read, or has no commands, is one failure. */
void wj_wast_run_file(wj_engine *engine, const char *path, FILE *report, wj_wast_totals *totals);

#endif
