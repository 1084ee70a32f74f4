/* Splits text into tokens, one at a time and with no allocation. Comments may hold any bytes. */
#include "frontends/wat/lexer.h"

#include <string.h>

#include "frontends/wat/numbers.h"
#include "frontends/wat/source.h"

enum {
    END_OF_TEXT = -1,
    LONGEST_COMPARED_STRING = 256, /* bytes in the source: room for a hint's name with every character as an escape */
};

static int peek(const wat_lexer *lexer, uint32_t ahead) {
    return lexer->end - lexer->position > ahead ? (uint8_t)lexer->text[lexer->position + ahead] : END_OF_TEXT;
}

static bool at_pair(const wat_lexer *lexer, char first, char second) {
    return peek(lexer, 0) == first && peek(lexer, 1) == second;
}

static wat_token token_from(const wat_lexer *lexer, wat_token_kind kind, uint32_t start) {
    return (wat_token){.kind = kind, .position = start, .size = lexer->position - start};
}

static wat_token error_at(uint32_t position, const char *problem) {
    return (wat_token){.kind = WAT_ERROR, .position = position, .problem = problem};
}

static bool is_name_character(int character) {
    switch (character) {
    case '"':
    case '(':
    case ')':
    case ',':
    case ';':
    case '[':
    case ']':
    case '{':
    case '}': return false;
    default: return character > ' ' && character < 0x7f;
    }
}

/* ---- Strings. */

typedef struct escape {
    uint32_t size; /* in the source; 0 if it is no escape */
    uint32_t byte_count;
    char bytes[WAT_UTF8_LONGEST];
} escape;

static escape read_unicode_escape(const char *text, uint32_t size) {
    escape read = {0};
    uint32_t close = 3;
    while (close < size && (wat_digit_value(text[close]) < 16 || text[close] == '_')) close++;
    uint64_t value = 0;
    if (close == size || text[close] != '}') return read;
    if (wat_parse_digits((wj_name){text + 3, close - 3}, 16, &value) != WAT_NUMBER_OK) return read;
    if (value > UINT32_MAX || !wj_is_unicode_scalar((uint32_t)value)) return read;
    read.size = close + 1;
    read.byte_count = wj_utf8_encode((uint32_t)value, read.bytes);
    return read;
}

/* `text` starts with a backslash. */
static escape read_escape(const char *text, uint32_t size) {
    static const char letters[] = "tnr\"'\\", meanings[] = "\t\n\r\"'\\";
    if (size < 3) return (escape){0};
    uint32_t high = wat_digit_value(text[1]), low = wat_digit_value(text[2]);
    if (high < 16 && low < 16) return (escape){3, 1, {(char)(high << 4 | low)}};
    if (text[1] == 'u' && text[2] == '{') return read_unicode_escape(text, size);
    const char *letter = memchr(letters, text[1], sizeof letters - 1);
    return letter ? (escape){2, 1, {meanings[letter - letters]}} : (escape){0};
}

uint32_t wat_unescape(const char *quoted, uint32_t size, char *bytes) {
    uint32_t count = 0;
    for (uint32_t at = 1; at < size - 1;) {
        if (quoted[at] != '\\') {
            bytes[count++] = quoted[at++];
            continue;
        }
        escape read = read_escape(quoted + at, size - at);
        memcpy(bytes + count, read.bytes, read.byte_count);
        count += read.byte_count;
        at += read.size;
    }
    return count;
}

/* Passes one character or escape inside a string. Returns what is wrong with it, or NULL. */
static const char *pass_string_character(wat_lexer *lexer) {
    const char *text = lexer->text + lexer->position;
    uint32_t left = lexer->end - lexer->position, character = 0;
    uint32_t size = text[0] == '\\' ? read_escape(text, left).size : wj_utf8_decode(text, left, &character);
    lexer->position += size ? size : 1;
    if (text[0] == '\\') return size ? NULL : "illegal escape in a string";
    if (size == 0) return "malformed UTF-8 encoding";
    return character < ' ' || character == 0x7f ? "illegal control character in a string; write it as an escape" : NULL;
}

