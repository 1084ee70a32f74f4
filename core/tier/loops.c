/* Moves frames that are running a loop up the tiers. docs/tiers.md describes these rules for users. */
#include <stdlib.h>

#include "core/base/clock.h"
#include "core/tier/controller.h"
#include "core/tier/policy.h"
#include "core/tier/renewal.h"
#include "core/tier/resume.h"

enum {
    LOOP_POLL = 61, /* back edges between two polls; a prime, so that polls do not fall in step with a nest of loops */
    STALE_NS = 2000000, /* a queued loop that nobody has polled for this long is dropped */
    FREE_LOOPS = 32, /* of one function. Each further one must first be interpreted for as long as compiling takes: */
    BACK_EDGES_PER_BYTE = 20,
};

static uint32_t loop_poll(const wj_config *config) {
    return config->osr_threshold < LOOP_POLL ? config->osr_threshold : LOOP_POLL;
}

/* The function's next call will ask for the tier that a loop has earned. */
static void earn(wj_history *history, const wj_function *function, wj_tier tier) {
    if (tier <= history->earned) return;
    history->earned = tier;
    const wj_code *current = __atomic_load_n(&function->code, __ATOMIC_ACQUIRE);
    if (current->tier < tier) wj_refill(&current->counters->calls, 0);
}

/* The latest is kept first, in the place of the oldest if there is no room. */
static void remember(wj_headers *headers, uint32_t header) {
    if (wj_has_header(headers, header)) return;
    headers->count += headers->count < WJ_MOST_ENTRIES;
    for (uint32_t i = headers->count; i-- > 1;) headers->blocks[i] = headers->blocks[i - 1];
    headers->blocks[0] = header;
}

static wj_job *find_job(const wj_core_code *code, uint32_t header) {
    wj_job *job = code->variants;
    while (job && job->header != header) job = job->next_variant;
    return job;
}

/* The latest machine code that has an entry at the header, or NULL. */
static const wj_core_code *find_entry(const wj_history *history, uint32_t header) {
    const wj_core_code *code = __atomic_load_n(&history->codes, __ATOMIC_ACQUIRE);
    while (code && !wj_has_header(&code->loops, header)) code = code->next;
    return code;
}

static int32_t calls_left(const wj_core_code *code) { return __atomic_load_n(&code->counters.calls, __ATOMIC_RELAXED); }

static void set_strays(wj_core_code *code, uint32_t strays) {
    __atomic_store_n(&code->strays, strays, __ATOMIC_RELAXED);
}

/* Code for a loop costs about as much as the whole function's. Back edges that add up over many calls need none, since
 * the next call moves up anyway; and polls fall on any header. So a code that has been called again, or that has asked
 * already, asks only after a whole threshold of back edges with no call and none at a header that has code. */
static bool has_waited(wj_core_code *code, wj_history *history, const wj_config *config) {
    bool was_called = calls_left(code) != code->calls_at_poll;
    earn(history, code->abi.function, wj_policy_tier_after(&code->abi, history));
    code->calls_at_poll = calls_left(code);
    history->is_called_again |= was_called;
    uint64_t price = history->variants < FREE_LOOPS ? 0 : (uint64_t)BACK_EDGES_PER_BYTE * code->abi.function->body_size;
    uint64_t strays = was_called ? 0 : (uint64_t)__atomic_load_n(&code->strays, __ATOMIC_RELAXED) + loop_poll(config);
    set_strays(code, strays < UINT32_MAX ? (uint32_t)strays : UINT32_MAX);
    return strays >= config->osr_threshold + price;
}

/* Returns the job, or NULL without memory. */
static wj_job *ask(wj_core_code *code, wj_history *history, uint32_t header, wj_renewal renewal) {
    wj_job *job = find_job(code, header);
    if (!job) {
        job = malloc(sizeof *job);
        if (!job) return NULL;
        history->variants++;
        job->next_variant = code->variants;
        code->variants = job;
    }
    set_strays(code, 0);
    for (wj_tier tier = wj_policy_tier_after(&code->abi, history);; tier = WJ_TIER1) {
        *job = (wj_job){code->abi.function,
                        tier,
                        code,
                        header,
                        .renewal = renewal,
                        .polled_ns = wj_now_ns(),
                        .next_variant = job->next_variant};
        earn(history, job->function, tier);
        if (tier == WJ_TIER1) history->loop_job = job;
        wj_policy_start(job, history);
        if (tier == WJ_TIER1 || wj_job_get_state(job) != WJ_JOB_DECLINED) return job;
    }
}

