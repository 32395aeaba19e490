/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Executing the requests that reach a connected QP, each once and in order. */
#include "qp.h"

#define ACCEPTED ((CxRejection){ IB_AETH_ACK, SYNDROME_NONE })
#define NOT_READY ((CxRejection){ IB_AETH_RNR_NAK, SYNDROME_NONE })
#define NAK(code, syndrome) ((CxRejection){ IB_AETH_NAK | (code), syndrome })
#define INVALID NAK(IB_NAK_INVALID_REQUEST, SYNDROME_NONE)
#define FORBIDDEN NAK(IB_NAK_REMOTE_ACCESS, SYNDROME_NONE)

/* A packet, with what its headers select. */
typedef struct Request {
    const IbPacket *packet;
    unsigned traits;
    CxSrq *srq;
    CxKeyUser user;
} Request;

/* D44: under XRC the packet names the SRQ, whose PD stands for the QP's. */
static bool resolve(CxQp *qp, const IbPacket *packet, Request *request)
{
    *request = (Request){ packet, ib_opcode_traits(packet->bth.opcode), qp->srq,
                          qp->user };
    if (qp->transport != TRANSPORT_XRC) {
        return true;
    }
    request->srq = cx_object_find(qp->card, CX_SRQ, packet->xrc_srq);
    if (!request->srq || !request->srq->cq ||
        request->srq->xrc_domain != cx_qpc(qp, QPC_XRC_DOMAIN)) {
        return false;
    }
    request->user.pd = request->srq->pd;
    return true;
}

static void complete_receive(CxQp *qp, const IbPacket *packet)
{
    uint8_t cqe[CQE_BYTES];

    cx_rq_cqe_init(qp, cqe, qp->responder.received);
    cx_cqe_put_operation(cqe, packet);
    cx_rq_complete(qp, cqe, packet->bth.solicited);
}

static CxRejection receive_failed(CxSyndrome syndrome)
{
    return NAK(syndrome == SYNDROME_LOCAL_LENGTH ? IB_NAK_INVALID_REQUEST
                                                 : IB_NAK_REMOTE_OPERATION,
               syndrome);
}

static CxRejection finish_send(CxQp *qp, const Request *request)
{
    CxSyndrome syndrome = cx_rq_check_rest(qp, qp->responder.received);

    if (syndrome) {
        return receive_failed(syndrome);
    }
    if (request->traits & IB_HAS_IETH &&
        !cx_key_invalidate(qp->card, &request->user,
                           request->packet->invalidate_rkey, true)) {
        return NAK(IB_NAK_REMOTE_ACCESS, SYNDROME_LOCAL_ACCESS);
    }
    complete_receive(qp, request->packet);
    return ACCEPTED;
}

static CxRejection execute_send(CxQp *qp, const Request *request)
{
    const IbPacket *packet = request->packet;
    CxResponder *responder = &qp->responder;
    bool first = request->traits & IB_IS_FIRST;
    bool last = request->traits & IB_IS_LAST;
    CxSyndrome syndrome;

    if (first && !cx_rq_take(qp, request->srq)) {
        return NOT_READY;
    }
    if (!cx_rq_holds_from(qp, request->srq)) {
        return INVALID;
    }
    syndrome = cx_rq_scatter(qp, responder->received, packet->payload,
                             packet->payload_bytes, first && last);
    if (syndrome) {
        return receive_failed(syndrome);
    }
    responder->received += packet->payload_bytes;
    return last ? finish_send(qp, request) : ACCEPTED;
}

/* An empty transfer needs the QP's right, but no key. */
static CxRejection check_access(CxQp *qp, const Request *request,
                                CxField enabled, CxRight right)
{
    const IbPacket *packet = request->packet;

    if (!cx_qpc(qp, enabled)) {
        return INVALID;
    }
    if (packet->reth.length &&
        !cx_key_check(qp->card, &request->user, packet->reth.rkey, right,
                      packet->reth.va, packet->reth.length)) {
        return FORBIDDEN;
    }
    return ACCEPTED;
}

static CxRejection begin_write(CxQp *qp, const Request *request)
{
    CxResponder *responder = &qp->responder;

    responder->write_addr = request->packet->reth.va;
    responder->write_rkey = request->packet->reth.rkey;
    responder->write_bytes = request->packet->reth.length;
    return check_access(qp, request, QPC_REMOTE_WRITE, CX_REMOTE_WRITE);
}

