/* Emits a function piece by piece, then its detours, jump tables and constants, and hands it to the core. A piece's
 * label has the piece's own number. */
#include "x64/emit/emitter.h"

/* Tuned on the benchmark's seven workloads: see "Tuning" in docs/optimizer.md. */
enum { QUICK_ALIGNMENT = 16 }; /* there is so much of such code that its density matters most */
enum { MOST_COPIED = 10 };     /* instructions that may be emitted again in place of a jump to them */
enum { MOST_COPIED_DISPATCH = 20, MOST_COPIES = 5 }; /* likewise, with one more for each piece; and pieces */
static const float LEAST_DISPATCH_SHARE = 0.002F;    /* of a dispatch, that the jump brings */
static const float LEAST_COPIED_WEIGHT = 0.1F;       /* of that jump */

static void plan_frame(emitter *e) {
    const machine *m = e->machine;
    for (uint32_t i = 0; i < m->instrs.count && !e->makes_calls; i++) e->makes_calls = is_call(&m->instrs.items[i]);
    bool is_aligned = e->makes_calls || m->spill_size > 0; /* for spilled vectors */
    e->saved = (m->used_registers & CALLEE_SAVED) | (m->changes_instance ? BIT(INSTANCE) : 0);
    e->local_size = area_offset(m) + m->area_size;
    if (keeps_frame_pointer(m->compiler)) {
        e->saved |= BIT(RBP);
        e->local_size += FRAME_LINK_SIZE;
    }
    if (is_aligned && whole_frame_size(e) % 16 == 0) e->local_size += 8;
}

static void emit_conditional_jump(assembler *as, condition cc, label target) {
    if (cc == CC_FLOAT_NOT_EQUAL) {
        asm_jump(as, CC_NOT_EQUAL, target);
        asm_jump(as, CC_PARITY, target);
    } else if (cc == CC_FLOAT_EQUAL) {
        label unordered = asm_label(as);
        asm_jump(as, CC_PARITY, unordered);
        asm_jump(as, CC_EQUAL, target);
        asm_bind(as, unordered);
    } else {
        asm_jump(as, cc, target);
    }
}

/* Jumps to one side, and returns the other: the one that comes next, or else the lighter. In a copy it is
 * the heavier, which may be copied next. */
static uint32_t emit_branch(emitter *e, const piece *p, condition cc, uint32_t next, bool is_copy) {
    const machine_edge *out = p->block->out;
    bool stays_on_true = p->targets[0] == next || (p->targets[1] != next && (out[0].weight < out[1].weight) != is_copy);
    emit_conditional_jump(&e->as, stays_on_true ? negated(cc) : cc, p->targets[stays_on_true]);
    return p->targets[!stays_on_true];
}

/* A table holds each target's distance from the table. */
static void emit_switch(emitter *e, const piece *p, const instr *in) {
    assembler *as = &e->as;
    const block *source = p->block->source;
    label *table = &e->table_labels[p->block->order];
    if (*table == WJ_NONE) *table = asm_label(as);
    uint32_t scratch = in->reg[RESULT];
    if (in->immediate) {
        asm_op_immediate(as, X_CMP_IMM, 4, in_register(in->reg[A]), (int32_t)source->case_count - 1);
        asm_jump(as, CC_ABOVE_EQUAL, p->targets[source->cases[source->case_count - 1]]);
    }
    asm_op(as, X_LEA, 8, scratch, at_label(*table, 0));
    asm_op(as, X_ADD, 8, scratch, (operand){OPERAND_MEMORY, scratch, in->reg[A], 3, 0, 0});
    asm_op(as, X_JMP_AT, 4, 0, in_register(scratch));
}

static uint32_t emit_edge(emitter *e, const piece *p) {
    if (is_landing(p->edge)) emit_after_call(e, &e->machine->instrs.items[p->edge->from->end - 2]);
    if (edge_needs_frame(e->machine, p->edge)) set_frame(e, true);
    emit_moves(e, p->edge->first_move, p->edge->moves_end);
    set_frame(e, e->layout.pieces.items[p->targets[0]].has_frame);
    return p->targets[0];
}

