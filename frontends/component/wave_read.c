/* Reads WAVE. The type leads, so the depth is the type's, and an error can say what was expected. */
#include <ctype.h>
#include <errno.h>
#include <math.h>

#include "core/base/error.h"
#include "core/base/name.h"
#include "core/base/utf8.h"
#include "frontends/component/type.h"
#include "frontends/component/wave.h"

enum { SHOWN_TEXT = 32 };

#define DIGITS "0123456789"
#define TRIPLE_QUOTE "\"\"\""

typedef struct reader {
    wj_arena *arena;
    const char *at, *end;
    const cm_type *func;
    wj_wit_value *arguments;
    wj_error *error;
} reader;

static __attribute__((noreturn)) void expected(reader *r, const char *what) {
    char found[SHOWN_TEXT];
    wj_text_escape(r->at, found, sizeof found);
    r->error = *r->at ? wj_error_new(WJ_ERROR_USAGE, "expected %s, at: %s", what, found)
                      : wj_error_new(WJ_ERROR_USAGE, "expected %s, at the end", what);
    wj_arena_abandon(r->arena);
}

static __attribute__((noreturn, noinline)) void expected_type(reader *r, const cm_type *type) {
    char what[sizeof "a value of type " + CM_SHOWN_TYPE];
    snprintf(what, sizeof what, "a value of type %s", cm_show_type(type));
    expected(r, what);
}

static void skip_space(reader *r) {
    for (r->at += strspn(r->at, " \t\r\n"); strncmp(r->at, "//", 2) == 0; r->at += strspn(r->at, " \t\r\n"))
        r->at += strcspn(r->at, "\n");
}

static bool accept(reader *r, char mark) {
    skip_space(r);
    if (*r->at != mark) return false;
    r->at++;
    return true;
}

static void expect(reader *r, char mark) {
    if (!accept(r, mark)) expected(r, (char[]){'\'', mark, '\'', '\0'});
}

/* Whether another item follows the `count` that have been read. A comma may come last. */
static bool has_item(reader *r, uint32_t count, char closer) {
    if (count == 0 || accept(r, ',')) return !accept(r, closer);
    expect(r, closer);
    return false;
}

/* It is not passed. */
static wj_name peek_word(reader *r) {
    skip_space(r);
    size_t size = *r->at == '%';
    while (isalnum((unsigned char)r->at[size]) || r->at[size] == '-') size++;
    return (wj_name){r->at, size};
}

static bool accept_word(reader *r, const char *text) {
    wj_name word = peek_word(r);
    if (word.size != strlen(text) || memcmp(word.bytes, text, word.size) != 0) return false;
    r->at += word.size;
    return true;
}

/* The position of the member that the next word names; or WJ_NONE, and then the word is not passed. */
static uint32_t accept_label(reader *r, const cm_type *type) {
    wj_name word = peek_word(r), label = word;
    bool is_escaped = *word.bytes == '%', is_case = type->kind == WJ_WIT_VARIANT || type->kind == WJ_WIT_ENUM;
    if (is_escaped) label = (wj_name){word.bytes + 1, word.size - 1};
    if (is_escaped ? type->kind == WJ_WIT_OPTION || type->kind == WJ_WIT_RESULT : is_case && wj_wave_is_keyword(label))
        return WJ_NONE;
    for (uint32_t i = 0; i < type->count; i++) {
        wj_name name = type->members[i].name;
        if (name.size != label.size || memcmp(name.bytes, label.bytes, label.size) != 0) continue;
        r->at += word.size;
        return i;
    }
    return WJ_NONE;
}

/* ---- Numbers. */

static wj_wit_value read_integer(reader *r, const cm_type *type) {
    bool is_signed = cm_is_signed(type->kind);
    const char *digits = r->at + (is_signed && *r->at == '-');
    char *end = NULL;
    errno = 0;
    uint64_t bits = is_signed ? (uint64_t)strtoll(r->at, &end, 10) : strtoull(r->at, &end, 10);
    if (!isdigit((unsigned char)*digits) || errno || !cm_integer_fits(bits, type->layout.size, is_signed) ||
        isalnum((unsigned char)*end) || *end == '.')
        expected_type(r, type);
    r->at = end;
    return (wj_wit_value){type->kind, .u = bits};
}

static wj_wit_value read_float(reader *r, const cm_type *type) {
    const char *start = r->at;
    bool is_word = accept_word(r, "nan") || accept_word(r, "inf") || accept_word(r, "-inf");
    wj_wit_value value = {.kind = type->kind};
    char *end = NULL;
    if (type->kind == WJ_WIT_F32)
        value.f32 = strtof(start, &end);
    else
        value.f64 = strtod(start, &end);
    if (is_word) return value;
    if (!isdigit((unsigned char)start[*start == '-']) || end > start + strspn(start, DIGITS "+-.eE") ||
        (type->kind == WJ_WIT_F32 ? isinf(value.f32) : isinf(value.f64)))
        expected_type(r, type);
    r->at = end;
    return value;
}

