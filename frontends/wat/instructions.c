/* Instruction names and immediates. The names are those of the binary frontend. */
#include <wjit/ops.h>

#include "core/ir/object_ops.h"
#include "frontends/wat/parser.h"

enum { VECTOR_BYTES = 16 };

/* Names from before 2019, which old tutorials still show. */
static const struct {
    const char *old, *current;
} RENAMED[] = {
    {"get_local", "local.get"},        {"set_local", "local.set"},   {"tee_local", "local.tee"},
    {"get_global", "global.get"},      {"set_global", "global.set"}, {"grow_memory", "memory.grow"},
    {"current_memory", "memory.size"},
};

static uint32_t find_operator(wj_name name, bool only_2_0) {
    for (const wj_encoding *e = wj_encodings; e < wj_encodings + WJ_ENCODING_COUNT; e++) {
        for (uint32_t opcode = e->first; opcode < e->first + e->count; opcode++) {
            const char *text = wj_instruction_name(opcode);
            if (text[0] == name.bytes[0] && wat_name_is(name, text) && (!only_2_0 || wj_instruction_is_in_2_0(opcode)))
                return opcode;
        }
    }
    return WJ_NONE;
}

__attribute__((noreturn)) static void fail_unknown_operator(wat_reader *reader, wj_name name) {
    char shown[WAT_SHOWN_NAME];
    uint32_t position = reader->token.position;
    wat_refuse_proposals(reader);
    wj_name_escape(name, shown, sizeof shown);
    for (size_t i = 0; i < sizeof RENAMED / sizeof RENAMED[0]; i++)
        if (wat_name_is(name, RENAMED[i].old))
            wat_fail(reader, WJ_ERROR_MALFORMED, position, "unknown operator %s; it is now called %s", shown,
                     RENAMED[i].current);
    if (wat_at(reader, "local") || wat_at(reader, "param") || wat_at(reader, "result") || wat_at(reader, "type"))
        wat_fail(reader, WJ_ERROR_MALFORMED, position,
                 "unexpected token '%s': the order is type, param, result, local, instructions", shown);
    wat_fail(reader, WJ_ERROR_MALFORMED, position, "unknown operator %s", shown);
}

uint32_t wat_read_operator(wat_parser *parser) {
    wat_reader *reader = &parser->reader;
    if (reader->token.kind != WAT_ATOM) wat_fail_expected(reader, "an instruction");
    wj_name name = wat_text(reader, reader->token);
    uint32_t *opcode = wat_symbol_entry(parser, WAT_OPERATORS, name);
    if (*opcode == WJ_NONE) *opcode = find_operator(name, reader->lexer.only_2_0);
    if (*opcode == WJ_NONE) fail_unknown_operator(reader, name);
    wat_advance(reader);
    return *opcode;
}

/* ---- Memory instructions. */

static uint32_t accept_memory(wat_parser *parser) {
    if (wat_is_index(parser, parser->reader.token))
        wat_require_3_0(&parser->reader, "multiple memories (multi-memory)");
    return wat_accept_index(parser, WAT_MEMORIES);
}

static bool starts_with(const wat_parser *parser, wat_token token, const char *prefix) {
    return token.size >= strlen(prefix) && memcmp(wat_text(&parser->reader, token).bytes, prefix, strlen(prefix)) == 0;
}

static void parse_address(wat_parser *parser, wat_output *output, const wj_op_info *info) {
    wat_reader *reader = &parser->reader;
    uint32_t memory = 0;
    /* Where a lane follows, a lone number is that lane. */
    if (info->immediate == WJ_IMMEDIATE_ADDRESS || wat_is_index(parser, reader->next) ||
        starts_with(parser, reader->next, "offset=") || starts_with(parser, reader->next, "align="))
        memory = accept_memory(parser);
    uint64_t offset = 0, alignment = info->bytes;
    if (starts_with(parser, reader->token, "offset=")) offset = wat_read_size(parser, strlen("offset="), "an offset");
    uint32_t position = reader->token.position;
    if (starts_with(parser, reader->token, "align="))
        alignment = wat_read_size(parser, strlen("align="), "an alignment");
    if (__builtin_popcountll(alignment) != 1)
        wat_fail(reader, WJ_ERROR_MALFORMED, position, "alignment must be a power of two");
    wat_put_unsigned(output, (uint64_t)__builtin_ctzll(alignment) | (memory ? WJ_WASM_MEMORY_INDEX_FLAG : 0));
    if (memory) wat_put_unsigned(output, memory);
    wat_put_unsigned(output, offset);
}

/* ---- Other immediates. */

static void parse_lane_index(wat_parser *parser, wat_output *output) {
    wat_put_byte(output, (uint32_t)wat_read_unsigned(&parser->reader, 0, UINT8_MAX, "a lane index"));
}

