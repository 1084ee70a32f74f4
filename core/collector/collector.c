/* Runs collections, and decides when. Each wait is in proportion to the work that the last collection of its kind did,
 * so the cost for each byte that is allocated has a bound, however much is live. */
#include "core/collector/collector.h"

#include <stdlib.h>

#include "core/base/clock.h"

/* Tuned on the Kotlin workload: see docs/heap.md. */
enum {
    LEAST_YOUNG_BYTES = 1 << 20, /* so that new objects stay in the processor's cache */
    AMPLE_YOUNG_BYTES = 16 << 20,
    YOUNG_PER_SURVIVOR = 32, /* bytes of allocation that are worth waiting for, for each that survived */
    YOUNG_PER_WORD_READ = 16,
    LEAST_OLD_GROWTH = 8 << 20,
    YOUNG_PER_OLD = 64, /* bytes of allocation for each old one, after which dead old objects are looked for anyway */
    STRESSED_BYTES_PER_MINOR = 4096, /* of old objects: each so many put off a full collection by one */
    LEAST_STRESSED_MINORS = 8,
};

static const wj_deftype *const ONLY_BOXES[1];
static const wj_core_type BOX_TYPE = {.abi.supertypes = ONLY_BOXES, .is_mapped = true};
static const wj_deftype *const ONLY_BOXES[1] = {&BOX_TYPE.abi};

static uint64_t larger(uint64_t left, uint64_t right) { return left > right ? left : right; }
static uint64_t smaller(uint64_t left, uint64_t right) { return left < right ? left : right; }

void wj_collector_init(wj_collector *collector, const wj_config *config) {
    collector->abi.types = ONLY_BOXES;
    collector->chunks.info = &collector->info;
    collector->chunks.limit = config->max_memory;
    collector->schedule = (wj_schedule){.young_limit = config->gc_stress ? 0 : LEAST_YOUNG_BYTES,
                                        .old_limit = LEAST_OLD_GROWTH,
                                        .is_stressed = config->gc_stress};
}

void wj_collector_dispose(wj_collector *collector) {
    wj_chunks_dispose(&collector->chunks);
    free(collector->marker.pending);
    if (collector->type_capacity) free((void *)collector->abi.types);
}

bool wj_collector_add_type(wj_collector *collector, const wj_deftype *type) {
    const wj_deftype **types = (const wj_deftype **)collector->abi.types;
    if (type->id >= collector->type_capacity) {
        uint32_t capacity = 2 * type->id;
        const wj_deftype **grown = calloc(capacity, sizeof(wj_deftype *));
        if (!grown) return false;
        memcpy(grown, types, larger(collector->type_capacity, 1) * sizeof(wj_deftype *));
        if (collector->type_capacity) free(types);
        collector->abi.types = types = grown;
        collector->type_capacity = capacity;
    }
    types[type->id] = type;
    collector->holds_exnrefs |= wj_core_type_of(type)->holds_exnref;
    return true;
}

/* Where much survives, a longer wait gives it time to die. The wait shrinks again by steps, since phases come back. */
static void plan_young(wj_collector *collector, uint64_t survivor_bytes) {
    wj_schedule *schedule = &collector->schedule;
    uint64_t ample = larger(AMPLE_YOUNG_BYTES, collector->info.old_bytes / 8);
    uint64_t limit = larger(survivor_bytes * YOUNG_PER_SURVIVOR, schedule->young_limit - schedule->young_limit / 8);
    limit = larger(smaller(limit, ample), collector->marker.words_read * YOUNG_PER_WORD_READ);
    schedule->young_limit = larger(limit, LEAST_YOUNG_BYTES);
}

/* A heap in which next to nothing has died is being built, and the next look would be as wasted as this one. */
static void plan_old(wj_collector *collector, uint64_t old_bytes_before) {
    wj_schedule *schedule = &collector->schedule;
    uint64_t live = collector->info.old_bytes;
    bool is_building = live >= old_bytes_before;
    uint64_t growth = larger(is_building ? 2 * live : live, LEAST_OLD_GROWTH);
    schedule->old_limit = live + growth;
    schedule->bytes_since_full = 0;
    wj_trim_chunks(&collector->chunks, growth + schedule->young_limit);
}

static void count_collection(wj_collector *collector, bool is_full, uint64_t pause_ns) {
    wj_heap_info *info = &collector->info;
    info->collections++;
    info->full_collections += is_full;
    info->pause_ns += pause_ns;
    info->longest_pause_ns = larger(info->longest_pause_ns, pause_ns);
}

bool wj_collect(wj_collector *collector, bool is_full) {
    wj_schedule *schedule = &collector->schedule;
    uint64_t start_ns = wj_now_ns(), old_bytes = collector->info.old_bytes;
    if (!collector->trace_roots(collector, is_full)) return false;
    wj_sweep(collector, is_full);
    collector->info.allocated_bytes += schedule->young_bytes;
    schedule->bytes_since_full += schedule->is_stressed ? STRESSED_BYTES_PER_MINOR : schedule->young_bytes;
    if (is_full)
        plan_old(collector, old_bytes);
    else if (!schedule->is_stressed)
        plan_young(collector, collector->info.old_bytes - old_bytes);
    schedule->young_bytes = 0;
    count_collection(collector, is_full, wj_now_ns() - start_ns);
    return true;
}

bool wj_collect_and_trim(wj_collector *collector) {
    if (!wj_collect(collector, true)) return false;
    wj_trim_chunks(&collector->chunks, 0);
    return true;
}

static bool is_full_due(const wj_collector *collector) {
    const wj_schedule *schedule = &collector->schedule;
    uint64_t old_bytes = collector->info.old_bytes;
    if (schedule->is_stressed)
        return schedule->bytes_since_full > old_bytes + (uint64_t)LEAST_STRESSED_MINORS * STRESSED_BYTES_PER_MINOR;
    return old_bytes >= schedule->old_limit || schedule->bytes_since_full / YOUNG_PER_OLD >= schedule->old_limit;
}

void wj_collect_when_due(wj_collector *collector) {
    if (collector->schedule.young_bytes >= collector->schedule.young_limit)
        wj_collect(collector, is_full_due(collector));
}
