/* What a report has gathered, and the steps that turn it into each of its forms. */
#ifndef WJIT_REPORT_RECORD_H
#define WJIT_REPORT_RECORD_H

#include <stdio.h>

#include <wjit/arena.h>

#include "core/objects/module.h"
#include "frontends/report/report.h"
#include "frontends/report/sampler.h"

/* What a sample found the thread doing. The tiers come first, under their own numbers. page.css lists these too. */
typedef enum wj_activity {
    WJ_IN_COMPILER = WJ_TIER_COUNT,
    WJ_IN_HOST,
    WJ_IN_LOADING,
    WJ_IN_BULK,
    WJ_IN_HEAP,
    WJ_IN_RUNTIME,
    WJ_ACTIVITY_COUNT
} wj_activity;

extern const char *const wj_activity_titles[WJ_ACTIVITY_COUNT];

enum { WJ_REPORT_NAME_CAPACITY = 1024 };

typedef struct wj_compilation {
    wj_compile_event event;              /* with copies of its strings, but without the two names */
    const char *listing;                 /* the backend's dump of its machine code, or NULL */
    pid_t thread;                        /* of the guest's that did it in place; or 0 */
    uint32_t first_sample, sample_count; /* in wj_report.code_samples */
} wj_compilation;

/* The samples that one function was charged at one line of the source. */
typedef struct wj_hot_line {
    const wj_function *function;
    wj_source_place place; /* with no column */
    uint32_t samples;
} wj_hot_line;

/* A function that was compiled or sampled. */
typedef struct wj_subject {
    const wj_function *function;
    const char *name;             /* with its templates folded, and its module's if there are several */
    wj_compilation *compilations; /* in order of time */
    const wj_hot_line *lines;
    uint32_t compilation_count, line_count;
    uint32_t code_samples;              /* in its machine code, with all that was inlined there */
    uint32_t own, total;                /* samples that it is charged, and those with it anywhere on the stack */
    uint32_t own_in[WJ_ACTIVITY_COUNT]; /* the parts of `own` */
    uint32_t last_counted;              /* one more than the last sample in `total` */
} wj_subject;

/* Work that is no guest function's, as a leaf of the tree. */
typedef struct wj_chore {
    const char *name;
    uint8_t activity;
} wj_chore;

struct wj_report {
    wj_report_format format;
    wj_report_title title;
    wj_sampler sampler;
    wj_config listener;                        /* the config as it came */
    uint64_t origin_ns, loaded_ns, stopped_ns; /* events count their time from the first */

    /* Written by the engine's callbacks, one at a time. */
    wj_arena arena;
    bool out_of_memory;
    WJ_ARRAY(wj_compilation) compilations;
    size_t listing_bytes;

    /* From wj_report_analyze. A node's `frame` counts through the subjects, and then the chores. */
    uint8_t *activities;              /* by sample */
    WJ_ARRAY(uintptr_t) code_samples; /* the addresses in machine code, sorted */
    WJ_ARRAY(wj_subject) subjects;    /* most samples of their own first */
    WJ_ARRAY(wj_chore) chores;
    WJ_ARRAY(wj_hot_line) lines; /* those of each function together */
};

static inline int wj_compare(uint64_t left, uint64_t right) { return (left > right) - (left < right); }

/* A copy in the report's arena, or NULL for NULL. */
const char *wj_report_keep(wj_report *report, const char *text);

/* ---- The analysis, which runs in the report's arena. */

/* analyze.c: all of it, for wj_arena_run. */
void wj_report_analyze(void *report);
/* activities.c: says what each sample found, and moves it to a chore's node if that is no guest code. */
void wj_report_classify_samples(wj_report *report);
/* lines.c: fills `lines`. */
void wj_report_find_lines(wj_report *report);
/* names.c */
const char *wj_report_name_subject(wj_report *report, const wj_function *function, bool with_module);
const char *wj_report_name_import(wj_report *report, const wj_function *import);

/* ---- The forms. Each returns false without memory. */

bool wj_report_write_page(const wj_report *report, FILE *stream);
bool wj_report_write_text(const wj_report *report, FILE *stream);
bool wj_report_write_folded(const wj_report *report, FILE *stream);

/* Why there could be no page, or NULL. */
wj_error *wj_report_check_page(void);

#endif
