/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The scripted driver's ports, and a subnet manager's steps. */
#ifndef PORTS_H
#define PORTS_H

#include "driver.h"
#include "mad.h"
#include "port.h"

enum {
    OP_MAD_IFC = 0x24,
    MAD_IFC_SKIP_KEYS = 3,
    MAD_IFC_WITH_DETAILS = 4,
    SET_PORT_VLS_AND_MTU = 3 << 21,
    LID_A = 0x10,
    LID_B = 0x20,
};

#define LINK_UP_NS (50 * CX_MS)

CxStatus set_port_shape(Rig *rig, unsigned port, unsigned vls, unsigned mtu);
/* SET_PORT and INIT_PORT, and time for the link to train. */
void open_port(Rig *rig, unsigned port);

/* Starts a MAD in @mad, and returns its data. */
uint8_t *describe_mad(uint8_t *mad, uint8_t mad_class, uint8_t method,
                      uint16_t attribute, uint32_t modifier);
/* A Get through port 1, which must succeed; returns the data. */
const uint8_t *smp_get(Rig *rig, uint16_t attribute, uint32_t modifier);
uint64_t port_info(Rig *rig, CxField field);
/* Puts a Set of port 1 that changes nothing in the mailbox; returns its data. */
uint8_t *describe_port_info(Rig *rig);
/* Hands the mailbox to MAD_IFC, and returns the reply's status. */
IbMadStatus submit_mad(Rig *rig);
IbMadStatus set_port_info(Rig *rig, CxField field, uint64_t value);

/* Takes port 1 from INIT to active. */
void activate(Rig *rig, uint16_t lid);
/* Two cabled cards whose port 1 is active, as LID_A and LID_B. */
void active_pair(Rig **a, Rig **b, const char *properties);

/* To a QP that does not exist, so it ends in the counter unclaimed_packets. */
IbPacket stray_datagram(uint16_t dlid);
void transmit(Rig *rig, const IbPacket *packet);

/* The same sequence in every run. */
uint32_t random_below(uint32_t bound);
void randomize(void *data, size_t bytes);

#endif
