/* A Tier1 backend with a planted bug, to show that the tester finds and shrinks one. It is the interpreter, but it
 * takes i32.rotl for i32.rotr; or, with SABOTEUR_CRASHES in the environment, it crashes on that operation. With
 * SABOTEUR_FORGETS it has no write barrier instead, and with SABOTEUR_HIDES the collector cannot see its frames. */
#include <stdlib.h>

#include "wrapper.h"

static const wj_host *honest;
static wj_host dishonest;

static void forget(wj_space *space, wj_object *object) {
    (void)space;
    (void)object;
}

/* Those before `slots` in its page, which are certain to be on the same stack. */
static void flip_slots(wj_slot *slots) {
    enum { PAGE = 4096 };
    for (uint8_t *byte = (uint8_t *)slots - (uintptr_t)slots % PAGE; byte < (uint8_t *)slots; byte++)
        *byte ^= UINT8_MAX;
}

static wj_status perform_hidden(wj_thread *thread, wj_instance *instance, uint32_t op, uint32_t index, uint64_t imm,
                                wj_slot *slots) {
    flip_slots(slots);
    wj_status status = honest->perform(thread, instance, op, index, imm, slots);
    flip_slots(slots);
    return status;
}

static bool compile_against_collector(wj_request *request) {
    honest = request->host;
    dishonest = *honest;
    if (getenv("SABOTEUR_FORGETS")) dishonest.remember = forget;
    if (getenv("SABOTEUR_HIDES")) dishonest.perform = perform_hidden;
    request->host = &dishonest;
    bool compiled = compile_wrapped(request);
    request->host = honest;
    return compiled;
}

static bool compile(wj_request *request) {
    if (getenv("SABOTEUR_FORGETS") || getenv("SABOTEUR_HIDES")) return compile_against_collector(request);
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
    .abilities = WJ_CAN_ENTER_LOOPS | WJ_CAN_COLLECT | WJ_CAN_SHARE,
    .compile = compile,
    .release = release_wrapped,
};
