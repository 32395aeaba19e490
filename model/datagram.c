/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Datagrams: sending from UD QPs, and receiving on those, QP0 and QP1. */
#include <string.h>

#include "offload.h"
#include "qp.h"

enum { MAD_BYTES = 256 };

/* D33.  An application can name another PD's or another port's address. */
static CxSyndrome check_vector(CxQp *qp, const uint8_t *raw)
{
    const uint8_t *vector = raw + DATAGRAM_VECTOR;

    if (cx_get(raw, DATAGRAM_PD) != qp->user.pd ||
        (qp->card->hca.check_ud_port &&
         cx_get(raw, DATAGRAM_PORT) != cx_qp_port_number(qp)) ||
        !cx_path_has_valid_gid(cx_qp_port(qp), vector)) {
        return SYNDROME_LOCAL_OPERATION;
    }
    /* The stock provider passes on rates that are newer than the card. */
    if (cx_qp_is_privileged(qp) && !cx_path_has_valid_rate(vector)) {
        return cx_qp_bad_wqe(qp, "D33", "static rate %u",
                             cx_get(vector, PATH_RATE));
    }
    return SYNDROME_NONE;
}

CxSyndrome cx_datagram_check(CxQp *qp, const CxSendWqe *wqe)
{
    uint32_t mtu =
        cx_min(cx_qp_mtu(qp), ib_mtu_bytes(cx_port_mtu_cap(cx_qp_port(qp))));
    CxSyndrome syndrome = cx_segments_check(wqe, FRAMING_IPOIB, mtu);

    return syndrome ? syndrome : check_vector(qp, wqe->raw);
}

/* False if the packet cannot be sent, which its completion does not show. */
static bool address(CxQp *qp, const uint8_t *raw, IbPacket *packet)
{
    packet->bth.migrated = true;
    packet->bth.pkey = cx_qp_pkey(qp);
    packet->bth.dest_qp = cx_get(raw, DATAGRAM_QPN);
    packet->deth.src_qp = qp->qpn;
    packet->deth.qkey = cx_get(raw, DATAGRAM_USE_OWN_QKEY)
                            ? cx_qpc(qp, QPC_QKEY)
                            : cx_get(raw, DATAGRAM_QKEY);
    if (cx_path_is_ethernet(qp->context + QPC_PRIMARY_PATH)) {
        return cx_roce_route_datagram(qp, raw, packet);
    }
    cx_path_route(cx_qp_port(qp), raw + DATAGRAM_VECTOR, packet);
    packet->lrh.sl = cx_get(raw, DATAGRAM_SL);
    return true;
}

CxSyndrome cx_datagram_send(CxQp *qp, const CxSendWqe *wqe, uint32_t number)
{
    uint8_t payload[IB_MAX_PAYLOAD];
    size_t bytes;
    CxSyndrome syndrome =
        cx_segments_gather(qp, wqe, FRAMING_IPOIB, number, payload, &bytes);
    IbPacket packet = {
        .bth.opcode = IB_SERVICE_UD,
        .bth.solicited = cx_get(wqe->raw, CTRL_SOLICITED),
        .bth.psn = cx_psn_add(wqe->first_psn, number),
        .immediate = cx_get(wqe->raw, CTRL_IMMEDIATE),
        .payload = payload,
        .payload_bytes = bytes,
    };
    bool loopback = cx_get(wqe->raw, DATAGRAM_LOOPBACK) ||
                    cx_get(wqe->raw, CTRL_LOOPBACK);

    packet.bth.opcode |= wqe->opcode == WQE_SEND_IMMEDIATE ? IB_OP_SEND_ONLY_IMM
                                                           : IB_OP_SEND_ONLY;
    if (!syndrome && address(qp, wqe->raw, &packet)) {
        cx_qp_transmit(qp, &packet, loopback ? CX_PORT_SEND_LOOPBACK : 0);
    }
    return syndrome;
}

