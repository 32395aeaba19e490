/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The scripted driver's queues.  Like the rest of it they keep every rule, in
 * steps that a test can leave out or spoil.  All lives until the test ends.
 */
#ifndef VERBS_H
#define VERBS_H

#include "cqe.h"
#include "ports.h"
#include "qpc.h"
#include "wqe.h"

enum {
    OP_QUERY_CQ = 0x18, OP_RST2INIT = 0x19, OP_INIT2RTR = 0x1a,
    OP_RTR2RTS = 0x1b, OP_RTS2RTS = 0x1c, OP_SQERR2RTS = 0x1d, OP_2ERR = 0x1e,
    OP_RTS2SQD = 0x1f, OP_SQD2RTS = 0x20, OP_2RST = 0x21, OP_QUERY_QP = 0x22,
    OP_CONF_SPECIAL_QP = 0x23, OP_MODIFY_CQ = 0x2c, OP_INIT2INIT = 0x2d,
    OP_SW2HW_SRQ = 0x35, OP_HW2SW_SRQ = 0x36, OP_QUERY_SRQ = 0x37,
    OP_SQD2SQD = 0x38, OP_ARM_SRQ = 0x40,
};

enum {
    CQC_STATUS = CX_FIELD(0x00, 31, 28),
    CQC_TIMESTAMPS = CX_FLAG(0x00, 19),
    CQC_LOG_ENTRIES = CX_FIELD(0x0c, 28, 24),
    CQC_UAR = CX_FIELD(0x0c, 23, 0),
    CQC_MODERATION_US = CX_BE16(0x10),
    CQC_MODERATION_COUNT = CX_BE16(0x12),
    CQC_EQN = CX_BYTE(0x17),
    CQC_MTT_OFFSET = CX_FIELD(0x18, 39, 0),
    CQC_RECORD = CX_BE64(0x38),
    ARM_SOLICITED = 1,
    ARM_ANY = 2,

    SRQC_STATE = CX_FIELD(0x00, 31, 28),
    SRQC_LOG_SLOTS = CX_FIELD(0x00, 27, 24),
    SRQC_SRQN = CX_FIELD(0x00, 23, 0),
    SRQC_LOG_STRIDE = CX_BYTE(0x04),
    SRQC_XRC_DOMAIN = CX_BE16(0x06),
    SRQC_CQN = CX_FIELD(0x08, 23, 0),
    SRQC_MTT_OFFSET = CX_FIELD(0x10, 39, 0),
    SRQC_PD = CX_BE32(0x18),
    SRQC_LIMIT = CX_BE16(0x1c),
    SRQC_RECORD = CX_BE64(0x28),
    SRQ_NEXT = CX_BE16(0x02),
    SRQ_SLOTS = 8,
    SRQ_STRIDE = 32,

    UAR_SEND = 0x14,
    UAR_ARM = 0x20,
    MEMORY_BYTES = 4 << 20,
    TEST_QKEY = 0x1234,
    TEST_MTU = 1024,
    SPECIAL_BASE = 512,
};

/* An open card with both ports up, and one region. */
typedef struct Node {
    Rig *rig;
    EventQueue events, completions;
    uint16_t lid; /* of port 1; port 2 has the next */
    uint8_t *memory;
    uint32_t key;
    uint32_t next_number[CX_KINDS];
} Node;

typedef struct Cq {
    Node *node;
    uint32_t number, consumer;
    unsigned log_entries, sequence;
    uint8_t *ring, *record;
} Cq;

typedef struct Srq {
    Node *node;
    uint32_t number;
    uint16_t head, tail, posted;
    uint8_t *ring, *record;
} Srq;

typedef struct Qp {
    Node *node;
    uint32_t number;
    uint8_t context[QPC_BYTES]; /* sent whole with every transition */
    Cq *send_cq, *receive_cq;
    uint8_t *sq, *rq, *record;
    uint32_t sent, received; /* WQEs posted */
    struct Qp *peer;
} Qp;

