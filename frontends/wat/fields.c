/* The second pass: writes each field of a module, with its abbreviations, to the sections that it belongs in. */
#include <wjit/ops.h>

#include "frontends/wat/parser.h"

/* The bits of a segment's first byte. */
enum {
    SEGMENT_ACTIVE = 0,
    SEGMENT_PASSIVE = 1,
    SEGMENT_HAS_INDEX = 2,
    SEGMENT_DECLARED = 3,
    SEGMENT_HAS_EXPRESSIONS = 4,
};

enum { LIMITS_SHARED = 2, LIMITS_64 = 4 };

/* A function, table, memory, global or tag. */
typedef struct entity {
    wat_space space;
    uint32_t index, position;
} entity;

/* An element or data segment. An active one's offset is in parser->piece, and the elements are in parser->list. */
typedef struct segment {
    uint32_t position;
    uint32_t mode;
    uint32_t target;
    wj_exact type;
    bool has_expressions;
    bool expands_indices; /* into expressions, since only those can have a type other than funcref */
} segment;

bool wat_accept_entity(wat_parser *parser, wat_space *space) {
    static const char *const keywords[] = {"func", "table", "memory", "global", "tag"};
    wat_space last = parser->reader.lexer.only_2_0 ? WAT_GLOBALS : WAT_TAGS;
    for (*space = WAT_FUNCTIONS; *space <= last; (*space)++)
        if (wat_accept_form(&parser->reader, keywords[*space])) return true;
    return false;
}

static wat_space read_entity_kind(wat_parser *parser) {
    wat_space space = WAT_FUNCTIONS;
    if (!wat_accept_entity(parser, &space)) wat_fail_expected(&parser->reader, "a func, table, memory, global or tag");
    return space;
}

static wat_output *begin_entry(wat_parser *parser, wat_section section, uint32_t position) {
    wat_begin_entry(&parser->sections[section], position);
    return &parser->sections[section];
}

/* ---- Segments. */

/* Reads (KEYWORD instructions), or its abbreviation as one folded instruction. */
static void parse_constant(wat_parser *parser, wat_output *output, const char *keyword) {
    if (!wat_accept_form(&parser->reader, keyword)) {
        wat_parse_folded_expression(parser, output);
        return;
    }
    wat_parse_expression(parser, output);
    wat_expect_close(&parser->reader);
}

static segment segment_at_zero(wat_parser *parser, entity target, bool is_64) {
    const uint8_t zero[] = {is_64 ? WJ_OP_I64_CONST : WJ_OP_I32_CONST, 0, WJ_WASM_END};
    wat_put_bytes(&parser->piece, zero, sizeof zero);
    return (segment){.position = target.position, .mode = SEGMENT_ACTIVE, .target = target.index};
}

/* Reads what makes a segment active, if it is there: (KEYWORD index) or a bare index, then the offset. */
static segment read_segment_mode(wat_parser *parser, uint32_t position, wat_space space, const char *keyword) {
    wat_reader *reader = &parser->reader;
    segment read = {.position = position, .mode = SEGMENT_ACTIVE};
    if (wat_accept_form(reader, keyword)) {
        read.target = wat_read_index(parser, space);
        wat_expect_close(reader);
    } else if (wat_is_index(parser, reader->token) && reader->next.kind == WAT_OPEN) {
        read.target = wat_read_index(parser, space);
    } else if (reader->token.kind != WAT_OPEN || wat_at_form(reader, "ref")) {
        read.mode = SEGMENT_PASSIVE;
        return read;
    }
    parse_constant(parser, &parser->piece, "offset");
    return read;
}

static void read_elements(wat_parser *parser, const segment *elements) {
    wat_reader *reader = &parser->reader;
    while (reader->token.kind != WAT_CLOSE) {
        wat_begin_entry(&parser->list, reader->token.position);
        if (elements->has_expressions && !elements->expands_indices) {
            parse_constant(parser, &parser->list, "item");
            continue;
        }
        if (elements->expands_indices) wat_put_byte(&parser->list, WJ_OP_REF_FUNC);
        wat_put_unsigned(&parser->list, wat_read_index(parser, WAT_FUNCTIONS));
        if (elements->expands_indices) wat_put_byte(&parser->list, WJ_WASM_END);
    }
}

