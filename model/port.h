/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The card's ports, as the rest of the model sees them.
 *
 * Upwards the ports call four functions, always from deferred work and
 * never from inside cx_port_send():
 *   cx_queues_receive()   a unicast packet that passed the link's checks;
 *   cx_queues_deliver()   a multicast packet, once for each member of its group;
 *   cx_queues_receive_frame()   an Ethernet frame, once for each QP that gets it;
 *   cx_queues_resume()    cx_port_has_room() was false and now is true.
 */
#ifndef CX_PORT_H
#define CX_PORT_H

#include "host.h"
#include "packet.h"

typedef struct CxPort CxPort;

/* As QUERY_PORT's bits and SENSE_PORT's answers. */
typedef enum CxLinkType {
    CX_LINK_UNKNOWN,
    CX_LINK_IB,
    CX_LINK_ETHERNET,
} CxLinkType;

/* Numbered from 1 to 2, even if the card shows only one; otherwise NULL. */
CxPort *cx_port_get(CxCard *card, unsigned number);

/* What its last SET_PORT made it; at first, InfiniBand. */
CxLinkType cx_port_type(const CxPort *port);
unsigned cx_port_offered_types(const CxPort *port);
IbPortState cx_port_state(const CxPort *port);
/* Between INIT_PORT and CLOSE_PORT. */
bool cx_port_is_open(const CxPort *port);
/* The base LID with as many of these path bits as the LMC allows. */
uint16_t cx_port_lid(const CxPort *port, unsigned path_bits);
/* The path bits of one of the port's LIDs. */
unsigned cx_port_path_bits(const CxPort *port, uint16_t lid);
/* MTU codes: what the SM chose for the link, and the most it may choose. */
unsigned cx_port_active_mtu(const CxPort *port);
unsigned cx_port_mtu_cap(const CxPort *port);
/* IB_VL_MANAGEMENT means that the SM forbids this service level. */
unsigned cx_port_sl_to_vl(const CxPort *port, unsigned sl);

unsigned cx_port_gid_count(const CxPort *port);
/* False past the table.  An unassigned entry is the prefix and a zero GUID. */
bool cx_port_gid(const CxPort *port, unsigned index, IbGid *gid);
bool cx_port_owns_gid(const CxPort *port, const IbGid *gid);

unsigned cx_port_pkey_count(const CxPort *port);
/* 0, which matches nothing, past the table. */
uint16_t cx_port_pkey(const CxPort *port, unsigned index);
/* The index that best matches a received P_Key, or -1. */
int cx_port_match_pkey(const CxPort *port, uint16_t pkey);

/* Count a received packet that the transport drops, and tell the SM. */
void cx_port_pkey_violation(CxPort *port, const IbPacket *packet);
void cx_port_qkey_violation(CxPort *port, const IbPacket *packet);

enum {
    /* Stay inside the card, whatever the destination and the link's state. */
    CX_PORT_SEND_LOOPBACK = 1 << 0,
    /* From QP0.  Everything else takes its VL from its SL. */
    CX_PORT_SEND_VL15 = 1 << 1,
};

/*
 * Ask before each packet that carries data.  Acknowledgements need not ask.
 * After a false answer cx_queues_resume() follows.
 */
bool cx_port_has_room(CxPort *port);

/*
 * Copy a packet to the port's queue.  The caller sets the source LID and the
 * port the VL.  A packet for one of the port's own LIDs loops back, and a
 * multicast packet does so as well as leave.  Like a real port, it silently
 * discards what the link's state does not allow.
 */
void cx_port_send(CxPort *port, const IbPacket *packet, unsigned flags);

/* An Ethernet port's tables.  False, or 0, for an entry that is not valid. */
bool cx_port_mac(const CxPort *port, unsigned index, uint64_t *mac);
bool cx_port_vlan(const CxPort *port, unsigned index, uint16_t *vlan);
/* Returns the entry's version of RoCE. */
unsigned cx_port_roce_gid(const CxPort *port, unsigned index, IbGid *gid);
bool cx_port_has_roce_v2(const CxPort *port);

/* What decides whether a frame loops back: never its own header (D46, D48). */
typedef struct CxFrameRoute {
    uint64_t destination;
    bool force_loopback;
    uint8_t counter;
} CxFrameRoute;

/* As cx_port_send(), for a frame without its FCS. */
void cx_port_send_frame(CxPort *port, const uint8_t *data, size_t bytes,
                        CxFrameRoute route);

/* Why a frame was dropped, for DUMP_ETH_STATS. */
typedef enum CxEthDrop {
    ETH_DROP_NONE,
    ETH_DROP_SHORT,
    ETH_DROP_RUNT, /* the same, with a bad FCS */
    ETH_DROP_TOO_LONG,
    ETH_DROP_JABBER, /* the same, with a bad FCS */
    ETH_DROP_FCS,
    ETH_DROP_LENGTH_FIELD,
    ETH_DROP_NO_RECEIVE,
    ETH_DROP_SHORT_RECEIVE,
    ETH_DROP_UNSENT,
} CxEthDrop;

void cx_eth_count_drop(CxPort *port, CxEthDrop drop);

/* The counter set that a QP's context names, for QUERY_IF_STAT. */
void cx_if_counter_add(CxCard *card, unsigned index, bool sent, size_t bytes);

/* Transport counters, for DIAG_RPRT. */
typedef enum CxDiagEvent {
    CX_DIAG_RNR_NAK_SENT,
    CX_DIAG_RNR_NAK_RECEIVED,
    CX_DIAG_OUT_OF_SEQUENCE_REQUEST,
    CX_DIAG_SEQUENCE_NAK_RECEIVED,
    CX_DIAG_DUPLICATE_REQUEST,
    CX_DIAG_ACK_TIMEOUT,
    CX_DIAG_INVALID_REQUEST,    /* as responder */
    CX_DIAG_ACCESS_ERROR,       /* as responder */
    CX_DIAG_UD_DROPPED,         /* no receive was posted */
    CX_DIAG_CQ_OVERRUN,
} CxDiagEvent;

/* A port number that does not exist counts for the card alone. */
void cx_diag_count(CxCard *card, unsigned port, CxDiagEvent event);
void cx_diag_count_error_cqe(CxCard *card, unsigned port, bool send,
                             uint8_t syndrome);

#endif
