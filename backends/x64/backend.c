/* x64.so: the optimizer, with lowering and emitting for x86-64. `run` calls every stage. */
#include <cpuid.h>

#include "optimizer/passes/passes.h"
#include "x64/machine.h"

/* Written once, as the library loads. Asking the processor is slow under a hypervisor. */
static cpu_features processor;
static bool is_v2;

static bool system_saves_avx_state(void) {
    enum { SSE_AND_AVX_STATE = 6 };
    uint32_t enabled = 0;
    __asm__("xgetbv" : "=a"(enabled) : "c"(0) : "edx");
    return (enabled & SSE_AND_AVX_STATE) == SSE_AND_AVX_STATE;
}

static bool has_all(uint32_t bits, uint32_t wanted) { return (bits & wanted) == wanted; }

__attribute__((constructor)) static void examine_processor(void) {
    uint32_t a = 0;
    uint32_t b = 0;
    uint32_t c = 0;
    uint32_t d = 0;
    __cpuid(1, a, b, c, d);
    is_v2 = has_all(c, bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT);
    if (!has_all(c, bit_AVX | bit_OSXSAVE) || !system_saves_avx_state()) return;
    processor.fma = has_all(c, bit_FMA);
    __cpuid_count(7, 0, a, b, c, d);
    processor.avx = has_all(b, bit_AVX2);
    bool has_bmi = has_all(b, bit_BMI | bit_BMI2);
    __cpuid(0x80000001, a, b, c, d);
    processor.bmi = has_bmi && has_all(c, bit_LZCNT);
}

#define PROFILE_USES "spills|layout|inlining|devirtualization|pruning|lengths"
static const char IGNORE_PROFILE[] = "x64.ignore-profile=" PROFILE_USES;

static const char *const options[] = {"x64.cpu=v2", "x64.registers=few", IGNORE_PROFILE, "x64.skip", NULL};

/* The position of an option's value in a list of words, counting from 1; or 0 if it is not set. */
static int read_option(compiler *c, const char *name, const char *words) {
    const char *given = c->request->host->option(c->request, name);
    if (!given) return 0;
    int position = 1;
    for (const char *word = words; *word; position++) {
        size_t size = strcspn(word, "|");
        if (strlen(given) == size && strncmp(word, given, size) == 0) return position;
        word += size + (word[size] == '|');
    }
    return 0;
}

static void run(void *data) {
    compiler *c = data;
    if (!is_v2) compiler_decline(c, "this processor is older than x86-64-v2");
    cpu_features cpu = read_option(c, "x64.cpu", "v2") ? (cpu_features){.fma = processor.fma} : processor;
    const target_info *registers = describe_target(read_option(c, "x64.registers", "few"), keeps_frame_pointer(c));
    c->ignored = read_option(c, "x64.ignore-profile", PROFILE_USES);
    c->skipped = c->request->host->option(c->request, "x64.skip");
    c->is_thorough = !(c->request->flags & WJ_REQUEST_QUICK);

    graph *g = optimize(c);
    machine *m = lower(g, registers, cpu);
    weigh_machine(m, g, USE_SPILLS);
    allocate_registers(m);
    if (c->request->flags & WJ_REQUEST_VERIFY) check_allocation(m);
    weigh_machine(m, g, USE_LAYOUT);
    c->has_declined = !emit(m, cpu);
}

static bool compile(wj_request *request) {
    wj_arena arena = {0};
    compiler c = {.arena = &arena, .request = request, .module = request->module};
    bool finished = wj_arena_run(&arena, run, &c);
    wj_arena_free(&arena);
    if (!finished && !c.has_declined) return request->host->postpone(request, "out of memory");
    return !c.has_declined;
}

const wj_backend wjit_backend = {
    .size = sizeof(wj_backend),
    .abi_version = WJ_ABI_VERSION,
    .name = "x64",
    .version = WJIT_VERSION,
    .tiers = 1 << WJ_TIER0 | 1 << WJ_TIER1,
    .abilities = WJ_CAN_ENTER_LOOPS | WJ_CAN_DROP_IR | WJ_CAN_ADD_ENTRIES | WJ_CAN_COLLECT | WJ_CAN_SHARE |
                 WJ_CAN_BE_CACHED | WJ_CAN_BE_SAMPLED,
    .compile = compile,
    .options = options,
    .dump = dump_machine_code,
};
