/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A scripted driver for the model's tests.  It keeps every rule, in steps small
 * enough for a test to leave one out or to spoil its input.
 */
#ifndef DRIVER_H
#define DRIVER_H

#include "harness.h"

enum {
    OP_QUERY_DEV_CAP = 0x03, OP_QUERY_FW = 0x04, OP_QUERY_ADAPTER = 0x06,
    OP_INIT_HCA = 0x07, OP_CLOSE_HCA = 0x08, OP_INIT_PORT = 0x09,
    OP_CLOSE_PORT = 0x0a, OP_QUERY_HCA = 0x0b, OP_SET_PORT = 0x0c,
    OP_SW2HW_MPT = 0x0d, OP_QUERY_MPT = 0x0e, OP_HW2SW_MPT = 0x0f,
    OP_WRITE_MTT = 0x11, OP_MAP_EQ = 0x12, OP_SW2HW_EQ = 0x13,
    OP_HW2SW_EQ = 0x14, OP_QUERY_EQ = 0x15, OP_SW2HW_CQ = 0x16,
    OP_HW2SW_CQ = 0x17, OP_SYNC_TPT = 0x2f, OP_NOP = 0x31,
    OP_MOD_STAT_CFG = 0x34, OP_QUERY_FUNC = 0x56, OP_GET_OP_REQ = 0x59,
    OP_RUN_FW = 0xff6, OP_UNMAP_ICM = 0xff9, OP_MAP_ICM = 0xffa,
    OP_UNMAP_ICM_AUX = 0xffb, OP_MAP_ICM_AUX = 0xffc, OP_SET_ICM_SIZE = 0xffd,
    OP_UNMAP_FA = 0xffe, OP_MAP_FA = 0xfff,
};

enum {
    PAGE_BYTES = 4096,
    REG_HCR = 0x80680,
    REG_HCR_CONTROL = 0x80698,
    REG_OWNERSHIP = 0x8069c,
    REG_RESET = 0xf0010,
    REG_SEMAPHORE = 0xf03fc,
    HCR_GO = 1 << 23,
    HCR_EVENT = 1 << 22,
    HCR_TOGGLE = 1 << 21,

    /* Numbers that every generation leaves to software */
    FIRST_QP = 64,
    FIRST_SRQ = 64,
    FIRST_CQ = 128,
    FIRST_EQ = 28,
    FIRST_MPT = 256,
    FIRST_PD = 4,
    FIRST_UAR = 128,
};

/* Each table gets TABLE_BYTES of ICM, all of it backed, after the cMPT. */
typedef enum Table {
    TABLE_QPC, TABLE_AUXC, TABLE_ALTC, TABLE_RDMARC, TABLE_SRQC, TABLE_CQC,
    TABLE_EQC, TABLE_DMPT, TABLE_MTT, TABLE_MCG, TABLES,
} Table;

enum {
    TABLE_BYTES = 512 << 10,
    LOG_OBJECTS = 10, /* of QPs, SRQs, CQs and MPTs; 2^6 EQs */
    LOG_RDMARC_PER_QP = 4,
    LOG_MCG_ENTRIES = 8, /* of 256 bytes, half of them hashed */
    CMPT_BYTES = 64 << LOG_OBJECTS, /* backed, for each kind */
};

#define CMPT_ADDRESS(kind) ((uint64_t)(kind) << 30)
#define TABLE_ADDRESS(table) (CX_BIT(32) + (uint64_t)(table) * TABLE_BYTES)

typedef struct Driver {
    bool toggle;
    uint8_t *in, *out; /* mailboxes; a command leaves the input zeroed */
    uint64_t immediate; /* output of the last polled command */
    uint8_t *fw_area, *aux_area, *tables[TABLES];
    uint8_t hca[0x200]; /* for INIT_HCA */
    uint64_t next_mtt;
} Driver;

typedef struct Command {
    uint16_t opcode;
    uint8_t op_mod;
    uint32_t in_mod;
    uint64_t in, out;
    bool by_event;
    uint16_t token;
} Command;

