/* Makes the counters of a profile, and takes snapshots of them. */
#include "core/profile/counts.h"

#include <stdlib.h>

enum { MOST_LENGTH_SITES = 32 }; /* since they are searched */

wj_site_counts wj_count_sites(const wj_ir *ir) {
    uint32_t lengths = 0, types = 0;
    for (const wj_inst *inst = ir->insts; inst < ir->insts + ir->inst_count; inst++) {
        lengths += wj_has_varying_length(ir, inst);
        if (inst->op == WJ_OP_TYPE_PROBE && inst->index >= types) types = inst->index + 1;
    }
    return (wj_site_counts){ir->edge_site_count, ir->call_site_count,
                            lengths < MOST_LENGTH_SITES ? lengths : MOST_LENGTH_SITES, types};
}

size_t wj_counter_bytes(wj_site_counts sites) {
    return sites.edges * sizeof(uint64_t) + sites.calls * sizeof(wj_call_site) +
           sites.lengths * sizeof(wj_length_site) + sites.types * sizeof(wj_type_site);
}

void wj_profile_lay_out(wj_profile *profile, wj_site_counts sites, void *counters) {
    *profile = (wj_profile){.edge_count = sites.edges, .call_site_count = sites.calls, .length_count = sites.lengths};
    profile->edges = counters;
    profile->call_sites = (wj_call_site *)(profile->edges + sites.edges);
    profile->lengths = (wj_length_site *)(profile->call_sites + sites.calls);
    profile->type_site_count = sites.types;
    profile->type_sites = (wj_type_site *)(profile->lengths + sites.lengths);
}

static uint32_t read_word(const uint32_t *word) { return __atomic_load_n(word, __ATOMIC_RELAXED); }

static void copy_type_site(wj_type_site *copy, const wj_type_site *site) {
    for (int i = 0; i < WJ_TYPE_SITE_CLASSES; i++) {
        copy->counts[i] = wj_read_count(&site->counts[i]);
        copy->types[i] = read_word(&site->types[i]);
        copy->tables[i] = read_word(&site->tables[i]);
    }
    copy->others = wj_read_count(&site->others);
}

static void copy_counts(wj_profile *copy, const wj_profile *profile) {
    for (uint32_t i = 0; i < profile->type_site_count && i < copy->type_site_count; i++)
        copy_type_site(&copy->type_sites[i], &profile->type_sites[i]);
    copy->calls = wj_read_count(&profile->calls);
    for (uint32_t i = 0; i < profile->edge_count; i++) copy->edges[i] = wj_read_count(&profile->edges[i]);
    for (uint32_t i = 0; i < profile->call_site_count; i++) {
        const wj_call_site *site = &profile->call_sites[i];
        for (int j = 0; j < WJ_CALL_SITE_TARGETS; j++) {
            copy->call_sites[i].counts[j] = wj_read_count(&site->counts[j]);
            copy->call_sites[i].targets[j] = __atomic_load_n(&site->targets[j], __ATOMIC_RELAXED);
        }
        copy->call_sites[i].others = wj_read_count(&site->others);
    }
    for (uint32_t i = 0; i < profile->length_count; i++) {
        const wj_length_site *site = &profile->lengths[i];
        copy->lengths[i] = (wj_length_site){read_word(&site->offset), read_word(&site->length), read_word(&site->lead),
                                            read_word(&site->count)};
    }
}

