/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules of device-managed steering: their layout, and what they match. */
#include "flow_rule.h"

#include "inet.h"

enum {
    SPEC_WORDS = CX_BYTE(0x00),
    SPEC_KIND = CX_BE16(0x02),

    KIND_ETHERNET = 0xe001,
    ETHERNET_DESTINATION = CX_FIELD(0x08, 47, 0),
    ETHERNET_DESTINATION_MASK = CX_FIELD(0x10, 47, 0),
    ETHERNET_SOURCE = CX_FIELD(0x18, 47, 0),
    ETHERNET_SOURCE_MASK = CX_FIELD(0x20, 47, 0),
    ETHERNET_HAS_TYPE = CX_BYTE(0x29),
    ETHERNET_TYPE = CX_BE16(0x2a),
    ETHERNET_TAG_MASK = CX_BE16(0x2c),
    ETHERNET_TAG = CX_BE16(0x2e),

    /* These three have four words: each end's value, then its mask. */
    KIND_IPV4 = 0xe002,
    KIND_TCP = 0xe004,
    KIND_UDP = 0xe006,
    END_DESTINATION = CX_BE32(0x08),
    END_DESTINATION_MASK = CX_BE32(0x0c),
    END_SOURCE = CX_BE32(0x10),
    END_SOURCE_MASK = CX_BE32(0x14),

    KIND_IB = 0xe005,
    IB_QPN_MASK = CX_BE32(0x0c),
    IB_GID_OFFSET = 0x10,
    IB_GID_MASK_HIGH = CX_BE64(0x20),
    IB_GID_MASK_LOW = CX_BE64(0x28),

    KIND_VXLAN = 0xe008,
};

/* 0 for a kind that no driver uses. */
static size_t spec_bytes(const uint8_t *spec)
{
    switch (cx_get(spec, SPEC_KIND)) {
    case KIND_ETHERNET:
    case KIND_IB:
        return 0x30;
    case KIND_IPV4:
    case KIND_TCP:
    case KIND_UDP:
        return 0x18;
    case KIND_VXLAN:
        return 0x10;
    default:
        return 0;
    }
}

const char *cx_rule_fault(const CxRule *rule)
{
    unsigned type = cx_get(rule->raw, RULE_TYPE);
    size_t at = RULE_HEADER_BYTES;

    if (type == 2 || type > RULE_SNIFF_GROUPS) {
        return "there is no such type of rule";
    }
    while (at < rule->bytes) {
        size_t bytes = spec_bytes(rule->raw + at);

        if (!bytes || cx_get64(rule->raw + at, SPEC_WORDS) * 4 != bytes) {
            return "a specification has an unknown kind, or the wrong size";
        }
        at += bytes;
    }
    return at == rule->bytes ? NULL : "the size is not that of its parts";
}

bool cx_rule_is_infiniband(const CxRule *rule)
{
    return rule->bytes > RULE_HEADER_BYTES &&
           cx_get(rule->raw + RULE_HEADER_BYTES, SPEC_KIND) == KIND_IB;
}

const uint8_t *cx_rule_group(const CxRule *rule)
{
    const uint8_t *spec = rule->raw + RULE_HEADER_BYTES;

    return cx_rule_is_infiniband(rule) &&
                   rule->bytes == RULE_HEADER_BYTES + spec_bytes(spec) &&
                   cx_get(rule->raw, RULE_TYPE) == RULE_REGULAR &&
                   !cx_get(spec, IB_QPN_MASK) &&
                   cx_get64(spec, IB_GID_MASK_HIGH) == UINT64_MAX &&
                   cx_get64(spec, IB_GID_MASK_LOW) == UINT64_MAX
               ? spec + IB_GID_OFFSET
               : NULL;
}

static bool agrees(const uint8_t *spec, CxField value, CxField mask,
                   uint64_t actual)
{
    return !((cx_get64(spec, value) ^ actual) & cx_get64(spec, mask));
}

static bool header_matches(const uint8_t *spec, const EthHeader *header)
{
    return agrees(spec, ETHERNET_DESTINATION, ETHERNET_DESTINATION_MASK,
                  header->destination) &&
           agrees(spec, ETHERNET_SOURCE, ETHERNET_SOURCE_MASK, header->source) &&
           agrees(spec, ETHERNET_TAG, ETHERNET_TAG_MASK, header->tag) &&
           (!cx_get(spec, ETHERNET_HAS_TYPE) ||
            cx_get(spec, ETHERNET_TYPE) == header->type);
}

/* @ends has the source and then the destination, each of @bytes. */
static bool ends_match(const uint8_t *spec, const uint8_t *ends, unsigned bytes)
{
    return agrees(spec, END_SOURCE, END_SOURCE_MASK, cx_load_be(ends, bytes)) &&
           agrees(spec, END_DESTINATION, END_DESTINATION_MASK,
                  cx_load_be(ends + bytes, bytes));
}

static bool spec_matches(const uint8_t *spec, const EthFrame *frame,
                         const CxLayers *layers)
{
    unsigned kind = cx_get(spec, SPEC_KIND);

    switch (kind) {
    case KIND_ETHERNET:
        return header_matches(spec, &frame->header);
    case KIND_IPV4:
        return layers->ipv4 &&
               ends_match(spec, frame->data + layers->ip + IPV4_ADDRESSES,
                          IPV4_ADDRESS_BYTES);
    case KIND_TCP:
    case KIND_UDP:
        return layers->protocol ==
                   (kind == KIND_TCP ? PROTOCOL_TCP : PROTOCOL_UDP) &&
               ends_match(spec, frame->data + layers->l4, L4_PORTS_BYTES / 2);
    default:
        return false; /* the model sees no tunnels */
    }
}

bool cx_rule_matches(const CxRule *rule, const EthFrame *frame)
{
    CxLayers layers =
        cx_inet_dissect(FRAMING_ETHERNET, frame->data, frame->bytes);

    for (size_t at = RULE_HEADER_BYTES; at < rule->bytes;
         at += spec_bytes(rule->raw + at)) {
        if (!spec_matches(rule->raw + at, frame, &layers)) {
            return false;
        }
    }
    return true;
}
