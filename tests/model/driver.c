/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "driver.h"

#include "fuzz.h"

enum { FIRMWARE_PAGES = 1542, FIRST_MTT = 64, KEY_TAG = 0x5a };

Rig *driver_new(const char *properties)
{
    Rig *rig = rig_new(properties);

    rig->driver = cx_alloc(sizeof(*rig->driver));
    rig->driver->in = dma_alloc(PAGE_BYTES);
    rig->driver->out = dma_alloc(PAGE_BYTES);
    return rig;
}

void driver_post(Rig *rig, Command c)
{
    bool toggle = rig->driver->toggle = !rig->driver->toggle;
    const uint64_t words[] = {
        c.in >> 32, c.in, c.in_mod, c.out >> 32, c.out, (uint32_t)c.token << 16,
        HCR_GO | (c.by_event ? HCR_EVENT : 0) | (toggle ? HCR_TOGGLE : 0) |
            c.op_mod << 12 | c.opcode,
    };

    fuzz_note_command(rig, c);
    for (size_t i = 0; i < CX_ARRAY_SIZE(words); i++) {
        rig_write(rig, CX_CONTROL_BAR, REG_HCR + 4 * i, words[i], 4);
    }
}

bool driver_hcr_busy(Rig *rig)
{
    uint32_t control = rig_read(rig, REG_HCR_CONTROL);

    return control & HCR_GO || !(control & HCR_TOGGLE) == rig->driver->toggle;
}

void driver_await_hcr(Rig *rig)
{
    for (uint64_t wait = CX_US; driver_hcr_busy(rig); wait *= 2) {
        CHECK(wait < 60 * CX_SECOND);
        pass_time(wait);
    }
}

CxStatus driver_run(Rig *rig, Command c)
{
    driver_post(rig, c);
    driver_await_hcr(rig);
    memset(rig->driver->in, 0, PAGE_BYTES);
    rig->driver->immediate = (uint64_t)rig_read(rig, REG_HCR + 0x0c) << 32 |
                             rig_read(rig, REG_HCR + 0x10);
    return rig_read(rig, REG_HCR_CONTROL) >> 24;
}

CxStatus command(Rig *rig, uint16_t opcode, uint8_t op_mod, uint32_t in_mod)
{
    return driver_run(rig, (Command){ opcode, op_mod, in_mod,
                                      bus_address(rig->driver->in),
                                      bus_address(rig->driver->out) });
}

CxStatus command_immediate(Rig *rig, uint16_t opcode, uint32_t in_mod,
                           uint64_t in)
{
    return driver_run(rig, (Command){ opcode, 0, in_mod, in });
}

CxStatus driver_map(Rig *rig, uint16_t opcode, uint64_t icm_address,
                    const uint8_t *memory, size_t bytes)
{
    uint32_t blocks = 0;

    for (size_t done = 0; done < bytes; blocks++) {
        uint64_t bus = bus_address(memory + done);
        unsigned shift = cx_min(__builtin_ctzll(bus),
                                63 - __builtin_clzll(bytes - done));
        uint8_t *entry = rig->driver->in + 16 * blocks;

        cx_put(entry, CX_BE64(0),
               opcode == OP_MAP_ICM ? icm_address + done : 0);
        cx_put(entry, CX_BE64(8), bus | (shift - 12));
        done += CX_BIT(shift);
    }
    return command(rig, opcode, 0, blocks);
}

void driver_reset(Rig *rig)
{
    CHECK_EQ(rig_read(rig, REG_SEMAPHORE), 0);
    rig_write(rig, CX_CONTROL_BAR, REG_RESET, 1, 4);
    pass_time(CX_SECOND);
    rig->driver->toggle = false;
}

void driver_start_firmware(Rig *rig)
{
    size_t bytes = FIRMWARE_PAGES * PAGE_BYTES;

    CHECK_EQ(command(rig, OP_QUERY_FW, 0, 0), CX_OK);
    CHECK_EQ(cx_get(rig->driver->out, CX_BE16(0)), FIRMWARE_PAGES);
    rig->driver->fw_area = dma_alloc(bytes);
    CHECK_EQ(driver_map(rig, OP_MAP_FA, 0, rig->driver->fw_area, bytes), CX_OK);
    CHECK_EQ(command(rig, OP_RUN_FW, 0, 0), CX_OK);
    CHECK_EQ(command(rig, OP_QUERY_DEV_CAP, 0, 0), CX_OK);
}

