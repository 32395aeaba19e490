/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The link layer of one port, on a card or a switch: training, port states,
 * the tables that a subnet manager fills, and counters.
 *
 * The state is kept as the PortInfo attribute itself.
 */
#ifndef CX_LINK_H
#define CX_LINK_H

#include "cable.h"
#include "field.h"
#include "packet.h"

enum {
    IB_PI_MKEY = CX_BE64(0),
    IB_PI_GID_PREFIX = CX_BE64(8),
    IB_PI_LID = CX_BE16(16),
    IB_PI_SM_LID = CX_BE16(18),
    IB_PI_CAPABILITIES = CX_BE32(20),
    IB_PI_MKEY_LEASE_SECONDS = CX_BE16(26),
    IB_PI_LOCAL_PORT = CX_BYTE(28),
    IB_PI_WIDTH_ENABLED = CX_BYTE(29),
    IB_PI_WIDTH_SUPPORTED = CX_BYTE(30),
    IB_PI_WIDTH_ACTIVE = CX_BYTE(31),
    IB_PI_SPEED_SUPPORTED = CX_BYTE_FIELD(32, 7, 4),
    IB_PI_STATE = CX_BYTE_FIELD(32, 3, 0),
    IB_PI_PHYSICAL_STATE = CX_BYTE_FIELD(33, 7, 4),
    IB_PI_DOWN_DEFAULT = CX_BYTE_FIELD(33, 3, 0),
    IB_PI_MKEY_PROTECTION = CX_BYTE_FIELD(34, 7, 6),
    IB_PI_LMC = CX_BYTE_FIELD(34, 2, 0),
    IB_PI_SPEED_ACTIVE = CX_BYTE_FIELD(35, 7, 4),
    IB_PI_SPEED_ENABLED = CX_BYTE_FIELD(35, 3, 0),
    IB_PI_NEIGHBOR_MTU = CX_BYTE_FIELD(36, 7, 4),
    IB_PI_SM_SL = CX_BYTE_FIELD(36, 3, 0),
    IB_PI_VL_CAP = CX_BYTE_FIELD(37, 7, 4),
    IB_PI_VL_HIGH_LIMIT = CX_BYTE(38),
    IB_PI_ARBITRATION_HIGH_CAP = CX_BYTE(39),
    IB_PI_ARBITRATION_LOW_CAP = CX_BYTE(40),
    IB_PI_INIT_TYPE_REPLY = CX_BYTE_FIELD(41, 7, 4),
    IB_PI_MTU_CAP = CX_BYTE_FIELD(41, 3, 0),
    IB_PI_STALL_LIMITS = CX_BYTE(42),
    IB_PI_OPERATIONAL_VLS = CX_BYTE_FIELD(43, 7, 4),
    IB_PI_MKEY_VIOLATIONS = CX_BE16(44),
    IB_PI_PKEY_VIOLATIONS = CX_BE16(46),
    IB_PI_QKEY_VIOLATIONS = CX_BE16(48),
    IB_PI_GUID_CAP = CX_BYTE(50),
    IB_PI_REREGISTER = CX_BYTE_FIELD(51, 7, 7),
    IB_PI_SUBNET_TIMEOUT = CX_BYTE_FIELD(51, 4, 0),
    IB_PI_RESPONSE_TIME = CX_BYTE_FIELD(52, 4, 0),
    IB_PI_ERROR_THRESHOLDS = CX_BYTE(53),
    IB_PI_EXTENDED_SPEED_ACTIVE = CX_BYTE_FIELD(62, 7, 4),
    IB_PI_EXTENDED_SPEED_SUPPORTED = CX_BYTE_FIELD(62, 3, 0),
    IB_PI_EXTENDED_SPEED_ENABLED = CX_BYTE_FIELD(63, 4, 0),

    /* Mellanox's ExtendedPortInfo, whose one speed is FDR10. */
    IB_VENDOR_SPEED_SUPPORTED = CX_BYTE(7),
    IB_VENDOR_SPEED_ENABLED = CX_BYTE(11),
    IB_VENDOR_SPEED_ACTIVE = CX_BYTE(15),
};

enum {
    IB_ATTRIBUTE_BYTES = 64,
    IB_SL_TO_VL_BYTES = 8,
    IB_MTU_2048 = 4,
    IB_MTU_4096 = 5,

    IB_PHYSICAL_SLEEP = 1,
    IB_PHYSICAL_POLLING = 2,
    IB_PHYSICAL_DISABLED = 3,
    IB_PHYSICAL_LINK_UP = 5,

