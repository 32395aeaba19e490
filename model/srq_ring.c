/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A shared receive queue at work.  The card follows the links of posted WQEs
 * as soon as it learns of them, so that it can tell when one changes later.
 */
#include "srq.h"
#include "wqe.h"

enum { SRQ_WQE_NEXT = CX_BE16(0x02) };

void cx_srq_fail(CxSrq *srq)
{
    if (!srq->failed) {
        srq->failed = true;
        cx_event_object(srq->card, CX_EVENT_SRQ_CATASTROPHIC, srq->srqn);
    }
}

static bool read_slot(CxSrq *srq, uint16_t slot, uint8_t *wqe, size_t bytes)
{
    return cx_buffer_read(srq->card, &srq->ring,
                          (uint64_t)slot << srq->log_stride, wqe, bytes);
}

static bool learn_posted_wqe(CxSrq *srq)
{
    uint8_t header[SRQ_HEADER_BYTES];
    CxSrqSlot *slot = &srq->slots[srq->tail];

    if (!read_slot(srq, srq->tail, header, sizeof(header))) {
        return false;
    }
    slot->busy = true;
    slot->next = cx_get(header, SRQ_WQE_NEXT);
    if (slot->next >> srq->log_slots) {
        cx_violation(srq->card, "D18",
                     "SRQ %#x: slot %u links to %u, outside the ring",
                     srq->srqn, srq->tail, slot->next);
        return false;
    }
    if (srq->slots[slot->next].busy) {
        cx_violation(srq->card, "D18",
                     "SRQ %#x: slot %u links to %u, which is in use",
                     srq->srqn, srq->tail, slot->next);
        return false;
    }
    srq->tail = slot->next;
    srq->posted++;
    return true;
}

static bool read_record(CxSrq *srq)
{
    uint16_t waiting = srq->posted - srq->taken;
    uint16_t posted;

    if (!cx_read_posted_count(srq->card, srq->record, &posted)) {
        return false;
    }
    if ((uint16_t)(posted - srq->taken) == CX_BIT(srq->log_slots)) {
        cx_violation(srq->card, "D19", "SRQ %#x: every slot is posted",
                     srq->srqn);
        return false;
    }
    if ((uint16_t)(posted - srq->posted) >= CX_BIT(srq->log_slots) - waiting) {
        cx_violation(srq->card, "D16",
                     "SRQ %#x: the record went from %u to %u, with %u taken",
                     srq->srqn, srq->posted, posted, srq->taken);
        return false;
    }
    while (srq->posted != posted) {
        if (!learn_posted_wqe(srq)) {
            return false;
        }
    }
    return true;
}

unsigned cx_srq_available(CxSrq *srq)
{
    if (srq->failed || !read_record(srq)) {
        cx_srq_fail(srq);
        return 0;
    }
    return (uint16_t)(srq->posted - srq->taken);
}

static bool read_head(CxSrq *srq, uint8_t *wqe)
{
    uint16_t next = srq->slots[srq->head].next;

    if (!read_slot(srq, srq->head, wqe, CX_BIT(srq->log_stride))) {
        return false;
    }
    if (cx_get(wqe, SRQ_WQE_NEXT) != next) {
        cx_violation(srq->card, "D19",
                     "SRQ %#x: the link of posted slot %u went from %u to %u",
                     srq->srqn, srq->head, next, cx_get(wqe, SRQ_WQE_NEXT));
        return false;
    }
    return true;
}

bool cx_srq_take(CxSrq *srq, uint8_t *wqe, uint16_t *slot)
{
    unsigned available = cx_srq_available(srq);

    if (!available) {
        return false;
    }
    if (!read_head(srq, wqe)) {
        cx_srq_fail(srq);
        return false;
    }
    *slot = srq->head;
    srq->head = srq->slots[srq->head].next;
    srq->taken++;

    if (available - 1 < srq->limit) { /* D20 */
        srq->limit = 0;
        cx_event_object(srq->card, CX_EVENT_SRQ_LIMIT, srq->srqn);
    }
    return true;
}

void cx_srq_give_back(CxSrq *srq, uint16_t slot)
{
    srq->slots[slot].busy = false;
}
