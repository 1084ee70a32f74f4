/* Works out what each sample means. Its time tells whether the thread was loading or compiling. Otherwise its address
 * lies in published machine code, or in the shared object of some tier's backend; or else the thread was at work for
 * the guest's innermost instruction, which tells what that work was. */
#include <dlfcn.h>

#include "frontends/report/record.h"
#include "frontends/wasm/instruction.h"

const char *const wj_activity_titles[WJ_ACTIVITY_COUNT] = {
    "Tier0",       "Instrumented Tier0",        "Tier1",   "Compiling in place", "Host and waiting", "Loading",
    "Bulk memory", "Allocating and collecting", "Runtime",
};

static void add_chore(wj_report *report, uint32_t index, int activity, const wj_function *import, const char *label) {
    wj_sample *sample = &report->sampler.samples[index];
    report->activities[index] = (uint8_t)activity;
    sample->node = wj_tree_child(&report->sampler.tree, sample->node, import, label);
}

/* ---- By time. */

/* Compiling is charged to the function that is compiled, even before its first call has begun. */
static void charge_compilation(wj_report *report, uint32_t index, const wj_compile_event *event) {
    wj_sample *sample = &report->sampler.samples[index];
    const wj_function *compiled = event->owner->info.functions[event->function_index];
    if (sample->function != compiled) sample->node = wj_tree_child(&report->sampler.tree, sample->node, compiled, NULL);
    sample->function = compiled;
    sample->offset = WJ_NONE;
    add_chore(report, index, WJ_IN_COMPILER, NULL, "compiler");
}

static int samples_by_thread_and_time(const void *left, const void *right) {
    const wj_sample *a = left, *b = right;
    return a->thread != b->thread ? wj_compare(a->thread, b->thread) : wj_compare(a->ns, b->ns);
}

static int compilations_by_thread_and_time(const void *left, const void *right) {
    const wj_compilation *a = left, *b = right;
    return a->thread != b->thread ? wj_compare(a->thread, b->thread) : wj_compare(a->event.start_ns, b->event.start_ns);
}

static bool comes_before(const wj_report *report, const wj_compilation *compilation, const wj_sample *sample) {
    if (compilation->thread != sample->thread) return compilation->thread < sample->thread;
    return report->origin_ns + compilation->event.start_ns + compilation->event.duration_ns < sample->ns;
}

/* A thread's compilations end in the order that they began, so one pass over both lists will do. */
static void classify_by_time(wj_report *report) {
    qsort(report->sampler.samples, report->sampler.count, sizeof(wj_sample), samples_by_thread_and_time);
    qsort(report->compilations.items, report->compilations.count, sizeof(wj_compilation),
          compilations_by_thread_and_time);
    const wj_compilation *next = report->compilations.items, *end = next + report->compilations.count;
    for (uint32_t i = 0; i < report->sampler.count; i++) {
        const wj_sample *sample = &report->sampler.samples[i];
        while (next < end && comes_before(report, next, sample)) next++;
        report->activities[i] = WJ_IN_RUNTIME;
        if (next < end && next->thread == sample->thread && report->origin_ns + next->event.start_ns <= sample->ns)
            charge_compilation(report, i, &next->event);
        else if (sample->ns < report->loaded_ns)
            add_chore(report, i, WJ_IN_LOADING, NULL, "loading");
    }
}

/* ---- By instruction. */

typedef struct peek {
    wj_reader reader;
    wj_instruction instruction;
} peek;

static void read_instruction(void *data) {
    peek *look = data;
    look->instruction = wj_read_instruction(&look->reader);
}

/* A sample's offset is not always an instruction's, and then it may read as anything, or as nothing. */
static wj_instruction instruction_of(const wj_sample *sample) {
    if (!sample->function) return (wj_instruction){.op = WJ_WASM_NOP};
    const wj_wasm_module *wasm = (const wj_wasm_module *)wj_module_of(sample->function->module)->definition;
    wj_arena arena = {0};
    peek look = {wj_module_reader(wasm, &arena, sample->offset), {.op = WJ_WASM_NOP}};
    const wj_function_def *body = &wasm->definition.functions[sample->function->index];
    if (sample->offset > body->body_offset && sample->offset - body->body_offset < body->body_size &&
        wj_source_prepare(&wasm->source, body->body_offset, body->body_size))
        wj_error_free(wj_reader_run(&look.reader, read_instruction, &look));
    wj_arena_free(&arena);
    return look.instruction;
}