void driver_map_aux(Rig *rig, uint64_t icm_bytes)
{
    Driver *driver = rig->driver;
    size_t bytes;

    CHECK_EQ(command_immediate(rig, OP_SET_ICM_SIZE, 0, icm_bytes), CX_OK);
    bytes = driver->immediate * PAGE_BYTES;
    driver->aux_area = dma_alloc(bytes);
    CHECK_EQ(driver_map(rig, OP_MAP_ICM_AUX, 0, driver->aux_area, bytes),
             CX_OK);
}

static void describe_hca(uint8_t *hca)
{
    static const struct {
        unsigned offset, log_count;
    } places[TABLES] = {
        [TABLE_QPC] = { 0x30, LOG_OBJECTS },
        [TABLE_SRQC] = { 0x48, LOG_OBJECTS },
        [TABLE_CQC] = { 0x50, LOG_OBJECTS },
        [TABLE_ALTC] = { 0x60, 0 },
        [TABLE_AUXC] = { 0x70, 0 },
        [TABLE_EQC] = { 0x80, 6 },
        [TABLE_RDMARC] = { 0x90, LOG_RDMARC_PER_QP },
        [TABLE_MCG] = { 0xc0, 0 },
        [TABLE_DMPT] = { 0xf0, 0 },
        [TABLE_MTT] = { 0x100, 0 },
    };

    for (Table table = 0; table < TABLES; table++) {
        cx_put(hca, CX_BE64(places[table].offset),
               TABLE_ADDRESS(table) | places[table].log_count);
    }
    hca[0x00] = 2; /* version */
    hca[0x17] = 1; /* check the port of UD sends */
    hca[0xd3] = 8; /* log2 of a multicast entry's bytes */
    hca[0xd7] = LOG_MCG_ENTRIES - 1;
    hca[0xdb] = LOG_MCG_ENTRIES;
    hca[0xfb] = LOG_OBJECTS; /* MPTs */
    hca[0x12a] = 10;         /* log2 of UARs */
}

void driver_map_tables(Rig *rig)
{
    Driver *driver = rig->driver;

    for (CxKind kind = CX_QP; kind <= CX_EQ; kind++) {
        CHECK_EQ(driver_map(rig, OP_MAP_ICM, CMPT_ADDRESS(kind),
                            dma_alloc(CMPT_BYTES), CMPT_BYTES), CX_OK);
    }
    for (Table table = 0; table < TABLES; table++) {
        driver->tables[table] = dma_alloc(TABLE_BYTES);
        CHECK_EQ(driver_map(rig, OP_MAP_ICM, TABLE_ADDRESS(table),
                            driver->tables[table], TABLE_BYTES), CX_OK);
    }
    describe_hca(driver->hca);
    driver->next_mtt = FIRST_MTT;
}

CxStatus driver_init_hca(Rig *rig)
{
    memcpy(rig->driver->in, rig->driver->hca, sizeof(rig->driver->hca));
    return command(rig, OP_INIT_HCA, 0, 0);
}

Rig *driver_prepare(const char *properties)
{
    Rig *rig = driver_new(properties);

    CHECK_EQ(rig_read(rig, REG_OWNERSHIP), 0);
    driver_reset(rig);
    driver_start_firmware(rig);
    driver_map_aux(rig, TABLE_ADDRESS(TABLES));
    driver_map_tables(rig);
    return rig;
}

Rig *driver_open(const char *properties)
{
    Rig *rig = driver_prepare(properties);

    CHECK_EQ(driver_init_hca(rig), CX_OK);
    return rig;
}

