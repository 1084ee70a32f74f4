/* The commands. Each returns an exit status, having explained any failure. */
#ifndef WJIT_CLI_COMMANDS_H
#define WJIT_CLI_COMMANDS_H

#include "frontends/cli/options.h"
#include "frontends/report/report.h"

/* Leaves the store that it made, or NULL, in `*store`: freeing it would only delay the exit. `report` is
 * NULL unless the options ask for one. */
int cli_run(wj_engine *engine, const cli_options *options, wj_report *report, wj_store **store);
int cli_run_scripts(wj_engine *engine, const cli_options *options);
int cli_list_backends(wj_engine *engine);
int cli_print_profile(wj_engine *engine, const cli_options *options);

#endif
