/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the card finds when it reads ahead of the last valid WQE.  A stamp tells
 * it that a chunk is stale (D4).  It keeps any other chunk, and never reads
 * that again, so a chunk's first word must be the last that is stored (D5).
 */
#include <stdlib.h>
#include <string.h>

#include "qp.h"

enum {
    CHUNK_STAMP = CX_FIELD(0x00, 30, 0),
    CHUNK_STAMP_TOP = CX_FLAG(0x00, 31),
};

/* Of the slot at sq.seen. */
struct CxPrefetch {
    bool kept[WQE_MAX_SEND_BYTES / WQE_CHUNK_BYTES];
    uint8_t slot[WQE_MAX_SEND_BYTES];
};

static bool prefetches_chunks(const CxQp *qp)
{
    return qp->sq.ring.stride > WQE_CHUNK_BYTES && !cx_qpc(qp, QPC_NO_PREFETCH);
}

static bool is_stamped(const uint8_t *chunk)
{
    return cx_get(chunk, CHUNK_STAMP) == cx_field_max(CHUNK_STAMP);
}

void cx_prefetch_learn_habit(CxQp *qp, const uint8_t *unused_slot)
{
    if (!cx_qp_is_privileged(qp) &&
        cx_get64(unused_slot, CX_BE64(0)) == UINT64_MAX) {
        qp->sq.stamping = STAMPS_ONCE;
    } else if (qp->sq.ring.stride == WQE_MAX_SEND_BYTES &&
               !cx_get(unused_slot, CTRL_UNITS) &&
               cx_get(unused_slot, CTRL_FENCE)) {
        qp->sq.stamping = STAMPS_WHAT_WAS_USED;
    }
}

/* W1.  A slot's control segment still has the size of its last WQE. */
static bool is_excused(const CxQp *qp, const uint8_t *slot, unsigned at)
{
    return qp->sq.stamping == STAMPS_ONCE ||
           (qp->sq.stamping == STAMPS_WHAT_WAS_USED &&
            at >= cx_get(slot, CTRL_UNITS) * WQE_UNIT_BYTES);
}

void cx_prefetch_check_stamps(CxQp *qp)
{
    const CxSendQueue *sq = &qp->sq;
    uint8_t ahead[SQ_PREFETCH_BYTES];
    bool excused = false;

    if (!(prefetches_chunks(qp) || sq->spans_slots) ||
        !cx_sq_read(qp, sq->seen, ahead, sizeof(ahead))) {
        return;
    }
    for (unsigned at = 0; at < sizeof(ahead); at += WQE_CHUNK_BYTES) {
        unsigned in_slot = at % sq->ring.stride;

        /* Where WQEs span slots, any slot may come to continue one. */
        if (!in_slot && !sq->spans_slots) {
            continue;
        }
        if (is_stamped(ahead + at)) {
            if (!cx_get(ahead + at, CHUNK_STAMP_TOP)) {
                cx_tolerated(qp->card, "W2");
            }
        } else if (is_excused(qp, ahead + at - in_slot, in_slot)) {
            excused = true;
        } else {
            cx_violation(qp->card, "D4", "QP %#x: chunk %u of slot %u, in the "
                         "headroom, has no stamp", qp->qpn,
                         in_slot / WQE_CHUNK_BYTES,
                         (sq->seen + at / sq->ring.stride) % sq->ring.slots);
            return;
        }
    }
    if (excused) {
        cx_tolerated(qp->card, "W1");
    }
}

static void keep(CxQp *qp, unsigned at)
{
    CxSendQueue *sq = &qp->sq;
    uint8_t slot[WQE_MAX_SEND_BYTES];

    if (!sq->prefetch) {
        sq->prefetch = cx_alloc(sizeof(*sq->prefetch));
    }
    /* Read anew: the first read may have had the rest before the first word. */
    if (!sq->prefetch->kept[at / WQE_CHUNK_BYTES] &&
        cx_sq_read(qp, sq->seen, slot, at + WQE_CHUNK_BYTES)) {
        sq->prefetch->kept[at / WQE_CHUNK_BYTES] = true;
        memcpy(sq->prefetch->slot + at, slot + at, WQE_CHUNK_BYTES);
    }
}

void cx_prefetch_next_slot(CxQp *qp)
{
    const CxSendQueue *sq = &qp->sq;
    uint8_t slot[WQE_MAX_SEND_BYTES];

    if (!prefetches_chunks(qp) || sq->stamping != STAMPS_ALWAYS ||
        !cx_sq_read(qp, sq->seen, slot, sq->ring.stride)) {
        return;
    }
    for (unsigned at = WQE_CHUNK_BYTES; at < sq->ring.stride;
         at += WQE_CHUNK_BYTES) {
        if (!is_stamped(slot + at)) {
            keep(qp, at);
        }
    }
}

/* W20: the end of a header, which mlx4 writes before the segments after it. */
static bool only_follows_header(const CxQp *qp, const uint8_t *kept,
                                const uint8_t *chunk, unsigned bytes)
{
    uint32_t header = SEGMENT_INLINE_DATA + cx_get(kept, SEGMENT_BYTE_COUNT);

    return qp->transport == TRANSPORT_MLX && cx_get(kept, SEGMENT_IS_INLINE) &&
           header <= bytes && !memcmp(kept, chunk, header);
}

static void check_chunk(CxQp *qp, const uint8_t *raw, unsigned at,
                        unsigned bytes)
{
    const uint8_t *kept = qp->sq.prefetch->slot + at;

    if (!qp->sq.prefetch->kept[at / WQE_CHUNK_BYTES] ||
        !memcmp(kept, raw + at, bytes)) {
        return;
    }
    if (only_follows_header(qp, kept, raw + at, bytes)) {
        cx_tolerated(qp->card, "W20");
    } else {
        cx_violation(qp->card, "D5", "QP %#x: chunk %u of WQE %u changed after "
                     "its stamp was gone", qp->qpn, at / WQE_CHUNK_BYTES,
                     (uint16_t)qp->sq.seen);
    }
}

void cx_prefetch_check_wqe(CxQp *qp, const uint8_t *raw, unsigned bytes)
{
    if (!qp->sq.prefetch) {
        return;
    }
    for (unsigned at = 0; at < bytes && !cx_get(raw, CTRL_REREAD);
         at += WQE_CHUNK_BYTES) {
        check_chunk(qp, raw, at, cx_min(bytes - at, WQE_CHUNK_BYTES));
    }
    cx_prefetch_free(qp);
}

void cx_prefetch_free(CxQp *qp)
{
    free(qp->sq.prefetch);
    qp->sq.prefetch = NULL;
}
