/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Event queues, interrupts and injected events: C26 to C38. */
#include "driver.h"

enum { CLEAR_REGISTER = 0xf0058, ERROR_BUFFER = 0x1f020 };

static void raise_event(Rig *rig, uint32_t number)
{
    cx_event_object(rig->card, CX_EVENT_ESTABLISHED, number);
    pass_time(CX_MS);
}

static CxStatus create_eq_with(Rig *rig, CxField field, uint64_t value)
{
    driver_describe_eq(rig, FIRST_EQ, 4);
    cx_put(rig->driver->in, field, value);
    return command(rig, OP_SW2HW_EQ, 0, FIRST_EQ);
}

static const uint8_t *inject(Rig *rig, EventQueue *eq, const char *fault)
{
    const uint8_t *eqe;

    rig_fault(rig, fault);
    eqe = driver_poll_eq(rig, eq);
    CHECK(eqe);
    return eqe;
}

TEST(eq, entries_of_every_format_wrap)
{
    static const struct {
        uint32_t word;
        unsigned bytes, offset;
    } formats[] = { { 0, 32, 0 }, { 1 << 29, 64, 32 }, { 0x22, 128, 0 } };

    for (size_t f = 0; f < CX_ARRAY_SIZE(formats); f++) {
        Rig *rig = driver_prepare("");
        EventQueue eq;

        cx_put(rig->driver->hca, CX_BE32(0x58), formats[f].word);
        CHECK_EQ(driver_init_hca(rig), CX_OK);
        eq = driver_create_eq(rig, FIRST_EQ, 7);
        for (uint32_t i = 0; i < 400; i++) {
            CHECK(!driver_poll_eq(rig, &eq));
            raise_event(rig, i);
            CHECK_EQ(cx_get(eq.ring + i % 128 * formats[f].bytes +
                            formats[f].offset, CX_EQE_NUMBER), i);
            CHECK(driver_poll_eq(rig, &eq));
            driver_ring_eq(rig, &eq, true);
        }
        CHECK_EQ(rig->interrupts[0], 400);
    }
}

TEST(eq, undefined_bytes_of_an_event_hold_noise)
{
    Rig *rig = driver_open("");
    EventQueue eq = driver_create_eq(rig, FIRST_EQ, 4);
    const uint8_t *eqe;

    raise_event(rig, 7);
    eqe = driver_poll_eq(rig, &eq);
    CHECK(eqe && cx_get(eqe, CX_EQE_NUMBER) == 7 && cx_load_be(eqe + 8, 8));
}

TEST(eq, each_arming_gives_one_interrupt)
{
    Rig *rig = driver_open("");
    EventQueue eq = driver_create_eq(rig, FIRST_EQ, 4);

    raise_event(rig, 1);
    raise_event(rig, 2);
    CHECK_EQ(rig->interrupts[0], 1);
    driver_poll_eq(rig, &eq);
    driver_ring_eq(rig, &eq, false);
    pass_time(CX_MS);
    CHECK_EQ(rig->interrupts[0], 1);
    driver_ring_eq(rig, &eq, true); /* with one pending */
    CHECK_EQ(rig->interrupts[0], 1);
    pass_time(CX_MS);
    CHECK_EQ(rig->interrupts[0], 2);
    driver_poll_eq(rig, &eq);
    driver_ring_eq(rig, &eq, true);
    pass_time(CX_MS);
    CHECK_EQ(rig_counter(rig, "interrupts"), 2);
}

TEST(eq, always_armed_needs_no_arming)
{
    Rig *rig = driver_open("");

    CHECK_EQ(create_eq_with(rig, EQC_STATE, EQ_ALWAYS_ARMED), CX_OK);
    CHECK_EQ(command_immediate(rig, OP_MAP_EQ, FIRST_EQ, UINT64_MAX), CX_OK);
    raise_event(rig, 1);
    raise_event(rig, 2);
    CHECK_EQ(rig->interrupts[0], 2);
}

TEST(eq, reserved_numbers_break_c26_and_c27)
{
    Rig *rig = driver_open("reserved-uars=7");

    driver_describe_eq(rig, 7, 4);
    CHECK_REFUSED(rig, command(rig, OP_SW2HW_EQ, 0, 7), CX_BAD_RESOURCE, "C26");
    driver_describe_eq(rig, 64, 4);
    CHECK_REFUSED(rig, command(rig, OP_SW2HW_EQ, 0, 64), CX_BAD_INDEX, "C26");
    driver_describe_eq(rig, 27, 4);
    CHECK_REFUSED(rig, command(rig, OP_SW2HW_EQ, 0, 27), CX_BAD_RESOURCE,
                  "C27");
    CHECK_REFUSED(rig, create_eq_with(rig, EQC_MTT_OFFSET, 63 * 8),
                  CX_BAD_RESOURCE, "C26");
    CHECK_REFUSED(rig, create_eq_with(rig, EQC_MTT_OFFSET, TABLE_BYTES),
                  CX_BAD_INDEX, "C26");
    CHECK_REFUSED(rig, cx_uar_check(rig->card, 127), CX_BAD_RESOURCE, "C27");
    CHECK_REFUSED(rig, cx_uar_check(rig->card, 1024), CX_BAD_RESOURCE, "C27");
    rig_write(rig, CX_UAR_BAR, 127 * PAGE_BYTES + 0x14, FIRST_QP << 8, 4);
    CHECK_VIOLATIONS(rig, "C27");
}

