/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The scripted driver's Ethernet ports, which are always port 1. */
#ifndef ETHERNET_H
#define ETHERNET_H

#include "verbs.h"

enum {
    OP_WRITE_MCG = 0x26, OP_MGID_HASH = 0x27, OP_CONFIG_DEV = 0x3a,
    OP_ACCESS_REG = 0x3b, OP_QUERY_PORT = 0x43, OP_SET_VLAN_FLTR = 0x47,
    OP_SET_MCAST_FLTR = 0x48, OP_DUMP_ETH_STATS = 0x49, OP_SENSE_PORT = 0x4d,
    OP_UPDATE_QP = 0x61, OP_ATTACH = 0x65, OP_DETACH = 0x66,

    SELECT_GENERAL = 0x0, SELECT_RECEIVE_QP = 0x1, SELECT_MACS = 0x2,
    SELECT_VLANS = 0x3, SELECT_GIDS = 0x5, SELECT_CLASSES = 0x8,
    SELECT_SCHEDULER = 0x9, SELECT_TYPED_GIDS = 0xd,

    GENERAL_VALID = CX_BE16(0x02),
    GENERAL_MTU = CX_BE16(0x06),
    VALID_MTU_AND_PAUSES = 7,
    FRAME_MTU = 1522,
    TYPE_EXPERIMENTAL = 0x88b5,
    INBOX = 1 << 20, /* where receives go, in a node's memory */
};

#define STRANGER UINT64_C(0x020000000099)
#define GROUP_MAC UINT64_C(0x01005e010203)

/* One SET_PORT, with what is in the input mailbox. */
CxStatus set_ethernet(Rig *rig, unsigned selector);
void describe_general(Rig *rig);
void describe_mac(Rig *rig, size_t index, uint64_t mac);

/* With an open port that has the node's MAC at index 0. */
Node *ethernet_node(const char *properties, CxSteering steering);
/* Two of them, with a link, and no events left. */
void ethernet_pair(Node **a, Node **b, const char *properties,
                   CxSteering steering);
uint64_t mac_of(const Node *node);

Qp *raw_new(Node *node); /* in RESET */
Qp *raw_ready(Node *node);
/* Under A0 steering, the port's first MAC and all multicast lead to @qpn. */
void describe_receive_qp(Rig *rig, uint32_t qpn);
/* A sender on one card, whose peer on another gets its frames by that. */
Qp *raw_pair(const char *properties);

/* These build at the start of the node's memory, and return the size. */
size_t put_frame(Node *node, EthHeader header, size_t bytes);
/* TCP or UDP over IPv4 from 66.9.149.187:2794, with no checksums. */
size_t put_ip_frame(Node *node, uint64_t mac, uint8_t protocol, size_t bytes);
Wqe raw_wqe(const Qp *qp, size_t bytes);
/* Sends what was built, and returns @to's completion for it, or NULL. */
const uint8_t *carry(Qp *from, size_t bytes, Qp *to);
bool reaches(Qp *from, EthHeader header, Qp *to);

/* A count from DUMP_ETH_STATS. */
uint64_t statistic(Rig *rig, CxField field);

#endif
