/* Moves the host's calls onto the guest's stack, and turns how they end into errors. */
#include "core/execute/thread.h"

#include <stdlib.h>

#include "core/base/error.h"
#include "core/execute/call.h"
#include "core/execute/raise.h"
#include "core/execute/x64/native.h"

_Thread_local wj_core_thread *wj_running_thread __attribute__((tls_model("initial-exec")));

/* A wj_stack_finder. The slot stack starts where the machine stack does, so the two are one range. */
static bool find_stacks(const wj_store *store, const void **start, const void **end) {
    const wj_core_thread *thread = wj_thread_of_store(store);
    bool is_running = wj_running_thread == thread;
    *start = is_running ? __builtin_frame_address(0) : thread->stack.resume;
    *end = thread->abi.slots_top;
    /* From a stack of the host's own making there is no telling how much of the guest's is in use. */
    return !is_running || wj_stack_is_current(&thread->stack);
}

void wj_thread_init(wj_core_thread *thread, wj_store *store, wj_first_compiler compile_first) {
    thread->store = store;
    thread->compile_first = compile_first;
    store->no_instance.thread = &thread->abi;
    wj_native_give_stubs(&store->no_instance.abi);
    store->heap->find_stacks = find_stacks;
    wj_heap_add_root(store->heap, &thread->throwing.root, &thread->throwing.exception);
}

void wj_thread_dispose(wj_core_thread *thread) {
    wj_watchdog_stop(&thread->watchdog);
    wj_stack_free(&thread->stack);
    wj_error_free(thread->trapping.error);
    free(thread->transfer.arguments);
}

/* AddressSanitizer must be told of each change of stack. These are NULL in a program without it. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
__attribute__((weak)) void __sanitizer_start_switch_fiber(void **fake_stack, const void *bottom, size_t size);
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void *fake_stack, const void **bottom, size_t *size);
/* NOLINTEND(bugprone-reserved-identifier) */

static wj_status call_watched(wj_thread *thread, const wj_func *func, wj_slot *slots) {
    /* Not locals, which the sanitizer would keep on the fake stack that the last line ends. */
    static _Thread_local const void *came_from;
    static _Thread_local size_t came_from_size;
    __sanitizer_finish_switch_fiber(NULL, &came_from, &came_from_size);
    const void *bottom = came_from;
    size_t size = came_from_size;
    wj_status status = wj_call_func(thread, func, slots);
    __sanitizer_start_switch_fiber(NULL, bottom, size);
    return status;
}

__attribute__((cold, noinline)) static wj_status switch_watched(wj_core_thread *thread, const wj_func *func,
                                                                wj_slot *slots, void **left_at) {
    wj_stack *stack = &thread->stack;
    void *fake_stack = NULL;
    __sanitizer_start_switch_fiber(&fake_stack, stack->base, (size_t)((uint8_t *)stack->resume - stack->base));
    wj_status status = wj_native_switch_stack(&thread->abi, func, slots, call_watched, stack->resume, left_at);
    __sanitizer_finish_switch_fiber(fake_stack, NULL, NULL);
    return status;
}

/* A host function of one store may call into another, and that back into the first. So the thread that is being left
 * notes how far its stack is in use, and has all its registers there, for its exceptions' collector to find. */
static wj_status switch_and_call(wj_core_thread *thread, const wj_func *func, wj_slot *slots) {
    __builtin_unwind_init();
    wj_core_thread *outer = wj_running_thread;
    void *unused = NULL;
    void **left_at = outer ? &outer->stack.resume : &unused;
    void *before = *left_at;
    wj_running_thread = thread;
    wj_status status = __sanitizer_start_switch_fiber ? switch_watched(thread, func, slots, left_at)
                                                      : wj_native_switch_stack(&thread->abi, func, slots, wj_call_func,
                                                                               thread->stack.resume, left_at);
    wj_running_thread = outer;
    *left_at = before;
    return status;
}

wj_error *wj_thread_call(wj_core_thread *thread, const wj_func *func, wj_slot *slots) {
    if (wj_running_thread && !wj_stack_is_current(&wj_running_thread->stack))
        return wj_error_new(WJ_ERROR_USAGE, "a host function can call back in only from the stack that it was given");
    bool outermost = wj_watchdog_enter(&thread->watchdog);
    if (outermost) thread->throwing.traces_taken = 0;
    wj_status status =
        wj_running_thread == thread ? wj_call_func(&thread->abi, func, slots) : switch_and_call(thread, func, slots);
    wj_error *error = status == WJ_RETURNED ? NULL : wj_take_error(thread, status);
    if (outermost) wj_watchdog_leave(&thread->watchdog, &thread->abi, error);
    return error;
}
