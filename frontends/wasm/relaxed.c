/* Translates relaxed SIMD to operations that have one result each, so that every tier gives the same. */
#include "core/engine/engine.h"
#include "core/execute/x64/processor.h"
#include "frontends/wasm/translator.h"

typedef enum form {
    SAME,    /* the operation itself */
    FLOATS,  /* the operation on the third operand and the rounded product of the others */
    DOUBLES, /* likewise */
    DOT,     /* products, added in pairs with saturation; with a third operand, in pairs again and to that */
} form;

static const struct lowering {
    form form;
    uint32_t op, native;
} LOWERINGS[] = {
#define RELAXED(text, count, form, op, native) {form, WJ_OP_##op, WJ_OP_##native},
#include "frontends/wasm/relaxed.def"
#undef RELAXED
};

static void multiply(wj_translator *t, uint32_t first, uint32_t op) {
    wj_pick(t, first);
    wj_pick(t, first + 1);
    wj_apply(t, op);
}

static void signed_dot_product(wj_translator *t, uint32_t first) {
    multiply(t, first, WJ_OP_I16X8_EXTMUL_LOW_I8X16_S);
    wj_apply(t, WJ_OP_I32X4_EXTADD_PAIRWISE_I16X8_S);
    multiply(t, first, WJ_OP_I16X8_EXTMUL_HIGH_I8X16_S);
    wj_apply(t, WJ_OP_I32X4_EXTADD_PAIRWISE_I16X8_S);
    wj_apply(t, WJ_OP_I16X8_NARROW_I32X4_S);
}

static bool goes_native(const wj_translator *t, const struct lowering *how) {
    bool fuses = how->form == FLOATS || how->form == DOUBLES;
    return t->module->engine->config.native_relaxed_simd && (!fuses || WJ_PROCESSOR_HAS(FMA, "fma"));
}

void wj_translate_relaxed(wj_translator *t, uint32_t relaxed) {
    const struct lowering *how = &LOWERINGS[relaxed - WJ_WASM_FIRST_RELAXED];
    uint32_t first = t->stack.count - wj_relaxed_operand_count(relaxed);
    bool is_native = goes_native(t, how);
    if (is_native && how->form != DOT) {
        wj_apply(t, how->native);
        return;
    }
    if (how->form == FLOATS) multiply(t, first, WJ_OP_F32X4_MUL);
    if (how->form == DOUBLES) multiply(t, first, WJ_OP_F64X2_MUL);
    if (how->form == DOT && is_native) multiply(t, first, how->native);
    if (how->form == DOT && !is_native) signed_dot_product(t, first);
    if (how->form == DOT && how->op != WJ_OP_INVALID) wj_apply(t, WJ_OP_I32X4_EXTADD_PAIRWISE_I16X8_S);
    if (how->op != WJ_OP_INVALID) wj_apply(t, how->op);

    /* The last operation writes over the first operand. */
    wj_value result = wj_pop_value(t);
    t->stack.count = first;
    t->builder.insts.items[result].home = wj_next_home(t);
    wj_push_operand(t, result, WJ_V128, WJ_NONE);
}
