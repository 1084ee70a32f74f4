/* Reads and writes.
 *
 * A standard stream is shared with other processes, so its O_NONBLOCK is neither changed nor passed on to the guest.
 * Reading one blocks or not as the guest's own flag says. Writing one always completes: Go sets the flag on its output,
 * and then its runtime prints without looking at the result. */
#include "transfer.h"

#include <limits.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum { MOST_BYTES = INT32_MAX }; /* in one call, since guests take the count as signed */

/* What is left to move. Past IOV_MAX buffers with bytes in them, a transfer is short. */
typedef struct buffers {
    struct iovec all[IOV_MAX];
    int first, count;
    size_t bytes;
} buffers;

static int gather(const wasi_call *call, buffers *left) {
    uint32_t count = wasi_argument(call, 2);
    /* Each field is read once, since another thread may change it after it is checked. */
    const volatile wasi_iovec *vectors = wasi_pointer(call, 1, count * sizeof *vectors);
    if (!vectors) return EFAULT;
    left->first = left->count = 0;
    left->bytes = 0;
    for (uint32_t position = 0; position < count && left->count < IOV_MAX; position++) {
        size_t size = vectors[position].size;
        if (size == 0) continue;
        void *bytes = wasi_range(call, vectors[position].address, size);
        if (!bytes) return EFAULT;
        if (size > MOST_BYTES - left->bytes) size = MOST_BYTES - left->bytes;
        left->all[left->count++] = (struct iovec){bytes, size};
        left->bytes += size;
    }
    return 0;
}

static void advance(buffers *left, size_t moved) {
    left->bytes -= moved;
    for (; left->count && moved >= left->all[left->first].iov_len; left->count--)
        moved -= left->all[left->first++].iov_len;
    if (!left->count) return;
    struct iovec *partial = &left->all[left->first];
    *partial = (struct iovec){(char *)partial->iov_base + moved, partial->iov_len - moved};
}

/* A guest cannot ignore SIGPIPE, and must outlive a peer that hangs up. */
static ssize_t write_once(const wasi_descriptor *file, const struct msghdr *message) {
    if (file->type == FILETYPE_SOCKET_STREAM) return sendmsg(file->host, message, MSG_NOSIGNAL);
    return writev(file->host, message->msg_iov, (int)message->msg_iovlen);
}

static ssize_t move_once(const wasi_descriptor *file, wasi_transfer *transfer, buffers *left) {
    int host = file->host;
    struct iovec *vectors = left->all + left->first;
    if (wasi_is_in_process(&file->stream))
        return wasi_stream_move(&file->stream, transfer->operation == WASI_READ, vectors, left->count);
    struct msghdr message = {.msg_iov = vectors, .msg_iovlen = (size_t)left->count};
    switch (transfer->operation) {
    case WASI_READ: return readv(host, vectors, left->count);
    case WASI_WRITE: return write_once(file, &message);
    case WASI_PREAD: return preadv(host, vectors, left->count, transfer->offset);
    case WASI_PWRITE: return pwritev(host, vectors, left->count, transfer->offset);
    case WASI_APPEND: return pwritev2(host, vectors, left->count, 0, RWF_APPEND);
    case WASI_SEND: return sendmsg(host, &message, transfer->message_flags);
    case WASI_RECEIVE: break;
    }
    ssize_t received = recvmsg(host, &message, transfer->message_flags);
    if (received >= 0) transfer->message_flags = message.msg_flags;
    return received;
}

static int await(int host, short event, bool blocking) {
    int ready = poll(&(struct pollfd){.fd = host, .events = event}, 1, blocking ? -1 : 0);
    return ready == 0 ? EAGAIN : wasi_outcome(ready);
}

static bool is_blocking(const wasi_descriptor *file) { return !(file->flags & FDFLAG_NONBLOCK); }

int wasi_await_input(const wasi_descriptor *file) { return await(file->host, POLLIN, is_blocking(file)); }

static int take(const wasi_descriptor *file, wasi_transfer *transfer, buffers *left, size_t *moved) {
    bool can_wait = !wasi_is_in_process(&file->stream);
    int error = can_wait && file->borrowed && !is_blocking(file) ? wasi_await_input(file) : 0;
    while (!error) {
        ssize_t count = move_once(file, transfer, left);
        if (count >= 0) {
            *moved = (size_t)count;
            return 0;
        }
        error = errno == EAGAIN && can_wait && is_blocking(file) ? wasi_await_input(file) : errno;
    }
    return error;
}

static int give(wasi_call *call, wasi_transfer *transfer, buffers *left, size_t *moved) {
    const wasi_descriptor *file = call->file;
    bool blocking = is_blocking(file) || (file->borrowed && transfer->operation == WASI_WRITE);
    for (;;) {
        wasi_held_signal held = wasi_hold_signal(file);
        ssize_t count = move_once(file, transfer, left);
        int error = wasi_drop_signal(held, wasi_outcome(count));
        if (!error) {
            *moved += (size_t)count;
            transfer->offset += count;
            advance(left, (size_t)count);
            /* A file that takes only part is full, which the guest learns at its next write. */
            if (!left->bytes || !count || !blocking || file->type == FILETYPE_REGULAR_FILE) return 0;
        }
        if (error == EAGAIN && blocking && !wasi_is_in_process(&file->stream)) error = await(file->host, POLLOUT, true);
        if (error && error != EINTR) return *moved ? 0 : error;
        if (wasi_is_stopping(call)) return 0;
    }
}

static int move(wasi_call *call, wasi_transfer *transfer, buffers *left, size_t *moved) {
    wasi_operation operation = transfer->operation;
    bool reads = operation == WASI_READ || operation == WASI_PREAD || operation == WASI_RECEIVE;
    *moved = 0;
    return reads ? take(call->file, transfer, left, moved) : give(call, transfer, left, moved);
}

int wasi_transfer_buffer(wasi_call *call, wasi_transfer *transfer, void *bytes, size_t size, size_t *moved) {
    buffers left;
    left.all[0] = (struct iovec){bytes, size};
    left.first = 0;
    left.count = 1;
    left.bytes = size;
    return move(call, transfer, &left, moved);
}

int wasi_transfer_bytes(wasi_call *call, wasi_transfer *transfer, wasi_u32 *moved) {
    if (!moved) return EFAULT;
    buffers left;
    int error = gather(call, &left);
    if (error) return error;
    size_t count;
    error = move(call, transfer, &left, &count);
    if (!error) *moved = (uint32_t)count;
    return error;
}

int wasi_fd_read(wasi_call *call) {
    return wasi_transfer_bytes(call, &(wasi_transfer){.operation = WASI_READ}, wasi_pointer(call, 3, sizeof(wasi_u32)));
}

int wasi_fd_write(wasi_call *call) {
    wasi_transfer transfer = {.operation = WASI_WRITE};
    return wasi_transfer_bytes(call, &transfer, wasi_pointer(call, 3, sizeof(wasi_u32)));
}

static int transfer_at_offset(wasi_call *call, wasi_operation operation) {
    wasi_transfer transfer = {.operation = operation, .offset = (off_t)wasi_argument64(call, 3)};
    return wasi_transfer_bytes(call, &transfer, wasi_pointer(call, 4, sizeof(wasi_u32)));
}

int wasi_fd_pread(wasi_call *call) { return transfer_at_offset(call, WASI_PREAD); }

int wasi_fd_pwrite(wasi_call *call) { return transfer_at_offset(call, WASI_PWRITE); }
