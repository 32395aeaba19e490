/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What makes a requester reliable: acknowledgements, read and atomic responses,
 * and going back to the oldest unacknowledged packet when they do not come.
 */
#include "qp.h"

enum {
    ACK_TIMEOUT_UNIT_NS = 4096,
    /* A ConnectX-2 waits twice the nominal time, and never less than this. */
    LEAST_ACK_TIMEOUT = 16,
    RNR_RETRY_FOREVER = 7,
    LEAST_RNR_WAIT_US = 160,
};

/* The RNR timer's encoding: 10, 20, 30, 40, 60, 80, 120 us...; 0 is longest. */
static uint64_t rnr_wait_ns(unsigned code)
{
    unsigned step = code ? code : 32;
    uint64_t us = (step % 2 ? 15 : 10) * CX_BIT(step / 2);

    return cx_max(us, LEAST_RNR_WAIT_US) * CX_US;
}

static bool is_outstanding(const CxRequester *requester, uint32_t psn)
{
    return cx_psn_distance(requester->unacked_psn, psn) <
           cx_psn_distance(requester->unacked_psn, requester->unsent_psn);
}

static void retry(CxQp *qp)
{
    CxRequester *requester = &qp->requester;

    cx_timer_stop(qp->card, &requester->timer);
    if (requester->retries < cx_qpc(qp, QPC_RETRIES)) {
        requester->retries++;
    } else if (cx_qpc(qp, QPC_MIGRATION) == MIGRATION_ARMED &&
               cx_path_migrate(qp)) {
        requester->retries = 0;
    } else {
        cx_requester_fail(qp, SYNDROME_RETRIES);
        return;
    }
    requester->retrying = true;
    cx_requester_rewind(qp);
}

static void time_out(CxCard *card, CxTimer *timer)
{
    CxQp *qp = CX_CONTAINER_OF(timer, CxQp, requester.timer);

    if (qp->blocked && qp->requester.current) {
        cx_retry_watch(qp); /* the peer may be waiting for our own port */
        return;
    }
    card->counters.ack_timeouts++;
    cx_diag_count(card, cx_qp_port_number(qp), CX_DIAG_ACK_TIMEOUT);
    retry(qp);
}

void cx_retry_watch(CxQp *qp)
{
    CxRequester *requester = &qp->requester;
    unsigned timeout = cx_qpc(qp, QPC_PRIMARY(PATH_ACK_TIMEOUT));

    if (timeout && cx_qp_is_sending(qp) &&
        is_outstanding(requester, requester->unacked_psn) &&
        !cx_timer_pending(&requester->timer)) {
        cx_timer_start(qp->card, &requester->timer, time_out,
                       ACK_TIMEOUT_UNIT_NS *
                           CX_BIT(cx_max(timeout, LEAST_ACK_TIMEOUT) + 1));
    }
}

static void make_progress(CxQp *qp, uint32_t psn)
{
    CxRequester *requester = &qp->requester;

    cx_timer_stop(qp->card, &requester->timer);
    requester->retries = 0;
    requester->rnr_retries = 0;
    requester->retrying = false;
    requester->rnr_wait = false;
    cx_requester_advance(qp, psn);
}

/*
 * A response says that every request before @psn was executed.  False if the
 * queue stops short of it: it has failed, or a response before it was lost.
 */
static bool acknowledge_before(CxQp *qp, uint32_t psn)
{
    CxRequester *requester = &qp->requester;

    while (cx_qp_is_sending(qp) && requester->unacked_psn != psn) {
        const CxSendWqe *wqe = STAILQ_FIRST(&qp->sq.wqes);
        uint32_t end = cx_psn_add(wqe->first_psn, wqe->packets);

        if (cx_wqe_fetches(wqe)) {
            if (!requester->retrying && !requester->rnr_wait) {
                retry(qp);
            }
            return false;
        }
        make_progress(qp, cx_psn_before(psn, end) ? psn : end);
    }
    return cx_qp_is_sending(qp);
}

static void end_rnr_wait(CxCard *card, CxTimer *timer)
{
    CxQp *qp = CX_CONTAINER_OF(timer, CxQp, requester.timer);

    (void)card;
    qp->requester.rnr_wait = false;
    cx_qp_wake(qp);
}

