/* The operations of the IR, and what is known about each. Everything here expands ops.def. */
#ifndef WJIT_OPS_H
#define WJIT_OPS_H

#include "types.h"

typedef enum wj_op {
    WJ_OP_INVALID = 0,
#define OP(name, number, text, signature, immediate, bytes, effects) WJ_OP_##name = (number),
#include "ops.def"
#undef OP
    WJ_OP_FIRST_VECTOR = 0x200,
    WJ_OP_LIMIT = 0x300,
} wj_op;

/* Which of an instruction's `index`, `imm` and `lane` mean something. */
typedef enum wj_immediate {
    WJ_IMMEDIATE_NONE = 0,
    WJ_IMMEDIATE_BITS = 1,         /* imm: a constant's bits, zero-extended */
    WJ_IMMEDIATE_INDEX = 2,        /* index: a function, global, slot, segment, result or wj_trap */
    WJ_IMMEDIATE_INDEX_PAIR = 3,   /* index and imm: in the order of the Wasm binary format */
    WJ_IMMEDIATE_MEMORY = 4,       /* index: a memory */
    WJ_IMMEDIATE_TABLE = 5,        /* index: a table */
    WJ_IMMEDIATE_ADDRESS = 6,      /* index: a memory; imm: an offset, added to the address without wrapping */
    WJ_IMMEDIATE_LANE = 7,         /* lane */
    WJ_IMMEDIATE_ADDRESS_LANE = 8, /* both of the above */
    WJ_IMMEDIATE_VECTOR = 9,       /* index: 16 bytes in wj_ir.vectors */
} wj_immediate;

typedef enum wj_effects {
    WJ_PURE = 0,
    WJ_COMMUTES = 1 << 0, /* pure, and its two operands may swap */
    WJ_MAY_TRAP = 1 << 1,
    WJ_READS = 1 << 2,  /* a memory, table, global or slot */
    WJ_WRITES = 1 << 3, /* likewise */
    WJ_ENDS_BLOCK = 1 << 4,
    WJ_RUNS_CODE = 1 << 5,
    WJ_BY_CORE = 1 << 6, /* the core will perform it for a backend: see wj_host.perform */
    WJ_LOADS = WJ_READS | WJ_MAY_TRAP,
    WJ_STORES = WJ_WRITES | WJ_MAY_TRAP,
    WJ_CALLS = WJ_RUNS_CODE | WJ_READS | WJ_WRITES | WJ_MAY_TRAP,
    WJ_TAIL_CALLS = WJ_CALLS | WJ_ENDS_BLOCK,
    WJ_RUNTIME = WJ_BY_CORE | WJ_READS | WJ_WRITES | WJ_MAY_TRAP,
} wj_effects;

typedef struct wj_op_info {
    char text[32]; /* empty for a number that is no operation */
    char signature[6];
    uint8_t operand_count; /* 0 where the signature is "*" */
    uint8_t immediate;     /* a wj_immediate */
    uint8_t bytes;
    uint8_t effects; /* wj_effects */
} wj_op_info;

/* Each library that includes this header gets one copy of the table. */
__attribute__((weak, visibility("hidden"), section(".gnu.linkonce.r.wj_op_table")))
const wj_op_info wj_op_table[WJ_OP_LIMIT] = {
#define WJ_COUNT_OPERANDS(s) ((s)[0] == ':' || (s)[0] == '*' ? 0 : (s)[1] == ':' ? 1 : (s)[2] == ':' ? 2 : 3)
#define OP(name, number, text, signature, immediate, bytes, effects)                                                   \
    [number] = {text, signature, WJ_COUNT_OPERANDS(signature "  "), WJ_IMMEDIATE_##immediate, bytes, WJ_##effects},
#include "ops.def"
#undef OP
#undef WJ_COUNT_OPERANDS
};

/* An operation newer than this header is described like a number that is no operation. */
static inline const wj_op_info *wj_op_describe(uint32_t op) { return &wj_op_table[op < WJ_OP_LIMIT ? op : 0]; }

/* The type that a letter of a signature stands for, or WJ_VOID where that depends on the instruction. */
static inline wj_type wj_type_of_letter(char letter) {
    switch (letter) {
    case 'i': return WJ_I32;
    case 'l': return WJ_I64;
    case 'f': return WJ_F32;
    case 'd': return WJ_F64;
    case 'v': return WJ_V128;
    default: return WJ_VOID;
    }
}

#endif
