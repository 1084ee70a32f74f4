/* Reading a file's status and setting its times, by descriptor or by path. */
#include <fcntl.h>

#include "entries.h"

wasi_filetype wasi_filetype_of(mode_t mode) {
    switch (mode & S_IFMT) {
    case S_IFBLK: return FILETYPE_BLOCK_DEVICE;
    case S_IFCHR: return FILETYPE_CHARACTER_DEVICE;
    case S_IFDIR: return FILETYPE_DIRECTORY;
    case S_IFREG: return FILETYPE_REGULAR_FILE;
    case S_IFSOCK: return FILETYPE_SOCKET_STREAM;
    case S_IFLNK: return FILETYPE_SYMBOLIC_LINK;
    default: return FILETYPE_UNKNOWN; /* WASI has no type for a pipe */
    }
}

/* WASI's times run from 1970 to 2554. Any other becomes the nearer end. */
uint64_t wasi_nanoseconds(struct timespec time) {
    if (time.tv_sec < 0) return 0;
    uint64_t seconds = (uint64_t)time.tv_sec, fraction = (uint64_t)time.tv_nsec;
    if (seconds > (UINT64_MAX - fraction) / NANOSECONDS_PER_SECOND) return UINT64_MAX;
    return seconds * NANOSECONDS_PER_SECOND + fraction;
}

uint64_t wasi_now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return wasi_nanoseconds(time);
}

struct timespec wasi_timespec(uint64_t nanoseconds) {
    return (struct timespec){(time_t)(nanoseconds / NANOSECONDS_PER_SECOND),
                             (long)(nanoseconds % NANOSECONDS_PER_SECOND)};
}

static void *filestat_pointer(const wasi_call *call, int position) {
    return wasi_pointer(call, position, call->unstable ? sizeof(wasi_unstable_filestat) : sizeof(wasi_filestat));
}

static void store_filestat(const wasi_call *call, void *result, const struct stat *status, wasi_filetype type) {
    uint64_t size = (uint64_t)status->st_size, accessed = wasi_nanoseconds(status->st_atim),
             modified = wasi_nanoseconds(status->st_mtim), changed = wasi_nanoseconds(status->st_ctim);
    if (call->unstable) {
        *(wasi_unstable_filestat *)result = (wasi_unstable_filestat){
            status->st_dev, status->st_ino, type, (uint32_t)status->st_nlink, size, accessed, modified, changed};
    } else {
        *(wasi_filestat *)result =
            (wasi_filestat){status->st_dev, status->st_ino, type, status->st_nlink, size, accessed, modified, changed};
    }
}

int wasi_fd_filestat_get(wasi_call *call) {
    void *result = filestat_pointer(call, 1);
    if (!result) return EFAULT;
    struct stat status = {0};
    if (!wasi_is_in_process(&call->file->stream) && fstat(call->file->host, &status) < 0) return errno;
    store_filestat(call, result, &status, call->file->type);
    return 0;
}

int wasi_path_filestat_get(wasi_call *call) {
    void *result = filestat_pointer(call, 4);
    if (!result) return EFAULT;
    struct stat status;
    int error = wasi_stat_entry(call->state, wasi_entry_at(call, 2, wasi_argument(call, 1)), &status);
    if (!error) store_filestat(call, result, &status, wasi_filetype_of(status.st_mode));
    return error;
}

static int choose_time(uint64_t given, bool use_given, bool use_now, struct timespec *time) {
    *time = use_given ? wasi_timespec(given) : (struct timespec){.tv_nsec = use_now ? UTIME_NOW : UTIME_OMIT};
    return use_given && use_now ? EINVAL : 0;
}

/* Reads the arguments from `position`: the two times, and the flags that say which to use. */
static int read_times(const wasi_call *call, int position, struct timespec times[2]) {
    uint64_t accessed = wasi_argument64(call, position), modified = wasi_argument64(call, position + 1);
    uint32_t flags = wasi_argument(call, position + 2);
    if (flags & ~FSTFLAGS_ALL) return EINVAL;
    int error = choose_time(accessed, flags & FSTFLAG_ATIM, flags & FSTFLAG_ATIM_NOW, &times[0]);
    return error ? error : choose_time(modified, flags & FSTFLAG_MTIM, flags & FSTFLAG_MTIM_NOW, &times[1]);
}

int wasi_fd_filestat_set_times(wasi_call *call) {
    struct timespec times[2];
    int error = read_times(call, 1, times);
    return error ? error : wasi_outcome(futimens(call->file->host, times));
}

int wasi_path_filestat_set_times(wasi_call *call) {
    struct timespec times[2];
    int error = read_times(call, 4, times);
    return error ? error : wasi_set_entry_times(call->state, wasi_entry_at(call, 2, wasi_argument(call, 1)), times);
}
