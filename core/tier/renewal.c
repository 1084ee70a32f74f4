/* A function's first code from Tier1 is quick: it leaves out what the profile never saw, and counts its own work. Code
 * that is left often is compiled again with the paths that those frames took. Code that has done enough work gets a
 * window, in which the function runs instrumented once more, and is then compiled thoroughly. Thorough code counts
 * only its surprises, and enough of those open another window. docs/tiers.md has the rules for users.
 *
 * Each limit grows with the code, since compiling does, and doubles with each generation. */
#include "core/tier/renewal.h"

#include "core/tier/controller.h"
#include "core/tier/keeper.h"
#include "core/tier/policy.h"
#include "core/tier/resume.h"

enum {
    MOST_PRUNED_GENERATIONS = 6,
    MOST_GENERATIONS = 16,     /* the next code has no exits and no counter */
    MOST_BORROWED_WINDOWS = 3, /* opened for the sake of callers that have inlined the function */
    RETRY_EXITS = 16,          /* between two polls, while the new code is on its way */
};

enum { BYTES_PER_WINDOW = 4000 };    /* of Wasm, for which a window grows by its least length again */
enum { BYTES_PER_THRESHOLD = 1000 }; /* of code, for which the limits grow by the threshold again */

/* The other limits, as the instructions of the threshold that one of each is worth. */
enum { PER_EXIT = 150000, PER_SURPRISE = 40, PER_WINDOW_CALL = 20000, PER_WINDOW_LOOP = 800 };

static uint64_t threshold_of(const wj_function *function) {
    return wj_controller_of(function)->config->recompile_threshold;
}

static uint32_t limit_of(const wj_core_code *code, uint32_t bytes, uint32_t instructions_each, uint32_t doublings) {
    uint64_t work = threshold_of(code->abi.function) * (BYTES_PER_THRESHOLD + bytes) / BYTES_PER_THRESHOLD;
    uint64_t limit = work / instructions_each << doublings;
    return limit < INT32_MAX ? (uint32_t)limit : INT32_MAX;
}

/* What follows quick code has all of the function, however little this has. */
static void refill_counter(const wj_core_code *code) {
    if (!code->counter) return;
    uint32_t body_size = code->abi.function->body_size,
             whole = body_size > code->code_bytes ? body_size : code->code_bytes;
    wj_refill(code->counter,
              code->is_quick ? limit_of(code, whole, 1, 0) : limit_of(code, whole, PER_SURPRISE, code->generation / 2));
}

static wj_profile *profile_of(const wj_history *history) {
    const wj_core_code *lower = history ? __atomic_load_n(&history->lower, __ATOMIC_ACQUIRE) : NULL;
    return lower ? lower->abi.profile : NULL;
}

static void set_only_marks(const wj_history *history, bool only_marks) {
    if (profile_of(history)) __atomic_store_n(&profile_of(history)->only_marks, only_marks, __ATOMIC_RELAXED);
}

void wj_renewal_wind_up(wj_core_code *code) {
    if (!code->native.entry) return;
    refill_counter(code);
    wj_refill(&code->exits_left, limit_of(code, code->code_bytes, PER_EXIT, code->generation));
}

/* The profile of a function that is still in the middle tier may have seen too little to go by. */
bool wj_renewal_may_prune(const wj_core_code *code, const wj_function *function) {
    const wj_profile *profile = profile_of(wj_history_if_any(function));
    if (code->is_whole) return false;
    if (wj_has_cached_counts(function)) return wj_record_of(function)->flags & WJ_KEPT_CAN_LEAVE;
    if (!profile) return false;
    return function == code->abi.function || __atomic_load_n(&wj_history_of(function)->best, __ATOMIC_RELAXED) ||
           wj_read_count(&profile->calls) >= wj_controller_of(function)->config->call_threshold / 2;
}

/* A frame that leaves a long loop waits in an interpreter for the whole of the next compilation. Once is enough, but
 * nothing waits for a quick chore. A chore may come while its function's first calls are still being counted. */
