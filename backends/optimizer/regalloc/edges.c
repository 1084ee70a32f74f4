/* Where paths meet: chooses which values a block starts with in registers, and later mends each edge to match. A back
 * edge is judged by what it brought in the previous round; in the first, it is taken to bring whatever is wanted. */
#include "optimizer/regalloc/allocator.h"

/* Tuned on the benchmark's seven workloads: see "Tuning" in docs/optimizer.md. */
static const float STORE_COST = 0.5F; /* against a load's 1: a value that is dropped here might be stored anyway */
/* Below this share of dirty arrivals, those edges store and the block is clean. */
static const float DIRTY_SHARE = 0.25F;

/* How one live value arrives. */
struct tally {
    float present, dirty; /* the weight of the edges on which it is in a register; and there, not stored */
    uint32_t present_count;
    float reg_weight;
    uint8_t reg;       /* on the heaviest forward edge that has it in one */
    bool lost_in_loop; /* a hot back edge has it in a register that calls clobber */
    bool needs_callee_saved;
    float gain; /* of starting the block with it in a register */
};

static void index_live_set(allocator *a, const live_set *set) {
    for (uint32_t i = 0; i < set->count; i++) a->values[set->values[i].vreg].live_index = i;
}

/* WJ_NONE if it is not in the set, which must have been indexed. */
static uint32_t find_live(const allocator *a, const live_set *set, vreg v) {
    uint32_t at = a->values[v].live_index;
    return at < set->count && set->values[at].vreg == v ? at : WJ_NONE;
}

static bool is_back(const machine_edge *e) { return e->from->order >= e->to->order; }

static bool is_header(const machine_block *b) { return is_back(b->in[b->in_count - 1]); }

static void count_arrival(const allocator *a, tally *t, const machine_edge *e, uint32_t reg, bool dirty) {
    t->present += e->weight;
    t->present_count++;
    t->dirty += dirty ? e->weight : 0;
    if (reg == NO_REGISTER) return;
    if (is_back(e) && e->weight > e->to->weight / 4) {
        t->lost_in_loop |= (a->target.callee_saved & BIT(reg)) == 0;
    } else if (!is_back(e) && (t->reg == NO_REGISTER || e->weight > t->reg_weight)) {
        t->reg = reg;
        t->reg_weight = e->weight;
    }
}

/* Whether the parameter's spill slot lacks this argument, in the current state. */
static bool arrives_dirty(const allocator *a, vreg param, vreg arg) {
    if (a->live.values[arg].web != a->live.values[param].web) return true;
    return a->values[arg].reg != NO_REGISTER && a->now.dirty & BIT(a->values[arg].reg);
}

static void tally_edge(allocator *a, const machine_edge *e, const live_set *set) {
    const machine_block *b = e->to;
    if (is_back(e) && a->round == 0) {
        for (uint32_t i = 0; i < set->count; i++) count_arrival(a, &a->tallies[i], e, NO_REGISTER, i < b->param_count);
        return;
    }
    adopt_state(a, &a->at_exit[e->from->order]);
    for (uint32_t registers = a->now.occupied; registers;) {
        uint32_t reg = take_register(&registers);
        uint32_t at = find_live(a, set, a->now.holder[reg]);
        if (at != WJ_NONE && at >= b->param_count) count_arrival(a, &a->tallies[at], e, reg, a->now.dirty & BIT(reg));
    }
    for (uint32_t i = 0; i < b->param_count; i++) {
        bool dirty = arrives_dirty(a, b->params[i], e->args[i]);
        uint32_t reg = a->values[e->args[i]].reg;
        if (reg != NO_REGISTER || dirty) count_arrival(a, &a->tallies[i], e, reg, dirty);
    }
}

static void find_gain(const allocator *a, const machine_block *b, const live_value *value, tally *t, float total) {
    t->needs_callee_saved = is_header(b) && !t->lost_in_loop && wants_callee_saved(a, value->vreg, total);
    bool outlasts_calls = t->needs_callee_saved || (t->reg != NO_REGISTER && a->target.callee_saved & BIT(t->reg));
    float use = outlasts_calls ? value->urgency : value->urgency_before_call;
    float missing = t->present_count == b->in_count ? 0 : total - t->present;
    bool is_unwanted = value->next_use == NEVER || a->live.values[value->vreg].is_untracked || t->present_count == 0;
    t->gain = is_unwanted ? -1 : total * use + STORE_COST * t->dirty - missing;
}

