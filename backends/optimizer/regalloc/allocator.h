/* The register allocator's state. allocate.c opens with how it works. */
#ifndef OPTIMIZER_ALLOCATOR_H
#define OPTIMIZER_ALLOCATOR_H

#include "optimizer/regalloc/liveness.h"

/* Which values are in registers at some point. A live value that is in none is in its spill slot. */
typedef struct register_state {
    vreg holder[REGISTER_COUNT];
    uint32_t occupied;
    uint32_t dirty; /* registers whose value is not also in its spill slot */
} register_state;

/* The allocator's own notes on a value. */
typedef struct value_state {
    uint8_t reg;         /* now, or NO_REGISTER */
    uint8_t preference;  /* of a bundle */
    bool store_at_birth; /* once, where it is defined, is cheaper than wherever it is evicted */
    float store_weight;  /* of its stores in this round */
    uint32_t live_index; /* its position in the live set that was last indexed, if it is there */
} value_state;

/* A register or a spill slot, during a parallel move. */
typedef struct move_place {
    uint32_t readers;
    uint32_t writer; /* one more than its position in allocator.parallel, or 0 */
} move_place;

typedef struct tally tally;

typedef struct allocator {
    machine *machine;
    target_info target;
    liveness live;
    value_state *values;
    register_state *at_entry, *at_exit; /* by block */
    uint32_t round;                     /* from 0 */

    const machine_block *block; /* in hand */
    uint32_t position;
    register_state now;
    uint32_t next_use[REGISTER_COUNT];

    uint32_t opened; /* registers that cost nothing to use: the caller-saved ones, and those that are saved already */
    float regret;    /* the weight of memory traffic that one more saved register would have spared */

    WJ_ARRAY(move) parallel;
    move_place *places; /* registers, then spill slots */
    tally *tallies;     /* scratch for the entry to a block */
} allocator;

/* registers.c: the state, and the choice of one register. */

void assign(allocator *a, uint32_t reg, vreg v, bool dirty, uint32_t next_use);
void release(allocator *a, uint32_t reg);
/* Stores a register's value, if its spill slot lacks it. */
void make_clean(allocator *a, uint32_t reg);
/* Replaces the whole state. The next uses are left to the caller. */
void adopt_state(allocator *a, const register_state *state);
/* The registers that a value may have. */
uint32_t registers_for(const allocator *a, vreg v);
/* Whether it lives across enough calls to be better off in a callee-saved register. */
bool wants_callee_saved(const allocator *a, vreg v, float weight);
/* A register among `candidates` that is open, or that `saving` in memory traffic makes worth opening; or NO_REGISTER.
 */
uint32_t open_register(allocator *a, uint32_t candidates, float saving);
/* The register among `candidates` whose value is least missed, or NO_REGISTER. */
uint32_t find_victim(const allocator *a, uint32_t candidates);
/* Finds a register for a value, outside `locked`, and evicts to get one. `favourite` may be NO_REGISTER. */
uint32_t choose_register(allocator *a, vreg v, uint32_t locked, uint32_t favourite);

/* moves.c */

void add_move(allocator *a, location to, location from, vreg v);
/* Adds to a set of moves that happen at once, which finish_parallel puts in order. */
void add_parallel(allocator *a, location to, location from, vreg v);
void finish_parallel(allocator *a);

/* edges.c */

/* Chooses the state in which a block starts, and adopts it. */
void enter_block(allocator *a, const machine_block *b);
/* Adds the moves that bring each edge from its source's state to its target's. */
void resolve_edges(allocator *a);

/* fixed.c */
void allocate_fixed(allocator *a, instr *in);

/* spills.c: gives a place in the frame to each spill slot that was used. */
void lay_out_spill_area(allocator *a);

/* For breaking cycles of moves through memory. */
enum { SPARE_SPILL = NO_VREG };

static inline location spill_slot_of(const allocator *a, vreg v) {
    return location_of(AT_SPILL, a->live.values[v].web);
}

static inline location where_is(const allocator *a, vreg v) {
    if (a->machine->vregs.items[v].constant) return location_of(AT_CONSTANT, v);
    return a->values[v].reg == NO_REGISTER ? spill_slot_of(a, v) : location_of(AT_REGISTER, a->values[v].reg);
}

static inline uint8_t *preference_of(const allocator *a, vreg v) {
    return &a->values[a->live.values[v].bundle].preference;
}

/* Those of these registers that need no saving, if there are any; else all. */
static inline uint32_t sparing_callee_saved(const allocator *a, uint32_t registers) {
    return registers & ~a->target.callee_saved ? registers & ~a->target.callee_saved : registers;
}

/* Likewise, but only on a quick path. */
static inline uint32_t without_frame(const allocator *a, uint32_t registers) {
    return a->live.is_quick[a->block->order] ? sparing_callee_saved(a, registers) : registers;
}

/* Settles a new value in its register: stores it if that is the plan, and frees the register if nothing uses it. */
static inline void define(allocator *a, uint32_t reg, vreg v, uint32_t next_use) {
    assign(a, reg, v, true, next_use);
    if (a->values[v].store_at_birth) make_clean(a, reg);
    if (next_use == NEVER) release(a, reg);
}

#endif
