/* The table that makes this library a backend: "interp", or with PROBES "interp-probes". */
#include "translator.h"

static void translate(void *data) {
    translator *t = data;
    select_steps(t);
    t->request->code->data = assemble(t);
    t->request->code->generic = interp_enter;
}

static bool compile(wj_request *request) {
    translator t = {.request = request, .ir = request->ir};
    bool done = wj_arena_run(&t.arena, translate, &t);
    wj_arena_free(&t.arena);
    if (done) return true;
    return t.refusal ? request->host->decline(request, t.refusal) : request->host->postpone(request, "out of memory");
}

static void release(wj_code *code) { free(code->data); }

const wj_backend wjit_backend = {
    .size = sizeof(wj_backend),
    .abi_version = WJ_ABI_VERSION,
    .name = PROBES ? "interp-probes" : "interp",
    .version = WJIT_VERSION,
    .tiers = 1 << WJ_TIER0 | 1 << WJ_TIER1 | (PROBES ? 1 << WJ_TIER_INSTRUMENTED : 0),
    .abilities =
        WJ_CAN_COUNT_CALLS | WJ_CAN_COUNT_LOOPS | WJ_CAN_ENTER_LOOPS | WJ_CAN_DROP_IR | (PROBES ? WJ_CAN_PROFILE : 0),
    .compile = compile,
    .release = release,
};
