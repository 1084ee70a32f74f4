/* The two plain forms: a summary for a terminal, and one stack a line for the tools that draw flame graphs. */
#include "frontends/report/record.h"
#include "frontends/trace/trace.h"

enum { SHOWN_FUNCTIONS = 25, SHOWN_LINES = 15 };
static const double LEAST_SHOWN_PERCENT = 0.1;

static double percent(const wj_report *report, uint32_t samples) { return 100.0 * samples / report->sampler.count; }

static bool is_worth_showing(const wj_report *report, uint32_t samples) {
    return percent(report, samples) >= LEAST_SHOWN_PERCENT;
}

static void print_activities(const wj_report *report, FILE *stream) {
    uint32_t samples[WJ_ACTIVITY_COUNT] = {0};
    for (uint32_t i = 0; i < report->sampler.count; i++) samples[report->activities[i]]++;
    fputs("\n  SHARE  WHERE\n", stream);
    for (int i = 0; i < WJ_ACTIVITY_COUNT; i++)
        if (is_worth_showing(report, samples[i]))
            fprintf(stream, " %5.1f%%  %s\n", percent(report, samples[i]), wj_activity_titles[i]);
}

static int chief_activity(const wj_subject *subject) {
    int chief = 0;
    for (int i = 1; i < WJ_ACTIVITY_COUNT; i++)
        if (subject->own_in[i] > subject->own_in[chief]) chief = i;
    return chief;
}

static void print_functions(const wj_report *report, FILE *stream) {
    for (uint32_t i = 0; i < report->subjects.count && i < SHOWN_FUNCTIONS; i++) {
        const wj_subject *subject = &report->subjects.items[i];
        if (!is_worth_showing(report, subject->own)) return;
        int chief = chief_activity(subject);
        if (i == 0) fputs("\n    OWN   TOTAL  FUNCTION\n", stream);
        fprintf(stream, " %5.1f%%  %5.1f%%  %s", percent(report, subject->own), percent(report, subject->total),
                subject->name);
        if (chief != WJ_TIER1) fprintf(stream, "  [%s]", wj_activity_titles[chief]);
        fputc('\n', stream);
    }
}

typedef struct named_line {
    const wj_hot_line *line;
    const char *function;
} named_line;

static int hottest_first(const void *left, const void *right) {
    return wj_compare(((const named_line *)right)->line->samples, ((const named_line *)left)->line->samples);
}

static bool print_lines(const wj_report *report, FILE *stream) {
    named_line *lines = calloc(report->lines.count + 1, sizeof *lines), *end = lines;
    if (!lines) return false;
    for (const wj_subject *subject = report->subjects.items; subject < report->subjects.items + report->subjects.count;
         subject++)
        for (uint32_t i = 0; i < subject->line_count; i++) *end++ = (named_line){&subject->lines[i], subject->name};
    qsort(lines, report->lines.count, sizeof *lines, hottest_first);
    for (const named_line *each = lines; each < end && each < lines + SHOWN_LINES; each++) {
        if (!is_worth_showing(report, each->line->samples)) break;
        if (each == lines) fputs("\n    OWN  LINE\n", stream);
        fprintf(stream, " %5.1f%% ", percent(report, each->line->samples));
        wj_print_place(stream, &each->line->place);
        fprintf(stream, " in %s\n", each->function);
    }
    free(lines);
    return true;
}

bool wj_report_write_text(const wj_report *report, FILE *stream) {
    char command[WJ_REPORT_NAME_CAPACITY];
    fprintf(stream, "%s\n%s after %.3f s; %u samples, one every %.3g ms\n%s%s%s",
            wj_text_escape(report->title.command, command, sizeof command), report->title.outcome,
            (double)(report->stopped_ns - report->origin_ns) / 1e9, report->sampler.count,
            (double)report->sampler.interval_ns / 1e6, report->title.heap, *report->title.heap ? "\n" : "",
            report->title.failure);
    if (report->sampler.count == 0) return true;
    print_activities(report, stream);
    print_functions(report, stream);
    return print_lines(report, stream);
}

/* A semicolon parts the calls, so one in a name becomes a comma. */
static void print_frame(const wj_report *report, uint32_t frame, FILE *stream) {
    uint32_t subjects = report->subjects.count;
    const char *name =
        frame < subjects ? report->subjects.items[frame].name : report->chores.items[frame - subjects].name;
    for (; *name; name++) fputc(*name == ';' ? ',' : *name, stream);
}

bool wj_report_write_folded(const wj_report *report, FILE *stream) {
    const wj_tree *tree = &report->sampler.tree;
    for (uint32_t leaf = WJ_ROOT + 1; leaf < tree->count; leaf++) {
        uint32_t path[WJ_MOST_NODE_DEPTH], depth = 0;
        for (uint32_t at = leaf; tree->nodes[leaf].own && at != WJ_ROOT; at = tree->nodes[at].parent)
            path[depth++] = at;
        while (depth > 0) {
            print_frame(report, tree->nodes[path[--depth]].frame, stream);
            if (depth > 0)
                fputc(';', stream);
            else
                fprintf(stream, " %u\n", tree->nodes[leaf].own);
        }
    }
    return true;
}
