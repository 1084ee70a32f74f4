/* Constant folding and algebra, one node at a time, for value numbering. Constants end up on the right, and every eqz
 * becomes a comparison with zero, which lowering relies on.
 *
 * Each rule holds for all operands, in arithmetic that wraps. Constants are folded by meanings.def, which the
 * interpreters also run, so the tiers agree; an operation that would trap is left to do so. A division or an indirect
 * call is rewritten only where its constant operand shows that it cannot trap. Floats are folded only when every
 * operand is constant, since no identity holds for NaNs and signed zeros. */
#include <wjit/evaluate.h>

#include "optimizer/passes/passes.h"

static bool is_power_of_two(uint64_t value) { return value != 0 && (value & (value - 1)) == 0; }

/* Rewrites a node as `left op constant`, where `op` is the i32 twin. */
static node *rewrite(graph *g, node *n, uint32_t op, node *left, uint64_t constant) {
    n->op = op_for_type(op, left->type);
    n->args[0] = left;
    n->args[1] = graph_constant(g, left->type, constant);
    return n;
}

/* Whether `n` is `x op constant`, and serves nothing else: combining with a shared node would keep x alive longer. */
static bool is_sole_operation(const node *n, uint32_t op) {
    return narrow_op(n->op) == op && is_constant(n->args[1]) && n->uses <= 1;
}

static node *fold_add(graph *g, node *n, node *left, uint64_t constant) {
    if (is_sole_operation(left, WJ_OP_I32_ADD)) {
        constant += left->args[1]->imm;
        left = left->args[0];
    }
    return constant & all_ones(n->type) ? rewrite(g, n, WJ_OP_I32_ADD, left, constant) : left;
}

static node *fold_and(graph *g, node *n, node *left, uint64_t mask) {
    uint64_t bits = possible_bits(left);
    if ((bits & mask) == 0) return graph_constant(g, n->type, 0);
    if ((bits & ~mask) == 0) return left;
    if (is_sole_operation(left, WJ_OP_I32_AND))
        return rewrite(g, n, WJ_OP_I32_AND, left->args[0], mask & left->args[1]->imm);
    return n;
}

static node *fold_shift(graph *g, node *n, node *left, uint64_t count) {
    uint32_t op = narrow_op(n->op);
    count %= bit_width(n->type);
    if (count == 0) return left;
    bool undoes_shl = narrow_op(left->op) == WJ_OP_I32_SHL && is_constant_equal(left->args[1], count);
    if (op == WJ_OP_I32_SHR_S && undoes_shl && n->type == WJ_I32 && (count == 24 || count == 16)) {
        n->op = count == 24 ? WJ_OP_I32_EXTEND8_S : WJ_OP_I32_EXTEND16_S;
        n->args[0] = left->args[0];
        n->arg_count = 1;
        return n;
    }
    return rewrite(g, n, op, left, count);
}

/* A shift takes its count modulo the width anyway. */
static node *unmasked_count(node *count, wj_type type) {
    uint64_t mask = bit_width(type) - 1;
    bool is_masked = narrow_op(count->op) == WJ_OP_I32_AND && is_constant(count->args[1]);
    return is_masked && (count->args[1]->imm & mask) == mask ? count->args[0] : count;
}

static node *fold_with_constant(graph *g, node *n, node *left, uint64_t constant) {
    switch (narrow_op(n->op)) {
    case WJ_OP_I32_ADD: return fold_add(g, n, left, constant);
    case WJ_OP_I32_SUB: return fold_add(g, n, left, -constant);
    case WJ_OP_I32_AND: return fold_and(g, n, left, constant);
    case WJ_OP_I32_OR: return constant == 0 ? left : constant == all_ones(n->type) ? n->args[1] : n;
    case WJ_OP_I32_XOR:
        if (constant == 1 && is_comparison(left->op)) return graph_with_constant(g, WJ_OP_I32_EQ, left, 0, n);
        return constant == 0 ? left : n;
    case WJ_OP_I32_MUL:
        if (constant <= 1) return constant ? left : n->args[1];
        return is_power_of_two(constant) ? rewrite(g, n, WJ_OP_I32_SHL, left, __builtin_ctzll(constant)) : n;
    case WJ_OP_I32_DIV_S: return constant == 1 ? left : n;
    case WJ_OP_I32_DIV_U:
        if (constant == 1) return left;
        return is_power_of_two(constant) ? rewrite(g, n, WJ_OP_I32_SHR_U, left, __builtin_ctzll(constant)) : n;
    case WJ_OP_I32_REM_U: return is_power_of_two(constant) ? rewrite(g, n, WJ_OP_I32_AND, left, constant - 1) : n;
    case WJ_OP_I32_SHL:
    case WJ_OP_I32_SHR_S:
    case WJ_OP_I32_SHR_U:
    case WJ_OP_I32_ROTL:
    case WJ_OP_I32_ROTR: return fold_shift(g, n, left, constant);
    default: return n;
    }
}

