/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The firmware's traps.  It cannot reach the subnet manager itself: a trap
 * arrives on the port's own QP0 from LID 0, for the host to forward (C55).
 *
 * A port keeps the newest trap of each kind, and sends those once a second,
 * which also limits what a flood of bad keys can cause.
 */
#include <string.h>

#include "fabric.h"

enum { KIND_LOCAL_CHANGE, KIND_BAD_MKEY, KIND_BAD_PKEY, KIND_BAD_QKEY };

enum {
    CHANGE_LID = CX_BE16(12),
    CHANGE_OTHER = CX_BYTE_FIELD(15, 0, 0),
    CHANGE_CAPABILITIES = CX_BE32(16),
    CHANGE_DESCRIPTION = CX_BYTE_FIELD(21, 0, 0),

    MKEY_SLID = CX_BE16(12),
    MKEY_METHOD = CX_BYTE(16),
    MKEY_ATTRIBUTE = CX_BE16(18),
    MKEY_MODIFIER = CX_BE32(20),
    MKEY_KEY = CX_BE64(24),

    KEY_SLID = CX_BE16(12),
    KEY_DLID = CX_BE16(14),
    KEY_KEY = CX_BE32(16),
    KEY_SL = CX_FIELD(20, 31, 28),
    KEY_SOURCE_QP = CX_FIELD(20, 23, 0),
    KEY_DEST_QP = CX_FIELD(24, 23, 0),
    KEY_SGID_OFFSET = 28,
    KEY_DGID_OFFSET = 44,

    SENDS = 3,
};

static void send_traps(CxCard *card, CxTimer *timer)
{
    CxPort *port = CX_CONTAINER_OF(timer, CxPort, trap_timer);

    for (CxTrap *trap = port->traps; trap < port->traps + CX_TRAP_KINDS;
         trap++) {
        if (trap->sends_left) {
            IbPacket packet = ib_mad_packet(trap->mad, 0, cx_port_lid(port, 0));

            trap->sends_left--;
            cx_port_send(port, &packet,
                         CX_PORT_SEND_LOOPBACK | CX_PORT_SEND_VL15);
            card->counters.traps++;
            cx_timer_start(card, timer, send_traps, CX_SECOND);
        }
    }
}

/* Returns the notice, for its details. */
static uint8_t *raise_trap(CxPort *port, unsigned kind, unsigned number)
{
    CxFabric *fabric = port->card->fabric;
    CxTrap *trap = &port->traps[kind];

    cx_mad_build_trap(trap->mad, &fabric->node, &port->link, number,
                      ++fabric->trap_transaction);
    if (cx_port_state(port) != IB_PORT_DOWN &&
        cx_get(port->link.info, IB_PI_SM_LID)) {
        trap->sends_left = SENDS;
        if (!cx_timer_pending(&port->trap_timer)) {
            cx_defer(port->card, &port->trap_timer, send_traps);
        }
    }
    return trap->mad + IB_MAD_DATA_OFFSET;
}

void cx_trap_repress(CxPort *port, const uint8_t *repress)
{
    for (CxTrap *trap = port->traps; trap < port->traps + CX_TRAP_KINDS;
         trap++) {
        if (cx_get64(trap->mad, IB_MAD_TRANSACTION) ==
            cx_get64(repress, IB_MAD_TRANSACTION)) {
            trap->sends_left = 0;
        }
    }
}

void cx_trap_local_change(CxPort *port, bool description)
{
    uint8_t *notice = raise_trap(port, KIND_LOCAL_CHANGE, IB_TRAP_LOCAL_CHANGE);

    cx_put(notice, CHANGE_LID, cx_port_lid(port, 0));
    cx_put(notice, CHANGE_OTHER, description);
    cx_put(notice, CHANGE_CAPABILITIES,
           cx_get(port->link.info, IB_PI_CAPABILITIES));
    cx_put(notice, CHANGE_DESCRIPTION, description);
}

void cx_trap_bad_mkey(CxPort *port, const uint8_t *smp, uint16_t slid)
{
    uint8_t *notice = raise_trap(port, KIND_BAD_MKEY, IB_TRAP_BAD_MKEY);

    cx_put(notice, MKEY_SLID, slid);
    cx_put(notice, MKEY_METHOD, cx_get(smp, IB_MAD_METHOD));
    cx_put(notice, MKEY_ATTRIBUTE, cx_get(smp, IB_MAD_ATTRIBUTE));
    cx_put(notice, MKEY_MODIFIER, cx_get(smp, IB_MAD_MODIFIER));
    cx_put(notice, MKEY_KEY, cx_get64(smp, IB_SMP_MKEY));
}

static void describe_bad_key(uint8_t *notice, const IbPacket *packet,
                             uint32_t key)
{
    cx_put(notice, KEY_SLID, packet->lrh.slid);
    cx_put(notice, KEY_DLID, packet->lrh.dlid);
    cx_put(notice, KEY_KEY, key);
    cx_put(notice, KEY_SL, packet->lrh.sl);
    cx_put(notice, KEY_SOURCE_QP, packet->deth.src_qp);
    cx_put(notice, KEY_DEST_QP, packet->bth.dest_qp);
    memcpy(notice + KEY_SGID_OFFSET, packet->grh.sgid.raw, IB_GID_BYTES);
    memcpy(notice + KEY_DGID_OFFSET, packet->grh.dgid.raw, IB_GID_BYTES);
}

void cx_port_pkey_violation(CxPort *port, const IbPacket *packet)
{
    cx_link_count_violation(&port->link, IB_PI_PKEY_VIOLATIONS);
    describe_bad_key(raise_trap(port, KIND_BAD_PKEY, IB_TRAP_BAD_PKEY), packet,
                     packet->bth.pkey);
}

void cx_port_qkey_violation(CxPort *port, const IbPacket *packet)
{
    cx_link_count_violation(&port->link, IB_PI_QKEY_VIOLATIONS);
    describe_bad_key(raise_trap(port, KIND_BAD_QKEY, IB_TRAP_BAD_QKEY), packet,
                     packet->deth.qkey);
}
