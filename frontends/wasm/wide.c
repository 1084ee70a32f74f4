/* Translates wide arithmetic to operations with one result each: first the low half, and then the high one. A carry is
 * a comparison of the low half with its first operand, as C programs write it. Tier1 pairs the halves again. */
#include "frontends/wasm/translator.h"

static void combine(wj_translator *t, uint32_t op, uint32_t left, uint32_t right) {
    wj_pick(t, left);
    wj_pick(t, right);
    wj_apply(t, op);
}

/* The operands are the low and high halves of one number, and then of the other. */
static void add_or_subtract(wj_translator *t, uint32_t first, uint32_t op, uint32_t has_wrapped) {
    uint32_t low = t->stack.count;
    combine(t, op, first, first + 2);
    combine(t, op, first + 1, first + 3);
    combine(t, has_wrapped, low, first);
    wj_apply(t, WJ_OP_I64_EXTEND_I32_U);
    wj_apply(t, op);
}

void wj_translate_wide(wj_translator *t, uint32_t op) {
    uint32_t first = t->stack.count - wj_wide_operand_count(op);
    if (op == WJ_WASM_ADD128) {
        add_or_subtract(t, first, WJ_OP_I64_ADD, WJ_OP_I64_LT_U);
    } else if (op == WJ_WASM_SUB128) {
        add_or_subtract(t, first, WJ_OP_I64_SUB, WJ_OP_I64_GT_U);
    } else {
        combine(t, WJ_OP_I64_MUL, first, first + 1);
        combine(t, op == WJ_WASM_MUL_WIDE_S ? WJ_OP_I64_MULHI_S : WJ_OP_I64_MULHI_U, first, first + 1);
    }

    /* The halves lie above the operands, which were needed to the last. Copies bring them down. */
    wj_value high = wj_pop_value(t), low = wj_pop_value(t);
    t->stack.count = first;
    for (int i = 0; i < 2; i++) {
        wj_push_operand(t, i ? high : low, WJ_I64, WJ_NONE);
        wj_emit(t, WJ_OP_COPY, 1, WJ_I64);
    }
}
