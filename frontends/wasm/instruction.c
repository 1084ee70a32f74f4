/* The syntax of instructions. Beyond control and variables, ops.def tells which immediates each has. */
#include "frontends/wasm/instruction.h"

enum { MISC_PREFIX = 0xfc, VECTOR_PREFIX = 0xfd, FIRST_MISC_OP = 0x100, OPS_PER_PREFIX = 0x100 };
enum { ALIGNMENT_LIMIT = 32, MEMORY_INDEX_FLAG = 0x40 };

#define TYPE_OF(letter)                                                                                                \
    ((letter) == 'i' || (letter) == 'a' ? WJ_I32                                                                       \
     : (letter) == 'l'                  ? WJ_I64                                                                       \
     : (letter) == 'f'                  ? WJ_F32                                                                       \
     : (letter) == 'd'                  ? WJ_F64                                                                       \
     : (letter) == 'v'                  ? WJ_V128                                                                      \
                                        : WJ_VOID)
#define COUNT_OF(text) ((text)[0] == ':' ? 0 : (text)[1] == ':' ? 1 : (text)[2] == ':' ? 2 : 3)
#define TYPES_OF(text, bytes)                                                                                          \
    {                                                                                                                  \
        {TYPE_OF((text)[0]), TYPE_OF((text)[1]), TYPE_OF((text)[2])}, COUNT_OF(text),                                  \
            TYPE_OF((text)[COUNT_OF(text) + 1]), ((bytes) > 1) + ((bytes) > 2) + ((bytes) > 4) + ((bytes) > 8)         \
    }
const wj_op_types wj_op_types_table[WJ_OP_LIMIT] = {
#define OP(name, number, text, signature, immediate, bytes, effects) [number] = TYPES_OF(signature "    ", bytes),
#include <wjit/ops.def>
#undef OP
};

const char *wj_instruction_name(uint32_t op) {
    static const char *const names[WJ_OP_TABLE_GET] = {
        [WJ_WASM_UNREACHABLE] = "unreachable",
        [WJ_WASM_NOP] = "nop",
        [WJ_WASM_BLOCK] = "block",
        [WJ_WASM_LOOP] = "loop",
        [WJ_WASM_IF] = "if",
        [WJ_WASM_ELSE] = "else",
        [WJ_WASM_END] = "end",
        [WJ_WASM_BR] = "br",
        [WJ_WASM_BR_IF] = "br_if",
        [WJ_WASM_BR_TABLE] = "br_table",
        [WJ_WASM_RETURN] = "return",
        [WJ_WASM_CALL] = "call",
        [WJ_WASM_CALL_INDIRECT] = "call_indirect",
        [WJ_WASM_DROP] = "drop",
        [WJ_WASM_SELECT] = "select",
        [WJ_WASM_SELECT_TYPED] = "select",
        [WJ_WASM_LOCAL_GET] = "local.get",
        [WJ_WASM_LOCAL_SET] = "local.set",
        [WJ_WASM_LOCAL_TEE] = "local.tee",
        [WJ_WASM_GLOBAL_GET] = "global.get",
        [WJ_WASM_GLOBAL_SET] = "global.set",
    };
    if (op >= WJ_OP_TABLE_GET) return wj_op_describe(op)->text;
    return names[op] ? names[op] : "";
}

static const wj_type all_types[] = {WJ_VOID, WJ_I32, WJ_I64, WJ_F32, WJ_F64, WJ_V128, WJ_FUNCREF, WJ_EXTERNREF};

#define GIVING(type) [type] = {.results = &all_types[type], .result_count = (type) != WJ_VOID}
const wj_functype wj_simple_block_types[WJ_EXTERNREF + 1] = {
    GIVING(WJ_VOID), GIVING(WJ_I32),  GIVING(WJ_I64),     GIVING(WJ_F32),
    GIVING(WJ_F64),  GIVING(WJ_V128), GIVING(WJ_FUNCREF), GIVING(WJ_EXTERNREF),
};

