/* A charge of fuel is "global = global - constant; branch if that is negative". It is ordinary IR, but so common where
 * it occurs at all that it gets one subtraction from memory, whose flags the branch reads. */
#include "x64/lower/lower.h"

static bool is_sign_test(const lowerer *l, const node *test) {
    return test->op == WJ_OP_I64_LT_S && can_absorb(l, test) && is_constant_equal(test->args[1], 0);
}

/* The write of `value` to a global, if nothing that reads, writes or traps comes after it in the block. */
static const node *final_set(const block *b, const node *value) {
    for (uint32_t i = b->body.count; i-- > 0;) {
        const node *n = b->body.items[i];
        if (n->op == WJ_OP_GLOBAL_SET) return n->args[0] == value ? n : NULL;
        if (effects_of(n) & (WJ_READS | WJ_WRITES | WJ_MAY_TRAP)) break;
    }
    return NULL;
}

bool try_charge(lowerer *l, const node *test) {
    if (!is_sign_test(l, test)) return false;
    const node *sum = test->args[0];
    if (sum->op != WJ_OP_I64_ADD || sum->uses != 2 || !is_immediate(sum->args[1])) return false;
    const node *get = sum->args[0], *set = final_set(l->current->block, sum);
    if (!set || get->op != WJ_OP_GLOBAL_GET || get->index != set->index || !can_absorb(l, get) ||
        l->epoch[get->id] != l->epoch[set->id])
        return false;
    l->is_fused[set->id] = true;
    put_immediate(l, X_ADD_IMM_TO, 8, cell_of(l, set->index), (int32_t)sum->args[1]->imm);
    return true;
}
