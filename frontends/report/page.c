/* Puts the page together: its markup and style, the data as JSON that the browser does not run, and its script. */
#include "core/base/error.h"
#include "core/base/file.h"
#include "frontends/report/record.h"

enum { LISTING_BUDGET = 12 << 20 }; /* bytes of IR and machine code, so that the page opens quickly */

#define EMBED(name, file)                                                                                              \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" WJIT_REPORT_DIR "/" file "\"\n.byte 0\n.popsection");        \
    extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT(bugprone-macro-parentheses) */

EMBED(page_markup, "page.html");
EMBED(page_style, "page.css");
EMBED(page_script, "page.js");

typedef struct page {
    const wj_report *report;
    const char *command, *outcome;
} page;

static bool write_data(const wj_report *report, const char *class, json_t *value, FILE *stream) {
    fprintf(stream, "<script type=\"application/json\" class=\"%s\">", class);
    return wj_json_write(&report->json, value, stream) && fputs("</script>\n", stream) != EOF;
}

static bool write_page(void *data, FILE *stream) {
    const page *work = data;
    const wj_report *report = work->report;
    fprintf(stream, "%s<style>\n%s</style>\n", page_markup, page_style);
    bool written = write_data(report, "overview", wj_report_overview(report, work->command, work->outcome), stream);
    /* The script comes before the bulk of the data, so that the page is drawn while the browser reads on. */
    fprintf(stream, "<script>\n%s</script>\n", page_script);
    size_t budget = LISTING_BUDGET;
    for (uint32_t i = 0; written && i < report->subjects.count; i++)
        written = write_data(report, "details", wj_report_details(report, &report->subjects.items[i], &budget), stream);
    return written;
}

wj_error *wj_report_write(wj_report *report, const char *command, const char *outcome, const char *path) {
    if (report->out_of_memory || !wj_arena_run(&report->arena, wj_report_analyze, report))
        return wj_error_out_of_memory();
    return wj_replace_file(path, write_page, &(page){report, command, outcome});
}
