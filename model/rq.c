/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Receive WQEs, from a QP's own ring or from an SRQ.  A QP takes one when a
 * message starts, and holds the copy until the message or the QP ends.
 */
#include <stdlib.h>

#include "qp.h"

enum {
    TERMINATOR_KEY = 0x100,

    FIRST_POLL_NS = 50 * CX_US,
    LONGEST_POLL_NS = 4 * CX_MS,
};

struct CxReceiveWqe {
    uint16_t index;
    bool inlined;        /* the message went into the WQE itself */
    uint32_t srqn;
    uint64_t srq_serial; /* 0 for the QP's own ring */
    CxKeyUser user;
    CxSgl sgl;
    CxSegment segments[WQE_MAX_RECEIVE_BYTES / WQE_UNIT_BYTES];
};

static uint64_t slot_offset(const CxRing *ring, uint16_t index)
{
    return ring->offset + (uint64_t)(index % ring->slots) * ring->stride;
}

/* D16 */
static bool read_record(CxQp *qp)
{
    CxReceiveQueue *rq = &qp->rq;
    uint16_t waiting = rq->posted - rq->taken;
    uint16_t posted;

    if (!cx_read_posted_count(qp->card, cx_get64(qp->context, QPC_RECORD),
                              &posted)) {
        return false;
    }
    if ((uint16_t)(posted - rq->posted) > rq->ring.slots - waiting) {
        cx_violation(qp->card, "D16",
                     "QP %#x: the record went from %u to %u, with %u taken "
                     "from a ring of %u",
                     qp->qpn, rq->posted, posted, rq->taken, rq->ring.slots);
        return false;
    }
    rq->posted = posted;
    return true;
}

static bool has_ring(const CxQp *qp)
{
    return qp->rq.ring.slots && !qp->rq.broken;
}

bool cx_rq_touch_record(const CxQp *qp)
{
    return !has_ring(qp) ||
           cx_dma_touch(qp->card, cx_get64(qp->context, QPC_RECORD),
                        "a receive queue's doorbell record");
}

static bool break_ring(CxQp *qp)
{
    qp->rq.broken = true;
    cx_qp_abort(qp);
    return false;
}

static bool has_posted(CxQp *qp)
{
    if (!has_ring(qp)) {
        return false;
    }
    return read_record(qp) ? qp->rq.posted != qp->rq.taken : break_ring(qp);
}

void cx_rq_start(CxQp *qp)
{
    has_posted(qp);
}

static bool take_own(CxQp *qp, uint8_t *raw, uint16_t *index)
{
    CxReceiveQueue *rq = &qp->rq;

    if (!has_posted(qp)) {
        return false;
    }
    *index = rq->taken++;
    return cx_buffer_read(qp->card, &qp->buffer, slot_offset(&rq->ring, *index),
                          raw, rq->ring.stride) ||
           break_ring(qp);
}

static void trace(CxQp *qp, const uint8_t *raw, unsigned bytes)
{
    if (cx_qp_trace_begin(qp, "recv", qp->rq.held->index)) {
        cx_trace_number(qp->card, "srq", qp->rq.held->srqn);
        cx_trace_bytes(qp->card, "data", raw, bytes);
        cx_trace_end(qp->card);
    }
}

static void hold(CxQp *qp, const CxSrq *srq, uint16_t index, const uint8_t *raw)
{
    unsigned stride = srq ? CX_BIT(srq->log_stride) : qp->rq.ring.stride;
    CxReceiveWqe *wqe = cx_alloc(sizeof(*wqe));

    wqe->index = index;
    wqe->user = qp->user;
    wqe->sgl.segments = wqe->segments;
    if (srq) {
        wqe->srqn = srq->srqn;
        wqe->srq_serial = srq->serial;
        wqe->user.pd = srq->pd;
    }
    for (unsigned at = srq ? SRQ_HEADER_BYTES : 0;
         at < stride && cx_get(raw + at, SEGMENT_KEY) != TERMINATOR_KEY;
         at += WQE_UNIT_BYTES) {
        cx_sgl_add_pointer(qp->card, &wqe->sgl, raw + at);
    }
    cx_qp_note_keys(qp, &wqe->sgl);
    qp->rq.held = wqe;
    qp->card->counters.receive_wqes++;
    trace(qp, raw, stride);
}

