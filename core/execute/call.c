/* Every call that crosses from one backend to another, or from the host, passes through here. */
#include "core/execute/call.h"

#include <stdlib.h>

#include "core/base/error.h"
#include "core/engine/engine.h"
#include "core/objects/value.h"
#include "core/tier/policy.h"

wj_status wj_raise(wj_thread *thread, wj_error *error) {
    wj_store *store = wj_store_of(thread);
    if (wj_error_get_kind(error) == WJ_ERROR_TRAP && wj_error_trace(error)->count == 0) {
        wj_trace_clear(&store->trace);
        wj_trace_add_frames(&store->trace, thread->frame);
        wj_trace_attach(&store->trace, error);
    }
    wj_error_free(store->error);
    store->error = error;
    return WJ_TRAPPED;
}

wj_status wj_raise_trap(wj_thread *thread, wj_trap cause) {
    if (cause == WJ_TRAP_INTERRUPTED) cause = wj_interrupt_cause(thread);
    return wj_raise(thread, wj_error_of_trap(cause));
}

wj_error *wj_take_raised(wj_store *store) {
    wj_error *error = store->error;
    store->error = NULL;
    return error ? error : wj_error_new(WJ_ERROR_PLUGIN, "a backend ended a call without raising a trap");
}

static wj_status fail_at_once(wj_thread *thread, wj_instance *instance, const wj_code *code, wj_slot *slots) {
    (void)thread;
    (void)instance;
    (void)code;
    (void)slots;
    return WJ_TRAPPED;
}

const wj_loop_exit *wj_failing_exit(wj_thread *thread, const wj_code *code, wj_error *error) {
    wj_store *store = wj_store_of(thread);
    wj_raise(thread, error);
    store->failing_type = *code->type;
    store->failing_type.param_count = store->failing_type.param_slots = 0;
    store->failing_code = (wj_code){.generic = fail_at_once, .function = code->function, .type = &store->failing_type};
    store->failing_exit = (wj_loop_exit){.code = &store->failing_code};
    return &store->failing_exit;
}

static wj_slot *room_for_arguments(wj_store *store, const wj_functype *type) {
    size_t needed = (size_t)type->param_slots + 1;
    if (needed > store->next_capacity) {
        wj_slot *larger = reallocarray(store->next_arguments, 2 * needed, sizeof *larger);
        if (!larger) {
            wj_raise(&store->thread, wj_error_out_of_memory());
            return NULL;
        }
        store->next_arguments = larger;
        store->next_capacity = 2 * needed;
    }
    return store->next_arguments;
}

wj_slot *wj_hand_over(wj_thread *thread, const wj_code *code) {
    wj_store_of(thread)->next_code = code;
    return room_for_arguments(wj_store_of(thread), code->type);
}

wj_slot *wj_tail_call(wj_thread *thread, const wj_func *callee) {
    wj_store_of(thread)->next_callee = *callee;
    return room_for_arguments(wj_store_of(thread), callee->function->type);
}

__attribute__((noinline)) static const wj_code *compile_first(wj_thread *thread, wj_function *function) {
    if (!wj_stack_has_room(&wj_store_of(thread)->stack, 0)) {
        wj_raise_trap(thread, WJ_TRAP_STACK_OVERFLOW);
        return NULL;
    }
    wj_error *error = wj_policy_first_call(function);
    if (error) wj_raise(thread, error);
    return error ? NULL : __atomic_load_n(&function->code, __ATOMIC_ACQUIRE);
}

/* What a new call runs, or NULL after raising an error. */
static inline const wj_code *code_of(wj_thread *thread, wj_function *function) {
    const wj_code *code = __atomic_load_n(&function->code, __ATOMIC_ACQUIRE);
    return code ? code : compile_first(thread, function);
}

static bool is_passed_on(wj_status status) { return status == WJ_HANDED_OVER || status == WJ_TAIL_CALLED; }

