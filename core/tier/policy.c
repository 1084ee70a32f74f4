/* Moves functions up the tiers, as loops.c does running frames. docs/tiers.md describes these rules for users. */
#include "core/tier/policy.h"

#include <stdlib.h>

#include "core/base/cores.h"
#include "core/base/error.h"
#include "core/tier/controller.h"
#include "core/tier/keeper.h"
#include "core/tier/renewal.h"

enum {
    IN_PLACE_BYTES = 128, /* a smaller body is compiled for Tier1 at once, which costs less than waking a thread */
    MANY_JOBS = 256,      /* for Tier1. A program with more keeps the threads awake, and needs its own for itself */
    FEW_JOBS = 40, /* With more, a guest that has lost as much time in waiting as a job would take does it itself: */
    MOST_OVERDUE_BYTES = 4096,
    LEAST_OVERDUE_POLLS = 8,
    BYTES_PER_POLL = 8,
    MOST_UNUSED_LOOPS = 2,       /* whose code came too late, after which a frame waits for the next */
    MOST_UNUSED_IN_ONE_CALL = 3, /* the same in a first call, which may only be passing through a few short loops */
    CALL_POLL = 16,              /* calls between two polls, while a function waits for Tier1 */
    FIRST_CALL_HEAT = 2, /* puts a function that has been called before those that a saved profile only expects */
    NEVER = INT32_MAX,
};

wj_tier wj_policy_tier_after(const wj_code *code, const wj_history *history) {
    bool profiles =
        !wj_controller_of(code->function)->config->no_pgo && !history->skips_middle && !wj_is_known_hot(history);
    return code->tier == WJ_TIER0 && profiles ? WJ_TIER_INSTRUMENTED : WJ_TIER1;
}

static uint64_t jobs_so_far(const wj_controller *controller) {
    return __atomic_load_n(&controller->job_count, __ATOMIC_RELAXED);
}

static bool is_better_in_place(const wj_job *job, const wj_history *history) {
    wj_controller *controller = wj_controller_of(job->function);
    if (job->tier != WJ_TIER1 || job->ready || controller->config->sync_compile) return true;
    uint32_t unused_loops = __atomic_load_n(&history->unused_loops, __ATOMIC_RELAXED);
    if (job->from && unused_loops >= (history->is_called_again ? MOST_UNUSED_LOOPS : MOST_UNUSED_IN_ONE_CALL))
        return true;
    if (job->function->body_size >= IN_PLACE_BYTES) return false;
    return jobs_so_far(controller) <= MANY_JOBS || wj_spare_cores() == 0;
}

void wj_policy_start(wj_job *job, wj_history *history) {
    if (job->tier == WJ_TIER1 && !job->ready) {
        history->has_asked = true;
        wj_renewal_plan(job, history);
        __atomic_add_fetch(&wj_controller_of(job->function)->job_count, 1, __ATOMIC_RELAXED);
    }
    if (is_better_in_place(job, history) || !wj_queue_add(&wj_controller_of(job->function)->queue, job))
        wj_job_promote(job);
}

static wj_job *pending_job(wj_history *history) {
    if (wj_job_get_state(&history->optimization) == WJ_JOB_PENDING) return &history->optimization;
    return history->loop_job && wj_job_get_state(history->loop_job) == WJ_JOB_PENDING ? history->loop_job : NULL;
}

bool wj_policy_is_busy(wj_history *history) { return pending_job(history) != NULL; }

bool wj_policy_hurry(wj_history *history) {
    wj_job *job = pending_job(history);
    if (!job) return false;
    wj_controller *controller = wj_controller_of(job->function);
    uint32_t size = job->function->body_size;
    wj_queue_heat(&controller->queue, job);
    bool is_overdue = size <= MOST_OVERDUE_BYTES && job->heat == LEAST_OVERDUE_POLLS + size / BYTES_PER_POLL;
    if (is_overdue && jobs_so_far(controller) > FEW_JOBS && wj_queue_withdraw(&controller->queue, job))
        wj_job_promote(job);
    return true;
}

/* ---- Saved profiles. */

