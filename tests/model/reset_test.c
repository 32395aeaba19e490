/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Registers, ownership and reset: C1 to C5. */
#include "driver.h"

enum { CONFIG_COMMAND = 0x04, ERROR_BUFFER = 0x1f020, CLOCK = 0x78f50 };

static void write_reset(Rig *rig, uint32_t value)
{
    rig_write(rig, CX_CONTROL_BAR, REG_RESET, value, 4);
}

static bool read_config(Rig *rig, unsigned offset)
{
    return cx_card_config_access(rig->card, offset, 4, false);
}

TEST(reset, registers_read_as_on_a_real_card)
{
    Rig *rig = driver_new("card=cx3pro");

    CHECK_EQ(rig_read(rig, REG_HCR_CONTROL), 0x26451463);
    CHECK_EQ(rig_read(rig, 0xf0014), 0x1f7);
    CHECK_EQ(rig_read(rig, REG_OWNERSHIP), 0);
    CHECK_EQ(rig_read(rig, REG_OWNERSHIP), 1);
    CHECK_EQ(rig_read(rig, REG_SEMAPHORE), 0);
    CHECK_EQ(rig_read(rig, REG_SEMAPHORE), 1);
    rig_write(rig, CX_CONTROL_BAR, REG_OWNERSHIP, 0, 4);
    CHECK_EQ(rig_read(rig, REG_OWNERSHIP), 0);
    CHECK_EQ(rig_counter(rig, "mmio_reads"), 7);
    CHECK_EQ(rig_counter(rig, "mmio_writes"), 1);
}

TEST(reset, clock_runs_at_427_mhz)
{
    Rig *rig = driver_new("");
    uint32_t before = rig_read(rig, CLOCK + 4);

    pass_time(CX_MS);
    CHECK_EQ(rig_read(rig, CLOCK + 4) - before, 427000);
    rig_read(rig, CLOCK + 0x40); /* an application's stray read */
}

TEST(reset, unknown_registers_break_c1_until_the_card_dies)
{
    Rig *rig = driver_new("");

    rig_read(rig, 0x1000);
    rig_write(rig, CX_CONTROL_BAR, ERROR_BUFFER, 0, 4);
    rig_write(rig, CX_CONTROL_BAR, REG_RESET, 1, 1);
    CHECK_VIOLATIONS(rig, "C1 C1 C1");
    rig_fault(rig, "catastrophic");
    rig_read(rig, 0x1000);
    CHECK_EQ(rig_counter(rig, "tolerated.T19"), 1);
}

TEST(reset, dma_without_bus_mastering_breaks_c1)
{
    Rig *rig = driver_new("");

    driver_reset(rig);
    rig->bus_master = false;
    CHECK_REFUSED(rig, command(rig, OP_QUERY_FW, 0, 0), CX_INTERNAL_ERROR,
                  "C1");
}

TEST(reset, using_a_card_that_another_owns_breaks_c2)
{
    Rig *rig = driver_new("owned=on");

    CHECK_EQ(rig_read(rig, REG_OWNERSHIP), 1);
    driver_reset(rig);
    CHECK_VIOLATIONS(rig, "C2");
    CHECK_REFUSED(rig, command(rig, OP_QUERY_FW, 0, 0), CX_OK, "C2");
    rig_write(rig, CX_CONTROL_BAR, REG_OWNERSHIP, 0, 4);
    CHECK_VIOLATIONS(rig, "C2");
}

TEST(reset, wide_read_of_the_hcr_claims_the_card)
{
    Rig *rig = driver_new("");
    uint8_t data[8];

    cx_card_read(rig->card, CX_CONTROL_BAR, REG_HCR_CONTROL, data,
                 sizeof(data));
    CHECK_VIOLATIONS(rig, "C2");
    CHECK_EQ(rig_read(rig, REG_OWNERSHIP), 1);
}

TEST(reset, command_before_reset_breaks_c3)
{
    Rig *rig = driver_new("");

    CHECK_REFUSED(rig, command(rig, OP_QUERY_FW, 0, 0), CX_OK, "C3");
    driver_reset(rig);
    CHECK_REFUSED(rig, command(rig, OP_QUERY_FW, 0, 0), CX_OK, "");
    rig_write(rig, CX_CONTROL_BAR, REG_OWNERSHIP, 0, 4);
    CHECK_REFUSED(rig, command(rig, OP_QUERY_FW, 0, 0), CX_OK, "C3");
}

TEST(reset, byte_swapped_value_breaks_c3_and_resets_nothing)
{
    Rig *rig = driver_new("");

    rig_read(rig, REG_SEMAPHORE);
    write_reset(rig, 0x01000000);
    pass_time(CX_SECOND);
    CHECK_VIOLATIONS(rig, "C3");
    CHECK_EQ(rig->config_resets, 0);
}