void driver_close(Rig *rig)
{
    CHECK_EQ(command(rig, OP_CLOSE_HCA, 0, 0), CX_OK);
    for (CxKind kind = CX_QP; kind <= CX_EQ; kind++) {
        CHECK_EQ(command_immediate(rig, OP_UNMAP_ICM, CMPT_BYTES / PAGE_BYTES,
                                   CMPT_ADDRESS(kind)), CX_OK);
    }
    CHECK_EQ(command_immediate(rig, OP_UNMAP_ICM,
                               TABLES * TABLE_BYTES / PAGE_BYTES,
                               TABLE_ADDRESS(0)), CX_OK);
    CHECK_EQ(command(rig, OP_UNMAP_ICM_AUX, 0, 0), CX_OK);
    CHECK_EQ(command(rig, OP_UNMAP_FA, 0, 0), CX_OK);
}

uint64_t driver_write_mtts(Rig *rig, const void *memory, size_t bytes)
{
    Driver *driver = rig->driver;
    uint64_t start = bus_address(memory), offset = 8 * driver->next_mtt;

    for (uint64_t page = start - start % PAGE_BYTES; page < start + bytes;
         page += PAGE_BYTES) {
        CHECK(8 * driver->next_mtt < TABLE_BYTES);
        cx_store_be(driver->tables[TABLE_MTT] + 8 * driver->next_mtt++, 8,
                    page | 1);
    }
    return offset;
}

EventQueue driver_describe_eq(Rig *rig, uint32_t number, unsigned log_entries)
{
    size_t bytes = (size_t)rig->card->hca.eqe_bytes << log_entries;
    EventQueue eq = { number, log_entries, dma_alloc(bytes) };
    uint8_t *context = rig->driver->in;

    cx_put(context, EQC_STATE, EQ_ARMED);
    cx_put(context, EQC_LOG_ENTRIES, log_entries);
    cx_put(context, EQC_MTT_OFFSET, driver_write_mtts(rig, eq.ring, bytes));
    return eq;
}

EventQueue driver_create_eq(Rig *rig, uint32_t number, unsigned log_entries)
{
    EventQueue eq = driver_describe_eq(rig, number, log_entries);

    CHECK_EQ(command(rig, OP_SW2HW_EQ, 0, number), CX_OK);
    CHECK_EQ(command_immediate(rig, OP_MAP_EQ, number, UINT64_MAX), CX_OK);
    return eq;
}

const uint8_t *driver_poll_eq(Rig *rig, EventQueue *eq)
{
    const CxHca *hca = &rig->card->hca;
    const uint8_t *entry = eq->ring + hca->eqe_offset +
                           eq->consumer % CX_BIT(eq->log_entries) *
                               hca->eqe_bytes;

    if (entry[CX_EQE_BYTES - 1] >> 7 != (eq->consumer >> eq->log_entries) % 2) {
        return NULL;
    }
    eq->consumer++;
    return entry;
}

void driver_ring_eq(Rig *rig, const EventQueue *eq, bool arm)
{
    rig_write(rig, CX_UAR_BAR,
              eq->number / 4 * PAGE_BYTES + 0x800 + eq->number % 4 * 8,
              (uint32_t)arm << 31 | (eq->consumer & 0xffffff), 4);
}

uint32_t driver_describe_region(Rig *rig, uint32_t index, const void *memory,
                                size_t bytes)
{
    uint8_t *mpt = rig->driver->in;

    cx_put(mpt, MPT_FLAGS, MPT_REGION | MPT_ALL_RIGHTS | MPT_MAY_BIND);
    cx_put(mpt, MPT_KEY, KEY_TAG << 24 | index);
    cx_put(mpt, MPT_PD_FLAGS, MPT_MAY_INVALIDATE | FIRST_PD);
    cx_put(mpt, MPT_START, bus_address(memory));
    cx_put(mpt, MPT_LENGTH, bytes);
    cx_put(mpt, MPT_MTT_OFFSET, driver_write_mtts(rig, memory, bytes));
    cx_put(mpt, MPT_PAGE_SHIFT, 12);
    return index << 8 | KEY_TAG;
}

uint32_t driver_register(Rig *rig, uint32_t index, const void *memory,
                         size_t bytes)
{
    uint32_t key = driver_describe_region(rig, index, memory, bytes);

    CHECK_EQ(command(rig, OP_SW2HW_MPT, 0, index), CX_OK);
    return key;
}
