/* Recognizes a byte swap, which Wasm can only spell as a tree of shifts, masks and ors. */
#include "x64/lower/lower.h"

enum { MOST_DEPTH = 9, MOST_NODES = 40 };
enum { ZERO_BYTE = 0xff };

/* A value whose every byte is zero or some byte of the source. */
typedef struct byte_map {
    uint8_t from[8];
} byte_map;

static bool move_bytes(byte_map *map, const node *n, uint32_t size) {
    uint32_t op = narrow_op(n->op);
    uint64_t constant = op == WJ_OP_I32_AND ? n->args[1]->imm : n->args[1]->imm % bit_width(n->type);
    byte_map old = *map;
    for (uint32_t i = 0; i < size; i++) {
        uint8_t mask = (uint8_t)(constant >> 8 * i);
        if (op == WJ_OP_I32_AND ? mask != 0 && mask != UINT8_MAX : constant % 8 != 0) return false;
        uint64_t from = op == WJ_OP_I32_AND   ? (mask ? i : size)
                        : op == WJ_OP_I32_SHL ? i - constant / 8
                                              : i + constant / 8;
        if (op == WJ_OP_I32_ROTR) from %= size;
        if (op == WJ_OP_I32_ROTL) from = (i - constant / 8) % size;
        map->from[i] = from < size ? old.from[from] : ZERO_BYTE;
    }
    return true;
}

static bool merge_bytes(byte_map *map, const byte_map *other, uint32_t size) {
    for (uint32_t i = 0; i < size; i++) {
        if (map->from[i] != ZERO_BYTE && other->from[i] != ZERO_BYTE) return false;
        if (map->from[i] == ZERO_BYTE) map->from[i] = other->from[i];
    }
    return true;
}

/* Follows `n` down to `value`. NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static bool map_bytes(const node *n, const node *value, int depth, int *budget, byte_map *map) {
    *map = (byte_map){{0, 1, 2, 3, 4, 5, 6, 7}};
    if (n == value) return true;
    uint32_t op = narrow_op(n->op);
    bool moves = op == WJ_OP_I32_AND || (family_of(n) == WJ_FAMILY_SHIFT && op != WJ_OP_I32_SHR_S);
    if ((op != WJ_OP_I32_OR && !(moves && is_constant(n->args[1]))) || depth == 0 || --*budget < 0) return false;
    if (!map_bytes(n->args[0], value, depth - 1, budget, map)) return false;
    if (moves) return move_bytes(map, n, size_of(n->type));
    byte_map other;
    return map_bytes(n->args[1], value, depth - 1, budget, &other) && merge_bytes(map, &other, size_of(n->type));
}

static bool swaps(const node *root, const node *value) {
    int budget = MOST_NODES;
    byte_map map;
    if (!map_bytes(root, value, MOST_DEPTH, &budget, &map)) return false;
    for (uint32_t i = 0; i < size_of(root->type); i++)
        if (map.from[i] != size_of(root->type) - 1 - i) return false;
    return true;
}

static bool is_bitwise(const node *n) {
    uint32_t op = narrow_op(n->op);
    return op == WJ_OP_I32_AND || op == WJ_OP_I32_OR || op == WJ_OP_I32_XOR || family_of(n) == WJ_FAMILY_SHIFT;
}

/* The source is used at least twice, and lies somewhere down the left spine of the tree. */
const node *find_swapped_value(const node *root) {
    const node *n = root;
    for (int depth = 0; depth < MOST_DEPTH && is_bitwise(n); depth++) {
        n = n->args[0];
        if (n->uses > 1 && swaps(root, n)) return n;
    }
    return NULL;
}
