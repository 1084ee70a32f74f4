/* Reads the binary format's numbers, names and types, and reports what is wrong with a module.
 *
 * A reader is bounded by the file, not by the section or body that it is in: whoever reads one compares sizes
 * afterwards. That is how the reference decoder works, so the causes agree with the official test suite's.
 *
 * A failure records its error and abandons the reader's arena. */
#ifndef WJIT_WASM_READER_H
#define WJIT_WASM_READER_H

#include <stdarg.h>

#include <wjit/arena.h>
#include <wjit/wjit.h>

#include "core/ir/definition.h"
#include "frontends/wasm/exact.h"

typedef struct wj_reader {
    const uint8_t *at, *start, *end;
    const uint8_t *item; /* the entry or instruction being read, where errors are placed */
    uint32_t function;   /* whose body is being read, or WJ_NONE */
    bool only_2_0;
    const wj_definition *definition; /* for the forms of the types that it has so far */
    wj_arena *arena;
    wj_error *error;
    WJ_ARRAY(uint8_t) open_blocks; /* for wj_skip_expression: the opcode that began the current part of each */
} wj_reader;

/* Runs `work`, and returns the error that ended it, if any. */
wj_error *wj_reader_run(wj_reader *reader, void (*work)(void *data), void *data);

/* An error at the reader's item. */
__attribute__((format(printf, 3, 0))) wj_error *wj_reader_error(const wj_reader *reader, wj_error_kind kind,
                                                                const char *format, va_list arguments);

__attribute__((cold, noreturn, format(printf, 3, 4))) void wj_reader_fail(wj_reader *reader, wj_error_kind kind,
                                                                          const char *format, ...);

#define wj_malformed(reader, ...) wj_reader_fail(reader, WJ_ERROR_MALFORMED, __VA_ARGS__)

/* Fails if `count` of `what` is past its limit. */
void wj_check_limit(wj_reader *reader, uint64_t count, uint32_t limit, const char *what);

const uint8_t *wj_read_bytes(wj_reader *reader, size_t count);
uint64_t wj_read_unsigned(wj_reader *reader, int bits);
int64_t wj_read_signed(wj_reader *reader, int bits);

/* A count of bytes or entries, which the rest of the file could hold. */
uint32_t wj_read_length(wj_reader *reader, const char *what);

wj_name wj_read_name(wj_reader *reader);

/* The code of a type, or of a type's form, as it is written in one byte. */
uint8_t wj_read_type_code(wj_reader *reader);

/* The caller checks any index in these. A heap type comes as the nullable reference to it. */
wj_exact wj_read_value_type(wj_reader *reader);
wj_exact wj_read_reference_type(wj_reader *reader);
wj_exact wj_read_heap_type(wj_reader *reader);

/* (ref null INDEX) */
static inline wj_exact wj_defined_reference(const wj_definition *definition, uint32_t index) {
    uint8_t form = index < definition->type_count ? definition->types[index]->form : WJ_FORM_FUNC;
    return wj_exact_with_form(wj_exact_of_index(index), form);
}

/* The value type of WebAssembly 2.0 that a byte stands for, or WJ_VOID. */
static inline wj_type wj_type_of_code(uint8_t code) {
    static const wj_type types[256] = {[0x7f] = WJ_I32,  [0x7e] = WJ_I64,     [0x7d] = WJ_F32,      [0x7c] = WJ_F64,
                                       [0x7b] = WJ_V128, [0x70] = WJ_FUNCREF, [0x6f] = WJ_EXTERNREF};
    return types[code];
}

static inline uint8_t wj_read_byte(wj_reader *reader) {
    return reader->at < reader->end ? *reader->at++ : *wj_read_bytes(reader, 1);
}

static inline uint8_t wj_peek_byte(wj_reader *reader) {
    uint8_t byte = wj_read_byte(reader);
    reader->at--;
    return byte;
}

/* Where an index may stand instead, a type is a negative number of one byte. */
static inline bool wj_is_type_code_next(wj_reader *reader) { return (wj_peek_byte(reader) & 0xc0) == 0x40; }

static inline uint32_t wj_read_u32(wj_reader *reader) {
    if (reader->at < reader->end && *reader->at < 0x80) return *reader->at++;
    return (uint32_t)wj_read_unsigned(reader, 32);
}

#endif
