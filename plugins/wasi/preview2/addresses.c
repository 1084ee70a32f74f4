/* Addresses, between WASI's records and the kernel's. */
#include "network.h"

enum { IPV4, IPV6 };
enum { IPV4_PARTS = 4, IPV6_PARTS = 8 };

int p2_read_address(wj_wit_value value, int family, p2_address *address) {
    if (family != (value.index == IPV4 ? AF_INET : AF_INET6)) return EINVAL;
    const wj_wit_value *fields = value.payload->items;
    uint16_t port = htons((uint16_t)fields[0].u);
    memset(address, 0, sizeof *address);
    if (family == AF_INET) {
        address->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port};
        for (int i = 0; i < IPV4_PARTS; i++) ((uint8_t *)&address->v4.sin_addr)[i] = (uint8_t)fields[1].items[i].u;
        return 0;
    }
    address->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6,
                                        .sin6_port = port,
                                        .sin6_flowinfo = htonl((uint32_t)fields[1].u),
                                        .sin6_scope_id = (uint32_t)fields[3].u};
    for (int i = 0; i < IPV6_PARTS; i++) address->v6.sin6_addr.s6_addr16[i] = htons((uint16_t)fields[2].items[i].u);
    return IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr) ? EINVAL : 0;
}

int p2_read_remote_address(wj_wit_value value, int family, p2_address *address) {
    int error = p2_read_address(value, family, address);
    if (error) return error;
    if (family == AF_INET) return address->v4.sin_port && address->v4.sin_addr.s_addr ? 0 : EINVAL;
    return address->v6.sin6_port && !IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr) ? 0 : EINVAL;
}

bool p2_is_unicast(const p2_address *address) {
    if (address->any.sa_family == AF_INET6) return !IN6_IS_ADDR_MULTICAST(&address->v6.sin6_addr);
    uint32_t host = ntohl(address->v4.sin_addr.s_addr);
    return !IN_MULTICAST(host) && host != INADDR_BROADCAST;
}

bool p2_addresses_are_equal(const p2_address *a, const p2_address *b) { return memcmp(a, b, p2_address_size(a)) == 0; }

/* An ipv4-address or an ipv6-address. */
static wj_wit_value parts_of(p2_call *call, const p2_address *address) {
    bool is_v4 = address->any.sa_family == AF_INET;
    wj_wit_value parts[IPV6_PARTS];
    for (int i = 0; i < (is_v4 ? IPV4_PARTS : IPV6_PARTS); i++)
        parts[i] = is_v4 ? p2_number(WJ_WIT_U8, ((const uint8_t *)&address->v4.sin_addr)[i])
                         : p2_number(WJ_WIT_U16, ntohs(address->v6.sin6_addr.s6_addr16[i]));
    return p2_group(call, WJ_WIT_TUPLE, parts, is_v4 ? IPV4_PARTS : IPV6_PARTS);
}

wj_wit_value p2_ip_address(p2_call *call, const p2_address *address) {
    return p2_case(call, WJ_WIT_VARIANT, address->any.sa_family == AF_INET ? IPV4 : IPV6, parts_of(call, address));
}

wj_wit_value p2_socket_address(p2_call *call, const p2_address *address) {
    wj_wit_value parts = parts_of(call, address);
    if (address->any.sa_family == AF_INET)
        return p2_case(call, WJ_WIT_VARIANT, IPV4,
                       P2_GROUP(call, WJ_WIT_RECORD, p2_number(WJ_WIT_U16, ntohs(address->v4.sin_port)), parts));
    return p2_case(call, WJ_WIT_VARIANT, IPV6,
                   P2_GROUP(call, WJ_WIT_RECORD, p2_number(WJ_WIT_U16, ntohs(address->v6.sin6_port)),
                            p2_number(WJ_WIT_U32, ntohl(address->v6.sin6_flowinfo)), parts,
                            p2_number(WJ_WIT_U32, address->v6.sin6_scope_id)));
}
