/* Selects steps for the operations of meanings.def, and for the tests that branches make. */
#include "common/comparisons.h"
#include "operands.h"

typedef enum shape { NOT_NUMERIC, ONE_OPERAND, TWO_OPERANDS, COMPARISON } shape;

typedef struct numeric {
    uint16_t first_step;
    uint8_t shape;
} numeric;

static const numeric numerics[WJ_OP_LIMIT] = {
#define UNARY(op, from, to, result) [WJ_OP_##op] = {STEP_##op##_S, ONE_OPERAND},
#define TRUNCATE(op, from, to, result, trap) [WJ_OP_##op] = {STEP_##op##_S, ONE_OPERAND},
#define BINARY(op, type, result) [WJ_OP_##op] = {STEP_##op##_SS, TWO_OPERANDS},
#define DIVIDE(op, type, result, trap) [WJ_OP_##op] = {STEP_##op##_SS, TWO_OPERANDS},
#define COMPARE(op, type, result) [WJ_OP_##op] = {STEP_##op##_SS, COMPARISON},
#include <wjit/meanings.def>
};

static bool compares_integers(uint32_t op) { return wj_op_family(op) == WJ_FAMILY_INTEGER_COMPARISON; }

/* Begins the step of two operands that ends in the accumulator. */
static void begin_pair(translator *t, uint32_t op, wj_type type, operand left, operand right) {
    /* The order of steps.def: SS, AS, SI, AI, SA. */
    uint32_t forms = right.form == ACCUMULATOR ? 4 : (left.form == ACCUMULATOR) + 2 * (right.form == IMMEDIATE);
    uint32_t endings = compares_integers(op) ? STEP_I32_EQ_AS - STEP_I32_EQ_SS : STEP_I32_ADD_AS - STEP_I32_ADD_SS;
    begin_step(t, numerics[op].first_step + forms * endings);
    put_operand(t, left, type);
    put_operand(t, right, type);
    if (compares_integers(op)) t->comparison = op;
}

static void begin_binary(translator *t, const wj_inst *inst) {
    uint32_t op = inst->op == WJ_OP_REF_EQ ? WJ_OP_I64_EQ : inst->op;
    wj_value first = inst->args[0];
    wj_value second = inst->args[1];
    wj_type type = inst_of(t, first)->type;
    bank from = bank_of(type);
    bool compares = numerics[op].shape == COMPARISON;
    bool is_backwards = wj_inst_is_constant(inst_of(t, first)) || t->held[from] == second;
    if (is_backwards && (compares || (wj_op_describe(op)->effects & WJ_COMMUTES))) {
        first = inst->args[1];
        second = inst->args[0];
        if (compares) op = swapped_comparison(op);
    }
    operand right = first == second ? find_stored(t, second) : find_operand(t, second, from);
    operand left = find_variable(t, first, from, 0);
    begin_pair(t, op, type, left, right);
}

void negate_test(translator *t) {
    uint32_t opposite = negated_comparison(t->comparison);
    last_step(t)->id += numerics[opposite].first_step - numerics[t->comparison].first_step;
    t->comparison = opposite;
}

void begin_test(translator *t, wj_value value) {
    bool is_comparison = is_pending(t, value) && t->comparison;
    operand tested = find_variable(t, value, INTEGER_BANK, 0);
    if (is_comparison) {
        t->held[INTEGER_BANK] = WJ_NONE;
    } else if (inst_of(t, value)->type == WJ_I32) {
        begin_pair(t, WJ_OP_I32_NE, WJ_I32, tested, (operand){IMMEDIATE, 0});
    } else {
        begin_pair(t, WJ_OP_I64_NE, WJ_I64, tested, (operand){IMMEDIATE, 0});
    }
}

void select_numeric(translator *t, wj_value value) {
    const wj_inst *inst = inst_of(t, value);
    if (wj_op_family(inst->op) == WJ_FAMILY_ZERO_TEST || inst->op == WJ_OP_REF_IS_NULL) {
        begin_test(t, inst->args[0]);
        negate_test(t);
    } else if (numerics[inst->op].shape == NOT_NUMERIC && inst->op != WJ_OP_REF_EQ) {
        refuse(t, "an operation is unknown to the interpreter");
    } else if (numerics[inst->op].shape == ONE_OPERAND) {
        wj_type type = inst_of(t, inst->args[0])->type;
        operand source = find_variable(t, inst->args[0], bank_of(type), 0);
        begin_step(t, numerics[inst->op].first_step + KEEPS * source.form);
        put_operand(t, source, type);
    } else {
        begin_binary(t, inst);
    }
    put_result(t, value, bank_of(inst->type));
}
