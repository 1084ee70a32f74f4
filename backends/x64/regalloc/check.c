/* Checks an allocation, knowing nothing of how it was made. It runs the code abstractly, tracking which values each
 * register and each word of the frame is certain to hold, and demands that every operand is where it is said to be. */
#include "machine/machine.h"

/* A place is a register, or a kind of memory with an offset. */
typedef struct fact {
    uint64_t place;
    vreg vreg;
} fact;

typedef WJ_ARRAY(fact) fact_list;

typedef struct checker {
    const machine *machine;
    fact_list now, scratch;
    fact_list *at_entry; /* by block, sorted */
    bool *is_reached, *is_pending;
} checker;

static uint64_t place_of(const checker *k, location at) {
    uint32_t number = at.kind == AT_SLOT ? k->machine->slot_offsets[at.number] : at.number;
    return (uint64_t)at.kind << 32 | number;
}

static bool holds(const checker *k, uint64_t place, vreg v) {
    for (uint32_t i = 0; i < k->now.count; i++)
        if (k->now.items[i].place == place && k->now.items[i].vreg == v) return true;
    return false;
}

/* Drops what is known of a place, and of a value. */
static void forget(checker *k, uint64_t place, vreg v) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < k->now.count; i++)
        if (k->now.items[i].place != place && k->now.items[i].vreg != v) k->now.items[kept++] = k->now.items[i];
    k->now.count = kept;
}

static void define(checker *k, uint64_t place, vreg v) {
    forget(k, place, v);
    WJ_PUSH(k->machine->arena, k->now, (fact){place, v});
}

static void expect(const checker *k, uint32_t position, uint64_t place, vreg v) {
    if (!holds(k, place, v))
        compiler_decline(k->machine->compiler, "bad allocation: instruction %u reads v%u from where it is not",
                         position, v);
}

static void run_move(checker *k, const move *m) {
    uint64_t to = place_of(k, m->to);
    uint64_t from = place_of(k, m->from);
    if (m->is_swap) {
        for (fact *f = k->now.items; f < k->now.items + k->now.count; f++)
            f->place = f->place == to ? from : f->place == from ? to : f->place;
        return;
    }
    if (to == from) return;
    forget(k, to, NO_VREG);
    if (m->to.kind != AT_REGISTER && m->from.kind != AT_REGISTER) forget(k, SCRATCH, NO_VREG);
    if (m->from.kind == AT_CONSTANT) WJ_PUSH(k->machine->arena, k->now, (fact){to, m->from.number});
    for (uint32_t i = k->now.count; i-- > 0;)
        if (k->now.items[i].place == from) WJ_PUSH(k->machine->arena, k->now, (fact){to, k->now.items[i].vreg});
}

static void run_moves(checker *k, uint32_t first, uint32_t end) {
    for (uint32_t i = first; i < end; i++) run_move(k, &k->machine->moves.items[i]);
}

static void run_fixed(checker *k, uint32_t position, const fixed_operands *fixed) {
    for (uint32_t i = 0; i < fixed->uses.count; i++)
        expect(k, position, place_of(k, fixed->uses.items[i].at), fixed->uses.items[i].vreg);
    for (uint32_t set = fixed->clobbers; set;) forget(k, take_register(&set), NO_VREG);
    for (uint32_t i = 0; i < fixed->results.count; i++)
        define(k, place_of(k, fixed->results.items[i].at), fixed->results.items[i].vreg);
}

static void run_plain(checker *k, uint32_t position, const instr *in) {
    bool writes_early = in->op == X_SWITCH || (is_tied(k->machine, in) && in->reg[RESULT] != in->reg[A]);
    for (int r = A; r < ROLE_COUNT; r++) {
        if (!is_virtual(in->vreg[r])) continue;
        bool is_overwritten = writes_early && in->reg[r] == in->reg[RESULT];
        location at = in->reg[r] == IN_SLOT ? location_of(AT_SLOT, in->vreg[r]) : location_of(AT_REGISTER, in->reg[r]);
        expect(k, position, is_overwritten ? UINT64_MAX : place_of(k, at), in->vreg[r]);
    }
    if (is_virtual(in->vreg[RESULT])) define(k, in->reg[RESULT], in->vreg[RESULT]);
}

static int compare_facts(const void *left, const void *right) {
    const fact *a = left;
    const fact *b = right;
    if (a->place != b->place) return a->place < b->place ? -1 : 1;
    return (a->vreg > b->vreg) - (a->vreg < b->vreg);
}

static void copy_facts(const checker *k, fact_list *to, const fact_list *from) {
    to->count = 0;
    for (uint32_t i = 0; i < from->count; i++) WJ_PUSH(k->machine->arena, *to, from->items[i]);
}

/* Each parameter takes the places of its argument, all at once. */
static void pass_arguments(checker *k, const machine_edge *e) {
    uint32_t old_count = k->now.count;
    for (uint32_t p = 0; p < e->to->param_count; p++)
        for (uint32_t i = 0; i < old_count; i++)
            if (k->now.items[i].vreg == e->args[p])
                WJ_PUSH(k->machine->arena, k->now, (fact){k->now.items[i].place, e->to->params[p]});
    for (uint32_t p = 0; p < e->to->param_count; p++)
        for (uint32_t i = 0; i < old_count; i++)
            if (k->now.items[i].vreg == e->to->params[p]) k->now.items[i].vreg = WJ_NONE;
    forget(k, UINT64_MAX, WJ_NONE);
}

/* A block knows on entry only what all its edges agree on. */
static void meet(checker *k, uint32_t order) {
    if (k->now.count > 1) qsort(k->now.items, k->now.count, sizeof(fact), compare_facts);
    fact_list *known = &k->at_entry[order];
    if (!k->is_reached[order]) {
        copy_facts(k, known, &k->now);
        k->is_reached[order] = k->is_pending[order] = true;
        return;
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < known->count; i++)
        if (k->now.count && bsearch(&known->items[i], k->now.items, k->now.count, sizeof(fact), compare_facts))
            known->items[kept++] = known->items[i];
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
            run_fixed(k, position, in->fixed);
        else
            run_plain(k, position, in);
    }
    copy_facts(k, &k->scratch, &k->now);
    for (const machine_edge *e = b->out; e < b->out + b->out_count; e++) {
        copy_facts(k, &k->now, &k->scratch);
        run_moves(k, e->first_move, e->moves_end);
        pass_arguments(k, e);
        meet(k, e->to->order);
    }
}

/* Facts only ever shrink, so a use that fails on the way to the fixed point fails there too. */
void check_allocation(const machine *m) {
    checker k = {.machine = m, .at_entry = WJ_NEW_ZEROED(m->arena, fact_list, m->block_count)};
    k.is_reached = WJ_NEW_ZEROED(m->arena, bool, m->block_count);
    k.is_pending = WJ_NEW_ZEROED(m->arena, bool, m->block_count);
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