/* A frame that can resume waits for any job of its function, whose code may have an entry for it. */
static bool must_wait(wj_core_code *code, wj_history *history, wj_tier tier) {
    if (wj_history_is_resting(history)) return true;
    if (tier != WJ_TIER1) return false;
    return wj_can_resume_from(code) ? wj_policy_is_busy(history)
                                    : history->loop_job && wj_job_get_state(history->loop_job) == WJ_JOB_PENDING;
}

/* Asks for code if it is time to. Returns the header's job, if it has one. */
static const wj_job *consider_asking(wj_core_code *code, wj_history *history, uint32_t header,
                                     const wj_core_code *entered) {
    const wj_config *config = wj_controller_of(code->abi.function)->config;
    wj_tier tier = wj_policy_tier_after(&code->abi, history);
    wj_job *job = find_job(code, header);
    wj_job_state state = job ? wj_job_get_state(job) : WJ_JOB_IDLE;
    if (state == WJ_JOB_PENDING) __atomic_store_n(&job->polled_ns, wj_now_ns(), __ATOMIC_RELAXED);
    wj_policy_hurry(history); /* time in a loop is as good a reason as calls are */
    if (state == WJ_JOB_PENDING || state == WJ_JOB_DECLINED) return job;
    if (entered)
        return entered->renewal && !must_wait(code, history, tier) ? ask(code, history, header, entered->renewal) : job;
    if (state == WJ_JOB_DONE || !has_waited(code, history, config) || must_wait(code, history, tier)) return job;
    return ask(code, history, header, WJ_NOT_RENEWED);
}

static const wj_loop_exit *find_way_out(wj_thread *thread, wj_core_code *code, wj_history *history, uint32_t header) {
    bool seeks_entry = wj_can_resume_from(code) && wj_policy_tier_after(&code->abi, history) == WJ_TIER1;
    if (seeks_entry) remember(&history->polled, header);
    const wj_job *job = consider_asking(code, history, header, seeks_entry ? find_entry(history, header) : NULL);
    wj_job_state state = job ? wj_job_get_state(job) : WJ_JOB_IDLE;
    const wj_config *config = wj_controller_of(code->abi.function)->config;
    wj_refill(&code->counters.loops, state == WJ_JOB_DECLINED ? config->osr_threshold : loop_poll(config) - 1);

    const wj_core_code *target = seeks_entry ? find_entry(history, header) : NULL;
    if (target) remember(&history->entered, header);
    if (!target && state != WJ_JOB_DONE) return NULL;
    if (!target) target = wj_core_code_of(job->exit.code);
    if (target->abi.tier == WJ_TIER1) __atomic_store_n(&history->unused_loops, 0, __ATOMIC_RELAXED);
    set_strays(code, 0);
    return target->variant ? &job->exit : wj_resume_at(thread, target, header);
}

const wj_loop_exit *wj_policy_loops_ran_out(wj_thread *thread, const wj_code *code, uint32_t header) {
    wj_history *history = wj_history_of(code->function);
    pthread_mutex_lock(&history->lock);
    wj_renewal_end_window(history, wj_core_code_of(code));
    const wj_loop_exit *way_out = find_way_out(thread, wj_core_code_of(code), history, header);
    pthread_mutex_unlock(&history->lock);
    return way_out;
}

/* Once the function itself is in Tier1, only a frame that is still looping has any use for a loop's code. One that is
 * running older code for it does not poll. */
bool wj_policy_still_wanted(const wj_job *job) {
    if (!job->from || job->renewal) return true;
    uint64_t polled_ns = __atomic_load_n(&job->polled_ns, __ATOMIC_RELAXED);
    uint64_t promoted_ns = __atomic_load_n(&wj_history_of(job->function)->promoted_ns, __ATOMIC_RELAXED);
    return polled_ns > promoted_ns && wj_now_ns() < polled_ns + STALE_NS;
}
