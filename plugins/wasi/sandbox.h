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

/* Checks and terminates a guest's path. NULL bytes stand for one outside its memory. */
int wasi_copy_path(wj_name text, char path[PATH_MAX]);

/* As openat, with O_CLOEXEC. */
int wasi_open_path(const wasi_state *state, int directory, const char *path, int flags, int *opened);

/* Copies a path in the same way, and opens the directory that holds its last component. */
int wasi_locate(const wasi_state *state, const wasi_descriptor *directory, wj_name path, wasi_purpose purpose,
                wasi_place *place);
/* Closes what wasi_locate opened, and returns `error`. */
int wasi_leave(const wasi_place *place, int error);

#endif
