/* Spells out a memory.copy or memory.fill of a small constant length as loads and stores, for value numbering.
 *
 * Such an operation writes nothing unless all of it is in bounds, and a copy's two ranges may overlap. So every load
 * comes before the first store, and the first store is the one that reaches furthest: if that does not trap, no other
 * can, since an offset never wraps. A length of 0 still has its bounds checked, and is left to the core. */
#include "optimizer/passes/passes.h"

typedef struct piece_kind {
    uint32_t bytes;
    uint16_t load, store;
    wj_type type;
} piece_kind;

static const piece_kind KINDS[] = {
    {16, WJ_OP_V128_LOAD, WJ_OP_V128_STORE, WJ_V128}, {8, WJ_OP_I64_LOAD, WJ_OP_I64_STORE, WJ_I64},
    {4, WJ_OP_I32_LOAD, WJ_OP_I32_STORE, WJ_I32},     {2, WJ_OP_I32_LOAD16_U, WJ_OP_I32_STORE16, WJ_I32},
    {1, WJ_OP_I32_LOAD8_U, WJ_OP_I32_STORE8, WJ_I32},
};

/* Pieces do not overlap, since a load that spans two recent stores waits for both to reach the cache. */
static const piece_kind *widest_within(uint64_t bytes) {
    const piece_kind *kind = KINDS;
    while (kind->bytes > bytes) kind++;
    return kind;
}

static node *repeated_byte(graph *g, const node *fill, wj_type type) {
    static const uint64_t EACH_BYTE = UINT64_MAX / UINT8_MAX;
    node *byte = fill->args[1];
    uint64_t bits = (uint8_t)byte->imm * EACH_BYTE;
    if (type == WJ_V128 && is_constant(byte)) return graph_vector(g, (wj_v128){.u64 = {bits, bits}});
    if (type == WJ_V128) return graph_unary(g, WJ_OP_I8X16_SPLAT, WJ_V128, byte, fill);
    byte = graph_with_constant(g, WJ_OP_I32_AND, byte, UINT8_MAX, fill);
    if (type == WJ_I64) byte = graph_unary(g, WJ_OP_I64_EXTEND_I32_U, WJ_I64, byte, fill);
    return graph_with_constant(g, WJ_OP_I32_MUL, byte, EACH_BYTE, fill);
}

static node *at_place(node *access, uint32_t memory, uint64_t offset) {
    access->index = memory;
    access->imm = offset;
    return access;
}

uint32_t expand_bulk(graph *g, const node *n, node **accesses) {
    uint64_t length = n->args[2]->imm;
    if (!is_constant(n->args[2]) || length > MOST_EXPANDED_BYTES) return 0;
    node *stores[MOST_EXPANDED_ACCESSES / 2];
    uint32_t store_count = 0;
    uint32_t count = 0;
    for (uint64_t at = 0; at < length;) {
        const piece_kind *kind = widest_within(length - at);
        node *value = NULL;
        if (n->op == WJ_OP_MEMORY_FILL)
            value = repeated_byte(g, n, kind->type);
        else
            value = accesses[count++] = at_place(graph_unary(g, kind->load, kind->type, n->args[1], n), n->imm, at);
        stores[store_count++] = at_place(graph_binary(g, kind->store, WJ_VOID, n->args[0], value, n), n->index, at);
        at += kind->bytes;
    }
    while (store_count > 0) accesses[count++] = stores[--store_count];
    return count;
}
