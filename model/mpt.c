/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Handing regions and windows to the card and back.  Their entries stand in ICM
 * in the real format, but the card works from its own copy, and looks at ICM
 * again only at SYNC_TPT.
 */
#include "mpt.h"
#include "icm.h"

#include <stdlib.h>
#include <string.h>

enum { NO_OUTPUT = 1 };

typedef struct CxMpts {
    /* Entries that software could revive in place: their ICM page's serial. */
    CxTable reclaimed;
} CxMpts;

static const CxField input_fields[] = {
    MPT_STATUS,         MPT_BUS_OPTIONS,    MPT_MAY_BIND,
    MPT_RIGHTS,         MPT_PHYSICAL,       MPT_REGION,
    MPT_TYPE_2,         MPT_KEY,            MPT_MAY_GRANT_REMOTE,
    MPT_MAY_INVALIDATE, MPT_PD,             MPT_MAY_FAST_REGISTER,
    MPT_START,          MPT_LENGTH,         MPT_PEER_MAY_INVALIDATE,
    MPT_REGION_KEY,     MPT_HAS_FIRST_BYTE, MPT_LENGTH_BIT_64,
    MPT_MTT_OFFSET,     MPT_MTT_ENTRIES,    MPT_PAGE_SHIFT,
    MPT_FIRST_BYTE,
};

void cx_mpt_store(CxCard *card, const CxMpt *mpt)
{
    if (card->phase == CX_PHASE_OPEN) {
        cx_icm_write(card, CX_ICM_DMPT, mpt->index, 1, mpt->entry);
    }
}

void cx_mpt_unbind(CxCard *card, CxMpt *window)
{
    CxMpt *region = window->region;

    if (region) {
        cx_put(region->entry, MPT_WINDOW_COUNT,
               cx_get(region->entry, MPT_WINDOW_COUNT) - 1);
        cx_mpt_store(card, region);
        cx_put(window->entry, MPT_REGION_KEY, 0);
        cx_put(window->entry, MPT_LENGTH, 0);
        window->region = NULL;
    }
}

static CxStatus check_window(CxCard *card, const uint8_t *entry)
{
    bool type_2 = cx_get(entry, MPT_TYPE_2);
    bool is_free = cx_get(entry, MPT_STATUS) == MPT_FREE;

    if (!card->hca.windows || (type_2 ? !card->caps.type_2_windows
                                      : !(card->caps.flags & CX_CAP_WINDOWS))) {
        return cx_refuse(card, CX_BAD_PARAM, "C41",
                         "type %d windows are not enabled", 1 + type_2);
    }
    if (is_free != type_2 || (type_2 && !cx_get(entry, MPT_MAY_INVALIDATE))) {
        return cx_refuse(card, CX_BAD_PARAM, "C41", "type 2 windows, and they "
                         "alone, start free and allow invalidation");
    }
    if (cx_get64(entry, MPT_LENGTH) || cx_get(entry, MPT_LENGTH_BIT_64)) {
        return cx_refuse(card, CX_BAD_PARAM, "C41",
                         "a new window has a length");
    }
    return CX_OK;
}

static CxStatus hold_fast_region(CxCard *card, CxMpt *mpt)
{
    uint32_t entries = cx_get(mpt->entry, MPT_MTT_ENTRIES);
    CxStatus status;

    if (!cx_get(mpt->entry, MPT_MAY_FAST_REGISTER) || !entries ||
        cx_get(mpt->entry, MPT_STATUS) != MPT_FREE ||
        cx_get(mpt->entry, MPT_PHYSICAL)) {
        return cx_refuse(card, CX_BAD_PARAM, "C40", "a region for fast "
                         "registration starts free, enabled, and with MTTs");
    }
    status = cx_mtt_hold(card, cx_get64(mpt->entry, MPT_MTT_OFFSET), entries,
                         "a region");
    if (!status) {
        mpt->mtts_held = entries;
    }
    return status;
}

