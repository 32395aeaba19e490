/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The transport, as the ports see it. */
#ifndef CX_QUEUES_H
#define CX_QUEUES_H

#include "host.h"
#include "packet.h"

/* A unicast packet has passed the checks of port number @port. */
void cx_queues_receive(CxCard *card, unsigned port, const IbPacket *packet);
/* A multicast packet, for one member of its group. */
void cx_queues_deliver(CxCard *card, unsigned port, uint32_t qpn,
                       const IbPacket *packet, bool block_loopback);
/* An Ethernet frame, for a QP that steering chose. */
void cx_queues_receive_frame(CxCard *card, unsigned port, uint32_t qpn,
                             const EthFrame *frame);
/* A port that had no room has some again. */
void cx_queues_resume(CxCard *card);

#endif
