/* The syntax of instructions. Beyond control and variables, ops.def tells which immediates each has. */
#include "frontends/wasm/instruction.h"

#include "core/ir/address.h"

enum { OBJECT_PREFIX = 0xfb, MISC_PREFIX = 0xfc, VECTOR_PREFIX = 0xfd, ATOMIC_PREFIX = 0xfe };
enum { ATOMIC_OPCODES = 0x4f, ALIGNMENT_LIMIT = 32 };
enum { CLAUSE_HAS_REFERENCE = 1, CLAUSE_CATCHES_ALL = 2, CLAUSE_KINDS = 4 };

const wj_encoding wj_encodings[WJ_ENCODING_COUNT] = {
    {0, 0, 0, 0x100},
    {OBJECT_PREFIX, 0, WJ_WASM_FIRST_ON_OBJECTS, WJ_WASM_LAST_ON_OBJECTS - WJ_WASM_FIRST_ON_OBJECTS + 1},
    {MISC_PREFIX, 0, WJ_OP_I32_TRUNC_SAT_F32_S, 0x100},
    {VECTOR_PREFIX, 0, WJ_OP_V128_LOAD, 0x100},
    {VECTOR_PREFIX, 0x100, WJ_WASM_FIRST_RELAXED, WJ_WASM_LAST_RELAXED - WJ_WASM_FIRST_RELAXED + 1},
    {ATOMIC_PREFIX, 0, WJ_OP_MEMORY_ATOMIC_NOTIFY, ATOMIC_OPCODES},
};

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

static const struct {
    const char *text;
    uint32_t operand_count;
} relaxed[] = {
#define RELAXED(text, count, form, op, native) {text, count},
#include "frontends/wasm/relaxed.def"
#undef RELAXED
};

uint32_t wj_relaxed_operand_count(uint32_t op) { return relaxed[op - WJ_WASM_FIRST_RELAXED].operand_count; }

bool wj_instruction_is_in_2_0(uint32_t op) {
    switch (op) {
    case WJ_WASM_TRY:
    case WJ_WASM_CATCH:
    case WJ_WASM_THROW:
    case WJ_WASM_RETHROW:
    case WJ_WASM_THROW_REF:
    case WJ_WASM_RETURN_CALL:
    case WJ_WASM_RETURN_CALL_INDIRECT:
    case WJ_WASM_CALL_REF:
    case WJ_WASM_RETURN_CALL_REF:
    case WJ_WASM_DELEGATE:
    case WJ_WASM_CATCH_ALL:
    case WJ_WASM_TRY_TABLE:
    case WJ_OP_REF_AS_NON_NULL:
    case WJ_WASM_BR_ON_NULL:
    case WJ_WASM_BR_ON_NON_NULL:
    case WJ_WASM_ADD128 ... WJ_WASM_MUL_WIDE_U:
    case WJ_WASM_FIRST_RELAXED ... WJ_WASM_LAST_RELAXED: return false;
    default: return !wj_instruction_is_on_objects(op) && wj_op_family(op) != WJ_FAMILY_ATOMIC;
    }
}

const char *wj_instruction_name(uint32_t op) {
    static const char *const names[] = {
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
        [WJ_WASM_TRY] = "try",
        [WJ_WASM_CATCH] = "catch",
        [WJ_WASM_THROW] = "throw",
        [WJ_WASM_RETHROW] = "rethrow",
        [WJ_WASM_THROW_REF] = "throw_ref",
        [WJ_WASM_RETURN_CALL] = "return_call",
        [WJ_WASM_RETURN_CALL_INDIRECT] = "return_call_indirect",
        [WJ_WASM_CALL_REF] = "call_ref",
        [WJ_WASM_RETURN_CALL_REF] = "return_call_ref",
        [WJ_WASM_DELEGATE] = "delegate",
        [WJ_WASM_CATCH_ALL] = "catch_all",
        [WJ_WASM_TRY_TABLE] = "try_table",
    };
    static const char *const wide[] = {"i64.add128", "i64.sub128", "i64.mul_wide_s", "i64.mul_wide_u"};
    if (wj_instruction_is_declared(op)) return wj_op_describe(op)->text;
    if (op >= WJ_WASM_ADD128 && op <= WJ_WASM_MUL_WIDE_U) return wide[op - WJ_WASM_ADD128];
    if (op == WJ_WASM_BR_ON_NULL) return "br_on_null";
    if (op == WJ_WASM_BR_ON_NON_NULL) return "br_on_non_null";
    if (op == WJ_WASM_REF_TEST_NULL) return wj_op_describe(WJ_OP_REF_TEST)->text;
    if (op == WJ_WASM_REF_CAST_NULL) return wj_op_describe(WJ_OP_REF_CAST)->text;
    if (op == WJ_WASM_BR_ON_CAST) return "br_on_cast";
    if (op == WJ_WASM_BR_ON_CAST_FAIL) return "br_on_cast_fail";
    if (op >= WJ_WASM_FIRST_RELAXED && op <= WJ_WASM_LAST_RELAXED) return relaxed[op - WJ_WASM_FIRST_RELAXED].text;
    return op < sizeof names / sizeof names[0] && names[op] ? names[op] : "";
}

