/* Live sets, found for one value at a time by walking back from its uses to its definition. */
#include "optimizer/regalloc/liveness.h"

/* Live sets can grow with blocks times values. Past this many entries, the remaining values are left untracked. */
enum { BASE_BUDGET = 200000, BUDGET_PER_INSTRUCTION = 40 };

/* A use outside the defining block. */
typedef struct far_use {
    uint32_t block;
    uint32_t next; /* of the same value */
} far_use;

typedef struct live_pair {
    uint32_t block;
    vreg vreg;
} live_pair;

typedef struct finder {
    const machine *machine;
    liveness *live;
    uint32_t *first_use; /* by value, in `uses` */
    WJ_ARRAY(far_use) uses;
    WJ_ARRAY(live_pair) pairs;
    vreg *visited; /* by block: the last value found live there */
} finder;

static void note_use(finder *f, vreg v, uint32_t block_order) {
    if (!is_allocated(f->machine, v) || f->live->values[v].block == block_order) return;
    if (f->first_use[v] != WJ_NONE && f->uses.items[f->first_use[v]].block == block_order) return;
    WJ_PUSH(f->machine->arena, f->uses, (far_use){block_order, f->first_use[v]});
    f->first_use[v] = f->uses.count - 1;
}

static void scan_block(finder *f, const machine_block *b) {
    value_facts *values = f->live->values;
    for (uint32_t i = 0; i < b->param_count; i++) values[b->params[i]].block = b->order;
    for (uint32_t at = b->first; at < b->end; at++) {
        const instr *in = &f->machine->instrs.items[at];
        for (uint32_t i = 0; i < use_count(in); i++) note_use(f, use_at(in, i), b->order);
        for (uint32_t i = 0; i < result_count(in); i++) values[result_at(in, i)].block = b->order;
    }
    for (const machine_edge *e = b->out; e < b->out + b->out_count; e++) {
        f->live->has_loops |= e->to->order <= b->order;
        for (uint32_t i = 0; i < e->to->param_count; i++) note_use(f, e->args[i], b->order);
    }
}

static void make_live(finder *f, vreg v, uint32_t block_order) {
    if (f->visited[block_order] == v || f->live->values[v].block == block_order) return;
    f->visited[block_order] = v;
    WJ_PUSH(f->machine->arena, f->pairs, (live_pair){block_order, v});
}

/* The value's own pairs are the work list. */
static void walk_back(finder *f, vreg v) {
    uint32_t next = f->pairs.count;
    for (uint32_t at = f->first_use[v]; at != WJ_NONE; at = f->uses.items[at].next)
        make_live(f, v, f->uses.items[at].block);
    for (; next < f->pairs.count; next++) {
        const machine_block *b = &f->machine->blocks[f->pairs.items[next].block];
        for (uint32_t i = 0; i < b->in_count; i++) make_live(f, v, b->in[i]->from->order);
    }
}

static void gather_sets(finder *f) {
    const machine *m = f->machine;
    live_set *sets = f->live->live_in = WJ_NEW_ZEROED(m->arena, live_set, m->block_count);
    for (uint32_t i = 0; i < f->pairs.count; i++) sets[f->pairs.items[i].block].count++;
    for (uint32_t i = 0; i < m->block_count; i++) {
        const machine_block *b = &m->blocks[i];
        sets[i].values = WJ_NEW(m->arena, live_value, sets[i].count + b->param_count);
        sets[i].count = b->param_count;
        for (uint32_t k = 0; k < b->param_count; k++) sets[i].values[k] = (live_value){.vreg = b->params[k]};
    }
    for (uint32_t i = 0; i < f->pairs.count; i++) {
        live_set *set = &sets[f->pairs.items[i].block];
        set->values[set->count++] = (live_value){.vreg = f->pairs.items[i].vreg};
    }
}

void find_live_sets(const machine *m, liveness *live) {
    live->values = WJ_NEW(m->arena, value_facts, m->vregs.count);
    for (vreg v = 0; v < m->vregs.count; v++)
        live->values[v] = (value_facts){.block = WJ_NONE, .web = v, .first = NEVER, .preference = NO_REGISTER};
    finder f = {.machine = m, .live = live};
    f.first_use = WJ_NEW_NONE(m->arena, uint32_t, m->vregs.count);
    f.visited = WJ_NEW_ZEROED(m->arena, vreg, m->block_count);
    WJ_RESERVE(m->arena, f.pairs, 8 * (size_t)m->block_count);
    for (uint32_t i = 0; i < m->block_count; i++) scan_block(&f, &m->blocks[i]);

    size_t budget = BASE_BUDGET + BUDGET_PER_INSTRUCTION * (size_t)m->instrs.count;
    uint32_t untracked = 0;
    for (vreg v = FIRST_VREG; v < m->vregs.count; v++) {
        if (f.first_use[v] == WJ_NONE) continue;
        live->values[v].is_untracked = f.pairs.count > budget;
        if (live->values[v].is_untracked)
            untracked++;
        else
            walk_back(&f, v);
    }
    if (untracked) compiler_note(m->compiler, "over the allocation budget: %u values stay in memory", untracked);
    gather_sets(&f);
}
