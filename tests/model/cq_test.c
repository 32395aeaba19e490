/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Completion queues: handover, owner bits, arming, overrun and resizing. */
#include "verbs.h"

enum { MODIFY_RESIZE = 0, MODIFY_MODERATION = 1, MODIFY_EQ = 2 };

/* A QP whose NOPs complete to @cq. */
static Qp *feeder(Cq *cq)
{
    Qp *qp = qp_new(cq->node, TRANSPORT_RC);

    qp->send_cq = cq;
    qp_ready(qp);
    return qp;
}

static void feed(Qp *qp, unsigned count)
{
    while (count--) {
        post_send(qp, wqe_new(WQE_NOP));
        pass_time(CX_US);
    }
}

TEST(cq, handover_is_checked)
{
    Node *node = node_open("");
    Rig *rig = node->rig;
    Cq *cq = cq_describe(node, 4);

    cx_put(rig->driver->in, CQC_RECORD, bus_address(cq->record) + 4);
    CHECK_REFUSED(rig, command(rig, OP_SW2HW_CQ, 0, cq->number), CX_BAD_PARAM,
                  "C28");
    cq_describe(node, 4);
    cx_put(rig->driver->in, CQC_LOG_ENTRIES, 23);
    CHECK_REFUSED(rig, command(rig, OP_SW2HW_CQ, 0, cq->number), CX_BAD_PARAM,
                  "C28");
    cq_describe(node, 4);
    cx_put(rig->driver->in, CQC_UAR, 0);
    CHECK_REFUSED(rig, command(rig, OP_SW2HW_CQ, 0, cq->number),
                  CX_BAD_RESOURCE, "C27");
    CHECK_EQ(rig_counter(rig, "live_cqs"), 0);
}

TEST(cq, prefilled_ring_is_verified)
{
    Node *node = node_open("card=cx3pro");
    Rig *rig = node->rig;
    Cq *cq = cq_describe(node, 4);

    memset(cq->ring, 0xcc, 16 * CQE_BYTES - 1);
    CHECK_REFUSED(rig, command(rig, OP_SW2HW_CQ, 1, cq->number), CX_BAD_PARAM,
                  "C48");
    cq = cq_describe(node, 4);
    memset(cq->ring, 0xcc, PAGE_BYTES);
    CHECK_EQ(command(rig, OP_SW2HW_CQ, 1, cq->number), CX_OK);

    node = node_open("card=cx2");
    cq = cq_describe(node, 4);
    CHECK_REFUSED(node->rig, command(node->rig, OP_SW2HW_CQ, 1, cq->number),
                  CX_BAD_OPCODE, "C48");
}

TEST(cq, stays_while_a_qp_uses_it)
{
    Cq *cq = cq_create(node_open(""), 4);
    Rig *rig = cq->node->rig;
    Qp *qp = feeder(cq);

    CHECK_REFUSED(rig, command(rig, OP_HW2SW_CQ, 1, cq->number),
                  CX_BAD_OWNERSHIP, "C29");
    CHECK_EQ(command(rig, OP_2RST, 3, qp->number), CX_OK);
    CHECK_EQ(command(rig, OP_HW2SW_CQ, 1, cq->number), CX_OK);
    CHECK_REFUSED(rig, qp_init(qp), CX_BAD_OWNERSHIP, "C29");
}

static void run_laps(Node *node, unsigned entry_bytes)
{
    Cq *cq = cq_create(node, 2);
    Qp *qp = feeder(cq);

    CHECK_EQ(node->rig->card->hca.cqe_bytes, entry_bytes);
    for (unsigned i = 0; i < 13; i++) {
        CHECK(!cq_poll(cq));
        execute(qp, wqe_new(WQE_NOP), SYNDROME_NONE);
    }
}

TEST(cq, owner_bit_flips_each_lap_at_both_sizes)
{
    Rig *rig = driver_prepare("");

    run_laps(node_open(""), 32);
    cx_put(rig->driver->hca, CX_FLAG(0x58, 30), 1);
    run_laps(node_start(rig), 64);
}

TEST(cq, nothing_completes_inside_the_doorbell)
{
    Cq *cq = cq_create(node_open(""), 2);

    post_send(feeder(cq), wqe_new(WQE_NOP));
    CHECK(!cq_poll(cq));
    expect_cqe(cq, SYNDROME_NONE);
}

