/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Building and parsing InfiniBand packets. */
#include "packet.h"

#include <assert.h>
#include <string.h>

#include "crc.h"
#include "field.h"

enum {
    LRH_VL = CX_FIELD(0, 31, 28),
    LRH_VERSION = CX_FIELD(0, 27, 24),
    LRH_SL = CX_FIELD(0, 23, 20),
    LRH_NEXT_HEADER = CX_FIELD(0, 17, 16),
    LRH_DLID = CX_FIELD(0, 15, 0),
    LRH_WORDS = CX_FIELD(4, 26, 16), /* from LRH to ICRC */
    LRH_SLID = CX_FIELD(4, 15, 0),
    LRH_NEXT_BTH = 2,
    LRH_NEXT_GRH = 3,

    GRH_VERSION = CX_FIELD(0, 31, 28),
    GRH_TRAFFIC_CLASS = CX_FIELD(0, 27, 20),
    GRH_FLOW_LABEL = CX_FIELD(0, 19, 0),
    GRH_PAYLOAD_BYTES = CX_FIELD(4, 31, 16), /* from BTH to ICRC */
    GRH_NEXT_HEADER = CX_FIELD(4, 15, 8),
    GRH_HOP_LIMIT = CX_FIELD(4, 7, 0),
    GRH_SGID_OFFSET = 8,
    GRH_DGID_OFFSET = 24,
    GRH_VERSION_6 = 6,

    BTH_OPCODE = CX_FIELD(0, 31, 24),
    BTH_SOLICITED = CX_FLAG(0, 23),
    BTH_MIGRATED = CX_FLAG(0, 22),
    BTH_PAD = CX_FIELD(0, 21, 20),
    BTH_VERSION = CX_FIELD(0, 19, 16),
    BTH_PKEY = CX_FIELD(0, 15, 0),
    BTH_CONGESTION = CX_FIELD(4, 31, 24),
    BTH_DEST_QP = CX_FIELD(4, 23, 0),
    BTH_ACK_REQUEST = CX_FLAG(8, 31),
    BTH_PSN = CX_FIELD(8, 23, 0),

    CRC_BYTES = IB_ICRC_BYTES + IB_VCRC_BYTES,
};

/*
 * The fields of the extended headers, in their order on the wire: the trait
 * that brings each, its member, the reserved bytes before it, and its bytes.
 */
#define EXTENDED_FIELDS(X)                                                     \
    X(IB_HAS_DETH, deth.qkey, 0, 4)                                            \
    X(IB_HAS_DETH, deth.src_qp, 1, 3)                                          \
    X(IB_HAS_XRCETH, xrc_srq, 1, 3)                                            \
    X(IB_HAS_RETH, reth.va, 0, 8)                                              \
    X(IB_HAS_RETH, reth.rkey, 0, 4)                                            \
    X(IB_HAS_RETH, reth.length, 0, 4)                                          \
    X(IB_HAS_ATOMIC, atomic.va, 0, 8)                                          \
    X(IB_HAS_ATOMIC, atomic.rkey, 0, 4)                                        \
    X(IB_HAS_ATOMIC, atomic.swap_add, 0, 8)                                    \
    X(IB_HAS_ATOMIC, atomic.compare, 0, 8)                                     \
    X(IB_HAS_MASKS, atomic.swap_add_mask, 0, 8)                                \
    X(IB_HAS_MASKS, atomic.compare_mask, 0, 8)                                 \
    X(IB_HAS_AETH, aeth.syndrome, 0, 1)                                        \
    X(IB_HAS_AETH, aeth.msn, 0, 3)                                             \
    X(IB_HAS_ATOMIC_ACK, atomic_original, 0, 8)                                \
    X(IB_HAS_IMMEDIATE, immediate, 0, 4)                                       \
    X(IB_HAS_IETH, invalidate_rkey, 0, 4)

enum {
    ONLY = IB_IS_FIRST | IB_IS_LAST,
    SEND = IB_IS_SEND | IB_HAS_PAYLOAD,
    WRITE = IB_IS_WRITE | IB_HAS_PAYLOAD,
    READ_RESPONSE = IB_IS_RESPONSE | IB_HAS_PAYLOAD,
};