    IB_CAN_TRAP = 1 << 3,
    IB_CAN_MIGRATE = 1 << 5,
    IB_CAN_MAP_SL = 1 << 6,
    IB_CAN_SYSTEM_IMAGE_GUID = 1 << 11,
    IB_CAN_EXTENDED_SPEEDS = 1 << 14,
    IB_CAN_VENDOR_CLASS = 1 << 20,
    IB_CAN_CAPABILITY_NOTICE = 1 << 22,
    IB_CAN_REREGISTER = 1 << 25,

    CX_LINK_MAX_GUIDS = 128,
    CX_LINK_MAX_PKEYS = 128,
    CX_LINK_MAX_VLS = 8,
    /* A sender of data waits while this many frames are queued. */
    CX_LINK_WINDOW_FRAMES = 64,
    /* Only a far end that has stopped reading makes a queue this long. */
    CX_LINK_QUEUE_LIMIT_FRAMES = 16384,
};

typedef enum CxLinkRate { CX_RATE_DDR, CX_RATE_QDR, CX_RATE_FDR } CxLinkRate;

typedef enum CxLinkCounter {
    CX_LINK_DOWNED,
    CX_LINK_RECEIVE_ERRORS,
    CX_LINK_RELAY_ERRORS,
    CX_LINK_SEND_DISCARDS,
    CX_LINK_SENT_WORDS,
    CX_LINK_RECEIVED_WORDS,
    CX_LINK_SENT,
    CX_LINK_RECEIVED,
    CX_LINK_SENT_UNICAST,
    CX_LINK_RECEIVED_UNICAST,
    CX_LINK_SENT_MULTICAST,
    CX_LINK_RECEIVED_MULTICAST,
    CX_LINK_SEND_WAITS,
    CX_LINK_COUNTERS,
} CxLinkCounter;

typedef struct CxLink CxLink;

typedef struct CxLinkOps {
    void (*state_changed)(CxLink *link, IbPortState old);
    /* The link has fallen silent: call cx_link_train() after a while. */
    void (*retrain)(CxLink *link);
} CxLinkOps;

struct CxLink {
    const CxLinkOps *ops;
    CxCable cable;

    uint8_t info[IB_ATTRIBUTE_BYTES];
    uint8_t vendor_info[IB_ATTRIBUTE_BYTES];
    uint8_t sl_to_vl[IB_SL_TO_VL_BYTES];
    uint8_t arbitration[2][IB_ATTRIBUTE_BYTES]; /* low and high priority */
    uint64_t guids[CX_LINK_MAX_GUIDS];
    uint16_t pkeys[CX_LINK_MAX_PKEYS];
    unsigned pkey_count;
    uint8_t ethernet_speeds;     /* that a switch offers beside InfiniBand */
    uint64_t mkey_lease_ends_ns; /* 0 while the lease is not running out */
    uint64_t counters[CX_LINK_COUNTERS];
};

/* Back to the state at power-on: silent, and with no subnet manager's work. */
void cx_link_reset(CxLink *link, uint64_t guid, CxLinkRate rate);
/* Offer the enabled widths and speeds, unless the port is disabled. */
void cx_link_train(CxLink *link);
/* Drop the link and rest in this physical state. */
void cx_link_drop(CxLink *link, unsigned physical_state);
void cx_link_set_state(CxLink *link, IbPortState state);

/* For the cable's signal() and frame().  False: the frame is dropped. */
void cx_link_signal(CxCable *cable);
bool cx_link_accept(CxLink *link, IbLrh *lrh, const uint8_t *frame,
                    size_t bytes);

/* Takes the frame over.  False if the link's state or limits discard it. */
bool cx_link_send(CxLink *link, const IbLrh *lrh, CxFrame *frame);

bool cx_link_owns_lid(const CxLink *link, uint16_t lid);
/* One of PortInfo's violation counters, which stop at their largest value. */
void cx_link_count_violation(CxLink *link, CxField counter);

static inline IbPortState cx_link_state(const CxLink *link)
{
    return (IbPortState)cx_get(link->info, IB_PI_STATE);
}

static inline unsigned ib_sl_to_vl(const uint8_t *table, unsigned sl)
{
    return table[sl / 2 % IB_SL_TO_VL_BYTES] >> (sl % 2 ? 0 : 4) & 0xf;
}

/* PortInfo gives 1, 2, 4 and 8 data VLs as 1, 2, 3 and 4. */
static inline unsigned ib_vl_code(unsigned vls)
{
    return (unsigned)__builtin_ctz(vls) + 1;
}

#endif
