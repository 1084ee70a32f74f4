/* Alias analysis. Each alias class of ops.def is separate state. Two globals are separate too, unless both are
 * imported; two memories may always be one.
 *
 * Within memory, an access is a base value plus a constant, in arithmetic that wraps. Places that differ modulo 2^32 do
 * differ, whichever address wrapped. Places that agree are the same if both accesses are in bounds, but one may trap
 * where the other does not: for x = -4, `load offset=8 (x)` traps, and `load (x + 8)` reads address 4.
 *
 * It relies on ops.def for what each operation writes. Another thread may write a shared memory at any time, but a
 * guest need see that only after an atomic operation, and each of those counts as a write to all of memory. */
#include "optimizer/passes/alias.h"

enum { MOST_ADDITIONS = 4 }; /* of constants, that are followed back from an address */

typedef struct extent {
    const node *base; /* NULL for a constant address */
    uint64_t start;
} extent;

static extent extent_of(const node *access) {
    extent found = {access->args[0], access->imm};
    for (int i = 0; i < MOST_ADDITIONS && narrow_op(found.base->op) == WJ_OP_I32_ADD; i++) {
        if (!is_constant(found.base->args[1])) break;
        found = (extent){found.base->args[0], found.start + found.base->args[1]->imm};
    }
    return is_constant(found.base) ? (extent){NULL, found.start + found.base->imm} : found;
}

/* As for a masked index into one static array, and any index into a later one. */
static bool ends_before(const node *low, const node *high) {
    uint64_t start = high->imm + (is_constant(high->args[0]) ? high->args[0]->imm : 0);
    return low->imm < start && bytes_of(low) <= start - low->imm &&
           possible_bits(low->args[0]) <= start - low->imm - bytes_of(low);
}

static bool may_overlap(const node *read, const node *write) {
    extent a = extent_of(read);
    extent b = extent_of(write);
    if (a.base != b.base) return !ends_before(read, write) && !ends_before(write, read);
    return (uint32_t)(b.start - a.start) < bytes_of(read) || (uint32_t)(a.start - b.start) < bytes_of(write);
}

wj_alias_class class_written(const node *n) {
    if (!(effects_of(n) & WJ_WRITES)) return WJ_ALIAS_NONE;
    bool is_bulk = n->op == WJ_OP_MEMORY_COPY || n->op == WJ_OP_MEMORY_FILL || n->op == WJ_OP_MEMORY_INIT;
    return is_bulk ? WJ_ALIAS_MEMORY : wj_op_alias_class(n->op);
}

bool is_fixed_read(const graph *g, const node *read) {
    return read->op == WJ_OP_ARRAY_LEN || !field_of(g->compiler->module, read)->is_mutable;
}

/* An object's types form one chain, so two accesses can meet only if one's type extends the other's. */
static bool may_change_field(const graph *g, const node *write, const node *read) {
    if (family_of(write) == WJ_FAMILY_ALLOCATION) return read->args[0] == write;
    if (family_of(write) != WJ_FAMILY_FIELD) return is_element_access(read->op);
    const wj_deftype *written = g->compiler->module->types[write->index],
                     *wanted = g->compiler->module->types[read->index];
    if (write->imm != read->imm || !(wj_type_extends(written, wanted) || wj_type_extends(wanted, written)))
        return false;
    return write->args[0] == read->args[0] || family_of(write->args[0]) != WJ_FAMILY_ALLOCATION ||
           family_of(read->args[0]) != WJ_FAMILY_ALLOCATION;
}

node *field_written(const graph *g, const node *read, const node *write) {
    if (write == read->args[0])
        return is_struct_get(read->op) && is_made_with_field(g->compiler->module, write, read) ? write->args[read->imm]
                                                                                               : NULL;
    bool is_same = write->op == (is_element_access(read->op) ? WJ_OP_ARRAY_SET : WJ_OP_STRUCT_SET) &&
                   write->imm == read->imm && read->op != WJ_OP_ARRAY_LEN && may_change_field(g, write, read);
    for (uint32_t i = 0; is_same && i < read->arg_count; i++) is_same = read->args[i] == write->args[i];
    return is_same ? write->args[read->arg_count] : NULL;
}

