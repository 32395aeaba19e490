/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * iPXE and illumos run on real cards, so their habits must pass.  These scripts
 * are our own account of those habits (T2 to T15), not their code.
 */
#include "driver.h"

enum { IPXE_PD = 0x123456, IPXE_EQ = 8, EQ_OFFSET = 0x140 };

/* The smallest tables that hold the reserved objects and a few more. */
static const struct {
    unsigned offset, entry_bytes, log_count;
    bool count_with_base;
} packed_tables[] = {
    { 0x30, 256, 7, true }, { 0x60, 64, 7, false }, { 0x70, 1, 7, false },
    { 0x48, 128, 6, true }, { 0x50, 128, 8, true }, { 0x80, 128, 4, true },
    { 0x100, 8, 7, false }, { 0xf0, 64, 9, false }, { 0xc0, 64, 3, false },
};

static void reset_as_ipxe(Rig *rig)
{
    rig_write(rig, CX_CONTROL_BAR, REG_RESET, 0x01000001, 4);
    do {
        pass_time(CX_MS);
    } while (!cx_card_config_access(rig->card, 0x00, 2, false));
    CHECK(cx_card_config_access(rig->card, 0x04, 4, true));
    rig->driver->toggle = false;
}

/* Returns the bytes that the tables take after the cMPT. */
static uint64_t pack_tables(uint8_t *hca)
{
    uint64_t at = 0;

    for (size_t i = 0; i < CX_ARRAY_SIZE(packed_tables); i++) {
        unsigned log_count = packed_tables[i].log_count;
        uint64_t bytes = (uint64_t)packed_tables[i].entry_bytes << log_count;

        at = cx_div_round_up(at, bytes) * bytes;
        cx_put(hca, CX_BE64(packed_tables[i].offset),
               TABLE_ADDRESS(0) + at +
                   (packed_tables[i].count_with_base ? log_count : 0));
        at += bytes;
    }
    hca[0x00] = 2;
    hca[0xd3] = 6; /* 64-byte multicast entries, all 8 of them hashed */
    hca[0xd7] = hca[0xdb] = 3;
    hca[0xfb] = 9;
    hca[0x12a] = 8;
    return at;
}

static void open_as_ipxe(Rig *rig)
{
    uint64_t used = pack_tables(rig->driver->hca);
    uint64_t bytes = cx_div_round_up(used, PAGE_BYTES) * PAGE_BYTES;
    uint8_t *fw_area = dma_alloc(1542 * PAGE_BYTES);

    CHECK_EQ(command(rig, OP_QUERY_FW, 0, 0), CX_OK);
    CHECK_EQ(driver_map(rig, OP_MAP_FA, 0, fw_area, 1542 * PAGE_BYTES), CX_OK);
    CHECK_EQ(command(rig, OP_RUN_FW, 0, 0), CX_OK);
    driver_map_aux(rig, TABLE_ADDRESS(0) + used);
    for (CxKind kind = CX_QP; kind <= CX_EQ; kind++) {
        CHECK_EQ(driver_map(rig, OP_MAP_ICM, CMPT_ADDRESS(kind),
                            dma_alloc(4 * PAGE_BYTES), 4 * PAGE_BYTES), CX_OK);
    }
    CHECK_EQ(driver_map(rig, OP_MAP_ICM, TABLE_ADDRESS(0), dma_alloc(bytes),
                        bytes), CX_OK);
    CHECK_EQ(driver_init_hca(rig), CX_OK);
}

static EventQueue create_eq_as_ipxe(Rig *rig)
{
    uint8_t *page = dma_alloc(PAGE_BYTES), *in = rig->driver->in;

    cx_put(in, CX_BE64(0x00), 64 * 8);
    cx_put(in, CX_BE64(0x10), bus_address(page) | 1);
    CHECK_EQ(command(rig, OP_WRITE_MTT, 0, 1), CX_OK);
    cx_put(in, EQC_STATE, EQ_FIRED);
    cx_put(in, EQC_IGNORE_OVERRUN, 1);
    cx_put(in, EQC_PAGE_OFFSET, EQ_OFFSET);
    cx_put(in, EQC_LOG_ENTRIES, 3);
    cx_put(in, EQC_MTT_OFFSET, 64 * 8);
    CHECK_EQ(command(rig, OP_SW2HW_EQ, 0, IPXE_EQ), CX_OK);
    CHECK_EQ(command_immediate(rig, OP_MAP_EQ, IPXE_EQ, UINT64_MAX), CX_OK);
    return (EventQueue){ IPXE_EQ, 3, page + EQ_OFFSET };
}

