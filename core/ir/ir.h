/* What the rest of the core does with finished IR. Every function here may run on any thread. */
#ifndef WJIT_CORE_IR_H
#define WJIT_CORE_IR_H

#include <wjit/backend.h>
#include <wjit/wjit.h>

/* Frees IR that the builder, the parser or wj_ir_loop_variant made. */
void wj_ir_free(wj_ir *ir);

/* Checks every rule of wjit/ir.h. Without a module it skips what only a module can tell, and without homes, those. */
wj_error *wj_ir_verify(const wj_ir *ir, const wj_module_info *module);

/* The text form, for the caller to free; NULL without memory. */
char *wj_ir_print(const wj_ir *ir);

/* Builds the variant of `ir` that starts at loop header `header`, and takes the header's live values and the frame's
 * slots as its arguments. `ir` may itself be a variant. Constants are not passed, and sites keep their numbers.
 * `*live` lists the arguments, and goes with the variant; so does the variant's type, whose id is WJ_NONE. */
wj_error *wj_ir_loop_variant(const wj_ir *ir, uint32_t header, wj_ir **variant, const wj_live **live);

#endif
