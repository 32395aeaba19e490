/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decoding a send WQE, and executing the kinds that send nothing. */
#include "qp.h"

enum {
    RC = 1 << TRANSPORT_RC | 1 << TRANSPORT_XRC,
    UC = 1 << TRANSPORT_UC,
    UD = 1 << TRANSPORT_UD,
    MLX = 1 << TRANSPORT_MLX,

    REMOTE_SEGMENT_BYTES = 16,
    OPERAND_BYTES = 16,
    INVALIDATE_SEGMENT_BYTES = 32,
    MAX_READ_WQE_BYTES = 512,
    MAX_INLINE_BYTES = 1023,
};

typedef struct Format {
    CxWorkKind kind;
    unsigned transports;
    unsigned bytes; /* between the control and the data segments; UD has more */
} Format;

static const Format formats[WQE_OPCODES] = {
    [WQE_NOP] = { WORK_LOCAL, RC | UC | UD | MLX, 0 },
    [WQE_SEND] = { WORK_SEND, RC | UC | UD | MLX, 0 },
    [WQE_SEND_IMMEDIATE] = { WORK_SEND, RC | UC | UD | MLX, 0 },
    [WQE_SEND_INVALIDATE] = { WORK_SEND, RC, 0 },
    [WQE_LSO] = { WORK_SEND, UD | MLX, 0 },
    [WQE_WRITE] = { WORK_WRITE, RC | UC, REMOTE_SEGMENT_BYTES },
    [WQE_WRITE_IMMEDIATE] = { WORK_WRITE, RC | UC, REMOTE_SEGMENT_BYTES },
    [WQE_READ] = { WORK_READ, RC, REMOTE_SEGMENT_BYTES },
    [WQE_COMPARE_SWAP] = { WORK_ATOMIC, RC,
                           REMOTE_SEGMENT_BYTES + OPERAND_BYTES },
    [WQE_FETCH_ADD] = { WORK_ATOMIC, RC, REMOTE_SEGMENT_BYTES + OPERAND_BYTES },
    [WQE_MASKED_COMPARE_SWAP] = { WORK_ATOMIC, RC,
                                  REMOTE_SEGMENT_BYTES + 2 * OPERAND_BYTES },
    [WQE_MASKED_FETCH_ADD] = { WORK_ATOMIC, RC,
                               REMOTE_SEGMENT_BYTES + OPERAND_BYTES },
    [WQE_BIND] = { WORK_LOCAL, RC | UC, CX_BIND_SEGMENT_BYTES },
    [WQE_FAST_REGISTER] = { WORK_LOCAL, RC | UC,
                            CX_FAST_REGISTER_SEGMENT_BYTES },
    [WQE_INVALIDATE] = { WORK_LOCAL, RC | UC, INVALIDATE_SEGMENT_BYTES },
};

static unsigned whole_units(unsigned bytes)
{
    return cx_div_round_up(bytes, WQE_UNIT_BYTES) * WQE_UNIT_BYTES;
}

static bool crosses_chunks(unsigned start, unsigned end)
{
    return (end - 1) / WQE_CHUNK_BYTES != start / WQE_CHUNK_BYTES;
}

static CxSyndrome too_short(CxQp *qp, const CxSendWqe *wqe, unsigned needed)
{
    return cx_qp_bad_wqe(qp, "D9", "a WQE of %u bytes whose segments need %u",
                         wqe->bytes, needed);
}

/* Moves *at past the LSO segment. */
static CxSyndrome decode_lso(CxQp *qp, CxSendWqe *wqe, unsigned *at)
{
    const uint8_t *segment = wqe->raw + *at;
    unsigned end = *at + LSO_HEADER;

    if (wqe->bytes < end) {
        return too_short(qp, wqe, end);
    }
    wqe->lso.header = segment + LSO_HEADER;
    wqe->lso.header_bytes = cx_get(segment, LSO_HEADER_BYTES);
    wqe->lso.mss = cx_get(segment, LSO_MSS);
    end = whole_units(end + wqe->lso.header_bytes);
    if (crosses_chunks(*at, end) && !cx_get(wqe->raw, CTRL_REREAD)) {
        return cx_qp_bad_wqe(qp, "D7",
                             "an LSO segment of %u bytes, with no re-read bit",
                             end - *at);
    }
    *at = end;
    return SYNDROME_NONE;
}

/* Moves *at past the inline segment. */
static CxSyndrome decode_inline(CxQp *qp, CxSendWqe *wqe, unsigned *at)
{
    const uint8_t *segment = wqe->raw + *at;
    uint32_t bytes = cx_get(segment, SEGMENT_BYTE_COUNT);
    uint32_t end = *at + SEGMENT_INLINE_DATA + bytes;

    if (bytes > MAX_INLINE_BYTES) {
        return SYNDROME_LOCAL_LENGTH; /* or a pointer to 2 GiB and more */
    }
    if (end > wqe->bytes) {
        return too_short(qp, wqe, end);
    }
    if (!bytes) {
        cx_tolerated(qp->card, "W8");
    } else if (cx_wqe_fetches(wqe)) {
        return SYNDROME_LOCAL_OPERATION;
    } else if (crosses_chunks(*at, end)) {
        if (!cx_get(wqe->raw, CTRL_REREAD)) {
            return cx_qp_bad_wqe(qp, "D6",
                                 "%u inline bytes at %u cross a chunk's end",
                                 bytes, *at);
        }
        cx_tolerated(qp->card, "W7");
    }
    cx_sgl_add_inline(&wqe->sgl, segment + SEGMENT_INLINE_DATA, bytes);
    *at = whole_units(end);
    return SYNDROME_NONE;
}