TEST(eq, bad_ring_or_ownership_breaks_c28)
{
    Rig *rig = driver_open("");

    CHECK_REFUSED(rig, create_eq_with(rig, EQC_MTT_OFFSET, 64 * 8 + 4),
                  CX_BAD_PARAM, "C28");
    CHECK_REFUSED(rig, create_eq_with(rig, EQC_LOG_ENTRIES, 23), CX_BAD_PARAM,
                  "C28");
    CHECK_REFUSED(rig, create_eq_with(rig, EQC_LOG_ENTRIES, 8), CX_BAD_PARAM,
                  "C40"); /* two pages, one MTT entry */
    CHECK_REFUSED(rig, command(rig, OP_HW2SW_EQ, 1, FIRST_EQ), CX_BAD_OWNERSHIP,
                  "C28");
    CHECK_EQ(create_eq_with(rig, EQC_VECTOR, 0), CX_OK);
    CHECK_REFUSED(rig, create_eq_with(rig, EQC_VECTOR, 0), CX_BAD_OWNERSHIP,
                  "C28");
}

TEST(eq, must_outlive_its_cqs_c29)
{
    Rig *rig = driver_open("");

    CHECK_REFUSED(rig, cx_eq_hold(rig->card, FIRST_EQ), CX_BAD_OWNERSHIP,
                  "C29");
    CHECK_EQ(create_eq_with(rig, EQC_VECTOR, 0), CX_OK);
    CHECK_EQ(cx_eq_hold(rig->card, FIRST_EQ), CX_OK);
    CHECK_REFUSED(rig, command(rig, OP_HW2SW_EQ, 1, FIRST_EQ), CX_BAD_OWNERSHIP,
                  "C29");
    cx_eq_drop(rig->card, FIRST_EQ);
    CHECK_EQ(command(rig, OP_HW2SW_EQ, 1, FIRST_EQ), CX_OK);
}

TEST(eq, wild_consumer_count_breaks_c32)
{
    Rig *rig = driver_open("");
    EventQueue eq;

    CHECK_REFUSED(rig, create_eq_with(rig, EQC_STATE, 0), CX_BAD_PARAM, "C32");
    eq = driver_create_eq(rig, FIRST_EQ, 4);
    raise_event(rig, 1);
    eq.consumer = 2;
    driver_ring_eq(rig, &eq, true);
    CHECK_VIOLATIONS(rig, "C32");
    eq.consumer = 1;
    driver_ring_eq(rig, &eq, true);
    CHECK_VIOLATIONS(rig, "");
    eq.consumer = 0;
    driver_ring_eq(rig, &eq, true);
    CHECK_VIOLATIONS(rig, "C32");
}

TEST(eq, consuming_without_ringing_breaks_c33)
{
    Rig *rig = driver_open("");
    EventQueue eq = driver_create_eq(rig, FIRST_EQ, 4);

    for (uint32_t i = 0; i < 15; i++) {
        raise_event(rig, i);
        CHECK(driver_poll_eq(rig, &eq));
    }
    CHECK_VIOLATIONS(rig, "");
    raise_event(rig, 15);
    CHECK_VIOLATIONS(rig, "C33");
    CHECK(!driver_poll_eq(rig, &eq));
}

TEST(eq, events_follow_the_newest_mapping_c34)
{
    const uint64_t mask = CX_BIT(CX_EVENT_ESTABLISHED);
    Rig *rig = driver_open("");
    EventQueue old = driver_create_eq(rig, FIRST_EQ, 4);
    EventQueue new = driver_describe_eq(rig, FIRST_EQ + 1, 4);

    CHECK_EQ(command(rig, OP_SW2HW_EQ, 0, new.number), CX_OK);
    CHECK_EQ(command_immediate(rig, OP_MAP_EQ, new.number, mask), CX_OK);
    raise_event(rig, 1);
    CHECK(!driver_poll_eq(rig, &old) && driver_poll_eq(rig, &new));
    CHECK_EQ(command_immediate(rig, OP_MAP_EQ, 1u << 31 | new.number, mask),
             CX_OK);
    raise_event(rig, 2);
    CHECK_EQ(rig_counter(rig, "events_dropped"), 1);
    CHECK_REFUSED(rig, command(rig, OP_HW2SW_EQ, 1, new.number), CX_OK, "");
    CHECK_REFUSED(rig, command(rig, OP_HW2SW_EQ, 1, old.number), CX_OK, "C34");
}

