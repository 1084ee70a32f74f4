/* Carries out a job: gets the IR, asks the backend, installs the code, and tells whoever is listening. */
#include "core/tier/job.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/engine/engine.h"
#include "core/execute/code_space.h"
#include "core/ir/ir.h"
#include "core/tier/services.h"

enum { LONGEST_DUMPED_NAME = 4096 };

typedef struct compilation {
    wj_core_request request;
    wj_job *job;
    wj_module *module;
    const wj_config *config;
    const wj_backend *backend; /* NULL if it did not load */
    const char *backend_name;
    wj_ir *own_ir; /* a variant's, or one that is dropped afterwards */
    uint64_t start_ns;
} compilation;

static bool is_cancelled(const wj_job *job) { return __atomic_load_n(&job->cancelled, __ATOMIC_RELAXED); }

/* A demangled name may be given without its parameters, or cut short as a backtrace shows it. */
static bool names_match(const char *wanted, const char *name) {
    size_t size = strlen(wanted), dots = strlen("...");
    if (size > dots && strcmp(wanted + size - dots, "...") == 0) return strncmp(wanted, name, size - dots) == 0;
    return strncmp(wanted, name, size) == 0 && (name[size] == '\0' || name[size] == '(');
}

static bool is_called(const wj_function *function, const char *wanted) {
    char name[LONGEST_DUMPED_NAME];
    wj_function_name(function, name);
    if (strcmp(wanted, name) == 0 || (wanted[0] == '$' && strcmp(wanted + 1, name) == 0)) return true;
    snprintf(name, sizeof name, "%u", function->index);
    return strcmp(wanted, name) == 0 || names_match(wanted, wj_function_plain_name(function, name, sizeof name));
}

static bool is_dumped(const compilation *work) {
    const char *wanted = work->config->dump_function;
    if (!work->config->on_dump) return false;
    if (!wanted) return true;
    size_t size = strlen(work->module->name);
    bool names_module = strncmp(wanted, work->module->name, size) == 0 && wanted[size] == ':';
    return is_called(work->job->function, wanted) ||
           (names_module && is_called(work->job->function, wanted + size + 1));
}

static uint32_t request_flags(const compilation *work) {
    const wj_config *config = work->config;
    uint32_t abilities = work->backend->abilities;
    bool counts = !config->only && work->job->tier != WJ_TIER1;
    uint32_t flags = 0;
    if (counts && abilities & WJ_CAN_COUNT_CALLS) flags |= WJ_REQUEST_COUNT_CALLS;
    if (counts && abilities & WJ_CAN_COUNT_LOOPS) flags |= WJ_REQUEST_COUNT_LOOPS;
    if (work->job->tier == WJ_TIER_INSTRUMENTED && abilities & WJ_CAN_PROFILE) flags |= WJ_REQUEST_PROBES;
    if (work->job->from) flags |= WJ_REQUEST_LOOP_VARIANT;
    if (config->verify) flags |= WJ_REQUEST_VERIFY;
    if (config->on_compile) flags |= WJ_REQUEST_NOTES;
    if (config->on_compile && config->explain) flags |= WJ_REQUEST_EXPLAIN;
    if (config->dump_ir && is_dumped(work)) flags |= WJ_REQUEST_DUMP_IR;
    if (config->dump_asm && is_dumped(work)) flags |= WJ_REQUEST_DUMP_ASM;
    return flags;
}

/* Most functions never leave Tier0, so their IR is not worth keeping. */
static wj_error *get_ir(compilation *work) {
    wj_job *job = work->job;
    bool droppable = job->tier == WJ_TIER0 && work->backend->abilities & WJ_CAN_DROP_IR;
    if (!job->from && !droppable) return wj_history_keep_ir(job->function, &work->request.shared.ir);
    wj_error *error = job->from ? wj_build_variant_ir(job->from, job->header, &work->own_ir, &job->exit.live)
                                : wj_build_function_ir(job->function, &work->own_ir);
    if (error) work->own_ir = NULL;
    work->request.shared.ir = work->own_ir;
    return error;
}

