/* The tokens of the text format and of scripts. */
#ifndef WJIT_WAT_LEXER_H
#define WJIT_WAT_LEXER_H

#include <wjit/wjit.h>

typedef enum wat_token_kind {
    WAT_END,
    WAT_OPEN,
    WAT_CLOSE,
    WAT_ATOM, /* a keyword, a number, or any other run of characters that is none of the below */
    WAT_ID,   /* $name or $"name" */
    WAT_STRING,
    WAT_ERROR,
} wat_token_kind;

/* The one annotation that has a meaning, and the custom section that it becomes. */
#define WAT_BRANCH_HINT "metadata.code.branch_hint"
#define WAT_HINT_PROBLEM(cause) "@" WAT_BRANCH_HINT " annotation: " cause

typedef enum wat_hint { WAT_NO_HINT, WAT_UNLIKELY, WAT_LIKELY } wat_hint;

typedef struct wat_token {
    wat_token_kind kind;
    uint32_t position, size;
    wat_hint hint; /* a branch hint that stands before the token */
    uint32_t hint_position;
    const char *problem; /* of a WAT_ERROR */
} wat_token;

typedef struct wat_lexer {
    const char *text;
    uint32_t position, end;
    bool only_2_0; /* refuse annotations and quoted identifiers */
} wat_lexer;

/* Skips space, comments and annotations, but notes a branch hint. Always moves on until WAT_END, past an error too. */
wat_token wat_lex(wat_lexer *lexer);

/* Writes the bytes that a lexed string stands for, which are fewer than `size`, and returns their number. */
uint32_t wat_unescape(const char *quoted, uint32_t size, char *bytes);

/* The value of a hexadecimal digit, or 16 for any other character. */
static inline uint32_t wat_digit_value(char character) {
    if (character >= '0' && character <= '9') return (uint32_t)(character - '0');
    uint32_t letter = (uint32_t)((character | 0x20) - 'a');
    return letter < 6 ? letter + 10 : 16;
}

#endif
