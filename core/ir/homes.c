/* A frame starts with a home for each local, and an unoptimized build has a local for each temporary: thousands, of
 * which a few are live at once. This is linear scan (Poletto and Sarkar, 1999) with no limit on the registers.
 *
 * A *web* is the values that edges pass to one another within one home. It gets one new home, from its first
 * instruction to the last at which any of it may be live. No set of live values is built, so the time is near linear:
 * a value is taken to be live from its definition to its last use, and to the end of any loop that it is used in but
 * defined before. */
#include "core/ir/homes.h"

#include <wjit/order.h>

/* 50,000 frames of this many slots fit the default stack. Few functions of an optimized program have more, so few pay
 * for this pass. */
enum { SMALL_FRAME = 128 };

typedef struct compactor {
    wj_arena *arena;
    const wj_ir *ir;
    uint32_t *ends;    /* by value: the last instruction at which it may be live; later, any of the web that it leads */
    wj_value *leaders; /* by value: an earlier one of its web, or itself if it is the first */
    uint32_t *last_source; /* by block: its last predecessor */
    uint32_t *homes;       /* by value */
    wj_value *next;        /* by leader: links the webs that end at one instruction, and then those that have ended */
    wj_value ended[2];     /* webs whose homes are free: of one slot, and of two */
    uint32_t size;
} compactor;

static wj_value leader_of(const compactor *c, wj_value value) {
    while (c->leaders[value] != value) value = c->leaders[value] = c->leaders[c->leaders[value]];
    return value;
}

static void join_webs(const compactor *c, wj_value one, wj_value other) {
    wj_value first = leader_of(c, one), second = leader_of(c, other);
    c->leaders[first > second ? first : second] = first > second ? second : first;
}

/* `passed` has the first_arg of the latest edge to each block, so that edges that share arguments are read once. */
static void follow_edge(const compactor *c, uint32_t source, const wj_edge *edge, uint32_t *passed) {
    const wj_ir *ir = c->ir;
    const wj_block *target = &ir->blocks[edge->target];
    if (c->last_source[edge->target] == source && passed[edge->target] == edge->first_arg) return;
    c->last_source[edge->target] = source;
    passed[edge->target] = edge->first_arg;
    for (uint32_t i = 0; i < target->param_count; i++) {
        wj_value argument = ir->operands[edge->first_arg + i], parameter = target->first_inst + i;
        c->ends[argument] = ir->blocks[source].first_inst + ir->blocks[source].inst_count - 1;
        if (ir->homes[argument] == ir->homes[parameter]) join_webs(c, argument, parameter);
    }
}

static void find_webs_and_last_uses(const compactor *c) {
    const wj_ir *ir = c->ir;
    uint32_t *passed = WJ_NEW_NONE(c->arena, uint32_t, ir->block_count);
    for (wj_value value = 0; value < ir->inst_count; value++) c->leaders[value] = value;
    for (uint32_t index = 0; index < ir->block_count; index++) {
        const wj_block *block = &ir->blocks[index];
        /* An edge writes all the parameters at once, so even one that is never used lasts until the body. */
        uint32_t body = block->first_inst + block->param_count;
        for (wj_value value = block->first_inst; value < block->first_inst + block->inst_count; value++) {
            c->ends[value] = value < body ? body : value + 1;
            const wj_value *operands = wj_inst_operands(ir, &ir->insts[value]);
            for (uint32_t i = wj_inst_operand_count(&ir->insts[value]); i-- > 0;) c->ends[operands[i]] = value;
        }
        for (uint32_t i = 0; i < block->edge_count; i++)
            follow_edge(c, index, &ir->edges[block->first_edge + i], passed);
    }
}

/* The instructions from the target of a retreating edge to its source. Loops that overlap count as one. */
typedef struct loop {
    uint32_t first, last;
} loop;

/* A path to a use that avoids the definition stays in later blocks than that, since each block has a predecessor before
 * it. So only loops that start after the definition matter: going backwards, those are the ones seen so far. */
