/* A run as a page, or as text. A report listens to an engine's compilations, and samples the guest's threads. */
#ifndef WJIT_REPORT_REPORT_H
#define WJIT_REPORT_REPORT_H

#include <wjit/wjit.h>

typedef struct wj_report wj_report;

typedef enum wj_report_format { WJ_REPORT_HTML, WJ_REPORT_TEXT, WJ_REPORT_FOLDED } wj_report_format;

/* What was run, and how it ended. Each is any text. */
typedef struct wj_report_title {
    const char *command;
    const char *outcome; /* a phrase */
    const char *heap;    /* a phrase about collections; empty if there were none */
    const char *failure; /* lines with its cause and its backtrace; empty if there was none */
} wj_report_title;

/* Sets `config` up for an engine that is yet to be made, and starts sampling this thread with SIGPROF. The config's own
 * on_compile and on_warning are still called, but its dumps are taken over. */
wj_error *wj_report_start(wj_config *config, wj_report_format format, wj_report **report);

/* Ends the time that counts as loading. From now until the report is written, no module may be freed. */
void wj_report_mark_loaded(wj_report *report, wj_engine *engine);

/* Another thread of the guest is sampled between these two, which it calls itself before the report is stopped. */
wj_error *wj_report_join(wj_report *report);
void wj_report_leave(void);

/* Stops sampling, and silences the engine. */
void wj_report_stop(wj_report *report, wj_engine *engine);

/* Writes a stopped report to a file, or to standard error for "-". */
wj_error *wj_report_write(wj_report *report, wj_report_title title, const char *path);

/* After the engine, if that is freed at all. */
void wj_report_free(wj_report *report);

#endif