static bool must_be_whole(const wj_job *job, const wj_history *history) {
    if (job->is_chore && !wj_has_cached_counts(job->function)) return true;
    bool is_awaited = (history->entered.count > 0 || job->from) && (!job->is_chore || history->is_hot);
    return history->generation >= (is_awaited ? 1 : MOST_PRUNED_GENERATIONS);
}

void wj_renewal_plan(wj_job *job, wj_history *history) {
    const wj_core_code *lower = __atomic_load_n(&history->lower, __ATOMIC_ACQUIRE);
    bool is_profiled = __atomic_load_n(&history->profile, __ATOMIC_RELAXED) || wj_has_cached_counts(job->function);
    bool has_lower = lower ? !is_profiled || lower->abi.profile : history->can_get_lower;
    bool may_leave = has_lower && !wj_controller_of(job->function)->config->no_recompile &&
                     history->generation < MOST_GENERATIONS && !wj_is_known_hot(history) &&
                     (is_profiled || !history->is_hot);
    job->effort = !may_leave ? 0 : history->is_hot ? WJ_REQUEST_MAY_LEAVE : WJ_REQUEST_MAY_LEAVE | WJ_REQUEST_QUICK;
    job->generation = history->generation;
    wj_recall_loops(job->function, history);
    job->is_whole = must_be_whole(job, history);
    history->generation += may_leave;
    job->loops = (wj_headers){job->from != NULL, {job->header}};
    wj_add_headers(&job->loops, &history->entered);
    if (job->effort & WJ_REQUEST_QUICK) wj_add_headers(&job->loops, &history->polled);
}

/* ---- Windows. */

static void renew_calls(wj_history *history) {
    const wj_core_code *best = __atomic_load_n(&history->best, __ATOMIC_ACQUIRE);
    if (!best || !best->renewal || wj_policy_is_busy(history) || wj_history_is_resting(history)) return;
    if (wj_job_get_state(&history->optimization) == WJ_JOB_DECLINED) return;
    history->optimization = (wj_job){.function = best->abi.function, .tier = WJ_TIER1, .renewal = best->renewal};
    wj_policy_start(&history->optimization, history);
}

/* A large function needs more samples for its many branches, and has run for longer too. */
static uint32_t window_of(const wj_core_code *code, uint32_t instructions_each) {
    const wj_function *function = code->abi.function;
    uint64_t length = threshold_of(function) / instructions_each * (1 + function->body_size / BYTES_PER_WINDOW) + 1;
    return length < INT32_MAX / (MOST_BORROWED_WINDOWS + 2) ? (uint32_t)length
                                                            : INT32_MAX / (MOST_BORROWED_WINDOWS + 2);
}

static void open_window(wj_history *history) {
    wj_core_code *lower = __atomic_load_n(&history->lower, __ATOMIC_ACQUIRE);
    history->windows++;
    __atomic_store_n(&history->has_news, true, __ATOMIC_RELAXED);
    __atomic_store_n(&history->in_window, true, __ATOMIC_RELAXED);
    wj_profile_fade(lower->abi.profile);
    set_only_marks(history, false);
    wj_refill(&lower->counters.calls, window_of(lower, PER_WINDOW_CALL));
    wj_refill(&lower->counters.loops, window_of(lower, PER_WINDOW_LOOP));
    if (__atomic_load_n(&history->best, __ATOMIC_RELAXED)) wj_history_make_current(history, lower, true);
}

/* An old frame that moves up meanwhile makes another `lower`, while the calls stay in the window's own. */
static bool is_in_window(const wj_history *history, const wj_core_code *code) {
    return history->in_window && (code == __atomic_load_n(&history->lower, __ATOMIC_RELAXED) ||
                                  &code->abi == __atomic_load_n(&history->function->code, __ATOMIC_RELAXED));
}

void wj_renewal_end_window(wj_history *history, const wj_core_code *code) {
    if (!is_in_window(history, code)) return;
    __atomic_store_n(&history->in_window, false, __ATOMIC_RELAXED);
    wj_core_code *best = __atomic_load_n(&history->best, __ATOMIC_ACQUIRE);
    if (best) wj_history_make_current(history, best, false);
    renew_calls(history);
}

/* A callee that is still in the middle tier need only stay there. It would otherwise be compiled for these calls alone.
 */
