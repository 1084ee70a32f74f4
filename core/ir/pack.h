/* Finished IR is one block of memory, so that it is cheap to keep and to free. */
#ifndef WJIT_CORE_IR_PACK_H
#define WJIT_CORE_IR_PACK_H

#include "core/ir/ir.h"

/* Copies `parts` and its arrays into one block, for wj_ir_free. The signature is copied only with `own_type`. Unless
 * `extra` is NULL, it is pointed at `extra_size` further bytes in the block. Returns NULL without memory. */
wj_ir *wj_ir_pack(const wj_ir *parts, bool own_type, size_t extra_size, void **extra);

/* A signature that belongs to no engine. It points to the two lists. */
wj_functype wj_ir_signature(const wj_type *params, uint32_t param_count, const wj_type *results, uint32_t result_count);

#endif