/* A card as rig_new() makes it, with mailboxes.  Nothing has touched it. */
Rig *driver_new(const char *properties);
/* The same, taken through all of the steps below. */
Rig *driver_open(const char *properties);

void driver_reset(Rig *rig);
void driver_start_firmware(Rig *rig); /* up to QUERY_DEV_CAP */
void driver_map_aux(Rig *rig, uint64_t icm_bytes);
void driver_map_tables(Rig *rig);     /* and fills in driver->hca */
CxStatus driver_init_hca(Rig *rig);
/* All steps but the last, so that a test can change driver->hca. */
Rig *driver_prepare(const char *properties);
/* CLOSE_HCA to UNMAP_FA. */
void driver_close(Rig *rig);

/* Writes the HCR, without waiting before or after. */
void driver_post(Rig *rig, Command command);
bool driver_hcr_busy(Rig *rig);
void driver_await_hcr(Rig *rig);
CxStatus driver_run(Rig *rig, Command command);

/* Polled, with both mailboxes; or with immediate input and no mailbox. */
CxStatus command(Rig *rig, uint16_t opcode, uint8_t op_mod, uint32_t in_mod);
CxStatus command_immediate(Rig *rig, uint16_t opcode, uint32_t in_mod,
                           uint64_t in);
/* MAP_FA, MAP_ICM_AUX or MAP_ICM, in the largest aligned blocks. */
CxStatus driver_map(Rig *rig, uint16_t opcode, uint64_t icm_address,
                    const uint8_t *memory, size_t bytes);

/* Writes MTT entries for 4 KiB pages, and returns their byte offset. */
uint64_t driver_write_mtts(Rig *rig, const void *memory, size_t bytes);

enum {
    EQC_IGNORE_OVERRUN = CX_FLAG(0x00, 17),
    EQC_STATE = CX_FIELD(0x00, 11, 8),
    EQC_PAGE_OFFSET = CX_FIELD(0x08, 11, 0),
    EQC_LOG_ENTRIES = CX_FIELD(0x0c, 28, 24),
    EQC_VECTOR = CX_FIELD(0x14, 9, 0),
    EQC_MTT_OFFSET = CX_FIELD(0x18, 39, 0),
    EQ_ARMED = 0x9,
    EQ_FIRED = 0xa,
    EQ_ALWAYS_ARMED = 0xb,

    MPT_FLAGS = CX_BE32(0x00),
    MPT_KEY = CX_BE32(0x08),
    MPT_PD_FLAGS = CX_BE32(0x0c),
    MPT_START = CX_BE64(0x10),
    MPT_LENGTH = CX_BE64(0x18),
    MPT_MTT_OFFSET = CX_BE64(0x2c),
    MPT_PAGE_SHIFT = CX_BE32(0x38),
    MPT_REGION = 1 << 8,
    MPT_PHYSICAL = 1 << 9,
    MPT_ALL_RIGHTS = 0x1f << 10,
    MPT_MAY_BIND = 1 << 15,
    MPT_MAY_INVALIDATE = 3 << 24,
};

typedef struct EventQueue {
    uint32_t number;
    unsigned log_entries;
    uint8_t *ring;
    uint32_t consumer;
} EventQueue;

/* Makes a ring, and puts an armed EQ on vector 0 in the input mailbox. */
EventQueue driver_describe_eq(Rig *rig, uint32_t number, unsigned log_entries);
/* Also hands it over, and maps every event type to it. */
EventQueue driver_create_eq(Rig *rig, uint32_t number, unsigned log_entries);
/* Consumes the next entry and returns its 32 bytes; NULL if there is none. */
const uint8_t *driver_poll_eq(Rig *rig, EventQueue *eq);
void driver_ring_eq(Rig *rig, const EventQueue *eq, bool arm);

/*
 * Puts a region with all rights in the input mailbox, and returns its key.
 * It is in FIRST_PD, and its addresses are the memory's bus addresses.
 */
uint32_t driver_describe_region(Rig *rig, uint32_t index, const void *memory,
                                size_t bytes);
uint32_t driver_register(Rig *rig, uint32_t index, const void *memory,
                         size_t bytes);

#endif
