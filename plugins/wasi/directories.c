/* fd_readdir. Cookie 0 takes a listing of the whole directory, and any other counts entries in that listing. So cookies
 * fit the 32 bits that guests keep of them, and removing files while reading skips none of the rest. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "wasi.h"

enum { BATCH_BYTES = 8192 }; /* of entries from the kernel at a time */

static int append(wasi_listing *listing, const char *name, uint64_t inode, mode_t mode) {
    size_t name_size = strlen(name), needed = listing->size + sizeof(wasi_dirent) + name_size;
    if (needed > listing->capacity) {
        uint8_t *bytes = realloc(listing->bytes, 2 * needed);
        if (!bytes) return ENOMEM;
        listing->bytes = bytes;
        listing->capacity = 2 * needed;
    }
    wasi_dirent *entry = (wasi_dirent *)(listing->bytes + listing->size);
    *entry = (wasi_dirent){++listing->count, inode, (uint32_t)name_size, wasi_filetype_of(mode)};
    memcpy(entry + 1, name, name_size);
    listing->size = needed;
    return 0;
}

static int append_entry(wasi_descriptor *directory, const struct dirent64 *entry) {
    if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) return 0;
    struct stat status = {.st_mode = DTTOIF(entry->d_type)};
    if (entry->d_type == DT_UNKNOWN) fstatat(directory->host, entry->d_name, &status, AT_SYMLINK_NOFOLLOW);
    return append(&directory->listing, entry->d_name, entry->d_ino, status.st_mode);
}

/* These come first, where guests expect them; a file system puts them anywhere. */
static int append_dots(wasi_descriptor *directory) {
    struct stat status;
    if (fstat(directory->host, &status) < 0) return errno;
    int error = append(&directory->listing, ".", status.st_ino, S_IFDIR);
    /* To the guest every open directory is a root, and so its own parent. */
    return error ? error : append(&directory->listing, "..", status.st_ino, S_IFDIR);
}

int wasi_take_listing(wasi_descriptor *directory) {
    wasi_listing *listing = &directory->listing;
    *listing = (wasi_listing){.bytes = listing->bytes, .capacity = listing->capacity};
    int error = lseek(directory->host, 0, SEEK_SET) < 0 ? errno : append_dots(directory);
    _Alignas(struct dirent64) char batch[BATCH_BYTES];
    for (ssize_t size; !error && (size = getdents64(directory->host, batch, sizeof batch)) != 0;) {
        error = wasi_outcome(size);
        for (ssize_t offset = 0; offset < size && !error;) {
            const struct dirent64 *entry = (const struct dirent64 *)(batch + offset);
            error = append_entry(directory, entry);
            offset += entry->d_reclen;
        }
    }
    if (error) listing->count = listing->size = 0;
    /* Linux says ENOENT of a directory that was removed. POSIX says that it is empty, without even the dots. */
    return error == ENOENT ? 0 : error;
}

/* Goes on from the last call's cookie, so that reading a whole directory takes linear time. */
static void seek_cookie(wasi_listing *listing, uint64_t cookie) {
    if (cookie < listing->cookie) listing->cookie = listing->cookie_offset = 0;
    for (; listing->cookie < cookie && listing->cookie < listing->count; listing->cookie++) {
        const wasi_dirent *entry = (const wasi_dirent *)(listing->bytes + listing->cookie_offset);
        listing->cookie_offset += sizeof *entry + entry->name_size;
    }
}

int wasi_fd_readdir(wasi_call *call) {
    uint32_t capacity = wasi_argument(call, 2);
    uint64_t cookie = wasi_argument64(call, 3);
    void *buffer = wasi_pointer(call, 1, capacity);
    wasi_u32 *used = wasi_pointer(call, 4, sizeof *used);
    if (!buffer || !used) return EFAULT;
    wasi_listing *listing = &call->file->listing;
    int error = cookie == 0 || listing->count == 0 ? wasi_take_listing(call->file) : 0;
    if (error) return error;

    /* A full buffer, whose last entry may be cut off, tells the guest that there is more. */
    seek_cookie(listing, cookie);
    size_t size = listing->size - listing->cookie_offset;
    if (size > capacity) size = capacity;
    memcpy(buffer, listing->bytes + listing->cookie_offset, size);
    *used = (uint32_t)size;
    return 0;
}
