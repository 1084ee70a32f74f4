/* A guest's threads share one table of descriptors, under one lock.
 *
 * A function that may block must not hold that, so it works on a copy of its descriptor. Another thread may close the
 * original meanwhile, and the kernel would give its number to the next file that anything in the process opens, which
 * may be outside the sandbox. So the host's descriptor stays open until no call is using it. */
#include <unistd.h>

#include "wasi.h"

void wasi_lock(wasi_state *state) {
    if (state->has_threads) pthread_mutex_lock(&state->lock);
}

void wasi_unlock(wasi_state *state) {
    if (state->has_threads) pthread_mutex_unlock(&state->lock);
}

bool wasi_defer_close(const wasi_state *state, int host) {
    bool is_pinned = false;
    for (wasi_pin *pin = state->pins; pin; pin = pin->next)
        if (pin->host == host) is_pinned = pin->is_closed = true;
    return is_pinned;
}

static void unpin(wasi_state *state, const wasi_pin *pin) {
    wasi_pin **link = &state->pins;
    while (*link != pin) link = &(*link)->next;
    *link = pin->next;
    if (pin->is_closed && !wasi_defer_close(state, pin->host)) close(pin->host);
}

int wasi_run_unlocked(wasi_call *call, int (*run)(wasi_call *call)) {
    wasi_state *state = call->state;
    /* A host's buffer or callback expects one call at a time. */
    if (!state->has_threads || (call->file && wasi_is_in_process(&call->file->stream))) return run(call);
    wasi_descriptor copy = call->file ? *call->file : (wasi_descriptor){.host = -1};
    wasi_pin pin = {.host = copy.host, .next = state->pins};
    state->pins = &pin;
    call->file = &copy;
    wasi_unlock(state);
    int error = run(call);
    wasi_lock(state);
    call->file = NULL;
    unpin(state, &pin);
    return error;
}