static wj_feature feature_of_opcode(uint8_t opcode, uint32_t suffix) {
    switch (opcode) {
    case 0x06 ... 0x0a:
    case 0x18 ... 0x19:
    case 0x1f: return WJ_FEATURE_EXCEPTIONS;
    case 0x12 ... 0x13: return WJ_FEATURE_TAIL_CALLS;
    case 0x14 ... 0x15:
    case 0xd4 ... 0xd6: return WJ_FEATURE_TYPED_REFERENCES;
    case 0xd3:
    case 0xfb: return WJ_FEATURE_GC;
    case MISC_PREFIX: return suffix >= 0x13 && suffix <= 0x16 ? WJ_FEATURE_WIDE_ARITHMETIC : WJ_FEATURE_NONE;
    case VECTOR_PREFIX: return suffix >= 0x100 && suffix <= 0x113 ? WJ_FEATURE_RELAXED_SIMD : WJ_FEATURE_NONE;
    case 0xfe: return WJ_FEATURE_THREADS;
    default: return WJ_FEATURE_NONE;
    }
}

static uint32_t read_opcode(wj_reader *reader) {
    uint8_t opcode = wj_read_byte(reader);
    bool is_prefix = opcode == MISC_PREFIX || opcode == VECTOR_PREFIX;
    uint32_t suffix = is_prefix ? wj_read_u32(reader) : 0;
    uint32_t op = !is_prefix ? opcode : (opcode == MISC_PREFIX ? FIRST_MISC_OP : WJ_OP_FIRST_VECTOR) + suffix;
    if (suffix < OPS_PER_PREFIX && wj_instruction_name(op)[0]) return op;
    wj_refuse_feature(reader, feature_of_opcode(opcode, suffix));
    if (is_prefix) wj_malformed(reader, "illegal opcode 0x%02x 0x%x", opcode, suffix);
    wj_malformed(reader, "illegal opcode 0x%02x", opcode);
}

/* A block's or a null's type is a negative number of one byte, unless it is an index. */
static bool is_type_code_next(wj_reader *reader) { return (wj_peek_byte(reader) & 0xc0) == 0x40; }

static void read_block_type(wj_reader *reader, wj_instruction *instruction) {
    instruction->index = WJ_NONE;
    if (wj_peek_byte(reader) == WJ_WASM_EMPTY_BLOCK_TYPE) {
        reader->at++;
    } else if (is_type_code_next(reader)) {
        instruction->type = wj_read_value_type(reader);
    } else {
        int64_t index = wj_read_signed(reader, 33);
        if (index < 0) wj_malformed(reader, "malformed block type");
        instruction->index = index == WJ_NONE ? WJ_NONE - 1 : (uint32_t)index; /* out of range either way */
    }
}

static void read_control_immediates(wj_reader *reader, wj_instruction *instruction) {
    switch (instruction->op) {
    case WJ_WASM_BLOCK ... WJ_WASM_IF: read_block_type(reader, instruction); break;
    case WJ_WASM_BR_TABLE:
        instruction->index = wj_read_length(reader, "labels");
        instruction->bytes = reader->at;
        for (uint32_t i = 0; i <= instruction->index; i++) wj_read_u32(reader);
        break;
    case WJ_WASM_SELECT_TYPED:
        instruction->index = wj_read_length(reader, "types");
        for (uint32_t i = 0; i < instruction->index; i++) instruction->type = wj_read_value_type(reader);
        break;
    case WJ_WASM_CALL_INDIRECT:
        instruction->index = wj_read_u32(reader);
        instruction->imm = wj_read_u32(reader);
        break;
    case WJ_WASM_BR:
    case WJ_WASM_BR_IF:
    case WJ_WASM_CALL:
    case WJ_WASM_LOCAL_GET ... WJ_WASM_GLOBAL_SET: instruction->index = wj_read_u32(reader); break;
    default: break;
    }
}

static void read_memory_index(wj_reader *reader) {
    if (reader->only_2_0 ? wj_read_byte(reader) == 0 : wj_read_u32(reader) == 0) return;
    wj_refuse_feature(reader, WJ_FEATURE_MULTI_MEMORY);
    wj_malformed(reader, "zero byte expected");
}

