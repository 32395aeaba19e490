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
