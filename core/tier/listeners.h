/* Those who hear of compilations: the config's callbacks, and perf. Any thread may call these. */
#ifndef WJIT_CORE_LISTENERS_H
#define WJIT_CORE_LISTENERS_H

#include <pthread.h>

#include "core/tier/job.h"

typedef struct wj_listeners {
    const wj_config *config;
    uint64_t origin_ns;   /* that events count their time from */
    pthread_mutex_t lock; /* held during a callback */
    bool silenced;
    bool has_warned, has_warned_of_cache; /* atomic */
} wj_listeners;

/* Passes an event to on_compile, with what the job says of it filled in. The event comes
 * with the backend's own words and sizes, and a `start_ns` from wj_now_ns. */
void wj_tell_compilation(wj_listeners *listeners, const wj_job *job, wj_compile_event event);

/* Whether the config's dumps take in this function. */
bool wj_wants_dump(const wj_listeners *listeners, const wj_function *function);

/* Passes `body` to on_dump, under a heading. */
void wj_tell_dump(wj_listeners *listeners, const wj_function *function, const char *title, const char *body);

/* Tells on_warning why hot code stays in a lower tier, unless it has been told already. */
void wj_tell_warning(wj_listeners *listeners, const char *cause);
void wj_tell_unsafe_cache(wj_listeners *listeners, const char *cause);

void wj_tell_cache(wj_listeners *listeners, const char *module, const char *message);

/* Adds machine code to /tmp/perf-PID.map. */
void wj_tell_perf(const wj_job *job, const void *start, uint32_t size);

/* No callback is running, or will start, once this returns. */
void wj_listeners_silence(wj_listeners *listeners);

#endif
