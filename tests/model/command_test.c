/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command interface, and the faults that act on it: C6 to C11. */
#include "driver.h"

enum {
    EQE_TOKEN = CX_BE16(0x06),
    EQE_STATUS = CX_BYTE(0x0f),
    EVENT_SLOTS = 16,
};

static Rig *running_firmware(const char *properties)
{
    Rig *rig = driver_new(properties);

    driver_reset(rig);
    driver_start_firmware(rig);
    return rig;
}

static void post_nop(Rig *rig, uint16_t token)
{
    driver_post(rig, (Command){ OP_NOP, 0, 0x1f, .by_event = true,
                                .token = token });
    driver_await_hcr(rig);
}

static uint32_t nop_control(const Rig *rig)
{
    return OP_NOP | (rig->driver->toggle ? 0 : HCR_TOGGLE);
}

TEST(command, narrow_write_or_no_go_breaks_c6)
{
    Rig *rig = running_firmware("");

    rig_write(rig, CX_CONTROL_BAR, REG_HCR, 0, 2);
    rig_write(rig, CX_CONTROL_BAR, REG_HCR_CONTROL, nop_control(rig), 4);
    CHECK_VIOLATIONS(rig, "C6 C6");
    CHECK_EQ(command(rig, OP_NOP, 0, 0), CX_OK);
}

TEST(command, same_toggle_or_busy_write_breaks_c7)
{
    Rig *rig = running_firmware("");

    rig_write(rig, CX_CONTROL_BAR, REG_HCR_CONTROL,
              (nop_control(rig) ^ HCR_TOGGLE) | HCR_GO, 4);
    CHECK_VIOLATIONS(rig, "C7");
    driver_post(rig, (Command){ OP_NOP });
    rig_write(rig, CX_CONTROL_BAR, REG_HCR, 0, 4);
    CHECK_VIOLATIONS(rig, "C7");
}

TEST(command, go_alone_does_not_show_a_busy_register)
{
    Rig *rig = running_firmware("");
    unsigned misled = 0;

    for (int i = 0; i < 32; i++) {
        driver_post(rig, (Command){ OP_NOP });
        misled += !(rig_read(rig, REG_HCR_CONTROL) & HCR_GO);
        CHECK(driver_hcr_busy(rig));
        driver_await_hcr(rig);
    }
    CHECK(misled > 0 && misled < 32);
}

TEST(command, prompt_card_needs_no_time)
{
    Rig *rig = running_firmware("prompt=on");

    driver_post(rig, (Command){ OP_NOP });
    CHECK(cx_card_run(rig->card));
    CHECK(!driver_hcr_busy(rig));
}

TEST(command, event_is_as_on_a_real_card)
{
    static const uint8_t seen[] = { 0, 0x0a, 0, 0, 0, 0x31, 0x12, 0x34,
                                    0, 0,    0, 0x1f, 0, 0, 0,    0 };
    Rig *rig = driver_open("");
    EventQueue eq = driver_create_eq(rig, FIRST_EQ, 6);
    const uint8_t *eqe;

    post_nop(rig, 0x1234);
    pass_time(CX_MS);
    eqe = driver_poll_eq(rig, &eq);
    CHECK(eqe && !memcmp(eqe, seen, sizeof(seen)));
    CHECK_EQ(rig->interrupts[0], 1);
}

/* The tokens in the order of completion, four bits each. */
static uint64_t completion_order(const char *properties)
{
    Rig *rig = driver_open(properties);
    EventQueue eq = driver_create_eq(rig, FIRST_EQ, 6);
    uint64_t order = 0;

    for (unsigned token = 0; token < EVENT_SLOTS; token++) {
        post_nop(rig, token);
    }
    pass_time(CX_MS);
    for (const uint8_t *eqe; (eqe = driver_poll_eq(rig, &eq));) {
        order = order << 4 | cx_get(eqe, EQE_TOKEN);
    }
    CHECK_EQ(eq.consumer, EVENT_SLOTS);
    return order;
}

TEST(command, order_of_completion_follows_the_seed)
{
    const uint64_t as_posted = UINT64_C(0x0123456789abcdef);
    uint64_t order = completion_order("seed=1");

    CHECK(order != as_posted);
    CHECK_EQ(completion_order("seed=1"), order);
    CHECK(completion_order("seed=2") != order);
    CHECK_EQ(completion_order("prompt=on"), as_posted);
}

TEST(command, event_mode_mistakes_break_c8)
{
    Rig *rig = driver_open("");

    post_nop(rig, 0);
    CHECK_VIOLATIONS(rig, "C8"); /* no EQ */
    driver_create_eq(rig, FIRST_EQ, 6);
    rig_fault(rig, "command-delay NOP 100");
    for (unsigned token = 1; token < EVENT_SLOTS; token++) {
        post_nop(rig, token);
    }
    CHECK_VIOLATIONS(rig, "");
    post_nop(rig, 1);
    CHECK_VIOLATIONS(rig, "C8"); /* the token */
    post_nop(rig, 99);
    CHECK_VIOLATIONS(rig, "C8"); /* too many */
}