static int activity_of_instruction(const char *name) {
    static const struct {
        const char *prefix;
        int activity;
    } KINDS[] = {{"memory.atomic.wait", WJ_IN_HOST},
                 {"memory.atomic.notify", WJ_IN_RUNTIME},
                 {"struct.new", WJ_IN_HEAP},
                 {"array.new", WJ_IN_HEAP},
                 {"throw", WJ_IN_HEAP},
                 {"memory.", WJ_IN_BULK},
                 {"table.", WJ_IN_BULK},
                 {"array.", WJ_IN_BULK}};
    for (size_t i = 0; i < sizeof KINDS / sizeof KINDS[0]; i++)
        if (strncmp(name, KINDS[i].prefix, strlen(KINDS[i].prefix)) == 0) return KINDS[i].activity;
    return WJ_IN_RUNTIME;
}

static void classify_by_instruction(wj_report *report, uint32_t index) {
    const wj_sample *sample = &report->sampler.samples[index];
    wj_instruction instruction = instruction_of(sample);
    const char *name = wj_instruction_name(instruction.op);
    int activity = activity_of_instruction(name);
    if (instruction.op == WJ_WASM_CALL && instruction.index < sample->function->module->imported_function_count)
        add_chore(report, index, WJ_IN_HOST, sample->function->module->functions[instruction.index], NULL);
    else if (sample->is_in_host)
        add_chore(report, index, WJ_IN_HOST, NULL, "host");
    else
        add_chore(report, index, activity, NULL, activity == WJ_IN_RUNTIME ? "runtime" : name);
}

/* ---- By address. */

static int by_code(const void *left, const void *right) {
    const wj_compile_event *a = left, *b = right;
    return wj_compare((uintptr_t)a->machine_code, (uintptr_t)b->machine_code);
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

/* The shared object in which a role's backend runs guest code. NULL for a compiler, whose own code is no tier's. */
static const void *interpreter_of(const wj_report *report, int role) {
    const wj_backend *backend = __atomic_load_n(&report->sampler.loader->roles[role].backend, __ATOMIC_ACQUIRE);
    for (uint32_t i = 0; backend && i < report->compilations.count; i++) {
        const wj_compile_event *event = &report->compilations.items[i].event;
        if (!event->declined && !event->machine_code && strcmp(event->backend, backend->name) == 0)
            return library_of(backend);
    }
    return NULL;
}

/* WJ_IN_RUNTIME if it is in none. */
static int tier_of_library(const void *const *libraries, uintptr_t address) {
    const void *library = library_of((const void *)address);
    for (int role = 0; library && role < WJ_ROLE_COUNT; role++)
        if (library == libraries[role]) return role == WJ_ROLE_FALLBACK ? WJ_TIER0 : role;
    return WJ_IN_RUNTIME;
}

static void classify_by_address(wj_report *report) {
    const void *libraries[WJ_ROLE_COUNT];
    for (int role = 0; role < WJ_ROLE_COUNT; role++) libraries[role] = interpreter_of(report, role);
    for (uint32_t i = 0; i < report->sampler.count; i++) {
        if (report->activities[i] != WJ_IN_RUNTIME) continue;
        wj_sample *sample = &report->sampler.samples[i];
        const wj_compilation *code = find_code(report, sample->address);
        int tier = code ? (int)code->event.tier : tier_of_library(libraries, sample->address);
        report->activities[i] = (uint8_t)tier;
        if (code)
            WJ_PUSH(&report->arena, report->code_samples, sample->address);
        else if (tier == WJ_IN_RUNTIME)
            classify_by_instruction(report, i);
        else
            sample->offset = WJ_NONE;
        if (sample->node == WJ_ROOT) add_chore(report, i, tier, NULL, wj_activity_titles[tier]);
    }
}

static int by_address(const void *left, const void *right) {
    return wj_compare(*(const uintptr_t *)left, *(const uintptr_t *)right);
}

static void share_out_code_samples(wj_report *report) {
    qsort(report->code_samples.items, report->code_samples.count, sizeof(uintptr_t), by_address);
    for (uint32_t i = 0; i < report->code_samples.count; i++) {
        wj_compilation *code = find_code(report, report->code_samples.items[i]);
        if (code->sample_count++ == 0) code->first_sample = i;
    }
}

void wj_report_classify_samples(wj_report *report) {
    report->activities = WJ_NEW(&report->arena, uint8_t, report->sampler.count);
    report->sampler.tree.limit = WJ_MOST_NODES;
    classify_by_time(report);
    qsort(report->compilations.items, report->compilations.count, sizeof(wj_compilation), by_code);
    classify_by_address(report);
    share_out_code_samples(report);
}
