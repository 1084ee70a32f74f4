/* Integer arithmetic, but for division. A 32-bit instruction clears the upper half of its result, as an i32 needs. */
#include "x64/lower/lower.h"

static bool is_op(const node *n, uint32_t op) { return narrow_op(n->op) == op; }

/* `op` is one of X_ADD to X_XOR, or X_IMUL. */
static vreg lower_binary(lowerer *l, const node *n, opcode op) {
    const node *left = n->args[0];
    const node *right = n->args[1];
    uint32_t size = size_of(n->type);
    if (is_immediate(right)) {
        opcode with_immediate = op == X_IMUL ? X_IMUL_IMM : op - X_ADD + X_ADD_IMM;
        return integer_immediate(l, with_immediate, size, use_low(l, left), (int32_t)right->imm);
    }
    if (op != X_SUB && is_whole_scalar_load(left) && can_fuse(l, left) && !is_constant(right)) {
        right = left;
        left = n->args[1];
    }
    vreg a = use_low(l, left);
    return compute(l, CLASS_INTEGER, op, size, a, use_source(l, right), 0);
}

static bool is_scaled(const lowerer *l, const node *n) {
    return is_op(n, WJ_OP_I32_SHL) && is_constant(n->args[1]) && n->args[1]->imm <= 3 && can_absorb(l, n);
}

static bool is_sum(const lowerer *l, const node *n) { return is_op(n, WJ_OP_I32_ADD) && can_absorb(l, n); }

/* base + index + displacement, where the base may be NULL, and either term may be scaled. */
static vreg lower_lea(lowerer *l, const node *n, const node *base, const node *index, int32_t displacement) {
    if (base && !is_scaled(l, index) && is_scaled(l, base)) {
        const node *scaled = base;
        base = index;
        index = scaled;
    }
    uint32_t scale = is_scaled(l, index) ? index->args[1]->imm : 0;
    vreg from = base ? use_low(l, base) : NO_VREG;
    vreg by = use_low(l, is_scaled(l, index) ? index->args[0] : index);
    return integer_load(l, X_LEA, size_of(n->type), from_indexed(from, by, scale, displacement));
}

static vreg lower_add(lowerer *l, const node *n) {
    const node *left = n->args[0];
    const node *right = n->args[1];
    if (is_immediate(right)) {
        if (is_scaled(l, left)) return lower_lea(l, n, NULL, left, (int32_t)right->imm);
        if (is_sum(l, left) && !is_constant(left->args[1]))
            return lower_lea(l, n, left->args[0], left->args[1], (int32_t)right->imm);
        return lower_binary(l, n, X_ADD);
    }
    for (int side = 0; side < 2; side++) {
        const node *term = n->args[side];
        if (is_sum(l, term) && is_immediate(term->args[1]))
            return lower_lea(l, n, term->args[0], n->args[1 - side], (int32_t)term->args[1]->imm);
    }
    if (is_scaled(l, left) || is_scaled(l, right)) return lower_lea(l, n, left, right, 0);
    return lower_binary(l, n, X_ADD);
}

static vreg lower_multiply(lowerer *l, const node *n) {
    const node *right = n->args[1];
    if (!is_constant(right) || (right->imm != 3 && right->imm != 5 && right->imm != 9))
        return lower_binary(l, n, X_IMUL);
    vreg x = use_low(l, n->args[0]);
    return integer_load(l, X_LEA, size_of(n->type), from_indexed(x, x, __builtin_ctzll(right->imm - 1), 0));
}

static bool is_complement(const node *n) {
    return is_op(n, WJ_OP_I32_XOR) && is_constant_equal(n->args[1], all_ones(n->type));
}

static vreg lower_and(lowerer *l, const node *n) {
    const node *mask = n->args[1];
    if (is_constant(mask) && (mask->imm == UINT8_MAX || mask->imm == UINT16_MAX || mask->imm == UINT32_MAX)) {
        opcode op = mask->imm == UINT8_MAX ? X_MOVZX8 : mask->imm == UINT16_MAX ? X_MOVZX16 : X_MOV;
        return integer_load(l, op, 4, from_register(use_low(l, n->args[0])));
    }
    if (is_constant(mask) && mask->imm <= UINT32_MAX)
        return integer_immediate(l, X_AND_IMM, 4, use_low(l, n->args[0]), (int32_t)mask->imm);
    for (int side = 0; side < 2 && l->cpu.bmi; side++) {
        if (!is_complement(n->args[side]) || !can_absorb(l, n->args[side])) continue;
        vreg inverted = use_low(l, n->args[side]->args[0]);
        return compute(l, CLASS_INTEGER, X_ANDN, size_of(n->type), inverted, use_source(l, n->args[1 - side]), 0);
    }
    return lower_binary(l, n, X_AND);
}

