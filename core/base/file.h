/* Reading and replacing whole files. An error's message names the file. */
#ifndef WJIT_CORE_FILE_H
#define WJIT_CORE_FILE_H

#include <stdio.h>

#include <wjit/wjit.h>

/* Reads text that is UTF-8, or UTF-16 with a byte order mark. Gives UTF-8 with no mark, for the caller to free. */
wj_error *wj_read_text_file(const char *path, char **text, size_t *size);

/* Gives a file the contents that `write` makes; it returns false if memory ran out. Whatever goes wrong, and whenever
 * the process dies, the file is either as it was or complete. A device or a pipe is simply written to. */
wj_error *wj_replace_file(const char *path, bool (*write)(void *data, FILE *stream), void *data);

/* "PATH: CAUSE", with both as safe text. */
wj_error *wj_file_error(wj_error_kind kind, const char *path, const char *cause);

#endif
