/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Receive-side scaling: a QP with no queues, which passes frames on (D49). */
#include <string.h>

#include "inet.h"
#include "qp.h"

enum {
    /* These overlay the context from the end of the primary path on. */
    RSS_LOG_QPS = CX_BYTE(0x3c),
    RSS_BASE_QPN = CX_FIELD(0x3c, 23, 0),
    RSS_DEFAULT_QPN = CX_BE32(0x40),
    RSS_FUNCTION = CX_BYTE(0x46),
    RSS_INPUTS = CX_BYTE(0x47),
    RSS_KEY_OFFSET = 0x48,
    RSS_UDP_BASE_QPN = CX_BE32(0x70),

    FUNCTION_XOR = 0,
    FUNCTION_TOEPLITZ = 1,
    INPUT_UDP_IPV6 = 1 << 0,
    INPUT_UDP_IPV4 = 1 << 1,
    INPUT_TCP_IPV6 = 1 << 2,
    INPUT_IPV6 = 1 << 3,
    INPUT_TCP_IPV4 = 1 << 4,
    INPUT_IPV4 = 1 << 5,
    INPUT_UDP = INPUT_UDP_IPV4 | INPUT_UDP_IPV6,
    INPUT_TUNNELS = 3 << 6,

    MAX_INPUT_BYTES = IPV6_BYTES - IPV6_ADDRESSES + L4_PORTS_BYTES,
};

static CxStatus check_range(CxCard *card, const char *what, uint32_t base,
                            uint32_t count)
{
    if (base > QPN_MASK || base % count ||
        base % CX_BIT(card->hca.log_count[CX_QP]) < card->caps.reserved[CX_QP]) {
        return cx_refuse(card, CX_BAD_PARAM, "D49",
                         "the %s QP %#x is not the first of %u aligned, "
                         "unreserved ones", what, base, count);
    }
    return CX_OK;
}

static CxStatus check(CxCard *card, const CxRss *rss, unsigned function)
{
    const CxOption options[] = {
        { "so many QPs for RSS", true,
          rss->log_qps <= card->caps.log_max_rss_qps },
        { "such a hash", function != FUNCTION_TOEPLITZ,
          function == FUNCTION_XOR && card->caps.rss_xor },
        { "RSS of UDP", rss->inputs & INPUT_UDP,
          card->caps.flags & CX_CAP_RSS_UDP },
        { "VXLAN", rss->inputs & INPUT_TUNNELS, card->caps.vxlan },
    };
    CxStatus status = cx_check_options(card, options, CX_ARRAY_SIZE(options));

    status = status ? status
                    : check_range(card, "base", rss->base, 1u << rss->log_qps);
    status = status ? status : check_range(card, "default", rss->other, 1);
    if (!status && rss->inputs & INPUT_UDP) {
        status = check_range(card, "UDP", rss->udp_base, 1u << rss->log_qps);
    }
    return status;
}

CxStatus cx_rss_take(CxQp *qp, const uint8_t *context)
{
    qp->rss = (CxRss){
        .log_qps = cx_get(context, RSS_LOG_QPS),
        .base = cx_get(context, RSS_BASE_QPN),
        .udp_base = cx_get(context, RSS_UDP_BASE_QPN),
        .other = cx_get(context, RSS_DEFAULT_QPN),
        .inputs = cx_get(context, RSS_INPUTS),
        .toeplitz = cx_get(context, RSS_FUNCTION) == FUNCTION_TOEPLITZ,
    };
    memcpy(qp->rss.key, context + RSS_KEY_OFFSET, sizeof(qp->rss.key));
    if (qp->transport != TRANSPORT_MLX) {
        cx_log(qp->card, "RSS is modelled only for raw Ethernet");
        return CX_BAD_PARAM;
    }
    return check(qp->card, &qp->rss, cx_get(context, RSS_FUNCTION));
}

static uint32_t toeplitz(const uint8_t *key, const uint8_t *input, size_t bytes)
{
    uint32_t hash = 0;

    for (size_t i = 0; i < bytes; i++) {
        uint64_t window = cx_load_be(key + i, 5);

        for (unsigned bit = 0; bit < 8; bit++) {
            hash ^= input[i] >> bit & 1 ? (uint32_t)(window >> (bit + 1)) : 0;
        }
    }
    return hash;
}

/* The card's way is unpublished.  This one lets every byte pick the queue. */
static uint32_t exclusive_or(const uint8_t *input, size_t bytes)
{
    uint32_t hash = 0;

    for (size_t i = 0; i < bytes; i += 4) {
        hash ^= cx_load_be(input + i, 4);
    }
    hash ^= hash >> 16;
    return hash ^ hash >> 8;
}

static unsigned ports_input(const CxLayers *layers)
{
    switch (layers->protocol) {
    case PROTOCOL_TCP:
        return layers->ipv4 ? INPUT_TCP_IPV4 : INPUT_TCP_IPV6;
    case PROTOCOL_UDP:
        return layers->ipv4 ? INPUT_UDP_IPV4 : INPUT_UDP_IPV6;
    default:
        return 0;
    }
}

uint32_t cx_rss_select(const CxRss *rss, const EthFrame *frame, uint32_t *hash)
{
    CxLayers layers =
        cx_inet_dissect(FRAMING_ETHERNET, frame->data, frame->bytes);
    unsigned ip = layers.ipv4 ? INPUT_IPV4 : layers.ipv6 ? INPUT_IPV6 : 0;
    unsigned ports = rss->inputs & ports_input(&layers);
    uint8_t input[MAX_INPUT_BYTES];
    const uint8_t *addresses;
    size_t bytes;

    *hash = 0;
    if (!(rss->inputs & ip)) {
        return rss->other;
    }
    addresses = cx_inet_addresses(frame->data, &layers, &bytes);
    memcpy(input, addresses, bytes);
    if (ports) {
        memcpy(input + bytes, frame->data + layers.l4, L4_PORTS_BYTES);
        bytes += L4_PORTS_BYTES;
    }
    *hash = rss->toeplitz ? toeplitz(rss->key, input, bytes)
                          : exclusive_or(input, bytes);
    return (ports & INPUT_UDP ? rss->udp_base : rss->base) +
           *hash % CX_BIT(rss->log_qps);
}
