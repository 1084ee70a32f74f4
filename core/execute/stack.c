/* Maps the guest's stacks, and finds the thread's own. */
#include "core/execute/stack.h"

#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/shortage.h"

/* A compilation in place is promised 512 KiB, and a host function gets the same. The rest is for the frames between
 * one check and the next. */
enum { RESERVE = 1 << 20, GRANULE = 1 << 16 };

static const uint64_t largest_stack = 1ULL << 40;

/* So much of each stack stays resident in a spare, so that a short call takes no page fault. */
enum { KEPT_WARM = 16 << 10 };

static size_t size_of_each(uint64_t wanted) { return (wanted + GRANULE - 1) & ~(size_t)(GRANULE - 1); }

static size_t size_of_mapping(uint64_t wanted) { return WJ_WHOLE_GUARD + RESERVE + 2 * size_of_each(wanted); }

static uint8_t *map(size_t size) {
    void *base =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (base == MAP_FAILED) return NULL;
    if (mprotect(base, WJ_WHOLE_GUARD, PROT_NONE) == 0) return base;
    munmap(base, size);
    return NULL;
}

wj_error *wj_stack_map(wj_stack *stack, wj_thread *thread, uint64_t wanted, wj_spares *spares) {
    size_t each = size_of_each(wanted), size = size_of_mapping(wanted);
    uint8_t *base = spares ? wj_spares_take(spares, size) : NULL;
    if (!base && wanted <= largest_stack) base = map(size);
    if (!base)
        return wj_error_new(WJ_ERROR_RESOURCE,
                            "out of memory: cannot map a stack of %" PRIu64 " bytes: %s; --max-stack makes it smaller",
                            wanted, wj_mapping_limit(size));
    uint8_t *top = base + size - each;
    *stack = (wj_stack){.limit = (uintptr_t)(top - each), .base = base, .size = size, .resume = top};
    thread->slots_top = (wj_slot *)top;
    thread->slots_end = (wj_slot *)(top + each);
    return NULL;
}

static bool discard(uint8_t *start, const uint8_t *end) { return madvise(start, end - start, MADV_DONTNEED) == 0; }

bool wj_stack_wipe(const wj_stack *stack) {
    uint8_t *end = stack->base + stack->size, *top = end - ((uintptr_t)end - stack->limit) / 2;
    memset(top - KEPT_WARM, 0, (size_t)2 * KEPT_WARM);
    return discard(stack->base + WJ_WHOLE_GUARD, top - KEPT_WARM) && discard(top + KEPT_WARM, end);
}

void wj_stack_retire(wj_stack *stack, wj_spares *spares) {
    void *unwanted =
        stack->base && spares && wj_stack_wipe(stack) ? wj_spares_put(spares, stack->size, stack->base) : stack->base;
    if (unwanted) munmap(unwanted, stack->size);
}

void wj_stack_free_spares(wj_spares *spares, uint64_t wanted) {
    size_t size = size_of_mapping(wanted);
    for (void *base = NULL; (base = wj_spares_take(spares, size));) munmap(base, size);
}

/* For the main thread, pthread_getattr_np needs /proc and takes long over it. But that stack starts with the program's
 * path, and may grow as far as its limit. Only so much room is sure to be kept free for it. */
static void find_main_stack(wj_stack *stack) {
    enum { MOST_TRUSTED = 64 << 20 };
    const char *path = (const char *)getauxval(AT_EXECFN);
    struct rlimit limit;
    if (!path || getrlimit(RLIMIT_STACK, &limit) != 0) return;
    stack->size = limit.rlim_cur < MOST_TRUSTED ? limit.rlim_cur : MOST_TRUSTED;
    stack->base = (uint8_t *)((uintptr_t)path + strlen(path) - stack->size);
}

void wj_stack_find_own(wj_stack *stack) {
    pthread_attr_t attributes;
    if (gettid() == getpid()) {
        find_main_stack(stack);
    } else if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, (void **)&stack->base, &stack->size);
        pthread_attr_destroy(&attributes);
    }
}