void wj_policy_follow_prior(wj_function *function) {
    wj_controller *controller = wj_controller_of(function);
    wj_history *history = wj_history_of(function);
    if (controller->config->only || !wj_is_known_hot(history)) return;
    pthread_mutex_lock(&history->lock);
    if (wj_job_get_state(&history->optimization) == WJ_JOB_IDLE) {
        history->optimization = (wj_job){.function = function, .tier = WJ_TIER1, .saved = true};
        if (!controller->config->sync_compile) wj_queue_add(&controller->queue, &history->optimization);
    }
    pthread_mutex_unlock(&history->lock);
}

/* The first call has come before the code that a saved profile asked for. A function with a hot loop waits for it:
 * starting in Tier0 would only add the cost of a variant. */
static void hurry_saved_job(wj_job *job, const wj_prior *prior) {
    wj_queue *queue = &wj_controller_of(job->function)->queue;
    bool waits = prior->by_loop || job->function->body_size < IN_PLACE_BYTES;
    if (wj_job_get_state(job) == WJ_JOB_IDLE || (waits && wj_queue_take(queue, job)))
        wj_job_promote(job);
    else
        for (int i = 0; i < FIRST_CALL_HEAT; i++) wj_queue_heat(queue, job);
}

/* Under --only nothing asks for Tier1, but the counts show what would have. */
static wj_verdict judge_counts(const wj_profile *profile, const wj_config *config) {
    bool by_calls = wj_read_count(&profile->calls) > 2 * (uint64_t)config->call_threshold;
    bool by_loop = false;
    for (uint32_t i = 0; !by_calls && i < profile->edge_count; i++)
        by_loop |= wj_read_count(&profile->edges[i]) > 2 * (uint64_t)config->osr_threshold;
    return (wj_verdict){by_calls || by_loop, by_loop};
}

bool wj_policy_has_asked(const wj_history *history) {
    return history->has_asked || history->earned == WJ_TIER1 || history->optimization.saved ||
           history->kept.flags & WJ_KEPT_ASKED;
}

wj_verdict wj_policy_verdict(const wj_function *function) {
    const wj_config *config = wj_controller_of(function)->config;
    wj_history *history = wj_history_of(function);
    if (wj_is_known_hot(history)) return (wj_verdict){true, wj_history_prior(history)->by_loop};
    const wj_profile *profile = __atomic_load_n(&history->profile, __ATOMIC_ACQUIRE);
    if (config->only && profile) return judge_counts(profile, config);
    pthread_mutex_lock(&history->lock);
    wj_recall_history(function, history);
    bool by_loop = history->earned == WJ_TIER1 && history->optimization.call == 0;
    bool hot = wj_policy_has_asked(history);
    pthread_mutex_unlock(&history->lock);
    return (wj_verdict){hot, by_loop};
}

/* ---- Calls. */

/* A function that ran before, and has no code yet, is profiled from its first call, for the code that it will get. */
static bool starts_from_cache(wj_function *function, wj_history *history) {
    const wj_config *config = wj_controller_of(function)->config;
    if (wj_recall_code(function, history)) return true;
    if (!history->is_recalled || config->only || config->no_pgo) return false;
    wj_job job = {.function = function, .tier = WJ_TIER_INSTRUMENTED, .call = 1};
    wj_error_free(wj_job_compile(&job, WJ_TIER_INSTRUMENTED));
    return job.exit.code != NULL;
}

static wj_error *compile_first(wj_function *function, wj_history *history) {
    const wj_config *config = wj_controller_of(function)->config;
    if (starts_from_cache(function, history)) return NULL;
    wj_job job = {.function = function, .tier = config->only ? config->only_tier : WJ_TIER0, .call = 1};
    wj_error *error = wj_job_compile(&job, (int)job.tier);
    if (!error || wj_error_get_kind(error) != WJ_ERROR_PLUGIN || config->only || !config->backends[WJ_TIER0])
        return error;
    wj_error_free(error);
    return wj_job_compile(&job, WJ_ROLE_FALLBACK);
}

