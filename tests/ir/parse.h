/* Reads the text form that wj_ir_print writes. docs/ir.md describes it. */
#ifndef WJIT_TESTS_IR_PARSE_H
#define WJIT_TESTS_IR_PARSE_H

#include "core/ir/ir.h"

/* Parses the function at `*at` within the terminated `text`, and moves `*at` to the line after it. The IR is for
 * wj_ir_free, owns its signature, and has not been verified. An error starts with its line in `text`. */
wj_error *wj_ir_parse(const char *text, const char **at, wj_ir **ir);

#endif
