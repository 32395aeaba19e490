/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Port commands, links, and what passes through them. */
#include "ports.h"

enum {
    OP_DIAG_RPRT = 0x30,
    OP_QUERY_PORT = 0x43,
    OP_SENSE_PORT = 0x4d,
    OP_QUERY_IF_STAT = 0x54,
    OP_SET_NODE = 0x5a,
    HCA_COUNTERS = CX_FLAG(0x14, 4),
    PORT_RECEIVE_ERRORS = CX_BE16(8),
    PORT_SEND_DISCARDS = CX_BE16(14),
};

static uint32_t port_counter(Rig *rig, CxField field)
{
    describe_mad(rig->driver->in, IB_CLASS_PERFORMANCE, IB_METHOD_GET,
                 IB_ATTR_PORT_COUNTERS, 0);
    CHECK_EQ(submit_mad(rig), IB_MAD_OK);
    return cx_get(rig->driver->out + IB_MAD_DATA_OFFSET, field);
}

static void expect_port_event(Rig *rig, EventQueue *eq, unsigned subtype)
{
    const uint8_t *eqe = driver_poll_eq(rig, eq);

    CHECK(eqe);
    CHECK_EQ(cx_get(eqe, CX_EQE_TYPE), CX_EVENT_PORT_CHANGE);
    CHECK_EQ(cx_get(eqe, CX_EQE_SUBTYPE), subtype);
    CHECK_EQ(cx_get(eqe, CX_EQE_CHANGED_PORT), 1);
}

TEST(port, c56_set_port_comes_first)
{
    Rig *rig = driver_open("");

    CHECK_REFUSED(rig, command(rig, OP_INIT_PORT, 0, 1), CX_BAD_SYSTEM_STATE,
                  "C56");
    open_port(rig, 1);
    CHECK_REFUSED(rig, set_port_shape(rig, 1, 1, IB_MTU_2048),
                  CX_BAD_SYSTEM_STATE, "C56");
}

TEST(port, c56_bad_values)
{
    static const uint32_t bad_flags[] = {
        SET_PORT_VLS_AND_MTU | 0x5030, SET_PORT_VLS_AND_MTU | 0x5000,
        SET_PORT_VLS_AND_MTU | 0x6010, SET_PORT_VLS_AND_MTU | 0x0010,
        1 << 19, 1 << 20, 1 << 27, 1 << 28, /* no GID, P_Key, width, speed */
    };
    Rig *rig = driver_open("");

    for (size_t i = 0; i < CX_ARRAY_SIZE(bad_flags); i++) {
        cx_put(rig->driver->in, CX_BE32(0), bad_flags[i]);
        CHECK_REFUSED(rig, command(rig, OP_SET_PORT, 0, 1), CX_BAD_PARAM, "C56");
    }
    cx_put(rig->driver->in, CX_BE32(0), 1 << 8);
    CHECK_REFUSED(rig, command(rig, OP_SET_PORT, 0, 1), CX_BAD_PARAM, "C9");
    CHECK_REFUSED(rig, command(rig, OP_SET_PORT, 0, 3), CX_BAD_PARAM, "C56");
    CHECK_REFUSED(rig, command(rig, OP_INIT_PORT, 0, 0), CX_BAD_PARAM, "C56");
    CHECK_REFUSED(rig, command(rig, OP_CLOSE_PORT, 0, 3), CX_BAD_PARAM, "C56");
}

TEST(port, c56_large_mtu_costs_an_old_card_vls)
{
    Rig *rig = driver_open("card=cx2");

    CHECK_EQ(set_port_shape(rig, 1, 8, IB_MTU_4096), CX_BAD_SIZE);
    CHECK_EQ(set_port_shape(rig, 1, 8, IB_MTU_2048), CX_OK);
    CHECK_EQ(set_port_shape(rig, 1, 4, IB_MTU_4096), CX_OK);
    CHECK_EQ(port_info(rig, IB_PI_VL_CAP), 3);
}

