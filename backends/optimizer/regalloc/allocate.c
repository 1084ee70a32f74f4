/* Register allocation, weighted by how often each block runs.
 *
 * The allocator walks the blocks in reverse postorder, hot paths first, and keeps a picture of the registers. Under
 * pressure it evicts the value whose next use is furthest off or least likely (Belady's rule, carried across blocks as
 * in Braun and Hack, "Register Spilling and Live-Range Splitting for SSA-Form Programs"). So a live range is split
 * wherever that pays: a value may change registers, or rest in memory, around a call, a loop or a cold region. Where
 * paths meet, the heavier ones decide the state, and the lighter ones pay for the moves.
 *
 * The walk is repeated, since one round cannot know what a loop's back edges will bring, nor where a store is
 * cheapest. Each round is linear in the instructions and the live sets.
 *
 * One rule makes any of these choices right: a live value is always in a register, or in its spill slot, or both. A
 * register whose value is dirty is stored before it is given up, and each edge gets the moves that bring its source's
 * state to its target's. check.c proves the result under --verify. */
#include "optimizer/regalloc/allocator.h"

/* Tuned on the benchmark's seven workloads: see "Tuning" in docs/optimizer.md. */
enum { MOST_ROUNDS = 3 };
enum { WORTH_LOADING = 40 }; /* a spilled value that is used again within this many instructions gets a register */

static bool is_in_register(const allocator *a, vreg v) { return a->values[v].reg != NO_REGISTER; }

static bool can_read_spilled(const machine *m, const instr *in) {
    bool is_vector = m->vregs.items[in->vreg[B]].class == CLASS_VECTOR;
    return in->traits & (is_vector ? READS_SPILLED_VECTOR : READS_SPILLED_SCALAR);
}

static bool is_worth_loading(const allocator *a, vreg v, uint32_t next_use, uint32_t locked) {
    if (next_use - a->position > WORTH_LOADING) return false;
    uint32_t candidates = registers_for(a, v) & a->opened & ~locked;
    if (candidates & ~a->now.occupied) return true;
    uint32_t victim = find_victim(a, candidates);
    return victim != NO_REGISTER && a->next_use[victim] - a->position > 2 * (next_use - a->position);
}

/* How well an operand would do as `a`: in a register, which the result can take over, and which the result wants. */
static int merit_as_a(const allocator *a, const instr *in, const next_uses *next, role r) {
    if (!is_in_register(a, in->vreg[r])) return 0;
    if (next->of[r] != NEVER) return 1;
    return a->values[in->vreg[r]].reg == *preference_of(a, in->vreg[RESULT]) ? 3 : 2;
}

static void order_operands(const allocator *a, instr *in, next_uses *next) {
    if (!(in->traits & MAY_SWAP) || !is_virtual(in->vreg[A]) || !is_virtual(in->vreg[B])) return;
    if (merit_as_a(a, in, next, B) <= merit_as_a(a, in, next, A)) return;
    vreg v = in->vreg[A];
    uint32_t next_use = next->of[A];
    in->vreg[A] = in->vreg[B];
    next->of[A] = next->of[B];
    in->vreg[B] = v;
    next->of[B] = next_use;
    a->target.note_swap(in);
}

/* Brings the operands into registers, but for those that are better read from their spill slots. */
static void load_operands(allocator *a, instr *in, const next_uses *next, bool tied) {
    uint32_t locked = 0;
    for (int r = A; r < ROLE_COUNT; r++)
        if (is_in_register(a, in->vreg[r])) locked |= BIT(a->values[in->vreg[r]].reg);
    static const role ORDER[] = {BASE, INDEX, A, B};
    for (int i = 0; i < 4; i++) {
        role r = ORDER[i];
        vreg v = in->vreg[r];
        in->reg[r] = is_virtual(v) ? a->values[v].reg : v == NO_VREG ? NO_REGISTER : v;
        if (!is_virtual(v) || is_in_register(a, v)) continue;
        bool may_stay = r == A ? tied && v != in->vreg[B] : r == B && can_read_spilled(a->machine, in);
        if (may_stay && !is_worth_loading(a, v, next->of[r], locked)) {
            in->reg[r] = SPILLED;
            continue;
        }
        in->reg[r] = choose_register(a, v, locked, NO_REGISTER);
        add_move(a, location_of(AT_REGISTER, in->reg[r]), spill_slot_of(a, v), v);
        assign(a, in->reg[r], v, false, a->position);
        locked |= BIT(in->reg[r]);
    }
}

