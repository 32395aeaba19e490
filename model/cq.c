/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that hand over, change and reclaim completion queues. */
#include <stdlib.h>

#include "cq.h"

enum {
    CQC_BYTES = 0x40,
    CQC_STATUS = CX_FIELD(0x00, 31, 28),
    CQC_TIMESTAMPS = CX_FLAG(0x00, 19),
    CQC_COLLAPSED = CX_FLAG(0x00, 18),
    CQC_IGNORE_OVERRUN = CX_FLAG(0x00, 17),
    CQC_ARMING = CX_FIELD(0x00, 11, 8),
    CQC_PAGE_OFFSET = CX_FIELD(0x08, 11, 0),
    CQC_LOG_ENTRIES = CX_FIELD(0x0c, 28, 24),
    CQC_UAR = CX_FIELD(0x0c, 23, 0),
    CQC_MODERATION_US = CX_BE16(0x10),
    CQC_MODERATION_COUNT = CX_BE16(0x12),
    CQC_EQN = CX_FIELD(0x14, 8, 0),
    CQC_LOG_PAGE = CX_FIELD(0x18, 29, 24),
    CQC_MTT_OFFSET = CX_FIELD(0x18, 39, 0),
    CQC_NOTIFIED = CX_FIELD(0x20, 23, 0),
    CQC_SOLICITED = CX_FIELD(0x24, 23, 0),
    CQC_CONSUMER = CX_FIELD(0x28, 23, 0),
    CQC_PRODUCER = CX_FIELD(0x2c, 23, 0),
    CQC_RECORD = CX_BE64(0x38),

    SW2HW_PREFILLED = 1,
    HW2SW_NO_OUTPUT = 1,
    MODIFY_RESIZE = 0,
    MODIFY_MODERATION = 1,
    MODIFY_EQ = 2,

    PREFILL_BYTE = 0xcc,
    RECORD_ALIGN = 8,
    BLOCK_BYTES = 4096,
};

static const CxField input_fields[] = {
    CQC_TIMESTAMPS,    CQC_COLLAPSED,        CQC_IGNORE_OVERRUN, CQC_ARMING,
    CQC_PAGE_OFFSET,   CQC_LOG_ENTRIES,      CQC_UAR,            CQC_EQN,
    CQC_MODERATION_US, CQC_MODERATION_COUNT, CQC_LOG_PAGE,       CQC_MTT_OFFSET,
    CQC_RECORD,
};

static CxStatus check_unused(CxCard *card, const uint8_t *context)
{
    return cx_check_unused(card, context, CQC_BYTES, input_fields,
                           CX_ARRAY_SIZE(input_fields));
}

static CxStatus claim_ring(CxCard *card, const uint8_t *context,
                           CxBuffer *ring)
{
    unsigned log_entries = cx_get(context, CQC_LOG_ENTRIES);

    if (log_entries > card->caps.log_max_cqes) {
        return cx_refuse(card, CX_BAD_PARAM, "C28",
                         "2^%u entries, but the limit is 2^%u", log_entries,
                         card->caps.log_max_cqes);
    }
    *ring = (CxBuffer){
        .what = "CQ ring",
        .mtt_offset = cx_get64(context, CQC_MTT_OFFSET),
        .page_shift = cx_get(context, CQC_LOG_PAGE) + CX_QUEUE_PAGE_SHIFT,
        .first_byte = cx_get(context, CQC_PAGE_OFFSET),
        .bytes = (uint64_t)card->hca.cqe_bytes << log_entries,
    };
    if (ring->first_byte) {
        cx_tolerated(card, "W18");
    }
    return cx_buffer_claim(card, ring);
}

