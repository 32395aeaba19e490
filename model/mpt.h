/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Regions and windows: mpt.c takes them from software, key.c uses them. */
#ifndef CX_MPT_H
#define CX_MPT_H

#include "core.h"

enum {
    MPT_BYTES = 64,

    MPT_STATUS = CX_FIELD(0x00, 31, 28),
    MPT_BUS_OPTIONS = CX_FIELD(0x00, 19, 16),
    MPT_UNDOCUMENTED = CX_FLAG(0x00, 17),
    MPT_MAY_BIND = CX_FLAG(0x00, 15),
    MPT_RIGHTS = CX_FIELD(0x00, 14, 10), /* CxRight */
    MPT_PHYSICAL = CX_FLAG(0x00, 9),
    MPT_REGION = CX_FLAG(0x00, 8),
    MPT_QPN = CX_FIELD(0x04, 31, 8),
    MPT_TYPE_2 = CX_FLAG(0x04, 7),
    MPT_KEY = CX_BE32(0x08), /* rotated right by 8 bits */
    MPT_MAY_GRANT_REMOTE = CX_FLAG(0x0c, 28),
    MPT_MAY_FAST_REGISTER = CX_FLAG(0x0c, 27),
    MPT_MAY_INVALIDATE = CX_FLAG(0x0c, 25),
    MPT_PEER_MAY_INVALIDATE = CX_FLAG(0x0c, 24),
    MPT_PD = CX_FIELD(0x0c, 23, 0),
    MPT_START = CX_BE64(0x10),
    MPT_LENGTH = CX_BE64(0x18),
    MPT_REGION_KEY = CX_BE32(0x20),
    MPT_WINDOW_COUNT = CX_FIELD(0x24, 23, 0),
    MPT_HAS_FIRST_BYTE = CX_FLAG(0x28, 23),
    MPT_LENGTH_BIT_64 = CX_FLAG(0x28, 22),
    MPT_MTT_OFFSET = CX_FIELD(0x2c, 39, 0),
    MPT_MTT_ENTRIES = CX_BE32(0x34),
    MPT_PAGE_SHIFT = CX_FIELD(0x38, 20, 0),
    MPT_FIRST_BYTE = CX_FIELD(0x3c, 20, 0),

    MPT_VALID = 0x0,
    MPT_FREE = 0x3,
    MPT_SOFTWARE = 0xf,
};

typedef struct CxMpt {
    uint32_t index;
    uint8_t entry[MPT_BYTES]; /* as in ICM */
    CxBuffer buffer;          /* of a region that is not physical */
    uint32_t mtts_held;       /* for fast registration */
    struct CxMpt *region;     /* of a window that is bound */
    uint64_t region_offset;
} CxMpt;

static inline uint32_t cx_key_to_field(uint32_t key)
{
    return key >> 8 | key << 24;
}

/* Writes the entry back to ICM. */
void cx_mpt_store(CxCard *card, const CxMpt *mpt);
void cx_mpt_unbind(CxCard *card, CxMpt *window);

#endif
