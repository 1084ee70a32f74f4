/* Decodes any one instruction, and checks only its syntax. An instruction that ops.def declares has the number of its
 * wj_op, and the others have the numbers here. */
#ifndef WJIT_WASM_INSTRUCTION_H
#define WJIT_WASM_INSTRUCTION_H

#include <wjit/ops.h>

#include "frontends/wasm/module.h"

enum {
    WJ_WASM_UNREACHABLE = 0x00,
    WJ_WASM_NOP = 0x01,
    WJ_WASM_BLOCK = 0x02,
    WJ_WASM_LOOP = 0x03,
    WJ_WASM_IF = 0x04,
    WJ_WASM_ELSE = 0x05,
    WJ_WASM_TRY = 0x06,
    WJ_WASM_CATCH = 0x07,
    WJ_WASM_THROW = 0x08,
    WJ_WASM_RETHROW = 0x09,
    WJ_WASM_THROW_REF = 0x0a,
    WJ_WASM_END = 0x0b,
    WJ_WASM_BR = 0x0c,
    WJ_WASM_BR_IF = 0x0d,
    WJ_WASM_BR_TABLE = 0x0e,
    WJ_WASM_RETURN = 0x0f,
    WJ_WASM_CALL = 0x10,
    WJ_WASM_CALL_INDIRECT = 0x11,
    WJ_WASM_RETURN_CALL = 0x12,
    WJ_WASM_RETURN_CALL_INDIRECT = 0x13,
    WJ_WASM_CALL_REF = 0x14,
    WJ_WASM_RETURN_CALL_REF = 0x15,
    WJ_WASM_DELEGATE = 0x18,
    WJ_WASM_CATCH_ALL = 0x19,
    WJ_WASM_DROP = 0x1a,
    WJ_WASM_SELECT = 0x1b,
    WJ_WASM_SELECT_TYPED = 0x1c,
    WJ_WASM_TRY_TABLE = 0x1f,
    WJ_WASM_LOCAL_GET = 0x20,
    WJ_WASM_LOCAL_SET = 0x21,
    WJ_WASM_LOCAL_TEE = 0x22,
    WJ_WASM_GLOBAL_GET = 0x23,
    WJ_WASM_GLOBAL_SET = 0x24,
    WJ_WASM_BR_ON_NULL = 0xd5,
    WJ_WASM_BR_ON_NON_NULL = 0xd6,
    WJ_WASM_ADD128 = 0x113,
    WJ_WASM_SUB128 = 0x114,
    WJ_WASM_MUL_WIDE_S = 0x115,
    WJ_WASM_MUL_WIDE_U = 0x116,
    WJ_WASM_FIRST_ON_OBJECTS = 0x300, /* those with the prefix 0xfb */
    WJ_WASM_LAST_ON_OBJECTS = 0x31e,
    /* Once read, these two have the numbers of ref.test and ref.cast, and a nullable type. */
    WJ_WASM_REF_TEST_NULL = 0x315,
    WJ_WASM_REF_CAST_NULL = 0x317,
    WJ_WASM_BR_ON_CAST = 0x318,
    WJ_WASM_BR_ON_CAST_FAIL = 0x319,
    /* See relaxed.def. No wj_op is this large. Saved profiles hold a hash of the low 16 bits, so those must stay. */
    WJ_WASM_FIRST_RELAXED = 0x10300,
    WJ_WASM_LAST_RELAXED = 0x10313,
};

/* Runs of one-byte opcodes, which the fast paths take straight from the code. The binary format has left no room in
 * them, so no new operation can fall into one. */
enum {
    WJ_WASM_FIRST_LOAD = 0x28,
    WJ_WASM_LAST_LOAD = 0x35,
    WJ_WASM_FIRST_STORE = 0x36,
    WJ_WASM_LAST_STORE = 0x3e,
    WJ_WASM_FIRST_NUMERIC = 0x45,
    WJ_WASM_LAST_NUMERIC = 0xc4,
};

/* How the binary format spells `count` instructions, numbered from `first`: as the prefix, unless that is 0, and then a
 * code that counts from `first_code`. */
