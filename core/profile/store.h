/* The profiles of one module's functions. Any thread may call these.
 *
 * A profile is kept under its function's identity: a hash of the module's outline, the function's place in it, and the
 * shape of its graph. That is the same in every run, and counts are never read against another graph than their own. */
#ifndef WJIT_CORE_PROFILE_STORE_H
#define WJIT_CORE_PROFILE_STORE_H

#include <pthread.h>

#include <wjit/profile.h>

#include "core/objects/definition.h"

typedef struct wj_profile_record wj_profile_record;

/* Empty when zeroed. */
typedef struct wj_profile_store {
    pthread_mutex_t lock;
    uint64_t module_identity; /* 0 until it is needed */
    wj_profile_record *records;
} wj_profile_store;

uint64_t wj_module_identity(const wj_definition *definition);
uint64_t wj_function_identity(uint64_t module_identity, const wj_ir *ir);

/* The profile of the function whose own IR this is: NULL without memory. The first time it is a copy of `seed`, which
 * has as many sites as the IR, or empty if that is NULL. */
wj_profile *wj_profile_store_open(wj_profile_store *store, const wj_definition *definition, const wj_ir *ir,
                                  const wj_profile *seed);

void wj_profile_store_free(wj_profile_store *store);

/* A copy that no longer changes, with a count for every edge and block. One allocation, for the caller to free; NULL
 * without memory. */
wj_profile *wj_profile_snapshot(const wj_profile *profile, const wj_ir *ir);

static inline uint64_t wj_read_count(const uint64_t *counter) { return __atomic_load_n(counter, __ATOMIC_RELAXED); }

static inline uint64_t wj_add_counts(uint64_t left, uint64_t right) {
    return left + right < left ? UINT64_MAX : left + right;
}

#endif
