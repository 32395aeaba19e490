/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Outputs that silicon leaves undefined hold junk, and no others do. */
#include "verbs.h"

enum { OP_CONFIG_DEV = 0x3a, OP_QUERY_PORT = 0x43, TRIES = 16 };

/* The bits of a field that differ among several answers. */
static uint64_t noise_in_answer(Rig *rig, Command c, CxField field)
{
    uint64_t ones = 0, zeros = 0;

    for (unsigned i = 0; i < TRIES; i++) {
        CHECK_EQ(command(rig, c.opcode, c.op_mod, c.in_mod), CX_OK);
        ones |= cx_get64(rig->driver->out, field);
        zeros |= ~cx_get64(rig->driver->out, field);
    }
    return ones & zeros;
}

TEST(junk, fills_the_gaps_of_answers)
{
    static const struct {
        Command command;
        CxField undefined, defined;
    } answers[] = {
        { { OP_QUERY_FW }, CX_FIELD(0x28, 29, 0), CX_BE64(0x08) },
        { { OP_QUERY_FW }, CX_BE32(0xfc), CX_BE64(0x50) },
        { { OP_QUERY_ADAPTER }, CX_FIELD(0x10, 23, 0), CX_BE64(0xf8) },
        { { OP_QUERY_FUNC }, CX_FIELD(0x08, 31, 4), CX_BE64(0x00) },
        { { OP_QUERY_HCA }, CX_BE32(0x20), CX_BE64(0x30) },
        { { OP_QUERY_PORT, 0, 1 }, CX_BE16(0x08), CX_BE64(0x10) },
        { { OP_CONFIG_DEV, 1 }, CX_BE16(0x12), CX_BYTE(0x83) },
        { { OP_GET_OP_REQ }, CX_FIELD(0x18, 31, 12), CX_BE32(0x24) },
        { { OP_QUERY_EQ, 0, FIRST_EQ }, CX_BE32(0x04), EQC_LOG_ENTRIES },
    };
    Rig *rig = node_open("")->rig;

    rig_fault(rig, "op-request");
    for (size_t i = 0; i < CX_ARRAY_SIZE(answers); i++) {
        CHECK_EQ(noise_in_answer(rig, answers[i].command, answers[i].undefined),
                 cx_field_max(answers[i].undefined));
        CHECK_EQ(noise_in_answer(rig, answers[i].command, answers[i].defined),
                 0);
    }
}

TEST(junk, is_the_immediate_output_of_a_command_that_has_none)
{
    Rig *rig = driver_open("");
    uint64_t first;

    CHECK_EQ(command(rig, OP_NOP, 0, 0), CX_OK);
    first = rig->driver->immediate;
    CHECK_EQ(command(rig, OP_NOP, 0, 0), CX_OK);
    CHECK(rig->driver->immediate != first);
}

TEST(junk, ends_every_kind_of_event)
{
    static const CxEventType types[] = {
        CX_EVENT_COMMAND, CX_EVENT_PORT_CHANGE, CX_EVENT_PORT_MANAGEMENT,
        CX_EVENT_WARNING, CX_EVENT_OP_REQUEST,
    };
    Node *node = node_open(""), *far = node_open("serial=2");
    uint8_t info[IB_ATTRIBUTE_BYTES] = { 0 };
    Rig *rig = node->rig;

    nodes_connect(node, far);
    driver_post(rig, (Command){ OP_NOP, .by_event = true });
    pass_time(CX_MS);
    rig_fault(rig, "link-down");
    cx_put(info, IB_PI_LID, 99);
    node_set_attribute(node, 1, IB_ATTR_PORT_INFO, info);
    rig_fault(rig, "temperature");
    rig_fault(rig, "op-request");
    for (size_t i = 0; i < CX_ARRAY_SIZE(types); i++) {
        const uint8_t *eqe = driver_poll_eq(rig, &node->events);

        CHECK(eqe);
        CHECK_EQ(cx_get(eqe, CX_EQE_TYPE), types[i]);
        CHECK(cx_get(eqe, CX_FIELD(0x1c, 31, 8)));
    }
}
