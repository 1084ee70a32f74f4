/* wasi:sockets/tcp. */
#include <limits.h>
#include <poll.h>

#include "network.h"

enum { RECEIVE, SEND, BOTH };

/* Gives a connection's input and output, or neither. */
static int open_streams(p2_call *call, uint32_t number, wj_wit_value streams[2]) {
    streams[0] = p2_own(p2_open_stream(call, number, P2_INPUT, 0));
    streams[1] = p2_own(p2_open_stream(call, number, P2_OUTPUT, 0));
    if (streams[0].object && streams[1].object) return 0;
    p2_close_stream(call, streams[0].object);
    p2_close_stream(call, streams[1].object);
    return ENOMEM;
}

static int start_connect(p2_call *call) {
    p2_socket *self = call->args[0].object;
    if (self->state != P2_UNBOUND && self->state != P2_BOUND) return P2_INVALID_STATE;
    p2_address address;
    int error = p2_read_remote_address(call->args[2], self->family, &address);
    if (error || !p2_is_unicast(&address)) return EINVAL;
    error = wasi_outcome(connect(p2_host_of(call, self), &address.any, p2_address_size(&address)));
    if (error == EINPROGRESS || error == EINTR) error = 0;
    self->state = error ? P2_FAILED : P2_CONNECTING;
    return error == EADDRNOTAVAIL ? EADDRINUSE : error; /* there was no free port */
}

static int finish_connect(p2_call *call) {
    p2_socket *self = call->args[0].object;
    if (self->state != P2_CONNECTING) return P2_NOT_IN_PROGRESS;
    if (!p2_is_ready(p2_file(call, self->number), POLLOUT)) return EAGAIN;
    int error = 0;
    if (getsockopt(p2_host_of(call, self), SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}) < 0) error = errno;
    wj_wit_value streams[2];
    if (!error) error = open_streams(call, self->number, streams);
    self->state = error ? P2_FAILED : P2_CONNECTED;
    return error ? error : p2_return(call, p2_group(call, WJ_WIT_TUPLE, streams, 2));
}

static int start_listen(p2_call *call) {
    p2_socket *self = call->args[0].object;
    if (self->state != P2_BOUND) return P2_INVALID_STATE;
    self->state = P2_STARTING_TO_LISTEN;
    return 0;
}

/* The kernel is told only now, since a socket that listens is not ready until somebody connects. */
static int finish_listen(p2_call *call) {
    p2_socket *self = call->args[0].object;
    if (self->state != P2_STARTING_TO_LISTEN) return P2_NOT_IN_PROGRESS;
    int error = wasi_outcome(listen(p2_host_of(call, self), self->backlog));
    self->state = error ? P2_FAILED : P2_LISTENING;
    return error;
}

static int accept_connection(p2_call *call) {
    const p2_socket *self = call->args[0].object;
    if (self->state != P2_LISTENING) return P2_INVALID_STATE;
    uint32_t number = 0;
    int error = p2_add_socket(call, accept4(p2_host_of(call, self), NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC), &number);
    if (error) return error;
    p2_socket *accepted = malloc(sizeof *accepted);
    wj_wit_value parts[3] = {p2_own(accepted)};
    if (!accepted || open_streams(call, number, parts + 1)) {
        free(accepted);
        p2_release(call, number);
        return ENOMEM;
    }
    *accepted = (p2_socket){number, self->family, SOCK_STREAM, P2_CONNECTED, 0};
    return p2_return(call, p2_group(call, WJ_WIT_TUPLE, parts, 3)); /* NOLINT(clang-analyzer-unix.Malloc) */
}

static int is_listening(p2_call *call) {
    return p2_return(call, p2_number(WJ_WIT_BOOL, ((const p2_socket *)call->args[0].object)->state == P2_LISTENING));
}

static int set_backlog(p2_call *call) {
    p2_socket *self = call->args[0].object;
    uint64_t backlog = call->args[1].u;
    if (backlog == 0) return EINVAL;
    if (self->state > P2_LISTENING) return P2_INVALID_STATE;
    self->backlog = backlog < INT_MAX ? (int)backlog : INT_MAX;
    return self->state == P2_LISTENING ? wasi_outcome(listen(p2_host_of(call, self), self->backlog)) : 0;
}

/* One pollable serves for a socket's whole life. Linux calls a socket ready unless it is connecting, listening with
 * nobody to accept, or connected and unable to move either way. */
