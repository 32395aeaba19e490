/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shared receive queues: srq.c serves their commands, srq_ring.c their WQEs. */
#ifndef CX_SRQ_H
#define CX_SRQ_H

#include "cq.h"

enum { SRQ_HEADER_BYTES = 16 };

typedef struct CxSrqSlot {
    bool busy; /* posted, and not yet completed */
    uint16_t next;
} CxSrqSlot;

typedef struct CxSrq {
    CxCard *card;
    uint32_t srqn, pd, xrc_domain;
    uint64_t serial; /* tells it from an earlier SRQ of the same number */
    CxCq *cq;        /* for XRC; else NULL */
    unsigned users;  /* QPs (C29) */
    bool failed;

    CxBuffer ring;
    unsigned log_slots, log_stride;
    uint64_t record;
    CxSrqSlot *slots;
    uint16_t posted; /* the record, as last read */
    uint16_t taken;
    uint16_t head; /* the slot to take next */
    uint16_t tail; /* the slot that software will post next */
    uint16_t limit;
} CxSrq;

/* For a QP that names @srqn.  The caller decrements users when done. */
CxStatus cx_srq_hold(CxCard *card, uint32_t srqn, CxSrq **srq);

/* How many WQEs wait, by the record.  None do on an SRQ that has failed. */
unsigned cx_srq_available(CxSrq *srq);
/* Dequeues a WQE: its whole stride into @wqe.  False if there is none. */
bool cx_srq_take(CxSrq *srq, uint8_t *wqe, uint16_t *slot);
/* The card has finished with a slot, which software may now link again. */
void cx_srq_give_back(CxSrq *srq, uint16_t slot);
/* Kills the SRQ, and raises its catastrophic event. */
void cx_srq_fail(CxSrq *srq);

#endif
