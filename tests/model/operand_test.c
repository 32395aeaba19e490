/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Single operands and stores that are out of range, each against its own check. */
#include "verbs.h"

enum { OP_CONFIG_DEV = 0x3a, OP_IB_UC_QP_RANGE = 0x64 };

TEST(operand, bad_immediates_are_refused)
{
    Rig *rig = driver_open("");

    CHECK_REFUSED(rig, command(rig, OP_MOD_STAT_CFG, 3, 4), CX_BAD_PARAM,
                  "C14");
    CHECK_REFUSED(rig, command(rig, OP_QUERY_FUNC, 0, 1), CX_BAD_PARAM, "C27");
    CHECK_REFUSED(rig, command(rig, OP_WRITE_MTT, 0, 511), CX_BAD_PARAM, "C9");
    CHECK_REFUSED(rig, command_immediate(rig, OP_UNMAP_ICM, 1, 0x800),
                  CX_BAD_PARAM, "C18");
    CHECK_REFUSED(rig, command_immediate(rig, OP_IB_UC_QP_RANGE, 0, CX_BIT(32)),
                  CX_BAD_PARAM, "C53");
}

TEST(operand, older_card_has_no_config_dev)
{
    Rig *rig = driver_open("card=cx2");

    CHECK_REFUSED(rig, command(rig, OP_CONFIG_DEV, 1, 0), CX_BAD_OPCODE, "U2");
}

TEST(operand, icm_size_is_in_range)
{
    Rig *rig = driver_new("");

    driver_reset(rig);
    driver_start_firmware(rig);
    CHECK_REFUSED(rig, command_immediate(rig, OP_SET_ICM_SIZE, 0, 0),
                  CX_BAD_PARAM, "C19");
    CHECK_REFUSED(rig, command_immediate(rig, OP_SET_ICM_SIZE, 0, CX_BIT(63)),
                  CX_BAD_PARAM, "C19");
}

TEST(operand, blocks_of_one_map_command_are_apart)
{
    Rig *rig = driver_open("");

    for (unsigned at = 0; at < 32; at += 16) {
        cx_put(rig->driver->in, CX_BE64(at), CMPT_BYTES);
        cx_put(rig->driver->in, CX_BE64(at + 8),
               bus_address(dma_alloc(PAGE_BYTES)));
    }
    command(rig, OP_MAP_ICM, 0, 2);
    CHECK_VIOLATIONS(rig, "C18");
}

TEST(operand, system_eqs_are_as_many_as_offered)
{
    Rig *rig = driver_prepare("");

    cx_put(rig->driver->hca, CX_FIELD(0x84, 4, 0), 0x1f);
    cx_put(rig->driver->hca, CX_FIELD(0x88, 11, 0), 64);
    CHECK_REFUSED(rig, driver_init_hca(rig), CX_BAD_PARAM, "C15");
}

TEST(operand, qp_needs_its_srq_and_a_known_migration_state)
{
    Node *node = node_open("");
    Qp *qp = qp_new(node, TRANSPORT_RC);

    qp_use_srq(qp, &(Srq){ .number = FIRST_SRQ });
    CHECK_REFUSED(node->rig, qp_init(qp), CX_BAD_OWNERSHIP, "C29");
    qp = qp_pair(node, node, TRANSPORT_RC);
    cx_put(qp->context, QPC_MIGRATION, MIGRATION_RESERVED);
    CHECK_REFUSED(node->rig, qp_modify(qp, OP_RTS2RTS, QP_MASK_MIGRATION),
                  CX_BAD_PARAM, "C45");
}

TEST(operand, stores_beside_a_doorbell_are_seen)
{
    Rig *rig = driver_prepare("");

    rig->driver->hca[0x12a] = 9; /* half as many UARs, */
    rig->driver->hca[0x12b] = 1; /* of 8 KiB */
    CHECK_EQ(driver_init_hca(rig), CX_OK);
    rig_write(rig, CX_UAR_BAR, 0x804, 0, 4);
    CHECK_VIOLATIONS(rig, "C32");
    rig_write(rig, CX_UAR_BAR,
              rig->card->caps.uar_bytes + (2 * FIRST_UAR + 1) * PAGE_BYTES, 0, 8);
    CHECK_VIOLATIONS(rig, "D14");
}
