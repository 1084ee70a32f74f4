/* Which blocks of a function are compiled. */
#ifndef OPTIMIZER_PRUNE_H
#define OPTIMIZER_PRUNE_H

#include "optimizer/compiler.h"

typedef enum fate {
    DROPPED,
    KEPT,
    LEFT, /* kept blocks lead to it, but a lower tier runs it */
} fate;

/* A fate for each block. Those that the profile saw are kept, and so are the `loops`. Returns NULL, for keeping all,
 * unless that spares at least `least_saving` instructions. */
const uint8_t *prune_blocks(wj_arena *arena, const wj_ir *ir, const wj_profile *profile, const uint32_t *loops,
                            uint32_t loop_count, uint32_t least_saving);

static inline fate fate_of(const uint8_t *fates, uint32_t index) { return fates ? (fate)fates[index] : KEPT; }

#endif
