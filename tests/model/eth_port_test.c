/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Port types, and an Ethernet port's settings, link and statistics. */
#include "ethernet.h"

enum {
    LINK_UP = CX_FLAG(0x00, 31),
    SPEED_CODE = CX_BYTE(0x05),
    RECEIVED_UNTAGGED = CX_BE64(0x540),
    SENT_UNTAGGED = CX_BE64(0xb58),
    SENT_GIANTS = CX_BE64(0x8a8),
    SEND_DROPS = CX_BE32(0xba8),
};

static uint64_t query(Rig *rig, unsigned port, CxField field)
{
    CHECK_EQ(command(rig, OP_QUERY_PORT, 0, port), CX_OK);
    return cx_get64(rig->driver->out, field);
}

/* After the answers that a port gives before it knows. */
static uint64_t sense(Rig *rig)
{
    for (unsigned i = 0; i < 3; i++) {
        CHECK_EQ(command_immediate(rig, OP_SENSE_PORT, 1, 0), CX_OK);
    }
    return rig->driver->immediate;
}

static bool shows(Rig *rig, const char *line)
{
    return strstr(cx_property_get(rig->card, "port1"), line);
}

TEST(eth_port, each_port_offers_its_own_types)
{
    Rig *rig = driver_open("port-type=Auto-Eth,eth");

    CHECK_EQ(query(rig, 1, CX_BYTE(0)), 0x1b);
    CHECK_EQ(query(rig, 2, CX_BYTE(0)), 0x02);
    CHECK_EQ(query(rig, 2, CX_BE64(0x10)), 0x0002c9000102);
    CHECK_REFUSED(rig, command(rig, OP_SET_PORT, 0, 2), CX_BAD_PARAM, "C57");
    CHECK_EQ(query(driver_open("port-type=none"), 1, CX_BYTE(0)), 0);
}

TEST(eth_port, a_card_with_one_port_has_no_second)
{
    Rig *rig = driver_open("ports=1");

    CHECK_EQ(rig->card->caps.dev_cap[0x37] & 0xf, 1);
    CHECK_REFUSED(rig, command(rig, OP_QUERY_PORT, 0, 2), CX_BAD_PARAM, "C57");
}

TEST(eth_port, c57_a_change_needs_a_closed_port)
{
    Rig *rig = driver_open("");

    open_port(rig, 1);
    describe_general(rig);
    CHECK_REFUSED(rig, set_ethernet(rig, SELECT_GENERAL), CX_BAD_PARAM, "C57");
    rig = ethernet_node("", CX_STEERING_A0)->rig;
    CHECK_REFUSED(rig, command(rig, OP_SET_PORT, 0, 1), CX_BAD_PARAM, "C57");
    CHECK_EQ(command(rig, OP_CLOSE_PORT, 0, 1), CX_OK);
    open_port(rig, 1);
    CHECK(shows(rig, "type ib\n"));
}

TEST(eth_port, c57_without_dpdp_both_ports_match)
{
    Rig *rig = driver_open("dpdp=off");

    open_port(rig, 2);
    describe_general(rig);
    CHECK_EQ(set_ethernet(rig, SELECT_GENERAL), CX_OK);
    CHECK_REFUSED(rig, command(rig, OP_INIT_PORT, 0, 1), CX_BAD_SYSTEM_STATE,
                  "C57");
    CHECK_REFUSED(rig, command(rig, OP_SENSE_PORT, 0, 1), CX_BAD_PARAM, "C57");
}

TEST(eth_port, sensing_finds_the_far_end_or_the_medium)
{
    Node *far = ethernet_node("serial=2", CX_STEERING_A0);
    Rig *rig = driver_open("");

    CHECK_EQ(sense(rig), CX_LINK_UNKNOWN);
    cx_card_connect(rig->card, far->rig->card);
    pass_time(LINK_UP_NS);
    CHECK_EQ(sense(rig), CX_LINK_ETHERNET);
    open_port(rig, 1);
    CHECK_EQ(query(rig, 1, LINK_UP), 0);
    rig_set(far->rig, "medium", "ib");
    pass_time(LINK_UP_NS);
    CHECK_EQ(sense(rig), CX_LINK_UNKNOWN);
    CHECK_EQ(sense(far->rig), CX_LINK_IB);
}

