/* Asking for values, and adding instructions. */
#include "x64/lower/lower.h"

vreg new_vreg(lowerer *l, value_class class) {
    machine *m = l->machine;
    WJ_PUSH(m->arena, m->vregs, (vreg_info){class, NULL});
    WJ_PUSH(m->arena, l->aliases, NO_VREG);
    return m->vregs.count - 1;
}

static vreg constant_vreg(lowerer *l, const node *constant) {
    vreg v = new_vreg(l, class_of(constant->type));
    l->machine->vregs.items[v].constant = constant;
    return v;
}

vreg value_of(lowerer *l, const node *n) {
    if (is_constant(n)) return constant_vreg(l, n);
    if (l->vregs[n->id] == NO_VREG) l->vregs[n->id] = new_vreg(l, class_of(n->type));
    return l->vregs[n->id];
}

vreg use(lowerer *l, const node *n) {
    if (n->op == WJ_OP_OBJECT_CONST) return lower_anyref(l, n); /* a load costs less than keeping it */
    if (!is_constant(n)) return value_of(l, n);
    return compute(l, class_of(n->type), X_CONSTANT, 0, NO_VREG, from_pool(l, n), 0);
}

vreg use_low(lowerer *l, const node *n) {
    return use(l, n->op == WJ_OP_I32_WRAP_I64 && n->block == l->current->block ? n->args[0] : n);
}

source use_source(lowerer *l, const node *n) {
    if (is_constant(n) && (class_of(n->type) != CLASS_INTEGER || n->imm > UINT32_MAX)) return from_pool(l, n);
    if (can_fuse_global(l, n)) return cell_of(l, n->index);
    if (can_fuse_field(l, n)) return fuse_field(l, n);
    bool is_whole_load =
        is_whole_scalar_load(n) || (n->op == WJ_OP_V128_LOAD && l->cpu.avx); /* SSE would fault on an unaligned one */
    return is_whole_load && can_fuse(l, n) ? fuse(l, n) : from_register(use_low(l, n));
}

vreg integer_constant(lowerer *l, uint64_t bits) { return use(l, graph_constant(l->graph, WJ_I64, bits)); }

source from_pool(lowerer *l, const node *constant) {
    return (source){.kind = SOURCE_CONSTANT, .displacement = (int32_t)constant_vreg(l, constant)};
}

source from_splat(lowerer *l, uint32_t lane_bytes, uint64_t bits) {
    wj_v128 vector;
    for (uint32_t i = 0; i < sizeof vector; i++) vector.u8[i] = (uint8_t)(bits >> 8 * (i % lane_bytes));
    return from_pool(l, graph_vector(l->graph, vector));
}

instr *put(lowerer *l, opcode op, uint32_t size, vreg a, source b) {
    instr in = {.op = op, .size = size, .source = b.kind, .scale = b.scale, .displacement = b.displacement};
    in.traits = traits_of(op, l->cpu);
    in.origin = b.origin ? b.origin : l->current;
    if (!b.origin && !l->wants_all_sites) in.traits |= ORIGIN_IS_HINT;
    in.vreg[A] = a;
    in.vreg[b.kind == SOURCE_REGISTER ? B : BASE] = b.reg;
    in.vreg[INDEX] = b.index;
    WJ_PUSH(l->machine->arena, l->pending, in);
    return &l->pending.items[l->pending.count - 1];
}

void put_immediate(lowerer *l, opcode op, uint32_t size, source b, int32_t immediate) {
    put(l, op, size, NO_VREG, b)->immediate = immediate;
}

vreg compute(lowerer *l, value_class class, opcode op, uint32_t size, vreg a, source b, int32_t immediate) {
    instr *in = put(l, op, size, a, b);
    in->immediate = immediate;
    return in->vreg[RESULT] = new_vreg(l, class);
}

vreg integer_op(lowerer *l, opcode op, uint32_t size, vreg a, vreg b) {
    return compute(l, CLASS_INTEGER, op, size, a, from_register(b), 0);
}

vreg integer_immediate(lowerer *l, opcode op, uint32_t size, vreg a, int32_t immediate) {
    if (OPCODES[op].shape == SHAPE_LOAD)
        return compute(l, CLASS_INTEGER, op, size, NO_VREG, from_register(a), immediate);
    return compute(l, CLASS_INTEGER, op, size, a, (source){0}, immediate);
}

vreg integer_load(lowerer *l, opcode op, uint32_t size, source b) {
    return compute(l, CLASS_INTEGER, op, size, NO_VREG, b, 0);
}

vreg conditional_move(lowerer *l, value_class class, uint32_t size, condition cc, vreg a, source b) {
    vreg result = compute(l, class, class == CLASS_INTEGER ? X_CMOV : X_FLOAT_CMOV, size, a, b, 0);
    l->pending.items[l->pending.count - 1].condition = cc;
    return result;
}

vreg set_bit(lowerer *l, condition cc) {
    instr *in = put(l, X_SET_BIT, 4, NO_VREG, (source){0});
    in->condition = cc;
    return in->vreg[RESULT] = new_vreg(l, CLASS_INTEGER);
}

instr *trap_if(lowerer *l, condition cc, wj_trap cause) {
    instr *in = put(l, X_TRAP_IF, 0, NO_VREG, (source){.origin = l->current});
    in->condition = cc;
    in->immediate = cause;
    return in;
}

fixed_operands *put_fixed(lowerer *l, opcode op, uint32_t size, int32_t immediate, uint32_t clobbers) {
    instr *in = put(l, op, size, NO_VREG, (source){0});
    in->immediate = immediate;
    in->traits &= ~ORIGIN_IS_HINT;
    if (!is_call(in) && !l->wants_all_sites) in->origin = NULL;
    in->fixed = WJ_NEW_ZEROED(l->machine->arena, fixed_operands, 1);
    in->fixed->clobbers = clobbers;
    return in->fixed;
}

void fixed_use(lowerer *l, fixed_operands *fixed, vreg v, location at) {
    if (at.kind == AT_REGISTER) fixed->clobbers |= BIT(at.number);
    WJ_PUSH(l->machine->arena, fixed->uses, (fixed_operand){v, at, 0});
}

vreg fixed_result(lowerer *l, fixed_operands *fixed, vreg v, location at) {
    if (at.kind == AT_REGISTER) fixed->clobbers |= BIT(at.number);
    WJ_PUSH(l->machine->arena, fixed->results, (fixed_operand){v, at, 0});
    return v;
}
