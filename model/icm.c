/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ICM: its size, the pages behind it, and where the tables lie in it. */
#include "icm.h"
#include "pages.h"
#include "port.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    ICM_PAGES_PER_AUX_PAGE = 507, /* 504 to 510 in real cards' logs */
    PLANNED_EQS = 128,            /* the most that mlx4 leaves room for (T1) */
    MOST_ENTRY_BYTES = 64,        /* in a table that the host writes */
};

typedef struct CxIcm {
    uint64_t bytes, aux_pages;
    CxIcmPlace places[CX_ICM_TABLES];
    uint8_t firmware_entry[MOST_ENTRY_BYTES]; /* in each reserved one */
    char abandoned[64]; /* what CLOSE_HCA found alive, if anything */
} CxIcm;

/* The pages from first up to but not including end. */
typedef struct Span {
    uint64_t first, end;
} Span;

static const char *const table_names[CX_ICM_TABLES] = {
    "cMPT", "QPC", "AUXC", "ALTC", "RDMARC", "SRQC",
    "CQC",  "EQC", "dMPT", "MTT",  "MCG",
};

static uint64_t address_of(const CxIcmPlace *place, uint64_t index)
{
    return place->base + index * place->entry_bytes;
}

static uint64_t bytes_of(const CxIcmPlace *place)
{
    return place->entries * place->entry_bytes;
}

static Span span_of(const CxIcmPlace *place, uint64_t first, uint64_t count)
{
    if (!count || !place->entries) {
        return (Span){ 0, 0 };
    }
    return (Span){
        address_of(place, first) / CX_PAGE_BYTES,
        cx_div_round_up(address_of(place, first + count), CX_PAGE_BYTES),
    };
}

static CxPage *page_at(const CxCard *card, uint64_t number)
{
    return cx_pages_find(card, CX_ICM_AREA, number, number + 1);
}

uint64_t cx_icm_entries(const CxCard *card, CxIcmTable table)
{
    return card->icm->places[table].entries;
}

CxStatus cx_icm_check(CxCard *card, CxIcmTable table, uint64_t first,
                      uint64_t count, const char *rule)
{
    Span span = span_of(&card->icm->places[table], first, count);

    for (uint64_t number = span.first; number < span.end; number++) {
        if (!page_at(card, number)) {
            return cx_refuse(card, CX_ICM_ERROR, rule, "no ICM at 0x%" PRIx64
                             ", for %" PRIu64 " %s entries from 0x%" PRIx64,
                             number * CX_PAGE_BYTES, count, table_names[table],
                             first);
        }
    }
    return CX_OK;
}

CxStatus cx_icm_hold(CxCard *card, CxIcmTable table, uint64_t first,
                     uint64_t count, const char *rule)
{
    Span span = span_of(&card->icm->places[table], first, count);
    CxStatus status = cx_icm_check(card, table, first, count, rule);

    for (uint64_t n = span.first; !status && n < span.end; n++) {
        page_at(card, n)->holds++;
    }
    return status;
}

void cx_icm_drop(CxCard *card, CxIcmTable table, uint64_t first, uint64_t count)
{
    Span span = span_of(&card->icm->places[table], first, count);

    for (uint64_t number = span.first; number < span.end; number++) {
        page_at(card, number)->holds--;
    }
}

void cx_icm_drop_all(CxCard *card)
{
    CX_FOR_EACH_PAGE(page, card, CX_ICM_AREA, 0, UINT64_MAX) {
        page->holds = 0;
    }
}

void cx_icm_verify(CxCard *card, CxIcmTable table, uint64_t index)
{
    const CxIcmPlace *place = &card->icm->places[table];
    uint64_t address = address_of(place, index);

    if (place->entries && card->phase == CX_PHASE_OPEN) {
        cx_page_verify(card, CX_ICM_AREA,
                       page_at(card, address / CX_PAGE_BYTES),
                       address % CX_PAGE_BYTES, place->entry_bytes);
    }
}

/* Reads to @to, or else writes from @from. */
static bool transfer(CxCard *card, CxIcmTable table, uint64_t first,
                     uint64_t count, uint8_t *to, const uint8_t *from)
{
    const CxIcmPlace *place = &card->icm->places[table];
    uint64_t bytes = count * place->entry_bytes;
    const char *name = table_names[table];

    for (uint64_t done = 0, step; done < bytes; done += step) {
        uint64_t address = address_of(place, first) + done;
        uint64_t offset = address % CX_PAGE_BYTES;
        uint64_t bus = page_at(card, address / CX_PAGE_BYTES)->bus_address;

        step = cx_min(bytes - done, CX_PAGE_BYTES - offset);
        if (to ? !cx_dma_read(card, bus + offset, to + done, step, name)
               : !cx_dma_write(card, bus + offset, from + done, step, name)) {
            return false;
        }
    }
    return true;
}

