/* Checks an allocation, knowing nothing of how it was made. It runs the code abstractly, tracking which values each
 * register and each word of the frame is certain to hold, and demands that every operand is where it is said to be.
 * It trusts the widths of moves, and that spill slots which start apart do not overlap. */
#include <wjit/order.h>

#include "optimizer/machine/machine.h"

/* A place is a register, or a word of one kind of memory. Registers, which change most often, have the highest. */
typedef struct fact {
    uint32_t place;
    vreg vreg;
} fact;

/* Sorted by place. */
typedef WJ_ARRAY(fact) fact_list;

typedef struct value_record {
    uint32_t last_use;         /* the highest position that reads it */
    const instr *definition;   /* if no block's parameter */
    const machine_block *home; /* if it is one */
    uint32_t first_param;      /* of those that the current edge passes it to, or WJ_NONE */
} value_record;

typedef struct checker {
    const machine *machine;
    value_record *values;
    fact_list now, at_exit, scratch;
    fact_list *at_entry;   /* by block */
    uint32_t *lowest_next; /* by block: the lowest position that can still run */
    bool *is_reached, *is_pending;
} checker;

static uint32_t place_of(const checker *k, location at) {
    enum { NUMBER_BITS = 29 };
    uint32_t number = at.kind == AT_SPILL ? k->machine->spill_offsets[at.number] : at.number;
    return (uint32_t)(AT_CONSTANT - at.kind) << NUMBER_BITS | number;
}

static uint32_t register_place(const checker *k, uint32_t reg) { return place_of(k, location_of(AT_REGISTER, reg)); }

/* The first of the facts about a place, or where they would be. */
static uint32_t find_place(const fact_list *facts, uint32_t place) {
    return WJ_FIRST_WHERE(i, facts->count, facts->items[i].place >= place);
}

static bool holds(const fact_list *facts, uint32_t place, vreg v) {
    for (uint32_t i = find_place(facts, place); i < facts->count && facts->items[i].place == place; i++)
        if (facts->items[i].vreg == v) return true;
    return false;
}

/* From now on the place holds the values of these facts, and no others. */
static void overwrite(checker *k, uint32_t place, const fact *values, uint32_t count) {
    uint32_t first = find_place(&k->now, place);
    uint32_t end = first;
    while (end < k->now.count && k->now.items[end].place == place) end++;
    WJ_RESERVE(k->machine->arena, k->now, count + 1);
    if (first + count != end)
        memmove(k->now.items + first + count, k->now.items + end, (k->now.count - end) * sizeof(fact));
    k->now.count += first + count - end;
    for (uint32_t i = 0; i < count; i++) k->now.items[first + i] = (fact){place, values[i].vreg};
}

/* A value has one definition, and what was known at its first run can only shrink. So no older copy of it is known. */
static void define(checker *k, const instr *in, uint32_t place, vreg v) {
    value_record *value = &k->values[v];
    if (value->home || (value->definition && value->definition != in))
        compiler_decline(k->machine->compiler, "bad allocation: v%u is defined twice", v);
    value->definition = in;
    overwrite(k, place, &(fact){place, v}, 1);
}

static void expect(const checker *k, uint32_t position, uint32_t place, vreg v) {
    if (!holds(&k->now, place, v))
        compiler_decline(k->machine->compiler, "bad allocation: instruction %u reads v%u from where it is not",
                         position, v);
}

static void append_values_in(checker *k, uint32_t place) {
    for (uint32_t i = find_place(&k->now, place); i < k->now.count && k->now.items[i].place == place; i++)
        WJ_PUSH(k->machine->arena, k->scratch, k->now.items[i]);
}