static bool admits(CxQp *qp, const IbPacket *packet)
{
    CxSpecial special = cx_qp_special(qp);

    if (special != SPECIAL_QP0 && packet->deth.qkey != cx_qpc(qp, QPC_QKEY)) {
        cx_port_qkey_violation(cx_qp_port(qp), packet);
        return false;
    }
    /* No peer may put a management QP in error. */
    return packet->payload_bytes <=
           (special == NOT_SPECIAL ? cx_qp_mtu(qp) : MAD_BYTES);
}

/* D34, D47: the room for a GRH is spent, and ends with what came of one. */
static CxSyndrome scatter(CxQp *qp, const IbPacket *packet)
{
    uint8_t message[IB_GRH_BYTES + IB_MAX_PAYLOAD];
    size_t bytes = IB_GRH_BYTES + packet->payload_bytes;
    size_t unused = !packet->has_grh    ? IB_GRH_BYTES
                    : packet->roce.ipv4 ? IB_GRH_BYTES - IPV4_BYTES
                                        : 0;
    CxSyndrome syndrome;

    cx_junk(qp->card, message, unused);
    if (packet->has_grh) {
        memcpy(message + unused, packet->raw_grh, IB_GRH_BYTES - unused);
    }
    memcpy(message + IB_GRH_BYTES, packet->payload, packet->payload_bytes);
    syndrome = cx_rq_scatter(qp, 0, message, bytes, true);
    return syndrome ? syndrome : cx_rq_check_rest(qp, bytes);
}

static void complete(CxQp *qp, const IbPacket *packet)
{
    const CxPort *port = cx_qp_port(qp);
    uint8_t cqe[CQE_BYTES];

    cx_rq_cqe_init(qp, cqe, IB_GRH_BYTES + packet->payload_bytes);
    cx_cqe_put_operation(cqe, packet);
    cx_put(cqe, CQE_HAS_GRH, packet->has_grh);
    cx_put(cqe, CQE_PATH_BITS, cx_port_path_bits(port, packet->lrh.dlid));
    cx_put(cqe, CQE_SOURCE_QPN, packet->deth.src_qp);
    if (packet->roce.version) {
        cx_cqe_put_tag(cqe, &packet->roce.header);
        cx_put(cqe, CQE_SOURCE_MAC, packet->roce.header.source);
    } else {
        cx_put(cqe, CQE_SL, packet->lrh.sl);
        cx_put(cqe, CQE_SLID, packet->lrh.slid);
    }

    if (cx_qp_special(qp) == SPECIAL_QP1) { /* D38 */
        cx_put(cqe, CQE_OPCODE, CQE_OP_SEND_IMMEDIATE);
        cx_put(cqe, CQE_IMMEDIATE, cx_port_match_pkey(port, packet->bth.pkey));
    } else if (cx_qp_special(qp) == SPECIAL_QP0) {
        cx_put(cqe, CQE_IMMEDIATE, 0); /* drivers reply with this P_Key index */
    } else if (qp->card->hca.ipoib_checksum && !packet->roce.version) {
        cx_offload_judge(FRAMING_IPOIB, packet->payload, packet->payload_bytes,
                         cqe);
    }
    cx_rq_complete(qp, cqe, packet->bth.solicited);
}

void cx_datagram_receive(CxQp *qp, const IbPacket *packet)
{
    CxSyndrome syndrome;

    if (!admits(qp, packet)) {
        qp->card->counters.unclaimed_packets++;
        return;
    }
    if (!cx_rq_take(qp, qp->srq)) {
        cx_diag_count(qp->card, cx_qp_port_number(qp), CX_DIAG_UD_DROPPED);
        qp->card->counters.datagrams_dropped++;
        return;
    }
    syndrome = scatter(qp, packet);
    if (syndrome) {
        cx_qp_fail(qp);
        cx_rq_complete_in_error(qp, syndrome);
    } else {
        complete(qp, packet);
    }
}