TEST(cq, overrun_kills_it_and_its_qp)
{
    Cq *cq = cq_create(node_open(""), 2);
    Node *node = cq->node;
    Qp *qp = feeder(cq);

    feed(qp, 4);
    expect_no_event(node);
    CHECK_EQ(rig_counter(node->rig, "tolerated.W12"), 1);
    feed(qp, 1);
    CHECK_EQ(cx_get(node->events.ring + (size_t)node->events.consumer * 32,
                    CX_EQE_CQ_SYNDROME), 1);
    expect_event(node, CX_EVENT_CQ_ERROR, cq->number);
    expect_event(node, CX_EVENT_QP_CATASTROPHIC, qp->number);
    CHECK_EQ(command(node->rig, OP_QUERY_CQ, 0, cq->number), CX_OK);
    CHECK_EQ(cx_get(node->rig->driver->out, CQC_STATUS), 9);
}

TEST(cq, consumer_index_stays_between_its_past_and_the_producer)
{
    Cq *cq = cq_create(node_open(""), 4);
    Qp *qp = feeder(cq);

    execute(qp, wqe_new(WQE_NOP), SYNDROME_NONE);
    feed(qp, 1);
    cx_put(cq->record, CX_BE32(0), 0);
    feed(qp, 1);
    CHECK_VIOLATIONS(cq->node->rig, "D16");
    cx_put(cq->record, CX_BE32(0), 4);
    feed(qp, 1);
    CHECK_VIOLATIONS(cq->node->rig, "D16");
}

TEST(cq, one_event_for_each_arm)
{
    Cq *cq = cq_create(node_open(""), 6);
    Qp *qp = feeder(cq);

    execute(qp, wqe_new(WQE_NOP), SYNDROME_NONE);
    CHECK_EQ(completion_events(cq->node), 0);
    for (unsigned round = 0; round < 6; round++, cq->sequence++) {
        cq_arm(cq, ARM_ANY);
        CHECK_EQ(completion_events(cq->node), 0);
        feed(qp, 2);
        CHECK_EQ(completion_events(cq->node), 1);
        cq_arm(cq, ARM_ANY); /* with the sequence that has fired */
        CHECK_EQ(completion_events(cq->node), 0);
        CHECK(cq_poll(cq) && cq_poll(cq));
    }
    feed(qp, 1);
    cq_arm(cq, ARM_ANY); /* D28: behind the producer */
    CHECK_EQ(completion_events(cq->node), 1);
}

TEST(cq, solicited_arm_waits_for_a_solicited_entry)
{
    Node *node = node_open("");
    Qp *qp = qp_pair(node, node, TRANSPORT_RC);
    Wqe wqe = wqe_for(qp, WQE_SEND, 0, 8);

    cq_arm(qp->peer->receive_cq, ARM_SOLICITED);
    ping(qp);
    CHECK_EQ(completion_events(node), 0);
    post_receive(qp->peer, 0, 8);
    cx_put(wqe.raw, CTRL_SOLICITED, 1);
    execute(qp, wqe, SYNDROME_NONE);
    CHECK_EQ(completion_events(node), 1);
}

TEST(cq, arming_is_checked)
{
    Cq *cq = cq_create(node_open(""), 4);
    Rig *rig = cq->node->rig;

    cq_ring_arm(cq, FIRST_UAR, ARM_ANY); /* before the record */
    CHECK_VIOLATIONS(rig, "D27");
    cq_record_arm(cq, ARM_ANY);
    cq_ring_arm(cq, FIRST_UAR + 1, ARM_ANY);
    CHECK_VIOLATIONS(rig, "D27");
    cq_arm(cq, 3);
    CHECK_VIOLATIONS(rig, "D27");
    cq->sequence = 2;
    cq_arm(cq, ARM_ANY);
    CHECK_VIOLATIONS(rig, "D27");
    cq->consumer = 1;
    cq_arm(cq, ARM_ANY);
    CHECK_VIOLATIONS(rig, "D27");
}

TEST(cq, arm_may_come_in_two_halves_in_order)
{
    Cq *cq = cq_create(node_open(""), 4);
    uint64_t doorbell = FIRST_UAR * PAGE_BYTES + UAR_ARM;
    uint32_t high = 1 << 28 | ARM_ANY << 24 | cq->number;
    Rig *rig = cq->node->rig;

    feed(feeder(cq), 1);
    cq_record_arm(cq, ARM_ANY);
    rig_write(rig, CX_UAR_BAR, doorbell, high, 4);
    rig_write(rig, CX_UAR_BAR, doorbell + 4, 0, 4);
    CHECK_EQ(completion_events(cq->node), 1);
    rig_write(rig, CX_UAR_BAR, doorbell, high, 4);
    rig_write(rig, CX_UAR_BAR, doorbell, high, 4);
    CHECK_VIOLATIONS(rig, "D27");
}

