/* Simplifications that rest on the ranges of a node's operands where it stands, for value numbering. They hold there
 * and further down, so a pass that moves an access upward must drop its proofs. */
#include "optimizer/passes/facts.h"

enum { MOST_JOINED = 1 << 30 }; /* of an offset that takes in an addition, which keeps it a displacement */

void join_constant(node *access) {
    const node *sum = access->args[0];
    int64_t added = signed_value(sum->args[1]);
    if (added < -(int64_t)access->imm) {
        access->proofs |= DIFFERENCE_FITS;
        return;
    }
    access->args[0] = sum->args[0];
    access->args[0]->uses++;
    access->imm += added;
}

/* An addition wraps and an offset does not, so the constant may move only if the sum is known not to wrap. */
static bool can_join(const facts *f, const node *access) {
    const node *sum = access->args[0];
    if (narrow_op(sum->op) != WJ_OP_I32_ADD || !is_constant(sum->args[1])) return false;
    if (sum->uses > 1 && sum->args[0]->op == WJ_OP_PARAM)
        return false; /* a loop's step: the old value should die at it */
    int64_t added = signed_value(sum->args[1]);
    if (access->imm > MOST_JOINED || added > MOST_JOINED || added < -MOST_JOINED) return false;
    range r = range_of(f, sum->args[0]);
    return added >= 0 ? most_of(r) <= r.ones - added : least_of(r) >= (uint64_t)-added;
}

static void prove_access(const facts *f, node *access) {
    const wj_module_info *module = f->graph->compiler->module;
    const node *address = access->args[0];
    if (address->op == WJ_OP_I32_SHL && is_constant(address->args[1]) &&
        most_of(range_of(f, address->args[0])) <= UINT32_MAX >> address->args[1]->imm % 32)
        access->proofs |= SHIFT_KEEPS_BITS;
    if (is_checked(module, access) && is_within_declared_size(module, access, most_of(range_of(f, address))))
        access->proofs |= IS_IN_BOUNDS;
}

/* Unsigned division by a constant needs no correction for the sign. */
static node *refine_division(const facts *f, node *n) {
    uint32_t op = narrow_op(n->op);
    if ((op != WJ_OP_I32_DIV_S && op != WJ_OP_I32_REM_S) || !is_constant(n->args[1])) return n;
    if (signed_value(n->args[1]) <= 0 || most_of(range_of(f, n->args[0])) > all_ones(n->type) / 2) return n;
    op = op_for_type(op == WJ_OP_I32_DIV_S ? WJ_OP_I32_DIV_U : WJ_OP_I32_REM_U, n->type);
    return graph_binary(f->graph, op, n->type, n->args[0], n->args[1], n);
}

node *refine(facts *f, node *n) {
    if (is_integer_comparison(n->op)) {
        truth found = truth_of(f, n);
        return found == IS_UNKNOWN ? n : graph_constant(f->graph, WJ_I32, found == IS_TRUE);
    }
    if (n->op == WJ_OP_SELECT) {
        truth found = truth_of(f, n->args[2]);
        return found == IS_UNKNOWN ? n : n->args[found == IS_TRUE ? 0 : 1];
    }
    if (family_of(n) == WJ_FAMILY_DIVISION) return refine_division(f, n);
    if (accesses_memory(n)) {
        n->proofs = 0;
        if (can_join(f, n)) join_constant(n);
        prove_access(f, n);
    }
    return n;
}

void learn_from_access(facts *f, const node *access) {
    const wj_limits *limits = &f->graph->compiler->module->memories[access->index];
    const node *address = access->args[0];
    uint64_t last = all_ones(address->type); /* the last byte that the memory could ever have */
    if (limits->has_max && limits->max - 1 < last / WJ_PAGE_SIZE) last = limits->max * WJ_PAGE_SIZE - 1;
    if (access->imm > MOST_JOINED) return;
    uint64_t reach = access->imm + bytes_of(access) - 1;
    if (reach <= last) learn(f, address, range_between(0, last - reach, all_ones(address->type)));
}
