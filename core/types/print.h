/* Types as text, for messages and for the IR. */
#ifndef WJIT_CORE_TYPES_PRINT_H
#define WJIT_CORE_TYPES_PRINT_H

#include <stdio.h>

#include <wjit/wjit.h>

/* Such as "func", "eq" or "none". For a defined type it is that of its form. */
const char *wj_heap_type_name(wj_type type, wj_refinement refinement);

/* Writes "(i32, f64)". `refinements` may be NULL. */
void wj_print_types(FILE *out, const wj_type *types, const wj_refinement *refinements, uint32_t count);

/* Writes "(i32, f64) -> (i64)". */
void wj_print_signature(FILE *out, const wj_functype *type);

#endif
