/* Turns branch probabilities into frequencies, as in Wu and Larus, "Static Branch Frequency and Program Profile
 * Analysis". A function's own IR is in Wasm's order, so each loop is a run of blocks that starts at its header. */
#include "optimizer/graph/estimate.h"

/* Tuned on the benchmark's seven workloads: see "Tuning" in docs/optimizer.md. */
static const double PRIOR_SAMPLES = 1;   /* what the static guess is worth, against the profile's samples */
static const double MOST_SAMPLES = 500;  /* programs change phase, so more samples bring no more certainty */
static const double MOST_TRIPS = 1e5;    /* of one loop */
static const double LEAST_WEIGHT = 1e-9; /* these two keep weights well inside a float */
static const double MOST_WEIGHT = 1e15;
enum { TALLEST_NEST = 12 }; /* loops with more levels inside them count as running once, which keeps this linear */

typedef struct estimator {
    const wj_ir *ir;
    const wj_profile *profile;
    const uint8_t *fates;
    uint32_t *loop_end; /* by header: the loop's last block; 0 for other blocks */
    uint32_t *loop_of;  /* by block: the header of the innermost loop around it, or WJ_NONE */
    uint32_t *height;   /* by header: levels of loops inside */
    bool *doomed;       /* by block: every path from it traps, or leaves */
    loop_estimate *loops;
    double *trips;       /* by block */
    double *flow;        /* by block */
    double *probability; /* by edge */
} estimator;

static void find_loop_ends_and_traps(estimator *e) {
    const wj_ir *ir = e->ir;
    for (uint32_t b = ir->block_count; b-- > 0;) {
        const wj_block *block = &ir->blocks[b];
        e->doomed[b] = true;
        if (fate_of(e->fates, b) != KEPT) continue;
        e->doomed[b] = block->edge_count > 0 || wj_block_terminator(ir, block)->op == WJ_OP_TRAP;
        for (uint32_t i = 0; i < block->edge_count; i++) {
            uint32_t target = ir->edges[block->first_edge + i].target;
            if (fate_of(e->fates, target) != KEPT) continue;
            if (target <= b && e->loop_end[target] < b) e->loop_end[target] = b;
            if (target <= b || !e->doomed[target]) e->doomed[b] = false;
        }
    }
}

/* An outer loop's last back edge may lie inside an inner loop, and then the outer one ends with the inner. */
static void nest_loops(estimator *e, wj_arena *arena) {
    uint32_t *open = WJ_NEW(arena, uint32_t, e->ir->block_count);
    uint32_t depth = 0;
    for (uint32_t b = 0; b < e->ir->block_count; b++) {
        if (e->loop_end[b]) open[depth++] = b;
        e->loop_of[b] = depth ? open[depth - 1] : WJ_NONE;
        while (depth > 0 && e->loop_end[open[depth - 1]] <= b) {
            uint32_t closed = open[--depth];
            e->loop_end[closed] = b;
            e->loops[closed].outer = depth > 0 ? open[depth - 1] : 0;
            if (depth > 0 && e->height[open[depth - 1]] <= e->height[closed])
                e->height[open[depth - 1]] = e->height[closed] + 1;
        }
    }
}

/* The odds of an edge against its siblings, from the shape of the code alone. */
static double static_odds(const estimator *e, uint32_t from, uint32_t ordinal) {
    const wj_block *block = &e->ir->blocks[from];
    uint32_t target = e->ir->edges[block->first_edge + ordinal].target;
    uint32_t loop = e->loop_of[from];
    double odds = e->doomed[target] || fate_of(e->fates, target) == LEFT ? 1e-3 : 1;
    if (loop != WJ_NONE && (target > e->loop_end[loop] || target < loop)) odds /= 8;
    const wj_inst *end = wj_block_terminator(e->ir, block);
    if (end->op == WJ_OP_CATCH && ordinal == 1) return odds * 1e-3;
    if (e->ir->edges[block->first_edge + ordinal].flags & WJ_EDGE_UNLIKELY) return odds / 50;
    if (end->op != WJ_OP_BRANCH) return odds;
    uint32_t test = e->ir->insts[end->args[0]].op;
    bool tests_equal = test == WJ_OP_I32_EQ || test == WJ_OP_I64_EQ;
    bool tests_unequal = test == WJ_OP_I32_NE || test == WJ_OP_I64_NE;
    return (ordinal == 0 ? tests_equal : tests_unequal) ? odds * 0.6 : odds;
}

static double samples_of(const estimator *e, uint32_t edge) {
    uint32_t site = e->ir->edges[edge].site;
    return e->profile && site < e->profile->edge_count ? (double)e->profile->edges[site] : 0;
}

