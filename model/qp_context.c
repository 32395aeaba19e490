/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which fields of a mailbox a transition takes (C43, C44), and what values it
 * accepts (C45, C47).  The QP's own context only ever gets those fields.
 */
#include <stdlib.h>
#include <string.h>

#include "qp.h"

enum {
    SCHEDULE_PORT = 0x40,
    SCHEDULE_QP0 = 0x3f,
    SCHEDULE_DATA = 0x83,
    NO_COUNTER = 0xff,
    MTU_4096 = 5,
    ABSENT_RQ_SHAPE = 0xfc,

    INIT = QP_FIELDS_OF_INIT,
    RTR = QP_FIELDS_OF_RTR,
    RTS = QP_FIELDS_OF_RTS,
};

typedef struct TakenField {
    CxField field;
    uint32_t when; /* any of these bits takes it */
} TakenField;

static const TakenField taken_fields[] = {
    { QPC_TRANSPORT, INIT },
    { QPC_RSS, INIT },
    { QPC_PD, INIT },
    { QPC_RQ_SHAPE, INIT },
    { QPC_SQ_SHAPE, INIT },
    { QPC_RESERVED_LKEY, INIT },
    { QPC_FAST_REGISTER, INIT },
    { QPC_UAR, INIT },
    { QPC_LOG_ACK_INTERVAL, INIT },
    { QPC_SEND_CQN, INIT },
    { QPC_RECEIVE_CQN, INIT },
    { QPC_HAS_SRQ, INIT },
    { QPC_SRQN, INIT },
    { QPC_XRC_DOMAIN, INIT },
    { QPC_RECORD, INIT },
    { QPC_INLINE_RECEIVE, INIT },
    { QPC_KEEP_FCS, INIT },
    { QPC_KEEP_VLAN, INIT | QP_MASK_VLAN_STRIPPING },
    { QPC_PAGE_OFFSET, INIT },
    { QPC_LOG_PAGE, INIT },
    { QPC_MTT_OFFSET, INIT },
    { QPC_INVALID_CREDITS, INIT | RTR },
    { QPC_MIGRATION, INIT | QP_MASK_MIGRATION },
    { QPC_QKEY, INIT | QP_MASK_QKEY },
    { QPC_REMOTE_READ, INIT | QP_MASK_REMOTE_READ },
    { QPC_REMOTE_WRITE, INIT | QP_MASK_REMOTE_WRITE },
    { QPC_REMOTE_ATOMIC, INIT | QP_MASK_REMOTE_ATOMIC },
    { QPC_PRIMARY(PATH_PKEY_INDEX), INIT | QP_MASK_PKEY_INDEX },

    { QPC_MTU, RTR },
    { QPC_LOG_MAX_MESSAGE, RTR },
    { QPC_ROCE_MODE, RTR },
    { QPC_REMOTE_QPN, RTR },
    { QPC_RECEIVE_PSN, RTR },
    { QPC_LOG_RESPONDER_DEPTH, RTR | QP_MASK_RESPONDER_DEPTH },
    { QPC_PRIMARY(PATH_SCHEDULE), RTR | QP_MASK_SCHEDULE },
    { QPC_PRIMARY(PATH_COUNTER), QP_MASK_COUNTER },
    { QPC_RNR_TIMER, QP_MASK_RNR_TIMER },

    { QPC_SEND_PSN, RTS },
    { QPC_ROCE_ENTROPY, RTS },
    { QPC_PRIMARY(PATH_ACK_TIMEOUT), RTS | QP_MASK_ACK_TIMEOUT },
    { QPC_RETRIES, RTS | QP_MASK_RETRIES },
    { QPC_RNR_RETRIES, RTS | QP_MASK_RNR_RETRIES },
    { QPC_LOG_INITIATOR_DEPTH, RTS | QP_MASK_INITIATOR_DEPTH },

    { QPC_ALTERNATE(PATH_PKEY_INDEX), QP_MASK_ALTERNATE_PATH },
    { QPC_ALTERNATE(PATH_ACK_TIMEOUT), QP_MASK_ALTERNATE_PATH },
    { QPC_ALTERNATE(PATH_SCHEDULE), QP_MASK_ALTERNATE_PATH },
};

