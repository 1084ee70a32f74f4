/* What the options take from wjit's own environment. */
#ifndef WJIT_CLI_ENVIRONMENT_H
#define WJIT_CLI_ENVIRONMENT_H

#include "frontends/cli/options.h"

/* Parts text at white space outside single or double quotes, and drops the quotes. False if one is left open. */
bool cli_split_words(const char *text, cli_list *words);

/* Takes over NAME=VALUE. A later value replaces an earlier one, since guests disagree on which of two counts. */
void cli_set_variable(cli_list *variables, char *assignment);

/* Adds each of wjit's own variables that the list lacks. */
void cli_inherit_variables(cli_list *variables);

#endif
