/* The threads that wjit starts for itself. */
#ifndef WJIT_CORE_THREAD_H
#define WJIT_CORE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts a thread that takes none of the process's signals. */
bool wj_start_thread(pthread_t *thread, size_t stack_size, void *(*work)(void *data), void *data);

/* How many cores this process may use beside one, as of the first time that anybody asked. */
uint32_t wj_spare_cores(void);

#endif
