/* Emits calls, tail calls and returns, by the convention of wjit/native.h. */
#include "x64/emit/emitter.h"

static operand saved_place(const emitter *e, uint32_t reg) {
    return in_memory(RSP, (int32_t)e->local_size + 8 * __builtin_popcount(e->saved >> (reg + 1)));
}

static void load_instance(assembler *as, operand from) {
    asm_op(as, X_MOV, 8, INSTANCE, from);
    asm_op(as, X_MOV, 8, MEMORY_BASE, in_memory(INSTANCE, offsetof(wj_instance, memory)));
    asm_op(as, X_MOV, 8, MEMORY_BASE, in_memory(MEMORY_BASE, offsetof(wj_memory, base)));
}

/* Calls, or jumps to, the wj_func in rax. */
static void enter_func(assembler *as, opcode op) {
    asm_op(as, X_MOV, 8, RAX, in_memory(RAX, offsetof(wj_func, function)));
    asm_op(as, op, 4, 0, in_memory(RAX, offsetof(wj_function, entry)));
}

void emit_after_call(emitter *e, const instr *in) {
    set_frame_size(e, whole_frame_size(e) - in->fixed->popped);
    grow_stack(e, (int32_t)in->fixed->popped);
    if (in->op == X_CALL_FOREIGN) load_instance(&e->as, saved_place(e, INSTANCE));
}

static void emit_link_call(emitter *e, const instr *in) {
    assembler *as = &e->as;
    asm_op_immediate(as, X_CMP_TYPE_ID, 4, in_memory(RAX, offsetof(wj_link, key)), 0);
    asm_mark(as, MARK_RELOC, in->immediate, WJ_RELOC_LINK_KEY);
    label call = start_detour(e, in, CC_NOT_EQUAL);
    asm_op(as, X_MOV, 4, RAX, in_memory(RAX, offsetof(wj_link, offset)));
    asm_op(as, X_ADD, 8, RAX, external(WJ_RELOC_LINK_BASE, 0));
    asm_bind(as, call);
    asm_op(as, X_CALL_AT, 4, 0, in_register(RAX));
}

void emit_link_detour(emitter *e, const detour *d) {
    assembler *as = &e->as;
    asm_origin(as, d->instr->origin->offset, d->instr->origin->inlined, WJ_TRAP_NONE);
    asm_op(as, X_MOVD_IN, 8, XMM15, in_register(RAX));
    asm_op_immediate(as, X_MOV_IMM_TO, 4, in_register(RAX), 0);
    asm_mark(as, MARK_RELOC, d->instr->immediate, WJ_RELOC_LINK_KEY);
    asm_op(as, X_MOVD_IN, 4, XMM15 - 1, in_register(RAX));
    asm_op(as, X_MOV, 8, RAX, in_memory(INSTANCE, offsetof(wj_instance, link_stub)));
    asm_jump(as, CC_ALWAYS, d->resume);
}

void emit_call(emitter *e, const instr *in) {
    assembler *as = &e->as;
    if (in->op == X_CALL_FOREIGN) load_instance(as, in_memory(RAX, offsetof(wj_func, instance)));
    if (in->op == X_CALL)
        asm_mark(as, MARK_CALL, in->immediate, false);
    else if (in->op == X_CALL_LINK)
        emit_link_call(e, in);
    else if (in->op == X_FINISH)
        emit_exit(e, in);
    else if (in->op == X_CALL_TRAMPOLINE)
        asm_op(as, X_CALL_AT, 4, 0, in_memory(INSTANCE, in->immediate));
    else
        enter_func(as, X_CALL_AT);
    if (e->landing != WJ_NONE) asm_mark(as, MARK_LANDING, e->landing, 0);
    emit_after_call(e, in);
}

static void copy_word(assembler *as, int32_t to, int32_t from) {
    asm_op(as, X_MOV, 8, RAX, in_memory(RSP, from));
    asm_op(as, X_MOV_TO, 8, RAX, in_memory(RSP, to));
}

/* Leaves the frame, with `bytes` of stack arguments in place of this function's. The first `waiting` bytes are still in
 * the outgoing area. They move a word at a time, since a load that spans two recent stores stalls. */
static void resize_arguments(emitter *e, int32_t bytes, int32_t waiting, bool keeps_rax) {
    assembler *as = &e->as;
    int32_t frame = (int32_t)e->frame_size;
    for (uint32_t set = frame ? e->saved : 0; set;) {
        uint32_t reg = take_register(&set);
        asm_op(as, X_MOV, 8, reg, saved_place(e, reg));
    }
    if (keeps_rax) asm_op(as, X_MOVD_IN, 8, SCRATCH, in_register(RAX));
    set_frame_size(e, WJ_NONE);
    int32_t top = frame + (int32_t)e->machine->incoming_size - bytes;
    copy_word(as, top, frame);
    for (int32_t at = 0; at < waiting; at += 8) copy_word(as, top + 8 + at, at);
    if (keeps_rax) asm_encode(as, &(encoding){.op = X_MOVD_OUT, .size = 8, .result = RAX, .a = SCRATCH});
    asm_op_immediate(as, X_ADD_IMM, 8, in_register(RSP), top);
}

void emit_tail_call(emitter *e, const instr *in) {
    assembler *as = &e->as;
    if (in->fixed->popped == e->machine->incoming_size)
        set_frame(e, false);
    else
        resize_arguments(e, (int32_t)in->fixed->popped, in->displacement, in->op != X_TAIL_CALL);
    if (in->op == X_TAIL_CALL) {
        asm_mark(as, MARK_CALL, in->immediate, true);
        return;
    }
    if (in->op == X_TAIL_CALL_FOREIGN) {
        label is_own = asm_label(as);
        asm_op(as, X_CMP, 8, INSTANCE, in_memory(RAX, offsetof(wj_func, instance)));
        asm_jump(as, CC_EQUAL, is_own);
        asm_op(as, X_JMP_AT, 4, 0, in_memory(INSTANCE, offsetof(wj_instance, tail_stub)));
        asm_bind(as, is_own);
    }
    enter_func(as, X_JMP_AT);
}

void emit_return(emitter *e) {
    uint32_t popped = e->machine->incoming_size;
    if (popped > UINT16_MAX) { /* too many for ret itself */
        resize_arguments(e, 0, 0, true);
        popped = 0;
    } else {
        set_frame(e, false);
    }
    asm_return(&e->as, popped);
}
