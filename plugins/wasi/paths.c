/* The functions of preview 1 that open, make, remove and link files by path. */
#include <fcntl.h>
#include <string.h>

#include "entries.h"

int wasi_path_open(wasi_call *call) {
    wasi_opening opening = {
        .oflags = wasi_argument(call, 4), .fdflags = wasi_argument(call, 7), .rights = wasi_argument64(call, 5)};
    wasi_u32 *result = wasi_pointer(call, 8, sizeof *result);
    if (!result) return EFAULT;
    if (opening.fdflags & ~FDFLAGS_ALL) return EINVAL;
    uint32_t number;
    int error = wasi_open_entry(call->state, wasi_entry_at(call, 2, wasi_argument(call, 1)), opening, &number);
    if (!error) *result = number;
    return error;
}

int wasi_path_create_directory(wasi_call *call) { return wasi_make_directory(call->state, wasi_entry_at(call, 1, 0)); }

int wasi_path_remove_directory(wasi_call *call) {
    return wasi_remove_entry(call->state, wasi_entry_at(call, 1, 0), AT_REMOVEDIR);
}

int wasi_path_unlink_file(wasi_call *call) { return wasi_remove_entry(call->state, wasi_entry_at(call, 1, 0), 0); }

/* The new entry that the arguments from `position` name: a descriptor, a path and its size. */
static wasi_entry new_entry_at(const wasi_call *call, int position, uint64_t right) {
    wasi_descriptor *directory = NULL;
    wasi_entry entry = wasi_entry_at(call, position + 1, 0);
    entry.error = wasi_find_descriptor(call->state, wasi_argument(call, position), right, &directory);
    entry.directory = directory;
    return entry;
}

int wasi_path_rename(wasi_call *call) {
    return wasi_rename_entry(call->state, wasi_entry_at(call, 1, 0), new_entry_at(call, 3, RIGHT_PATH_RENAME_TARGET));
}

int wasi_path_link(wasi_call *call) {
    wasi_entry from = wasi_entry_at(call, 2, wasi_argument(call, 1));
    return wasi_link_entry(call->state, from, new_entry_at(call, 4, RIGHT_PATH_LINK_TARGET));
}

int wasi_path_symlink(wasi_call *call) {
    return wasi_make_symlink(call->state, wasi_entry_at(call, 0, 0).path, new_entry_at(call, 2, RIGHT_PATH_SYMLINK));
}

int wasi_path_readlink(wasi_call *call) {
    uint32_t capacity = wasi_argument(call, 4);
    void *buffer = wasi_pointer(call, 3, capacity);
    wasi_u32 *used = wasi_pointer(call, 5, sizeof *used);
    if (!buffer || !used) return EFAULT;
    char target[PATH_MAX];
    size_t size;
    int error = wasi_read_symlink(call->state, wasi_entry_at(call, 1, 0), target, &size);
    if (error) return error;
    uint32_t kept = size < capacity ? (uint32_t)size : capacity;
    memcpy(buffer, target, kept);
    *used = kept;
    return 0;
}
