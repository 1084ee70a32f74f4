/* Wide arithmetic. The IR has the two halves of a result as separate nodes, and the machine makes both at once.
 *
 * The high half comes later in its block, and so is lowered first. Its instructions then serve whatever has asked for
 * the low half so far, all of which comes after them. Should a node in between ask too, the low half is also computed
 * where it stands. */
#include "x64/lower/lower.h"

enum { PRODUCT_WINDOW = 4 }; /* nodes before a product's high half that are searched for the low one */

static void provide(lowerer *l, const node *low, vreg value) {
    if (l->vregs[low->id] != NO_VREG) l->aliases.items[l->vregs[low->id]] = value;
    l->vregs[low->id] = NO_VREG;
}

static bool has_operands(const node *n, const node *a, const node *b) {
    return (n->args[0] == a && n->args[1] == b) || (n->args[0] == b && n->args[1] == a);
}

static const node *find_low_product(const lowerer *l, const node *high) {
    for (uint32_t at = l->position; at-- > 0 && l->position - at <= PRODUCT_WINDOW;) {
        const node *n = high->block->body.items[at];
        if (n->op == WJ_OP_I64_MUL && has_operands(n, high->args[0], high->args[1])) return n;
    }
    return NULL;
}

vreg lower_high_product(lowerer *l, const node *n) {
    opcode op = n->op == WJ_OP_I64_MULHI_S ? X_IMUL_WIDE : X_MUL_WIDE;
    vreg high = wide_op(l, op, 8, value_of(l, n->args[1]), value_of(l, n->args[0]), RDX);
    fixed_operands *fixed = l->pending.items[l->pending.count - 1].fixed;
    const node *low = find_low_product(l, n);
    if (low && l->vregs[low->id] != NO_VREG)
        provide(l, low, fixed_result(l, fixed, new_vreg(l, CLASS_INTEGER), at_register(RAX)));
    return high;
}

/* The addition or subtraction `op` whose carry or borrow this is, or NULL. A sum has wrapped if it is below one of its
 * operands, and a difference if it is above its first. */
static const node *carry_source(const lowerer *l, const node *carry, uint32_t op) {
    if (carry->op != WJ_OP_I64_EXTEND_I32_U || !can_absorb(l, carry)) return NULL;
    const node *test = carry->args[0];
    if (test->op != WJ_OP_I64_LT_U && test->op != WJ_OP_I64_GT_U) return NULL;
    bool is_right = (test->op == WJ_OP_I64_LT_U) != (op == WJ_OP_I64_ADD);
    const node *low = test->args[is_right], *operand = test->args[!is_right];
    if (low->op != op || low->block != l->current->block) return NULL;
    return low->args[0] == operand || (op == WJ_OP_I64_ADD && low->args[1] == operand) ? low : NULL;
}

/* Whether the node is a sum or difference whose two operands can be those of an adc or sbb. */
static bool can_join(const lowerer *l, const node *n, uint32_t op) {
    return n->op == op && can_absorb(l, n) && !carry_source(l, n->args[0], op) && !carry_source(l, n->args[1], op);
}

/* `rest`, plus the carry of `low` or less its borrow. Every operand is asked for first: a constant changes the flags.
 */
static vreg lower_halves(lowerer *l, const node *low, const node *rest) {
    bool adds = low->op == WJ_OP_I64_ADD, joins = can_join(l, rest, low->op);
    vreg left = use(l, joins ? rest->args[0] : rest);
    bool has_right = joins && !is_immediate(rest->args[1]);
    source right = has_right ? from_register(use(l, rest->args[1])) : (source){0};
    vreg first = use(l, low->args[0]);
    provide(l, low,
            compute(l, CLASS_INTEGER, adds ? X_ADD_CARRY : X_SUB, 8, first, from_register(use(l, low->args[1])), 0));
    if (has_right) return compute(l, CLASS_INTEGER, adds ? X_ADC : X_SBB, 8, left, right, 0);
    return integer_immediate(l, adds ? X_ADC_IMM : X_SBB_IMM, 8, left, joins ? (int32_t)rest->args[1]->imm : 0);
}

vreg try_carry(lowerer *l, const node *n) {
    if (n->op != WJ_OP_I64_ADD && n->op != WJ_OP_I64_SUB) return NO_VREG;
    const node *low = carry_source(l, n->args[1], n->op);
    if (low) return lower_halves(l, low, n->args[0]);
    low = n->op == WJ_OP_I64_ADD ? carry_source(l, n->args[0], n->op) : NULL;
    return low ? lower_halves(l, low, n->args[1]) : NO_VREG;
}
