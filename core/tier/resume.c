/* A resumption is dressed as a hand-over to a variant whose parameters are all the homes. So the backend that leaves,
 * and the core's loop over hand-overs, need know nothing more. */
#include "core/tier/resume.h"

#include "core/execute/thread.h"

#define HOME(n)                                                                                                        \
    { WJ_NONE, WJ_NONE, n, WJ_I64 }
#define HOMES_4(n) HOME(n), HOME((n) + 1), HOME((n) + 2), HOME((n) + 3)
#define HOMES_16(n) HOMES_4(n), HOMES_4((n) + 4), HOMES_4((n) + 8), HOMES_4((n) + 12)
#define HOMES_64(n) HOMES_16(n), HOMES_16((n) + 16), HOMES_16((n) + 32), HOMES_16((n) + 48)
static const wj_live EVERY_HOME[WJ_MOST_RESUMED_HOMES] = {HOMES_64(0), HOMES_64(64), HOMES_64(128), HOMES_64(192)};

bool wj_can_resume_from(const wj_core_code *code) {
    return !code->variant && code->backend->abilities & WJ_CAN_RESUME &&
           wj_history_of(code->abi.function)->outline.can_resume;
}

bool wj_can_resume_in(const wj_core_code *code, const wj_backend *backend) {
    return wj_can_resume_from(code) && backend->abilities & (WJ_CAN_RESUME | WJ_CAN_ADD_ENTRIES);
}

bool wj_can_take_exits(const wj_core_code *code) {
    const uint32_t counts = WJ_CAN_COUNT_CALLS | WJ_CAN_COUNT_LOOPS;
    return code->abi.tier != WJ_TIER1 && (code->backend->abilities & counts) == counts && wj_can_resume_from(code);
}

static wj_status resume(wj_thread *thread, wj_instance *instance, const wj_code *stand_in, wj_slot *homes) {
    const wj_resumption *wanted = &wj_core_thread_of(thread)->resumption;
    const wj_core_code *target = wj_core_code_of(wanted->target);
    if (!target->loop_entry) return target->backend->resume(thread, instance, &target->abi, wanted->block, homes);
    homes[stand_in->type->param_count].i64 = wanted->block;
    return wj_native_resume(thread, instance, &target->abi, target->loop_entry, homes);
}

const wj_loop_exit *wj_resume_at(wj_thread *thread, const wj_core_code *target, uint32_t block) {
    wj_resumption *made = &wj_core_thread_of(thread)->resumption;
    wj_function *function = target->abi.function;
    uint32_t home_count = wj_history_of(function)->outline.home_count;
    made->type = (wj_functype){.results = function->type->results,
                               .param_count = home_count,
                               .result_count = function->type->result_count,
                               .param_slots = home_count + 1,
                               .result_slots = function->type->result_slots};
    made->code = (wj_code){.generic = resume, .function = function, .type = &made->type, .tier = target->abi.tier};
    made->exit = (wj_loop_exit){&made->code, EVERY_HOME};
    made->target = &target->abi;
    made->block = block;
    return &made->exit;
}
