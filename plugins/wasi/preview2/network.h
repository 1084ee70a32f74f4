/* What TCP, UDP and the look-up of names share. */
#ifndef WJIT_WASI_NETWORK_H
#define WJIT_WASI_NETWORK_H

#include <netinet/in.h>
#include <sys/socket.h>

#include "preview2.h"

typedef union p2_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} p2_address;

/* The interface has each operation start and then finish. Only connecting really takes time. */
typedef enum p2_socket_state {
    P2_UNBOUND,
    P2_BINDING,
    P2_BOUND,
    P2_STARTING_TO_LISTEN,
    P2_LISTENING,
    P2_CONNECTING,
    P2_CONNECTED,
    P2_FAILED,
} p2_socket_state;

typedef struct p2_socket {
    uint32_t number; /* of its descriptor, which never blocks */
    int family, type;
    p2_socket_state state;
    int backlog;
} p2_socket;

/* The variants of p2_get_option and p2_set_option. */
typedef enum p2_option {
    P2_KEEP_ALIVE,
    P2_KEEP_ALIVE_IDLE_TIME,
    P2_KEEP_ALIVE_INTERVAL,
    P2_KEEP_ALIVE_COUNT,
    P2_HOP_LIMIT,
    P2_RECEIVE_BUFFER_SIZE,
    P2_SEND_BUFFER_SIZE,
} p2_option;

/* Items of a table, for the resource `socket`. */
#define P2_SOCKET_METHOD(socket, name, params, ok, ...)                                                                \
    P2_FUNC("[method]" socket "." name, "(borrow<" socket ">" params ") -> result<" ok ", error-code>", __VA_ARGS__,   \
            .failure = P2_NETWORK_ERROR)
#define P2_SOCKET_OPTION(socket, name, type, option)                                                                   \
    P2_SOCKET_METHOD(socket, name, "", type, p2_get_option, .variant = (option)),                                      \
        P2_SOCKET_METHOD(socket, "set-" name, ", " type, "_", p2_set_option, .variant = (option))

/* ---- addresses.c */

/* From an ip-socket-address. One that is not of `family`, or is IPv4 dressed as IPv6, is EINVAL. */
int p2_read_address(wj_wit_value value, int family, p2_address *address);
/* The same for one to send to, which needs a host and a port. */
int p2_read_remote_address(wj_wit_value value, int family, p2_address *address);
bool p2_is_unicast(const p2_address *address);
bool p2_addresses_are_equal(const p2_address *a, const p2_address *b);
wj_wit_value p2_ip_address(p2_call *call, const p2_address *address);
wj_wit_value p2_socket_address(p2_call *call, const p2_address *address);

static inline socklen_t p2_address_size(const p2_address *address) {
    return address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
}

/* ---- network.c */

static inline int p2_host_of(const p2_call *call, const p2_socket *socket) {
    return p2_file(call, socket->number)->host;
}

/* Gives a number to a socket's descriptor, or to -1 with its errno. */
int p2_add_socket(p2_call *call, int host, uint32_t *number);

/* These serve sockets of both kinds. The variant of the first is SOCK_STREAM or SOCK_DGRAM. */
int p2_create_socket(p2_call *call);
int p2_drop_socket(p2_call *call);
int p2_start_bind(p2_call *call);
int p2_finish_bind(p2_call *call);
int p2_get_local_address(p2_call *call);
int p2_get_remote_address(p2_call *call);
int p2_get_family(p2_call *call);
int p2_get_option(p2_call *call);
int p2_set_option(p2_call *call);

#endif
