/* The folders that the options name. */
#ifndef WJIT_CLI_FOLDERS_H
#define WJIT_CLI_FOLDERS_H

#include "frontends/cli/options.h"

/* Checks that each can be opened, whether or not this run would come to use it. Returns an exit status. */
int cli_check_folders(const cli_options *options);

#endif
