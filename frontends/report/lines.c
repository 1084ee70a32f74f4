/* Adds up samples by their line in the source. */
#include "core/objects/places.h"
#include "frontends/report/record.h"

/* The innermost place of one instruction. */
typedef struct innermost {
    bool is_found;
    uint32_t line;
    char inlined[WJ_NAME_CAPACITY], file[WJ_PATH_CAPACITY];
} innermost;

static void keep_first(void *data, const wj_source_place *place) {
    innermost *found = data;
    if (found->is_found) return;
    found->is_found = true;
    found->line = place->line;
    snprintf(found->inlined, sizeof found->inlined, "%s", place->inlined ? place->inlined : "");
    snprintf(found->file, sizeof found->file, "%s", place->file);
}

static int by_instruction(const void *left, const void *right) {
    const wj_sample *a = left, *b = right;
    int order = wj_compare((uintptr_t)a->function, (uintptr_t)b->function);
    return order ? order : wj_compare(a->offset, b->offset);
}

static int by_line(const void *left, const void *right) {
    const wj_hot_line *a = left, *b = right;
    int order = wj_compare((uintptr_t)a->function, (uintptr_t)b->function);
    if (!order) order = wj_compare(a->place.line, b->place.line);
    if (!order) order = strcmp(a->place.file, b->place.file);
    return order ? order : strcmp(a->place.inlined, b->place.inlined);
}

static void add_line(wj_report *report, const wj_sample *sample, uint32_t count) {
    if (!sample->function || sample->offset == WJ_NONE) return;
    innermost found = {0};
    wj_module_locate(wj_module_of(sample->function->module), sample->offset, keep_first, &found);
    if (!*found.file) return;
    wj_source_place place = {wj_report_keep(report, found.inlined), wj_report_keep(report, found.file), found.line, 0};
    WJ_PUSH(&report->arena, report->lines, (wj_hot_line){sample->function, place, count});
}

void wj_report_find_lines(wj_report *report) {
    uint32_t count = report->sampler.count, merged = 0;
    wj_sample *samples = WJ_NEW(&report->arena, wj_sample, count);
    memcpy(samples, report->sampler.samples, count * sizeof *samples);
    qsort(samples, count, sizeof *samples, by_instruction);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_instruction(&samples[first], &samples[end]) == 0) end++;
        add_line(report, &samples[first], end - first);
    }
    wj_hot_line *lines = report->lines.items;
    qsort(lines, report->lines.count, sizeof *lines, by_line);
    for (uint32_t i = 0; i < report->lines.count; i++) {
        if (merged && by_line(&lines[merged - 1], &lines[i]) == 0)
            lines[merged - 1].samples += lines[i].samples;
        else
            lines[merged++] = lines[i];
    }
    report->lines.count = merged;
}
