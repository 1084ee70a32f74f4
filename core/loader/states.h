/* What an engine's backends keep for it: one state for each backend, whatever roles that fills. */
#ifndef WJIT_CORE_STATES_H
#define WJIT_CORE_STATES_H

#include <pthread.h>

#include <wjit/backend.h>
#include <wjit/wjit.h>

typedef struct wj_backend_state wj_backend_state;

/* Empty when zeroed. Any thread may use it. */
typedef struct wj_backend_states {
    pthread_mutex_t lock;
    wj_backend_state *latest;
    bool are_finished;
} wj_backend_states;

/* Whether a backend's table, which may be from older headers, reaches as far as a field and sets it. */
#define WJ_BACKEND_HAS(backend, field) ((backend)->size > offsetof(wj_backend, field) && (backend)->field)

/* Starts a backend, unless that has been done. It must then stay loaded until the states are freed. */
wj_error *wj_backend_start(wj_backend_states *states, const wj_backend *backend, const char *const *options,
                           void **state);

/* The first time, has each finish. Returns the first failure. */
wj_error *wj_backends_finish(wj_backend_states *states);

void wj_backends_stop(wj_backend_states *states);

#endif
