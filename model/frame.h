/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Ethernet frames: the parsed form, and the bytes on the cable. */
#ifndef CX_FRAME_H
#define CX_FRAME_H

#include "cable.h"

enum {
    ETH_MAC_BYTES = 6,
    ETH_TYPE_OFFSET = 2 * ETH_MAC_BYTES,
    ETH_HEADER_BYTES = ETH_TYPE_OFFSET + 2,
    ETH_TAG_BYTES = 4,
    ETH_FCS_BYTES = 4,
    ETH_MIN_FRAME = 64, /* with its FCS */

    ETH_LONGEST_LENGTH = 1500, /* a type up to this is a length instead */
    ETH_TYPE_IPV4 = 0x0800,
    ETH_TYPE_VLAN = 0x8100,
    ETH_TYPE_IPV6 = 0x86dd,
    ETH_TYPE_MAC_CONTROL = 0x8808,
    ETH_TYPE_SERVICE_VLAN = 0x88a8,
    ETH_TYPE_ROCE = 0x8915,

    ETH_VLAN_MASK = 0xfff,
    ETH_PRIORITY_SHIFT = 13,
    ETH_PRIORITIES = 8,

    /* Bits of a cable's signal */
    ETH_SPEED_10G = 1 << 0,
    ETH_SPEED_40G = 1 << 1,
};

#define ETH_BROADCAST UINT64_C(0xffffffffffff)

typedef struct EthHeader {
    uint64_t destination, source;
    uint16_t tag_type; /* 0 without a tag; only the outer one is looked at */
    uint16_t tag;      /* priority and VLAN */
    uint16_t type;
} EthHeader;

/* A frame that a port has taken in. */
typedef struct EthFrame {
    EthHeader header;
    const uint8_t *data; /* borrowed; the FCS follows it */
    size_t bytes;
    bool bad_fcs;
    bool looped_back;
    uint8_t counter; /* if so, the sender's set of counters */
} EthFrame;

static inline bool eth_is_group(uint64_t mac)
{
    return mac >> 40 & 1;
}

static inline size_t eth_header_bytes(const EthHeader *header)
{
    return ETH_HEADER_BYTES + (header->tag_type ? ETH_TAG_BYTES : 0);
}

/* False if @bytes do not hold a whole header. */
bool eth_header_parse(EthHeader *header, const uint8_t *data, size_t bytes);
void eth_header_build(const EthHeader *header, uint8_t *data);

/* A copy for the cable: padded, and not with zeros (D49), then its FCS. */
CxFrame *eth_frame_new(const uint8_t *data, size_t bytes);
/* These take a frame with its FCS. */
void eth_store_fcs(uint8_t *frame, size_t bytes);
bool eth_fcs_ok(const uint8_t *frame, size_t bytes);

#endif
