/* A function for each vector operation, expanded from vector_meanings.def. */
#include "vector.h"

#include <wjit/vector_meanings.h>

static inline wj_v128 read_vector(const wj_slot *slots) {
    wj_v128 vector;
    copy_vector(&vector, slots);
    return vector;
}

#define READ_OPERANDS                                                                                                  \
    __attribute__((unused)) const wj_v128 a = read_vector(&frame[operands->inputs[0]]),                                \
                                          b = read_vector(&frame[operands->inputs[1]]),                                \
                                          c = read_vector(&frame[operands->inputs[2]]);                                \
    __attribute__((unused)) const size_t lane = operands->lane

#define LANES(name, member, value)                                                                                     \
    static void name(wj_slot *frame, const vector_operands *operands) {                                                \
        READ_OPERANDS;                                                                                                 \
        wj_v128 result;                                                                                                \
        for (size_t i = 0; i < sizeof result / sizeof result.member[0]; i++)                                           \
            result.member[i] = (__typeof__(result.member[0]))(value);                                                  \
        copy_vector(&frame[operands->result], &result);                                                                \
    }

#define SCALAR(name, bits)                                                                                             \
    static void name(wj_slot *frame, const vector_operands *operands) {                                                \
        READ_OPERANDS;                                                                                                 \
        frame[operands->result].i64 = (bits);                                                                          \
    }

#include <wjit/vector_meanings.def>

static void select_vector(wj_slot *frame, const vector_operands *operands) {
    bool condition = frame[operands->inputs[2]].i32 != 0;
    copy_vector(&frame[operands->result], &frame[operands->inputs[condition ? 0 : 1]]);
}

#define CASE_FOR(op, function)                                                                                         \
    case op: return function;

vector_function interp_vector_function(uint32_t op) {
    switch (op) {
#define LANES(name, member, value) CASE_FOR(WJ_OP_##name, name)
#define SCALAR(name, bits) CASE_FOR(WJ_OP_##name, name)
#include <wjit/vector_meanings.def>
    case WJ_OP_SELECT: return select_vector;
    default: return NULL;
    }
}