static CxStatus claim_region(CxCard *card, CxMpt *mpt)
{
    const uint8_t *entry = mpt->entry;
    unsigned page_shift = cx_get(entry, MPT_PAGE_SHIFT);
    uint64_t page_bytes = CX_BIT(cx_min(page_shift, CX_MAX_PAGE_SHIFT));

    if (cx_get(entry, MPT_STATUS) == MPT_FREE ||
        cx_get(entry, MPT_MAY_FAST_REGISTER)) {
        return hold_fast_region(card, mpt);
    }
    if (!(cx_get(entry, MPT_RIGHTS) & CX_LOCAL_READ)) {
        return cx_refuse(card, CX_BAD_PARAM, "C40",
                         "a region without local read");
    }
    if (cx_get(entry, MPT_PHYSICAL)) {
        return CX_OK;
    }
    mpt->buffer = (CxBuffer){
        .what = "a region",
        .mtt_offset = cx_get64(entry, MPT_MTT_OFFSET),
        .page_shift = page_shift,
        .first_byte = cx_get(entry, MPT_HAS_FIRST_BYTE)
                          ? cx_get(entry, MPT_FIRST_BYTE)
                          : cx_get64(entry, MPT_START) % page_bytes,
        .bytes = cx_get(entry, MPT_LENGTH_BIT_64) ? UINT64_MAX
                                                  : cx_get64(entry, MPT_LENGTH),
    };
    return cx_buffer_claim(card, &mpt->buffer);
}

static CxStatus check_entry(CxCard *card, const CxMpt *mpt)
{
    uint32_t key_field = cx_get(mpt->entry, MPT_KEY);
    CxStatus status;

    if (key_field % card->hca.limit[CX_MPT] != mpt->index) {
        return cx_refuse(card, CX_BAD_PARAM, "C39", "the key field 0x%08x is "
                         "not of entry 0x%x", key_field, mpt->index);
    }
    if (cx_get(mpt->entry, MPT_REGION_KEY)) {
        return cx_refuse(card, CX_BAD_PARAM, "C40", "the L_Key field is set");
    }
    status = cx_check_unused(card, mpt->entry, MPT_BYTES, input_fields,
                             CX_ARRAY_SIZE(input_fields));
    return status ? status : cx_pd_check(card, cx_get(mpt->entry, MPT_PD));
}

static void destroy_mpt(CxCard *card, CxMpt *mpt)
{
    if (mpt->mtts_held) {
        cx_mtt_drop(card, cx_get64(mpt->entry, MPT_MTT_OFFSET), mpt->mtts_held);
        free(mpt->buffer.entries);
    } else {
        cx_buffer_release(card, &mpt->buffer);
    }
    cx_object_remove(card, CX_MPT, mpt->index);
    free(mpt);
}

static CxStatus adopt(CxCard *card, uint32_t index, const uint8_t *entry)
{
    CxMpt *mpt = cx_alloc(sizeof(*mpt));
    CxStatus status = cx_object_add(card, CX_MPT, index, mpt);

    if (status) {
        free(mpt);
        return status;
    }
    mpt->index = index;
    memcpy(mpt->entry, entry, MPT_BYTES);
    status = check_entry(card, mpt);
    if (!status) {
        status = cx_get(entry, MPT_REGION) ? claim_region(card, mpt)
                                           : check_window(card, entry);
    }
    if (status) {
        destroy_mpt(card, mpt);
        return status;
    }
    if (cx_get(entry, MPT_STATUS) != MPT_FREE) {
        cx_put(mpt->entry, MPT_STATUS, MPT_VALID);
    }
    cx_mpt_store(card, mpt);
    cx_table_set(&card->mpts->reclaimed, index, NULL);
    return CX_OK;
}

static CxStatus sw2hw_mpt(CxCard *card, CxCmd *cmd)
{
    if (cx_get(cmd->in, MPT_STATUS) == MPT_SOFTWARE ||
        cx_get(cmd->in, MPT_UNDOCUMENTED) ||
        cx_get(cmd->in, MPT_LENGTH_BIT_64)) {
        cx_tolerated(card, "T15");
    }
    return adopt(card, cmd->in_mod, cmd->in);
}

