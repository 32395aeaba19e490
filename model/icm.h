/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The context tables, in the ICM address space that MAP_ICM backs. */
#ifndef CX_ICM_H
#define CX_ICM_H

#include "core.h"

typedef enum CxIcmTable {
    CX_ICM_CMPT,
    CX_ICM_QPC,
    CX_ICM_AUXC,
    CX_ICM_ALTC,
    CX_ICM_RDMARC, /* an entry is one QP's share */
    CX_ICM_SRQC,
    CX_ICM_CQC,
    CX_ICM_EQC,
    CX_ICM_DMPT,
    CX_ICM_MTT,
    CX_ICM_MCG,
    CX_ICM_TABLES,
} CxIcmTable;

/* The cMPT has a part for each kind of queue, in the order of CxKind. */
enum { CX_CMPT_KINDS = CX_EQ + 1, CX_LOG_CMPTS_PER_KIND = 24 };

typedef struct CxIcmPlace {
    uint64_t base;
    uint64_t entries; /* 0 if the table is absent */
    uint32_t entry_bytes;
} CxIcmPlace;

/*
 * Checks and takes the layout that INIT_HCA gives (C19, C20).  That names no
 * size for the MTT table, which gets all the room it can have.
 */
CxStatus cx_icm_set_layout(CxCard *card, const CxIcmPlace *places);
uint64_t cx_icm_entries(const CxCard *card, CxIcmTable table);
/* Stops the card, and notes any object that was left alive (C16). */
void cx_icm_close(CxCard *card);

/*
 * In all below, entries are inside their table.  An absent table needs no ICM.
 * A refusal cites @rule.
 */
CxStatus cx_icm_check(CxCard *card, CxIcmTable table, uint64_t first,
                      uint64_t count, const char *rule);
/* Checks, and keeps the pages from being unmapped until they are dropped. */
CxStatus cx_icm_hold(CxCard *card, CxIcmTable table, uint64_t first,
                     uint64_t count, const char *rule);
void cx_icm_drop(CxCard *card, CxIcmTable table, uint64_t first,
                 uint64_t count);
void cx_icm_drop_all(CxCard *card);

/* Checks that the host has left a held, opaque entry alone (C23). */
void cx_icm_verify(CxCard *card, CxIcmTable table, uint64_t index);
bool cx_icm_read(CxCard *card, CxIcmTable table, uint64_t first, uint64_t count,
                 void *data);
bool cx_icm_write(CxCard *card, CxIcmTable table, uint64_t first,
                  uint64_t count, const void *data);
/* The serial of the page under an entry, or 0 if there is none. */
uint32_t cx_icm_serial(const CxCard *card, CxIcmTable table, uint64_t index);

#endif
