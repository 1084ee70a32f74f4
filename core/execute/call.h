/* Calls by the generic convention, and the traps that end them. All of it runs on the guest's thread and stack. */
#ifndef WJIT_CORE_CALL_H
#define WJIT_CORE_CALL_H

#include "core/objects/store.h"

/* The slots that hold a call's arguments, and then its results. */
static inline uint32_t wj_call_slots(const wj_functype *type) {
    return type->param_slots > type->result_slots ? type->param_slots : type->result_slots;
}

/* These are wj_host's call, call_code, perform, trap, hand_over and tail_call. */
wj_status wj_call_func(wj_thread *thread, const wj_func *callee, wj_slot *slots);
wj_status wj_call_code(wj_thread *thread, wj_instance *instance, const wj_code *code, wj_slot *slots);
wj_status wj_perform(wj_thread *thread, wj_instance *instance, uint32_t op, uint32_t index, uint64_t imm,
                     wj_slot *slots);
wj_status wj_raise_trap(wj_thread *thread, wj_trap cause);
wj_slot *wj_hand_over(wj_thread *thread, const wj_code *code);
wj_slot *wj_tail_call(wj_thread *thread, const wj_func *callee);

/* Ends the guest's call with `error`, and gives a trap its backtrace if it has none. Returns WJ_TRAPPED. */
wj_status wj_raise(wj_thread *thread, wj_error *error);

/* The error behind a WJ_TRAPPED that has reached the host. */
wj_error *wj_take_raised(wj_store *store);

/* A counter that runs out can only be answered with code. This raises `error`, and gives an exit whose code takes no
 * arguments and fails at once, to stand in for `code`. */
const wj_loop_exit *wj_failing_exit(wj_thread *thread, const wj_code *code, wj_error *error);

#endif
