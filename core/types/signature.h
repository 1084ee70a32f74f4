/* Function signatures: the engine's one copy of each, and what the core works out once about it. */
#ifndef WJIT_CORE_SIGNATURE_H
#define WJIT_CORE_SIGNATURE_H

#include <pthread.h>
#include <stdio.h>

#include <wjit/wjit.h>

typedef struct wj_signature wj_signature;

/* Empty when zeroed. */
typedef struct wj_signatures {
    pthread_mutex_t lock;
    wj_signature *table;
} wj_signatures;

void wj_signatures_free(wj_signatures *signatures);

/* Of parameter `position`; the results follow the parameters. */
static inline wj_refinement wj_refinement_at(const wj_functype *type, uint32_t position) {
    return type->refinements ? type->refinements[position] : (wj_refinement){0};
}

static inline bool wj_refinements_equal(wj_refinement left, wj_refinement right) {
    return left.signature == right.signature && left.non_null == right.non_null && left.only_null == right.only_null;
}

/* Writes "i32", or "(ref null func#3)" for a function with the signature whose id is 3. */
void wj_type_print(FILE *out, wj_type type, wj_refinement refinement);

/* Writes "(i32, f64) -> (i64)". */
void wj_signature_print(FILE *out, const wj_functype *type);

#endif
