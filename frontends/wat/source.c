/* Turns a file's bytes into UTF-8, and a position into a line with a caret under it. */
#include "frontends/wat/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/base/name.h"
#include "core/base/utf8.h"

enum {
    SHOWN_BEFORE = 80, /* bytes of a long line that are shown before the caret */
    SHOWN_AFTER = 60,  /* and from it on */
    LONGEST_ESCAPE = 12,
    SHOWN_PATH = 1024,
};

static bool is_continuation(char byte) { return (byte & 0xc0) == 0x80; }

/* ---- Encodings. */

static bool starts_with(const uint8_t *bytes, size_t size, const char *prefix, size_t prefix_size) {
    return size >= prefix_size && memcmp(bytes, prefix, prefix_size) == 0;
}

static uint32_t utf16_unit(const uint8_t *bytes, bool big_endian) {
    return (uint32_t)bytes[!big_endian] << 8 | bytes[big_endian];
}

/* Without a byte order mark, UTF-16 shows by the zero bytes of its first two characters. */
static bool is_utf16(const uint8_t *bytes, size_t size, bool big_endian) {
    if (size < 2) return false;
    uint32_t first = utf16_unit(bytes, big_endian);
    if (first == 0xfeff) return true;
    return size >= 4 && first != 0 && first < 0x80 && strchr("(; \t\r\n", (int)first) &&
           utf16_unit(bytes + 2, big_endian) < 0x80;
}

static const char *shown_path(const wat_source *source, char buffer[SHOWN_PATH]) {
    if (!source->path) return "<text>";
    return wj_text_escape(source->path, buffer, SHOWN_PATH);
}

static wj_error *refuse(const wat_source *source, wj_error_kind kind, const char *cause) {
    char path[SHOWN_PATH];
    return wj_error_new(kind, "%s: %s", shown_path(source, path), cause);
}

static wj_error *convert_utf16(wat_source *source, const uint8_t *bytes, size_t size, bool big_endian) {
    if (size % 2 != 0) return refuse(source, WJ_ERROR_MALFORMED, "the UTF-16 text ends in the middle of a character");
    char *text = malloc(size / 2 * 3 + 1);
    if (!text) return wj_error_out_of_memory();
    uint32_t length = 0;
    for (size_t at = 0; at < size; at += 2) {
        uint32_t character = utf16_unit(bytes + at, big_endian);
        uint32_t low = at + 2 < size ? utf16_unit(bytes + at + 2, big_endian) : 0;
        if ((character & 0xfc00) == 0xd800 && (low & 0xfc00) == 0xdc00) {
            character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
            at += 2;
        }
        /* A lone surrogate becomes invalid UTF-8, which the lexer reports with its place. */
        length += wj_utf8_encode(character, text + length);
    }
    source->text = source->converted = text;
    source->size = length;
    return NULL;
}

wj_error *wat_source_open(wat_source *source, const void *bytes, size_t size, const char *path) {
    *source = (wat_source){.path = path, .text = size ? bytes : "", .size = (uint32_t)size};
    if (size > WAT_SOURCE_LIMIT) return refuse(source, WJ_ERROR_RESOURCE, "the text is larger than the limit of 1 GiB");
    if (starts_with(bytes, size, "\xff\xfe\0\0", 4) || starts_with(bytes, size, "\0\0\xfe\xff", 4))
        return refuse(source, WJ_ERROR_MALFORMED, "the text is UTF-32; save it as UTF-8");
    bool big_endian = is_utf16(bytes, size, true);
    if (big_endian || is_utf16(bytes, size, false)) {
        wj_error *error = convert_utf16(source, bytes, size, big_endian);
        if (error) return error;
    }
    while (starts_with((const uint8_t *)source->text, source->size, "\xef\xbb\xbf", 3)) {
        source->text += 3;
        source->size -= 3;
    }
    return NULL;
}

void wat_source_close(wat_source *source) {
    free(source->converted);
    source->converted = NULL;
}

/* ---- Places. */

static bool is_line_break(char byte) { return byte == '\n' || byte == '\r'; }

uint32_t wat_source_line(wat_source *source, uint32_t position) {
    if (position < source->known_position)
        source->known_position = source->known_line_breaks = source->known_column = 0;
    for (uint32_t at = source->known_position; at < position; at++) {
        char byte = source->text[at];
        if (is_line_break(byte)) {
            source->known_line_breaks += !(byte == '\n' && at > 0 && source->text[at - 1] == '\r');
            source->known_column = 0;
        } else {
            source->known_column += !is_continuation(byte);
        }
    }
    source->known_position = position;
    return source->known_line_breaks + 1;
}

