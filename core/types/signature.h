/* Function signatures: one copy of each, so that equal ones have equal addresses.
 *
 * A signature goes with its last holder, and its id is then used again. But wjit/types.h promises that what a host or a
 * backend has seen lasts as long as the engine, so whoever shows one outside wjit pins it first. */
#ifndef WJIT_CORE_SIGNATURE_H
#define WJIT_CORE_SIGNATURE_H

#include <pthread.h>

#include <wjit/wjit.h>

typedef struct wj_signature wj_signature;

/* Empty when zeroed. */
typedef struct wj_signatures {
    pthread_mutex_t lock;
    wj_signature *table;
    uint32_t *free_ids;
    uint32_t free_id_count, id_count, id_capacity;
} wj_signatures;

/* Any thread may call all but the last of these. */

/* The one copy of a signature, which the caller then holds; NULL without memory. `refinements`, of the parameters and
 * then the results, may be NULL. Signatures that differ in these are different; all zero is the same as none. */
const wj_functype *wj_signatures_intern(wj_signatures *signatures, const wj_type *params, uint32_t param_count,
                                        const wj_type *results, uint32_t result_count,
                                        const wj_refinement *refinements);

/* Adds a holder to one that has a holder. */
void wj_signatures_hold(wj_signatures *signatures, const wj_functype *type);

void wj_signatures_release(wj_signatures *signatures, const wj_functype *const *types, size_t count);

/* Keeps one that has a holder, and those that it names, until wj_signatures_free. Returns `type`, which may be NULL. */
const wj_functype *wj_signature_pin(const wj_functype *type);

void wj_signatures_free(wj_signatures *signatures);

static inline bool wj_refinements_equal(wj_refinement left, wj_refinement right) {
    return left.signature == right.signature && left.non_null == right.non_null && left.only_null == right.only_null;
}

#endif
