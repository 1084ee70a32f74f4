/* Paths are resolved by openat2 with RESOLVE_BENEATH (Linux 5.6), or else by a walk in which the kernel sees one
 * component at a time, and follows no link and no `..` itself. */
#include "sandbox.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40,      /* followed in one path, as in Linux */
    DEEPEST_WALK = 256,   /* directories held open by one walk */
    NEW_FILE_MODE = 0666, /* less the umask */
};

static int open_in_kernel(int directory, const char *text, int flags) {
    struct open_how how = {.flags = (unsigned)flags,
                           .mode = flags & O_CREAT ? NEW_FILE_MODE : 0,
                           .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
    return (int)syscall(SYS_openat2, directory, text, &how, sizeof how);
}

bool wasi_must_walk_paths(void) {
    const char *setting = getenv("WJIT_WASI_WALK");
    if (setting && strcmp(setting, "1") == 0) return true;
    /* Any other answer comes from an old kernel, or from a container's filter. */
    return open_in_kernel(AT_FDCWD, "/", O_PATH) >= 0 || errno != EXDEV;
}

int wasi_copy_path(wj_name text, char path[PATH_MAX]) {
    if (!text.bytes) return EFAULT;
    if (text.size == 0) return ENOENT;
    if (text.size >= PATH_MAX) return ENAMETOOLONG;
    /* Only the copy is looked at, since another thread may be changing the original. */
    memcpy(path, text.bytes, text.size);
    path[text.size] = '\0';
    return strlen(path) == text.size ? 0 : EINVAL;
}

/* If the component `name` of `text` is a link in `directory`, puts its target in the place of the `length` bytes at
 * `name`, and sets `*followed`. */
static int splice_link(int directory, char *text, char *name, size_t length, bool *followed) {
    char target[PATH_MAX], ending = name[length];
    name[length] = '\0';
    ssize_t size = readlinkat(directory, name, target, sizeof target);
    name[length] = ending;
    *followed = size > 0;
    if (!*followed) return 0; /* any other trouble shows again when it is opened */
    if (target[0] == '/') return ENOTCAPABLE;
    if (strlen(text) - length + (size_t)size >= PATH_MAX) return ENAMETOOLONG;
    memmove(name + size, name + length, strlen(name + length) + 1);
    memcpy(name, target, (size_t)size);
    return 0;
}

/* ---- The walk. */

typedef struct walk {
    int directories[DEEPEST_WALK]; /* from the guest's directory, which is borrowed, to the current one */
    int depth, links;
    char rest[PATH_MAX]; /* what is still to resolve */
} walk;

static int descend(walk *state, const char *name) {
    if (strcmp(name, ".") == 0) return 0;
    if (strcmp(name, "..") == 0) {
        if (state->depth == 0) return ENOTCAPABLE;
        close(state->directories[state->depth--]);
        return 0;
    }
    if (state->depth + 1 == DEEPEST_WALK) return ENAMETOOLONG;
    int inner = openat(state->directories[state->depth], name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (inner < 0) return errno;
    state->directories[++state->depth] = inner;
    return 0;
}

static int open_last(walk *state, const char *name, bool has_slash, int flags, int *opened) {
    if (strcmp(name, "..") == 0) {
        int error = descend(state, name);
        if (error) return error;
        name = ".";
    }
    if (has_slash && flags & O_CREAT) return EISDIR;
    flags |= O_NOFOLLOW | (has_slash ? O_DIRECTORY : 0);
    *opened = openat(state->directories[state->depth], name, flags, NEW_FILE_MODE);
    return wasi_outcome(*opened);
}

static int walk_to_end(walk *state, int flags, int *opened) {
    char *rest = state->rest;
    if (rest[0] == '/') return ENOTCAPABLE;
    bool follows_last = !(flags & O_NOFOLLOW) && !(flags & O_CREAT && flags & O_EXCL);
    for (;;) {
        size_t length = strcspn(rest, "/");
        const char *next = rest + length + strspn(rest + length, "/");
        bool has_slash = rest[length] == '/', followed = false;
        int error = 0;
        if (has_slash || follows_last)
            error = splice_link(state->directories[state->depth], rest, rest, length, &followed);
        if (error) return error;
        if (followed && ++state->links > MOST_LINKS) return ELOOP;
        if (followed) continue;

        bool is_last = !*next;
        rest[length] = '\0';
        if (is_last) return open_last(state, rest, has_slash, flags, opened);
        error = descend(state, rest);
        if (error) return error;
        memmove(rest, next, strlen(next) + 1);
    }
}

static int open_by_walking(int directory, const char *path, int flags, int *opened) {
    walk state = {.directories = {directory}};
    memcpy(state.rest, path, strlen(path) + 1);
    int error = walk_to_end(&state, flags, opened);
    while (state.depth) close(state.directories[state.depth--]);
    return error;
}

/* ---- What the other files use. */

int wasi_open_path(const wasi_state *state, int directory, const char *path, int flags, int *opened) {
    flags |= O_CLOEXEC;
    if (state->walk_paths) return open_by_walking(directory, path, flags, opened);
    *opened = open_in_kernel(directory, path, flags);
    if (*opened >= 0) return 0;
    /* The kernel gives up on `..` whenever a rename anywhere overlaps the call. */
    if (errno == EAGAIN) return open_by_walking(directory, path, flags, opened);
    return errno == EXDEV ? ENOTCAPABLE : errno;
}

/* With any slashes after it. */
static char *last_component(char *text) {
    char *start = text + strlen(text);
    while (start > text && start[-1] == '/') start--;
    while (start > text && start[-1] != '/') start--;
    return start;
}

static bool is_dots(const char *name) {
    size_t length = strcspn(name, "/");
    return length <= 2 && strspn(name, ".") == length;
}

/* Opens the directory that the path names when it is cut at `name`. */
static int open_parent(const wasi_state *state, int directory, wasi_place *place, char *name) {
    char saved[] = {name[0], name[1]};
    name[0] = '.';
    name[1] = '\0';
    int error = wasi_open_path(state, directory, place->path, O_PATH | O_DIRECTORY, &place->directory);
    memcpy(name, saved, sizeof saved);
    return error;
}

static int require_directory(const wasi_place *place) {
    struct stat status;
    int error = wasi_outcome(fstatat(place->directory, place->name, &status, AT_SYMLINK_NOFOLLOW));
    if (!error && !S_ISDIR(status.st_mode)) error = ENOTDIR;
    return error ? wasi_leave(place, error) : 0;
}

/* A final slash means to follow links, and to end at a directory. It is not "/.", which needs the permission to search
 * that directory; and the kernel must not see it, or it would follow the link itself. */
int wasi_locate(const wasi_state *state, const wasi_descriptor *directory, wj_name path, wasi_purpose purpose,
                wasi_place *place) {
    int error = wasi_copy_path(path, place->path);
    if (error) return error;
    if (place->path[0] == '/') return ENOTCAPABLE;
    bool had_slash = false;
    for (int links = 0; links <= MOST_LINKS; links++) {
        char *name = last_component(place->path), *slash = strchr(name, '/');
        if (is_dots(name)) {
            place->name = ".";
            return wasi_open_path(state, directory->host, place->path, O_PATH | O_DIRECTORY, &place->directory);
        }
        if (slash && purpose != WASI_TO_CHANGE_ENTRY) {
            *slash = '\0';
            had_slash = true;
        }
        place->name = name;
        error = open_parent(state, directory->host, place, name);
        if (error || (purpose != WASI_TO_USE_TARGET && !had_slash)) return error;
        bool followed;
        error = splice_link(place->directory, place->path, name, strlen(name), &followed);
        if (!followed) return had_slash ? require_directory(place) : 0;
        close(place->directory);
        if (error) return error;
    }
    return ELOOP;
}

int wasi_leave(const wasi_place *place, int error) {
    close(place->directory);
    return error;
}