typedef struct Wqe {
    uint8_t raw[WQE_MAX_SEND_BYTES];
    unsigned bytes;
} Wqe;

/* The second takes a card from driver_prepare(), with its own INIT_HCA. */
Node *node_open(const char *properties);
Node *node_start(Rig *rig);
/* Cables them, and makes every port active. */
void nodes_connect(Node *a, Node *b);
/* Sets a subnet management attribute of 64 bytes, as a manager would. */
void node_set_attribute(Node *node, unsigned port, uint16_t id,
                        const uint8_t *data);
void expect_event(Node *node, CxEventType type, uint32_t number);
void expect_no_event(Node *node);
/* Consumes the completion events that have come, and counts them. */
unsigned completion_events(Node *node);

/* The first of each pair only fills in the input mailbox. */
Cq *cq_describe(Node *node, unsigned log_entries);
Cq *cq_create(Node *node, unsigned log_entries);
uint8_t *cq_entry(const Cq *cq, uint32_t index);
const uint8_t *cq_poll(Cq *cq);
/* Waits for the next entry, which must carry @syndrome. */
const uint8_t *expect_cqe(Cq *cq, CxSyndrome syndrome);
void expect_no_cqe(Cq *cq);
void cq_record_arm(Cq *cq, unsigned command);
void cq_ring_arm(Cq *cq, uint32_t uar, unsigned command);
void cq_arm(Cq *cq, unsigned command);

Srq *srq_describe(Node *node);
Srq *srq_create(Node *node);
void srq_post(Srq *srq, size_t offset, uint32_t bytes);
void srq_recycle(Srq *srq, uint16_t slot);

/* A kernel's QP in RESET, with CQs, and a context that a test may change. */
Qp *qp_new(Node *node, CxTransport transport);
Qp *qp_new_special(Node *node, unsigned which);
void qp_use_srq(Qp *qp, const Srq *srq);
void qp_drop_privilege(Qp *qp);
CxStatus qp_modify(Qp *qp, uint16_t opcode, uint32_t mask);
/* Makes the rings that the context describes, then RST2INIT. */
CxStatus qp_init(Qp *qp);
void qp_ready(Qp *qp); /* from RESET to RTS */
/* Makes them each other's peer, and both ready; returns @a. */
Qp *qp_connect(Qp *a, Qp *b);
Qp *qp_pair(Node *a, Node *b, CxTransport transport);
uint32_t qp_query(Qp *qp, CxField field);

/* A signalled WQE, to which the rest add segments; data is in the region. */
Wqe wqe_new(CxWqeOpcode opcode);
uint8_t *wqe_add(Wqe *wqe, unsigned bytes);
void wqe_add_pointer(Wqe *wqe, const Node *node, size_t offset, uint32_t bytes);
void wqe_add_inline(Wqe *wqe, const void *data, uint32_t bytes);
/* With all the segments for the QP's peer, where @offset applies as well. */
Wqe wqe_for(const Qp *qp, CxWqeOpcode opcode, size_t offset, uint32_t bytes);

uint8_t *sq_slot(const Qp *qp, uint32_t index);
/* Makes it valid in the ring, and returns it there. */
uint8_t *sq_write(Qp *qp, Wqe wqe);
void sq_ring(Qp *qp);
void sq_stamp(Qp *qp); /* the slot that the last write brought into reach */
void post_send(Qp *qp, Wqe wqe);
uint8_t *post_receive(Qp *qp, size_t offset, uint32_t bytes);
/* Posts it, and waits for a completion with @syndrome. */
const uint8_t *execute(Qp *qp, Wqe wqe, CxSyndrome syndrome);
/* One message to the peer, received and complete. */
void ping(Qp *qp);

void fill(uint8_t *memory, size_t bytes, unsigned seed);

#endif