bool cx_icm_read(CxCard *card, CxIcmTable table, uint64_t first, uint64_t count,
                 void *data)
{
    return transfer(card, table, first, count, data, NULL);
}

bool cx_icm_write(CxCard *card, CxIcmTable table, uint64_t first,
                  uint64_t count, const void *data)
{
    return transfer(card, table, first, count, NULL, data);
}

uint32_t cx_icm_serial(const CxCard *card, CxIcmTable table, uint64_t index)
{
    const CxPage *page =
        page_at(card, span_of(&card->icm->places[table], index, 1).first);

    return page ? page->serial : 0;
}

static bool overlap(const CxIcmPlace *a, const CxIcmPlace *b)
{
    return a->entries && b->entries && a->base < b->base + bytes_of(b) &&
           b->base < a->base + bytes_of(a);
}

/* What is wrong with a table's place, or NULL. */
static const char *misplaced(const CxIcm *icm, CxIcmTable table)
{
    const CxIcmPlace *place = &icm->places[table];

    if (!place->entries) {
        return NULL;
    }
    if (place->base % bytes_of(place)) {
        return "is not aligned to its size";
    }
    if (place->base > icm->bytes ||
        bytes_of(place) > icm->bytes - place->base) {
        return "ends past the size of ICM";
    }
    for (CxIcmTable other = 0; other < CX_ICM_TABLES; other++) {
        if (other != table && overlap(place, &icm->places[other])) {
            return "overlaps another";
        }
    }
    return NULL;
}

static void stretch_mtt_table(CxIcm *icm)
{
    CxIcmPlace *mtt = &icm->places[CX_ICM_MTT];
    uint64_t alignment = mtt->base & -mtt->base;
    uint64_t end = cx_min(icm->bytes, mtt->base + alignment);

    for (CxIcmTable other = 0; other < CX_ICM_TABLES; other++) {
        if (icm->places[other].entries && icm->places[other].base > mtt->base) {
            end = cx_min(end, icm->places[other].base);
        }
    }
    mtt->entries = (end - mtt->base) / mtt->entry_bytes;
}

static void count_small_tables(CxCard *card)
{
    for (CxIcmTable table = 0; table < CX_ICM_TABLES; table++) {
        const CxIcmPlace *place = &card->icm->places[table];

        if (!place->entries || place->base % CX_PAGE_BYTES) {
            cx_tolerated(card, "T3");
        }
    }
}

CxStatus cx_icm_set_layout(CxCard *card, const CxIcmPlace *places)
{
    CxIcm *icm = card->icm;
    CxIcmPlace *eqc = &icm->places[CX_ICM_EQC];

    if (places[CX_ICM_CMPT].base ||
        bytes_of(&places[CX_ICM_CMPT]) > icm->bytes) {
        return cx_refuse(card, CX_BAD_PARAM, "C20",
                         "the cMPT takes the first 4 GiB of ICM");
    }
    memcpy(icm->places, places, sizeof(icm->places));
    if (card->hca.system_eqs) {
        eqc->entries = cx_min(CX_BIT(card->caps.log_max[CX_EQ]), PLANNED_EQS);
    }
    for (CxIcmTable table = CX_ICM_TABLES; table-- > 0;) {
        const char *fault = misplaced(icm, table);

        if (fault) {
            return cx_refuse(card, CX_BAD_PARAM, "C19", "the %s table at 0x%"
                             PRIx64 " %s", table_names[table],
                             places[table].base, fault);
        }
    }
    eqc->entries = places[CX_ICM_EQC].entries;
    if (misplaced(icm, CX_ICM_EQC)) {
        cx_tolerated(card, "T1");
    }
    stretch_mtt_table(icm);
    count_small_tables(card);
    return CX_OK;
}

static bool host_writable(const CxIcm *icm, const CxPage *page)
{
    CxIcmPlace place = { page->number * CX_PAGE_BYTES, 1, CX_PAGE_BYTES };

    return overlap(&place, &icm->places[CX_ICM_MTT]) ||
           overlap(&place, &icm->places[CX_ICM_DMPT]);
}

/* Which pages are opaque is known only once INIT_HCA has placed the tables. */
static bool make_opaque(CxCard *card, uint64_t first, uint64_t end)
{
    CX_FOR_EACH_PAGE(page, card, CX_ICM_AREA, first, end) {
        page->opaque = false;
        if (!host_writable(card->icm, page) &&
            !cx_page_make_opaque(card, CX_ICM_AREA, page)) {
            return false;
        }
    }
    return true;
}

/* The host shares these two tables with the firmware, which has their start. */
static const CxIcmTable shared_tables[] = { CX_ICM_MTT, CX_ICM_DMPT };