/* ---- Characters and strings. */

static uint32_t read_escape(reader *r) {
    static const char letters[] = "'\"\\ntr", meanings[] = "'\"\\\n\t\r";
    const char *letter = r->at[1] ? strchr(letters, r->at[1]) : NULL;
    if (letter) {
        r->at += 2;
        return (uint32_t)meanings[letter - letters];
    }
    const char *digits = strncmp(r->at, "\\u{", 3) == 0 ? r->at + 3 : "";
    size_t count = strspn(digits, DIGITS "abcdefABCDEF");
    uint64_t point = strtoull(digits, NULL, 16);
    if (count == 0 || digits[count] != '}' || !wj_is_unicode_scalar(point))
        expected(r, "an escape such as \\n or \\u{e9}");
    r->at = digits + count + 1;
    return (uint32_t)point;
}

static uint32_t read_character(reader *r) {
    if (*r->at == '\\') return read_escape(r);
    if (*r->at == '\0' || *r->at == '\n') expected(r, "a closing quote");
    uint32_t point = 0, size = wj_utf8_decode(r->at, (size_t)(r->end - r->at), &point);
    if (size == 0) expected(r, "UTF-8");
    r->at += size;
    return point;
}

static wj_wit_value read_char(reader *r, const cm_type *type) {
    if (r->at[0] != '\'' || r->at[1] == '\'') expected_type(r, type);
    r->at++;
    uint32_t point = read_character(r);
    if (*r->at != '\'') expected(r, "a closing quote");
    r->at++;
    return (wj_wit_value){WJ_WIT_CHAR, .u = point};
}

typedef WJ_ARRAY(char) text_buffer;

static void append(reader *r, text_buffer *text, uint32_t point) {
    WJ_RESERVE(r->arena, *text, 4);
    text->count += wj_utf8_encode(point, text->items + text->count);
}

static bool accept_line_break(reader *r) {
    size_t size = *r->at == '\n' ? 1 : strncmp(r->at, "\r\n", 2) == 0 ? 2 : 0;
    r->at += size;
    return size;
}

/* Lines between triple quotes, each less the indentation of the closing ones. */
static void read_lines(reader *r, text_buffer *text) {
    r->at += strlen(TRIPLE_QUOTE);
    const char *closer = strstr(r->at, TRIPLE_QUOTE), *last_line = closer;
    while (last_line && last_line[-1] == ' ') last_line--;
    if (!accept_line_break(r)) expected(r, "a line break after " TRIPLE_QUOTE);
    if (!closer || last_line[-1] != '\n') expected(r, "lines, and then " TRIPLE_QUOTE " on one of its own");
    size_t indentation = (size_t)(closer - last_line);
    while (r->at < last_line) {
        if (strspn(r->at, " ") < indentation) expected(r, "a line that is indented as far as the closing quotes");
        for (r->at += indentation; !accept_line_break(r);) append(r, text, read_character(r));
        if (r->at < last_line) append(r, text, '\n');
    }
    r->at = closer + strlen(TRIPLE_QUOTE);
}

static wj_wit_value read_string(reader *r, const cm_type *type) {
    text_buffer text = {0};
    if (strncmp(r->at, TRIPLE_QUOTE, strlen(TRIPLE_QUOTE)) == 0) {
        read_lines(r, &text);
    } else {
        if (!accept(r, '"')) expected_type(r, type);
        while (*r->at != '"') append(r, &text, read_character(r));
        r->at++;
    }
    return (wj_wit_value){WJ_WIT_STRING, .count = text.count, .text = text.items};
}

/* ---- What holds other values. */

static wj_wit_value read_value(reader *r, const cm_type *type);

static wj_wit_value read_list(reader *r, const cm_type *type) {
    WJ_ARRAY(wj_wit_value) items = {0};
    if (!accept(r, '[')) expected_type(r, type);
    while (has_item(r, items.count, ']')) WJ_PUSH(r->arena, items, read_value(r, cm_part(type, 0)));
    if (type->kind == WJ_WIT_LIST) return (wj_wit_value){WJ_WIT_LIST, .count = items.count, .items = items.items};
    uint8_t *bytes = WJ_NEW(r->arena, uint8_t, items.count);
    for (uint32_t i = 0; i < items.count; i++) bytes[i] = (uint8_t)items.items[i].u;
    return (wj_wit_value){WJ_WIT_BYTES, .count = items.count, .bytes = bytes};
}

