/* The commands. A single table of them drives parsing, help and dispatch. */
#ifndef WJIT_CLI_COMMANDS_H
#define WJIT_CLI_COMMANDS_H

#include "frontends/cli/options.h"
#include "frontends/report/report.h"

/* What a command works with. It frees none of this, since that would only delay the exit. */
typedef struct cli_session {
    const cli_options *options;
    wj_engine *engine;
    wj_report *report; /* or NULL */
    wj_store *store;   /* if the command made one */
} cli_session;

enum { CLI_ANY_NUMBER = INT32_MAX };

typedef struct cli_command_info {
    const char *name;
    cli_command command;
    int (*run)(cli_session *session); /* returns an exit status, having explained any failure */
    uint32_t least_operands, most_operands;
    const char *needs; /* what too few or too many operands are told */
    const char *usage, *help;
} cli_command_info;

/* Ends in an entry with no name. */
extern const cli_command_info cli_command_table[];

/* Each is NULL if there is none. */
const cli_command_info *cli_command_named(const char *name);
const cli_command_info *cli_command_info_of(cli_command command);

int cli_run(cli_session *session);
int cli_run_scripts(cli_session *session);
int cli_inspect(cli_session *session);
int cli_validate(cli_session *session);
int cli_compile(cli_session *session);
int cli_cache(cli_session *session);
int cli_list_backends(cli_session *session);
int cli_print_profile(cli_session *session);

#endif
