/* Waiting and waking. The kernel's futex cannot do it alone: that compares only 32 bits, and may wake for no reason,
 * which a guest must not see. So a waiter compares and joins a list under a lock, and then sleeps on a word of its own.
 * The signal of an interrupt ends that sleep, as it would not end one on a condition variable. */
#include "core/objects/sharing.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <wjit/helpers.h>

#include "core/base/clock.h"

/* It lies on its thread's stack, and that takes the lock before it leaves. */
struct wj_waiter {
    const void *place;
    uint32_t is_woken; /* atomic; set, and taken off the list, under the lock */
    wj_waiter *next;
};

/* The link that leads to a waiter; for NULL, the last. A list is no longer than the number of threads. */
static wj_waiter **link_to(wj_sharing *sharing, const wj_waiter *waiter) {
    wj_waiter **link = &sharing->waiters;
    while (*link != waiter) link = &(*link)->next;
    return link;
}

static uint64_t read_place(const void *place, uint32_t bytes) {
    if (bytes == sizeof(uint32_t)) return __atomic_load_n((const uint32_t *)place, __ATOMIC_SEQ_CST);
    return __atomic_load_n((const uint64_t *)place, __ATOMIC_SEQ_CST);
}

static wj_wait_end sleep_until(wj_waiter *waiter, const wj_thread *thread, uint64_t deadline_ns) {
    struct timespec until = wj_timespec_of(deadline_ns);
    while (!__atomic_load_n(&waiter->is_woken, __ATOMIC_RELAXED)) {
        if (wj_is_interrupted(thread)) return WJ_WAIT_INTERRUPTED;
        if (wj_now_ns() >= deadline_ns) return WJ_WAIT_TIMED_OUT;
        syscall(SYS_futex, &waiter->is_woken, FUTEX_WAIT_BITSET_PRIVATE, 0, &until, NULL, FUTEX_BITSET_MATCH_ANY);
    }
    return WJ_WAIT_WOKEN;
}

wj_wait_end wj_wait(wj_sharing *sharing, const wj_thread *thread, const void *place, uint32_t bytes, uint64_t expected,
                    int64_t timeout_ns) {
    wj_waiter waiter = {.place = place};
    pthread_mutex_lock(&sharing->lock);
    bool is_equal = read_place(place, bytes) == expected;
    if (is_equal) *link_to(sharing, NULL) = &waiter;
    pthread_mutex_unlock(&sharing->lock);
    if (!is_equal) return WJ_WAIT_NOT_EQUAL;

    wj_wait_end end = sleep_until(&waiter, thread, timeout_ns < 0 ? UINT64_MAX : wj_now_ns() + (uint64_t)timeout_ns);
    pthread_mutex_lock(&sharing->lock);
    /* A notify that came late has counted this thread all the same. */
    if (waiter.is_woken)
        end = WJ_WAIT_WOKEN;
    else
        *link_to(sharing, &waiter) = waiter.next;
    pthread_mutex_unlock(&sharing->lock);
    return end;
}

uint32_t wj_notify(wj_sharing *sharing, const void *place, uint32_t most) {
    uint32_t woken = 0;
    pthread_mutex_lock(&sharing->lock);
    for (wj_waiter **link = &sharing->waiters; *link && woken < most;) {
        wj_waiter *waiter = *link;
        if (waiter->place != place) {
            link = &waiter->next;
            continue;
        }
        *link = waiter->next;
        __atomic_store_n(&waiter->is_woken, 1, __ATOMIC_RELAXED);
        syscall(SYS_futex, &waiter->is_woken, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
        woken++;
    }
    pthread_mutex_unlock(&sharing->lock);
    return woken;
}