/* Returns the piece that control should fall into, or WJ_NONE. */
static uint32_t emit_piece(emitter *e, const piece *p, uint32_t next, bool is_copy) {
    if (!p->block) return emit_edge(e, p);
    const instr *in = &e->machine->instrs.items[p->block->first];
    const instr *end = &e->machine->instrs.items[p->block->end - 1];
    emit_moves(e, p->block->first_move, in->moves_end);
    for (; in != end; in++) {
        e->landing = in[1].op == X_CATCH ? p->targets[1] : WJ_NONE;
        emit_instr(e, in);
        emit_moves(e, in->moves_end, in[1].moves_end);
    }
    e->flags_from = NULL;
    switch (end->op) {
    case X_JUMP: return emit_edge(e, p);
    case X_BRANCH: return emit_branch(e, p, end->condition, next, is_copy);
    case X_SWITCH: emit_switch(e, p, end); return WJ_NONE;
    case X_CATCH: return p->targets[0];
    case X_RETURN: emit_return(e); return WJ_NONE;
    case X_LEAVE:
        emit_exit(e, end);
        asm_undefined(&e->as); /* keeps the return address in this piece, whose frame it has */
        return WJ_NONE;
    case X_TRAP: emit_trap(e, end); return WJ_NONE;
    default: emit_tail_call(e, end); return WJ_NONE;
    }
}

static uint32_t length_of(const emitter *e, const piece *p) {
    if (!p->block) return p->edge->moves_end - p->edge->first_move;
    return p->block->end - p->block->first + e->machine->instrs.items[p->block->end - 1].moves_end -
           p->block->first_move;
}

static opcode ending_of(const emitter *e, const piece *p) {
    return p->block ? e->machine->instrs.items[p->block->end - 1].op : X_JUMP;
}

/* Whether a few instructions lead from here, by the heavier way at each branch, to a jump through a table. */
static bool leads_to_table(const emitter *e, const piece *p) {
    for (uint32_t length = 0; (length += length_of(e, p) + 1) <= MOST_COPIED_DISPATCH;) {
        opcode end = ending_of(e, p);
        if (end != X_JUMP && end != X_BRANCH) return end == X_SWITCH;
        p = &e->layout.pieces.items[p->targets[end == X_BRANCH && p->block->out[0].weight >= p->block->out[1].weight
                                                   ? 0
                                                   : end == X_BRANCH]];
    }
    return false;
}

/* Tail duplication. It pays for a dispatch, where each copy is also predicted on its own; and for a short piece that
 * ends the function, or that can then fall into the next. */
static bool is_worth_copying(const emitter *e, const piece *from, const piece *p, uint32_t next) {
    if (from->weight < LEAST_COPIED_WEIGHT) return false;
    if (e->machine->compiler->is_thorough && from->weight >= p->weight * LEAST_DISPATCH_SHARE && leads_to_table(e, p))
        return true;
    if (!p->block || from->target_count != 1 || length_of(e, p) > MOST_COPIED) return false;
    if (ending_of(e, p) == X_BRANCH) return p->targets[0] == next || p->targets[1] == next;
    return ending_of(e, p) == X_RETURN || ending_of(e, p) == X_SWITCH;
}

static label end_label(emitter *e, uint32_t piece_index) {
    if (e->end_labels[piece_index] == WJ_NONE) e->end_labels[piece_index] = asm_label(&e->as);
    return e->end_labels[piece_index];
}

static void emit_pieces(emitter *e) {
    const piece *pieces = e->layout.pieces.items;
    const uint32_t *order = e->layout.order.items;
    for (uint32_t i = 0; i < e->layout.order.count; i++) {
        const piece *p = &pieces[order[i]];
        uint32_t next = i + 1 < e->layout.order.count ? order[i + 1] : WJ_NONE;
        if (p->is_loop_top)
            asm_bind_loop(&e->as, order[i], end_label(e, p->loop_bottom));
        else
            asm_bind(&e->as, order[i]);
        if (i == 0)
            set_frame(e, p->has_frame);
        else
            set_frame_size(e, p->has_frame ? whole_frame_size(e) : 0);
        uint32_t onward = emit_piece(e, p, next, false);
        for (int copies = 0; onward != WJ_NONE && onward != next && copies < MOST_COPIES &&
                             is_worth_copying(e, p, &pieces[onward], next);
             copies++)
            onward = emit_piece(e, &pieces[onward], next, true);
        if (onward != WJ_NONE && onward != next) asm_jump(&e->as, CC_ALWAYS, onward);
        if (e->end_labels[order[i]] != WJ_NONE) asm_bind(&e->as, e->end_labels[order[i]]);
    }
}

