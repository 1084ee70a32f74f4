/* Value types, defined types and type uses. A signature that is written inline becomes the first type like it, or a
 * new one at the end. */
#include "frontends/wat/parser.h"

static const struct {
    const char *name;
    wj_exact type;
    uint8_t code;
} SHORT_TYPES[] = {
    {"i32", WJ_I32, 0x7f},
    {"i64", WJ_I64, 0x7e},
    {"f32", WJ_F32, 0x7d},
    {"f64", WJ_F64, 0x7c},
    {"v128", WJ_V128, 0x7b},
    {"funcref", WJ_FUNCREF, 0x70},
    {"externref", WJ_EXTERNREF, 0x6f},
    {"exnref", WJ_EXNREF, 0x69},
    {"nullfuncref", WJ_FUNCREF | WJ_EXACT_ONLY_NULL, 0x73},
    {"nullexternref", WJ_EXTERNREF | WJ_EXACT_ONLY_NULL, 0x72},
    {"nullexnref", WJ_EXNREF | WJ_EXACT_ONLY_NULL, 0x74},
    {"anyref", WJ_ANYREF, 0x6e},
    {"eqref", WJ_EXACT_EQREF, 0x6d},
    {"i31ref", WJ_EXACT_I31REF, 0x6c},
    {"structref", WJ_EXACT_STRUCTREF, 0x6b},
    {"arrayref", WJ_EXACT_ARRAYREF, 0x6a},
    {"nullref", WJ_ANYREF | WJ_EXACT_ONLY_NULL, 0x71},
};

enum { SHORT_TYPE_COUNT = sizeof SHORT_TYPES / sizeof SHORT_TYPES[0] };

/* An abstract heap type has the code of the nullable reference to it. */
void wat_put_heap_type(wat_output *output, wj_exact type) {
    if (wj_exact_index(type) != WJ_NONE) wat_put_signed(output, wj_exact_index(type));
    for (size_t i = 0; i < SHORT_TYPE_COUNT; i++)
        if (SHORT_TYPES[i].type == (type & ~(wj_exact)WJ_EXACT_NON_NULL)) wat_put_byte(output, SHORT_TYPES[i].code);
}

void wat_put_type(wat_output *output, wj_exact type) {
    if (type & WJ_EXACT_NON_NULL)
        wat_put_byte(output, WAT_CODE_REFERENCE);
    else if (wj_exact_index(type) != WJ_NONE)
        wat_put_byte(output, WAT_CODE_NULLABLE_REFERENCE);
    wat_put_heap_type(output, type);
}

wj_exact wat_read_exact_heap_type(wat_parser *parser) {
    if (!wat_is_index(parser, parser->reader.token)) return wat_read_heap_type(&parser->reader);
    wat_require_3_0(&parser->reader, "typed function references");
    return wj_exact_of_index(wat_read_index(parser, WAT_TYPES));
}

static wj_exact read_type_from(wat_parser *parser, wj_exact first, const char *expected) {
    wat_reader *reader = &parser->reader;
    for (size_t i = 0; i < SHORT_TYPE_COUNT; i++) {
        wj_exact type = SHORT_TYPES[i].type;
        if (type >= first && (type <= WJ_EXTERNREF || !reader->lexer.only_2_0) &&
            wat_accept(reader, SHORT_TYPES[i].name))
            return type;
    }
    if (reader->lexer.only_2_0 || !wat_accept_form(reader, "ref")) wat_fail_expected(reader, expected);
    bool is_nullable = wat_accept(reader, "null");
    wj_exact type = wat_read_exact_heap_type(parser);
    wat_expect_close(reader);
    return is_nullable ? type : type | WJ_EXACT_NON_NULL;
}

wj_exact wat_read_value_type(wat_parser *parser) { return read_type_from(parser, WJ_I32, "a value type"); }

wj_exact wat_read_reference_type(wat_parser *parser) {
    return read_type_from(parser, WJ_FUNCREF, "funcref or externref");
}

uint64_t wat_read_size(wat_parser *parser, uint32_t skipped, const char *what) {
    return wat_read_unsigned(&parser->reader, skipped, parser->reader.lexer.only_2_0 ? UINT32_MAX : UINT64_MAX, what);
}

/* ---- Signatures. */

static void add_value_type(wat_parser *parser, wat_output *list) {
    wat_put_type(list, wat_read_value_type(parser));
    list->count++;
}

