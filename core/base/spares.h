/* A shelf of things that are dear to make, kept for whoever next needs the same. Any thread may use it. */
#ifndef WJIT_CORE_SPARES_H
#define WJIT_CORE_SPARES_H

#include <pthread.h>
#include <stdint.h>

/* One for each thread of a large server. An idle memory holds 8 GiB of address space, of which there is 128 TiB. */
enum { WJ_MOST_SPARES = 64 };

/* Things with equal labels can stand in for each other. */
typedef struct wj_spare {
    uint64_t label;
    void *thing;
} wj_spare;

/* Empty when zeroed. */
typedef struct wj_spares {
    pthread_mutex_t lock;
    uint32_t count;
    wj_spare all[WJ_MOST_SPARES]; /* the oldest first */
} wj_spares;

/* The latest with this label, or NULL. */
void *wj_spares_take(wj_spares *spares, uint64_t label);

/* Returns the thing that had to make room, for the caller to free, or NULL. */
void *wj_spares_put(wj_spares *spares, uint64_t label, void *thing);

/* Frees them all. No other thread may be using the shelf. */
void wj_spares_clear(wj_spares *spares, void (*destroy)(void *thing));

#endif
