/* Finds and opens the shared objects that wjit loads. Backends and host plugins go the same way. */
#ifndef WJIT_CORE_LIBRARY_H
#define WJIT_CORE_LIBRARY_H

#include <wjit/wjit.h>

typedef struct wj_library_kind {
    const char *noun;   /* for messages */
    const char *folder; /* under lib/wjit */
    const char *symbol;
    size_t least_size; /* of the table, in the first version of this ABI */
} wj_library_kind;

/* How the table of every kind begins. */
typedef struct wj_library_table {
    uint32_t size, abi_version;
    const char *name, *version;
} wj_library_table;

typedef struct wj_library {
    void *handle;
    const wj_library_table *table;
} wj_library;

/* Opens a path, or a name from `search_path` (folders parted by colons; may be NULL) or the installed folder.
 * A WJ_ERROR_RESOURCE may pass, so it is worth trying again. */
wj_error *wj_library_open(const wj_library_kind *kind, const char *search_path, const char *name, wj_library *library);

/* Does nothing to a zeroed one. */
void wj_library_close(wj_library *library);

/* Gets a library that is open for now, or the reason why it is not. To keep it, zero it and return true, which also
 * ends the visits. */
typedef bool (*wj_library_visitor)(void *data, const char *path, wj_library *library, const wj_error *error);

/* Visits each shared object in those folders. */
void wj_library_visit(const wj_library_kind *kind, const char *search_path, wj_library_visitor visit, void *data);

#endif
