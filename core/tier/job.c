/* Carries out a job: gets the IR, asks the backend, installs the code, and tells whoever is listening. */
#include "core/tier/job.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/execute/x64/float_mode.h"
#include "core/ir/ir.h"
#include "core/tier/renewal.h"
#include "core/tier/resume.h"
#include "core/tier/services.h"

enum { PATIENCE = 6 }; /* shortages for one function, over at least 31 ms, before the host is warned */

typedef struct compilation {
    wj_core_request request;
    wj_job *job;
    wj_module *module;
    const wj_config *config;
    const wj_backend *backend; /* NULL if it did not load */
    const char *backend_name;
    wj_ir *own_ir;      /* a variant's, or one that is dropped afterwards */
    bool needs_variant; /* the job is for a loop, whose frame cannot simply resume in the new code */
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
    if (work->needs_variant)
        flags |= WJ_REQUEST_LOOP_VARIANT;
    else if (abilities & WJ_CAN_ADD_ENTRIES)
        flags |= work->job->effort | (work->job->from ? WJ_REQUEST_FOR_LOOP : 0);
    if (config->verify) flags |= WJ_REQUEST_VERIFY;
    if (config->on_compile) flags |= WJ_REQUEST_NOTES;
    if (config->on_compile && config->explain) flags |= WJ_REQUEST_EXPLAIN;
    if (config->explain || config->gdb || config->jitdump) flags |= WJ_REQUEST_ALL_SITES;
    if (config->gdb) flags |= WJ_REQUEST_PAD_TRAPS;
    if (config->jitdump) flags |= WJ_REQUEST_FRAME_POINTER;
    if (config->dump_ir && wj_wants_dump(listeners, work->job->function)) flags |= WJ_REQUEST_DUMP_IR;
    if (config->dump_asm && wj_wants_dump(listeners, work->job->function)) flags |= WJ_REQUEST_DUMP_ASM;
    return flags;
}

/* IR is many times the size of its Wasm, and few functions need theirs twice. */
static wj_error *get_ir(compilation *work) {
    wj_job *job = work->job;
    const wj_ir **ir = &work->request.abi.ir;
    bool is_kept = __atomic_load_n(&wj_history_of(job->function)->ir, __ATOMIC_RELAXED) != NULL;
    if (!work->needs_variant && (is_kept || !(work->backend->abilities & WJ_CAN_DROP_IR)))
        return wj_history_keep_ir(job->function, ir);
    wj_error *error = work->needs_variant ? wj_build_variant_ir(job->from, job->header, &work->own_ir, &job->exit.live)
                                          : wj_build_function_ir(job->function, &work->own_ir);
    if (error) work->own_ir = NULL;
    *ir = work->own_ir;
    return error;
}

static void find_loop_offset(const compilation *work) {
    const wj_ir *ir = work->request.abi.ir;
    wj_job *job = work->job;
    job->loop_offset = work->needs_variant ? wj_block_terminator(ir, &ir->blocks[0])->offset
                                           : ir->insts[ir->blocks[job->header].first_inst].offset;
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
                          .type = work->needs_variant ? work->own_ir->type : job->function->type,
                          .tier = job->tier};
    code->counters = (wj_counters){(int32_t)work->config->call_threshold, (int32_t)work->config->osr_threshold};
    code->strays = work->config->osr_threshold;
    code->calls_at_poll = code->counters.calls - (!job->from && work->request.abi.flags & WJ_REQUEST_COUNT_CALLS);
    code->backend = work->backend;
    code->first_call = job->call;
    code->generation = job->generation;
    code->is_whole = job->is_whole;
    code->is_recalled = job->recalled != NULL;
    code->is_quick = work->request.abi.flags & WJ_REQUEST_QUICK;
    return code;
}

static void report(const compilation *work, const char *declined) {
    const wj_job *job = work->job;
    if (!work->config->on_compile || is_cancelled(job)) return;
    const wj_core_request *request = &work->request;
    const wj_ir *ir = request->abi.ir;
    const wj_recalled *recalled = job->recalled;
    const wj_outline *outline = declined || recalled ? NULL : wj_history_outline(job->function);
    const wj_core_code *code = declined || job->ready ? NULL : wj_core_code_of(job->exit.code);
    wj_compile_event event = {
        .backend = work->backend_name,
        .declined = declined,
        .notes = request->notes.text ? request->notes.text : "",
        .decisions = request->decisions.text ? request->decisions.text : "",
        .start_ns = work->start_ns,
        .ir_instructions = ir        ? ir->inst_count
                           : outline ? outline->inst_count
                                     : 0,
        .code_bytes = code ? code->code_bytes : 0,
        .machine_code = code ? code->native.entry : NULL,
        .from_cache = recalled != NULL,
    };
    if (recalled) {
        event.notes = recalled->notes;
        event.decisions = recalled->decisions;
        event.ir_instructions = recalled->ir_instructions;
    }
    wj_tell_compilation(&request->controller->listeners, job, event);
}

static void install_for_calls(wj_history *history, wj_core_code *code) {
    if (code->abi.tier == WJ_TIER1) __atomic_store_n(&history->best, code, __ATOMIC_RELEASE);
    wj_history_make_current(history, code, false);
    if (code->abi.tier == WJ_TIER1) __atomic_store_n(&history->promoted_ns, wj_now_ns(), __ATOMIC_RELAXED);
}

