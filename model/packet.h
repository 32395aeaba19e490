/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * InfiniBand packets: the parsed form, and the bytes on the cable.
 */
#ifndef CX_PACKET_H
#define CX_PACKET_H

#include "frame.h"

enum {
    IB_LRH_BYTES = 8,
    IB_GRH_BYTES = 40,
    IB_BTH_BYTES = 12,
    IB_DETH_BYTES = 8,
    IB_ICRC_BYTES = 4,
    IB_VCRC_BYTES = 2,
    IB_GID_BYTES = 16,
    IB_MAX_PAYLOAD = 4096,
    /* The longest extended headers: XRCETH and a masked compare-and-swap. */
    IB_MAX_HEADERS = IB_LRH_BYTES + IB_GRH_BYTES + IB_BTH_BYTES + 4 + 44,
    IB_MAX_FRAME = IB_MAX_HEADERS + IB_MAX_PAYLOAD + IB_ICRC_BYTES +
                   IB_VCRC_BYTES,

    IB_NEXT_BTH = 0x1b, /* as a GRH's next header */
    IB_VL_MANAGEMENT = 15,
    IB_LID_FIRST_MULTICAST = 0xc000,
    IB_LID_PERMISSIVE = 0xffff,
    IB_QPN_MULTICAST = 0xffffff,
    IB_PSN_MASK = 0xffffff,
    IB_PKEY_FULL_MEMBER = 0x8000,
    IB_PKEY_DEFAULT = 0xffff,
};

#define IB_QKEY_GSI 0x80010000u
#define IB_DEFAULT_GID_PREFIX UINT64_C(0xfe80000000000000)

typedef enum IbPortState {
    IB_PORT_DOWN = 1,
    IB_PORT_INIT = 2,
    IB_PORT_ARMED = 3,
    IB_PORT_ACTIVE = 4,
} IbPortState;

/* A BTH opcode is a service ORed with an operation. */
typedef enum IbService {
    IB_SERVICE_RC = 0x00,
    IB_SERVICE_UC = 0x20,
    IB_SERVICE_UD = 0x60,
    IB_SERVICE_XRC = 0xa0,
} IbService;

typedef enum IbOperation {
    IB_OP_SEND_FIRST = 0x00,
    IB_OP_SEND_MIDDLE = 0x01,
    IB_OP_SEND_LAST = 0x02,
    IB_OP_SEND_LAST_IMM = 0x03,
    IB_OP_SEND_ONLY = 0x04,
    IB_OP_SEND_ONLY_IMM = 0x05,
    IB_OP_WRITE_FIRST = 0x06,
    IB_OP_WRITE_MIDDLE = 0x07,
    IB_OP_WRITE_LAST = 0x08,
    IB_OP_WRITE_LAST_IMM = 0x09,
    IB_OP_WRITE_ONLY = 0x0a,
    IB_OP_WRITE_ONLY_IMM = 0x0b,
    IB_OP_READ_REQUEST = 0x0c,
    IB_OP_READ_RESPONSE_FIRST = 0x0d,
    IB_OP_READ_RESPONSE_MIDDLE = 0x0e,
    IB_OP_READ_RESPONSE_LAST = 0x0f,
    IB_OP_READ_RESPONSE_ONLY = 0x10,
    IB_OP_ACK = 0x11,
    IB_OP_ATOMIC_ACK = 0x12,
    IB_OP_COMPARE_SWAP = 0x13,
    IB_OP_FETCH_ADD = 0x14,
    IB_OP_SEND_LAST_INVALIDATE = 0x16,
    IB_OP_SEND_ONLY_INVALIDATE = 0x17,
    /*
     * The vendor has not published its wire format for masked atomics.  The
     * model borrows two reserved operations and appends the masks to AtomicETH.
     */
    IB_OP_MASKED_COMPARE_SWAP = 0x1e,
    IB_OP_MASKED_FETCH_ADD = 0x1f,
} IbOperation;

/* What ib_opcode_traits() says of an opcode. */
enum {
    IB_HAS_DETH = 1 << 0,
    IB_HAS_XRCETH = 1 << 1,
    IB_HAS_RETH = 1 << 2,
    IB_HAS_ATOMIC = 1 << 3,
    IB_HAS_MASKS = 1 << 4,
    IB_HAS_AETH = 1 << 5,
    IB_HAS_ATOMIC_ACK = 1 << 6,
    IB_HAS_IMMEDIATE = 1 << 7,
    IB_HAS_IETH = 1 << 8,
    IB_HAS_PAYLOAD = 1 << 9,
    IB_IS_FIRST = 1 << 10,      /* starts a message: FIRST and ONLY */
    IB_IS_LAST = 1 << 11,       /* ends one: LAST and ONLY */
    IB_IS_SEND = 1 << 12,
    IB_IS_WRITE = 1 << 13,
    IB_IS_RESPONSE = 1 << 14,   /* goes from responder to requester */
};

/* AETH syndrome: a kind in bits 6:5, and credits, RNR timer or NAK code. */
enum {
    IB_AETH_KIND_MASK = 0x60,
    IB_AETH_VALUE_MASK = 0x1f,
    IB_AETH_ACK = 0x00,
    IB_AETH_RNR_NAK = 0x20,
    IB_AETH_NAK = 0x60,
    IB_AETH_CREDITS_INVALID = 0x1f,
    IB_NAK_PSN_SEQUENCE = 0,
    IB_NAK_INVALID_REQUEST = 1,
    IB_NAK_REMOTE_ACCESS = 2,
    IB_NAK_REMOTE_OPERATION = 3,
};

typedef struct IbGid {
    uint8_t raw[IB_GID_BYTES];
} IbGid;

