/* The values of --invoke and its results, as text. Whatever is printed of a number reads back as the same bits. */
#ifndef WJIT_CLI_VALUES_H
#define WJIT_CLI_VALUES_H

#include <stdio.h>

#include <wjit/wjit.h>

/* Returns NULL, or what `text` should have been. */
const char *cli_parse_value(const char *text, wj_type type, wj_val *value);
/* Prints a line. */
void cli_print_value(FILE *stream, const wj_val *value);

#endif
