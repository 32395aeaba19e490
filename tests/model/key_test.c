/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Regions, windows and fast registration: C25, C39 to C41, D39 to D42. */
#include "driver.h"

#define MPT_FREE (3u << 28)

enum {
    MPT_TYPE_2 = CX_FLAG(0x04, 7),
    MPT_MTT_ENTRIES = CX_BE32(0x34),
    MPT_MAY_FAST_REGISTER = 1 << 27,
    MPT_MAY_GRANT_REMOTE = 1 << 28,

    SECOND_MPT = FIRST_MPT + 1,
    SECOND_KEY = SECOND_MPT << 8,
    REGION_BYTES = 3 * PAGE_BYTES,
    IOVA = 0x7000123,
};

static const CxKeyUser user = { FIRST_PD, FIRST_QP };
static const CxKeyUser other_qp = { FIRST_PD, FIRST_QP + 1 };

static bool may(Rig *rig, uint32_t key, CxRight right, uint64_t addr,
                uint64_t bytes)
{
    return cx_key_check(rig->card, &user, key, right, addr, bytes);
}

static CxStatus register_with(Rig *rig, CxField field, uint64_t value)
{
    driver_describe_region(rig, FIRST_MPT, dma_alloc(1), PAGE_BYTES);
    cx_put(rig->driver->in, field, value);
    return command(rig, OP_SW2HW_MPT, 0, FIRST_MPT);
}

TEST(key, region_gives_exactly_its_bytes_to_its_owner)
{
    const CxKeyUser stranger = { FIRST_PD + 1 };
    Rig *rig = driver_open("");
    uint8_t *memory = (uint8_t *)dma_alloc(REGION_BYTES) + 100;
    uint64_t start = bus_address(memory);
    uint32_t key = driver_describe_region(rig, FIRST_MPT, memory, 9000);

    cx_put(rig->driver->in, MPT_FLAGS, MPT_REGION | CX_LOCAL_READ << 10);
    CHECK_EQ(command(rig, OP_SW2HW_MPT, 0, FIRST_MPT), CX_OK);
    CHECK_EQ(rig_counter(rig, "mtt_entries"), 3);
    CHECK(may(rig, key, CX_LOCAL_READ, start, 9000));
    CHECK(!may(rig, key, CX_LOCAL_READ, start, 9001));
    CHECK(!may(rig, key, CX_LOCAL_READ, start - 1, 1));
    CHECK(!may(rig, key, CX_LOCAL_READ, start + 1, UINT64_MAX));
    CHECK(!may(rig, key, CX_LOCAL_WRITE, start, 1));
    CHECK(!may(rig, key, CX_REMOTE_READ, start, 1));
    CHECK(!cx_key_check(rig->card, &stranger, key, CX_LOCAL_READ, start, 1));
    for (unsigned bit = 0; bit < 32; bit++) {
        CHECK(!may(rig, key ^ 1u << bit, CX_LOCAL_READ, start, 1));
    }
    CHECK_EQ(command(rig, OP_HW2SW_MPT, 1, FIRST_MPT), CX_OK);
    CHECK(!may(rig, key, CX_LOCAL_READ, start, 1));
}

TEST(key, access_follows_scattered_pages)
{
    Rig *rig = driver_open("");
    uint8_t *second = dma_alloc(1), *first = dma_alloc(1);
    uint32_t key = driver_describe_region(rig, FIRST_MPT, first, PAGE_BYTES);
    char back[5] = "";

    driver_write_mtts(rig, second, PAGE_BYTES);
    cx_put(rig->driver->in, MPT_START, IOVA);
    CHECK_EQ(command(rig, OP_SW2HW_MPT, 0, FIRST_MPT), CX_OK);
    CHECK(cx_key_write(rig->card, &user, key, CX_REMOTE_WRITE, 0x7000ffe,
                       "abcd", 4));
    CHECK(!memcmp(first + PAGE_BYTES - 2, "ab", 2) && !memcmp(second, "cd", 2));
    CHECK(cx_key_read(rig->card, &user, key, CX_REMOTE_READ, 0x7000ffe, back,
                      4));
    CHECK(!strcmp(back, "abcd"));
}