static CxRejection execute_write(CxQp *qp, const Request *request)
{
    const IbPacket *packet = request->packet;
    CxResponder *responder = &qp->responder;
    uint64_t end = responder->received + packet->payload_bytes;
    bool immediate = request->traits & IB_HAS_IMMEDIATE;
    CxRejection verdict =
        request->traits & IB_IS_FIRST ? begin_write(qp, request) : ACCEPTED;

    if (verdict.nak) {
        return verdict;
    }
    if (request->traits & IB_IS_LAST ? end != responder->write_bytes
                                     : end >= responder->write_bytes) {
        return INVALID;
    }
    if (immediate && !cx_rq_take(qp, request->srq)) {
        return NOT_READY;
    }
    if (packet->payload_bytes &&
        !cx_key_write(qp->card, &request->user, responder->write_rkey,
                      CX_REMOTE_WRITE,
                      responder->write_addr + responder->received,
                      packet->payload, packet->payload_bytes)) {
        return FORBIDDEN;
    }
    responder->received = end;
    if (immediate) {
        complete_receive(qp, packet);
    }
    return ACCEPTED;
}

static uint64_t atomic_result(const IbPacket *packet, uint64_t original)
{
    uint64_t operand = packet->atomic.swap_add;
    uint64_t mask = packet->atomic.swap_add_mask;
    uint64_t difference = original ^ packet->atomic.compare;

    switch (ib_opcode_operation(packet->bth.opcode)) {
    case IB_OP_COMPARE_SWAP:
        return difference ? original : operand;
    case IB_OP_MASKED_COMPARE_SWAP:
        return difference & packet->atomic.compare_mask
                   ? original
                   : (original & ~mask) | (operand & mask);
    case IB_OP_MASKED_FETCH_ADD: /* no carry leaves a bit of the mask */
        return ((original & ~mask) + (operand & ~mask)) ^
               ((original ^ operand) & mask);
    default:
        return original + operand;
    }
}

static CxRejection execute_atomic(CxQp *qp, const Request *request)
{
    const IbPacket *packet = request->packet;
    uint8_t word[ATOMIC_BYTES];
    uint64_t original, result;

    if (!cx_qpc(qp, QPC_REMOTE_ATOMIC) || packet->atomic.va % ATOMIC_BYTES) {
        return INVALID;
    }
    if (!cx_key_read(qp->card, &request->user, packet->atomic.rkey,
                     CX_REMOTE_ATOMIC, packet->atomic.va, word, sizeof(word))) {
        return FORBIDDEN;
    }
    original = cx_host_order(qp->card, cx_load_be(word, sizeof(word)));
    result = atomic_result(packet, original);
    cx_store_be(word, sizeof(word), cx_host_order(qp->card, result));
    if (result != original &&
        !cx_key_write(qp->card, &request->user, packet->atomic.rkey,
                      CX_REMOTE_ATOMIC, packet->atomic.va, word,
                      sizeof(word))) {
        return FORBIDDEN;
    }
    cx_respond_atomic(qp, packet->bth.psn, original);
    return ACCEPTED;
}

static bool is_read(const IbPacket *packet)
{
    return ib_opcode_operation(packet->bth.opcode) == IB_OP_READ_REQUEST;
}

static CxRejection execute_read(CxQp *qp, const Request *request)
{
    CxRejection verdict =
        check_access(qp, request, QPC_REMOTE_READ, CX_REMOTE_READ);

    if (request->packet->reth.length > CX_BIT(QP_LOG_MAX_MESSAGE)) {
        return INVALID;
    }
    if (!verdict.nak) {
        cx_respond_read(qp, request->packet, &request->user, false);
    }
    return verdict;
}

static CxRejection execute_fetch(CxQp *qp, const Request *request)
{
    if (qp->responder.fresh_responses >=
        CX_BIT(cx_qpc(qp, QPC_LOG_RESPONDER_DEPTH))) {
        return INVALID;
    }
    return is_read(request->packet) ? execute_read(qp, request)
                                    : execute_atomic(qp, request);
}

/* Does the packet start or continue a message, with the size that it should? */
static bool fits(const CxQp *qp, const Request *request)
{
    unsigned kind = request->traits & (IB_IS_SEND | IB_IS_WRITE);
    bool first = !kind || request->traits & IB_IS_FIRST;
    uint32_t bytes = request->packet->payload_bytes;

    if (qp->responder.message != (first ? 0 : kind)) {
        return false;
    }
    if (kind && !(request->traits & IB_IS_LAST)) {
        return bytes == cx_qp_mtu(qp);
    }
    return bytes <= cx_qp_mtu(qp) && (first || bytes);
}