static const uint16_t operation_traits[32] = {
    [IB_OP_SEND_FIRST] = SEND | IB_IS_FIRST,
    [IB_OP_SEND_MIDDLE] = SEND,
    [IB_OP_SEND_LAST] = SEND | IB_IS_LAST,
    [IB_OP_SEND_LAST_IMM] = SEND | IB_IS_LAST | IB_HAS_IMMEDIATE,
    [IB_OP_SEND_ONLY] = SEND | ONLY,
    [IB_OP_SEND_ONLY_IMM] = SEND | ONLY | IB_HAS_IMMEDIATE,
    [IB_OP_WRITE_FIRST] = WRITE | IB_IS_FIRST | IB_HAS_RETH,
    [IB_OP_WRITE_MIDDLE] = WRITE,
    [IB_OP_WRITE_LAST] = WRITE | IB_IS_LAST,
    [IB_OP_WRITE_LAST_IMM] = WRITE | IB_IS_LAST | IB_HAS_IMMEDIATE,
    [IB_OP_WRITE_ONLY] = WRITE | ONLY | IB_HAS_RETH,
    [IB_OP_WRITE_ONLY_IMM] = WRITE | ONLY | IB_HAS_RETH | IB_HAS_IMMEDIATE,
    [IB_OP_READ_REQUEST] = ONLY | IB_HAS_RETH,
    [IB_OP_READ_RESPONSE_FIRST] = READ_RESPONSE | IB_IS_FIRST | IB_HAS_AETH,
    [IB_OP_READ_RESPONSE_MIDDLE] = READ_RESPONSE,
    [IB_OP_READ_RESPONSE_LAST] = READ_RESPONSE | IB_IS_LAST | IB_HAS_AETH,
    [IB_OP_READ_RESPONSE_ONLY] = READ_RESPONSE | ONLY | IB_HAS_AETH,
    [IB_OP_ACK] = IB_IS_RESPONSE | ONLY | IB_HAS_AETH,
    [IB_OP_ATOMIC_ACK] =
        IB_IS_RESPONSE | ONLY | IB_HAS_AETH | IB_HAS_ATOMIC_ACK,
    [IB_OP_COMPARE_SWAP] = ONLY | IB_HAS_ATOMIC,
    [IB_OP_FETCH_ADD] = ONLY | IB_HAS_ATOMIC,
    [IB_OP_SEND_LAST_INVALIDATE] = SEND | IB_IS_LAST | IB_HAS_IETH,
    [IB_OP_SEND_ONLY_INVALIDATE] = SEND | ONLY | IB_HAS_IETH,
    [IB_OP_MASKED_COMPARE_SWAP] = ONLY | IB_HAS_ATOMIC | IB_HAS_MASKS,
    [IB_OP_MASKED_FETCH_ADD] = ONLY | IB_HAS_ATOMIC | IB_HAS_MASKS,
};

unsigned ib_opcode_traits(uint8_t opcode)
{
    IbOperation operation = ib_opcode_operation(opcode);
    unsigned traits = operation_traits[operation];

    switch (ib_opcode_service(opcode)) {
    case IB_SERVICE_RC:
        return traits;
    case IB_SERVICE_UC:
        return operation <= IB_OP_WRITE_ONLY_IMM ? traits : 0;
    case IB_SERVICE_UD:
        return operation == IB_OP_SEND_ONLY || operation == IB_OP_SEND_ONLY_IMM
                   ? traits | IB_HAS_DETH : 0;
    case IB_SERVICE_XRC:
        return traits && !(traits & IB_IS_RESPONSE) ? traits | IB_HAS_XRCETH
                                                    : traits;
    default:
        return 0;
    }
}

static size_t extended_bytes(unsigned traits)
{
    size_t total = 0;

#define X(trait, member, reserved, bytes)                                      \
    total += traits & (trait) ? (reserved) + (bytes) : 0;
    EXTENDED_FIELDS(X)
#undef X
    return total;
}

static size_t bth_offset(bool has_grh)
{
    return IB_LRH_BYTES + (has_grh ? IB_GRH_BYTES : 0);
}

/* From the BTH. */
static size_t payload_offset(const IbPacket *packet)
{
    return IB_BTH_BYTES + extended_bytes(ib_opcode_traits(packet->bth.opcode));
}

static unsigned pad_bytes(const IbPacket *packet)
{
    return -packet->payload_bytes % 4;
}

