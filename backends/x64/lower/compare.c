/* Comparisons, and what reads them: a branch or a select repeats its comparison, and so needs no 0 or 1 in between. */
#include "x64/lower/lower.h"

static condition integer_condition(uint32_t op) {
    static const uint8_t CONDITIONS[] = {
        [WJ_OP_I32_EQ] = CC_EQUAL,         [WJ_OP_I32_NE] = CC_NOT_EQUAL,     [WJ_OP_I32_LT_S] = CC_LESS,
        [WJ_OP_I32_LT_U] = CC_BELOW,       [WJ_OP_I32_GT_S] = CC_GREATER,     [WJ_OP_I32_GT_U] = CC_ABOVE,
        [WJ_OP_I32_LE_S] = CC_LESS_EQUAL,  [WJ_OP_I32_LE_U] = CC_BELOW_EQUAL, [WJ_OP_I32_GE_S] = CC_GREATER_EQUAL,
        [WJ_OP_I32_GE_U] = CC_ABOVE_EQUAL,
    };
    return CONDITIONS[narrow_op(op)];
}

static bool is_signed_condition(condition cc) { return cc >= CC_LESS; }

/* The width of a zero-extending load that the current instruction can perform, or 0. */
static uint32_t narrow_load_size(const lowerer *l, const node *n) {
    bool is_narrow = family_of(n) == WJ_FAMILY_LOAD && possible_bits(n) <= UINT16_MAX;
    return is_narrow && can_fuse(l, n) ? bytes_of(n) : 0;
}

static void test_bits(lowerer *l, const node *and) {
    const node *value = and->args[0];
    const node *mask = and->args[1];
    if (is_constant(mask) && !is_immediate(mask) && mask->imm <= UINT32_MAX) {
        put_immediate(l, X_TEST_IMM, 4, from_register(use(l, value)), (int32_t)mask->imm);
    } else if (!is_immediate(mask)) {
        vreg a = use_low(l, value);
        put(l, X_TEST, size_of(and->type), a, use_source(l, mask));
    } else if (mask->imm > UINT8_MAX) {
        put_immediate(l, X_TEST_IMM, size_of(and->type), use_source(l, value), (int32_t)mask->imm);
    } else {
        bool is_byte = narrow_load_size(l, value) == 1;
        source bits = is_byte ? fuse(l, value) : use_source(l, value);
        put_immediate(l, X_TEST_IMM, bits.kind == SOURCE_MEMORY && !is_byte ? size_of(and->type) : 1, bits,
                      (int32_t)mask->imm);
    }
}

/* A load that is fused keeps its width, or it would miss a trap at the end of memory. */
static void compare_with_immediate(lowerer *l, const node *value, int32_t immediate, condition cc) {
    if (value->op == WJ_OP_I32_WRAP_I64 && can_absorb(l, value) && narrow_load_size(l, value->args[0]))
        value = value->args[0];
    bool is_mask = narrow_op(value->op) == WJ_OP_I32_AND && can_absorb(l, value);
    uint32_t narrow = is_signed_condition(cc) ? 0 : narrow_load_size(l, value);
    bool fits_byte = immediate >= 0 && immediate <= UINT8_MAX;
    if (is_mask && immediate == 0 && (cc == CC_EQUAL || cc == CC_NOT_EQUAL))
        test_bits(l, value);
    else if (is_mask && is_constant_equal(value->args[1], UINT8_MAX) && fits_byte && !is_signed_condition(cc))
        put_immediate(l, X_CMP_IMM, 1, from_register(use_low(l, value->args[0])), immediate);
    else if ((narrow == 1 && fits_byte) || (narrow == 2 && immediate >= 0 && immediate <= INT8_MAX))
        put_immediate(l, X_CMP_IMM, narrow, fuse(l, value), immediate);
    else
        put_immediate(l, X_CMP_IMM, size_of(value->type), use_source(l, value), immediate);
}

