/* Calls by the generic convention. All of it runs on the guest's thread and stack. */
#ifndef WJIT_CORE_CALL_H
#define WJIT_CORE_CALL_H

#include "core/execute/thread.h"

/* The slots that hold a call's arguments, and then its results. */
static inline uint32_t wj_call_slots(const wj_functype *type) {
    return type->param_slots > type->result_slots ? type->param_slots : type->result_slots;
}

/* These are wj_host's call, call_code, perform, hand_over and tail_call. */
wj_status wj_call_func(wj_thread *thread, const wj_func *callee, wj_slot *slots);
wj_status wj_call_code(wj_thread *thread, wj_instance *instance, const wj_code *code, wj_slot *slots);
wj_status wj_perform(wj_thread *thread, wj_instance *instance, uint32_t op, uint32_t index, uint64_t imm,
                     wj_slot *slots);
wj_slot *wj_hand_over(wj_thread *thread, const wj_code *code);
wj_slot *wj_tail_call(wj_thread *thread, const wj_func *callee);

/* Runs in turn, in constant stack, each code that takes over a call by a hand-over or a tail call. */
wj_status wj_follow_call(wj_thread *thread, wj_instance *instance, wj_status status, wj_slot *results);

#endif