static node *fold_arithmetic(graph *g, node *n) {
    if (is_constant(n->args[1])) return fold_with_constant(g, n, n->args[0], n->args[1]->imm);
    uint32_t op = narrow_op(n->op);
    if (family_of(n) == WJ_FAMILY_SHIFT) n->args[1] = unmasked_count(n->args[1], n->type);
    if (n->args[0] != n->args[1]) return n;
    if (op == WJ_OP_I32_AND || op == WJ_OP_I32_OR) return n->args[0];
    return op == WJ_OP_I32_SUB || op == WJ_OP_I32_XOR ? graph_constant(g, n->type, 0) : n;
}

static bool holds_for_equals(uint32_t op) {
    return op == WJ_OP_I32_EQ || op == WJ_OP_I32_LE_S || op == WJ_OP_I32_LE_U || op == WJ_OP_I32_GE_S ||
           op == WJ_OP_I32_GE_U;
}

static uint32_t unsigned_comparison(uint32_t op) {
    switch (op) {
    case WJ_OP_I32_LT_S: return WJ_OP_I32_LT_U;
    case WJ_OP_I32_LE_S: return WJ_OP_I32_LE_U;
    case WJ_OP_I32_GT_S: return WJ_OP_I32_GT_U;
    case WJ_OP_I32_GE_S: return WJ_OP_I32_GE_U;
    default: return op;
    }
}

static bool is_extension(const node *n) { return n->op == WJ_OP_I64_EXTEND_I32_U || n->op == WJ_OP_I64_EXTEND_I32_S; }

/* The i32 that this extension makes an i64 from, or NULL. */
static node *before_extension(graph *g, node *n, uint32_t extension) {
    if (!is_constant(n)) return n->op == extension ? n->args[0] : NULL;
    uint64_t extended = extension == WJ_OP_I64_EXTEND_I32_U ? (uint32_t)n->imm : (uint64_t)(int32_t)n->imm;
    return extended == n->imm ? graph_constant(g, WJ_I32, n->imm) : NULL;
}

/* Extending the sign keeps both orders. Extending with zeros makes them one. */
static node *fold_extended_comparison(graph *g, node *n) {
    const node *left = n->args[0];
    node *right = before_extension(g, n->args[1], left->op);
    uint32_t op = left->op == WJ_OP_I64_EXTEND_I32_U ? unsigned_comparison(narrow_op(n->op)) : narrow_op(n->op);
    return right ? graph_binary(g, op, WJ_I32, left->args[0], right, n) : n;
}

/* The opposite of a comparison, or NULL: with a NaN, "not less" is not "at least". */
static node *opposite_of(graph *g, const node *comparison) {
    uint32_t op = narrow_op(comparison->op);
    if (!is_integer_comparison(op) && op != WJ_OP_F32_EQ && op != WJ_OP_F32_NE) return NULL;
    return graph_binary(g, negated_comparison(comparison->op), WJ_I32, comparison->args[0], comparison->args[1],
                        comparison);
}

static node *fold_equality(graph *g, node *n, node *left, uint64_t constant) {
    uint32_t op = narrow_op(n->op);
    if (is_comparison(left->op) && constant <= 1) {
        node *value = (op == WJ_OP_I32_EQ) == constant ? left : opposite_of(g, left);
        return value ? value : n;
    }
    if (is_sole_operation(left, WJ_OP_I32_ADD))
        return graph_with_constant(g, op, left->args[0], constant - left->args[1]->imm, n);
    bool is_difference = narrow_op(left->op) == WJ_OP_I32_SUB || narrow_op(left->op) == WJ_OP_I32_XOR;
    if (constant == 0 && is_difference && left->uses <= 1)
        return graph_binary(g, n->op, WJ_I32, left->args[0], left->args[1], n);
    return n;
}

