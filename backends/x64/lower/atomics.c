/* Atomics. x86-64 keeps loads and stores in order, but for a load that follows a store. So with each atomic store and
 * update a locked instruction, an atomic load can be a plain one. The core does the waiting and the waking. */
#include <wjit/atomics.h>

#include "x64/lower/lower.h"

void lower_alignment_check(lowerer *l, const node *n) {
    if (bytes_of(n) <= 1) return;
    uint32_t mask = bytes_of(n) - 1, offset = n->imm & mask;
    if (offset == 0 && (possible_bits(n->args[0]) & mask) == 0) return;
    vreg address = use_low(l, n->args[0]);
    if (offset) address = integer_load(l, X_LEA, 4, from_memory(address, offset));
    put_immediate(l, X_TEST_IMM, 1, from_register(address), (int32_t)mask);
    trap_if(l, CC_NOT_EQUAL, WJ_TRAP_UNALIGNED_ATOMIC);
}

static vreg zero_extend(lowerer *l, uint32_t bytes, source from) {
    return integer_load(l, bytes == 1 ? X_MOVZX8 : bytes == 2 ? X_MOVZX16 : X_MOV, bytes == 8 ? 8 : 4, from);
}

/* An instruction on one or two bytes leaves the rest of its register alone, as a cmpxchg that succeeds does on four. */
static vreg as_result(lowerer *l, const node *n, vreg old) {
    return bytes_of(n) == 8 || l->vregs[n->id] == NO_VREG ? old : zero_extend(l, bytes_of(n), from_register(old));
}

static vreg exchange(lowerer *l, const node *n, opcode op, vreg value) {
    return as_result(l, n, compute(l, CLASS_INTEGER, op, bytes_of(n), value, address_of(l, n), 0));
}

/* For the two pseudo-instructions around cmpxchg, whose registers are fixed. */
static vreg exchange_if_same(lowerer *l, const node *n, opcode op, opcode update) {
    vreg address = integer_load(l, X_LEA, 8, address_of(l, n));
    fixed_operands *fixed = put_fixed(l, op, bytes_of(n), (int32_t)update, op == X_FETCH_UPDATE ? BIT(RSI) : 0);
    l->pending.items[l->pending.count - 1].origin = n;
    fixed_use(l, fixed, address, at_register(RCX));
    fixed_use(l, fixed, value_of(l, n->args[n->arg_count - 1]), at_register(RDX));
    if (op == X_COMPARE_EXCHANGE) fixed_use(l, fixed, value_of(l, n->args[1]), at_register(RAX));
    return as_result(l, n, fixed_result(l, fixed, new_vreg(l, CLASS_INTEGER), at_register(RAX)));
}

/* `op` is one of X_ADD to X_XOR. Only an addition has an instruction that also gives the old value. */
static vreg update(lowerer *l, const node *n, opcode op) {
    bool is_used = l->vregs[n->id] != NO_VREG;
    if (is_used && op != X_ADD && op != X_SUB) return exchange_if_same(l, n, X_FETCH_UPDATE, op);
    vreg value = use_low(l, n->args[1]);
    if (is_used) return exchange(l, n, X_XADD_LOCKED, op == X_SUB ? integer_immediate(l, X_NEG, 8, value, 0) : value);
    put(l, op - X_ADD + X_ADD_LOCKED, bytes_of(n), value, address_of(l, n));
    return NO_VREG;
}

vreg lower_atomic(lowerer *l, const node *n) {
    switch (wj_atomic_action_of(n->op)) {
    case WJ_ATOMIC_LOAD: return zero_extend(l, bytes_of(n), address_of(l, n));
    case WJ_ATOMIC_STORE:
    case WJ_ATOMIC_EXCHANGE: return exchange(l, n, X_XCHG_LOCKED, use_low(l, n->args[1]));
    case WJ_ATOMIC_ADD: return update(l, n, X_ADD);
    case WJ_ATOMIC_SUB: return update(l, n, X_SUB);
    case WJ_ATOMIC_AND: return update(l, n, X_AND);
    case WJ_ATOMIC_OR: return update(l, n, X_OR);
    case WJ_ATOMIC_XOR: return update(l, n, X_XOR);
    case WJ_ATOMIC_COMPARE_EXCHANGE: return exchange_if_same(l, n, X_COMPARE_EXCHANGE, X_MOV);
    case WJ_ATOMIC_NOTIFY:
    case WJ_ATOMIC_WAIT: return lower_runtime(l, n);
    case WJ_ATOMIC_FENCE: break;
    }
    /* Any locked instruction is a fence, and a faster one than mfence. This one changes nothing. */
    put(l, X_OR_LOCKED, 4, integer_constant(l, 0), from_memory(RSP, 0));
    return NO_VREG;
}
