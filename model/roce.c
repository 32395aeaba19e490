/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Building and parsing RoCE packets. */
#include "roce.h"

#include <string.h>

#include "crc.h"

enum { MAPPED_PREFIX_BYTES = IB_GID_BYTES - IPV4_ADDRESS_BYTES };

static const IbGid mapped_prefix = { .raw = { [10] = 0xff, [11] = 0xff } };

bool roce_gid_is_ipv4(const IbGid *gid)
{
    return !memcmp(gid->raw, mapped_prefix.raw, MAPPED_PREFIX_BYTES);
}

bool roce_gid_is_multicast(const IbGid *gid)
{
    return roce_gid_is_ipv4(gid) ? gid->raw[MAPPED_PREFIX_BYTES] >> 4 == 0xe
                                 : gid->raw[0] == 0xff;
}

/* From the Ethernet header's end to the BTH. */
static size_t network_bytes(const IbRoce *roce)
{
    return (roce->ipv4 ? IPV4_BYTES : IB_GRH_BYTES) +
           (roce->version == 2 ? UDP_BYTES : 0);
}

size_t roce_packet_bytes(const IbPacket *packet)
{
    return eth_header_bytes(&packet->roce.header) +
           network_bytes(&packet->roce) + ib_transport_bytes(packet);
}

/* Whatever a switch or a router may change counts as all ones. */
static uint32_t icrc(const IbPacket *packet, const uint8_t *frame)
{
    uint8_t headers[IB_LRH_BYTES + IB_GRH_BYTES + UDP_BYTES + IB_BTH_BYTES];
    const uint8_t *from = frame + eth_header_bytes(&packet->roce.header);
    size_t bytes = network_bytes(&packet->roce) + IB_BTH_BYTES;
    uint8_t *network = headers + IB_LRH_BYTES;
    uint8_t *bth = network + network_bytes(&packet->roce);

    memset(headers, 0xff, IB_LRH_BYTES);
    memcpy(network, from, bytes);
    if (packet->roce.ipv4) {
        cx_put(network, IPV4_SERVICE, UINT32_MAX);
        cx_put(network, IPV4_TTL, UINT32_MAX);
        cx_put(network, IPV4_CHECKSUM, UINT32_MAX);
    } else {
        ib_grh_mask(network);
    }
    if (packet->roce.version == 2) {
        cx_put(bth - UDP_BYTES, UDP_CHECKSUM, UINT32_MAX);
    }
    ib_bth_mask(bth);
    return __builtin_bswap32(
        ib_crc32(ib_crc32(0, headers, IB_LRH_BYTES + bytes), from + bytes,
                 ib_transport_bytes(packet) - IB_BTH_BYTES - IB_ICRC_BYTES));
}

void roce_store_icrc(const IbPacket *packet, uint8_t *frame)
{
    cx_store_be(frame + roce_packet_bytes(packet) - IB_ICRC_BYTES,
                IB_ICRC_BYTES, icrc(packet, frame));
}

bool roce_icrc_ok(const IbPacket *packet, const uint8_t *frame)
{
    return cx_load_be(frame + roce_packet_bytes(packet) - IB_ICRC_BYTES,
                      IB_ICRC_BYTES) == icrc(packet, frame);
}

static void build_ipv4(const IbGrh *from, uint8_t *ip, size_t payload_bytes)
{
    cx_put(ip, IPV4_VERSION, 4);
    cx_put(ip, IPV4_HEADER_WORDS, IPV4_BYTES / 4);
    cx_put(ip, IPV4_SERVICE, from->traffic_class);
    cx_put(ip, IPV4_LENGTH, IPV4_BYTES + payload_bytes);
    cx_put(ip, IPV4_DONT_FRAGMENT, 1);
    cx_put(ip, IPV4_TTL, from->hop_limit);
    cx_put(ip, IPV4_PROTOCOL, PROTOCOL_UDP);
    memcpy(ip + IPV4_ADDRESSES, from->sgid.raw + MAPPED_PREFIX_BYTES,
           IPV4_ADDRESS_BYTES);
    memcpy(ip + IPV4_ADDRESSES + IPV4_ADDRESS_BYTES,
           from->dgid.raw + MAPPED_PREFIX_BYTES, IPV4_ADDRESS_BYTES);
    cx_put(ip, IPV4_CHECKSUM, SUM_GOOD - cx_inet_sum(0, ip, IPV4_BYTES));
}

