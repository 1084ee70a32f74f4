/* Maps the guest's stacks, and moves the host's calls onto them. */
#include "core/execute/stack.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "core/base/error.h"
#include "core/engine/engine.h"
#include "core/execute/call.h"
#include "core/execute/x64/native.h"

/* A compilation in place is promised 512 KiB, and a host function gets the same. The rest is for the frames between
 * one check and the next. */
enum { RESERVE = 1 << 20, GRANULE = 1 << 16 };

static const uint64_t largest_stack = 1ULL << 40;

_Thread_local wj_store *wj_running_store __attribute__((tls_model("initial-exec")));

wj_error *wj_stack_map(wj_store *store) {
    uint64_t wanted = store->engine->config.max_stack;
    size_t each = (wanted + GRANULE - 1) & ~(size_t)(GRANULE - 1);
    size_t size = WJ_STACK_GUARD + RESERVE + 2 * each;
    uint8_t *base = MAP_FAILED;
    if (wanted <= largest_stack)
        base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (base != MAP_FAILED && mprotect(base, WJ_STACK_GUARD, PROT_NONE) != 0) {
        munmap(base, size);
        base = MAP_FAILED;
    }
    if (base == MAP_FAILED)
        return wj_error_new(WJ_ERROR_RESOURCE, "out of memory: cannot map a stack of %" PRIu64 " bytes", wanted);
    uint8_t *top = base + size - each;
    store->stack = (wj_stack){.limit = (uintptr_t)(top - each), .base = base, .size = size, .resume = top};
    store->thread.slots_top = (wj_slot *)top;
    store->thread.slots_end = (wj_slot *)(top + each);
    return NULL;
}

void wj_stack_free(wj_stack *stack) {
    if (stack->base) munmap(stack->base, stack->size);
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

__attribute__((cold, noinline)) static wj_status switch_watched(wj_store *store, const wj_func *func, wj_slot *slots,
                                                                void **left_at) {
    wj_stack *stack = &store->stack;
    void *fake_stack = NULL;
    __sanitizer_start_switch_fiber(&fake_stack, stack->base, (size_t)((uint8_t *)stack->resume - stack->base));
    wj_status status = wj_native_switch_stack(&store->thread, func, slots, call_watched, stack->resume, left_at);
    __sanitizer_finish_switch_fiber(fake_stack, NULL, NULL);
    return status;
}

/* A host function of one store may call into another, and that back into the first. So the store that is being left
 * notes how far its stack is in use, and has all its registers there, for its exceptions' collector to find. */
static wj_status switch_and_call(wj_store *store, const wj_func *func, wj_slot *slots) {
    __builtin_unwind_init();
    wj_store *outer = wj_running_store;
    void *unused = NULL;
    void **left_at = outer ? &outer->stack.resume : &unused;
    void *before = *left_at;
    wj_running_store = store;
    wj_status status =
        __sanitizer_start_switch_fiber
            ? switch_watched(store, func, slots, left_at)
            : wj_native_switch_stack(&store->thread, func, slots, wj_call_func, store->stack.resume, left_at);
    wj_running_store = outer;
    *left_at = before;
    return status;
}

wj_error *wj_stack_call(wj_store *store, const wj_func *func, wj_slot *slots) {
    if (wj_running_store && !wj_stack_is_current(&wj_running_store->stack))
        return wj_error_new(WJ_ERROR_USAGE, "a host function can call back in only from the stack that it was given");
    bool outermost = wj_watchdog_enter(&store->watchdog);
    if (outermost) store->exceptions.traces_taken = 0;
    wj_status status =
        wj_running_store == store ? wj_call_func(&store->thread, func, slots) : switch_and_call(store, func, slots);
    wj_error *error = status == WJ_RETURNED ? NULL : status == WJ_THREW ? wj_take_thrown(store) : wj_take_raised(store);
    if (outermost) wj_watchdog_leave(&store->watchdog, &store->thread, error);
    return error;
}
