/* The guest's stacks, and the thread's own. */
#ifndef WJIT_CORE_STACK_H
#define WJIT_CORE_STACK_H

#include <wjit/backend.h>
#include <wjit/wjit.h>

#include "core/base/spares.h"
#include "core/execute/x64/context.h"

/* Deep enough for a probe from code that has itself reached the guard: see wjit/native.h. */
enum { WJ_WHOLE_GUARD = (WJ_STACK_GUARD + WJ_STACK_HEADROOM + 4095) & ~4095 };

/* The guest's are one mapping, made at a store's first call, whose pages cost nothing until they are touched:
 *
 *     | guard | reserve | <- the machine stack | the slot stack -> |
 *     base              limit
 *
 * C code is entered only above `limit`, so it always has the reserve. Machine code runs on until its probe meets the
 * guard. */
typedef struct wj_stack {
    uintptr_t limit;
    uint8_t *base;
    size_t size;
    void *resume; /* where the next call from another stack starts */
} wj_stack;

/* Gives each of the two stacks `wanted` bytes, and points the thread at its slots. `spares` may be NULL; all that use
 * the same must want the same. */
wj_error *wj_stack_map(wj_stack *stack, wj_thread *thread, uint64_t wanted, wj_spares *spares);
/* Zeroes stacks that are not in use. Returns false if the system refuses. */
bool wj_stack_wipe(const wj_stack *stack);
/* Frees the stacks, or zeroes them and keeps them as a spare. */
void wj_stack_retire(wj_stack *stack, wj_spares *spares);
void wj_stack_free_spares(wj_spares *spares, uint64_t wanted);

/* Sets `base` and `size` to those of the stack that the system gave this thread, if they can be found. */
void wj_stack_find_own(wj_stack *stack);

/* The bytes below `resume`. */
static inline size_t wj_stack_free_bytes(const wj_stack *stack) {
    return (uintptr_t)stack->resume - (uintptr_t)stack->base;
}

static inline bool wj_stack_is_current(const wj_stack *stack) {
    return wj_stack_pointer() - (uintptr_t)stack->base < wj_stack_free_bytes(stack);
}

/* Whether the caller, which is on the machine stack, can use this much more of it and still leave the reserve. */
__attribute__((always_inline)) static inline bool wj_stack_has_room(const wj_stack *stack, size_t bytes) {
    return wj_stack_pointer() >= stack->limit + bytes;
}

#endif
