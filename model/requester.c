/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The sending half of a QP, on every transport.  A WQE starts by taking its
 * PSNs, is sent a packet at a time, and completes when they are all
 * acknowledged; without acknowledgements, when they are all sent.  A WQE that
 * cannot be sent stops the queue, and fails once it is the oldest.
 */
#include "qp.h"

enum {
    WINDOW_PACKETS = 1024,
    MAX_LOG_ACK_INTERVAL = 5,
};

/* How a send or a write is cut into packets. */
typedef struct Operations {
    IbOperation first, middle, last, only;
} Operations;

static const Operations operations[] = {
    [WQE_SEND] = { IB_OP_SEND_FIRST, IB_OP_SEND_MIDDLE, IB_OP_SEND_LAST,
                   IB_OP_SEND_ONLY },
    [WQE_SEND_IMMEDIATE] = { IB_OP_SEND_FIRST, IB_OP_SEND_MIDDLE,
                             IB_OP_SEND_LAST_IMM, IB_OP_SEND_ONLY_IMM },
    [WQE_SEND_INVALIDATE] = { IB_OP_SEND_FIRST, IB_OP_SEND_MIDDLE,
                              IB_OP_SEND_LAST_INVALIDATE,
                              IB_OP_SEND_ONLY_INVALIDATE },
    [WQE_WRITE] = { IB_OP_WRITE_FIRST, IB_OP_WRITE_MIDDLE, IB_OP_WRITE_LAST,
                    IB_OP_WRITE_ONLY },
    [WQE_WRITE_IMMEDIATE] = { IB_OP_WRITE_FIRST, IB_OP_WRITE_MIDDLE,
                              IB_OP_WRITE_LAST_IMM, IB_OP_WRITE_ONLY_IMM },
    [WQE_READ] = { .only = IB_OP_READ_REQUEST },
    [WQE_COMPARE_SWAP] = { .only = IB_OP_COMPARE_SWAP },
    [WQE_FETCH_ADD] = { .only = IB_OP_FETCH_ADD },
    [WQE_MASKED_COMPARE_SWAP] = { .only = IB_OP_MASKED_COMPARE_SWAP },
    [WQE_MASKED_FETCH_ADD] = { .only = IB_OP_MASKED_FETCH_ADD },
};

void cx_requester_start(CxQp *qp, uint32_t psn)
{
    qp->requester = (CxRequester){
        .unacked_psn = psn,
        .send_psn = psn,
        .unsent_psn = psn,
        .unassigned_psn = psn,
    };
}

void cx_requester_stop(CxQp *qp)
{
    cx_timer_stop(qp->card, &qp->requester.timer);
    qp->requester.current = NULL;
}

void cx_requester_fail(CxQp *qp, CxSyndrome syndrome)
{
    STAILQ_FIRST(&qp->sq.wqes)->syndrome = syndrome;
    if (cx_qp_is_reliable(qp)) {
        cx_qp_fail(qp);
    } else {
        qp->state = QP_SQ_ERROR;
        qp->moved_by_card = true;
        cx_requester_stop(qp);
        cx_qp_wake(qp);
    }
    cx_sq_complete(qp);
}

/* The first started WQE from @wqe on that has packets, or stops the queue. */
static CxSendWqe *first_to_send(const CxQp *qp, CxSendWqe *wqe)
{
    for (; wqe != qp->sq.unstarted; wqe = STAILQ_NEXT(wqe, link)) {
        if (wqe->packets || wqe->syndrome) {
            return wqe;
        }
    }
    return NULL;
}

/* False if the oldest WQE is not finished. */
static bool retire_oldest(CxQp *qp)
{
    CxRequester *requester = &qp->requester;
    CxSendWqe *wqe = STAILQ_FIRST(&qp->sq.wqes);

    if (wqe == qp->sq.unstarted) {
        return false;
    }
    if (wqe->syndrome) {
        cx_requester_fail(qp, wqe->syndrome);
        return false;
    }
    if (cx_psn_distance(wqe->first_psn, requester->unacked_psn) <
        wqe->packets) {
        return false;
    }
    if (requester->current == wqe) {
        requester->current = first_to_send(qp, STAILQ_NEXT(wqe, link));
    }
    requester->reads -= cx_wqe_fetches(wqe);
    cx_sq_complete(qp);
    return true;
}