static void put_elements(wat_parser *parser, const segment *elements) {
    wat_output *output = begin_entry(parser, WAT_ELEMENT_SECTION, elements->position);
    uint32_t mode = elements->mode;
    if (mode == SEGMENT_ACTIVE && (elements->target != 0 || elements->type != WJ_FUNCREF)) mode = SEGMENT_HAS_INDEX;
    wat_put_byte(output, mode | (elements->has_expressions ? SEGMENT_HAS_EXPRESSIONS : 0));
    if (mode == SEGMENT_HAS_INDEX) wat_put_unsigned(output, elements->target);
    wat_move(output, &parser->piece);
    wat_put_mark(output, elements->position);
    if (mode != SEGMENT_ACTIVE && elements->has_expressions) wat_put_type(output, elements->type);
    if (mode != SEGMENT_ACTIVE && !elements->has_expressions) wat_put_byte(output, 0);
    wat_move_vector(output, &parser->list);
}

static void parse_elements(wat_parser *parser, uint32_t position) {
    wat_reader *reader = &parser->reader;
    wat_accept_id(reader);
    segment elements = wat_accept(reader, "declare") ? (segment){.position = position, .mode = SEGMENT_DECLARED}
                                                     : read_segment_mode(parser, position, WAT_TABLES, "table");
    bool may_omit_func =
        elements.mode == SEGMENT_ACTIVE && (reader->token.kind == WAT_CLOSE || wat_is_index(parser, reader->token));
    elements.has_expressions = !may_omit_func && !wat_accept(reader, "func");
    elements.type = elements.has_expressions ? wat_read_reference_type(parser) : WJ_FUNCREF;
    read_elements(parser, &elements);
    put_elements(parser, &elements);
}

/* Returns the size of the data. */
static size_t parse_data_bytes(wat_parser *parser, segment data) {
    wat_output *output = begin_entry(parser, WAT_DATA_SECTION, data.position);
    wat_put_byte(output, data.target != 0 ? SEGMENT_HAS_INDEX : data.mode);
    if (data.target != 0) wat_put_unsigned(output, data.target);
    wat_move(output, &parser->piece);
    wj_name bytes = wat_read_strings(&parser->reader);
    wat_put_name(output, bytes);
    return bytes.size;
}

/* ---- The types of tables, memories and globals. */

static void put_limits(wat_output *output, wj_limits limits) {
    wat_put_byte(output, limits.has_max | (limits.is_shared ? LIMITS_SHARED : 0) | (limits.is_64 ? LIMITS_64 : 0));
    wat_put_unsigned(output, limits.min);
    if (limits.has_max) wat_put_unsigned(output, limits.max);
}

static wj_limits read_limits(wat_parser *parser, bool is_64) {
    wj_limits limits = {.min = wat_read_size(parser, 0, "a size"), .is_64 = is_64};
    limits.has_max = wat_is_index(parser, parser->reader.token);
    if (limits.has_max) limits.max = wat_read_size(parser, 0, "a size");
    return limits;
}

static wj_limits read_memory_limits(wat_parser *parser, bool is_64) {
    wj_limits limits = read_limits(parser, is_64);
    limits.is_shared = !parser->reader.lexer.only_2_0 && wat_accept(&parser->reader, "shared");
    return limits;
}

/* Returns whether it is i64. */
static bool accept_address_type(wat_parser *parser) {
    wat_reader *reader = &parser->reader;
    if (wat_at(reader, "i32") || wat_at(reader, "i64")) wat_require_3_0(reader, "64-bit memories or tables (memory64)");
    return !wat_accept(reader, "i32") && wat_accept(reader, "i64");
}

static void parse_table_type(wat_parser *parser, wat_output *output, bool is_64) {
    wj_limits limits = read_limits(parser, is_64);
    wat_put_type(output, wat_read_reference_type(parser));
    put_limits(output, limits);
}

static void parse_global_type(wat_parser *parser, wat_output *output) {
    bool is_mutable = wat_accept_form(&parser->reader, "mut");
    wat_put_type(output, wat_read_value_type(parser));
    wat_put_byte(output, is_mutable);
    if (is_mutable) wat_expect_close(&parser->reader);
}

/* ---- Definitions. */

