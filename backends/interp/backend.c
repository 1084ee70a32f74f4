/* The table that makes this library a backend: "interp", or with PROBES "interp-probes". */
#include "translator.h"

static void bind(const wj_request *request, binding *made) {
    wj_code *code = request->code;
    made->format = ROUTINE_FORMAT;
    made->call_counter = request->flags & WJ_REQUEST_COUNT_CALLS ? &code->counters->calls : NULL;
    made->loop_counter = request->flags & WJ_REQUEST_COUNT_LOOPS ? &code->counters->loops : NULL;
    made->profile = request->flags & WJ_REQUEST_PROBES ? code->profile : NULL;
    made->code = code;
    made->host = request->host;
    made->flags = request->flags;
    code->data = made;
    code->generic = interp_enter;
}

static void translate(void *data) {
    translator *t = data;
    select_steps(t);
    bind(t->request, assemble(t));
}

static bool compile(wj_request *request) {
    translator t = {.request = request, .ir = request->ir};
    bool done = wj_arena_run(&t.arena, translate, &t);
    wj_arena_free(&t.arena);
    if (done) return true;
    return t.refusal ? request->host->decline(request, t.refusal) : request->host->postpone(request, "out of memory");
}

/* Runs what either interpreter translated, if that was built from the same sources. */
static bool adopt(wj_request *request, const wj_backend *maker, const wj_code *earlier) {
    bool is_kin = strcmp(maker->name, "interp") == 0 || strcmp(maker->name, "interp-probes") == 0;
    const binding *model = earlier->data;
    binding *made = is_kin && model->format == ROUTINE_FORMAT ? malloc(sizeof *made) : NULL;
    if (!made) return false;
    *made = *model;
    bind(request, made);
    return true;
}

static void release(wj_code *code) { free(code->data); }

const wj_backend wjit_backend = {
    .size = sizeof(wj_backend),
    .abi_version = WJ_ABI_VERSION,
    .name = PROBES ? "interp-probes" : "interp",
    .version = WJIT_VERSION,
    .tiers = 1 << WJ_TIER0 | 1 << WJ_TIER1 | (PROBES ? 1 << WJ_TIER_INSTRUMENTED : 0),
    .abilities = WJ_CAN_COUNT_CALLS | WJ_CAN_COUNT_LOOPS | WJ_CAN_ENTER_LOOPS | WJ_CAN_DROP_IR | WJ_CAN_RESUME |
                 WJ_CAN_COLLECT | WJ_CAN_SHARE | WJ_CAN_BE_SAMPLED | (PROBES ? WJ_CAN_PROFILE : 0),
    .compile = compile,
    .release = release,
    .resume = interp_take_over,
    .adopt = adopt,
};
