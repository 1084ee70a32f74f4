/* Values that are live at once have different homes, so liveness can be found for the few homes in place of the many
 * values. The value in a live home is then the last that was put there, along any path from the entry. */
#include "optimizer/graph/homes.h"

#include <wjit/order.h>

enum { WORDS = WJ_MOST_RESUMED_HOMES / 64 };

typedef struct home_set {
    uint64_t words[WORDS];
} home_set;

typedef struct finder {
    wj_arena *arena;
    const wj_ir *ir;
    home_set *live;                         /* by block, once its parameters are set */
    uint32_t *first_source, *sources;       /* each block's predecessors */
    bool *is_waiting;                       /* by block: it is in one of the next two */
    wj_pair_list this_sweep, next_sweep;    /* heaps, with the last block on top */
    wj_value holder[WJ_MOST_RESUMED_HOMES]; /* by home, while going forward */
} finder;

static inline void use(const wj_ir *ir, home_set *set, wj_value value) {
    uint32_t home = ir->homes[value];
    if (home != WJ_NONE) set->words[home / 64] |= 1ULL << home % 64;
}

static inline void define(const wj_ir *ir, home_set *set, wj_value value) {
    uint32_t home = ir->homes[value];
    if (home != WJ_NONE) set->words[home / 64] &= ~(1ULL << home % 64);
}

static void use_operands(const wj_ir *ir, home_set *set, wj_value user) {
    const wj_value *operands = wj_inst_operands(ir, &ir->insts[user]);
    for (uint32_t i = wj_inst_operand_count(&ir->insts[user]); i-- > 0;) use(ir, set, operands[i]);
}

static void add_edge(const finder *f, home_set *set, const wj_edge *e) {
    const wj_block *target = &f->ir->blocks[e->target];
    home_set passed = f->live[e->target];
    for (uint32_t i = 0; i < target->param_count; i++) define(f->ir, &passed, target->first_inst + i);
    for (uint32_t i = 0; i < target->param_count; i++) use(f->ir, &passed, f->ir->operands[e->first_arg + i]);
    for (int i = 0; i < WORDS; i++) set->words[i] |= passed.words[i];
}

/* The first instruction whose value a block's edge 1 lacks: the call before a catch, or else the terminator. */
static wj_value start_of_ending(const wj_ir *ir, const wj_block *b) {
    wj_value at = b->first_inst + b->inst_count - 1;
    if (ir->insts[at].op != WJ_OP_CATCH) return at;
    for (at--; ir->insts[at].op == WJ_OP_RESULT;) at--;
    return at;
}

/* Returns whether the block's set grew. */
static bool look_back(finder *f, uint32_t index) {
    const wj_ir *ir = f->ir;
    const wj_block *b = &ir->blocks[index];
    const wj_edge *edges = ir->edges + b->first_edge;
    wj_value ending = start_of_ending(ir, b);
    home_set set = {0};
    if (b->edge_count > 0) add_edge(f, &set, edges);
    for (wj_value v = ending; v < b->first_inst + b->inst_count; v++) define(ir, &set, v);
    for (uint32_t i = 1; i < b->edge_count; i++)
        if (edges[i].target != edges[i - 1].target || edges[i].first_arg != edges[i - 1].first_arg)
            add_edge(f, &set, &edges[i]);
    use_operands(ir, &set, ending);
    for (wj_value v = ending; v-- > b->first_inst + b->param_count;) {
        define(ir, &set, v);
        use_operands(ir, &set, v);
    }
    bool grew = memcmp(&set, &f->live[index], sizeof set) != 0;
    f->live[index] = set;
    return grew;
}

static void list_sources(finder *f) {
    const wj_ir *ir = f->ir;
    f->first_source = WJ_NEW_ZEROED(f->arena, uint32_t, ir->block_count + 1);
    f->sources = WJ_NEW(f->arena, uint32_t, ir->edge_count);
    f->is_waiting = WJ_NEW_ZEROED(f->arena, bool, ir->block_count);
    for (uint32_t i = 0; i < ir->edge_count; i++) f->first_source[ir->edges[i].target]++;
    for (uint32_t i = 1; i <= ir->block_count; i++) f->first_source[i] += f->first_source[i - 1];
    for (uint32_t from = 0; from < ir->block_count; from++)
        for (uint32_t i = 0; i < ir->blocks[from].edge_count; i++)
            f->sources[--f->first_source[ir->edges[ir->blocks[from].first_edge + i].target]] = from;
}