wj_profile *wj_profile_new(wj_site_counts sites, const wj_profile *seed) {
    wj_profile *profile = calloc(1, sizeof *profile + wj_counter_bytes(sites));
    if (!profile) return NULL;
    wj_profile_lay_out(profile, sites, profile + 1);
    if (seed) copy_counts(profile, seed);
    return profile;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the linter does not see the builtin's store. */
static void fade(uint64_t *counter) {
    uint64_t count = wj_read_count(counter);
    if (count > 1) __atomic_store_n(counter, count >> (64 - __builtin_clzll(count)) / 2, __ATOMIC_RELAXED);
}

void wj_profile_fade(wj_profile *profile) {
    fade(&profile->calls);
    for (uint32_t i = 0; i < profile->edge_count; i++) fade(&profile->edges[i]);
    for (wj_call_site *site = profile->call_sites; site < profile->call_sites + profile->call_site_count; site++) {
        for (int i = 0; i < WJ_CALL_SITE_TARGETS; i++) fade(&site->counts[i]);
        fade(&site->others);
    }
    /* A class that was seen stays only if it comes again, since a full site would take no new one. */
    for (wj_type_site *site = profile->type_sites; site < profile->type_sites + profile->type_site_count; site++) {
        for (int i = 0; i < WJ_TYPE_SITE_CLASSES; i++) __atomic_store_n(&site->counts[i], 0, __ATOMIC_RELAXED);
        __atomic_store_n(&site->others, 0, __ATOMIC_RELAXED);
    }
    for (wj_length_site *site = profile->lengths; site < profile->lengths + profile->length_count; site++) {
        __atomic_store_n(&site->lead, 0, __ATOMIC_RELAXED);
        __atomic_store_n(&site->count, 0, __ATOMIC_RELAXED);
    }
}

/* The forward edge of a jump, or of a catch whose call returns, which a backend need not count; or NULL. */
static const wj_edge *derived_edge(const wj_ir *ir, const wj_block *block) {
    uint32_t op = wj_block_terminator(ir, block)->op;
    if (op != WJ_OP_JUMP && op != WJ_OP_CATCH) return NULL;
    const wj_edge *edge = &ir->edges[block->first_edge];
    return edge->flags & WJ_EDGE_BACK ? NULL : edge;
}

static uint64_t edge_count(const wj_profile *snapshot, const wj_edge *edge) {
    return edge->site < snapshot->edge_count ? snapshot->edges[edge->site] : 0;
}

/* Adds each counted edge to its target, and counts the derived edges into each block in `waiting`. */
static void add_counted_edges(wj_profile *snapshot, const wj_ir *ir, uint32_t *waiting) {
    snapshot->blocks[0] = snapshot->calls;
    for (uint32_t i = 0; i < ir->block_count; i++) {
        const wj_block *block = &ir->blocks[i];
        const wj_edge *derived = derived_edge(ir, block);
        if (derived) waiting[derived->target]++;
        for (uint32_t j = derived ? 1 : 0; j < block->edge_count; j++) {
            const wj_edge *edge = &ir->edges[block->first_edge + j];
            snapshot->blocks[edge->target] = wj_add_counts(snapshot->blocks[edge->target], edge_count(snapshot, edge));
        }
    }
}

/* A frame that came in at a loop leaves blocks that no counted edge entered, so a block gets at least what left it. */
static uint64_t settle_block(wj_profile *snapshot, const wj_ir *ir, uint32_t index) {
    const wj_block *block = &ir->blocks[index];
    uint64_t left = 0;
    for (uint32_t i = 0; i < block->edge_count; i++)
        left = wj_add_counts(left, edge_count(snapshot, &ir->edges[block->first_edge + i]));
    if (left > snapshot->blocks[index]) snapshot->blocks[index] = left;
    return snapshot->blocks[index];
}

/* Derived edges form chains without cycles. Each chain is followed until it meets a block that awaits another. */
static void follow_jumps(wj_profile *snapshot, const wj_ir *ir, uint32_t *waiting) {
    for (uint32_t first = 0; first < ir->block_count; first++) {
        for (uint32_t block = first; waiting[block] == 0;) {
            waiting[block] = WJ_NONE;
            uint64_t count = settle_block(snapshot, ir, block);
            const wj_edge *jump = derived_edge(ir, &ir->blocks[block]);
            if (!jump) break;
            if (ir->blocks[block].edge_count > 1) count -= edge_count(snapshot, jump + 1); /* those that threw */
            if (jump->site < snapshot->edge_count) snapshot->edges[jump->site] = count;
            block = jump->target;
            snapshot->blocks[block] = wj_add_counts(snapshot->blocks[block], count);
            waiting[block]--;
        }
    }
}

wj_profile *wj_profile_snapshot(const wj_profile *profile, const wj_ir *ir) {
    wj_site_counts sites = {ir->edge_site_count, ir->call_site_count, profile->length_count, profile->type_site_count};
    size_t blocks_at = sizeof(wj_profile) + wj_counter_bytes(sites);
    wj_profile *snapshot = calloc(1, blocks_at + ir->block_count * (sizeof(uint64_t) + sizeof(uint32_t)));
    if (!snapshot) return NULL;
    wj_profile_lay_out(snapshot, sites, snapshot + 1);
    snapshot->block_count = ir->block_count;
    snapshot->blocks = (uint64_t *)((char *)snapshot + blocks_at);
    uint32_t *waiting = (uint32_t *)(snapshot->blocks + ir->block_count);
    copy_counts(snapshot, profile);
    add_counted_edges(snapshot, ir, waiting);
    follow_jumps(snapshot, ir, waiting);
    return snapshot;
}
