/* Keeps the allocator's picture of the registers, and chooses one for a value. */
#include "optimizer/regalloc/allocator.h"

enum { LOOKAHEAD = 24 }; /* instructions examined for registers that others will want */

/* Tuned on the benchmark's seven workloads: see "Tuning" in docs/optimizer.md. */
static const float SAVE_COST = 1.5F;   /* of saving and restoring a register, in stores or loads for each call */
static const float CALL_SHARE = 0.25F; /* a value wants a callee-saved register if it crosses calls this often */

void assign(allocator *a, uint32_t reg, vreg v, bool dirty, uint32_t next_use) {
    a->now.holder[reg] = v;
    a->now.occupied |= BIT(reg);
    a->now.dirty |= dirty ? BIT(reg) : 0;
    a->next_use[reg] = next_use;
    a->values[v].reg = reg;
    a->machine->used_registers |= BIT(reg);
}

void release(allocator *a, uint32_t reg) {
    a->values[a->now.holder[reg]].reg = NO_REGISTER;
    a->now.occupied &= ~BIT(reg);
    a->now.dirty &= ~BIT(reg);
}

void make_clean(allocator *a, uint32_t reg) {
    if (!(a->now.dirty & BIT(reg))) return;
    vreg v = a->now.holder[reg];
    add_move(a, spill_slot_of(a, v), location_of(AT_REGISTER, reg), v);
    a->values[v].store_weight += a->block->weight;
    a->now.dirty &= ~BIT(reg);
}

void adopt_state(allocator *a, const register_state *state) {
    for (uint32_t set = a->now.occupied; set;) a->values[a->now.holder[take_register(&set)]].reg = NO_REGISTER;
    a->now = *state;
    for (uint32_t set = a->now.occupied; set;) {
        uint32_t reg = take_register(&set);
        a->values[a->now.holder[reg]].reg = reg;
    }
}

uint32_t registers_for(const allocator *a, vreg v) {
    bool is_integer = a->machine->vregs.items[v].class == CLASS_INTEGER;
    return is_integer ? a->target.integer_registers : a->target.vector_registers;
}

static float call_weight_of(const allocator *a, vreg v) { return a->live.values[a->live.values[v].bundle].call_weight; }

bool wants_callee_saved(const allocator *a, vreg v, float weight) {
    if (a->live.is_quick[a->block->order]) return false;
    return call_weight_of(a, v) >= CALL_SHARE * weight && a->machine->vregs.items[v].class == CLASS_INTEGER;
}

uint32_t open_register(allocator *a, uint32_t candidates, float saving) {
    if (candidates & a->opened) return __builtin_ctz(candidates & a->opened);
    if (!candidates) return NO_REGISTER;
    a->regret += saving;
    if (a->regret < SAVE_COST) return NO_REGISTER;
    a->regret = 0;
    a->opened |= BIT(__builtin_ctz(candidates));
    return __builtin_ctz(candidates);
}

/* A value from a colder block costs no store here for long: the next round stores it at its birth. */
static bool costs_store(const allocator *a, uint32_t reg) {
    const machine_block *birth = &a->machine->blocks[a->live.values[a->now.holder[reg]].block];
    return a->now.dirty & BIT(reg) && birth->weight >= a->block->weight / 2;
}

uint32_t find_victim(const allocator *a, uint32_t candidates) {
    uint32_t victim = NO_REGISTER;
    uint32_t farthest = 0;
    for (uint32_t set = candidates & a->now.occupied; set;) {
        uint32_t reg = take_register(&set);
        uint32_t distance = (a->next_use[reg] - a->position) * (costs_store(a, reg) ? 1 : 2) + 1;
        if (distance > farthest) {
            farthest = distance;
            victim = reg;
        }
    }
    return victim;
}

static bool dies_at(const allocator *a, uint32_t at, vreg v) {
    const instr *in = &a->machine->instrs.items[at];
    for (int r = A; r < ROLE_COUNT; r++)
        if (in->vreg[r] == v && a->live.next_uses[at].of[r] == NEVER) return true;
    return false;
}

/* Registers that instructions will ask for while this value still holds its own. */
static uint32_t wanted_soon(const allocator *a, vreg v) {
    uint32_t wanted = 0;
    uint32_t end = a->position + LOOKAHEAD < a->block->end ? a->position + LOOKAHEAD : a->block->end;
    for (uint32_t at = a->position + 1; at < end; at++) {
        const instr *in = &a->machine->instrs.items[at];
        if (dies_at(a, at, v)) {
            if (in->vreg[A] != v || !is_tied(in)) break;
            v = in->vreg[RESULT]; /* it lives on, in the same register */
        } else if (in->fixed) {
            if (is_call(in)) break;
            wanted |= in->fixed->clobbers;
        } else if (is_virtual(in->vreg[RESULT]) && *preference_of(a, in->vreg[RESULT]) != NO_REGISTER) {
            wanted |= BIT(*preference_of(a, in->vreg[RESULT]));
        }
    }
    return wanted;
}

static bool is_among(uint32_t reg, uint32_t set) { return reg != NO_REGISTER && set & BIT(reg); }

static uint32_t choose_free(allocator *a, vreg v, uint32_t free, uint32_t favourite) {
    free = without_frame(a, free);
    uint32_t preference = *preference_of(a, v);
    float weight = a->block->weight;
    if (wants_callee_saved(a, v, weight)) {
        if (is_among(preference, free & a->opened & a->target.callee_saved)) return preference;
        if (is_among(favourite, free & a->opened & a->target.callee_saved)) return favourite;
        uint32_t reg = open_register(a, free & a->target.callee_saved, weight + call_weight_of(a, v));
        if (reg != NO_REGISTER) return reg;
    }
    if (is_among(preference, free & a->opened)) return preference;
    if (is_among(favourite, free & a->opened)) return favourite;
    uint32_t unwanted = free & a->opened & ~wanted_soon(a, v);
    uint32_t choices = unwanted ? unwanted : free;
    return open_register(a, sparing_callee_saved(a, choices), 2 * weight);
}

uint32_t choose_register(allocator *a, vreg v, uint32_t locked, uint32_t favourite) {
    uint32_t candidates = registers_for(a, v) & ~locked;
    uint32_t reg = choose_free(a, v, candidates & ~a->now.occupied, favourite);
    if (reg == NO_REGISTER) {
        reg = find_victim(a, candidates);
        if (reg == NO_REGISTER) compiler_decline(a->machine->compiler, "an instruction has too many operands");
        make_clean(a, reg);
        release(a, reg);
    }
    if (*preference_of(a, v) == NO_REGISTER) *preference_of(a, v) = reg;
    return reg;
}