#define ALL_TYPES WJ_VOID, WJ_I32, WJ_I64, WJ_F32, WJ_F64, WJ_V128, WJ_FUNCREF, WJ_EXTERNREF, WJ_EXNREF, WJ_ANYREF
static const wj_type plain_types[] = {ALL_TYPES};
static const wj_exact exact_types[] = {ALL_TYPES};

#define GIVING(types, type) [type] = {.results = &(types)[type], .result_count = (type) != WJ_VOID}
#define GIVING_EACH(types)                                                                                             \
    GIVING(types, WJ_VOID), GIVING(types, WJ_I32), GIVING(types, WJ_I64), GIVING(types, WJ_F32),                       \
        GIVING(types, WJ_F64), GIVING(types, WJ_V128), GIVING(types, WJ_FUNCREF), GIVING(types, WJ_EXTERNREF),         \
        GIVING(types, WJ_EXNREF), GIVING(types, WJ_ANYREF)
const wj_functype wj_simple_block_types[WJ_ANYREF + 1] = {GIVING_EACH(plain_types)};
const wj_exact_signature wj_simple_signatures[WJ_ANYREF + 1] = {GIVING_EACH(exact_types)};

/* WJ_NONE if no instruction can have this code. */
static uint32_t find_prefixed(uint8_t prefix, uint32_t code) {
    for (const wj_encoding *e = wj_encodings; e < wj_encodings + WJ_ENCODING_COUNT; e++)
        if (e->prefix == prefix && code - e->first_code < e->count) return e->first + (code - e->first_code);
    return WJ_NONE;
}

static uint32_t read_opcode(wj_reader *reader) {
    uint8_t opcode = wj_read_byte(reader);
    bool is_prefix = opcode == OBJECT_PREFIX || opcode == MISC_PREFIX || opcode == VECTOR_PREFIX ||
                     (opcode == ATOMIC_PREFIX && !reader->only_2_0);
    uint32_t suffix = is_prefix ? wj_read_u32(reader) : 0;
    uint32_t op = is_prefix ? find_prefixed(opcode, suffix) : opcode;
    if (op != WJ_NONE && wj_instruction_name(op)[0] && (!reader->only_2_0 || wj_instruction_is_in_2_0(op))) return op;
    if (is_prefix) wj_malformed(reader, "illegal opcode 0x%02x 0x%x", opcode, suffix);
    wj_malformed(reader, "illegal opcode 0x%02x", opcode);
}

wj_clause wj_read_clause(wj_reader *reader) {
    uint8_t kind = wj_read_byte(reader);
    if (kind >= CLAUSE_KINDS) wj_malformed(reader, "malformed catch clause 0x%02x", kind);
    wj_clause clause = {.has_tag = !(kind & CLAUSE_CATCHES_ALL), .has_reference = kind & CLAUSE_HAS_REFERENCE};
    if (clause.has_tag) clause.tag = wj_read_u32(reader);
    clause.label = wj_read_u32(reader);
    return clause;
}

static void read_block_type(wj_reader *reader, wj_instruction *instruction) {
    instruction->index = WJ_NONE;
    if (wj_peek_byte(reader) == WJ_WASM_EMPTY_BLOCK_TYPE) {
        reader->at++;
    } else if (wj_is_type_code_next(reader)) {
        instruction->type = wj_read_value_type(reader);
    } else {
        int64_t index = wj_read_signed(reader, 33);
        if (index < 0) wj_malformed(reader, "malformed block type");
        instruction->index = index == WJ_NONE ? WJ_NONE - 1 : (uint32_t)index; /* out of range either way */
    }
}

