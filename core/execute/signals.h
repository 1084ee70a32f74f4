/* The signal handlers that turn a fault or an interrupt in machine code into a trap. Nothing is installed until it is
 * needed, and any other signal goes on to the handler that was there before. */
#ifndef WJIT_CORE_SIGNALS_H
#define WJIT_CORE_SIGNALS_H

#include <pthread.h>
#include <signal.h>

#include <wjit/wjit.h>

/* Installs the handler, or puts it back in front if the host has installed its own since. */
void wj_signals_catch_faults(void);

void wj_signals_interrupt(pthread_t guest);

/* Asking for the mask is a system call. So a thread that is first seen with our signals open is trusted to stay so. */
typedef enum wj_mask_habit { WJ_MASK_UNSEEN, WJ_MASK_OPEN, WJ_MASK_BLOCKS } wj_mask_habit;
extern _Thread_local wj_mask_habit wj_signals_mask __attribute__((tls_model("initial-exec")));

/* Unblocks the signals that guest code needs. Returns whether there were any, with those in `*blocked`. */
bool wj_signals_unblock(sigset_t *blocked);

/* Whether this thread can handle a signal when the guest's stack is full. */
extern _Thread_local bool wj_signals_thread_is_ready __attribute__((tls_model("initial-exec")));

/* Makes it so, until the thread ends. */
wj_error *wj_signals_prepare_thread(void);

#endif
