/* Emits the instructions within a block, and expands the pseudo-instructions. */
#include "x64/emit/emitter.h"

static operand source_of(emitter *e, const instr *in) {
    if (in->source == SOURCE_CONSTANT) return operand_at(e, location_of(AT_CONSTANT, in->displacement));
    if (in->source == SOURCE_EXTERNAL) return external((wj_reloc_kind)in->scale, in->displacement);
    if (in->source == SOURCE_REGISTER)
        return in->reg[B] == SPILLED ? operand_at(e, location_of(AT_SPILL, in->vreg[B])) : in_register(in->reg[B]);
    if (in->vreg[BASE] == INCOMING_AREA) return operand_at(e, location_of(AT_INCOMING, in->displacement));
    if (in->vreg[BASE] == FRAME_AREA) return in_memory(RSP, area_offset(e->machine) + in->displacement);
    return (operand){OPERAND_MEMORY, in->reg[BASE], in->reg[INDEX], in->scale, in->displacement, 0};
}

static void pad_trap(emitter *e) {
    if (e->machine->compiler->request->flags & WJ_REQUEST_PAD_TRAPS) asm_nop(&e->as);
}

/* An interrupt or a sample may come at any instruction, so a site starts wherever the inlined call changes. */
static void note_origin(emitter *e, const instr *in) {
    const node *origin = in->origin;
    if (!origin || origin == e->origin) return;
    if (in->traits & ORIGIN_IS_HINT && origin->inlined == e->as.origins.items[e->as.origins.count - 1].inlined) return;
    asm_origin(&e->as, origin->offset, origin->inlined, null_trap_of(origin));
    e->origin = origin;
    if (accesses_memory(origin)) pad_trap(e);
}

/* `trap` is as in a wj_site. */
static void emit_ud2(emitter *e, const instr *in, uint32_t trap) {
    asm_origin(&e->as, in->origin->offset, in->origin->inlined, trap);
    e->origin = NULL;
    pad_trap(e);
    asm_undefined(&e->as);
}

void emit_trap(emitter *e, const instr *in) {
    const instr *comparison = in - 1;
    bool has_address = in->op == X_TRAP_IF && in->immediate == WJ_TRAP_MEMORY_BOUNDS &&
                       in->displacement == (int16_t)in->displacement && in->moves_end == comparison->moves_end;
    emit_ud2(e, in,
             has_address ? wj_site_outside(comparison->reg[A], (int16_t)in->displacement, comparison->reg[BASE])
                         : (uint32_t)in->immediate);
}

label start_detour(emitter *e, const instr *in, condition cc) {
    detour d = {in, asm_label(&e->as), WJ_NONE, e->frame_size};
    asm_jump(&e->as, cc, d.start);
    if (in->op != X_TRAP_IF) d.resume = asm_label(&e->as);
    WJ_PUSH(e->as.arena, e->detours, d);
    return d.resume;
}

/* The conversion gave the least integer: right for a low value, but a NaN wants 0 and a high value the greatest. */
static void emit_saturation_detour(emitter *e, const detour *d) {
    assembler *as = &e->as;
    const instr *in = d->instr;
    label is_number = asm_label(as);
    asm_op(as, X_XORPS, 4, SCRATCH, in_register(SCRATCH));
    asm_op(as, in->op == X_SATURATESS ? X_UCOMISS : X_UCOMISD, 4, in->reg[B], in_register(SCRATCH));
    asm_jump(as, CC_NO_PARITY, is_number);
    asm_move_immediate(as, in->reg[RESULT], 0);
    asm_jump(as, CC_ALWAYS, d->resume);
    asm_bind(as, is_number);
    asm_jump(as, CC_BELOW, d->resume);
    asm_op_immediate(as, X_NOT, in->size, in_register(in->reg[RESULT]), 0);
    asm_jump(as, CC_ALWAYS, d->resume);
}

