/* Opening, making, removing and linking files by path. */
#include "entries.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "sandbox.h"

enum { NEW_DIRECTORY_MODE = 0777 }; /* less the umask */
enum { ACCESS = RIGHT_FD_READ | RIGHT_FD_WRITE };

static int open_flags(uint32_t lookup, uint32_t oflags, uint64_t rights, uint32_t fdflags) {
    int flags = !(rights & RIGHT_FD_WRITE) ? O_RDONLY : rights & RIGHT_FD_READ ? O_RDWR : O_WRONLY;
    if (!(lookup & LOOKUP_SYMLINK_FOLLOW)) flags |= O_NOFOLLOW;
    if (oflags & OFLAG_CREAT) flags |= O_CREAT;
    if (oflags & OFLAG_DIRECTORY) flags |= O_DIRECTORY;
    if (oflags & OFLAG_EXCL) flags |= O_EXCL;
    if (oflags & OFLAG_TRUNC) flags |= O_TRUNC;
    return flags | wasi_host_flags(fdflags) | O_NOCTTY;
}

/* wasi-libc asks only for rights that the directory passes on, so never for FD_WRITE in a read-only one. It does ask
 * for FD_ALLOCATE, and only if it means to write. */
static bool means_to_write(uint64_t asked) { return asked & (RIGHT_FD_WRITE | RIGHT_FD_ALLOCATE); }

static int check_opening(const wasi_descriptor *directory, uint32_t oflags, uint64_t asked) {
    if (oflags & ~OFLAGS_ALL || (oflags & OFLAG_CREAT && oflags & OFLAG_DIRECTORY)) return EINVAL;
    if (directory->read_only && means_to_write(asked)) return EROFS;
    if (asked & ACCESS & ~directory->inherited_rights) return ENOTCAPABLE;
    return wasi_check_rights(directory, (oflags & OFLAG_CREAT ? RIGHT_PATH_CREATE_FILE : 0) |
                                            (oflags & OFLAG_TRUNC ? RIGHT_PATH_FILESTAT_SET_SIZE : 0));
}

/* Of the rights asked for only reading and writing count, and the file gets every other that its directory passes on.
 * Programs are tested on engines that do the same, and ask for too few. */
int wasi_open_entry(wasi_state *state, wasi_entry entry, wasi_opening opening, uint32_t *number) {
    const wasi_descriptor *directory = entry.directory;
    uint64_t access = opening.rights & ACCESS;
    wasi_descriptor file = {.flags = (uint16_t)opening.fdflags,
                            .rights = (directory->inherited_rights & ~ACCESS) | access,
                            .inherited_rights = directory->inherited_rights,
                            .read_only = directory->read_only};
    char path[PATH_MAX];
    int flags = open_flags(entry.lookup, opening.oflags, access, opening.fdflags);
    int error = wasi_copy_path(entry.path, path);
    if (!error) error = check_opening(directory, opening.oflags, opening.rights);
    if (!error) error = wasi_open_path(state, directory->host, path, flags, &file.host);
    return error ? error : wasi_add_descriptor(state, file, number);
}

static int locate_to_change(const wasi_state *state, wasi_entry entry, wasi_place *place) {
    return entry.error ? entry.error : wasi_locate(state, entry.directory, entry.path, WASI_TO_CHANGE_ENTRY, place);
}

static int locate_to_use(const wasi_state *state, wasi_entry entry, wasi_place *place) {
    wasi_purpose purpose = entry.lookup & LOOKUP_SYMLINK_FOLLOW ? WASI_TO_USE_TARGET : WASI_TO_USE_LINK;
    return wasi_locate(state, entry.directory, entry.path, purpose, place);
}

int wasi_make_directory(const wasi_state *state, wasi_entry entry) {
    wasi_place place;
    int error = locate_to_change(state, entry, &place);
    return error ? error : wasi_leave(&place, wasi_outcome(mkdirat(place.directory, place.name, NEW_DIRECTORY_MODE)));
}

int wasi_remove_entry(const wasi_state *state, wasi_entry entry, int flags) {
    wasi_place place;
    int error = locate_to_change(state, entry, &place);
    return error ? error : wasi_leave(&place, wasi_outcome(unlinkat(place.directory, place.name, flags)));
}

int wasi_rename_entry(const wasi_state *state, wasi_entry from, wasi_entry to) {
    wasi_place old, new;
    int error = locate_to_change(state, from, &old);
    if (error) return error;
    error = locate_to_change(state, to, &new);
    if (!error) error = wasi_leave(&new, wasi_outcome(renameat(old.directory, old.name, new.directory, new.name)));
    return wasi_leave(&old, error);
}

int wasi_link_entry(const wasi_state *state, wasi_entry from, wasi_entry to) {
    wasi_place old, new;
    int error = locate_to_use(state, from, &old);
    if (error) return error;
    error = locate_to_change(state, to, &new);
    if (!error) error = wasi_leave(&new, wasi_outcome(linkat(old.directory, old.name, new.directory, new.name, 0)));
    return wasi_leave(&old, error);
}

int wasi_make_symlink(const wasi_state *state, wj_name target, wasi_entry entry) {
    char text[PATH_MAX];
    wasi_place place;
    int error = wasi_copy_path(target, text);
    if (!error) error = locate_to_change(state, entry, &place);
    if (error) return error;
    /* The guest could never follow an absolute link. EPERM is how POSIX says that a kind of link is not supported. */
    return wasi_leave(&place, text[0] == '/' ? EPERM : wasi_outcome(symlinkat(text, place.directory, place.name)));
}

int wasi_read_symlink(const wasi_state *state, wasi_entry entry, char target[PATH_MAX], size_t *size) {
    wasi_place place;
    int error = locate_to_use(state, entry, &place);
    if (error) return error;
    ssize_t count = readlinkat(place.directory, place.name, target, PATH_MAX);
    *size = count < 0 ? 0 : (size_t)count;
    return wasi_leave(&place, wasi_outcome(count));
}

int wasi_stat_entry(const wasi_state *state, wasi_entry entry, struct stat *status) {
    wasi_place place;
    int error = locate_to_use(state, entry, &place);
    if (error) return error;
    return wasi_leave(&place, wasi_outcome(fstatat(place.directory, place.name, status, AT_SYMLINK_NOFOLLOW)));
}

int wasi_set_entry_times(const wasi_state *state, wasi_entry entry, const struct timespec times[2]) {
    wasi_place place;
    int error = locate_to_use(state, entry, &place);
    if (error) return error;
    return wasi_leave(&place, wasi_outcome(utimensat(place.directory, place.name, times, AT_SYMLINK_NOFOLLOW)));
}
