/* How often each part of a function runs. */
#ifndef OPTIMIZER_ESTIMATE_H
#define OPTIMIZER_ESTIMATE_H

#include "optimizer/graph/homes.h"

typedef struct loop_estimate {
    uint32_t last;   /* its last block, or 0 if this is no header of a kept loop */
    bool is_in_loop; /* of any block */
    uint32_t outer;  /* the header of the loop around it, or 0 */
    float weight;    /* of the header */
    float trips;     /* each time that it is entered */
    float trip_work; /* instructions run in one, outside inner loops */
} loop_estimate;

typedef struct estimate {
    const wj_ir *ir;                   /* the function's own */
    const wj_profile *profile;         /* or NULL */
    const uint8_t *fates;              /* by block, or NULL if all are kept */
    float *edge_weights;               /* by site: how often the edge is taken in one call */
    float work;                        /* instructions run in one call */
    uint32_t kept_count;               /* of instructions */
    const struct loop_estimate *loops; /* by block: for a loop's header; and for block 0, as if the function were one */
    const live_values *live;           /* by block, if there may be exits or entries; else NULL */
} estimate;

/* Blends a profile, which may be NULL, with static guesses. `ir` is the function's own, never a loop variant. */
estimate *estimate_function(wj_arena *arena, const wj_ir *ir, const wj_profile *profile, const uint8_t *fates);

#endif
