/* Opening, making, removing and linking files by path. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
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
int wasi_path_open(wasi_call *call) {
    const wasi_descriptor *directory = call->file;
    uint32_t lookup = wasi_argument(call, 1), oflags = wasi_argument(call, 4), fdflags = wasi_argument(call, 7);
    uint64_t asked = wasi_argument64(call, 5), access = asked & ACCESS;
    wasi_u32 *result = wasi_pointer(call, 8, sizeof *result);
    if (!result) return EFAULT;
    if (fdflags & ~FDFLAGS_ALL) return EINVAL;

    wasi_descriptor file = {.flags = (uint16_t)fdflags,
                            .rights = (directory->inherited_rights & ~ACCESS) | access,
                            .inherited_rights = directory->inherited_rights,
                            .read_only = directory->read_only};
    char path[PATH_MAX];
    int flags = open_flags(lookup, oflags, access, fdflags);
    uint32_t number;
    int error = wasi_read_path(call, 2, path);
    if (!error) error = check_opening(directory, oflags, asked);
    if (!error) error = wasi_open_path(call->state, directory->host, path, flags, &file.host);
    if (!error) error = wasi_add_descriptor(call->state, file, &number);
    if (!error) *result = number;
    return error;
}

int wasi_path_create_directory(wasi_call *call) {
    wasi_place place;
    int error = wasi_locate(call, call->file, 1, WASI_TO_CHANGE_ENTRY, &place);
    if (error) return error;
    return wasi_leave(&place, wasi_outcome(mkdirat(place.directory, place.name, NEW_DIRECTORY_MODE)));
}

static int remove_entry(const wasi_call *call, int flags) {
    wasi_place place;
    int error = wasi_locate(call, call->file, 1, WASI_TO_CHANGE_ENTRY, &place);
    if (error) return error;
    return wasi_leave(&place, wasi_outcome(unlinkat(place.directory, place.name, flags)));
}

int wasi_path_remove_directory(wasi_call *call) { return remove_entry(call, AT_REMOVEDIR); }

int wasi_path_unlink_file(wasi_call *call) { return remove_entry(call, 0); }

/* Finds the new entry that the arguments from `position` name: a descriptor, a path and its size. */
static int locate_new_entry(const wasi_call *call, int position, uint64_t right, wasi_place *place) {
    wasi_descriptor *directory;
    int error = wasi_find_descriptor(call->state, wasi_argument(call, position), right, &directory);
    return error ? error : wasi_locate(call, directory, position + 1, WASI_TO_CHANGE_ENTRY, place);
}

int wasi_path_rename(wasi_call *call) {
    wasi_place from, to;
    int error = wasi_locate(call, call->file, 1, WASI_TO_CHANGE_ENTRY, &from);
    if (error) return error;
    error = locate_new_entry(call, 3, RIGHT_PATH_RENAME_TARGET, &to);
    if (!error) error = wasi_leave(&to, wasi_outcome(renameat(from.directory, from.name, to.directory, to.name)));
    return wasi_leave(&from, error);
}

int wasi_path_link(wasi_call *call) {
    wasi_place from, to;
    int error = wasi_locate(call, call->file, 2, wasi_purpose_of(wasi_argument(call, 1)), &from);
    if (error) return error;
    error = locate_new_entry(call, 4, RIGHT_PATH_LINK_TARGET, &to);
    if (!error) error = wasi_leave(&to, wasi_outcome(linkat(from.directory, from.name, to.directory, to.name, 0)));
    return wasi_leave(&from, error);
}

int wasi_path_symlink(wasi_call *call) {
    char target[PATH_MAX];
    wasi_place place;
    int error = wasi_read_path(call, 0, target);
    if (!error) error = locate_new_entry(call, 2, RIGHT_PATH_SYMLINK, &place);
    if (error) return error;
    /* The guest could never follow an absolute link. EPERM is how POSIX says that a kind of link is not supported. */
    return wasi_leave(&place, target[0] == '/' ? EPERM : wasi_outcome(symlinkat(target, place.directory, place.name)));
}

int wasi_path_readlink(wasi_call *call) {
    uint32_t capacity = wasi_argument(call, 4);
    void *buffer = wasi_pointer(call, 3, capacity);
    wasi_u32 *used = wasi_pointer(call, 5, sizeof *used);
    if (!buffer || !used) return EFAULT;
    wasi_place place;
    int error = wasi_locate(call, call->file, 1, WASI_TO_USE_LINK, &place);
    if (error) return error;
    char target[PATH_MAX];
    ssize_t size = readlinkat(place.directory, place.name, target, sizeof target);
    if (size < 0) return wasi_leave(&place, errno);
    uint32_t kept = size < capacity ? (uint32_t)size : capacity;
    memcpy(buffer, target, kept);
    *used = kept;
    return wasi_leave(&place, 0);
}
