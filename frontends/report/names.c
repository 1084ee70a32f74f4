/* Names that tell functions apart in little room. */
#include "frontends/report/record.h"

const char *wj_report_name_subject(wj_report *report, const wj_function *function, bool with_module) {
    char shown[WJ_REPORT_NAME_CAPACITY];
    size_t start = with_module ? (size_t)sprintf(shown, "%s:", wj_module_of(function->module)->name) : 0;
    wj_function_folded_name(function, shown + start, sizeof shown - start);
    return wj_report_keep(report, shown);
}

const char *wj_report_name_import(wj_report *report, const wj_function *import) {
    const wj_extern_info *entry = &wj_module_of(import->module)->definition->imports[import->index];
    while (entry->kind != WJ_EXTERN_FUNC || entry->index != import->index) entry++;
    char name[WJ_NAME_CAPACITY], shown[WJ_REPORT_NAME_CAPACITY];
    snprintf(shown, sizeof shown, "[%s]", wj_name_escape(entry->name, name, sizeof name));
    return wj_report_keep(report, shown);
}
