/* --profile-in and --profile-out. Each returns an exit status, having explained any failure. */
#ifndef WJIT_CLI_PROFILES_H
#define WJIT_CLI_PROFILES_H

#include "frontends/cli/options.h"

int cli_use_profile(const cli_options *options, wj_module *module, bool *may_save);
int cli_save_profile(const cli_options *options, wj_module *module);

#endif