static void read_params(wat_parser *parser, wat_param_names names) {
    wat_reader *reader = &parser->reader;
    wat_clear(&parser->params);
    while (wat_accept_form(reader, "param")) {
        if (reader->token.kind == WAT_ID && names != WAT_PARAMS_UNNAMED) {
            parser->counts[WAT_LOCALS] = parser->params.count;
            (void)(names == WAT_PARAMS_AS_LOCALS ? wat_declare(parser, WAT_LOCALS) : wat_accept_id(reader));
            add_value_type(parser, &parser->params);
        } else {
            while (reader->token.kind != WAT_CLOSE) add_value_type(parser, &parser->params);
        }
        wat_expect_close(reader);
    }
}

bool wat_read_results(wat_parser *parser) {
    wat_reader *reader = &parser->reader;
    bool found = wat_at_form(reader, "result");
    wat_clear(&parser->results);
    while (wat_accept_form(reader, "result")) {
        while (reader->token.kind != WAT_CLOSE) add_value_type(parser, &parser->results);
        wat_expect_close(reader);
    }
    return found;
}

static wj_name bytes_of(const wat_output *output) {
    return (wj_name){(const char *)output->bytes.items, output->bytes.count};
}

/* Takes parser->params and parser->results. The encoding lasts until the next call. */
static wat_type take_signature(wat_parser *parser, uint32_t position) {
    wat_output *signature = &parser->signature;
    uint32_t param_count = parser->params.count;
    wat_clear(signature);
    wat_put_byte(signature, WAT_CODE_FUNCTION_TYPE);
    wat_move_vector(signature, &parser->params);
    wat_move_vector(signature, &parser->results);
    return (wat_type){
        .encoding = bytes_of(signature), .param_count = param_count, .position = position, .group_size = 1};
}

static wj_name keep(wat_parser *parser, wj_name bytes) {
    if (bytes.size > 0) bytes.bytes = memcpy(WJ_NEW(&parser->reader.arena, char, bytes.size), bytes.bytes, bytes.size);
    return bytes;
}

/* Returns the index of the first type like this one, which is alone in its group, final, and extends none. With
 * `always`, adds it even if there is such a type. */
static uint32_t add_type(wat_parser *parser, wat_type type, bool always) {
    type.encoding = keep(parser, type.encoding);
    uint32_t *first = wat_symbol_entry(parser, WAT_SIGNATURES, type.encoding);
    bool is_new = *first == WJ_NONE;
    if (is_new) *first = parser->types.count;
    if (is_new || always) WJ_PUSH(&parser->reader.arena, parser->types, type);
    return *first;
}

/* ---- Type definitions. */

static void add_field_type(wat_parser *parser, wat_output *fields) {
    wat_reader *reader = &parser->reader;
    bool is_mutable = wat_accept_form(reader, "mut");
    if (wat_accept(reader, "i8"))
        wat_put_byte(fields, WAT_CODE_I8);
    else if (wat_accept(reader, "i16"))
        wat_put_byte(fields, WAT_CODE_I16);
    else
        wat_put_type(fields, wat_read_value_type(parser));
    if (is_mutable) wat_expect_close(reader);
    wat_put_byte(fields, is_mutable);
    fields->count++;
}

static void read_fields(wat_parser *parser, wat_output *fields) {
    wat_reader *reader = &parser->reader;
    wat_clear(fields);
    while (wat_accept_form(reader, "field")) {
        if (reader->token.kind == WAT_ID) {
            wat_declare_field(parser, parser->types.count, fields->count);
            add_field_type(parser, fields);
        } else {
            while (reader->token.kind != WAT_CLOSE) add_field_type(parser, fields);
        }
        wat_expect_close(reader);
    }
}

static wat_type read_composite_type(wat_parser *parser, uint32_t position) {
    wat_reader *reader = &parser->reader;
    wat_output *encoding = &parser->signature;
    wat_type type = {.position = position};
    wat_clear(encoding);
    if (!reader->lexer.only_2_0 && wat_accept_form(reader, "struct")) {
        wat_put_byte(encoding, WAT_CODE_STRUCT_TYPE);
        read_fields(parser, &parser->params);
        wat_move_vector(encoding, &parser->params);
    } else if (!reader->lexer.only_2_0 && wat_accept_form(reader, "array")) {
        wat_put_byte(encoding, WAT_CODE_ARRAY_TYPE);
        add_field_type(parser, encoding);
    } else {
        wat_expect_form(reader, "func");
        read_params(parser, WAT_PARAMS_IGNORED);
        wat_read_results(parser);
        type = take_signature(parser, position);
    }
    wat_expect_close(reader);
    type.encoding = bytes_of(encoding);
    return type;
}

