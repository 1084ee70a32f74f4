/* What a lower tier's frame holds at the start of a block, for leaving to such a frame and entering from one. */
#ifndef OPTIMIZER_HOMES_H
#define OPTIMIZER_HOMES_H

#include "optimizer/graph/prune.h"

typedef struct live_values {
    const wj_value *values; /* each has a home; the block's own parameters are among them, if they are used */
    uint32_t count;
    uint32_t site; /* of the first edge that leads there from a kept block */
} live_values;

/* By block, for those that are kept or left. The IR has at most WJ_MOST_RESUMED_HOMES. */
const live_values *find_live_values(wj_arena *arena, const wj_ir *ir, const uint8_t *fates);

#endif
