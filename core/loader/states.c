/* Calls the backends' start, finish and stop. The stock ones have none, and get no record. */
#include "core/loader/states.h"

#include <stdlib.h>

#include "core/base/error.h"
#include "core/base/name.h"

enum { SHOWN_MESSAGE = 1024 };

struct wj_backend_state {
    const wj_backend *backend;
    void *state;
    wj_backend_state *earlier;
};

static wj_error *failure(const wj_backend *backend, const char *step, const char *message) {
    char name[WJ_NAME_CAPACITY], shown[SHOWN_MESSAGE];
    return wj_error_new(WJ_ERROR_PLUGIN, "the backend %s cannot %s: %s",
                        wj_text_escape(backend->name, name, sizeof name), step,
                        wj_text_escape(message, shown, sizeof shown));
}

/* With the lock held. */
static wj_error *find_or_start(wj_backend_states *states, const wj_backend *backend, const char *const *options,
                               void **state) {
    static const char *const no_options[] = {NULL};
    for (const wj_backend_state *each = states->latest; each; each = each->earlier) {
        if (each->backend != backend) continue;
        *state = each->state;
        return NULL;
    }
    wj_backend_state *made = malloc(sizeof *made);
    if (!made) return wj_error_out_of_memory();
    const char *message = WJ_BACKEND_HAS(backend, start) ? backend->start(options ? options : no_options, state) : NULL;
    if (message) {
        free(made);
        return failure(backend, "start", message);
    }
    *made = (wj_backend_state){backend, *state, states->latest};
    states->latest = made;
    return NULL;
}

wj_error *wj_backend_start(wj_backend_states *states, const wj_backend *backend, const char *const *options,
                           void **state) {
    *state = NULL;
    if (!WJ_BACKEND_HAS(backend, start) && !WJ_BACKEND_HAS(backend, finish) && !WJ_BACKEND_HAS(backend, stop))
        return NULL;
    pthread_mutex_lock(&states->lock);
    wj_error *error = find_or_start(states, backend, options, state);
    pthread_mutex_unlock(&states->lock);
    return error;
}

wj_error *wj_backends_finish(wj_backend_states *states) {
    wj_error *error = NULL;
    pthread_mutex_lock(&states->lock);
    for (const wj_backend_state *each = states->latest; each && !states->are_finished; each = each->earlier) {
        const char *message = WJ_BACKEND_HAS(each->backend, finish) ? each->backend->finish(each->state) : NULL;
        if (message && !error) error = failure(each->backend, "finish", message);
    }
    states->are_finished = true;
    pthread_mutex_unlock(&states->lock);
    return error;
}

void wj_backends_stop(wj_backend_states *states) {
    for (wj_backend_state *each = states->latest, *earlier = NULL; each; each = earlier) {
        earlier = each->earlier;
        if (WJ_BACKEND_HAS(each->backend, stop)) each->backend->stop(each->state);
        free(each);
    }
}
