/* Maps the guest's stacks. */
#include "core/execute/stack.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "core/base/error.h"

/* A compilation in place is promised 512 KiB, and a host function gets the same. The rest is for the frames between
 * one check and the next. */
enum { RESERVE = 1 << 20, GRANULE = 1 << 16 };

static const uint64_t largest_stack = 1ULL << 40;

wj_error *wj_stack_map(wj_stack *stack, wj_thread *thread, uint64_t wanted) {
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
    *stack = (wj_stack){.limit = (uintptr_t)(top - each), .base = base, .size = size, .resume = top};
    thread->slots_top = (wj_slot *)top;
    thread->slots_end = (wj_slot *)(top + each);
    return NULL;
}

void wj_stack_free(wj_stack *stack) {
    if (stack->base) munmap(stack->base, stack->size);
}
