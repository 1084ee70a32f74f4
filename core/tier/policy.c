/* Moves functions and running loops up the tiers. docs/tiers.md describes these rules for users. */
#include "core/tier/policy.h"

#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/tier/controller.h"
#include "core/tier/history.h"

enum {
    IN_PLACE_BYTES = 128, /* a smaller body is compiled for Tier1 at once, which costs less than the hand-off */
    CALL_POLL = 16,       /* calls between two polls, while a function waits for Tier1 */
    LOOP_POLL = 61,       /* back edges likewise; a prime, so that polls do not fall in step with a nest of loops */
    STALE_NS = 2000000,   /* a queued variant that nobody has polled for this long is dropped */
    MAX_VARIANTS = 32,    /* of one function */
    FIRST_CALL_HEAT = 2,  /* puts a function that has been called before those that a saved profile only expects */
    NEVER = INT32_MAX,
};

/* NOLINTNEXTLINE(readability-non-const-parameter): the linter does not see the builtin's store. */
static void refill(int32_t *counter, uint32_t count) { __atomic_store_n(counter, (int32_t)count, __ATOMIC_RELAXED); }

static bool is_known_hot(const wj_history *history) {
    const wj_prior *prior = wj_history_prior(history);
    return prior && prior->hot;
}

static wj_tier tier_after(const wj_code *code, const wj_history *history) {
    bool profiles =
        !wj_controller_of(code->function)->config->no_pgo && !history->skips_middle && !is_known_hot(history);
    return code->tier == WJ_TIER0 && profiles ? WJ_TIER_INSTRUMENTED : WJ_TIER1;
}

static void start(wj_job *job) {
    wj_controller *controller = wj_controller_of(job->function);
    bool in_place =
        job->tier != WJ_TIER1 || controller->config->sync_compile || job->function->body_size < IN_PLACE_BYTES;
    if (in_place || !wj_queue_add(&controller->queue, job)) wj_job_promote(job);
}

/* ---- Saved profiles. */