static node *fold_comparison(graph *g, node *n) {
    node *left = n->args[0];
    uint32_t op = narrow_op(n->op);
    if (left == n->args[1]) return graph_constant(g, WJ_I32, holds_for_equals(op));
    if (is_extension(left)) return fold_extended_comparison(g, n);
    bool is_equality = op == WJ_OP_I32_EQ || op == WJ_OP_I32_NE;
    return is_equality && is_constant(n->args[1]) ? fold_equality(g, n, left, n->args[1]->imm) : n;
}

static node *fold_select(graph *g, node *n) {
    node *condition = n->args[2];
    if (is_constant(condition)) return n->args[condition->imm ? 0 : 1];
    if (n->args[0] == n->args[1]) return n->args[0];
    bool is_bit = n->type == WJ_I32 && is_constant(n->args[0]) && is_constant(n->args[1]) &&
                  (n->args[0]->imm | n->args[1]->imm) == 1;
    return is_bit ? graph_with_constant(g, n->args[0]->imm ? WJ_OP_I32_NE : WJ_OP_I32_EQ, condition, 0, n) : n;
}

/* A narrow store drops the high bits itself. */
static node *fold_store(node *n) {
    const node *value = n->args[1];
    uint64_t stored = UINT64_MAX >> (64 - 8 * bytes_of(n));
    if (is_sole_operation(value, WJ_OP_I32_AND) && (value->args[1]->imm & stored) == stored)
        n->args[1] = value->args[0];
    return n;
}

static node *fold_global(graph *g, node *n) {
    const wj_global_info *global = &g->compiler->module->globals[n->index];
    return global->is_constant ? graph_constant(g, n->type, global->bits) : n;
}

static node *fold_indirect_call(graph *g, node *n) {
    const wj_module_info *module = g->compiler->module;
    const wj_table_info *table = &module->tables[n->imm];
    const node *position = n->args[n->arg_count - 1];
    if (!is_constant(position) || !table->constant_elements || position->imm >= table->limits.min) return n;
    uint32_t target = table->constant_elements[position->imm];
    if (target == WJ_NONE || !wj_type_extends(module->functions[target]->type, module->types[n->index])) return n;
    n->op = WJ_OP_CALL;
    n->index = target;
    n->imm = 0;
    n->arg_count--;
    return n;
}

static node *fold_call_ref(node *n) {
    const node *callee = n->args[n->arg_count - 1];
    if (callee->op != WJ_OP_REF_FUNC) return n;
    n->op = WJ_OP_CALL;
    n->index = callee->index;
    n->arg_count--;
    return n;
}

static node *fold_call(graph *g, node *n) {
    if (n->op == WJ_OP_CALL_INDIRECT) return fold_indirect_call(g, n);
    return n->op == WJ_OP_CALL_REF ? fold_call_ref(n) : n;
}

static node *low_half(graph *g, node *wide, const node *origin) {
    if (is_constant(wide)) return graph_constant(g, WJ_I32, wide->imm);
    return graph_unary(g, WJ_OP_I32_WRAP_I64, WJ_I32, wide, origin);
}

/* The low half of these depends only on the low halves of their operands. So Go's addresses, which are 64-bit sums that
 * are then wrapped, become 32-bit sums. */
static node *fold_wrap(graph *g, node *n, node *wide) {
    if (is_extension(wide)) return wide->args[0];
    uint32_t op = narrow_op(wide->op);
    bool is_short_shift = op == WJ_OP_I32_SHL && is_constant(wide->args[1]) && wide->args[1]->imm < 32;
    if (family_of(wide) != WJ_FAMILY_INTEGER_ARITHMETIC && !is_short_shift) return n;
    if (wide->uses > 1 && !(is_extension(wide->args[0]) && is_constant(wide->args[1]))) return n;
    node *left = low_half(g, wide->args[0], n);
    return graph_binary(g, op, WJ_I32, left, low_half(g, wide->args[1], n), n);
}