/* What either path takes as a whole. */
static const CxField address_fields[] = {
    PATH_CONTROLS,    PATH_LIDS,      PATH_ROUTING, PATH_FLOW,
    PATH_DGID_PREFIX, PATH_DGID_GUID, PATH_VLAN,    PATH_DMAC,
};

static void copy_field(uint8_t *to, const uint8_t *from, CxField field)
{
    cx_put(to, field, cx_get64(from, field));
}

static void copy_fields(uint8_t *to, const uint8_t *from, uint32_t fields)
{
    for (size_t i = 0; i < CX_ARRAY_SIZE(taken_fields); i++) {
        if (taken_fields[i].when & fields) {
            copy_field(to, from, taken_fields[i].field);
        }
    }
    for (size_t i = 0; i < CX_ARRAY_SIZE(address_fields); i++) {
        if (fields & (RTR | QP_MASK_PRIMARY_PATH)) {
            copy_field(to, from, QPC_PRIMARY(address_fields[i]));
        }
        if (fields & QP_MASK_ALTERNATE_PATH) {
            copy_field(to, from, QPC_ALTERNATE(address_fields[i]));
        }
    }
}

static CxStatus check_transport(CxQp *qp)
{
    CxCard *card = qp->card;

    switch (qp->transport) {
    case TRANSPORT_MLX:
        return CX_OK;
    case TRANSPORT_RC:
    case TRANSPORT_UC:
    case TRANSPORT_UD:
    case TRANSPORT_XRC:
        if (cx_qp_special(qp) != NOT_SPECIAL) {
            return cx_refuse(card, CX_BAD_PARAM, "C47",
                             "a special QP with transport %u", qp->transport);
        }
        return CX_OK;
    default:
        return cx_refuse(card, CX_BAD_PARAM, "C45", "there is no transport %u",
                         qp->transport);
    }
}

/*
 * D39.  The card knows no kernel, but only a kernel can own the special QPs:
 * any other UAR is taken to be an application's.
 */
static void check_privilege(CxQp *qp)
{
    CxQp *qp1 = cx_qp_find_special(qp->card, SPECIAL_QP1, 1);

    if ((qp->user.reserved_lkey || cx_qpc(qp, QPC_FAST_REGISTER)) && qp1 &&
        cx_qpc(qp1, QPC_UAR) != cx_qpc(qp, QPC_UAR)) {
        cx_violation(qp->card, "D39",
                     "fast registration or the reserved L_Key on UAR %u, "
                     "while the kernel's is %u",
                     cx_qpc(qp, QPC_UAR), cx_qpc(qp1, QPC_UAR));
    }
}

static CxRing ring_of(const CxQp *qp, CxField log_slots, CxField log_stride)
{
    return (CxRing){
        .slots = CX_BIT(cx_qpc(qp, log_slots)),
        .stride = WQE_UNIT_BYTES << cx_qpc(qp, log_stride),
    };
}

static uint64_t ring_bytes(const CxRing *ring)
{
    return (uint64_t)ring->slots * ring->stride;
}

static CxStatus check_ring(CxCard *card, const char *name, const CxRing *ring,
                           unsigned least_stride, unsigned most_stride)
{
    if (ring->slots > CX_BIT(card->caps.log_max_qp_wqes)) {
        return cx_refuse(card, CX_BAD_PARAM, "C28",
                         "an %s of %u slots, but the limit is 2^%u", name,
                         ring->slots, card->caps.log_max_qp_wqes);
    }
    if (ring->stride < least_stride || ring->stride > most_stride) {
        return cx_refuse(card, CX_BAD_PARAM, "C45",
                         "an %s stride of %u bytes, outside %u to %u", name,
                         ring->stride, least_stride, most_stride);
    }
    return CX_OK;
}

