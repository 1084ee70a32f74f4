/* Compiles the hottest job first, and among equals the oldest. A thread starts with the first job, and
 * another whenever jobs pile up, until there is one for each core but the guest's. Chores fill the time between. */
#include "core/tier/queue.h"

#include <utlist.h>

#include "core/base/clock.h"
#include "core/base/cores.h"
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

static void add_thread_if_due(wj_queue *queue, uint32_t waiting);

static wj_job *take_any_chore(wj_queue *queue) {
    for (wj_agenda *agenda = queue->agendas; agenda; agenda = agenda->next) {
        wj_job *job = wj_agenda_take(agenda);
        if (job) add_thread_if_due(queue, agenda->count - agenda->taken);
        if (job) return job;
    }
    return NULL;
}

/* The lock is held before and after. It is not while the thread changes cores, which may take a while. */
static void wait_for_work(wj_queue *queue) {
    uint64_t seen = queue->arrivals;
    int guest_core = queue->guest_core;
    queue->idle_count++;
    pthread_mutex_unlock(&queue->lock);
    wj_detour detour = wj_plan_detour(guest_core);
    wj_begin_detour(&detour);
    pthread_mutex_lock(&queue->lock);
    while (queue->arrivals == seen && !queue->stopping) pthread_cond_wait(&queue->has_work, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
    wj_end_detour(&detour);
    pthread_mutex_lock(&queue->lock);
    queue->idle_count--;
}

static void note_arrival(wj_queue *queue) {
    queue->arrivals++;
    queue->guest_core = sched_getcpu();
}

static void *serve(void *data) {
    wj_compiler_thread *self = data;
    wj_queue *queue = self->queue;
    pthread_setname_np(pthread_self(), "wjit-compile");
    pthread_mutex_lock(&queue->lock);
    while (!queue->stopping) {
        wj_job *job = take_hottest(queue);
        if (!job) job = take_any_chore(queue);
        if (!job) {
            wait_for_work(queue);
        } else if (!wj_policy_still_wanted(job)) {
            __atomic_store_n(&job->state, WJ_JOB_IDLE, __ATOMIC_RELEASE);
        } else {
            self->running = job;
            self->since_ns = wj_now_ns();
            __atomic_store_n(&job->started_ns, self->since_ns, __ATOMIC_RELAXED);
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

static void add_thread_if_due(wj_queue *queue, uint32_t waiting) {
    uint32_t count = queue->thread_count;
    if (count > 0 &&
        (queue->idle_count > 0 || waiting < BACKLOG * count || count == WJ_MOST_COMPILERS || count >= wj_spare_cores()))
        return;
    wj_compiler_thread *added = &queue->threads[count];
    added->queue = queue;
    queue->thread_count += wj_start_thread(&added->thread, THREAD_STACK, serve, added);
}

bool wj_queue_add(wj_queue *queue, wj_job *job) {
    pthread_mutex_lock(&queue->lock);
    add_thread_if_due(queue, queue->job_count);
    bool added = queue->thread_count > 0;
    if (added) {
        __atomic_store_n(&job->state, WJ_JOB_PENDING, __ATOMIC_RELAXED);
        enqueue(queue, job);
        note_arrival(queue);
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

void wj_queue_add_agenda(wj_queue *queue, wj_agenda *agenda) {
    pthread_mutex_lock(&queue->lock);
    agenda->is_queued = true;
    LL_APPEND(queue->agendas, agenda);
    note_arrival(queue);
    add_thread_if_due(queue, agenda->count);
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_broadcast(&queue->has_work);
}

void wj_queue_remove_agenda(wj_queue *queue, wj_agenda *agenda) {
    pthread_mutex_lock(&queue->lock);
    if (agenda->is_queued) LL_DELETE(queue->agendas, agenda);
    agenda->is_queued = false;
    pthread_mutex_unlock(&queue->lock);
}

wj_job *wj_queue_take_chore(wj_queue *queue, wj_agenda *agenda, uint32_t *taken) {
    pthread_mutex_lock(&queue->lock);
    wj_job *job = wj_agenda_take(agenda);
    *taken = agenda->taken;
    pthread_mutex_unlock(&queue->lock);
    return job;
}

static bool is_running(const wj_queue *queue, const wj_module_info *module, uint64_t since_ns) {
    for (const wj_compiler_thread *each = queue->threads; each < queue->threads + queue->thread_count; each++)
        if (each->running && each->running_module == module && each->since_ns <= since_ns) return true;
    return false;
}

void wj_queue_await(wj_queue *queue, const wj_module_info *module, uint64_t since_ns, uint64_t deadline_ns) {
    struct timespec deadline = wj_timespec_of(deadline_ns);
    pthread_mutex_lock(&queue->lock);
    while (is_running(queue, module, since_ns) &&
           pthread_cond_clockwait(&queue->finished, &queue->lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    pthread_mutex_unlock(&queue->lock);
}

static wj_job *take_first_of(wj_queue *queue, const wj_module_info *module) {
    pthread_mutex_lock(&queue->lock);
    wj_job *job = NULL;
    for (int level = 0; !job && level < WJ_HEAT_LEVELS; level++)
        for (job = queue->levels[level]; job && job->function->module != module;) job = job->next;
    if (job) dequeue(queue, job);
    pthread_mutex_unlock(&queue->lock);
    return job;
}

void wj_queue_finish(wj_queue *queue, const wj_module_info *module) {
    for (wj_job *job; (job = take_first_of(queue, module));) wj_job_promote(job);
    wj_queue_await(queue, module, UINT64_MAX, UINT64_MAX);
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
