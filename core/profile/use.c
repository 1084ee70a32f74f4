/* Gives each function of a module what a saved profile says of it, and has the hot ones compiled. */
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

/* A target that is not in this module counts among the others. */
static wj_call_site translate_site(const wj_call_site *saved, const uint32_t *matches) {
    wj_call_site site = {.others = saved->others};
    for (int i = 0, kept = 0; i < WJ_CALL_SITE_TARGETS; i++) {
        if (saved->counts[i] == 0) continue;
        uint32_t target = matches[saved->targets[i]];
        if (target == WJ_NONE) {
            site.others = wj_add_counts(site.others, saved->counts[i]);
        } else {
            site.targets[kept] = target;
            site.counts[kept++] = saved->counts[i];
        }
    }
    return site;
}

/* NULL without memory. */
static wj_hint *make_hint(const wj_saved_function *saved, const uint32_t *matches) {
    wj_profile counts = saved->counts;
    size_t edge_bytes = counts.edge_count * sizeof(uint64_t);
    wj_hint *hint = malloc(sizeof *hint + edge_bytes + counts.call_site_count * sizeof(wj_call_site));
    if (!hint) return NULL;
    counts.edges = memcpy(hint + 1, counts.edges, edge_bytes);
    counts.call_sites = (wj_call_site *)(counts.edges + counts.edge_count);
    for (uint32_t i = 0; i < counts.call_site_count; i++)
        counts.call_sites[i] = translate_site(&saved->counts.call_sites[i], matches);
    *hint = (wj_hint){saved->info.hot, saved->info.by_loop, saved->has_counts, counts};
    return hint;
}

static wj_function *match_of(const application *work, const wj_saved_function *saved) {
    uint32_t index = work->matches[saved->key];
    return index == WJ_NONE ? NULL : work->module->info.functions[index];
}

static void give_hints(void *data) {
    application *work = data;
    const wj_saved_profile *profile = work->profile;
    work->matches = wj_match_keys(&work->arena, work->module->definition, profile->keys.items, profile->keys.count);
    for (uint32_t i = 0; i < profile->function_count; i++) {
        wj_function *function = match_of(work, &profile->functions[i]);
        if (!function) continue;
        wj_history *history = wj_history_of(function);
        wj_hint *hint = history ? make_hint(&profile->functions[i], work->matches) : NULL, *none = NULL;
        if (!hint) wj_arena_abandon(&work->arena);
        if (!__atomic_compare_exchange_n(&history->hint, &none, hint, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            free(hint);
    }
}

wj_error *wj_module_use_profile(wj_module *module, const wj_saved_profile *profile, size_t *matched) {
    application work = {.module = module, .profile = profile};
    /* All hints are in place before any compilation, which also reads those of the functions that it inlines. */
    bool complete = wj_arena_run(&work.arena, give_hints, &work);
    size_t count = 0;
    for (uint32_t i = 0; complete && i < profile->function_count; i++) {
        wj_function *function = match_of(&work, &profile->functions[i]);
        if (function) wj_policy_follow_hint(function);
        count += function != NULL;
    }
    wj_arena_free(&work.arena);
    if (matched) *matched = count;
    return complete ? NULL : wj_error_out_of_memory();
}
