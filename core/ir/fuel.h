/* Makes a function pay for its work out of a global. What it adds is ordinary IR, so every backend counts alike. */
#ifndef WJIT_CORE_IR_FUEL_H
#define WJIT_CORE_IR_FUEL_H

#include "core/ir/ir.h"

/* Replaces `*ir`, which must be a function's own, `global` is a mutable i64; a charge that takes it below
 * zero traps. A small leaf stays as it is, unless it `is_public`. After an error `*ir` is NULL. */
wj_error *wj_ir_add_fuel(wj_ir **ir, uint32_t global, bool is_public);

#endif