/* Goes on to the closing quote even after an error, so that a script's later commands are still found. */
static wat_token lex_string(wat_lexer *lexer) {
    uint32_t start = lexer->position++;
    wat_token first_error = {0};
    for (int next = peek(lexer, 0); next != '"'; next = peek(lexer, 0)) {
        if (next == END_OF_TEXT || next == '\n' || next == '\r') return error_at(start, "unclosed string");
        uint32_t position = lexer->position;
        const char *problem = pass_string_character(lexer);
        if (problem && !first_error.problem) first_error = error_at(position, problem);
    }
    lexer->position++;
    return first_error.problem ? first_error : token_from(lexer, WAT_STRING, start);
}

/* ---- Everything else. */

/* A run of name characters and strings with no space between them is one token. */
static wat_token lex_word(wat_lexer *lexer) {
    uint32_t start = lexer->position, strings = 0, others = 0;
    for (;;) {
        int next = peek(lexer, 0);
        if (is_name_character(next)) {
            lexer->position++;
            others++;
        } else if (next == '"') {
            wat_token string = lex_string(lexer);
            if (string.kind == WAT_ERROR) return string;
            strings++;
        } else {
            break;
        }
    }
    if (strings == 1 && others == 0) return token_from(lexer, WAT_STRING, start);
    if (lexer->text[start] != '$') return token_from(lexer, WAT_ATOM, start);
    if (strings == 1 && others == 1 && lexer->only_2_0)
        return error_at(start, "quoted identifiers are not part of WebAssembly 2.0");
    return token_from(lexer, strings == 0 || (strings == 1 && others == 1) ? WAT_ID : WAT_ATOM, start);
}

static wat_token lex_illegal_character(wat_lexer *lexer) {
    uint32_t start = lexer->position, character = 0;
    uint32_t size = wj_utf8_decode(lexer->text + start, lexer->end - start, &character);
    lexer->position += size ? size : 1;
    if (size == 0) return error_at(start, "malformed UTF-8 encoding");
    return error_at(start, size == 1 ? "illegal character"
                                     : "illegal character: only strings and comments may hold more than ASCII");
}

static bool pass_block_comment(wat_lexer *lexer) {
    uint32_t depth = 0;
    do {
        if (lexer->position == lexer->end) return false;
        bool opens = at_pair(lexer, '(', ';'), closes = at_pair(lexer, ';', ')');
        depth = depth + opens - closes;
        lexer->position += opens || closes ? 2 : 1;
    } while (depth > 0);
    return true;
}

static void pass_line_comment(wat_lexer *lexer) {
    while (peek(lexer, 0) != END_OF_TEXT && peek(lexer, 0) != '\n' && peek(lexer, 0) != '\r') lexer->position++;
}

/* The next token, to which an annotation's parentheses are like any others. */
static wat_token lex_plain(wat_lexer *lexer) {
    for (;;) {
        uint32_t start = lexer->position;
        int next = peek(lexer, 0);
        if (next == ' ' || next == '\n' || next == '\t' || next == '\r') {
            lexer->position++;
        } else if (is_name_character(next) || next == '"') {
            return lex_word(lexer);
        } else if (at_pair(lexer, ';', ';')) {
            pass_line_comment(lexer);
        } else if (at_pair(lexer, '(', ';')) {
            if (!pass_block_comment(lexer)) return error_at(start, "unclosed comment");
        } else if (next == END_OF_TEXT) {
            return token_from(lexer, WAT_END, start);
        } else if (next < ' ' || next >= 0x7f) {
            return lex_illegal_character(lexer);
        } else {
            lexer->position++;
            return token_from(lexer, next == '(' ? WAT_OPEN : next == ')' ? WAT_CLOSE : WAT_ATOM, start);
        }
    }
}