size_t roce_packet_build(const IbPacket *packet, uint8_t *frame)
{
    const IbRoce *roce = &packet->roce;
    size_t transport_bytes = ib_transport_bytes(packet);
    uint8_t *network = frame + eth_header_bytes(&roce->header);
    uint8_t *bth = network + network_bytes(roce);
    EthHeader header = roce->header;

    memset(network, 0, network_bytes(roce));
    if (roce->version == 1) {
        header.type = ETH_TYPE_ROCE;
        ib_grh_build(&packet->grh, network, IB_NEXT_BTH, transport_bytes);
    } else if (roce->ipv4) {
        header.type = ETH_TYPE_IPV4;
        build_ipv4(&packet->grh, network, UDP_BYTES + transport_bytes);
    } else {
        header.type = ETH_TYPE_IPV6;
        ib_grh_build(&packet->grh, network, PROTOCOL_UDP,
                     UDP_BYTES + transport_bytes);
    }
    if (roce->version == 2) {
        cx_put(bth - UDP_BYTES, L4_SOURCE_PORT, roce->source_port);
        cx_put(bth - UDP_BYTES, L4_DESTINATION_PORT, roce->destination_port);
        cx_put(bth - UDP_BYTES, UDP_LENGTH, UDP_BYTES + transport_bytes);
    }
    eth_header_build(&header, frame);
    ib_transport_build(packet, bth);
    roce_store_icrc(packet, frame);
    return roce_packet_bytes(packet);
}

static bool parse_ipv4(IbGrh *grh, const uint8_t *ip)
{
    *grh = (IbGrh){
        .traffic_class = cx_get(ip, IPV4_SERVICE),
        .hop_limit = cx_get(ip, IPV4_TTL),
        .sgid = mapped_prefix,
        .dgid = mapped_prefix,
    };
    memcpy(grh->sgid.raw + MAPPED_PREFIX_BYTES, ip + IPV4_ADDRESSES,
           IPV4_ADDRESS_BYTES);
    memcpy(grh->dgid.raw + MAPPED_PREFIX_BYTES,
           ip + IPV4_ADDRESSES + IPV4_ADDRESS_BYTES, IPV4_ADDRESS_BYTES);
    return cx_get(ip, IPV4_VERSION) == 4 &&
           cx_get(ip, IPV4_HEADER_WORDS) == IPV4_BYTES / 4 &&
           cx_inet_sum(0, ip, IPV4_BYTES) == SUM_GOOD;
}

static IbParseResult parse_v1(IbPacket *packet, const uint8_t *grh,
                              size_t bytes)
{
    if (bytes < IB_GRH_BYTES ||
        cx_get(grh, IPV6_PAYLOAD_LENGTH) > bytes - IB_GRH_BYTES) {
        return IB_PARSE_BAD_LENGTH;
    }
    if (!ib_grh_parse(&packet->grh, grh, IB_NEXT_BTH)) {
        return IB_PARSE_BAD_HEADER;
    }
    return ib_transport_parse(packet, grh + IB_GRH_BYTES,
                              cx_get(grh, IPV6_PAYLOAD_LENGTH));
}

static IbParseResult parse_v2(IbPacket *packet, const uint8_t *frame,
                              size_t bytes)
{
    CxLayers layers = cx_inet_dissect(FRAMING_ETHERNET, frame, bytes);
    const uint8_t *udp;

    if (layers.protocol != PROTOCOL_UDP) {
        return IB_PARSE_BAD_HEADER;
    }
    udp = frame + layers.l4;
    packet->roce.ipv4 = layers.ipv4;
    packet->roce.source_port = cx_get(udp, L4_SOURCE_PORT);
    packet->roce.destination_port = cx_get(udp, L4_DESTINATION_PORT);
    if (layers.end > bytes || layers.end < layers.l4 + UDP_BYTES ||
        cx_get(udp, UDP_LENGTH) != layers.end - layers.l4) {
        return IB_PARSE_BAD_LENGTH;
    }
    if (layers.ipv4 ? !parse_ipv4(&packet->grh, packet->raw_grh)
                    : !ib_grh_parse(&packet->grh, packet->raw_grh,
                                    PROTOCOL_UDP)) {
        return IB_PARSE_BAD_HEADER;
    }
    return ib_transport_parse(packet, udp + UDP_BYTES,
                              layers.end - layers.l4 - UDP_BYTES);
}

IbParseResult roce_packet_parse(IbPacket *packet, const uint8_t *frame,
                                size_t bytes)
{
    EthHeader *header = &packet->roce.header;

    memset(packet, 0, sizeof(*packet));
    if (!eth_header_parse(header, frame, bytes)) {
        return IB_PARSE_BAD_LENGTH;
    }
    packet->has_grh = true;
    packet->raw_grh = frame + eth_header_bytes(header);
    packet->roce.version = header->type == ETH_TYPE_ROCE ? 1 : 2;
    return packet->roce.version == 1
               ? parse_v1(packet, packet->raw_grh,
                          bytes - eth_header_bytes(header))
               : parse_v2(packet, frame, bytes);
}
