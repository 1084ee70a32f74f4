/* A failed call as text, the same from the command, the script runner and the report. */
#ifndef WJIT_TRACE_TRACE_H
#define WJIT_TRACE_TRACE_H

#include <stdio.h>

#include <wjit/wjit.h>

/* Ends the line on which the caller has put the error's message, with any address. Then prints a line for each call. */
void wj_print_trace(FILE *stream, const wj_error *error);

/* A space and FILE:LINE:COLUMN, or as much of that as is known. */
void wj_print_place(FILE *stream, const wj_source_place *place);

#endif