static CxStatus shape_sq(CxQp *qp)
{
    CxRing ring = ring_of(qp, QPC_LOG_SQ_SLOTS, QPC_LOG_SQ_STRIDE);

    if (qp->transport == TRANSPORT_XRC && ring.stride < WQE_CHUNK_BYTES) {
        cx_tolerated(qp->card, "W10"); /* a target, which never sends */
        return CX_OK;
    }
    qp->sq.ring = ring;
    return check_ring(qp->card, "SQ", &ring, WQE_CHUNK_BYTES,
                      WQE_MAX_SEND_BYTES);
}

static CxStatus shape_rq(CxQp *qp)
{
    CxCard *card = qp->card;

    if (cx_qpc(qp, QPC_HAS_SRQ) || qp->transport == TRANSPORT_XRC) {
        if (cx_qpc(qp, QPC_RQ_SHAPE) == ABSENT_RQ_SHAPE) {
            cx_tolerated(card, "W9");
        }
        return CX_OK;
    }
    /* W10: a QP that only sends Ethernet has no ring behind its record. */
    if (qp->transport == TRANSPORT_MLX && cx_qp_special(qp) == NOT_SPECIAL &&
        !cx_qpc(qp, QPC_RQ_SHAPE)) {
        return CX_OK;
    }
    if (cx_get64(qp->context, QPC_RECORD) % RECEIVE_RECORD_BYTES) {
        return cx_refuse(card, CX_BAD_PARAM, "C28",
                         "the doorbell record is not aligned to 4 bytes");
    }
    qp->rq.ring = ring_of(qp, QPC_LOG_RQ_SLOTS, QPC_LOG_RQ_STRIDE);
    return check_ring(card, "RQ", &qp->rq.ring, WQE_UNIT_BYTES,
                      card->caps.max_rq_desc_bytes);
}

static CxStatus claim_rings(CxQp *qp)
{
    CxRing *sq = &qp->sq.ring, *rq = &qp->rq.ring;
    CxStatus status = shape_sq(qp);

    status = status ? status : shape_rq(qp);
    if (status || (!sq->slots && !rq->slots)) {
        return status;
    }
    if (rq->stride > sq->stride) { /* D10 */
        sq->offset = ring_bytes(rq);
    } else {
        rq->offset = ring_bytes(sq);
    }
    qp->buffer = (CxBuffer){
        .what = "QP rings",
        .mtt_offset = cx_get64(qp->context, QPC_MTT_OFFSET),
        .page_shift = cx_qpc(qp, QPC_LOG_PAGE) + CX_QUEUE_PAGE_SHIFT,
        .first_byte = cx_get64(qp->context, QPC_PAGE_OFFSET) * WQE_CHUNK_BYTES,
        .bytes = ring_bytes(sq) + ring_bytes(rq),
    };
    return cx_buffer_claim(qp->card, &qp->buffer);
}

static CxStatus claim_resources(CxQp *qp, const uint8_t *context)
{
    CxCard *card = qp->card;
    CxStatus status = check_transport(qp);

    status = status ? status : cx_pd_check(card, qp->user.pd);
    status = status ? status : cx_path_check_pkey(
                                   card, qp->context + QPC_PRIMARY_PATH, false);
    status = status ? status
                    : cx_cq_hold(card, cx_qpc(qp, QPC_SEND_CQN), &qp->send_cq);
    status = status ? status : cx_cq_hold(card, cx_qpc(qp, QPC_RECEIVE_CQN),
                                          &qp->receive_cq);
    if (!status && cx_qpc(qp, QPC_HAS_SRQ)) {
        status = cx_srq_hold(card, cx_qpc(qp, QPC_SRQN), &qp->srq);
    }
    if (status) {
        return status;
    }
    return cx_qpc(qp, QPC_RSS) ? cx_rss_take(qp, context) : claim_rings(qp);
}