static void parse_lanes(wat_parser *parser, wat_output *output, wat_shape shape, uint32_t bytes) {
    for (uint32_t done = 0; done < bytes; done += shape.lane_bytes) {
        uint64_t bits = wat_read_lane(&parser->reader, shape);
        wat_put_bytes(output, &bits, shape.lane_bytes);
    }
}

static void parse_index(wat_parser *parser, wat_output *output, wat_space space) {
    wat_put_unsigned(output, wat_read_index(parser, space));
}

static void parse_branch_table(wat_parser *parser, wat_output *output) {
    wat_output *labels = &parser->signature;
    wat_clear(labels);
    parse_index(parser, labels, WAT_LABELS);
    /* The count leaves out the default. */
    for (; wat_is_index(parser, parser->reader.token); labels->count++) parse_index(parser, labels, WAT_LABELS);
    wat_move_vector(output, labels);
}

static void parse_call_indirect(wat_parser *parser, wat_output *output) {
    uint32_t table = wat_accept_index(parser, WAT_TABLES);
    wat_put_unsigned(output, wat_read_type_use(parser, WAT_PARAMS_UNNAMED));
    wat_put_unsigned(output, table);
}

static void parse_table_init(wat_parser *parser, wat_output *output) {
    uint32_t table = wat_is_index(parser, parser->reader.next) ? wat_accept_index(parser, WAT_TABLES) : 0;
    parse_index(parser, output, WAT_ELEMENTS);
    wat_put_unsigned(output, table);
}

static void parse_table_copy(wat_parser *parser, wat_output *output) {
    bool has_tables = wat_is_index(parser, parser->reader.token);
    for (int i = 0; i < 2; i++) wat_put_unsigned(output, has_tables ? wat_read_index(parser, WAT_TABLES) : 0);
}

static void parse_memory(wat_parser *parser, wat_output *output) { wat_put_unsigned(output, accept_memory(parser)); }

static void parse_memory_init(wat_parser *parser, wat_output *output) {
    uint32_t memory = wat_is_index(parser, parser->reader.next) ? accept_memory(parser) : 0;
    parse_index(parser, output, WAT_DATAS);
    wat_put_unsigned(output, memory);
}

static void parse_declared_immediate(wat_parser *parser, wat_output *output, const wj_op_info *info) {
    wj_immediate kind = info->immediate;
    if (kind == WJ_IMMEDIATE_MEMORY) parse_memory(parser, output);
    if (kind == WJ_IMMEDIATE_TABLE) wat_put_unsigned(output, wat_accept_index(parser, WAT_TABLES));
    if (kind == WJ_IMMEDIATE_ADDRESS || kind == WJ_IMMEDIATE_ADDRESS_LANE) parse_address(parser, output, info);
    if (kind == WJ_IMMEDIATE_LANE || kind == WJ_IMMEDIATE_ADDRESS_LANE) parse_lane_index(parser, output);
}

/* A type, and for some a second immediate. */
static void parse_object_immediates(wat_parser *parser, wat_output *output, uint32_t opcode) {
    uint32_t type = wat_read_index(parser, WAT_TYPES);
    wat_put_unsigned(output, type);
    if (wj_op_names_field(opcode)) wat_put_unsigned(output, wat_read_field(parser, type));
    if (wj_instruction_names_data(opcode)) parse_index(parser, output, WAT_DATAS);
    if (opcode == WJ_OP_ARRAY_NEW_ELEM || opcode == WJ_OP_ARRAY_INIT_ELEM) parse_index(parser, output, WAT_ELEMENTS);
    if (opcode == WJ_OP_ARRAY_COPY) parse_index(parser, output, WAT_TYPES);
    if (opcode == WJ_OP_ARRAY_NEW_FIXED)
        wat_put_unsigned(output, wat_read_unsigned(&parser->reader, 0, UINT32_MAX, "a number of elements"));
}

static void parse_branch_on_cast(wat_parser *parser, wat_output *output) {
    uint32_t label = wat_read_index(parser, WAT_LABELS);
    wj_exact source = wat_read_reference_type(parser), target = wat_read_reference_type(parser);
    wat_put_byte(output, (source & WJ_EXACT_NON_NULL ? 0 : WJ_WASM_SOURCE_MAY_BE_NULL) |
                             (target & WJ_EXACT_NON_NULL ? 0 : WJ_WASM_TARGET_MAY_BE_NULL));
    wat_put_unsigned(output, label);
    wat_put_heap_type(output, source);
    wat_put_heap_type(output, target);
}