/* The columns that a terminal gives a character, or -1 for one that must not reach it. wcwidth would depend on the
 * host program's locale. */
static int display_width(uint32_t character) {
    static const struct {
        uint32_t first, last;
        int width;
    } ranges[] = {
        {0x00, 0x1f, -1},      {0x7f, 0xa0, -1},      {0x300, 0x36f, 0},    {0x483, 0x489, 0},    {0x591, 0x5bd, 0},
        {0x610, 0x61a, 0},     {0x61c, 0x61c, -1},    {0x64b, 0x65f, 0},    {0x941, 0x948, 0},    {0x94d, 0x94d, 0},
        {0xe31, 0xe31, 0},     {0xe34, 0xe3a, 0},     {0xe47, 0xe4e, 0},    {0x1100, 0x115f, 2},  {0x1160, 0x11ff, 0},
        {0x1ab0, 0x1aff, 0},   {0x1dc0, 0x1dff, 0},   {0x200b, 0x200f, -1}, {0x2028, 0x202e, -1}, {0x2060, 0x206f, -1},
        {0x20d0, 0x20ff, 0},   {0x3099, 0x309a, 0},   {0x2e80, 0xa4cf, 2},  {0xac00, 0xd7a3, 2},  {0xf900, 0xfaff, 2},
        {0xfe00, 0xfe0f, 0},   {0xfe30, 0xfe6f, 2},   {0xfeff, 0xfeff, -1}, {0xff00, 0xff60, 2},  {0xffe0, 0xffe6, 2},
        {0x1f300, 0x1faff, 2}, {0x20000, 0x3fffd, 2},
    };
    for (size_t i = 0; i < sizeof ranges / sizeof ranges[0]; i++)
        if (character >= ranges[i].first && character <= ranges[i].last) return ranges[i].width;
    return 1;
}

typedef struct excerpt {
    char line[(SHOWN_BEFORE + SHOWN_AFTER + 2 * WAT_UTF8_LONGEST) * LONGEST_ESCAPE];
    char indent[(SHOWN_BEFORE + 2 * WAT_UTF8_LONGEST) * LONGEST_ESCAPE];
    size_t line_size, indent_size;
} excerpt;

/* A tab is repeated in the indent, so that the caret lands right whatever a tab's width. */
static void show(excerpt *shown, const char *text, size_t size, size_t width, bool before_caret) {
    memcpy(shown->line + shown->line_size, text, size);
    shown->line_size += size;
    if (!before_caret) return;
    memset(shown->indent + shown->indent_size, text[0] == '\t' ? '\t' : ' ', width);
    shown->indent_size += width;
}

/* Returns the character's size in the source. */
static uint32_t show_character(excerpt *shown, const char *text, size_t size, bool before_caret) {
    uint32_t character = 0;
    uint32_t length = wj_utf8_decode(text, size, &character);
    int width = length == 0 ? -1 : character == '\t' ? 1 : display_width(character);
    if (width >= 0) {
        show(shown, text, length, (size_t)width, before_caret);
        return length;
    }
    char escape[LONGEST_ESCAPE];
    size_t written = (size_t)snprintf(escape, sizeof escape, length > 1 ? "\\u{%x}" : "\\%02x", character);
    show(shown, escape, written, written, before_caret);
    return length ? length : 1;
}

static void show_line(excerpt *shown, const wat_source *source, uint32_t position) {
    const char *text = source->text;
    uint32_t at = position;
    while (at > 0 && position - at < SHOWN_BEFORE && !is_line_break(text[at - 1])) at--;
    if (at > 0 && !is_line_break(text[at - 1])) {
        show(shown, "...", 3, 3, true);
        while (at < position && is_continuation(text[at])) at++;
    }
    while (at < source->size && !is_line_break(text[at]) && at < position + SHOWN_AFTER)
        at += show_character(shown, text + at, source->size - at, at < position);
    if (at < source->size && !is_line_break(text[at])) show(shown, "...", 3, 3, false);
}

wj_error *wat_source_explain(wat_source *source, wj_error *error) {
    char path[SHOWN_PATH];
    uint32_t position = wj_error_offset(error);
    if (position > source->size)
        return wj_error_reword(error, "%s: %s", shown_path(source, path), wj_error_message(error));
    /* The end of the text is shown at the end of its last line. */
    if (position == source->size)
        while (position > 0 && is_line_break(source->text[position - 1])) position--;
    uint32_t line = wat_source_line(source, position);
    excerpt shown = {0};
    show_line(&shown, source, position);
    return wj_error_reword(error, "%s:%u:%u: %s\n%s\n%s^", shown_path(source, path), line, source->known_column + 1,
                           wj_error_message(error), shown.line, shown.indent);
}
