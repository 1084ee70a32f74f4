/* A whole module: the first pass over its fields, which numbers them, and the joining of its sections. */
#include "frontends/wat/parser.h"

enum { MODULE_NAME_SUBSECTION = 0, FUNCTION_NAMES_SUBSECTION = 1, LOCAL_NAMES_SUBSECTION = 2 };

typedef struct type_place {
    uint32_t start;
    uint32_t group_size; /* as in wat_type */
} type_place;

typedef struct first_pass {
    wat_parser *parser;
    const char *first_definition; /* what it is; no import may follow it */
    WJ_ARRAY(type_place) types;
} first_pass;

bool wat_at_outer_field(const wat_reader *reader) {
    static const char *const keywords[] = {"func", "table", "memory", "global", "elem", "tag", "data", "start"};
    for (size_t i = 0; i < sizeof keywords / sizeof keywords[0]; i++)
        if (wat_at_form(reader, keywords[i])) return true;
    return false;
}

/* A function with a parenthesis missing would swallow the rest of the module, and the error would be far from it. */
static void skip_function(wat_reader *reader, uint32_t start) {
    for (uint32_t depth = 1; depth > 0; wat_advance(reader)) {
        wat_token_kind kind = reader->token.kind;
        if (kind == WAT_END || (kind == WAT_OPEN && wat_at_outer_field(reader)))
            wat_fail(reader, WJ_ERROR_MALFORMED, start, "this '(' is never closed");
        depth = depth + (kind == WAT_OPEN) - (kind == WAT_CLOSE);
    }
}

static void note_import(first_pass *pass, uint32_t position) {
    if (pass->first_definition)
        wat_fail(&pass->parser->reader, WJ_ERROR_MALFORMED, position, "import after %s: imports must come first",
                 pass->first_definition);
}

/* A table or memory may hold a segment, which takes the next number. */
static void skip_table_or_memory(wat_parser *parser, uint32_t start) {
    wat_reader *reader = &parser->reader;
    while (reader->token.kind != WAT_CLOSE && reader->token.kind != WAT_END) {
        parser->counts[WAT_ELEMENTS] += wat_at_form(reader, "elem");
        parser->counts[WAT_DATAS] += wat_at_form(reader, "data");
        wat_token token = reader->token;
        wat_advance(reader);
        if (token.kind == WAT_OPEN) wat_skip_form(reader, token.position);
    }
    wat_skip_form(reader, start);
}

static void declare_entity(first_pass *pass, wat_space space, uint32_t start, bool is_import) {
    static const char *const nouns[] = {"function", "table", "memory", "global", "tag"};
    wat_reader *reader = &pass->parser->reader;
    wat_declare(pass->parser, space);
    while (wat_accept_form(reader, "export")) wat_skip_form(reader, start);
    if (wat_accept_form(reader, "import")) {
        wat_skip_form(reader, start);
        is_import = true;
    }
    if (is_import) note_import(pass, start);
    if (!is_import && !pass->first_definition) pass->first_definition = nouns[space];
    if (space == WAT_FUNCTIONS)
        skip_function(reader, start);
    else if (space == WAT_GLOBALS || space == WAT_TAGS)
        wat_skip_form(reader, start);
    else
        skip_table_or_memory(pass->parser, start);
}

static void declare_import(first_pass *pass, uint32_t start) {
    wat_reader *reader = &pass->parser->reader;
    wat_space space = WAT_FUNCTIONS;
    wat_read_name(reader);
    wat_read_name(reader);
    if (!wat_accept_entity(pass->parser, &space)) wat_fail_expected(reader, "a func, table, memory, global or tag");
    declare_entity(pass, space, start, true);
    wat_expect_close(reader);
}

static bool accept_type(first_pass *pass, uint32_t group_size) {
    wat_reader *reader = &pass->parser->reader;
    uint32_t start = reader->token.position;
    if (!wat_accept_form(reader, "type")) return false;
    wat_declare(pass->parser, WAT_TYPES);
    WJ_PUSH(&reader->arena, pass->types, (type_place){start, group_size});
    wat_skip_form(reader, start);
    return true;
}