/* D23: each slot gets the owner bit that the next index to use it will not. */
static void mark_empty(CxCq *cq)
{
    const CxHca *hca = &cq->card->hca;
    size_t bytes = cx_min(cq->ring.bytes, BLOCK_BYTES);
    uint32_t next_slot = cq->producer & (CX_BIT(cq->log_entries) - 1);
    bool lap = cq->producer >> cq->log_entries & 1;
    uint8_t block[BLOCK_BYTES];
    uint32_t slot = 0;

    cx_junk(cq->card, block, bytes);
    for (uint64_t offset = 0; offset < cq->ring.bytes; offset += bytes) {
        for (size_t at = hca->cqe_offset; at < bytes; at += hca->cqe_bytes) {
            cx_put(block + at, CQE_OWNER, slot++ < next_slot ? lap : !lap);
        }
        if (!cx_buffer_write(cq->card, &cq->ring, offset, block, bytes)) {
            return;
        }
    }
}

static CxStatus check_prefill(CxCard *card, const CxBuffer *ring)
{
    size_t bytes = cx_min(ring->bytes, BLOCK_BYTES);
    uint8_t block[BLOCK_BYTES];

    for (uint64_t offset = 0; offset < ring->bytes; offset += bytes) {
        cx_buffer_read(card, ring, offset, block, bytes);
        for (size_t at = 0; at < bytes; at++) {
            if (block[at] != PREFILL_BYTE) {
                return cx_refuse(card, CX_BAD_PARAM, "C48",
                                 "byte %#zx of a prefilled ring is %#04x",
                                 (size_t)offset + at, block[at]);
            }
        }
    }
    return CX_OK;
}

static CxStatus check_handover(CxCard *card, const CxCmd *cmd)
{
    CxStatus status = check_unused(card, cmd->in);

    if (status) {
        return status;
    }
    if (cmd->op_mod == SW2HW_PREFILLED && !card->caps.sw_cq_init) {
        return cx_refuse(card, CX_BAD_OPCODE, "C48",
                         "this card does not take prefilled rings");
    }
    /* No violation: mlx4 passes an application's wish on to any card. */
    if (cx_get(cmd->in, CQC_TIMESTAMPS) && !card->caps.cq_timestamps) {
        return CX_BAD_PARAM;
    }
    if (cx_get64(cmd->in, CQC_RECORD) % RECORD_ALIGN) {
        return cx_refuse(card, CX_BAD_PARAM, "C28",
                         "the doorbell record is not aligned to 8 bytes");
    }
    if (cx_get(cmd->in, CQC_ARMING) == CQ_FIRED) {
        cx_tolerated(card, "T13");
    }
    return cx_uar_check(card, cx_get(cmd->in, CQC_UAR));
}

static void set_moderation(CxCq *cq, const uint8_t *context)
{
    cq->moderation_us = cx_get(context, CQC_MODERATION_US);
    cq->moderation_count = cx_get(context, CQC_MODERATION_COUNT);
}

static CxCq *cq_new(CxCard *card, uint32_t cqn, const uint8_t *context)
{
    CxCq *cq = cx_alloc(sizeof(*cq));

    cq->card = card;
    cq->cqn = cqn;
    cq->eqn = cx_get(context, CQC_EQN);
    cq->uar = cx_get(context, CQC_UAR);
    cq->ignore_overrun = cx_get(context, CQC_IGNORE_OVERRUN);
    cq->collapsed = cx_get(context, CQC_COLLAPSED);
    cq->timestamps = cx_get(context, CQC_TIMESTAMPS);
    cq->log_entries = cx_get(context, CQC_LOG_ENTRIES);
    cq->record = cx_get64(context, CQC_RECORD);
    cq->sequence = 1;
    set_moderation(cq, context);
    return cq;
}

static void cq_free(CxCq *cq)
{
    cx_timer_stop(cq->card, &cq->event);
    cx_buffer_release(cq->card, &cq->ring);
    cx_eq_drop(cq->card, cq->eqn);
    cx_object_remove(cq->card, CX_CQ, cq->cqn);
    free(cq);
}

