/* Lets a run that has files to write finish them, when Ctrl-C or SIGTERM comes. */
#ifndef WJIT_CLI_STOPPING_H
#define WJIT_CLI_STOPPING_H

#include <wjit/wjit.h>

/* From now on the first such signal only interrupts the store. Another, a second later, ends the process. */
void cli_defer_stopping(wj_store *store);

/* The signal that has come, or 0. */
int cli_stopping_signal(void);

/* Ends the process by that signal, if there was one. */
void cli_resume_stopping(void);

#endif
