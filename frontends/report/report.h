/* A run as one HTML page. A report listens to an engine's compilations, and samples the thread that made it. */
#ifndef WJIT_REPORT_REPORT_H
#define WJIT_REPORT_REPORT_H

#include <wjit/wjit.h>

typedef struct wj_report wj_report;

/* Sets `config` up for an engine that is yet to be made, and starts sampling this thread with SIGPROF. The config's own
 * on_compile and on_warning are still called, but its dumps are taken over. */
wj_error *wj_report_start(wj_config *config, wj_report **report);

/* Ends the time that counts as loading. */
void wj_report_mark_loaded(wj_report *report);

/* Stops sampling, and silences the engine. */
void wj_report_stop(wj_report *report, wj_engine *engine);

/* Writes the page of a stopped report, while the modules that ran are alive. `command` and `outcome` are any text. */
wj_error *wj_report_write(wj_report *report, const char *command, const char *outcome, const char *path);

/* After the engine, if that is freed at all. */
void wj_report_free(wj_report *report);

#endif
