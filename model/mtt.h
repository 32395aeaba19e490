/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Host memory as the card sees it: by bus address, or through MTT entries. */
#ifndef CX_MTT_H
#define CX_MTT_H

#include "cmd.h"

/*
 * A failed transfer is a violation (C1, C12) that names @what was wanted.
 * A failed read gives all ones.
 */
bool cx_dma_read(CxCard *card, uint64_t addr, void *data, size_t bytes,
                 const char *what);
bool cx_dma_write(CxCard *card, uint64_t addr, const void *data, size_t bytes,
                  const char *what);

/*
 * Reads a byte only to see that it is still mapped (C12).  False after a
 * violation; with bus mastering off, the card can do no harm.
 */
bool cx_dma_touch(CxCard *card, uint64_t addr, const char *what);

/* A queue's ring, or a region's memory.  All zeros is an unclaimed buffer. */
typedef struct CxBuffer {
    /* Filled in by the caller of cx_buffer_claim() */
    const char *what;    /* such as "CQ ring" */
    uint64_t mtt_offset; /* in bytes, into the MTT table */
    unsigned page_shift; /* a plain log2: a queue context's value plus 12 */
    uint64_t first_byte; /* the buffer's offset in its first page */
    uint64_t bytes;

    uint64_t page_count;
    uint8_t *entries; /* the MTT entries, as they were when claimed */
} CxBuffer;

/* Checks the MTT entries (C26, C28, C40) and holds their ICM (C22). */
CxStatus cx_buffer_claim(CxCard *card, CxBuffer *buffer);
/* Checks that they are unchanged (C24) and mapped (C12), and lets them go. */
void cx_buffer_release(CxCard *card, CxBuffer *buffer);

/* cx_dma_touch() at both ends. */
bool cx_buffer_touch(CxCard *card, const CxBuffer *buffer);

/* False if the range is outside the buffer, or the transfer failed. */
bool cx_buffer_read(CxCard *card, const CxBuffer *buffer, uint64_t offset,
                    void *data, size_t bytes);
bool cx_buffer_write(CxCard *card, const CxBuffer *buffer, uint64_t offset,
                     const void *data, size_t bytes);

#endif
