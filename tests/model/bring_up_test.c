/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Firmware, ICM and INIT_HCA: C13 to C23. */
#include "driver.h"

enum { FW_BYTES = 1542 * PAGE_BYTES };

static Rig *after_reset(void)
{
    Rig *rig = driver_new("");

    driver_reset(rig);
    return rig;
}

static CxStatus map_page(Rig *rig, uint64_t icm_address)
{
    return driver_map(rig, OP_MAP_ICM, icm_address, dma_alloc(PAGE_BYTES),
                      PAGE_BYTES);
}

static CxStatus unmap_page(Rig *rig, uint64_t icm_address)
{
    return command_immediate(rig, OP_UNMAP_ICM, 1, icm_address);
}

/* INIT_HCA with one field changed. */
static CxStatus init_hca_with(Rig *rig, CxField field, uint64_t value)
{
    memcpy(rig->driver->in, rig->driver->hca, sizeof(rig->driver->hca));
    cx_put(rig->driver->in, field, value);
    return command(rig, OP_INIT_HCA, 0, 0);
}

TEST(bring_up, every_card_opens_and_closes_twice_with_nothing_tolerated)
{
    static const char *const cards[] = { "card=cx", "card=cx2", "card=cx3",
                                         "card=cx3pro" };
    static const char *const habits[] = {
        "tolerated.T1", "tolerated.T2", "tolerated.T3", "tolerated.T5",
        "tolerated.T8",
    };

    for (size_t i = 0; i < CX_ARRAY_SIZE(cards); i++) {
        Rig *rig = driver_open(cards[i]);

        CHECK_EQ(rig_counter(rig, "icm_bytes"),
                 4 * CMPT_BYTES + TABLES * TABLE_BYTES);
        driver_close(rig);
        CHECK_EQ(rig_counter(rig, "icm_bytes") +
                 rig_counter(rig, "icm_aux_bytes") +
                 rig_counter(rig, "fw_area_bytes"), 0);
        driver_start_firmware(rig);
        driver_map_aux(rig, TABLE_ADDRESS(TABLES));
        driver_map_tables(rig);
        CHECK_EQ(driver_init_hca(rig), CX_OK);
        for (size_t h = 0; h < CX_ARRAY_SIZE(habits); h++) {
            CHECK_EQ(rig_counter(rig, habits[h]), 0);
        }
    }
}

TEST(bring_up, steps_out_of_order_break_c13)
{
    Rig *rig = after_reset();
    uint8_t *memory = dma_alloc(FW_BYTES);

    CHECK_REFUSED(rig, driver_map(rig, OP_MAP_FA, 0, memory, FW_BYTES),
                  CX_BAD_SYSTEM_STATE, "C13");
    CHECK_REFUSED(rig, command(rig, OP_RUN_FW, 0, 0), CX_BAD_SYSTEM_STATE,
                  "C13");
    CHECK_REFUSED(rig, command(rig, OP_QUERY_DEV_CAP, 0, 0),
                  CX_BAD_SYSTEM_STATE, "C13");
    CHECK_EQ(command(rig, OP_QUERY_FW, 0, 0), CX_OK);
    CHECK_EQ(driver_map(rig, OP_MAP_FA, 0, memory, FW_BYTES - PAGE_BYTES),
             CX_OK);
    CHECK_REFUSED(rig, command(rig, OP_RUN_FW, 0, 0), CX_ICM_ERROR, "C13");
    CHECK_EQ(driver_map(rig, OP_MAP_FA, 0, dma_alloc(1), PAGE_BYTES), CX_OK);
    CHECK_EQ(command(rig, OP_RUN_FW, 0, 0), CX_OK);

    CHECK_REFUSED(rig, command_immediate(rig, OP_SET_ICM_SIZE, 0, CX_BIT(33)),
                  CX_BAD_SYSTEM_STATE, "C13");
    CHECK_EQ(command(rig, OP_QUERY_DEV_CAP, 0, 0), CX_OK);
    memory = dma_alloc(PAGE_BYTES);
    CHECK_REFUSED(rig, driver_map(rig, OP_MAP_ICM_AUX, 0, memory, PAGE_BYTES),
                  CX_BAD_SYSTEM_STATE, "C13");
    CHECK_EQ(command_immediate(rig, OP_SET_ICM_SIZE, 0, CX_BIT(33)), CX_OK);
    CHECK_REFUSED(rig, map_page(rig, 0), CX_BAD_SYSTEM_STATE, "C13");
    CHECK_EQ(driver_map(rig, OP_MAP_ICM_AUX, 0, memory, PAGE_BYTES), CX_OK);
    CHECK_REFUSED(rig, map_page(rig, 0), CX_ICM_ERROR, "C13");
    CHECK_REFUSED(rig, command(rig, OP_SW2HW_EQ, 0, FIRST_EQ),
                  CX_BAD_SYSTEM_STATE, "C13");
}