static wj_error *compile_at_first_call(wj_function *function) {
    wj_history *history = wj_history_of(function);
    if (!history) return wj_error_out_of_memory();
    pthread_mutex_lock(&history->lock);
    const wj_prior *prior = wj_history_prior(history);
    if (prior && history->optimization.saved && !(wj_record_of(function) && wj_record_of(function)->code))
        hurry_saved_job(&history->optimization, prior);
    wj_error *error = __atomic_load_n(&function->code, __ATOMIC_ACQUIRE) ? NULL : compile_first(function, history);
    pthread_mutex_unlock(&history->lock);
    return error;
}

static void compile_for_exits(wj_function *function, const wj_history *history, wj_tier tier, int role) {
    wj_job job = {.function = function, .tier = tier, .for_exit = true};
    if (!__atomic_load_n(&history->lower, __ATOMIC_RELAXED)) wj_error_free(wj_job_compile(&job, role));
}

/* The function gets its cached code first, or it would stay in the lower tier. */
wj_core_code *wj_policy_find_lower(wj_function *function) {
    wj_history *history = wj_history_if_any(function);
    wj_core_code *lower = history ? __atomic_load_n(&history->lower, __ATOMIC_ACQUIRE) : NULL;
    if (lower || !wj_module_of(function->module)->keeper) return lower;
    wj_error_free(compile_at_first_call(function));
    history = wj_history_if_any(function);
    if (!history) return NULL;
    pthread_mutex_lock(&history->lock);
    if (!wj_controller_of(function)->config->no_pgo)
        compile_for_exits(function, history, WJ_TIER_INSTRUMENTED, WJ_TIER_INSTRUMENTED);
    compile_for_exits(function, history, WJ_TIER0, WJ_ROLE_FALLBACK);
    pthread_mutex_unlock(&history->lock);
    return __atomic_load_n(&history->lower, __ATOMIC_ACQUIRE);
}

static void promote_function(wj_core_code *code, wj_history *history) {
    wj_function *function = code->abi.function;
    wj_controller *controller = wj_controller_of(function);
    wj_job *optimization = &history->optimization;
    bool may_share = __atomic_load_n(&history->lower, __ATOMIC_RELAXED) != NULL;
    if ((may_share || wj_job_get_state(optimization) == WJ_JOB_PENDING) && wj_policy_hurry(history)) return;
    if (wj_job_get_state(optimization) != WJ_JOB_IDLE || wj_history_is_resting(history)) return;

    bool by_calls = code->first_call && history->earned <= code->abi.tier;
    uint64_t call = by_calls ? code->first_call + controller->config->call_threshold : 0;
    if (history->earned != WJ_TIER1 && wj_policy_tier_after(&code->abi, history) == WJ_TIER_INSTRUMENTED) {
        wj_job instrumentation = {.function = function, .tier = WJ_TIER_INSTRUMENTED, .call = call};
        wj_policy_start(&instrumentation, history);
        if (wj_job_get_state(&instrumentation) != WJ_JOB_DECLINED) return;
        history->skips_middle = true;
    }
    *optimization = (wj_job){.function = function, .tier = WJ_TIER1, .call = call};
    wj_core_code *spare = __atomic_load_n(&history->spare, __ATOMIC_ACQUIRE);
    optimization->ready = spare && !spare->renewal ? spare : NULL;
    wj_policy_start(optimization, history);
}

const wj_code *wj_policy_calls_ran_out(const wj_code *code) {
    wj_history *history = wj_history_of(code->function);
    pthread_mutex_lock(&history->lock);
    wj_renewal_end_window(history, wj_core_code_of(code));
    const wj_code *current = __atomic_load_n(&code->function->code, __ATOMIC_ACQUIRE);
    if (current == code) promote_function(wj_core_code_of(code), history);
    bool declined = wj_job_get_state(&history->optimization) == WJ_JOB_DECLINED;
    pthread_mutex_unlock(&history->lock);

    current = __atomic_load_n(&code->function->code, __ATOMIC_ACQUIRE);
    wj_refill(&code->counters->calls, current != code ? 0 : declined ? NEVER : CALL_POLL - 1);
    return current != code ? current : NULL;
}

const wj_tiering wj_policy_tiering = {compile_at_first_call, wj_renewal_take_exit};
