/* What the optimizer knows of a processor. Its backend fills this in, and gives each instruction its traits. */
#ifndef OPTIMIZER_TARGET_H
#define OPTIMIZER_TARGET_H

#include <stdint.h>

/* The backend numbers its registers below REGISTER_COUNT, so that a set of them is one uint32_t. Among equals the
 * allocator takes the lowest. */
enum { REGISTER_COUNT = 32, NO_REGISTER = 0xff };

#define BIT(reg) (1U << (reg))

typedef struct instr instr;

/* The machine must also be able to exchange two integer registers, with the help of no third that is allocated. */
typedef struct target_info {
    uint32_t integer_registers; /* that may be allocated */
    uint32_t vector_registers;  /* likewise, for floats and vectors */
    uint32_t callee_saved;      /* integer registers; a call clobbers all the others */
    /* A vector register that is never allocated. It breaks cycles of moves, and carries those from memory to memory. */
    uint8_t scratch;
    /* Keeps the meaning of an instruction whose operands have just traded places. */
    void (*note_swap)(instr *in);
} target_info;

/* Takes the lowest register out of a set. */
static inline uint32_t take_register(uint32_t *set) {
    uint32_t reg = __builtin_ctz(*set);
    *set &= *set - 1;
    return reg;
}

#endif
