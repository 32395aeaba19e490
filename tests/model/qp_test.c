/* SPDX-License-Identifier: GPL-2.0-or-later */
/* QP contexts: transitions, the fields that they take, errors and flushes. */
#include "verbs.h"

static void expect_init_refusal(Node *node, CxField field, uint64_t value,
                                CxStatus status, const char *rule)
{
    Qp *qp = qp_new(node, TRANSPORT_RC);

    cx_put(qp->context, field, value);
    CHECK_REFUSED(node->rig, qp_init(qp), status, rule);
    CHECK_EQ(rig_counter(node->rig, "live_qps"), 0);
    CHECK_EQ(command(node->rig, OP_HW2SW_CQ, 1, qp->send_cq->number), CX_OK);
}

static void expect_rtr_refusal(Qp *qp, CxField field, uint64_t value,
                               const char *rule)
{
    uint64_t good = cx_get(qp->context, field);

    cx_put(qp->context, field, value);
    CHECK_REFUSED(qp->node->rig, qp_modify(qp, OP_INIT2RTR, 0), CX_BAD_PARAM,
                  rule);
    cx_put(qp->context, field, good);
    CHECK_EQ(qp_query(qp, QPC_STATE), QP_INIT);
}

TEST(qp, handover_is_checked)
{
    Node *node = node_open("");

    expect_init_refusal(node, QPC_TRANSPORT, 2, CX_BAD_PARAM, "C45");
    expect_init_refusal(node, QPC_LOG_SQ_STRIDE, 1, CX_BAD_PARAM, "C45");
    expect_init_refusal(node, QPC_LOG_RQ_STRIDE, 6, CX_BAD_PARAM, "C45");
    expect_init_refusal(node, QPC_LOG_RQ_SLOTS, 15, CX_BAD_PARAM, "C28");
    expect_init_refusal(node, QPC_RECORD, 2, CX_BAD_PARAM, "C28");
    expect_init_refusal(node, QPC_PD, 0, CX_BAD_RESOURCE, "C26");
    expect_init_refusal(node, QPC_UAR, 0, CX_BAD_RESOURCE, "C27");
}

TEST(qp, unused_fields_of_any_queue_break_c9)
{
    Node *node = node_open("");
    Rig *rig = node->rig;
    uint8_t *in = rig->driver->in;
    uint32_t number;

    expect_init_refusal(node, CX_FLAG(0x00, 0), 1, CX_BAD_PARAM, "C9");
    expect_init_refusal(node, CX_BYTE(0xf7), 1, CX_BAD_PARAM, "C9");

    number = cq_describe(node, 4)->number;
    in[0x04] = 1;
    CHECK_REFUSED(rig, command(rig, OP_SW2HW_CQ, 0, number), CX_BAD_PARAM,
                  "C9");
    number = cq_create(node, 4)->number;
    in[0x30] = 1;
    CHECK_REFUSED(rig, command(rig, OP_MODIFY_CQ, 1, number), CX_BAD_PARAM,
                  "C9");
    number = srq_describe(node)->number;
    in[0x0c] = 1;
    CHECK_REFUSED(rig, command(rig, OP_SW2HW_SRQ, 0, number), CX_BAD_PARAM,
                  "C9");
}

TEST(qp, path_is_checked)
{
    Qp *qp = qp_new(node_open(""), TRANSPORT_RC);

    CHECK_EQ(qp_init(qp), CX_OK);
    expect_rtr_refusal(qp, QPC_PRIMARY(PATH_SCHEDULE), 0x40, "C45");
    expect_rtr_refusal(qp, QPC_MTU, 0, "C45");
    expect_rtr_refusal(qp, QPC_LOG_RESPONDER_DEPTH, LOG_RDMARC_PER_QP + 1,
                       "C45");
    CHECK_EQ(qp_modify(qp, OP_INIT2RTR, 0), CX_OK);
}