TEST(eth_port, c58_general_settings_come_before_each_opening)
{
    Rig *rig = ethernet_node("", CX_STEERING_A0)->rig;

    CHECK_EQ(command(rig, OP_CLOSE_PORT, 0, 1), CX_OK);
    CHECK_REFUSED(rig, command(rig, OP_INIT_PORT, 0, 1), CX_BAD_SYSTEM_STATE,
                  "C58");
    describe_general(rig);
    cx_put(rig->driver->in, GENERAL_VALID, 1);
    CHECK_EQ(set_ethernet(rig, SELECT_GENERAL), CX_OK);
    CHECK_REFUSED(rig, command(rig, OP_INIT_PORT, 0, 1), CX_BAD_SYSTEM_STATE,
                  "C58");
}

TEST(eth_port, c58_bad_general_settings)
{
    static const struct {
        CxField field;
        uint32_t value;
        const char *rule;
    } cases[] = {
        { GENERAL_VALID, 6, "C58" },           { GENERAL_MTU, 63, "C58" },
        { GENERAL_MTU, 9627, "C58" },          { CX_BE16(0x08), 0x8008, "C58" },
        { GENERAL_VALID, 0x17, "C15" },        { GENERAL_VALID, 0x0f, "C9" },
        { CX_BE32(0x10), 1, "C9" },
    };
    Rig *rig = driver_open("");

    for (size_t i = 0; i < CX_ARRAY_SIZE(cases); i++) {
        describe_general(rig);
        cx_put(rig->driver->in, cases[i].field, cases[i].value);
        CHECK_REFUSED(rig, set_ethernet(rig, SELECT_GENERAL), CX_BAD_PARAM,
                      cases[i].rule);
    }
    CHECK_REFUSED(rig, set_ethernet(rig, 4), CX_BAD_OPCODE, "U2");
}

TEST(eth_port, c58_traffic_classes)
{
    Rig *rig = driver_open(""), *old = driver_open("card=cx2");

    cx_put(rig->driver->in, CX_BE32(0), 0x00050008);
    CHECK_REFUSED(rig, set_ethernet(rig, SELECT_CLASSES), CX_BAD_PARAM, "C58");
    cx_put(rig->driver->in, CX_BE32(0), 0x00050000);
    CHECK_EQ(set_ethernet(rig, SELECT_CLASSES), CX_OK);
    CHECK(shows(rig, "priority.3 5\n"));
    CHECK_REFUSED(rig, set_ethernet(rig, SELECT_SCHEDULER), CX_BAD_PARAM, "C58");
    CHECK_REFUSED(old, set_ethernet(old, SELECT_CLASSES), CX_BAD_PARAM, "C15");
}

TEST(eth_port, c59_bad_entries)
{
    static const struct {
        unsigned selector;
        CxField field;
        uint64_t value;
    } cases[] = {
        { SELECT_MACS, CX_BE64(0x08), STRANGER },
        { SELECT_MACS, CX_BE32(0x08), 0xc0000000 },
        { SELECT_VLANS, CX_BE32(0x08), 10 },
        { SELECT_VLANS, CX_BE32(0x04), 0x8000000a },
        { SELECT_VLANS, CX_BE32(0x08), 0x8000200a },
        { SELECT_TYPED_GIDS, CX_BE16(0x1a), 0x0101 },
        { SELECT_TYPED_GIDS, CX_BE16(0x1a), 0x0002 },
    };
    Rig *rig = driver_open("card=cx3pro");

    for (size_t i = 0; i < CX_ARRAY_SIZE(cases); i++) {
        rig->driver->in[1] = cases[i].selector == SELECT_TYPED_GIDS;
        cx_put(rig->driver->in, cases[i].field, cases[i].value);
        CHECK_REFUSED(rig, set_ethernet(rig, cases[i].selector), CX_BAD_PARAM,
                      "C59");
    }
    rig = driver_open("roce=off");
    CHECK_REFUSED(rig, set_ethernet(rig, SELECT_GIDS), CX_BAD_PARAM, "C15");
}