TEST(command, unmapping_events_by_event_breaks_c8)
{
    Rig *rig = driver_open("");

    driver_create_eq(rig, FIRST_EQ, 6);
    driver_post(rig, (Command){ OP_MAP_EQ, 0, 1u << 31 | FIRST_EQ, UINT64_MAX,
                                .by_event = true });
    pass_time(CX_MS);
    CHECK_VIOLATIONS(rig, "C8");
}

TEST(command, bad_mailboxes_break_c9)
{
    Rig *rig = driver_open("");
    uint64_t in = bus_address(rig->driver->in);
    const Command bad[] = {
        { OP_QUERY_FW, .out = 0 },
        { OP_QUERY_FW, .out = bus_address(rig->driver->out) + 256 },
        { OP_SW2HW_EQ, 0, FIRST_EQ, 0 },
        { OP_SW2HW_EQ, 0, FIRST_EQ, in + 256 },
    };

    for (size_t i = 0; i < CX_ARRAY_SIZE(bad); i++) {
        CHECK_REFUSED(rig, driver_run(rig, bad[i]), CX_BAD_PARAM, "C9");
    }
    driver_describe_eq(rig, FIRST_EQ, 4);
    rig->driver->in[0x05] = 1;
    CHECK_REFUSED(rig, command(rig, OP_SW2HW_EQ, 0, FIRST_EQ), CX_BAD_PARAM,
                  "C9");

    driver_describe_eq(rig, FIRST_EQ, 4);
    driver_post(rig, (Command){ OP_SW2HW_EQ, 0, FIRST_EQ, in });
    cx_put(rig->driver->in, EQC_VECTOR, 1);
    driver_await_hcr(rig);
    CHECK_VIOLATIONS(rig, "C9");
}

TEST(command, mailbox_freed_after_a_timeout_breaks_c12)
{
    Rig *rig = running_firmware("");

    rig_fault(rig, "command-delay QUERY_FW 70000");
    driver_post(rig, (Command){ OP_QUERY_FW,
                                .out = bus_address(rig->driver->out) });
    pass_time(60 * CX_SECOND);
    CHECK(driver_hcr_busy(rig));
    dma_free(rig->driver->out, PAGE_BYTES);
    pass_time(11 * CX_SECOND);
    CHECK_VIOLATIONS(rig, "C12");
}

TEST(command, unknown_opcode_or_modifier_breaks_u2)
{
    Rig *rig = driver_open("card=cx2");

    CHECK_REFUSED(rig, command(rig, 0x10, 0, 0), CX_BAD_OPCODE, "U2");
    CHECK_REFUSED(rig, command(rig, OP_CLOSE_HCA, 1, 0), CX_BAD_OPCODE, "U2");
    CHECK_REFUSED(rig, command(rig, OP_QUERY_FUNC, 0, 0), CX_BAD_OPCODE, "U2");
}

TEST(command, nth_command_fails_once_and_does_nothing)
{
    Rig *rig = driver_open("");

    rig_fault(rig, "command-fail any 0x0c 3");
    CHECK_EQ(command(rig, OP_NOP, 0, 0), CX_OK);
    CHECK_EQ(command(rig, OP_QUERY_FW, 0, 0), CX_OK);
    CHECK_EQ(command(rig, OP_CLOSE_HCA, 0, 0), CX_ICM_ERROR);
    CHECK_EQ(command(rig, OP_CLOSE_HCA, 0, 0), CX_OK);
    CHECK_EQ(rig_counter(rig, "command.CLOSE_HCA"), 2);
}

TEST(command, named_failure_lasts_until_cleared)
{
    Rig *rig = driver_new("");

    rig_fault(rig, "  Command-Fail query_fw 0X50 ");
    driver_reset(rig);
    CHECK_EQ(command(rig, OP_QUERY_FW, 0, 0), 0x50);
    CHECK_EQ(command(rig, OP_QUERY_FW, 0, 0), 0x50);
    rig_fault(rig, "command-clear");
    driver_start_firmware(rig);
}

TEST(command, one_hung_event_command_lets_others_pass)
{
    Rig *rig = driver_open("");
    EventQueue eq = driver_create_eq(rig, FIRST_EQ, 6);
    const uint8_t *eqe;

    rig_fault(rig, "command-hang NOP");
    rig_fault(rig, "command-fail SYNC_TPT 6");
    post_nop(rig, 1);
    driver_post(rig, (Command){ OP_SYNC_TPT, .by_event = true, .token = 2 });
    pass_time(100 * CX_SECOND);
    eqe = driver_poll_eq(rig, &eq);
    CHECK(eqe && cx_get(eqe, EQE_TOKEN) == 2 && cx_get(eqe, EQE_STATUS) == 6);
    CHECK(!driver_poll_eq(rig, &eq));
}

TEST(command, hung_firmware_recovers_at_reset)
{
    Rig *rig = running_firmware("");

    rig_fault(rig, "command-hang");
    driver_post(rig, (Command){ OP_NOP });
    pass_time(100 * CX_SECOND);
    CHECK(driver_hcr_busy(rig));
    driver_reset(rig);
    driver_start_firmware(rig);
}