TEST(reset, busy_semaphore_must_be_waited_for)
{
    Rig *rig = driver_new("semaphore-busy-ms=300");

    CHECK_EQ(rig_read(rig, REG_SEMAPHORE), 1);
    pass_time(299 * CX_MS);
    CHECK_EQ(rig_read(rig, REG_SEMAPHORE), 1);
    write_reset(rig, 1);
    CHECK_VIOLATIONS(rig, "C3");
    pass_time(CX_SECOND);
    CHECK_EQ(rig_read(rig, REG_SEMAPHORE), 1);
    pass_time(300 * CX_MS);
    driver_reset(rig);
}

TEST(reset, semaphore_taken_after_reset_hangs_run_fw)
{
    Rig *rig = driver_new("");
    size_t bytes = 1542 * PAGE_BYTES;

    driver_reset(rig);
    rig_read(rig, REG_SEMAPHORE);
    CHECK_EQ(command(rig, OP_QUERY_FW, 0, 0), CX_OK);
    CHECK_EQ(driver_map(rig, OP_MAP_FA, 0, dma_alloc(bytes), bytes), CX_OK);
    driver_post(rig, (Command){ OP_RUN_FW });
    pass_time(60 * CX_SECOND);
    CHECK(driver_hcr_busy(rig));
    CHECK_VIOLATIONS(rig, "C3");
}

TEST(reset, late_reset_answers_then_reads_all_ones)
{
    Rig *rig = driver_new("reset-delay-ms=50 reset-ms=900");

    rig_read(rig, REG_SEMAPHORE);
    write_reset(rig, 1);
    pass_time(49 * CX_MS);
    CHECK(read_config(rig, 0));
    CHECK_EQ(rig->config_resets, 0);
    /* So a driver that trusts the vendor ID goes on too early. */
    CHECK(read_config(rig, CONFIG_COMMAND));
    CHECK_VIOLATIONS(rig, "C4");
    pass_time(900 * CX_MS);
    CHECK(!read_config(rig, 0));
    CHECK_EQ(rig_read(rig, REG_HCR_CONTROL), UINT32_MAX);
    CHECK_VIOLATIONS(rig, "C4");
    pass_time(2 * CX_MS);
    CHECK(read_config(rig, CONFIG_COMMAND));
    CHECK_EQ(rig->config_resets, 1);
}

TEST(reset, short_wait_breaks_c4)
{
    Rig *rig = driver_new("");

    rig_read(rig, REG_SEMAPHORE);
    write_reset(rig, 1);
    pass_time(500 * CX_MS);
    read_config(rig, CONFIG_COMMAND);
    CHECK_VIOLATIONS(rig, "C4");
}

static void ring_and_watch(Rig *rig)
{
    rig_read(rig, REG_SEMAPHORE);
    write_reset(rig, 1);
    pass_time(500 * CX_MS);
    rig_write(rig, CX_UAR_BAR, FIRST_UAR * PAGE_BYTES + 0x14, 0, 4);
    rig_read(rig, ERROR_BUFFER);
}

TEST(reset, doorbell_meanwhile_breaks_c4_unless_queues_were_running)
{
    Rig *rig = driver_open("");

    ring_and_watch(rig);
    CHECK_VIOLATIONS(rig, "");
    CHECK_EQ(rig_counter(rig, "tolerated.T21"), 2);
    rig_read(rig, REG_HCR_CONTROL);
    CHECK_VIOLATIONS(rig, "C4");

    pass_time(CX_SECOND);
    ring_and_watch(rig);
    CHECK_VIOLATIONS(rig, "C4 C4");
    CHECK_EQ(rig_counter(rig, "dead_doorbells"), 2);
}

TEST(reset, saving_or_restoring_the_gateway_breaks_c5)
{
    Rig *rig = driver_new("");

    read_config(rig, 0x58); /* as lspci does */
    CHECK_VIOLATIONS(rig, "");
    rig_read(rig, REG_OWNERSHIP);
    read_config(rig, 0x54);
    read_config(rig, 0x58);
    read_config(rig, 0x60);
    CHECK_VIOLATIONS(rig, "C5");
    driver_reset(rig);
    cx_card_config_access(rig->card, 0x5c, 4, true);
    CHECK_VIOLATIONS(rig, "C5");
    CHECK_EQ(command(rig, OP_QUERY_FW, 0, 0), CX_OK);
    read_config(rig, 0x58);
}

TEST(reset, drops_everything_and_stops_dma)
{
    Rig *rig = driver_open("");
    uint64_t reads;

    driver_create_eq(rig, FIRST_EQ, 4);
    driver_register(rig, FIRST_MPT, dma_alloc(PAGE_BYTES), PAGE_BYTES);
    driver_post(rig, (Command){ OP_NOP, .by_event = true });
    reads = rig_counter(rig, "dma_reads");
    driver_reset(rig);
    pass_time(10 * CX_SECOND);
    CHECK_EQ(rig_counter(rig, "dma_reads"), reads);
    CHECK_EQ(rig_counter(rig, "live_eqs") + rig_counter(rig, "live_mpts") +
             rig_counter(rig, "mtt_entries") + rig_counter(rig, "icm_bytes") +
             rig_counter(rig, "fw_area_bytes"), 0);
    driver_start_firmware(rig);
}
