/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Completion queues: cq.c serves their commands, cq_ring.c fills and arms. */
#ifndef CX_CQ_H
#define CX_CQ_H

#include "card.h"
#include "cqe.h"

enum {
    CQ_INDEX_MASK = 0xffffff,
    CX_QUEUE_PAGE_SHIFT = 12, /* a context gives page size over this (C28) */
};

typedef enum CxCqStatus {
    CQ_HEALTHY = 0x0,
    CQ_OVERRUN = 0x9,
    CQ_WRITE_FAILED = 0xa,
} CxCqStatus;

typedef enum CxCqArming {
    CQ_NEVER_ARMED = 0x0,
    CQ_ARMED_SOLICITED = 0x6,
    CQ_ARMED = 0x9,
    CQ_FIRED = 0xa,
} CxCqArming;

/* An injected fault: this value takes the place of a field of an entry. */
typedef struct CxCqeLie {
    CxField field; /* 0 for none */
    uint32_t value;
} CxCqeLie;

typedef struct CxCq {
    CxCard *card;
    uint32_t cqn, eqn, uar;
    unsigned users; /* QPs and SRQs (C29) */
    CxCqStatus status;
    bool ignore_overrun, collapsed, timestamps;

    CxBuffer ring;
    unsigned log_entries;
    uint64_t record;
    /* Indices count entries since the handover, and wrap at 24 bits. */
    uint32_t producer;
    uint32_t consumer;  /* as last read from the record */
    uint32_t solicited; /* the producer after the last solicited entry */
    uint32_t notified;  /* the producer at the last event */
    bool has_solicited; /* that entry may still be unconsumed */

    CxCqArming arming;
    unsigned sequence;    /* that the next arm should carry (D27) */
    uint32_t armed_index; /* the consumer index in the last arm */
    uint16_t moderation_count, moderation_us;
    CxTimer event;

    CxCqeLie next_lie;
} CxCq;

static inline uint32_t cx_cq_distance(uint32_t from, uint32_t to)
{
    return (to - from) & CQ_INDEX_MASK;
}

/* For a QP or SRQ that names @cqn.  The caller decrements users when done. */
CxStatus cx_cq_hold(CxCard *card, uint32_t cqn, CxCq **cq);

/* Starts an entry in which every field that is not set later holds noise. */
void cx_cqe_init(CxCard *card, uint8_t *cqe, bool send, unsigned opcode);
/* False if the CQ is dead, or dies of this entry. */
bool cx_cq_push(CxCq *cq, uint8_t *cqe, bool solicited);
/* Kills the CQ, and raises its error event. */
void cx_cq_fail(CxCq *cq, CxCqStatus status);
/* The 8 bytes of an arm doorbell, as rung on page @uar. */
void cx_cq_arm(CxCard *card, uint32_t uar, const uint8_t *doorbell);

/* The entries that software has yet to consume, by its record. */
uint32_t cx_cq_pending(CxCq *cq);
/* Writes the entry at the producer index, which the caller knows is free. */
bool cx_cq_write(CxCq *cq, uint8_t *cqe);

#endif