/* A record's field or a last argument that is an option may be left out. The cursor is after the closing bracket. */
static wj_wit_value complete_fields(reader *r, const cm_type *type, wj_wit_value *items) {
    for (uint32_t i = 0; i < type->count; i++) {
        if (items[i].kind == WJ_WIT_NONE && type->kind == WJ_WIT_RECORD && cm_part(type, i)->kind == WJ_WIT_OPTION)
            items[i].kind = WJ_WIT_OPTION;
        if (items[i].kind != WJ_WIT_NONE) continue;
        r->at--;
        if (type->kind == WJ_WIT_TUPLE) expected_type(r, cm_part(type, i));
        char what[sizeof "a value for " + CM_SHOWN_NAME];
        snprintf(what, sizeof what, "a value for %s", cm_show_name(type->members[i].name));
        expected(r, what);
    }
    return (wj_wit_value){type->kind, .count = type->count, .items = items};
}

/* A tuple, or the record of a function's parameters. */
static wj_wit_value read_in_order(reader *r, const cm_type *type) {
    wj_wit_value *items = WJ_NEW_ZEROED(r->arena, wj_wit_value, type->count);
    expect(r, '(');
    for (uint32_t i = 0; has_item(r, i, ')'); i++) {
        if (i == type->count) expected(r, "no more values");
        items[i] = read_value(r, cm_part(type, i));
    }
    return complete_fields(r, type, items);
}

static wj_wit_value read_record(reader *r, const cm_type *type) {
    wj_wit_value *items = WJ_NEW_ZEROED(r->arena, wj_wit_value, type->count);
    if (!accept(r, '{')) expected_type(r, type);
    bool is_empty = accept(r, ':');
    if (is_empty) expect(r, '}');
    for (uint32_t count = 0; !is_empty && has_item(r, count, '}'); count++) {
        uint32_t field = accept_label(r, type);
        if (field == WJ_NONE) expected(r, "one of the record's fields");
        if (items[field].kind != WJ_WIT_NONE) expected(r, "each field only once");
        expect(r, ':');
        items[field] = read_value(r, cm_part(type, field));
    }
    return complete_fields(r, type, items);
}

static wj_wit_value read_flags(reader *r, const cm_type *type) {
    uint64_t bits = 0;
    if (!accept(r, '{')) expected_type(r, type);
    while (has_item(r, bits != 0, '}')) {
        uint32_t flag = accept_label(r, type);
        if (flag == WJ_NONE) expected_type(r, type);
        bits |= 1ULL << flag;
    }
    return (wj_wit_value){WJ_WIT_FLAGS, .u = bits};
}

static bool is_option_or_result(const cm_type *type) {
    return type->kind == WJ_WIT_OPTION || type->kind == WJ_WIT_RESULT;
}

/* some(1) and ok(1) may be written as 1, where that is not ambiguous. */
static wj_wit_value read_case(reader *r, const cm_type *type) {
    uint32_t index = accept_label(r, type);
    bool is_bare = index == WJ_NONE;
    if (is_bare) index = type->kind == WJ_WIT_OPTION;
    const cm_type *inner = cm_part(type, index);
    if (is_bare && (!is_option_or_result(type) || !inner || is_option_or_result(inner))) expected_type(r, type);
    if (!inner) return (wj_wit_value){type->kind, .index = index};
    wj_wit_value *payload = WJ_NEW(r->arena, wj_wit_value, 1);
    if (!is_bare) expect(r, '(');
    *payload = read_value(r, inner);
    if (!is_bare) expect(r, ')');
    return (wj_wit_value){type->kind, .index = index, .payload = payload};
}

static wj_wit_value read_value(reader *r, const cm_type *type) {
    skip_space(r);
    switch (type->kind) {
    case WJ_WIT_BOOL:
        if (accept_word(r, "true")) return (wj_wit_value){WJ_WIT_BOOL, .u = 1};
        if (accept_word(r, "false")) return (wj_wit_value){WJ_WIT_BOOL, .u = 0};
        expected_type(r, type);
    case WJ_WIT_S8 ... WJ_WIT_U64: return read_integer(r, type);
    case WJ_WIT_F32:
    case WJ_WIT_F64: return read_float(r, type);
    case WJ_WIT_CHAR: return read_char(r, type);
    case WJ_WIT_STRING: return read_string(r, type);
    case WJ_WIT_BYTES:
    case WJ_WIT_LIST: return read_list(r, type);
    case WJ_WIT_RECORD: return read_record(r, type);
    case WJ_WIT_TUPLE: return read_in_order(r, type);
    case WJ_WIT_VARIANT ... WJ_WIT_RESULT: return read_case(r, type);
    case WJ_WIT_FLAGS: return read_flags(r, type);
    default: expected(r, "a handle, which cannot be written as text");
    }
}

static void read_arguments(void *data) {
    reader *r = data;
    *r->arguments = read_in_order(r, cm_part(r->func, CM_PARAMS));
    skip_space(r);
    if (*r->at) expected(r, "nothing after the arguments");
}

wj_error *wj_wave_read_arguments(wj_arena *arena, const char *text, const wj_wit_type *func, wj_wit_value *arguments) {
    reader r = {arena, text, text + strlen(text), func, arguments, NULL};
    if (wj_arena_run(arena, read_arguments, &r)) return NULL;
    return r.error ? r.error : wj_error_out_of_memory();
}
