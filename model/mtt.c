/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * DMA, and buffers behind MTT entries.  Like silicon's cache, a buffer keeps
 * the entries that it saw at handover.
 */
#include "icm.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MTT_PRESENT = 1,
    MTT_FLAG_BITS = 7,

    WRITE_MTT_OFFSET = CX_BE64(0x00),
    WRITE_MTT_ENTRIES_AT = 0x10,
    WRITE_MTT_MAX_ENTRIES =
        (CX_MAILBOX_BYTES - WRITE_MTT_ENTRIES_AT) / CX_MTT_BYTES,

    /* Bounds the model's own memory, at 8 bytes each. */
    MAX_ENTRIES_IN_USE = 1 << 25,

    /* Enough for every page of a buffer of up to 256 KiB. */
    TOUCHES_AT_RECLAIM = 66,
};

static bool dma_succeeded(CxCard *card, CxDmaResult result, const char *access,
                          uint64_t addr, const char *what)
{
    cx_budget_work(1);
    if (result == CX_DMA_NOT_MASTER) {
        cx_violation(card, "C1", "%s of %s with bus mastering off", access,
                     what);
    } else if (result) {
        cx_violation(card, "C12", "%s of %s at 0x%" PRIx64 " failed: the card "
                     "still owns that memory", access, what, addr);
    }
    return result == CX_DMA_OK;
}

bool cx_dma_read(CxCard *card, uint64_t addr, void *data, size_t bytes,
                 const char *what)
{
    CxDmaResult result = cx_bus_read(card, addr, data, bytes);

    card->counters.dma_reads++;
    if (result) {
        memset(data, 0xff, bytes);
    }
    return dma_succeeded(card, result, "read", addr, what);
}

bool cx_dma_write(CxCard *card, uint64_t addr, const void *data, size_t bytes,
                  const char *what)
{
    CxDmaResult result = cx_bus_write(card, addr, data, bytes);

    card->counters.dma_writes++;
    return dma_succeeded(card, result, "write", addr, what);
}

bool cx_dma_touch(CxCard *card, uint64_t addr, const char *what)
{
    uint8_t byte;
    CxDmaResult result = cx_bus_read(card, addr, &byte, 1);

    card->counters.dma_reads++;
    return result == CX_DMA_NOT_MASTER ||
           dma_succeeded(card, result, "read", addr, what);
}

static CxStatus check_range(CxCard *card, uint64_t offset, uint64_t entries,
                            const char *what)
{
    uint64_t size = cx_icm_entries(card, CX_ICM_MTT);
    uint64_t first = offset / CX_MTT_BYTES;

    if (offset % CX_MTT_BYTES) {
        return cx_refuse(card, CX_BAD_PARAM, "C28", "%s has MTT offset 0x%"
                         PRIx64, what, offset);
    }
    if (first < card->caps.reserved_mtts) {
        return cx_refuse(card, CX_BAD_RESOURCE, "C26", "%s uses reserved MTT "
                         "entry %" PRIu64, what, first);
    }
    if (first > size || entries > size - first) {
        return cx_refuse(card, CX_BAD_INDEX, "C26", "%s needs %" PRIu64 " MTT "
                         "entries from 0x%" PRIx64 ", past the table's end",
                         what, entries, first);
    }
    return CX_OK;
}

CxStatus cx_mtt_hold(CxCard *card, uint64_t offset, uint64_t entries,
                     const char *what)
{
    CxStatus status =
        entries ? check_range(card, offset, entries, what) : CX_OK;

    if (status) {
        return status;
    }
    status = cx_icm_hold(card, CX_ICM_MTT, offset / CX_MTT_BYTES, entries,
                         "C22");
    if (status) {
        return status;
    }
    card->counters.mtt_entries += entries;
    if (card->counters.mtt_entries > MAX_ENTRIES_IN_USE) {
        cx_mtt_drop(card, offset, entries);
        cx_log(card, "the model holds at most %d MTT entries at once",
               MAX_ENTRIES_IN_USE);
        return CX_OVER_LIMIT;
    }
    return CX_OK;
}

void cx_mtt_drop(CxCard *card, uint64_t offset, uint64_t entries)
{
    cx_icm_drop(card, CX_ICM_MTT, offset / CX_MTT_BYTES, entries);
    card->counters.mtt_entries -= entries;
}

static uint64_t entry_at(const CxBuffer *buffer, uint64_t page)
{
    return cx_load_be(buffer->entries + page * CX_MTT_BYTES, CX_MTT_BYTES);
}

static uint64_t page_address(const CxBuffer *buffer, uint64_t page)
{
    return entry_at(buffer, page) & ~(uint64_t)MTT_FLAG_BITS;
}

static uint64_t bus_address(const CxBuffer *buffer, uint64_t offset)
{
    uint64_t at = buffer->first_byte + offset;

    return page_address(buffer, at >> buffer->page_shift) +
           at % CX_BIT(buffer->page_shift);
}

/* Evenly, from the first byte to the last. */
static bool touch(CxCard *card, const CxBuffer *buffer, uint64_t most)
{
    uint64_t gaps = cx_min(most - 1, buffer->bytes / CX_PAGE_BYTES + 1);
    bool reached = true;

    for (uint64_t i = 0; reached && buffer->page_count && i <= gaps; i++) {
        reached = cx_dma_touch(
            card, bus_address(buffer, (buffer->bytes - 1) * i / gaps),
            buffer->what);
    }
    return reached;
}

bool cx_buffer_touch(CxCard *card, const CxBuffer *buffer)
{
    return touch(card, buffer, 2);
}

