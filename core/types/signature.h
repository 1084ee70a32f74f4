/* Function signatures: one copy of each, so that equal ones have equal addresses. */
#ifndef WJIT_CORE_SIGNATURE_H
#define WJIT_CORE_SIGNATURE_H

#include <pthread.h>

#include <wjit/wjit.h>

typedef struct wj_signature wj_signature;

/* Empty when zeroed. */
typedef struct wj_signatures {
    pthread_mutex_t lock;
    wj_signature *table;
} wj_signatures;

/* The one copy of a signature, or NULL without memory. Any thread may call it. `refinements`, of the parameters and
 * then the results, may be NULL. Signatures that differ in these are different; all zero is the same as none. */
const wj_functype *wj_signatures_intern(wj_signatures *signatures, const wj_type *params, uint32_t param_count,
                                        const wj_type *results, uint32_t result_count,
                                        const wj_refinement *refinements);

void wj_signatures_free(wj_signatures *signatures);

static inline bool wj_refinements_equal(wj_refinement left, wj_refinement right) {
    return left.signature == right.signature && left.non_null == right.non_null && left.only_null == right.only_null;
}

#endif
