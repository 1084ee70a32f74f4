/* Takes the place of the page in a build without Jansson. */
#include "core/base/error.h"
#include "frontends/report/record.h"

wj_error *wj_report_check_page(void) {
    return wj_error_new(WJ_ERROR_PLUGIN, "there are no reports but text: this wjit was built without Jansson");
}

bool wj_report_write_page(const wj_report *report, FILE *stream) {
    (void)report, (void)stream;
    return false;
}
