/* Shrink-wrapping: paths that call nothing, spill nothing and use no callee-saved register run without a frame. The
 * prologue goes on the edges into the part that needs it, and the epilogue on the edges out of it, or at a return.
 * Every block between two needs has the frame too, so nothing that is spilled or saved is lost on the way. */
#include "optimizer/machine/layout.h"

enum { MOST_CROSSINGS = 16 }; /* edges that make or remove the frame, since each has its own copy of that code */

/* Tuned on the benchmark's seven workloads: see "Tuning" in docs/optimizer.md. */
static const float LEAST_SAVING = 0.15F; /* the share of calls that must get by without a frame */

static bool is_callee_saved(const machine *m, uint32_t reg) { return m->target->callee_saved & BIT(reg); }

static bool location_needs_frame(const machine *m, location at) {
    return at.kind == AT_REGISTER ? is_callee_saved(m, at.number) : at.kind == AT_SPILL || at.kind == AT_OUTGOING;
}

static bool moves_need_frame(const machine *m, uint32_t first, uint32_t end) {
    for (uint32_t i = first; i < end; i++)
        if (location_needs_frame(m, m->moves.items[i].to) || location_needs_frame(m, m->moves.items[i].from))
            return true;
    return false;
}

bool edge_needs_frame(const machine *m, const machine_edge *e) {
    return moves_need_frame(m, e->first_move, e->moves_end);
}

static bool block_needs_frame(const machine *m, const machine_block *b) {
    for (const instr *in = m->instrs.items + b->first; in < m->instrs.items + b->end; in++) {
        if (is_call(in) || in->vreg[BASE] == FRAME_AREA) return true;
        for (uint32_t i = 0; in->fixed && in->fixed->takes_any_place && i < in->fixed->uses.count; i++)
            if (location_needs_frame(m, in->fixed->uses.items[i].at)) return true;
        for (int r = 0; r < ROLE_COUNT; r++)
            if (is_virtual(in->vreg[r]) && (in->reg[r] == SPILLED || is_callee_saved(m, in->reg[r]))) return true;
    }
    return moves_need_frame(m, b->first_move, m->instrs.items[b->end - 1].moves_end);
}

/* Extends a set of blocks to all that it reaches, along or against the edges. With `barriers`, it enters none of
 * those, and takes no edge that needs the frame. */
static void spread(const machine *m, bool *set, bool forward, const bool *barriers) {
    uint32_t *pending = WJ_NEW(m->arena, uint32_t, m->block_count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < m->block_count; i++)
        if (set[i]) pending[count++] = i;
    while (count > 0) {
        const machine_block *b = &m->blocks[pending[--count]];
        for (uint32_t i = 0; i < (forward ? b->out_count : b->in_count); i++) {
            uint32_t next = forward ? b->out[i].to->order : b->in[i]->from->order;
            if (set[next] || (barriers && (barriers[next] || edge_needs_frame(m, &b->out[i])))) continue;
            set[next] = true;
            pending[count++] = next;
        }
    }
}

/* The frame must last from any need of it to any later one. After the last it stays, unless the block is also on a
 * path that never had one. */
static void wrap_needs(const machine *m, bool *framed) {
    bool *after = WJ_NEW_ZEROED(m->arena, bool, m->block_count);
    bool *before = WJ_NEW_ZEROED(m->arena, bool, m->block_count);
    bool *early = WJ_NEW_ZEROED(m->arena, bool, m->block_count);
    for (const machine_block *b = m->blocks; b < m->blocks + m->block_count; b++) {
        if (block_needs_frame(m, b)) after[b->order] = before[b->order] = true;
        for (const machine_edge *e = b->out; e < b->out + b->out_count; e++)
            if (edge_needs_frame(m, e)) after[e->to->order] = before[b->order] = true;
    }
    spread(m, after, true, NULL);
    spread(m, before, false, NULL);
    for (uint32_t i = 0; i < m->block_count; i++) framed[i] = after[i] && before[i];
    early[0] = true;
    spread(m, early, true, framed);
    for (uint32_t i = 0; i < m->block_count; i++) framed[i] |= !early[i];
}

static bool is_worth_wrapping(const machine *m, const bool *framed) {
    uint32_t crossings = 0;
    float made = 0;
    for (const machine_block *b = m->blocks; b < m->blocks + m->block_count; b++) {
        for (const machine_edge *e = b->out; e < b->out + b->out_count; e++) {
            bool during = framed[e->to->order] || edge_needs_frame(m, e);
            crossings += framed[b->order] != framed[e->to->order] || framed[b->order] != during;
            made += !framed[b->order] && during ? e->weight : 0;
        }
    }
    return crossings <= MOST_CROSSINGS && made <= 1 - LEAST_SAVING;
}

bool *place_frame(const machine *m) {
    bool *framed = WJ_NEW(m->arena, bool, m->block_count);
    if (!block_needs_frame(m, &m->blocks[0]) && !keeps_frame_pointer(m->compiler)) {
        wrap_needs(m, framed);
        if (is_worth_wrapping(m, framed)) return framed;
    }
    for (uint32_t i = 0; i < m->block_count; i++) framed[i] = true;
    return framed;
}
