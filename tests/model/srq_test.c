/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shared receive queues: links, the limit, the last WQE, and XRC. */
#include "verbs.h"

/* A sender whose peer receives from @srq. */
static Qp *sender_to(Srq *srq)
{
    Qp *near = qp_new(srq->node, TRANSPORT_RC);
    Qp *far = qp_new(srq->node, TRANSPORT_RC);

    qp_use_srq(far, srq);
    return qp_connect(near, far);
}

static uint16_t deliver(Qp *qp)
{
    execute(qp, wqe_for(qp, WQE_SEND, 0, 8), SYNDROME_NONE);
    return cx_get(expect_cqe(qp->peer->receive_cq, SYNDROME_NONE),
                  CQE_WQE_INDEX);
}

static uint32_t query(Srq *srq, CxField field)
{
    CHECK_EQ(command(srq->node->rig, OP_QUERY_SRQ, 0, srq->number), CX_OK);
    return cx_get(srq->node->rig->driver->out, field);
}

static void post(Srq *srq, unsigned count)
{
    while (count--) {
        srq_post(srq, PAGE_BYTES, PAGE_BYTES);
    }
}

static void expect_broken(Srq *srq, const char *rule)
{
    CHECK_EQ(query(srq, SRQC_STATE), 1);
    CHECK_VIOLATIONS(srq->node->rig, rule);
    expect_event(srq->node, CX_EVENT_SRQ_CATASTROPHIC, srq->number);
}

static void expect_refusal(Node *node, CxField field, uint64_t value,
                           const char *rule)
{
    Srq *srq = srq_describe(node);

    cx_put(node->rig->driver->in, field, value);
    CHECK_REFUSED(node->rig, command(node->rig, OP_SW2HW_SRQ, 0, srq->number),
                  CX_BAD_PARAM, rule);
}

TEST(srq, handover_is_checked)
{
    Node *node = node_open("");

    expect_refusal(node, SRQC_LOG_STRIDE, 0, "D18");
    expect_refusal(node, SRQC_LOG_STRIDE, 6, "D18");
    expect_refusal(node, SRQC_LOG_SLOTS, 15, "C28");
    expect_refusal(node, SRQC_SRQN, 0, "C28");
    expect_refusal(node, SRQC_RECORD, 2, "C28");
}

TEST(srq, follows_the_links)
{
    Srq *srq = srq_create(node_open(""));
    Qp *a = sender_to(srq), *b = sender_to(srq);

    post(srq, SRQ_SLOTS - 1);
    for (unsigned slot = 0; slot < SRQ_SLOTS - 1; slot++) {
        CHECK_EQ(deliver(slot % 2 ? a : b), slot);
    }
    srq_recycle(srq, 5);
    srq_recycle(srq, 2);
    srq_recycle(srq, 4);
    post(srq, 3);
    CHECK_EQ(deliver(a), SRQ_SLOTS - 1);
    CHECK_EQ(deliver(b), 5);
    CHECK_EQ(deliver(a), 2);
}

TEST(srq, link_outside_the_ring)
{
    Srq *srq = srq_create(node_open(""));

    cx_put(srq->ring, SRQ_NEXT, SRQ_SLOTS);
    post(srq, 1);
    expect_broken(srq, "D18");
}

TEST(srq, link_to_a_slot_in_use)
{
    Srq *srq = srq_create(node_open(""));

    cx_put(srq->ring + SRQ_STRIDE, SRQ_NEXT, 0);
    post(srq, 2);
    expect_broken(srq, "D18");
}

TEST(srq, last_slot_is_never_posted)
{
    Srq *srq = srq_create(node_open(""));

    post(srq, SRQ_SLOTS);
    expect_broken(srq, "D19");
}

TEST(srq, record_does_not_go_back)
{
    Srq *srq = srq_describe(node_open(""));

    cx_put(srq->record, CX_BE32(0), 2); /* left by its last owner */
    CHECK_EQ(command(srq->node->rig, OP_SW2HW_SRQ, 0, srq->number), CX_OK);
    post(srq, 1);
    expect_broken(srq, "D16");
}

