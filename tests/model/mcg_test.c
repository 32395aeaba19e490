/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The multicast table, and device-managed steering. */
#include "ports.h"

enum {
    OP_READ_MCG = 0x25,
    OP_WRITE_MCG = 0x26,
    OP_MGID_HASH = 0x27,
    OP_IB_UC_QP_RANGE = 0x64,
    OP_ATTACH = 0x65,
    OP_DETACH = 0x66,
    HCA_MANAGED_STEERING = CX_FLAG(0x14, 6),
    HEADS = 1 << (LOG_MCG_ENTRIES - 1),
    OVERFLOW = HEADS,
    MOST_MEMBERS = 256 / 4 - 8,
};

static IbGid group_gid(uint8_t group)
{
    return (IbGid){ { 0xff, 0x12, [15] = group } };
}

static uint32_t head_of(Rig *rig, uint8_t group)
{
    memcpy(rig->driver->in, group_gid(group).raw, IB_GID_BYTES);
    CHECK_EQ(command(rig, OP_MGID_HASH, 0, 0), CX_OK);
    return (uint16_t)rig->driver->immediate;
}

static CxStatus write_entry(Rig *rig, uint32_t index, uint8_t group,
                            unsigned members, uint32_t next)
{
    uint8_t *entry = rig->driver->in;

    cx_put(entry, CX_BE32(0), next << 6);
    cx_put(entry, CX_BE32(4), members);
    memcpy(entry + 16, group_gid(group).raw, IB_GID_BYTES);
    for (unsigned i = 0; i < members; i++) {
        cx_put(entry, CX_BE32(32 + 4 * i), FIRST_QP + i);
    }
    return command(rig, OP_WRITE_MCG, 0, index);
}

/* How many members a packet for the group reaches. */
static uint64_t reach(Rig *rig, uint8_t group)
{
    uint64_t before = rig_counter(rig, "multicast_copies");
    IbPacket packet = stray_datagram(IB_LID_FIRST_MULTICAST);

    packet.bth.dest_qp = IB_QPN_MULTICAST;
    packet.has_grh = true;
    packet.grh.dgid = group_gid(group);
    transmit(rig, &packet);
    return rig_counter(rig, "multicast_copies") - before;
}

/* Groups 1, 2 and 3 in one chain, each with as many members. */
static uint32_t build_chain(Rig *rig)
{
    uint32_t head = head_of(rig, 1);

    open_port(rig, 1);
    CHECK_EQ(write_entry(rig, OVERFLOW + 1, 3, 3, 0), CX_OK);
    CHECK_EQ(write_entry(rig, OVERFLOW, 2, 2, OVERFLOW + 1), CX_OK);
    CHECK_EQ(reach(rig, 2), 0);
    CHECK_EQ(write_entry(rig, head, 1, 1, OVERFLOW), CX_OK);
    return head;
}

TEST(mcg, delivery_walks_the_chain)
{
    Rig *rig = driver_open("mgid-collide=on");
    uint32_t head = build_chain(rig);

    for (unsigned group = 0; group <= 4; group++) {
        CHECK_EQ(reach(rig, group), group % 4);
    }
    CHECK_EQ(write_entry(rig, head, 2, 2, OVERFLOW + 1), CX_OK);
    CHECK_EQ(write_entry(rig, OVERFLOW, 4, 4, 0), CX_OK);
    CHECK_EQ(reach(rig, 1) + reach(rig, 4), 0);
    CHECK_EQ(reach(rig, 2) + reach(rig, 3), 5);
    CHECK_EQ(command(rig, OP_READ_MCG, 0, head), CX_OK);
    CHECK_EQ(cx_get(rig->driver->out, CX_BE32(36)), FIRST_QP + 1);
}

