/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A reliable responder's answers, in the order of their PSNs.  Read data is
 * fetched as late as it can be, a packet at a time, so that a requester that
 * forgets a fence sees its later requests overtake the read.
 */
#include <stdlib.h>

#include "qp.h"

enum { MAX_DEPTH = 128 };

/* The last results, since an atomic that is sent again must not run again. */
struct CxAtomicLog {
    uint64_t count;
    struct {
        uint32_t psn;
        uint64_t original;
    } entries[MAX_DEPTH];
};

/* The largest code that promises no more: 0, 1, 2, 3, 4, 6, 8, 12, 16... */
static uint8_t credits(const CxQp *qp)
{
    uint16_t waiting = qp->rq.posted - qp->rq.taken;
    unsigned log;

    if (!qp->rq.ring.slots || cx_qpc(qp, QPC_INVALID_CREDITS)) {
        return IB_AETH_CREDITS_INVALID;
    }
    if (waiting < 2) {
        return waiting;
    }
    log = 31 - __builtin_clz(waiting);
    return 2 * log + (waiting >> (log - 1) & 1);
}

static void drop_first(CxQp *qp)
{
    CxResponder *responder = &qp->responder;
    CxResponse *response = STAILQ_FIRST(&responder->responses);

    STAILQ_REMOVE_HEAD(&responder->responses, link);
    if (response->duplicate) {
        responder->duplicate_responses--;
    } else {
        responder->fresh_responses--;
    }
    cx_budget_refund(qp->card, sizeof(*response));
    free(response);
}

static void drop_all(CxQp *qp)
{
    while (!STAILQ_EMPTY(&qp->responder.responses)) {
        drop_first(qp);
    }
}

void cx_responses_free(CxQp *qp)
{
    drop_all(qp);
    free(qp->responder.atomics);
    qp->responder.atomics = NULL;
    qp->responder.ack_due = false;
}

static void fail_connection(CxQp *qp, CxRejection rejection)
{
    unsigned code = rejection.nak & IB_AETH_VALUE_MASK;
    bool forbidden = code == IB_NAK_REMOTE_ACCESS;

    if (code != IB_NAK_REMOTE_OPERATION) {
        cx_diag_count(qp->card, cx_qp_port_number(qp),
                      forbidden ? CX_DIAG_ACCESS_ERROR
                                : CX_DIAG_INVALID_REQUEST);
    }
    cx_qp_fail(qp);
    if (rejection.syndrome) {
        cx_rq_complete_in_error(qp, rejection.syndrome);
    } else {
        cx_qp_raise(qp, forbidden ? CX_EVENT_ACCESS_VIOLATION
                                  : CX_EVENT_INVALID_REQUEST);
    }
}

static void send_ack_if_next(CxQp *qp)
{
    CxResponder *responder = &qp->responder;
    IbPacket packet = { .bth.psn = responder->ack_psn };

    if (!responder->ack_due || !STAILQ_EMPTY(&responder->responses)) {
        return;
    }
    responder->ack_due = false;
    packet.aeth.msn = responder->msn;
    packet.aeth.syndrome =
        responder->ack_syndrome ? responder->ack_syndrome : credits(qp);
    cx_path_send(qp, &packet, IB_OP_ACK);
    if (responder->rejecting) {
        fail_connection(qp, responder->rejection);
    }
}

static void queue_ack(CxQp *qp, uint32_t psn, uint8_t syndrome)
{
    qp->responder.ack_due = true;
    qp->responder.ack_psn = psn;
    qp->responder.ack_syndrome = syndrome;
    send_ack_if_next(qp);
}

void cx_respond_ack(CxQp *qp, uint32_t psn)
{
    if (!qp->responder.ack_due || !cx_psn_before(psn, qp->responder.ack_psn)) {
        queue_ack(qp, psn, IB_AETH_ACK);
    }
}

void cx_respond_nak(CxQp *qp, uint8_t syndrome)
{
    queue_ack(qp, qp->responder.expected_psn, syndrome);
}

void cx_respond_reject(CxQp *qp, uint32_t psn, CxRejection rejection)
{
    qp->responder.rejecting = true;
    qp->responder.rejection = rejection;
    queue_ack(qp, psn, rejection.nak);
}

static uint32_t last_psn(const CxQp *qp, const CxResponse *response)
{
    return cx_psn_add(response->psn,
                      cx_packet_count(response->bytes, cx_qp_mtu(qp)) - 1);
}

