/* A backend for the middle tier: the interpreter with probes, counting on top of a random profile. The profile depends
 * only on the function's number, so that a script fails again when it is run alone. */
#include "program.h"
#include "wrapper.h"

/* From nothing to absurd. Which of these are common differs from function to function. */
static uint64_t random_count(uint64_t *random, uint32_t most_bits) {
    uint64_t bits = next_random(random);
    return bits % 3 == 0 ? 0 : next_random(random) >> (63 - bits / 3 % most_bits);
}

/* A type or a table may be of any sort, or one past the module's last. */
static void scramble_types(wj_type_site *site, uint64_t *random, uint32_t most_bits, const wj_module_info *module) {
    site->others = random_count(random, most_bits) / 16;
    for (int i = 0; i < WJ_TYPE_SITE_CLASSES; i++) {
        site->types[i] = (uint32_t)(next_random(random) % (module->type_count + 2));
        site->tables[i] = (uint32_t)(next_random(random) % (module->constant_count + 2));
        site->counts[i] = random_count(random, most_bits);
    }
}

static void scramble(wj_profile *profile, uint64_t random, const wj_module_info *module) {
    uint32_t most_bits = next_random(&random) % 4 == 0 ? 64 : 20;
    profile->calls = random_count(&random, most_bits);
    for (uint32_t i = 0; i < profile->edge_count; i++) profile->edges[i] = random_count(&random, most_bits);
    for (uint32_t i = 0; i < profile->call_site_count; i++) {
        wj_call_site *site = &profile->call_sites[i];
        site->others = random_count(&random, most_bits) / 16;
        for (int target = 0; target < WJ_CALL_SITE_TARGETS; target++) {
            site->targets[target] = (uint32_t)(next_random(&random) % (module->function_count + 1));
            site->counts[target] = random_count(&random, most_bits);
        }
    }
    for (uint32_t i = 0; i < profile->type_site_count; i++)
        scramble_types(&profile->type_sites[i], &random, most_bits, module);
}

static bool compile(wj_request *request) {
    wj_profile *profile = request->code->profile;
    if (profile) scramble(profile, request->ir->function, request->module);
    return compile_wrapped(request);
}

const wj_backend wjit_backend = {
    .size = sizeof(wj_backend),
    .abi_version = WJ_ABI_VERSION,
    .name = "scrambler",
    .version = WJIT_VERSION,
    .tiers = 1U << WJ_TIER_INSTRUMENTED,
    .abilities =
        WJ_CAN_COUNT_CALLS | WJ_CAN_COUNT_LOOPS | WJ_CAN_PROFILE | WJ_CAN_ENTER_LOOPS | WJ_CAN_COLLECT | WJ_CAN_SHARE,
    .compile = compile,
    .release = release_wrapped,
};
