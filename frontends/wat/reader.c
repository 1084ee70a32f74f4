/* Reads keywords, names, strings and numbers from the lexer, and words the errors of syntax. */
#include "frontends/wat/reader.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/base/error.h"
#include "frontends/wat/numbers.h"
#include "frontends/wat/source.h"

enum { LONGEST_CAUSE = 512 };

void wat_fail(wat_reader *reader, wj_error_kind kind, uint32_t position, const char *format, ...) {
    char cause[LONGEST_CAUSE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    reader->error = wj_error_at(wj_error_new(kind, "%s", cause), position, WJ_NONE);
    wj_arena_abandon(&reader->arena);
}

void wat_fail_expected(wat_reader *reader, const char *expected) {
    wat_refuse_proposals(reader);
    wat_token token = reader->token;
    if (token.kind == WAT_END)
        wat_fail(reader, WJ_ERROR_MALFORMED, token.position, "unexpected end of text, expected %s", expected);
    bool is_form = token.kind == WAT_OPEN && reader->next.kind == WAT_ATOM;
    char shown[WAT_SHOWN_NAME];
    wj_name_escape(wat_text(reader, is_form ? reader->next : token), shown, sizeof shown);
    wat_fail(reader, WJ_ERROR_MALFORMED, token.position, "unexpected token '%s%s', expected %s", is_form ? "(" : "",
             shown, expected);
}

static void check_hint(wat_reader *reader) {
    wat_token target = reader->token.kind == WAT_OPEN ? reader->next : reader->token;
    if (!wat_name_is(wat_text(reader, target), "if") && !wat_name_is(wat_text(reader, target), "br_if"))
        wat_fail(reader, WJ_ERROR_INVALID, reader->token.hint_position,
                 WAT_HINT_PROBLEM("invalid target; it must stand right before 'if' or 'br_if'"));
    if (reader->token.kind == WAT_OPEN && target.hint)
        wat_fail(reader, WJ_ERROR_MALFORMED, target.hint_position, WAT_HINT_PROBLEM("duplicate annotation"));
}

void wat_advance(wat_reader *reader) {
    if (reader->token.hint && reader->checks_hints) check_hint(reader);
    reader->token = reader->next;
    if (reader->token.kind == WAT_ERROR)
        wat_fail(reader, WJ_ERROR_MALFORMED, reader->token.position, "%s", reader->token.problem);
    reader->next = wat_lex(&reader->lexer);
    /* The parser decides by the keyword after a parenthesis, and would blame the parenthesis for a bad one. */
    if (reader->token.kind == WAT_OPEN && reader->next.kind == WAT_ERROR)
        wat_fail(reader, WJ_ERROR_MALFORMED, reader->next.position, "%s", reader->next.problem);
}

void wat_seek(wat_reader *reader, uint32_t position) {
    reader->lexer.position = position;
    reader->token = (wat_token){0};
    reader->next = wat_lex(&reader->lexer);
    wat_advance(reader);
}

bool wat_accept(wat_reader *reader, const char *keyword) {
    if (!wat_at(reader, keyword)) return false;
    wat_advance(reader);
    return true;
}

bool wat_accept_form(wat_reader *reader, const char *keyword) {
    if (!wat_at_form(reader, keyword)) return false;
    wat_advance(reader);
    wat_advance(reader);
    return true;
}

void wat_expect_form(wat_reader *reader, const char *keyword) {
    if (wat_accept_form(reader, keyword)) return;
    char expected[WAT_SHOWN_NAME];
    (void)snprintf(expected, sizeof expected, "'(%s'", keyword);
    wat_fail_expected(reader, expected);
}

void wat_expect_close(wat_reader *reader) {
    if (reader->token.kind != WAT_CLOSE) wat_fail_expected(reader, "')'");
    wat_advance(reader);
}

void wat_skip_form(wat_reader *reader, uint32_t start) {
    for (uint32_t depth = 1; depth > 0; wat_advance(reader)) {
        wat_token_kind kind = reader->token.kind;
        if (kind == WAT_END) wat_fail(reader, WJ_ERROR_MALFORMED, start, "this '(' is never closed");
        depth = depth + (kind == WAT_OPEN) - (kind == WAT_CLOSE);
    }
}

/* ---- Names and strings. */

/* Reads the string that starts `skipped` characters into the current token. */
static wj_name read_utf8(wat_reader *reader, uint32_t skipped) {
    wj_name token = wat_text(reader, reader->token);
    char *bytes = WJ_NEW(&reader->arena, char, token.size);
    wj_name name = {bytes, wat_unescape(token.bytes + skipped, (uint32_t)token.size - skipped, bytes)};
    if (!wj_utf8_is_valid(name))
        wat_fail(reader, WJ_ERROR_MALFORMED, reader->token.position, "malformed UTF-8 encoding in a name");
    return name;
}

wj_name wat_accept_id(wat_reader *reader) {
    if (reader->token.kind != WAT_ID) return (wj_name){"", 0};
    wj_name token = wat_text(reader, reader->token);
    wj_name name = {token.bytes + 1, token.size - 1};
    if (name.size > 0 && name.bytes[0] == '"') name = read_utf8(reader, 1);
    if (name.size == 0)
        wat_fail(reader, WJ_ERROR_MALFORMED, reader->token.position,
                 "empty identifier; a name with more than ASCII is written $\"name\"");
    wat_advance(reader);
    return name;
}

wj_name wat_read_name(wat_reader *reader) {
    if (reader->token.kind != WAT_STRING) wat_fail_expected(reader, "a name in quotes");
    wj_name name = read_utf8(reader, 0);
    wat_advance(reader);
    return name;
}

wj_name wat_read_strings(wat_reader *reader) {
    WJ_ARRAY(char) bytes = {0};
    WJ_RESERVE(&reader->arena, bytes, 1);
    for (; reader->token.kind == WAT_STRING; wat_advance(reader)) {
        WJ_RESERVE(&reader->arena, bytes, reader->token.size);
        bytes.count +=
            wat_unescape(wat_text(reader, reader->token).bytes, reader->token.size, bytes.items + bytes.count);
    }
    return (wj_name){bytes.items, bytes.count};
}

/* ---- Numbers. */

static void finish_number(wat_reader *reader, wat_number_status status, const char *what) {
    if (status == WAT_NUMBER_MALFORMED) wat_fail_expected(reader, what);
    if (status == WAT_NUMBER_OUT_OF_RANGE)
        wat_fail(reader, WJ_ERROR_MALFORMED, reader->token.position, "constant out of range for %s", what);
    wat_advance(reader);
}

uint64_t wat_read_unsigned(wat_reader *reader, uint32_t skipped, uint64_t largest, const char *what) {
    wj_name token = wat_text(reader, reader->token);
    uint64_t value = 0;
    wat_number_status status = wat_parse_unsigned((wj_name){token.bytes + skipped, token.size - skipped}, &value);
    finish_number(reader, status == WAT_NUMBER_OK && value > largest ? WAT_NUMBER_OUT_OF_RANGE : status, what);
    return value;
}

uint64_t wat_read_lane(wat_reader *reader, wat_shape shape) {
    static const char *const integers[] = {[1] = "an i8", [2] = "an i16", [4] = "an i32", [8] = "an i64"};
    wj_name token = wat_text(reader, reader->token);
    uint32_t width = 8 * shape.lane_bytes;
    uint64_t bits = 0;
    if (shape.is_float)
        finish_number(reader, wat_parse_float(token, width, &bits), width == 32 ? "an f32" : "an f64");
    else
        finish_number(reader, wat_parse_integer(token, width, &bits), integers[shape.lane_bytes]);
    return bits;
}

wat_shape wat_read_shape(wat_reader *reader) {
    static const wat_shape shapes[] = {{"i8x16", 1, false}, {"i16x8", 2, false}, {"i32x4", 4, false},
                                       {"i64x2", 8, false}, {"f32x4", 4, true},  {"f64x2", 8, true}};
    for (size_t i = 0; i < sizeof shapes / sizeof shapes[0]; i++)
        if (wat_accept(reader, shapes[i].name)) return shapes[i];
    wat_fail_expected(reader, "a shape such as i32x4");
}

wj_exact wat_read_heap_type(wat_reader *reader) {
    static const struct {
        const char *name;
        wj_exact type;
    } LATER[] = {{"exn", WJ_EXNREF},
                 {"any", WJ_ANYREF},
                 {"eq", WJ_EXACT_EQREF},
                 {"i31", WJ_EXACT_I31REF},
                 {"struct", WJ_EXACT_STRUCTREF},
                 {"array", WJ_EXACT_ARRAYREF},
                 {"nofunc", WJ_FUNCREF | WJ_EXACT_ONLY_NULL},
                 {"noextern", WJ_EXTERNREF | WJ_EXACT_ONLY_NULL},
                 {"noexn", WJ_EXNREF | WJ_EXACT_ONLY_NULL},
                 {"none", WJ_ANYREF | WJ_EXACT_ONLY_NULL}};
    if (wat_accept(reader, "func")) return WJ_FUNCREF;
    if (wat_accept(reader, "extern")) return WJ_EXTERNREF;
    for (size_t i = 0; !reader->lexer.only_2_0 && i < sizeof LATER / sizeof LATER[0]; i++)
        if (wat_accept(reader, LATER[i].name)) return LATER[i].type;
    wat_fail_expected(reader, reader->lexer.only_2_0 ? "func or extern" : "a heap type such as func, extern or any");
}
