/* Takes the place of json.c in a build without Jansson. */
#include "core/base/error.h"
#include "frontends/inspect/sheet.h"

wj_error *wj_sheet_print_json(const wj_sheet *sheet, FILE *stream) {
    (void)sheet, (void)stream;
    return wj_error_new(WJ_ERROR_PLUGIN, "there is no --json: this wjit was built without Jansson");
}