/* A shift's instruction for each place that its count may be in. BMI2 has no rotation by a register. */
typedef struct shift_forms {
    opcode by_constant, by_cl, by_any_register;
} shift_forms;

static shift_forms forms_of(const lowerer *l, const node *shift) {
    switch (narrow_op(shift->op)) {
    case WJ_OP_I32_SHL: return (shift_forms){X_SHL_IMM, X_SHL_CL, X_SHLX};
    case WJ_OP_I32_SHR_S: return (shift_forms){X_SAR_IMM, X_SAR_CL, X_SARX};
    case WJ_OP_I32_SHR_U: return (shift_forms){X_SHR_IMM, X_SHR_CL, X_SHRX};
    case WJ_OP_I32_ROTL: return (shift_forms){X_ROL_IMM, X_ROL_CL, OPCODE_COUNT};
    case WJ_OP_I32_ROTR: return (shift_forms){X_ROR_IMM, X_ROR_CL, OPCODE_COUNT};
    default: decline_operation(l, shift->op);
    }
}

vreg lower_shift(lowerer *l, const node *n) {
    shift_forms forms = forms_of(l, n);
    uint32_t size = size_of(n->type);
    uint32_t width = bit_width(n->type);
    bool is_rotation = is_op(n, WJ_OP_I32_ROTL) || is_op(n, WJ_OP_I32_ROTR);
    vreg value = use_low(l, n->args[0]);
    if (is_constant(n->args[1])) {
        uint32_t count = n->args[1]->imm % width;
        if (!is_rotation || !l->cpu.bmi) return integer_immediate(l, forms.by_constant, size, value, (int32_t)count);
        return integer_immediate(l, X_RORX, size, value,
                                 (int32_t)((is_op(n, WJ_OP_I32_ROTL) ? -count : count) % width));
    }
    vreg count = use_low(l, n->args[1]);
    if (!is_rotation && l->cpu.bmi) return integer_op(l, forms.by_any_register, size, count, value);
    fixed_operands *fixed = put_fixed(l, forms.by_cl, size, 0, 0);
    fixed_use(l, fixed, value, at_register(RAX));
    fixed_use(l, fixed, count, at_register(RCX));
    return fixed_result(l, fixed, new_vreg(l, CLASS_INTEGER), at_register(RAX));
}

/* bsr and bsf find a bit's position, and leave their result undefined for 0. */
static vreg lower_count_zeros(lowerer *l, const node *n, bool leading) {
    uint32_t size = size_of(n->type);
    uint32_t width = bit_width(n->type);
    source x = use_source(l, n->args[0]);
    if (l->cpu.bmi) return integer_load(l, leading ? X_LZCNT : X_TZCNT, size, x);
    vreg if_zero = integer_constant(l, leading ? 2 * width - 1 : width);
    vreg position = integer_load(l, leading ? X_BSR : X_BSF, size, x);
    position = conditional_move(l, CLASS_INTEGER, size, CC_EQUAL, position, from_register(if_zero));
    return leading ? integer_immediate(l, X_XOR_IMM, 4, position, (int32_t)width - 1) : position;
}

vreg lower_integer(lowerer *l, const node *n) {
    vreg half = try_wide_product(l, n);
    if (half == NO_VREG) half = try_carry(l, n);
    if (half != NO_VREG) return half;
    uint32_t size = size_of(n->type);
    switch (narrow_op(n->op)) {
    case WJ_OP_I32_CLZ: return lower_count_zeros(l, n, true);
    case WJ_OP_I32_CTZ: return lower_count_zeros(l, n, false);
    case WJ_OP_I32_POPCNT: return integer_load(l, X_POPCNT, size, use_source(l, n->args[0]));
    case WJ_OP_I32_ADD: return lower_add(l, n);
    case WJ_OP_I32_SUB:
        if (is_constant_equal(n->args[0], 0)) return integer_immediate(l, X_NEG, size, use_low(l, n->args[1]), 0);
        return lower_binary(l, n, X_SUB);
    case WJ_OP_I32_MUL: return lower_multiply(l, n);
    case WJ_OP_I32_AND: return lower_and(l, n);
    case WJ_OP_I32_OR: {
        const node *swapped = find_swapped_value(n);
        return swapped ? integer_immediate(l, X_BSWAP, size, use_low(l, swapped), 0) : lower_binary(l, n, X_OR);
    }
    case WJ_OP_I32_XOR:
        return is_complement(n) ? integer_immediate(l, X_NOT, size, use_low(l, n->args[0]), 0)
                                : lower_binary(l, n, X_XOR);
    default: decline_operation(l, n->op);
    }
}