static void declare_group(first_pass *pass) {
    uint32_t first = pass->types.count;
    while (accept_type(pass, 0)) pass->types.items[first].group_size++;
    wat_expect_close(&pass->parser->reader);
}

static void declare_field(first_pass *pass) {
    wat_parser *parser = pass->parser;
    wat_reader *reader = &parser->reader;
    uint32_t start = reader->token.position;
    wat_space space = WAT_FUNCTIONS;
    if (wat_accept_entity(parser, &space)) {
        declare_entity(pass, space, start, false);
    } else if (wat_accept_form(reader, "import")) {
        declare_import(pass, start);
    } else if (!reader->lexer.only_2_0 && wat_accept_form(reader, "rec")) {
        declare_group(pass);
    } else if (wat_accept_form(reader, "elem")) {
        wat_declare(parser, WAT_ELEMENTS);
        wat_skip_form(reader, start);
    } else if (wat_accept_form(reader, "data")) {
        wat_declare(parser, WAT_DATAS);
        wat_skip_form(reader, start);
    } else if (wat_accept_form(reader, "export") || wat_accept_form(reader, "start")) {
        wat_skip_form(reader, start);
    } else if (!accept_type(pass, 1)) {
        wat_fail_expected(reader, "a module field such as '(func'");
    }
}

static bool at_end_of_fields(const wat_reader *reader) {
    return reader->token.kind == WAT_CLOSE || reader->token.kind == WAT_END;
}

/* Once every type has its number, since one may name another. */
static void read_types(first_pass *pass) {
    wat_reader *reader = &pass->parser->reader;
    for (uint32_t i = 0; i < pass->types.count; i++) {
        wat_seek(reader, pass->types.items[i].start);
        wat_expect_form(reader, "type");
        wat_accept_id(reader);
        wat_read_type_definition(pass->parser, pass->types.items[i].start, pass->types.items[i].group_size);
        wat_expect_close(reader);
    }
}

static void refuse_hint(wat_reader *reader) {
    if (reader->token.hint)
        wat_fail(reader, WJ_ERROR_MALFORMED, reader->token.hint_position, WAT_HINT_PROBLEM("not in a function"));
}

/* Returns the position of the first field. */
static uint32_t declare_module(wat_parser *parser) {
    wat_reader *reader = &parser->reader;
    uint32_t start = reader->token.position;
    reader->checks_hints = true;
    refuse_hint(reader);
    bool is_wrapped = wat_accept_form(reader, "module");
    if (is_wrapped) wat_accept(reader, "definition");
    if (is_wrapped) parser->module_name = wat_accept_id(reader);
    uint32_t first_field = reader->token.position;
    first_pass pass = {.parser = parser};
    for (refuse_hint(reader); !at_end_of_fields(reader); refuse_hint(reader)) declare_field(&pass);
    if (is_wrapped) wat_skip_form(reader, start);
    refuse_hint(reader);
    if (reader->token.kind == WAT_OPEN && !wat_at_outer_field(reader))
        wat_fail_expected(reader, "nothing after the module; a script is run with 'wjit wast'");
    if (reader->token.kind != WAT_END) wat_fail_expected(reader, "nothing after the module");
    read_types(&pass);
    return first_field;
}

static void parse_fields(wat_parser *parser, uint32_t first_field) {
    memset(parser->counts, 0, sizeof parser->counts);
    for (int section = 0; section < WAT_SECTION_COUNT; section++) wat_clear(&parser->sections[section]);
    wat_clear(&parser->function_names);
    wat_clear(&parser->local_names);
    wat_clear(&parser->hints);
    wat_seek(&parser->reader, first_field);
    while (!at_end_of_fields(&parser->reader)) wat_parse_field(parser);
}

/* ---- Joining. */