static void emit_tables(emitter *e) {
    for (uint32_t i = 0; i < e->machine->block_count; i++) {
        if (e->table_labels[i] == WJ_NONE) continue;
        const piece *p = &e->layout.pieces.items[i];
        const block *source = p->block->source;
        asm_mark(&e->as, MARK_ALIGN, sizeof(uint64_t), sizeof(uint64_t));
        asm_bind(&e->as, e->table_labels[i]);
        for (uint32_t k = 0; k + 1 < source->case_count; k++)
            asm_mark(&e->as, MARK_TABLE_ENTRY, p->targets[source->cases[k]], 0);
    }
}

static void emit_pool(emitter *e) {
    for (const pooled *entry = e->pool.items; entry < e->pool.items + e->pool.count; entry++) {
        const node *constant = entry->constant;
        bool is_vector = constant->type == WJ_V128;
        uint32_t size = is_vector ? sizeof(wj_v128) : sizeof constant->imm;
        asm_mark(&e->as, MARK_ALIGN, size, size);
        asm_bind(&e->as, entry->label);
        asm_data(&e->as, is_vector ? (const void *)&e->machine->graph->vectors.items[constant->index] : &constant->imm,
                 size);
    }
}

bool emit(const machine *m, cpu_features cpu) {
    compiler *c = m->compiler;
    emitter e = {.machine = m, .as = {.arena = m->arena, .avx = cpu.avx}, .layout = lay_out(m)};
    e.pool_labels = WJ_NEW_NONE(m->arena, label, m->graph->node_count);
    e.table_labels = WJ_NEW_NONE(m->arena, label, m->block_count);
    e.end_labels = WJ_NEW_NONE(m->arena, label, e.layout.pieces.count);
    WJ_RESERVE(m->arena, e.as.bytes, 6 * (size_t)m->instrs.count);
    WJ_RESERVE(m->arena, e.as.marks, m->instrs.count);
    for (uint32_t i = 0; i < e.layout.pieces.count; i++) asm_label(&e.as);
    plan_frame(&e);
    asm_origin(&e.as, m->graph->source->insts[0].offset, WJ_NONE, WJ_TRAP_NONE);
    const graph *g = m->graph;
    label body = g->entries.count > 0 ? emit_call_entry(&e) : WJ_NONE;
    emit_pieces(&e);
    for (uint32_t i = 0; i < e.detours.count; i++) emit_detour(&e, &e.detours.items[i]);
    label resume = body != WJ_NONE ? emit_loop_entry(&e, body) : WJ_NONE;
    label data = asm_label(&e.as);
    asm_bind(&e.as, data);
    emit_tables(&e);
    emit_pool(&e);

    wj_machine_code code;
    asm_finish(&e.as, &code);
    code.saved_registers = e.saved;
    code.exit_values = e.exit_values.items;
    code.exit_value_count = e.exit_values.count;
    code.loops = g->entries.items;
    code.loop_count = g->entries.count;
    code.resume_offset = resume != WJ_NONE ? e.as.labels.items[resume] : 0;
    code.only_loops = g->only_loops;
    code.alignment = e.as.has_loops || c->is_thorough ? 0 : QUICK_ALIGNMENT;
    code.inlined = m->graph->inlined.items;
    code.inlined_count = m->graph->inlined.count;
    code.data_bytes = code.byte_count - e.as.labels.items[data];
    if (c->request->flags & WJ_REQUEST_DUMP_ASM) dump_machine_code(c->request, &code);
    return c->request->host->publish(c->request, &code);
}
