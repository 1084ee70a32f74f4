/* An open file's position, size and storage. */
#include <fcntl.h>
#include <unistd.h>

#include "wasi.h"

static int seek(const wasi_descriptor *file, off_t offset, int whence, wasi_u64 *position) {
    if (!position) return EFAULT;
    off_t reached = lseek(file->host, offset, whence);
    if (reached < 0) return errno;
    *position = (uint64_t)reached;
    return 0;
}

int wasi_fd_seek(wasi_call *call) {
    static const int preview1[] = {SEEK_SET, SEEK_CUR, SEEK_END}, unstable[] = {SEEK_CUR, SEEK_END, SEEK_SET};
    off_t offset = (off_t)wasi_argument64(call, 1);
    uint32_t origin = wasi_argument(call, 2);
    if (origin >= sizeof preview1 / sizeof preview1[0]) return EINVAL;
    int whence = (call->unstable ? unstable : preview1)[origin];
    bool only_tells = offset == 0 && whence == SEEK_CUR && call->file->rights & RIGHT_FD_TELL;
    int error = only_tells ? 0 : wasi_check_rights(call->file, RIGHT_FD_SEEK);
    return error ? error : seek(call->file, offset, whence, wasi_pointer(call, 3, sizeof(wasi_u64)));
}

int wasi_fd_tell(wasi_call *call) { return seek(call->file, 0, SEEK_CUR, wasi_pointer(call, 1, sizeof(wasi_u64))); }

int wasi_advise(const wasi_descriptor *file, uint64_t offset, uint64_t size, uint32_t advice) {
    static const int advices[] = {POSIX_FADV_NORMAL,   POSIX_FADV_SEQUENTIAL, POSIX_FADV_RANDOM,
                                  POSIX_FADV_WILLNEED, POSIX_FADV_DONTNEED,   POSIX_FADV_NOREUSE};
    if (advice >= sizeof advices / sizeof advices[0]) return EINVAL;
    if (file->borrowed) return 0; /* advice would hold for the stream's other users too */
    return posix_fadvise(file->host, (off_t)offset, (off_t)size, advices[advice]);
}

int wasi_fd_advise(wasi_call *call) {
    return wasi_advise(call->file, wasi_argument64(call, 1), wasi_argument64(call, 2), wasi_argument(call, 3));
}

int wasi_fd_allocate(wasi_call *call) {
    off_t offset = (off_t)wasi_argument64(call, 1), size = (off_t)wasi_argument64(call, 2);
    wasi_held_signal held = wasi_hold_signal(call->file);
    return wasi_drop_signal(held, posix_fallocate(call->file->host, offset, size));
}

int wasi_resize(const wasi_descriptor *file, uint64_t size) {
    wasi_held_signal held = wasi_hold_signal(file);
    return wasi_drop_signal(held, wasi_outcome(ftruncate(file->host, (off_t)size)));
}

int wasi_fd_filestat_set_size(wasi_call *call) { return wasi_resize(call->file, wasi_argument64(call, 1)); }

int wasi_fd_datasync(wasi_call *call) { return wasi_outcome(fdatasync(call->file->host)); }

int wasi_fd_sync(wasi_call *call) { return wasi_outcome(fsync(call->file->host)); }
