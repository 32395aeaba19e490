/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Access through keys, and the work requests that change what a key means. */
#include "icm.h"
#include "mpt.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Fast-registration segment */
    FAST_RIGHTS = CX_FIELD(0x00, 31, 27), /* CxRight */
    FAST_KEY = CX_BE32(0x04),
    FAST_PAGE_LIST = CX_BE64(0x08),
    FAST_START = CX_BE64(0x10),
    FAST_LENGTH = CX_BE64(0x18),
    FAST_PAGE_SHIFT = CX_FIELD(0x24, 20, 0),
    PAGE_LIST_ALIGNMENT = 64,
    PAGE_LIST_MAX_ENTRIES = 511,

    /* Bind segment */
    BIND_RIGHTS = CX_FIELD(0x00, 31, 27), /* CxRight, the remote ones only */
    BIND_TYPE_2 = CX_FLAG(0x04, 31),
    BIND_ZERO_BASED = CX_FLAG(0x04, 30),
    BIND_KEY = CX_BE32(0x08),
    BIND_REGION_KEY = CX_BE32(0x0c),
    BIND_START = CX_BE64(0x10),
    BIND_LENGTH = CX_BE64(0x18),

    REMOTE_RIGHTS = CX_REMOTE_READ | CX_REMOTE_WRITE | CX_REMOTE_ATOMIC,
};

/* Where an access goes: into a buffer, or to a bus address if that is NULL. */
typedef struct Target {
    const CxBuffer *buffer;
    uint64_t at;
} Target;

/* The user's entry with this key but for the tag, in whatever state. */
static CxMpt *find_untagged(const CxCard *card, const CxKeyUser *user,
                            uint32_t key)
{
    uint32_t field = cx_key_to_field(key);
    CxMpt *mpt =
        cx_object_find(card, CX_MPT, field & (card->hca.limit[CX_MPT] - 1));

    if (!mpt || (cx_get(mpt->entry, MPT_KEY) ^ field) << 8 ||
        cx_get(mpt->entry, MPT_PD) != user->pd) {
        return NULL;
    }
    return mpt;
}

static bool is_valid(const CxMpt *mpt, uint32_t key)
{
    return cx_get(mpt->entry, MPT_STATUS) == MPT_VALID &&
           cx_get(mpt->entry, MPT_KEY) == cx_key_to_field(key);
}

bool cx_key_is_physical(CxCard *card, const CxKeyUser *user, uint32_t key)
{
    const CxMpt *mpt = find_untagged(card, user, key);

    return mpt && is_valid(mpt, key) && cx_get(mpt->entry, MPT_PHYSICAL);
}

static bool contains(const CxMpt *mpt, uint64_t addr, uint64_t bytes)
{
    uint64_t start = cx_get64(mpt->entry, MPT_START);
    uint64_t length = cx_get64(mpt->entry, MPT_LENGTH);

    if (bytes && addr + (bytes - 1) < addr) {
        return false;
    }
    return cx_get(mpt->entry, MPT_LENGTH_BIT_64) ||
           (addr >= start && bytes <= length && addr - start <= length - bytes);
}

static bool serves_qp(const CxMpt *mpt, const CxKeyUser *user)
{
    return cx_get(mpt->entry, MPT_REGION) || !cx_get(mpt->entry, MPT_TYPE_2) ||
           cx_get(mpt->entry, MPT_QPN) == user->qpn;
}

static bool translate(const CxCard *card, const CxKeyUser *user, uint32_t key,
                      CxRight right, uint64_t addr, uint64_t bytes,
                      Target *target)
{
    const CxMpt *mpt;
    uint64_t offset;

    if (key == card->caps.reserved_lkey) {
        *target = (Target){ NULL, addr };
        return user->reserved_lkey && !(right & REMOTE_RIGHTS);
    }
    mpt = find_untagged(card, user, key);
    if (!mpt || !is_valid(mpt, key) || !serves_qp(mpt, user) ||
        (cx_get(mpt->entry, MPT_RIGHTS) & right) != right ||
        !contains(mpt, addr, bytes)) {
        return false;
    }
    offset = addr - cx_get64(mpt->entry, MPT_START);
    if (!cx_get(mpt->entry, MPT_REGION)) {
        offset += mpt->region_offset;
        mpt = mpt->region;
    }
    if (mpt && cx_get(mpt->entry, MPT_PHYSICAL)) {
        *target = (Target){ NULL, cx_get64(mpt->entry, MPT_START) + offset };
    } else if (mpt) {
        *target = (Target){ &mpt->buffer, offset };
    }
    return mpt;
}

