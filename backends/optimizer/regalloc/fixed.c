/* Allocates around an instruction that dictates its registers: a call, a return, a division. */
#include "optimizer/regalloc/allocator.h"

/* Tuned on the benchmark's seven workloads: see "Tuning" in docs/optimizer.md. */
enum { WORTH_KEEPING = 150 }; /* a stored value whose next use is more instructions away is simply let go */

typedef struct survivor {
    vreg vreg;
    uint32_t reg, next_use;
    bool dirty;
} survivor;

/* Lists the values in clobbered registers, the soonest needed first. */
static uint32_t list_survivors(const allocator *a, uint32_t clobbers, survivor *list) {
    uint32_t count = 0;
    for (uint32_t set = a->now.occupied & clobbers; set; count++) {
        uint32_t reg = take_register(&set);
        uint32_t at = count;
        for (; at > 0 && list[at - 1].next_use > a->next_use[reg]; at--) list[at] = list[at - 1];
        list[at] = (survivor){a->now.holder[reg], reg, a->next_use[reg], a->now.dirty & BIT(reg)};
    }
    return count;
}

/* A register in which a value outlasts the instruction, or NO_REGISTER. `taken` were given to other survivors. */
static uint32_t find_refuge(allocator *a, const survivor *s, uint32_t safe, uint32_t taken) {
    uint32_t distance = s->next_use - a->position;
    if (!s->dirty && distance > WORTH_KEEPING) return NO_REGISTER;
    uint32_t candidates = registers_for(a, s->vreg) & safe;
    uint32_t free = candidates & ~a->now.occupied;
    uint32_t preference = *preference_of(a, s->vreg);
    if (preference != NO_REGISTER && free & a->opened & BIT(preference)) return preference;
    uint32_t reg = open_register(a, free, a->block->weight * (s->dirty ? 2 : 1));
    if (reg != NO_REGISTER) return reg;

    reg = find_victim(a, candidates & ~taken);
    if (reg == NO_REGISTER || a->next_use[reg] - a->position < 2 * distance + WORTH_KEEPING / 2) return NO_REGISTER;
    make_clean(a, reg);
    release(a, reg);
    return reg;
}

/* Stores come first, and the moves join the arguments' parallel move. */
static void clear_clobbered(allocator *a, uint32_t clobbers) {
    survivor list[REGISTER_COUNT];
    uint32_t count = list_survivors(a, clobbers, list);
    uint32_t taken = 0;
    for (const survivor *s = list; s < list + count; s++) {
        uint32_t refuge = find_refuge(a, s, ~clobbers, taken);
        if (refuge == NO_REGISTER) make_clean(a, s->reg);
        release(a, s->reg);
        if (refuge == NO_REGISTER) continue;
        add_parallel(a, location_of(AT_REGISTER, refuge), location_of(AT_REGISTER, s->reg), s->vreg);
        assign(a, refuge, s->vreg, s->dirty, s->next_use);
        *preference_of(a, s->vreg) = refuge;
        taken |= BIT(refuge);
    }
}

static void define_results(allocator *a, const fixed_operands *fixed) {
    for (uint32_t i = 0; i < fixed->results.count; i++) {
        const fixed_operand *result = &fixed->results.items[i];
        if (result->at.kind == AT_REGISTER)
            define(a, result->at.number, result->vreg, result->next_use);
        else if (result->next_use != NEVER || a->live.values[result->vreg].is_untracked)
            add_move(a, spill_slot_of(a, result->vreg), result->at, result->vreg);
    }
}

static bool outlasts_call(const allocator *a, location at) {
    return at.kind == AT_REGISTER && a->target.callee_saved & BIT(at.number);
}

/* Saving the survivors writes only to spill slots and callee-saved registers. So an operand in any other register can
 * be read there, and one in those is held until the survivors are placed, which may send it to its spill slot. */
static void allocate_exit(allocator *a, instr *in) {
    fixed_operand *first = in->fixed->uses.items, *end = first + in->fixed->uses.count;
    for (fixed_operand *use = first; use < end; use++) use->at = where_is(a, use->vreg);
    for (const fixed_operand *use = first; use < end; use++) {
        if (a->values[use->vreg].reg == NO_REGISTER) continue;
        a->next_use[use->at.number] = use->next_use;
        if (use->next_use == NEVER && !outlasts_call(a, use->at)) release(a, use->at.number);
    }
    clear_clobbered(a, in->fixed->clobbers);
    finish_parallel(a);
    for (fixed_operand *use = first; use < end; use++)
        if (outlasts_call(a, use->at)) use->at = where_is(a, use->vreg);
    for (const fixed_operand *use = first; use < end; use++)
        if (use->next_use == NEVER && a->values[use->vreg].reg != NO_REGISTER) release(a, a->values[use->vreg].reg);
    in->moves_end = a->machine->moves.count;
    define_results(a, in->fixed);
}

void allocate_fixed(allocator *a, instr *in) {
    const fixed_operands *fixed = in->fixed;
    if (fixed->takes_any_place) {
        allocate_exit(a, in);
        return;
    }
    const fixed_operand *uses = fixed->uses.items;
    for (uint32_t i = 0; i < fixed->uses.count; i++)
        add_parallel(a, uses[i].at, where_is(a, uses[i].vreg), uses[i].vreg);
    for (uint32_t i = 0; i < fixed->uses.count; i++) {
        uint32_t reg = a->values[uses[i].vreg].reg;
        if (reg == NO_REGISTER) continue;
        a->next_use[reg] = uses[i].next_use;
        if (uses[i].next_use == NEVER) release(a, reg);
    }
    clear_clobbered(a, fixed->clobbers);
    finish_parallel(a);
    in->moves_end = a->machine->moves.count;
    define_results(a, fixed);
}
