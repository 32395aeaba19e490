/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checksums and TCP segmentation for IP over InfiniBand. */
#include "offload.h"

#include "cqe.h"

enum {
    IPOIB_HEADER_BYTES = 4,
    IPOIB_TYPE = CX_BE16(0x00),
    TYPE_IPV4 = 0x0800,
    TYPE_IPV6 = 0x86dd,

    IPV4_BYTES = 20,
    IPV4_HEADER_WORDS = CX_BYTE_FIELD(0x00, 3, 0),
    IPV4_LENGTH = CX_BE16(0x02),
    IPV4_ID = CX_BE16(0x04),
    IPV4_FRAGMENT = CX_FIELD(0x04, 13, 0), /* more follow, and the offset */
    IPV4_PROTOCOL = CX_BYTE(0x09),
    IPV4_CHECKSUM = CX_BE16(0x0a),
    IPV4_ADDRESSES = 0x0c,

    IPV6_BYTES = 40,
    IPV6_PAYLOAD_LENGTH = CX_BE16(0x04),
    IPV6_PROTOCOL = CX_BYTE(0x06),
    IPV6_ADDRESSES = 0x08,

    PROTOCOL_TCP = 6,
    TCP_BYTES = 20,
    TCP_SEQUENCE = CX_BE32(0x04),
    TCP_CWR = CX_BYTE_FIELD(0x0d, 7, 7),
    TCP_PSH = CX_BYTE_FIELD(0x0d, 3, 3),
    TCP_FIN = CX_BYTE_FIELD(0x0d, 0, 0),
    TCP_CHECKSUM = CX_BE16(0x10),

    PROTOCOL_UDP = 17,
    UDP_BYTES = 8,
    UDP_CHECKSUM = CX_BE16(0x06),

    SUM_GOOD = 0xffff,
};

/* Where things are in a payload. */
typedef struct Layers {
    bool ipv4, ipv6, fragment;
    unsigned protocol; /* 0 unless a whole TCP or UDP header is there */
    size_t l4;         /* its offset; the IP header starts after IPoIB's */
    size_t end;        /* by the IP header's length */
} Layers;

static void find_l4(Layers *layers, unsigned protocol, size_t bytes)
{
    if (!layers->fragment &&
        ((protocol == PROTOCOL_TCP && layers->l4 + TCP_BYTES <= bytes) ||
         (protocol == PROTOCOL_UDP && layers->l4 + UDP_BYTES <= bytes))) {
        layers->protocol = protocol;
    }
}

static Layers dissect(const uint8_t *payload, size_t bytes)
{
    const uint8_t *ip = payload + IPOIB_HEADER_BYTES;
    Layers layers = { 0 };

    if (bytes >= IPOIB_HEADER_BYTES + IPV4_BYTES &&
        cx_get(payload, IPOIB_TYPE) == TYPE_IPV4) {
        layers.l4 = IPOIB_HEADER_BYTES + cx_get64(ip, IPV4_HEADER_WORDS) * 4;
        layers.end = IPOIB_HEADER_BYTES + cx_get(ip, IPV4_LENGTH);
        layers.ipv4 = layers.l4 >= IPOIB_HEADER_BYTES + IPV4_BYTES &&
                      layers.l4 <= bytes;
        layers.fragment = cx_get(ip, IPV4_FRAGMENT);
        find_l4(&layers, layers.ipv4 ? cx_get(ip, IPV4_PROTOCOL) : 0, bytes);
    } else if (bytes >= IPOIB_HEADER_BYTES + IPV6_BYTES &&
               cx_get(payload, IPOIB_TYPE) == TYPE_IPV6) {
        layers.l4 = IPOIB_HEADER_BYTES + IPV6_BYTES;
        layers.end = layers.l4 + cx_get(ip, IPV6_PAYLOAD_LENGTH);
        layers.ipv6 = true;
        find_l4(&layers, cx_get(ip, IPV6_PROTOCOL), bytes);
    }
    return layers;
}

static uint16_t ones_complement_sum(uint32_t sum, const uint8_t *data,
                                    size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        sum += i % 2 ? data[i] : data[i] << 8;
    }
    while (sum >> 16) {
        sum = (sum & 0xffff) + (sum >> 16);
    }
    return sum;
}