static void parse_table(wat_parser *parser, entity table) {
    wat_reader *reader = &parser->reader;
    wat_output *output = begin_entry(parser, WAT_TABLE_SECTION, table.position);
    bool is_64 = accept_address_type(parser);
    if (wat_is_index(parser, reader->token)) {
        parse_table_type(parser, &parser->piece, is_64);
        bool has_value = reader->token.kind != WAT_CLOSE;
        if (has_value) wat_require_3_0(reader, "typed function references");
        if (has_value) wat_put_bytes(output, (uint8_t[]){WAT_CODE_TABLE_WITH_VALUE, 0}, 2);
        wat_move(output, &parser->piece);
        if (has_value) wat_parse_expression(parser, output);
        return;
    }
    wj_exact type = wat_read_reference_type(parser);
    wat_expect_form(reader, "elem");
    segment elements = segment_at_zero(parser, table, is_64);
    elements.has_expressions = reader->token.kind == WAT_OPEN || type != WJ_FUNCREF;
    elements.expands_indices = elements.has_expressions && wat_is_index(parser, reader->token);
    elements.type = type;
    read_elements(parser, &elements);
    wat_expect_close(reader);
    wat_put_type(output, type);
    put_limits(output,
               (wj_limits){.min = parser->list.count, .max = parser->list.count, .has_max = true, .is_64 = is_64});
    put_elements(parser, &elements);
}

static void parse_memory(wat_parser *parser, entity memory) {
    wat_output *output = begin_entry(parser, WAT_MEMORY_SECTION, memory.position);
    bool is_64 = accept_address_type(parser);
    if (!wat_accept_form(&parser->reader, "data")) {
        put_limits(output, read_memory_limits(parser, is_64));
        return;
    }
    uint64_t pages =
        (parse_data_bytes(parser, segment_at_zero(parser, memory, is_64)) + WJ_PAGE_SIZE - 1) / WJ_PAGE_SIZE;
    wat_expect_close(&parser->reader);
    put_limits(output, (wj_limits){.min = pages, .max = pages, .has_max = true, .is_64 = is_64});
}

static void parse_global(wat_parser *parser, entity global) {
    wat_output *output = begin_entry(parser, WAT_GLOBAL_SECTION, global.position);
    parse_global_type(parser, output);
    wat_parse_expression(parser, output);
}

static void parse_tag_type(wat_parser *parser, wat_output *output) {
    wat_put_byte(output, 0);
    wat_put_unsigned(output, wat_read_type_use(parser, WAT_PARAMS_IGNORED));
}

static void parse_tag(wat_parser *parser, entity tag) {
    parse_tag_type(parser, begin_entry(parser, WAT_TAG_SECTION, tag.position));
}

/* Locals of one type in a row. */
typedef struct local_run {
    wj_exact type;
    uint32_t length;
} local_run;

static void finish_run(wat_output *runs, local_run *run) {
    if (run->length == 0) return;
    runs->count++;
    wat_put_unsigned(runs, run->length);
    wat_put_type(runs, run->type);
    run->length = 0;
}

static void parse_locals(wat_parser *parser, wat_output *output) {
    wat_reader *reader = &parser->reader;
    local_run run = {0};
    while (wat_accept_form(reader, "local")) {
        bool is_named = reader->token.kind == WAT_ID;
        while (reader->token.kind != WAT_CLOSE) {
            if (is_named)
                wat_declare(parser, WAT_LOCALS);
            else
                parser->counts[WAT_LOCALS]++;
            wj_exact type = wat_read_value_type(parser);
            if (type != run.type) finish_run(&parser->list, &run);
            run = (local_run){type, run.length + 1};
            if (is_named) break;
        }
        wat_expect_close(reader);
    }
    finish_run(&parser->list, &run);
    wat_move_vector(output, &parser->list);
}

static void parse_function(wat_parser *parser, entity function) {
    uint32_t type = wat_read_type_use(parser, WAT_PARAMS_AS_LOCALS);
    wat_put_unsigned(begin_entry(parser, WAT_FUNCTION_SECTION, function.position), type);
    parse_locals(parser, &parser->piece);
    wat_clear(&parser->own_hints);
    wat_parse_expression(parser, &parser->piece);
    wat_move_sized(begin_entry(parser, WAT_CODE_SECTION, function.position), &parser->piece);
    if (parser->own_hints.count == 0) return;
    parser->hints.count++;
    wat_put_unsigned(&parser->hints, function.index);
    wat_move_vector(&parser->hints, &parser->own_hints);
}

/* ---- Imports and exports. */

/* Passes the identifier, which the first pass declared. */
static entity begin_entity(wat_parser *parser, wat_space space, uint32_t position) {
    entity begun = {space, parser->counts[space]++, position};
    wj_name name = wat_accept_id(&parser->reader);
    if (space == WAT_FUNCTIONS && name.size > 0) {
        parser->function_names.count++;
        wat_put_unsigned(&parser->function_names, begun.index);
        wat_put_name(&parser->function_names, name);
    }
    return begun;
}