static void borrow_window(wj_history *callee) {
    wj_core_code *lower = __atomic_load_n(&callee->lower, __ATOMIC_ACQUIRE);
    if (callee->in_window || callee->windows >= MOST_BORROWED_WINDOWS || wj_policy_is_busy(callee)) return;
    if (!__atomic_load_n(&callee->best, __ATOMIC_RELAXED)) {
        callee->windows++;
        __atomic_add_fetch(&lower->counters.calls, window_of(lower, PER_WINDOW_CALL), __ATOMIC_RELAXED);
    } else if (lower->abi.profile->edge_count + lower->abi.profile->call_site_count > 0) {
        open_window(callee);
    }
}

/* What a code has inlined has not counted its work. Its calls in the window then come mostly from this caller. */
static void open_inlined_windows(const wj_core_code *code) {
    for (uint32_t i = 0; i < code->inlined_count; i++) {
        wj_function *function = code->abi.function->module->functions[code->inlined[i].function];
        wj_history *callee = wj_policy_find_lower(function) ? wj_history_of(function) : NULL;
        if (!profile_of(callee)) continue;
        pthread_mutex_lock(&callee->lock);
        borrow_window(callee);
        pthread_mutex_unlock(&callee->lock);
    }
}

/* ---- Exits. */

/* Returns whether it opened a window. */
static bool renew(wj_core_code *code, wj_history *history, wj_renewal cause) {
    /* New code for a loop may have taken the calls from a window, which could then never end. */
    if (__atomic_load_n(&code->abi.function->code, __ATOMIC_ACQUIRE)->tier == WJ_TIER1)
        wj_renewal_end_window(history, __atomic_load_n(&history->lower, __ATOMIC_RELAXED));
    if (history->in_window || wj_policy_hurry(history)) return false;
    bool is_news = !code->renewal;
    if (is_news) code->renewal = cause;
    if (is_news && cause != WJ_LEFT_OFTEN) {
        history->is_hot = true;
        if (profile_of(history)) open_window(history);
    }
    if (!history->in_window) renew_calls(history);
    return history->in_window;
}

static void count_exit(wj_core_code *code, const wj_exit *exit) {
    bool is_counted = exit->flags & WJ_EXIT_COUNTED;
    if (!is_counted) __atomic_store_n(&code->was_left, true, __ATOMIC_RELAXED);
    if (!is_counted && !wj_count_down(&code->exits_left)) return;
    if (is_counted)
        refill_counter(code);
    else
        wj_refill(&code->exits_left, RETRY_EXITS);
    wj_history *history = wj_history_of(code->abi.function);
    pthread_mutex_lock(&history->lock);
    bool has_window = renew(code, history, !is_counted ? WJ_LEFT_OFTEN : code->is_quick ? WJ_STAYED_HOT : WJ_SURPRISED);
    /* When only an inlined call leaves, the frame stays. Its counter sends it to look for better code. */
    if (exit->flags & WJ_EXIT_RETURNS && code->counter && code->renewal && !wj_policy_is_busy(history))
        __atomic_store_n(code->counter, -1, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&history->lock);
    if (has_window) open_inlined_windows(code);
}

const wj_code *wj_renewal_take_exit(wj_thread *thread, const wj_routine *routine, const wj_exit *exit) {
    wj_function *function = routine->function->module->functions[exit->function];
    wj_core_code *lower = wj_policy_find_lower(function);
    wj_history *history = wj_history_if_any(function);
    if (!lower || exit->block >= history->outline.block_count) return NULL;
    __atomic_store_n(&history->has_news, true, __ATOMIC_RELAXED);
    wj_profile *profile = lower->abi.profile;
    if (profile && !__atomic_load_n(&history->in_window, __ATOMIC_RELAXED)) set_only_marks(history, true);
    if (profile && exit->site < profile->edge_count) wj_profile_count_edge(profile, exit->site);
    __atomic_store_n(&lower->strays, 0, __ATOMIC_RELAXED);
    count_exit(wj_core_code_of(routine->owner), exit);
    return wj_resume_at(thread, lower, exit->block)->code;
}
