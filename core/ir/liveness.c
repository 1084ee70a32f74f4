/* Liveness of a draft's variables, by backward dataflow on bit sets.
 *
 * SSA form can be quadratic: many variables, live across many edges. So the sets and the live variables on all edges
 * each have a budget in proportion to the draft, and the least used variables are given up until both are met. */
#include "core/ir/liveness.h"

enum {
    BASE_BUDGET = 1 << 20,  /* what any function may spend of either budget */
    SET_WORDS_PER_ITEM = 8, /* for each instruction and edge of the draft */
    LIVE_VARIABLES_PER_ITEM = 16,
    MAX_PASSES = 64, /* a pass for each loop that a variable must cross backwards; past it, none is tracked */
};

typedef struct analysis {
    const wj_builder *builder;
    uint32_t block_count;
    uint32_t *first_source; /* by block */
    bool has_loops;
    wj_liveness result;
} analysis;

static uint64_t *set_of(const analysis *a, uint64_t *sets, uint32_t block) {
    return sets + (size_t)block * a->result.words;
}

static void add_variable(const analysis *a, uint64_t *set, uint32_t variable) {
    uint32_t bit = a->result.bits[variable];
    if (bit != WJ_NONE) set[bit / 64] |= UINT64_C(1) << bit % 64;
}

static void find_sources(analysis *a) {
    a->first_source = WJ_NEW_NONE(a->builder->arena, uint32_t, a->block_count);
    a->result.last_source = WJ_NEW_ZEROED(a->builder->arena, uint32_t, a->block_count);
    for (uint32_t i = 0; i < a->builder->edges.count; i++) {
        const wj_draft_edge *edge = &a->builder->edges.items[i];
        if (a->first_source[edge->edge.target] == WJ_NONE) a->first_source[edge->edge.target] = edge->source;
        a->result.last_source[edge->edge.target] = edge->source;
        a->has_loops |= edge->source >= edge->edge.target;
    }
}

static void list_candidates(analysis *a) {
    const wj_builder *builder = a->builder;
    a->result.variables = WJ_NEW(builder->arena, uint32_t, builder->variables.count);
    a->result.bits = WJ_NEW(builder->arena, uint32_t, builder->variables.count);
    for (uint32_t i = 0; i < builder->variables.count; i++)
        if (builder->variables.items[i].read_count) a->result.variables[a->result.count++] = i;
}

static int compare_use(const void *left, const void *right, void *variables) {
    uint32_t first = *(const uint32_t *)left, second = *(const uint32_t *)right;
    const wj_variable *all = variables;
    uint64_t first_uses = (uint64_t)all[first].read_count + all[first].write_count;
    uint64_t second_uses = (uint64_t)all[second].read_count + all[second].write_count;
    if (first_uses != second_uses) return first_uses > second_uses ? -1 : 1;
    return first < second ? -1 : 1;
}

static void keep_most_used(analysis *a, uint32_t count) {
    qsort_r(a->result.variables, a->result.count, sizeof(uint32_t), compare_use, a->builder->variables.items);
    a->result.count = count;
}

/* Starts `live` as what each block reads, and `changing` as what it sets. */
static void fill_sets(analysis *a) {
    const wj_builder *builder = a->builder;
    wj_liveness *result = &a->result;
    memset(result->bits, 0xff, builder->variables.count * sizeof *result->bits);
    for (uint32_t bit = 0; bit < result->count; bit++) result->bits[result->variables[bit]] = bit;
    result->words = (result->count + 63) / 64;
    result->live = WJ_NEW_ZEROED(builder->arena, uint64_t, (size_t)a->block_count * result->words);
    result->changing = WJ_NEW_ZEROED(builder->arena, uint64_t, (size_t)a->block_count * result->words);
    for (const wj_access *read = builder->reads.items; read < builder->reads.items + builder->reads.count; read++)
        add_variable(a, set_of(a, result->live, read->block), read->variable);
    for (const wj_access *write = builder->writes.items; write < builder->writes.items + builder->writes.count; write++)
        add_variable(a, set_of(a, result->changing, write->block), write->variable);
}

/* One pass over the edges, last first. Returns whether a set grew that the pass had already used. */
static inline __attribute__((always_inline)) bool flow_backwards(const analysis *a, size_t words) {
    uint64_t *live = a->result.live, again = 0;
    const uint64_t *written = a->result.changing;
    const wj_draft_edge *edges = a->builder->edges.items;
    for (uint32_t i = a->builder->edges.count; i-- > 0;) {
        size_t source = edges[i].source, before = source * words, after = edges[i].edge.target * words;
        uint64_t grown = 0;
        for (size_t word = 0; word < words; word++) {
            uint64_t added = live[after + word] & ~written[before + word] & ~live[before + word];
            live[before + word] |= added;
            grown |= added;
        }
        again |= grown * (a->result.last_source[source] >= source && source > 0);
    }
    return again != 0;
}