TEST(bring_up, second_init_hca_gets_the_status_of_a_real_card)
{
    Rig *rig = driver_open("");

    CHECK_REFUSED(rig, driver_init_hca(rig), CX_BAD_SYSTEM_STATE, "C13");
}

TEST(bring_up, static_config_of_no_port_breaks_c14)
{
    Rig *rig = driver_open("serial=5");

    CHECK_EQ(command(rig, OP_MOD_STAT_CFG, 2, 2 << 8), CX_OK);
    CHECK_EQ(cx_get(rig->driver->out, CX_BE32(0x1c)), 0x502);
    CHECK_REFUSED(rig, command(rig, OP_MOD_STAT_CFG, 2, 3 << 8), CX_BAD_PARAM,
                  "C14");
}

TEST(bring_up, asking_for_what_the_card_lacks_breaks_c15)
{
    static const struct {
        CxField field;
        uint64_t value;
    } bad[] = {
        { CX_BYTE(0x00), 1 },           /* version */
        { CX_FLAG(0x14, 4), 1 },        /* counters */
        { CX_FLAG(0x14, 6), 1 },        /* device-managed steering */
        { CX_FLAG(0x14, 2), 1 },        /* QoS */
        { CX_FLAG(0x14, 13), 1 },       /* RSS of IP fragments */
        { CX_FLAG(0x18, 31), 1 },       /* cable events */
        { CX_BYTE(0x140), 'L' },        /* the driver's name */
        { CX_FLAG(0xd8, 27), 1 },       /* B0 steering */
        { CX_FLAG(0x58, 29), 1 },       /* 64-byte EQEs */
        { CX_FLAG(0x58, 30), 1 },       /* 64-byte CQEs */
        { CX_BYTE(0x5b), 0x22 },        /* 128-byte strides */
        { CX_FLAG(0xf8, 31), 1 },       /* windows */
        { CX_FIELD(0x84, 4, 0), 0x1f }, /* system EQs */
        { CX_FIELD(0x34, 4, 0), 25 },   /* QPs */
        { CX_FIELD(0x54, 4, 0), 6 },    /* fewer CQs than are reserved */
        { CX_BYTE(0x12a), 11 },         /* UARs */
        { CX_BYTE(0xd3), 5 },           /* a multicast entry with no member */
        { CX_BYTE(0xd7), 9 },           /* more hashed than there are */
    };
    Rig *rig = driver_prepare("card=cx");

    for (size_t i = 0; i < CX_ARRAY_SIZE(bad); i++) {
        CHECK_REFUSED(rig, init_hca_with(rig, bad[i].field, bad[i].value),
                      CX_BAD_PARAM, "C15");
    }
    CHECK_EQ(driver_init_hca(rig), CX_OK);
}

TEST(bring_up, teardown_out_of_order_breaks_c16)
{
    Rig *rig = driver_open("");

    CHECK_REFUSED(rig, command(rig, OP_UNMAP_FA, 0, 0), CX_BAD_SYSTEM_STATE,
                  "C16");
    CHECK_REFUSED(rig, command(rig, OP_UNMAP_ICM_AUX, 0, 0),
                  CX_BAD_SYSTEM_STATE, "C16");
    CHECK_EQ(command(rig, OP_CLOSE_HCA, 0, 0), CX_OK);
    CHECK_REFUSED(rig, command(rig, OP_UNMAP_ICM_AUX, 0, 0),
                  CX_BAD_SYSTEM_STATE, "C16");
}

TEST(bring_up, teardown_over_a_live_object_or_port_breaks_c16)
{
    Rig *rig = driver_open("");

    driver_register(rig, FIRST_MPT, dma_alloc(1), 1);
    driver_close(rig);
    CHECK_VIOLATIONS(rig, "C16");
    CHECK_EQ(rig_counter(rig, "live_mpts"), 0);

    rig = driver_open("");
    CHECK_EQ(command(rig, OP_SET_PORT, 0, 1), CX_OK);
    CHECK_EQ(command(rig, OP_INIT_PORT, 0, 1), CX_OK);
    driver_close(rig);
    CHECK_VIOLATIONS(rig, "C16");
}