typedef struct wj_encoding {
    uint8_t prefix;
    uint32_t first_code, first, count;
} wj_encoding;

enum { WJ_ENCODING_COUNT = 6 };
extern const wj_encoding wj_encodings[WJ_ENCODING_COUNT];

enum { WJ_WASM_EMPTY_BLOCK_TYPE = 0x40, WJ_WASM_MEMORY_INDEX_FLAG = 0x40 };
enum { WJ_WASM_SOURCE_MAY_BE_NULL = 1, WJ_WASM_TARGET_MAY_BE_NULL = 2 }; /* the flags of a branch that casts */

/* `index`, `imm` and `lane` are as in wj_inst. */
typedef struct wj_instruction {
    uint32_t op;
    uint32_t index; /* also a label; a block's type or WJ_NONE; the count of br_table's cases or of select's types */
    uint64_t imm;   /* also the count of try_table's clauses */
    uint8_t lane, alignment;
    wj_exact type;        /* of ref.null, of select, of a block's only result, or that a cast is to */
    wj_exact source_type; /* that a branch casts from */
    const uint8_t *bytes; /* a vector, br_table's labels, or try_table's clauses */
} wj_instruction;

/* A clause of try_table. */
typedef struct wj_clause {
    bool has_tag, has_reference;
    uint32_t tag, label;
} wj_clause;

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

wj_clause wj_read_clause(wj_reader *reader);

/* Whether ops.def declares this instruction. The IR uses the numbers of control and variables for its own ends. */
static inline bool wj_instruction_is_declared(uint32_t op) {
    return op > WJ_WASM_GLOBAL_SET && wj_op_family(op) != WJ_FAMILY_NONE;
}

/* For a number of wj_encodings. Empty if it is no instruction. */
const char *wj_instruction_name(uint32_t op);

/* The type of the `a` at `position` in a valid instruction's signature. */
wj_type wj_operand_address_type(const wj_definition *definition, const wj_instruction *instruction, uint32_t position);

bool wj_instruction_is_in_2_0(uint32_t op);

uint32_t wj_relaxed_operand_count(uint32_t op);

/* For wide arithmetic, whose operands and two results are each an i64. */
static inline uint32_t wj_wide_operand_count(uint32_t op) {
    return op == WJ_WASM_ADD128 || op == WJ_WASM_SUB128 ? 4 : 2;
}

/* Whether it came with garbage collection. */
static inline bool wj_instruction_is_on_objects(uint32_t op) {
    return op == WJ_OP_REF_EQ || (op >= WJ_WASM_FIRST_ON_OBJECTS && op <= WJ_WASM_LAST_ON_OBJECTS);
}

static inline bool wj_instruction_names_data(uint32_t op) {
    return op == WJ_OP_MEMORY_INIT || op == WJ_OP_DATA_DROP || op == WJ_OP_ARRAY_NEW_DATA ||
           op == WJ_OP_ARRAY_INIT_DATA;
}

static inline bool wj_opens_block(uint32_t op) {
    return op == WJ_WASM_BLOCK || op == WJ_WASM_LOOP || op == WJ_WASM_IF || op == WJ_WASM_TRY ||
           op == WJ_WASM_TRY_TABLE;
}

static inline bool wj_closes_block(uint32_t op) { return op == WJ_WASM_END || op == WJ_WASM_DELEGATE; }

/* Whether it ends one part of a block, and begins the next. */
static inline bool wj_divides_block(uint32_t op) {
    return op == WJ_WASM_ELSE || op == WJ_WASM_CATCH || op == WJ_WASM_CATCH_ALL;
}

/* Fails unless `op`, which divides or closes a block, may follow the part that `part` began. */
void wj_check_block_order(wj_reader *reader, uint32_t part, uint32_t op);

/* Reads up to and including the `end` of a body or a constant expression. */
void wj_skip_expression(wj_reader *reader, bool may_name_data);

/* By result: the signatures of blocks with no parameters and at most one result. */
extern const wj_functype wj_simple_block_types[WJ_ANYREF + 1];
extern const wj_exact_signature wj_simple_signatures[WJ_ANYREF + 1];

#endif