/* A requester that goes back to @psn will ask again for all that follows. */
static void drop_from(CxQp *qp, uint32_t psn)
{
    CxResponder *responder = &qp->responder;
    unsigned count =
        responder->fresh_responses + responder->duplicate_responses;

    while (count--) {
        CxResponse *response = STAILQ_FIRST(&responder->responses);

        if (cx_psn_before(last_psn(qp, response), psn)) {
            STAILQ_REMOVE_HEAD(&responder->responses, link);
            STAILQ_INSERT_TAIL(&responder->responses, response, link);
        } else {
            drop_first(qp);
        }
    }
}

static void queue_response(CxQp *qp, CxResponse response)
{
    CxResponder *responder = &qp->responder;
    CxResponse *queued;

    response.msn = responder->msn + !response.duplicate;
    if (response.duplicate) {
        drop_from(qp, response.psn);
        if (responder->duplicate_responses >= MAX_DEPTH) {
            return;
        }
        responder->duplicate_responses++;
    } else {
        responder->ack_due = false; /* the response implies it */
        responder->fresh_responses++;
    }
    queued = cx_alloc(sizeof(*queued));
    cx_budget_charge(qp->card, sizeof(*queued));
    *queued = response;
    STAILQ_INSERT_TAIL(&responder->responses, queued, link);
    cx_qp_wake(qp);
}

void cx_respond_read(CxQp *qp, const IbPacket *request, const CxKeyUser *user,
                     bool duplicate)
{
    queue_response(qp, (CxResponse){
        .duplicate = duplicate,
        .psn = request->bth.psn,
        .user = *user,
        .addr = request->reth.va,
        .rkey = request->reth.rkey,
        .bytes = request->reth.length,
    });
}

void cx_respond_atomic(CxQp *qp, uint32_t psn, uint64_t original)
{
    CxAtomicLog *log = qp->responder.atomics;

    if (!log) {
        log = qp->responder.atomics = cx_alloc(sizeof(*log));
    }
    log->entries[log->count % MAX_DEPTH].psn = psn;
    log->entries[log->count % MAX_DEPTH].original = original;
    log->count++;
    queue_response(qp, (CxResponse){ .atomic = true, .psn = psn,
                                     .original = original });
}

void cx_respond_atomic_again(CxQp *qp, uint32_t psn)
{
    const CxAtomicLog *log = qp->responder.atomics;
    uint64_t depth = CX_BIT(cx_qpc(qp, QPC_LOG_RESPONDER_DEPTH));

    for (uint64_t age = 1; log && age <= cx_min(log->count, depth); age++) {
        unsigned slot = (log->count - age) % MAX_DEPTH;

        if (log->entries[slot].psn == psn) {
            queue_response(qp, (CxResponse){
                .atomic = true,
                .duplicate = true,
                .psn = psn,
                .original = log->entries[slot].original,
            });
            return;
        }
    }
}

static IbOperation operation_of(const CxResponse *response, bool last)
{
    if (response->atomic) {
        return IB_OP_ATOMIC_ACK;
    }
    if (response->begun) {
        return last ? IB_OP_READ_RESPONSE_LAST : IB_OP_READ_RESPONSE_MIDDLE;
    }
    return last ? IB_OP_READ_RESPONSE_ONLY : IB_OP_READ_RESPONSE_FIRST;
}

static void send_response_packet(CxQp *qp, CxResponse *response)
{
    uint32_t bytes = cx_min(response->bytes, cx_qp_mtu(qp));
    uint8_t payload[IB_MAX_PAYLOAD];
    IbPacket packet = {
        .bth.psn = response->psn,
        .aeth = { credits(qp), response->msn },
        .atomic_original = response->original,
        .payload = payload,
        .payload_bytes = bytes,
    };

    if (bytes && !cx_key_read(qp->card, &response->user, response->rkey,
                              CX_REMOTE_READ, response->addr, payload, bytes)) {
        drop_all(qp);
        cx_respond_reject(qp, packet.bth.psn, (CxRejection){
            .nak = IB_AETH_NAK | IB_NAK_REMOTE_ACCESS,
        });
        return;
    }
    cx_path_send(qp, &packet, operation_of(response, bytes == response->bytes));
    response->begun = true;
    response->psn = cx_psn_add(response->psn, 1);
    response->addr += bytes;
    response->bytes -= bytes;
    if (!response->bytes) {
        drop_first(qp);
    }
}

void cx_responses_work(CxQp *qp)
{
    for (unsigned budget = QP_WORK_BUDGET; budget; budget--) {
        CxResponse *response = STAILQ_FIRST(&qp->responder.responses);

        if (!response || !cx_qp_may_transmit(qp)) {
            send_ack_if_next(qp);
            return;
        }
        send_response_packet(qp, response);
    }
    cx_qp_wake(qp);
}