TEST(eth_port, c59_a_table_is_replaced_whole)
{
    Rig *rig = ethernet_node("", CX_STEERING_A0)->rig;

    CHECK(shows(rig, "mac.0 02:00:00:00:00:02\n"));
    describe_mac(rig, 127, STRANGER);
    CHECK_EQ(set_ethernet(rig, SELECT_MACS), CX_OK);
    CHECK(shows(rig, "mac.127 02:00:00:00:00:99\n") && !shows(rig, "mac.0 "));
}

static void expect_change(Node *node, unsigned subtype)
{
    const uint8_t *eqe;

    pass_time(LINK_UP_NS);
    eqe = driver_poll_eq(node->rig, &node->events);
    CHECK(eqe);
    CHECK_EQ(cx_get(eqe, CX_EQE_TYPE), CX_EVENT_PORT_CHANGE);
    CHECK_EQ(cx_get(eqe, CX_EQE_SUBTYPE), subtype);
}

TEST(eth_port, the_link_comes_and_goes_at_the_common_speed)
{
    Node *a, *b;

    ethernet_pair(&a, &b, "", CX_STEERING_A0);
    CHECK_EQ(query(a->rig, 1, SPEED_CODE), 0x40);
    rig_fault(b->rig, "link-down");
    expect_change(a, 1);
    expect_change(b, 1);
    CHECK_EQ(query(a->rig, 1, LINK_UP), 0);
    CHECK_EQ(query(a->rig, 1, SPEED_CODE), 0x0f);

    b = ethernet_node("card=cx2 serial=3", CX_STEERING_A0);
    cx_card_connect(a->rig->card, b->rig->card);
    expect_change(a, 4);
    CHECK_EQ(query(a->rig, 1, LINK_UP), 1);
    CHECK_EQ(query(a->rig, 1, SPEED_CODE), 0x01);
}

TEST(eth_port, bad_frames_are_counted_and_dropped)
{
    static const struct {
        const char *fault;
        CxField count;
    } cases[] = {
        { "bad-frame runt", CX_BE32(0xb94) },
        { "bad-frame Oversized 1", CX_BE64(0x2c8) },
        { "bad-frame fcs", CX_BE32(0xb8c) },
        { "bad-frame length", CX_BE64(0x578) },
        { "frame 1 ffffffffffff 10", CX_BE32(0xb94) },
    };
    Qp *qp = raw_pair("")->peer;
    Rig *rig = qp->node->rig;

    post_receive(qp, INBOX, 2048);
    for (size_t i = 0; i < CX_ARRAY_SIZE(cases); i++) {
        uint64_t before = statistic(rig, cases[i].count);

        rig_fault(rig, cases[i].fault);
        CHECK_EQ(statistic(rig, cases[i].count), before + 1);
    }
    expect_no_cqe(qp->receive_cq);
    rig_fault(rig, "frame 1 0xFFFFFFFFFFFF02000000009988b5 1518");
    CHECK_EQ(cx_get(expect_cqe(qp->receive_cq, SYNDROME_NONE), CQE_BYTE_COUNT),
             1518);
    CHECK(rig_refuses(rig, "bad-frame ugly", "runt, oversized"));
    CHECK(rig_refuses(rig, "frame 1 abc", "pairs of hexadecimal"));
    CHECK(rig_refuses(rig, "frame 2 ab", "no Ethernet link"));
}

TEST(eth_port, c58_the_mtu_counts_the_header_and_the_fcs)
{
    Qp *qp = raw_pair("");
    EthHeader header = { mac_of(qp->peer->node) };
    Rig *rig = qp->node->rig;

    CHECK(carry(qp, put_frame(qp->node, header, FRAME_MTU - 4), qp->peer));
    CHECK(!carry(qp, put_frame(qp->node, header, FRAME_MTU - 3), qp->peer));
    CHECK_EQ(statistic(rig, SENT_UNTAGGED), 1);
    CHECK_EQ(statistic(rig, SENT_GIANTS), 1);
    CHECK_EQ(statistic(rig, SEND_DROPS), 1);
    CHECK_EQ(statistic(qp->peer->node->rig, RECEIVED_UNTAGGED), 1);
    CHECK_EQ(command(rig, OP_DUMP_ETH_STATS, 0, 0x101), CX_OK);
    CHECK_EQ(statistic(rig, SEND_DROPS), 0);
}
