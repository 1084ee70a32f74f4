/* wasi:sockets/udp. */
#include <poll.h>

#include "network.h"

enum { LARGEST_DATAGRAM = 1 << 16, DATAGRAMS_PERMITTED = 64 };

/* Of either direction. */
typedef struct datagram_stream {
    uint32_t number;
    int family;
    bool is_connected;
    p2_address remote;
    uint64_t permit; /* from the latest check-send */
} datagram_stream;

/* When Linux disconnects a socket it takes back a port that it chose, so that one is asked for again. */
static int disconnect(int host) {
    p2_address before = {0}, after = {0};
    if (getsockname(host, &before.any, &(socklen_t){sizeof before}) < 0 ||
        connect(host, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr)) < 0 ||
        getsockname(host, &after.any, &(socklen_t){sizeof after}) < 0)
        return errno;
    /* The port is at the same place in both kinds of address. */
    if (after.v4.sin_port) return 0;
    after.v4.sin_port = before.v4.sin_port;
    return wasi_outcome(bind(host, &after.any, p2_address_size(&after)));
}

static int choose_peer(const p2_call *call, p2_socket *self, const datagram_stream *wanted) {
    int host = p2_host_of(call, self), error = self->state == P2_CONNECTED ? disconnect(host) : 0;
    if (error) return error;
    self->state = P2_BOUND;
    if (!wanted->is_connected) return 0;
    if (connect(host, &wanted->remote.any, p2_address_size(&wanted->remote)) < 0) return errno;
    self->state = P2_CONNECTED;
    return 0;
}

static int open_streams(p2_call *call) {
    p2_socket *self = call->args[0].object;
    if (self->state < P2_BOUND) return P2_INVALID_STATE;
    const wj_wit_value *peer = call->args[1].payload;
    datagram_stream wanted = {.number = self->number, .family = self->family, .is_connected = peer != NULL};
    int error = peer ? p2_read_remote_address(*peer, self->family, &wanted.remote) : 0;
    if (!error) error = choose_peer(call, self, &wanted);
    if (error) return error;
    datagram_stream *incoming = malloc(sizeof wanted), *outgoing = malloc(sizeof wanted);
    if (!incoming || !outgoing) {
        free(incoming);
        free(outgoing);
        return ENOMEM;
    }
    *incoming = *outgoing = wanted;
    p2_share(call, p2_share(call, self->number));
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the guest owns them now */
    return p2_return(call, P2_GROUP(call, WJ_WIT_TUPLE, p2_own(incoming), p2_own(outgoing)));
}

static int drop_stream(p2_call *call) {
    datagram_stream *self = call->args[0].object;
    p2_release(call, self->number);
    free(self);
    return 0;
}

/* Binding is done by the time that it has started. */
static int subscribe_to_socket(p2_call *call) { return p2_subscribe(call, WJ_NONE, 0); }

static int subscribe_to_stream(p2_call *call) {
    return p2_subscribe(call, ((const datagram_stream *)call->args[0].object)->number, (short)call->variant);
}

/* It gives one at a time, which the interface allows. */
static int receive(p2_call *call) {
    const datagram_stream *self = call->args[0].object;
    call->result = (wj_wit_value){.kind = WJ_WIT_LIST};
    if (call->args[1].u == 0) return 0;
    uint8_t *bytes = p2_allocate(call, LARGEST_DATAGRAM);
    if (!bytes) return ENOMEM;
    p2_address sender = {0};
    ssize_t size = recvfrom(p2_file(call, self->number)->host, bytes, LARGEST_DATAGRAM, 0, &sender.any,
                            &(socklen_t){sizeof sender});
    if (size < 0) return errno == EAGAIN ? 0 : errno;
    /* Another's datagram may have been waiting from before the socket had its peer. */
    if (self->is_connected && !p2_addresses_are_equal(&sender, &self->remote)) return 0;
    wj_wit_value data = {WJ_WIT_BYTES, .count = (uint32_t)size, .bytes = bytes};
    wj_wit_value datagram = P2_GROUP(call, WJ_WIT_RECORD, data, p2_socket_address(call, &sender));
    return p2_return(call, P2_GROUP(call, WJ_WIT_LIST, datagram));
}

static int check_send(p2_call *call) {
    datagram_stream *self = call->args[0].object;
    self->permit = p2_is_ready(p2_file(call, self->number), POLLOUT) ? DATAGRAMS_PERMITTED : 0;
    return p2_return(call, p2_number(WJ_WIT_U64, self->permit));
}

