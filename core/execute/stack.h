/* The guest's stacks, and the way onto them. */
#ifndef WJIT_CORE_STACK_H
#define WJIT_CORE_STACK_H

#include <wjit/backend.h>
#include <wjit/wjit.h>

/* One mapping, made at a store's first call, whose pages cost nothing until they are touched:
 *
 *     | guard | reserve | <- the machine stack | the slot stack -> |
 *     base              limit
 *
 * C code is entered only above `limit`, so it always has the reserve. Machine code runs on until it meets the guard. */
typedef struct wj_stack {
    uintptr_t limit;
    uint8_t *base;
    size_t size;
    void *resume; /* where the next call from another stack starts */
} wj_stack;

/* The store whose call is innermost on this thread, or NULL. The signal handler reads it, so it must not be lazy. */
extern _Thread_local wj_store *wj_running_store __attribute__((tls_model("initial-exec")));

wj_error *wj_stack_map(wj_store *store);
void wj_stack_free(wj_stack *stack);

/* Calls a function on its store's stack, from wherever the host is. */
wj_error *wj_stack_call(wj_store *store, const wj_func *func, wj_slot *slots);

static inline bool wj_stack_is_current(const wj_stack *stack) {
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack->base < stack->size;
}

/* Whether the caller, which is on the machine stack, can use this much more of it and still leave the reserve. */
__attribute__((always_inline)) static inline bool wj_stack_has_room(const wj_stack *stack, size_t bytes) {
    uintptr_t pointer;
    __asm__("mov %%rsp, %0" : "=r"(pointer));
    return pointer >= stack->limit + bytes;
}

#endif
