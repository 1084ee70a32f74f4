/* Starts threads that stay out of the host's way. */
#include "core/base/thread.h"

#include <link.h>
#include <signal.h>

static int add_thread_locals(struct dl_phdr_info *object, size_t info_size, void *total) {
    (void)info_size;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
        if (segment->p_type == PT_TLS) *(size_t *)total += segment->p_memsz + segment->p_align;
    return 0;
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
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) return false;
    pthread_attr_setstacksize(&attributes, stack_size);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    bool started = pthread_create(thread, &attributes, work, data) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

uint32_t wj_spare_cores(void) {
    static uint32_t known; /* atomic: all of them, or 0 */
    uint32_t count = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (count == 0) {
        cpu_set_t cores;
        count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint32_t)CPU_COUNT(&cores) : 1;
        __atomic_store_n(&known, count, __ATOMIC_RELAXED);
    }
    return count - 1;
}
