/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Sending from QP0 and QP1.  Software gathers the whole packet, headers first,
 * and the control segment says again how to route it (D35 to D37, D46).
 */
#include "qp.h"
#include "roce.h"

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

static CxSyndrome bad_length(CxQp *qp, const CxSendWqe *wqe)
{
    return cx_qp_bad_wqe(qp, "D36",
                         "the headers do not describe the %u bytes "
                         "gathered, 4 of which are the ICRC's",
                         (unsigned)wqe->sgl.bytes);
}

static CxSyndrome parse(CxQp *qp, const CxSendWqe *wqe, const uint8_t *frame,
                        IbPacket *packet)
{
    IbParseResult result =
        ib_packet_parse(packet, frame, wqe->sgl.bytes + IB_VCRC_BYTES);

    if (result == IB_PARSE_BAD_LENGTH) {
        return bad_length(qp, wqe);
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

static CxSyndrome send_infiniband(CxQp *qp, const CxSendWqe *wqe)
{
    size_t bytes = wqe->sgl.bytes;
    uint8_t frame[IB_MAX_FRAME];
    CxSyndrome syndrome;
    IbPacket packet;

    if (cx_qp_special(qp) == NOT_SPECIAL) {
        return SYNDROME_LOCAL_OPERATION; /* RoCE v2's QP1, on an IB port */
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

static const char *roce_fault(const CxQp *qp, const uint8_t *ctrl,
                              const EthHeader *header)
{
    if (cx_qp_special(qp) == SPECIAL_QP0) {
        return "RoCE has no QP0";
    }
    if (!cx_qpc(qp, QPC_PRIMARY(PATH_KEEP_SOURCE_MAC))) {
        return "its context lacks the flag that keeps the header's source MAC";
    }
    if (cx_wqe_mac(ctrl) != header->destination) {
        return "the control segment does not repeat the destination MAC";
    }
    if (header->source == header->destination && !cx_get(ctrl, CTRL_LOOPBACK)) {
        return "a packet to itself, without the flag for loopback";
    }
    if (header->tag_type &&
        cx_get(ctrl, MLX_PRIORITY) != header->tag >> ETH_PRIORITY_SHIFT) {
        return "the tag's priority is not the control segment's";
    }
    if (cx_get(ctrl, MLX_KEEP_ICRC) || cx_get(ctrl, MLX_NO_ICRC)) {
        return "its flags ask for no ICRC";
    }
    return NULL;
}

static CxSyndrome parse_roce(CxQp *qp, const CxSendWqe *wqe,
                             const uint8_t *frame, IbPacket *packet)
{
    IbParseResult result = roce_packet_parse(packet, frame, wqe->sgl.bytes);
    const IbRoce *roce = &packet->roce;
    const char *fault;

    if (result == IB_PARSE_BAD_LENGTH ||
        (result == IB_PARSE_OK && roce_packet_bytes(packet) != wqe->sgl.bytes)) {
        return bad_length(qp, wqe);
    }
    if (result != IB_PARSE_OK ||
        ib_opcode_service(packet->bth.opcode) != IB_SERVICE_UD) {
        return cx_qp_bad_wqe(qp, "D35", "the headers are not a datagram's");
    }
    if (roce->version != cx_roce_version(qp)) {
        return cx_qp_bad_wqe(qp, "D47", "a header of RoCE v%u, on a QP of v%u",
                             roce->version, cx_roce_version(qp));
    }
    fault = roce_fault(qp, wqe->raw, &roce->header);
    return fault ? cx_qp_bad_wqe(qp, "D46", "%s", fault) : SYNDROME_NONE;
}

static CxSyndrome send_roce(CxQp *qp, const CxSendWqe *wqe)
{
    size_t bytes = wqe->sgl.bytes;
    uint8_t frame[ROCE_MAX_FRAME];
    CxSyndrome syndrome;
    IbPacket packet;

    if (bytes > sizeof(frame)) {
        return SYNDROME_LOCAL_LENGTH;
    }
    syndrome = cx_sgl_gather(qp->card, &qp->user, &wqe->sgl, 0, frame, bytes);
    syndrome = syndrome ? syndrome : parse_roce(qp, wqe, frame, &packet);
    if (!syndrome && (packet.roce.version == 1 || cx_roce_v2_is_set_up(qp))) {
        roce_store_icrc(&packet, frame);
        cx_tolerated(qp->card, "W14");
        cx_raw_transmit(qp, wqe, frame, bytes);
    }
    return syndrome;
}

CxSyndrome cx_mlx_send(CxQp *qp, const CxSendWqe *wqe)
{
    return cx_port_type(cx_qp_port(qp)) == CX_LINK_ETHERNET
               ? send_roce(qp, wqe)
               : send_infiniband(qp, wqe);
}