TEST(bring_up, freeing_before_unmapping_breaks_c12)
{
    Rig *rig = driver_open("");

    dma_free(rig->driver->tables[TABLE_MTT], TABLE_BYTES);
    dma_free(rig->driver->aux_area, PAGE_BYTES);
    driver_close(rig);
    CHECK_VIOLATIONS(rig, "C12 C12 C12");
}

TEST(bring_up, leaving_the_firmware_running_breaks_c17)
{
    Rig *rig = driver_open("");

    pass_time(10 * CX_SECOND);
    CHECK_VIOLATIONS(rig, "");
    dma_free(rig->driver->fw_area, FW_BYTES);
    pass_time(10 * CX_SECOND);
    CHECK_VIOLATIONS(rig, "C17");
}

TEST(bring_up, bad_map_entries_break_c18)
{
    Rig *rig = driver_open("");
    uint64_t hole = CMPT_ADDRESS(CX_QP) + CMPT_BYTES;
    uint8_t *memory = dma_alloc(4 * PAGE_BYTES);

    cx_put(rig->driver->in, CX_BE64(0), hole);
    cx_put(rig->driver->in, CX_BE64(8), bus_address(memory + PAGE_BYTES) | 1);
    CHECK_REFUSED(rig, command(rig, OP_MAP_ICM, 0, 1), CX_BAD_PARAM, "C18");
    CHECK_REFUSED(rig, command(rig, OP_MAP_ICM, 0, 0), CX_BAD_PARAM, "C18");
    CHECK_REFUSED(rig, command(rig, OP_MAP_ICM, 0, 257), CX_BAD_PARAM, "C18");
    CHECK_REFUSED(rig, map_page(rig, hole + 8), CX_BAD_PARAM, "C18");
    CHECK_REFUSED(rig, map_page(rig, TABLE_ADDRESS(0)), CX_BAD_PARAM, "C18");
    CHECK_REFUSED(rig, map_page(rig, TABLE_ADDRESS(TABLES)), CX_BAD_PARAM,
                  "C18");
    CHECK_REFUSED(rig, driver_map(rig, OP_MAP_ICM, hole, rig->driver->fw_area,
                                  PAGE_BYTES), CX_OK, "C18");
}

TEST(bring_up, misplaced_tables_break_c19_and_c20)
{
    const CxField altc = CX_BE64(0x60), cmpt = CX_BE64(0x108);
    Rig *rig = driver_prepare("");

    CHECK_REFUSED(rig, init_hca_with(rig, altc,
                                     TABLE_ADDRESS(TABLE_ALTC) + 4096),
                  CX_BAD_PARAM, "C19");
    CHECK_REFUSED(rig, init_hca_with(rig, altc, TABLE_ADDRESS(TABLE_QPC)),
                  CX_BAD_PARAM, "C19");
    CHECK_REFUSED(rig, init_hca_with(rig, altc, CX_BIT(31)), CX_BAD_PARAM,
                  "C19");
    CHECK_REFUSED(rig, init_hca_with(rig, altc, TABLE_ADDRESS(TABLES)),
                  CX_BAD_PARAM, "C19");
    CHECK_REFUSED(rig, init_hca_with(rig, cmpt, CX_BIT(32)), CX_BAD_PARAM,
                  "C20");
}

TEST(bring_up, unbacked_reserved_entries_break_c21)
{
    Rig *rig = driver_prepare("");

    for (unsigned i = 0; i < CX_EQ + 1 + TABLE_MCG; i++) {
        uint64_t address =
            i <= CX_EQ ? CMPT_ADDRESS(i) : TABLE_ADDRESS(i - CX_EQ - 1);

        CHECK_EQ(unmap_page(rig, address), CX_OK);
        CHECK_REFUSED(rig, driver_init_hca(rig), CX_ICM_ERROR, "C21");
        CHECK_EQ(map_page(rig, address), CX_OK);
    }
    CHECK_EQ(unmap_page(rig, TABLE_ADDRESS(TABLE_EQC) + PAGE_BYTES), CX_OK);
    CHECK_REFUSED(rig, driver_init_hca(rig), CX_ICM_ERROR, "U14");
}

