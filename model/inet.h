/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding IP, TCP and UDP in bytes of any content, and summing them. */
#ifndef CX_INET_H
#define CX_INET_H

#include <stdbool.h>

#include "field.h"

enum {
    IPV4_BYTES = 20,
    IPV4_VERSION = CX_BYTE_FIELD(0x00, 7, 4),
    IPV4_HEADER_WORDS = CX_BYTE_FIELD(0x00, 3, 0),
    IPV4_SERVICE = CX_BYTE(0x01),
    IPV4_LENGTH = CX_BE16(0x02),
    IPV4_ID = CX_BE16(0x04),
    IPV4_DONT_FRAGMENT = CX_FLAG(0x04, 14),
    IPV4_FRAGMENT = CX_FIELD(0x04, 13, 0), /* more follow, and the offset */
    IPV4_TTL = CX_BYTE(0x08),
    IPV4_PROTOCOL = CX_BYTE(0x09),
    IPV4_CHECKSUM = CX_BE16(0x0a),
    IPV4_ADDRESSES = 0x0c,
    IPV4_ADDRESS_BYTES = 4,

    IPV6_BYTES = 40,
    IPV6_PAYLOAD_LENGTH = CX_BE16(0x04),
    IPV6_PROTOCOL = CX_BYTE(0x06),
    IPV6_ADDRESSES = 0x08,

    L4_SOURCE_PORT = CX_BE16(0x00),
    L4_DESTINATION_PORT = CX_BE16(0x02),
    L4_PORTS_BYTES = 4,

    PROTOCOL_TCP = 6,
    TCP_BYTES = 20,
    PROTOCOL_UDP = 17,
    UDP_BYTES = 8,
    UDP_LENGTH = CX_BE16(0x04),
    UDP_CHECKSUM = CX_BE16(0x06),

    SUM_GOOD = 0xffff,
};

/* What comes before the IP header. */
typedef enum CxFraming { FRAMING_IPOIB, FRAMING_ETHERNET } CxFraming;

/* Where things are, by offset.  IPv6 extension headers are not followed. */
typedef struct CxLayers {
    bool ipv4, ipv6, fragment;
    unsigned protocol; /* 0 unless a whole TCP or UDP header is there */
    size_t ip, l4;
    size_t end; /* by the IP header's length */
} CxLayers;

CxLayers cx_inet_dissect(CxFraming framing, const uint8_t *data, size_t bytes);

/* The source address and then the destination's, which take *bytes together. */
const uint8_t *cx_inet_addresses(const uint8_t *data, const CxLayers *layers,
                                 size_t *bytes);

/* The ones' complement sum, continued from @sum. */
uint16_t cx_inet_sum(uint32_t sum, const uint8_t *data, size_t bytes);

#endif