static CxSyndrome decode_segments(CxQp *qp, CxSendWqe *wqe)
{
    unsigned at = CTRL_BYTES + formats[wqe->opcode].bytes;
    CxSyndrome syndrome = SYNDROME_NONE;

    if (qp->transport == TRANSPORT_UD && wqe->kind == WORK_SEND) {
        at = DATAGRAM_END;
    }
    if (wqe->opcode == WQE_LSO) {
        syndrome = decode_lso(qp, wqe, &at);
    }
    if (!syndrome && at > wqe->bytes) {
        return too_short(qp, wqe, at);
    }
    while (!syndrome && at < wqe->bytes && wqe->kind != WORK_LOCAL) {
        if (cx_get(wqe->raw + at, SEGMENT_IS_INLINE)) {
            syndrome = decode_inline(qp, wqe, &at);
        } else {
            cx_sgl_add_pointer(qp->card, &wqe->sgl, wqe->raw + at);
            at += WQE_UNIT_BYTES;
        }
    }
    return syndrome;
}

static CxSyndrome check_control(CxQp *qp, const CxSendWqe *wqe)
{
    unsigned signal = cx_get(wqe->raw, CTRL_SIGNAL);

    if (!cx_get(wqe->raw, CTRL_UNITS)) {
        if (cx_get(wqe->raw, CTRL_FENCE)) {
            cx_tolerated(qp->card, "W17");
        }
        return cx_qp_bad_wqe(qp, "D9", "a WQE of size 0");
    }
    if (signal && signal != SIGNAL_COMPLETION) {
        return cx_qp_bad_wqe(qp, "D25", "only one of the two signalling bits");
    }
    if (!(formats[wqe->opcode].transports >> qp->transport & 1) ||
        (wqe->opcode == WQE_LSO && qp->transport == TRANSPORT_MLX &&
         !cx_qp_is_raw(qp))) {
        cx_tolerated(qp->card, "W16");
        return SYNDROME_LOCAL_OPERATION;
    }
    return SYNDROME_NONE;
}

static CxSyndrome check_ordering(CxQp *qp, const CxSendWqe *wqe)
{
    bool ordered = cx_get(wqe->raw, CTRL_STRONG_ORDER);
    bool type_1 = wqe->opcode == WQE_BIND && !cx_get(wqe->raw, BIND_TYPE_2);

    if (wqe->opcode == WQE_NOP) {
        return SYNDROME_NONE;
    }
    if (!ordered && !type_1) {
        return cx_qp_bad_wqe(qp, "D41", "opcode %#04x without strong ordering",
                             wqe->opcode);
    }
    if (!ordered || qp->transport == TRANSPORT_UC) {
        cx_tolerated(qp->card, "W13");
    }
    return SYNDROME_NONE;
}

static CxSyndrome check_size(const CxQp *qp, const CxSendWqe *wqe)
{
    unsigned log_max =
        cx_min(cx_qpc(qp, QPC_LOG_MAX_MESSAGE), QP_LOG_MAX_MESSAGE);

    if (wqe->kind == WORK_READ && wqe->bytes > MAX_READ_WQE_BYTES) {
        return SYNDROME_LOCAL_OPERATION; /* D9 */
    }
    if (wqe->kind == WORK_ATOMIC &&
        (wqe->sgl.count != 1 || wqe->sgl.bytes != ATOMIC_BYTES)) {
        return SYNDROME_LOCAL_LENGTH; /* D43 */
    }
    return wqe->sgl.bytes > CX_BIT(log_max) ? SYNDROME_LOCAL_LENGTH
                                            : SYNDROME_NONE;
}

CxSyndrome cx_send_wqe_decode(CxQp *qp, CxSendWqe *wqe)
{
    CxSyndrome syndrome;

    wqe->opcode = (CxWqeOpcode)cx_get(wqe->raw, CTRL_OPCODE);
    wqe->kind = WORK_LOCAL;
    syndrome = check_control(qp, wqe);
    if (syndrome) {
        return syndrome;
    }
    wqe->kind = formats[wqe->opcode].kind;
    syndrome = decode_segments(qp, wqe);
    if (syndrome) {
        return syndrome;
    }
    if (wqe->kind == WORK_LOCAL) {
        return check_ordering(qp, wqe);
    }
    syndrome = check_size(qp, wqe);
    if (!syndrome && qp->transport == TRANSPORT_UD) {
        syndrome = cx_datagram_check(qp, wqe);
    } else if (!syndrome && cx_qp_is_raw(qp)) {
        cx_qp_note_keys(qp, &wqe->sgl);
        syndrome = cx_raw_check(qp, wqe);
    }
    return syndrome;
}

CxSyndrome cx_send_wqe_run_local(CxQp *qp, const CxSendWqe *wqe)
{
    const uint8_t *segment = wqe->raw + CTRL_BYTES;
    bool done = true;

    if (wqe->opcode == WQE_BIND) {
        done = cx_key_bind(qp->card, &qp->user, segment);
    } else if (wqe->opcode == WQE_INVALIDATE) {
        done = cx_key_invalidate(qp->card, &qp->user,
                                 cx_get(wqe->raw, INVALIDATE_KEY), false);
    } else if (wqe->opcode == WQE_FAST_REGISTER) {
        if (!cx_qpc(qp, QPC_FAST_REGISTER)) {
            return cx_qp_bad_wqe(qp, "D39", "fast registration is not enabled");
        }
        done = cx_key_fast_register(qp->card, &qp->user, segment);
    }
    return done ? SYNDROME_NONE : SYNDROME_BIND;
}