/* Takes the CQ's number and its EQ, or neither. */
static CxStatus adopt(CxCq *cq)
{
    CxStatus status = cx_object_add(cq->card, CX_CQ, cq->cqn, cq);

    if (status) {
        return status;
    }
    status = cx_eq_hold(cq->card, cq->eqn);
    if (status) {
        cx_object_remove(cq->card, CX_CQ, cq->cqn);
    }
    return status;
}

static CxStatus sw2hw_cq(CxCard *card, CxCmd *cmd)
{
    CxStatus status = check_handover(card, cmd);
    CxCq *cq;

    if (status) {
        return status;
    }
    cq = cq_new(card, cmd->in_mod, cmd->in);
    status = adopt(cq);
    if (status) {
        free(cq);
        return status;
    }
    status = claim_ring(card, cmd->in, &cq->ring);
    if (!status && cmd->op_mod == SW2HW_PREFILLED) {
        status = check_prefill(card, &cq->ring);
    } else if (!status) {
        mark_empty(cq);
    }
    if (status) {
        cq_free(cq);
    }
    return status;
}

static void describe(CxCq *cq, uint8_t *context)
{
    cx_junk(cq->card, context, CQC_BYTES);
    cx_put(context, CQC_STATUS, cq->status);
    cx_put(context, CQC_TIMESTAMPS, cq->timestamps);
    cx_put(context, CQC_COLLAPSED, cq->collapsed);
    cx_put(context, CQC_IGNORE_OVERRUN, cq->ignore_overrun);
    cx_put(context, CQC_ARMING, cq->arming);
    cx_put(context, CQC_PAGE_OFFSET, cq->ring.first_byte);
    cx_put(context, CQC_LOG_ENTRIES, cq->log_entries);
    cx_put(context, CQC_UAR, cq->uar);
    cx_put(context, CQC_MODERATION_US, cq->moderation_us);
    cx_put(context, CQC_MODERATION_COUNT, cq->moderation_count);
    cx_put(context, CQC_EQN, cq->eqn);
    cx_put(context, CQC_LOG_PAGE, cq->ring.page_shift - CX_QUEUE_PAGE_SHIFT);
    cx_put(context, CQC_MTT_OFFSET, cq->ring.mtt_offset);
    cx_put(context, CQC_NOTIFIED, cq->notified);
    cx_put(context, CQC_SOLICITED, cq->solicited);
    cx_put(context, CQC_CONSUMER, cq->consumer);
    cx_put(context, CQC_PRODUCER, cq->producer);
    cx_put(context, CQC_RECORD, cq->record);
}

static CxStatus query_cq(CxCard *card, CxCmd *cmd)
{
    CxStatus status = CX_OK;
    CxCq *cq = cx_object_owned(card, CX_CQ, cmd->in_mod, &status);

    if (cq) {
        describe(cq, cmd->out);
    }
    return status;
}

static bool touch_record(const CxCq *cq)
{
    return cx_dma_touch(cq->card, cq->record, "a CQ's doorbell record");
}

static CxStatus hw2sw_cq(CxCard *card, CxCmd *cmd)
{
    CxStatus status = CX_OK;
    CxCq *cq = cx_object_owned(card, CX_CQ, cmd->in_mod, &status);

    if (!cq) {
        return status;
    }
    if (cq->users) {
        return cx_refuse(card, CX_BAD_OWNERSHIP, "C29",
                         "%u queues still complete to it", cq->users);
    }
    if (cmd->op_mod == HW2SW_NO_OUTPUT) {
        cmd->out_bytes = 0;
    }
    cx_timer_expire(card, &cq->event); /* C36: read after the CQ is gone */
    describe(cq, cmd->out);
    touch_record(cq);
    cq_free(cq);
    return CX_OK;
}