void wj_policy_follow_prior(wj_function *function) {
    wj_controller *controller = wj_controller_of(function);
    wj_history *history = wj_history_of(function);
    if (controller->config->only || !is_known_hot(history)) return;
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

wj_verdict wj_policy_verdict(const wj_function *function) {
    const wj_config *config = wj_controller_of(function)->config;
    wj_history *history = wj_history_of(function);
    if (is_known_hot(history)) return (wj_verdict){true, wj_history_prior(history)->by_loop};
    const wj_profile *profile = __atomic_load_n(&history->profile, __ATOMIC_ACQUIRE);
    if (config->only && profile) return judge_counts(profile, config);
    pthread_mutex_lock(&history->lock);
    bool by_loop = history->earned == WJ_TIER1 && history->optimization.call == 0;
    bool hot = by_loop || wj_job_get_state(&history->optimization) != WJ_JOB_IDLE;
    pthread_mutex_unlock(&history->lock);
    return (wj_verdict){hot, by_loop};
}

/* ---- Calls. */

static wj_error *compile_first(wj_function *function) {
    const wj_config *config = wj_controller_of(function)->config;
    wj_job job = {.function = function, .tier = config->only ? config->only_tier : WJ_TIER0, .call = 1};
    wj_error *error = wj_job_compile(&job, (int)job.tier);
    if (!error || wj_error_get_kind(error) != WJ_ERROR_PLUGIN || config->only || !config->backends[WJ_TIER0])
        return error;
    wj_error_free(error);
    return wj_job_compile(&job, WJ_ROLE_FALLBACK);
}

wj_error *wj_policy_first_call(wj_function *function) {
    wj_history *history = wj_history_of(function);
    if (!history) return wj_error_out_of_memory();
    pthread_mutex_lock(&history->lock);
    const wj_prior *prior = wj_history_prior(history);
    if (prior && history->optimization.saved) hurry_saved_job(&history->optimization, prior);
    wj_error *error = __atomic_load_n(&function->code, __ATOMIC_ACQUIRE) ? NULL : compile_first(function);
    pthread_mutex_unlock(&history->lock);
    return error;
}

static void promote_function(wj_core_code *code, wj_history *history) {
    wj_function *function = code->abi.function;
    wj_controller *controller = wj_controller_of(function);
    wj_job *optimization = &history->optimization;
    if (wj_job_get_state(optimization) == WJ_JOB_PENDING) wj_queue_heat(&controller->queue, optimization);
    if (wj_job_get_state(optimization) != WJ_JOB_IDLE || wj_history_is_resting(history)) return;

    bool by_calls = code->first_call && history->earned <= code->abi.tier;
    uint64_t call = by_calls ? code->first_call + controller->config->call_threshold : 0;
    if (history->earned != WJ_TIER1 && tier_after(&code->abi, history) == WJ_TIER_INSTRUMENTED) {
        wj_job instrumentation = {.function = function, .tier = WJ_TIER_INSTRUMENTED, .call = call};
        start(&instrumentation);
        if (wj_job_get_state(&instrumentation) != WJ_JOB_DECLINED) return;
        history->skips_middle = true;
    }
    *optimization = (wj_job){.function = function, .tier = WJ_TIER1, .call = call};
    start(optimization);
}

const wj_code *wj_policy_calls_ran_out(const wj_code *code) {
    wj_history *history = wj_history_of(code->function);
    pthread_mutex_lock(&history->lock);
    const wj_code *current = __atomic_load_n(&code->function->code, __ATOMIC_ACQUIRE);
    if (current == code) promote_function(wj_core_code_of(code), history);
    bool declined = wj_job_get_state(&history->optimization) == WJ_JOB_DECLINED;
    pthread_mutex_unlock(&history->lock);

    current = __atomic_load_n(&code->function->code, __ATOMIC_ACQUIRE);
    refill(&code->counters->calls, current != code ? 0 : declined ? NEVER : CALL_POLL - 1);
    return current != code ? current : NULL;
}

/* ---- Loops. */

static uint32_t loop_poll(const wj_config *config) {
    return config->osr_threshold < LOOP_POLL ? config->osr_threshold : LOOP_POLL;
}

/* The function's next call will ask for the tier that a loop has earned. */
static void earn(wj_history *history, const wj_function *function, wj_tier tier) {
    if (tier <= history->earned) return;
    history->earned = tier;
    const wj_code *current = __atomic_load_n(&function->code, __ATOMIC_ACQUIRE);
    if (current->tier < tier) refill(&current->counters->calls, 0);
}

static wj_job *find_variant(const wj_core_code *code, uint32_t header) {
    wj_job *job = code->variants;
    while (job && job->header != header) job = job->next_variant;
    return job;
}

static int32_t calls_left(const wj_core_code *code) { return __atomic_load_n(&code->counters.calls, __ATOMIC_RELAXED); }

/* Each variant costs about as much as the whole function. Back edges that add up over many calls need none, since the
 * next call moves up anyway; and polls fall on any header. So a code that has been called again, or that has a variant
 * already, asks only after a whole threshold of back edges with no call and none at a header that it has a variant for.
 */
static bool wants_variant(wj_core_code *code, wj_history *history, const wj_config *config) {
    bool was_called = calls_left(code) != code->calls_at_poll;
    earn(history, code->abi.function, tier_after(&code->abi, history));
    code->calls_at_poll = calls_left(code);
    for (const wj_job *job = code->variants; job; job = job->next_variant)
        if (wj_job_get_state(job) == WJ_JOB_PENDING) return false;
    code->strays = was_called ? 0 : code->strays + loop_poll(config);
    if (code->strays < config->osr_threshold) return false;
    code->strays = 0;
    return true;
}

static wj_job *add_variant(wj_core_code *code, wj_history *history, uint32_t header) {
    wj_job *job = history->variants < MAX_VARIANTS ? malloc(sizeof *job) : NULL;
    if (!job) return NULL;
    history->variants++;
    *job = (wj_job){.function = code->abi.function,
                    .tier = tier_after(&code->abi, history),
                    .from = code,
                    .header = header,
                    .next_variant = code->variants};
    code->variants = job;
    return job;
}

static void start_variant(wj_job *job, wj_history *history) {
    __atomic_store_n(&job->polled_ns, wj_now_ns(), __ATOMIC_RELAXED);
    start(job);
    if (job->tier == WJ_TIER1 || wj_job_get_state(job) != WJ_JOB_DECLINED) return;
    job->tier = WJ_TIER1;
    earn(history, job->function, job->tier);
    start(job);
}

static const wj_job *promote_loop(wj_core_code *code, wj_history *history, uint32_t header) {
    wj_controller *controller = wj_controller_of(code->abi.function);
    /* Time in a loop is as good a reason to hurry the whole function. */
    if (wj_job_get_state(&history->optimization) == WJ_JOB_PENDING)
        wj_queue_heat(&controller->queue, &history->optimization);

    wj_job *job = find_variant(code, header);
    wj_job_state state = job ? wj_job_get_state(job) : WJ_JOB_IDLE;
    if (state == WJ_JOB_PENDING) {
        __atomic_store_n(&job->polled_ns, wj_now_ns(), __ATOMIC_RELAXED);
        wj_queue_heat(&controller->queue, job);
    } else if (state == WJ_JOB_DONE) {
        code->strays = 0;
    } else if (state == WJ_JOB_IDLE && !wj_history_is_resting(history) &&
               wants_variant(code, history, controller->config)) {
        if (!job) job = add_variant(code, history, header);
        if (job) start_variant(job, history);
    }
    return job;
}

const wj_loop_exit *wj_policy_loops_ran_out(const wj_code *code, uint32_t header) {
    const wj_config *config = wj_controller_of(code->function)->config;
    wj_history *history = wj_history_of(code->function);
    pthread_mutex_lock(&history->lock);
    const wj_job *job = promote_loop(wj_core_code_of(code), history, header);
    pthread_mutex_unlock(&history->lock);

    wj_job_state state = job ? wj_job_get_state(job) : WJ_JOB_IDLE;
    refill(&code->counters->loops, state == WJ_JOB_DECLINED ? config->osr_threshold : loop_poll(config) - 1);
    return state == WJ_JOB_DONE ? &job->exit : NULL;
}

/* Once the function itself is in Tier1, only a frame that is still looping has any use for a variant. */
bool wj_policy_still_wanted(const wj_job *job) {
    if (!job->from) return true;
    uint64_t polled_ns = __atomic_load_n(&job->polled_ns, __ATOMIC_RELAXED);
    uint64_t promoted_ns = __atomic_load_n(&wj_history_of(job->function)->promoted_ns, __ATOMIC_RELAXED);
    return polled_ns > promoted_ns && wj_now_ns() < polled_ns + STALE_NS;
}