static void run_move(checker *k, const move *m) {
    uint32_t to = place_of(k, m->to);
    uint32_t from = place_of(k, m->from);
    if (to == from) return;
    if (m->to.kind != AT_REGISTER && m->from.kind != AT_REGISTER)
        overwrite(k, register_place(k, k->machine->target->scratch), NULL, 0);
    k->scratch.count = 0;
    if (m->from.kind == AT_CONSTANT) WJ_PUSH(k->machine->arena, k->scratch, (fact){from, m->from.number});
    append_values_in(k, from);
    uint32_t moved = k->scratch.count;
    if (m->is_swap) {
        append_values_in(k, to);
        overwrite(k, from, k->scratch.items + moved, k->scratch.count - moved);
    }
    overwrite(k, to, k->scratch.items, moved);
}

static void run_moves(checker *k, uint32_t first, uint32_t end) {
    for (uint32_t i = first; i < end; i++) run_move(k, &k->machine->moves.items[i]);
}

static void run_fixed(checker *k, uint32_t position, const instr *in) {
    const fixed_operands *fixed = in->fixed;
    for (uint32_t i = 0; i < fixed->uses.count; i++)
        if (!is_same_location(fixed->uses.items[i].at, location_of(AT_CONSTANT, fixed->uses.items[i].vreg)))
            expect(k, position, place_of(k, fixed->uses.items[i].at), fixed->uses.items[i].vreg);
    for (uint32_t set = fixed->clobbers; set;) overwrite(k, register_place(k, take_register(&set)), NULL, 0);
    for (uint32_t i = 0; i < fixed->results.count; i++)
        define(k, in, place_of(k, fixed->results.items[i].at), fixed->results.items[i].vreg);
}

static void run_plain(checker *k, uint32_t position, const instr *in) {
    bool writes_early = in->traits & WRITES_EARLY || (is_tied(in) && in->reg[RESULT] != in->reg[A]);
    for (int r = A; r < ROLE_COUNT; r++) {
        if (!is_virtual(in->vreg[r])) continue;
        bool is_overwritten = writes_early && in->reg[r] == in->reg[RESULT];
        location at = in->reg[r] == SPILLED ? location_of(AT_SPILL, in->vreg[r]) : location_of(AT_REGISTER, in->reg[r]);
        expect(k, position, is_overwritten ? WJ_NONE : place_of(k, at), in->vreg[r]);
    }
    if (is_virtual(in->vreg[RESULT])) define(k, in, register_place(k, in->reg[RESULT]), in->vreg[RESULT]);
}

static void copy_facts(const checker *k, fact_list *to, const fact_list *from) {
    to->count = 0;
    WJ_RESERVE(k->machine->arena, *to, from->count);
    for (; to->count < from->count; to->count++) to->items[to->count] = from->items[to->count];
}

/* Leaves in `scratch` what is known after an edge. Each parameter takes the places of its argument, all at once. Values
 * that nothing can read again are dropped, to keep the lists short. */
static void pass_arguments(checker *k, const machine_edge *e) {
    wj_arena *arena = k->machine->arena;
    const machine_block *to = e->to;
    uint32_t *next_param = WJ_NEW(arena, uint32_t, to->param_count);
    for (uint32_t p = 0; p < to->param_count; p++) {
        next_param[p] = k->values[e->args[p]].first_param;
        k->values[e->args[p]].first_param = p;
    }
    k->scratch.count = 0;
    for (uint32_t i = 0; i < k->now.count; i++) {
        fact known = k->now.items[i];
        const value_record *value = &k->values[known.vreg];
        if (value->home != to && value->last_use >= k->lowest_next[to->order]) WJ_PUSH(arena, k->scratch, known);
        for (uint32_t p = value->first_param; p != WJ_NONE; p = next_param[p])
            WJ_PUSH(arena, k->scratch, (fact){known.place, to->params[p]});
    }
    for (uint32_t p = 0; p < to->param_count; p++) k->values[e->args[p]].first_param = WJ_NONE;
}

/* A block knows on entry only what all its edges agree on. */
static void meet(checker *k, uint32_t order, const fact_list *arriving) {
    fact_list *known = &k->at_entry[order];
    if (!k->is_reached[order]) {
        copy_facts(k, known, arriving);
        k->is_reached[order] = k->is_pending[order] = true;
        return;
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < known->count; i++)
        if (holds(arriving, known->items[i].place, known->items[i].vreg)) known->items[kept++] = known->items[i];
    k->is_pending[order] |= kept != known->count;
    known->count = kept;
}

