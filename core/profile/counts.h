/* One function's profile. Other threads may be counting in it while it is read. */
#ifndef WJIT_CORE_COUNTS_H
#define WJIT_CORE_COUNTS_H

#include <wjit/ir.h>
#include <wjit/profile.h>

/* How many records of each kind a function's profile has. */
typedef struct wj_site_counts {
    uint32_t edges, calls, lengths, types;
} wj_site_counts;

wj_site_counts wj_count_sites(const wj_ir *ir);

/* All of a profile's counters are one run of so many bytes. The cache stores it, so it must hold no address, and no
 * number that another run would give another meaning. */
size_t wj_counter_bytes(wj_site_counts sites);
void wj_profile_lay_out(wj_profile *profile, wj_site_counts sites, void *counters);

/* Counters for so many sites, which follow the profile. They start from `seed`, which has as many edges and calls, or
 * from zero if that is NULL. One allocation, for the caller to free; NULL without memory. */
wj_profile *wj_profile_new(wj_site_counts sites, const wj_profile *seed);

/* Shrinks each count to about its square root, so that new ones outweigh it. What was seen stays seen. */
void wj_profile_fade(wj_profile *profile);

/* A copy that no longer changes, with a count for every edge and block. One allocation, for the caller to free; NULL
 * without memory. */
wj_profile *wj_profile_snapshot(const wj_profile *profile, const wj_ir *ir);

static inline uint64_t wj_read_count(const uint64_t *counter) { return __atomic_load_n(counter, __ATOMIC_RELAXED); }

static inline uint64_t wj_add_counts(uint64_t left, uint64_t right) {
    return left + right < left ? UINT64_MAX : left + right;
}

#endif