CxStatus cx_qp_create(CxCard *card, uint32_t qpn, const uint8_t *context,
                      uint32_t fields)
{
    CxStatus status = cx_uar_check(card, cx_get(context, QPC_UAR));
    CxQp *qp;

    if (status) {
        return status;
    }
    qp = cx_alloc(sizeof(*qp));
    status = cx_object_add(card, CX_QP, qpn, qp);
    if (status) {
        free(qp);
        return status;
    }
    copy_fields(qp->context, context, fields);
    cx_put(qp->context, QPC_PRIMARY(PATH_COUNTER), NO_COUNTER);
    qp->card = card;
    qp->qpn = qpn;
    qp->state = QP_INIT;
    qp->transport = (CxTransport)cx_qpc(qp, QPC_TRANSPORT);
    qp->user = (CxKeyUser){ cx_qpc(qp, QPC_PD), qpn,
                            cx_qpc(qp, QPC_RESERVED_LKEY) };
    STAILQ_INIT(&qp->sq.wqes);
    STAILQ_INIT(&qp->responder.responses);
    cx_uar_add_qp(card, cx_qpc(qp, QPC_UAR));

    status = claim_resources(qp, context);
    if (status) {
        cx_qp_free(qp);
    } else if (!cx_qpc(qp, QPC_RSS)) {
        check_privilege(qp);
        cx_rq_start(qp);
    }
    return status;
}

static CxStatus check_schedule(CxQp *qp, const uint8_t *path)
{
    unsigned schedule = cx_get(path, PATH_SCHEDULE);
    unsigned port = cx_get(path, PATH_PORT_INDEX) + 1;
    CxSpecial special = cx_qp_special(qp);
    CxCard *card = qp->card;

    if (special == SPECIAL_QP0 ? (schedule & ~SCHEDULE_PORT) != SCHEDULE_QP0
                               : (schedule & SCHEDULE_DATA) != SCHEDULE_DATA) {
        return cx_refuse(card, CX_BAD_PARAM, "C45", "schedule queue %#04x",
                         schedule);
    }
    if (port > card->caps.ports) {
        return cx_refuse(card, CX_BAD_PARAM, "C45", "there is no port %u", port);
    }
    if (special != NOT_SPECIAL &&
        qp != cx_qp_find_special(card, special, port)) {
        return cx_refuse(card, CX_BAD_PARAM, "C47",
                         "this is not the QP%u of port %u", special, port);
    }
    return CX_OK;
}

static CxStatus check_mtu(CxQp *qp, const uint8_t *context)
{
    unsigned mtu = cx_get(context, QPC_MTU);
    CxCard *card = qp->card;

    /* D47: the second QP1, for RoCE v2, has an ordinary number. */
    if (qp->transport == TRANSPORT_MLX && cx_qp_special(qp) == NOT_SPECIAL &&
        !cx_get(context, QPC_ROCE_MODE)) {
        if (mtu != MTU_RAW_ETHERNET) {
            return cx_refuse(card, CX_BAD_PARAM, "C47",
                             "the MLX transport, outside the special QPs");
        }
        cx_tolerated(card, "T17");
    } else if (!mtu || mtu > MTU_4096) {
        return cx_refuse(card, CX_BAD_PARAM, "C45", "MTU code %u", mtu);
    } else if (mtu == MTU_4096) {
        cx_tolerated(card, "T18");
    }
    return CX_OK;
}

static CxStatus check_path(CxQp *qp, const uint8_t *path)
{
    CxStatus status = check_schedule(qp, path);

    status = status ? status : cx_path_check_pkey(qp->card, path, true);
    return status ? status : cx_path_check_address(qp, path);
}

