/* Tail calls, setjmp and a large memory, with no C library: Debian's has no build for the last two. The export `check`
 * gives 1 if all is well. */
#include <stddef.h>

enum { STEPS = 100000000, JUMPS = 100000, DEPTH = 5, PAGE = 65536 };

#if defined(__wasm_tail_call__)

static int is_odd(unsigned number);
static int (*volatile odd_test)(unsigned number) = is_odd;

__attribute__((noinline)) static int is_even(unsigned number) {
    if (number == 0) return 1;
    __attribute__((musttail)) return odd_test(number - 1);
}

static int is_odd(unsigned number) {
    if (number == 0) return 0;
    __attribute__((musttail)) return is_even(number - 1);
}

static int run(void) { return is_even(STEPS) && !is_even(STEPS + 1); }

#elif defined(__wasm_exception_handling__)

/* Room for what jumps.c keeps. */
typedef struct jump_buffer {
    void *words[4];
} jump_buffer;

int setjmp(jump_buffer *buffer) __attribute__((returns_twice));
void longjmp(jump_buffer *buffer, int value) __attribute__((noreturn));

/* The jump passes each level's own setjmp on its way out. */
__attribute__((noinline)) static int descend(jump_buffer *outer, int depth) {
    jump_buffer own;
    if (setjmp(&own)) return 0;
    if (depth == 0) longjmp(outer, 2);
    return descend(outer, depth - 1) + 1;
}

static int run(void) {
    jump_buffer buffer;
    volatile int count = 0;
    if (setjmp(&buffer) == 2) count++;
    if (count < JUMPS) descend(&buffer, DEPTH);
    return count == JUMPS;
}

#elif defined(__wasm64__)

/* Two bytes 4 GiB apart must not be the same one. */
static int run(void) {
    size_t distance = (size_t)PAGE * PAGE, pages = __builtin_wasm_memory_grow(0, PAGE + 1);
    if (pages == (size_t)-1) return 0;
    volatile char *low = (char *)(pages * PAGE), *high = low + distance;
    *low = 1;
    *high = 2;
    return *low == 1 && *high == 2;
}

#endif

#if defined(__wasm__)
__attribute__((export_name("check"))) int check(void) { return run(); }
#endif
