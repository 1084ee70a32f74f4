/* Carries out a job: gets the IR, asks the backend, installs the code, and tells whoever is listening. */
#include "core/tier/job.h"

#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/execute/code_space.h"
#include "core/execute/x64/float_mode.h"
#include "core/ir/ir.h"
#include "core/tier/services.h"

enum { PATIENCE = 6 }; /* shortages for one function, over at least 31 ms, before the host is warned */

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

static uint32_t request_flags(const compilation *work) {
    const wj_config *config = work->config;
    const wj_listeners *listeners = &work->request.controller->listeners;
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
    if (config->dump_ir && wj_wants_dump(listeners, work->job->function)) flags |= WJ_REQUEST_DUMP_IR;
    if (config->dump_asm && wj_wants_dump(listeners, work->job->function)) flags |= WJ_REQUEST_DUMP_ASM;
    return flags;
}

/* Most functions never leave Tier0, so their IR is not worth keeping. */
static wj_error *get_ir(compilation *work) {
    wj_job *job = work->job;
    bool droppable = job->tier == WJ_TIER0 && work->backend->abilities & WJ_CAN_DROP_IR;
    if (!job->from && !droppable) return wj_history_keep_ir(job->function, &work->request.abi.ir);
    wj_error *error = job->from ? wj_build_variant_ir(job->from, job->header, &work->own_ir, &job->exit.live)
                                : wj_build_function_ir(job->function, &work->own_ir);
    if (error) work->own_ir = NULL;
    work->request.abi.ir = work->own_ir;
    return error;
}

static wj_core_code *new_code(const compilation *work) {
    const wj_job *job = work->job;
    bool probes = work->request.abi.flags & WJ_REQUEST_PROBES;
    wj_profile *profile = probes ? wj_history_open_profile(job->function) : NULL;
    wj_core_code *code = profile || !probes ? calloc(1, sizeof *code) : NULL;
    if (!code) return NULL;
    code->abi = (wj_code){.counters = &code->counters,
                          .profile = profile,
                          .function = job->function,
                          .type = job->from ? work->own_ir->type : job->function->type,
                          .tier = job->tier};
    code->counters = (wj_counters){(int32_t)work->config->call_threshold, (int32_t)work->config->osr_threshold};
    code->strays = work->config->osr_threshold;
    code->calls_at_poll = code->counters.calls - (!job->from && work->request.abi.flags & WJ_REQUEST_COUNT_CALLS);
    code->backend = work->backend;
    code->first_call = job->call;
    return code;
}

static void report(const compilation *work, const char *declined) {
    const wj_job *job = work->job;
    if (!work->config->on_compile || is_cancelled(job)) return;
    const wj_core_request *request = &work->request;
    wj_compile_event event = {
        .backend = work->backend_name,
        .declined = declined,
        .notes = request->notes.text ? request->notes.text : "",
        .decisions = request->decisions.text ? request->decisions.text : "",
        .start_ns = work->start_ns,
        .code_bytes = request->code_bytes,
        .machine_code = job->exit.code ? wj_core_code_of(job->exit.code)->native.entry : NULL,
    };
    wj_tell_compilation(&request->controller->listeners, job, request->abi.ir, event);
}

