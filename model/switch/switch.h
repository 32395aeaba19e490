/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An unmanaged switch.  A subnet manager finds and routes its InfiniBand ports,
 * and those whose far end speaks Ethernet are bridged.
 */
#ifndef CX_SWITCH_H
#define CX_SWITCH_H

#include "mad.h"

enum {
    SWITCH_UNICAST_LIDS = IB_LID_FIRST_MULTICAST,
    SWITCH_MULTICAST_LIDS = 1024,
    SWITCH_NO_PORT = 0xff,
    SWITCH_STATIONS = 4093,

    SWITCH_INFO_LINEAR_TOP = CX_BE16(6),
    SWITCH_INFO_STATE_CHANGED = CX_BYTE_FIELD(11, 2, 2),
};

typedef struct Switch Switch;
typedef uint64_t PortMask; /* bit n is port n */

typedef void SwitchWatchFn(CxCable *cable, int fd, CxFdFn *readable,
                           CxFdFn *writable);

typedef struct SwitchPort {
    Switch *owner;
    unsigned number;
    CxLink link;
    bool retrain;
    PortMask waits_for; /* full outputs that keep this input paused */
    uint8_t sl_to_vl[1 + CX_NODE_MAX_PORTS][IB_SL_TO_VL_BYTES]; /* by input */
} SwitchPort;

typedef struct SwitchStation {
    uint64_t mac;
    unsigned port;
} SwitchStation;

struct Switch {
    CxNode node;
    CxCableOps cable_ops;
    SwitchPort ports[1 + CX_NODE_MAX_PORTS]; /* port 0 is the switch itself */
    bool has_work;
    uint64_t now_ns;

    uint8_t info[IB_ATTRIBUTE_BYTES];
    uint8_t linear[SWITCH_UNICAST_LIDS];
    PortMask multicast[SWITCH_MULTICAST_LIDS];
    SwitchStation stations[SWITCH_STATIONS];

    uint64_t trap_transaction;
    uint64_t trap_due_ns; /* CX_NEVER once repressed */
};

Switch *switch_new(unsigned ports, uint16_t serial, SwitchWatchFn *watch);
void switch_free(Switch *sw);
/* Does the work that is due, and returns the time at which there is more. */
uint64_t switch_run(Switch *sw, uint64_t now_ns);

/* Send the switch's own packet by its DLID, or out of a given port. */
void switch_route(Switch *sw, const IbPacket *packet);
void switch_send(Switch *sw, unsigned port, const IbPacket *packet);

/* Pauses the input, if it has filled the output's queue. */
void switch_hold_back(SwitchPort *in, SwitchPort *out);

/* bridge.c */
bool switch_port_is_ethernet(const SwitchPort *port);
void switch_bridge(SwitchPort *in, const uint8_t *data, size_t bytes);

/* management.c */
void switch_management_init(Switch *sw);
/* A packet for the switch's own LID, or for the permissive one. */
void switch_manage(Switch *sw, unsigned port, const IbPacket *packet);
void switch_link_changed(Switch *sw);
void switch_send_trap(Switch *sw);

#endif