static uint16_t ipv4_sum(const uint8_t *payload, const Layers *layers)
{
    return ones_complement_sum(0, payload + IPOIB_HEADER_BYTES,
                               layers->l4 - IPOIB_HEADER_BYTES);
}

static bool has_whole_l4(const Layers *layers, size_t bytes)
{
    return layers->protocol && layers->l4 < layers->end && layers->end <= bytes;
}

static uint16_t l4_sum(const uint8_t *payload, const Layers *layers)
{
    const uint8_t *ip = payload + IPOIB_HEADER_BYTES;
    size_t bytes = layers->end - layers->l4;
    uint32_t sum = layers->protocol + bytes;

    sum = layers->ipv4 ? ones_complement_sum(sum, ip + IPV4_ADDRESSES,
                                             IPV4_BYTES - IPV4_ADDRESSES)
                       : ones_complement_sum(sum, ip + IPV6_ADDRESSES,
                                             IPV6_BYTES - IPV6_ADDRESSES);
    return ones_complement_sum(sum, payload + layers->l4, bytes);
}

void cx_offload_checksums(uint8_t *payload, size_t bytes, bool ip, bool l4)
{
    Layers layers = dissect(payload, bytes);

    if (ip && layers.ipv4) {
        cx_put(payload + IPOIB_HEADER_BYTES, IPV4_CHECKSUM, 0);
        cx_put(payload + IPOIB_HEADER_BYTES, IPV4_CHECKSUM,
               SUM_GOOD - ipv4_sum(payload, &layers));
    }
    if (l4 && has_whole_l4(&layers, bytes)) {
        bool udp = layers.protocol == PROTOCOL_UDP;
        CxField field = udp ? UDP_CHECKSUM : TCP_CHECKSUM;
        uint16_t checksum;

        cx_put(payload + layers.l4, field, 0);
        checksum = SUM_GOOD - l4_sum(payload, &layers);
        /* To UDP, zero means none. */
        cx_put(payload + layers.l4, field,
               udp && !checksum ? SUM_GOOD : checksum);
    }
}

bool cx_offload_can_segment(const uint8_t *headers, size_t bytes)
{
    return dissect(headers, bytes).protocol == PROTOCOL_TCP;
}

void cx_offload_segment(uint8_t *payload, size_t bytes, uint32_t number,
                        uint32_t offset, bool last)
{
    Layers layers = dissect(payload, bytes);
    uint8_t *ip = payload + IPOIB_HEADER_BYTES;
    uint8_t *tcp = payload + layers.l4;

    if (layers.ipv4) {
        cx_put(ip, IPV4_LENGTH, bytes - IPOIB_HEADER_BYTES);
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
    cx_offload_checksums(payload, bytes, true, true);
}

void cx_offload_judge(const uint8_t *payload, size_t bytes, uint8_t *cqe)
{
    Layers layers = dissect(payload, bytes);
    bool ip_ok = layers.ipv6 ||
                 (layers.ipv4 && ipv4_sum(payload, &layers) == SUM_GOOD);
    uint16_t sum = has_whole_l4(&layers, bytes) ? l4_sum(payload, &layers) : 0;

    cx_put(cqe, CQE_IPV4, layers.ipv4);
    cx_put(cqe, CQE_IPV4_OPTIONS,
           layers.ipv4 && layers.l4 > IPOIB_HEADER_BYTES + IPV4_BYTES);
    cx_put(cqe, CQE_IPV4_FRAGMENT, layers.fragment);
    cx_put(cqe, CQE_IPV6, layers.ipv6);
    cx_put(cqe, CQE_TCP, layers.protocol == PROTOCOL_TCP);
    cx_put(cqe, CQE_UDP, layers.protocol == PROTOCOL_UDP);
    cx_put(cqe, CQE_IP_OK, ip_ok);
    cx_put(cqe, CQE_L4_OK, ip_ok && sum == SUM_GOOD);
    cx_put(cqe, CQE_CHECKSUM, sum);
}
