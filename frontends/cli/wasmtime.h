/* Wasmtime's groups of options, so that wjit can stand in for it under a toolchain's test runner. */
#ifndef WJIT_CLI_WASMTIME_H
#define WJIT_CLI_WASMTIME_H

#include "frontends/cli/options.h"

/* The action of -W, -S, -C, -O or -D, by its letter. `settings` is KEY[=VALUE], or several parted by commas. */
const char *cli_apply_wasmtime_group(cli_options *options, char group, const char *settings);

#endif
