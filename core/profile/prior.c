/* Restates what a saved profile says of a function in the terms of the module that is about to run. */
#include "core/profile/saved.h"

/* A target that is not in this module counts among the others. */
static wj_call_site translate_targets(const wj_call_site *saved, const uint32_t *matches) {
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

wj_prior *wj_prior_new(const wj_saved_function *saved, const uint32_t *matches) {
    wj_profile counts = saved->counts;
    size_t edge_bytes = counts.edge_count * sizeof(uint64_t);
    size_t type_bytes = counts.type_site_count * sizeof(wj_type_site);
    wj_prior *prior = malloc(sizeof *prior + edge_bytes + counts.call_site_count * sizeof(wj_call_site) + type_bytes);
    if (!prior) return NULL;
    counts.edges = memcpy(prior + 1, counts.edges, edge_bytes);
    counts.call_sites = (wj_call_site *)(counts.edges + counts.edge_count);
    for (uint32_t i = 0; i < counts.call_site_count; i++)
        counts.call_sites[i] = translate_targets(&saved->counts.call_sites[i], matches);
    counts.type_sites = memcpy(counts.call_sites + counts.call_site_count, counts.type_sites, type_bytes);
    *prior = (wj_prior){saved->info.hot, saved->info.by_loop, saved->has_counts, counts};
    return prior;
}
