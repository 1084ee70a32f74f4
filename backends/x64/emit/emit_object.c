/* Emits allocation, the write barrier and the reading of a header. Each has a short path in line, and a detour that
 * changes no register but its result. */
#include "x64/emit/emitter.h"

wj_trap null_trap_of(const node *origin) {
    if (family_of(origin) != WJ_FAMILY_FIELD) return WJ_TRAP_NONE;
    bool is_array = origin->op == WJ_OP_ARRAY_LEN || is_element_access(origin->op);
    return is_array ? WJ_TRAP_NULL_ARRAY : WJ_TRAP_NULL_STRUCT;
}

void emit_object_instr(emitter *e, const instr *in, operand source) {
    assembler *as = &e->as;
    uint32_t result = in->reg[RESULT];
    if (in->op == X_ALLOCATE) {
        asm_op(as, X_MOV, 8, result, source);
        source.displacement += offsetof(wj_run, end);
        asm_op(as, X_CMP, 8, result, source);
        asm_bind(as, start_detour(e, in, CC_EQUAL));
    } else if (in->op == X_BARRIER) {
        asm_op_immediate(as, X_CMP_IMM, 4, source, 0); /* WJ_WATCHED is the sign */
        asm_bind(as, start_detour(e, in, CC_LESS));
    } else {
        asm_op(as, X_TEST, 8, source.base, source);
        label done = start_detour(e, in, CC_LESS_EQUAL);
        asm_op(as, X_MOV, 4, result, in_memory(source.base, offsetof(wj_object, header)));
        asm_bind(as, done);
    }
}

static void call_stub(emitter *e, const instr *in, uint32_t operand_register, size_t stub) {
    asm_origin(&e->as, in->origin->offset, in->origin->inlined, WJ_TRAP_NONE);
    asm_op(&e->as, X_MOVD_IN, 8, SCRATCH, in_register(operand_register));
    asm_op(&e->as, X_CALL_AT, 4, 0, in_memory(INSTANCE, (int32_t)stub));
}

/* The flags still tell null from an i31. */
static void emit_missing_header(emitter *e, const detour *d) {
    operand result = in_register(d->instr->reg[RESULT]);
    if ((uint32_t)d->instr->immediate != WJ_NONE) {
        asm_op_immediate(&e->as, X_MOV_TYPE_ID_TO, 4, result, 0);
        asm_mark(&e->as, MARK_RELOC, d->instr->immediate, WJ_RELOC_TYPE_ID);
        asm_jump(&e->as, CC_EQUAL, d->resume);
    }
    asm_move_immediate(&e->as, result.base, 0);
}

void emit_object_detour(emitter *e, const detour *d, operand source) {
    const instr *in = d->instr;
    if (in->op == X_ALLOCATE) {
        asm_move_immediate(&e->as, in->reg[RESULT], in->immediate);
        call_stub(e, in, in->reg[RESULT], offsetof(wj_instance, refill_stub));
        asm_op(&e->as, X_MOV, 8, in->reg[RESULT], source);
    } else if (in->op == X_BARRIER) {
        call_stub(e, in, source.base, offsetof(wj_instance, barrier_stub));
    } else {
        emit_missing_header(e, d);
    }
    asm_jump(&e->as, CC_ALWAYS, d->resume);
}
