/* A cursor over tokens, for the module parser and the script runner.
 *
 * Whatever fails sets `error`, with a bare cause and a position in the text as its wj_error_offset, and abandons the
 * arena. So all of this runs inside wj_arena_run, and a run that fails with no error ran out of memory. */
#ifndef WJIT_WAT_READER_H
#define WJIT_WAT_READER_H

#include <wjit/arena.h>

#include "frontends/wasm/exact.h"
#include "frontends/wat/lexer.h"

typedef struct wat_reader {
    wj_arena arena;
    wj_error *error;
    wat_lexer lexer;
    wat_token token, next; /* the current token, and the one after it */
    bool checks_hints;     /* passing a branch hint that stands before no branch is an error */
} wat_reader;

/* How a v128 or a number is cut into lanes. */
typedef struct wat_shape {
    const char *name;
    uint32_t lane_bytes;
    bool is_float;
} wat_shape;

enum { WAT_SHOWN_NAME = 80 }; /* bytes of a name or a token that a message quotes */

#define WAT_COMPONENT_ADVICE                                                                                           \
    "wjit reads a component only in the binary format; convert this text with `wasm-tools parse` or `jco parse`"

/* Puts the cursor on the first token from `position`. */
void wat_seek(wat_reader *reader, uint32_t position);
void wat_advance(wat_reader *reader);

__attribute__((noreturn, format(printf, 4, 5))) void wat_fail(wat_reader *reader, wj_error_kind kind, uint32_t position,
                                                              const char *format, ...);
/* At the current token. If that is a keyword of a later proposal, the proposal is named instead. */
__attribute__((noreturn)) void wat_fail_expected(wat_reader *reader, const char *expected);
/* Unsupported; or malformed, where only WebAssembly 2.0 is allowed. */
__attribute__((noreturn)) void wat_fail_proposal(wat_reader *reader, uint32_t position, const char *proposal);
/* Fails if only WebAssembly 2.0 is allowed, since the current token belongs to a later feature. */
void wat_require_3_0(wat_reader *reader, const char *feature);
/* Fails if the current token is a keyword of a later proposal, or a parenthesis before one. */
void wat_refuse_proposals(wat_reader *reader);

static inline wj_name wat_text(const wat_reader *reader, wat_token token) {
    return (wj_name){reader->lexer.text + token.position, token.size};
}

static inline bool wat_name_is(wj_name name, const char *word) {
    return name.size == strlen(word) && memcmp(name.bytes, word, name.size) == 0;
}

static inline bool wat_at(const wat_reader *reader, const char *keyword) {
    return reader->token.kind == WAT_ATOM && wat_name_is(wat_text(reader, reader->token), keyword);
}

/* A form is a parenthesis and a keyword. */
static inline bool wat_at_form(const wat_reader *reader, const char *keyword) {
    return reader->token.kind == WAT_OPEN && wat_name_is(wat_text(reader, reader->next), keyword);
}

/* These pass over what they name, if the cursor is at it. */
bool wat_accept(wat_reader *reader, const char *keyword);
bool wat_accept_form(wat_reader *reader, const char *keyword);
/* The name without its $, or an empty one. */
wj_name wat_accept_id(wat_reader *reader);

/* These fail if the cursor is at anything else. */
void wat_expect_form(wat_reader *reader, const char *keyword);
void wat_expect_close(wat_reader *reader);
/* The bytes of one string, which must be UTF-8. */
wj_name wat_read_name(wat_reader *reader);
/* The bytes of any number of strings, joined. */
wj_name wat_read_strings(wat_reader *reader);
/* An unsigned number, after the first `skipped` characters of the token. */
uint64_t wat_read_unsigned(wat_reader *reader, uint32_t skipped, uint64_t largest, const char *what);
/* The bits of one number or lane. */
uint64_t wat_read_lane(wat_reader *reader, wat_shape shape);
/* The i8x16 or the like after v128.const. */
wat_shape wat_read_shape(wat_reader *reader);
/* The func, extern or the like after ref.null, as the nullable reference to it. */
wj_exact wat_read_heap_type(wat_reader *reader);

/* The one lane of an i32, i64, f32 or f64. */
static inline wat_shape wat_scalar_shape(wj_type type) {
    return (wat_shape){wj_type_name(type), type == WJ_I32 || type == WJ_F32 ? 4 : 8, type == WJ_F32 || type == WJ_F64};
}

/* Passes the rest of a form that was opened at `start`, and its closing parenthesis. */
void wat_skip_form(wat_reader *reader, uint32_t start);

#endif
