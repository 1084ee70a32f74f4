/* Checks many bodies, on several threads if there is enough to do. Which error comes back never depends on timing: the
 * threads only find the first function at fault, and one thread then works out what to report. */
#include <sched.h>

#include "core/base/error.h"
#include "core/base/thread.h"
#include "frontends/wasm/validator.h"

enum {
    BYTES_PER_THREAD = 512 << 10, /* about a millisecond's work, which repays starting one */
    MAX_THREADS = 8,
    BATCH_FUNCTIONS = 16,
    THREAD_STACK_SIZE = 256 << 10,
};

typedef struct job {
    const wj_wasm_module *module;
    uint32_t next; /* atomic */
    uint32_t end;  /* atomic: lowered to the first function found at fault */
} job;

typedef struct worker {
    wj_arena arena;
    wj_validator validator;
    job *job;
    uint32_t function; /* being checked */
} worker;

static void start_worker(worker *w, job *shared) {
    *w = (worker){.job = shared};
    w->validator = (wj_validator){.reader = wj_module_reader(shared->module, &w->arena, 0), .module = shared->module};
}

static void validate_batches(void *data) {
    worker *w = data;
    for (;;) {
        uint32_t first = __atomic_fetch_add(&w->job->next, BATCH_FUNCTIONS, __ATOMIC_RELAXED);
        for (w->function = first; w->function < first + BATCH_FUNCTIONS; w->function++) {
            if (w->function >= __atomic_load_n(&w->job->end, __ATOMIC_RELAXED)) return;
            wj_validate_body(&w->validator, w->function);
        }
    }
}

static void *find_fault(void *data) {
    job *shared = data;
    worker w;
    start_worker(&w, shared);
    wj_error *error = wj_reader_run(&w.validator.reader, validate_batches, &w);
    wj_arena_free(&w.arena);
    if (!error) return NULL;
    wj_error_free(error);
    uint32_t end = __atomic_load_n(&shared->end, __ATOMIC_RELAXED);
    while (w.function < end &&
           !__atomic_compare_exchange_n(&shared->end, &end, w.function, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
    return NULL;
}

static uint32_t count_helpers(const job *shared) {
    const wj_function_def *functions = shared->module->definition.functions;
    uint32_t wanted = (functions[shared->end - 1].body_offset - functions[shared->next].body_offset) / BYTES_PER_THREAD;
    cpu_set_t processors;
    if (wanted < 2 || sched_getaffinity(0, sizeof processors, &processors) != 0) return 0;
    if (wanted > (uint32_t)CPU_COUNT(&processors)) wanted = CPU_COUNT(&processors);
    return (wanted < MAX_THREADS ? wanted : MAX_THREADS) - 1;
}

/* Returns how many started. */
static uint32_t start_helpers(job *shared, pthread_t *threads) {
    uint32_t wanted = count_helpers(shared), count = 0;
    while (count < wanted && wj_start_thread(&threads[count], THREAD_STACK_SIZE, find_fault, shared)) count++;
    return count;
}

/* The first function at fault, or `end`. */
static uint32_t first_fault(const wj_wasm_module *module, uint32_t first, uint32_t end) {
    job shared = {module, first, end};
    pthread_t threads[MAX_THREADS];
    uint32_t count = start_helpers(&shared, threads);
    find_fault(&shared);
    for (uint32_t i = 0; i < count; i++) pthread_join(threads[i], NULL);
    return shared.end;
}

static void scan_bodies(void *data) {
    worker *w = data;
    for (uint32_t function = w->job->next; function < w->job->end; function++) wj_scan_body(&w->validator, function);
}

static wj_error *run_alone(const wj_wasm_module *module, uint32_t first, uint32_t end, void (*work)(void *data)) {
    job alone = {module, first, end};
    worker w;
    start_worker(&w, &alone);
    wj_error *error = wj_reader_run(&w.validator.reader, work, &w);
    wj_arena_free(&w.arena);
    return error;
}

/* Returns `first` unless it is NULL, and frees the other. */
static wj_error *prefer(wj_error *first, wj_error *second) {
    if (first && second) wj_error_free(second);
    return first ? first : second;
}

wj_error *wj_check_bodies(const wj_wasm_module *module, uint32_t first, uint32_t end, wj_error *invalid) {
    if (first == end) return invalid;
    /* A fault before the code leaves nothing sound to validate the bodies against. */
    if (invalid && (wj_error_offset(invalid) == WJ_NONE ||
                    wj_error_offset(invalid) < module->definition.functions[first].body_offset))
        return prefer(run_alone(module, first, end, scan_bodies), invalid);
    uint32_t fault = first_fault(module, first, end);
    if (fault == end) return invalid;
    wj_error *error = run_alone(module, fault, end, scan_bodies);
    if (!error) error = run_alone(module, fault, end, validate_batches);
    return prefer(error, invalid);
}

wj_error *wj_prefer_malformed_body(const wj_wasm_module *module, wj_error *error) {
    const wj_definition *definition = &module->definition;
    uint32_t first = definition->imported_function_count, end = first;
    while (end < definition->function_count && definition->functions[end].body_offset != 0) end++;
    return prefer(run_alone(module, first, end, scan_bodies), error);
}