TEST(srq, posted_link_is_final)
{
    Srq *srq = srq_create(node_open(""));
    Qp *qp = sender_to(srq);

    post(srq, 3);
    deliver(qp);
    cx_put(srq->ring + SRQ_STRIDE, SRQ_NEXT, 0);
    execute(qp, wqe_for(qp, WQE_SEND, 0, 8), SYNDROME_RETRIES);
    expect_broken(srq, "D19");
    expect_event(srq->node, CX_EVENT_QP_CATASTROPHIC, qp->peer->number);
}

TEST(srq, limit_fires_once)
{
    Srq *srq = srq_create(node_open(""));
    Rig *rig = srq->node->rig;
    Qp *qp = sender_to(srq);

    CHECK_REFUSED(rig,
                  command_immediate(rig, OP_ARM_SRQ, srq->number, SRQ_SLOTS),
                  CX_BAD_PARAM, "C50");
    post(srq, 4);
    CHECK_EQ(command_immediate(rig, OP_ARM_SRQ, srq->number, 3), CX_OK);
    deliver(qp);
    expect_no_event(srq->node);
    CHECK_EQ(query(srq, SRQC_LIMIT), 3);
    deliver(qp);
    expect_event(srq->node, CX_EVENT_SRQ_LIMIT, srq->number);
    CHECK_EQ(query(srq, SRQC_LIMIT), 0);
    deliver(qp);
    expect_no_event(srq->node);
}

TEST(srq, failed_qp_leaves_its_slots_and_says_so)
{
    Srq *srq = srq_create(node_open(""));
    Qp *a = sender_to(srq), *b = sender_to(srq);
    Rig *rig = srq->node->rig;

    post(srq, 1);
    CHECK_EQ(qp_modify(a->peer, OP_2ERR, 0), CX_OK);
    expect_event(srq->node, CX_EVENT_LAST_WQE, a->peer->number);
    expect_no_cqe(a->peer->receive_cq);
    CHECK_EQ(deliver(b), 0);
    CHECK_REFUSED(rig, command(rig, OP_HW2SW_SRQ, 1, srq->number),
                  CX_BAD_OWNERSHIP, "C29");
}

TEST(srq, last_wqe_event_can_outlive_its_qp)
{
    Srq *srq = srq_create(node_open(""));
    Qp *far = sender_to(srq)->peer;

    CHECK_EQ(command(srq->node->rig, OP_2RST, 1, far->number), CX_OK);
    expect_event(srq->node, CX_EVENT_LAST_WQE, far->number);
}

static Srq *xrc_srq(Cq *cq, unsigned domain)
{
    Srq *srq = srq_describe(cq->node);
    Rig *rig = cq->node->rig;

    cx_put(rig->driver->in, SRQC_CQN, cq->number);
    cx_put(rig->driver->in, SRQC_XRC_DOMAIN, domain);
    CHECK_EQ(command(rig, OP_SW2HW_SRQ, 0, srq->number), CX_OK);
    post(srq, 1);
    return srq;
}

TEST(srq, xrc_completes_to_the_srq_of_its_domain)
{
    Cq *cq = cq_create(node_open(""), 4);
    Srq *own = xrc_srq(cq, 7), *foreign = xrc_srq(cq, 8);
    Qp *qp = qp_new(cq->node, TRANSPORT_XRC);
    Qp *target = qp_new(cq->node, TRANSPORT_XRC);
    const uint8_t *cqe;
    Wqe wqe;

    target->number |= 1 << 23;
    cx_put(target->context, QPC_XRC_DOMAIN, 7);
    wqe = wqe_for(qp_connect(qp, target), WQE_SEND, 0, 3000);
    cx_put(wqe.raw, CTRL_XRC_SRQN, own->number);
    execute(qp, wqe, SYNDROME_NONE);
    cqe = expect_cqe(cq, SYNDROME_NONE);
    CHECK_EQ(cx_get(cqe, CQE_QPN), target->number);
    CHECK_EQ(cx_get(cqe, CQE_SOURCE_QPN), own->number);

    cx_put(wqe.raw, CTRL_XRC_SRQN, foreign->number);
    execute(qp, wqe, SYNDROME_REMOTE_REQUEST);
    expect_no_cqe(cq);
    expect_no_cqe(target->receive_cq);
}
