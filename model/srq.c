/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that hand over, arm, query and reclaim shared receive queues. */
#include <stdlib.h>

#include "qp.h"

enum {
    SRQC_BYTES = 0x30,
    SRQC_STATE = CX_FIELD(0x00, 31, 28),
    SRQC_LOG_SLOTS = CX_FIELD(0x00, 27, 24),
    SRQC_SRQN = CX_FIELD(0x00, 23, 0),
    SRQC_LOG_STRIDE = CX_FIELD(0x04, 26, 24), /* in units of 16 bytes */
    SRQC_XRC_DOMAIN = CX_BE16(0x06),
    SRQC_PAGE_OFFSET = CX_FIELD(0x08, 29, 24), /* in chunks */
    SRQC_CQN = CX_FIELD(0x08, 23, 0),
    SRQC_LOG_PAGE = CX_FIELD(0x10, 29, 24),
    SRQC_MTT_OFFSET = CX_FIELD(0x10, 39, 0),
    SRQC_PD = CX_FIELD(0x18, 23, 0),
    SRQC_LIMIT = CX_BE16(0x1c),
    SRQC_WAITING = CX_BE16(0x1e),
    SRQC_POSTED = CX_BE16(0x22),
    SRQC_RECORD = CX_BE64(0x28),

    STATE_HARDWARE = 0x0,
    STATE_ERROR = 0x1,

    HW2SW_NO_OUTPUT = 1,
};

static const CxField input_fields[] = {
    SRQC_LOG_SLOTS,   SRQC_SRQN, SRQC_LOG_STRIDE, SRQC_XRC_DOMAIN,
    SRQC_PAGE_OFFSET, SRQC_CQN,  SRQC_LOG_PAGE,   SRQC_MTT_OFFSET,
    SRQC_PD,          SRQC_RECORD,
};

static CxStatus check_context(CxCard *card, uint32_t srqn,
                              const uint8_t *context)
{
    unsigned stride = WQE_UNIT_BYTES << cx_get(context, SRQC_LOG_STRIDE);
    unsigned log_slots = cx_get(context, SRQC_LOG_SLOTS);
    CxStatus status = cx_check_unused(card, context, SRQC_BYTES, input_fields,
                                      CX_ARRAY_SIZE(input_fields));

    if (status) {
        return status;
    }
    if (cx_get(context, SRQC_SRQN) != srqn) {
        return cx_refuse(card, CX_BAD_PARAM, "C28", "the context names SRQ %#x",
                         cx_get(context, SRQC_SRQN));
    }
    if (log_slots > card->caps.log_max_srq_wqes) {
        return cx_refuse(card, CX_BAD_PARAM, "C28",
                         "2^%u slots, but the limit is 2^%u", log_slots,
                         card->caps.log_max_srq_wqes);
    }
    if (stride <= SRQ_HEADER_BYTES || stride > card->caps.max_rq_desc_bytes) {
        return cx_refuse(card, CX_BAD_PARAM, "D18",
                         "a stride of %u bytes, outside 32 to %u", stride,
                         card->caps.max_rq_desc_bytes);
    }
    if (cx_get64(context, SRQC_RECORD) % RECEIVE_RECORD_BYTES) {
        return cx_refuse(card, CX_BAD_PARAM, "C28",
                         "the doorbell record is not aligned to 4 bytes");
    }
    return cx_pd_check(card, cx_get(context, SRQC_PD));
}

static CxSrq *srq_new(CxCard *card, uint32_t srqn, const uint8_t *context)
{
    CxSrq *srq = cx_alloc(sizeof(*srq));

    srq->card = card;
    srq->srqn = srqn;
    srq->pd = cx_get(context, SRQC_PD);
    srq->xrc_domain = cx_get(context, SRQC_XRC_DOMAIN);
    srq->serial = ++card->queues->srq_serial;
    srq->log_slots = cx_get(context, SRQC_LOG_SLOTS);
    srq->log_stride = cx_get(context, SRQC_LOG_STRIDE) + WQE_UNIT_SHIFT;
    srq->record = cx_get64(context, SRQC_RECORD);
    srq->ring = (CxBuffer){
        .what = "SRQ ring",
        .mtt_offset = cx_get64(context, SRQC_MTT_OFFSET),
        .page_shift = cx_get(context, SRQC_LOG_PAGE) + CX_QUEUE_PAGE_SHIFT,
        .first_byte = cx_get64(context, SRQC_PAGE_OFFSET) * WQE_CHUNK_BYTES,
        .bytes = CX_BIT(srq->log_slots + srq->log_stride),
    };
    return srq;
}

static size_t slots_bytes(const CxSrq *srq)
{
    return sizeof(*srq->slots) << srq->log_slots;
}

static void srq_free(CxSrq *srq)
{
    if (srq->cq) {
        srq->cq->users--;
    }
    cx_buffer_release(srq->card, &srq->ring);
    cx_object_remove(srq->card, CX_SRQ, srq->srqn);
    cx_budget_refund(srq->card, slots_bytes(srq));
    free(srq->slots);
    free(srq);
}