TEST(qp, path_stays_within_the_ports_tables_and_rates)
{
    static const struct {
        CxField field;
        uint32_t bad, good;
    } values[] = {
        { PATH_GID_INDEX, 128, 127 }, { PATH_PKEY_INDEX, 128, 127 },
        { PATH_RATE, 16, 15 }, { PATH_RATE, 6, 7 },
    };
    const uint32_t primary =
        QP_MASK_PRIMARY_PATH | QP_MASK_PKEY_INDEX | QP_MASK_SCHEDULE;
    Node *node = node_open("");
    Rig *rig = node->rig;

    expect_init_refusal(node, QPC_PRIMARY(PATH_PKEY_INDEX), 128, CX_BAD_PARAM,
                        "C45");
    for (size_t i = 0; i < CX_ARRAY_SIZE(values); i++) {
        CxField field = values[i].field;
        Qp *qp = qp_new(node, TRANSPORT_RC);

        CHECK_EQ(qp_init(qp), CX_OK);
        cx_put(qp->context, QPC_PRIMARY(PATH_HAS_GRH), 1);
        cx_put(qp->context, QPC_PRIMARY(field), values[i].bad);
        memcpy(qp->context + QPC_ALTERNATE_PATH, qp->context + QPC_PRIMARY_PATH,
               PATH_BYTES);
        CHECK_REFUSED(rig, qp_modify(qp, OP_INIT2RTR, primary), CX_BAD_PARAM,
                      "C45");
        cx_put(qp->context, QPC_PRIMARY(field), values[i].good);
        CHECK_EQ(qp_modify(qp, OP_INIT2RTR, primary), CX_OK);
        CHECK_REFUSED(rig, qp_modify(qp, OP_RTR2RTS, QP_MASK_ALTERNATE_PATH),
                      CX_BAD_PARAM, "C45");
        CHECK_EQ(qp_modify(qp, OP_RTR2RTS, 0), CX_OK);
        CHECK_EQ(qp_modify(qp, OP_RTS2SQD, 0), CX_OK);
        cx_put(qp->context, QPC_PRIMARY(field), values[i].bad);
        CHECK_REFUSED(rig, qp_modify(qp, OP_SQD2SQD, field == PATH_PKEY_INDEX
                                         ? QP_MASK_PKEY_INDEX : primary),
                      CX_BAD_PARAM, "C45");
    }
}

TEST(qp, each_transition_has_one_source)
{
    Qp *qp = qp_new(node_open(""), TRANSPORT_RC);
    Rig *rig = qp->node->rig;

    CHECK_REFUSED(rig, qp_modify(qp, OP_INIT2RTR, 0), CX_BAD_QP_STATE, "C42");
    CHECK_REFUSED(rig, command(rig, OP_QUERY_QP, 0, qp->number),
                  CX_BAD_QP_STATE, "C42");
    CHECK_REFUSED(rig, qp_modify(qp, OP_2ERR, 0), CX_BAD_QP_STATE, "U6");
    CHECK_REFUSED(rig, command(rig, OP_2RST, 3, qp->number), CX_BAD_QP_STATE,
                  "U6");
    CHECK_EQ(qp_init(qp), CX_OK);
    CHECK_REFUSED(rig, qp_init(qp), CX_BAD_QP_STATE, "C42");
    CHECK_REFUSED(rig, qp_modify(qp, OP_RTR2RTS, 0), CX_BAD_QP_STATE, "C42");
}

TEST(qp, losing_a_race_with_the_card_is_no_violation)
{
    Qp *qp = qp_new(node_open(""), TRANSPORT_RC);
    Rig *rig = qp->node->rig;

    qp_ready(qp);
    rig_fault(rig, "qp-error 0x40");
    expect_event(qp->node, CX_EVENT_QP_CATASTROPHIC, qp->number);
    CHECK_EQ(qp_modify(qp, OP_RTS2RTS, 0), CX_BAD_QP_STATE);
    CHECK_EQ(qp_modify(qp, OP_2ERR, 0), CX_OK);
    CHECK_REFUSED(rig, qp_modify(qp, OP_RTS2RTS, 0), CX_BAD_QP_STATE, "C42");
}

TEST(qp, mask_bits_are_checked)
{
    Qp *qp = qp_new(node_open(""), TRANSPORT_RC);
    Rig *rig = qp->node->rig;

    qp_ready(qp);
    CHECK_REFUSED(rig, qp_modify(qp, OP_RTS2RTS, 1 << 11), CX_BAD_PARAM, "C44");
    CHECK_REFUSED(rig, qp_modify(qp, OP_RTS2RTS, QP_MASK_PRIMARY_PATH),
                  CX_BAD_PARAM, "U7");
}