/* Frees the operands that die here. Returns the registers that the result must keep out of. */
static uint32_t retire_operands(allocator *a, const instr *in, const next_uses *next, bool tied) {
    uint32_t locked = 0;
    for (int r = A; r < ROLE_COUNT; r++) {
        uint32_t reg = in->reg[r];
        if (!is_virtual(in->vreg[r]) || reg == SPILLED) continue;
        if (in->traits & WRITES_EARLY || (tied && reg != in->reg[A])) locked |= BIT(reg);
        a->next_use[reg] = next->of[r];
        if (next->of[r] == NEVER && a->now.occupied & BIT(reg)) release(a, reg);
    }
    return locked;
}

static void allocate_plain(allocator *a, instr *in) {
    next_uses *next = &a->live.next_uses[a->position];
    bool tied = is_tied(in);
    order_operands(a, in, next);
    load_operands(a, in, next, tied);
    uint32_t locked = retire_operands(a, in, next, tied);
    vreg result = in->vreg[RESULT];
    uint32_t favourite = tied && in->reg[A] != SPILLED ? in->reg[A] : NO_REGISTER;
    if (is_virtual(result)) in->reg[RESULT] = choose_register(a, result, locked, favourite);
    in->moves_end = a->machine->moves.count;
    if (is_virtual(result)) define(a, in->reg[RESULT], result, next->of[RESULT]);
}

static void allocate_block(allocator *a, machine_block *b) {
    b->first_move = a->machine->moves.count;
    enter_block(a, b);
    for (a->position = b->first; a->position < b->end; a->position++) {
        instr *in = &a->machine->instrs.items[a->position];
        if (in->fixed)
            allocate_fixed(a, in);
        else
            allocate_plain(a, in);
    }
    a->at_exit[b->order] = a->now;
}

static void run_round(allocator *a) {
    machine *m = a->machine;
    for (vreg v = FIRST_VREG; v < m->vregs.count; v++) {
        a->values[v].store_weight = 0;
        a->values[v].preference = a->live.values[v].preference;
    }
    a->opened = ~a->target.callee_saved | m->used_registers;
    a->regret = 0;
    m->used_registers = 0;
    m->moves.count = 0;
    for (uint32_t i = 0; i < m->block_count; i++) allocate_block(a, &m->blocks[i]);
    resolve_edges(a);
}

/* Returns the weight of the stores that this saves. */
static float plan_stores(allocator *a) {
    float saved = 0;
    for (vreg v = FIRST_VREG; v < a->machine->vregs.count; v++) {
        value_state *value = &a->values[v];
        if (value->store_weight == 0 || value->store_at_birth) continue;
        float at_birth = a->machine->blocks[a->live.values[v].block].weight;
        value->store_at_birth = value->store_weight > at_birth * 1.01F;
        if (value->store_at_birth) saved += value->store_weight - at_birth;
    }
    return saved;
}

/* The weight of the moves on back edges, and of all the instructions. */
static void weigh(const machine *m, float *back_edge_moves, float *instructions) {
    for (const machine_block *b = m->blocks; b < m->blocks + m->block_count; b++) {
        *instructions += b->weight * (float)(b->end - b->first);
        for (const machine_edge *e = b->out; e < b->out + b->out_count; e++)
            if (e->to->order <= b->order) *back_edge_moves += e->weight * (float)(e->moves_end - e->first_move);
    }
}

/* Another round is worth its time if it might save a small share of the function's work. */
static bool is_worth_another_round(allocator *a) {
    static const float LEAST_SHARE = 0.002F;
    float waste = plan_stores(a);
    float work = 0;
    weigh(a->machine, &waste, &work);
    return waste > work * (a->round == 0 ? LEAST_SHARE : 10 * LEAST_SHARE);
}

void allocate_registers(machine *m) {
    allocator a = {.machine = m, .target = *m->target};
    find_live_sets(m, &a.live);
    find_webs(m, &a.live);
    find_next_uses(m, &a.live);
    find_quick_paths(m, &a.live);
    a.at_entry = WJ_NEW(m->arena, register_state, m->block_count);
    a.at_exit = WJ_NEW(m->arena, register_state, m->block_count);
    a.places = WJ_NEW_ZEROED(m->arena, move_place, REGISTER_COUNT + m->vregs.count);
    a.values = WJ_NEW(m->arena, value_state, m->vregs.count);
    for (vreg v = 0; v < m->vregs.count; v++)
        a.values[v] = (value_state){.reg = NO_REGISTER, .store_at_birth = a.live.values[v].is_untracked};
    for (;; a.round++) {
        compiler_poll(m->compiler);
        run_round(&a);
        if (a.round + 1 == MOST_ROUNDS || !is_worth_another_round(&a)) break;
    }
    lay_out_spill_area(&a);
}
