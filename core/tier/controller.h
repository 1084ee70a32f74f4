/* The tier controller's state for one engine. history.h has its state for one function, and policy.h its decisions. */
#ifndef WJIT_CORE_CONTROLLER_H
#define WJIT_CORE_CONTROLLER_H

#include "core/loader/loader.h"
#include "core/objects/module.h"
#include "core/tier/announcer.h"
#include "core/tier/listeners.h"
#include "core/tier/queue.h"

struct wj_controller {
    const wj_config *config;
    wj_loader *loader;
    wj_queue queue;
    wj_listeners listeners;
    wj_announcer announcer;
    uint64_t job_count;           /* atomic: for Tier1 */
    pthread_mutex_t keepers_lock; /* held while one saves */
    wj_keeper *keepers;
    wj_error *failure; /* atomic: what config.verify found in a promotion, until a call ends with it */
};

static inline wj_controller *wj_controller_of(const wj_function *function) {
    return wj_module_of(function->module)->controller;
}

/* The controller must be zeroed, and the other two must outlive it. */
void wj_controller_init(wj_controller *controller, const wj_config *config, wj_loader *loader);
void wj_controller_dispose(wj_controller *controller);

/* Ends all work on a module that is going, and frees its functions' histories. */
void wj_controller_forget(wj_module *module);

/* Keeps the first failure, and frees any other. */
void wj_controller_put_failure(wj_controller *controller, wj_error *failure);

static inline wj_error *wj_controller_take_failure(wj_controller *controller) {
    if (!__atomic_load_n(&controller->failure, __ATOMIC_RELAXED)) return NULL;
    return __atomic_exchange_n(&controller->failure, NULL, __ATOMIC_ACQUIRE);
}

#endif
