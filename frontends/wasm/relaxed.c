/* Translates relaxed SIMD to ordinary vector operations. */
#include "frontends/wasm/translator.h"

typedef enum form {
    SAME,    /* the operation itself */
    FLOATS,  /* the operation on the third operand and the rounded product of the others */
    DOUBLES, /* likewise */
    DOT,     /* signed products, added in pairs with saturation; with a third operand, in pairs again and to that */
} form;

static const struct {
    form form;
    uint32_t op;
} LOWERINGS[] = {
#define RELAXED(text, count, form, op) {form, WJ_OP_##op},
#include "frontends/wasm/relaxed.def"
#undef RELAXED
};

static void pick(wj_translator *t, uint32_t position) {
    wj_push_operand(t, t->stack.items[position].value, WJ_V128, WJ_NONE);
}

static void apply(wj_translator *t, uint32_t op) { wj_emit(t, op, wj_op_types_table[op].operand_count, WJ_V128); }

static void multiply(wj_translator *t, uint32_t first, uint32_t op) {
    pick(t, first);
    pick(t, first + 1);
    apply(t, op);
}

static void dot_product(wj_translator *t, uint32_t first) {
    multiply(t, first, WJ_OP_I16X8_EXTMUL_LOW_I8X16_S);
    apply(t, WJ_OP_I32X4_EXTADD_PAIRWISE_I16X8_S);
    multiply(t, first, WJ_OP_I16X8_EXTMUL_HIGH_I8X16_S);
    apply(t, WJ_OP_I32X4_EXTADD_PAIRWISE_I16X8_S);
    apply(t, WJ_OP_I16X8_NARROW_I32X4_S);
}

void wj_translate_relaxed(wj_translator *t, uint32_t relaxed) {
    form kind = LOWERINGS[relaxed - WJ_WASM_FIRST_RELAXED].form;
    uint32_t op = LOWERINGS[relaxed - WJ_WASM_FIRST_RELAXED].op;
    uint32_t first = t->stack.count - wj_relaxed_operand_count(relaxed);
    if (kind == FLOATS) multiply(t, first, WJ_OP_F32X4_MUL);
    if (kind == DOUBLES) multiply(t, first, WJ_OP_F64X2_MUL);
    if (kind == DOT) dot_product(t, first);
    if (kind == DOT && op != WJ_OP_INVALID) apply(t, WJ_OP_I32X4_EXTADD_PAIRWISE_I16X8_S);
    if (op != WJ_OP_INVALID) apply(t, op);

    /* The last operation writes over the first operand. */
    wj_value result = wj_pop_value(t);
    t->stack.count = first;
    t->builder.insts.items[result].home = wj_next_home(t);
    wj_push_operand(t, result, WJ_V128, WJ_NONE);
}
