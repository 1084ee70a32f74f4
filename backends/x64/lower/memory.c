/* Scalar loads and stores, and addresses. An address is the memory's base, plus an operand, plus the offset, in 64
 * bits. */
#include "x64/lower/lower.h"

enum { LARGEST_DISPLACEMENT = INT32_MAX - sizeof(wj_v128) };

static source add_offset(lowerer *l, vreg address, uint64_t offset) {
    if (offset <= LARGEST_DISPLACEMENT) return from_indexed(NO_VREG, address, 0, (int32_t)offset);
    return from_indexed(NO_VREG, integer_op(l, X_ADD, 8, integer_constant(l, offset), address), 0, 0);
}

/* i32 arithmetic wraps and an address does not, so arithmetic joins the address only where it is known not to wrap. */
static source narrow_address(lowerer *l, const node *access) {
    const node *x = access->args[0];
    uint64_t offset = access->imm;
    if (access->proofs & DIFFERENCE_FITS && x->op == WJ_OP_I32_ADD && is_constant(x->args[1]))
        return from_indexed(NO_VREG, use(l, x->args[0]), 0, (int32_t)(offset + x->args[1]->imm));
    if (is_constant(x) && x->imm + offset <= LARGEST_DISPLACEMENT) return from_memory(NO_VREG, x->imm + offset);
    bool is_scaled = x->op == WJ_OP_I32_SHL && is_constant(x->args[1]) && x->args[1]->imm <= 3 &&
                     offset <= LARGEST_DISPLACEMENT && access->proofs & SHIFT_KEEPS_BITS;
    if (is_scaled) return from_indexed(NO_VREG, use(l, x->args[0]), x->args[1]->imm, (int32_t)offset);
    return add_offset(l, use(l, x), offset);
}

source address_of(lowerer *l, const node *access) {
    const node *x = access->args[0];
    source at = x->type == WJ_I32 ? narrow_address(l, access) : add_offset(l, use(l, x), access->imm);
    at.reg = held_base(l, access);
    at.origin = access;
    return at;
}

/* The load moves past nothing that writes or may trap, so the same instruction traps first in every tier. A
 * comparison may be lowered more than once, and must not read twice what another thread may change in between. */
bool can_fuse(const lowerer *l, const node *load) {
    return is_load(load) && !is_shared(l->module, load) && can_absorb(l, load) &&
           l->epoch[load->id] + 1 == l->epoch[l->current->id];
}

source fuse(lowerer *l, const node *load) {
    l->is_fused[load->id] = true;
    return address_of(l, load);
}

vreg load_whole(lowerer *l, wj_type type, source from) {
    if (class_of(type) == CLASS_INTEGER) return integer_load(l, X_MOV, size_of(type), from);
    return compute(l, class_of(type), type == WJ_V128 ? X_MOVUPS : X_MOVSS + (type == WJ_F64), 4, NO_VREG, from, 0);
}

void store_bytes(lowerer *l, const node *value, uint32_t bytes, source to) {
    if (is_constant(value) && bytes <= 8 && (bytes < 8 || fits_int32((int64_t)value->imm))) {
        put_immediate(l, X_MOV_IMM_TO, bytes, to, (int32_t)value->imm);
    } else if (class_of(value->type) == CLASS_INTEGER) {
        put(l, X_MOV_TO, bytes, use_low(l, value), to);
    } else {
        put(l, bytes == 16 ? X_MOVUPS_TO : X_MOVSS_TO + (bytes == 8), 4, use(l, value), to);
    }
}

void store_whole(lowerer *l, const node *value, source to) {
    store_bytes(l, value, value->type == WJ_V128 ? sizeof(wj_v128) : size_of(value->type), to);
}

static bool is_loaded_from(const lowerer *l, const node *load, const node *store) {
    return can_fuse(l, load) && load->args[0] == store->args[0] && load->imm == store->imm &&
           load->index == store->index && bytes_of(load) == bytes_of(store);
}

/* One of X_ADD to X_XOR, or OPCODE_COUNT. */
static opcode updating_opcode(const node *n) {
    switch (narrow_op(n->op)) {
    case WJ_OP_I32_ADD: return X_ADD;
    case WJ_OP_I32_SUB: return X_SUB;
    case WJ_OP_I32_AND: return X_AND;
    case WJ_OP_I32_OR: return X_OR;
    case WJ_OP_I32_XOR: return X_XOR;
    default: return OPCODE_COUNT;
    }
}

/* Makes one instruction of a load, an operation and a store to the same place. */
static bool try_update(lowerer *l, const node *n, uint32_t bytes) {
    const node *value = n->args[1];
    opcode op = updating_opcode(value);
    if (op == OPCODE_COUNT || !can_absorb(l, value)) return false;
    int side = op != X_SUB && is_loaded_from(l, value->args[1], n);
    if (!is_loaded_from(l, value->args[side], n)) return false;
    const node *other = value->args[1 - side];
    source at = fuse(l, value->args[side]);
    if (is_immediate(other))
        put_immediate(l, op - X_ADD + X_ADD_IMM_TO, bytes, at, (int32_t)other->imm);
    else
        put(l, op - X_ADD + X_ADD_TO, bytes, use_low(l, other), at);
    return true;
}

vreg lower_store(lowerer *l, const node *n) {
    if (!try_update(l, n, bytes_of(n))) store_bytes(l, n->args[1], bytes_of(n), address_of(l, n));
    return NO_VREG;
}

vreg lower_load(lowerer *l, const node *n) {
    source from = address_of(l, n);
    switch (n->op) {
    case WJ_OP_I32_LOAD:
    case WJ_OP_I64_LOAD:
    case WJ_OP_F32_LOAD:
    case WJ_OP_F64_LOAD: return load_whole(l, n->type, from);
    case WJ_OP_I32_LOAD8_S:
    case WJ_OP_I64_LOAD8_S: return integer_load(l, X_MOVSX8, size_of(n->type), from);
    case WJ_OP_I32_LOAD16_S:
    case WJ_OP_I64_LOAD16_S: return integer_load(l, X_MOVSX16, size_of(n->type), from);
    case WJ_OP_I64_LOAD32_S: return integer_load(l, X_MOVSX32, 8, from);
    case WJ_OP_I32_LOAD8_U:
    case WJ_OP_I64_LOAD8_U: return integer_load(l, X_MOVZX8, 4, from);
    case WJ_OP_I32_LOAD16_U:
    case WJ_OP_I64_LOAD16_U: return integer_load(l, X_MOVZX16, 4, from);
    case WJ_OP_I64_LOAD32_U: return integer_load(l, X_MOV, 4, from);
    default: decline_operation(l, n->op);
    }
}