bool cx_rq_take(CxQp *qp, CxSrq *srq)
{
    uint8_t raw[WQE_MAX_RECEIVE_BYTES];
    uint16_t index;

    if (qp->rq.held) {
        return true; /* left over from a message that UC lost */
    }
    if (srq ? cx_srq_take(srq, raw, &index) : take_own(qp, raw, &index)) {
        hold(qp, srq, index, raw);
        return true;
    }
    if (srq && srq->failed) {
        cx_qp_abort(qp);
    }
    return false;
}

bool cx_rq_holds_from(const CxQp *qp, const CxSrq *srq)
{
    return qp->rq.held && qp->rq.held->srq_serial == (srq ? srq->serial : 0);
}

CxSyndrome cx_rq_scatter(CxQp *qp, uint64_t offset, const uint8_t *data,
                         size_t bytes, bool whole)
{
    CxReceiveWqe *wqe = qp->rq.held;
    const CxRing *ring = &qp->rq.ring;

    wqe->inlined = whole && bytes && bytes <= ring->stride &&
                   cx_qpc(qp, QPC_INLINE_RECEIVE);
    if (!wqe->inlined) {
        return cx_sgl_scatter(qp->card, &wqe->user, &wqe->sgl, offset, data,
                              bytes);
    }
    return cx_buffer_write(qp->card, &qp->buffer, slot_offset(ring, wqe->index),
                           data, bytes)
               ? SYNDROME_NONE
               : SYNDROME_LOCAL_OPERATION;
}

static bool has_valid_key(CxQp *qp, const CxSegment *segment)
{
    return cx_key_check(qp->card, &qp->rq.held->user, segment->key,
                        CX_LOCAL_WRITE, segment->addr, 1);
}

/*
 * A bad key out there is most likely a missing terminator.  Applications post
 * empty entries with any key (W8), and inline receive pads the stride with
 * whatever came last.
 */
CxSyndrome cx_rq_check_rest(CxQp *qp, uint64_t bytes)
{
    const CxSgl *sgl = &qp->rq.held->sgl;
    uint64_t start = 0;

    if (cx_qpc(qp, QPC_INLINE_RECEIVE)) {
        return SYNDROME_NONE;
    }
    for (unsigned i = 0; i < sgl->count; start += sgl->segments[i++].bytes) {
        const CxSegment *segment = &sgl->segments[i];
        bool empty = segment->bytes == SEGMENT_ZERO_MEANS;

        if (start < bytes || (empty && !cx_qp_is_privileged(qp)) ||
            has_valid_key(qp, segment)) {
            continue;
        }
        if (i) {
            cx_qp_bad_wqe(qp, "D17",
                          "entry %u of a receive has the bad key %#x: is the "
                          "list terminated?", i, segment->key);
        }
        return SYNDROME_LOCAL_PROTECTION;
    }
    return SYNDROME_NONE;
}

void cx_cqe_put_operation(uint8_t *cqe, const IbPacket *last)
{
    unsigned traits = ib_opcode_traits(last->bth.opcode);

    if (traits & IB_HAS_IMMEDIATE) {
        cx_put(cqe, CQE_OPCODE, traits & IB_IS_WRITE ? CQE_OP_WRITE_IMMEDIATE
                                                     : CQE_OP_SEND_IMMEDIATE);
        cx_put(cqe, CQE_IMMEDIATE, last->immediate);
    } else if (traits & IB_HAS_IETH) {
        cx_put(cqe, CQE_OPCODE, CQE_OP_SEND_INVALIDATE);
        cx_put(cqe, CQE_IMMEDIATE, last->invalidate_rkey);
    }
}

/* The flag is set whether or not the tag was stripped. */
void cx_cqe_put_tag(uint8_t *cqe, const EthHeader *header)
{
    cx_put(cqe, CQE_HAS_TAG, header->tag_type == ETH_TYPE_VLAN);
    cx_put(cqe, CQE_HAS_SERVICE_TAG, header->tag_type == ETH_TYPE_SERVICE_VLAN);
    if (header->tag_type) {
        cx_put(cqe, CQE_TAG, header->tag);
    } else {
        cx_put(cqe, CQE_SL, 0); /* drivers take the priority from here */
    }
}

