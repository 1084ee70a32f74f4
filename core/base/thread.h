/* The threads that wjit starts for itself. */
#ifndef WJIT_CORE_THREAD_H
#define WJIT_CORE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* Starts a thread that takes none of the process's signals, on another core than the caller's if it can. */
bool wj_start_thread(pthread_t *thread, size_t stack_size, void *(*work)(void *data), void *data);

#endif