static bool propagate(const analysis *a) {
    /* Most functions need one word, and get a copy of the pass with no inner loop. */
    for (uint32_t pass = 0; pass < MAX_PASSES; pass++)
        if (!(a->result.words == 1 ? flow_backwards(a, 1) : flow_backwards(a, a->result.words))) return true;
    return false;
}

/* A variable's only definition dominates all its reads. The zero that it starts with counts where it can be seen. */
static void drop_single_definitions(const analysis *a) {
    const wj_liveness *result = &a->result;
    uint64_t *merged = WJ_NEW_ZEROED(a->builder->arena, uint64_t, result->words);
    for (uint32_t bit = 0; bit < result->count; bit++) {
        uint32_t variable = result->variables[bit];
        uint32_t zeros = result->live[bit / 64] >> bit % 64 & 1;
        if (a->builder->variables.items[variable].write_count + zeros > 1) add_variable(a, merged, variable);
    }
    uint64_t *live = result->live;
    for (size_t block = 1, words = result->words, end = a->block_count; block < end; block++)
        for (size_t word = 0; word < words; word++) live[block * words + word] &= merged[word];
}

/* Whether the live variables of all edges fit. A switch's edges to one target count once. */
static bool edges_fit(const analysis *a, uint64_t budget) {
    if ((uint64_t)a->builder->edges.count * a->result.count <= budget) return true;
    uint32_t *counted_from = WJ_NEW_NONE(a->builder->arena, uint32_t, a->block_count);
    uint64_t total = 0;
    for (uint32_t i = 0; i < a->builder->edges.count; i++) {
        const wj_draft_edge *edge = &a->builder->edges.items[i];
        if (counted_from[edge->edge.target] == edge->source) continue;
        counted_from[edge->edge.target] = edge->source;
        const uint64_t *live = set_of(a, a->result.live, edge->edge.target);
        for (uint32_t word = 0; word < a->result.words; word++) total += __builtin_popcountll(live[word]);
    }
    return total <= budget;
}

/* A run of blocks that no edge retreats into from later on. */
typedef struct region {
    uint32_t first, last;
    uint32_t first_source; /* the earliest block with an edge into it */
} region;

/* Gathers into each loop's header what the blocks of its region set. If the region can be entered past the header, as
 * in an irreducible graph, any value may come in that way. */
static void find_changing(const analysis *a) {
    region *regions = WJ_NEW(a->builder->arena, region, a->block_count);
    uint32_t count = 0;
    for (uint32_t block = a->block_count; block-- > 1;) {
        uint64_t *changing = set_of(a, a->result.changing, block);
        region outer = {block, a->result.last_source[block], a->first_source[block]};
        bool has_side_entry = false;
        while (count > 0 && regions[count - 1].first <= outer.last) {
            region inner = regions[--count];
            if (inner.last > outer.last) outer.last = inner.last;
            if (inner.first_source < outer.first_source) outer.first_source = inner.first_source;
            has_side_entry |= inner.first_source < block;
            const uint64_t *inside = set_of(a, a->result.changing, inner.first);
            for (uint32_t word = 0; word < a->result.words; word++) changing[word] |= inside[word];
        }
        if (has_side_entry) memset(changing, 0xff, a->result.words * sizeof *changing);
        regions[count++] = outer;
    }
}

wj_liveness wj_find_liveness(const wj_builder *builder, uint32_t block_count) {
    analysis a = {.builder = builder, .block_count = block_count};
    find_sources(&a);
    list_candidates(&a);
    uint64_t items = (uint64_t)builder->insts.count + builder->edges.count;
    uint64_t most_words = (BASE_BUDGET + SET_WORDS_PER_ITEM * items) / ((uint64_t)block_count + builder->edges.count);
    if (a.result.count > most_words * 64) keep_most_used(&a, most_words * 64);
    for (;;) {
        fill_sets(&a);
        if (!propagate(&a)) {
            a.result.count = 0;
            continue;
        }
        drop_single_definitions(&a);
        if (edges_fit(&a, BASE_BUDGET + LIVE_VARIABLES_PER_ITEM * items)) break;
        keep_most_used(&a, a.result.count / 2);
    }
    if (a.has_loops) find_changing(&a);
    return a.result;
}
