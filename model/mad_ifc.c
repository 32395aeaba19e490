/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * MAD_IFC, by which the host hands datagrams to the firmware's agents, and the
 * events that tell the host what a subnet manager changed.
 */
#include <string.h>

#include "fabric.h"

enum {
    SKIP_MKEY_CHECK = 1 << 0,
    HAS_RECEIVE_DETAILS = 1 << 2,
    NETWORK_VIEW = 1 << 3, /* between a driver's own halves under SR-IOV */
    MAD_IFC_IN_BYTES = 2 * IB_MAD_BYTES,

    EVENT_GUIDS = 0x14,
    EVENT_PORT_INFO = 0x15,
    EVENT_PKEYS = 0x16,
    EVENT_SL_TO_VL = 0x17,
    EQE_SM_LID = CX_BE16(0x08),
    EQE_LID = CX_BE16(0x0a),
    EQE_CHANGES = CX_BE32(0x0c),
    EQE_SM_SL = CX_BYTE(0x13),
    EQE_GID_PREFIX = CX_BE64(0x14),
    EQE_BLOCK = CX_BE32(0x08),
    EQE_SL_TO_VL_OFFSET = 0x08,

    DEMUX_CONFIGURE = 0,
    DEMUX_QUERY_RESTRICTIONS = 2,
    DEMUX_BYTES = 0x100,
};

/* False if this card has no event for the attribute. */
static bool describe_change(CxCard *card, const CxMad *mad, uint8_t *eqe)
{
    const CxLink *link = mad->node->links[mad->changed_port];

    switch (mad->attribute) {
    case IB_ATTR_PORT_INFO:
        cx_put(eqe, CX_EQE_SUBTYPE, EVENT_PORT_INFO);
        cx_put(eqe, EQE_SM_LID, cx_get(link->info, IB_PI_SM_LID));
        cx_put(eqe, EQE_LID, cx_get(link->info, IB_PI_LID));
        cx_put(eqe, EQE_CHANGES, mad->changes);
        cx_put(eqe, EQE_SM_SL, cx_get(link->info, IB_PI_SM_SL));
        cx_put(eqe, EQE_GID_PREFIX, cx_get64(link->info, IB_PI_GID_PREFIX));
        return true;
    case IB_ATTR_GUID_INFO:
    case IB_ATTR_PKEY_TABLE:
        cx_put(eqe, CX_EQE_SUBTYPE,
               mad->attribute == IB_ATTR_GUID_INFO ? EVENT_GUIDS : EVENT_PKEYS);
        cx_put(eqe, EQE_BLOCK, mad->modifier & UINT16_MAX);
        cx_put(eqe, EQE_CHANGES, mad->changes);
        return true;
    case IB_ATTR_SL_TO_VL:
        cx_put(eqe, CX_EQE_SUBTYPE, EVENT_SL_TO_VL);
        memcpy(eqe + EQE_SL_TO_VL_OFFSET, link->sl_to_vl, IB_SL_TO_VL_BYTES);
        return card->caps.sl_to_vl_event;
    default:
        return false;
    }
}

static void report_change(CxCard *card, const CxMad *mad)
{
    uint8_t eqe[CX_EQE_BYTES];

    cx_event_init(card, eqe, CX_EVENT_PORT_MANAGEMENT, 0);
    if (mad->changes && card->caps.flags & CX_CAP_PORT_MANAGEMENT_EVENT &&
        describe_change(card, mad, eqe)) {
        cx_put(eqe, CX_EQE_MANAGED_PORT, mad->changed_port);
        cx_event_raise(card, eqe);
    }
}

static CxStatus handle_smp(CxPort *port, CxMad *mad, CxCmd *cmd)
{
    bool repress = cx_get(cmd->in, IB_MAD_METHOD) == IB_METHOD_TRAP_REPRESS;
    CxCard *card = port->card;

    if (cx_get(cmd->in, IB_MAD_ATTRIBUTE) == IB_ATTR_SM_INFO) {
        return cx_refuse(card, CX_MAD_DROPPED, "C55",
                         "SMInfo is for a subnet manager, not for firmware");
    }
    if (!repress && !ib_mad_is_request(cmd->in)) {
        return CX_MAD_DROPPED;
    }
    if (!(cmd->op_mod & SKIP_MKEY_CHECK) &&
        !cx_mad_check_mkey(mad, cmd->in, cx_now(card))) {
        if (cmd->op_mod & HAS_RECEIVE_DETAILS) {
            cx_trap_bad_mkey(port, cmd->in, cmd->in_mod >> 16);
        }
        return CX_MAD_DROPPED;
    }
    if (repress) {
        cx_trap_repress(port, cmd->in);
        memcpy(cmd->out, cmd->in, IB_MAD_BYTES);
    } else {
        cx_mad_answer(mad, cx_subnet_agent, cmd->in, cmd->out);
        report_change(card, mad);
    }
    return CX_OK;
}

static CxStatus mad_ifc(CxCard *card, CxCmd *cmd)
{
    CxPort *port = cx_port_operand(card, cmd->in_mod & UINT16_MAX, "C54");
    CxMad mad = { .node = &card->fabric->node };

    if (!port) {
        return CX_BAD_PARAM;
    }
    if (cmd->op_mod & NETWORK_VIEW) {
        return cx_refuse(card, CX_BAD_OPCODE, "C54",
                         "bit 3 of the opcode modifier is not for the card");
    }
    if (!port->open) {
        cx_tolerated(card, "T10");
    }
    mad.port = port->number;
    if (ib_mad_is_smp(cmd->in)) {
        return handle_smp(port, &mad, cmd);
    }
    if (!ib_mad_is_request(cmd->in)) {
        return CX_MAD_DROPPED;
    }
    cx_mad_answer(&mad, cx_get(cmd->in, IB_MAD_CLASS) == IB_CLASS_PERFORMANCE ?
                  cx_performance_agent : NULL, cmd->in, cmd->out);
    return CX_OK;
}

/* The modelled firmware has no SMP firewall: it keeps no attribute back. */
static CxStatus mad_demux(CxCard *card, CxCmd *cmd)
{
    if (!card->caps.mad_demux) {
        return cx_refuse(card, CX_BAD_OPCODE, "C54",
                         "this card lacks the capability");
    }
    if (cmd->in_mod != IB_CLASS_SUBNET) {
        return cx_refuse(card, CX_BAD_PARAM, "C54",
                         "only the subnet management class is attested");
    }
    if (cmd->op_mod == DEMUX_CONFIGURE) {
        cmd->out_bytes = 0;
    }
    return CX_OK;
}

const CxComponent cx_mad_ifc_component = {
    .commands = (const CxCommand[]){
        { 0x24, "MAD_IFC", mad_ifc, CX_PHASE_OPEN, MAD_IFC_IN_BYTES,
          IB_MAD_BYTES, .op_mods = UINT16_MAX },
        { 0x203, "MAD_DEMUX", mad_demux, CX_PHASE_OPEN, DEMUX_BYTES,
          DEMUX_BYTES,
          CX_OP_MOD(DEMUX_CONFIGURE) | CX_OP_MOD(DEMUX_QUERY_RESTRICTIONS),
          .flags = CX_CMD_IN_OPTIONAL },
        { 0 },
    },
};