TEST(mcg, c51_entries)
{
    Rig *rig = driver_open(""), *other = driver_open("seed=2");
    uint32_t head = head_of(rig, 1);

    CHECK(head < HEADS && head != head_of(other, 1));
    CHECK_REFUSED(rig, command(rig, OP_READ_MCG, 0, 2 * HEADS), CX_BAD_INDEX,
                  "C51");
    CHECK_REFUSED(rig, write_entry(rig, head ^ 1, 1, 1, 0), CX_BAD_PARAM, "C51");
    CHECK_REFUSED(rig, write_entry(rig, head, 1, MOST_MEMBERS + 1, 0),
                  CX_BAD_PARAM, "C51");
    CHECK_EQ(write_entry(rig, head, 1, MOST_MEMBERS, 0), CX_OK);

    CHECK_EQ(write_entry(rig, OVERFLOW, 2, 1, 0), CX_OK);
    CHECK_REFUSED(rig, write_entry(rig, head, 1, 1, OVERFLOW), CX_BAD_PARAM,
                  "C52");
}

TEST(mcg, c52_chains)
{
    Rig *rig = driver_open("mgid-collide=on");
    uint32_t head = build_chain(rig);
    const uint32_t bad[][4] = {
        { OVERFLOW + 1, 3, 3, OVERFLOW + 2 }, /* linked before it is written */
        { OVERFLOW + 1, 3, 3, OVERFLOW },     /* a loop */
        { OVERFLOW + 1, 3, 3, 2 * HEADS },    /* past the table */
        { OVERFLOW + 1, 3, 3, HEADS - 1 },    /* to a head */
        { OVERFLOW + 1, 3, 0, 0 },            /* emptied while linked */
        { OVERFLOW + 1, 4, 1, 0 },            /* reused while linked */
        { head, 1, 0, OVERFLOW },             /* an empty head with a chain */
    };

    for (size_t i = 0; i < CX_ARRAY_SIZE(bad); i++) {
        CHECK_REFUSED(rig, write_entry(rig, bad[i][0], bad[i][1], bad[i][2],
                                       bad[i][3]), CX_BAD_PARAM, "C52");
        CHECK_EQ(reach(rig, 3), 3);
    }
}

TEST(mcg, c53_table_modes_refuse_rules)
{
    Rig *rig = driver_open("");

    for (int opcode = OP_IB_UC_QP_RANGE; opcode <= OP_DETACH; opcode++) {
        CHECK_REFUSED(rig, command(rig, opcode, 0, 0), CX_BAD_SYSTEM_STATE,
                      "C53");
    }
    CHECK_REFUSED(rig, command(rig, OP_MGID_HASH, 1, 0), CX_BAD_SYSTEM_STATE,
                  "C53");
}

TEST(mcg, c53_device_managed)
{
    Rig *rig = driver_prepare("");
    uint8_t *hca = rig->driver->hca, *rule = rig->driver->in;
    uint64_t handle;

    cx_put(hca, HCA_MANAGED_STEERING, 1);
    memcpy(hca + 0x1d0, hca + 0xc0, 0x20);
    memset(hca + 0xc0, 0, 0x20);
    hca[0x1e7] = 0; /* no hash heads */
    CHECK_EQ(driver_init_hca(rig), CX_OK);
    open_port(rig, 1);
    for (int opcode = OP_READ_MCG; opcode <= OP_MGID_HASH; opcode++) {
        CHECK_REFUSED(rig, command(rig, opcode, 0, 0), CX_BAD_SYSTEM_STATE,
                      "C53");
    }

    cx_put(rule, CX_BE32(0x04), 1); /* the port */
    cx_put(rule, CX_BE32(0x08), FIRST_QP);
    cx_put(rule, CX_BE32(0x10), 0x0c00e005); /* twelve words of InfiniBand */
    memcpy(rule + 0x20, group_gid(1).raw, IB_GID_BYTES);
    memset(rule + 0x30, 0xff, IB_GID_BYTES);
    CHECK_EQ(command(rig, OP_ATTACH, 0, 16), CX_OK);
    handle = rig->driver->immediate;
    CHECK_EQ(reach(rig, 1), 1);
    CHECK_EQ(reach(rig, 2), 0);
    CHECK_EQ(command_immediate(rig, OP_DETACH, 0, handle), CX_OK);
    CHECK_EQ(reach(rig, 1), 0);
    CHECK_REFUSED(rig, command_immediate(rig, OP_DETACH, 0, handle),
                  CX_BAD_PARAM, "C53");
}