bool cx_key_check(CxCard *card, const CxKeyUser *user, uint32_t key,
                  CxRight right, uint64_t addr, uint64_t bytes)
{
    Target target;

    return translate(card, user, key, right, addr, bytes, &target);
}

bool cx_key_read(CxCard *card, const CxKeyUser *user, uint32_t key,
                 CxRight right, uint64_t addr, void *data, size_t bytes)
{
    Target target;

    if (!translate(card, user, key, right, addr, bytes, &target)) {
        return false;
    }
    if (target.buffer) {
        return cx_buffer_read(card, target.buffer, target.at, data, bytes);
    }
    return cx_dma_read(card, target.at, data, bytes, "a physical region");
}

bool cx_key_write(CxCard *card, const CxKeyUser *user, uint32_t key,
                  CxRight right, uint64_t addr, const void *data, size_t bytes)
{
    Target target;

    if (!translate(card, user, key, right, addr, bytes, &target)) {
        return false;
    }
    if (target.buffer) {
        return cx_buffer_write(card, target.buffer, target.at, data, bytes);
    }
    return cx_dma_write(card, target.at, data, bytes, "a physical region");
}

static bool fetch_page_list(CxCard *card, uint64_t list, CxBuffer *buffer)
{
    size_t bytes = buffer->page_count * CX_MTT_BYTES;
    uint64_t bad;

    if (list % PAGE_LIST_ALIGNMENT ||
        buffer->page_count > PAGE_LIST_MAX_ENTRIES ||
        list % CX_PAGE_BYTES + bytes > CX_PAGE_BYTES) {
        cx_violation(card, "D40", "a page list of %" PRIu64 " entries at 0x%"
                     PRIx64, buffer->page_count, list);
        return false;
    }
    buffer->entries = cx_alloc(bytes);
    if (!cx_dma_read(card, list, buffer->entries, bytes, "a page list")) {
        return false;
    }
    bad = cx_buffer_first_bad_entry(buffer);
    if (bad < buffer->page_count) {
        cx_violation(card, "D40", "entry %" PRIu64 " of a page list is absent "
                     "or misaligned", bad);
        return false;
    }
    return cx_icm_write(card, CX_ICM_MTT, buffer->mtt_offset / CX_MTT_BYTES,
                        buffer->page_count, buffer->entries);
}

static void make_valid(CxCard *card, CxMpt *mpt, uint32_t key, unsigned rights,
                       uint64_t start, uint64_t length)
{
    cx_put(mpt->entry, MPT_STATUS, MPT_VALID);
    cx_put(mpt->entry, MPT_KEY, cx_key_to_field(key));
    cx_put(mpt->entry, MPT_RIGHTS, rights);
    cx_put(mpt->entry, MPT_START, start);
    cx_put(mpt->entry, MPT_LENGTH, length);
    cx_put(mpt->entry, MPT_LENGTH_BIT_64, 0);
    cx_mpt_store(card, mpt);
}

bool cx_key_fast_register(CxCard *card, const CxKeyUser *user,
                          const uint8_t *segment)
{
    CxMpt *mpt = find_untagged(card, user, cx_get(segment, FAST_KEY));
    unsigned rights = cx_get(segment, FAST_RIGHTS);
    uint64_t start = cx_get64(segment, FAST_START);
    CxBuffer buffer = {
        .what = "a fast-registered region",
        .page_shift = cx_get(segment, FAST_PAGE_SHIFT),
        .bytes = cx_get64(segment, FAST_LENGTH),
    };

    if (!mpt || !mpt->mtts_held || cx_get(mpt->entry, MPT_STATUS) != MPT_FREE ||
        (rights & REMOTE_RIGHTS && !cx_get(mpt->entry, MPT_MAY_GRANT_REMOTE)) ||
        buffer.page_shift < card->caps.min_page_shift ||
        buffer.page_shift > CX_MAX_PAGE_SHIFT) {
        return false;
    }
    buffer.mtt_offset = cx_get64(mpt->entry, MPT_MTT_OFFSET);
    buffer.first_byte = start % CX_BIT(buffer.page_shift);
    buffer.page_count = cx_buffer_pages(&buffer);
    if (buffer.page_count > mpt->mtts_held ||
        !fetch_page_list(card, cx_get64(segment, FAST_PAGE_LIST), &buffer)) {
        free(buffer.entries);
        return false;
    }
    free(mpt->buffer.entries);
    mpt->buffer = buffer;
    cx_put(mpt->entry, MPT_PAGE_SHIFT, buffer.page_shift);
    make_valid(card, mpt, cx_get(segment, FAST_KEY), rights, start,
               buffer.bytes);
    return true;
}

