/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The firmware area, the auxiliary area and ICM, page by page.  The model keeps
 * its state in its own memory, so what silicon would keep in these pages is a
 * pattern here: enough to notice a page that is freed, unmapped or reused.
 */
#include "pages.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_BYTES = 16,
    BLOCK_ICM_ADDRESS = CX_BE64(0x00),
    BLOCK_BUS_PAGE = CX_FIELD(0x08, 63, 12),
    BLOCK_LOG_PAGES = CX_FIELD(0x0c, 11, 0),

    LOG_MAX_PAGES = 19, /* in an area; bounds the model's own memory */
};

typedef struct CxPages {
    void *by_number[CX_AREAS]; /* tsearch() trees */
    void *by_bus_address;
    uint32_t serial;
    uint8_t pattern[CX_PAGE_BYTES];
} CxPages;

typedef struct Range {
    uint64_t first, end;
} Range;

static const char *const area_names[CX_AREAS] = {
    "the firmware area", "the auxiliary area", "ICM",
};

static int order(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_numbers(const void *a, const void *b)
{
    return order(((const CxPage *)a)->number, ((const CxPage *)b)->number);
}

static int compare_bus_addresses(const void *a, const void *b)
{
    return order(((const CxPage *)a)->bus_address,
                 ((const CxPage *)b)->bus_address);
}

static int compare_range(const void *key, const void *page)
{
    const Range *range = key;
    uint64_t number = ((const CxPage *)page)->number;

    return (range->first > number) - (range->end <= number);
}

static CxPage *any_page(void *const *tree, uint64_t first, uint64_t end)
{
    Range range = { first, end };
    void *node = first < end ? tfind(&range, tree, compare_range) : NULL;

    return node ? *(CxPage **)node : NULL;
}

CxPage *cx_pages_find(const CxCard *card, CxArea area, uint64_t first,
                      uint64_t end)
{
    void *const *tree = &card->pages->by_number[area];
    CxPage *lowest = any_page(tree, first, cx_min(end, first + 1));

    if (lowest) {
        return lowest;
    }
    for (CxPage *page; (page = any_page(tree, first, end));) {
        lowest = page;
        end = page->number;
    }
    return lowest;
}

static uint64_t *area_bytes(CxCounters *counters, CxArea area)
{
    uint64_t *const bytes[CX_AREAS] = {
        &counters->fw_area_bytes, &counters->icm_aux_bytes,
        &counters->icm_bytes,
    };

    return bytes[area];
}

uint64_t cx_pages_count(const CxCard *card, CxArea area)
{
    CxCounters counters = card->counters;

    return *area_bytes(&counters, area) / CX_PAGE_BYTES;
}

static CxStatus parse_block(CxCard *card, CxArea area, const uint8_t *entry,
                            CxMapBlock *block)
{
    uint64_t icm_address = cx_get64(entry, BLOCK_ICM_ADDRESS);
    uint64_t bus_page = cx_get64(entry, BLOCK_BUS_PAGE);
    unsigned log_pages = cx_get(entry, BLOCK_LOG_PAGES);

    if (log_pages > LOG_MAX_PAGES || bus_page % CX_BIT(log_pages)) {
        return cx_refuse(card, CX_BAD_PARAM, "C18", "a block of 2^%u pages at "
                         "0x%" PRIx64, log_pages, bus_page << CX_PAGE_SHIFT);
    }
    if (area == CX_ICM_AREA && (icm_address % CX_PAGE_BYTES ||
                                icm_address >= card->caps.max_icm_bytes)) {
        return cx_refuse(card, CX_BAD_PARAM, "C18", "ICM address 0x%" PRIx64,
                         icm_address);
    }
    *block = (CxMapBlock){ icm_address >> CX_PAGE_SHIFT, CX_BIT(log_pages),
                           bus_page << CX_PAGE_SHIFT };
    return CX_OK;
}

CxStatus cx_pages_parse(CxCard *card, CxArea area, const CxCmd *cmd,
                        CxMapBlock *blocks)
{
    uint64_t total = cx_pages_count(card, area);

    if (cmd->in_mod == 0 || cmd->in_mod > CX_MAX_MAP_BLOCKS) {
        return cx_refuse(card, CX_BAD_PARAM, "C18", "a command maps 1 to %d "
                         "blocks", CX_MAX_MAP_BLOCKS);
    }
    for (size_t i = 0; i < cmd->in_mod; i++) {
        CxStatus status =
            parse_block(card, area, cmd->in + i * BLOCK_BYTES, &blocks[i]);

        if (status) {
            return status;
        }
        if (area != CX_ICM_AREA) {
            blocks[i].first = total;
        }
        total += blocks[i].count;
    }
    if (total > CX_BIT(LOG_MAX_PAGES)) {
        cx_log(card, "the model holds at most 2 GiB of %s", area_names[area]);
        return CX_OVER_LIMIT;
    }
    return CX_OK;
}

static CxPage *insert(CxPage *page, void **tree,
                      int (*compare)(const void *, const void *))
{
    void *node = tsearch(page, tree, compare);

    if (!node) {
        abort();
    }
    return *(CxPage **)node;
}

void cx_pages_add(CxCard *card, CxArea area, const CxMapBlock *block)
{
    CxPages *pages = card->pages;
    bool reported = false;

    pages->serial = pages->serial % UINT32_MAX + 1;
    for (uint64_t i = 0; i < block->count; i++) {
        CxPage *page = cx_alloc(sizeof(*page));

        page->number = block->first + i;
        page->bus_address = block->bus_address + i * CX_PAGE_BYTES;
        page->serial = pages->serial;
        insert(page, &pages->by_number[area], compare_numbers);
        page->alias =
            insert(page, &pages->by_bus_address, compare_bus_addresses) != page;
        if (page->alias && !reported) {
            cx_violation(card, "C18", "host page 0x%" PRIx64 " is mapped twice",
                         page->bus_address);
            reported = true;
        }
    }
    *area_bytes(&card->counters, area) += block->count * CX_PAGE_BYTES;
}

bool cx_page_make_opaque(CxCard *card, CxArea area, CxPage *page)
{
    page->opaque = cx_dma_write(card, page->bus_address, card->pages->pattern,
                                CX_PAGE_BYTES, area_names[area]);
    return page->opaque;
}

bool cx_page_verify(CxCard *card, CxArea area, CxPage *page, size_t offset,
                    size_t bytes)
{
    uint8_t found[CX_PAGE_BYTES];

    if (!cx_dma_read(card, page->bus_address + offset, found, bytes,
                     area_names[area])) {
        return false;
    }
    if (page->opaque &&
        memcmp(found, card->pages->pattern + offset, bytes) != 0) {
        cx_violation(card, "C23", "the host wrote to page 0x%" PRIx64 " of %s",
                     page->number, area_names[area]);
        page->opaque = false;
        return false;
    }
    return true;
}

CxStatus cx_pages_map_opaque(CxCard *card, CxArea area, const CxCmd *cmd)
{
    uint64_t first = cx_pages_count(card, area);
    CxMapBlock blocks[CX_MAX_MAP_BLOCKS] = { 0 };
    CxStatus status = cx_pages_parse(card, area, cmd, blocks);

    if (status) {
        return status;
    }
    for (size_t i = 0; i < cmd->in_mod; i++) {
        cx_pages_add(card, area, &blocks[i]);
    }
    CX_FOR_EACH_PAGE(page, card, area, first, UINT64_MAX) {
        if (!cx_page_make_opaque(card, area, page)) {
            break;
        }
    }
    return CX_OK;
}

static uint64_t remove_pages(CxCard *card, CxArea area, Range range,
                             bool verify)
{
    CxPages *pages = card->pages;
    uint64_t count = 0;
    CxPage *page;

    while ((page = any_page(&pages->by_number[area], range.first, range.end))) {
        /* One report is enough for one command. */
        verify = verify && cx_page_verify(card, area, page, 0, CX_PAGE_BYTES);
        if (!page->alias) {
            tdelete(page, &pages->by_bus_address, compare_bus_addresses);
        }
        tdelete(page, &pages->by_number[area], compare_numbers);
        free(page);
        count++;
    }
    *area_bytes(&card->counters, area) -= count * CX_PAGE_BYTES;
    return count;
}

uint64_t cx_pages_remove(CxCard *card, CxArea area, uint64_t first,
                         uint64_t end)
{
    return remove_pages(card, area, (Range){ first, end }, true);
}

static bool pages_touch(CxCard *card)
{
    for (CxArea area = 0; area < CX_AREAS; area++) {
        CX_FOR_EACH_PAGE(page, card, area, 0, UINT64_MAX) {
            if (!cx_dma_touch(card, page->bus_address, area_names[area])) {
                return false;
            }
        }
    }
    return true;
}

static void pages_create(CxCard *card)
{
    card->pages = cx_alloc(sizeof(*card->pages));
}

static void pages_reset(CxCard *card)
{
    for (CxArea area = 0; area < CX_AREAS; area++) {
        remove_pages(card, area, (Range){ 0, UINT64_MAX }, false);
    }
    cx_junk(card, card->pages->pattern, CX_PAGE_BYTES);
}

static void pages_destroy(CxCard *card)
{
    pages_reset(card);
    free(card->pages);
}

const CxComponent cx_pages_component = {
    .create = pages_create,
    .reset = pages_reset,
    .destroy = pages_destroy,
    .touch = pages_touch,
};