static void wake_sources(finder *f, uint32_t index, uint32_t lowest) {
    if (!f->sources) list_sources(f);
    for (uint32_t i = f->first_source[index]; i < f->first_source[index + 1]; i++) {
        uint32_t from = f->sources[i];
        if (from < lowest || f->is_waiting[from]) continue;
        f->is_waiting[from] = true;
        wj_push_by_key(f->arena, from < index ? &f->this_sweep : &f->next_sweep, (wj_pair){~from, from});
    }
}

/* After one sweep over every block, the others visit only those with a successor whose set has grown. */
static void find_live_homes(finder *f) {
    for (uint32_t i = f->ir->block_count; i-- > 0;)
        if (look_back(f, i) && f->ir->blocks[i].flags & WJ_BLOCK_LOOP) wake_sources(f, i, i);
    while (f->next_sweep.count > 0) {
        wj_pair_list emptied = f->this_sweep;
        f->this_sweep = f->next_sweep;
        f->next_sweep = emptied;
        while (f->this_sweep.count > 0) {
            uint32_t index = wj_pop_least_key(&f->this_sweep).item;
            f->is_waiting[index] = false;
            if (look_back(f, index)) wake_sources(f, index, 0);
        }
    }
}

static void hold(finder *f, wj_value first, wj_value end) {
    for (wj_value v = first; v < end; v++)
        if (f->ir->homes[v] != WJ_NONE) f->holder[f->ir->homes[v]] = v;
}

/* How many homes in the set come before this one. */
static uint32_t rank_of(const home_set *set, uint32_t home) {
    uint32_t rank = 0;
    for (uint32_t i = 0; 64 * i < home; i++)
        rank += __builtin_popcountll(home >= 64 * (i + 1) ? set->words[i] : set->words[i] & ((1ULL << home % 64) - 1));
    return rank;
}

static live_values list_values(finder *f, uint32_t index, uint32_t site) {
    const wj_block *b = &f->ir->blocks[index];
    const home_set *set = &f->live[index];
    uint32_t count = rank_of(set, WJ_MOST_RESUMED_HOMES);
    wj_value *values = WJ_NEW(f->arena, wj_value, count), *next = values;
    for (int i = 0; i < WORDS; i++)
        for (uint64_t rest = set->words[i]; rest; rest &= rest - 1) *next++ = f->holder[64 * i + __builtin_ctzll(rest)];
    for (wj_value param = b->first_inst; param < b->first_inst + b->param_count; param++) {
        uint32_t home = f->ir->homes[param];
        if (set->words[home / 64] >> home % 64 & 1) values[rank_of(set, home)] = param;
    }
    return (live_values){values, count, site};
}

static void arrive(finder *f, live_values *lists, const wj_edge *e) {
    if (!lists[e->target].values) lists[e->target] = list_values(f, e->target, e->site);
}

const live_values *find_live_values(wj_arena *arena, const wj_ir *ir, const uint8_t *fates) {
    finder f = {.arena = arena, .ir = ir, .live = WJ_NEW_ZEROED(arena, home_set, ir->block_count)};
    find_live_homes(&f);
    live_values *lists = WJ_NEW_ZEROED(arena, live_values, ir->block_count);
    lists[0] = list_values(&f, 0, WJ_NONE);
    for (uint32_t index = 0; index < ir->block_count; index++) {
        if (fate_of(fates, index) != KEPT) continue;
        const wj_block *b = &ir->blocks[index];
        wj_value ending = start_of_ending(ir, b);
        for (uint32_t i = 0; i < lists[index].count; i++) hold(&f, lists[index].values[i], lists[index].values[i] + 1);
        hold(&f, b->first_inst + b->param_count, ending);
        for (uint32_t i = 1; i < b->edge_count; i++) arrive(&f, lists, &ir->edges[b->first_edge + i]);
        hold(&f, ending, b->first_inst + b->inst_count);
        if (b->edge_count > 0) arrive(&f, lists, &ir->edges[b->first_edge]);
    }
    return lists;
}