size_t ib_transport_bytes(const IbPacket *packet)
{
    return payload_offset(packet) + packet->payload_bytes + pad_bytes(packet) +
           IB_ICRC_BYTES;
}

size_t ib_packet_bytes(const IbPacket *packet)
{
    return bth_offset(packet->has_grh) + ib_transport_bytes(packet) +
           IB_VCRC_BYTES;
}

static void store_le(uint8_t *to, unsigned bytes, uint32_t value)
{
    for (unsigned i = 0; i < bytes; i++) {
        to[i] = (uint8_t)(value >> 8 * i);
    }
}

static bool equals_le(const uint8_t *stored, unsigned bytes, uint32_t value)
{
    uint8_t expected[sizeof(value)];

    store_le(expected, bytes, value);
    return !memcmp(stored, expected, bytes);
}

void ib_grh_mask(uint8_t *grh)
{
    cx_put(grh, GRH_TRAFFIC_CLASS, UINT32_MAX);
    cx_put(grh, GRH_FLOW_LABEL, UINT32_MAX);
    cx_put(grh, GRH_HOP_LIMIT, UINT32_MAX);
}

void ib_bth_mask(uint8_t *bth)
{
    cx_put(bth, BTH_CONGESTION, UINT32_MAX);
}

/* Whatever a switch or a router may change counts as all ones. */
static uint32_t icrc(const uint8_t *frame, size_t bytes)
{
    uint8_t headers[IB_LRH_BYTES + IB_GRH_BYTES + IB_BTH_BYTES];
    bool has_grh = cx_get(frame, LRH_NEXT_HEADER) == LRH_NEXT_GRH;
    size_t header_bytes = bth_offset(has_grh) + IB_BTH_BYTES;

    memcpy(headers, frame, header_bytes);
    cx_put(headers, LRH_VL, UINT32_MAX);
    if (has_grh) {
        memset(headers, 0xff, IB_LRH_BYTES);
        ib_grh_mask(headers + IB_LRH_BYTES);
    }
    ib_bth_mask(headers + bth_offset(has_grh));
    return ib_crc32(ib_crc32(0, headers, header_bytes), frame + header_bytes,
                    bytes - header_bytes - CRC_BYTES);
}

static void store_vcrc(uint8_t *frame, size_t bytes)
{
    size_t covered = bytes - IB_VCRC_BYTES;

    store_le(frame + covered, IB_VCRC_BYTES, ib_crc16(0, frame, covered));
}

bool ib_frame_icrc_ok(const uint8_t *frame, size_t bytes)
{
    return equals_le(frame + bytes - CRC_BYTES, IB_ICRC_BYTES,
                     icrc(frame, bytes));
}

bool ib_frame_vcrc_ok(const uint8_t *frame, size_t bytes)
{
    size_t covered = bytes - IB_VCRC_BYTES;

    return equals_le(frame + covered, IB_VCRC_BYTES,
                     ib_crc16(0, frame, covered));
}

void ib_frame_set_vl(uint8_t *frame, size_t bytes, uint8_t vl)
{
    if (cx_get(frame, LRH_VL) != vl) {
        cx_put(frame, LRH_VL, vl);
        store_vcrc(frame, bytes);
    }
}

static void build_lrh(const IbPacket *packet, uint8_t *lrh, size_t frame_bytes)
{
    cx_put(lrh, LRH_VL, packet->lrh.vl);
    cx_put(lrh, LRH_SL, packet->lrh.sl);
    cx_put(lrh, LRH_NEXT_HEADER, packet->has_grh ? LRH_NEXT_GRH : LRH_NEXT_BTH);
    cx_put(lrh, LRH_DLID, packet->lrh.dlid);
    cx_put(lrh, LRH_WORDS, (frame_bytes - IB_VCRC_BYTES) / 4);
    cx_put(lrh, LRH_SLID, packet->lrh.slid);
}

