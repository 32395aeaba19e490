/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The send queue's ring.  The card copies each WQE when it first finds it
 * valid, or later if memory is short, and works from the copy.  The ring's
 * discipline is judged inside the doorbell, the one moment when software is
 * known to have finished with it.
 */
#include <stdlib.h>
#include <string.h>

#include "qp.h"

enum { HEADROOM_WITHOUT_PREFETCH = 2, CTRL_OWNER_BYTES = 4 };

bool cx_sq_read(CxQp *qp, uint32_t index, uint8_t *data, size_t bytes)
{
    const CxRing *ring = &qp->sq.ring;
    uint64_t size = (uint64_t)ring->slots * ring->stride;
    uint64_t offset = (uint64_t)(index % ring->slots) * ring->stride;

    for (size_t done = 0; done < bytes; offset = 0) {
        size_t piece = cx_min(bytes - done, size - offset);

        if (!cx_buffer_read(qp->card, &qp->buffer, ring->offset + offset,
                            data + done, piece)) {
            cx_qp_abort(qp);
            return false;
        }
        done += piece;
    }
    return true;
}

static bool is_valid(const CxQp *qp, uint32_t index, const uint8_t *ctrl)
{
    return cx_get(ctrl, CTRL_OWNER) == !!(index & qp->sq.ring.slots);
}

static unsigned wqe_bytes(const uint8_t *ctrl)
{
    return cx_max(cx_get(ctrl, CTRL_UNITS), 1) * WQE_UNIT_BYTES;
}

static unsigned wqe_slots(const CxQp *qp, const uint8_t *ctrl)
{
    return cx_div_round_up(wqe_bytes(ctrl), qp->sq.ring.stride);
}

static size_t list_bytes(unsigned wqe_bytes)
{
    return wqe_bytes / WQE_UNIT_BYTES * sizeof(CxSegment);
}

static size_t copy_bytes(unsigned wqe_bytes)
{
    return sizeof(CxSendWqe) + list_bytes(wqe_bytes) + wqe_bytes;
}

/* One copy at a time is enough to keep a queue moving. */
static bool may_copy(const CxQp *qp)
{
    return STAILQ_EMPTY(&qp->sq.wqes) || cx_budget_ample(qp->card);
}

static void append(CxQp *qp, const uint8_t *raw)
{
    CxSendQueue *sq = &qp->sq;
    unsigned bytes = wqe_bytes(raw);
    CxSendWqe *wqe = cx_alloc(copy_bytes(bytes));

    cx_budget_charge(qp->card, copy_bytes(bytes));
    wqe->index = sq->copied;
    wqe->slots = wqe_slots(qp, raw);
    wqe->bytes = bytes;
    wqe->sgl.segments = (CxSegment *)(wqe + 1);
    wqe->raw = (uint8_t *)wqe->sgl.segments + list_bytes(bytes);
    memcpy(wqe->raw, raw, bytes);

    STAILQ_INSERT_TAIL(&sq->wqes, wqe, link);
    sq->unstarted = sq->unstarted ? sq->unstarted : wqe;
    sq->copied += wqe->slots;
    if (wqe->slots > 1) {
        cx_tolerated(qp->card, "W5");
    }
}

static void free_copy(CxQp *qp, CxSendWqe *wqe)
{
    cx_budget_refund(qp->card, copy_bytes(wqe->bytes));
    free(wqe);
}

/* D1, D2: the owner bit alone finds work, and is read before the rest. */
static bool read_valid(CxQp *qp, uint32_t index, uint8_t *raw)
{
    unsigned stride = qp->sq.ring.stride;

    return cx_sq_read(qp, index, raw, CTRL_OWNER_BYTES) &&
           is_valid(qp, index, raw) && cx_sq_read(qp, index, raw, stride) &&
           (wqe_bytes(raw) <= stride ||
            cx_sq_read(qp, index + 1, raw + stride, wqe_bytes(raw) - stride));
}

static bool fetch(CxQp *qp)
{
    CxSendQueue *sq = &qp->sq;
    const CxSendWqe *oldest = STAILQ_FIRST(&sq->wqes);
    uint8_t raw[WQE_MAX_SEND_BYTES];

    if ((oldest && sq->seen - oldest->index >= sq->ring.slots) ||
        !read_valid(qp, sq->seen, raw)) {
        return false;
    }
    cx_prefetch_check_wqe(qp, raw, wqe_bytes(raw));
    if (sq->copied == sq->seen && may_copy(qp)) {
        append(qp, raw);
    }
    sq->seen += wqe_slots(qp, raw);
    sq->spans_slots |= cx_qp_is_raw(qp) && wqe_slots(qp, raw) > 1;
    return true;
}

