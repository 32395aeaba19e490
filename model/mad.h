/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Management datagrams, and the agents that answer them for any node, be it a
 * card or a switch.
 */
#ifndef CX_MAD_H
#define CX_MAD_H

#include "link.h"

enum {
    IB_MAD_BYTES = 256,
    IB_MAD_BASE_VERSION = CX_BYTE(0),
    IB_MAD_CLASS = CX_BYTE(1),
    IB_MAD_CLASS_VERSION = CX_BYTE(2),
    IB_MAD_METHOD = CX_BYTE(3),
    IB_MAD_STATUS = CX_BE16(4),
    IB_MAD_TRANSACTION = CX_BE64(8),
    IB_MAD_ATTRIBUTE = CX_BE16(16),
    IB_MAD_MODIFIER = CX_BE32(20),
    IB_MAD_DATA_OFFSET = 64, /* for both agents */

    IB_SMP_RETURNING = CX_FLAG(4, 31),
    IB_SMP_HOP_POINTER = CX_BYTE(6),
    IB_SMP_HOP_COUNT = CX_BYTE(7),
    IB_SMP_MKEY = CX_BE64(24),
    IB_SMP_ROUTE_SLID = CX_BE16(32),
    IB_SMP_ROUTE_DLID = CX_BE16(34),
    IB_SMP_PATH_OFFSET = 128,
    IB_SMP_RETURN_PATH_OFFSET = 192,
    IB_SMP_MAX_HOPS = 63,

    IB_CLASS_SUBNET = 0x01,
    IB_CLASS_PERFORMANCE = 0x04,
    IB_CLASS_SUBNET_DIRECTED = 0x81,

    IB_METHOD_GET = 0x01,
    IB_METHOD_SET = 0x02,
    IB_METHOD_TRAP = 0x05,
    IB_METHOD_TRAP_REPRESS = 0x07,
    IB_METHOD_GET_RESPONSE = 0x81,

    IB_ATTR_CLASS_PORT_INFO = 0x01,
    IB_ATTR_NOTICE = 0x02,
    IB_ATTR_NODE_DESCRIPTION = 0x10,
    IB_ATTR_NODE_INFO = 0x11,
    IB_ATTR_SWITCH_INFO = 0x12,
    IB_ATTR_GUID_INFO = 0x14,
    IB_ATTR_PORT_INFO = 0x15,
    IB_ATTR_PKEY_TABLE = 0x16,
    IB_ATTR_SL_TO_VL = 0x17,
    IB_ATTR_VL_ARBITRATION = 0x18,
    IB_ATTR_LINEAR_FORWARDING = 0x19,
    IB_ATTR_MULTICAST_FORWARDING = 0x1b,
    IB_ATTR_SM_INFO = 0x20,
    IB_ATTR_VENDOR_PORT_INFO = 0xff90,
    IB_ATTR_PORT_COUNTERS = 0x12,
    IB_ATTR_PORT_COUNTERS_EXTENDED = 0x1d,

    IB_TRAP_LINK_STATE = 128,
    IB_TRAP_LOCAL_CHANGE = 144,
    IB_TRAP_BAD_MKEY = 256,
    IB_TRAP_BAD_PKEY = 257,
    IB_TRAP_BAD_QKEY = 258,
    IB_NOTICE_NUMBER = CX_BE16(4),
};

typedef enum IbMadStatus {
    IB_MAD_OK = 0,
    IB_MAD_BAD_VERSION = 1 << 2,
    IB_MAD_UNSUPPORTED = 3 << 2, /* this method on this attribute */
    IB_MAD_BAD_VALUE = 7 << 2,
} IbMadStatus;

/* What a Set of PortInfo changed, numbered as the card's event has it. */
enum {
    CX_CHANGED_SM_LID = 1 << 0,
    CX_CHANGED_GID_PREFIX = 1 << 1,
    CX_CHANGED_LID = 1 << 2,
    CX_CHANGED_REREGISTER = 1 << 3,
    CX_CHANGED_SM_SL = 1 << 4,
};

enum { CX_NODE_MAX_PORTS = 36 };

typedef struct CxNode {
    bool is_switch;
    unsigned ports;
    CxLink *links[1 + CX_NODE_MAX_PORTS]; /* only a switch has a port 0 */
    uint64_t guid, system_image_guid;
    uint16_t device_id;
    uint8_t revision;
    char description[IB_ATTRIBUTE_BYTES]; /* need not end in a NUL */
} CxNode;

/* A Get or a Set on its way through an agent. */
typedef struct CxMad {
    CxNode *node;
    unsigned port; /* by which it came */
    bool set;
    uint16_t attribute;
    uint32_t modifier;
    const uint8_t *in; /* the attribute's data */
    uint8_t *out;
    bool hide_mkey;

    /* After a Set: CX_CHANGED_* bits, or a bit for each entry of a block. */
    uint32_t changes;
    unsigned changed_port;
} CxMad;

typedef IbMadStatus CxAgentFn(CxMad *mad);

CxAgentFn cx_subnet_agent;
CxAgentFn cx_performance_agent;

static inline bool ib_mad_is_smp(const uint8_t *mad)
{
    return cx_get(mad, IB_MAD_CLASS) == IB_CLASS_SUBNET ||
           cx_get(mad, IB_MAD_CLASS) == IB_CLASS_SUBNET_DIRECTED;
}

static inline bool ib_mad_is_request(const uint8_t *mad)
{
    return cx_get(mad, IB_MAD_METHOD) == IB_METHOD_GET ||
           cx_get(mad, IB_MAD_METHOD) == IB_METHOD_SET;
}

/*
 * Answers a Get or Set through @agent, or as unsupported if that is NULL.  The
 * caller has filled in mad->node and mad->port.  The direction bit stays clear.
 */
void cx_mad_answer(CxMad *mad, CxAgentFn *agent, const uint8_t *request,
                   uint8_t *response);

/* Serves an attribute that is only bytes, any of which are valid. */
IbMadStatus cx_mad_plain_table(CxMad *mad, uint8_t *table, size_t bytes);

/* The port that holds the node's LID and keys, as seen from mad->port. */
CxLink *cx_mad_end_port(const CxMad *mad);

/* False if the M_Key forbids this SMP, which then counts as a violation. */
bool cx_mad_check_mkey(CxMad *mad, const uint8_t *request, uint64_t now_ns);

/* A Trap from the end port @link; the caller adds the notice's details. */
void cx_mad_build_trap(uint8_t *trap, const CxNode *node, const CxLink *link,
                       unsigned number, uint64_t transaction);

/* The datagram that carries @mad on QP0 or QP1, as its class demands. */
IbPacket ib_mad_packet(const uint8_t *mad, uint16_t slid, uint16_t dlid);

#endif
