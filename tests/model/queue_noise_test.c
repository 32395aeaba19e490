/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Seeded nonsense in WQEs and packets.  Any violation or error may result, but
 * the sanitizers must stay quiet, and every posted WQE must complete once.
 */
#include "queues.h"
#include "verbs.h"

enum { ROUNDS = 300, BURST = 6 };

static const CxTransport transports[] = { TRANSPORT_RC, TRANSPORT_UC,
                                          TRANSPORT_UD, TRANSPORT_XRC };

static uint32_t pick(const Qp *qp, uint32_t bound)
{
    return cx_random(qp->node->rig->card, bound);
}

/* A good WQE of any kind, often with a few bytes changed. */
static Wqe noisy_wqe(const Qp *qp)
{
    static const CxWqeOpcode opcodes[] = {
        WQE_SEND, WQE_SEND_INVALIDATE, WQE_WRITE, WQE_WRITE_IMMEDIATE, WQE_LSO,
        WQE_READ, WQE_READ, WQE_FETCH_ADD, WQE_MASKED_COMPARE_SWAP, WQE_BIND,
    };
    CxWqeOpcode opcode = opcodes[pick(qp, CX_ARRAY_SIZE(opcodes))];
    Wqe wqe = wqe_for(qp, opcode, 0, pick(qp, 2) ? 8 : pick(qp, 5000));

    for (unsigned changes = pick(qp, 3); changes; changes--) {
        wqe.raw[pick(qp, wqe.bytes)] = pick(qp, 256);
    }
    cx_put(wqe.raw, CTRL_SIGNAL, SIGNAL_COMPLETION);
    cx_put(wqe.raw, CTRL_UNITS, 1 + (cx_get(wqe.raw, CTRL_UNITS) - 1) % 8);
    return wqe;
}

/* Any packet that is well formed, and near the PSNs that the QP expects. */
static void deliver_noise(const Qp *qp, IbService service)
{
    uint8_t frame[IB_MAX_FRAME];
    IbPacket packet = {
        .bth = { .pkey = IB_PKEY_DEFAULT, .dest_qp = qp->number,
                 .psn = (pick(qp, 12) - 4) & IB_PSN_MASK,
                 .ack_request = pick(qp, 2) },
        .deth.qkey = TEST_QKEY,
        .reth = { bus_address(qp->node->memory), qp->node->key,
                  pick(qp, 5000) },
        .atomic = { bus_address(qp->node->memory), qp->node->key },
        .aeth.syndrome = pick(qp, 2) ? 0 : pick(qp, 128),
        .payload = qp->node->memory,
        .payload_bytes = pick(qp, 2) ? TEST_MTU : pick(qp, IB_MAX_PAYLOAD),
    };

    do {
        packet.bth.opcode = service + pick(qp, 32);
    } while (!ib_opcode_traits(packet.bth.opcode));
    if (!(ib_opcode_traits(packet.bth.opcode) & IB_HAS_PAYLOAD)) {
        packet.payload_bytes = 0;
    }
    CHECK_EQ(ib_packet_parse(&packet, frame, ib_packet_build(&packet, frame)),
             IB_PARSE_OK);
    cx_queues_receive(qp->node->rig->card, 1, &packet);
}

static void expect_each_once(Cq *cq, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        const uint8_t *cqe = cq_poll(cq);

        CHECK(cqe);
        CHECK_EQ(cx_get(cqe, CQE_WQE_INDEX), i);
    }
    CHECK(!cq_poll(cq));
}

static void retire(Qp *qp, unsigned receives)
{
    Rig *rig = qp->node->rig;

    CHECK_EQ(command(rig, OP_2RST, 1, qp->number), CX_OK);
    expect_each_once(qp->send_cq, BURST);
    expect_each_once(qp->receive_cq, receives);
    CHECK_EQ(command(rig, OP_HW2SW_CQ, 1, qp->send_cq->number), CX_OK);
    CHECK_EQ(command(rig, OP_HW2SW_CQ, 1, qp->receive_cq->number), CX_OK);
}

static void run_round(Node *node, unsigned round)
{
    static const IbService services[] = { IB_SERVICE_RC, IB_SERVICE_UC,
                                          IB_SERVICE_UD, IB_SERVICE_XRC };
    unsigned kind = round % CX_ARRAY_SIZE(transports);
    unsigned receives = transports[kind] == TRANSPORT_XRC ? 0 : BURST;
    Qp *qp = qp_pair(node, node, transports[kind]);

    for (unsigned i = 0; i < 2 * BURST; i++, qp = qp->peer) {
        post_receive(qp, 0, pick(qp, 6000));
        post_send(qp, noisy_wqe(qp));
        pass_time(pick(qp, 4));
        deliver_noise(qp, services[kind]);
    }
    pass_time(pick(qp, 2) ? CX_US : CX_SECOND);
    retire(qp->peer, receives);
    retire(qp, receives);
}

TEST(queue_noise, every_wqe_completes_once)
{
    Node *node = node_open("");

    for (unsigned round = 0; round < ROUNDS; round++) {
        node->next_number[CX_CQ] = FIRST_CQ;
        run_round(node, round);
        node->rig->violations[0] = '\0';
        while (driver_poll_eq(node->rig, &node->events)) {
            driver_ring_eq(node->rig, &node->events, false);
        }
    }
    CHECK(rig_counter(node->rig, "duplicate_requests") > 0);
}
