/* Compiles the hottest job first, and among equals the oldest. A thread starts with the first job, and
 * another whenever jobs pile up, until there is one for each core but the guest's. */
#include "core/tier/queue.h"

#include <utlist.h>

#include "core/base/thread.h"
#include "core/tier/policy.h"

enum { THREAD_STACK = 2 << 20 };
enum { BACKLOG = 2 }; /* waiting jobs for each thread, past which another starts */

static void enqueue(wj_queue *queue, wj_job *job) {
    job->level = (uint8_t)(WJ_HEAT_LEVELS - 1 - __builtin_clz(job->heat | 1));
    job->queued = true;
    queue->job_count++;
    DL_APPEND(queue->levels[job->level], job);
}

static void dequeue(wj_queue *queue, wj_job *job) {
    job->queued = false;
    queue->job_count--;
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
    wj_compiler_thread *self = data;
    wj_queue *queue = self->queue;
    pthread_setname_np(pthread_self(), "wjit-compile");
    pthread_mutex_lock(&queue->lock);
    while (!queue->stopping) {
        wj_job *job = take_hottest(queue);
        if (!job) {
            queue->idle_count++;
            pthread_cond_wait(&queue->has_work, &queue->lock);
            queue->idle_count--;
        } else if (!wj_policy_still_wanted(job)) {
            __atomic_store_n(&job->state, WJ_JOB_IDLE, __ATOMIC_RELEASE);
        } else {
            self->running = job;
            self->running_module = job->function->module;
            pthread_mutex_unlock(&queue->lock);
            wj_job_promote(job);
            pthread_mutex_lock(&queue->lock);
            self->running = NULL;
            pthread_cond_broadcast(&queue->finished);
        }
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

static void add_thread_if_due(wj_queue *queue) {
    uint32_t count = queue->thread_count;
    if (count > 0 && (queue->idle_count > 0 || queue->job_count < BACKLOG * count || count == WJ_MOST_COMPILERS ||
                      count >= wj_spare_cores()))
        return;
    wj_compiler_thread *added = &queue->threads[count];
    added->queue = queue;
    queue->thread_count += wj_start_thread(&added->thread, THREAD_STACK, serve, added);
}

bool wj_queue_add(wj_queue *queue, wj_job *job) {
    pthread_mutex_lock(&queue->lock);
    add_thread_if_due(queue);
    bool added = queue->thread_count > 0;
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

bool wj_queue_withdraw(wj_queue *queue, wj_job *job) {
    pthread_mutex_lock(&queue->lock);
    bool taken = job->queued;
    if (taken) dequeue(queue, job);
    pthread_mutex_unlock(&queue->lock);
    return taken;
}

bool wj_queue_take(wj_queue *queue, wj_job *job) {
    if (wj_queue_withdraw(queue, job)) return true;
    pthread_mutex_lock(&queue->lock);
    for (uint32_t i = 0; i < queue->thread_count; i++)
        while (queue->threads[i].running == job) pthread_cond_wait(&queue->finished, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
    return false;
}

/* Those of one module, or with NULL of all. Returns whether there were any. */
static bool cancel_running(wj_queue *queue, const wj_module_info *module) {
    bool found = false;
    for (const wj_compiler_thread *each = queue->threads; each < queue->threads + queue->thread_count; each++) {
        if (!each->running || (module && each->running_module != module)) continue;
        __atomic_store_n(&each->running->cancelled, 1, __ATOMIC_RELAXED);
        found = true;
    }
    return found;
}

void wj_queue_cancel(wj_queue *queue, const wj_module_info *module) {
    pthread_mutex_lock(&queue->lock);
    for (int level = 0; level < WJ_HEAT_LEVELS; level++) {
        for (wj_job *job = queue->levels[level], *next = NULL; job; job = next) {
            next = job->next;
            if (job->function->module == module) dequeue(queue, job);
        }
    }
    while (cancel_running(queue, module)) pthread_cond_wait(&queue->finished, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
}

void wj_queue_stop(wj_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->stopping = true;
    cancel_running(queue, NULL);
    pthread_cond_broadcast(&queue->has_work);
    pthread_mutex_unlock(&queue->lock);
    for (uint32_t i = 0; i < queue->thread_count; i++) pthread_join(queue->threads[i].thread, NULL);
}