/* Runs in turn, in constant stack, each code that takes over a call by a hand-over or a tail call. */
__attribute__((noinline)) static wj_status follow_call(wj_thread *thread, wj_instance *instance, wj_status status,
                                                       wj_slot *results) {
    wj_store *store = wj_store_of(thread);
    while (is_passed_on(status)) {
        const wj_code *code = store->next_code;
        if (status == WJ_TAIL_CALLED) {
            if (wj_is_interrupted(thread)) return wj_raise_trap(thread, WJ_TRAP_INTERRUPTED);
            instance = store->next_callee.instance;
            code = code_of(thread, store->next_callee.function);
            if (!code) return WJ_TRAPPED;
        }
        wj_slot *slots = wj_push_slots(thread, wj_call_slots(code->type));
        if (!slots) return wj_raise_trap(thread, WJ_TRAP_STACK_OVERFLOW);
        memcpy(slots, store->next_arguments, code->type->param_slots * sizeof *slots);
        status = code->generic(thread, instance, code, slots);
        thread->slots_top = slots;
        if (status == WJ_RETURNED) memmove(results, slots, code->type->result_slots * sizeof *slots);
    }
    return status;
}

wj_status wj_call_code(wj_thread *thread, wj_instance *instance, const wj_code *code, wj_slot *slots) {
    if (!wj_stack_has_room(&wj_store_of(thread)->stack, 0)) return wj_raise_trap(thread, WJ_TRAP_STACK_OVERFLOW);
    if (wj_is_interrupted(thread)) return wj_raise_trap(thread, WJ_TRAP_INTERRUPTED);
    wj_status status = code->generic(thread, instance, code, slots);
    return is_passed_on(status) ? follow_call(thread, instance, status, slots) : status;
}

wj_status wj_call_func(wj_thread *thread, const wj_func *callee, wj_slot *slots) {
    const wj_code *code = code_of(thread, callee->function);
    return code ? wj_call_code(thread, callee->instance, code, slots) : WJ_TRAPPED;
}

const wj_functype *wj_func_type(const wj_func *func) { return func->function->type; }

static wj_error *pass_arguments(const wj_store *store, const wj_functype *type, const wj_val *args, wj_slot *slots) {
    for (uint32_t i = 0; i < type->param_count; i++) {
        wj_type wanted = type->params[i];
        if (wanted == WJ_I32 && args[i].type == WJ_I32) { /* by far the commonest */
            slots++->i64 = (uint32_t)args[i].i32;
            continue;
        }
        if (!wj_value_fits(store, &args[i], wanted, wj_refinement_at(type, i)))
            return wj_check_arguments(store, type, args);
        wj_value_to_slots(&args[i], slots);
        slots += wj_type_slots(wanted);
    }
    return NULL;
}

static void take_results(const wj_functype *type, const wj_slot *slots, wj_val *results) {
    for (uint32_t i = 0; i < type->result_count; i++) {
        wj_type result = type->results[i];
        wj_value_from_slots(&results[i], result, slots);
        slots += wj_type_slots(result);
    }
}

wj_error *wj_call(const wj_func *func, const wj_val *args, size_t arg_count, wj_val *results, size_t result_count) {
    if (!func) return wj_error_new(WJ_ERROR_USAGE, "the function to call is NULL");
    const wj_functype *type = func->function->type;
    if (arg_count != type->param_count || result_count != type->result_count)
        return wj_error_new(WJ_ERROR_USAGE, "the function has %u parameters and %u results, not %zu and %zu",
                            type->param_count, type->result_count, arg_count, result_count);
    wj_store *store = wj_store_of_instance(func->instance);
    wj_error *error = store->stack.base ? NULL : wj_stack_map(store);
    if (error) return error;

    wj_slot *slots = wj_push_slots(&store->thread, wj_call_slots(type));
    if (!slots) return wj_error_of_trap(WJ_TRAP_STACK_OVERFLOW);
    error = pass_arguments(store, type, args, slots);
    if (!error) error = wj_stack_call(store, func, slots);
    if (!error) error = wj_engine_take_failure(store->engine);
    if (!error) take_results(type, slots, results);
    store->thread.slots_top = slots;
    return error;
}