void ib_grh_build(const IbGrh *from, uint8_t *grh, unsigned next_header,
                  size_t payload_bytes)
{
    cx_put(grh, GRH_VERSION, GRH_VERSION_6);
    cx_put(grh, GRH_TRAFFIC_CLASS, from->traffic_class);
    cx_put(grh, GRH_FLOW_LABEL, from->flow_label);
    cx_put(grh, GRH_PAYLOAD_BYTES, payload_bytes);
    cx_put(grh, GRH_NEXT_HEADER, next_header);
    cx_put(grh, GRH_HOP_LIMIT, from->hop_limit);
    memcpy(grh + GRH_SGID_OFFSET, from->sgid.raw, IB_GID_BYTES);
    memcpy(grh + GRH_DGID_OFFSET, from->dgid.raw, IB_GID_BYTES);
}

static void build_bth(const IbPacket *packet, uint8_t *bth)
{
    cx_put(bth, BTH_OPCODE, packet->bth.opcode);
    cx_put(bth, BTH_SOLICITED, packet->bth.solicited);
    cx_put(bth, BTH_MIGRATED, packet->bth.migrated);
    cx_put(bth, BTH_PAD, pad_bytes(packet));
    cx_put(bth, BTH_PKEY, packet->bth.pkey);
    cx_put(bth, BTH_DEST_QP, packet->bth.dest_qp);
    cx_put(bth, BTH_ACK_REQUEST, packet->bth.ack_request);
    cx_put(bth, BTH_PSN, packet->bth.psn);
}

static void build_extended(const IbPacket *packet, uint8_t *at)
{
    unsigned traits = ib_opcode_traits(packet->bth.opcode);

#define X(trait, member, reserved, bytes)                                      \
    if (traits & (trait)) {                                                    \
        cx_store_be(at + (reserved), bytes, packet->member);                   \
        at += (reserved) + (bytes);                                            \
    }
    EXTENDED_FIELDS(X)
#undef X
}

void ib_transport_build(const IbPacket *packet, uint8_t *bth)
{
    uint8_t *payload = bth + payload_offset(packet);

    assert(packet->payload_bytes <= IB_MAX_PAYLOAD);
    memset(bth, 0, payload_offset(packet));
    build_bth(packet, bth);
    build_extended(packet, bth + IB_BTH_BYTES);
    if (packet->payload_bytes) {
        memcpy(payload, packet->payload, packet->payload_bytes);
    }
    memset(payload + packet->payload_bytes, 0, pad_bytes(packet));
}

size_t ib_packet_build(const IbPacket *packet, uint8_t *frame)
{
    size_t bytes = ib_packet_bytes(packet);

    memset(frame, 0, bth_offset(packet->has_grh));
    build_lrh(packet, frame, bytes);
    if (packet->has_grh) {
        ib_grh_build(&packet->grh, frame + IB_LRH_BYTES, IB_NEXT_BTH,
                     ib_transport_bytes(packet));
    }
    ib_transport_build(packet, frame + bth_offset(packet->has_grh));
    store_le(frame + bytes - CRC_BYTES, IB_ICRC_BYTES, icrc(frame, bytes));
    store_vcrc(frame, bytes);
    return bytes;
}

IbParseResult ib_lrh_parse(IbLrh *lrh, const uint8_t *frame, size_t bytes)
{
    if (bytes < IB_LRH_BYTES + IB_BTH_BYTES + CRC_BYTES ||
        bytes > IB_MAX_FRAME ||
        bytes != (size_t)cx_get(frame, LRH_WORDS) * 4 + IB_VCRC_BYTES) {
        return IB_PARSE_BAD_LENGTH;
    }
    *lrh = (IbLrh){
        .vl = cx_get(frame, LRH_VL),
        .sl = cx_get(frame, LRH_SL),
        .dlid = cx_get(frame, LRH_DLID),
        .slid = cx_get(frame, LRH_SLID),
    };
    return cx_get(frame, LRH_VERSION) ? IB_PARSE_BAD_HEADER : IB_PARSE_OK;
}

bool ib_grh_parse(IbGrh *to, const uint8_t *grh, unsigned next_header)
{
    to->traffic_class = cx_get(grh, GRH_TRAFFIC_CLASS);
    to->flow_label = cx_get(grh, GRH_FLOW_LABEL);
    to->hop_limit = cx_get(grh, GRH_HOP_LIMIT);
    memcpy(to->sgid.raw, grh + GRH_SGID_OFFSET, IB_GID_BYTES);
    memcpy(to->dgid.raw, grh + GRH_DGID_OFFSET, IB_GID_BYTES);
    return cx_get(grh, GRH_VERSION) == GRH_VERSION_6 &&
           cx_get(grh, GRH_NEXT_HEADER) == next_header;
}

