/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A QP's life: finding, waking, failing and freeing it; what reaches it. */
#include <stdarg.h>
#include <stdlib.h>

#include "qp.h"
#include "queues.h"
#include "roce.h"

CxQp *cx_qp_find(CxCard *card, uint32_t qpn)
{
    CxQp *qp = cx_object_find(card, CX_QP, qpn);

    return qp && qp->qpn == qpn ? qp : NULL;
}

/* C47: the block starts with each port's QP0, then each port's QP1. */
CxSpecial cx_qp_special(const CxQp *qp)
{
    uint32_t base = qp->card->queues->special_base;
    uint32_t pair = (qp->qpn - base) / SPECIAL_PORTS;

    return base && pair < NOT_SPECIAL ? (CxSpecial)pair : NOT_SPECIAL;
}

CxQp *cx_qp_find_special(CxCard *card, CxSpecial special, unsigned port)
{
    uint32_t base = card->queues->special_base;

    return base ? cx_qp_find(card, base + special * SPECIAL_PORTS + port - 1)
                : NULL;
}

static void unblock(CxQp *qp)
{
    if (qp->blocked) {
        TAILQ_REMOVE(&qp->card->queues->blocked, qp, blocked_link);
        qp->blocked = false;
    }
}

void cx_qp_free(CxQp *qp)
{
    CxCard *card = qp->card;

    unblock(qp);
    cx_timer_stop(card, &qp->work);
    cx_requester_stop(qp);
    cx_responses_free(qp);
    cx_sq_free(qp);
    cx_rq_free(qp);
    if (qp->srq) {
        qp->srq->users--;
    }
    if (qp->send_cq) {
        qp->send_cq->users--;
    }
    if (qp->receive_cq) {
        qp->receive_cq->users--;
    }
    cx_buffer_release(card, &qp->buffer);
    cx_uar_remove_qp(card, cx_qpc(qp, QPC_UAR));
    cx_object_remove(card, CX_QP, qp->qpn);
    free(qp);
}

static void work(CxCard *card, CxTimer *timer)
{
    CxQp *qp = CX_CONTAINER_OF(timer, CxQp, work);
    bool more = false;

    (void)card;
    cx_responses_work(qp);
    cx_requester_work(qp);
    if (qp->state == QP_ERROR || qp->state == QP_SQ_ERROR) {
        more = cx_sq_flush(qp, QP_WORK_BUDGET);
    }
    if (qp->state == QP_ERROR) {
        more |= cx_rq_flush(qp, QP_WORK_BUDGET);
    }
    if (more) {
        cx_qp_wake(qp);
    }
}

void cx_qp_wake(CxQp *qp)
{
    cx_defer(qp->card, &qp->work, work);
}

bool cx_qp_may_transmit(CxQp *qp)
{
    if (cx_port_has_room(cx_qp_port(qp))) {
        return true;
    }
    if (!qp->blocked) {
        TAILQ_INSERT_TAIL(&qp->card->queues->blocked, qp, blocked_link);
        qp->blocked = true;
    }
    return false;
}

void cx_queues_resume(CxCard *card)
{
    CxQp *qp;

    while ((qp = TAILQ_FIRST(&card->queues->blocked))) {
        unblock(qp);
        cx_qp_wake(qp);
    }
}

static void count_traffic(CxQp *qp, bool sent, const IbPacket *packet)
{
    cx_if_counter_add(qp->card, cx_qpc(qp, QPC_PRIMARY(PATH_COUNTER)), sent,
                      packet->roce.version ? roce_packet_bytes(packet)
                                           : ib_packet_bytes(packet));
}

void cx_qp_transmit(CxQp *qp, const IbPacket *packet, unsigned flags)
{
    count_traffic(qp, true, packet);
    cx_port_send(cx_qp_port(qp), packet, flags);
}

void cx_qp_raise(CxQp *qp, CxEventType event)
{
    cx_event_object(qp->card, event, qp->qpn);
}

void cx_qp_enter_error(CxQp *qp)
{
    if (qp->state == QP_ERROR) {
        return;
    }
    qp->state = QP_ERROR;
    cx_requester_stop(qp);
    cx_responses_free(qp);
    cx_rq_start_polling(qp);
    cx_qp_wake(qp);
}

void cx_qp_fail(CxQp *qp)
{
    qp->moved_by_card = true;
    cx_qp_enter_error(qp);
}

void cx_qp_abort(CxQp *qp)
{
    if (qp->state != QP_ERROR) {
        cx_qp_fail(qp);
        cx_qp_raise(qp, CX_EVENT_QP_CATASTROPHIC);
    }
}

