/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A completion queue at work: entries, overrun, arming and moderation. */
#include <string.h>

#include "cq.h"
#include "port.h"

enum {
    RECORD_BYTES = 8,
    RECORD_CONSUMER = CX_FIELD(0x00, 23, 0),
    RECORD_SEQUENCE = CX_FIELD(0x04, 29, 28),
    RECORD_COMMAND = CX_FIELD(0x04, 26, 24),
    RECORD_ARMED_INDEX = CX_FIELD(0x04, 23, 0),

    DOORBELL_SEQUENCE = CX_FIELD(0x00, 29, 28),
    DOORBELL_COMMAND = CX_FIELD(0x00, 26, 24),
    DOORBELL_CQN = CX_FIELD(0x00, 23, 0),
    DOORBELL_INDEX = CX_FIELD(0x04, 23, 0),

    ARM_SOLICITED = 1,
    ARM_ANY = 2,
    SEQUENCE_MASK = 3,

    EVENT_SYNDROME_OVERRUN = 1,
    EVENT_SYNDROME_ACCESS = 2,
};

static bool index_before(uint32_t a, uint32_t b)
{
    uint32_t distance = cx_cq_distance(a, b);

    return distance && distance <= CQ_INDEX_MASK / 2;
}

static bool read_record(CxCq *cq, uint8_t *record)
{
    return cx_dma_read(cq->card, cq->record, record, RECORD_BYTES,
                       "a CQ's doorbell record");
}

uint32_t cx_cq_pending(CxCq *cq)
{
    uint32_t pending = cx_cq_distance(cq->consumer, cq->producer);
    uint8_t record[RECORD_BYTES];
    uint32_t consumer;

    if (!read_record(cq, record)) {
        return pending;
    }
    consumer = cx_get(record, RECORD_CONSUMER);
    if (cx_cq_distance(cq->consumer, consumer) > pending) {
        cx_violation(cq->card, "D16",
                     "CQ %#x: the consumer index went from %#x to %#x, with "
                     "the producer at %#x",
                     cq->cqn, cq->consumer, consumer, cq->producer);
        return pending;
    }
    cq->consumer = consumer;
    return cx_cq_distance(consumer, cq->producer);
}

void cx_cq_fail(CxCq *cq, CxCqStatus status)
{
    uint8_t eqe[CX_EQE_BYTES];

    if (cq->status != CQ_HEALTHY) {
        return;
    }
    cq->status = status;
    cx_event_init(cq->card, eqe, CX_EVENT_CQ_ERROR, 0);
    cx_put(eqe, CX_EQE_NUMBER, cq->cqn);
    cx_put(eqe, CX_EQE_CQ_SYNDROME,
           status == CQ_OVERRUN ? EVENT_SYNDROME_OVERRUN
                                : EVENT_SYNDROME_ACCESS);
    cx_event_raise(cq->card, eqe);
}

static void fire(CxCard *card, CxTimer *timer)
{
    CxCq *cq = CX_CONTAINER_OF(timer, CxCq, event);

    cq->arming = CQ_FIRED;
    cq->sequence = (cq->sequence + 1) & SEQUENCE_MASK;
    cq->notified = cq->producer;
    card->counters.cq_events++;
    cx_event_completion(card, cq->eqn, cq->cqn);
}

/* D28: judged by the index in the arm, not by what has been consumed since. */
static bool event_due(const CxCq *cq)
{
    switch (cq->arming) {
    case CQ_ARMED:
        return index_before(cq->armed_index, cq->producer);
    case CQ_ARMED_SOLICITED:
        return cq->has_solicited &&
               index_before(cq->armed_index, cq->solicited);
    default:
        return false;
    }
}

static void notify(CxCq *cq)
{
    uint32_t waiting = cx_cq_distance(cq->armed_index, cq->producer);

    if (!event_due(cq)) {
        return;
    }
    if (!cq->moderation_us ||
        (cq->moderation_count && waiting >= cq->moderation_count)) {
        cx_timer_stop(cq->card, &cq->event);
        fire(cq->card, &cq->event);
    } else if (!cx_timer_pending(&cq->event)) {
        cx_timer_start(cq->card, &cq->event, fire, cq->moderation_us * CX_US);
    }
}

void cx_cqe_init(CxCard *card, uint8_t *cqe, bool send, unsigned opcode)
{
    cx_junk(card, cqe, CQE_BYTES);
    cx_put(cqe, CQE_IS_SEND, send);
    cx_put(cqe, CQE_IS_INLINE, 0);
    cx_put(cqe, CQE_OPCODE, opcode);
}

bool cx_cq_write(CxCq *cq, uint8_t *cqe)
{
    const CxHca *hca = &cq->card->hca;
    uint32_t slot = cq->producer & (CX_BIT(cq->log_entries) - 1);
    uint64_t offset = cq->collapsed ? 0 : (uint64_t)slot * hca->cqe_bytes;
    unsigned owner_byte = hca->cqe_offset + CQE_BYTES - 1;
    uint8_t entry[2 * CQE_BYTES];

    cx_put(cqe, CQE_OWNER, cq->producer >> cq->log_entries);
    cx_junk(cq->card, entry, hca->cqe_offset);
    memcpy(entry + hca->cqe_offset, cqe, CQE_BYTES);

    /* D22: a CPU may be polling, so the owner's byte goes last and alone. */
    if (!cx_buffer_write(cq->card, &cq->ring, offset, entry, owner_byte) ||
        !cx_buffer_write(cq->card, &cq->ring, offset + owner_byte,
                         entry + owner_byte, 1)) {
        cx_cq_fail(cq, CQ_WRITE_FAILED);
        return false;
    }
    cq->producer = (cq->producer + 1) & CQ_INDEX_MASK;
    return true;
}

