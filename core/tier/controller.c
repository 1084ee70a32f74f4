/* Starts and stops the controller. */
#include "core/tier/controller.h"

#include "core/base/clock.h"
#include "core/tier/history.h"

void wj_controller_init(wj_controller *controller, const wj_config *config, wj_loader *loader) {
    controller->config = config;
    controller->loader = loader;
    controller->listeners.config = config;
    controller->listeners.origin_ns = wj_now_ns();
}

void wj_controller_dispose(wj_controller *controller) {
    wj_queue_stop(&controller->queue);
    wj_error_free(controller->failure);
}

void wj_controller_forget(wj_module *module) {
    wj_queue_cancel(&module->controller->queue, &module->info);
    for (wj_history *history = module->histories, *earlier = NULL; history; history = earlier) {
        earlier = history->earlier;
        wj_history_free(history);
    }
}

void wj_controller_put_failure(wj_controller *controller, wj_error *failure) {
    wj_error *none = NULL;
    if (!__atomic_compare_exchange_n(&controller->failure, &none, failure, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        wj_error_free(failure);
}