uint64_t cx_buffer_pages(const CxBuffer *buffer)
{
    uint64_t page_bytes = CX_BIT(buffer->page_shift);

    if (!buffer->bytes) {
        return 0;
    }
    /* In two parts, since the sum can overflow. */
    return buffer->bytes / page_bytes +
           cx_div_round_up(buffer->first_byte + buffer->bytes % page_bytes,
                           page_bytes);
}

uint64_t cx_buffer_first_bad_entry(const CxBuffer *buffer)
{
    uint64_t page = 0;

    while (page < buffer->page_count &&
           entry_at(buffer, page) % CX_BIT(buffer->page_shift) == MTT_PRESENT) {
        page++;
    }
    return page;
}

static void let_go(CxCard *card, CxBuffer *buffer)
{
    cx_mtt_drop(card, buffer->mtt_offset, buffer->page_count);
    free(buffer->entries);
    *buffer = (CxBuffer){ 0 };
}

static CxStatus fetch_entries(CxCard *card, CxBuffer *buffer)
{
    uint64_t bad;

    if (!cx_icm_read(card, CX_ICM_MTT, buffer->mtt_offset / CX_MTT_BYTES,
                     buffer->page_count, buffer->entries)) {
        return CX_INTERNAL_ERROR;
    }
    bad = cx_buffer_first_bad_entry(buffer);
    if (bad < buffer->page_count) {
        return cx_refuse(card, CX_BAD_PARAM, "C40", "MTT entry %" PRIu64 " of "
                         "%s is 0x%" PRIx64 ", not a present 2^%u-byte page",
                         bad, buffer->what, entry_at(buffer, bad),
                         buffer->page_shift);
    }
    return CX_OK;
}

CxStatus cx_buffer_claim(CxCard *card, CxBuffer *buffer)
{
    uint64_t pages;
    CxStatus status;

    if (buffer->page_shift < card->caps.min_page_shift ||
        buffer->page_shift > CX_MAX_PAGE_SHIFT) {
        return cx_refuse(card, CX_BAD_PARAM, "C40",
                         "%s has pages of 2^%u bytes",
                         buffer->what, buffer->page_shift);
    }
    pages = cx_buffer_pages(buffer);
    status = cx_mtt_hold(card, buffer->mtt_offset, pages, buffer->what);
    if (status) {
        return status;
    }
    buffer->page_count = pages;
    buffer->entries = cx_alloc(pages * CX_MTT_BYTES);
    status = fetch_entries(card, buffer);
    if (status) {
        let_go(card, buffer);
    }
    return status;
}

/* Until this moment the card could have used any of it. */
static void check_untouched(CxCard *card, const CxBuffer *buffer)
{
    size_t bytes = buffer->page_count * CX_MTT_BYTES;
    uint8_t *now = cx_alloc(bytes);

    if (cx_icm_read(card, CX_ICM_MTT, buffer->mtt_offset / CX_MTT_BYTES,
                    buffer->page_count, now) &&
        memcmp(now, buffer->entries, bytes) != 0) {
        cx_violation(card, "C24", "the MTT entries of %s changed while the "
                     "card owned it", buffer->what);
    }
    free(now);
    touch(card, buffer, TOUCHES_AT_RECLAIM);
}

void cx_buffer_release(CxCard *card, CxBuffer *buffer)
{
    if (!buffer->entries) {
        return;
    }
    if (card->phase == CX_PHASE_OPEN) {
        check_untouched(card, buffer);
    }
    let_go(card, buffer);
}

/* Reads to @to, or else writes from @from. */
static bool transfer(CxCard *card, const CxBuffer *buffer, uint64_t offset,
                     uint8_t *to, const uint8_t *from, size_t bytes)
{
    uint64_t page_bytes = CX_BIT(buffer->page_shift);

    if (!buffer->entries || offset > buffer->bytes ||
        bytes > buffer->bytes - offset) {
        return false;
    }
    for (uint64_t done = 0, step; done < bytes; done += step) {
        uint64_t in_page = (buffer->first_byte + offset + done) % page_bytes;
        uint64_t bus = bus_address(buffer, offset + done);

        step = cx_min(bytes - done, page_bytes - in_page);
        if (to ? !cx_dma_read(card, bus, to + done, step, buffer->what)
               : !cx_dma_write(card, bus, from + done, step, buffer->what)) {
            return false;
        }
    }
    return true;
}

bool cx_buffer_read(CxCard *card, const CxBuffer *buffer, uint64_t offset,
                    void *data, size_t bytes)
{
    return transfer(card, buffer, offset, data, NULL, bytes);
}

bool cx_buffer_write(CxCard *card, const CxBuffer *buffer, uint64_t offset,
                     const void *data, size_t bytes)
{
    return transfer(card, buffer, offset, NULL, data, bytes);
}

static CxStatus write_mtt(CxCard *card, CxCmd *cmd)
{
    uint64_t offset = cx_get64(cmd->in, WRITE_MTT_OFFSET);
    CxStatus status;

    if (cmd->in_mod > WRITE_MTT_MAX_ENTRIES) {
        return cx_refuse(card, CX_BAD_PARAM, "C9",
                         "more entries than a mailbox holds");
    }
    status = cx_mtt_hold(card, offset, cmd->in_mod, "the command");
    if (status) {
        return status;
    }
    if (!cx_icm_write(card, CX_ICM_MTT, offset / CX_MTT_BYTES, cmd->in_mod,
                      cmd->in + WRITE_MTT_ENTRIES_AT)) {
        status = CX_INTERNAL_ERROR;
    }
    cx_mtt_drop(card, offset, cmd->in_mod);
    return status;
}

const CxComponent cx_mtt_component = {
    .commands = (const CxCommand[]){
        { 0x11, "WRITE_MTT", write_mtt, CX_PHASE_OPEN,
          .in_bytes = CX_MAILBOX_BYTES },
        { 0 },
    },
};
