/* Puts the page together: its markup and style, the data as JSON that the browser does not run, and its script. */
#include "frontends/report/describe.h"

enum { LISTING_BUDGET = 12 << 20 }; /* bytes of IR and machine code, so that the page opens quickly */

#define FILE_OF(name) ".incbin \"" WJIT_PAGE_DIR "/" name "\"\n"
#define EMBED(name, files)                                                                                             \
    __asm__(".pushsection .rodata\n" #name ":\n" files ".byte 0\n.popsection");                                        \
    extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT(bugprone-macro-parentheses) */

EMBED(page_markup, FILE_OF("page.html"));
EMBED(page_style, FILE_OF("page.css"));
EMBED(page_script,
      FILE_OF("parts.js") FILE_OF("overview.js") FILE_OF("flame.js") FILE_OF("panel.js") FILE_OF("table.js"));

static bool write_data(const wj_json *json, const char *class, json_t *value, FILE *stream) {
    fprintf(stream, "<script type=\"application/json\" class=\"%s\">", class);
    return wj_json_write(json, value, stream) && fputs("</script>\n", stream) != EOF;
}

wj_error *wj_report_check_page(void) { return wj_json_open(&(wj_json){0}); }

bool wj_report_write_page(const wj_report *report, FILE *stream) {
    wj_json json;
    wj_error *error = wj_json_open(&json);
    bool written = !error;
    wj_error_free(error);
    fprintf(stream, "%s<style>\n%s</style>\n", page_markup, page_style);
    written = written && write_data(&json, "overview", wj_report_overview(&json, report), stream);
    /* The script comes before the bulk of the data, so that the page is drawn while the browser reads on. */
    fprintf(stream, "<script>\n%s</script>\n", page_script);
    size_t budget = LISTING_BUDGET;
    for (uint32_t i = 0; written && i < report->subjects.count; i++)
        written =
            write_data(&json, "details", wj_report_details(&json, report, &report->subjects.items[i], &budget), stream);
    return written;
}
