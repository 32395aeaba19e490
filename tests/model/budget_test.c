/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A guest cannot make the model take all of the host's memory, or its time. */
#include "verbs.h"

enum {
    OP_WRITE_MCG = 0x26,
    OP_ATTACH = 0x65,
    MIB = 1 << 20,
    LOG_SLOTS = 11,
    POSTS = 2000,
};

/* Its queue is full of the largest WQEs, behind a send with no receive. */
static Qp *stuck_qp(Node *node)
{
    Qp *qp = qp_new(node, TRANSPORT_RC);
    Wqe wqe = wqe_new(WQE_NOP);

    qp->send_cq = cq_create(node, LOG_SLOTS);
    cx_put(qp->context, QPC_LOG_SQ_SLOTS, LOG_SLOTS);
    cx_put(qp->context, QPC_LOG_SQ_STRIDE, 6);
    qp_connect(qp, qp_new(node, TRANSPORT_RC));
    post_send(qp, wqe_for(qp, WQE_SEND, 0, 8));
    wqe_add(&wqe, 62 * WQE_UNIT_BYTES);
    while (qp->sent < POSTS) {
        post_send(qp, wqe);
    }
    expect_no_cqe(qp->send_cq);
    return qp;
}

static void expect_in_order(Qp *qp, CxSyndrome syndrome)
{
    for (unsigned i = 0; i < POSTS; i++) {
        CHECK_EQ(cx_get(expect_cqe(qp->send_cq, syndrome), CQE_WQE_INDEX), i);
    }
    expect_no_cqe(qp->send_cq);
}

TEST(budget, wqes_wait_in_the_ring_when_memory_is_short)
{
    Node *node = node_open("memory-mib=1");
    Qp *first = stuck_qp(node), *second = stuck_qp(node);

    CHECK(rig_counter(node->rig, "model_bytes") > MIB / 4);
    CHECK(rig_counter(node->rig, "model_bytes") < MIB / 2);
    post_receive(second->peer, 0, 8);
    expect_in_order(second, SYNDROME_NONE);
    CHECK_EQ(qp_modify(first, OP_2ERR, 0), CX_OK);
    expect_in_order(first, SYNDROME_FLUSHED);

    stuck_qp(node);
    driver_reset(node->rig);
    CHECK_EQ(rig_counter(node->rig, "model_bytes"), 0);
}

TEST(budget, wqe_that_waits_in_the_ring_stays_valid)
{
    Qp *qp = stuck_qp(node_open("memory-mib=1"));

    cx_put(sq_slot(qp, POSTS - 1), CTRL_OWNER, 1);
    post_receive(qp->peer, 0, 8);
    pass_time(CX_SECOND);
    CHECK_VIOLATIONS(qp->node->rig, "D2");
}

/* The largest SRQs, all on one ring. */
static void spend_on_srqs(Node *node)
{
    uint64_t ring = driver_write_mtts(node->rig, node->memory, MIB);
    CxStatus status = CX_OK;

    for (unsigned count = 0; !status; count++) {
        Srq *srq = srq_describe(node);

        CHECK(count <= 16);
        cx_put(node->rig->driver->in, SRQC_LOG_SLOTS, 14);
        cx_put(node->rig->driver->in, SRQC_MTT_OFFSET, ring);
        status = command(node->rig, OP_SW2HW_SRQ, 0, srq->number);
    }
    CHECK_EQ(status, CX_OVER_LIMIT);
}

TEST(budget, commands_fail_once_it_is_spent)
{
    Node *node = node_open("memory-mib=1");
    Qp *qp = qp_new(node, TRANSPORT_RC);
    Rig *rig = node->rig;

    spend_on_srqs(node);
    CHECK_EQ(qp_init(qp), CX_OVER_LIMIT);
    CHECK_EQ(command(rig, OP_WRITE_MCG, 0, 0), CX_OVER_LIMIT);
    for (unsigned i = 0; i < 2; i++) {
        CHECK_EQ(command(rig, OP_HW2SW_SRQ, 1, FIRST_SRQ + i), CX_OK);
    }
    CHECK_EQ(qp_init(qp), CX_OK);
    CHECK_EQ(command(rig, OP_WRITE_MCG, 0, 0), CX_OK);
    driver_reset(rig);
    CHECK_EQ(rig_counter(rig, "model_bytes"), 0);
}

TEST(budget, reads_are_answered_one_at_a_time_once_it_is_spent)
{
    Node *node = node_open("memory-mib=1");
    Qp *qp = qp_pair(node, node, TRANSPORT_RC);

    spend_on_srqs(node);
    post_send(qp, wqe_for(qp, WQE_READ, 0, MIB));
    rig_set(node->rig, "memory-mib", "16"); /* to copy the second WQE */
    post_send(qp, wqe_for(qp, WQE_READ, 0, MIB));
    rig_set(node->rig, "memory-mib", "1");
    expect_cqe(qp->send_cq, SYNDROME_NONE);
    expect_cqe(qp->send_cq, SYNDROME_NONE);
    CHECK_EQ(rig_counter(node->rig, "retransmissions"), 1);
}

/* Joins a QP to the group whose GID is all zeros. */
static CxStatus attach(Rig *rig)
{
    uint8_t *rule = rig->driver->in;

    cx_put(rule, CX_BE32(0x04), 1);
    cx_put(rule, CX_BE32(0x08), FIRST_QP);
    cx_put(rule, CX_BE32(0x10), 0x0c00e005);
    memset(rule + 0x30, 0xff, IB_GID_BYTES);
    return command(rig, OP_ATTACH, 0, 16);
}

TEST(budget, large_group_leaves_the_host_its_turns)
{
    enum { PACKETS = 2048 };
    Rig *rig = driver_prepare("memory-mib=4");
    IbPacket packet = stray_datagram(IB_LID_FIRST_MULTICAST);
    uint8_t *hca = rig->driver->hca;
    uint64_t members = 0;

    cx_put(hca, CX_FLAG(0x14, 6), 1); /* device-managed steering */
    memcpy(hca + 0x1d0, hca + 0xc0, 0x20);
    memset(hca + 0xc0, 0, 0x20);
    hca[0x1e7] = 0;
    hca[0x1eb] = 11; /* room for 2048 rules */
    CHECK_EQ(driver_init_hca(rig), CX_OK);
    open_port(rig, 1);
    while (attach(rig) == CX_OK) {
        members++;
    }
    CHECK_EQ(members, 1024);

    packet.bth.dest_qp = IB_QPN_MULTICAST;
    packet.has_grh = true;
    for (unsigned i = 0; i < PACKETS; i++) {
        cx_port_send(cx_port_get(rig->card, 1), &packet, CX_PORT_SEND_LOOPBACK);
    }
    CHECK(cx_card_run(rig->card));
    CHECK(rig_counter(rig, "multicast_copies") <= members * 64);
    pass_time(CX_MS);
    CHECK_EQ(rig_counter(rig, "multicast_copies"), members * PACKETS);
}