TEST(bring_up, icm_must_back_an_object_for_its_whole_life_c22)
{
    const uint32_t index = 512;
    const uint64_t dmpt = TABLE_ADDRESS(TABLE_DMPT) + index * 64;
    const uint64_t mtt = TABLE_ADDRESS(TABLE_MTT) + PAGE_BYTES;
    Rig *rig = driver_open("");
    uint8_t *memory = dma_alloc(1);

    CHECK_REFUSED(rig, unmap_page(rig, TABLE_ADDRESS(TABLE_QPC)), CX_ICM_ERROR,
                  "C22");
    rig->driver->next_mtt = PAGE_BYTES / 8;
    driver_register(rig, index, memory, 1);
    CHECK_REFUSED(rig, unmap_page(rig, dmpt), CX_ICM_ERROR, "C22");
    CHECK_REFUSED(rig, unmap_page(rig, mtt), CX_ICM_ERROR, "C22");
    CHECK_EQ(command(rig, OP_HW2SW_MPT, 1, index), CX_OK);

    CHECK_EQ(unmap_page(rig, dmpt), CX_OK);
    driver_describe_region(rig, index, memory, 1);
    CHECK_REFUSED(rig, command(rig, OP_SW2HW_MPT, 0, index), CX_ICM_ERROR,
                  "C22");
    CHECK_EQ(unmap_page(rig, mtt), CX_OK);
    driver_describe_region(rig, FIRST_MPT, memory, 1);
    CHECK_REFUSED(rig, command(rig, OP_SW2HW_MPT, 0, FIRST_MPT), CX_ICM_ERROR,
                  "C22");
    CHECK_EQ(rig_counter(rig, "live_mpts"), 0);
}

TEST(bring_up, writing_to_opaque_memory_breaks_c23)
{
    Rig *rig = driver_open("");

    rig->driver->tables[TABLE_EQC][FIRST_EQ * 128 + 127] ^= 1;
    driver_describe_eq(rig, FIRST_EQ, 4);
    CHECK_REFUSED(rig, command(rig, OP_SW2HW_EQ, 0, FIRST_EQ), CX_OK, "C23");
    CHECK_EQ(command(rig, OP_HW2SW_EQ, 1, FIRST_EQ), CX_OK);

    rig->driver->tables[TABLE_MCG][TABLE_BYTES - 1] ^= 1;
    rig->driver->aux_area[0] ^= 1;
    rig->driver->fw_area[FW_BYTES - 1] ^= 1;
    driver_close(rig);
    CHECK_VIOLATIONS(rig, "C23 C23 C23");
}

TEST(bring_up, writing_to_a_reserved_entry_breaks_c23)
{
    Rig *rig = driver_open("");

    memset(rig->driver->tables[TABLE_MTT] + 8 * 63, 0, 8);
    memset(rig->driver->tables[TABLE_DMPT] + 64 * (FIRST_MPT - 1), 0, 64);
    driver_close(rig);
    CHECK_VIOLATIONS(rig, "C23 C23");
}

TEST(bring_up, unused_parameters_break_c9)
{
    Rig *rig = driver_prepare("");

    CHECK_REFUSED(rig, init_hca_with(rig, CX_FLAG(0x14, 5), 1), CX_BAD_PARAM,
                  "C9");
    CHECK_REFUSED(rig, init_hca_with(rig, CX_BYTE(0x1ff), 1), CX_BAD_PARAM,
                  "C9");
}

TEST(bring_up, system_eqs_are_limited_by_query_func)
{
    Rig *rig = driver_prepare("eqs=32");
    uint8_t *out = rig->driver->out;

    cx_put(rig->driver->hca, CX_FIELD(0x84, 4, 0), 0x1f);
    cx_put(rig->driver->hca, CX_BE16(0x8a), 1024);
    CHECK_EQ(driver_init_hca(rig), CX_OK);
    CHECK_EQ(command(rig, OP_QUERY_FUNC, 0, 0), CX_OK);
    CHECK_EQ(cx_get(out, CX_BE32(0x04)), 28 << 16 | 32);
    CHECK_EQ(out[0x0b] & 0xf, 7);
    driver_describe_eq(rig, 27, 4);
    CHECK_REFUSED(rig, command(rig, OP_SW2HW_EQ, 0, 27), CX_BAD_RESOURCE,
                  "C27");
    driver_describe_eq(rig, 32, 4);
    CHECK_REFUSED(rig, command(rig, OP_SW2HW_EQ, 0, 32), CX_BAD_INDEX, "C26");
    driver_create_eq(rig, 31, 4);
    CHECK_EQ(cx_uar_check(rig->card, 7), CX_OK);
    CHECK_EQ(rig_counter(rig, "tolerated.T20"), 1);
    CHECK_REFUSED(rig, cx_uar_check(rig->card, 6), CX_BAD_RESOURCE, "C27");
}