TEST(key, reserved_lkey_is_local_and_needs_the_qp_bit)
{
    const CxKeyUser kernel = { FIRST_PD, FIRST_QP, true };
    Rig *rig = driver_open("");
    uint8_t *memory = dma_alloc(1);

    CHECK(cx_key_write(rig->card, &kernel, 0x8000, CX_LOCAL_WRITE,
                       bus_address(memory), "x", 1) && memory[0] == 'x');
    CHECK(!cx_key_check(rig->card, &kernel, 0x8000, CX_REMOTE_READ, 0, 1));
    CHECK(!may(rig, 0x8000, CX_LOCAL_READ, 0, 1));
}

TEST(key, malformed_regions_break_c26_c39_and_c40)
{
    static const struct {
        CxField field;
        uint64_t value;
        CxStatus status;
        const char *rule;
    } bad[] = {
        { MPT_KEY, FIRST_MPT << 8, CX_BAD_PARAM, "C39" },
        { MPT_PD_FLAGS, FIRST_PD - 1, CX_BAD_RESOURCE, "C26" },
        { MPT_PD_FLAGS, 1 << 17, CX_BAD_INDEX, "C26" },
        { MPT_LENGTH, UINT64_MAX, CX_BAD_INDEX, "C26" },
        { MPT_FLAGS, MPT_REGION, CX_BAD_PARAM, "C40" },
        { MPT_FLAGS, MPT_REGION | MPT_FREE, CX_BAD_PARAM, "C40" },
        { CX_BE32(0x20), 1, CX_BAD_PARAM, "C40" },
        { MPT_PAGE_SHIFT, 0, CX_BAD_PARAM, "C40" },
        { MPT_PAGE_SHIFT, 64, CX_BAD_PARAM, "C40" },
        { MPT_PAGE_SHIFT, 30, CX_BAD_PARAM, "C40" }, /* misaligned */
        { MPT_LENGTH, PAGE_BYTES + 1, CX_BAD_PARAM, "C40" },
        { CX_FLAG(0x28, 21), 1, CX_BAD_PARAM, "C9" }, /* block mode */
    };
    Rig *rig = driver_open("");

    for (size_t i = 0; i < CX_ARRAY_SIZE(bad); i++) {
        CHECK_REFUSED(rig, register_with(rig, bad[i].field, bad[i].value),
                      bad[i].status, bad[i].rule);
    }
    CHECK_EQ(rig_counter(rig, "live_mpts") + rig_counter(rig, "mtt_entries"),
             0);
}

TEST(key, edit_in_place_counts_from_sync_tpt_c25)
{
    Rig *rig = driver_open("");
    uint8_t *memory = dma_alloc(REGION_BYTES);
    uint8_t *entry = rig->driver->tables[TABLE_DMPT] + 64 * FIRST_MPT;
    uint32_t key = driver_register(rig, FIRST_MPT, memory, REGION_BYTES);

    CHECK_EQ(command(rig, OP_HW2SW_MPT, 1, FIRST_MPT), CX_OK);
    CHECK_EQ(entry[0], 0xf0);
    cx_put(entry, MPT_LENGTH, 10);
    CHECK_EQ(command(rig, OP_SYNC_TPT, 0, 0), CX_OK);
    entry[0] = 0;
    CHECK(!may(rig, key, CX_LOCAL_READ, bus_address(memory), 10));
    CHECK_EQ(command(rig, OP_SYNC_TPT, 0, 0), CX_OK);
    CHECK(may(rig, key, CX_LOCAL_READ, bus_address(memory), 10));
    CHECK(!may(rig, key, CX_LOCAL_READ, bus_address(memory), 11));
}

