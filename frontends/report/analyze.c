/* Works out what each sample means. Its time tells whether the thread was loading or compiling; otherwise its address
 * lies in published machine code, in the shared object of some tier's backend, or in the runtime and the host. */
#include <dlfcn.h>

#include "frontends/report/record.h"

static int compare(uint64_t left, uint64_t right) { return (left > right) - (left < right); }

static int by_code(const void *left, const void *right) {
    const wj_compile_event *a = left, *b = right;
    return compare((uintptr_t)a->machine_code, (uintptr_t)b->machine_code);
}

static int by_function(const void *left, const void *right) {
    const wj_compile_event *a = left, *b = right;
    if (a->owner != b->owner) return compare((uintptr_t)a->owner, (uintptr_t)b->owner);
    if (a->function_index != b->function_index) return compare(a->function_index, b->function_index);
    return compare(a->start_ns, b->start_ns);
}

static int by_address(const void *left, const void *right) {
    return compare(*(const uintptr_t *)left, *(const uintptr_t *)right);
}

static int by_samples(const void *left, const void *right) {
    const wj_subject *a = left, *b = right;
    if (a->sample_count != b->sample_count) return compare(b->sample_count, a->sample_count);
    if (a->compilation_count != b->compilation_count) return compare(b->compilation_count, a->compilation_count);
    return compare(a->compilations->event.start_ns, b->compilations->event.start_ns);
}

static int against_code(const void *address, const void *compilation) {
    const wj_compile_event *event = compilation;
    uintptr_t start = (uintptr_t)event->machine_code, wanted = *(const uintptr_t *)address;
    return wanted < start ? -1 : !start || wanted >= start + event->code_bytes;
}

/* The compilations must be sorted by their code. */
static wj_compilation *find_code(const wj_report *report, uintptr_t address) {
    return bsearch(&address, report->compilations.items, report->compilations.count, sizeof(wj_compilation),
                   against_code);
}

static const void *library_of(const void *address) {
    Dl_info info;
    return address && dladdr(address, &info) ? info.dli_fbase : NULL;
}

/* A thread's compilations end in the order that they began, so one pass over both lists will do. */
static void place_by_time(wj_report *report) {
    const wj_compilation *next = report->compilations.items, *end = next + report->compilations.count;
    for (uint32_t i = 0; i < report->sampler.count; i++) {
        uint64_t ns = report->sampler.samples[i].ns, origin = report->origin_ns;
        while (next < end && (!next->in_place || origin + next->event.start_ns + next->event.duration_ns < ns)) next++;
        bool compiling = next < end && origin + next->event.start_ns <= ns;
        report->places[i] = compiling ? WJ_PLACE_COMPILER : ns < report->loaded_ns ? WJ_PLACE_LOADING : WJ_PLACE_HOST;
    }
}

/* The shared object in which a role's backend runs guest code. NULL for a compiler, whose own code is no tier's. */
static const void *interpreter_of(const wj_report *report, int role) {
    const wj_backend *backend = __atomic_load_n(&report->loader->roles[role].backend, __ATOMIC_ACQUIRE);
    for (uint32_t i = 0; backend && i < report->compilations.count; i++) {
        const wj_compile_event *event = &report->compilations.items[i].event;
        if (!event->declined && !event->machine_code && strcmp(event->backend, backend->name) == 0)
            return library_of(backend);
    }
    return NULL;
}

static void place_by_address(wj_report *report) {
    const void *libraries[WJ_ROLE_COUNT];
    for (int role = 0; role < WJ_ROLE_COUNT; role++) libraries[role] = interpreter_of(report, role);
    for (uint32_t i = 0; i < report->sampler.count; i++) {
        if (report->places[i] != WJ_PLACE_HOST) continue;
        uintptr_t address = report->sampler.samples[i].address;
        const wj_compilation *code = find_code(report, address);
        if (code) {
            report->places[i] = (uint8_t)code->event.tier;
            WJ_PUSH(&report->arena, report->code_samples, address);
            continue;
        }
        const void *library = library_of((const void *)address);
        for (int role = WJ_ROLE_COUNT - 1; library && role >= 0; role--)
            if (library == libraries[role]) report->places[i] = role == WJ_ROLE_FALLBACK ? WJ_TIER0 : role;
    }
}

static void share_out_code_samples(wj_report *report) {
    qsort(report->code_samples.items, report->code_samples.count, sizeof(uintptr_t), by_address);
    for (uint32_t i = 0; i < report->code_samples.count; i++) {
        wj_compilation *code = find_code(report, report->code_samples.items[i]);
        if (code->sample_count++ == 0) code->first_sample = i;
    }
}

static void find_subjects(wj_report *report) {
    qsort(report->compilations.items, report->compilations.count, sizeof(wj_compilation), by_function);
    wj_subject *subject = NULL;
    for (uint32_t i = 0; i < report->compilations.count; i++) {
        const wj_compilation *compilation = &report->compilations.items[i];
        const wj_function *function = compilation->event.owner->info.functions[compilation->event.function_index];
        if (!subject || subject->function != function) {
            WJ_PUSH(&report->arena, report->subjects, (wj_subject){function, compilation, 0, 0});
            subject = &report->subjects.items[report->subjects.count - 1];
        }
        subject->compilation_count++;
        subject->sample_count += compilation->sample_count;
    }
    qsort(report->subjects.items, report->subjects.count, sizeof(wj_subject), by_samples);
}

void wj_report_analyze(void *report) {
    wj_report *r = report;
    /* Sorting needs an array, even an empty one. */
    WJ_RESERVE(&r->arena, r->compilations, 1);
    WJ_RESERVE(&r->arena, r->code_samples, 1);
    WJ_RESERVE(&r->arena, r->subjects, 1);
    r->places = WJ_NEW(&r->arena, uint8_t, r->sampler.count);
    place_by_time(r);
    qsort(r->compilations.items, r->compilations.count, sizeof(wj_compilation), by_code);
    place_by_address(r);
    share_out_code_samples(r);
    find_subjects(r);
}