static bool has_room(CxCq *cq)
{
    uint32_t room;

    if (cq->ignore_overrun || cq->collapsed) {
        return true;
    }
    room = CX_BIT(cq->log_entries) - cx_cq_pending(cq);
    if (room == 1) {
        cx_tolerated(cq->card, "W12");
    }
    return room > 0;
}

/* The carry into the high word comes one tick late; readers correct for it. */
static void put_timestamp(CxCard *card, uint8_t *cqe)
{
    uint64_t ticks = cx_core_clock(card);

    cx_put(cqe, CQE_TIME_HIGH, (ticks - 1) >> 16);
    cx_put(cqe, CQE_TIME_LOW, ticks);
}

bool cx_cq_push(CxCq *cq, uint8_t *cqe, bool solicited)
{
    if (cq->status != CQ_HEALTHY) {
        return false;
    }
    if (!has_room(cq)) {
        cx_diag_count(cq->card, 0, CX_DIAG_CQ_OVERRUN);
        cx_cq_fail(cq, CQ_OVERRUN);
        return false;
    }
    if (cq->timestamps) {
        put_timestamp(cq->card, cqe);
    }
    if (cq->next_lie.field) {
        cx_put(cqe, cq->next_lie.field, cq->next_lie.value);
        cq->next_lie.field = 0;
    }
    if (!cx_cq_write(cq, cqe)) {
        return false;
    }
    cq->card->counters.completions++;

    if (solicited) {
        cq->solicited = cq->producer;
        cq->has_solicited = true;
    } else if (cx_cq_distance(cq->solicited, cq->producer) >
               CX_BIT(cq->log_entries)) {
        cq->has_solicited = false; /* before the index wraps past it */
    }
    notify(cq);
    return true;
}

/*
 * Arming takes no lock, so the record may already hold a later arm.  It must
 * never hold an earlier one.
 */
static void check_arm_record(CxCq *cq, const uint8_t *doorbell)
{
    uint8_t record[RECORD_BYTES];
    unsigned lead;

    if (!read_record(cq, record)) {
        return;
    }
    lead = cx_get(record, RECORD_SEQUENCE) -
           cx_get(doorbell, DOORBELL_SEQUENCE);
    if (!cx_get(record, RECORD_COMMAND) ||
        (lead & SEQUENCE_MASK) == SEQUENCE_MASK ||
        index_before(cx_get(record, RECORD_ARMED_INDEX),
                     cx_get(doorbell, DOORBELL_INDEX))) {
        cx_violation(cq->card, "D27",
                     "CQ %#x: the record's arm word %#010x is behind the "
                     "doorbell %#010x %#010x",
                     cq->cqn, cx_get(record, CX_BE32(4)),
                     cx_get(doorbell, CX_BE32(0)),
                     cx_get(doorbell, CX_BE32(4)));
    }
}

/* False for the sequence number that has already fired. */
static bool accept_sequence(CxCq *cq, unsigned sequence)
{
    if (cq->arming != CQ_NEVER_ARMED &&
        sequence == ((cq->sequence - 1) & SEQUENCE_MASK)) {
        cx_tolerated(cq->card, "W11");
        return false;
    }
    if (sequence != cq->sequence) {
        cx_violation(cq->card, "D27", "CQ %#x: armed with sequence %u, not %u",
                     cq->cqn, sequence, cq->sequence);
        cq->sequence = sequence;
    }
    return true;
}

static bool arm_is_valid(CxCq *cq, uint32_t uar, const uint8_t *doorbell)
{
    unsigned command = cx_get(doorbell, DOORBELL_COMMAND);
    uint32_t index = cx_get(doorbell, DOORBELL_INDEX);

    if (uar != cq->uar) {
        cx_violation(cq->card, "D27", "CQ %#x of UAR %u was armed on UAR %u",
                     cq->cqn, cq->uar, uar);
    } else if (command != ARM_SOLICITED && command != ARM_ANY) {
        cx_violation(cq->card, "D27", "CQ %#x: arm command %u", cq->cqn,
                     command);
    } else if (index_before(cq->producer, index)) {
        cx_violation(cq->card, "D27",
                     "CQ %#x: armed at index %#x, past the producer's %#x",
                     cq->cqn, index, cq->producer);
    } else {
        return true;
    }
    return false;
}

void cx_cq_arm(CxCard *card, uint32_t uar, const uint8_t *doorbell)
{
    CxCq *cq = cx_object_find(card, CX_CQ, cx_get(doorbell, DOORBELL_CQN));

    card->counters.cq_doorbells++;
    if (!cq) {
        card->counters.dead_doorbells++;
        return;
    }
    if (!arm_is_valid(cq, uar, doorbell)) {
        return;
    }
    check_arm_record(cq, doorbell);
    if (!accept_sequence(cq, cx_get(doorbell, DOORBELL_SEQUENCE))) {
        return;
    }

    if (cq->arming == CQ_ARMED || cq->arming == CQ_ARMED_SOLICITED) {
        cx_tolerated(card, "W11");
    }
    if (cx_get(doorbell, DOORBELL_COMMAND) == ARM_ANY) {
        cq->arming = CQ_ARMED;
    } else if (cq->arming != CQ_ARMED) {
        cq->arming = CQ_ARMED_SOLICITED;
    }
    cq->armed_index = cx_get(doorbell, DOORBELL_INDEX);
    notify(cq);
}