static void read_address(wj_reader *reader, wj_instruction *instruction) {
    uint32_t flags = wj_read_u32(reader);
    if (flags >= MEMORY_INDEX_FLAG && flags < 2 * MEMORY_INDEX_FLAG) wj_refuse_feature(reader, WJ_FEATURE_MULTI_MEMORY);
    /* Later versions leave every alignment below the flag to validation. */
    if (flags >= (reader->only_2_0 ? ALIGNMENT_LIMIT : MEMORY_INDEX_FLAG))
        wj_malformed(reader, "malformed memop flags");
    instruction->alignment = flags;
    instruction->imm = wj_read_u32(reader);
}

static uint64_t read_bits(wj_reader *reader, uint32_t op) {
    if (op == WJ_OP_I32_CONST) return (uint32_t)wj_read_signed(reader, 32);
    if (op == WJ_OP_I64_CONST) return (uint64_t)wj_read_signed(reader, 64);
    uint64_t bits = 0;
    size_t size = op == WJ_OP_F32_CONST ? sizeof(float) : sizeof(double);
    memcpy(&bits, wj_read_bytes(reader, size), size);
    return bits;
}

static void read_index_pair(wj_reader *reader, wj_instruction *instruction) {
    if (instruction->op == WJ_OP_MEMORY_COPY)
        read_memory_index(reader);
    else
        instruction->index = wj_read_u32(reader);
    if (instruction->op == WJ_OP_MEMORY_COPY || instruction->op == WJ_OP_MEMORY_INIT)
        read_memory_index(reader);
    else
        instruction->imm = wj_read_u32(reader);
}

static void read_immediates(wj_reader *reader, wj_instruction *instruction) {
    uint32_t kind = wj_op_describe(instruction->op)->immediate;
    switch (kind) {
    case WJ_IMMEDIATE_BITS: instruction->imm = read_bits(reader, instruction->op); break;
    case WJ_IMMEDIATE_INDEX:
    case WJ_IMMEDIATE_TABLE: instruction->index = wj_read_u32(reader); break;
    case WJ_IMMEDIATE_INDEX_PAIR: read_index_pair(reader, instruction); break;
    case WJ_IMMEDIATE_MEMORY: read_memory_index(reader); break;
    case WJ_IMMEDIATE_ADDRESS:
    case WJ_IMMEDIATE_ADDRESS_LANE: read_address(reader, instruction); break;
    case WJ_IMMEDIATE_VECTOR: instruction->bytes = wj_read_bytes(reader, sizeof(wj_v128)); break;
    default: break;
    }
    if (kind == WJ_IMMEDIATE_LANE || kind == WJ_IMMEDIATE_ADDRESS_LANE) instruction->lane = wj_read_byte(reader);
    if (instruction->op == WJ_OP_REF_NULL) {
        if (!is_type_code_next(reader)) wj_refuse_feature(reader, WJ_FEATURE_TYPED_REFERENCES);
        instruction->type = wj_read_reference_type(reader);
    }
}

wj_instruction wj_read_instruction(wj_reader *reader) {
    reader->item = reader->at;
    wj_instruction instruction = {.op = read_opcode(reader)};
    if (instruction.op < WJ_OP_TABLE_GET)
        read_control_immediates(reader, &instruction);
    else
        read_immediates(reader, &instruction);
    return instruction;
}

void wj_skip_expression(wj_reader *reader, bool may_name_data) {
    reader->open_blocks.count = 0;
    WJ_PUSH(reader->arena, reader->open_blocks, false);
    while (reader->open_blocks.count > 0) {
        uint32_t op = wj_read_instruction(reader).op;
        bool *takes_else = &reader->open_blocks.items[reader->open_blocks.count - 1];
        if (op == WJ_WASM_ELSE && !*takes_else) wj_malformed(reader, "END opcode expected: else belongs to no if");
        if (op == WJ_WASM_ELSE) *takes_else = false;
        if (op == WJ_WASM_END) reader->open_blocks.count--;
        if (op >= WJ_WASM_BLOCK && op <= WJ_WASM_IF) WJ_PUSH(reader->arena, reader->open_blocks, op == WJ_WASM_IF);
        if ((op == WJ_OP_MEMORY_INIT || op == WJ_OP_DATA_DROP) && !may_name_data)
            wj_malformed(reader, "data count section required by %s", wj_instruction_name(op));
    }
}
