/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each card refuses what only a later one has, and takes what it has itself. */
#include "verbs.h"

enum { OP_CONFIG_DEV = 0x3a, HCA_COUNTERS = CX_FLAG(0x14, 4) };
typedef enum Generation { CX, CX2, CX3, CX3PRO, GENERATIONS } Generation;

static Node *open_generation(Generation generation)
{
    static const char *const cards[] = { "card=cx", "card=cx2", "card=cx3",
                                         "card=cx3pro" };
    Rig *rig = driver_prepare(cards[generation]);

    cx_put(rig->driver->hca, HCA_COUNTERS, generation >= CX2);
    return node_start(rig);
}

static void expect_offered(Rig *rig, CxStatus status, bool offered)
{
    CHECK_REFUSED(rig, status, offered ? CX_OK : CX_BAD_PARAM,
                  offered ? "" : "C15");
}

static CxStatus ready_to_receive(Node *node, uint32_t mask, CxField field,
                                 uint32_t value)
{
    Qp *qp = qp_new(node, TRANSPORT_RC);

    CHECK_EQ(qp_init(qp), CX_OK);
    cx_put(qp->context, field, value);
    return qp_modify(qp, OP_INIT2RTR, mask);
}

TEST(generation, qp_options)
{
    static const struct {
        uint32_t mask;
        CxField field;
        uint32_t value;
        Generation since;
    } options[] = {
        { QP_MASK_COUNTER, QPC_PRIMARY(PATH_COUNTER), 1, CX2 },
        { QP_MASK_VLAN_STRIPPING, CX_FLAG(0xc0, 30), 1, CX3 },
        { 0, QPC_ROCE_MODE, 2, CX3PRO },
        { 0, QPC_ROCE_ENTROPY, 0xc000, CX3PRO },
    };

    for (Generation generation = CX; generation < GENERATIONS; generation++) {
        Node *node = open_generation(generation);

        for (size_t i = 0; i < CX_ARRAY_SIZE(options); i++) {
            expect_offered(node->rig,
                           ready_to_receive(node, options[i].mask,
                                            options[i].field, options[i].value),
                           generation >= options[i].since);
        }
    }
}

TEST(generation, timestamps_are_refused_without_blame)
{
    for (Generation generation = CX; generation < GENERATIONS; generation++) {
        Node *node = open_generation(generation);
        Cq *cq = cq_describe(node, 4);

        cx_put(node->rig->driver->in, CQC_TIMESTAMPS, 1);
        CHECK_REFUSED(node->rig, command(node->rig, OP_SW2HW_CQ, 0, cq->number),
                      generation >= CX3 ? CX_OK : CX_BAD_PARAM, "");
    }
}

TEST(generation, firmware_settings)
{
    const Command wake_on_lan = { OP_MOD_STAT_CFG, 3, 5 << 28 | 2 << 8 };
    const uint32_t udp_ports[] = { 1 << 0, 1 << 3 }; /* VXLAN's, RoCE's */

    for (Generation generation = CX; generation < GENERATIONS; generation++) {
        Rig *rig = open_generation(generation)->rig;

        expect_offered(rig, driver_run(rig, wake_on_lan), false);
        for (size_t i = 0; generation >= CX3 && i < 2; i++) {
            cx_put(rig->driver->in, CX_BE32(0), udp_ports[i]);
            expect_offered(rig, command(rig, OP_CONFIG_DEV, 0, 0),
                           generation == CX3PRO);
        }
    }
}
