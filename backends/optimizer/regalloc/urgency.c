/* How soon each value is needed. Within a block that is the distance to its next use. Across blocks it is an urgency:
 * the chance of reaching a use, by the edges' weights, halved for every HALF_LIFE instructions on the way. The two
 * convert, so the allocator compares values on one scale. Also forms the bundles. */
#include "optimizer/regalloc/liveness.h"

/* Tuned on the benchmark's seven workloads: see "Tuning" in docs/optimizer.md. */
enum { HALF_LIFE = 48, CALL_LENGTH = 12 }; /* instructions */
enum { MANTISSA_BITS = 23, FLOAT_ONE = 127 << MANTISSA_BITS, BITS_PER_INSTRUCTION = (1 << MANTISSA_BITS) / HALF_LIFE };
enum { FARTHEST = 30 * HALF_LIFE };

/* A float's bits are close to linear in its logarithm, which is all the precision that these two need. */
static float urgency_at(uint32_t distance) {
    uint32_t bits = FLOAT_ONE - (distance < FARTHEST ? distance : FARTHEST) * BITS_PER_INSTRUCTION;
    float urgency = 0;
    memcpy(&urgency, &bits, sizeof urgency);
    return urgency;
}

static uint32_t distance_of(float urgency) {
    uint32_t bits = 0;
    memcpy(&bits, &urgency, sizeof bits);
    return bits >= FLOAT_ONE ? 0 : (FLOAT_ONE - bits) / BITS_PER_INSTRUCTION;
}

/* What is known of a value at the end of the block in hand. */
typedef struct outlook {
    float urgency, urgency_before_call;
    uint32_t next_use;
    uint32_t visit; /* the rest is stale unless this is the current visit */
} outlook;

typedef struct scanner {
    machine *machine;
    liveness *live;
    outlook *outlooks; /* by value */
    uint32_t visit;
} scanner;

static void add_outlook(scanner *s, vreg v, const live_value *onward, float probability) {
    outlook *o = &s->outlooks[v];
    if (o->visit != s->visit) *o = (outlook){.visit = s->visit};
    o->urgency += probability * onward->urgency;
    o->urgency_before_call += probability * onward->urgency_before_call;
}

static void look_past_end(scanner *s, const machine_block *b) {
    s->visit++;
    float total = 0;
    for (uint32_t i = 0; i < b->out_count; i++) total += b->out[i].weight;
    for (const machine_edge *e = b->out; e < b->out + b->out_count; e++) {
        const live_set *next = &s->live->live_in[e->to->order];
        float probability = e->weight / total;
        for (uint32_t i = 0; i < next->count; i++)
            add_outlook(s, i < e->to->param_count ? e->args[i] : next->values[i].vreg, &next->values[i], probability);
    }
}

static uint32_t next_use_of(const scanner *s, const machine_block *b, vreg v) {
    const outlook *o = &s->outlooks[v];
    if (o->visit != s->visit) return NEVER;
    return o->next_use ? o->next_use : b->end + distance_of(o->urgency);
}

static void note_use(scanner *s, vreg v, uint32_t at) {
    s->outlooks[v].visit = s->visit;
    s->outlooks[v].next_use = at; /* never 0, which only defines the parameters */
}

static void scan_fixed(scanner *s, const machine_block *b, uint32_t at, fixed_operands *fixed) {
    for (fixed_operand *o = fixed->results.items; o < fixed->results.items + fixed->results.count; o++)
        o->next_use = next_use_of(s, b, o->vreg);
    for (fixed_operand *o = fixed->uses.items; o < fixed->uses.items + fixed->uses.count; o++) {
        o->next_use = next_use_of(s, b, o->vreg);
        if (o->next_use == NEVER && o->at.kind == AT_REGISTER) s->live->values[o->vreg].preference = o->at.number;
    }
    for (uint32_t i = 0; i < fixed->uses.count; i++) note_use(s, fixed->uses.items[i].vreg, at);
}

static void scan_plain(scanner *s, const machine_block *b, uint32_t at, const instr *in) {
    for (int r = RESULT; r < ROLE_COUNT; r++)
        if (is_virtual(in->vreg[r])) s->live->next_uses[at].of[r] = next_use_of(s, b, in->vreg[r]);
    for (int r = A; r < ROLE_COUNT; r++) note_use(s, in->vreg[r], at);
}

static void scan_block(scanner *s, const machine_block *b) {
    look_past_end(s, b);
    uint32_t first_call = b->end;
    uint32_t length = b->end - b->first;
    for (uint32_t at = b->end; at-- > b->first;) {
        const instr *in = &s->machine->instrs.items[at];
        if (in->fixed)
            scan_fixed(s, b, at, in->fixed);
        else
            scan_plain(s, b, at, in);
        if (is_call(in)) {
            first_call = at;
            length += CALL_LENGTH;
        }
    }
    float fading = urgency_at(length);
    const live_set *set = &s->live->live_in[b->order];
    for (live_value *value = set->values; value < set->values + set->count; value++) {
        const outlook *o = &s->outlooks[value->vreg];
        value->next_use = next_use_of(s, b, value->vreg);
        if (value->next_use == NEVER) continue;
        if (o->next_use) {
            value->urgency = urgency_at(o->next_use - b->first);
            value->urgency_before_call = o->next_use <= first_call ? value->urgency : 0;
        } else {
            value->urgency = fading * (o->urgency < 1 ? o->urgency : 1);
            value->urgency_before_call = first_call < b->end ? 0 : fading * o->urgency_before_call;
            if (value->urgency_before_call > value->urgency) value->urgency_before_call = value->urgency;
        }
    }
}

static vreg bundle_of(value_facts *values, vreg v) {
    if (values[v].bundle == NO_VREG) values[v].bundle = v;
    return values[v].bundle;
}

/* Backward, so that a chain of tied instructions all learn where the last one's result should go. */
static void form_bundles(const machine *m, liveness *live) {
    value_facts *values = live->values;
    for (uint32_t at = m->instrs.count; at-- > 0;) {
        const instr *in = &m->instrs.items[at];
        vreg a = in->vreg[A];
        if (!is_virtual(a) || live->next_uses[at].of[A] != NEVER || values[a].bundle != NO_VREG || !is_tied(in))
            continue;
        values[a].bundle = bundle_of(values, in->vreg[RESULT]);
        values[values[a].bundle].call_weight += values[a].call_weight;
    }
    for (vreg v = FIRST_VREG; v < m->vregs.count; v++) {
        value_facts *head = &values[bundle_of(values, v)];
        if (head->preference == NO_REGISTER) head->preference = values[v].preference;
    }
}

void find_next_uses(machine *m, liveness *live) {
    live->next_uses = WJ_NEW(m->arena, next_uses, m->instrs.count);
    scanner s = {m, live, WJ_NEW_ZEROED(m->arena, outlook, m->vregs.count), 0};
    for (int round = live->has_loops ? 2 : 1; round > 0; round--) /* the second round carries uses around loops */
        for (uint32_t i = m->block_count; i-- > 0;) scan_block(&s, &m->blocks[i]);
    form_bundles(m, live);
}