TEST(qp, takes_only_the_fields_that_apply)
{
    Qp *qp = qp_new(node_open(""), TRANSPORT_RC);

    CHECK_EQ(qp_init(qp), CX_OK);
    CHECK_EQ(qp_query(qp, QPC_QKEY), TEST_QKEY);
    CHECK_EQ(qp_query(qp, QPC_MTU), 0);

    cx_put(qp->context, QPC_PRIMARY(PATH_PORT_INDEX), 1);
    CHECK_EQ(qp_modify(qp, OP_INIT2INIT, 0), CX_OK);
    CHECK_EQ(qp_query(qp, QPC_PRIMARY(PATH_PORT_INDEX)), 0);

    cx_put(qp->context, QPC_PRIMARY(PATH_PKEY_INDEX), 5);
    cx_put(qp->context, QPC_PD, FIRST_PD + 1);
    CHECK_EQ(qp_modify(qp, OP_INIT2RTR, 0), CX_OK);
    CHECK_EQ(qp_query(qp, QPC_PRIMARY(PATH_PORT_INDEX)), 1);
    CHECK_EQ(qp_query(qp, QPC_PRIMARY(PATH_PKEY_INDEX)), 0);
    CHECK_EQ(qp_query(qp, QPC_PD), FIRST_PD);
    CHECK_EQ(qp_query(qp, QPC_RNR_TIMER), 0);
    CHECK_EQ(qp_query(qp, QPC_RETRIES), 0);

    cx_put(qp->context, QPC_REMOTE_READ, 0);
    cx_put(qp->context, QPC_REMOTE_WRITE, 0);
    CHECK_EQ(qp_modify(qp, OP_RTR2RTS, QP_MASK_REMOTE_READ | QP_MASK_RNR_TIMER),
             CX_OK);
    CHECK_EQ(qp_query(qp, QPC_REMOTE_READ), 0);
    CHECK_EQ(qp_query(qp, QPC_REMOTE_WRITE), 1);
    CHECK_EQ(qp_query(qp, QPC_RNR_TIMER), 12);
    CHECK_EQ(qp_query(qp, QPC_RETRIES), 7);
}

TEST(qp, number_keeps_its_high_bits)
{
    Node *node = node_open("");
    Qp *near = qp_new(node, TRANSPORT_UD), *far = qp_new(node, TRANSPORT_UD);

    far->number |= 0xab0000;
    ping(qp_connect(near, far));

    far->number &= 0xffff;
    post_receive(far, 0, PAGE_BYTES);
    execute(near, wqe_for(near, WQE_SEND, 0, 8), SYNDROME_NONE);
    expect_no_cqe(far->receive_cq);
    CHECK_REFUSED(node->rig, qp_modify(far, OP_2ERR, 0), CX_BAD_PARAM, "C45");
}

TEST(qp, special_block_is_checked)
{
    Node *node = node_open("");
    Qp *qp = qp_new(node, TRANSPORT_MLX);
    Rig *rig = node->rig;

    CHECK_REFUSED(rig, command_immediate(rig, OP_CONF_SPECIAL_QP, 516, 0),
                  CX_BAD_PARAM, "C47");
    CHECK_REFUSED(rig, command_immediate(rig, OP_CONF_SPECIAL_QP, 8, 0),
                  CX_BAD_PARAM, "C47");
    CHECK_EQ(qp_init(qp), CX_OK);
    expect_rtr_refusal(qp, QPC_MTU, 4, "C47");

    qp = qp_new_special(node, 0);
    cx_put(qp->context, QPC_TRANSPORT, TRANSPORT_UD);
    CHECK_REFUSED(rig, qp_init(qp), CX_BAD_PARAM, "C47");
    cx_put(qp->context, QPC_TRANSPORT, TRANSPORT_MLX);
    CHECK_EQ(qp_init(qp), CX_OK);
    expect_rtr_refusal(qp, QPC_PRIMARY(PATH_SCHEDULE), 0x83, "C45");
    expect_rtr_refusal(qp, QPC_PRIMARY(PATH_PORT_INDEX), 1, "C47");
    CHECK_REFUSED(rig, command_immediate(rig, OP_CONF_SPECIAL_QP, 0, 0),
                  CX_BAD_PARAM, "C47");
}

TEST(qp, privilege_stays_on_the_kernels_uar)
{
    Node *node = node_open("");
    Qp *qp = qp_new(node, TRANSPORT_RC), *user = qp_new(node, TRANSPORT_RC);

    qp_ready(qp_new_special(node, 1));
    cx_put(user->context, QPC_UAR, FIRST_UAR + 1);
    qp_drop_privilege(user);
    qp_ready(user);
    cx_put(qp->context, QPC_UAR, FIRST_UAR + 1);
    qp_ready(qp);
    CHECK_VIOLATIONS(node->rig, "D39");
}

/* A pair whose sender has two unsignalled sends stuck, and a receive posted. */
static Qp *busy_qp(void)
{
    Node *node = node_open("");
    Qp *qp = qp_pair(node, node, TRANSPORT_RC);
    Wqe wqe = wqe_for(qp, WQE_SEND, 0, 8);

    cx_put(wqe.raw, CTRL_SIGNAL, 0);
    post_send(qp, wqe);
    post_send(qp, wqe);
    post_receive(qp, 0, 8);
    expect_no_cqe(qp->send_cq);
    return qp;
}

static void expect_all_flushed(Qp *qp)
{
    for (unsigned i = 0; i < 2; i++) {
        CHECK_EQ(cx_get(expect_cqe(qp->send_cq, SYNDROME_FLUSHED),
                        CQE_WQE_INDEX), i);
    }
    CHECK_EQ(cx_get(expect_cqe(qp->receive_cq, SYNDROME_FLUSHED), CQE_IS_SEND),
             0);
}

