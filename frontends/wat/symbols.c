/* Identifiers, and the indices that they stand for. Every lookup takes constant time, however deep the labels. */
#include "frontends/wat/parser.h"

/* The tables live in the parser's arena, which does not return when memory runs out. */
#define uthash_malloc(size) wj_arena_alloc(&parser->reader.arena, 1, size)
#define uthash_free(memory, size) ((void)0)
#include "core/base/hash.h"

struct wat_symbol {
    uint32_t index;
    UT_hash_handle hh;
};

static const char *const NOUNS[WAT_SPACE_COUNT] = {
    [WAT_FUNCTIONS] = "function", [WAT_TABLES] = "table", [WAT_MEMORIES] = "memory",
    [WAT_GLOBALS] = "global",     [WAT_TYPES] = "type",   [WAT_ELEMENTS] = "elem segment",
    [WAT_DATAS] = "data segment", [WAT_LOCALS] = "local", [WAT_LABELS] = "label",
    [WAT_TAGS] = "tag",           [WAT_FIELDS] = "field",
};

uint32_t *wat_symbol_entry(wat_parser *parser, wat_space space, wj_name name) {
    wat_symbol *symbol = NULL;
    HASH_FIND(hh, parser->symbols[space], name.bytes, name.size, symbol);
    if (!symbol) {
        symbol = WJ_NEW(&parser->reader.arena, wat_symbol, 1);
        symbol->index = WJ_NONE;
        HASH_ADD_KEYPTR(hh, parser->symbols[space], name.bytes, name.size, symbol);
    }
    return &symbol->index;
}

__attribute__((noreturn)) static void fail_name(wat_parser *parser, uint32_t position, const char *problem,
                                                wat_space space, wj_name name) {
    char shown[WAT_SHOWN_NAME];
    wat_fail(&parser->reader, WJ_ERROR_MALFORMED, position, "%s %s $%s", problem, NOUNS[space],
             wj_name_escape(name, shown, sizeof shown));
}

wj_name wat_declare(wat_parser *parser, wat_space space) {
    uint32_t position = parser->reader.token.position, index = parser->counts[space]++;
    wj_name name = wat_accept_id(&parser->reader);
    if (name.size == 0) return name;
    uint32_t *entry = wat_symbol_entry(parser, space, name);
    if (*entry != WJ_NONE) fail_name(parser, position, "duplicate", space, name);
    *entry = index;
    if (space == WAT_LOCALS) {
        WJ_PUSH(&parser->reader.arena, parser->named_locals, entry);
        parser->own_local_names.count++;
        wat_put_unsigned(&parser->own_local_names, index);
        wat_put_name(&parser->own_local_names, name);
    }
    return name;
}

static uint32_t *field_entry(wat_parser *parser, uint32_t type, wj_name name) {
    char *key = WJ_NEW(&parser->reader.arena, char, sizeof type + name.size);
    memcpy(mempcpy(key, &type, sizeof type), name.bytes, name.size);
    return wat_symbol_entry(parser, WAT_FIELDS, (wj_name){key, sizeof type + name.size});
}

void wat_declare_field(wat_parser *parser, uint32_t type, uint32_t field) {
    uint32_t position = parser->reader.token.position;
    wj_name name = wat_accept_id(&parser->reader);
    uint32_t *entry = field_entry(parser, type, name);
    if (*entry != WJ_NONE) fail_name(parser, position, "duplicate", WAT_FIELDS, name);
    *entry = field;
}

uint32_t wat_read_field(wat_parser *parser, uint32_t type) {
    if (parser->reader.token.kind != WAT_ID) return wat_read_index(parser, WAT_FIELDS);
    uint32_t position = parser->reader.token.position;
    wj_name name = wat_accept_id(&parser->reader);
    uint32_t field = *field_entry(parser, type, name);
    if (field == WJ_NONE) fail_name(parser, position, "unknown", WAT_FIELDS, name);
    return field;
}

void wat_reset_locals(wat_parser *parser) {
    while (parser->named_locals.count > 0) *parser->named_locals.items[--parser->named_locals.count] = WJ_NONE;
    parser->counts[WAT_LOCALS] = 0;
    wat_clear(&parser->own_local_names);
}

void wat_push_label(wat_parser *parser, wj_name name) {
    wat_label label = {name, WJ_NONE};
    if (name.size > 0) {
        uint32_t *entry = wat_symbol_entry(parser, WAT_LABELS, name);
        label.shadowed = *entry;
        *entry = parser->labels.count;
    }
    WJ_PUSH(&parser->reader.arena, parser->labels, label);
}

void wat_pop_label(wat_parser *parser) {
    wat_label label = parser->labels.items[--parser->labels.count];
    if (label.name.size > 0) *wat_symbol_entry(parser, WAT_LABELS, label.name) = label.shadowed;
}

bool wat_is_index(const wat_parser *parser, wat_token token) {
    return token.kind == WAT_ID ||
           (token.kind == WAT_ATOM && wat_digit_value(wat_text(&parser->reader, token).bytes[0]) < 10);
}

uint32_t wat_read_index(wat_parser *parser, wat_space space) {
    wat_reader *reader = &parser->reader;
    if (reader->token.kind != WAT_ID) return (uint32_t)wat_read_unsigned(reader, 0, UINT32_MAX, "an index or a $name");
    uint32_t position = reader->token.position;
    wj_name name = wat_accept_id(reader);
    uint32_t index = *wat_symbol_entry(parser, space, name);
    if (index == WJ_NONE) fail_name(parser, position, "unknown", space, name);
    return space == WAT_LABELS ? parser->labels.count - 1 - index : index;
}

uint32_t wat_accept_index(wat_parser *parser, wat_space space) {
    return wat_is_index(parser, parser->reader.token) ? wat_read_index(parser, space) : 0;
}