static int send_one(const p2_call *call, const datagram_stream *self, wj_wit_value data, const wj_wit_value *peer) {
    p2_address address = self->remote;
    int error = peer ? p2_read_remote_address(*peer, self->family, &address) : self->is_connected ? 0 : EINVAL;
    if (error || (self->is_connected && !p2_addresses_are_equal(&address, &self->remote))) return EINVAL;
    return wasi_outcome(
        sendto(p2_file(call, self->number)->host, data.bytes, data.count, 0, &address.any, p2_address_size(&address)));
}

/* Only the first one's failure is an error. */
static int send_all(p2_call *call) {
    datagram_stream *self = call->args[0].object;
    wj_wit_value datagrams = call->args[1];
    if (datagrams.count > self->permit) return p2_trap(call, "more datagrams were sent than check-send permitted");
    uint32_t sent = 0;
    for (; sent < datagrams.count; sent++) {
        const wj_wit_value *fields = datagrams.items[sent].items;
        int error = send_one(call, self, fields[0], fields[1].payload);
        if (error && error != EAGAIN && sent == 0) return error;
        if (error) break;
    }
    self->permit -= sent;
    return p2_return(call, p2_number(WJ_WIT_U64, sent));
}

#define METHOD(...) P2_SOCKET_METHOD("udp-socket", __VA_ARGS__)
#define OPTION(...) P2_SOCKET_OPTION("udp-socket", __VA_ARGS__)
#define INCOMING "incoming-datagram-stream"
#define OUTGOING "outgoing-datagram-stream"

// clang-format off
static const wj_wit_item UDP[] = {
    P2_RESOURCE("udp-socket", p2_drop_socket),
    P2_RESOURCE(INCOMING, drop_stream),
    P2_RESOURCE(OUTGOING, drop_stream),
    P2_USE("error-code", "sockets/network"),
    P2_USE("network", "sockets/network"),
    P2_USE("ip-socket-address", "sockets/network"),
    P2_USE("ip-address-family", "sockets/network"),
    P2_USE("pollable", "io/poll"),
    P2_TYPE("incoming-datagram", "record { data: list<u8>, remote-address: ip-socket-address }"),
    P2_TYPE("outgoing-datagram", "record { data: list<u8>, remote-address: option<ip-socket-address> }"),
    METHOD("start-bind", ", borrow<network>, ip-socket-address", "_", p2_start_bind),
    METHOD("finish-bind", "", "_", p2_finish_bind),
    METHOD("stream", ", option<ip-socket-address>", "tuple<" INCOMING ", " OUTGOING ">", open_streams),
    METHOD("local-address", "", "ip-socket-address", p2_get_local_address),
    METHOD("remote-address", "", "ip-socket-address", p2_get_remote_address),
    OPTION("unicast-hop-limit", "u8", P2_HOP_LIMIT),
    OPTION("receive-buffer-size", "u64", P2_RECEIVE_BUFFER_SIZE),
    OPTION("send-buffer-size", "u64", P2_SEND_BUFFER_SIZE),
    P2_FUNC("[method]udp-socket.address-family", "(borrow<udp-socket>) -> ip-address-family", p2_get_family),
    P2_FUNC("[method]udp-socket.subscribe", "(borrow<udp-socket>) -> pollable", subscribe_to_socket),
    P2_SOCKET_METHOD(INCOMING, "receive", ", u64", "list<incoming-datagram>", receive),
    P2_SOCKET_METHOD(OUTGOING, "check-send", "", "u64", check_send),
    P2_SOCKET_METHOD(OUTGOING, "send", ", list<outgoing-datagram>", "u64", send_all),
    P2_FUNC("[method]" INCOMING ".subscribe", "(borrow<" INCOMING ">) -> pollable", subscribe_to_stream,
            .variant = POLLIN),
    P2_FUNC("[method]" OUTGOING ".subscribe", "(borrow<" OUTGOING ">) -> pollable", subscribe_to_stream,
            .variant = POLLOUT),
};

static const wj_wit_item CREATE[] = {
    P2_USE("udp-socket", "sockets/udp"),
    P2_USE("error-code", "sockets/network"),
    P2_USE("network", "sockets/network"),
    P2_USE("ip-address-family", "sockets/network"),
    P2_FUNC("create-udp-socket", "(ip-address-family) -> result<udp-socket, error-code>", p2_create_socket,
            .failure = P2_NETWORK_ERROR, .variant = SOCK_DGRAM),
};

static const wj_wit_interface INTERFACES[] = {
    P2_INTERFACE("sockets/udp", UDP),
    P2_INTERFACE("sockets/udp-create-socket", CREATE),
};
// clang-format on

const p2_package p2_udp = P2_PACKAGE(INTERFACES);