static void extend_over_loops(const compactor *c) {
    const wj_ir *ir = c->ir;
    loop *loops = WJ_NEW(c->arena, loop, ir->block_count); /* the latest first */
    uint32_t count = 0;
    for (uint32_t index = ir->block_count; index-- > 0;) {
        const wj_block *block = &ir->blocks[index], *source = &ir->blocks[c->last_source[index]];
        for (wj_value value = block->first_inst; count > 0 && value < block->first_inst + block->inst_count; value++) {
            uint32_t *end = &c->ends[value];
            if (*end < loops[count - 1].first) continue;
            const loop *around = &loops[WJ_FIRST_WHERE(i, count, loops[i].first <= *end)];
            if (around->last > *end) *end = around->last;
        }
        if (source < block) continue;
        loop outer = {block->first_inst, source->first_inst + source->inst_count - 1};
        for (; count > 0 && loops[count - 1].first <= outer.last; count--)
            if (loops[count - 1].last > outer.last) outer.last = loops[count - 1].last;
        loops[count++] = outer;
    }
}

static void extend_over_webs(const compactor *c) {
    for (wj_value value = 0; value < c->ir->inst_count; value++) {
        wj_value leader = c->leaders[value] = c->leaders[c->leaders[value]]; /* the earlier ones are done */
        if (c->ends[value] > c->ends[leader]) c->ends[leader] = c->ends[value];
    }
}

static void push_web(const compactor *c, wj_value *list, wj_value leader) {
    c->next[leader] = *list;
    *list = leader;
}

static wj_value pop_web(const compactor *c, wj_value *list) {
    wj_value leader = *list;
    *list = c->next[leader];
    return leader;
}

static wj_value *ended_like(compactor *c, wj_value value) {
    return &c->ended[wj_type_slots(c->ir->insts[value].type) - 1];
}

static uint32_t new_home(compactor *c, wj_type type) {
    c->size += wj_type_slots(type);
    return c->size - wj_type_slots(type);
}

/* No web ends among the function's parameters, so they get the first homes, in order. */
static void scan(compactor *c) {
    const wj_ir *ir = c->ir;
    wj_value *ending = WJ_NEW_NONE(c->arena, wj_value, ir->inst_count); /* by instruction */
    for (wj_value value = 0; value < ir->inst_count; value++) {
        while (ending[value] != WJ_NONE) {
            wj_value leader = pop_web(c, &ending[value]);
            push_web(c, ended_like(c, leader), leader);
        }
        if (ir->homes[value] == WJ_NONE) continue;
        if (c->leaders[value] != value) {
            c->homes[value] = c->homes[c->leaders[value]];
            continue;
        }
        wj_value *ended = ended_like(c, value);
        c->homes[value] = *ended == WJ_NONE ? new_home(c, ir->insts[value].type) : c->homes[pop_web(c, ended)];
        push_web(c, &ending[c->ends[value]], value);
    }
}

void wj_compact_homes(wj_arena *arena, wj_ir *ir) {
    if (ir->home_count <= SMALL_FRAME) return;
    compactor c = {.arena = arena,
                   .ir = ir,
                   .ends = WJ_NEW(arena, uint32_t, ir->inst_count),
                   .leaders = WJ_NEW(arena, wj_value, ir->inst_count),
                   .last_source = WJ_NEW_ZEROED(arena, uint32_t, ir->block_count),
                   .homes = WJ_NEW_NONE(arena, uint32_t, ir->inst_count),
                   .next = WJ_NEW(arena, wj_value, ir->inst_count),
                   .ended = {WJ_NONE, WJ_NONE}};
    find_webs_and_last_uses(&c);
    extend_over_loops(&c);
    extend_over_webs(&c);
    scan(&c);
    wj_frame_slot *slots = WJ_NEW(arena, wj_frame_slot, ir->slot_count);
    for (uint32_t i = 0; i < ir->slot_count; i++)
        slots[i] = (wj_frame_slot){new_home(&c, ir->slots[i].type), ir->slots[i].type};
    /* A web's span has no holes, so webs that shared a local's home may now need one each. */
    if (c.size >= ir->home_count) return;
    ir->homes = c.homes;
    ir->slots = slots;
    ir->home_count = c.size;
}
