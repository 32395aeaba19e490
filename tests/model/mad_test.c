/* SPDX-License-Identifier: GPL-2.0-or-later */
/* MAD_IFC, the agents behind it, their events and their traps. */
#include "fabric.h"
#include "ports.h"

enum { OP_MAD_DEMUX = 0x203, MKEY = 0x5ec2e7 };

/* As a driver relays an SMP from the cable. */
static CxStatus relay(Rig *rig, uint8_t method, uint64_t mkey)
{
    describe_port_info(rig);
    cx_put(rig->driver->in, IB_MAD_METHOD, method);
    cx_put(rig->driver->in, IB_SMP_MKEY, mkey);
    return command(rig, OP_MAD_IFC, MAD_IFC_WITH_DETAILS, LID_B << 16 | 1);
}

static uint64_t shown_mkey(const Rig *rig)
{
    return cx_get64(rig->driver->out + IB_MAD_DATA_OFFSET, IB_PI_MKEY);
}

TEST(mad, c54_modifiers)
{
    Rig *rig = driver_open(""), *old = driver_open("card=cx2");

    CHECK_REFUSED(rig, command(rig, OP_MAD_IFC, 8, 1), CX_BAD_OPCODE, "C54");
    CHECK_REFUSED(rig, command(rig, OP_MAD_IFC, 0, 3), CX_BAD_PARAM, "C54");
    CHECK_EQ(command(rig, OP_MAD_DEMUX, 2, 1), CX_OK);
    CHECK_REFUSED(rig, command(rig, OP_MAD_DEMUX, 2, 4), CX_BAD_PARAM, "C54");
    CHECK_REFUSED(old, command(old, OP_MAD_DEMUX, 2, 1), CX_BAD_OPCODE, "C54");
}

TEST(mad, c54_mkey)
{
    Rig *rig = driver_open("");

    CHECK_EQ(set_port_info(rig, IB_PI_MKEY, MKEY), IB_MAD_OK);
    CHECK_EQ(relay(rig, IB_METHOD_SET, 1), CX_MAD_DROPPED);
    CHECK_EQ(relay(rig, IB_METHOD_SET, MKEY), CX_OK);
    CHECK_EQ(relay(rig, IB_METHOD_GET, 1), CX_OK);
    CHECK_EQ(shown_mkey(rig), MKEY);

    CHECK_EQ(set_port_info(rig, IB_PI_MKEY_PROTECTION, 1), IB_MAD_OK);
    CHECK_EQ(relay(rig, IB_METHOD_GET, 1), CX_OK);
    CHECK_EQ(shown_mkey(rig), 0);

    CHECK_EQ(set_port_info(rig, IB_PI_MKEY_PROTECTION, 2), IB_MAD_OK);
    CHECK_EQ(set_port_info(rig, IB_PI_MKEY_LEASE_SECONDS, 2), IB_MAD_OK);
    for (unsigned second = 0; second < 2; second++) {
        CHECK_EQ(relay(rig, IB_METHOD_GET, 1), CX_MAD_DROPPED);
        pass_time(CX_SECOND);
    }
    CHECK_EQ(relay(rig, IB_METHOD_GET, 1), CX_OK);
    CHECK_EQ(shown_mkey(rig), MKEY);
    CHECK_EQ(port_info(rig, IB_PI_MKEY_VIOLATIONS), 3);
}

TEST(mad, c55_firmware_leaves_the_rest_to_the_host)
{
    Rig *rig = driver_open("");

    describe_mad(rig->driver->in, IB_CLASS_SUBNET, IB_METHOD_GET,
                 IB_ATTR_SM_INFO, 0);
    CHECK_REFUSED(rig, command(rig, OP_MAD_IFC, 0, 1), CX_MAD_DROPPED, "C55");
    CHECK_EQ(relay(rig, IB_METHOD_GET_RESPONSE, 0), CX_MAD_DROPPED);

    describe_mad(rig->driver->in, IB_CLASS_SUBNET_DIRECTED, IB_METHOD_GET,
                 IB_ATTR_NODE_INFO, 0);
    rig->driver->in[IB_SMP_RETURN_PATH_OFFSET + 1] = 2;
    CHECK_EQ(submit_mad(rig), IB_MAD_OK);
    CHECK_EQ(cx_get(rig->driver->out, IB_SMP_RETURNING), 0);
    CHECK_EQ(rig->driver->out[IB_SMP_RETURN_PATH_OFFSET + 1], 2);
    CHECK_EQ(port_info(rig, IB_PI_SPEED_ACTIVE), 4);
}