TEST(port, c56_the_mask_always_applies)
{
    Rig *rig = driver_open("");

    CHECK_EQ(port_info(rig, IB_PI_CAPABILITIES), 0x02504868);
    open_port(rig, 1);
    CHECK_EQ(port_info(rig, IB_PI_CAPABILITIES), 0);
    CHECK_EQ(rig_counter(rig, "tolerated.T10"), 1);
}

TEST(port, c16_ports_close_before_the_card)
{
    Rig *rig = driver_open("");

    open_port(rig, 2);
    CHECK_EQ(command(rig, OP_CLOSE_HCA, 0, 0), CX_OK);
    command_immediate(rig, OP_UNMAP_ICM, 1, TABLE_ADDRESS(0));
    CHECK_VIOLATIONS(rig, "C16");
}

TEST(port, t9_opening_and_closing_twice)
{
    Rig *rig = driver_open("");

    open_port(rig, 1);
    CHECK_EQ(command(rig, OP_INIT_PORT, 0, 1), CX_OK);
    CHECK_EQ(command(rig, OP_CLOSE_PORT, 0, 1), CX_OK);
    CHECK_EQ(command(rig, OP_CLOSE_PORT, 0, 1), CX_OK);
    CHECK_EQ(rig_counter(rig, "tolerated.T9"), 3);
}

TEST(port, c57_types)
{
    Rig *ib = driver_open("port-type=IB"), *dual = driver_prepare("");

    CHECK_EQ(command(ib, OP_QUERY_PORT, 0, 2), CX_OK);
    CHECK_EQ(ib->driver->out[0], 1);
    CHECK_REFUSED(ib, command(ib, OP_QUERY_PORT, 0, 3), CX_BAD_PARAM, "C57");
    CHECK_REFUSED(ib, command(ib, OP_SENSE_PORT, 0, 1), CX_BAD_PARAM, "C57");
    CHECK_REFUSED(ib, command(ib, OP_SET_PORT, 1, 1), CX_BAD_PARAM, "C57");

    cx_card_connect(ib->card, dual->card);
    open_port(ib, 1);
    for (unsigned i = 0; i < 3; i++) {
        CHECK_EQ(command_immediate(dual, OP_SENSE_PORT, 1, 0), CX_OK);
        CHECK_EQ(dual->driver->immediate, i == 2);
    }
    CHECK_EQ(rig_counter(dual, "tolerated.T7"), 3);
}

TEST(port, c14_revision_2_has_no_query_port)
{
    Rig *rig = driver_prepare("interface-revision=2");

    CHECK_REFUSED(rig, command(rig, OP_QUERY_PORT, 0, 1), CX_BAD_OPCODE, "C14");
}

TEST(port, c37_only_the_active_state_raises_events)
{
    Rig *a = driver_open("card=cx2"), *b = driver_open("serial=2");
    EventQueue eq = driver_create_eq(a, FIRST_EQ, 4);

    cx_card_connect(a->card, b->card);
    open_port(a, 1);
    CHECK_EQ(port_info(a, IB_PI_STATE), IB_PORT_DOWN);
    open_port(b, 1);
    CHECK_EQ(port_info(a, IB_PI_STATE), IB_PORT_INIT);
    CHECK_EQ(port_info(b, IB_PI_EXTENDED_SPEED_ACTIVE), 0);
    CHECK(!driver_poll_eq(a, &eq));

    activate(a, LID_A);
    expect_port_event(a, &eq, 4);
    rig_fault(b, "link-down");
    pass_time(LINK_UP_NS);
    expect_port_event(a, &eq, 1);
    rig_fault(b, "link-up");
    pass_time(LINK_UP_NS);
    CHECK_EQ(port_info(a, IB_PI_STATE), IB_PORT_INIT);
    CHECK_EQ(port_info(a, IB_PI_LID), LID_A);

    driver_reset(b);
    CHECK_EQ(port_info(a, IB_PI_STATE), IB_PORT_DOWN);
    CHECK(!driver_poll_eq(a, &eq));
}

