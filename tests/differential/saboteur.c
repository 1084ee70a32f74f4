/* A Tier1 backend with a planted bug, to show that the tester finds and shrinks one. It is the interpreter, but it
 * takes i32.rotl for i32.rotr; or, with SABOTEUR_CRASHES in the environment, it crashes on that operation. */
#include <stdlib.h>

#include "wrapper.h"

static bool compile(wj_request *request) {
    for (uint32_t i = 0; i < request->ir->inst_count; i++) {
        /* No honest backend writes to the IR. */
        wj_inst *inst = (wj_inst *)&request->ir->insts[i];
        if (inst->op != WJ_OP_I32_ROTL) continue;
        if (getenv("SABOTEUR_CRASHES")) abort();
        inst->op = WJ_OP_I32_ROTR;
    }
    return compile_wrapped(request);
}

const wj_backend wjit_backend = {
    .size = sizeof(wj_backend),
    .abi_version = WJ_ABI_VERSION,
    .name = "saboteur",
    .version = WJIT_VERSION,
    .tiers = 1U << WJ_TIER1,
    .abilities = WJ_CAN_ENTER_LOOPS,
    .compile = compile,
    .release = release_wrapped,
};
