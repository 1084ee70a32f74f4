/* The registers, conditions and instructions of x86-64. */
#ifndef X64_INSTRUCTIONS_H
#define X64_INSTRUCTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "optimizer/machine/target.h"

// clang-format off
enum {
    RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15,
    XMM0, XMM15 = XMM0 + 15,
};

/* As the machine numbers them, so that flipping bit 0 negates one. */
typedef enum condition {
    CC_OVERFLOW, CC_NO_OVERFLOW, CC_BELOW, CC_ABOVE_EQUAL, CC_EQUAL, CC_NOT_EQUAL, CC_BELOW_EQUAL, CC_ABOVE,
    CC_SIGN, CC_NO_SIGN, CC_PARITY, CC_NO_PARITY, CC_LESS, CC_GREATER_EQUAL, CC_LESS_EQUAL, CC_GREATER,
    CC_FLOAT_EQUAL, CC_FLOAT_NOT_EQUAL, /* these test two flags, and only a branch takes them */
    CC_ALWAYS,
} condition;
// clang-format on

static inline condition negated(condition cc) { return (condition)(cc ^ 1); }

/* Immediates of the rounding instructions, and of the float comparisons. */
enum { ROUND_TO_EVEN = 8, ROUND_DOWN, ROUND_UP, ROUND_TO_ZERO };
enum { PREDICATE_EQUAL, PREDICATE_LESS, PREDICATE_LESS_EQUAL, PREDICATE_UNORDERED, PREDICATE_NOT_EQUAL };

typedef enum opcode {
#define INSTRUCTION(name, shape, kind, prefix, code, digit, immediate, flags) X_##name,
#include "x64/assembler/instructions.def"
#undef INSTRUCTION
    OPCODE_COUNT
} opcode;

/* What an instruction reads and writes: a result, a register `a`, and a source that is a register or memory. */
enum {
    SHAPE_TIED,       /* result = a op source, in a's register unless AVX lifts that */
    SHAPE_DIGIT_TIED, /* result = op a, likewise */
    SHAPE_LOAD,       /* result = op source */
    SHAPE_MERGE,      /* likewise, but the machine keeps the result's upper lanes, and so waits for them */
    SHAPE_THREE,      /* result = a op source */
    SHAPE_EXTRACT,    /* result = op a */
    SHAPE_USE,        /* compares a with the source, or writes it there */
    SHAPE_DIGIT_USE,  /* has only a source */
    SHAPE_ACCUMULATE, /* result = a + third * source, always in a's register */
    SHAPE_BLEND,      /* result = source in the lanes where the third is negative, else a */
    SHAPE_PSEUDO,
};

enum {
    KIND_INTEGER,
    KIND_BMI,    /* an integer instruction with a VEX prefix */
    KIND_SCALAR, /* SSE or AVX that reads at most 8 bytes of memory, at any alignment */
    KIND_PACKED, /* SSE or AVX that reads 16 */
    KIND_FMA,    /* packed, with a VEX prefix even where the rest is SSE */
    KIND_PSEUDO,
};

enum {
    IMMEDIATE_NONE,
    IMMEDIATE_BYTE,
    IMMEDIATE_FULL,     /* of the operand's size, but at most 4 bytes */
    IMMEDIATE_SHORTEST, /* likewise, or a byte if that will do */
};

enum {
    SWAPS = 1 << 0,       /* a and the source may trade places */
    SETS_ZERO = 1 << 1,   /* the zero flag tells of the result */
    CONDITIONAL = 1 << 2, /* a condition is added to the opcode */
    BYTE_SOURCE = 1 << 3,
    NO_MEMORY = 1 << 4, /* the source must be a register */
    IN_OPCODE = 1 << 5, /* its one register is added to the opcode */
    CALLS = 1 << 6,     /* a pseudo-instruction that calls, and comes back */
};

typedef struct opcode_info {
    uint32_t code;
    uint8_t shape, kind, prefix, digit, immediate, flags;
} opcode_info;

extern const opcode_info OPCODES[OPCODE_COUNT];

static inline bool is_vector_register(uint32_t reg) { return reg >= XMM0; }

static inline bool fits_int8(int64_t value) { return value == (int8_t)value; }

static inline bool fits_int32(int64_t value) { return value == (int32_t)value; }

#endif
