/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files behind port.h share. */
#ifndef CX_FABRIC_H
#define CX_FABRIC_H

#include "card.h"
#include "mad.h"
#include "port.h"

enum {
    CX_PORTS = 2,
    CX_TRAP_KINDS = 4,
    CX_LOSS_SCALE = 1000000,
    /* Of a multicast entry or rule.  It also bounds a packet's search. */
    CX_GROUP_COST_BYTES = CX_MAILBOX_BYTES,
};

typedef enum CxPortType {
    CX_PORT_VPI,  /* InfiniBand or Ethernet, suggesting InfiniBand */
    CX_PORT_AUTO, /* the same, and asking the driver to sense */
    CX_PORT_IB,
} CxPortType;

/* A trap that the subnet manager has not yet repressed. */
typedef struct CxTrap {
    uint8_t mad[IB_MAD_BYTES];
    unsigned sends_left;
} CxTrap;

struct CxPort {
    CxCard *card;
    unsigned number;
    CxLink link;

    bool configured; /* by SET_PORT */
    bool open;       /* between INIT_PORT and CLOSE_PORT */
    bool unplugged;  /* by the link-down fault */
    unsigned senses; /* SENSE_PORT commands so far */
    CxTimer training;

    CxFrameQueue loopback;
    bool sender_waits;
    CxTimer pump;
    FILE *capture;

    CxTrap traps[CX_TRAP_KINDS];
    CxTimer trap_timer;
};

typedef struct CxFabric {
    CxNode node;
    CxPort ports[CX_PORTS];
    CxPortType port_type, next_port_type;
    uint32_t loss; /* in CX_LOSS_SCALE */
    uint64_t trap_transaction;

    struct CxMcg *mcg;
    struct CxFlow *flows;
    struct CxDiag *diag;
} CxFabric;

/* For a command's operand: NULL comes with a violation of @rule. */
CxPort *cx_port_operand(CxCard *card, uint32_t number, const char *rule);

/* The capability mask that firmware starts with. */
uint32_t cx_port_default_capabilities(const CxPort *port);

/* A port's cable and link call these, in port_io.c. */
void cx_port_frame_arrived(CxCable *cable, const uint8_t *frame, size_t bytes);
void cx_port_wake(CxCable *cable);

/* Tell the subnet manager of a new capability mask or node description. */
void cx_trap_local_change(CxPort *port, bool description);
void cx_trap_bad_mkey(CxPort *port, const uint8_t *smp, uint16_t slid);
void cx_trap_repress(CxPort *port, const uint8_t *repress);

/* Deliver to the members of the packet's group, by either kind of table. */
void cx_mcg_deliver(CxCard *card, unsigned port, const IbPacket *packet);
void cx_flow_deliver(CxCard *card, unsigned port, const IbPacket *packet);

#endif