static uint32_t reserved_entries(const CxCard *card, CxIcmTable table)
{
    return table == CX_ICM_MTT ? card->caps.reserved_mtts
                               : card->caps.reserved[CX_MPT];
}

static void fill_reserved(CxCard *card, CxIcmTable table)
{
    for (uint32_t i = 0; i < reserved_entries(card, table); i++) {
        if (!cx_icm_write(card, table, i, 1, card->icm->firmware_entry)) {
            return;
        }
    }
}

static void verify_reserved(CxCard *card, CxIcmTable table)
{
    uint8_t found[MOST_ENTRY_BYTES];

    for (uint32_t i = 0; i < reserved_entries(card, table); i++) {
        if (!cx_icm_read(card, table, i, 1, found)) {
            return;
        }
        if (memcmp(found, card->icm->firmware_entry,
                   card->icm->places[table].entry_bytes) != 0) {
            cx_violation(card, "C23", "the host wrote to reserved %s entry %u",
                         table_names[table], i);
            return;
        }
    }
}

static CxStatus set_icm_size(CxCard *card, CxCmd *cmd)
{
    CxStatus status = cx_query_check_caps_known(card);

    if (status) {
        return status;
    }
    if (!cmd->in_param || cmd->in_param > card->caps.max_icm_bytes) {
        return cx_refuse(card, CX_BAD_PARAM, "C19",
                         "0x%" PRIx64 " bytes of ICM", cmd->in_param);
    }
    card->icm->bytes = cmd->in_param;
    card->icm->aux_pages = cx_div_round_up(
        cmd->in_param, (uint64_t)CX_PAGE_BYTES * ICM_PAGES_PER_AUX_PAGE);
    cmd->out_param = card->icm->aux_pages;
    return CX_OK;
}

static CxStatus map_icm_aux(CxCard *card, CxCmd *cmd)
{
    CxStatus status;

    if (!card->icm->bytes) {
        return cx_refuse(card, CX_BAD_SYSTEM_STATE, "C13",
                         "needs SET_ICM_SIZE first");
    }
    status = cx_pages_map_opaque(card, CX_AUX_AREA, cmd);
    if (!status) {
        card->phase = CX_PHASE_ICM;
    }
    if (!status && cx_pages_count(card, CX_AUX_AREA) > card->icm->aux_pages) {
        cx_tolerated(card, "T8");
    }
    return status;
}

static CxStatus unmap_icm_aux(CxCard *card, CxCmd *cmd)
{
    const CxPage *left = cx_pages_find(card, CX_ICM_AREA, 0, UINT64_MAX);

    (void)cmd;
    if (left) {
        return cx_refuse(card, CX_BAD_SYSTEM_STATE, "C16", "ICM is still "
                         "mapped at 0x%" PRIx64, left->number * CX_PAGE_BYTES);
    }
    cx_pages_remove(card, CX_AUX_AREA, 0, UINT64_MAX);
    card->icm->bytes = 0;
    card->phase = CX_PHASE_FW_RUNNING;
    return CX_OK;
}

/* Before INIT_HCA, mlx4 maps past the end and over other tables (T1). */
static CxStatus check_block(CxCard *card, const CxMapBlock *block)
{
    uint64_t end = block->first + block->count;
    bool outside = end > cx_div_round_up(card->icm->bytes, CX_PAGE_BYTES);

    if (!outside && !cx_pages_find(card, CX_ICM_AREA, block->first, end)) {
        return CX_OK;
    }
    if (card->phase != CX_PHASE_OPEN) {
        cx_tolerated(card, "T1");
        return CX_OK;
    }
    return cx_refuse(card, CX_BAD_PARAM, "C18", "ICM at 0x%" PRIx64 " is %s",
                     block->first * CX_PAGE_BYTES,
                     outside ? "past the end" : "mapped already");
}

static CxStatus map_icm(CxCard *card, CxCmd *cmd)
{
    uint64_t aux_pages = cx_pages_count(card, CX_AUX_AREA);
    bool reachable = card->phase == CX_PHASE_OPEN;
    CxMapBlock blocks[CX_MAX_MAP_BLOCKS] = { 0 };
    CxStatus status;

    if (aux_pages < card->icm->aux_pages) {
        return cx_refuse(card, CX_ICM_ERROR, "C13", "%" PRIu64 " auxiliary "
                         "pages are mapped, of %" PRIu64, aux_pages,
                         card->icm->aux_pages);
    }
    status = cx_pages_parse(card, CX_ICM_AREA, cmd, blocks);
    for (size_t i = 0; !status && i < cmd->in_mod; i++) {
        status = check_block(card, &blocks[i]);
    }
    for (size_t i = 0; !status && i < cmd->in_mod; i++) {
        uint64_t first = blocks[i].first, end = first + blocks[i].count;

        if (cx_pages_remove(card, CX_ICM_AREA, first, end) &&
            card->phase == CX_PHASE_OPEN) {
            cx_violation(card, "C18", "two blocks overlap");
        }
        cx_pages_add(card, CX_ICM_AREA, &blocks[i]);
        reachable = reachable && make_opaque(card, first, end);
    }
    return status;
}

