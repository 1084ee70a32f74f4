/* Sockets. A guest cannot make one: it has those that came as standard streams, and those that they accept. */
#include <sys/socket.h>

#include "transfer.h"

static int check_socket(const wasi_descriptor *file, uint64_t rights) {
    bool is_socket = file->type == FILETYPE_SOCKET_STREAM || file->type == FILETYPE_SOCKET_DGRAM;
    return is_socket ? wasi_check_rights(file, rights) : ENOTSOCK;
}

static int wait_flag(const wasi_descriptor *file) { return file->flags & FDFLAG_NONBLOCK ? MSG_DONTWAIT : 0; }

static bool is_listening(const wasi_descriptor *file) {
    int listening = 0;
    getsockopt(file->host, SOL_SOCKET, SO_ACCEPTCONN, &listening, &(socklen_t){sizeof listening});
    return listening;
}

int wasi_sock_accept(wasi_call *call) {
    const wasi_descriptor *listener = call->file;
    uint32_t flags = wasi_argument(call, 1);
    wasi_u32 *result = wasi_pointer(call, 2, sizeof *result);
    if (!result) return EFAULT;
    int error = check_socket(listener, RIGHT_SOCK_ACCEPT);
    if (error) return error;
    if (flags & ~FDFLAG_NONBLOCK || !is_listening(listener)) return EINVAL;

    wasi_descriptor connection = {.rights = listener->inherited_rights, .flags = (uint16_t)flags};
    do {
        error = wasi_await_input(listener);
        if (error) return error;
        connection.host = accept4(listener->host, NULL, NULL, SOCK_CLOEXEC | (flags ? SOCK_NONBLOCK : 0));
    } while (connection.host < 0 && errno == EAGAIN); /* another process took it */
    if (connection.host < 0) return errno;
    uint32_t number;
    error = wasi_add_descriptor(call->state, connection, &number);
    if (!error) *result = number;
    return error;
}

int wasi_sock_recv(wasi_call *call) {
    uint32_t flags = wasi_argument(call, 3);
    wasi_u16 *result_flags = wasi_pointer(call, 5, sizeof *result_flags);
    if (!result_flags) return EFAULT;
    int error = check_socket(call->file, RIGHT_FD_READ);
    if (error) return error;
    if (flags & ~(RECV_PEEK | RECV_WAITALL)) return EINVAL;

    wasi_transfer transfer = {.operation = WASI_RECEIVE, .message_flags = wait_flag(call->file)};
    if (flags & RECV_PEEK) transfer.message_flags |= MSG_PEEK;
    if (flags & RECV_WAITALL) transfer.message_flags |= MSG_WAITALL;
    error = wasi_transfer_bytes(call, &transfer, wasi_pointer(call, 4, sizeof(wasi_u32)));
    if (!error) *result_flags = transfer.message_flags & MSG_TRUNC ? RECV_DATA_TRUNCATED : 0;
    return error;
}

int wasi_sock_send(wasi_call *call) {
    int error = check_socket(call->file, RIGHT_FD_WRITE);
    if (error) return error;
    if (wasi_argument(call, 3) != 0) return EINVAL; /* no flags are defined */
    wasi_transfer transfer = {.operation = WASI_SEND, .message_flags = MSG_NOSIGNAL | wait_flag(call->file)};
    return wasi_transfer_bytes(call, &transfer, wasi_pointer(call, 4, sizeof(wasi_u32)));
}

int wasi_sock_shutdown(wasi_call *call) {
    int error = check_socket(call->file, RIGHT_SOCK_SHUTDOWN);
    if (error) return error;
    switch (wasi_argument(call, 1)) {
    case SHUTDOWN_READ: return wasi_outcome(shutdown(call->file->host, SHUT_RD));
    case SHUTDOWN_WRITE: return wasi_outcome(shutdown(call->file->host, SHUT_WR));
    case SHUTDOWN_READ | SHUTDOWN_WRITE: return wasi_outcome(shutdown(call->file->host, SHUT_RDWR));
    default: return EINVAL;
    }
}