static void make_current(wj_function *function, wj_history *history, wj_core_code *code) {
    pthread_mutex_lock(&history->install_lock);
    const wj_code *current = __atomic_load_n(&function->code, __ATOMIC_RELAXED);
    if (!current || current->tier <= code->abi.tier) {
        wj_code_space_set_entry(function, code->native.entry ? code->native.entry : (const void *)wj_native_adapter);
        __atomic_store_n(&function->code, &code->abi, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&history->install_lock);
}

static void install(compilation *work, wj_core_code *code) {
    wj_job *job = work->job;
    wj_history *history = wj_history_of(job->function);
    wj_history_add_code(history, code);
    job->exit.code = &code->abi;
    if (job->from) {
        code->variant = work->own_ir;
        work->own_ir = NULL;
    } else {
        make_current(job->function, history, code);
        if (job->tier == WJ_TIER1) __atomic_store_n(&history->promoted_ns, wj_now_ns(), __ATOMIC_RELAXED);
    }
    if (work->config->perf_map && code->native.entry) wj_tell_perf(job, code->native.entry, work->request.code_bytes);
}

static wj_error *declined(const compilation *work) {
    const char *reason = work->request.reason[0] ? work->request.reason : "it gave no reason";
    report(work, reason);
    char name[WJ_NAME_CAPACITY];
    wj_error_kind kind = work->request.setback == WJ_RAN_SHORT ? WJ_ERROR_RESOURCE : WJ_ERROR_PLUGIN;
    return wj_error_new(kind, "the backend %s declined %s%s:%s in %s: %s", work->backend_name,
                        work->job->from ? "a loop of " : "", work->module->name,
                        wj_function_name(work->job->function, name), wj_tier_title(work->job->tier), reason);
}

static wj_error *ask_backend(compilation *work) {
    wj_request *request = &work->request.abi;
    request->flags = request_flags(work);
    wj_error *error = get_ir(work);
    if (error) return error;
    wj_core_code *code = new_code(work);
    if (!code) return wj_error_out_of_memory();
    request->code = &code->abi;
    if (request->flags & WJ_REQUEST_DUMP_IR && work->job->tier == WJ_TIER1)
        wj_services.dump_ir(request, work->job->from ? "at a loop, before optimization" : "before optimization",
                            request->ir);
    bool compiled = work->backend->compile(request);
    if (compiled && !code->abi.generic) compiled = wj_services.decline(request, "it returned no code");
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
    wj_controller *controller = module->controller;
    compilation work = {
        .request = {.abi = {.size = sizeof(wj_request),
                            .host = &wj_services,
                            .module = &module->info,
                            .cancelled = &job->cancelled},
                    .controller = controller},
        .job = job,
        .module = module,
        .config = controller->config,
    };
    wj_float_mode mode = wj_reset_float_mode(); /* for folding; the compiling thread inherits its starter's */
    wj_error *error = wj_loader_get(controller->loader, role, &work.backend);
    work.backend_name = error ? wj_loader_name(controller->loader, role) : work.backend->name;
    if (controller->config->on_compile) work.start_ns = wj_now_ns();
    if (error)
        report(&work, wj_error_message(error));
    else if (!job->from || work.backend->abilities & WJ_CAN_ENTER_LOOPS)
        error = ask_backend(&work);
    wj_request_finish(&work.request);
    if (work.own_ir) wj_ir_free(work.own_ir);
    wj_restore_float_mode(mode);
    job->is_barred = !work.backend || work.request.setback == WJ_SYSTEM_REFUSED;
    return error;
}

/* Only the IR shows whether a saved profile fits, and building that is better left to the job's own thread. */
static bool prior_holds(const wj_job *job) {
    const wj_ir *ir = NULL;
    wj_error_free(wj_history_keep_ir(job->function, &ir));
    return ir && wj_history_prior(wj_history_of(job->function));
}

/* Returns the state that a failed job is left in. After a shortage the function may ask again, once it has rested. */
static wj_job_state fail(const wj_job *job, wj_error *error) {
    wj_controller *controller = wj_controller_of(job->function);
    bool may_pass = wj_error_get_kind(error) == WJ_ERROR_RESOURCE;
    bool is_lasting = may_pass ? wj_history_rest(wj_history_of(job->function)) >= PATIENCE : job->is_barred;
    if (is_lasting && !is_cancelled(job)) wj_tell_warning(&controller->listeners, wj_error_message(error));
    bool is_fault = job->tier == WJ_TIER1 || wj_error_get_kind(error) != WJ_ERROR_PLUGIN;
    if (controller->config->verify && is_fault && !is_cancelled(job))
        wj_controller_put_failure(controller, error);
    else
        wj_error_free(error);
    return may_pass ? WJ_JOB_IDLE : WJ_JOB_DECLINED;
}

void wj_job_promote(wj_job *job) {
    wj_job_state state = WJ_JOB_IDLE;
    if (!job->saved || prior_holds(job)) {
        wj_error *error = wj_job_compile(job, (int)job->tier);
        state = error ? fail(job, error) : job->exit.code ? WJ_JOB_DONE : WJ_JOB_DECLINED;
    }
    /* Last, since a guest may reuse an idle job at once. */
    __atomic_store_n(&job->state, state, __ATOMIC_RELEASE);
}
