/* An engine: the settings, signatures, backends and compiling thread that modules and stores share. */
#ifndef WJIT_CORE_ENGINE_H
#define WJIT_CORE_ENGINE_H

#include <time.h>

#include "core/loader/demangler.h"
#include "core/loader/loader.h"
#include "core/tier/queue.h"
#include "core/types/signature.h"

struct wj_engine {
    wj_config config; /* with defaults filled in, and its own copy of each string */
    bool small_address_space;
    uint64_t created_ns;
    wj_signatures signatures;
    wj_loader loader;
    wj_demangler demangler;
    wj_queue queue;
    pthread_mutex_t callback_lock;
    bool silenced;     /* under callback_lock */
    wj_error *failure; /* atomic: what config.verify found in a promotion, until a call ends with it */
};

/* These pass something to the config's callback, if there is one. */
void wj_engine_report(wj_engine *engine, const wj_compile_event *event);
void wj_engine_dump(wj_engine *engine, const char *text);

/* Keeps the first failure, and frees any other. */
void wj_engine_put_failure(wj_engine *engine, wj_error *failure);

static inline wj_error *wj_engine_take_failure(wj_engine *engine) {
    if (!__atomic_load_n(&engine->failure, __ATOMIC_RELAXED)) return NULL;
    return __atomic_exchange_n(&engine->failure, NULL, __ATOMIC_ACQUIRE);
}

/* Starts a thread that takes none of the process's signals. */
bool wj_start_thread(pthread_t *thread, size_t stack_size, void *(*work)(void *data), void *data);

enum { WJ_NS_PER_SECOND = 1000000000 };

static inline uint64_t wj_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * WJ_NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

#endif