/* Whether a lexed string stands for UTF-8. Only runs of byte escapes can spoil it. */
static bool string_is_utf8(const char *quoted, uint32_t size) {
    char pending[2 * WAT_UTF8_LONGEST] = {0};
    uint32_t count = 0, character = 0;
    for (uint32_t at = 1; at < size - 1;) {
        escape read = quoted[at] == '\\' ? read_escape(quoted + at, size - at) : (escape){1, 1, {quoted[at]}};
        memcpy(pending + count, read.bytes, read.byte_count);
        count += read.byte_count;
        at += read.size;
        if (wj_utf8_decode(pending, count, &character) == count) count = 0;
        if (count >= WAT_UTF8_LONGEST) return false;
    }
    return count == 0;
}

/* At the @ of an annotation. Returns what is wrong with its name, or NULL. */
static const char *pass_annotation_name(wat_lexer *lexer) {
    lexer->position++;
    if (lexer->only_2_0) return "annotations are not part of WebAssembly 2.0";
    if (peek(lexer, 0) != '"') return is_name_character(peek(lexer, 0)) ? NULL : "empty annotation id";
    wat_token name = lex_string(lexer);
    if (name.kind == WAT_ERROR) return name.problem;
    if (name.size == 2) return "empty annotation id";
    return string_is_utf8(lexer->text + name.position, name.size) ? NULL : "malformed UTF-8 encoding";
}

/* Returns the closing parenthesis, or the first error. */
static wat_token pass_annotation(wat_lexer *lexer, uint32_t start) {
    const char *problem = pass_annotation_name(lexer);
    wat_token token = {0}, first_error = error_at(start, problem);
    for (uint32_t depth = 1; depth > 0;) {
        token = lex_plain(lexer);
        if (token.kind == WAT_END) return first_error.problem ? first_error : error_at(start, "unclosed annotation");
        if (token.kind == WAT_ERROR && !first_error.problem) first_error = token;
        depth = depth + (token.kind == WAT_OPEN) - (token.kind == WAT_CLOSE);
    }
    return first_error.problem ? first_error : token;
}

static bool is_string_of(const wat_lexer *lexer, wat_token token, const char *bytes, size_t size) {
    char unescaped[LONGEST_COMPARED_STRING];
    return token.kind == WAT_STRING && token.size <= sizeof unescaped &&
           wat_unescape(lexer->text + token.position, token.size, unescaped) == size &&
           memcmp(unescaped, bytes, size) == 0;
}

/* Reads again the annotation at `start`, which has been passed, and puts it in `noted` if it is a branch hint. Returns
 * what is wrong with it, or NULL. */
static const char *note_hint(wat_lexer lexer, uint32_t start, wat_token *noted) {
    const size_t size = strlen(WAT_BRANCH_HINT);
    lexer.position = start + strlen("(@");
    wat_token name = lex_plain(&lexer);
    bool is_bare_name = name.size == size && memcmp(lexer.text + name.position, WAT_BRANCH_HINT, size) == 0;
    if (!is_bare_name && !is_string_of(&lexer, name, WAT_BRANCH_HINT, size)) return NULL;
    if (noted->hint) return WAT_HINT_PROBLEM("duplicate annotation");
    wat_token value = lex_plain(&lexer);
    bool is_likely = is_string_of(&lexer, value, "\1", 1);
    if ((!is_likely && !is_string_of(&lexer, value, "\0", 1)) || lex_plain(&lexer).kind != WAT_CLOSE)
        return WAT_HINT_PROBLEM("invalid hint value; write \"\\00\" for unlikely, or \"\\01\" for likely");
    noted->hint = is_likely ? WAT_LIKELY : WAT_UNLIKELY;
    noted->hint_position = start;
    return NULL;
}

wat_token wat_lex(wat_lexer *lexer) {
    for (wat_token noted = {0};;) {
        wat_token token = lex_plain(lexer);
        if (token.kind != WAT_OPEN || peek(lexer, 0) != '@') {
            token.hint = noted.hint;
            token.hint_position = noted.hint_position;
            return token;
        }
        wat_token end = pass_annotation(lexer, token.position);
        if (end.kind == WAT_ERROR) return end;
        const char *problem = note_hint(*lexer, token.position, &noted);
        if (problem) return error_at(token.position, problem);
    }
}
