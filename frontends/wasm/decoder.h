/* What the readers of sections share. A module that is both malformed and invalid counts as malformed, so decoding goes
 * on past what is only invalid, and must not trust an index that it has found wrong. */
#ifndef WJIT_WASM_DECODER_H
#define WJIT_WASM_DECODER_H

#include "frontends/wasm/module.h"

typedef struct wj_decoder {
    wj_reader reader;
    wj_wasm_module *module;
    wj_definition *definition;
    wj_error *invalid; /* the first */
    uint32_t body_count, announced_data_count;
    WJ_ARRAY(wj_function_def) functions;
    WJ_ARRAY(const wj_functype *) signatures;
    WJ_ARRAY(bool) is_declared;
    WJ_ARRAY(wj_table_def) tables;
    WJ_ARRAY(wj_limits) memories;
    WJ_ARRAY(wj_global_def) globals;
    WJ_ARRAY(wj_const_term) terms;
    WJ_ARRAY(wj_v128) vectors;
    WJ_ARRAY(const wj_functype *) tags;
    WJ_ARRAY(const wj_exact_signature *) exact_functions, exact_tags;
    WJ_ARRAY(wj_exact) exact_globals, exact_tables;
    WJ_ARRAY(wj_exact) types; /* scratch: a signature, or a constant expression's stack */
} wj_decoder;

__attribute__((cold, format(printf, 2, 3))) void wj_note_invalid(wj_decoder *d, const char *format, ...);

/* Whether `index` is below `count`. If not, notes an unknown `what`. */
bool wj_check_index(wj_decoder *d, uint32_t index, uint32_t count, const char *what);

/* The length of a vector of `what`. */
uint32_t wj_read_count(wj_decoder *d, uint32_t limit, const char *what);

/* Returns the type, without its index if that is unknown. */
wj_exact wj_check_type(wj_decoder *d, wj_exact type);

wj_const_expr wj_read_constant(wj_decoder *d, wj_exact type);

/* A function's index, as the expression that refers to it. */
wj_const_expr wj_read_function_constant(wj_decoder *d);

void wj_read_type_section(wj_decoder *d);
void wj_read_element_section(wj_decoder *d);
void wj_read_data_section(wj_decoder *d);

#endif
