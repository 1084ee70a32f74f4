/* wasi:sockets/network, and what sockets of both kinds do alike.
 *
 * A guest reaches the network in two ways only: by a socket from p2_create_socket, and by lookup.c. Each refuses unless
 * the host allows it. */
#include "network.h"

#include <limits.h>
#include <netinet/tcp.h>

// clang-format off
#define ERROR_CODES(X)                                                                                                 \
    X(0, "unknown") X(EACCES, "access-denied") X(ENOTSUP, "not-supported") X(EINVAL, "invalid-argument")               \
    X(ENOMEM, "out-of-memory") X(ETIMEDOUT, "timeout") X(EALREADY, "concurrency-conflict")                             \
    X(P2_NOT_IN_PROGRESS, "not-in-progress") X(EAGAIN, "would-block") X(P2_INVALID_STATE, "invalid-state")             \
    X(EMFILE, "new-socket-limit") X(EADDRNOTAVAIL, "address-not-bindable") X(EADDRINUSE, "address-in-use")             \
    X(EHOSTUNREACH, "remote-unreachable") X(ECONNREFUSED, "connection-refused") X(ECONNRESET, "connection-reset")      \
    X(ECONNABORTED, "connection-aborted") X(EMSGSIZE, "datagram-too-large")                                            \
    X(P2_NAME_UNRESOLVABLE, "name-unresolvable") X(P2_TEMPORARY_RESOLVER_FAILURE, "temporary-resolver-failure")        \
    X(P2_PERMANENT_RESOLVER_FAILURE, "permanent-resolver-failure")
// clang-format on

/* The one of those that means the same. */
static int nearest_error(int error) {
    switch (error) {
    case EPERM: return EACCES;
    case EAFNOSUPPORT:
    case EPROTONOSUPPORT:
    case ENOPROTOOPT: return ENOTSUP;
    case ENOBUFS: return ENOMEM;
    case EISCONN:
    case ENOTCONN: return P2_INVALID_STATE;
    case ENFILE: return EMFILE;
    case EHOSTDOWN:
    case ENETUNREACH:
    case ENETDOWN:
    case ENONET: return EHOSTUNREACH;
    case EPIPE: return ECONNRESET;
    default: return error;
    }
}

wj_wit_value p2_network_error(int error) {
    static const int errors[] = {ERROR_CODES(P2_AS_NUMBER)};
    size_t count = sizeof errors / sizeof errors[0];
    uint32_t index = p2_position(errors, count, nearest_error(error));
    return p2_enum(index < count ? index : 0);
}

static int get_error_code(p2_call *call) {
    wj_wit_value code = p2_network_error((int)call->args[0].u);
    return p2_return(call, code.index ? p2_some(call, code) : p2_none());
}

/* There is only one, so the handle stands for nothing. */
static int get_network(p2_call *call) { return p2_return(call, p2_own(NULL)); }

/* ---- Sockets. */

int p2_add_socket(p2_call *call, int host, uint32_t *number) {
    if (host < 0) return errno;
    return wasi_add_descriptor(&call->state->wasi,
                               (wasi_descriptor){.host = host, .rights = RIGHT_FD_READ | RIGHT_FD_WRITE}, number);
}

static int set_flag(int host, int level, int name) {
    return wasi_outcome(setsockopt(host, level, name, &(int){1}, sizeof(int)));
}

