/* A function's profile. The core owns it, the middle tier writes it, and Tier1 reads a snapshot.
 *
 * A profile is a hint: any count may be stale or absurd, and any target wrong. Several threads may count at once, with
 * relaxed loads and stores, and so lose counts. */
#ifndef WJIT_PROFILE_H
#define WJIT_PROFILE_H

#include "types.h"

enum { WJ_CALL_SITE_TARGETS = 4 };

/* A few of the targets that one indirect call reached. Frozen. */
typedef struct wj_call_site {
    uint32_t targets[WJ_CALL_SITE_TARGETS]; /* function indices in the caller's module, each only with a count */
    uint64_t counts[WJ_CALL_SITE_TARGETS];
    uint64_t others; /* calls to any further target, or to another instance or the host */
} wj_call_site;

/* The length that a memory.copy or memory.fill has most often, if that is most of the time. Frozen. */
typedef struct wj_length_site {
    uint32_t offset; /* of the instruction in its module, or 0 while the record is free */
    uint32_t length;
    uint32_t lead; /* of that length over all others, as in Boyer and Moore's majority vote */
    uint32_t count;
} wj_length_site;

enum { WJ_TYPE_SITE_CLASSES = 4 };

/* A few of the classes of object that came to one type.probe. A class is a type with a method table, since a language
 * may give two classes one type. Frozen. */
typedef struct wj_type_site {
    uint32_t types[WJ_TYPE_SITE_CLASSES];  /* the module's indices, each only with a count */
    uint32_t tables[WJ_TYPE_SITE_CLASSES]; /* the constant object in the probed field, or WJ_NONE */
    uint64_t counts[WJ_TYPE_SITE_CLASSES];
    uint64_t others; /* any further class, a type that the module lacks, and what is no object */
} wj_type_site;

typedef struct wj_profile {
    uint64_t calls;
    uint32_t edge_count, call_site_count, block_count;
    /* By wj_edge.site. A backend counts each edge of a branch or switch, edge 1 of a catch, and each back edge. It
     * may skip the others: a snapshot derives them. */
    uint64_t *edges;
    wj_call_site *call_sites; /* by wj_inst.list.site */
    uint64_t *blocks;         /* in a snapshot only: by block of the function's own IR, derived from the edges */
    /* Atomic. Set while only the frames that leave Tier1 come here. Those are no fair sample, so they should show that
     * an edge is taken, but not how often. */
    bool only_marks;
    uint32_t length_count;
    wj_length_site *lengths; /* taken in the order in which instructions first run, until none is free */
    uint32_t type_site_count;
    wj_type_site *type_sites; /* by the `index` of a type.probe */
} wj_profile;

/* NOLINTNEXTLINE(readability-non-const-parameter): the linter does not see the builtin's store. */
static inline void wj_profile_count(uint64_t *counter) {
    __atomic_store_n(counter, __atomic_load_n(counter, __ATOMIC_RELAXED) + 1, __ATOMIC_RELAXED);
}

static inline void wj_profile_count_edge(wj_profile *profile, uint32_t site) {
    uint64_t count = __atomic_load_n(&profile->edges[site], __ATOMIC_RELAXED);
    if (__atomic_load_n(&profile->only_marks, __ATOMIC_RELAXED) && count > 0) return;
    __atomic_store_n(&profile->edges[site], count + 1, __ATOMIC_RELAXED);
}

/* Once many calls have missed a site's targets, each further one wears a target down, in turn. So a rare target that
 * came early gives way to a common one, as in Misra and Gries, "Finding Repeated Elements". */
static inline void wj_profile_count_miss(wj_call_site *site) {
    enum { FREE_MISSES = 64 };
    uint64_t others = __atomic_load_n(&site->others, __ATOMIC_RELAXED);
    uint64_t *worn = &site->counts[others / 2 % WJ_CALL_SITE_TARGETS];
    uint64_t count = __atomic_load_n(worn, __ATOMIC_RELAXED), moved = others >= FREE_MISSES && count > 0;
    __atomic_store_n(worn, count - moved, __ATOMIC_RELAXED);
    __atomic_store_n(&site->others, others + 1 + moved, __ATOMIC_RELAXED);
}

/* Records a call to function `target` of the caller's own instance, or to anything else as WJ_NONE. */
static inline void wj_profile_count_target(wj_call_site *site, uint32_t target) {
    int unused = -1;
    for (int i = WJ_CALL_SITE_TARGETS - 1; target != WJ_NONE && i >= 0; i--) {
        if (__atomic_load_n(&site->counts[i], __ATOMIC_RELAXED) == 0) {
            unused = i;
        } else if (__atomic_load_n(&site->targets[i], __ATOMIC_RELAXED) == target) {
            wj_profile_count(&site->counts[i]);
            return;
        }
    }
    if (unused < 0) {
        wj_profile_count_miss(site);
        return;
    }
    __atomic_store_n(&site->targets[unused], target, __ATOMIC_RELAXED);
    wj_profile_count(&site->counts[unused]);
}

/* Records the length, which is no constant, of the memory.copy or memory.fill at an offset. */
static inline void wj_profile_count_length(wj_profile *profile, uint32_t offset, uint32_t length) {
    for (wj_length_site *site = profile->lengths; site < profile->lengths + profile->length_count; site++) {
        uint32_t owner = __atomic_load_n(&site->offset, __ATOMIC_RELAXED);
        if (owner != 0 && owner != offset) continue;
        uint32_t lead = __atomic_load_n(&site->lead, __ATOMIC_RELAXED);
        bool agrees = lead == 0 || __atomic_load_n(&site->length, __ATOMIC_RELAXED) == length;
        if (agrees) __atomic_store_n(&site->length, length, __ATOMIC_RELAXED);
        __atomic_store_n(&site->offset, offset, __ATOMIC_RELAXED);
        __atomic_store_n(&site->lead, agrees ? lead + 1 : lead - 1, __ATOMIC_RELAXED);
        __atomic_store_n(&site->count, __atomic_load_n(&site->count, __ATOMIC_RELAXED) + 1, __ATOMIC_RELAXED);
        return;
    }
}

#endif