static wj_core_code *new_code(const compilation *work) {
    const wj_job *job = work->job;
    bool probes = work->request.shared.flags & WJ_REQUEST_PROBES;
    wj_profile *profile = probes ? wj_history_open_profile(job->function) : NULL;
    wj_core_code *code = profile || !probes ? calloc(1, sizeof *code) : NULL;
    if (!code) return NULL;
    code->shared = (wj_code){.counters = &code->counters,
                             .profile = profile,
                             .function = job->function,
                             .type = job->from ? work->own_ir->type : job->function->type,
                             .tier = job->tier};
    code->counters = (wj_counters){(int32_t)work->config->call_threshold, (int32_t)work->config->osr_threshold};
    code->strays = work->config->osr_threshold;
    code->calls_at_poll = code->counters.calls - (!job->from && work->request.shared.flags & WJ_REQUEST_COUNT_CALLS);
    code->backend = work->backend;
    code->first_call = job->call;
    return code;
}

static void describe_cause(const compilation *work, char *cause, size_t capacity) {
    const wj_job *job = work->job;
    const wj_ir *ir = work->request.shared.ir;
    if (job->from && ir)
        snprintf(cause, capacity, "hot loop at offset %#x", wj_block_terminator(ir, &ir->blocks[0])->offset);
    else if (job->saved)
        snprintf(cause, capacity, "saved profile");
    else if (job->call)
        snprintf(cause, capacity, "call %" PRIu64, job->call);
    else
        snprintf(cause, capacity, "%s", job->from ? "hot loop" : "call after a hot loop");
}

static void report(const compilation *work, const char *declined) {
    const wj_job *job = work->job;
    if (!work->config->on_compile || is_cancelled(job)) return;
    char name[WJ_NAME_CAPACITY];
    char backend[WJ_NAME_CAPACITY];
    char cause[64];
    describe_cause(work, cause, sizeof cause);
    wj_compile_event event = {
        .module = work->module->name,
        .function = wj_function_name(job->function, name),
        .function_index = job->function->index,
        .type = job->function->type,
        .tier = job->tier,
        .at_loop = job->from != NULL,
        .backend = wj_name_escape((wj_name){work->backend_name, strlen(work->backend_name)}, backend, sizeof backend),
        .cause = cause,
        .declined = declined,
        .notes = work->request.notes.text ? work->request.notes.text : "",
        .decisions = work->request.decisions.text ? work->request.decisions.text : "",
        .start_ns = work->start_ns - work->module->engine->created_ns,
        .duration_ns = wj_now_ns() - work->start_ns,
        .wasm_bytes = job->function->body_size,
        .ir_instructions = work->request.shared.ir ? work->request.shared.ir->inst_count : 0,
        .code_bytes = work->request.code_bytes,
        .owner = work->module,
        .machine_code = job->exit.code ? wj_core_code_of(job->exit.code)->native.entry : NULL,
    };
    wj_engine_report(work->module->engine, &event);
}

static void name_for_perf(const compilation *work, const wj_core_code *code) {
    char path[64];
    char name[WJ_NAME_CAPACITY];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (file < 0) return;
    dprintf(file, "%" PRIxPTR " %x %s:%s [%s%s]\n", (uintptr_t)code->native.entry, work->request.code_bytes,
            work->module->name, wj_function_name(code->shared.function, name), wj_tier_title(code->shared.tier),
            code->variant ? "-OSR" : "");
    close(file);
}

