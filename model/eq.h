/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Raising events.  An entry is written at once; its interrupt is deferred. */
#ifndef CX_EQ_H
#define CX_EQ_H

#include "cmd.h"
#include "field.h"

typedef enum CxEventType {
    CX_EVENT_COMPLETION = 0x00,
    CX_EVENT_PATH_MIGRATED = 0x01,
    CX_EVENT_ESTABLISHED = 0x02,
    CX_EVENT_SQ_DRAINED = 0x03,
    CX_EVENT_CQ_ERROR = 0x04,
    CX_EVENT_QP_CATASTROPHIC = 0x05,
    CX_EVENT_MIGRATION_FAILED = 0x07,
    CX_EVENT_CARD_CATASTROPHIC = 0x08,
    CX_EVENT_PORT_CHANGE = 0x09,
    CX_EVENT_COMMAND = 0x0a,
    CX_EVENT_EQ_OVERFLOW = 0x0f,
    CX_EVENT_INVALID_REQUEST = 0x10,
    CX_EVENT_ACCESS_VIOLATION = 0x11,
    CX_EVENT_SRQ_CATASTROPHIC = 0x12,
    CX_EVENT_LAST_WQE = 0x13,
    CX_EVENT_SRQ_LIMIT = 0x14,
    CX_EVENT_OP_REQUEST = 0x1a,
    CX_EVENT_WARNING = 0x1b,
    CX_EVENT_PORT_MANAGEMENT = 0x1d,
    CX_EVENT_CABLE = 0x3e,
} CxEventType;

enum {
    CX_EQE_BYTES = 32,

    CX_EQE_TYPE = CX_BYTE(0x01),
    CX_EQE_SUBTYPE = CX_BYTE(0x03),
    CX_EQE_DATA_AT = 0x04,
    CX_EQE_NUMBER = CX_FIELD(0x04, 23, 0),    /* of a QP, SRQ or CQ */
    CX_EQE_MANAGED_PORT = CX_BYTE(0x07),      /* management and cable events */
    CX_EQE_CQ_SYNDROME = CX_BYTE(0x0f),
    CX_EQE_CHANGED_PORT = CX_FIELD(0x0c, 31, 28),
};

/* Starts an entry in which every field that is not set later holds noise. */
void cx_event_init(CxCard *card, uint8_t eqe[CX_EQE_BYTES], unsigned type,
                   unsigned subtype);
/* To the EQ that MAP_EQ chose for the entry's type, or nowhere (C34). */
void cx_event_raise(CxCard *card, const uint8_t eqe[CX_EQE_BYTES]);
/* The same, for an event that holds only an object's number (C36). */
void cx_event_object(CxCard *card, CxEventType type, uint32_t number);
void cx_event_completion(CxCard *card, uint32_t eqn, uint32_t cqn);

/* A CQ keeps its EQ from being reclaimed (C29). */
CxStatus cx_eq_hold(CxCard *card, uint32_t eqn);
void cx_eq_drop(CxCard *card, uint32_t eqn);

#endif
