/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gather and scatter lists: a message's bytes, through their keys. */
#include <string.h>

#include "wqe.h"

static void add(CxSgl *sgl, CxSegment segment)
{
    sgl->segments[sgl->count++] = segment;
    sgl->bytes += segment.bytes;
}

void cx_sgl_add_pointer(CxCard *card, CxSgl *sgl, const uint8_t *segment)
{
    uint32_t bytes = cx_get(segment, SEGMENT_BYTE_COUNT);

    if (!bytes) {
        cx_tolerated(card, "W8");
    }
    add(sgl, (CxSegment){
        .addr = cx_get64(segment, SEGMENT_ADDRESS),
        .key = cx_get(segment, SEGMENT_KEY),
        .bytes = bytes ? bytes : SEGMENT_ZERO_MEANS,
    });
}

void cx_sgl_add_inline(CxSgl *sgl, const uint8_t *data, uint32_t bytes)
{
    add(sgl, (CxSegment){ .inline_data = data, .bytes = bytes });
}

/* The part of one segment that holds byte @offset, and at most @bytes. */
static CxSegment piece_at(const CxSgl *sgl, uint64_t offset, size_t bytes)
{
    const CxSegment *segment = sgl->segments;
    CxSegment piece;

    while (offset >= segment->bytes) {
        offset -= segment->bytes;
        segment++;
    }
    piece = *segment;
    piece.addr += offset;
    piece.bytes = cx_min(segment->bytes - offset, bytes);
    if (piece.inline_data) {
        piece.inline_data += offset;
    }
    return piece;
}

CxSyndrome cx_sgl_gather(CxCard *card, const CxKeyUser *user, const CxSgl *sgl,
                         uint64_t offset, uint8_t *data, size_t bytes)
{
    if (offset + bytes > sgl->bytes) {
        return SYNDROME_LOCAL_LENGTH;
    }
    for (size_t done = 0; done < bytes;) {
        CxSegment piece = piece_at(sgl, offset + done, bytes - done);

        if (piece.inline_data) {
            memcpy(data + done, piece.inline_data, piece.bytes);
        } else if (!cx_key_read(card, user, piece.key, CX_LOCAL_READ,
                                piece.addr, data + done, piece.bytes)) {
            return SYNDROME_LOCAL_PROTECTION;
        }
        done += piece.bytes;
    }
    return SYNDROME_NONE;
}

CxSyndrome cx_sgl_scatter(CxCard *card, const CxKeyUser *user, const CxSgl *sgl,
                          uint64_t offset, const uint8_t *data, size_t bytes)
{
    if (offset + bytes > sgl->bytes) {
        return SYNDROME_LOCAL_LENGTH;
    }
    for (size_t done = 0; done < bytes;) {
        CxSegment piece = piece_at(sgl, offset + done, bytes - done);

        if (!cx_key_write(card, user, piece.key, CX_LOCAL_WRITE, piece.addr,
                          data + done, piece.bytes)) {
            return SYNDROME_LOCAL_PROTECTION;
        }
        done += piece.bytes;
    }
    return SYNDROME_NONE;
}
