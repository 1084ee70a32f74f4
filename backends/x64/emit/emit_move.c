/* Emits moves, the prologue and the epilogue. A move changes the flags only if it loads a constant. */
#include "x64/emit/emitter.h"

static operand in_pool(emitter *e, const node *constant) {
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a location is AT_CONSTANT only if it has one. */
    label *known = &e->pool_labels[constant->id];
    if (*known == WJ_NONE) {
        *known = asm_label(&e->as);
        WJ_PUSH(e->as.arena, e->pool, (pooled){constant, *known});
    }
    return at_label(*known, 0);
}

operand operand_at(emitter *e, location at) {
    const machine *m = e->machine;
    switch ((location_kind)at.kind) {
    case AT_REGISTER: return in_register(at.number);
    case AT_SPILL: return in_memory(RSP, (int32_t)(m->outgoing_size + m->spill_offsets[at.number]));
    case AT_OUTGOING: return in_memory(RSP, (int32_t)at.number);
    case AT_INCOMING: return in_memory(RSP, (int32_t)(e->frame_size + sizeof(void *) + at.number));
    default: return in_pool(e, m->vregs.items[at.number].constant);
    }
}

static bool is_filled_with(const emitter *e, const node *constant, uint64_t bits) {
    if (constant->type != WJ_V128) return constant->imm == bits;
    const wj_v128 *vector = &e->machine->graph->vectors.items[constant->index];
    return vector->u64[0] == bits && vector->u64[1] == bits;
}

static void load_register(emitter *e, uint32_t reg, location from, value_class class) {
    assembler *as = &e->as;
    const node *constant = from.kind == AT_CONSTANT ? e->machine->vregs.items[from.number].constant : NULL;
    if (constant && !is_vector_register(reg))
        asm_move_immediate(as, reg, constant->imm);
    else if (constant && (is_filled_with(e, constant, 0) || is_filled_with(e, constant, UINT64_MAX)))
        asm_op(as, is_filled_with(e, constant, 0) ? X_XORPS : X_PCMPEQD, 4, reg, in_register(reg));
    else if (!is_vector_register(reg))
        asm_op(as, X_MOV, 8, reg, operand_at(e, from));
    else if (from.kind == AT_REGISTER)
        asm_op(as, X_MOVAPS, 4, reg, operand_at(e, from));
    else
        asm_op(as, class == CLASS_VECTOR ? X_MOVUPS : X_MOVSD, 4, reg, operand_at(e, from));
}

void emit_move(emitter *e, const move *m) {
    assembler *as = &e->as;
    e->flags_from = NULL;
    if (m->is_swap) {
        asm_op(as, X_XCHG, 8, m->to.number, in_register(m->from.number));
        return;
    }
    if (m->to.kind == AT_REGISTER) {
        load_register(e, m->to.number, m->from, m->class);
        return;
    }
    const node *constant = m->from.kind == AT_CONSTANT ? e->machine->vregs.items[m->from.number].constant : NULL;
    if (constant && m->class != CLASS_VECTOR && fits_int32((int64_t)constant->imm)) {
        asm_op_immediate(as, X_MOV_IMM_TO, 8, operand_at(e, m->to), (int32_t)constant->imm);
        return;
    }
    uint32_t reg = m->from.kind == AT_REGISTER ? m->from.number : SCRATCH;
    if (m->from.kind != AT_REGISTER) load_register(e, SCRATCH, m->from, m->class);
    if (is_vector_register(reg))
        asm_op(as, m->class == CLASS_VECTOR ? X_MOVUPS_TO : X_MOVSD_TO, 4, reg, operand_at(e, m->to));
    else
        asm_op(as, X_MOV_TO, 8, reg, operand_at(e, m->to));
}

void emit_moves(emitter *e, uint32_t first, uint32_t end) {
    for (uint32_t i = first; i < end; i++) emit_move(e, &e->machine->moves.items[i]);
}

void set_frame_size(emitter *e, uint32_t size) {
    if (size != e->frame_size) asm_mark(&e->as, MARK_FRAME_SIZE, size, 0);
    e->frame_size = size;
}

void grow_stack(emitter *e, int32_t bytes) {
    if (bytes == 0) return;
    asm_op_immediate(&e->as, X_ADD_IMM, 8, in_register(RSP), -bytes);
    set_frame_size(e, e->frame_size + bytes);
}

static void probe_stack(emitter *e) { asm_op(&e->as, X_TEST, 4, RAX, in_memory(RSP, -WJ_STACK_HEADROOM)); }

/* The convention has rbx pushed between the return address and rbp, so the pair that a profiler follows is a copy. */
static void link_frame(emitter *e) {
    int32_t link = (int32_t)e->local_size - FRAME_LINK_SIZE;
    asm_op(&e->as, X_MOVSD, 4, SCRATCH, in_memory(RSP, (int32_t)e->frame_size));
    asm_op(&e->as, X_MOVSD_TO, 4, SCRATCH, in_memory(RSP, link + 8));
    asm_op(&e->as, X_MOV_TO, 8, RBP, in_memory(RSP, link));
    asm_op(&e->as, X_LEA, 8, RBP, in_memory(RSP, link));
}

static void emit_prologue(emitter *e) {
    enum { PROBE_INTERVAL = WJ_STACK_GUARD / 4 };
    for (uint32_t set = e->saved; set;) {
        asm_push(&e->as, take_register(&set));
        set_frame_size(e, e->frame_size + 8);
    }
    uint32_t left = e->local_size;
    for (; left > PROBE_INTERVAL; left -= PROBE_INTERVAL) {
        grow_stack(e, PROBE_INTERVAL);
        probe_stack(e);
    }
    grow_stack(e, (int32_t)left);
    if (e->makes_calls || e->local_size > WJ_SMALL_FRAME) probe_stack(e);
    if (keeps_frame_pointer(e->machine->compiler)) link_frame(e);
}

static void emit_epilogue(emitter *e) {
    grow_stack(e, -(int32_t)e->local_size);
    for (uint32_t reg = R15; reg > RAX; reg--) {
        if (!(e->saved & BIT(reg))) continue;
        asm_pop(&e->as, reg);
        set_frame_size(e, e->frame_size - 8);
    }
}

void set_frame(emitter *e, bool wanted) {
    if (e->frame_size == (wanted ? whole_frame_size(e) : 0)) return;
    e->flags_from = NULL;
    if (wanted)
        emit_prologue(e);
    else
        emit_epilogue(e);
}