TEST(mad, one_bad_value_changes_nothing)
{
    static const unsigned bad[][2] = {
        { IB_PI_LID, IB_LID_FIRST_MULTICAST },
        { IB_PI_SM_LID, IB_LID_PERMISSIVE },
        { IB_PI_STATE, IB_PORT_INIT },
        { IB_PI_STATE, IB_PORT_ACTIVE },
        { IB_PI_PHYSICAL_STATE, IB_PHYSICAL_LINK_UP },
        { IB_PI_WIDTH_ENABLED, 8 },
        { IB_PI_EXTENDED_SPEED_ENABLED, 2 },
        { IB_PI_NEIGHBOR_MTU, 6 },
        { IB_PI_OPERATIONAL_VLS, 5 },
    };
    Rig *rig = driver_open("");

    for (size_t i = 0; i < CX_ARRAY_SIZE(bad); i++) {
        uint8_t *data = describe_port_info(rig);

        cx_put(data, IB_PI_SM_SL, 5);
        cx_put(data, bad[i][0], bad[i][1]);
        CHECK_EQ(submit_mad(rig), IB_MAD_BAD_VALUE);
        CHECK_EQ(port_info(rig, IB_PI_SM_SL), 0);
    }
}

static const uint8_t *management_event(Rig *rig, EventQueue *eq,
                                       unsigned subtype)
{
    const uint8_t *eqe = driver_poll_eq(rig, eq);

    CHECK(eqe);
    CHECK_EQ(cx_get(eqe, CX_EQE_TYPE), CX_EVENT_PORT_MANAGEMENT);
    CHECK_EQ(cx_get(eqe, CX_EQE_SUBTYPE), subtype);
    CHECK_EQ(cx_get(eqe, CX_EQE_MANAGED_PORT), 1);
    return eqe;
}

TEST(mad, c37_changes_are_events)
{
    const CxField changes = CX_BE32(0x0c);
    Rig *rig = driver_open("");
    EventQueue eq = driver_create_eq(rig, FIRST_EQ, 4);

    CHECK_EQ(set_port_info(rig, IB_PI_LID, LID_A), IB_MAD_OK);
    CHECK_EQ(cx_get(management_event(rig, &eq, 0x15), changes), 1 << 2);
    CHECK_EQ(set_port_info(rig, IB_PI_REREGISTER, 1), IB_MAD_OK);
    CHECK_EQ(cx_get(management_event(rig, &eq, 0x15), changes), 1 << 3);
    CHECK_EQ(set_port_info(rig, IB_PI_LID, LID_A), IB_MAD_OK);
    CHECK(!driver_poll_eq(rig, &eq));

    cx_put(describe_mad(rig->driver->in, IB_CLASS_SUBNET, IB_METHOD_SET,
                        IB_ATTR_PKEY_TABLE, 3), CX_BE16(62), 0x0123);
    CHECK_EQ(submit_mad(rig), IB_MAD_OK);
    CHECK_EQ(cx_get(management_event(rig, &eq, 0x16), changes), 1u << 31);
    CHECK_EQ(cx_port_match_pkey(cx_port_get(rig->card, 1), 0x8123), 127);
    CHECK(cx_port_match_pkey(cx_port_get(rig->card, 1), 0x0123) < 0);
}

TEST(mad, traps_repeat_until_repressed)
{
    IbPacket packet = stray_datagram(LID_A);
    Rig *a, *b;

    active_pair(&a, &b, "");
    CHECK_EQ(set_port_info(a, IB_PI_SM_LID, LID_B), IB_MAD_OK);
    for (unsigned i = 0; i < 70000; i++) {
        cx_port_qkey_violation(cx_port_get(a->card, 1), &packet);
    }
    pass_time(10 * CX_SECOND);
    CHECK_EQ(rig_counter(a, "traps"), 3);
    CHECK_EQ(port_info(a, IB_PI_QKEY_VIOLATIONS), UINT16_MAX);

    cx_port_pkey_violation(cx_port_get(a->card, 1), &packet);
    pass_time(CX_MS);
    describe_mad(a->driver->in, IB_CLASS_SUBNET, IB_METHOD_TRAP_REPRESS,
                 IB_ATTR_NOTICE, 0);
    cx_put(a->driver->in, IB_MAD_TRANSACTION,
           a->card->fabric->trap_transaction);
    CHECK_EQ(command(a, OP_MAD_IFC, 0, 1), CX_OK);
    pass_time(10 * CX_SECOND);
    CHECK_EQ(rig_counter(a, "traps"), 4);
}

TEST(mad, random_requests_are_all_answered)
{
    static const uint16_t attributes[] = {
        0x01, 0x10, 0x11, 0x12, 0x14, 0x15, 0x16, 0x17, 0x18, 0x1d, 0xff90,
    };
    static const uint8_t classes[] = { 0x01, 0x81, 0x04, 0x0a };
    IbPacket packet = stray_datagram(LID_B);
    unsigned served = 0;
    Rig *a, *b;

    active_pair(&a, &b, "");
    for (unsigned round = 0; round < 3000; round++) {
        uint8_t *data = describe_mad(
            a->driver->in, classes[random_below(sizeof(classes))],
            IB_METHOD_GET + random_below(2),
            attributes[random_below(CX_ARRAY_SIZE(attributes))],
            random_below(UINT32_MAX) >> random_below(32));

        for (unsigned i = random_below(8); i > 0; i--) {
            data[random_below(IB_ATTRIBUTE_BYTES)] = random_below(256);
        }
        served += submit_mad(a) == IB_MAD_OK;
        transmit(a, &packet);
    }
    CHECK(served > 300);
}
