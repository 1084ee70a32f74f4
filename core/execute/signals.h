/* The signal handlers that turn a fault or an interrupt in machine code into a trap. Nothing is installed until it is
 * needed, and any other signal goes on to the handler that was there before. */
#ifndef WJIT_CORE_SIGNALS_H
#define WJIT_CORE_SIGNALS_H

#include <pthread.h>
#include <stdbool.h>

/* These install a handler, or put it back in front if the host has installed its own since. */
void wj_signals_catch_faults(void);
void wj_signals_catch_interrupts(void);

/* Whether this thread can handle a signal when the guest's stack is full. */
extern _Thread_local bool wj_signals_thread_is_ready __attribute__((tls_model("initial-exec")));

/* Makes it so, until the thread ends. Returns false without memory. */
bool wj_signals_prepare_thread(void);

void wj_signals_interrupt(pthread_t guest);

#endif
