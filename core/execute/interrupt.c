/* The watchdog thread, and the API that wakes it. */
#include "core/execute/interrupt.h"

#include <sched.h>

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/thread.h"
#include "core/execute/signals.h"
#include "core/execute/thread.h"

/* A signal does nothing if it finds the guest between machine code and a blocking call, so it is sent again. */
enum { RESEND_NS = 1000000, WATCHDOG_STACK = 128 << 10 };

static bool signal_guest(wj_core_thread *thread) {
    pthread_t guest = __atomic_load_n(&thread->watchdog.guest, __ATOMIC_SEQ_CST);
    if (!guest || !wj_is_interrupted(&thread->abi)) return false;
    wj_signals_interrupt(guest);
    thread->watchdog.signalled = true;
    return true;
}

static void *watch(void *data) {
    wj_core_thread *thread = data;
    wj_watchdog *watchdog = &thread->watchdog;
    pthread_mutex_lock(&watchdog->lock);
    while (!watchdog->stopping) {
        uint64_t now = wj_now_ns();
        if (watchdog->deadline_ns && now >= watchdog->deadline_ns) {
            watchdog->deadline_ns = 0;
            __atomic_or_fetch(&thread->abi.interrupt, WJ_INTERRUPT_TIMEOUT, __ATOMIC_SEQ_CST);
        }
        uint64_t wake_ns = signal_guest(thread) ? now + RESEND_NS : watchdog->deadline_ns;
        struct timespec until = wj_timespec_of(wake_ns);
        if (wake_ns)
            pthread_cond_clockwait(&watchdog->wake, &watchdog->lock, CLOCK_MONOTONIC, &until);
        else
            pthread_cond_wait(&watchdog->wake, &watchdog->lock);
    }
    pthread_mutex_unlock(&watchdog->lock);
    return NULL;
}

/* With the lock held. */
static bool wake_watchdog(wj_core_thread *thread) {
    wj_watchdog *watchdog = &thread->watchdog;
    if (!watchdog->started) watchdog->started = wj_start_thread(&watchdog->thread, WATCHDOG_STACK, watch, thread);
    pthread_cond_signal(&watchdog->wake);
    return watchdog->started;
}

void wj_store_interrupt(wj_store *store) {
    wj_core_thread *thread = wj_thread_of_store(store);
    wj_watchdog *watchdog = &thread->watchdog;
    pthread_mutex_lock(&watchdog->lock);
    __atomic_store_n(&watchdog->armed, true, __ATOMIC_SEQ_CST);
    __atomic_or_fetch(&thread->abi.interrupt, WJ_INTERRUPT_REQUESTED, __ATOMIC_SEQ_CST);
    /* A call that has yet to start will see the word. Without a thread to repeat it, one signal is all there is. */
    if (__atomic_load_n(&watchdog->guest, __ATOMIC_SEQ_CST) && !wake_watchdog(thread)) signal_guest(thread);
    pthread_mutex_unlock(&watchdog->lock);
}

wj_error *wj_store_set_timeout(wj_store *store, uint64_t nanoseconds) {
    wj_core_thread *thread = wj_thread_of_store(store);
    wj_watchdog *watchdog = &thread->watchdog;
    uint64_t deadline = 0;
    if (nanoseconds && __builtin_add_overflow(wj_now_ns(), nanoseconds, &deadline)) deadline = 0;
    pthread_mutex_lock(&watchdog->lock);
    __atomic_and_fetch(&thread->abi.interrupt, ~(uint32_t)WJ_INTERRUPT_TIMEOUT, __ATOMIC_SEQ_CST);
    if (deadline) __atomic_store_n(&watchdog->armed, true, __ATOMIC_SEQ_CST);
    bool watched = !deadline || wake_watchdog(thread);
    watchdog->deadline_ns = watched ? deadline : 0;
    pthread_mutex_unlock(&watchdog->lock);
    return watched ? NULL : wj_error_new(WJ_ERROR_RESOURCE, "cannot start the thread that keeps the time limit");
}

wj_error *wj_check_interrupt(wj_instance *instance) {
    const wj_thread *thread = wj_core_instance_of(instance)->thread;
    return wj_is_interrupted(thread) ? wj_error_of_trap(wj_interrupt_cause(thread)) : NULL;
}

void wj_watchdog_settle(wj_watchdog *watchdog, wj_thread *thread, const wj_error *outcome) {
    pthread_mutex_lock(&watchdog->lock);
    /* Only now is a request used up, so a host function cannot lose it by dropping the error of an inner call. */
    wj_trap trap = outcome ? wj_error_trap(outcome) : WJ_TRAP_NONE;
    if (trap == WJ_TRAP_INTERRUPTED || trap == WJ_TRAP_TIMEOUT)
        __atomic_and_fetch(&thread->interrupt, ~(uint32_t)WJ_INTERRUPT_REQUESTED, __ATOMIC_SEQ_CST);
    bool signalled = watchdog->signalled;
    watchdog->signalled = false;
    pthread_mutex_unlock(&watchdog->lock);
    /* Any system call delivers a signal that is still on its way. */
    if (signalled) sched_yield();
}

void wj_watchdog_stop(wj_watchdog *watchdog) {
    pthread_mutex_lock(&watchdog->lock);
    bool started = watchdog->started;
    watchdog->stopping = true;
    pthread_cond_signal(&watchdog->wake);
    pthread_mutex_unlock(&watchdog->lock);
    if (started) pthread_join(watchdog->thread, NULL);
}