static int subscribe(p2_call *call) {
    return p2_subscribe(call, ((const p2_socket *)call->args[0].object)->number, POLLIN | POLLOUT);
}

static int shut_down(p2_call *call) {
    static const int ways[] = {[RECEIVE] = SHUT_RD, [SEND] = SHUT_WR, [BOTH] = SHUT_RDWR};
    const p2_socket *self = call->args[0].object;
    if (self->state != P2_CONNECTED) return P2_INVALID_STATE;
    uint32_t way = call->args[1].index;
    wasi_descriptor *file = p2_file(call, self->number);
    if (way != SEND) file->rights &= ~RIGHT_FD_READ;
    if (way != RECEIVE) file->rights &= ~RIGHT_FD_WRITE;
    /* It may be done twice, and after the peer has gone. */
    return shutdown(file->host, ways[way]) < 0 && errno != ENOTCONN ? errno : 0;
}

#define METHOD(...) P2_SOCKET_METHOD("tcp-socket", __VA_ARGS__)
#define OPTION(...) P2_SOCKET_OPTION("tcp-socket", __VA_ARGS__)

// clang-format off
static const wj_wit_item TCP[] = {
    P2_RESOURCE("tcp-socket", p2_drop_socket),
    P2_USE("error-code", "sockets/network"),
    P2_USE("network", "sockets/network"),
    P2_USE("ip-socket-address", "sockets/network"),
    P2_USE("ip-address-family", "sockets/network"),
    P2_USE("input-stream", "io/streams"),
    P2_USE("output-stream", "io/streams"),
    P2_USE("pollable", "io/poll"),
    P2_TYPE("shutdown-type", "enum { receive, send, both }"),
    METHOD("start-bind", ", borrow<network>, ip-socket-address", "_", p2_start_bind),
    METHOD("finish-bind", "", "_", p2_finish_bind),
    METHOD("start-connect", ", borrow<network>, ip-socket-address", "_", start_connect),
    METHOD("finish-connect", "", "tuple<input-stream, output-stream>", finish_connect),
    METHOD("start-listen", "", "_", start_listen),
    METHOD("finish-listen", "", "_", finish_listen),
    METHOD("accept", "", "tuple<tcp-socket, input-stream, output-stream>", accept_connection),
    METHOD("local-address", "", "ip-socket-address", p2_get_local_address),
    METHOD("remote-address", "", "ip-socket-address", p2_get_remote_address),
    METHOD("set-listen-backlog-size", ", u64", "_", set_backlog),
    METHOD("shutdown", ", shutdown-type", "_", shut_down),
    OPTION("keep-alive-enabled", "bool", P2_KEEP_ALIVE),
    OPTION("keep-alive-idle-time", "u64", P2_KEEP_ALIVE_IDLE_TIME),
    OPTION("keep-alive-interval", "u64", P2_KEEP_ALIVE_INTERVAL),
    OPTION("keep-alive-count", "u32", P2_KEEP_ALIVE_COUNT),
    OPTION("hop-limit", "u8", P2_HOP_LIMIT),
    OPTION("receive-buffer-size", "u64", P2_RECEIVE_BUFFER_SIZE),
    OPTION("send-buffer-size", "u64", P2_SEND_BUFFER_SIZE),
    P2_FUNC("[method]tcp-socket.is-listening", "(borrow<tcp-socket>) -> bool", is_listening),
    P2_FUNC("[method]tcp-socket.address-family", "(borrow<tcp-socket>) -> ip-address-family", p2_get_family),
    P2_FUNC("[method]tcp-socket.subscribe", "(borrow<tcp-socket>) -> pollable", subscribe),
};

static const wj_wit_item CREATE[] = {
    P2_USE("tcp-socket", "sockets/tcp"),
    P2_USE("error-code", "sockets/network"),
    P2_USE("network", "sockets/network"),
    P2_USE("ip-address-family", "sockets/network"),
    P2_FUNC("create-tcp-socket", "(ip-address-family) -> result<tcp-socket, error-code>", p2_create_socket,
            .failure = P2_NETWORK_ERROR, .variant = SOCK_STREAM),
};

static const wj_wit_interface INTERFACES[] = {
    P2_INTERFACE("sockets/tcp", TCP),
    P2_INTERFACE("sockets/tcp-create-socket", CREATE),
};
// clang-format on

const p2_package p2_tcp = P2_PACKAGE(INTERFACES);