static void report_change(CxQp *qp, uint32_t index)
{
    cx_violation(qp->card, "D2", "QP %#x: WQE %u changed once it was valid",
                 qp->qpn, (uint16_t)index);
}

/* Copies the WQEs that fetch() had to leave in the ring. */
static void catch_up(CxQp *qp)
{
    CxSendQueue *sq = &qp->sq;
    uint8_t raw[WQE_MAX_SEND_BYTES];

    while (sq->copied != sq->seen && may_copy(qp)) {
        if (read_valid(qp, sq->copied, raw) &&
            wqe_slots(qp, raw) <= sq->seen - sq->copied) {
            append(qp, raw);
        } else {
            report_change(qp, sq->copied);
            sq->seen = sq->copied;
            cx_prefetch_free(qp);
        }
    }
}

/* D1, at the first doorbell: real WQEs, then only slots marked invalid. */
static bool is_initialised(CxQp *qp)
{
    uint8_t ctrl[CTRL_BYTES] = { 0 };
    uint32_t posted = 0;

    for (uint32_t i = 0; i < qp->sq.ring.slots; i = cx_max(i + 1, posted)) {
        if (!cx_sq_read(qp, i, ctrl, sizeof(ctrl))) {
            return false;
        }
        if (!is_valid(qp, i, ctrl)) {
            continue;
        }
        if (i != posted ||
            (!cx_get(ctrl, CTRL_UNITS) && !cx_get(ctrl, CTRL_FENCE))) {
            cx_violation(qp->card, "D1",
                         "QP %#x: slot %u looks valid but was never posted",
                         qp->qpn, i);
            return false;
        }
        posted += wqe_slots(qp, ctrl);
    }
    cx_prefetch_learn_habit(qp, ctrl);
    return true;
}

static bool has_headroom(CxQp *qp)
{
    const CxSendQueue *sq = &qp->sq;
    uint32_t in_use = sq->seen - sq->reported;
    uint32_t headroom = cx_qpc(qp, QPC_NO_PREFETCH)
                            ? HEADROOM_WITHOUT_PREFETCH
                            : SQ_PREFETCH_BYTES / sq->ring.stride + 1;

    if (in_use + headroom > sq->ring.slots) {
        cx_violation(qp->card, "D3",
                     "QP %#x: %u of %u slots are in use, and %u must stay free",
                     qp->qpn, in_use, sq->ring.slots, headroom);
        return false;
    }
    return true;
}

void cx_sq_ring(CxQp *qp)
{
    CxSendQueue *sq = &qp->sq;
    uint32_t seen = sq->seen;

    sq->rung = sq->rung || is_initialised(qp);
    if (!sq->rung) {
        return;
    }
    while (fetch(qp)) {
        /* at most one lap */
    }
    if (sq->seen == seen) {
        cx_tolerated(qp->card, "W6");
    }
    if (qp->state == QP_INIT || qp->state == QP_RTR) {
        cx_tolerated(qp->card, "W16");
    }
    if (has_headroom(qp)) {
        cx_prefetch_check_stamps(qp);
    }
    cx_qp_wake(qp);
}

static bool ring_holds(CxQp *qp, uint32_t index, const uint8_t *raw)
{
    uint8_t expected[WQE_MAX_SEND_BYTES], actual[WQE_MAX_SEND_BYTES];
    unsigned bytes = wqe_bytes(raw);

    if (!cx_sq_read(qp, index, actual, bytes)) {
        return true; /* already reported */
    }
    memcpy(expected, raw, bytes);
    cx_wqe_clear_blueflame(expected);
    cx_wqe_clear_blueflame(actual);
    return !memcmp(expected, actual, bytes);
}

