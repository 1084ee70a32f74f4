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
#include "core/execute/x64/float_mode.h"
#include "core/execute/x64/native.h"

/* A call to make. It has the form of a host function, so that those need no step in between. */
typedef struct wj_work {
    wj_host_function function;
    void *data;
    wj_instance *instance;
    wj_slot *slots;
} wj_work;

typedef struct wj_thread_stacks {
    wj_stack *current; /* the one that the innermost switch went to, or NULL outside any call */
    wj_stack own;      /* its `resume` lies outside it if the outermost call came from a coroutine */
} wj_thread_stacks;

extern _Thread_local wj_thread_stacks wj_stacks __attribute__((tls_model("initial-exec")));

/* AddressSanitizer must be told of each change of stack. This is NULL in a program without it. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
__attribute__((weak)) void __sanitizer_start_switch_fiber(void **fake_stack, const void *bottom, size_t size);
wj_error *wj_switch_watched(wj_stack *from, wj_stack *to, wj_host_function function, void *data, wj_instance *instance,
                            wj_slot *slots);

/* `outer` is wj_stacks.current, and `to` may be the same. */
__attribute__((always_inline)) static inline wj_error *wj_run_on_stack(wj_stack *outer, wj_stack *to, wj_work work) {
    __builtin_unwind_init(); /* puts the callers' registers on the stack that is left, for a collector to find */
    wj_stack *from = outer ? outer : &wj_stacks.own;
    void *resume = from->resume;
    wj_stacks.current = to;
    wj_error *error =
        __builtin_expect(__sanitizer_start_switch_fiber && from != to, false)
            ? wj_switch_watched(from, to, work.function, work.data, work.instance, work.slots)
            : wj_native_switch_stack(work.data, work.instance, work.slots, work.function, &to->resume, &from->resume);
    wj_stacks.current = outer;
    if (outer) outer->resume = resume;
    return error;
}

/* Runs a callback of the host's: on the thread's own stack if that has config->host_stack bytes free, or else here. Any
 * change that it makes to the floating-point mode is undone. */
__attribute__((always_inline)) static inline wj_error *wj_run_host_code(const wj_config *config, wj_work work) {
    wj_stack *own = &wj_stacks.own;
    if (wj_stacks.current && own->size == 0) wj_stack_find_own(own);
    bool has_room = wj_stack_free_bytes(own) >= config->host_stack && wj_stack_free_bytes(own) < own->size;
    wj_error *error = wj_stacks.current && has_room ? wj_run_on_stack(wj_stacks.current, own, work)
                                                    : work.function(work.data, work.instance, work.slots);
    wj_reset_sse_mode();
    return error;
}

#endif