static CxStatus check_ready_to_receive(CxQp *qp, const uint8_t *context)
{
    CxStatus status = check_mtu(qp, context);

    if (qp->srq && !cx_get(context, QPC_INVALID_CREDITS)) {
        cx_tolerated(qp->card, "T18");
    }
    return status ? status : check_path(qp, context + QPC_PRIMARY_PATH);
}

static CxStatus check_update(CxQp *qp, const uint8_t *context, uint32_t fields)
{
    unsigned depth = cx_get(context, QPC_LOG_RESPONDER_DEPTH);
    CxCard *card = qp->card;
    CxStatus status = CX_OK;

    if (depth > card->hca.log_rdmarc_per_qp) {
        return cx_refuse(card, CX_BAD_PARAM, "C45",
                         "a responder depth of 2^%u, but INIT_HCA gave each QP "
                         "2^%u", depth, card->hca.log_rdmarc_per_qp);
    }
    if (fields & QP_MASK_MIGRATION &&
        cx_get(context, QPC_MIGRATION) == MIGRATION_RESERVED) {
        return cx_refuse(card, CX_BAD_PARAM, "C45", "migration state 2");
    }
    if (fields & RTR) {
        status = check_ready_to_receive(qp, context);
    } else if (fields & QP_MASK_PRIMARY_PATH) {
        status = check_path(qp, context + QPC_PRIMARY_PATH);
    } else if (fields & QP_MASK_PKEY_INDEX) {
        status = cx_path_check_pkey(card, context + QPC_PRIMARY_PATH,
                                    qp->state != QP_INIT);
    }
    if (!status && fields & (RTR | QP_MASK_PRIMARY_PATH)) {
        status = cx_roce_check_path(qp, context);
    }
    status = status ? status : cx_roce_check_update(qp, context, fields);
    if (!status && fields & QP_MASK_ALTERNATE_PATH) {
        status = check_path(qp, context + QPC_ALTERNATE_PATH);
    }
    return status;
}

CxStatus cx_qp_update(CxQp *qp, const uint8_t *context, uint32_t fields)
{
    bool migrated = cx_qpc(qp, QPC_MIGRATION) == MIGRATION_MIGRATED;
    uint8_t updated[QPC_BYTES];
    CxStatus status;

    memcpy(updated, qp->context, QPC_BYTES);
    copy_fields(updated, context, fields);
    /* mlx4 gives a raw Ethernet QP its counters with no mask bit. */
    if (fields & RTR && cx_get(updated, QPC_MTU) == MTU_RAW_ETHERNET) {
        copy_field(updated, context, QPC_PRIMARY(PATH_COUNTER));
    }
    status = check_update(qp, updated, fields);
    if (status) {
        return status;
    }
    memcpy(qp->context, updated, QPC_BYTES);

    if (fields & QP_MASK_ALTERNATE_PATH) {
        qp->has_alternate_path = true;
        qp->migration_refused = false;
    }
    if (!migrated && cx_qpc(qp, QPC_MIGRATION) == MIGRATION_MIGRATED) {
        cx_path_migrate(qp);
    }
    return CX_OK;
}

void cx_qp_describe(const CxQp *qp, uint8_t *context)
{
    const CxRequester *requester = &qp->requester;

    cx_junk(qp->card, context, QPC_BYTES);
    copy_fields(context, qp->context, UINT32_MAX);
    cx_put(context, QPC_STATE, qp->state);
    cx_put(context, QPC_QPN, qp->qpn);
    cx_put(context, QPC_SEND_PSN, requester->unsent_psn);
    cx_put(context, QPC_ACKED_PSN, requester->unacked_psn - 1);
    cx_put(context, QPC_RECEIVE_PSN, qp->responder.expected_psn);
    cx_put(context, QPC_MSN, qp->responder.msn);
    cx_put(context, QPC_RQ_COUNTER, qp->rq.taken);
    cx_put(context, QPC_SQ_COUNTER, qp->sq.seen);
}
