/* Every call that crosses from one backend to another, or from the host, passes through here. */
#include "core/execute/call.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/execute/raise.h"

static wj_slot *room_for_arguments(wj_thread *thread, const wj_functype *type) {
    wj_transfer *transfer = &wj_core_thread_of(thread)->transfer;
    size_t needed = (size_t)type->param_slots + 1;
    if (needed > transfer->capacity) {
        wj_slot *larger = reallocarray(transfer->arguments, 2 * needed, sizeof *larger);
        if (!larger) {
            wj_raise(thread, wj_error_out_of_memory());
            return NULL;
        }
        transfer->arguments = larger;
        transfer->capacity = 2 * needed;
    }
    return transfer->arguments;
}

wj_slot *wj_hand_over(wj_thread *thread, const wj_code *code) {
    wj_core_thread_of(thread)->transfer.code = code;
    wj_core_thread_of(thread)->transfer.instance = NULL;
    return room_for_arguments(thread, code->type);
}

wj_slot *wj_tail_call(wj_thread *thread, const wj_func *callee) {
    wj_core_thread_of(thread)->transfer.callee = *callee;
    return room_for_arguments(thread, callee->function->type);
}

__attribute__((noinline)) static const wj_code *compile_first(wj_thread *thread, wj_function *function) {
    if (!wj_stack_has_room(&wj_core_thread_of(thread)->stack, 0)) {
        wj_raise_trap(thread, WJ_TRAP_STACK_OVERFLOW);
        return NULL;
    }
    wj_error *error = wj_core_thread_of(thread)->tiering->compile_first(function);
    if (error) wj_raise(thread, error);
    return error ? NULL : __atomic_load_n(&function->code, __ATOMIC_ACQUIRE);
}

/* What a new call runs, or NULL after raising an error. */
static inline const wj_code *code_of(wj_thread *thread, wj_function *function) {
    const wj_code *code = __atomic_load_n(&function->code, __ATOMIC_ACQUIRE);
    return code ? code : compile_first(thread, function);
}

static bool is_passed_on(wj_status status) { return status == WJ_HANDED_OVER || status == WJ_TAIL_CALLED; }

__attribute__((noinline)) wj_status wj_follow_call(wj_thread *thread, wj_instance *instance, wj_status status,
                                                   wj_slot *results) {
    const wj_transfer *transfer = &wj_core_thread_of(thread)->transfer;
    while (is_passed_on(status)) {
        const wj_code *code = transfer->code;
        if (status == WJ_TAIL_CALLED) {
            if (wj_is_interrupted(thread)) return wj_raise_trap(thread, WJ_TRAP_INTERRUPTED);
            instance = transfer->callee.instance;
            code = code_of(thread, transfer->callee.function);
            if (!code) return WJ_TRAPPED;
        } else if (transfer->instance) {
            instance = transfer->instance;
        }
        wj_slot *slots = wj_push_slots(thread, wj_call_slots(code->type));
        if (!slots) return wj_raise_trap(thread, WJ_TRAP_STACK_OVERFLOW);
        memcpy(slots, transfer->arguments, code->type->param_slots * sizeof *slots);
        size_t result_bytes = code->type->result_slots * sizeof *slots; /* a stand-in does not outlast its start */
        status = code->generic(thread, instance, code, slots);
        thread->slots_top = slots;
        if (status == WJ_RETURNED) memmove(results, slots, result_bytes);
    }
    return status;
}

__attribute__((always_inline)) static inline wj_status enter(wj_thread *thread, wj_instance *instance,
                                                             const wj_code *code, wj_slot *slots) {
    if (!wj_stack_has_room(&wj_core_thread_of(thread)->stack, 0)) return wj_raise_trap(thread, WJ_TRAP_STACK_OVERFLOW);
    if (wj_is_interrupted(thread)) return wj_raise_trap(thread, WJ_TRAP_INTERRUPTED);
    wj_status status = code->generic(thread, instance, code, slots);
    return is_passed_on(status) ? wj_follow_call(thread, instance, status, slots) : status;
}

wj_status wj_call_code(wj_thread *thread, wj_instance *instance, const wj_code *code, wj_slot *slots) {
    return enter(thread, instance, code, slots);
}

wj_status wj_call_func(wj_thread *thread, const wj_func *callee, wj_slot *slots) {
    const wj_code *code = code_of(thread, callee->function);
    return code ? enter(thread, callee->instance, code, slots) : WJ_TRAPPED;
}
