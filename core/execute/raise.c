/* Keeps the cause in the thread while a bare status is passed up through the backends' frames. */
#include "core/execute/raise.h"

#include "core/base/error.h"
#include "core/base/name.h"

wj_status wj_raise(wj_thread *thread, wj_error *error) {
    wj_trapping *trapping = &wj_core_thread_of(thread)->trapping;
    if (wj_error_get_kind(error) == WJ_ERROR_TRAP && wj_error_trace(error)->count == 0) {
        wj_trace_clear(&trapping->trace);
        wj_trace_add_frames(&trapping->trace, thread->frame);
        wj_trace_attach(&trapping->trace, error);
    }
    wj_error_free(trapping->error);
    trapping->error = error;
    return WJ_TRAPPED;
}

wj_status wj_raise_trap(wj_thread *thread, wj_trap cause) {
    if (cause == WJ_TRAP_INTERRUPTED) cause = wj_interrupt_cause(thread);
    return wj_raise(thread, wj_error_of_trap(cause));
}

wj_status wj_raise_message(wj_thread *thread, const char *message) {
    enum { LONGEST_MESSAGE = 1024 };
    char shown[LONGEST_MESSAGE];
    return wj_raise(thread, wj_error_host(wj_text_escape(message, shown, sizeof shown)));
}

wj_status wj_raise_outside(wj_thread *thread, const wj_memory *memory, uint64_t address) {
    return wj_raise(thread, wj_error_outside(wj_first_outside(memory, address)));
}

wj_status wj_raise_fault(wj_thread *thread, wj_status status) {
    wj_trapping *trapping = &wj_core_thread_of(thread)->trapping;
    if (trapping->fault == WJ_TRAP_NONE) return status;
    wj_error *error = trapping->has_address ? wj_error_outside(trapping->address) : wj_error_of_trap(trapping->fault);
    trapping->fault = WJ_TRAP_NONE;
    wj_trace_attach(&trapping->trace, error);
    return wj_raise(thread, error);
}

wj_status wj_throw(wj_thread *thread, wj_exception *exception) {
    if (!exception) return wj_raise_trap(thread, WJ_TRAP_NULL_EXCEPTION);
    wj_throwing *throwing = &wj_core_thread_of(thread)->throwing;
    wj_heap *heap = wj_core_thread_of(thread)->store->heap;
    throwing->exception.ref = exception;
    if (throwing->traces_taken < WJ_TRACED_THROWS && heap->watched != exception) {
        throwing->traces_taken++;
        heap->watched = exception;
        wj_trace_clear(&throwing->trace);
        wj_trace_add_frames(&throwing->trace, thread->frame);
    }
    return WJ_THREW;
}

wj_exception *wj_catch(wj_thread *thread) {
    wj_slot *in_flight = &wj_core_thread_of(thread)->throwing.exception;
    wj_exception *exception = in_flight->ref;
    in_flight->ref = NULL;
    return exception;
}

static wj_error *take_exception(wj_core_thread *thread) {
    wj_exception *exception = wj_catch(&thread->abi);
    wj_error *error = wj_error_throw(exception);
    if (thread->store->heap->watched == exception) wj_trace_attach(&thread->throwing.trace, error);
    return error;
}

wj_error *wj_take_error(wj_core_thread *thread, wj_status status) {
    /* A host function may drop the error and let its caller run on. Debts of fuel must not then add up, and wrap. */
    if ((int64_t)thread->store->fuel.i64 < 0) thread->store->fuel.i64 = 0;
    if (status == WJ_THREW) return take_exception(thread);
    wj_error *error = thread->trapping.error;
    thread->trapping.error = NULL;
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
    wj_dead_end *end = &wj_core_thread_of(thread)->dead_end;
    wj_raise(thread, error);
    end->type = *code->type;
    end->type.param_count = end->type.param_slots = 0;
    end->code = (wj_code){.generic = fail_at_once, .function = code->function, .type = &end->type};
    end->exit = (wj_loop_exit){.code = &end->code};
    return &end->exit;
}