/* The address is near the memory's end, or past it. Its own register holds the sum for a moment. */
static void emit_bounds_detour(emitter *e, const detour *d) {
    assembler *as = &e->as;
    const instr *in = d->instr;
    operand size = in_memory(in->reg[BASE], offsetof(wj_memory, size));
    label outside = asm_label(as);
    asm_op(as, X_CMP, 8, in->reg[A], size);
    asm_jump(as, CC_ABOVE_EQUAL, outside);
    asm_op_immediate(as, X_ADD_IMM, 8, in_register(in->reg[A]), in->immediate);
    asm_op(as, X_CMP, 8, in->reg[A], size);
    asm_op(as, X_LEA, 8, in->reg[A], in_memory(in->reg[A], -in->immediate));
    asm_jump(as, CC_BELOW_EQUAL, d->resume);
    asm_bind(as, outside);
    emit_ud2(e, in, wj_site_outside(in->reg[A], (int16_t)in->origin->imm, in->reg[BASE]));
}

void emit_detour(emitter *e, const detour *d) {
    asm_bind(&e->as, d->start);
    set_frame_size(e, d->frame_size);
    if (d->instr->op == X_TRAP_IF)
        emit_trap(e, d->instr);
    else if (d->instr->op == X_CALL_LINK)
        emit_link_detour(e, d);
    else if (d->instr->op == X_ALLOCATE || d->instr->op == X_BARRIER || d->instr->op == X_HEADER)
        emit_object_detour(e, d, source_of(e, d->instr));
    else if (d->instr->op == X_CHECK_BOUNDS)
        emit_bounds_detour(e, d);
    else
        emit_saturation_detour(e, d);
}

static void emit_saturation(emitter *e, const instr *in) {
    asm_op(&e->as, in->op == X_SATURATESS ? X_CVTTSS2SI : X_CVTTSD2SI, in->size, in->reg[RESULT], source_of(e, in));
    asm_op_immediate(&e->as, X_CMP_IMM, in->size, in_register(in->reg[RESULT]), 1);
    asm_bind(&e->as, start_detour(e, in, CC_OVERFLOW));
}

/* Shifts by cl work on rax, and wide multiplications and divisions name their second operand. */
static void emit_fixed(emitter *e, const instr *in) {
    if (in->op == X_DIV) asm_move_immediate(&e->as, RDX, 0);
    if (in->op == X_IDIV) asm_extend_rax_to_rdx(&e->as, in->size);
    asm_op(&e->as, in->op, in->size, 0, in_register(in->op >= X_SHL_CL ? RAX : in->fixed->uses.items[1].at.number));
}

static void emit_compare_exchange(emitter *e, const instr *in, uint32_t replacement) {
    asm_op(&e->as, X_CMPXCHG_LOCKED, in->size, replacement, in_memory(RCX, 0));
}

/* A failed exchange leaves in rax what it found, for the next try. rsi is scratch. */
static void emit_fetch_update(emitter *e, const instr *in) {
    assembler *as = &e->as;
    uint32_t size = in->size < 4 ? 4 : in->size;
    label again = asm_label(as);
    asm_op(as, in->size == 1 ? X_MOVZX8 : in->size == 2 ? X_MOVZX16 : X_MOV, size, RAX, in_memory(RCX, 0));
    asm_bind(as, again);
    asm_op(as, X_MOV, size, RSI, in_register(RAX));
    asm_op(as, (opcode)in->immediate, size, RSI, in_register(RDX));
    emit_compare_exchange(e, in, RSI);
    asm_jump(as, CC_NOT_EQUAL, again);
}

/* An addition into a third register needs no copy. */
static bool try_lea(emitter *e, const instr *in) {
    operand sum = in_memory(in->reg[A], in->op == X_ADD_IMM ? in->immediate : 0);
    if (in->reg[A] == SPILLED) return false;
    if (in->op == X_ADD && in->source == SOURCE_REGISTER && in->reg[B] != SPILLED)
        sum.index = in->reg[B];
    else if (in->op == X_SHL_IMM && in->immediate == 1)
        sum.index = in->reg[A];
    else if (in->op != X_ADD_IMM)
        return false;
    asm_op(&e->as, X_LEA, in->size, in->reg[RESULT], sum);
    return true;
}

static void copy_a_to_result(emitter *e, const instr *in) {
    location to = location_of(AT_REGISTER, in->reg[RESULT]);
    location from = in->reg[A] == SPILLED ? location_of(AT_SPILL, in->vreg[A]) : location_of(AT_REGISTER, in->reg[A]);
    if (!is_vector_register(to.number))
        asm_op(&e->as, X_MOV, in->size < 4 ? 4 : in->size, to.number, operand_at(e, from));
    else
        emit_move(e, &(move){to, from, e->machine->vregs.items[in->vreg[A]].class, false});
}

