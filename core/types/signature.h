/* Defined types, be they function signatures, structs or arrays: one copy of each, so that equal ones have equal
 * addresses. Types are equal if they have the same place in equal recursion groups.
 *
 * A group goes with the last holder of any of its types, and their ids are then used again. But wjit/types.h promises
 * that what a host or a backend has seen lasts as long as the engine, so whoever shows a type outside wjit pins it
 * first. */
#ifndef WJIT_CORE_SIGNATURE_H
#define WJIT_CORE_SIGNATURE_H

#include <pthread.h>

#include <wjit/wjit.h>

#include "core/types/group.h"

/* Empty when zeroed. */
typedef struct wj_signatures {
    pthread_mutex_t lock;
    wj_type_group *table;
    uint32_t *free_ids;
    uint32_t free_id_count, id_count, id_capacity;
} wj_signatures;

/* Any thread may call all but the last of these. */

/* The one copy of a signature, which the caller then holds; NULL without memory. `refinements`, of the parameters and
 * then the results, may be NULL. Signatures that differ in these are different; all zero is the same as none. */
const wj_functype *wj_signatures_intern(wj_signatures *signatures, const wj_type *params, uint32_t param_count,
                                        const wj_type *results, uint32_t result_count,
                                        const wj_refinement *refinements);

/* The same for a recursion group: gives its `count` types, each of which the caller then holds. */
bool wj_signatures_intern_group(wj_signatures *signatures, const wj_draft_type *drafts, uint32_t count,
                                const wj_deftype **types);

bool wj_signatures_have(const wj_signatures *signatures, const wj_deftype *type);

/* Adds a holder to one that has a holder. */
void wj_signatures_hold(wj_signatures *signatures, const wj_functype *type);

void wj_signatures_release(wj_signatures *signatures, const wj_functype *const *types, size_t count);

/* Keeps one that has a holder, and those that it names, until wj_signatures_free. Returns `type`, which may be NULL. */
const wj_functype *wj_signature_pin(const wj_functype *type);

void wj_signatures_free(wj_signatures *signatures);

static inline bool wj_refinements_equal(wj_refinement left, wj_refinement right) {
    return left.signature == right.signature && left.non_null == right.non_null && left.only_null == right.only_null &&
           left.forms == right.forms;
}

#endif
