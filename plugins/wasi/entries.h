/* What both versions of WASI do by path. The caller has checked the rights of each directory. */
#ifndef WJIT_WASI_ENTRIES_H
#define WJIT_WASI_ENTRIES_H

#include <limits.h>

#include "wasi.h"

/* A path, and the directory that it starts from. */
typedef struct wasi_entry {
    const wasi_descriptor *directory;
    wj_name path;
    uint32_t lookup; /* LOOKUP_*, where there is a choice */
    int error;       /* why a new entry's directory cannot be used; an error in the path before it comes first */
} wasi_entry;

typedef struct wasi_opening {
    uint32_t oflags, fdflags;
    uint64_t rights;
} wasi_opening;

int wasi_open_entry(wasi_state *state, wasi_entry entry, wasi_opening opening, uint32_t *number);
int wasi_make_directory(const wasi_state *state, wasi_entry entry);
/* `flags` are those of unlinkat. */
int wasi_remove_entry(const wasi_state *state, wasi_entry entry, int flags);
int wasi_rename_entry(const wasi_state *state, wasi_entry from, wasi_entry to);
int wasi_link_entry(const wasi_state *state, wasi_entry from, wasi_entry to);
int wasi_make_symlink(const wasi_state *state, wj_name target, wasi_entry entry);
/* The target is not terminated. */
int wasi_read_symlink(const wasi_state *state, wasi_entry entry, char target[PATH_MAX], size_t *size);
int wasi_stat_entry(const wasi_state *state, wasi_entry entry, struct stat *status);
int wasi_set_entry_times(const wasi_state *state, wasi_entry entry, const struct timespec times[2]);

/* In preview 1: the path that the arguments at `position` and after it give, from call->file. */
static inline wasi_entry wasi_entry_at(const wasi_call *call, int position, uint32_t lookup) {
    uint32_t size = wasi_argument(call, position + 1);
    return (wasi_entry){call->file, {wasi_pointer(call, position, size), size}, .lookup = lookup};
}

#endif
