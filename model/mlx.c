/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Sending from QP0 and QP1.  Software gathers the whole packet, headers first,
 * and the control segment says again how to route it (D35 to D37).
 */
#include "qp.h"

static CxSyndrome check_routing(CxQp *qp, const uint8_t *ctrl,
                                const IbPacket *packet)
{
    bool qp0 = cx_qp_special(qp) == SPECIAL_QP0;
    bool permissive = packet->lrh.slid == IB_LID_PERMISSIVE;
    const char *fault = NULL;

    if (cx_get(ctrl, MLX_VL15) != qp0) {
        fault = "the VL15 flag must be set on QP0, and only there";
    } else if ((packet->lrh.vl == IB_VL_MANAGEMENT) != qp0) {
        fault = "the header's VL disagrees with the VL15 flag";
    } else if (cx_get(ctrl, MLX_SL) != packet->lrh.sl) {
        fault = "the header's SL is not the control segment's";
    } else if (permissive && !cx_get(ctrl, MLX_KEEP_SLID)) {
        fault = "a permissive source LID, without the flag that keeps it";
    } else if (qp0 && packet->has_grh) {
        fault = "a GRH on QP0";
    } else if (!qp0 && (permissive || packet->lrh.dlid == IB_LID_PERMISSIVE)) {
        fault = "a permissive LID on QP1";
    }
    return fault ? cx_qp_bad_wqe(qp, "D37", "%s", fault) : SYNDROME_NONE;
}

static CxSyndrome parse(CxQp *qp, const CxSendWqe *wqe, const uint8_t *frame,
                        IbPacket *packet)
{
    IbParseResult result =
        ib_packet_parse(packet, frame, wqe->sgl.bytes + IB_VCRC_BYTES);

    if (result == IB_PARSE_BAD_LENGTH) {
        return cx_qp_bad_wqe(qp, "D36",
                             "the headers do not describe the %u bytes "
                             "gathered, 4 of which are the ICRC's",
                             (unsigned)wqe->sgl.bytes);
    }
    if (result != IB_PARSE_OK ||
        ib_opcode_service(packet->bth.opcode) != IB_SERVICE_UD) {
        return cx_qp_bad_wqe(qp, "D35", "the headers are not a datagram's");
    }
    if (cx_get(wqe->raw, MLX_DLID) != packet->lrh.dlid) {
        return cx_qp_bad_wqe(qp, "D35",
                             "LID %#x in the control segment, %#x in the LRH",
                             cx_get(wqe->raw, MLX_DLID), packet->lrh.dlid);
    }
    return check_routing(qp, wqe->raw, packet);
}

static unsigned port_flags(const uint8_t *ctrl)
{
    return (cx_get(ctrl, MLX_VL15) ? CX_PORT_SEND_VL15 : 0) |
           (cx_get(ctrl, CTRL_LOOPBACK) ? CX_PORT_SEND_LOOPBACK : 0);
}

CxSyndrome cx_mlx_send(CxQp *qp, const CxSendWqe *wqe)
{
    size_t bytes = wqe->sgl.bytes;
    uint8_t frame[IB_MAX_FRAME];
    CxSyndrome syndrome;
    IbPacket packet;

    if (cx_qp_special(qp) == NOT_SPECIAL) {
        return SYNDROME_LOCAL_OPERATION; /* raw Ethernet, on an IB port */
    }
    if (bytes + IB_VCRC_BYTES > sizeof(frame)) {
        return SYNDROME_LOCAL_LENGTH;
    }
    syndrome = cx_sgl_gather(qp->card, &qp->user, &wqe->sgl, 0, frame, bytes);
    syndrome = syndrome ? syndrome : parse(qp, wqe, frame, &packet);
    if (syndrome) {
        return syndrome;
    }
    if (cx_get(wqe->raw, MLX_KEEP_ICRC) &&
        !ib_frame_icrc_ok(frame, bytes + IB_VCRC_BYTES)) {
        return SYNDROME_NONE; /* sent as it is, it would reach nobody */
    }
    if (!cx_get(wqe->raw, MLX_KEEP_SLID)) {
        packet.lrh.slid = cx_port_lid(cx_qp_port(qp), packet.lrh.slid);
    }
    cx_qp_transmit(qp, &packet, port_flags(wqe->raw));
    return SYNDROME_NONE;
}
