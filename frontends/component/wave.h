/* WAVE, the text of values that Wasmtime's --invoke takes: 42, "text", [1, 2], {x: 1, y: none}, ok((true, 'c')). */
#ifndef WJIT_COMPONENT_WAVE_H
#define WJIT_COMPONENT_WAVE_H

#include <stdio.h>

#include <wjit/arena.h>
#include <wjit/component.h>

/* Reads a function's arguments, in their parentheses, as a record in the arena. An error is WJ_ERROR_USAGE, and quotes
 * the text at fault. */
wj_error *wj_wave_read_arguments(wj_arena *arena, const char *text, const wj_wit_type *func, wj_wit_value *arguments);

/* The text is safe to print. WAVE has no handles, so one is written as <file>. */
void wj_wave_write(FILE *stream, const wj_wit_type *type, const wj_wit_value *value);

/* Whether a case with this name needs a % before it. */
bool wj_wave_is_keyword(wj_name word);

#endif
