/* The two kinds of data in the page. Each is NULL without memory. */
#ifndef WJIT_REPORT_DESCRIBE_H
#define WJIT_REPORT_DESCRIBE_H

#include "core/profile/json.h"
#include "frontends/report/record.h"

json_t *wj_report_overview(const wj_json *json, const wj_report *report);
/* Listings are left out once `*budget` bytes are spent. */
json_t *wj_report_details(const wj_json *json, const wj_report *report, const wj_subject *subject, size_t *budget);

#endif
