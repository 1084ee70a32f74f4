/* A Tier0 backend whose functions all return zeros at once. */
#include <string.h>

#include <wjit/backend.h>

static wj_status return_zeros(wj_thread *thread, wj_instance *instance, const wj_code *code, wj_slot *slots) {
    (void)thread;
    (void)instance;
    memset(slots, 0, code->type->result_count * sizeof *slots);
    return WJ_RETURNED;
}

static bool compile(wj_request *request) {
    request->code->generic = return_zeros;
    return true;
}

const wj_backend wjit_backend = {
    .size = sizeof(wj_backend),
    .abi_version = WJ_ABI_VERSION,
    .name = "idle",
    .version = WJIT_VERSION,
    .tiers = 1U << WJ_TIER0,
    .compile = compile,
};
