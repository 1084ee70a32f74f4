/* The steps that compute and move values. A numeric one is a function named after its operation, such as I32_ADD. */
#ifndef INTERP_VALUE_STEPS_H
#define INTERP_VALUE_STEPS_H

#include "registers.h"
#include "vector.h"

#define TRUNCATE(op, from, to, result, check)                                                                          \
    INLINE outcome op(registers *r, form operand) {                                                                    \
        wj_##from a = take_##from(r, operand);                                                                         \
        wj_trap cause = check;                                                                                         \
        if (UNLIKELY(cause != WJ_TRAP_NONE)) return trap(r, cause);                                                    \
        return give_##to(r, (wj_##to)(result));                                                                        \
    }

#define UNARY(op, from, to, result)                                                                                    \
    INLINE outcome op(registers *r, form operand) {                                                                    \
        wj_##from a = take_##from(r, operand);                                                                         \
        return give_##to(r, (wj_##to)(result));                                                                        \
    }

#define DIVIDE(op, type, result, check)                                                                                \
    INLINE outcome op(registers *r, form left, form right) {                                                           \
        wj_##type a = take_##type(r, left);                                                                            \
        wj_##type b = take_##type(r, right);                                                                           \
        wj_trap cause = check;                                                                                         \
        if (UNLIKELY(cause != WJ_TRAP_NONE)) return trap(r, cause);                                                    \
        return give_##type(r, (wj_##type)(result));                                                                    \
    }

#define BINARY(op, type, result)                                                                                       \
    INLINE outcome op(registers *r, form left, form right) {                                                           \
        wj_##type a = take_##type(r, left);                                                                            \
        wj_##type b = take_##type(r, right);                                                                           \
        return give_##type(r, (wj_##type)(result));                                                                    \
    }

#define COMPARE(op, type, result)                                                                                      \
    INLINE bool op(registers *r, form left, form right) {                                                              \
        wj_##type a = take_##type(r, left);                                                                            \
        wj_##type b = take_##type(r, right);                                                                           \
        return result;                                                                                                 \
    }

#include <wjit/meanings.def>

INLINE outcome choose(registers *r, form first, form second, form condition) {
    wj_i64 if_true = take_i64(r, first);
    wj_i64 if_false = take_i64(r, second);
    /* Having both in registers makes the compiler use cmov: a select's condition is seldom predictable. */
    __asm__("" : "+r"(if_true), "+r"(if_false));
    return give_i64(r, take_i32(r, condition) ? if_true : if_false);
}

INLINE outcome put(registers *r, uint64_t bits) {
    take_slot(r)->i64 = bits;
    return WENT_ON;
}

INLINE outcome move(registers *r) { return put(r, take_i64(r, SLOT)); }
INLINE outcome set32(registers *r) { return put(r, take_word(r)); }
INLINE outcome set64(registers *r) { return put(r, take_wide(r)); }

INLINE outcome put_vector(registers *r, const void *source) {
    copy_vector(take_slot(r), source);
    return WENT_ON;
}

INLINE outcome move_vector(registers *r) { return put_vector(r, take_slot(r)); }

INLINE outcome set_vector(registers *r) {
    r->pc += VECTOR_WORDS;
    return put_vector(r, r->pc - VECTOR_WORDS);
}

/* Any other vector operation: a function, then its vector_operands. It loses the accumulators. */
INLINE outcome vector(registers *r) {
    vector_function perform = (vector_function)take_pointer(r);
    perform(r->frame, (const vector_operands *)r->pc);
    r->pc += sizeof(vector_operands) / sizeof(word);
    restore_registers(r);
    return WENT_ON;
}

#endif
