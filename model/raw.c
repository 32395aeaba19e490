/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Raw Ethernet QPs: frames from send WQEs, and into receives (D48, D49). */
#include <string.h>

#include "offload.h"
#include "qp.h"
#include "queues.h"

enum {
    RAW_TAG = CX_BE16(0x04),
    RAW_INSERT_SERVICE_TAG = CX_FLAG(0x04, 15),
    RAW_INSERT_TAG = CX_FLAG(0x04, 14),
    LEAST_SEND_BYTES = 17,
};

CxSyndrome cx_raw_check(CxQp *qp, const CxSendWqe *wqe)
{
    const uint8_t *raw = wqe->raw;

    /* The provider always sets it, so no application is to blame. */
    if (!cx_get(raw, MLX_NO_ICRC)) {
        cx_violation(qp->card, "D48", "QP %#x: a frame that asks for an ICRC, "
                     "which would replace its last 4 bytes", qp->qpn);
        return SYNDROME_LOCAL_OPERATION;
    }
    if (wqe->lso.header_bytes + wqe->sgl.bytes < LEAST_SEND_BYTES) {
        return cx_qp_bad_wqe(qp, "D48", "a frame of %u bytes, not at least 17",
                             (unsigned)wqe->sgl.bytes);
    }
    if (wqe->opcode == WQE_LSO &&
        (!cx_get(raw, CTRL_IP_CHECKSUM) || !cx_get(raw, CTRL_L4_CHECKSUM))) {
        return cx_qp_bad_wqe(qp, "D48", "LSO without both checksum flags");
    }
    return cx_segments_check(wqe, FRAMING_ETHERNET,
                             CX_CABLE_MAX_FRAME - ETH_TAG_BYTES);
}

void cx_raw_transmit(CxQp *qp, const CxSendWqe *wqe, const uint8_t *frame,
                     size_t bytes)
{
    uint8_t counter = cx_qpc(qp, QPC_PRIMARY(PATH_COUNTER));

    cx_if_counter_add(qp->card, counter, true, bytes);
    cx_port_send_frame(cx_qp_port(qp), frame, bytes, (CxFrameRoute){
        .destination = cx_wqe_mac(wqe->raw),
        .force_loopback = cx_get(wqe->raw, CTRL_LOOPBACK),
        .counter = counter,
    });
}

static uint16_t tag_to_insert(const uint8_t *ctrl)
{
    return cx_get(ctrl, RAW_INSERT_TAG)           ? ETH_TYPE_VLAN
           : cx_get(ctrl, RAW_INSERT_SERVICE_TAG) ? ETH_TYPE_SERVICE_VLAN
                                                  : 0;
}

CxSyndrome cx_raw_send(CxQp *qp, const CxSendWqe *wqe, uint32_t number)
{
    uint8_t room[CX_CABLE_MAX_FRAME], *frame = room + ETH_TAG_BYTES;
    uint16_t tag_type = tag_to_insert(wqe->raw);
    CxSyndrome syndrome;
    size_t bytes;

    if (!(cx_port_offered_types(cx_qp_port(qp)) & CX_LINK_ETHERNET)) {
        return SYNDROME_LOCAL_OPERATION;
    }
    syndrome = cx_segments_gather(qp, wqe, FRAMING_ETHERNET, number, frame,
                                  &bytes);
    if (syndrome) {
        return syndrome;
    }
    if (tag_type) {
        frame = memmove(room, frame, ETH_TYPE_OFFSET);
        cx_store_be(frame + ETH_TYPE_OFFSET, 2, tag_type);
        cx_store_be(frame + ETH_HEADER_BYTES, 2, cx_get(wqe->raw, RAW_TAG));
        bytes += ETH_TAG_BYTES;
    }
    cx_raw_transmit(qp, wqe, frame, bytes);
    return SYNDROME_NONE;
}

