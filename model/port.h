/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The card's InfiniBand ports, as the rest of the model sees them.
 *
 * Upwards the ports call three functions, always from a timer or a socket
 * handler and never from inside port_send():
 *   queues_receive()   a unicast packet that passed the link's checks;
 *   queues_deliver()   a multicast packet, once for each member of its group;
 *   queues_resume()    port_has_room() was false and now is true.
 */
#ifndef CONNECTX_PORT_H
#define CONNECTX_PORT_H

#include "packet.h"

typedef struct Card Card;
typedef struct Fabric Fabric;
typedef struct Port Port;

enum { CARD_MAX_PORTS = 2 };

typedef enum PortState {
    PORT_DOWN = 1,
    PORT_INIT = 2,
    PORT_ARMED = 3,
    PORT_ACTIVE = 4,
} PortState;

/* Life cycle, for the card. */
Fabric *fabric_create(Card *card);
void fabric_destroy(Fabric *fabric);
/* Chip reset and CLOSE_HCA: links drop, and what the SM set is forgotten. */
void fabric_reset(Card *card);
/* Cable two cards of one process port to port. */
void fabric_connect(Card *a, Card *b);
/* The link-down and link-up faults. */
void port_plug_cable(Port *port, bool plugged);
uint64_t fabric_node_guid(const Card *card);

/* Numbered from 1; NULL if the card has no such port. */
Port *port_get(Card *card, unsigned number);

uint64_t port_guid(const Port *port);
PortState port_state(const Port *port);
/* The base LID with as many of these path bits as the LMC allows. */
uint16_t port_lid(const Port *port, unsigned path_bits);
/* The path bits of one of the port's LIDs. */
unsigned port_path_bits(const Port *port, uint16_t lid);
/* MTU codes: what the SM chose for the link, and the most it may choose. */
unsigned port_active_mtu(const Port *port);
unsigned port_mtu_cap(const Port *port);
/* IB_VL_MANAGEMENT means that the SM forbids this service level. */
unsigned port_sl_to_vl(const Port *port, unsigned sl);

unsigned port_gid_count(const Port *port);
/* False past the table.  An unassigned entry is the prefix and a zero GUID. */
bool port_gid(const Port *port, unsigned index, IbGid *gid);
bool port_owns_gid(const Port *port, const IbGid *gid);

unsigned port_pkey_count(const Port *port);
/* 0, which matches nothing, past the table. */
uint16_t port_pkey(const Port *port, unsigned index);
/* The index that best matches a received P_Key, or -1. */
int port_match_pkey(const Port *port, uint16_t pkey);

/* Count a received packet that the transport drops, and tell the SM. */
void port_pkey_violation(Port *port, const IbPacket *packet);
void port_qkey_violation(Port *port, const IbPacket *packet);

enum {
    /* Stay inside the card, whatever the destination and the link's state. */
    PORT_SEND_LOOPBACK = 1 << 0,
    /* From QP0.  Everything else takes its VL from its SL. */
    PORT_SEND_VL15 = 1 << 1,
};

/*
 * Ask before each packet that carries data.  Acknowledgements need not ask.
 * After a false answer queues_resume() follows.
 */
bool port_has_room(Port *port);

/*
 * Copy a packet to the port's queue.  The caller sets the source LID and the
 * port the VL.  A packet for one of the port's own LIDs loops back, and a
 * multicast packet does so as well as leave.  Like a real port, it silently
 * discards what the link's state does not allow.
 */
void port_send(Port *port, const IbPacket *packet, unsigned flags);

/* The counter set that a QP's context names, for QUERY_IF_STAT. */
void if_counter_add(Card *card, unsigned index, bool sent,
                    const IbPacket *packet);

/* Transport counters, for DIAG_RPRT. */
typedef enum DiagEvent {
    DIAG_RNR_NAK_SENT,
    DIAG_RNR_NAK_RECEIVED,
    DIAG_OUT_OF_SEQUENCE_REQUEST,
    DIAG_SEQUENCE_NAK_RECEIVED,
    DIAG_INVALID_REQUEST,       /* as responder */
    DIAG_ACCESS_ERROR,          /* as responder */
    DIAG_UD_DROPPED,            /* no receive was posted */
    DIAG_CQ_OVERRUN,
} DiagEvent;

/* A port number that does not exist counts for the card alone. */
void diag_count(Card *card, unsigned port, DiagEvent event);
void diag_count_error_cqe(Card *card, unsigned port, bool send,
                          uint8_t syndrome);

#endif
