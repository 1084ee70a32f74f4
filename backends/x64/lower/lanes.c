/* Moving lanes: to and from memory, to and from scalars, and shuffles. */
#include "x64/lower/vector.h"

enum { LANES = 16, ZERO_LANE = 0x80 };

/* Fills every lane with the low `bytes` of `x`. */
static vreg broadcast(lowerer *l, vreg x, uint32_t bytes) {
    if (bytes == 1) return vector_with(l, X_PSHUFB, x, 1, 0);
    if (bytes == 2) x = vector_immediate(l, X_PSHUFLW, NO_VREG, from_register(x), 0);
    return bytes == 8 ? permute(l, x, 0, 1, 0, 1) : permute(l, x, 0, 0, 0, 0);
}

static vreg insert_integer(lowerer *l, vreg into, source from, uint32_t bytes, uint32_t lane) {
    opcode op = bytes == 1 ? X_PINSRB : bytes == 2 ? X_PINSRW : X_PINSRD;
    return compute(l, CLASS_VECTOR, op, bytes == 8 ? 8 : 4, into, from, (int32_t)lane);
}

/* 0, 1 or 2, for the byte, word and wider forms of pextr. */
static uint32_t extraction_form(uint32_t bytes) { return bytes < 4 ? bytes - 1 : 2; }

static vreg load_splat(lowerer *l, source from, uint32_t bytes) {
    if (bytes == 8) return vector_immediate(l, X_MOVDDUP, NO_VREG, from, 0);
    if (bytes == 4 && l->cpu.avx) return vector_immediate(l, X_VBROADCASTSS, NO_VREG, from, 0);
    return broadcast(l, insert_integer(l, vector_splat(l, 8, 0), from, bytes, 0), bytes);
}

vreg lower_vector_load(lowerer *l, const node *n) {
    uint32_t bytes = bytes_of(n);
    source at = address_of(l, n);
    switch (n->op) {
    case WJ_OP_V128_LOAD: return load_whole(l, WJ_V128, at);
    case WJ_OP_V128_LOAD8X8_S: return vector_immediate(l, X_PMOVSXBW, NO_VREG, at, 0);
    case WJ_OP_V128_LOAD8X8_U: return vector_immediate(l, X_PMOVZXBW, NO_VREG, at, 0);
    case WJ_OP_V128_LOAD16X4_S: return vector_immediate(l, X_PMOVSXWD, NO_VREG, at, 0);
    case WJ_OP_V128_LOAD16X4_U: return vector_immediate(l, X_PMOVZXWD, NO_VREG, at, 0);
    case WJ_OP_V128_LOAD32X2_S: return vector_immediate(l, X_PMOVSXDQ, NO_VREG, at, 0);
    case WJ_OP_V128_LOAD32X2_U: return vector_immediate(l, X_PMOVZXDQ, NO_VREG, at, 0);
    case WJ_OP_V128_LOAD8_SPLAT:
    case WJ_OP_V128_LOAD16_SPLAT:
    case WJ_OP_V128_LOAD32_SPLAT:
    case WJ_OP_V128_LOAD64_SPLAT: return load_splat(l, at, bytes);
    case WJ_OP_V128_LOAD32_ZERO: return vector_immediate(l, X_MOVSS, NO_VREG, at, 0);
    case WJ_OP_V128_LOAD64_ZERO: return vector_immediate(l, X_MOVSD, NO_VREG, at, 0);
    case WJ_OP_V128_LOAD8_LANE:
    case WJ_OP_V128_LOAD16_LANE:
    case WJ_OP_V128_LOAD32_LANE:
    case WJ_OP_V128_LOAD64_LANE: return insert_integer(l, use(l, n->args[1]), at, bytes, n->lane);
    default: decline_operation(l, n->op);
    }
}

vreg lower_vector_store(lowerer *l, const node *n) {
    uint32_t bytes = bytes_of(n);
    source at = address_of(l, n);
    if (n->op == WJ_OP_V128_STORE)
        store_whole(l, n->args[1], at);
    else
        put(l, X_PEXTRB_TO + extraction_form(bytes), bytes == 8 ? 8 : 4, use(l, n->args[1]), at)->immediate = n->lane;
    return NO_VREG;
}

static vreg lower_splat(lowerer *l, const node *n, uint32_t bytes) {
    const node *x = n->args[0];
    if (is_constant(x)) return vector_splat(l, bytes, x->imm);
    if (bytes >= 4 && can_fuse(l, x) && is_whole_scalar_load(x)) return load_splat(l, fuse(l, x), bytes);
    if (class_of(x->type) == CLASS_FLOAT) return broadcast(l, use(l, x), bytes);
    return broadcast(l, compute(l, CLASS_VECTOR, X_MOVD_IN, size_of(x->type), NO_VREG, from_register(use_low(l, x)), 0),
                     bytes);
}

static vreg extract_lane(lowerer *l, const node *n, uint32_t bytes) {
    vreg x = use(l, n->args[0]);
    if (class_of(n->type) == CLASS_FLOAT) {
        int32_t first = n->lane * (int32_t)bytes / 4;
        return compute(l, CLASS_FLOAT, X_PSHUFD, 4, NO_VREG, from_register(x), first | (first + 1) % 4 << 2);
    }
    opcode op = bytes >= 4 && n->lane == 0 ? X_MOVD_OUT : X_PEXTRB + extraction_form(bytes);
    vreg lane = compute(l, CLASS_INTEGER, op, size_of(n->type), x, (source){0}, n->lane);
    if (n->op != WJ_OP_I8X16_EXTRACT_LANE_S && n->op != WJ_OP_I16X8_EXTRACT_LANE_S) return lane;
    return integer_load(l, bytes == 1 ? X_MOVSX8 : X_MOVSX16, 4, from_register(lane));
}

