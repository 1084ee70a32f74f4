/* Chooses the stack for the host's code, and keeps AddressSanitizer informed. */
#include "core/execute/switch.h"

#include "core/execute/x64/float_mode.h"

_Thread_local wj_thread_stacks wj_stacks __attribute__((tls_model("initial-exec")));

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void *fake_stack, const void **bottom, size_t *size);

/* It lies in the caller's frame, since the sanitizer would keep the callee's locals on a fake stack that ends first. */
typedef struct watched_work {
    wj_work work;
    void *data;
    const void *came_from;
    size_t came_from_size;
} watched_work;

static void run_watched(void *data) {
    watched_work *watched = data;
    __sanitizer_finish_switch_fiber(NULL, &watched->came_from, &watched->came_from_size);
    watched->work(watched->data);
    __sanitizer_start_switch_fiber(NULL, watched->came_from, watched->came_from_size);
}

void wj_switch_watched(wj_stack *from, wj_stack *to, wj_work work, void *data) {
    void *fake_stack = NULL;
    watched_work watched = {.work = work, .data = data};
    __sanitizer_start_switch_fiber(&fake_stack, to->base, wj_stack_free_bytes(to));
    wj_native_switch_stack(&watched, run_watched, &to->resume, &from->resume);
    __sanitizer_finish_switch_fiber(fake_stack, NULL, NULL);
}

static bool own_stack_has(size_t bytes) {
    wj_stack *own = &wj_stacks.own;
    if (own->size == 0) wj_stack_find_own(own);
    return wj_stack_free_bytes(own) >= bytes && wj_stack_free_bytes(own) < own->size;
}

void wj_run_host_code(const wj_config *config, wj_work work, void *data) {
    if (wj_stacks.current && own_stack_has(config->host_stack))
        wj_run_on_stack(&wj_stacks.own, work, data);
    else
        work(data);
    wj_reset_sse_mode();
}