static CxStatus sw2hw_srq(CxCard *card, CxCmd *cmd)
{
    CxStatus status = check_context(card, cmd->in_mod, cmd->in);
    uint32_t cqn = cx_get(cmd->in, SRQC_CQN);
    CxSrq *srq;

    if (status) {
        return status;
    }
    srq = srq_new(card, cmd->in_mod, cmd->in);
    status = cx_object_add(card, CX_SRQ, srq->srqn, srq);
    if (status) {
        free(srq);
        return status;
    }
    srq->slots = cx_alloc(slots_bytes(srq));
    cx_budget_charge(card, slots_bytes(srq));
    status = cx_buffer_claim(card, &srq->ring);
    if (!status && cqn) {
        status = cx_cq_hold(card, cqn, &srq->cq);
    }
    if (status) {
        srq_free(srq);
    } else {
        cx_srq_available(srq); /* so that a stale count shows (D16) */
    }
    return status;
}

static void describe(CxSrq *srq, uint8_t *context)
{
    cx_junk(srq->card, context, SRQC_BYTES);
    cx_put(context, SRQC_WAITING, cx_srq_available(srq));
    cx_put(context, SRQC_STATE, srq->failed ? STATE_ERROR : STATE_HARDWARE);
    cx_put(context, SRQC_LOG_SLOTS, srq->log_slots);
    cx_put(context, SRQC_SRQN, srq->srqn);
    cx_put(context, SRQC_LOG_STRIDE, srq->log_stride - WQE_UNIT_SHIFT);
    cx_put(context, SRQC_XRC_DOMAIN, srq->xrc_domain);
    cx_put(context, SRQC_PAGE_OFFSET, srq->ring.first_byte / WQE_CHUNK_BYTES);
    cx_put(context, SRQC_CQN, srq->cq ? srq->cq->cqn : 0);
    cx_put(context, SRQC_LOG_PAGE, srq->ring.page_shift - CX_QUEUE_PAGE_SHIFT);
    cx_put(context, SRQC_MTT_OFFSET, srq->ring.mtt_offset);
    cx_put(context, SRQC_PD, srq->pd);
    cx_put(context, SRQC_LIMIT, srq->limit);
    cx_put(context, SRQC_POSTED, srq->posted);
    cx_put(context, SRQC_RECORD, srq->record);
}

static CxStatus query_srq(CxCard *card, CxCmd *cmd)
{
    CxStatus status = CX_OK;
    CxSrq *srq = cx_object_owned(card, CX_SRQ, cmd->in_mod, &status);

    if (srq) {
        describe(srq, cmd->out);
    }
    return status;
}

static bool touch_record(const CxSrq *srq)
{
    return cx_dma_touch(srq->card, srq->record, "an SRQ's doorbell record");
}

static CxStatus hw2sw_srq(CxCard *card, CxCmd *cmd)
{
    CxStatus status = CX_OK;
    CxSrq *srq = cx_object_owned(card, CX_SRQ, cmd->in_mod, &status);

    if (!srq) {
        return status;
    }
    if (srq->users) {
        return cx_refuse(card, CX_BAD_OWNERSHIP, "C29",
                         "%u QPs still receive from it", srq->users);
    }
    if (cmd->op_mod == HW2SW_NO_OUTPUT) {
        cmd->out_bytes = 0;
    } else {
        describe(srq, cmd->out);
    }
    touch_record(srq);
    srq_free(srq);
    return CX_OK;
}

static CxStatus arm_srq(CxCard *card, CxCmd *cmd)
{
    CxStatus status = CX_OK;
    CxSrq *srq = cx_object_owned(card, CX_SRQ, cmd->in_mod, &status);

    if (!srq) {
        return status;
    }
    if (cmd->in_param >> srq->log_slots) {
        return cx_refuse(card, CX_BAD_PARAM, "C50",
                         "the limit is not below the SRQ's 2^%u slots",
                         srq->log_slots);
    }
    srq->limit = (uint16_t)cmd->in_param;
    return CX_OK;
}

CxStatus cx_srq_hold(CxCard *card, uint32_t srqn, CxSrq **srq)
{
    CxStatus status = cx_object_check(card, CX_SRQ, srqn);

    if (status) {
        return status;
    }
    *srq = cx_object_find(card, CX_SRQ, srqn);
    if (!*srq) {
        return cx_refuse(card, CX_BAD_OWNERSHIP, "C29",
                         "SRQ %#x has not been handed over", srqn);
    }
    (*srq)->users++;
    return CX_OK;
}

static void stop(CxCard *card)
{
    CxSrq *srq;

    for (uint32_t i = 0; (srq = cx_object_next(card, CX_SRQ, &i)); i++) {
        srq_free(srq);
    }
}

static bool touch(CxCard *card)
{
    const CxSrq *srq;

    for (uint32_t i = 0; (srq = cx_object_next(card, CX_SRQ, &i)); i++) {
        if (!cx_buffer_touch(card, &srq->ring) || !touch_record(srq)) {
            return false;
        }
    }
    return true;
}

static const CxCommand commands[] = {
    { 0x35, "SW2HW_SRQ", sw2hw_srq, CX_PHASE_OPEN, .in_bytes = SRQC_BYTES },
    { 0x36, "HW2SW_SRQ", hw2sw_srq, CX_PHASE_OPEN, .out_bytes = SRQC_BYTES,
      .op_mods = CX_OP_MOD(0) | CX_OP_MOD(HW2SW_NO_OUTPUT) },
    { 0x37, "QUERY_SRQ", query_srq, CX_PHASE_OPEN, .out_bytes = SRQC_BYTES },
    { 0x40, "ARM_SRQ", arm_srq, .phases = CX_PHASE_OPEN },
    { 0 },
};

const CxComponent cx_srq_component = {
    .stop = stop,
    .touch = touch,
    .commands = commands,
};