TEST(qp, error_flushes_what_was_and_will_be_posted)
{
    Qp *qp = busy_qp();

    CHECK_EQ(qp_modify(qp, OP_2ERR, 0), CX_OK);
    expect_all_flushed(qp);
    pass_time(CX_SECOND);
    execute(qp, wqe_for(qp, WQE_SEND, 0, 8), SYNDROME_FLUSHED);
    post_receive(qp, 0, 8);
    expect_cqe(qp->receive_cq, SYNDROME_FLUSHED);
}

TEST(qp, reset_flushes_only_if_asked)
{
    Qp *qp = busy_qp();

    CHECK_EQ(command(qp->node->rig, OP_2RST, 1, qp->number), CX_OK);
    expect_all_flushed(qp);

    qp = busy_qp();
    CHECK_EQ(command(qp->node->rig, OP_2RST, 3, qp->number), CX_OK);
    dma_free(qp->sq, (size_t)3 * PAGE_BYTES);
    dma_free(qp->record, PAGE_BYTES);
    sq_ring(qp);
    expect_no_cqe(qp->send_cq);
    expect_no_cqe(qp->receive_cq);
    CHECK_EQ(rig_counter(qp->node->rig, "dead_doorbells"), 1);
}

TEST(qp, record_is_cleared_after_reset)
{
    Node *node = node_open("");
    Qp *qp = qp_new(node, TRANSPORT_UD), *far = qp_new(node, TRANSPORT_UD);

    cx_put(far->record, CX_BE32(0), 5);
    qp_connect(qp, far);
    post_receive(far, 0, PAGE_BYTES);
    execute(qp, wqe_for(qp, WQE_SEND, 0, 8), SYNDROME_NONE);
    expect_no_cqe(far->receive_cq);
    CHECK_VIOLATIONS(node->rig, "D16");
}

TEST(qp, drain_finishes_what_has_started_and_holds_the_rest)
{
    Qp *qp = busy_qp();
    Node *node = qp->node;

    CHECK_EQ(command(node->rig, OP_RTS2SQD, 0, 1u << 31 | qp->number), CX_OK);
    post_send(qp, wqe_new(WQE_NOP));
    CHECK_EQ(qp_query(qp, QPC_STATE), QP_SQ_DRAINING);
    CHECK_EQ(qp_modify(qp, OP_SQD2RTS, 0), CX_BAD_QP_STATE);
    expect_no_event(node);

    post_receive(qp->peer, 0, 8);
    post_receive(qp->peer, 0, 8);
    expect_no_cqe(qp->send_cq);
    expect_event(node, CX_EVENT_SQ_DRAINED, qp->number);
    CHECK_EQ(qp_modify(qp, OP_SQD2RTS, 0), CX_OK);
    expect_cqe(qp->send_cq, SYNDROME_NONE);

    CHECK_EQ(qp_modify(qp, OP_RTS2SQD, 0), CX_OK);
    CHECK_EQ(qp_query(qp, QPC_STATE), QP_SQ_DRAINED);
    expect_no_event(node);
}

TEST(qp, first_packet_in_rtr_establishes)
{
    Node *node = node_open("");
    Qp *qp = qp_pair(node, node, TRANSPORT_RC), *far = qp->peer;

    CHECK_EQ(command(node->rig, OP_2RST, 3, far->number), CX_OK);
    CHECK_EQ(qp_init(far), CX_OK);
    CHECK_EQ(qp_modify(far, OP_INIT2RTR, 0), CX_OK);
    post_send(far, wqe_new(WQE_NOP)); /* W16: held until RTS */
    ping(qp);
    ping(qp);
    expect_event(node, CX_EVENT_ESTABLISHED, far->number);
    expect_no_event(node);
    expect_no_cqe(far->send_cq);
    CHECK_EQ(qp_modify(far, OP_RTR2RTS, 0), CX_OK);
    expect_cqe(far->send_cq, SYNDROME_NONE);
}

TEST(qp, idle_qps_cost_nothing)
{
    Node *node = node_open("");
    uint64_t reads[2];

    for (unsigned i = 0; i < 2; i++) {
        uint64_t before;

        pass_time(CX_MS);
        before = rig_counter(node->rig, "dma_reads");
        pass_time(10 * CX_SECOND);
        reads[i] = rig_counter(node->rig, "dma_reads") - before;
        for (unsigned pairs = 0; !i && pairs < 50; pairs++) {
            ping(qp_pair(node, node, TRANSPORT_RC));
        }
    }
    CHECK(reads[1] <= reads[0] + 1);
}