static void put_names(wat_parser *parser, wat_output *binary) {
    wat_output *names = &parser->sections[WAT_CUSTOM_SECTION];
    if (parser->module_name.size + parser->function_names.count + parser->local_names.count == 0) return;
    wat_put_name(names, (wj_name){"name", strlen("name")});
    if (parser->module_name.size > 0) {
        wat_put_byte(names, MODULE_NAME_SUBSECTION);
        wat_put_name(&parser->piece, parser->module_name);
        wat_move_sized(names, &parser->piece);
    }
    wat_move_section(names, FUNCTION_NAMES_SUBSECTION, &parser->function_names);
    wat_move_section(names, LOCAL_NAMES_SUBSECTION, &parser->local_names);
    wat_put_byte(binary, WAT_CUSTOM_SECTION);
    wat_move_sized(binary, names);
}

static void put_hints(wat_parser *parser, wat_output *binary) {
    wat_output *section = &parser->sections[WAT_CUSTOM_SECTION];
    if (parser->hints.count == 0) return;
    wat_put_name(section, (wj_name){WAT_BRANCH_HINT, strlen(WAT_BRANCH_HINT)});
    wat_move_vector(section, &parser->hints);
    wat_put_byte(binary, WAT_CUSTOM_SECTION);
    wat_move_sized(binary, section);
}

static void put_type(wat_output *section, const wat_type *type) {
    (type->group_size > 0 ? wat_begin_entry : wat_put_mark)(section, type->position);
    if (type->group_size > 1) {
        wat_put_byte(section, WAT_CODE_RECURSION_GROUP);
        wat_put_unsigned(section, type->group_size);
    }
    if (type->subtyping.size > 0) wat_put_bytes(section, type->subtyping.bytes, type->subtyping.size);
    wat_put_bytes(section, type->encoding.bytes, type->encoding.size);
}

static void join_sections(wat_parser *parser, wat_output *binary) {
    static const wat_section order[] = {
        WAT_TYPE_SECTION,       WAT_IMPORT_SECTION, WAT_FUNCTION_SECTION, WAT_TABLE_SECTION, WAT_MEMORY_SECTION,
        WAT_TAG_SECTION,        WAT_GLOBAL_SECTION, WAT_EXPORT_SECTION,   WAT_START_SECTION, WAT_ELEMENT_SECTION,
        WAT_DATA_COUNT_SECTION, WAT_CODE_SECTION,   WAT_DATA_SECTION};
    wat_output *sections = parser->sections;
    for (uint32_t i = 0; i < parser->types.count; i++) put_type(&sections[WAT_TYPE_SECTION], &parser->types.items[i]);
    if (parser->needs_data_count) wat_put_unsigned(&sections[WAT_DATA_COUNT_SECTION], sections[WAT_DATA_SECTION].count);
    wat_put_bytes(binary, "\0asm\1\0\0\0", 8);
    for (size_t i = 0; i < sizeof order / sizeof order[0]; i++) {
        wat_section id = order[i];
        if (id == WAT_CODE_SECTION) put_hints(parser, binary);
        if (id != WAT_START_SECTION && id != WAT_DATA_COUNT_SECTION) {
            wat_move_section(binary, id, &sections[id]);
        } else if (sections[id].bytes.count > 0) {
            wat_put_byte(binary, id);
            wat_move_sized(binary, &sections[id]);
        }
    }
    put_names(parser, binary);
}

void wat_parse_module(wat_parser *parser, wat_output *binary) {
    wat_output empty = {.arena = &parser->reader.arena};
    for (int section = 0; section < WAT_SECTION_COUNT; section++) parser->sections[section] = empty;
    parser->function_names = parser->local_names = parser->own_local_names = parser->pending = empty;
    parser->hints = parser->own_hints = empty;
    parser->params = parser->results = parser->signature = parser->list = parser->piece = *binary = empty;

    uint32_t first_field = declare_module(parser);
    parse_fields(parser, first_field);
    /* (type 3) may mean an implicit type that a later field adds, and locals are numbered after its parameters. */
    if (parser->met_later_type) {
        parser->types_are_complete = true;
        parse_fields(parser, first_field);
    }
    join_sections(parser, binary);
}
