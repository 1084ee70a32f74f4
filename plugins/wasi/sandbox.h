/* Resolves a guest's path so that it stays beneath its directory. Every path reaches the kernel through this file.
 *
 * An absolute path, a `..` that would leave the directory, and a link to either give ENOTCAPABLE. Checking and opening
 * are one step, so swapping a directory for a link meanwhile gains nothing. */
#ifndef WJIT_WASI_SANDBOX_H
#define WJIT_WASI_SANDBOX_H

#include <limits.h>

#include "wasi.h"

/* An entry of a directory, for the *at system calls. */
typedef struct wasi_place {
    int directory;
    const char *name; /* one component, and never ".." */
    char path[PATH_MAX];
} wasi_place;

typedef enum wasi_purpose {
    WASI_TO_CHANGE_ENTRY, /* making, removing or renaming: these follow no final link, even before a slash */
    WASI_TO_USE_LINK,     /* the name has no slash, so that the kernel will not follow it */
    WASI_TO_USE_TARGET,   /* the same, after following any final links */
} wasi_purpose;

/* Whether the kernel lacks openat2, or WJIT_WASI_WALK asks to do without it. */
bool wasi_must_walk_paths(void);

/* Copies the path that the arguments at `position` and after it give. */
int wasi_read_path(const wasi_call *call, int position, char path[PATH_MAX]);

/* As openat, with O_CLOEXEC. */
int wasi_open_path(const wasi_state *state, int directory, const char *path, int flags, int *opened);

/* Reads a path in the same way, and opens the directory that holds its last component. */
int wasi_locate(const wasi_call *call, const wasi_descriptor *directory, int position, wasi_purpose purpose,
                wasi_place *place);
/* Closes what wasi_locate opened, and returns `error`. */
int wasi_leave(const wasi_place *place, int error);

static inline wasi_purpose wasi_purpose_of(uint32_t lookup_flags) {
    return lookup_flags & LOOKUP_SYMLINK_FOLLOW ? WASI_TO_USE_TARGET : WASI_TO_USE_LINK;
}

#endif
