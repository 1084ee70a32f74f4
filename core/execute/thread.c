/* Moves the host's calls onto the guest's stack, and turns how they end into errors. */
#include "core/execute/thread.h"

#include <stdlib.h>

#include "core/base/error.h"
#include "core/execute/call.h"
#include "core/execute/raise.h"
#include "core/execute/signals.h"
#include "core/execute/switch.h"
#include "core/execute/x64/float_mode.h"

_Thread_local wj_core_thread *wj_running_thread __attribute__((tls_model("initial-exec")));

/* A wj_stack_finder. The slot stack starts where the machine stack does, so the two are one range. */
static bool find_stacks(const wj_store *store, const void **start, const void **end) {
    const wj_core_thread *thread = wj_thread_of_store(store);
    bool is_running = wj_stacks.current == &thread->stack;
    *start = is_running ? __builtin_frame_address(0) : thread->stack.resume;
    *end = thread->abi.slots_top;
    /* From a stack of the host's own making there is no telling how much of the guest's is in use. */
    return !is_running || wj_stack_is_current(&thread->stack);
}

void wj_thread_init(wj_core_thread *thread, wj_store *store, const wj_tiering *tiering) {
    thread->store = store;
    thread->tiering = tiering;
    thread->checks_mask = store->config->check_signal_mask;
    store->no_instance.thread = &thread->abi;
    wj_native_give_stubs(&store->no_instance.abi);
    store->heap->find_stacks = find_stacks;
    wj_store_add_root(store, &thread->throwing.root, &thread->throwing.exception);
}

void wj_thread_dispose(wj_core_thread *thread) {
    wj_watchdog_stop(&thread->watchdog);
    wj_stack_retire(&thread->stack, thread->spare_stacks);
    wj_error_free(thread->trapping.error);
    free(thread->transfer.arguments);
}

static wj_error *run_guest(void *func, wj_instance *instance, wj_slot *slots) {
    wj_core_thread *thread = wj_thread_of_instance(instance);
    wj_status status = wj_call_func(&thread->abi, func, slots);
    return status == WJ_RETURNED ? NULL : wj_take_error(thread, status);
}

/* A host function of one store may call into another, and that back into the first. */
__attribute__((always_inline)) static inline wj_error *switch_and_call(wj_core_thread *thread, const wj_func *func,
                                                                       wj_slot *slots) {
    wj_stack *outer_stack = wj_stacks.current;
    wj_core_thread *outer = outer_stack ? wj_running_thread : NULL;
    uint32_t mode = wj_reset_sse_mode();
    bool outermost = wj_watchdog_enter(&thread->watchdog);
    if (outermost) thread->throwing.traces_taken = 0;
    wj_running_thread = thread;
    wj_error *error =
        wj_run_on_stack(outer_stack, &thread->stack, (wj_work){run_guest, (void *)func, func->instance, slots});
    wj_running_thread = outer;
    if (outermost) wj_watchdog_leave(&thread->watchdog, &thread->abi, error);
    /* One stale word could keep all that filled the heap, and the next call would find it still full. */
    if (error && outermost && wj_error_trap(error) == WJ_TRAP_HEAP_EXHAUSTED) wj_stack_wipe(&thread->stack);
    wj_restore_sse_mode(mode);
    return error;
}

static bool may_block_signals(const wj_core_thread *thread) {
    return wj_signals_mask != WJ_MASK_OPEN || thread->checks_mask;
}

__attribute__((noinline)) static wj_error *call_with_care(wj_core_thread *thread, const wj_func *func, wj_slot *slots) {
    if (wj_stacks.current && !wj_stack_is_current(wj_stacks.current))
        return wj_error_new(WJ_ERROR_USAGE, "a host function can call back in only from the stack that it was given");
    sigset_t blocked;
    bool were_blocked = may_block_signals(thread) && wj_signals_unblock(&blocked);
    wj_error *error = switch_and_call(thread, func, slots);
    if (were_blocked) pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    return error;
}

/* Most calls are outermost, on a thread that blocks nothing. Knowing that, the compiler drops half of the work. */
wj_error *wj_thread_call(wj_core_thread *thread, const wj_func *func, wj_slot *slots) {
    if (wj_stacks.current || may_block_signals(thread)) return call_with_care(thread, func, slots);
    return switch_and_call(thread, func, slots);
}
