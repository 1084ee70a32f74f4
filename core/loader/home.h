/* Where wjit is installed. */
#ifndef WJIT_CORE_HOME_H
#define WJIT_CORE_HOME_H

#include <limits.h>
#include <stdbool.h>

/* The folder lib/wjit: beside libwjit.so, or beside the bin folder of a program that has libwjit linked in. Returns
 * false if there is no telling. */
bool wj_find_home(char folder[PATH_MAX]);

/* Adds two parts to a path. Returns false if they do not fit. */
bool wj_path_append(char path[PATH_MAX], const char *middle, const char *last);

#endif
