/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "verbs.h"

enum { TERMINATOR_KEY = 0x100, PREFETCH_BYTES = 2048 };

void node_set_attribute(Node *node, unsigned port, uint16_t id,
                        const uint8_t *data)
{
    Driver *driver = node->rig->driver;

    memcpy(describe_mad(driver->in, IB_CLASS_SUBNET, IB_METHOD_SET, id, 0),
           data, IB_ATTRIBUTE_BYTES);
    CHECK_EQ(command(node->rig, OP_MAD_IFC, MAD_IFC_SKIP_KEYS, port), CX_OK);
    CHECK_EQ(cx_get(driver->out, IB_MAD_STATUS), IB_MAD_OK);
}

static void drain_events(Node *node)
{
    while (driver_poll_eq(node->rig, &node->events)) {
        driver_ring_eq(node->rig, &node->events, false);
    }
}

static void set_ports(Node *node, unsigned state)
{
    for (unsigned port = 1; port <= 2; port++) {
        uint8_t info[IB_ATTRIBUTE_BYTES] = { 0 };

        cx_put(info, IB_PI_GID_PREFIX, IB_DEFAULT_GID_PREFIX);
        cx_put(info, IB_PI_LID, node->lid + port - 1);
        cx_put(info, IB_PI_STATE, state);
        node_set_attribute(node, port, IB_ATTR_PORT_INFO, info);
    }
    pass_time(CX_MS);
    drain_events(node);
}

Node *node_start(Rig *rig)
{
    Node *node = dma_alloc(sizeof(*node));

    *node = (Node){
        .rig = rig,
        .lid = 2 * rig->card->settings.serial,
        .memory = dma_alloc(MEMORY_BYTES),
        .next_number = { [CX_QP] = FIRST_QP, [CX_SRQ] = FIRST_SRQ,
                         [CX_CQ] = FIRST_CQ, [CX_MPT] = FIRST_MPT + 1 },
    };
    CHECK_EQ(driver_init_hca(rig), CX_OK);
    node->events = driver_create_eq(rig, FIRST_EQ, 9);
    node->completions = driver_describe_eq(rig, FIRST_EQ + 1, 9);
    CHECK_EQ(command(rig, OP_SW2HW_EQ, 0, FIRST_EQ + 1), CX_OK);
    node->key = driver_register(rig, FIRST_MPT, node->memory, MEMORY_BYTES);
    for (unsigned port = 1; port <= 2; port++) {
        CHECK_EQ(command(rig, OP_SET_PORT, 0, port), CX_OK);
        CHECK_EQ(command_immediate(rig, OP_INIT_PORT, port, 0), CX_OK);
    }
    set_ports(node, 0);
    return node;
}

Node *node_open(const char *properties)
{
    return node_start(driver_prepare(properties));
}

void nodes_connect(Node *a, Node *b)
{
    cx_card_connect(a->rig->card, b->rig->card);
    pass_time(CX_SECOND);
    for (unsigned state = IB_PORT_ARMED; state <= IB_PORT_ACTIVE; state++) {
        set_ports(a, state);
        set_ports(b, state);
    }
    drain_events(a);
}

void expect_event(Node *node, CxEventType type, uint32_t number)
{
    const uint8_t *eqe;

    pass_time(CX_MS);
    eqe = driver_poll_eq(node->rig, &node->events);
    CHECK(eqe);
    CHECK_EQ(cx_get(eqe, CX_EQE_TYPE), type);
    CHECK_EQ(cx_get(eqe, CX_EQE_NUMBER), number);
    driver_ring_eq(node->rig, &node->events, false);
}

void expect_no_event(Node *node)
{
    pass_time(CX_MS);
    CHECK(!driver_poll_eq(node->rig, &node->events));
}

unsigned completion_events(Node *node)
{
    unsigned count = 0;

    while (driver_poll_eq(node->rig, &node->completions)) {
        count++;
    }
    driver_ring_eq(node->rig, &node->completions, false);
    return count;
}

Cq *cq_describe(Node *node, unsigned log_entries)
{
    size_t bytes = (size_t)node->rig->card->hca.cqe_bytes << log_entries;
    uint8_t *context = node->rig->driver->in;
    Cq *cq = dma_alloc(sizeof(*cq));

    *cq = (Cq){ node, node->next_number[CX_CQ]++, 0, log_entries, 1,
                dma_alloc(bytes), dma_alloc(PAGE_BYTES) };
    cx_put(context, CQC_LOG_ENTRIES, log_entries);
    cx_put(context, CQC_UAR, FIRST_UAR);
    cx_put(context, CQC_EQN, node->completions.number);
    cx_put(context, CQC_MTT_OFFSET,
           driver_write_mtts(node->rig, cq->ring, bytes));
    cx_put(context, CQC_RECORD, bus_address(cq->record));
    return cq;
}

