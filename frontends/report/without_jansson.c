/* Takes the place of this folder in a build without Jansson. No report starts, so the later steps have none to do. */
#include "core/base/error.h"
#include "frontends/report/report.h"

static wj_error *refuse(void) {
    return wj_error_new(WJ_ERROR_PLUGIN, "there are no reports: this wjit was built without Jansson");
}

wj_error *wj_report_start(wj_config *config, wj_report **report) {
    (void)config;
    *report = NULL;
    return refuse();
}

void wj_report_mark_loaded(wj_report *report) { (void)report; }

void wj_report_stop(wj_report *report, wj_engine *engine) { (void)report, (void)engine; }

wj_error *wj_report_write(wj_report *report, const char *command, const char *outcome, const char *path) {
    (void)report, (void)command, (void)outcome, (void)path;
    return refuse();
}

void wj_report_free(wj_report *report) { (void)report; }
