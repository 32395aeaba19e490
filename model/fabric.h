/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files behind port.h share. */
#ifndef CX_FABRIC_H
#define CX_FABRIC_H

#include "eth.h"
#include "mad.h"

enum {
    CX_PORTS = 2,
    CX_TRAP_KINDS = 4,
    CX_LOSS_SCALE = 1000000,
    /* Of a multicast entry or rule.  It also bounds a packet's search. */
    CX_GROUP_COST_BYTES = CX_MAILBOX_BYTES,
};

/* What QUERY_PORT says of a port's type. */
typedef struct CxPortOffer {
    unsigned types;
    CxLinkType suggested;
    bool sense_by_default;
} CxPortOffer;

/* A trap that the subnet manager has not yet repressed. */
typedef struct CxTrap {
    uint8_t mad[IB_MAD_BYTES];
    unsigned sends_left;
} CxTrap;

struct CxPort {
    CxCard *card;
    unsigned number;
    CxLink link; /* has the cable, whatever the type */
    CxEth eth;

    CxPortOffer offer;
    CxLinkType type;
    CxLinkType medium; /* all that its cable carries, if known */
    bool configured; /* by SET_PORT, for InfiniBand */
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
    uint32_t loss; /* in CX_LOSS_SCALE */
    uint64_t trap_transaction;

    struct CxMcg *mcg;
    struct CxFlow *flows;
    struct CxDiag *diag;
} CxFabric;

/* For a command's operand: NULL comes with a violation of @rule. */
CxPort *cx_port_operand(CxCard *card, uint32_t number, const char *rule);

/* For a fault's argument, which is port 1 if @text is NULL. */
CxPort *cx_port_argument(CxCard *card, const char *text, CxError *error);

/* Forgets all that InfiniBand's management set. */
void cx_port_reset_link(CxPort *port);
/* Drops the link, which then trains again if it can. */
void cx_port_interrupt_link(CxPort *port);
void cx_port_raise_change(CxPort *port, bool up);

/* port_type.c */
CxPortOffer cx_port_read_offer(const CxPort *port); /* from its property */
/* May a command treat the port as of this type? */
CxStatus cx_port_check_type(CxPort *port, CxLinkType type);
/* May it open beside the other port? */
CxStatus cx_port_check_sibling(CxPort *port);
void cx_port_choose_type(CxPort *port, CxLinkType type);

/* The capability mask that firmware starts with. */
uint32_t cx_port_default_capabilities(const CxPort *port);

/* A port's cable and link call these, in port_io.c. */
void cx_port_frame_arrived(CxCable *cable, const uint8_t *frame, size_t bytes);
void cx_port_wake(CxCable *cable);
/* The rest of that file, which both types of link share. */
void cx_port_saw_on_cable(CxPort *port, bool sent, const uint8_t *frame,
                          size_t bytes);
void cx_port_maybe_lose(CxPort *port, CxFrame *frame);
void cx_port_loop_back(CxPort *port, CxFrame *frame); /* takes it over */
void cx_port_deliver_to_group(CxPort *port, const IbPacket *packet);

/* Tell the subnet manager of a new capability mask or node description. */
void cx_trap_local_change(CxPort *port, bool description);
void cx_trap_bad_mkey(CxPort *port, const uint8_t *smp, uint16_t slid);
void cx_trap_repress(CxPort *port, const uint8_t *repress);

/* Deliver to the members of the packet's group, by either kind of table. */
void cx_mcg_deliver(CxCard *card, unsigned port, const IbPacket *packet);
void cx_flow_deliver(CxCard *card, unsigned port, const IbPacket *packet);

#endif