typedef struct IbLrh {
    uint8_t vl;
    uint8_t sl;
    uint16_t dlid;
    uint16_t slid;
} IbLrh;

typedef struct IbGrh {
    uint8_t traffic_class;
    uint8_t hop_limit;
    uint32_t flow_label;
    IbGid sgid;
    IbGid dgid;
} IbGrh;

typedef struct IbBth {
    uint8_t opcode;
    bool solicited;
    bool migrated;              /* MigReq */
    bool ack_request;
    uint16_t pkey;
    uint32_t dest_qp;
    uint32_t psn;
} IbBth;

/* What takes the LRH's place on Ethernet. */
typedef struct IbRoce {
    unsigned version; /* 0 on InfiniBand */
    EthHeader header;
    bool ipv4; /* and then the GIDs are mapped addresses */
    uint16_t source_port, destination_port;
} IbRoce;

/*
 * All numbers are in host order.  Lengths, padding and next-header fields are
 * derived.  The opcode decides which extended headers count.
 */
typedef struct IbPacket {
    IbLrh lrh;
    IbRoce roce;
    bool has_grh;
    IbGrh grh;
    IbBth bth;
    struct {
        uint32_t qkey;
        uint32_t src_qp;
    } deth;
    uint32_t xrc_srq;
    struct {
        uint64_t va;
        uint32_t rkey;
        uint32_t length;
    } reth;
    struct {
        uint64_t va;
        uint32_t rkey;
        uint64_t swap_add;
        uint64_t compare;
        uint64_t swap_add_mask; /* of a fetch-and-add: its field boundaries */
        uint64_t compare_mask;
    } atomic;
    struct {
        uint8_t syndrome;
        uint32_t msn;
    } aeth;
    uint64_t atomic_original;
    uint32_t immediate;
    uint32_t invalidate_rkey;

    /* Borrowed: after a parse both point into the frame. */
    const uint8_t *payload;
    uint32_t payload_bytes;
    const uint8_t *raw_grh;     /* parse only: the GRH or IP header */
    bool looped_back;           /* set by the port: it never left the card */
} IbPacket;

typedef enum IbParseResult {
    IB_PARSE_OK,
    IB_PARSE_BAD_LENGTH,        /* truncated, or a length field disagrees */
    IB_PARSE_BAD_HEADER,        /* a version or next header that is not IBA's */
    IB_PARSE_BAD_OPCODE,
} IbParseResult;

static inline IbService ib_opcode_service(uint8_t opcode)
{
    return (IbService)(opcode & 0xe0);
}

static inline IbOperation ib_opcode_operation(uint8_t opcode)
{
    return (IbOperation)(opcode & 0x1f);
}

static inline bool ib_lid_is_multicast(uint16_t lid)
{
    return lid >= IB_LID_FIRST_MULTICAST && lid != IB_LID_PERMISSIVE;
}

/* The same valid partition, and at least one side a full member of it. */
static inline bool ib_pkeys_match(uint16_t a, uint16_t b)
{
    return (a & ~IB_PKEY_FULL_MEMBER) && !((a ^ b) & ~IB_PKEY_FULL_MEMBER) &&
           ((a | b) & IB_PKEY_FULL_MEMBER);
}

/* For MTU codes 1 (256 bytes) to 5 (4096). */
static inline uint32_t ib_mtu_bytes(unsigned code)
{
    return 128u << code;
}

/* IB_HAS_* and IB_IS_* bits; 0 for an opcode that does not exist. */
unsigned ib_opcode_traits(uint8_t opcode);

/* The size of the frame, from LRH to VCRC. */
size_t ib_packet_bytes(const IbPacket *packet);

/*
 * Write the frame, with both CRCs, and return its size.  The opcode must exist
 * and the payload be at most IB_MAX_PAYLOAD.
 */
size_t ib_packet_build(const IbPacket *packet, uint8_t *frame);

/*
 * Parse a frame of any content, from LRH to VCRC, without judging its CRCs.
 * To parse a header that software built, count IB_VCRC_BYTES more than it
 * gathered: the CRCs themselves are not read.
 */
IbParseResult ib_packet_parse(IbPacket *packet, const uint8_t *frame,
                              size_t bytes);

/* The parts that RoCE shares.  The transport's is from the BTH to the ICRC. */
size_t ib_transport_bytes(const IbPacket *packet);
void ib_transport_build(const IbPacket *packet, uint8_t *bth); /* but the ICRC */
IbParseResult ib_transport_parse(IbPacket *packet, const uint8_t *bth,
                                 size_t bytes);
/* A GRH has the form of an IPv6 header. */
void ib_grh_build(const IbGrh *from, uint8_t *grh, unsigned next_header,
                  size_t payload_bytes);
/* False unless it has version 6, and this next header. */
bool ib_grh_parse(IbGrh *to, const uint8_t *grh, unsigned next_header);
/* Set the fields that the ICRC does not cover to all ones. */
void ib_grh_mask(uint8_t *grh);
void ib_bth_mask(uint8_t *bth);

/* Parse only what a switch looks at. */
IbParseResult ib_lrh_parse(IbLrh *lrh, const uint8_t *frame, size_t bytes);

const char *ib_parse_result_name(IbParseResult result);

/* These take a frame that ib_packet_parse() accepts. */
bool ib_frame_icrc_ok(const uint8_t *frame, size_t bytes);

/* These take a frame that ib_lrh_parse() accepts. */
bool ib_frame_vcrc_ok(const uint8_t *frame, size_t bytes);
void ib_frame_set_vl(uint8_t *frame, size_t bytes, uint8_t vl);

#endif
