/* What the allocator knows in advance: where each value lives, how soon it is needed, and which values belong together.
 * A position is an index in machine.instrs. */
#ifndef OPTIMIZER_LIVENESS_H
#define OPTIMIZER_LIVENESS_H

#include "optimizer/machine/machine.h"

#define NEVER UINT32_MAX

/* A value that is live on entering a block, or one of its parameters. */
typedef struct live_value {
    vreg vreg;
    uint32_t next_use;
    /* The chance that it is used soon, from 0 to 1; and that it is used soon with no call first. */
    float urgency, urgency_before_call;
} live_value;

typedef struct live_set {
    live_value *values; /* the parameters first, in order */
    uint32_t count;
} live_set;

typedef struct value_facts {
    uint32_t block; /* that defines it */
    /* Values joined by edges that are never live at once make a web, named by one of them. They share a spill slot. */
    vreg web;
    /* A web, with the values that feed it through tied operands. They would all like one register. */
    vreg bundle;
    uint32_t first, last; /* of a web: the positions between which its spill slot is in use */
    float call_weight;    /* of a bundle: the calls that it lives across */
    uint8_t preference;   /* of a bundle: a register that an instruction wants it in, or NO_REGISTER */
    bool is_untracked;    /* past the budget: it is in no live set, and crosses blocks in its spill slot */
} value_facts;

/* For each operand of an instruction, the position of its value's next use, or NEVER. Past the end of the block the
 * position is notional: the less likely the use, the further off. */
typedef struct next_uses {
    uint32_t of[ROLE_COUNT];
} next_uses;

typedef struct liveness {
    live_set *live_in;    /* by block */
    value_facts *values;  /* by virtual register */
    next_uses *next_uses; /* by position */
    bool *is_quick;       /* by block: see quick_paths.c */
    bool has_loops;
} liveness;

/* The analyses, in order. */
void find_live_sets(const machine *m, liveness *live);
void find_webs(const machine *m, liveness *live);
void find_next_uses(machine *m, liveness *live);
void find_quick_paths(const machine *m, liveness *live);

/* The virtual registers that an instruction reads, and those that it defines, one at a time. Some are not allocated:
 * see is_allocated. */
static inline uint32_t use_count(const instr *in) { return in->fixed ? in->fixed->uses.count : ROLE_COUNT - A; }

static inline vreg use_at(const instr *in, uint32_t i) {
    return in->fixed ? in->fixed->uses.items[i].vreg : in->vreg[A + i];
}

static inline uint32_t result_count(const instr *in) {
    return in->fixed ? in->fixed->results.count : is_virtual(in->vreg[RESULT]);
}

static inline vreg result_at(const instr *in, uint32_t i) {
    return in->fixed ? in->fixed->results.items[i].vreg : in->vreg[RESULT];
}

static inline bool is_allocated(const machine *m, vreg v) { return is_virtual(v) && !m->vregs.items[v].constant; }

#endif
