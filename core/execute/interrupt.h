/* Interrupts and timeouts.
 *
 * Both set a bit in wj_thread.interrupt, which C code tests. Machine code tests nothing, and a blocked call cannot, so
 * a watchdog thread also signals the guest's thread until its call has ended. A store that uses neither has no such
 * thread. */
#ifndef WJIT_CORE_INTERRUPT_H
#define WJIT_CORE_INTERRUPT_H

#include <pthread.h>

#include <wjit/helpers.h>
#include <wjit/wjit.h>

enum { WJ_INTERRUPT_REQUESTED = 1, WJ_INTERRUPT_TIMEOUT = 2 };

typedef struct wj_watchdog {
    pthread_t guest; /* atomic: the thread that is in a call, or 0 */
    bool armed;      /* atomic: a signal may be sent, so a call that ends must take the lock */
    pthread_mutex_t lock;
    pthread_cond_t wake;
    pthread_t thread;
    bool started, stopping, signalled;
    uint64_t deadline_ns; /* or 0 */
} wj_watchdog;

static inline wj_trap wj_interrupt_cause(const wj_thread *thread) {
    bool timeout = __atomic_load_n(&thread->interrupt, __ATOMIC_RELAXED) & WJ_INTERRUPT_TIMEOUT;
    return timeout ? WJ_TRAP_TIMEOUT : WJ_TRAP_INTERRUPTED;
}

/* Notes that a call begins. Returns false if one was running already.
 *
 * Here the guest writes `guest` and then reads the interrupt word; the watchdog does the reverse. Each write is a full
 * barrier, so at least one of them sees the other. Leaving works the same way with `armed`. */
static inline bool wj_watchdog_enter(wj_watchdog *watchdog) {
    if (__atomic_load_n(&watchdog->guest, __ATOMIC_RELAXED)) return false;
    __atomic_store_n(&watchdog->guest, pthread_self(), __ATOMIC_SEQ_CST);
    return true;
}

void wj_watchdog_settle(wj_watchdog *watchdog, wj_thread *thread, const wj_error *outcome);

/* Notes that the outermost call has ended. No signal reaches the host's own code after this. */
static inline void wj_watchdog_leave(wj_watchdog *watchdog, wj_thread *thread, const wj_error *outcome) {
    __atomic_store_n(&watchdog->guest, 0, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&watchdog->armed, __ATOMIC_SEQ_CST)) wj_watchdog_settle(watchdog, thread, outcome);
}

void wj_watchdog_stop(wj_watchdog *watchdog);

#endif