/* Keeps the names of a function's parameters and locals. */
static void finish_entity(wat_parser *parser, entity finished) {
    if (parser->own_local_names.count > 0) {
        parser->local_names.count++;
        wat_put_unsigned(&parser->local_names, finished.index);
        wat_move_vector(&parser->local_names, &parser->own_local_names);
    }
    wat_reset_locals(parser);
}

static void parse_import_names(wat_parser *parser, uint32_t position) {
    wat_output *output = begin_entry(parser, WAT_IMPORT_SECTION, position);
    wat_put_name(output, wat_read_name(&parser->reader));
    wat_put_name(output, wat_read_name(&parser->reader));
}

static void parse_import_type(wat_parser *parser, wat_space space) {
    wat_output *output = &parser->sections[WAT_IMPORT_SECTION];
    wat_put_byte(output, space);
    switch (space) {
    case WAT_FUNCTIONS: wat_put_unsigned(output, wat_read_type_use(parser, WAT_PARAMS_AS_LOCALS)); break;
    case WAT_TABLES: parse_table_type(parser, output, accept_address_type(parser)); break;
    case WAT_MEMORIES: put_limits(output, read_memory_limits(parser, accept_address_type(parser))); break;
    case WAT_TAGS: parse_tag_type(parser, output); break;
    default: parse_global_type(parser, output);
    }
}

static void parse_import(wat_parser *parser, uint32_t position) {
    parse_import_names(parser, position);
    entity imported = begin_entity(parser, read_entity_kind(parser), position);
    parse_import_type(parser, imported.space);
    finish_entity(parser, imported);
    wat_expect_close(&parser->reader);
}

static void put_export(wat_parser *parser, wj_name name, entity exported) {
    wat_output *output = begin_entry(parser, WAT_EXPORT_SECTION, exported.position);
    wat_put_name(output, name);
    wat_put_byte(output, exported.space);
    wat_put_unsigned(output, exported.index);
}

static void parse_export(wat_parser *parser, uint32_t position) {
    wj_name name = wat_read_name(&parser->reader);
    wat_space space = read_entity_kind(parser);
    put_export(parser, name, (entity){space, wat_read_index(parser, space), position});
    wat_expect_close(&parser->reader);
}

static void parse_entity(wat_parser *parser, entity defined) {
    static void (*const define[])(wat_parser *, entity) = {parse_function, parse_table, parse_memory, parse_global,
                                                           parse_tag};
    wat_reader *reader = &parser->reader;
    while (wat_accept_form(reader, "export")) {
        entity exported = {defined.space, defined.index, reader->token.position};
        put_export(parser, wat_read_name(reader), exported);
        wat_expect_close(reader);
    }
    if (wat_accept_form(reader, "import")) {
        parse_import_names(parser, defined.position);
        wat_expect_close(reader);
        parse_import_type(parser, defined.space);
    } else {
        define[defined.space](parser, defined);
    }
    finish_entity(parser, defined);
}

static void parse_start(wat_parser *parser, uint32_t position) {
    if (parser->sections[WAT_START_SECTION].count > 0)
        wat_fail(&parser->reader, WJ_ERROR_MALFORMED, position, "multiple start sections");
    wat_put_unsigned(begin_entry(parser, WAT_START_SECTION, position), wat_read_index(parser, WAT_FUNCTIONS));
}

void wat_parse_field(wat_parser *parser) {
    wat_reader *reader = &parser->reader;
    uint32_t position = reader->next.position;
    wat_space space = WAT_FUNCTIONS;
    if (wat_accept_entity(parser, &space)) {
        parse_entity(parser, begin_entity(parser, space, position));
    } else if (wat_accept_form(reader, "import")) {
        parse_import(parser, position);
    } else if (wat_accept_form(reader, "export")) {
        parse_export(parser, position);
    } else if (wat_accept_form(reader, "start")) {
        parse_start(parser, position);
    } else if (wat_accept_form(reader, "elem")) {
        parse_elements(parser, position);
    } else if (wat_accept_form(reader, "data")) {
        wat_accept_id(reader);
        parse_data_bytes(parser, read_segment_mode(parser, position, WAT_MEMORIES, "memory"));
    } else {
        /* The first pass has read the types, and refused anything else. */
        if (!wat_accept_form(reader, "rec")) wat_expect_form(reader, "type");
        wat_skip_form(reader, position);
        return;
    }
    wat_expect_close(reader);
}