static void read_control_immediates(wj_reader *reader, wj_instruction *instruction) {
    switch (instruction->op) {
    case WJ_WASM_BLOCK:
    case WJ_WASM_LOOP:
    case WJ_WASM_IF:
    case WJ_WASM_TRY: read_block_type(reader, instruction); break;
    case WJ_WASM_TRY_TABLE:
        read_block_type(reader, instruction);
        instruction->imm = wj_read_length(reader, "catch clauses");
        instruction->bytes = reader->at;
        for (uint32_t i = 0; i < instruction->imm; i++) wj_read_clause(reader);
        break;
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
    case WJ_WASM_RETURN_CALL_INDIRECT:
        instruction->index = wj_read_u32(reader);
        instruction->imm = wj_read_u32(reader);
        break;
    case WJ_WASM_BR:
    case WJ_WASM_BR_IF:
    case WJ_WASM_BR_ON_NULL:
    case WJ_WASM_BR_ON_NON_NULL:
    case WJ_WASM_CATCH:
    case WJ_WASM_THROW:
    case WJ_WASM_RETHROW:
    case WJ_WASM_DELEGATE:
    case WJ_WASM_CALL:
    case WJ_WASM_RETURN_CALL:
    case WJ_WASM_CALL_REF:
    case WJ_WASM_RETURN_CALL_REF:
    case WJ_WASM_LOCAL_GET:
    case WJ_WASM_LOCAL_SET:
    case WJ_WASM_LOCAL_TEE:
    case WJ_WASM_GLOBAL_GET:
    case WJ_WASM_GLOBAL_SET: instruction->index = wj_read_u32(reader); break;
    default: break;
    }
}

static uint32_t read_memory_index(wj_reader *reader) {
    if (!reader->only_2_0) return wj_read_u32(reader);
    if (wj_read_byte(reader) != 0) wj_malformed(reader, "zero byte expected");
    return 0;
}

static void read_address(wj_reader *reader, wj_instruction *instruction) {
    uint32_t flags = wj_read_u32(reader);
    /* Later versions leave every alignment below the flag to validation. */
    if (flags >= (reader->only_2_0 ? ALIGNMENT_LIMIT : 2 * WJ_WASM_MEMORY_INDEX_FLAG))
        wj_malformed(reader, "malformed memop flags");
    instruction->alignment = flags % WJ_WASM_MEMORY_INDEX_FLAG;
    if (flags & WJ_WASM_MEMORY_INDEX_FLAG) instruction->index = wj_read_u32(reader);
    instruction->imm = wj_read_unsigned(reader, reader->only_2_0 ? 32 : 64);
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
    bool is_copy = instruction->op == WJ_OP_MEMORY_COPY;
    instruction->index = is_copy ? read_memory_index(reader) : wj_read_u32(reader);
    instruction->imm =
        is_copy || instruction->op == WJ_OP_MEMORY_INIT ? read_memory_index(reader) : wj_read_u32(reader);
}

static void read_immediates(wj_reader *reader, wj_instruction *instruction) {
    uint32_t kind = wj_op_describe(instruction->op)->immediate;
    switch (kind) {
    case WJ_IMMEDIATE_BITS: instruction->imm = read_bits(reader, instruction->op); break;
    case WJ_IMMEDIATE_INDEX:
    case WJ_IMMEDIATE_TABLE: instruction->index = wj_read_u32(reader); break;
    case WJ_IMMEDIATE_INDEX_PAIR: read_index_pair(reader, instruction); break;
    case WJ_IMMEDIATE_MEMORY: instruction->index = read_memory_index(reader); break;
    case WJ_IMMEDIATE_ADDRESS:
    case WJ_IMMEDIATE_ADDRESS_LANE: read_address(reader, instruction); break;
    case WJ_IMMEDIATE_VECTOR: instruction->bytes = wj_read_bytes(reader, sizeof(wj_v128)); break;
    default: break;
    }
    if (kind == WJ_IMMEDIATE_LANE || kind == WJ_IMMEDIATE_ADDRESS_LANE) instruction->lane = wj_read_byte(reader);
    if (instruction->op == WJ_OP_ATOMIC_FENCE && wj_read_byte(reader) != 0) wj_malformed(reader, "zero byte expected");
    if (instruction->op == WJ_OP_REF_NULL) instruction->type = wj_read_heap_type(reader);
}