static void receive_rnr_nak(CxQp *qp, unsigned wait)
{
    unsigned allowed = cx_qpc(qp, QPC_RNR_RETRIES);
    CxRequester *requester = &qp->requester;

    cx_diag_count(qp->card, cx_qp_port_number(qp), CX_DIAG_RNR_NAK_RECEIVED);
    if (requester->rnr_wait) {
        return;
    }
    if (allowed != RNR_RETRY_FOREVER && requester->rnr_retries++ >= allowed) {
        cx_requester_fail(qp, SYNDROME_RNR_RETRIES);
        return;
    }
    requester->retries = 0; /* the peer is alive */
    requester->rnr_wait = true;
    cx_requester_rewind(qp);
    cx_timer_start(qp->card, &requester->timer, end_rnr_wait,
                   rnr_wait_ns(wait));
}

static void receive_nak(CxQp *qp, unsigned code)
{
    switch (code) {
    case IB_NAK_PSN_SEQUENCE:
        cx_diag_count(qp->card, cx_qp_port_number(qp),
                      CX_DIAG_SEQUENCE_NAK_RECEIVED);
        if (!qp->requester.rnr_wait) {
            retry(qp);
        }
        break;
    case IB_NAK_INVALID_REQUEST:
        cx_requester_fail(qp, SYNDROME_REMOTE_REQUEST);
        break;
    case IB_NAK_REMOTE_ACCESS:
        cx_requester_fail(qp, SYNDROME_REMOTE_ACCESS);
        break;
    case IB_NAK_REMOTE_OPERATION:
        cx_requester_fail(qp, SYNDROME_REMOTE_OPERATION);
        break;
    default:
        cx_requester_fail(qp, SYNDROME_BAD_RESPONSE);
        break;
    }
}

static void receive_ack(CxQp *qp, const IbPacket *packet)
{
    unsigned kind = packet->aeth.syndrome & IB_AETH_KIND_MASK;
    unsigned value = packet->aeth.syndrome & IB_AETH_VALUE_MASK;

    if (kind == IB_AETH_ACK) {
        acknowledge_before(qp, cx_psn_add(packet->bth.psn, 1));
    } else if (kind == IB_AETH_RNR_NAK &&
               acknowledge_before(qp, packet->bth.psn)) {
        receive_rnr_nak(qp, value);
    } else if (kind == IB_AETH_NAK && acknowledge_before(qp, packet->bth.psn)) {
        receive_nak(qp, value);
    }
}

static CxSyndrome store_atomic(CxQp *qp, const CxSendWqe *wqe,
                               const IbPacket *packet)
{
    uint8_t original[ATOMIC_BYTES];

    if (wqe->kind != WORK_ATOMIC) {
        return SYNDROME_BAD_RESPONSE;
    }
    cx_store_be(original, sizeof(original),
                cx_host_order(qp->card, packet->atomic_original));
    return cx_sgl_scatter(qp->card, &qp->user, &wqe->sgl, 0, original,
                          sizeof(original));
}

static CxSyndrome store_read(CxQp *qp, const CxSendWqe *wqe,
                             const IbPacket *packet)
{
    uint32_t number = cx_psn_distance(wqe->first_psn, packet->bth.psn);
    uint64_t offset = (uint64_t)number * cx_qp_mtu(qp);
    bool last = ib_opcode_traits(packet->bth.opcode) & IB_IS_LAST;

    if (wqe->kind != WORK_READ || last != (number == wqe->packets - 1) ||
        packet->payload_bytes !=
            cx_min(wqe->sgl.bytes - offset, cx_qp_mtu(qp))) {
        return SYNDROME_BAD_RESPONSE;
    }
    return cx_sgl_scatter(qp->card, &qp->user, &wqe->sgl, offset,
                          packet->payload, packet->payload_bytes);
}

static void receive_data(CxQp *qp, const IbPacket *packet)
{
    const CxSendWqe *wqe;
    CxSyndrome syndrome;

    if (!acknowledge_before(qp, packet->bth.psn)) {
        return;
    }
    wqe = STAILQ_FIRST(&qp->sq.wqes);
    syndrome = ib_opcode_operation(packet->bth.opcode) == IB_OP_ATOMIC_ACK
                   ? store_atomic(qp, wqe, packet)
                   : store_read(qp, wqe, packet);
    if (syndrome) {
        cx_requester_fail(qp, syndrome);
    } else {
        make_progress(qp, cx_psn_add(packet->bth.psn, 1));
    }
}

void cx_retry_receive(CxQp *qp, const IbPacket *response)
{
    if (!cx_qp_is_sending(qp) ||
        !is_outstanding(&qp->requester, response->bth.psn)) {
        return;
    }
    if (ib_opcode_operation(response->bth.opcode) == IB_OP_ACK) {
        receive_ack(qp, response);
    } else {
        receive_data(qp, response);
    }
    cx_retry_watch(qp);
    if (!STAILQ_EMPTY(&qp->sq.wqes)) {
        cx_qp_wake(qp);
    }
}
