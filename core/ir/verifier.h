/* What the parts of the verifier share. Each part trusts what those before it have checked: verify.c the layout and
 * the graph, verify_types.c each instruction, and verify_homes.c the frame. */
#ifndef WJIT_CORE_IR_VERIFIER_H
#define WJIT_CORE_IR_VERIFIER_H

#include "core/ir/graph.h"
#include "core/ir/ir.h"

typedef struct wj_verifier {
    wj_arena arena;
    const wj_ir *ir;
    const wj_module_info *module; /* may be NULL */
    uint32_t *block_of;           /* by instruction */
    wj_lists predecessors;
    wj_dominance *dominance;
    wj_error *error;
} wj_verifier;

/* Ends the verification. `inst` may be WJ_NONE. */
__attribute__((noreturn, format(printf, 3, 4))) void wj_verifier_reject(wj_verifier *v, uint32_t inst,
                                                                        const char *format, ...);

void wj_verify_types(wj_verifier *v);
void wj_verify_homes(wj_verifier *v);

#endif
