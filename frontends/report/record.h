/* What a report has gathered, and the steps that turn it into the page's data. */
#ifndef WJIT_REPORT_RECORD_H
#define WJIT_REPORT_RECORD_H

#include <pthread.h>

#include <wjit/arena.h>

#include "core/loader/loader.h"
#include "core/objects/module.h"
#include "core/profile/json.h"
#include "frontends/report/report.h"
#include "frontends/report/sampler.h"

/* Where a sample found the guest's thread. The tiers come first, under their own numbers. page.js lists these too. */
enum { WJ_PLACE_COMPILER = WJ_TIER_COUNT, WJ_PLACE_HOST, WJ_PLACE_LOADING, WJ_PLACE_COUNT };

enum { WJ_REPORT_NAME_CAPACITY = 1024 };

typedef struct wj_compilation {
    wj_compile_event event;              /* with copies of its strings, but without the two names */
    const char *listing;                 /* the backend's dump of its machine code, or NULL */
    bool in_place;                       /* on the guest's thread */
    uint32_t first_sample, sample_count; /* in wj_report.code_samples */
} wj_compilation;

/* A function that was compiled. */
typedef struct wj_subject {
    const wj_function *function;
    const wj_compilation *compilations; /* in order of time */
    uint32_t compilation_count, sample_count;
} wj_subject;

enum { WJ_REPORT_THREADS = 2 }; /* that compile: the guest's, and the engine's */

struct wj_report {
    wj_json json;
    wj_sampler sampler;
    wj_config listener; /* the config as it came */
    pthread_t guest;
    const wj_loader *loader;
    uint64_t origin_ns, loaded_ns, stopped_ns; /* events count their time from the first */

    /* Written by the engine's callbacks, one at a time. */
    wj_arena arena;
    bool out_of_memory;
    WJ_ARRAY(wj_compilation) compilations;
    const char *listings[WJ_REPORT_THREADS]; /* each awaits the end of its compilation */
    size_t listing_bytes;

    /* From wj_report_analyze. */
    uint8_t *places;                  /* by sample */
    WJ_ARRAY(uintptr_t) code_samples; /* the addresses in machine code, sorted */
    WJ_ARRAY(wj_subject) subjects;    /* most samples first */
};

/* Places each sample, and groups the compilations by function. For wj_arena_run, on the report's arena. */
void wj_report_analyze(void *report);

/* The two kinds of data in the page; NULL without memory. Listings are left out once `*budget` bytes are spent. */
json_t *wj_report_overview(const wj_report *report, const char *command, const char *outcome);
json_t *wj_report_details(const wj_report *report, const wj_subject *subject, size_t *budget);

#endif
