/* Decides which of a draft's variables go into SSA form, and where those may need a parameter. */
#ifndef WJIT_CORE_IR_LIVENESS_H
#define WJIT_CORE_IR_LIVENESS_H

#include "core/ir/builder.h"

/* The variables that are in SSA form and cross blocks are "tracked", and each has a bit. A variable that has
 * placeholders but no bit is to live in a frame slot. */
typedef struct wj_liveness {
    uint32_t count, words; /* of tracked variables, and of a set of them */
    uint32_t *variables;   /* by bit */
    uint32_t *bits;        /* by variable, or WJ_NONE */
    /* A set for each block. Past the entry it leaves out variables with one definition, since nothing merges those. */
    uint64_t *live;
    /* A set for each block that an edge retreats to: the variables that may come back with another value. */
    uint64_t *changing;
    uint32_t *last_source; /* by block: its last predecessor in the order of the blocks */
} wj_liveness;

/* The draft's edges must have their targets. */
wj_liveness wj_find_liveness(const wj_builder *builder, uint32_t block_count);

#endif