static condition compare_integers(lowerer *l, const node *n) {
    const node *left = n->args[0];
    const node *right = n->args[1];
    uint32_t op = n->op;
    if (is_immediate(right)) {
        compare_with_immediate(l, left, (int32_t)right->imm, integer_condition(op));
        return integer_condition(op);
    }
    if (is_whole_scalar_load(left) && can_fuse(l, left) && !is_constant(right)) {
        right = left;
        left = n->args[1];
        op = swapped_comparison(op);
    }
    vreg a = use_low(l, left);
    put(l, X_CMP, size_of(left->type), a, use_source(l, right));
    return integer_condition(op);
}

static bool is_float_equality(uint32_t op) {
    return op == WJ_OP_F32_EQ || op == WJ_OP_F32_NE || op == WJ_OP_F64_EQ || op == WJ_OP_F64_NE;
}

/* Unordered operands read as "below", so only "above" and "above or equal" are safe: less is greater, swapped. */
static condition compare_floats(lowerer *l, const node *n) {
    bool is_double = n->args[0]->type == WJ_F64;
    uint32_t op = narrow_op(n->op);
    bool swaps = op == WJ_OP_F32_LT || op == WJ_OP_F32_LE;
    vreg a = use(l, n->args[swaps]);
    put(l, X_UCOMISS + is_double, 4, a, use_source(l, n->args[!swaps]));
    if (is_float_equality(op)) return op == WJ_OP_F32_EQ ? CC_FLOAT_EQUAL : CC_FLOAT_NOT_EQUAL;
    return op == WJ_OP_F32_LT || op == WJ_OP_F32_GT ? CC_ABOVE : CC_ABOVE_EQUAL;
}

static condition compare(lowerer *l, const node *n) {
    if (is_reference_test(n)) {
        test_reference(l, n);
        return CC_EQUAL;
    }
    return is_integer_comparison(n->op) ? compare_integers(l, n) : compare_floats(l, n);
}

/* Repeating a comparison from another block keeps its operands alive in place of its result. */
static bool is_worth_repeating(const lowerer *l, const node *n) {
    if (is_reference_test(n)) return can_absorb(l, n) && l->epoch[n->id] == l->epoch[l->current->id];
    return is_comparison(n->op) && (n->block == l->current->block || is_constant(n->args[1]));
}

condition lower_condition(lowerer *l, const node *n, bool for_branch) {
    if (n->op == WJ_OP_COUNT && can_absorb(l, n) && l->epoch[n->id] + 1 == l->epoch[l->current->id]) {
        l->is_fused[n->id] = true;
        return lower_count(l, n);
    }
    if (is_worth_repeating(l, n) && (for_branch || !is_float_equality(n->op))) return compare(l, n);
    compare_with_immediate(l, n, 0, CC_NOT_EQUAL);
    return CC_NOT_EQUAL;
}

vreg lower_comparison(lowerer *l, const node *n) {
    if (!is_float_equality(n->op)) return set_bit(l, compare(l, n));
    int32_t predicate = n->op == WJ_OP_F32_EQ || n->op == WJ_OP_F64_EQ ? PREDICATE_EQUAL : PREDICATE_NOT_EQUAL;
    vreg a = use(l, n->args[0]);
    vreg mask =
        compute(l, CLASS_FLOAT, X_CMPSS + (n->args[0]->type == WJ_F64), 4, a, use_source(l, n->args[1]), predicate);
    return integer_immediate(l, X_AND_IMM, 4, compute(l, CLASS_INTEGER, X_MOVD_OUT, 4, mask, (source){0}, 0), 1);
}

vreg lower_select(lowerer *l, const node *n) {
    value_class class = class_of(n->type);
    source if_true = class == CLASS_INTEGER ? use_source(l, n->args[0]) : from_register(use(l, n->args[0]));
    vreg if_false = use_low(l, n->args[1]);
    condition cc = lower_condition(l, n->args[2], false);
    return conditional_move(l, class, size_of(n->type), cc, if_false, if_true);
}