static CxRejection execute(CxQp *qp, const IbPacket *packet)
{
    CxResponder *responder = &qp->responder;
    CxRejection verdict;
    Request request;
    unsigned kind;

    if (!resolve(qp, packet, &request) || !fits(qp, &request)) {
        return INVALID;
    }
    if (!responder->message) {
        responder->received = 0;
    }
    kind = request.traits & (IB_IS_SEND | IB_IS_WRITE);
    verdict = kind == IB_IS_SEND    ? execute_send(qp, &request)
              : kind == IB_IS_WRITE ? execute_write(qp, &request)
                                    : execute_fetch(qp, &request);
    if (verdict.nak) {
        return verdict;
    }
    responder->message = request.traits & IB_IS_LAST ? 0 : kind;
    responder->msn += !responder->message;
    responder->expected_psn = cx_psn_add(
        packet->bth.psn,
        is_read(packet) ? cx_packet_count(packet->reth.length, cx_qp_mtu(qp))
                        : 1);
    return ACCEPTED;
}

/* UC: a gap, or any mistake of the peer's, silently loses the message. */
static void receive_unreliable(CxQp *qp, const IbPacket *packet)
{
    CxResponder *responder = &qp->responder;
    CxRejection verdict;

    if (ib_opcode_traits(packet->bth.opcode) & IB_IS_FIRST ||
        packet->bth.psn != responder->expected_psn) {
        responder->message = 0;
    }
    verdict = execute(qp, packet);
    if (verdict.syndrome) {
        cx_qp_fail(qp);
        cx_rq_complete_in_error(qp, verdict.syndrome);
    } else if (verdict.nak) {
        responder->message = 0;
    }
}

static bool is_acknowledged_by_ack(const IbPacket *packet)
{
    return ib_opcode_traits(packet->bth.opcode) & (IB_IS_SEND | IB_IS_WRITE);
}

static void receive_in_sequence(CxQp *qp, const IbPacket *packet)
{
    CxRejection verdict = execute(qp, packet);

    qp->responder.out_of_sequence = verdict.nak == IB_AETH_RNR_NAK;
    if (qp->state == QP_ERROR) {
        return; /* its CQ or its SRQ has failed */
    }
    if (verdict.nak == IB_AETH_RNR_NAK) {
        cx_diag_count(qp->card, cx_qp_port_number(qp), CX_DIAG_RNR_NAK_SENT);
        qp->card->counters.rnr_naks++;
        cx_respond_nak(qp, IB_AETH_RNR_NAK | cx_qpc(qp, QPC_RNR_TIMER));
    } else if (verdict.nak) {
        cx_respond_reject(qp, packet->bth.psn, verdict);
    } else if (packet->bth.ack_request && is_acknowledged_by_ack(packet)) {
        cx_respond_ack(qp, packet->bth.psn);
    }
}

/* Only a read is executed again.  The rest get the answer that they had. */
static void receive_duplicate(CxQp *qp, const IbPacket *packet)
{
    Request request;

    qp->card->counters.duplicate_requests++;
    cx_diag_count(qp->card, cx_qp_port_number(qp), CX_DIAG_DUPLICATE_REQUEST);
    if (is_acknowledged_by_ack(packet)) {
        if (packet->bth.ack_request) {
            cx_respond_ack(qp, packet->bth.psn);
        }
    } else if (!is_read(packet)) {
        cx_respond_atomic_again(qp, packet->bth.psn);
    } else if (resolve(qp, packet, &request) && cx_qpc(qp, QPC_REMOTE_READ) &&
               cx_packet_count(packet->reth.length, cx_qp_mtu(qp)) <=
                   cx_psn_distance(packet->bth.psn,
                                   qp->responder.expected_psn)) {
        cx_respond_read(qp, packet, &request.user, true);
    }
}

void cx_responder_receive(CxQp *qp, const IbPacket *request)
{
    CxResponder *responder = &qp->responder;

    if (responder->rejecting) {
        return;
    }
    if (!STAILQ_EMPTY(&responder->responses) && cx_budget_spent(qp->card)) {
        return; /* as if lost, so it comes again */
    }
    if (qp->state == QP_RTR && !responder->established) {
        responder->established = true;
        cx_qp_raise(qp, CX_EVENT_ESTABLISHED);
    }
    if (!cx_qp_is_reliable(qp)) {
        receive_unreliable(qp, request);
    } else if (request->bth.psn == responder->expected_psn) {
        receive_in_sequence(qp, request);
    } else if (cx_psn_before(request->bth.psn, responder->expected_psn)) {
        receive_duplicate(qp, request);
    } else if (!responder->out_of_sequence) {
        responder->out_of_sequence = true;
        cx_diag_count(qp->card, cx_qp_port_number(qp),
                      CX_DIAG_OUT_OF_SEQUENCE_REQUEST);
        cx_respond_nak(qp, IB_AETH_NAK | IB_NAK_PSN_SEQUENCE);
    }
}
