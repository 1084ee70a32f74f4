/* What a shared memory has beyond any other: a count of the stores that hold it, and the threads that wait on it. */
#ifndef WJIT_CORE_SHARING_H
#define WJIT_CORE_SHARING_H

#include <pthread.h>

#include <wjit/runtime.h>
#include <wjit/wjit.h>

#include "core/objects/account.h"

typedef struct wj_waiter wj_waiter;

typedef struct wj_sharing {
    const wj_config *config; /* of its engine */
    wj_account *payer;       /* of the store that made it; it has the whole size */
    uint32_t holders;        /* atomic */
    pthread_mutex_t growth;  /* held while its size changes, or is given to a guest */
    pthread_mutex_t lock;    /* of the waiters */
    wj_waiter *waiters;      /* the earliest first */
} wj_sharing;

/* The first three are the results of the instruction. */
typedef enum wj_wait_end { WJ_WAIT_WOKEN, WJ_WAIT_NOT_EQUAL, WJ_WAIT_TIMED_OUT, WJ_WAIT_INTERRUPTED } wj_wait_end;

/* Sleeps if the 4 or 8 `bytes` at `place` are `expected`. A negative timeout is none. */
wj_wait_end wj_wait(wj_sharing *sharing, const wj_thread *thread, const void *place, uint32_t bytes, uint64_t expected,
                    int64_t timeout_ns);

/* Wakes the earliest of those that wait at `place`, and returns how many. */
uint32_t wj_notify(wj_sharing *sharing, const void *place, uint32_t most);

#endif