static void find_probabilities(estimator *e, uint32_t from) {
    const wj_block *block = &e->ir->blocks[from];
    double *probability = e->probability + block->first_edge;
    double odds = 0;
    double samples = 0;
    for (uint32_t i = 0; i < block->edge_count; i++) {
        odds += probability[i] = static_odds(e, from, i);
        samples += samples_of(e, block->first_edge + i);
    }
    double trusted = samples < MOST_SAMPLES ? samples : MOST_SAMPLES;
    for (uint32_t i = 0; i < block->edge_count; i++) {
        double measured = samples > 0 ? samples_of(e, block->first_edge + i) / samples : 0;
        probability[i] = (measured * trusted + probability[i] / odds * PRIOR_SAMPLES) / (trusted + PRIOR_SAMPLES);
    }
}

/* Sends one unit of flow from block `first` through to `last`, and returns how much comes back to `first`. */
static double propagate(estimator *e, uint32_t first, uint32_t last) {
    for (uint32_t b = first; b <= last; b++) e->flow[b] = b == first;
    double returning = 0;
    for (uint32_t b = first; b <= last; b++) {
        if (fate_of(e->fates, b) != KEPT) continue;
        double flow = e->flow[b] * e->trips[b];
        e->flow[b] = flow = flow < LEAST_WEIGHT ? LEAST_WEIGHT : flow > MOST_WEIGHT ? MOST_WEIGHT : flow;
        const wj_block *block = &e->ir->blocks[b];
        for (uint32_t i = block->first_edge; i < block->first_edge + block->edge_count; i++) {
            uint32_t target = e->ir->edges[i].target;
            if (target == first) returning += flow * e->probability[i];
            if (target > b && target <= last) e->flow[target] += flow * e->probability[i];
        }
    }
    return returning;
}

static void find_trips(estimator *e) {
    for (uint32_t b = e->ir->block_count; b-- > 0;) {
        e->trips[b] = 1;
        if (!e->loop_end[b] || e->height[b] > TALLEST_NEST) continue;
        double leaving = 1 - propagate(e, b, e->loop_end[b]);
        e->trips[b] = leaving * MOST_TRIPS > 1 ? 1 / leaving : MOST_TRIPS;
    }
}

static void weigh_block(const estimator *e, estimate *result, uint32_t b) {
    const wj_ir *ir = e->ir;
    const wj_block *block = &ir->blocks[b];
    loop_estimate *own = &e->loops[b], *around = &e->loops[e->loop_of[b] == WJ_NONE ? 0 : e->loop_of[b]];
    *own =
        (loop_estimate){e->loop_end[b], e->loop_of[b] != WJ_NONE, own->outer, (float)e->flow[b], (float)e->trips[b], 0};
    float work = (float)(e->flow[b] * (block->inst_count - block->param_count));
    around->trip_work += work / around->weight;
    result->work += work;
    result->kept_count += block->inst_count;
    for (uint32_t i = block->first_edge; i < block->first_edge + block->edge_count; i++)
        if (ir->edges[i].site < ir->edge_site_count)
            result->edge_weights[ir->edges[i].site] = (float)(e->flow[b] * e->probability[i]);
}

estimate *estimate_function(wj_arena *arena, const wj_ir *ir, const wj_profile *profile, const uint8_t *fates) {
    estimator e = {
        .ir = ir,
        .profile = profile,
        .fates = fates,
        .loops = WJ_NEW_ZEROED(arena, loop_estimate, ir->block_count),
        .loop_end = WJ_NEW_ZEROED(arena, uint32_t, ir->block_count),
        .loop_of = WJ_NEW(arena, uint32_t, ir->block_count),
        .height = WJ_NEW_ZEROED(arena, uint32_t, ir->block_count),
        .doomed = WJ_NEW_ZEROED(arena, bool, ir->block_count),
        .trips = WJ_NEW(arena, double, ir->block_count),
        .flow = WJ_NEW(arena, double, ir->block_count),
        .probability = WJ_NEW(arena, double, ir->edge_count),
    };
    find_loop_ends_and_traps(&e);
    nest_loops(&e, arena);
    for (uint32_t b = 0; b < ir->block_count; b++)
        if (fate_of(fates, b) == KEPT) find_probabilities(&e, b);
    find_trips(&e);
    propagate(&e, 0, ir->block_count - 1);

    estimate *result = WJ_NEW(arena, estimate, 1);
    *result = (estimate){ir, profile, fates, WJ_NEW_ZEROED(arena, float, ir->edge_site_count), .loops = e.loops};
    for (uint32_t b = 0; b < ir->block_count; b++)
        if (fate_of(fates, b) == KEPT) weigh_block(&e, result, b);
    return result;
}
