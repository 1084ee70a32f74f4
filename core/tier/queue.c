/* Compiles the hottest job first, and among equals the oldest. The thread starts with the first job. */
#include "core/tier/queue.h"

#include <utlist.h>

#include "core/base/thread.h"
#include "core/tier/policy.h"

enum { THREAD_STACK = 2 << 20 };

static void enqueue(wj_queue *queue, wj_job *job) {
    job->level = (uint8_t)(WJ_HEAT_LEVELS - 1 - __builtin_clz(job->heat | 1));
    job->queued = true;
    DL_APPEND(queue->levels[job->level], job);
}

static void dequeue(wj_queue *queue, wj_job *job) {
    job->queued = false;
    DL_DELETE(queue->levels[job->level], job);
}

static wj_job *take_hottest(wj_queue *queue) {
    for (int level = WJ_HEAT_LEVELS - 1; level >= 0; level--) {
        wj_job *job = queue->levels[level];
        if (!job) continue;
        dequeue(queue, job);
        return job;
    }
    return NULL;
}

static void *serve(void *data) {
    wj_queue *queue = data;
    pthread_setname_np(pthread_self(), "wjit-compile");
    pthread_mutex_lock(&queue->lock);
    while (!queue->stopping) {
        wj_job *job = take_hottest(queue);
        if (!job) {
            pthread_cond_wait(&queue->has_work, &queue->lock);
        } else if (!wj_policy_still_wanted(job)) {
            __atomic_store_n(&job->state, WJ_JOB_IDLE, __ATOMIC_RELEASE);
        } else {
            queue->running = job;
            queue->running_module = job->function->module;
            pthread_mutex_unlock(&queue->lock);
            wj_job_promote(job);
            pthread_mutex_lock(&queue->lock);
            queue->running = NULL;
            pthread_cond_broadcast(&queue->finished);
        }
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

bool wj_queue_add(wj_queue *queue, wj_job *job) {
    pthread_mutex_lock(&queue->lock);
    if (!queue->started) queue->started = wj_start_thread(&queue->thread, THREAD_STACK, serve, queue);
    bool added = queue->started;
    if (added) {
        __atomic_store_n(&job->state, WJ_JOB_PENDING, __ATOMIC_RELAXED);
        enqueue(queue, job);
    }
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->has_work);
    return added;
}

void wj_queue_heat(wj_queue *queue, wj_job *job) {
    if (job->heat == UINT32_MAX) return;
    job->heat++;
    bool reached_next_level = (job->heat & (job->heat - 1)) == 0;
    if (!reached_next_level) return;
    pthread_mutex_lock(&queue->lock);
    if (job->queued) {
        dequeue(queue, job);
        enqueue(queue, job);
    }
    pthread_mutex_unlock(&queue->lock);
}

bool wj_queue_take(wj_queue *queue, wj_job *job) {
    pthread_mutex_lock(&queue->lock);
    while (queue->running == job) pthread_cond_wait(&queue->finished, &queue->lock);
    bool taken = job->queued;
    if (taken) dequeue(queue, job);
    pthread_mutex_unlock(&queue->lock);
    return taken;
}

void wj_queue_cancel(wj_queue *queue, const wj_module_info *module) {
    pthread_mutex_lock(&queue->lock);
    for (int level = 0; level < WJ_HEAT_LEVELS; level++) {
        for (wj_job *job = queue->levels[level], *next = NULL; job; job = next) {
            next = job->next;
            if (job->function->module == module) dequeue(queue, job);
        }
    }
    while (queue->running && queue->running_module == module) {
        __atomic_store_n(&queue->running->cancelled, 1, __ATOMIC_RELAXED);
        pthread_cond_wait(&queue->finished, &queue->lock);
    }
    pthread_mutex_unlock(&queue->lock);
}

void wj_queue_stop(wj_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->stopping = true;
    if (queue->running) __atomic_store_n(&queue->running->cancelled, 1, __ATOMIC_RELAXED);
    pthread_cond_signal(&queue->has_work);
    pthread_mutex_unlock(&queue->lock);
    if (queue->started) pthread_join(queue->thread, NULL);
}
