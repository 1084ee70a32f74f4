/* Joins saved profiles to a module's histories. Using one gives each function its prior, and has the hot ones compiled;
 * saving one asks the policy what was hot. */
#include "core/base/error.h"
#include "core/profile/saved.h"
#include "core/tier/history.h"
#include "core/tier/policy.h"

typedef struct application {
    wj_arena arena;
    wj_module *module;
    const wj_saved_profile *profile;
    const uint32_t *matches; /* by key */
} application;

static wj_function *match_of(const application *work, const wj_saved_function *saved) {
    uint32_t index = work->matches[saved->key];
    return index == WJ_NONE ? NULL : work->module->info.functions[index];
}

static void give_priors(void *data) {
    application *work = data;
    const wj_saved_profile *profile = work->profile;
    work->matches = wj_match_keys(&work->arena, work->module->definition, profile->keys.items, profile->keys.count);
    for (uint32_t i = 0; i < profile->function_count; i++) {
        wj_function *function = match_of(work, &profile->functions[i]);
        if (!function) continue;
        wj_history *history = wj_history_of(function);
        wj_prior *prior = history ? wj_prior_new(&profile->functions[i], work->matches) : NULL, *none = NULL;
        if (!prior) wj_arena_abandon(&work->arena);
        if (!__atomic_compare_exchange_n(&history->prior, &none, prior, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            free(prior);
    }
}

wj_error *wj_module_use_profile(wj_module *module, const wj_saved_profile *profile, size_t *matched) {
    application work = {.module = module, .profile = profile};
    /* All priors are in place before any compilation, which also reads those of the functions that it inlines. */
    bool complete = wj_arena_run(&work.arena, give_priors, &work);
    size_t count = 0;
    for (uint32_t i = 0; complete && i < profile->function_count; i++) {
        wj_function *function = match_of(&work, &profile->functions[i]);
        if (function) wj_policy_follow_prior(function);
        count += function != NULL;
    }
    wj_arena_free(&work.arena);
    if (matched) *matched = count;
    return complete ? NULL : wj_error_out_of_memory();
}

/* This run's counts start from the saved ones, so they stand in for them. NULL if there are neither. */
static const wj_profile *latest_counts(const wj_history *history) {
    const wj_profile *counts = __atomic_load_n(&history->profile, __ATOMIC_ACQUIRE);
    const wj_prior *prior = wj_history_prior(history);
    return counts ? counts : prior && prior->has_counts ? &prior->counts : NULL;
}

static wj_finding find(void *data, uint32_t index) {
    const wj_function *function = ((const wj_module *)data)->info.functions[index];
    wj_history_recall_profile(function);
    const wj_history *history = wj_history_if_any(function);
    if (!history) return (wj_finding){0};
    wj_verdict verdict = wj_policy_verdict(function);
    return (wj_finding){verdict.hot, verdict.by_loop, latest_counts(history)};
}

wj_error *wj_module_save_profile(wj_module *module, const char *path) {
    return wj_write_profile(path, module->definition, find, module);
}
