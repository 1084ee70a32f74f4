/* Decodes any one instruction, and checks only its syntax. An instruction's number is its wj_op from WJ_OP_TABLE_GET
 * on, and below that one of the opcodes here. */
#ifndef WJIT_WASM_INSTRUCTION_H
#define WJIT_WASM_INSTRUCTION_H

#include <wjit/ops.h>

#include "frontends/wasm/reader.h"

enum {
    WJ_WASM_UNREACHABLE = 0x00,
    WJ_WASM_NOP = 0x01,
    WJ_WASM_BLOCK = 0x02,
    WJ_WASM_LOOP = 0x03,
    WJ_WASM_IF = 0x04,
    WJ_WASM_ELSE = 0x05,
    WJ_WASM_END = 0x0b,
    WJ_WASM_BR = 0x0c,
    WJ_WASM_BR_IF = 0x0d,
    WJ_WASM_BR_TABLE = 0x0e,
    WJ_WASM_RETURN = 0x0f,
    WJ_WASM_CALL = 0x10,
    WJ_WASM_CALL_INDIRECT = 0x11,
    WJ_WASM_DROP = 0x1a,
    WJ_WASM_SELECT = 0x1b,
    WJ_WASM_SELECT_TYPED = 0x1c,
    WJ_WASM_LOCAL_GET = 0x20,
    WJ_WASM_LOCAL_SET = 0x21,
    WJ_WASM_LOCAL_TEE = 0x22,
    WJ_WASM_GLOBAL_GET = 0x23,
    WJ_WASM_GLOBAL_SET = 0x24,
};

enum { WJ_WASM_EMPTY_BLOCK_TYPE = 0x40 };

/* `index`, `imm` and `lane` are as in wj_inst. */
typedef struct wj_instruction {
    uint32_t op;
    uint32_t index; /* also a label; a block's type or WJ_NONE; the count of br_table's cases or of select's types */
    uint64_t imm;
    uint8_t lane, alignment;
    wj_type type;         /* of ref.null, of select, or of a block's only result */
    const uint8_t *bytes; /* a vector, or br_table's labels */
} wj_instruction;

/* A signature from ops.def as types. An address is an i32, and a type that depends on the instruction is WJ_VOID. */
typedef struct wj_op_types {
    wj_type operands[3];
    uint8_t operand_count;
    wj_type result;
    uint8_t alignment; /* the logarithm of an access's width */
} wj_op_types;

extern const wj_op_types wj_op_types_table[WJ_OP_LIMIT];

/* Also makes the instruction the reader's item. */
wj_instruction wj_read_instruction(wj_reader *reader);

const char *wj_instruction_name(uint32_t op);

/* Reads up to and including the `end` of a body or a constant expression. */
void wj_skip_expression(wj_reader *reader, bool may_name_data);

/* By result: the signatures of blocks with no parameters and at most one result. */
extern const wj_functype wj_simple_block_types[WJ_EXTERNREF + 1];

#endif
