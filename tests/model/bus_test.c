/* SPDX-License-Identifier: GPL-2.0-or-later */
/* PCI Express errors, a dead or unplugged card, and an earlier owner. */
#include "link.h"
#include "ports.h"

static void check_gone(Rig *rig)
{
    uint64_t commands = rig_counter(rig, "commands");
    uint64_t reads = rig_counter(rig, "dma_reads");
    uint64_t resets = rig_counter(rig, "resets");

    CHECK(!cx_card_config_access(rig->card, 0x00, 4, false));
    CHECK_EQ(rig_read(rig, REG_SEMAPHORE), UINT32_MAX);
    driver_post(rig, (Command){ OP_NOP });
    rig_write(rig, CX_CONTROL_BAR, REG_RESET, 1, 4);
    pass_time(10 * CX_SECOND);
    CHECK_EQ(rig_read(rig, REG_HCR_CONTROL), UINT32_MAX);
    CHECK_EQ(rig_counter(rig, "commands"), commands);
    CHECK_EQ(rig_counter(rig, "dma_reads"), reads);
    CHECK_EQ(rig_counter(rig, "resets"), resets);
}

static void check_works(Rig *rig)
{
    driver_reset(rig);
    driver_start_firmware(rig);
}

TEST(bus, dead_card_is_gone_until_a_bus_reset)
{
    Rig *a, *b;

    active_pair(&a, &b, "");
    rig_fault(a, "dead");
    dma_free(a->driver->fw_area, 1542 * PAGE_BYTES);
    check_gone(a);
    CHECK_EQ(port_info(b, IB_PI_STATE), IB_PORT_DOWN);
    cx_card_power_on(a->card);
    check_works(a);
}

TEST(bus, death_for_good_needs_revival_and_then_a_reset)
{
    Rig *rig = driver_open("");

    rig_fault(rig, " Dead  FOREVER");
    cx_card_power_on(rig->card);
    check_gone(rig);
    rig_fault(rig, "revive");
    check_gone(rig);
    cx_card_power_on(rig->card);
    check_works(rig);
}

TEST(bus, death_outlasts_the_cards_own_reset)
{
    Rig *rig = driver_new("reset-delay-ms=50");

    CHECK_EQ(rig_read(rig, REG_SEMAPHORE), 0);
    rig_write(rig, CX_CONTROL_BAR, REG_RESET, 1, 4);
    rig_fault(rig, "dead");
    check_gone(rig);
}

TEST(bus, unplugged_card_returns_once_the_slot_is_free)
{
    Rig *rig = driver_open("");

    rig_fault(rig, "unplug");
    CHECK(rig->unplugged);
    cx_card_power_on(rig->card);
    rig->slot_busy = true;
    rig_fault(rig, "plug");
    check_gone(rig);
    rig->slot_busy = false;
    pass_time(CX_SECOND);
    CHECK(!rig->unplugged);
    check_works(rig);
}

TEST(bus, errors_wait_for_the_cards_reset_and_for_the_port)
{
    Rig *rig = driver_new("");

    rig_fault(rig, "aer NonFatal");
    CHECK(rig->nonfatal_errors == 1 && !rig->fatal_errors);
    CHECK_EQ(rig_read(rig, REG_SEMAPHORE), 0);
    rig_write(rig, CX_CONTROL_BAR, REG_RESET, 1, 4);
    rig_fault(rig, "aer");
    rig_fault(rig, "aer fatal");
    pass_time(900 * CX_MS);
    rig->slot_busy = true;
    pass_time(CX_SECOND);
    CHECK_EQ(rig->fatal_errors, 0);
    rig->slot_busy = false;
    pass_time(CX_SECOND);
    CHECK_EQ(rig->fatal_errors, 2);
    CHECK_EQ(rig_counter(rig, "pcie_errors"), 3);
}

TEST(bus, only_a_fatal_error_excuses_stopping_dma)
{
    Rig *rig = driver_open("");

    rig_fault(rig, "aer fatal");
    rig->bus_master = false;
    pass_time(60 * CX_SECOND);
    CHECK_VIOLATIONS(rig, "");

    cx_card_power_on(rig->card);
    rig->bus_master = true;
    check_works(rig);
    rig_fault(rig, "aer nonfatal");
    rig->bus_master = false;
    pass_time(CX_SECOND);
    CHECK_VIOLATIONS(rig, "C17");
}

TEST(bus, fatal_error_does_not_excuse_freeing_memory)
{
    Rig *rig = driver_open("");

    rig_fault(rig, "aer");
    rig->bus_master = false;
    dma_free(rig->driver->fw_area, 1542 * PAGE_BYTES);
    pass_time(CX_SECOND);
    rig->bus_master = true;
    pass_time(CX_SECOND);
    CHECK_VIOLATIONS(rig, "C17");
}

TEST(bus, disabling_a_working_card_breaks_c1_unless_a_reset_follows)
{
    Rig *rig = driver_open("");

    rig->disabled = true;
    pass_time(2 * CX_SECOND);
    cx_card_power_on(rig->card);
    pass_time(10 * CX_SECOND);
    CHECK_VIOLATIONS(rig, "");

    rig->disabled = false;
    check_works(rig);
    rig->disabled = true;
    pass_time(6 * CX_SECOND);
    CHECK_VIOLATIONS(rig, "C1");
}

TEST(bus, mastering_before_the_reset_of_a_running_card_breaks_c3)
{
    Rig *rig = driver_new("");

    rig->bus_master = false;
    rig_fault(rig, "left-running");
    CHECK(rig_read(rig, REG_HCR_CONTROL) & HCR_TOGGLE);
    pass_time(10 * CX_SECOND);
    CHECK_VIOLATIONS(rig, "");

    rig->bus_master = true;
    cx_card_mastering_began(rig->card);
    CHECK_VIOLATIONS(rig, "C3");
    pass_time(600 * CX_MS);
    CHECK_VIOLATIONS(rig, "C3");
    driver_reset(rig);
    cx_card_mastering_began(rig->card);
    driver_start_firmware(rig);
}

TEST(bus, bad_faults_are_refused)
{
    Rig *rig = driver_open("");

    CHECK(rig_refuses(rig, "aer mild", "fatal or nonfatal, not 'mild'"));
    CHECK(rig_refuses(rig, "dead now", "usage: dead [forever]"));
    CHECK(rig_refuses(rig, "left-running", "unbind it first"));
    CHECK(rig_refuses(rig, "fire", " qp-error")); /* the list is whole */
    rig_fault(rig, "unplug");
    CHECK(rig_refuses(rig, "aer", "unplugged"));
    CHECK(rig_refuses(rig, "dead", "unplugged"));
    CHECK(rig_refuses(rig, "left-running", "unplugged"));
    rig->no_slot = true;
    CHECK(rig_refuses(rig, "aer", "root port"));
    CHECK(rig_refuses(rig, "unplug", "root port"));
}