static void run_block(checker *k, const machine_block *b) {
    copy_facts(k, &k->now, &k->at_entry[b->order]);
    uint32_t next_move = b->first_move;
    for (uint32_t position = b->first; position < b->end; position++) {
        const instr *in = &k->machine->instrs.items[position];
        run_moves(k, next_move, in->moves_end);
        next_move = in->moves_end;
        if (in->fixed)
            run_fixed(k, position, in);
        else
            run_plain(k, position, in);
    }
    copy_facts(k, &k->at_exit, &k->now);
    for (const machine_edge *e = b->out; e < b->out + b->out_count; e++) {
        if (e != b->out) copy_facts(k, &k->now, &k->at_exit);
        run_moves(k, e->first_move, e->moves_end);
        pass_arguments(k, e);
        meet(k, e->to->order, &k->scratch);
    }
}

static void record_values(checker *k, const machine_block *b) {
    for (uint32_t p = 0; p < b->param_count; p++) k->values[b->params[p]].home = b;
    for (uint32_t position = b->first; position < b->end; position++) {
        const instr *in = &k->machine->instrs.items[position];
        for (int r = A; r < ROLE_COUNT; r++) k->values[in->vreg[r]].last_use = position;
        for (uint32_t i = 0; in->fixed && i < in->fixed->uses.count; i++)
            k->values[in->fixed->uses.items[i].vreg].last_use = position;
    }
    for (const machine_edge *e = b->out; e < b->out + b->out_count; e++)
        for (uint32_t p = 0; p < e->to->param_count; p++) k->values[e->args[p]].last_use = b->end - 1;
}

/* Takes every path back through the edges that retreat, whether or not it can happen. */
static void find_lowest_next(checker *k) {
    const machine *m = k->machine;
    uint32_t *lowest_block = WJ_NEW_ZEROED(m->arena, uint32_t, m->block_count);
    for (uint32_t i = m->block_count, lowest = WJ_NONE; i-- > 0;) {
        const machine_block *b = &m->blocks[i];
        if (i < lowest) lowest = i;
        for (const machine_edge *e = b->out; e < b->out + b->out_count; e++)
            if (e->to->order < lowest) lowest = e->to->order;
        lowest_block[i] = lowest;
    }
    for (uint32_t i = 0; i < m->block_count; i++)
        k->lowest_next[i] = lowest_block[i] == i ? m->blocks[i].first : k->lowest_next[lowest_block[i]];
}

/* Facts only ever shrink, so a use that fails on the way to the fixed point fails there too. */
void check_allocation(const machine *m) {
    checker k = {
        .machine = m,
        .values = WJ_NEW(m->arena, value_record, m->vregs.count),
        .at_entry = WJ_NEW_ZEROED(m->arena, fact_list, m->block_count),
        .lowest_next = WJ_NEW(m->arena, uint32_t, m->block_count),
        .is_reached = WJ_NEW_ZEROED(m->arena, bool, m->block_count),
        .is_pending = WJ_NEW_ZEROED(m->arena, bool, m->block_count),
    };
    for (vreg v = 0; v < m->vregs.count; v++) k.values[v] = (value_record){.first_param = WJ_NONE};
    for (uint32_t i = 0; i < m->block_count; i++) record_values(&k, &m->blocks[i]);
    find_lowest_next(&k);
    k.is_reached[0] = k.is_pending[0] = true;
    for (bool ran = true; ran;) {
        ran = false;
        compiler_poll(m->compiler);
        for (uint32_t i = 0; i < m->block_count; i++) {
            if (!k.is_pending[i]) continue;
            k.is_pending[i] = false;
            run_block(&k, &m->blocks[i]);
            ran = true;
        }
    }
}
