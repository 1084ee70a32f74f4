/* wasi-threads: the import `thread-spawn`, and the shared memory that a threaded program imports. */
#ifndef WJIT_CLI_THREADS_H
#define WJIT_CLI_THREADS_H

#include <pthread.h>

#include "frontends/cli/options.h"
#include "frontends/report/report.h"

typedef struct cli_thread cli_thread;

/* A run's threads, but for the first. The caller fills in the fields up to `data`, and initializes the next two. */
typedef struct cli_threads {
    const cli_options *options;
    wj_module *module;
    wj_report *report; /* or NULL */
    wj_store *first;   /* the first thread's */
    /* Gives a new thread's store the plugins that the spawning thread's has. */
    wj_error *(*define_plugins)(const void *data, wj_store *store, wj_store *sibling);
    const void *data;

    pthread_cond_t progress; /* the first thread has ended, or the last of the others */
    pthread_mutex_t lock;    /* of all that follows */
    cli_thread *running;
    uint32_t count, last_id;
    uint64_t spare_fuel; /* that threads have left at their end */
    bool is_ending, first_has_ended;
    wj_error *outcome; /* why it is ending; or NULL */
} cli_threads;

/* Defines `thread-spawn` in the first thread's store, if the module imports it. */
wj_error *cli_threads_begin(cli_threads *threads);

/* Takes how the first thread ended, stops all others, and waits for them. Returns how the run ended. */
wj_error *cli_threads_end(cli_threads *threads, wj_error *outcome);

/* Makes each shared memory that the module imports and the store lacks. */
wj_error *cli_define_shared_memories(wj_store *store, const wj_module *module);

#endif
