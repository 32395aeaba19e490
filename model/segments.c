/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The packets of a UD or raw Ethernet send: one, or with LSO several. */
#include <string.h>

#include "offload.h"
#include "qp.h"

/* The most gathered bytes in one packet. */
static uint64_t segment_bytes(const CxSendWqe *wqe)
{
    return wqe->opcode == WQE_LSO ? wqe->lso.mss : wqe->sgl.bytes;
}

CxSyndrome cx_segments_check(const CxSendWqe *wqe, CxFraming framing,
                             size_t mtu)
{
    if (wqe->opcode == WQE_LSO &&
        (!wqe->lso.mss || !cx_offload_can_segment(framing, wqe->lso.header,
                                                  wqe->lso.header_bytes))) {
        return SYNDROME_LOCAL_OPERATION;
    }
    if (wqe->sgl.bytes > MAX_LSO_BYTES ||
        wqe->lso.header_bytes + cx_min(segment_bytes(wqe), wqe->sgl.bytes) >
            mtu) {
        return SYNDROME_LOCAL_LENGTH;
    }
    return SYNDROME_NONE;
}

uint32_t cx_segments_count(const CxSendWqe *wqe)
{
    return wqe->opcode == WQE_LSO
               ? cx_packet_count(wqe->sgl.bytes, wqe->lso.mss)
               : 1;
}

CxSyndrome cx_segments_gather(CxQp *qp, const CxSendWqe *wqe, CxFraming framing,
                              uint32_t number, uint8_t *data, size_t *bytes)
{
    uint64_t offset = number * segment_bytes(wqe);
    size_t gathered = cx_min(wqe->sgl.bytes - offset, segment_bytes(wqe));
    CxSyndrome syndrome = cx_sgl_gather(qp->card, &qp->user, &wqe->sgl, offset,
                                        data + wqe->lso.header_bytes, gathered);

    *bytes = wqe->lso.header_bytes + gathered;
    if (syndrome) {
        return syndrome;
    }
    if (wqe->opcode == WQE_LSO) {
        qp->card->counters.lso_packets++;
        memcpy(data, wqe->lso.header, wqe->lso.header_bytes);
        cx_offload_segment(framing, data, *bytes, number, offset,
                           number == wqe->packets - 1);
    } else if (framing == FRAMING_ETHERNET || qp->card->hca.ipoib_checksum) {
        cx_offload_checksums(framing, data, *bytes,
                             cx_get(wqe->raw, CTRL_IP_CHECKSUM),
                             cx_get(wqe->raw, CTRL_L4_CHECKSUM));
    }
    return SYNDROME_NONE;
}