void cx_qp_complete(CxQp *qp, CxCq *cq, uint8_t *cqe, bool solicited)
{
    if (cx_get(cqe, CQE_OPCODE) == CQE_OP_ERROR) {
        cx_diag_count_error_cqe(qp->card, cx_qp_port_number(qp),
                                cx_get(cqe, CQE_IS_SEND),
                                cx_get(cqe, CQE_SYNDROME));
        solicited = true;
    }
    cx_put(cqe, CQE_QPN, qp->qpn);
    if (!cx_cq_push(cq, cqe, solicited)) {
        cx_qp_abort(qp);
    }
}

void cx_qp_note_keys(CxQp *qp, const CxSgl *sgl)
{
    if (cx_qp_is_raw(qp) && !cx_qp_is_privileged(qp) && sgl->count &&
        !sgl->segments[0].inline_data) {
        qp->uses_physical_key =
            cx_key_is_physical(qp->card, &qp->user, sgl->segments[0].key);
    }
}

CxSyndrome cx_qp_bad_wqe(CxQp *qp, const char *rule, const char *format, ...)
{
    char text[160];
    va_list args;

    if (cx_qp_is_privileged(qp)) {
        va_start(args, format);
        vsnprintf(text, sizeof(text), format, args);
        va_end(args);
        cx_violation(qp->card, rule, "QP %#x: %s", qp->qpn, text);
    }
    return SYNDROME_LOCAL_OPERATION;
}

bool cx_qp_trace_begin(CxQp *qp, const char *kind, uint16_t index)
{
    if (!cx_trace_begin(qp->card, kind)) {
        return false;
    }
    cx_trace_number(qp->card, "qpn", qp->qpn);
    cx_trace_number(qp->card, "transport", qp->transport);
    cx_trace_number(qp->card, "ethernet",
                    cx_port_type(cx_qp_port(qp)) == CX_LINK_ETHERNET);
    cx_trace_number(qp->card, "raw", cx_qp_is_raw(qp));
    cx_trace_number(qp->card, "uar", cx_qpc(qp, QPC_UAR));
    cx_trace_number(qp->card, "index", index);
    return true;
}

static bool pkey_admits(CxQp *qp, const IbPacket *packet)
{
    CxPort *port = cx_qp_port(qp);
    bool admitted;

    switch (cx_qp_special(qp)) {
    case SPECIAL_QP0:
        return true;
    case SPECIAL_QP1:
        admitted = cx_port_match_pkey(port, packet->bth.pkey) >= 0;
        break;
    default:
        admitted = ib_pkeys_match(packet->bth.pkey, cx_qp_pkey(qp));
        break;
    }
    if (!admitted) {
        cx_port_pkey_violation(port, packet);
    }
    return admitted;
}

static bool admits(CxQp *qp, unsigned port, const IbPacket *packet)
{
    if (qp->state == QP_INIT || qp->state == QP_ERROR ||
        ib_opcode_service(packet->bth.opcode) != cx_qp_service(qp)) {
        return false;
    }
    if (cx_qp_is_connected(qp) ? !cx_path_accept(qp, port, packet)
                               : port != cx_qp_port_number(qp)) {
        return false;
    }
    return pkey_admits(qp, packet);
}

static void receive(CxCard *card, CxQp *qp, unsigned port,
                    const IbPacket *packet)
{
    if (!qp || !admits(qp, port, packet)) {
        card->counters.unclaimed_packets++;
        return;
    }
    count_traffic(qp, false, packet);
    if (!cx_qp_is_connected(qp)) {
        cx_datagram_receive(qp, packet);
    } else if (ib_opcode_traits(packet->bth.opcode) & IB_IS_RESPONSE) {
        cx_retry_receive(qp, packet);
    } else {
        cx_responder_receive(qp, packet);
    }
}

void cx_queues_receive(CxCard *card, unsigned port, const IbPacket *packet)
{
    uint32_t qpn = packet->bth.dest_qp;
    CxQp *qp;

    if (qpn < NOT_SPECIAL) {
        qp = cx_qp_find_special(card, (CxSpecial)qpn, port);
    } else {
        qp = cx_qp_find(card, qpn);
        qp = qp && qp->transport != TRANSPORT_MLX ? qp : NULL;
    }
    receive(card, qp, port, packet);
}

void cx_queues_deliver(CxCard *card, unsigned port, uint32_t qpn,
                       const IbPacket *packet, bool block_loopback)
{
    CxQp *qp = cx_qp_find(card, qpn);
    bool own = packet->looped_back && packet->deth.src_qp == qpn;

    cx_budget_work(1);
    /* A group's members may be on either port. */
    if (qp && qp->transport == TRANSPORT_UD && cx_qp_port_number(qp) == port &&
        !(own && block_loopback)) {
        receive(card, qp, port, packet);
    }
}
