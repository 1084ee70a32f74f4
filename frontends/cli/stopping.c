/* A signal handler may not interrupt a store, since that takes a lock; so it wakes a thread that does. */
#include "frontends/cli/stopping.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

static const int SIGNALS[] = {SIGINT, SIGTERM};

/* One request can come twice: `timeout` signals both the process and its group, and a wrapper may pass on a Ctrl-C
 * that the terminal has sent too. */
enum { SAME_REQUEST_MS = 1000 };

static int caught;           /* atomic */
static int64_t caught_at_ms; /* likewise */
static sem_t wake;
static pthread_t waiter;
static bool is_deferring;

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void note_signal(int number) {
    int64_t now = now_ms(), first = 0;
    if (__atomic_compare_exchange_n(&caught_at_ms, &first, now, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        __atomic_store_n(&caught, number, __ATOMIC_RELAXED);
        sem_post(&wake);
    } else if (now - first >= SAME_REQUEST_MS) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static void *interrupt_when_woken(void *store) {
    while (sem_wait(&wake) != 0) continue;
    if (cli_stopping_signal()) wj_store_interrupt(store);
    return NULL;
}

/* A signal that is ignored, as SIGINT is in a shell's background job, stays so. */
static void replace_handlers(void (*from)(int), void (*to)(int)) {
    struct sigaction action = {.sa_handler = to, .sa_flags = SA_RESTART | SA_ONSTACK}, current;
    for (size_t i = 0; i < sizeof SIGNALS / sizeof SIGNALS[0]; i++)
        if (sigaction(SIGNALS[i], NULL, &current) == 0 && current.sa_handler == from)
            sigaction(SIGNALS[i], &action, NULL);
}

void cli_defer_stopping(wj_store *store) {
    is_deferring = sem_init(&wake, 0, 0) == 0 && pthread_create(&waiter, NULL, interrupt_when_woken, store) == 0;
    if (is_deferring) replace_handlers(SIG_DFL, note_signal);
}

int cli_stopping_signal(void) { return __atomic_load_n(&caught, __ATOMIC_RELAXED); }

void cli_resume_stopping(void) {
    if (!is_deferring) return;
    replace_handlers(note_signal, SIG_DFL);
    sem_post(&wake);
    pthread_join(waiter, NULL);
    if (!cli_stopping_signal()) return;
    fflush(stdout);
    raise(cli_stopping_signal());
}