static node *fold_conversion(graph *g, node *n) {
    node *x = n->args[0];
    switch (n->op) {
    case WJ_OP_I32_WRAP_I64: return fold_wrap(g, n, x);
    case WJ_OP_I64_EXTEND_I32_S:
        return possible_bits(x) <= INT32_MAX ? graph_unary(g, WJ_OP_I64_EXTEND_I32_U, WJ_I64, x, n) : n;
    case WJ_OP_I64_EXTEND_I32_U:
        return x->op == WJ_OP_I32_WRAP_I64 && possible_bits(x->args[0]) <= UINT32_MAX ? x->args[0] : n;
    case WJ_OP_I32_REINTERPRET_F32: return x->op == WJ_OP_F32_REINTERPRET_I32 ? x->args[0] : n;
    case WJ_OP_I64_REINTERPRET_F64: return x->op == WJ_OP_F64_REINTERPRET_I64 ? x->args[0] : n;
    case WJ_OP_F32_REINTERPRET_I32: return x->op == WJ_OP_I32_REINTERPRET_F32 ? x->args[0] : n;
    case WJ_OP_F64_REINTERPRET_I64: return x->op == WJ_OP_I64_REINTERPRET_F64 ? x->args[0] : n;
    default: return n;
    }
}

static void put_constant_right(node *n) {
    if (n->arg_count != 2 || !is_constant(n->args[0])) return;
    if (is_integer_comparison(n->op))
        n->op = swapped_comparison(n->op);
    else if (!(effects_of(n) & WJ_COMMUTES))
        return;
    node *constant = n->args[0];
    n->args[0] = n->args[1];
    n->args[1] = constant;
}

node *fold(graph *g, node *n) {
    uint64_t bits = 0;
    if (n->arg_count > 0 && n->arg_count <= 2 && is_constant(n->args[0]) && is_constant(n->args[n->arg_count - 1]) &&
        wj_evaluate(n->op, n->args[0]->imm, n->args[n->arg_count - 1]->imm, &bits))
        return graph_constant(g, n->type, bits);
    put_constant_right(n);
    switch (family_of(n)) {
    case WJ_FAMILY_ZERO_TEST: return graph_with_constant(g, WJ_OP_I32_EQ, n->args[0], 0, n);
    case WJ_FAMILY_INTEGER_COMPARISON: return fold_comparison(g, n);
    case WJ_FAMILY_INTEGER_ARITHMETIC:
    case WJ_FAMILY_DIVISION:
    case WJ_FAMILY_SHIFT: return fold_arithmetic(g, n);
    case WJ_FAMILY_CONVERSION: return fold_conversion(g, n);
    case WJ_FAMILY_SELECT: return fold_select(g, n);
    case WJ_FAMILY_STORE: return fold_store(n);
    case WJ_FAMILY_GLOBAL: return n->op == WJ_OP_GLOBAL_GET ? fold_global(g, n) : n;
    case WJ_FAMILY_CALL: return fold_call(g, n);
    case WJ_FAMILY_NONE:
    case WJ_FAMILY_PARAMETER:
    case WJ_FAMILY_COPY:
    case WJ_FAMILY_CONSTANT:
    case WJ_FAMILY_FLOAT_COMPARISON:
    case WJ_FAMILY_BIT_COUNT:
    case WJ_FAMILY_FLOAT_ARITHMETIC:
    case WJ_FAMILY_LOAD:
    case WJ_FAMILY_VECTOR_LOAD:
    case WJ_FAMILY_VECTOR_STORE:
    case WJ_FAMILY_LANES:
    case WJ_FAMILY_VECTOR_ARITHMETIC:
    case WJ_FAMILY_SLOT:
    case WJ_FAMILY_ELEMENT:
    case WJ_FAMILY_PAYLOAD:
    case WJ_FAMILY_SIZE:
    case WJ_FAMILY_REFERENCE:
    case WJ_FAMILY_REFERENCE_TEST:
    case WJ_FAMILY_RUNTIME:
    case WJ_FAMILY_COUNTER:
    case WJ_FAMILY_FIELD:
    case WJ_FAMILY_ALLOCATION:
    case WJ_FAMILY_CHECK:
    case WJ_FAMILY_ANYREF:
    case WJ_FAMILY_ATOMIC:
    case WJ_FAMILY_HIGH_PRODUCT:
    case WJ_FAMILY_NATIVE_VECTOR:
    case WJ_FAMILY_PROBE:
    case WJ_FAMILY_TAIL_CALL:
    case WJ_FAMILY_TERMINATOR: break;
    }
    return n;
}
