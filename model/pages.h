/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Host pages that the driver has lent to the card. */
#ifndef CX_PAGES_H
#define CX_PAGES_H

#include "core.h"

typedef enum CxArea { CX_FW_AREA, CX_AUX_AREA, CX_ICM_AREA, CX_AREAS } CxArea;

typedef struct CxPage {
    uint64_t number; /* in its area: for ICM, the address over 4 KiB */
    uint64_t bus_address;
    uint32_t holds;  /* by objects that the card owns */
    uint32_t serial; /* tells one mapping of a number from the next; never 0 */
    bool opaque;     /* it holds the pattern */
    bool alias;      /* its host page was already lent */
} CxPage;

/* What a map command's pages cover, in the area's page numbers. */
typedef struct CxMapBlock {
    uint64_t first, count, bus_address;
} CxMapBlock;

enum { CX_MAX_MAP_BLOCKS = 256 };

/* Checks a map command's mailbox (C18), and decodes its in_mod blocks. */
CxStatus cx_pages_parse(CxCard *card, CxArea area, const CxCmd *cmd,
                        CxMapBlock *blocks);
/* The block's numbers must be vacant. */
void cx_pages_add(CxCard *card, CxArea area, const CxMapBlock *block);
/* Parses and adds, for the two areas that are opaque throughout. */
CxStatus cx_pages_map_opaque(CxCard *card, CxArea area, const CxCmd *cmd);
/* Checks the pages' pattern, and gives them back.  Returns how many. */
uint64_t cx_pages_remove(CxCard *card, CxArea area, uint64_t first,
                         uint64_t end);

uint64_t cx_pages_count(const CxCard *card, CxArea area);
/* The lowest page from @first up to but not including @end, or NULL. */
CxPage *cx_pages_find(const CxCard *card, CxArea area, uint64_t first,
                      uint64_t end);

#define CX_FOR_EACH_PAGE(page, card, area, first, end)                         \
    for (CxPage *page = cx_pages_find(card, area, first, end); page;           \
         page = cx_pages_find(card, area, (page)->number + 1, end))

/* Opaque memory holds a pattern, which the host must leave alone (C23). */
bool cx_page_make_opaque(CxCard *card, CxArea area, CxPage *page);
bool cx_page_verify(CxCard *card, CxArea area, CxPage *page, size_t offset,
                    size_t bytes);

#endif