/* Code for a loop may serve calls too: at once if it is not their first in Tier1, and otherwise when they ask. */
static void install_for_loop(wj_history *history, wj_core_code *code) {
    if (code->abi.tier == WJ_TIER1) __atomic_add_fetch(&history->unused_loops, 1, __ATOMIC_RELAXED);
    if (!code->loop_entry || code->only_loops) return;
    if (__atomic_load_n(&history->best, __ATOMIC_RELAXED))
        install_for_calls(history, code);
    else
        __atomic_store_n(&history->spare, code, __ATOMIC_RELEASE);
}

static void install(compilation *work, wj_core_code *code) {
    wj_job *job = work->job;
    wj_history *history = wj_history_of(job->function);
    if (work->needs_variant) {
        code->variant = work->own_ir;
        work->own_ir = NULL;
    }
    if (code->unsaved && work->request.notes.text) code->notes = strdup(work->request.notes.text);
    if (code->unsaved && work->request.decisions.text) code->decisions = strdup(work->request.decisions.text);
    wj_renewal_wind_up(code);
    wj_history_add_code(history, code);
    job->exit.code = &code->abi;
    if (wj_can_take_exits(code)) __atomic_store_n(&history->lower, code, __ATOMIC_RELEASE);
    (job->from ? install_for_loop : install_for_calls)(history, code);
    if (work->config->perf_map && code->native.entry) wj_tell_perf(job, code->native.entry, code->code_bytes);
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

/* The step from one interpreter to the other needs no IR, since they share their threaded code. */
static bool try_adopting(compilation *work) {
    const wj_job *job = work->job;
    const wj_code *earlier = job->from ? &job->from->abi : __atomic_load_n(&job->function->code, __ATOMIC_ACQUIRE);
    if (!earlier || work->needs_variant || job->tier == WJ_TIER1) return false;
    const wj_backend *maker = wj_core_code_of(earlier)->backend;
    return maker->abilities & work->backend->abilities & WJ_CAN_RESUME && work->backend->adopt &&
           work->backend->adopt(&work->request.abi, maker, earlier);
}

/* Returns an error only if the backend could not be asked. */
static wj_error *compile(compilation *work, bool *compiled) {
    wj_request *request = &work->request.abi;
    if (work->job->recalled) {
        const wj_machine_code *code = &work->job->recalled->code;
        *compiled = wj_services.publish(request, code);
        if (*compiled && request->flags & WJ_REQUEST_DUMP_ASM && WJ_BACKEND_HAS(work->backend, dump))
            work->backend->dump(request, code);
        return NULL;
    }
    wj_error *error = request->ir ? NULL : get_ir(work);
    if (error) return error;
    if (!wj_check_abilities(work->backend, request)) return NULL;
    if (request->flags & WJ_REQUEST_DUMP_IR && work->job->tier == WJ_TIER1)
        wj_services.dump_ir(request, work->job->from ? "at a loop, before optimization" : "before optimization",
                            request->ir);
    *compiled = work->backend->compile(request);
    return NULL;
}

static wj_error *ask_backend(compilation *work) {
    wj_request *request = &work->request.abi;
    wj_job *job = work->job;
    work->needs_variant = job->from && !wj_can_resume_in(job->from, work->backend);
    request->flags = request_flags(work);
    if (!work->needs_variant && work->backend->abilities & WJ_CAN_ADD_ENTRIES) {
        request->loops = job->loops.blocks;
        request->loop_count = job->loops.count;
    }
    bool names_loop = job->from && work->config->on_compile;
    wj_error *error = work->needs_variant || names_loop ? get_ir(work) : NULL;
    if (error) return error;
    if (names_loop) find_loop_offset(work);
    wj_core_code *code = new_code(work);
    if (!code) return wj_error_out_of_memory();
    request->code = &code->abi;
    request->state = work->request.role->state;
    code->request = &work->request;
    bool compiled = try_adopting(work);
    if (!compiled) error = compile(work, &compiled);
    if (compiled && !code->abi.generic) compiled = wj_services.decline(request, "it returned no code");
    if (compiled && request->flags & WJ_REQUEST_FOR_LOOP && !wj_has_header(&code->loops, job->header))
        compiled = wj_services.decline(request, "it gave the loop no entry");
    if (!compiled) {
        free(code->packed);
        free(code);
        return error ? error : declined(work);
    }
    install(work, code);
    report(work, NULL);
    return NULL;
}

static void use_ready_code(compilation *work) {
    work->job->exit.code = &work->job->ready->abi;
    install_for_calls(wj_history_of(work->job->function), work->job->ready);
    work->request.abi.flags = WJ_REQUEST_NOTES;
    wj_services.note(&work->request.abi, "shares the code of its loop");
    report(work, NULL);
}

wj_error *wj_job_compile(wj_job *job, int role) {
    wj_module *module = wj_module_of(job->function->module);
    wj_controller *controller = module->controller;
    compilation work = {
        .request = {.abi = {.size = sizeof(wj_request),
                            .host = &wj_services,
                            .module = &module->info,
                            .cancelled = &job->cancelled},
                    .controller = controller,
                    .role = &controller->loader->roles[role]},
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
    else if (job->ready)
        use_ready_code(&work);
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
    return wj_history_outline(job->function) && wj_history_prior(wj_history_of(job->function));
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