static void use_physical_region_as_ipxe(Rig *rig)
{
    const CxKeyUser user = { IPXE_PD };
    uint8_t *in = rig->driver->in, *memory = dma_alloc(1);

    cx_put(in, MPT_FLAGS, MPT_REGION | MPT_PHYSICAL | MPT_ALL_RIGHTS);
    cx_put(in, MPT_KEY, 0x77000000 | FIRST_MPT);
    cx_put(in, MPT_PD_FLAGS, IPXE_PD);
    cx_put(in, CX_FLAG(0x28, 22), 1); /* a length of 2^64 */
    CHECK_EQ(command(rig, OP_SW2HW_MPT, 0, FIRST_MPT), CX_OK);
    CHECK(cx_key_write(rig->card, &user, FIRST_MPT << 8 | 0x77, CX_LOCAL_WRITE,
                       bus_address(memory), "x", 1));
    CHECK_EQ(memory[0], 'x');
    CHECK_EQ(command_immediate(rig, OP_HW2SW_MPT, FIRST_MPT, 0), CX_OK);
}

static void close_as_ipxe(Rig *rig)
{
    CHECK_EQ(command_immediate(rig, OP_MAP_EQ, 1u << 31 | IPXE_EQ, UINT64_MAX),
             CX_OK);
    CHECK_EQ(command(rig, OP_HW2SW_EQ, 1, IPXE_EQ), CX_OK);
    CHECK_EQ(command(rig, OP_CLOSE_HCA, 0, 0), CX_OK);
    for (int part = CX_EQ + 1; part >= 0; part--) {
        CHECK_EQ(command_immediate(rig, OP_UNMAP_ICM, 64, CMPT_ADDRESS(part)),
                 CX_OK);
    }
    CHECK_EQ(command(rig, OP_UNMAP_ICM_AUX, 0, 0), CX_OK);
    CHECK_EQ(command(rig, OP_UNMAP_FA, 0, 0), CX_OK);
}

static void check_tolerated(const Rig *rig, const char *const *ids)
{
    for (char name[32]; *ids; ids++) {
        snprintf(name, sizeof(name), "tolerated.%s", *ids);
        if (!rig_counter(rig, name)) {
            test_fail(__FILE__, __LINE__, "%s was not counted", *ids);
        }
    }
}

TEST(ipxe, probes_then_opens_and_closes)
{
    Rig *rig = driver_new("");
    EventQueue eq;

    rig->msix = false;
    reset_as_ipxe(rig);
    driver_start_firmware(rig);
    CHECK_EQ(command(rig, OP_UNMAP_FA, 0, 0), CX_OK);
    reset_as_ipxe(rig);
    open_as_ipxe(rig);
    use_physical_region_as_ipxe(rig);

    eq = create_eq_as_ipxe(rig);
    for (int i = 0; i < 20; i++) {
        rig_fault(rig, "event 9 4 1");
        CHECK(driver_poll_eq(rig, &eq));
    }
    driver_ring_eq(rig, &eq, false);
    CHECK_EQ(command(rig, OP_QUERY_EQ, 0, IPXE_EQ), CX_OK);
    CHECK_EQ(cx_get(rig->driver->out, CX_FIELD(0x28, 23, 0)), 20);
    CHECK_EQ(cx_get(rig->driver->out, CX_FIELD(0x2c, 23, 0)), 20);
    CHECK(!rig->intx);

    close_as_ipxe(rig);
    reset_as_ipxe(rig);
    check_tolerated(rig, (const char *[]){ "T2", "T3", "T4", "T5", "T8", "T13",
                                           "T15", NULL });
}

TEST(ipxe, reads_and_sets_the_mac_of_a_card_that_was_never_reset)
{
    const Command query = { OP_MOD_STAT_CFG, 3, 1 << 8 | 0x90 };
    Rig *rig = driver_new("serial=3");

    CHECK_EQ(driver_run(rig, query), CX_OK);
    CHECK_EQ(rig->driver->immediate, 0x0002c9000301);
    CHECK_EQ(driver_run(rig, (Command){ OP_MOD_STAT_CFG, 1, query.in_mod, 42 }),
             CX_OK);
    CHECK_EQ(driver_run(rig, query), CX_OK);
    CHECK_EQ(rig->driver->immediate, 42);
    CHECK_EQ(rig_counter(rig, "tolerated.T7"), 3);
}

