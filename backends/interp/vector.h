/* Vector operations, as functions outside the loop that work from slots to slots. */
#ifndef INTERP_VECTOR_H
#define INTERP_VECTOR_H

#include <string.h>
#include <wjit/ops.h>

enum { VECTOR_WORDS = sizeof(wj_v128) / sizeof(uint32_t) };

/* The slots of an operation. Two slots can be read at each operand, even a scalar or an unused one. */
typedef struct vector_operands {
    uint32_t inputs[3];
    uint32_t lane;
    uint32_t result;
} vector_operands;

typedef void (*vector_function)(wj_slot *frame, const vector_operands *operands);

/* The function for an operation of vector_meanings.def, or for a select of vectors; else NULL. */
vector_function interp_vector_function(uint32_t op);

/* The two may overlap. */
static inline void copy_vector(void *to, const void *from) {
    typedef char __attribute__((vector_size(sizeof(wj_v128)), aligned(1))) unaligned;
    *(unaligned *)to = *(const unaligned *)from;
}

#endif
