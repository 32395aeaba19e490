/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding IP, TCP and UDP in bytes of any content, and summing them. */
#include "inet.h"

#include "frame.h"

enum { IPOIB_HEADER_BYTES = 4 };

/* Returns the Ethernet type of what starts at layers->ip, or 0. */
static unsigned find_ip(CxLayers *layers, CxFraming framing,
                        const uint8_t *data, size_t bytes)
{
    EthHeader header;

    if (framing == FRAMING_IPOIB) {
        layers->ip = IPOIB_HEADER_BYTES;
        return bytes >= IPOIB_HEADER_BYTES ? cx_load_be(data, 2) : 0;
    }
    if (!eth_header_parse(&header, data, bytes)) {
        return 0;
    }
    layers->ip = eth_header_bytes(&header);
    return header.type;
}

static void find_l4(CxLayers *layers, unsigned protocol, size_t bytes)
{
    if (!layers->fragment &&
        ((protocol == PROTOCOL_TCP && layers->l4 + TCP_BYTES <= bytes) ||
         (protocol == PROTOCOL_UDP && layers->l4 + UDP_BYTES <= bytes))) {
        layers->protocol = protocol;
    }
}

CxLayers cx_inet_dissect(CxFraming framing, const uint8_t *data, size_t bytes)
{
    CxLayers layers = { 0 };
    unsigned type = find_ip(&layers, framing, data, bytes);
    const uint8_t *ip = data + layers.ip;

    if (type == ETH_TYPE_IPV4 && bytes >= layers.ip + IPV4_BYTES) {
        layers.l4 = layers.ip + cx_get64(ip, IPV4_HEADER_WORDS) * 4;
        layers.end = layers.ip + cx_get(ip, IPV4_LENGTH);
        layers.ipv4 = layers.l4 >= layers.ip + IPV4_BYTES && layers.l4 <= bytes;
        layers.fragment = cx_get(ip, IPV4_FRAGMENT);
        find_l4(&layers, layers.ipv4 ? cx_get(ip, IPV4_PROTOCOL) : 0, bytes);
    } else if (type == ETH_TYPE_IPV6 && bytes >= layers.ip + IPV6_BYTES) {
        layers.l4 = layers.ip + IPV6_BYTES;
        layers.end = layers.l4 + cx_get(ip, IPV6_PAYLOAD_LENGTH);
        layers.ipv6 = true;
        find_l4(&layers, cx_get(ip, IPV6_PROTOCOL), bytes);
    }
    return layers;
}

const uint8_t *cx_inet_addresses(const uint8_t *data, const CxLayers *layers,
                                 size_t *bytes)
{
    *bytes = layers->ipv4 ? IPV4_BYTES - IPV4_ADDRESSES
                          : IPV6_BYTES - IPV6_ADDRESSES;
    return data + layers->ip + (layers->ipv4 ? IPV4_ADDRESSES : IPV6_ADDRESSES);
}

uint16_t cx_inet_sum(uint32_t sum, const uint8_t *data, size_t bytes)
{
    for (size_t i = 0; i + 1 < bytes; i += 2) {
        sum += data[i] << 8 | data[i + 1];
    }
    if (bytes % 2) {
        sum += data[bytes - 1] << 8;
    }
    while (sum >> 16) {
        sum = (sum & 0xffff) + (sum >> 16);
    }
    return sum;
}