TEST(port, packets_find_their_way)
{
    IbPacket packet = stray_datagram(LID_B + 3);
    Rig *a, *b;

    active_pair(&a, &b, "");
    transmit(a, &packet);
    CHECK_EQ(port_counter(b, PORT_RECEIVE_ERRORS), 1);
    CHECK_EQ(set_port_info(b, IB_PI_LMC, 2), IB_MAD_OK);
    transmit(a, &packet);
    CHECK_EQ(rig_counter(b, "unclaimed_packets"), 1);

    packet.has_grh = true;
    transmit(a, &packet);
    CHECK_EQ(rig_counter(b, "unclaimed_packets"), 1);
    CHECK(cx_port_gid(cx_port_get(b->card, 1), 0, &packet.grh.dgid));
    transmit(a, &packet);
    CHECK_EQ(rig_counter(b, "unclaimed_packets"), 2);

    packet = stray_datagram(LID_A);
    transmit(a, &packet);
    CHECK_EQ(rig_counter(a, "unclaimed_packets"), 1);
    CHECK_EQ(rig_counter(a, "cable_packets"), 4);
}

TEST(port, the_link_discards_what_it_forbids)
{
    IbPacket packet = stray_datagram(LID_B);
    Rig *a, *b;

    active_pair(&a, &b, "");
    /* SL 0 to VL 0, SL 1 to none, SL 2 to a VL beyond the four. */
    cx_put(describe_mad(a->driver->in, IB_CLASS_SUBNET, IB_METHOD_SET,
                        IB_ATTR_SL_TO_VL, 0), CX_BE16(0), 0x0f40);
    CHECK_EQ(submit_mad(a), IB_MAD_OK);
    for (packet.lrh.sl = 1; packet.lrh.sl <= 2; packet.lrh.sl++) {
        transmit(a, &packet);
    }
    packet = stray_datagram(LID_B);
    packet.payload_bytes = IB_MAX_PAYLOAD;
    CHECK_EQ(set_port_info(a, IB_PI_NEIGHBOR_MTU, IB_MTU_2048), IB_MAD_OK);
    transmit(a, &packet);
    CHECK_EQ(set_port_info(a, IB_PI_STATE, IB_PORT_DOWN), IB_MAD_OK);
    pass_time(LINK_UP_NS);
    CHECK_EQ(port_info(a, IB_PI_STATE), IB_PORT_INIT);
    transmit(a, &packet);
    CHECK_EQ(port_counter(a, PORT_SEND_DISCARDS), 4);
    CHECK_EQ(rig_counter(a, "cable_packets"), 0);
}

TEST(port, a_full_queue_holds_the_sender_back)
{
    IbPacket packet = stray_datagram(LID_B);
    unsigned queued = 0;
    Rig *a, *b;

    active_pair(&a, &b, "");
    for (; cx_port_has_room(cx_port_get(a->card, 1)); queued++) {
        cx_port_send(cx_port_get(a->card, 1), &packet, 0);
    }
    CHECK_EQ(queued, CX_LINK_WINDOW_FRAMES);
    pass_time(10 * CX_MS);
    CHECK(cx_port_has_room(cx_port_get(a->card, 1)));
    CHECK_EQ(rig_counter(b, "unclaimed_packets"), queued);
}

static uint64_t losses(const char *properties)
{
    IbPacket packet = stray_datagram(LID_B);
    uint64_t pattern = 0;
    Rig *a, *b;

    active_pair(&a, &b, properties);
    for (unsigned i = 0; i < 64; i++) {
        transmit(a, &packet);
        if (port_counter(b, PORT_RECEIVE_ERRORS) >
            (unsigned)__builtin_popcountll(pattern)) {
            pattern |= CX_BIT(i);
        }
    }
    CHECK_EQ(rig_counter(a, "lost_packets"), __builtin_popcountll(pattern));
    return pattern;
}