Cq *cq_create(Node *node, unsigned log_entries)
{
    Cq *cq = cq_describe(node, log_entries);

    CHECK_EQ(command(node->rig, OP_SW2HW_CQ, 0, cq->number), CX_OK);
    return cq;
}

uint8_t *cq_entry(const Cq *cq, uint32_t index)
{
    const CxHca *hca = &cq->node->rig->card->hca;

    return cq->ring + index % CX_BIT(cq->log_entries) * hca->cqe_bytes +
           hca->cqe_offset;
}

const uint8_t *cq_poll(Cq *cq)
{
    const uint8_t *cqe = cq_entry(cq, cq->consumer);

    if (cx_get(cqe, CQE_OWNER) != (cq->consumer >> cq->log_entries) % 2) {
        return NULL;
    }
    cx_put(cq->record, CX_FIELD(0, 23, 0), ++cq->consumer);
    return cqe;
}

const uint8_t *expect_cqe(Cq *cq, CxSyndrome syndrome)
{
    const uint8_t *cqe;

    for (uint64_t wait = 100; !(cqe = cq_poll(cq)); wait += wait / 4) {
        CHECK(wait < 60 * CX_SECOND);
        pass_time(wait);
    }
    CHECK_EQ(cx_get(cqe, CQE_OPCODE) == CQE_OP_ERROR ? cx_get(cqe, CQE_SYNDROME)
                                                     : SYNDROME_NONE,
             syndrome);
    return cqe;
}

void expect_no_cqe(Cq *cq)
{
    pass_time(10 * CX_MS);
    CHECK(!cq_poll(cq));
}

static uint32_t arm_word(const Cq *cq, unsigned command, uint32_t low)
{
    return cq->sequence % 4 << 28 | command << 24 | (low & 0xffffff);
}

void cq_record_arm(Cq *cq, unsigned command)
{
    cx_put(cq->record, CX_BE32(4), arm_word(cq, command, cq->consumer));
}

void cq_ring_arm(Cq *cq, uint32_t uar, unsigned command)
{
    rig_write(cq->node->rig, CX_UAR_BAR, (uint64_t)uar * PAGE_BYTES + UAR_ARM,
              (uint64_t)arm_word(cq, command, cq->number) << 32 |
                  (cq->consumer & 0xffffff),
              8);
}

void cq_arm(Cq *cq, unsigned command)
{
    cq_record_arm(cq, command);
    cq_ring_arm(cq, FIRST_UAR, command);
}

static uint8_t *srq_slot(const Srq *srq, size_t slot)
{
    return srq->ring + slot * SRQ_STRIDE;
}

Srq *srq_describe(Node *node)
{
    uint8_t *context = node->rig->driver->in;
    Srq *srq = dma_alloc(sizeof(*srq));

    *srq = (Srq){ node, node->next_number[CX_SRQ]++, 0, SRQ_SLOTS - 1, 0,
                  dma_alloc(PAGE_BYTES), dma_alloc(PAGE_BYTES) };
    for (unsigned slot = 0; slot < SRQ_SLOTS; slot++) {
        cx_put(srq_slot(srq, slot), SRQ_NEXT, (slot + 1) % SRQ_SLOTS);
    }
    cx_put(context, SRQC_LOG_SLOTS, __builtin_ctz(SRQ_SLOTS));
    cx_put(context, SRQC_SRQN, srq->number);
    cx_put(context, SRQC_LOG_STRIDE, __builtin_ctz(SRQ_STRIDE / 16));
    cx_put(context, SRQC_MTT_OFFSET,
           driver_write_mtts(node->rig, srq->ring, PAGE_BYTES));
    cx_put(context, SRQC_PD, FIRST_PD);
    cx_put(context, SRQC_RECORD, bus_address(srq->record));
    return srq;
}

Srq *srq_create(Node *node)
{
    Srq *srq = srq_describe(node);

    CHECK_EQ(command(node->rig, OP_SW2HW_SRQ, 0, srq->number), CX_OK);
    return srq;
}

static void put_pointer(uint8_t *segment, const Node *node, size_t offset,
                        uint32_t bytes)
{
    cx_put(segment, SEGMENT_BYTE_COUNT, bytes);
    cx_put(segment, SEGMENT_KEY, node->key);
    cx_put(segment, SEGMENT_ADDRESS, bus_address(node->memory + offset));
}