TEST(key, sync_tpt_ignores_a_page_that_was_mapped_anew)
{
    const uint64_t page = TABLE_ADDRESS(TABLE_DMPT) + 64 * 512;
    Rig *rig = driver_open("");

    driver_register(rig, 512, dma_alloc(1), 1);
    CHECK_EQ(command(rig, OP_HW2SW_MPT, 1, 512), CX_OK);
    CHECK_EQ(command_immediate(rig, OP_UNMAP_ICM, 1, page), CX_OK);
    CHECK_EQ(driver_map(rig, OP_MAP_ICM, page, dma_alloc(1), PAGE_BYTES),
             CX_OK);
    CHECK_EQ(command(rig, OP_SYNC_TPT, 0, 0), CX_OK);
    CHECK_EQ(rig_counter(rig, "live_mpts"), 0);
}

static Rig *with_fast_region(uint32_t entries, uint32_t flags)
{
    Rig *rig = driver_open("");
    uint8_t *in = rig->driver->in;

    cx_put(in, MPT_FLAGS, MPT_FREE | MPT_REGION);
    cx_put(in, MPT_KEY, SECOND_MPT);
    cx_put(in, MPT_PD_FLAGS, MPT_MAY_FAST_REGISTER | flags | FIRST_PD);
    cx_put(in, MPT_MTT_OFFSET, PAGE_BYTES);
    cx_put(in, MPT_MTT_ENTRIES, entries);
    CHECK_EQ(command(rig, OP_SW2HW_MPT, 0, SECOND_MPT), CX_OK);
    return rig;
}

static uint8_t *page_list(const uint8_t *page, size_t entries)
{
    uint8_t *list = dma_alloc(2 * PAGE_BYTES);

    for (size_t i = 0; i < entries; i++) {
        cx_store_be(list + 8 * i, 8, bus_address(page) | 1);
    }
    return list;
}

static bool fast_register(Rig *rig, uint32_t key, unsigned rights,
                          const uint8_t *list, uint64_t pages)
{
    uint8_t segment[CX_FAST_REGISTER_SEGMENT_BYTES] = { 0 };

    cx_put(segment, CX_BE32(0x00), rights << 27);
    cx_put(segment, CX_BE32(0x04), key);
    cx_put(segment, CX_BE64(0x08), bus_address(list));
    cx_put(segment, CX_BE64(0x10), IOVA);
    cx_put(segment, CX_BE64(0x18), pages * PAGE_BYTES - IOVA % PAGE_BYTES);
    cx_put(segment, CX_BE32(0x24), 12);
    return cx_key_fast_register(rig->card, &user, segment);
}

TEST(key, fast_region_goes_from_free_to_valid_and_back)
{
    Rig *rig = with_fast_region(4, MPT_MAY_INVALIDATE | MPT_MAY_GRANT_REMOTE);
    uint8_t *page = dma_alloc(1), *list = page_list(page, 5);
    const uint32_t key = SECOND_KEY | 1;

    CHECK(!may(rig, SECOND_KEY, CX_LOCAL_READ, 0, 0));
    CHECK(cx_key_invalidate(rig->card, &user, SECOND_KEY, false));
    CHECK(!fast_register(rig, key, CX_REMOTE_WRITE, list, 5));
    CHECK(fast_register(rig, key, CX_REMOTE_WRITE, list, 4));
    CHECK(!fast_register(rig, key + 1, CX_REMOTE_WRITE, list, 4));
    CHECK(cx_key_write(rig->card, &user, key, CX_REMOTE_WRITE, IOVA, "x", 1));
    CHECK_EQ(page[IOVA % PAGE_BYTES], 'x');
    CHECK(!cx_key_invalidate(rig->card, &user, SECOND_KEY, true));
    CHECK(cx_key_invalidate(rig->card, &user, key, true));
    CHECK(!may(rig, key, CX_REMOTE_WRITE, IOVA, 1));
    CHECK(fast_register(rig, key + 1, CX_LOCAL_READ, list, 1));
    dma_free(page, PAGE_BYTES);
    CHECK_EQ(command(rig, OP_HW2SW_MPT, 1, SECOND_MPT), CX_OK);
    CHECK_EQ(rig_counter(rig, "mtt_entries"), 0);
}

