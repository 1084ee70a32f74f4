/* Each thread has a store of its own, with a new instance of the one module, so all share its code and its profile.
 * The first thread to end by an exit or a trap decides how the run ends, and interrupts the others. Only the first has
 * the time limit, since the run lasts no longer than its call. */
#include "frontends/cli/threads.h"

#include <sched.h>
#include <stdlib.h>
#include <time.h>

#include "frontends/cli/messages.h"

#define SPAWN_MODULE "wasi"
#define SPAWN "thread-spawn"
#define START "wasi_thread_start"

enum { LAST_ID = 0x1fffffff }; /* a guest's locks use the bits above */
enum { REPEAT_NS = 10000000, NS_PER_SECOND = 1000000000 };

struct cli_thread {
    cli_threads *group;
    wj_store *store;
    int32_t id, argument;
    bool may_begin; /* atomic */
    cli_thread *next;
};

wj_error *cli_define_shared_memories(wj_store *store, const wj_module *module) {
    wj_error *error = NULL;
    const wj_extern_info *import;
    for (size_t position = 0; !error && (import = wj_module_import(module, position)); position++) {
        wj_extern memory;
        if (!import->limits.is_shared || wj_store_find(store, import->module, import->name, &memory)) continue;
        memory.kind = WJ_EXTERN_MEMORY;
        error = wj_make_memory(store, import->limits, &memory.memory);
        if (!error) error = wj_define_extern(store, import->module, import->name, memory);
    }
    return error;
}

/* ---- Ending. */

/* With the lock held, which it gives up for a moment. An interrupt needs a thread to repeat its signal, and a guest
 * that spawns may have left the system no room for one. So whoever awaits an interrupt's effect sends it again. */
static void pause_briefly(cli_threads *group) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long ns = now.tv_nsec + REPEAT_NS;
    struct timespec until = {now.tv_sec + ns / NS_PER_SECOND, ns % NS_PER_SECOND};
    pthread_cond_clockwait(&group->progress, &group->lock, CLOCK_MONOTONIC, &until);
}

/* With the lock held. It takes the outcome, which counts only if it is the first; and returns whether it was. */
static bool decide(cli_threads *group, wj_error *outcome) {
    if (group->is_ending) {
        wj_error_free(outcome);
        return false;
    }
    group->is_ending = true;
    group->outcome = outcome;
    return true;
}

/* With the lock held. */
static void interrupt_spawned(const cli_threads *group) {
    for (const cli_thread *thread = group->running; thread; thread = thread->next) wj_store_interrupt(thread->store);
}

wj_error *cli_threads_end(cli_threads *threads, wj_error *outcome) {
    pthread_mutex_lock(&threads->lock);
    decide(threads, outcome);
    threads->first_has_ended = true;
    pthread_cond_broadcast(&threads->progress);
    for (; threads->count > 0; pause_briefly(threads)) interrupt_spawned(threads);
    pthread_mutex_unlock(&threads->lock);
    return threads->outcome;
}

/* The store is freed only once nobody can interrupt it, and the thread counts until then. */
static void leave(cli_thread *thread, wj_error *outcome) {
    cli_threads *group = thread->group;
    pthread_mutex_lock(&group->lock);
    cli_thread **link = &group->running;
    while (*link != thread) link = &(*link)->next;
    *link = thread->next;
    group->spare_fuel += wj_store_fuel(thread->store);
    if (outcome && decide(group, outcome)) {
        interrupt_spawned(group);
        for (; !group->first_has_ended; pause_briefly(group)) wj_store_interrupt(group->first);
    }
    pthread_mutex_unlock(&group->lock);

    wj_store_free(thread->store);
    free(thread);
    pthread_mutex_lock(&group->lock);
    if (--group->count == 0) pthread_cond_broadcast(&group->progress);
    pthread_mutex_unlock(&group->lock);
}

/* ---- Spawning. */

/* Zig's library notes a thread's id after the spawn, and never sees the end of one that has ended by then. So a thread
 * gives its spawner a head start. It does not sleep for that, since waking it could take the spawner's processor. */
static void await_spawner(const cli_thread *thread) {
    while (!__atomic_load_n(&thread->may_begin, __ATOMIC_ACQUIRE)) sched_yield();
}

static void *run_thread(void *data) {
    cli_thread *thread = data;
    await_spawner(thread);
    wj_instance *instance = NULL;
    wj_error *error = thread->group->report ? wj_report_join(thread->group->report) : NULL;
    if (!error) error = wj_instantiate(thread->store, thread->group->module, &instance);
    const wj_val arguments[] = {{.type = WJ_I32, .i32 = thread->id}, {.type = WJ_I32, .i32 = thread->argument}};
    if (!error) error = wj_call(wj_instance_func(instance, START), arguments, 2, NULL, 0);
    wj_report_leave();
    leave(thread, error);
    return NULL;
}

