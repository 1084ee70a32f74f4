/* wasi:sockets/ip-name-lookup.
 *
 * getaddrinfo blocks, and no signal ends it. So each look-up has a thread, which sends its answers down a socket pair
 * and shares nothing else. The guest's end is a descriptor like any other: it can be polled, timed out and dropped. */
#include <arpa/inet.h>
#include <ctype.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "network.h"

enum { LONGEST_NAME = 1023 }; /* before IDNA */

typedef struct answer {
    int error;
    p2_address address;
} answer;

typedef struct question {
    int socket;
    char name[];
} question;

/* The guest may have dropped its end, or may never read. */
static void reply(int socket, answer found) { send(socket, &found, sizeof found, MSG_NOSIGNAL | MSG_DONTWAIT); }

static int errno_of(int problem) {
    switch (problem) {
    case EAI_NONAME:
    case EAI_NODATA:
    case EAI_ADDRFAMILY: return P2_NAME_UNRESOLVABLE;
    case EAI_AGAIN: return P2_TEMPORARY_RESOLVER_FAILURE;
    case EAI_MEMORY: return ENOMEM;
    case EAI_IDN_ENCODE: return EINVAL;
    default: return P2_PERMANENT_RESOLVER_FAILURE;
    }
}

/* The interface never gives IPv4 dressed as IPv6. */
static void reply_with_address(int socket, p2_address address) {
    if (address.any.sa_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&address.v6.sin6_addr))
        address = (p2_address){.v4 = {.sin_family = AF_INET, .sin_addr.s_addr = address.v6.sin6_addr.s6_addr32[3]}};
    reply(socket, (answer){.address = address});
}

static void *look_up(void *data) {
    question *asked = data;
    struct addrinfo *list = NULL;
    int problem =
        getaddrinfo(asked->name, NULL, &(struct addrinfo){.ai_flags = AI_IDN, .ai_socktype = SOCK_STREAM}, &list);
    if (problem) reply(asked->socket, (answer){.error = errno_of(problem)});
    for (const struct addrinfo *item = list; item; item = item->ai_next) {
        p2_address address = {0};
        if (item->ai_family != AF_INET && item->ai_family != AF_INET6) continue;
        memcpy(&address, item->ai_addr, item->ai_addrlen);
        reply_with_address(asked->socket, address);
    }
    if (list) freeaddrinfo(list);
    close(asked->socket);
    free(asked);
    return NULL;
}

/* The thread takes `socket`, if it starts. It blocks every signal, so that the host's handlers never run on it. */
static int start_thread(int socket, wj_name name) {
    question *asked = calloc(1, sizeof *asked + name.size + 1);
    if (!asked) return ENOMEM;
    asked->socket = socket;
    memcpy(asked->name, name.bytes, name.size);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, look_up, asked);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error) free(asked);
    return error ? ENOMEM : pthread_detach(thread);
}

/* An IPv6 address may be in brackets, as in a URL. */
static bool parse_address(wj_name name, p2_address *address) {
    bool has_brackets = name.size > 2 && name.bytes[0] == '[' && name.bytes[name.size - 1] == ']';
    if (has_brackets) name = (wj_name){name.bytes + 1, name.size - 2};
    char text[INET6_ADDRSTRLEN] = "";
    if (name.size >= sizeof text || memchr(name.bytes, '\0', name.size)) return false;
    memcpy(text, name.bytes, name.size);
    *address = (p2_address){.v4.sin_family = AF_INET};
    if (!has_brackets && inet_pton(AF_INET, text, &address->v4.sin_addr) == 1) return true;
    *address = (p2_address){.v6.sin6_family = AF_INET6};
    return inet_pton(AF_INET6, text, &address->v6.sin6_addr) == 1;
}

static bool is_domain_name(wj_name name) {
    for (size_t i = 0; i < name.size; i++) {
        unsigned char c = (unsigned char)name.bytes[i];
        if (isascii(c) && !isalnum(c) && c != '-' && c != '_' && c != '.') return false;
    }
    return name.size > 0 && name.size <= LONGEST_NAME;
}

static int resolve_addresses(p2_call *call) {
    if (!call->state->allows_network) return EACCES;
    wj_name name = p2_name_of(call->args[1]);
    p2_address address;
    bool is_address = name.size > 0 && parse_address(name, &address);
    if (!is_address && !is_domain_name(name)) return EINVAL;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) return errno;
    if (is_address) reply_with_address(ends[1], address);
    int error = is_address ? 0 : start_thread(ends[1], name);
    if (is_address || error) close(ends[1]);
    if (error) close(ends[0]);
    uint32_t number = 0;
    if (!error) error = p2_add_socket(call, ends[0], &number);
    return error ? error : p2_return(call, p2_number(WJ_WIT_OWN, number));
}

static int resolve_next_address(p2_call *call) {
    answer found;
    ssize_t size = recv(p2_file(call, call->args[0].u)->host, &found, sizeof found, MSG_DONTWAIT);
    if (size <= 0) return size < 0 ? errno : p2_return(call, p2_none());
    return found.error ? found.error : p2_return(call, p2_some(call, p2_ip_address(call, &found.address)));
}

static int subscribe(p2_call *call) { return p2_subscribe(call, (uint32_t)call->args[0].u, POLLIN); }

// clang-format off
static const wj_wit_item LOOKUP[] = {
    P2_RESOURCE("resolve-address-stream", p2_drop_descriptor),
    P2_USE("error-code", "sockets/network"),
    P2_USE("network", "sockets/network"),
    P2_USE("ip-address", "sockets/network"),
    P2_USE("pollable", "io/poll"),
    P2_FUNC("resolve-addresses", "(borrow<network>, string) -> result<resolve-address-stream, error-code>",
            resolve_addresses, .failure = P2_NETWORK_ERROR),
    P2_SOCKET_METHOD("resolve-address-stream", "resolve-next-address", "", "option<ip-address>", resolve_next_address),
    P2_FUNC("[method]resolve-address-stream.subscribe", "(borrow<resolve-address-stream>) -> pollable", subscribe),
};

static const wj_wit_interface INTERFACES[] = {P2_INTERFACE("sockets/ip-name-lookup", LOOKUP)};
// clang-format on

const p2_package p2_lookup = P2_PACKAGE(INTERFACES);
