/* Tells AddressSanitizer of each change of stack. */
#include "core/execute/switch.h"

_Thread_local wj_thread_stacks wj_stacks __attribute__((tls_model("initial-exec")));

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void *fake_stack, const void **bottom, size_t *size);

/* It lies in the caller's frame, since the sanitizer would keep the callee's locals on a fake stack that ends first. */
typedef struct watched_work {
    wj_host_function function;
    void *data;
    const void *came_from;
    size_t came_from_size;
} watched_work;

static wj_error *run_watched(void *data, wj_instance *instance, wj_slot *slots) {
    watched_work *watched = data;
    __sanitizer_finish_switch_fiber(NULL, &watched->came_from, &watched->came_from_size);
    wj_error *error = watched->function(watched->data, instance, slots);
    __sanitizer_start_switch_fiber(NULL, watched->came_from, watched->came_from_size);
    return error;
}

wj_error *wj_switch_watched(wj_stack *from, wj_stack *to, wj_host_function function, void *data, wj_instance *instance,
                            wj_slot *slots) {
    void *fake_stack = NULL;
    watched_work watched = {.function = function, .data = data};
    __sanitizer_start_switch_fiber(&fake_stack, to->base, wj_stack_free_bytes(to));
    wj_error *error = wj_native_switch_stack(&watched, instance, slots, run_watched, &to->resume, &from->resume);
    __sanitizer_finish_switch_fiber(fake_stack, NULL, NULL);
    return error;
}
