/* The text format: turns text into binary for the one decoder. */
#ifndef WJIT_WAT_H
#define WJIT_WAT_H

#include <wjit/wjit.h>

struct wat_source;

/* Loads a module from text. An error, in syntax or in validation, gives PATH:LINE:COLUMN, the line and a caret. */
wj_error *wj_wat_load(wj_engine *engine, const void *text, size_t size, const char *path, wj_module **module);

/* Only translates, with the same errors of syntax. The caller frees `*binary`. */
wj_error *wj_wat_translate(const void *text, size_t size, const char *path, uint8_t **binary, size_t *binary_size);

/* Loads and validates the module that lies from `start` to `end` in a source, such as a script. An error has a bare
 * cause, and a position in the text as its wj_error_offset. */
wj_error *wj_wat_load_part(wj_engine *engine, struct wat_source *source, uint32_t start, uint32_t end,
                           wj_module **module);

/* Reads a whole number of type i32, i64, f32 or f64 as the text format writes it. */
bool wj_wat_parse_number(const char *text, size_t size, wj_type type, uint64_t *bits);

#endif
