/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Faults in which the card, and not the driver, makes no sense. */
#include "verbs.h"

/* Consumes every entry; returns how many there were, and the last one's type. */
static unsigned drain(Rig *rig, EventQueue *eq, unsigned *last_type)
{
    const uint8_t *eqe;
    unsigned count = 0;

    for (; (eqe = driver_poll_eq(rig, eq)); count++) {
        *last_type = cx_get(eqe, CX_EQE_TYPE);
    }
    driver_ring_eq(rig, eq, true);
    return count;
}

TEST(wild, overflow_fills_an_eq_and_kills_it)
{
    Rig *rig = driver_open("");
    EventQueue eq = driver_create_eq(rig, FIRST_EQ, 4);
    unsigned type = 0;

    rig_fault(rig, "temperature");
    rig_fault(rig, "eq-overflow");
    pass_time(CX_MS);
    CHECK_EQ(rig->interrupts[0], 1);
    CHECK_EQ(drain(rig, &eq, &type), 16);
    CHECK_EQ(type, CX_EVENT_EQ_OVERFLOW);
    rig_fault(rig, "temperature");
    CHECK_EQ(drain(rig, &eq, &type), 0);
    CHECK_EQ(rig_counter(rig, "events_dropped"), 1);
}

TEST(wild, silent_overflow_strikes_only_the_eq_named)
{
    Node *node = node_open("");
    Qp *qp = qp_pair(node, node, TRANSPORT_RC);
    unsigned type = 0;

    rig_fault(node->rig, "eq-overflow Completion SILENT");
    CHECK_EQ(drain(node->rig, &node->completions, &type),
             CX_BIT(node->completions.log_entries) - 1);
    CHECK_EQ(type, CX_EVENT_COMPLETION);
    expect_no_event(node);
    ping(qp);
}

TEST(wild, bad_eqs_are_refused)
{
    Rig *rig = driver_open("");

    CHECK(rig_refuses(rig, "eq-overflow", "no command EQ"));
    driver_create_eq(rig, FIRST_EQ, 4);
    CHECK(rig_refuses(rig, "eq-overflow completion", "no completion EQ"));
    CHECK(rig_refuses(rig, "eq-overflow 27", "no EQ 27"));
    CHECK(rig_refuses(rig, "eq-overflow 0x5c", "no EQ 0x5c"));
    CHECK(rig_refuses(rig, "eq-overflow big", "async, completion or a number"));
    CHECK(rig_refuses(rig, "eq-overflow async loud", "usage"));
    rig_fault(rig, "eq-overflow 0x1c");
}

/* Returns a digest of the entries, which a slow driver takes without a loss. */
static uint64_t listen_to_noise(const char *properties, const char *fault)
{
    Rig *rig = driver_open(properties);
    EventQueue eq = driver_create_eq(rig, FIRST_EQ, 4);
    uint64_t digest = 0, types = 0;
    const uint8_t *eqe;

    rig_fault(rig, fault);
    for (unsigned round = 0; round < 200; round++) {
        pass_time(10 * CX_MS);
        while ((eqe = driver_poll_eq(rig, &eq))) {
            digest = digest * 31 + cx_load_be(eqe, 8);
            types |= CX_BIT(cx_min(cx_get(eqe, CX_EQE_TYPE), 63));
        }
        driver_ring_eq(rig, &eq, true);
    }
    CHECK_EQ(eq.consumer, 500);
    CHECK_EQ(rig_counter(rig, "noise_events"), 500);
    CHECK_EQ((uint32_t)~types, CX_BIT(CX_EVENT_CARD_CATASTROPHIC) |
                                   CX_BIT(CX_EVENT_EQ_OVERFLOW));
    CHECK_EQ(command(rig, OP_GET_OP_REQ, 0, 0), CX_OK);
    return digest;
}

TEST(wild, noise_depends_only_on_its_seed_and_overflows_nothing)
{
    uint64_t first = listen_to_noise("seed=1", "eq-noise async 500 7");

    CHECK_EQ(listen_to_noise("seed=2", "eq-noise 28 500 7"), first);
    CHECK(listen_to_noise("seed=1", "eq-noise async 500 8") != first);
}

static void fault_on(const Cq *cq, const char *name, const char *rest)
{
    char line[64];

    snprintf(line, sizeof(line), "%s %#x %s", name, cq->number, rest);
    rig_fault(cq->node->rig, line);
}