void srq_post(Srq *srq, size_t offset, uint32_t bytes)
{
    uint8_t *wqe = srq_slot(srq, srq->head);

    put_pointer(wqe + WQE_UNIT_BYTES, srq->node, offset, bytes);
    srq->head = cx_get(wqe, SRQ_NEXT);
    cx_put(srq->record, CX_BE32(0), ++srq->posted);
}

void srq_recycle(Srq *srq, uint16_t slot)
{
    cx_put(srq_slot(srq, srq->tail), SRQ_NEXT, slot);
    srq->tail = slot;
}

Qp *qp_new(Node *node, CxTransport transport)
{
    static const struct {
        CxField field;
        uint32_t value;
    } defaults[] = {
        { QPC_MIGRATION, MIGRATION_MIGRATED }, { QPC_PD, FIRST_PD },
        { QPC_MTU, 3 }, { QPC_LOG_MAX_MESSAGE, 30 },
        { QPC_LOG_RQ_SLOTS, 6 }, { QPC_LOG_RQ_STRIDE, 1 },
        { QPC_LOG_SQ_SLOTS, 6 }, { QPC_LOG_SQ_STRIDE, 3 },
        { QPC_RESERVED_LKEY, 1 }, { QPC_FAST_REGISTER, 1 },
        { QPC_UAR, FIRST_UAR }, { QPC_QKEY, TEST_QKEY },
        { QPC_PRIMARY(PATH_SCHEDULE), 0x83 },
        { QPC_PRIMARY(PATH_ACK_TIMEOUT), 14 }, { QPC_LOG_ACK_INTERVAL, 8 },
        { QPC_RETRIES, 7 }, { QPC_RNR_RETRIES, 7 }, { QPC_RNR_TIMER, 12 },
        { QPC_LOG_INITIATOR_DEPTH, 2 }, { QPC_LOG_RESPONDER_DEPTH, 2 },
        { QPC_REMOTE_READ, 1 }, { QPC_REMOTE_WRITE, 1 },
        { QPC_REMOTE_ATOMIC, 1 },
        /* So that every test crosses the wrap */
        { QPC_SEND_PSN, 0xfffffe }, { QPC_RECEIVE_PSN, 0xfffffe },
    };
    Qp *qp = dma_alloc(sizeof(*qp));

    qp->node = node;
    qp->number = node->next_number[CX_QP]++;
    qp->send_cq = cq_create(node, 7);
    qp->receive_cq = cq_create(node, 7);
    qp->record = dma_alloc(PAGE_BYTES);
    for (size_t i = 0; i < CX_ARRAY_SIZE(defaults); i++) {
        cx_put(qp->context, defaults[i].field, defaults[i].value);
    }
    cx_put(qp->context, QPC_TRANSPORT, transport);
    cx_put(qp->context, QPC_RECORD, bus_address(qp->record));
    return qp;
}

Qp *qp_new_special(Node *node, unsigned which)
{
    Qp *qp = qp_new(node, TRANSPORT_MLX);

    CHECK_EQ(command_immediate(node->rig, OP_CONF_SPECIAL_QP, SPECIAL_BASE, 0),
             CX_OK);
    qp->number = SPECIAL_BASE + 2 * which;
    cx_put(qp->context, QPC_PRIMARY(PATH_SCHEDULE), which ? 0x83 : 0x3f);
    return qp;
}

void qp_use_srq(Qp *qp, const Srq *srq)
{
    cx_put(qp->context, QPC_HAS_SRQ, 1);
    cx_put(qp->context, QPC_SRQN, srq->number);
    cx_put(qp->context, QPC_INVALID_CREDITS, 1);
}

void qp_drop_privilege(Qp *qp)
{
    cx_put(qp->context, QPC_RESERVED_LKEY, 0);
    cx_put(qp->context, QPC_FAST_REGISTER, 0);
}

CxStatus qp_modify(Qp *qp, uint16_t opcode, uint32_t mask)
{
    Rig *rig = qp->node->rig;

    cx_put(rig->driver->in, QP_MAILBOX_MASK, mask);
    memcpy(rig->driver->in + QP_MAILBOX_CONTEXT, qp->context, QPC_BYTES);
    return command(rig, opcode, 0, qp->number);
}

static size_t slots(const Qp *qp, CxField log_slots)
{
    return CX_BIT(cx_get(qp->context, log_slots));
}

