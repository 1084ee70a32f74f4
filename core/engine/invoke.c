/* A call from the host: typed values in, and typed values or an error out. */
#include "core/base/error.h"
#include "core/engine/store.h"
#include "core/execute/call.h"
#include "core/objects/value.h"

const wj_functype *wj_func_type(const wj_func *func) { return wj_signature_pin(func->function->type); }

static wj_error *pass_arguments(const wj_store *store, const wj_functype *type, const wj_val *args, wj_slot *slots) {
    for (uint32_t i = 0; i < type->param_count; i++) {
        wj_type wanted = type->params[i];
        if (wanted == WJ_I32 && args[i].type == WJ_I32) { /* by far the commonest */
            slots++->i64 = (uint32_t)args[i].i32;
            continue;
        }
        if (!wj_value_fits(store, &args[i], wanted, wj_functype_refinement(type, i)))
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
    wj_core_thread *thread = wj_thread_of_instance(func->instance);
    wj_error *error = NULL;
    if (!thread->stack.base)
        error = wj_stack_map(&thread->stack, &thread->abi, store->config->max_stack, thread->spare_stacks);
    if (error) return error;

    wj_slot *slots = wj_push_slots(&thread->abi, wj_call_slots(type));
    if (!slots) return wj_error_of_trap(WJ_TRAP_STACK_OVERFLOW);
    error = pass_arguments(store, type, args, slots);
    if (!error) error = wj_thread_call(thread, func, slots);
    if (!error) error = wj_controller_take_failure(&wj_engine_of(store)->controller);
    if (!error) take_results(type, slots, results);
    thread->abi.slots_top = slots;
    return error;
}