TEST(wild, extra_completions_have_one_wild_field)
{
    Node *node = node_open("");
    Qp *qp = qp_pair(node, node, TRANSPORT_RC);
    const uint8_t *cqe;

    cq_arm(qp->send_cq, ARM_SOLICITED);
    fault_on(qp->send_cq, "cqe-extra", "QPN");
    cqe = cq_poll(qp->send_cq);
    CHECK(cqe && !cx_object_find(node->rig->card, CX_QP, cx_get(cqe, CQE_QPN)));
    CHECK_EQ(completion_events(node), 1);

    fault_on(qp->receive_cq, "cqe-extra", "index");
    cqe = cq_poll(qp->receive_cq);
    CHECK(cqe && !cx_get(cqe, CQE_IS_SEND));
    CHECK(cx_get(cqe, CQE_WQE_INDEX) >= 0x8000);
    CHECK_EQ(cx_get(cqe, CQE_QPN), qp->number);
    expect_no_cqe(qp->peer->send_cq);

    rig_fault(node->rig, "cqe-extra Recv:0x41 index 7");
    CHECK(!cq_poll(qp->peer->send_cq) && cq_poll(qp->peer->receive_cq));

    rig_fault(node->rig, "cqe-extra ALL opcode 0x1f");
    cqe = cq_poll(qp->peer->send_cq);
    CHECK(cqe && cx_get(cqe, CQE_IS_SEND) && cq_poll(qp->receive_cq));
    CHECK_EQ(cx_get(cqe, CQE_OPCODE), 0x1f);
}

TEST(wild, only_the_next_completion_is_spoiled)
{
    Node *node = node_open("");
    Qp *qp = qp_pair(node, node, TRANSPORT_RC);
    Wqe wqe = wqe_for(qp, WQE_WRITE, 0, 8);

    fault_on(qp->send_cq, "cqe-spoil", "index 0x1234");
    expect_no_cqe(qp->send_cq);
    post_send(qp, wqe);
    CHECK_EQ(cx_get(expect_cqe(qp->send_cq, SYNDROME_NONE), CQE_WQE_INDEX),
             0x1234);
    CHECK_EQ(cx_get(execute(qp, wqe, SYNDROME_NONE), CQE_WQE_INDEX), 1);
}

TEST(wild, bad_completion_faults_are_refused)
{
    Node *node = node_open("");
    Rig *rig = node->rig;

    CHECK(rig_refuses(rig, "cqe-spoil all qpn", "no such CQ"));
    cq_create(node, 4);
    CHECK(rig_refuses(rig, "cqe-extra all index", "no such CQ with a QP"));
    CHECK(rig_refuses(rig, "cqe-extra 5 qpn", "no such CQ"));
    CHECK(rig_refuses(rig, "cqe-extra send:64 qpn", "no such QP"));
    CHECK(rig_refuses(rig, "cqe-extra send: qpn", "QPN is a number"));
    CHECK(rig_refuses(rig, "cqe-extra all colour", "qpn, index or opcode"));
    CHECK(rig_refuses(rig, "cqe-spoil all opcode 32", "from 0 to 31"));
    CHECK(rig_refuses(rig, "eq-noise async many", "COUNT is a number"));
}

static uint64_t answer(Rig *rig, uint16_t opcode, unsigned offset)
{
    CHECK_EQ(command(rig, opcode, 0, 0), CX_OK);
    return cx_load_be(rig->driver->out + offset, 4);
}

TEST(wild, patches_change_the_next_answer_or_every_one)
{
    Rig *rig = driver_new("");

    rig_fault(rig, "command-patch query_fw 0x08 0xAB cd");
    rig_fault(rig, "command-patch QUERY_FW 11 09 Always");
    rig_fault(rig, "command-patch SET_ICM_SIZE 0 0000000000001234");
    driver_reset(rig);
    CHECK_EQ(answer(rig, OP_QUERY_FW, 8), 0xabcd0009);
    CHECK_EQ(answer(rig, OP_QUERY_FW, 8), 0x00000009);
    driver_start_firmware(rig);
    CHECK_EQ(command_immediate(rig, OP_SET_ICM_SIZE, 0, CX_BIT(33)), CX_OK);
    CHECK_EQ(rig->driver->immediate, 0x1234);
    rig_fault(rig, "command-clear");
    CHECK_EQ(answer(rig, OP_QUERY_FW, 8), 0x00000003);
}

TEST(wild, bad_patches_are_refused)
{
    Rig *rig = driver_new("");

    CHECK(rig_refuses(rig, "command-patch any 0 00", "no command 'any'"));
    CHECK(rig_refuses(rig, "command-patch NOP 8 00", "from 0 to 7"));
    CHECK(rig_refuses(rig, "command-patch NOP 7 0000", "only 8 bytes"));
    CHECK(rig_refuses(rig, "command-patch NOP 0 123", "pairs of hexadecimal"));
    CHECK(rig_refuses(rig, "command-patch NOP 0 0x", "pairs of hexadecimal"));
    CHECK(rig_refuses(rig, "command-patch NOP 0 always", "pairs of hex"));
    for (unsigned i = 0; i < 64; i++) {
        rig_fault(rig, "command-patch NOP 0 00");
    }
    CHECK(rig_refuses(rig, "command-patch NOP 0 00", "command-clear"));
}