TEST(port, loss_follows_the_seed)
{
    uint64_t pattern = losses("loss=50 seed=1");

    CHECK_EQ(losses("loss=50.0% seed=1"), pattern);
    CHECK(losses("loss=50 seed=2") != pattern);
    CHECK_EQ(losses("loss=100"), UINT64_MAX);
    CHECK_EQ(losses("loss=0"), 0);
}

TEST(port, bad_controls_name_their_cause)
{
    static const char *const cases[][3] = {
        { "loss", "101", "percentage" },
        { "loss", "nan", "percentage" },
        { "loss", "%", "percentage" },
        { "port-type", "ib,fddi", "eth or none" },
        { "medium", "ib,eth,ib", "any, ib or eth" },
        { "port1", "x", "only be read" },
        { "capture1", "/nowhere/x", "No such file" },
        { "capture2", "/dev/full", "No space" },
        { "cable1", "/nowhere/x", "cannot connect" },
        { "cable1", "bare:999", "Bad file descriptor" },
        { "cable2", "listen:/nowhere/x", "cannot listen" },
    };
    Rig *rig = rig_new("");
    CxError error;

    for (size_t i = 0; i < CX_ARRAY_SIZE(cases); i++) {
        CHECK(!cx_property_set(rig->card, cases[i][0], cases[i][1], &error));
        CHECK(strstr(error.text, cases[i][2]));
    }
    CHECK(!cx_fault_inject(rig->card, "link-down 3", &error));
    CHECK(strstr(error.text, "from 1 to 2"));
}

TEST(port, c15_counter_sets)
{
    Rig *rig = driver_prepare(""), *without = driver_open("");
    IbPacket packet = stray_datagram(LID_B);
    const CxField sent_bytes = CX_BE64(0x28);

    CHECK_REFUSED(without, command(without, OP_QUERY_IF_STAT, 0, 0),
                  CX_BAD_SYSTEM_STATE, "C15");
    cx_put(rig->driver->hca, HCA_COUNTERS, 1);
    CHECK_EQ(driver_init_hca(rig), CX_OK);
    CHECK_REFUSED(rig, command(rig, OP_QUERY_IF_STAT, 0, 256), CX_BAD_INDEX,
                  "C26");
    cx_if_counter_add(rig->card, 9, true, ib_packet_bytes(&packet));
    CHECK_EQ(command(rig, OP_QUERY_IF_STAT, 0, 1u << 31 | 9), CX_OK);
    CHECK_EQ(cx_get64(rig->driver->out, sent_bytes), 134);
    CHECK_EQ(command(rig, OP_QUERY_IF_STAT, 0, 9), CX_OK);
    CHECK_EQ(cx_get64(rig->driver->out, sent_bytes), 0);
}

TEST(port, c15_transport_counters)
{
    Rig *rig = driver_open(""), *old = driver_open("card=cx2");
    const CxField retries_exceeded = CX_BE32(0x5c);

    cx_diag_count_error_cqe(rig->card, 2, true, 0x15);
    for (unsigned port = 0; port <= 2; port++) {
        CHECK_EQ(command(rig, OP_DIAG_RPRT, 2, port), CX_OK);
        CHECK_EQ(cx_get(rig->driver->out, retries_exceeded), port != 1);
    }
    CHECK_REFUSED(old, command(old, OP_DIAG_RPRT, 2, 1), CX_BAD_PARAM, "C15");
}

TEST(port, node_description)
{
    Rig *rig = driver_open("");

    memset(rig->driver->in, 'x', IB_ATTRIBUTE_BYTES);
    CHECK_EQ(command(rig, OP_SET_NODE, 0, 1), CX_OK);
    CHECK_EQ(smp_get(rig, IB_ATTR_NODE_DESCRIPTION, 0)[63], 'x');
    CHECK_REFUSED(rig, command(rig, OP_SET_NODE, 0, 2), CX_BAD_OPCODE, "U2");
}