/* Since the copy must equal the ring, the card always works from the ring. */
void cx_sq_ring_with(CxQp *qp, const uint8_t *copy)
{
    uint16_t counter = cx_get(copy, CTRL_BLUEFLAME_INDEX);
    uint32_t seen = qp->sq.seen, last;

    cx_sq_ring(qp);
    last = qp->sq.seen - wqe_slots(qp, copy);
    if (counter == (uint16_t)qp->sq.seen && !ring_holds(qp, last, copy)) {
        cx_violation(qp->card, "D13",
                     "QP %#x: WQE %u came by BlueFlame before it was valid",
                     qp->qpn, counter);
    } else if (counter != (uint16_t)last) {
        cx_violation(qp->card, "D12",
                     "QP %#x: BlueFlame counter %u, but the last WQE is %u",
                     qp->qpn, counter, (uint16_t)last);
    } else if (!ring_holds(qp, last, copy)) {
        cx_violation(qp->card, "D13",
                     "QP %#x: the BlueFlame copy of WQE %u is not the ring's",
                     qp->qpn, counter);
    } else if (seen != last) {
        cx_tolerated(qp->card, seen == qp->sq.seen ? "W3" : "W4");
    }
}

static void trace(CxQp *qp, const CxSendWqe *wqe)
{
    if (cx_qp_trace_begin(qp, "send", wqe->index)) {
        cx_trace_bytes(qp->card, "data", wqe->raw, wqe->bytes);
        cx_trace_end(qp->card);
    }
}

/* D2, D5: a busy card needs no doorbell. */
static void run_ahead(CxQp *qp)
{
    if (cx_sometimes(qp->card, 2) && fetch(qp)) {
        qp->card->counters.unrung_wqes++;
    } else {
        cx_prefetch_next_slot(qp);
    }
}

CxSendWqe *cx_sq_peek(CxQp *qp)
{
    CxSendQueue *sq = &qp->sq;
    CxSendWqe *wqe;

    if (!sq->unstarted && !STAILQ_EMPTY(&sq->wqes)) {
        run_ahead(qp);
    }
    wqe = cx_qp_is_sending(qp) ? sq->unstarted : NULL;
    if (wqe && wqe->kind == WORK_UNDECODED) {
        qp->card->counters.send_wqes++;
        trace(qp, wqe);
        wqe->syndrome = cx_send_wqe_decode(qp, wqe);
    }
    return wqe;
}

static void report(CxQp *qp, const CxSendWqe *wqe)
{
    uint8_t cqe[CQE_BYTES];

    cx_cqe_init(qp->card, cqe, true,
                wqe->syndrome ? CQE_OP_ERROR : (unsigned)wqe->opcode);
    cx_put(cqe, CQE_WQE_INDEX, wqe->index);
    if (wqe->syndrome) {
        cx_put(cqe, CQE_SYNDROME, wqe->syndrome);
    } else if (cx_wqe_fetches(wqe)) {
        cx_put(cqe, CQE_BYTE_COUNT, wqe->sgl.bytes);
    }
    qp->sq.reported = wqe->index + wqe->slots;
    cx_qp_complete(qp, qp->send_cq, cqe, false);
}

void cx_sq_complete(CxQp *qp)
{
    CxSendQueue *sq = &qp->sq;
    CxSendWqe *wqe = STAILQ_FIRST(&sq->wqes);

    if (sq->unstarted == wqe) {
        sq->unstarted = STAILQ_NEXT(wqe, link);
    }
    STAILQ_REMOVE_HEAD(&sq->wqes, link);
    if (wqe->syndrome != SYNDROME_FLUSHED &&
        !ring_holds(qp, wqe->index, wqe->raw)) {
        report_change(qp, wqe->index);
    }
    if (wqe->syndrome || cx_get(wqe->raw, CTRL_SIGNAL) == SIGNAL_COMPLETION) {
        report(qp, wqe);
    }
    free_copy(qp, wqe);
    catch_up(qp);
}

bool cx_sq_flush(CxQp *qp, unsigned budget)
{
    for (; budget && !STAILQ_EMPTY(&qp->sq.wqes); budget--) {
        STAILQ_FIRST(&qp->sq.wqes)->syndrome = SYNDROME_FLUSHED;
        cx_sq_complete(qp);
    }
    return !STAILQ_EMPTY(&qp->sq.wqes);
}

void cx_sq_free(CxQp *qp)
{
    CxSendWqe *wqe;

    while ((wqe = STAILQ_FIRST(&qp->sq.wqes))) {
        STAILQ_REMOVE_HEAD(&qp->sq.wqes, link);
        free_copy(qp, wqe);
    }
    cx_prefetch_free(qp);
}