TEST(key, fast_region_allows_only_what_it_was_made_for)
{
    Rig *rig = with_fast_region(4, 1 << 25); /* local invalidation alone */
    uint8_t *list = page_list(dma_alloc(1), 1);
    uint32_t ordinary = driver_register(rig, FIRST_MPT, list, 1);

    CHECK(!fast_register(rig, SECOND_KEY, CX_REMOTE_READ, list, 1));
    CHECK(fast_register(rig, SECOND_KEY, CX_LOCAL_WRITE, list, 1));
    CHECK(!cx_key_invalidate(rig->card, &user, SECOND_KEY, true));
    CHECK(cx_key_invalidate(rig->card, &user, ordinary, false));
    CHECK(!fast_register(rig, ordinary, CX_LOCAL_READ, list, 1));
}

TEST(key, bad_page_lists_break_d40)
{
    Rig *rig = with_fast_region(512, 0);
    uint8_t *list = page_list(dma_alloc(1), 600);

    CHECK(!fast_register(rig, SECOND_KEY, CX_LOCAL_READ, list + 8, 1));
    CHECK(!fast_register(rig, SECOND_KEY, CX_LOCAL_READ, list, 512));
    CHECK(!fast_register(rig, SECOND_KEY, CX_LOCAL_READ, list + 64, 505));
    list[7] = 0;
    CHECK(!fast_register(rig, SECOND_KEY, CX_LOCAL_READ, list, 1));
    CHECK_VIOLATIONS(rig, "D40 D40 D40 D40");
    list[7] = 1;
    CHECK(fast_register(rig, SECOND_KEY, CX_LOCAL_READ, list, 511));
}

static Rig *with_windows(void)
{
    Rig *rig = driver_prepare("");

    cx_put(rig->driver->hca, CX_FLAG(0xf8, 31), 1);
    CHECK_EQ(driver_init_hca(rig), CX_OK);
    return rig;
}

static CxStatus create_window(Rig *rig, bool type_2, uint32_t flags)
{
    uint8_t *in = rig->driver->in;

    cx_put(in, MPT_FLAGS, flags);
    cx_put(in, MPT_TYPE_2, type_2);
    cx_put(in, MPT_KEY, SECOND_MPT);
    cx_put(in, MPT_PD_FLAGS, (type_2 ? MPT_MAY_INVALIDATE : 0) | FIRST_PD);
    return command(rig, OP_SW2HW_MPT, 0, SECOND_MPT);
}

enum { BIND_TYPE_1 = 0, BIND_TYPE_2 = 2, BIND_ZERO_BASED = 1 };

static bool bind_window(Rig *rig, unsigned kind, uint32_t key, uint32_t region,
                        uint64_t start, uint64_t bytes)
{
    uint8_t segment[CX_BIND_SEGMENT_BYTES] = { 0 };

    cx_put(segment, CX_BE32(0x00), (unsigned)CX_REMOTE_WRITE << 27);
    cx_put(segment, CX_BE32(0x04), kind << 30);
    cx_put(segment, CX_BE32(0x08), key);
    cx_put(segment, CX_BE32(0x0c), region);
    cx_put(segment, CX_BE64(0x10), start);
    cx_put(segment, CX_BE64(0x18), bytes);
    return cx_key_bind(rig->card, &user, segment);
}