int p2_create_socket(p2_call *call) {
    if (!call->state->allows_network) return EACCES;
    p2_socket wanted = {
        .family = call->args[0].index ? AF_INET6 : AF_INET, .type = call->variant, .backlog = SOMAXCONN};
    int host = socket(wanted.family, wanted.type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int error = p2_add_socket(call, host, &wanted.number);
    if (error) return error;
    /* The interface asks for these two, so that sockets behave alike on every system. */
    if (wanted.family == AF_INET6) error = set_flag(host, IPPROTO_IPV6, IPV6_V6ONLY);
    if (wanted.type == SOCK_STREAM && !error) error = set_flag(host, SOL_SOCKET, SO_REUSEADDR);
    p2_socket *made = error ? NULL : malloc(sizeof *made);
    if (!made) {
        p2_release(call, wanted.number);
        return error ? error : ENOMEM;
    }
    *made = wanted;
    return p2_return(call, p2_own(made));
}

int p2_drop_socket(p2_call *call) {
    p2_socket *self = call->args[0].object;
    p2_release(call, self->number);
    free(self);
    return 0;
}

int p2_start_bind(p2_call *call) {
    p2_socket *self = call->args[0].object;
    if (self->state != P2_UNBOUND) return P2_INVALID_STATE;
    p2_address address;
    int error = p2_read_address(call->args[2], self->family, &address);
    if (!error && self->type == SOCK_STREAM && !p2_is_unicast(&address)) error = EINVAL;
    if (!error) error = wasi_outcome(bind(p2_host_of(call, self), &address.any, p2_address_size(&address)));
    if (!error) self->state = P2_BINDING;
    return error;
}

int p2_finish_bind(p2_call *call) {
    p2_socket *self = call->args[0].object;
    if (self->state != P2_BINDING) return P2_NOT_IN_PROGRESS;
    self->state = P2_BOUND;
    return 0;
}

int p2_get_local_address(p2_call *call) {
    const p2_socket *self = call->args[0].object;
    if (self->state < P2_BOUND || self->state == P2_FAILED) return P2_INVALID_STATE;
    p2_address address = {0};
    if (getsockname(p2_host_of(call, self), &address.any, &(socklen_t){sizeof address}) < 0) return errno;
    return p2_return(call, p2_socket_address(call, &address));
}

int p2_get_remote_address(p2_call *call) {
    const p2_socket *self = call->args[0].object;
    if (self->state != P2_CONNECTED) return P2_INVALID_STATE;
    p2_address address = {0};
    if (getpeername(p2_host_of(call, self), &address.any, &(socklen_t){sizeof address}) < 0) return errno;
    return p2_return(call, p2_socket_address(call, &address));
}

int p2_get_family(p2_call *call) {
    return p2_return(call, p2_enum(((const p2_socket *)call->args[0].object)->family == AF_INET6));
}

/* ---- Options. */

typedef struct option {
    int level, name;
    wj_wit_kind kind;
    int most;      /* in the kernel's units; the interface has a larger value clamped */
    uint64_t unit; /* of the kernel's, in the guest's */
} option;

static option find_option(const p2_call *call) {
    enum { MOST_SECONDS = 32767, MOST_PROBES = 127 };
    static const option options[] = {
        [P2_KEEP_ALIVE] = {SOL_SOCKET, SO_KEEPALIVE, WJ_WIT_BOOL, 1, 1},
        [P2_KEEP_ALIVE_IDLE_TIME] = {IPPROTO_TCP, TCP_KEEPIDLE, WJ_WIT_U64, MOST_SECONDS, NANOSECONDS_PER_SECOND},
        [P2_KEEP_ALIVE_INTERVAL] = {IPPROTO_TCP, TCP_KEEPINTVL, WJ_WIT_U64, MOST_SECONDS, NANOSECONDS_PER_SECOND},
        [P2_KEEP_ALIVE_COUNT] = {IPPROTO_TCP, TCP_KEEPCNT, WJ_WIT_U32, MOST_PROBES, 1},
        [P2_HOP_LIMIT] = {IPPROTO_IP, IP_TTL, WJ_WIT_U8, UINT8_MAX, 1},
        [P2_RECEIVE_BUFFER_SIZE] = {SOL_SOCKET, SO_RCVBUF, WJ_WIT_U64, INT_MAX, 1},
        [P2_SEND_BUFFER_SIZE] = {SOL_SOCKET, SO_SNDBUF, WJ_WIT_U64, INT_MAX, 1},
    };
    if (call->variant == P2_HOP_LIMIT && ((const p2_socket *)call->args[0].object)->family == AF_INET6)
        return (option){IPPROTO_IPV6, IPV6_UNICAST_HOPS, WJ_WIT_U8, UINT8_MAX, 1};
    return options[call->variant];
}

int p2_get_option(p2_call *call) {
    option wanted = find_option(call);
    int host = p2_host_of(call, call->args[0].object), value = 0;
    if (getsockopt(host, wanted.level, wanted.name, &value, &(socklen_t){sizeof value}) < 0) return errno;
    /* Linux doubles the size that it is given, for its own records. */
    if (call->variant == P2_RECEIVE_BUFFER_SIZE || call->variant == P2_SEND_BUFFER_SIZE) value /= 2;
    return p2_return(call, p2_number(wanted.kind, (uint64_t)value * wanted.unit));
}

int p2_set_option(p2_call *call) {
    option wanted = find_option(call);
    uint64_t given = call->args[1].u, units = given / wanted.unit + (given % wanted.unit != 0);
    if (given == 0 && wanted.kind != WJ_WIT_BOOL) return EINVAL;
    int value = units < (uint64_t)wanted.most ? (int)units : wanted.most;
    return wasi_outcome(
        setsockopt(p2_host_of(call, call->args[0].object), wanted.level, wanted.name, &value, sizeof value));
}

// clang-format off
static const wj_wit_item NETWORK[] = {
    P2_TYPE("network", "resource"),
    P2_TYPE("error-code", "enum {" ERROR_CODES(P2_AS_LABEL) "}"),
    P2_TYPE("ip-address-family", "enum { ipv4, ipv6 }"),
    P2_TYPE("ipv4-address", "tuple<u8, u8, u8, u8>"),
    P2_TYPE("ipv6-address", "tuple<u16, u16, u16, u16, u16, u16, u16, u16>"),
    P2_TYPE("ip-address", "variant { ipv4(ipv4-address), ipv6(ipv6-address) }"),
    P2_TYPE("ipv4-socket-address", "record { port: u16, address: ipv4-address }"),
    P2_TYPE("ipv6-socket-address", "record { port: u16, flow-info: u32, address: ipv6-address, scope-id: u32 }"),
    P2_TYPE("ip-socket-address", "variant { ipv4(ipv4-socket-address), ipv6(ipv6-socket-address) }"),
    P2_USE("error", "io/error"),
    P2_FUNC("network-error-code", "(borrow<error>) -> option<error-code>", get_error_code),
};

static const wj_wit_item INSTANCE_NETWORK[] = {
    P2_USE("network", "sockets/network"),
    P2_FUNC("instance-network", "() -> network", get_network),
};

static const wj_wit_interface INTERFACES[] = {
    P2_INTERFACE("sockets/network", NETWORK),
    P2_INTERFACE("sockets/instance-network", INSTANCE_NETWORK),
};
// clang-format on

const p2_package p2_network = P2_PACKAGE(INTERFACES);
