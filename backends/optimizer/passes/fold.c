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
    case WJ_OP_I32_OR:
    case WJ_OP_I32_XOR: return constant == 0 ? left : n;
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

static node *fold_comparison(graph *g, node *n) {
    node *left = n->args[0];
    uint32_t op = narrow_op(n->op);
    if (left == n->args[1]) return graph_constant(g, WJ_I32, holds_for_equals(op));
    if (!is_constant_equal(n->args[1], 0)) return n;
    if (op == WJ_OP_I32_NE && is_comparison(left->op)) return left;
    if (op == WJ_OP_I32_EQ && is_integer_comparison(left->op)) {
        n->op = negated_comparison(left->op);
        n->args[0] = left->args[0];
        n->args[1] = left->args[1];
    }
    return n;
}

/* `eqz x` becomes `eq x, 0`, so that later stages know one form. */
static node *fold_eqz(graph *g, node *n) {
    node *x = n->args[0];
    node *equal = graph_binary(g, op_for_type(WJ_OP_I32_EQ, x->type), WJ_I32, x, graph_constant(g, x->type, 0), n);
    return fold_comparison(g, equal);
}

static node *fold_select(node *n) {
    if (is_constant(n->args[2])) return n->args[n->args[2]->imm ? 0 : 1];
    return n->args[0] == n->args[1] ? n->args[0] : n;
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
    if (target == WJ_NONE || module->functions[target]->type != module->types[n->index]) return n;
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

static node *fold_conversion(node *n) {
    switch (n->op) {
    case WJ_OP_I32_WRAP_I64: {
        bool was_extended = n->args[0]->op == WJ_OP_I64_EXTEND_I32_U || n->args[0]->op == WJ_OP_I64_EXTEND_I32_S;
        return was_extended ? n->args[0]->args[0] : n;
    }
    case WJ_OP_I64_EXTEND_I32_S:
        if (possible_bits(n->args[0]) <= INT32_MAX) n->op = WJ_OP_I64_EXTEND_I32_U;
        return n;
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
    case WJ_FAMILY_ZERO_TEST: return fold_eqz(g, n);
    case WJ_FAMILY_INTEGER_COMPARISON: return fold_comparison(g, n);
    case WJ_FAMILY_INTEGER_ARITHMETIC:
    case WJ_FAMILY_DIVISION:
    case WJ_FAMILY_SHIFT: return fold_arithmetic(g, n);
    case WJ_FAMILY_CONVERSION: return fold_conversion(n);
    case WJ_FAMILY_SELECT: return fold_select(n);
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
    case WJ_FAMILY_STORE:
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
    case WJ_FAMILY_TAIL_CALL:
    case WJ_FAMILY_TERMINATOR: break;
    }
    return n;
}