TEST(key, malformed_or_disabled_windows_break_c41)
{
    Rig *rig = driver_open("");

    CHECK_REFUSED(rig, create_window(rig, false, 0), CX_BAD_PARAM, "C41");
    rig = with_windows();
    CHECK_REFUSED(rig, create_window(rig, true, 0), CX_BAD_PARAM, "C41");
    cx_put(rig->driver->in, MPT_LENGTH, PAGE_BYTES);
    CHECK_REFUSED(rig, create_window(rig, false, 0), CX_BAD_PARAM, "C41");
    CHECK_REFUSED(rig, create_window(rig, false, MPT_FREE), CX_BAD_PARAM,
                  "C41");
}

TEST(key, type_1_window_holds_its_region_until_unbound)
{
    Rig *rig = with_windows();
    uint8_t *memory = dma_alloc(REGION_BYTES);
    uint32_t region = driver_register(rig, FIRST_MPT, memory, REGION_BYTES);
    uint64_t start = bus_address(memory) + 5000;
    const uint32_t key = SECOND_KEY | 1;

    CHECK_EQ(create_window(rig, false, 0), CX_OK);
    CHECK(!bind_window(rig, BIND_TYPE_1, key, region, start, REGION_BYTES));
    CHECK(!bind_window(rig, BIND_TYPE_2, key, region, start, 8));
    CHECK(bind_window(rig, BIND_TYPE_1, key, region, start, 8));
    CHECK(bind_window(rig, BIND_TYPE_1, key + 1, region, start, 8));
    CHECK(!may(rig, key, CX_REMOTE_WRITE, start, 1));
    CHECK(cx_key_write(rig->card, &other_qp, key + 1, CX_REMOTE_WRITE,
                       start + 7, "x", 1) && memory[5007] == 'x');
    CHECK(!may(rig, key + 1, CX_REMOTE_WRITE, start + 8, 1));
    CHECK(!may(rig, key + 1, CX_LOCAL_READ, start, 1));
    CHECK(!cx_key_invalidate(rig->card, &user, key + 1, false));
    CHECK(!cx_key_invalidate(rig->card, &user, region, false));
    CHECK_EQ(command(rig, OP_HW2SW_MPT, 1, FIRST_MPT), CX_WINDOWS_BOUND);
    CHECK(bind_window(rig, BIND_TYPE_1, key + 2, 0, 0, 0));
    CHECK_EQ(command(rig, OP_HW2SW_MPT, 1, FIRST_MPT), CX_OK);
}

TEST(key, type_2_window_serves_one_qp_and_binds_only_when_free)
{
    Rig *rig = with_windows();
    uint8_t *memory = dma_alloc(REGION_BYTES);
    uint32_t region = driver_register(rig, FIRST_MPT, memory, REGION_BYTES);
    uint64_t start = bus_address(memory) + 5000;
    const uint32_t key = SECOND_KEY | 1;

    CHECK_EQ(create_window(rig, true, MPT_FREE), CX_OK);
    CHECK(bind_window(rig, BIND_TYPE_2 | BIND_ZERO_BASED, key, region, start,
                      8));
    CHECK(!bind_window(rig, BIND_TYPE_2, key + 1, region, start, 8));
    CHECK(cx_key_write(rig->card, &user, key, CX_REMOTE_WRITE, 7, "x", 1));
    CHECK_EQ(memory[5007], 'x');
    CHECK(!cx_key_check(rig->card, &other_qp, key, CX_REMOTE_WRITE, 0, 1));
    CHECK(!cx_key_invalidate(rig->card, &other_qp, key, true));
    CHECK(cx_key_invalidate(rig->card, &user, key, true));
    CHECK(bind_window(rig, BIND_TYPE_2, key + 1, region, start, 8));
    CHECK_EQ(command(rig, OP_HW2SW_MPT, 1, SECOND_MPT), CX_OK);
    CHECK_EQ(command(rig, OP_HW2SW_MPT, 1, FIRST_MPT), CX_OK);
}