/* Ranks the values that gain from a register, at most as many as there are registers of their class. */
static uint32_t rank(const allocator *a, const live_set *set, uint32_t registers, uint32_t *ranked) {
    uint32_t room = __builtin_popcount(registers);
    uint32_t count = 0;
    for (uint32_t i = 0; i < set->count; i++) {
        float gain = a->tallies[i].gain;
        if (gain < 0 || !(registers_for(a, set->values[i].vreg) & registers)) continue;
        if (count == room && gain <= a->tallies[ranked[count - 1]].gain) continue;
        uint32_t at = count < room ? count++ : count - 1;
        for (; at > 0 && a->tallies[ranked[at - 1]].gain < gain; at--) ranked[at] = ranked[at - 1];
        ranked[at] = i;
    }
    return count;
}

/* `claimed` are registers that other values arrive in. */
static uint32_t choose_at_entry(allocator *a, vreg v, const tally *t, uint32_t claimed) {
    uint32_t free = registers_for(a, v) & ~a->now.occupied;
    free = without_frame(a, free);
    uint32_t choices = free;
    if (t->needs_callee_saved && free & a->target.callee_saved) choices &= a->target.callee_saved;
    if (t->reg != NO_REGISTER && choices & BIT(t->reg)) return t->reg;
    if (choices & ~claimed) choices &= ~claimed;
    uint32_t preference = *preference_of(a, v);
    if (preference != NO_REGISTER && choices & a->opened & BIT(preference)) return preference;
    uint32_t reg = open_register(a, sparing_callee_saved(a, choices), t->gain);
    if (reg == NO_REGISTER && t->reg != NO_REGISTER && free & BIT(t->reg)) return t->reg;
    return reg;
}

static void fill_registers(allocator *a, const live_set *set, uint32_t registers, float total) {
    uint32_t ranked[REGISTER_COUNT];
    uint32_t count = rank(a, set, registers, ranked);
    uint32_t claimed = 0;
    for (uint32_t i = 0; i < count; i++)
        if (a->tallies[ranked[i]].reg != NO_REGISTER) claimed |= BIT(a->tallies[ranked[i]].reg);
    const machine_block *b = a->block;
    bool is_loop = is_header(b);
    for (uint32_t i = 0; i < count; i++) {
        const tally *t = &a->tallies[ranked[i]];
        vreg v = set->values[ranked[i]].vreg;
        uint32_t reg = choose_at_entry(a, v, t, claimed);
        if (reg == NO_REGISTER) continue;
        /* What a loop does not change is dirty or clean by the way in alone. */
        bool is_invariant = is_loop && a->round == 0 && ranked[i] >= b->param_count;
        assign(a, reg, v, is_invariant ? t->dirty > 0 : t->dirty > DIRTY_SHARE * total, 0);
        if (is_loop || *preference_of(a, v) == NO_REGISTER) *preference_of(a, v) = reg;
    }
}

static void merge_states(allocator *a, const machine_block *b, const live_set *set) {
    if (!a->tallies) a->tallies = WJ_NEW(a->machine->arena, tally, a->machine->vregs.count);
    for (uint32_t i = 0; i < set->count; i++) a->tallies[i] = (tally){.reg = NO_REGISTER};
    float total = 0;
    for (uint32_t i = 0; i < b->in_count; i++) {
        total += b->in[i]->weight;
        tally_edge(a, b->in[i], set);
    }
    for (uint32_t i = 0; i < set->count; i++) find_gain(a, b, &set->values[i], &a->tallies[i], total);
    adopt_state(a, &(register_state){0});
    fill_registers(a, set, a->target.integer_registers, total);
    fill_registers(a, set, a->target.vector_registers, total);
}

