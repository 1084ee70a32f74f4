/* What wjit itself says on standard error, and the exit status that goes with it. */
#ifndef WJIT_CLI_MESSAGES_H
#define WJIT_CLI_MESSAGES_H

#include <stdio.h>
#include <string.h>

#include <wjit/wjit.h>

enum { CLI_SUCCESS = 0, CLI_FAILURE = 1, CLI_USAGE = 2, CLI_TRAP = 134 };

enum { CLI_NAME_CAPACITY = 256 }; /* for a name from a module, once escaped */

/* Prints "wjit: " and a line, and returns `status`. */
__attribute__((format(printf, 2, 3))) int cli_fail(int status, const char *format, ...);

/* Explains and takes an error, and returns its exit status. NULL is success. */
int cli_report(wj_error *error);

/* The last error that was explained, as lines for the caller to free. They are empty if there was none, or it was the
 * guest's own exit. */
char *cli_take_last_failure(bool *was_exit);

/* Callbacks for wj_config. */
void cli_print_summary(void *data, const wj_compile_event *event);
void cli_print_verbose_summary(void *data, const wj_compile_event *event);
void cli_print_cache_news(void *data, const char *module, const char *message);
void cli_print_dump(void *data, const char *text);
void cli_print_warning(void *data, const char *message);
/* After a run: says why, if a dump was asked for and none came. */
void cli_explain_missing_dump(const wj_config *config);

/* For after a list of names in which one still looks mangled. It says nothing if this wjit can demangle. */
bool cli_looks_mangled(const char *name);
void cli_explain_missing_demangler(void);

static inline bool cli_name_is(wj_name name, const char *text) {
    return name.size == strlen(text) && memcmp(name.bytes, text, name.size) == 0;
}

/* Returns what an allocation gave, or exits if that is NULL. */
void *cli_allocated(void *memory);
/* A string from malloc. */
__attribute__((format(printf, 1, 2))) char *cli_format(const char *format, ...);

#endif