static void parse_immediates(wat_parser *parser, wat_output *output, uint32_t opcode) {
    wat_reader *reader = &parser->reader;
    switch (opcode) {
    case WJ_WASM_BR:
    case WJ_WASM_RETHROW:
    case WJ_WASM_BR_ON_NULL:
    case WJ_WASM_BR_ON_NON_NULL:
    case WJ_WASM_BR_IF: parse_index(parser, output, WAT_LABELS); break;
    case WJ_WASM_BR_TABLE: parse_branch_table(parser, output); break;
    case WJ_WASM_THROW: parse_index(parser, output, WAT_TAGS); break;
    case WJ_WASM_CALL_REF:
    case WJ_WASM_RETURN_CALL_REF: parse_index(parser, output, WAT_TYPES); break;
    case WJ_WASM_CALL:
    case WJ_WASM_RETURN_CALL:
    case WJ_OP_REF_FUNC: parse_index(parser, output, WAT_FUNCTIONS); break;
    case WJ_WASM_RETURN_CALL_INDIRECT:
    case WJ_WASM_CALL_INDIRECT: parse_call_indirect(parser, output); break;
    case WJ_WASM_SELECT_TYPED: wat_move_vector(output, &parser->results); break;
    case WJ_WASM_LOCAL_GET:
    case WJ_WASM_LOCAL_SET:
    case WJ_WASM_LOCAL_TEE: parse_index(parser, output, WAT_LOCALS); break;
    case WJ_WASM_GLOBAL_GET:
    case WJ_WASM_GLOBAL_SET: parse_index(parser, output, WAT_GLOBALS); break;
    case WJ_OP_I32_CONST: wat_put_signed(output, (int32_t)wat_read_lane(reader, wat_scalar_shape(WJ_I32))); break;
    case WJ_OP_I64_CONST: wat_put_signed(output, (int64_t)wat_read_lane(reader, wat_scalar_shape(WJ_I64))); break;
    case WJ_OP_F32_CONST: parse_lanes(parser, output, wat_scalar_shape(WJ_F32), sizeof(float)); break;
    case WJ_OP_F64_CONST: parse_lanes(parser, output, wat_scalar_shape(WJ_F64), sizeof(double)); break;
    case WJ_OP_V128_CONST: parse_lanes(parser, output, wat_read_shape(reader), VECTOR_BYTES); break;
    case WJ_OP_I8X16_SHUFFLE:
        for (int lane = 0; lane < VECTOR_BYTES; lane++) parse_lane_index(parser, output);
        break;
    case WJ_OP_REF_NULL: wat_put_heap_type(output, wat_read_exact_heap_type(parser)); break;
    case WJ_OP_MEMORY_INIT: parse_memory_init(parser, output); break;
    case WJ_OP_ATOMIC_FENCE: wat_put_byte(output, 0); break;
    case WJ_OP_DATA_DROP: parse_index(parser, output, WAT_DATAS); break;
    case WJ_OP_MEMORY_COPY:
        parse_memory(parser, output);
        parse_memory(parser, output);
        break;
    case WJ_OP_TABLE_INIT: parse_table_init(parser, output); break;
    case WJ_OP_ELEM_DROP: parse_index(parser, output, WAT_ELEMENTS); break;
    case WJ_OP_TABLE_COPY: parse_table_copy(parser, output); break;
    case WJ_WASM_BR_ON_CAST:
    case WJ_WASM_BR_ON_CAST_FAIL: parse_branch_on_cast(parser, output); break;
    default:
        if (wj_op_names_object_type(opcode)) parse_object_immediates(parser, output, opcode);
        if (wj_instruction_is_declared(opcode)) parse_declared_immediate(parser, output, wj_op_describe(opcode));
    }
}

static void put_opcode(wat_output *output, uint32_t opcode) {
    const wj_encoding *e = wj_encodings;
    while (opcode - e->first >= e->count) e++;
    wat_put_byte(output, e->prefix ? e->prefix : opcode);
    if (e->prefix) wat_put_unsigned(output, e->first_code + (opcode - e->first));
}

/* Whether null passes is in the opcode. */
static void parse_cast(wat_parser *parser, wat_output *output, uint32_t opcode) {
    wj_exact type = wat_read_reference_type(parser);
    if (!(type & WJ_EXACT_NON_NULL)) opcode = opcode == WJ_OP_REF_TEST ? WJ_WASM_REF_TEST_NULL : WJ_WASM_REF_CAST_NULL;
    put_opcode(output, opcode);
    wat_put_heap_type(output, type);
}

void wat_parse_instruction(wat_parser *parser, wat_output *output, uint32_t opcode) {
    if (opcode == WJ_OP_REF_TEST || opcode == WJ_OP_REF_CAST) {
        parse_cast(parser, output, opcode);
        return;
    }
    if (opcode == WJ_WASM_SELECT && wat_read_results(parser)) opcode = WJ_WASM_SELECT_TYPED;
    if (wj_instruction_names_data(opcode)) parser->needs_data_count = true;
    put_opcode(output, opcode);
    parse_immediates(parser, output, opcode);
}