static bool is_cast(uint32_t op) {
    return op == WJ_OP_REF_TEST || op == WJ_WASM_REF_TEST_NULL || op == WJ_OP_REF_CAST || op == WJ_WASM_REF_CAST_NULL ||
           op == WJ_WASM_BR_ON_CAST || op == WJ_WASM_BR_ON_CAST_FAIL;
}

static wj_exact read_cast_type(wj_reader *reader, bool may_be_null) {
    return wj_read_heap_type(reader) | (may_be_null ? 0 : WJ_EXACT_NON_NULL);
}

static void read_cast(wj_reader *reader, wj_instruction *instruction) {
    uint32_t op = instruction->op;
    if (op != WJ_WASM_BR_ON_CAST && op != WJ_WASM_BR_ON_CAST_FAIL) {
        instruction->type = read_cast_type(reader, op == WJ_WASM_REF_TEST_NULL || op == WJ_WASM_REF_CAST_NULL);
        instruction->op = op == WJ_OP_REF_TEST || op == WJ_WASM_REF_TEST_NULL ? WJ_OP_REF_TEST : WJ_OP_REF_CAST;
        return;
    }
    uint8_t flags = wj_read_byte(reader);
    if (flags > (WJ_WASM_SOURCE_MAY_BE_NULL | WJ_WASM_TARGET_MAY_BE_NULL))
        wj_malformed(reader, "malformed br_on_cast flags 0x%02x", flags);
    instruction->index = wj_read_u32(reader);
    instruction->source_type = read_cast_type(reader, flags & WJ_WASM_SOURCE_MAY_BE_NULL);
    instruction->type = read_cast_type(reader, flags & WJ_WASM_TARGET_MAY_BE_NULL);
}

wj_instruction wj_read_instruction(wj_reader *reader) {
    reader->item = reader->at;
    wj_instruction instruction = {.op = read_opcode(reader)};
    if (is_cast(instruction.op))
        read_cast(reader, &instruction);
    else if (wj_instruction_is_declared(instruction.op))
        read_immediates(reader, &instruction);
    else
        read_control_immediates(reader, &instruction);
    return instruction;
}

void wj_check_block_order(wj_reader *reader, uint32_t part, uint32_t op) {
    bool fits = op == WJ_WASM_ELSE ? part == WJ_WASM_IF
                                   : part == WJ_WASM_TRY || (part == WJ_WASM_CATCH && op != WJ_WASM_DELEGATE);
    if (!fits && op != WJ_WASM_END)
        wj_malformed(reader, "END opcode expected: %s belongs to no %s", wj_instruction_name(op),
                     op == WJ_WASM_ELSE ? "if" : "try");
}

void wj_skip_expression(wj_reader *reader, bool may_name_data) {
    reader->open_blocks.count = 0;
    WJ_PUSH(reader->arena, reader->open_blocks, WJ_WASM_BLOCK);
    while (reader->open_blocks.count > 0) {
        uint32_t op = wj_read_instruction(reader).op;
        if (wj_divides_block(op) || wj_closes_block(op))
            wj_check_block_order(reader, reader->open_blocks.items[--reader->open_blocks.count], op);
        if (wj_divides_block(op) || wj_opens_block(op)) WJ_PUSH(reader->arena, reader->open_blocks, op);
        if (wj_instruction_names_data(op) && !may_name_data)
            wj_malformed(reader, "data count section required by %s", wj_instruction_name(op));
    }
}

wj_type wj_operand_address_type(const wj_definition *definition, const wj_instruction *instruction, uint32_t position) {
    wj_address_owners owners = wj_find_address_owners(instruction->op, instruction->index, instruction->imm, position);
    if (owners.are_tables)
        return definition->tables[owners.first].limits.is_64 ? wj_address_type(definition->tables[owners.second].limits)
                                                             : WJ_I32;
    return definition->memories[owners.first].is_64 ? wj_address_type(definition->memories[owners.second]) : WJ_I32;
}
