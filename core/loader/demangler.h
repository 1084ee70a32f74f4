/* Turns the symbols of C++ and Rust back into names. The work is done by demangle.so, which is loaded for the first
 * name that looks mangled. */
#ifndef WJIT_CORE_DEMANGLER_H
#define WJIT_CORE_DEMANGLER_H

#include <pthread.h>

#include "core/loader/library.h"

/* The table that demangle.so exports as `wjit_tool`. It is private to wjit. */
typedef struct wj_demangler_table {
    wj_library_table head;
    /* Writes up to `capacity` bytes, not terminated, and returns how many; 0 if `symbol` is not mangled. */
    size_t (*demangle)(const char *symbol, char *buffer, size_t capacity);
} wj_demangler_table;

/* Not yet loaded when zeroed. */
typedef struct wj_demangler {
    pthread_mutex_t lock;
    bool settled; /* it has loaded, or never will */
    wj_library library;
} wj_demangler;

/* As wj_name_demangle. Any thread may call it. */
char *wj_demangle(wj_demangler *demangler, wj_name name, char *buffer, size_t capacity);

#endif