/* Picks the register whose upper lanes a merging instruction keeps, so that it waits for nothing new. */
static uint32_t break_dependence(emitter *e, const instr *in, operand source) {
    bool reads_vector = source.kind == OPERAND_REGISTER && is_vector_register(source.base);
    if (reads_vector && (e->as.avx || source.base == in->reg[RESULT])) return source.base;
    if (e->as.avx) return SCRATCH;
    asm_op(&e->as, X_XORPS, 4, in->reg[RESULT], in_register(in->reg[RESULT]));
    return in->reg[RESULT];
}

static void emit_real(emitter *e, const instr *in) {
    encoding made = {in->op,        in->size,         in->reg[RESULT], in->reg[A],
                     in->condition, source_of(e, in), in->immediate,   in->reg[INDEX]};
    if (is_tied(in) && made.result != made.a) {
        if (try_lea(e, in)) return;
        copy_a_to_result(e, in);
    }
    if (OPCODES[in->op].shape == SHAPE_MERGE) made.a = break_dependence(e, in, made.source);
    if (in->op == X_FLOAT_CMOV) {
        label kept = asm_label(&e->as);
        asm_jump(&e->as, negated(in->condition), kept);
        asm_op(&e->as, X_MOVAPS, 4, made.result, made.source);
        asm_bind(&e->as, kept);
        return;
    }
    asm_encode(&e->as, &made);
    if (in->op == X_CMP_TYPE_ID || in->op == X_MOV_TYPE_ID_TO)
        asm_mark(&e->as, MARK_RELOC, in->immediate, WJ_RELOC_TYPE_ID);
    if (OPCODES[in->op].flags & SETS_ZERO) e->flags_from = in;
}

/* Needs no instruction where a branch asks only for the zero flag, and the value's own instruction has just set it. */
static void compare_with_zero(emitter *e, const instr *in, const instr *flags_from) {
    const instr *reader = in + 1;
    bool only_zero = reader->op == X_BRANCH && (reader->condition == CC_EQUAL || reader->condition == CC_NOT_EQUAL);
    if (only_zero && flags_from && flags_from->reg[RESULT] == in->reg[B] && flags_from->size == in->size) return;
    asm_op(&e->as, X_TEST, in->size, in->reg[B], in_register(in->reg[B]));
}

void emit_instr(emitter *e, const instr *in) {
    const instr *flags_from = e->flags_from;
    e->flags_from = NULL;
    note_origin(e, in);
    switch (in->op) {
    case X_ENTRY: break;
    case X_CONSTANT: {
        move load = {location_of(AT_REGISTER, in->reg[RESULT]), location_of(AT_CONSTANT, in->displacement),
                     e->machine->vregs.items[in->vreg[RESULT]].class, false};
        emit_move(e, &load);
        break;
    }
    case X_SET_BIT:
        asm_encode(&e->as, &(encoding){X_SET, 4, .condition = in->condition, .source = in_register(in->reg[RESULT])});
        asm_op(&e->as, X_MOVZX8, 4, in->reg[RESULT], in_register(in->reg[RESULT]));
        break;
    case X_TRAP_IF: start_detour(e, in, in->condition); break;
    case X_CHECK_BOUNDS:
        asm_op(&e->as, X_CMP, 8, in->reg[A], source_of(e, in));
        asm_bind(&e->as, start_detour(e, in, CC_ABOVE_EQUAL));
        break;
    case X_ALLOCATE:
    case X_BARRIER:
    case X_HEADER: emit_object_instr(e, in, source_of(e, in)); break;
    case X_COMPARE_EXCHANGE: emit_compare_exchange(e, in, RDX); break;
    case X_FETCH_UPDATE: emit_fetch_update(e, in); break;
    case X_SATURATESS:
    case X_SATURATESD: emit_saturation(e, in); break;
    default:
        if (is_call(in))
            emit_call(e, in);
        else if (in->fixed)
            emit_fixed(e, in);
        else if (in->op == X_CMP_IMM && in->immediate == 0 && in->source == SOURCE_REGISTER && in->reg[B] != SPILLED)
            compare_with_zero(e, in, flags_from);
        else
            emit_real(e, in);
    }
}