static size_t stride(const Qp *qp, CxField log_stride)
{
    return (size_t)WQE_UNIT_BYTES << cx_get(qp->context, log_stride);
}

uint8_t *sq_slot(const Qp *qp, uint32_t index)
{
    return qp->sq +
           index % slots(qp, QPC_LOG_SQ_SLOTS) * stride(qp, QPC_LOG_SQ_STRIDE);
}

static void stamp(Qp *qp, uint32_t index)
{
    for (size_t at = WQE_CHUNK_BYTES; at < stride(qp, QPC_LOG_SQ_STRIDE);
         at += WQE_CHUNK_BYTES) {
        cx_put(sq_slot(qp, index) + at, CX_BE32(0), UINT32_MAX);
    }
}

CxStatus qp_init(Qp *qp)
{
    size_t sq_stride = stride(qp, QPC_LOG_SQ_STRIDE);
    size_t rq_stride = stride(qp, QPC_LOG_RQ_STRIDE);
    size_t sq_bytes = slots(qp, QPC_LOG_SQ_SLOTS) * sq_stride;
    size_t rq_bytes = slots(qp, QPC_LOG_RQ_SLOTS) * rq_stride;
    uint8_t *buffer = dma_alloc(sq_bytes + rq_bytes);

    qp->sq = rq_stride > sq_stride ? buffer + rq_bytes : buffer;
    qp->rq = rq_stride > sq_stride ? buffer : buffer + sq_bytes;
    for (uint32_t i = 0; i < slots(qp, QPC_LOG_SQ_SLOTS); i++) {
        cx_put(sq_slot(qp, i), CTRL_OWNER, 1);
        stamp(qp, i);
    }
    cx_put(qp->context, QPC_MTT_OFFSET,
           driver_write_mtts(qp->node->rig, buffer, sq_bytes + rq_bytes));
    cx_put(qp->context, QPC_SEND_CQN, qp->send_cq->number);
    cx_put(qp->context, QPC_RECEIVE_CQN, qp->receive_cq->number);
    return qp_modify(qp, OP_RST2INIT, 0);
}

void qp_ready(Qp *qp)
{
    CHECK_EQ(qp_init(qp), CX_OK);
    CHECK_EQ(qp_modify(qp, OP_INIT2RTR, QP_MASK_RNR_TIMER), CX_OK);
    CHECK_EQ(qp_modify(qp, OP_RTR2RTS, 0), CX_OK);
}

static void aim(Qp *qp, Qp *peer)
{
    qp->peer = peer;
    cx_put(qp->context, QPC_REMOTE_QPN, peer->number);
    cx_put(qp->context, QPC_PRIMARY(PATH_DLID), peer->node->lid);
}

Qp *qp_connect(Qp *a, Qp *b)
{
    aim(a, b);
    aim(b, a);
    qp_ready(a);
    qp_ready(b);
    return a;
}

Qp *qp_pair(Node *a, Node *b, CxTransport transport)
{
    Qp *near = qp_new(a, transport);

    return qp_connect(near, qp_new(b, transport));
}

uint32_t qp_query(Qp *qp, CxField field)
{
    CHECK_EQ(command(qp->node->rig, OP_QUERY_QP, 0, qp->number), CX_OK);
    return cx_get(qp->node->rig->driver->out + QP_MAILBOX_CONTEXT, field);
}

uint8_t *wqe_add(Wqe *wqe, unsigned bytes)
{
    uint8_t *segment = wqe->raw + wqe->bytes;

    wqe->bytes += cx_div_round_up(bytes, WQE_UNIT_BYTES) * WQE_UNIT_BYTES;
    cx_put(wqe->raw, CTRL_UNITS, wqe->bytes / WQE_UNIT_BYTES);
    return segment;
}

Wqe wqe_new(CxWqeOpcode opcode)
{
    Wqe wqe = { 0 };

    wqe_add(&wqe, CTRL_BYTES);
    cx_put(wqe.raw, CTRL_OPCODE, opcode);
    cx_put(wqe.raw, CTRL_SIGNAL, SIGNAL_COMPLETION);
    return wqe;
}

void wqe_add_pointer(Wqe *wqe, const Node *node, size_t offset, uint32_t bytes)
{
    put_pointer(wqe_add(wqe, WQE_UNIT_BYTES), node, offset, bytes);
}

