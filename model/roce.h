/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * InfiniBand's transport in Ethernet frames.  Version 1 keeps the GRH;
 * version 2 has IP and UDP in its place.  Frames here are without their FCS.
 */
#ifndef CX_ROCE_H
#define CX_ROCE_H

#include "inet.h"
#include "packet.h"

enum {
    ROCE_MAX_FRAME = ETH_HEADER_BYTES + ETH_TAG_BYTES + UDP_BYTES + IB_MAX_FRAME,
    ROCE_FIRST_SOURCE_PORT = 0xc000,
};

/* Is it an IPv4 address, as ::ffff:a.b.c.d? */
bool roce_gid_is_ipv4(const IbGid *gid);
bool roce_gid_is_multicast(const IbGid *gid);

size_t roce_packet_bytes(const IbPacket *packet);
/* Writes the frame, with its ICRC, and returns its size. */
size_t roce_packet_build(const IbPacket *packet, uint8_t *frame);

/*
 * Parses a frame of any content, without judging its ICRC.  Any UDP datagram
 * is taken for version 2: the caller knows which port is RoCE's.
 */
IbParseResult roce_packet_parse(IbPacket *packet, const uint8_t *frame,
                                size_t bytes);

/* These take a frame, and the packet that was parsed from it. */
void roce_store_icrc(const IbPacket *packet, uint8_t *frame);
bool roce_icrc_ok(const IbPacket *packet, const uint8_t *frame);

#endif
