/* What inlining and devirtualization share. Each gives the other work: a guarded target may be inlined, and an inlined
 * body may have indirect calls. */
#ifndef OPTIMIZER_INLINER_H
#define OPTIMIZER_INLINER_H

#include "optimizer/passes/passes.h"
#include "optimizer/sort.h"

enum { MOST_SPLITTING = 4 << 20 }; /* splitting a block at a call costs that block's length */

typedef WJ_ARRAY(uint32_t) function_list;
typedef WJ_ARRAY(uint32_t) offset_list;

typedef struct inliner {
    graph *graph;
    compiler *compiler;
    WJ_ARRAY(weighed_call) candidates;
    wj_pair_list queue; /* a heap of the candidates that still wait */
    const struct inlining_limits *limits;
    uint32_t budget, guard_count;
    offset_list counted_offsets, left_offsets; /* in the requested function: see counter_test */
    size_t splitting;
    function_list inlined, devirtualized; /* for the summary */
} inliner;

/* inline.c */

/* Queues a direct call, unless something already speaks against it. */
void consider_inlining(inliner *in, weighed_call candidate);
/* Takes a call out of its block, which is left with no end. What followed it moves to the block returned, whose
 * parameters take the place of the call's results. For a tail call that is NULL. */
block *split_at_call(inliner *in, node *call);
/* Lists a function in the summary, the first time that this is done to it. */
void note_once(inliner *in, function_list *noted, const char *verb, uint32_t function);

/* devirtualize.c: for an indirect call that was profiled. */
void devirtualize(inliner *in, weighed_call rest);
bool may_guard(const inliner *in);
/* Whether a guard may lead an indirect call to this function. */
bool may_reach(const wj_module_info *module, const node *call, uint32_t target);
/* Calls `target` directly where the guard holds, as it did in `count` of `total` samples. Returns the indirect call
 * that remains for the other cases. */
weighed_call guard_call(inliner *in, weighed_call original, node *guard, uint32_t target, double count, double total);
/* For the call that remains after every guard, which had this share of the samples. */
void expect_misses(inliner *in, weighed_call rest, double share);

/* classes.c: for a method call that was profiled. Returns whether it made any guard. */
bool devirtualize_by_class(inliner *in, weighed_call rest);

/* lengths.c: for a memory.copy or memory.fill that was profiled. */
void guard_length(inliner *in, weighed_call found);

#endif