static Rig *open_as_illumos(void)
{
    Rig *rig = driver_new("card=cx2");

    rig->msix = false;
    driver_reset(rig);
    driver_start_firmware(rig);
    driver_map_aux(rig, TABLE_ADDRESS(TABLES));
    CHECK_EQ(driver_map(rig, OP_MAP_ICM_AUX, 0, dma_alloc(1), PAGE_BYTES),
             CX_OK);
    driver_map_tables(rig);
    rig->driver->hca[0x12a] = 3; /* the logarithm of a logarithm */
    CHECK_EQ(driver_init_hca(rig), CX_OK);
    return rig;
}

static void post_nop_as_illumos(Rig *rig)
{
    rig->driver->toggle = !rig->driver->toggle;
    rig_write(rig, CX_CONTROL_BAR, REG_HCR, 0, 8);
    rig_write(rig, CX_CONTROL_BAR, REG_HCR_CONTROL,
              HCR_GO | HCR_EVENT | OP_NOP |
                  (rig->driver->toggle ? HCR_TOGGLE : 0), 4);
}

TEST(illumos, attaches_under_intx_and_detaches_without_close_hca)
{
    Rig *rig = open_as_illumos();
    EventQueue eq;
    unsigned pin;

    CHECK_EQ(command(rig, OP_QUERY_ADAPTER, 0, 0), CX_OK);
    pin = rig->driver->out[0x10];
    eq = driver_describe_eq(rig, FIRST_EQ, 5);
    cx_put(rig->driver->in, EQC_VECTOR, pin);
    CHECK_EQ(command(rig, OP_SW2HW_EQ, 0, FIRST_EQ), CX_OK);
    CHECK_EQ(command_immediate(rig, OP_MAP_EQ, FIRST_EQ, UINT64_MAX), CX_OK);
    post_nop_as_illumos(rig);
    pass_time(CX_MS);
    CHECK(rig->intx && driver_poll_eq(rig, &eq));
    rig_write(rig, CX_UAR_BAR, 0x1000, CX_BIT(pin), 8);
    CHECK(!rig->intx);
    CHECK_EQ(cx_uar_check(rig->card, FIRST_UAR + 1), CX_OK);

    driver_register(rig, FIRST_MPT, dma_alloc(1), 1);
    CHECK_EQ(command(rig, OP_QUERY_MPT, 0, FIRST_MPT), CX_OK);
    CHECK_EQ(cx_get64(rig->driver->out, MPT_LENGTH), 1);
    cx_put(rig->driver->tables[TABLE_DMPT] + 64 * FIRST_MPT, MPT_LENGTH, 2);
    CHECK_EQ(command(rig, OP_HW2SW_MPT, 0, FIRST_MPT), CX_OK);
    CHECK_EQ(command_immediate(rig, OP_MAP_EQ, 1u << 31 | FIRST_EQ, UINT64_MAX),
             CX_OK);
    CHECK_EQ(command(rig, OP_HW2SW_EQ, 0, FIRST_EQ), CX_OK);
    CHECK_EQ(command_immediate(rig, OP_UNMAP_ICM,
                               TABLE_ADDRESS(TABLES) / PAGE_BYTES, 0), CX_OK);
    CHECK_EQ(command(rig, OP_UNMAP_ICM_AUX, 0, 0), CX_OK);
    CHECK_EQ(command(rig, OP_UNMAP_FA, 0, 0), CX_OK);
    check_tolerated(rig, (const char *[]){ "T2", "T6", "T8", "T14", "T19",
                                           NULL });
}

TEST(illumos, quiesces_by_closing_over_live_objects_and_resetting)
{
    Rig *rig = open_as_illumos();

    driver_create_eq(rig, FIRST_EQ, 5);
    CHECK_EQ(command(rig, OP_CLOSE_HCA, 0, 0), CX_OK);
    CHECK_EQ(rig_counter(rig, "live_eqs"), 0);
    driver_reset(rig);
    CHECK_EQ(rig_counter(rig, "icm_bytes"), 0);
}