static IbParseResult parse_grh(IbPacket *packet, const uint8_t *grh,
                               size_t frame_bytes)
{
    if (frame_bytes < bth_offset(true) + IB_BTH_BYTES + CRC_BYTES ||
        cx_get(grh, GRH_PAYLOAD_BYTES) !=
            frame_bytes - bth_offset(true) - IB_VCRC_BYTES) {
        return IB_PARSE_BAD_LENGTH;
    }
    packet->has_grh = true;
    packet->raw_grh = grh;
    return ib_grh_parse(&packet->grh, grh, IB_NEXT_BTH) ? IB_PARSE_OK
                                                        : IB_PARSE_BAD_HEADER;
}

static void parse_extended(IbPacket *packet, const uint8_t *at)
{
    unsigned traits = ib_opcode_traits(packet->bth.opcode);

#define X(trait, member, reserved, bytes)                                      \
    if (traits & (trait)) {                                                    \
        packet->member = cx_load_be(at + (reserved), bytes);                   \
        at += (reserved) + (bytes);                                            \
    }
    EXTENDED_FIELDS(X)
#undef X
}

IbParseResult ib_transport_parse(IbPacket *packet, const uint8_t *bth,
                                 size_t bytes)
{
    size_t overhead;
    unsigned traits;

    if (bytes < IB_BTH_BYTES + IB_ICRC_BYTES || bytes % 4) {
        return IB_PARSE_BAD_LENGTH;
    }
    packet->bth = (IbBth){
        .opcode = cx_get(bth, BTH_OPCODE),
        .solicited = cx_get(bth, BTH_SOLICITED),
        .migrated = cx_get(bth, BTH_MIGRATED),
        .ack_request = cx_get(bth, BTH_ACK_REQUEST),
        .pkey = cx_get(bth, BTH_PKEY),
        .dest_qp = cx_get(bth, BTH_DEST_QP),
        .psn = cx_get(bth, BTH_PSN),
    };
    if (cx_get(bth, BTH_VERSION)) {
        return IB_PARSE_BAD_HEADER;
    }
    traits = ib_opcode_traits(packet->bth.opcode);
    if (!traits) {
        return IB_PARSE_BAD_OPCODE;
    }
    overhead = payload_offset(packet) + cx_get(bth, BTH_PAD) + IB_ICRC_BYTES;
    if (bytes < overhead ||
        bytes - overhead > (traits & IB_HAS_PAYLOAD ? IB_MAX_PAYLOAD : 0)) {
        return IB_PARSE_BAD_LENGTH;
    }
    parse_extended(packet, bth + IB_BTH_BYTES);
    packet->payload = bth + payload_offset(packet);
    packet->payload_bytes = (uint32_t)(bytes - overhead);
    return IB_PARSE_OK;
}

IbParseResult ib_packet_parse(IbPacket *packet, const uint8_t *frame,
                              size_t bytes)
{
    IbParseResult result;

    memset(packet, 0, sizeof(*packet));
    result = ib_lrh_parse(&packet->lrh, frame, bytes);
    if (result != IB_PARSE_OK) {
        return result;
    }
    if (cx_get(frame, LRH_NEXT_HEADER) == LRH_NEXT_GRH) {
        result = parse_grh(packet, frame + IB_LRH_BYTES, bytes);
    } else if (cx_get(frame, LRH_NEXT_HEADER) != LRH_NEXT_BTH) {
        result = IB_PARSE_BAD_HEADER;
    }
    if (result != IB_PARSE_OK) {
        return result;
    }
    return ib_transport_parse(packet, frame + bth_offset(packet->has_grh),
                              bytes - bth_offset(packet->has_grh) -
                                  IB_VCRC_BYTES);
}

const char *ib_parse_result_name(IbParseResult result)
{
    static const char *const names[] = {
        [IB_PARSE_OK] = "well formed",
        [IB_PARSE_BAD_LENGTH] = "a length disagrees with the packet's size",
        [IB_PARSE_BAD_HEADER] = "a version or next-header field is wrong",
        [IB_PARSE_BAD_OPCODE] = "the opcode does not exist",
    };

    return names[result];
}
