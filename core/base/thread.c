/* Starts threads that stay out of the host's way. */
#include "core/base/thread.h"

#include <link.h>
#include <signal.h>
#include <stdlib.h>

#include "core/base/cores.h"

static int add_thread_locals(struct dl_phdr_info *object, size_t info_size, void *total) {
    (void)info_size;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_TLS) *(size_t *)total += segment->p_memsz + segment->p_align;
    return 0;
}

typedef struct launch {
    void *(*work)(void *data);
    void *data;
    wj_detour detour;
} launch;

static void *arrive(void *allocated) {
    launch plan = *(launch *)allocated;
    free(allocated);
    wj_end_detour(&plan.detour);
    return plan.work(plan.data);
}

static bool create(pthread_t *thread, size_t stack_size, launch plan) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) return false;
    pthread_attr_setstacksize(&attributes, stack_size);
    if (plan.detour.is_taken) pthread_attr_setaffinity_np(&attributes, sizeof(cpu_set_t), &plan.detour.others);
    launch *allocated = malloc(sizeof plan);
    if (allocated) *allocated = plan;
    bool started = allocated && pthread_create(thread, &attributes, arrive, allocated) == 0;
    if (!started) free(allocated);
    pthread_attr_destroy(&attributes);
    return started;
}

bool wj_start_thread(pthread_t *thread, size_t stack_size, void *(*work)(void *data), void *data) {
    /* A blocked fault would kill the process without a word to the host's handler. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof faults[0]; i++) sigdelset(&blocked, faults[i]);

    /* glibc takes the whole process's thread-local data out of each stack. */
    dl_iterate_phdr(add_thread_locals, &stack_size);
    wj_detour detour = wj_plan_detour(sched_getcpu());
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    bool started = create(thread, stack_size, (launch){work, data, detour});
    /* A security module may refuse the choice of cores. */
    if (!started && detour.is_taken) started = create(thread, stack_size, (launch){.work = work, .data = data});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}