TEST(eq, vector_past_the_table_breaks_c35)
{
    Rig *rig = driver_open("vectors=12");

    CHECK_REFUSED(rig, create_eq_with(rig, EQC_VECTOR, 12), CX_BAD_PARAM,
                  "C35");
    CHECK_EQ(create_eq_with(rig, EQC_VECTOR, 11), CX_OK);
    cx_event_completion(rig->card, FIRST_EQ, FIRST_CQ);
    pass_time(CX_MS);
    CHECK_EQ(rig->interrupts[11], 1);
}

TEST(eq, lost_msix_leaves_intx_working)
{
    Rig *rig = driver_open("msix-lost=on");
    EventQueue eq = driver_create_eq(rig, FIRST_EQ, 4);

    raise_event(rig, 1);
    CHECK(!rig->interrupts[0] && !rig->intx);
    rig->msix = false;
    driver_ring_eq(rig, &eq, true);
    pass_time(CX_MS);
    CHECK(rig->intx);
}

TEST(eq, intx_holds_until_its_own_bit_is_written_c35)
{
    Rig *rig = driver_open("");

    rig->msix = false;
    driver_create_eq(rig, FIRST_EQ, 4);
    raise_event(rig, 1);
    rig_write(rig, CX_CONTROL_BAR, CLEAR_REGISTER + 4, 1u << 31, 4);
    CHECK_VIOLATIONS(rig, "C35");
    CHECK(rig->intx);
    rig_write(rig, CX_CONTROL_BAR, CLEAR_REGISTER, 1u << 31, 4);
    CHECK(!rig->intx);
}

TEST(eq, ring_freed_or_remapped_before_reclaim_breaks_c12_and_c24)
{
    Rig *rig = driver_open("");
    EventQueue eq = driver_describe_eq(rig, FIRST_EQ, 4);
    uint64_t mtt = cx_get64(rig->driver->in, EQC_MTT_OFFSET);

    CHECK_EQ(command(rig, OP_SW2HW_EQ, 0, FIRST_EQ), CX_OK);
    memset(rig->driver->tables[TABLE_MTT] + mtt, 0, 8);
    dma_free(eq.ring, PAGE_BYTES);
    CHECK_REFUSED(rig, command(rig, OP_HW2SW_EQ, 1, FIRST_EQ), CX_OK,
                  "C24 C12");
}

TEST(eq, injected_events_have_their_fields_in_place)
{
    Rig *rig = driver_open("");
    EventQueue eq = driver_create_eq(rig, FIRST_EQ, 4);
    const uint64_t defined = 0xffffffff00ffffff;

    CHECK_EQ(cx_load_be(inject(rig, &eq, "event 0x14 0 0xabcdef"), 8) & defined,
             0x0014000000abcdef);
    CHECK_EQ(cx_load_be(inject(rig, &eq, "event 0xf0 3 7"), 8) & defined,
             0x00f0000300000007);
    CHECK_EQ(inject(rig, &eq, "event 9 1 2")[0x0c] >> 4, 2);
    CHECK_EQ(inject(rig, &eq, "event 4 2 128")[0x0f], 2);
    CHECK_EQ(cx_load_be(inject(rig, &eq, "temperature 120"), 8),
             0x001b000000780069);
}

TEST(eq, firmware_request_is_fetched_and_acknowledged_c37)
{
    Rig *rig = driver_open("");
    EventQueue eq = driver_create_eq(rig, FIRST_EQ, 4);

    CHECK_EQ(inject(rig, &eq, "op-request")[1], 0x1a);
    CHECK_EQ(command(rig, OP_GET_OP_REQ, 0, 0), CX_OK);
    CHECK_EQ(rig->driver->out[0x1b], 0x26);
    CHECK_EQ(command(rig, OP_GET_OP_REQ, 1, 0), CX_OK);
    CHECK_EQ(rig_counter(rig, "op_requests_acknowledged"), 1);
    CHECK_REFUSED(rig, command(rig, OP_GET_OP_REQ, 0, 0), CX_BAD_SYSTEM_STATE,
                  "C37");
}

TEST(eq, catastrophe_shows_only_in_the_error_buffer)
{
    Rig *rig = driver_open("");
    EventQueue eq = driver_create_eq(rig, FIRST_EQ, 4);

    CHECK_EQ(rig_read(rig, ERROR_BUFFER), 0);
    rig_fault(rig, "catastrophic");
    CHECK(rig_read(rig, ERROR_BUFFER) && !(rig_read(rig, ERROR_BUFFER) >> 24));
    rig_fault(rig, "catastrophic DDR");
    CHECK_EQ(rig_read(rig, ERROR_BUFFER) >> 24, 4);
    rig_fault(rig, "catastrophic Parity");
    CHECK_EQ(rig_read(rig, ERROR_BUFFER) >> 24, 5);
    driver_post(rig, (Command){ OP_NOP, .by_event = true });
    pass_time(100 * CX_SECOND);
    CHECK(driver_hcr_busy(rig) && !driver_poll_eq(rig, &eq));
    driver_reset(rig);
    CHECK_EQ(rig_read(rig, ERROR_BUFFER), 0);
}