TEST(cq, moderation_waits_for_a_count_or_a_time)
{
    Cq *cq = cq_create(node_open(""), 6);
    Rig *rig = cq->node->rig;
    Qp *qp = feeder(cq);

    cx_put(rig->driver->in, CQC_MODERATION_COUNT, 3);
    cx_put(rig->driver->in, CQC_MODERATION_US, 500);
    CHECK_EQ(command(rig, OP_MODIFY_CQ, MODIFY_MODERATION, cq->number), CX_OK);
    cq_arm(cq, ARM_ANY);
    feed(qp, 2);
    CHECK_EQ(completion_events(cq->node), 0);
    feed(qp, 1);
    CHECK_EQ(completion_events(cq->node), 1);

    CHECK(cq_poll(cq) && cq_poll(cq) && cq_poll(cq));
    cq->sequence++;
    cq_arm(cq, ARM_ANY);
    feed(qp, 1);
    pass_time(490 * CX_US);
    CHECK_EQ(completion_events(cq->node), 0);
    pass_time(20 * CX_US);
    CHECK_EQ(completion_events(cq->node), 1);
}

TEST(cq, moves_to_another_eq)
{
    Cq *cq = cq_create(node_open(""), 4);
    Node *node = cq->node;

    cx_put(node->rig->driver->in, CQC_EQN, node->events.number);
    CHECK_EQ(command(node->rig, OP_MODIFY_CQ, MODIFY_EQ, cq->number), CX_OK);
    cq_arm(cq, ARM_ANY);
    feed(feeder(cq), 1);
    expect_event(node, CX_EVENT_COMPLETION, cq->number);
}

/* Polls what is left in the old ring, then moves to the new. */
static void resize(Cq *cq, unsigned log_entries, unsigned pending)
{
    Cq *next = cq_describe(cq->node, log_entries);

    CHECK_EQ(command(cq->node->rig, OP_MODIFY_CQ, MODIFY_RESIZE, cq->number),
             CX_OK);
    while (pending--) {
        CHECK_EQ(cx_get(cq_poll(cq), CQE_OPCODE), WQE_NOP);
    }
    CHECK_EQ(cx_get(cq_poll(cq), CQE_OPCODE), CQE_OP_RESIZE);
    dma_free(cq->ring, PAGE_BYTES);
    cq->ring = next->ring;
    cq->log_entries = log_entries;
}

TEST(cq, resizes_at_any_index)
{
    Cq *cq = cq_create(node_open(""), 2);
    Qp *qp = feeder(cq);

    for (unsigned round = 0; round < 24; round++) {
        feed(qp, round % 4);
        resize(cq, 2 + round % 3, round % 4);
        for (unsigned i = 0; i < 17; i++) {
            CHECK(!cq_poll(cq));
            execute(qp, wqe_new(WQE_NOP), SYNDROME_NONE);
        }
    }
}

TEST(cq, resize_below_its_entries_is_no_violation)
{
    Cq *cq = cq_create(node_open(""), 4);

    feed(feeder(cq), 4);
    cq_describe(cq->node, 2);
    CHECK_EQ(command(cq->node->rig, OP_MODIFY_CQ, MODIFY_RESIZE, cq->number),
             CX_BAD_SIZE);
    resize(cq, 3, 4);
}

TEST(cq, timestamps_come_from_the_core_clock)
{
    Node *node = node_open("");
    Cq *cq = cq_describe(node, 4);
    uint64_t before, low, stamp;
    const uint8_t *cqe;
    Qp *qp;

    cx_put(node->rig->driver->in, CQC_TIMESTAMPS, 1);
    CHECK_EQ(command(node->rig, OP_SW2HW_CQ, 0, cq->number), CX_OK);
    qp = feeder(cq);
    before = cx_core_clock(node->rig->card);
    cqe = execute(qp, wqe_new(WQE_NOP), SYNDROME_NONE);
    low = cx_get(cqe, CQE_TIME_LOW);
    stamp = (cx_get64(cqe, CQE_TIME_HIGH) + !low) << 16 | low;
    CHECK(before && stamp >= before && stamp <= cx_core_clock(node->rig->card));
}
