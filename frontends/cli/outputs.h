/* The files that a run writes. */
#ifndef WJIT_CLI_OUTPUTS_H
#define WJIT_CLI_OUTPUTS_H

#include "frontends/cli/options.h"

/* Whether two paths name one file, which need not exist yet. Either may be NULL. */
bool cli_is_same_file(const char *first, const char *second);

/* Finds before the run, and not after it, the mistakes that would lose a profile or a report. Returns a status. */
int cli_check_outputs(const cli_options *options);

#endif
