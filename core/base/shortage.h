/* What to make of it when the system has too little of something. */
#ifndef WJIT_CORE_SHORTAGE_H
#define WJIT_CORE_SHORTAGE_H

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

/* Whether the same call may well succeed later. */
static inline bool wj_is_shortage(int error_number) {
    return error_number == ENOMEM || error_number == EMFILE || error_number == ENFILE || error_number == EAGAIN;
}

/* After a failure to map this many bytes: a phrase that names the limit in the way, and the setting that has it. */
const char *wj_mapping_limit(size_t size);

/* Between these two, a write past `ulimit -f` only fails, where it would also end the process with SIGXFSZ. The first
 * gives the thread's signal mask for the second to restore. */
sigset_t wj_hold_file_size_signal(void);
void wj_drop_file_size_signal(const sigset_t *mask);

#endif