static CxStatus hw2sw_mpt(CxCard *card, CxCmd *cmd)
{
    CxStatus status;
    CxMpt *mpt = cx_object_owned(card, CX_MPT, cmd->in_mod, &status);
    uint8_t in_icm[MPT_BYTES];
    uintptr_t serial;

    if (!mpt) {
        return status;
    }
    if (cx_get(mpt->entry, MPT_WINDOW_COUNT)) {
        return CX_WINDOWS_BOUND;
    }
    if (cx_icm_read(card, CX_ICM_DMPT, mpt->index, 1, in_icm) &&
        memcmp(in_icm, mpt->entry, MPT_BYTES) != 0) {
        cx_tolerated(card, "T19");
    }
    memcpy(cmd->out, mpt->entry, MPT_BYTES);
    if (cmd->op_mod == NO_OUTPUT) {
        cmd->out_bytes = 0;
    }
    cx_mpt_unbind(card, mpt);
    cx_put(mpt->entry, MPT_STATUS, MPT_SOFTWARE);
    cx_mpt_store(card, mpt);
    serial = cx_icm_serial(card, CX_ICM_DMPT, mpt->index);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): never dereferenced */
    cx_table_set(&card->mpts->reclaimed, mpt->index, (void *)serial);
    destroy_mpt(card, mpt);
    return CX_OK;
}

static CxStatus query_mpt(CxCard *card, CxCmd *cmd)
{
    CxStatus status;
    const CxMpt *mpt = cx_object_owned(card, CX_MPT, cmd->in_mod, &status);

    if (mpt) {
        memcpy(cmd->out, mpt->entry, MPT_BYTES);
    }
    return status;
}

/* Takes back an entry that software has edited and marked valid (C25). */
static CxStatus revive(CxCard *card, uint32_t index)
{
    uint8_t entry[MPT_BYTES];

    if (!cx_icm_read(card, CX_ICM_DMPT, index, 1, entry)) {
        return CX_INTERNAL_ERROR;
    }
    if (cx_get(entry, MPT_STATUS) == MPT_SOFTWARE) {
        return CX_OK;
    }
    if (cx_trace_begin(card, "mpt")) {
        cx_trace_number(card, "index", index);
        cx_trace_bytes(card, "data", entry, sizeof(entry));
        cx_trace_end(card);
    }
    cx_table_set(&card->mpts->reclaimed, index, NULL);
    return adopt(card, index, entry);
}

static CxStatus sync_tpt(CxCard *card, CxCmd *cmd)
{
    CxTable *reclaimed = &card->mpts->reclaimed;
    CxStatus status = CX_OK;
    void *serial;

    (void)cmd;
    for (uint32_t i = 0; !status && (serial = cx_table_next(reclaimed, &i));
         i++) {
        if ((uintptr_t)serial == cx_icm_serial(card, CX_ICM_DMPT, i)) {
            status = revive(card, i);
        } else {
            cx_table_set(reclaimed, i, NULL);
        }
    }
    return status;
}

static void mpt_create(CxCard *card)
{
    card->mpts = cx_alloc(sizeof(*card->mpts));
}

static void mpt_stop(CxCard *card)
{
    CxMpt *mpt;

    for (uint32_t i = 0; (mpt = cx_object_next(card, CX_MPT, &i)); i++) {
        destroy_mpt(card, mpt);
    }
    cx_table_clear(&card->mpts->reclaimed);
}

/* Users of fast registration may unmap before they invalidate. */
static bool mpt_touch(CxCard *card)
{
    const CxMpt *mpt;

    for (uint32_t i = 0; (mpt = cx_object_next(card, CX_MPT, &i)); i++) {
        if (!mpt->mtts_held && !cx_buffer_touch(card, &mpt->buffer)) {
            return false;
        }
    }
    return true;
}

static void mpt_destroy(CxCard *card)
{
    free(card->mpts);
}

static const CxCommand commands[] = {
    { 0x0d, "SW2HW_MPT", sw2hw_mpt, CX_PHASE_OPEN, .in_bytes = MPT_BYTES },
    { 0x0e, "QUERY_MPT", query_mpt, CX_PHASE_OPEN, .out_bytes = MPT_BYTES },
    { 0x0f, "HW2SW_MPT", hw2sw_mpt, CX_PHASE_OPEN, .out_bytes = MPT_BYTES,
      .op_mods = CX_OP_MOD(0) | CX_OP_MOD(NO_OUTPUT),
      .flags = CX_CMD_OUT_OPTIONAL },
    { 0x2f, "SYNC_TPT", sync_tpt, .phases = CX_PHASE_OPEN },
    { 0 },
};

const CxComponent cx_mpt_component = {
    .create = mpt_create,
    .stop = mpt_stop,
    .destroy = mpt_destroy,
    .touch = mpt_touch,
    .commands = commands,
};
