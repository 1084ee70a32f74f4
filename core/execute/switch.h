/* Moves a thread of the host between its own stack and the guests'.
 *
 * Guest code runs on its store's stack, and the host's code goes back to the thread's own, because Go, Java and V8
 * check that they are on it. Calls nest, so each stack is taken up again just below where it was last left:
 *
 *     the thread's own:   main, wj_call |                | host function, wj_call |
 *     the store's:                      | guest function |                        | guest function
 */
#ifndef WJIT_CORE_SWITCH_H
#define WJIT_CORE_SWITCH_H

#include "core/execute/stack.h"
#include "core/execute/x64/native.h"

typedef void (*wj_work)(void *data);

typedef struct wj_thread_stacks {
    wj_stack *current; /* the one that the innermost switch went to, or NULL outside any call */
    wj_stack own;      /* its `resume` lies outside it if the outermost call came from a coroutine */
} wj_thread_stacks;

extern _Thread_local wj_thread_stacks wj_stacks __attribute__((tls_model("initial-exec")));

/* AddressSanitizer must be told of each change of stack. This is NULL in a program without it. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
__attribute__((weak)) void __sanitizer_start_switch_fiber(void **fake_stack, const void *bottom, size_t size);
void wj_switch_watched(wj_stack *from, wj_stack *to, wj_work work, void *data);

/* `to` may be the stack that is in use already. */
static inline void wj_run_on_stack(wj_stack *to, wj_work work, void *data) {
    wj_stack *outer = wj_stacks.current;
    wj_stack *from = outer ? outer : &wj_stacks.own;
    void *resume = from->resume;
    wj_stacks.current = to;
    if (__sanitizer_start_switch_fiber && from != to)
        wj_switch_watched(from, to, work, data);
    else
        wj_native_switch_stack(data, work, &to->resume, &from->resume);
    wj_stacks.current = outer;
    from->resume = resume;
}

/* Runs a callback of the host's: on the thread's own stack if that has config->host_stack bytes free, or else here. Any
 * change that it makes to the floating-point mode is undone. */
void wj_run_host_code(const wj_config *config, wj_work work, void *data);

#endif
