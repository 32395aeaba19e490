/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checksums and TCP segmentation, over InfiniBand and Ethernet. */
#include "offload.h"

#include "cqe.h"

enum {
    TCP_SEQUENCE = CX_BE32(0x04),
    TCP_CWR = CX_BYTE_FIELD(0x0d, 7, 7),
    TCP_PSH = CX_BYTE_FIELD(0x0d, 3, 3),
    TCP_FIN = CX_BYTE_FIELD(0x0d, 0, 0),
    TCP_CHECKSUM = CX_BE16(0x10),
};

static uint16_t ipv4_sum(const uint8_t *data, const CxLayers *layers)
{
    return cx_inet_sum(0, data + layers->ip, layers->l4 - layers->ip);
}

static bool has_whole_l4(const CxLayers *layers, size_t bytes)
{
    return layers->protocol && layers->l4 < layers->end && layers->end <= bytes;
}

static uint16_t l4_sum(const uint8_t *data, const CxLayers *layers)
{
    size_t bytes = layers->end - layers->l4, address_bytes;
    const uint8_t *addresses = cx_inet_addresses(data, layers, &address_bytes);
    uint16_t pseudo_header =
        cx_inet_sum(layers->protocol + bytes, addresses, address_bytes);

    return cx_inet_sum(pseudo_header, data + layers->l4, bytes);
}

void cx_offload_checksums(CxFraming framing, uint8_t *data, size_t bytes,
                          bool ip, bool l4)
{
    CxLayers layers = cx_inet_dissect(framing, data, bytes);

    if (ip && layers.ipv4) {
        cx_put(data + layers.ip, IPV4_CHECKSUM, 0);
        cx_put(data + layers.ip, IPV4_CHECKSUM,
               SUM_GOOD - ipv4_sum(data, &layers));
    }
    if (l4 && has_whole_l4(&layers, bytes)) {
        bool udp = layers.protocol == PROTOCOL_UDP;
        CxField field = udp ? UDP_CHECKSUM : TCP_CHECKSUM;
        uint16_t checksum;

        cx_put(data + layers.l4, field, 0);
        checksum = SUM_GOOD - l4_sum(data, &layers);
        /* To UDP, zero means none. */
        cx_put(data + layers.l4, field, udp && !checksum ? SUM_GOOD : checksum);
    }
}

bool cx_offload_can_segment(CxFraming framing, const uint8_t *headers,
                            size_t bytes)
{
    return cx_inet_dissect(framing, headers, bytes).protocol == PROTOCOL_TCP;
}

void cx_offload_segment(CxFraming framing, uint8_t *data, size_t bytes,
                        uint32_t number, uint32_t offset, bool last)
{
    CxLayers layers = cx_inet_dissect(framing, data, bytes);
    uint8_t *ip = data + layers.ip;
    uint8_t *tcp = data + layers.l4;

    if (layers.ipv4) {
        cx_put(ip, IPV4_LENGTH, bytes - layers.ip);
        cx_put(ip, IPV4_ID, cx_get(ip, IPV4_ID) + number);
    } else {
        cx_put(ip, IPV6_PAYLOAD_LENGTH, bytes - layers.l4);
    }
    cx_put(tcp, TCP_SEQUENCE, cx_get(tcp, TCP_SEQUENCE) + offset);
    if (number) {
        cx_put(tcp, TCP_CWR, 0);
    }
    if (!last) {
        cx_put(tcp, TCP_PSH, 0);
        cx_put(tcp, TCP_FIN, 0);
    }
    cx_offload_checksums(framing, data, bytes, true, true);
}

void cx_offload_judge(CxFraming framing, const uint8_t *data, size_t bytes,
                      uint8_t *cqe)
{
    CxLayers layers = cx_inet_dissect(framing, data, bytes);
    bool ip_ok = layers.ipv6 ||
                 (layers.ipv4 && ipv4_sum(data, &layers) == SUM_GOOD);
    uint16_t sum = has_whole_l4(&layers, bytes) ? l4_sum(data, &layers) : 0;

    cx_put(cqe, CQE_IPV4, layers.ipv4);
    cx_put(cqe, CQE_IPV4_OPTIONS,
           layers.ipv4 && layers.l4 > layers.ip + IPV4_BYTES);
    cx_put(cqe, CQE_IPV4_FRAGMENT, layers.fragment);
    cx_put(cqe, CQE_IPV6, layers.ipv6);
    cx_put(cqe, CQE_TCP, layers.protocol == PROTOCOL_TCP);
    cx_put(cqe, CQE_UDP, layers.protocol == PROTOCOL_UDP);
    cx_put(cqe, CQE_IP_OK, ip_ok);
    cx_put(cqe, CQE_L4_OK, ip_ok && sum == SUM_GOOD);
    cx_put(cqe, CQE_CHECKSUM, sum);
}