bool may_change(const graph *g, const node *write, const node *read) {
    wj_alias_class written = class_written(write);
    bool is_field = family_of(read) == WJ_FAMILY_FIELD;
    if (is_field && is_fixed_read(g, read)) return false;
    if (written != wj_op_alias_class(read->op)) return written == WJ_ALIAS_ANY;
    if (is_field) return may_change_field(g, write, read);
    if (family_of(read) == WJ_FAMILY_SIZE) return false; /* growing writes every class */
    if (read->op == WJ_OP_GLOBAL_GET && write->op == WJ_OP_GLOBAL_SET) {
        const wj_global_info *globals = g->compiler->module->globals;
        return read->index == write->index || (globals[read->index].offset == 0 && globals[write->index].offset == 0);
    }
    return !is_load(read) || !is_store(write) || may_overlap(read, write);
}

uint32_t position_within(const node *load, const node *access) {
    extent inner = extent_of(load);
    extent outer = extent_of(access);
    if (load->index != access->index || inner.base != outer.base || bytes_of(load) > bytes_of(access)) return WJ_NONE;
    uint64_t position = (inner.start - outer.start) & all_ones(load->args[0]->type);
    return position <= bytes_of(access) - bytes_of(load) ? (uint32_t)position : WJ_NONE;
}

/* The operation that extends the sign as this load does, or 0. */
static uint32_t sign_extension_of(const node *load) {
    switch (load->op) {
    case WJ_OP_I32_LOAD8_S: return WJ_OP_I32_EXTEND8_S;
    case WJ_OP_I32_LOAD16_S: return WJ_OP_I32_EXTEND16_S;
    case WJ_OP_I64_LOAD8_S: return WJ_OP_I64_EXTEND8_S;
    case WJ_OP_I64_LOAD16_S: return WJ_OP_I64_EXTEND16_S;
    case WJ_OP_I64_LOAD32_S: return WJ_OP_I64_EXTEND32_S;
    default: return 0;
    }
}

node *value_loaded(graph *g, const node *load, const node *store, uint32_t position) {
    node *value = store->args[1];
    if ((is_whole_scalar_load(load) || load->op == WJ_OP_V128_LOAD) && value->type == load->type) return value;
    if (family_of(load) != WJ_FAMILY_LOAD || family_of(store) != WJ_FAMILY_STORE) return NULL;
    if (value->type == WJ_F32) value = graph_unary(g, WJ_OP_I32_REINTERPRET_F32, WJ_I32, value, load);
    if (value->type == WJ_F64) value = graph_unary(g, WJ_OP_I64_REINTERPRET_F64, WJ_I64, value, load);
    if (position > 0) value = graph_with_constant(g, WJ_OP_I32_SHR_U, value, 8 * (uint64_t)position, load);
    if (bit_width(value->type) > bit_width(load->type)) value = graph_unary(g, WJ_OP_I32_WRAP_I64, WJ_I32, value, load);
    if (bit_width(value->type) < bit_width(load->type))
        value = graph_unary(g, WJ_OP_I64_EXTEND_I32_U, WJ_I64, value, load);
    if (load->type == WJ_F32) return graph_unary(g, WJ_OP_F32_REINTERPRET_I32, WJ_F32, value, load);
    if (load->type == WJ_F64) return graph_unary(g, WJ_OP_F64_REINTERPRET_I64, WJ_F64, value, load);
    if (sign_extension_of(load)) return graph_unary(g, sign_extension_of(load), load->type, value, load);
    return graph_with_constant(g, WJ_OP_I32_AND, value, UINT64_MAX >> (64 - 8 * bytes_of(load)), load);
}