static void make_current(wj_function *function, wj_history *history, wj_core_code *code) {
    pthread_mutex_lock(&history->install_lock);
    const wj_code *current = __atomic_load_n(&function->code, __ATOMIC_RELAXED);
    if (!current || current->tier <= code->shared.tier) {
        wj_code_space_set_entry(function, code->native.entry ? code->native.entry : (const void *)wj_native_adapter);
        __atomic_store_n(&function->code, &code->shared, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&history->install_lock);
}

static void install(compilation *work, wj_core_code *code) {
    wj_job *job = work->job;
    wj_history *history = wj_history_of(job->function);
    wj_history_add_code(history, code);
    job->exit.code = &code->shared;
    if (job->from) {
        code->variant = work->own_ir;
        work->own_ir = NULL;
    } else {
        make_current(job->function, history, code);
        if (job->tier == WJ_TIER1) __atomic_store_n(&history->promoted_ns, wj_now_ns(), __ATOMIC_RELAXED);
    }
    if (work->config->perf_map && code->native.entry) name_for_perf(work, code);
}

static wj_error *declined(const compilation *work) {
    const char *reason = work->request.reason[0] ? work->request.reason : "it gave no reason";
    report(work, reason);
    char name[WJ_NAME_CAPACITY];
    return wj_error_new(WJ_ERROR_PLUGIN, "the backend %s declined %s%s:%s in %s: %s", work->backend_name,
                        work->job->from ? "a loop of " : "", work->module->name,
                        wj_function_name(work->job->function, name), wj_tier_title(work->job->tier), reason);
}

static wj_error *ask_backend(compilation *work) {
    wj_request *request = &work->request.shared;
    request->flags = request_flags(work);
    wj_error *error = get_ir(work);
    if (error) return error;
    wj_core_code *code = new_code(work);
    if (!code) return wj_error_out_of_memory();
    request->code = &code->shared;
    if (request->flags & WJ_REQUEST_DUMP_IR && work->job->tier == WJ_TIER1)
        wj_services.dump_ir(request, work->job->from ? "at a loop, before optimization" : "before optimization",
                            request->ir);
    bool compiled = work->backend->compile(request);
    if (compiled && !code->shared.generic) compiled = wj_services.decline(request, "it returned no code");
    if (!compiled) {
        free(code);
        return declined(work);
    }
    install(work, code);
    report(work, NULL);
    return NULL;
}

wj_error *wj_job_compile(wj_job *job, int role) {
    wj_module *module = wj_module_of(job->function->module);
    wj_engine *engine = module->engine;
    compilation work = {
        .request = {.shared = {.size = sizeof(wj_request),
                               .host = &wj_services,
                               .module = &module->info,
                               .cancelled = &job->cancelled},
                    .engine = engine},
        .job = job,
        .module = module,
        .config = &engine->config,
    };
    wj_error *error = wj_loader_get(&engine->loader, role, &work.backend);
    work.backend_name = error ? wj_loader_name(&engine->loader, role) : work.backend->name;
    if (engine->config.on_compile) work.start_ns = wj_now_ns();
    if (error)
        report(&work, wj_error_message(error));
    else if (!job->from || work.backend->abilities & WJ_CAN_ENTER_LOOPS)
        error = ask_backend(&work);
    wj_request_finish(&work.request);
    if (work.own_ir) wj_ir_free(work.own_ir);
    __atomic_store_n(&job->state, job->exit.code ? WJ_JOB_DONE : WJ_JOB_DECLINED, __ATOMIC_RELEASE);
    return error;
}

/* Only the IR shows whether a saved profile fits, and building that is better left to the job's own thread. */
static bool hint_holds(const wj_job *job) {
    const wj_ir *ir = NULL;
    wj_error_free(wj_history_keep_ir(job->function, &ir));
    return ir && wj_history_hint(wj_history_of(job->function));
}

void wj_job_promote(wj_job *job) {
    if (job->saved && !hint_holds(job)) {
        __atomic_store_n(&job->state, WJ_JOB_IDLE, __ATOMIC_RELEASE);
        return;
    }
    wj_engine *engine = wj_module_of(job->function->module)->engine;
    wj_error *error = wj_job_compile(job, (int)job->tier);
    if (!error) return;
    bool is_fault = job->tier == WJ_TIER1 || wj_error_get_kind(error) != WJ_ERROR_PLUGIN;
    if (engine->config.verify && is_fault && !is_cancelled(job))
        wj_engine_put_failure(engine, error);
    else
        wj_error_free(error);
}