static wj_error *spawn(void *data, wj_instance *caller, wj_slot *slots);

static wj_error *furnish(cli_threads *group, wj_store *store, wj_store *spawner) {
    const cli_options *options = group->options;
    wj_error *error = wj_define_function(store, SPAWN_MODULE, SPAWN, "i:i", spawn, group);
    if (!error) error = group->define_plugins(group->data, store, spawner);
    const wj_extern_info *import;
    for (size_t position = 0; !error && (import = wj_module_import(group->module, position)); position++) {
        wj_extern memory;
        if (import->limits.is_shared && wj_store_find(spawner, import->module, import->name, &memory))
            error = wj_define_extern(store, import->module, import->name, memory);
    }
    return error || !options->trap_unknown_imports ? error : wj_define_trapping_imports(store, group->module);
}

/* With the lock held. A run has one budget, however many threads it starts. The shares shrink as threads are added,
 * since halving each time would leave nothing of any budget after 64. */
static void share_fuel(cli_threads *group, wj_store *spawner, wj_store *store) {
    uint64_t all = wj_store_fuel(spawner) + group->spare_fuel;
    uint64_t share = all / (group->count + 2);
    group->spare_fuel = 0;
    wj_error_free(wj_store_set_fuel(spawner, all - share));
    wj_error_free(wj_store_set_fuel(store, share));
}

/* With the lock held. Returns the thread's id, or -1. */
static int32_t start(cli_threads *group, cli_thread *thread, wj_store *spawner) {
    bool has_room = group->options->may_spawn && group->count + 1 < group->options->max_threads;
    if (!has_room || group->is_ending || group->last_id == LAST_ID) return -1;
    thread->id = (int32_t)++group->last_id;
    if (group->options->config.fuel) share_fuel(group, spawner, thread->store);
    pthread_t host;
    if (pthread_create(&host, NULL, run_thread, thread) != 0) {
        group->spare_fuel += wj_store_fuel(thread->store);
        return -1;
    }
    pthread_detach(host);
    thread->next = group->running;
    group->running = thread;
    group->count++;
    return thread->id;
}

/* Why no spawn could ever work, or NULL. */
static const char *find_fault(const cli_threads *group, wj_instance *caller) {
    if (group->options->preloads.count) return "a thread cannot be spawned in a run with --preload";
    const wj_func *function = wj_instance_func(caller, START);
    const wj_functype *type = function ? wj_func_type(function) : NULL;
    if (!type || type->param_count != 2 || type->result_count || type->params[0] != WJ_I32 || type->params[1] != WJ_I32)
        return "to spawn a thread, the module must export " START "(i32, i32)";
    const wj_extern_info *import;
    for (size_t position = 0; (import = wj_module_import(group->module, position)); position++)
        if (import->limits.is_shared) return NULL;
    return "to spawn a thread, the module must import a shared memory: link it with --import-memory --shared-memory";
}

static wj_error *spawn(void *data, wj_instance *caller, wj_slot *slots) {
    cli_threads *group = data;
    const char *fault = find_fault(group, caller);
    if (fault) return wj_error_host(fault);
    cli_thread *thread = malloc(sizeof *thread);
    int32_t argument = (int32_t)slots[0].i32, id = -1;
    slots[0].i32 = (uint32_t)id;
    if (!thread) return NULL;

    *thread = (cli_thread){.group = group, .argument = argument};
    wj_error *error = wj_store_new_sibling(wj_instance_store(caller), &thread->store);
    if (!error) error = furnish(group, thread->store, wj_instance_store(caller));
    pthread_mutex_lock(&group->lock);
    if (!error) id = start(group, thread, wj_instance_store(caller));
    pthread_mutex_unlock(&group->lock);
    slots[0].i32 = (uint32_t)id;
    if (id > 0) {
        __atomic_store_n(&thread->may_begin, true, __ATOMIC_RELEASE);
        return NULL;
    }
    wj_error_free(error);
    wj_store_free(thread->store);
    free(thread);
    return NULL;
}

wj_error *cli_threads_begin(cli_threads *threads) {
    const wj_extern_info *import;
    for (size_t position = 0; (import = wj_module_import(threads->module, position)); position++)
        if (cli_name_is(import->module, SPAWN_MODULE) && cli_name_is(import->name, SPAWN))
            return wj_define_function(threads->first, SPAWN_MODULE, SPAWN, "i:i", spawn, threads);
    return NULL;
}