void wqe_add_inline(Wqe *wqe, const void *data, uint32_t bytes)
{
    uint8_t *segment = wqe_add(wqe, SEGMENT_INLINE_DATA + bytes);

    cx_put(segment, SEGMENT_IS_INLINE, 1);
    cx_put(segment, SEGMENT_BYTE_COUNT, bytes);
    memcpy(segment + SEGMENT_INLINE_DATA, data, bytes);
}

static void add_datagram(Wqe *wqe, const Qp *peer)
{
    cx_put(wqe_add(wqe, DATAGRAM_END - CTRL_BYTES), PATH_DLID, peer->node->lid);
    cx_put(wqe->raw, DATAGRAM_PORT, 1);
    cx_put(wqe->raw, DATAGRAM_PD, FIRST_PD);
    cx_put(wqe->raw, DATAGRAM_QPN, peer->number);
    cx_put(wqe->raw, DATAGRAM_QKEY, TEST_QKEY);
}

Wqe wqe_for(const Qp *qp, CxWqeOpcode opcode, size_t offset, uint32_t bytes)
{
    const Node *far = qp->peer->node;
    Wqe wqe = wqe_new(opcode);

    if (cx_get(qp->context, QPC_TRANSPORT) == TRANSPORT_UD) {
        add_datagram(&wqe, qp->peer);
    } else if (opcode == WQE_WRITE || opcode == WQE_WRITE_IMMEDIATE ||
               opcode >= WQE_READ) {
        wqe_add(&wqe, WQE_UNIT_BYTES);
        cx_put(wqe.raw, REMOTE_ADDRESS, bus_address(far->memory + offset));
        cx_put(wqe.raw, REMOTE_KEY, far->key);
    }
    if (opcode > WQE_READ) {
        wqe_add(&wqe, opcode == WQE_MASKED_COMPARE_SWAP ? 32 : 16);
    }
    if (bytes) {
        wqe_add_pointer(&wqe, qp->node, offset, bytes);
    }
    return wqe;
}

uint8_t *sq_write(Qp *qp, Wqe wqe)
{
    uint8_t *slot = sq_slot(qp, qp->sent);

    cx_put(wqe.raw, CTRL_OWNER, qp->sent++ / slots(qp, QPC_LOG_SQ_SLOTS));
    memcpy(slot, wqe.raw, wqe.bytes);
    return slot;
}

void sq_ring(Qp *qp)
{
    rig_write(qp->node->rig, CX_UAR_BAR,
              cx_get64(qp->context, QPC_UAR) * PAGE_BYTES + UAR_SEND,
              qp->number << 8, 4);
}

void sq_stamp(Qp *qp)
{
    stamp(qp, qp->sent + PREFETCH_BYTES / stride(qp, QPC_LOG_SQ_STRIDE));
}

void post_send(Qp *qp, Wqe wqe)
{
    sq_write(qp, wqe);
    sq_ring(qp);
    sq_stamp(qp);
}

uint8_t *post_receive(Qp *qp, size_t offset, uint32_t bytes)
{
    uint8_t *wqe = qp->rq + qp->received % slots(qp, QPC_LOG_RQ_SLOTS) *
                                stride(qp, QPC_LOG_RQ_STRIDE);

    put_pointer(wqe, qp->node, offset, bytes);
    cx_put(wqe + WQE_UNIT_BYTES, SEGMENT_KEY, TERMINATOR_KEY);
    cx_put(qp->record, CX_BE32(0), ++qp->received & UINT16_MAX);
    return wqe;
}

const uint8_t *execute(Qp *qp, Wqe wqe, CxSyndrome syndrome)
{
    const uint8_t *cqe;

    post_send(qp, wqe);
    cqe = expect_cqe(qp->send_cq, syndrome);
    CHECK_EQ(cx_get(cqe, CQE_QPN), qp->number);
    CHECK_EQ(cx_get(cqe, CQE_IS_SEND), 1);
    CHECK_EQ(cx_get(cqe, CQE_WQE_INDEX), (qp->sent - 1) & UINT16_MAX);
    return cqe;
}

void ping(Qp *qp)
{
    post_receive(qp->peer, PAGE_BYTES, PAGE_BYTES);
    execute(qp, wqe_for(qp, WQE_SEND, 0, 8), SYNDROME_NONE);
    CHECK_EQ(cx_get(expect_cqe(qp->peer->receive_cq, SYNDROME_NONE), CQE_QPN),
             qp->peer->number);
}

void fill(uint8_t *memory, size_t bytes, unsigned seed)
{
    for (size_t i = 0; i < bytes; i++) {
        seed = seed * 1103515245 + 12345;
        memory[i] = seed >> 16;
    }
}