static CxStatus check_not_held(CxCard *card, Span span)
{
    if (span.first == 0 &&
        !cx_pages_find(card, CX_ICM_AREA, span.end, UINT64_MAX) &&
        card->phase == CX_PHASE_OPEN) {
        /* All of ICM at once, in place of CLOSE_HCA. */
        cx_tolerated(card, "T8");
        cx_icm_close(card);
    }
    CX_FOR_EACH_PAGE(page, card, CX_ICM_AREA, span.first, span.end) {
        if (page->holds) {
            return cx_refuse(card, CX_ICM_ERROR, "C22", "ICM at 0x%" PRIx64
                             " is in use", page->number * CX_PAGE_BYTES);
        }
    }
    return CX_OK;
}

static CxStatus unmap_icm(CxCard *card, CxCmd *cmd)
{
    uint64_t first = cmd->in_param / CX_PAGE_BYTES;
    Span span = { first, first + cmd->in_mod };
    CxStatus status;

    if (cmd->in_param % CX_PAGE_BYTES) {
        return cx_refuse(card, CX_BAD_PARAM, "C18", "ICM address 0x%" PRIx64,
                         cmd->in_param);
    }
    status = check_not_held(card, span);
    if (status) {
        return status;
    }
    if (card->icm->abandoned[0]) {
        cx_violation(card, "C16", "the card was closed with %s alive",
                     card->icm->abandoned);
        card->icm->abandoned[0] = '\0';
    }
    if (cx_pages_remove(card, CX_ICM_AREA, span.first, span.end) <
        cmd->in_mod) {
        cx_tolerated(card, "T2");
    }
    return CX_OK;
}

/*
 * Closing over live objects is a way to stop DMA before a reset (C17).  It is
 * a leak only if an orderly teardown follows, so UNMAP_ICM reports it.
 */
void cx_icm_close(CxCard *card)
{
    const CxPort *port;

    for (unsigned number = 1; (port = cx_port_get(card, number)); number++) {
        if (cx_port_is_open(port)) {
            snprintf(card->icm->abandoned, sizeof(card->icm->abandoned),
                     "port %u", number);
        }
    }
    for (CxKind kind = CX_KINDS; kind-- > 0;) {
        uint32_t number = 0;

        if (cx_object_next(card, kind, &number)) {
            snprintf(card->icm->abandoned, sizeof(card->icm->abandoned),
                     "%s 0x%x", cx_kind_name(kind), number);
        }
    }
    for (size_t i = 0; i < CX_ARRAY_SIZE(shared_tables); i++) {
        verify_reserved(card, shared_tables[i]);
    }
    cx_card_stop(card);
}

static void icm_create(CxCard *card)
{
    card->icm = cx_alloc(sizeof(*card->icm));
}

static void icm_start(CxCard *card)
{
    make_opaque(card, 0, UINT64_MAX);
    cx_junk(card, card->icm->firmware_entry, MOST_ENTRY_BYTES);
    for (size_t i = 0; i < CX_ARRAY_SIZE(shared_tables); i++) {
        fill_reserved(card, shared_tables[i]);
    }
}

static void icm_reset(CxCard *card)
{
    memset(card->icm, 0, sizeof(*card->icm));
}

static void icm_destroy(CxCard *card)
{
    free(card->icm);
}

static const CxCommand commands[] = {
    { 0xffd, "SET_ICM_SIZE", set_icm_size, .phases = CX_PHASE_FW_RUNNING },
    { 0xffc, "MAP_ICM_AUX", map_icm_aux, CX_PHASE_FW_RUNNING | CX_PHASE_ICM,
      .in_bytes = CX_MAILBOX_BYTES },
    { 0xffb, "UNMAP_ICM_AUX", unmap_icm_aux,
      .phases = CX_PHASE_FW_RUNNING | CX_PHASE_ICM },
    { 0xffa, "MAP_ICM", map_icm, CX_PHASE_ICM | CX_PHASE_OPEN,
      .in_bytes = CX_MAILBOX_BYTES },
    { 0xff9, "UNMAP_ICM", unmap_icm, .phases = CX_PHASE_ICM | CX_PHASE_OPEN },
    { 0 },
};

const CxComponent cx_icm_component = {
    .create = icm_create,
    .start = icm_start,
    .stop = cx_icm_drop_all,
    .reset = icm_reset,
    .destroy = icm_destroy,
    .commands = commands,
};