/* A block that ends a loop should leave its values where the header wants them. */
static void take_preferences_from_headers(allocator *a, const machine_block *b) {
    for (const machine_edge *e = b->out; e < b->out + b->out_count; e++) {
        if (!is_back(e)) continue;
        const register_state *header = &a->at_entry[e->to->order];
        for (uint32_t registers = header->occupied; registers;) {
            uint32_t reg = take_register(&registers);
            *preference_of(a, header->holder[reg]) = reg;
        }
    }
}

void enter_block(allocator *a, const machine_block *b) {
    const live_set *set = &a->live.live_in[b->order];
    a->block = b;
    a->position = b->first;
    index_live_set(a, set);
    if (b->in_count == 0)
        adopt_state(a, &(register_state){0});
    else if (b->in_count == 1 && b->param_count == 0)
        adopt_state(a, &a->at_exit[b->in[0]->from->order]);
    else
        merge_states(a, b, set);
    for (uint32_t registers = a->now.occupied; registers;) {
        uint32_t reg = take_register(&registers);
        uint32_t at = find_live(a, set, a->now.holder[reg]);
        if (at == WJ_NONE)
            release(a, reg);
        else
            a->next_use[reg] = set->values[at].next_use;
    }
    a->at_entry[b->order] = a->now;
    for (uint32_t i = 0; i < b->param_count; i++) {
        const value_state *param = &a->values[b->params[i]];
        if (param->store_at_birth && param->reg != NO_REGISTER) make_clean(a, param->reg);
    }
    take_preferences_from_headers(a, b);
}

/* `wanted` has, by position in the live set, the register in which the target has each value. */
static void resolve_edge(allocator *a, machine_edge *e, const live_set *set, const uint8_t *wanted) {
    const machine_block *b = e->to;
    const register_state *target = &a->at_entry[b->order];
    adopt_state(a, &a->at_exit[e->from->order]);
    for (uint32_t registers = target->occupied; registers;) {
        uint32_t reg = take_register(&registers);
        uint32_t at = find_live(a, set, target->holder[reg]);
        vreg source = at < b->param_count ? e->args[at] : target->holder[reg];
        add_parallel(a, location_of(AT_REGISTER, reg), where_is(a, source), source);
    }
    for (uint32_t registers = a->now.dirty; registers;) {
        vreg v = a->now.holder[take_register(&registers)];
        uint32_t at = find_live(a, set, v);
        if (at == WJ_NONE || at < b->param_count || (wanted[at] != NO_REGISTER && target->dirty & BIT(wanted[at])))
            continue;
        add_parallel(a, spill_slot_of(a, v), where_is(a, v), v);
        a->values[v].store_weight += e->weight;
    }
    for (uint32_t i = 0; i < b->param_count; i++) {
        bool may_be_dirty = wanted[i] != NO_REGISTER && target->dirty & BIT(wanted[i]);
        if (may_be_dirty || !arrives_dirty(a, b->params[i], e->args[i])) continue;
        add_parallel(a, spill_slot_of(a, b->params[i]), where_is(a, e->args[i]), e->args[i]);
        if (a->live.values[e->args[i]].web == a->live.values[b->params[i]].web)
            a->values[e->args[i]].store_weight += e->weight;
    }
    e->first_move = a->machine->moves.count;
    finish_parallel(a);
    e->moves_end = a->machine->moves.count;
}

void resolve_edges(allocator *a) {
    const machine *m = a->machine;
    uint8_t *wanted = WJ_NEW(m->arena, uint8_t, m->vregs.count);
    for (const machine_block *b = m->blocks; b < m->blocks + m->block_count; b++) {
        if (b->in_count <= 1 && b->param_count == 0) continue;
        const live_set *set = &a->live.live_in[b->order];
        const register_state *target = &a->at_entry[b->order];
        index_live_set(a, set);
        memset(wanted, NO_REGISTER, set->count);
        for (uint32_t registers = target->occupied; registers;) {
            uint32_t reg = take_register(&registers);
            wanted[find_live(a, set, target->holder[reg])] = reg;
        }
        for (uint32_t i = 0; i < b->in_count; i++) resolve_edge(a, b->in[i], set, wanted);
    }
}