/* Copies what the host is to see of the frame, and returns its size. */
static size_t prepare(const CxQp *qp, const EthFrame *frame, uint8_t *data)
{
    size_t bytes = frame->bytes + (cx_qpc(qp, QPC_KEEP_FCS) ? ETH_FCS_BYTES : 0);
    size_t gap = frame->header.tag_type && !cx_qpc(qp, QPC_KEEP_VLAN)
                     ? ETH_TAG_BYTES : 0;

    memcpy(data, frame->data, ETH_TYPE_OFFSET);
    memcpy(data + ETH_TYPE_OFFSET, frame->data + ETH_TYPE_OFFSET + gap,
           bytes - ETH_TYPE_OFFSET - gap);
    return bytes - gap;
}

static void complete(CxQp *qp, const EthFrame *frame, size_t bytes,
                     uint32_t hash)
{
    uint8_t cqe[CQE_BYTES];

    cx_rq_cqe_init(qp, cqe, bytes);
    cx_put(cqe, CQE_HASH, hash);
    cx_cqe_put_tag(cqe, &frame->header);
    cx_offload_judge(FRAMING_ETHERNET, frame->data, frame->bytes, cqe);
    cx_put(cqe, CQE_BAD_FCS, frame->bad_fcs);
    cx_rq_complete(qp, cqe, false);
}

/* A frame that is too long leaves its receive for the next. */
static void receive(CxQp *qp, const EthFrame *frame, uint32_t hash)
{
    uint8_t data[CX_CABLE_MAX_FRAME];
    size_t bytes = prepare(qp, frame, data);
    CxSyndrome syndrome;

    if (!cx_rq_take(qp, qp->srq)) {
        cx_eth_count_drop(cx_qp_port(qp), ETH_DROP_NO_RECEIVE);
        return;
    }
    syndrome = cx_rq_scatter(qp, 0, data, bytes, true);
    if (syndrome == SYNDROME_LOCAL_LENGTH) {
        cx_eth_count_drop(cx_qp_port(qp), ETH_DROP_SHORT_RECEIVE);
        return;
    }
    syndrome = syndrome ? syndrome : cx_rq_check_rest(qp, bytes);
    if (syndrome) {
        cx_qp_fail(qp);
        cx_rq_complete_in_error(qp, syndrome);
        return;
    }
    cx_if_counter_add(qp->card, cx_qpc(qp, QPC_PRIMARY(PATH_COUNTER)), false,
                      frame->bytes);
    complete(qp, frame, bytes, hash);
}

static CxQp *ready_qp(CxCard *card, unsigned port, uint32_t qpn)
{
    CxQp *qp = cx_qp_find(card, qpn);

    return qp && cx_qp_is_raw(qp) && qp->state != QP_ERROR &&
                   cx_qp_port_number(qp) == port
               ? qp : NULL;
}

/* A QP can refuse the multicast of those that share its counters. */
static bool is_own_echo(const CxQp *qp, const EthFrame *frame)
{
    const uint8_t *path = qp->context + QPC_PRIMARY_PATH;

    return frame->looped_back && eth_is_group(frame->header.destination) &&
           cx_get(path, PATH_REFUSES_ECHO) &&
           cx_get(path, PATH_ECHO_BY_COUNTER) &&
           cx_get(path, PATH_COUNTER) == frame->counter;
}

void cx_queues_receive_frame(CxCard *card, unsigned port, uint32_t qpn,
                             const EthFrame *frame)
{
    CxQp *qp = ready_qp(card, port, qpn);
    uint32_t hash = 0;

    cx_budget_work(1);
    card->counters.steered_frames++;
    if (qp && cx_qpc(qp, QPC_RSS)) {
        qp = ready_qp(card, port, cx_rss_select(&qp->rss, frame, &hash));
    }
    if (!qp) {
        card->counters.unclaimed_packets++;
    } else if (!is_own_echo(qp, frame)) {
        receive(qp, frame, hash);
    }
}