/* D29: the entry that closes the old ring needs a place in both. */
static CxStatus resize(CxCq *cq, const uint8_t *context)
{
    unsigned log_entries = cx_get(context, CQC_LOG_ENTRIES);
    CxCard *card = cq->card;
    uint8_t cqe[CQE_BYTES];
    CxStatus status;
    CxBuffer ring;

    status = claim_ring(card, context, &ring);
    if (status) {
        return status;
    }
    if (cx_cq_pending(cq) >= CX_BIT(cx_min(log_entries, cq->log_entries))) {
        cx_buffer_release(card, &ring);
        return CX_BAD_SIZE;
    }
    cx_cqe_init(card, cqe, false, CQE_OP_RESIZE);
    /* Reserved numbers, so that no queue's clean-up takes it for its own. */
    cx_put(cqe, CQE_QPN, 0);
    cx_put(cqe, CQE_SOURCE_QPN, 0);
    cx_cq_write(cq, cqe);

    cx_buffer_release(card, &cq->ring);
    cq->ring = ring;
    cq->log_entries = log_entries;
    mark_empty(cq);
    return CX_OK;
}

static CxStatus move_to_eq(CxCq *cq, uint32_t eqn)
{
    CxStatus status = cx_eq_hold(cq->card, eqn);

    if (!status) {
        cx_eq_drop(cq->card, cq->eqn);
        cq->eqn = eqn;
    }
    return status;
}

static CxStatus modify_cq(CxCard *card, CxCmd *cmd)
{
    CxStatus status = CX_OK;
    CxCq *cq = cx_object_owned(card, CX_CQ, cmd->in_mod, &status);

    status = cq ? check_unused(card, cmd->in) : status;
    if (!cq || status) {
        return status;
    }
    switch (cmd->op_mod) {
    case MODIFY_RESIZE:
        return resize(cq, cmd->in);
    case MODIFY_MODERATION:
        set_moderation(cq, cmd->in);
        return CX_OK;
    default:
        return move_to_eq(cq, cx_get(cmd->in, CQC_EQN));
    }
}

CxStatus cx_cq_hold(CxCard *card, uint32_t cqn, CxCq **cq)
{
    CxStatus status = cx_object_check(card, CX_CQ, cqn);

    if (status) {
        return status;
    }
    *cq = cx_object_find(card, CX_CQ, cqn);
    if (!*cq) {
        return cx_refuse(card, CX_BAD_OWNERSHIP, "C29",
                         "CQ %#x has not been handed over", cqn);
    }
    (*cq)->users++;
    return CX_OK;
}

static void stop(CxCard *card)
{
    CxCq *cq;

    for (uint32_t i = 0; (cq = cx_object_next(card, CX_CQ, &i)); i++) {
        cq_free(cq);
    }
}

static bool touch(CxCard *card)
{
    const CxCq *cq;

    for (uint32_t i = 0; (cq = cx_object_next(card, CX_CQ, &i)); i++) {
        if (!cx_buffer_touch(card, &cq->ring) || !touch_record(cq)) {
            return false;
        }
    }
    return true;
}

static const CxCommand commands[] = {
    { 0x16, "SW2HW_CQ", sw2hw_cq, CX_PHASE_OPEN, .in_bytes = CQC_BYTES,
      .op_mods = CX_OP_MOD(0) | CX_OP_MOD(SW2HW_PREFILLED) },
    { 0x17, "HW2SW_CQ", hw2sw_cq, CX_PHASE_OPEN, .out_bytes = CQC_BYTES,
      .op_mods = CX_OP_MOD(0) | CX_OP_MOD(HW2SW_NO_OUTPUT) },
    { 0x18, "QUERY_CQ", query_cq, CX_PHASE_OPEN, .out_bytes = CQC_BYTES },
    { 0x2c, "MODIFY_CQ", modify_cq, CX_PHASE_OPEN, .in_bytes = CQC_BYTES,
      .op_mods = CX_OP_MOD(MODIFY_RESIZE) | CX_OP_MOD(MODIFY_MODERATION) |
                 CX_OP_MOD(MODIFY_EQ) },
    { 0 },
};

const CxComponent cx_cq_component = {
    .stop = stop,
    .touch = touch,
    .commands = commands,
};