static vreg replace_lane(lowerer *l, const node *n, uint32_t bytes) {
    vreg into = use(l, n->args[0]);
    const node *x = n->args[1];
    if (can_fuse(l, x) && bytes_of(x) == bytes) return insert_integer(l, into, fuse(l, x), bytes, n->lane);
    if (x->type == WJ_F32) return vector_immediate(l, X_INSERTPS, into, from_register(use(l, x)), n->lane << 4);
    if (x->type != WJ_F64) return insert_integer(l, into, from_register(use_low(l, x)), bytes, n->lane);
    if (n->lane == 1) return vector_op(l, X_PUNPCKLQDQ, into, use(l, x));
    return vector_immediate(l, X_PBLENDW, into, from_register(use(l, x)), 0x0f);
}

/* Whether a shuffle moves whole lanes of this size. If so, `lanes` gets where each comes from. */
static bool moves_lanes_of(const wj_v128 *pattern, uint32_t bytes, int *lanes) {
    for (uint32_t i = 0; i < LANES; i++) {
        if (pattern->u8[i] != pattern->u8[i - i % bytes] / bytes * bytes + i % bytes) return false;
        lanes[i / bytes] = pattern->u8[i] / (int)bytes;
    }
    return true;
}

/* The unpack instruction that does this shuffle, or OPCODE_COUNT. */
static opcode find_unpack(const wj_v128 *pattern) {
    for (uint32_t form = 0; form < 8; form++) {
        uint32_t bytes = 1 << form % 4;
        uint32_t i = 0;
        for (; i < LANES; i++)
            if (pattern->u8[i] != form / 4 * 8 + i / (2 * bytes) * bytes + i % bytes + i / bytes % 2 * LANES) break;
        if (i == LANES) return X_PUNPCKLBW + form;
    }
    return OPCODE_COUNT;
}

/* The bytes that a shuffle takes from one operand, with zero in the other places. */
static vreg gather_from(lowerer *l, const node *n, wj_v128 pattern, uint32_t side) {
    int lanes[LANES];
    bool is_whole = true;
    for (uint32_t i = 0; i < LANES; i++) {
        is_whole &= pattern.u8[i] / LANES == side;
        pattern.u8[i] = pattern.u8[i] / LANES == side ? pattern.u8[i] % LANES : ZERO_LANE;
    }
    vreg x = use(l, n->args[side]);
    if (is_whole && moves_lanes_of(&pattern, 4, lanes)) return permute(l, x, lanes[0], lanes[1], lanes[2], lanes[3]);
    return vector_immediate(l, X_PSHUFB, x, from_pool(l, graph_vector(l->graph, pattern)), 0);
}

static vreg lower_shuffle(lowerer *l, const node *n) {
    wj_v128 pattern = l->graph->vectors.items[n->index];
    uint32_t sides = 0;
    for (uint32_t i = 0; i < LANES; i++) {
        if (n->args[0] == n->args[1]) pattern.u8[i] %= LANES;
        sides |= 1 << pattern.u8[i] / LANES;
    }
    if (sides != 3) return gather_from(l, n, pattern, sides - 1);
    opcode op = find_unpack(&pattern);
    int32_t selector = 0;
    int lanes[LANES];
    if (op == OPCODE_COUNT && moves_lanes_of(&pattern, 4, lanes) && (lanes[0] | lanes[1]) < 4 &&
        lanes[2] & lanes[3] & 4) {
        op = X_SHUFPS;
        selector = lanes[0] | lanes[1] << 2 | lanes[2] % 4 << 4 | lanes[3] % 4 << 6;
    }
    vreg a = op == OPCODE_COUNT ? gather_from(l, n, pattern, 0) : use(l, n->args[0]);
    if (op == OPCODE_COUNT) return vector_op(l, X_POR, a, gather_from(l, n, pattern, 1));
    return vector_immediate(l, op, a, use_source(l, n->args[1]), selector);
}

/* pshufb zeroes a lane only if its index has the top bit. */
static vreg lower_swizzle(lowerer *l, const node *n) {
    vreg indices = vector_with(l, X_PADDUSB, use(l, n->args[1]), 1, ZERO_LANE - LANES);
    return vector_op(l, X_PSHUFB, use(l, n->args[0]), indices);
}

vreg lower_lanes(lowerer *l, const node *n) {
    if (wj_op_describe(n->op)->immediate == WJ_IMMEDIATE_LANE)
        return n->arg_count == 1 ? extract_lane(l, n, bytes_of(n)) : replace_lane(l, n, bytes_of(n));
    switch (n->op) {
    case WJ_OP_I8X16_SHUFFLE: return lower_shuffle(l, n);
    case WJ_OP_I8X16_SWIZZLE: return lower_swizzle(l, n);
    case WJ_OP_I8X16_SPLAT: return lower_splat(l, n, 1);
    case WJ_OP_I16X8_SPLAT: return lower_splat(l, n, 2);
    case WJ_OP_I32X4_SPLAT:
    case WJ_OP_F32X4_SPLAT: return lower_splat(l, n, 4);
    case WJ_OP_I64X2_SPLAT:
    case WJ_OP_F64X2_SPLAT: return lower_splat(l, n, 8);
    default: decline_operation(l, n->op);
    }
}
