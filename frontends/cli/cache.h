/* Which cache a command uses, if any. */
#ifndef WJIT_CLI_CACHE_H
#define WJIT_CLI_CACHE_H

#include "frontends/cli/options.h"

/* Sets the config's cache_folder, once all options and variables have been read. */
void cli_choose_cache(cli_options *options);

#endif
