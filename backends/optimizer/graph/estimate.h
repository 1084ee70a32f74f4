/* How often each part of a function runs. */
#ifndef OPTIMIZER_ESTIMATE_H
#define OPTIMIZER_ESTIMATE_H

#include "optimizer/compiler.h"

typedef struct estimate {
    const wj_ir *ir;           /* the function's own */
    const wj_profile *profile; /* or NULL */
    float *edge_weights;       /* by site: how often the edge is taken in one call */

    float work; /* instructions run in one call */
} estimate;

/* Blends a profile, which may be NULL, with static guesses. `ir` is the function's own, never a loop variant. */
const estimate *estimate_function(wj_arena *arena, const wj_ir *ir, const wj_profile *profile);

#endif