/* After (sub. It is empty where it says only what holds without it. */
static wj_name read_subtyping(wat_parser *parser) {
    wat_output *encoding = &parser->signature, *supertypes = &parser->params;
    bool is_final = wat_accept(&parser->reader, "final");
    wat_clear(encoding);
    wat_clear(supertypes);
    for (; wat_is_index(parser, parser->reader.token); supertypes->count++)
        wat_put_unsigned(supertypes, wat_read_index(parser, WAT_TYPES));
    if (is_final && supertypes->count == 0) return (wj_name){0};
    wat_put_byte(encoding, is_final ? WAT_CODE_FINAL_SUBTYPE : WAT_CODE_OPEN_SUBTYPE);
    wat_move_vector(encoding, supertypes);
    return keep(parser, bytes_of(encoding));
}

void wat_read_type_definition(wat_parser *parser, uint32_t position, uint32_t group_size) {
    wat_reader *reader = &parser->reader;
    bool has_subtyping = !reader->lexer.only_2_0 && wat_accept_form(reader, "sub");
    wj_name subtyping = has_subtyping ? read_subtyping(parser) : (wj_name){0};
    wat_type type = read_composite_type(parser, position);
    if (has_subtyping) wat_expect_close(reader);
    type.subtyping = subtyping;
    type.group_size = group_size;
    if (group_size == 1 && subtyping.size == 0) {
        add_type(parser, type, true);
        return;
    }
    type.encoding = keep(parser, type.encoding);
    WJ_PUSH(&reader->arena, parser->types, type);
}

/* ---- Type uses. */

/* Checks (type INDEX) against the parameters and results after it, if any were written. */
static void check_inline_signature(wat_parser *parser, uint32_t index, uint32_t position) {
    bool is_written = parser->params.count + parser->results.count > 0;
    if (index >= parser->types.count) {
        parser->met_later_type = true;
        if (is_written && parser->types_are_complete)
            wat_fail(&parser->reader, WJ_ERROR_MALFORMED, position, "unknown type %u", index);
        return;
    }
    wj_name written = take_signature(parser, position).encoding, named = parser->types.items[index].encoding;
    if (is_written && (written.size != named.size || memcmp(written.bytes, named.bytes, named.size) != 0))
        wat_fail(&parser->reader, WJ_ERROR_MALFORMED, position, "inline function type does not match type %u", index);
}

uint32_t wat_read_type_use(wat_parser *parser, wat_param_names names) {
    wat_reader *reader = &parser->reader;
    uint32_t position = reader->token.position, index = 0;
    bool has_index = wat_accept_form(reader, "type");
    if (has_index) {
        index = wat_read_index(parser, WAT_TYPES);
        wat_expect_close(reader);
    }
    read_params(parser, names);
    wat_read_results(parser);
    if (wat_at_form(reader, "type") || wat_at_form(reader, "param"))
        wat_fail_expected(reader, "the order type, param, result");
    uint32_t param_count = parser->params.count;
    if (has_index)
        check_inline_signature(parser, index, position);
    else
        index = add_type(parser, take_signature(parser, position), false);
    if (names == WAT_PARAMS_AS_LOCALS)
        parser->counts[WAT_LOCALS] = index < parser->types.count ? parser->types.items[index].param_count : param_count;
    return index;
}

void wat_parse_block_type(wat_parser *parser, wat_output *output) {
    wat_reader *reader = &parser->reader;
    uint32_t position = reader->token.position;
    if (wat_at_form(reader, "type")) {
        wat_put_signed(output, wat_read_type_use(parser, WAT_PARAMS_UNNAMED));
        return;
    }
    read_params(parser, WAT_PARAMS_UNNAMED);
    wat_read_results(parser);
    if (parser->params.count > 0 || parser->results.count > 1)
        wat_put_signed(output, add_type(parser, take_signature(parser, position), false));
    else if (parser->results.count == 1)
        wat_put_bytes(output, parser->results.bytes.items, parser->results.bytes.count);
    else
        wat_put_byte(output, WJ_WASM_EMPTY_BLOCK_TYPE);
}
