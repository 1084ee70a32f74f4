/* The background threads, and the jobs that wait for them. */
#ifndef WJIT_CORE_QUEUE_H
#define WJIT_CORE_QUEUE_H

#include <pthread.h>

#include "core/tier/agenda.h"

enum { WJ_HEAT_LEVELS = 32, WJ_MOST_COMPILERS = 8 };

typedef struct wj_compiler_thread {
    pthread_t thread;
    struct wj_queue *queue;
    wj_job *running;
    const wj_module_info *running_module; /* a job that has just ended may be rewritten */
    uint64_t since_ns;
} wj_compiler_thread;

/* Empty when zeroed. A job waits at the level that is the logarithm of its heat, so no step needs a search. */
typedef struct wj_queue {
    pthread_mutex_t lock;
    pthread_cond_t has_work, finished;
    bool stopping;
    uint32_t thread_count, idle_count, job_count;
    uint64_t arrivals; /* of jobs and agendas */
    int guest_core;    /* where the latest came from */
    wj_job *levels[WJ_HEAT_LEVELS];
    wj_agenda *agendas;
    wj_compiler_thread threads[WJ_MOST_COMPILERS];
} wj_queue;

/* Makes a job pending. Returns false if there is no thread to do it. For this and the next, the caller holds the lock
 * of the job's history. */
bool wj_queue_add(wj_queue *queue, wj_job *job);

/* Notes that a pending job was asked for again. */
void wj_queue_heat(wj_queue *queue, wj_job *job);

/* These take a job off the queue for the caller to do, and return true. If it is being done, the second waits for that.
 */
bool wj_queue_withdraw(wj_queue *queue, wj_job *job);
bool wj_queue_take(wj_queue *queue, wj_job *job);

void wj_queue_add_agenda(wj_queue *queue, wj_agenda *agenda);
void wj_queue_remove_agenda(wj_queue *queue, wj_agenda *agenda);

/* For the caller to do; or NULL. `taken` gets how far the agenda has come. */
wj_job *wj_queue_take_chore(wj_queue *queue, wj_agenda *agenda, uint32_t *taken);

/* Waits until the deadline for those of a module's jobs that have been running since `since_ns`. */
void wj_queue_await(wj_queue *queue, const wj_module_info *module, uint64_t since_ns, uint64_t deadline_ns);

/* Does a module's jobs, and waits for those that are running. */
void wj_queue_finish(wj_queue *queue, const wj_module_info *module);

/* Removes a module's jobs, and waits for one that is running to notice. */
void wj_queue_cancel(wj_queue *queue, const wj_module_info *module);

void wj_queue_stop(wj_queue *queue);

#endif