void cx_requester_advance(CxQp *qp, uint32_t psn)
{
    CxRequester *requester = &qp->requester;

    requester->unacked_psn = psn;
    if (cx_psn_before(requester->send_psn, psn)) {
        requester->send_psn = psn;
    }
    while (cx_qp_is_sending(qp) && retire_oldest(qp)) {
        /* in order, as far as the PSN reaches */
    }
    if (qp->state == QP_SQ_DRAINING &&
        STAILQ_FIRST(&qp->sq.wqes) == qp->sq.unstarted) {
        qp->state = QP_SQ_DRAINED;
        if (qp->drained_event_due) {
            cx_qp_raise(qp, CX_EVENT_SQ_DRAINED);
        }
    }
}

void cx_requester_rewind(CxQp *qp)
{
    qp->requester.send_psn = qp->requester.unacked_psn;
    qp->requester.current = first_to_send(qp, STAILQ_FIRST(&qp->sq.wqes));
    cx_qp_wake(qp);
}

static bool must_wait(const CxQp *qp, const CxSendWqe *wqe)
{
    unsigned reads = qp->requester.reads;

    if (qp->transport == TRANSPORT_MLX) {
        return false;
    }
    return (cx_get(wqe->raw, CTRL_STRONG_ORDER) &&
            wqe != STAILQ_FIRST(&qp->sq.wqes)) ||
           (cx_get(wqe->raw, CTRL_FENCE) && reads) ||
           (cx_wqe_fetches(wqe) &&
            reads >= CX_BIT(cx_qpc(qp, QPC_LOG_INITIATOR_DEPTH)));
}

static uint32_t packets_of(const CxQp *qp, const CxSendWqe *wqe)
{
    if (wqe->syndrome || wqe->kind == WORK_LOCAL) {
        return 0;
    }
    return cx_qp_is_connected(qp)
               ? cx_packet_count(wqe->sgl.bytes, cx_qp_mtu(qp))
               : cx_segments_count(wqe);
}

static bool start_next(CxQp *qp)
{
    CxRequester *requester = &qp->requester;
    CxSendWqe *wqe = qp->state == QP_RTS ? cx_sq_peek(qp) : NULL;

    if (!wqe || must_wait(qp, wqe)) {
        return false;
    }
    if (!wqe->syndrome && wqe->kind == WORK_LOCAL) {
        wqe->syndrome = cx_send_wqe_run_local(qp, wqe);
    }
    wqe->first_psn = requester->unassigned_psn;
    wqe->packets = packets_of(qp, wqe);
    requester->unassigned_psn = cx_psn_add(wqe->first_psn, wqe->packets);
    requester->reads += cx_wqe_fetches(wqe);
    qp->sq.unstarted = STAILQ_NEXT(wqe, link);
    requester->current = first_to_send(qp, wqe);
    cx_requester_advance(qp, requester->unacked_psn);
    return true;
}

static void put_atomic(const CxSendWqe *wqe, IbPacket *packet)
{
    packet->atomic.va = cx_get64(wqe->raw, REMOTE_ADDRESS);
    packet->atomic.rkey = cx_get(wqe->raw, REMOTE_KEY);
    packet->atomic.swap_add = cx_get64(wqe->raw, ATOMIC_SWAP_ADD);
    if (wqe->opcode == WQE_MASKED_FETCH_ADD) {
        packet->atomic.swap_add_mask = cx_get64(wqe->raw, ATOMIC_COMPARE);
    } else {
        packet->atomic.compare = cx_get64(wqe->raw, ATOMIC_COMPARE);
    }
    if (wqe->opcode == WQE_MASKED_COMPARE_SWAP) {
        packet->atomic.swap_add_mask = cx_get64(wqe->raw, ATOMIC_SWAP_MASK);
        packet->atomic.compare_mask = cx_get64(wqe->raw, ATOMIC_COMPARE_MASK);
    }
}

/* The headers of the request that starts at byte @offset of the message. */
static IbPacket request_headers(const CxSendWqe *wqe, uint64_t offset)
{
    IbPacket packet = {
        .xrc_srq = cx_get(wqe->raw, CTRL_XRC_SRQN),
        .immediate = cx_get(wqe->raw, CTRL_IMMEDIATE),
        .invalidate_rkey = cx_get(wqe->raw, CTRL_IMMEDIATE),
    };

    if (wqe->kind == WORK_ATOMIC) {
        put_atomic(wqe, &packet);
    } else if (wqe->kind != WORK_SEND) {
        packet.reth.va = cx_get64(wqe->raw, REMOTE_ADDRESS) + offset;
        packet.reth.rkey = cx_get(wqe->raw, REMOTE_KEY);
        packet.reth.length = wqe->sgl.bytes - offset;
    }
    return packet;
}

