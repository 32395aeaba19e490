/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whatever a broken driver writes, the model must neither crash nor hang. */
#include "driver.h"

enum { SEEDS = 4, STEPS = 3000, OBJECTS = 4 };

static uint32_t below(Rig *rig, uint32_t bound)
{
    return cx_random(rig->card, bound);
}

static void flip_bits(Rig *rig, uint8_t *data, size_t bytes)
{
    for (uint32_t flips = below(rig, 4); flips > 0; flips--) {
        data[below(rig, bytes)] ^= 1 << below(rig, 8);
    }
}

static void spoil_region(Rig *rig, const uint8_t *memory)
{
    const CxKeyUser user = { FIRST_PD };
    uint32_t index = FIRST_MPT + below(rig, OBJECTS);
    uint32_t key = driver_describe_region(rig, index, memory, 2 * PAGE_BYTES);
    uint8_t segment[CX_FAST_REGISTER_SEGMENT_BYTES], data[64];

    flip_bits(rig, rig->driver->in, 64);
    command(rig, OP_SW2HW_MPT, 0, index);
    cx_key_read(rig->card, &user, key, CX_LOCAL_READ,
                bus_address(memory) + below(rig, 3 * PAGE_BYTES), data,
                sizeof(data));
    cx_junk(rig->card, segment, sizeof(segment));
    cx_put(segment, CX_BE64(0x04), (uint64_t)key << 32 | key);
    cx_key_fast_register(rig->card, &user, segment);
    cx_key_bind(rig->card, &user, segment);
    flip_bits(rig, rig->driver->tables[TABLE_DMPT] + 64 * index, 64);
    command(rig, below(rig, 4) ? OP_HW2SW_MPT : OP_SYNC_TPT, 0, index);
}

static void spoil_eq(Rig *rig)
{
    EventQueue eq = driver_describe_eq(rig, FIRST_EQ + below(rig, OBJECTS), 4);

    flip_bits(rig, rig->driver->in, 64);
    command(rig, OP_SW2HW_EQ, 0, eq.number);
    command_immediate(rig, OP_MAP_EQ, eq.number, UINT64_MAX);
    cx_event_object(rig->card, below(rig, 64), 0);
    eq.consumer = below(rig, 3);
    driver_ring_eq(rig, &eq, true);
    command(rig, below(rig, 2) ? OP_HW2SW_EQ : OP_QUERY_EQ, 0, eq.number);
}

static void any_command(Rig *rig)
{
    uint16_t opcode = below(rig, 8) ? below(rig, 0x70) : 0xff9 + below(rig, 7);

    if (opcode != OP_CLOSE_HCA) {
        cx_junk(rig->card, rig->driver->in, below(rig, 2) ? PAGE_BYTES : 16);
        command(rig, opcode, below(rig, 2) * below(rig, 4),
                below(rig, 2) ? below(rig, 4) : below(rig, 300));
    }
}

static void any_doorbell(Rig *rig)
{
    unsigned bytes = 1 << below(rig, 4);
    uint64_t value;

    cx_junk(rig->card, &value, sizeof(value));
    rig_write(rig, CX_UAR_BAR,
              below(rig, CX_UAR_BAR_BYTES / PAGE_BYTES) * PAGE_BYTES +
                  below(rig, 2) * 0x800 + below(rig, 0x40), value, bytes);
}

static void forgive(Rig *rig)
{
    CHECK(rig_counter(rig, "violations") > 0);
    rig->violations[0] = '\0';
}

TEST(nonsense, open_card_survives_and_works_after_a_reset)
{
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        const uint8_t *memory = dma_alloc(2 * PAGE_BYTES);
        char properties[32];
        Rig *rig;

        snprintf(properties, sizeof(properties), "seed=%u", seed);
        rig = driver_open(properties);
        for (unsigned step = 0; step < STEPS; step++) {
            spoil_region(rig, memory);
            spoil_eq(rig);
            any_command(rig);
            any_doorbell(rig);
        }
        driver_reset(rig);
        forgive(rig);
        driver_start_firmware(rig);
    }
}

TEST(nonsense, init_hca_survives_spoiled_parameters)
{
    Rig *rig = driver_prepare("");
    unsigned opened = 0;

    for (unsigned step = 0; step < STEPS / 10; step++) {
        memcpy(rig->driver->in, rig->driver->hca, sizeof(rig->driver->hca));
        for (int i = 0; i < 4; i++) {
            flip_bits(rig, rig->driver->in, 0x130);
        }
        if (command(rig, OP_INIT_HCA, 0, 0) == CX_OK) {
            opened++;
            spoil_eq(rig);
            any_command(rig);
            any_doorbell(rig);
            CHECK_EQ(command(rig, OP_CLOSE_HCA, 0, 0), CX_OK);
        }
    }
    CHECK(opened > 0 && opened < STEPS / 10);
    forgive(rig);
}