void cx_rq_cqe_init(CxQp *qp, uint8_t *cqe, uint32_t bytes)
{
    cx_cqe_init(qp->card, cqe, false, CQE_OP_SEND);
    cx_put(cqe, CQE_IS_INLINE, qp->rq.held->inlined);
    cx_put(cqe, CQE_BYTE_COUNT, bytes);
    /* Shipping drivers turn these into flags, whatever the transport. */
    cx_put(cqe, CQE_LINK_FLAGS, 0);
    cx_put(cqe, CQE_HAS_GRH, 0);
    cx_put(cqe, CQE_IP_STATUS, 0);
}

/* Frees the held WQE.  Returns its SRQ, which under XRC may have gone. */
static CxSrq *release(CxQp *qp)
{
    CxReceiveWqe *wqe = qp->rq.held;
    CxSrq *srq = cx_object_find(qp->card, CX_SRQ, wqe->srqn);

    srq = srq && srq->serial == wqe->srq_serial ? srq : NULL;
    if (srq) {
        cx_srq_give_back(srq, wqe->index);
    }
    free(wqe);
    qp->rq.held = NULL;
    return srq;
}

void cx_rq_complete(CxQp *qp, uint8_t *cqe, bool solicited)
{
    CxSrq *srq;

    cx_put(cqe, CQE_WQE_INDEX, qp->rq.held->index);
    srq = release(qp);
    if (qp->transport != TRANSPORT_XRC) {
        cx_qp_complete(qp, qp->receive_cq, cqe, solicited);
    } else if (srq) { /* D44 */
        cx_put(cqe, CQE_SOURCE_QPN, srq->srqn);
        cx_qp_complete(qp, srq->cq, cqe, solicited);
    }
}

static void error_cqe_init(CxQp *qp, uint8_t *cqe, CxSyndrome syndrome)
{
    cx_cqe_init(qp->card, cqe, false, CQE_OP_ERROR);
    cx_put(cqe, CQE_SYNDROME, syndrome);
}

void cx_rq_complete_in_error(CxQp *qp, CxSyndrome syndrome)
{
    uint8_t cqe[CQE_BYTES];

    error_cqe_init(qp, cqe, syndrome);
    cx_rq_complete(qp, cqe, true);
}

bool cx_rq_flush(CxQp *qp, unsigned budget)
{
    uint8_t cqe[CQE_BYTES];

    if (qp->rq.held) {
        cx_rq_complete_in_error(qp, SYNDROME_FLUSHED);
    }
    for (; budget && has_posted(qp); budget--) {
        error_cqe_init(qp, cqe, SYNDROME_FLUSHED);
        cx_put(cqe, CQE_WQE_INDEX, qp->rq.taken++);
        cx_qp_complete(qp, qp->receive_cq, cqe, true);
    }
    return !budget;
}

/*
 * D31: nothing announces a late receive but the record.  Polls back off, the
 * more so the more QPs have failed, which bounds their total rate.
 */
static void poll_record(CxCard *card, CxTimer *timer)
{
    CxReceiveQueue *rq = CX_CONTAINER_OF(timer, CxReceiveQueue, poll);
    CxQp *qp = CX_CONTAINER_OF(rq, CxQp, rq);
    uint64_t longest_ns =
        LONGEST_POLL_NS + (uint64_t)card->queues->polled_rqs * FIRST_POLL_NS;

    if (has_posted(qp)) {
        cx_qp_wake(qp);
    }
    rq->poll_ns = cx_min(rq->poll_ns * 2, longest_ns);
    cx_timer_start(card, timer, poll_record, rq->poll_ns);
}

/* D21: late, and after the QP's last receive CQE. */
static void raise_last_wqe(CxCard *card, CxTimer *timer)
{
    CxQp *qp = CX_CONTAINER_OF(timer, CxQp, rq.poll);

    (void)card;
    cx_rq_flush(qp, 0);
    cx_qp_raise(qp, CX_EVENT_LAST_WQE);
}

void cx_rq_start_polling(CxQp *qp)
{
    CxCard *card = qp->card;

    if (qp->srq) {
        cx_timer_start(card, &qp->rq.poll, raise_last_wqe, FIRST_POLL_NS);
    } else if (has_ring(qp)) {
        card->queues->polled_rqs++;
        qp->rq.poll_ns = FIRST_POLL_NS;
        cx_timer_start(card, &qp->rq.poll, poll_record, FIRST_POLL_NS);
    }
}

void cx_rq_free(CxQp *qp)
{
    cx_timer_stop(qp->card, &qp->rq.poll);
    if (qp->rq.poll_ns) {
        qp->card->queues->polled_rqs--;
    }
    if (qp->rq.held) {
        release(qp);
    }
}