static bool wants_ack(const CxQp *qp, uint32_t psn, bool last)
{
    unsigned log_interval =
        cx_min(cx_qpc(qp, QPC_LOG_ACK_INTERVAL), MAX_LOG_ACK_INTERVAL);

    return cx_qp_is_reliable(qp) && (last || psn % CX_BIT(log_interval) == 0);
}

static CxSyndrome send_request(CxQp *qp, const CxSendWqe *wqe, uint32_t number)
{
    const Operations *operation = &operations[wqe->opcode];
    uint64_t offset = (uint64_t)number * cx_qp_mtu(qp);
    bool first = !number || cx_wqe_fetches(wqe);
    bool last = number == wqe->packets - 1 || cx_wqe_fetches(wqe);
    IbPacket packet = request_headers(wqe, offset);
    uint8_t payload[IB_MAX_PAYLOAD];

    if (!cx_wqe_fetches(wqe)) {
        CxSyndrome syndrome;

        packet.payload = payload;
        packet.payload_bytes = cx_min(wqe->sgl.bytes - offset, cx_qp_mtu(qp));
        syndrome = cx_sgl_gather(qp->card, &qp->user, &wqe->sgl, offset,
                                 payload, packet.payload_bytes);
        if (syndrome) {
            return syndrome;
        }
        packet.bth.solicited = last && wqe->opcode != WQE_WRITE &&
                               cx_get(wqe->raw, CTRL_SOLICITED);
    }
    packet.bth.psn = cx_psn_add(wqe->first_psn, number);
    packet.bth.ack_request = wants_ack(qp, packet.bth.psn, last);
    if (first) {
        cx_path_send(qp, &packet, last ? operation->only : operation->first);
    } else {
        cx_path_send(qp, &packet, last ? operation->last : operation->middle);
    }
    return SYNDROME_NONE;
}

static CxSyndrome send_packet(CxQp *qp, const CxSendWqe *wqe, uint32_t number)
{
    switch (qp->transport) {
    case TRANSPORT_UD:
        return cx_datagram_send(qp, wqe, number);
    case TRANSPORT_MLX:
        return cx_qp_is_raw(qp) ? cx_raw_send(qp, wqe, number)
                                : cx_mlx_send(qp, wqe);
    default:
        return send_request(qp, wqe, number);
    }
}

/* A read's one request stands for all the PSNs of its response. */
static void note_sent(CxQp *qp, CxSendWqe *wqe, uint32_t number)
{
    CxRequester *requester = &qp->requester;
    uint32_t sent = cx_wqe_fetches(wqe) ? wqe->packets : number + 1;

    if (requester->send_psn != requester->unsent_psn) {
        qp->card->counters.retransmissions++;
    }
    requester->send_psn = cx_psn_add(wqe->first_psn, sent);
    if (cx_psn_before(requester->unsent_psn, requester->send_psn)) {
        requester->unsent_psn = requester->send_psn;
    }
    if (sent == wqe->packets) {
        requester->current = first_to_send(qp, STAILQ_NEXT(wqe, link));
    }
    if (!cx_qp_is_reliable(qp)) {
        cx_requester_advance(qp, requester->send_psn);
    }
}

/* Starts one WQE or sends one packet.  False if the queue has to wait. */
static bool step(CxQp *qp)
{
    CxRequester *requester = &qp->requester;
    CxSendWqe *wqe = requester->current;
    uint32_t number;

    if (!cx_qp_is_sending(qp) || requester->rnr_wait || qp->sq.stalled ||
        cx_psn_distance(requester->unacked_psn, requester->send_psn) >=
            WINDOW_PACKETS) {
        return false;
    }
    if (!wqe) {
        return start_next(qp);
    }
    if (wqe->syndrome || !cx_qp_may_transmit(qp)) {
        return false;
    }
    number = cx_psn_distance(wqe->first_psn, requester->send_psn);
    wqe->syndrome = send_packet(qp, wqe, number);
    if (wqe->syndrome) {
        cx_requester_advance(qp, requester->unacked_psn);
        return false;
    }
    note_sent(qp, wqe, number);
    return true;
}

void cx_requester_work(CxQp *qp)
{
    unsigned budget = QP_WORK_BUDGET;

    while (budget && step(qp)) {
        budget--;
    }
    if (!budget) {
        cx_qp_wake(qp);
    }
    cx_retry_watch(qp);
}