static CxMpt *bindable_region(const CxCard *card, const CxKeyUser *user,
                              const uint8_t *segment)
{
    uint32_t key = cx_get(segment, BIND_REGION_KEY);
    CxMpt *region = find_untagged(card, user, key);
    bool writes =
        cx_get(segment, BIND_RIGHTS) & (CX_REMOTE_WRITE | CX_REMOTE_ATOMIC);

    if (!region || !is_valid(region, key) ||
        !cx_get(region->entry, MPT_REGION) ||
        !cx_get(region->entry, MPT_MAY_BIND) ||
        (writes && !(cx_get(region->entry, MPT_RIGHTS) & CX_LOCAL_WRITE)) ||
        !contains(region, cx_get64(segment, BIND_START),
                  cx_get64(segment, BIND_LENGTH))) {
        return NULL;
    }
    return region;
}

bool cx_key_bind(CxCard *card, const CxKeyUser *user, const uint8_t *segment)
{
    CxMpt *window = find_untagged(card, user, cx_get(segment, BIND_KEY));
    bool zero_based = cx_get(segment, BIND_ZERO_BASED);
    bool type_2 = cx_get(segment, BIND_TYPE_2);
    uint64_t length = cx_get64(segment, BIND_LENGTH);
    uint64_t start = cx_get64(segment, BIND_START);
    CxMpt *region = length ? bindable_region(card, user, segment) : NULL;

    if (!window || cx_get(window->entry, MPT_REGION) ||
        cx_get(window->entry, MPT_TYPE_2) != type_2 ||
        (type_2 ? cx_get(window->entry, MPT_STATUS) != MPT_FREE : zero_based) ||
        (!region && (length || type_2))) {
        return false;
    }
    cx_mpt_unbind(card, window);
    if (region) {
        window->region = region;
        window->region_offset = start - cx_get64(region->entry, MPT_START);
        cx_put(window->entry, MPT_REGION_KEY, cx_get(region->entry, MPT_KEY));
        cx_put(region->entry, MPT_WINDOW_COUNT,
               cx_get(region->entry, MPT_WINDOW_COUNT) + 1);
        cx_mpt_store(card, region);
    }
    cx_put(window->entry, MPT_QPN, type_2 ? user->qpn : 0);
    make_valid(card, window, cx_get(segment, BIND_KEY),
               cx_get(segment, BIND_RIGHTS) & REMOTE_RIGHTS,
               zero_based ? 0 : start, length);
    return true;
}

bool cx_key_invalidate(CxCard *card, const CxKeyUser *user, uint32_t key,
                       bool remote)
{
    CxMpt *mpt = find_untagged(card, user, key);

    if (!mpt || !cx_get(mpt->entry, MPT_MAY_INVALIDATE) ||
        (remote && !cx_get(mpt->entry, MPT_PEER_MAY_INVALIDATE))) {
        return false;
    }
    if (cx_get(mpt->entry, MPT_STATUS) == MPT_FREE) {
        return true;
    }
    if (!is_valid(mpt, key) || cx_get(mpt->entry, MPT_WINDOW_COUNT) ||
        (remote && !serves_qp(mpt, user))) {
        return false;
    }
    cx_mpt_unbind(card, mpt);
    cx_put(mpt->entry, MPT_STATUS, MPT_FREE);
    cx_mpt_store(card, mpt);
    return true;
}
