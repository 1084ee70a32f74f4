/* Emits exits and loop entries, as wjit/native.h describes them. */
#include "x64/emit/emitter.h"

static void add_value(emitter *e, uint32_t home, wj_exit_source source, uint32_t where) {
    WJ_PUSH(e->as.arena, e->exit_values, (wj_exit_value){(uint16_t)home, source, where});
}

static void add_constant(emitter *e, uint32_t home, uint64_t bits) {
    add_value(e, home, WJ_FROM_CONSTANT, (uint32_t)bits);
    if (bits >> 32) add_value(e, home, WJ_FROM_HIGH_CONSTANT, bits >> 32);
}

static void describe_value(emitter *e, uint32_t home, const fixed_operand *use) {
    const vreg_info *value = &e->machine->vregs.items[use->vreg];
    for (uint32_t half = 0; half < (value->class == CLASS_VECTOR ? 2U : 1U); half++) {
        if (use->at.kind == AT_REGISTER)
            add_value(e, home + half, half ? WJ_FROM_UPPER_HALF : WJ_FROM_REGISTER, use->at.number);
        else if (use->at.kind != AT_CONSTANT)
            add_value(e, home + half, WJ_FROM_STACK, operand_at(e, use->at).displacement + half * sizeof(wj_slot));
        else if (value->class == CLASS_VECTOR)
            add_constant(e, home + half, e->machine->graph->vectors.items[value->constant->index].u64[half]);
        else
            add_constant(e, home, value->constant->imm);
    }
}

void emit_exit(emitter *e, const instr *in) {
    const graph_exit *to = &e->machine->graph->exits.items[in->immediate];
    wj_exit exit = {
        .function = to->ir->function, .block = to->block, .site = to->site, .first_value = e->exit_values.count};
    for (uint32_t i = 0; i < in->fixed->uses.count; i++)
        describe_value(e, to->ir->homes[to->values[i]], &in->fixed->uses.items[i]);
    exit.value_count = (uint16_t)(e->exit_values.count - exit.first_value);
    exit.flags = (in->op == X_FINISH ? WJ_EXIT_RETURNS : 0) | (to->is_counted ? WJ_EXIT_COUNTED : 0);
    asm_op(&e->as, X_CALL_AT, 4, 0, in_memory(INSTANCE, offsetof(wj_instance, leave_stub)));
    asm_mark(&e->as, MARK_EXIT, e->as.exits.count, 0);
    WJ_PUSH(e->as.arena, e->as.exits, exit);
}

/* The entry block takes its frame in rax. */
label emit_call_entry(emitter *e) {
    label body = asm_label(&e->as);
    asm_move_immediate(&e->as, RAX, 0);
    asm_bind(&e->as, body);
    return body;
}

label emit_loop_entry(emitter *e, label body) {
    label entry = asm_label(&e->as);
    asm_bind(&e->as, entry);
    set_frame_size(e, 0);
    asm_origin(&e->as, e->machine->graph->source->insts[0].offset, WJ_NONE, WJ_TRAP_NONE);
    asm_op(&e->as, X_MOV, 8, RAX, in_register(RDI));
    asm_jump(&e->as, CC_ALWAYS, body);
    return entry;
}
