/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that move a QP between states (C42), and the special QPs. */
#include <limits.h>
#include <stdlib.h>

#include "qp.h"

enum {
    OP_RST2INIT = 0x19,
    OP_INIT2RTR = 0x1a,
    OP_RTR2RTS = 0x1b,
    OP_RTS2RTS = 0x1c,
    OP_SQERR2RTS = 0x1d,
    OP_2ERR = 0x1e,
    OP_RTS2SQD = 0x1f,
    OP_SQD2RTS = 0x20,
    OP_2RST = 0x21,
    OP_QUERY = 0x22,
    OP_CONF_SPECIAL = 0x23,
    OP_INIT2INIT = 0x2d,
    OP_SQD2SQD = 0x38,

    RESET_NO_OUTPUT = 1 << 0,
    RESET_SKIP_ERROR = 1 << 1,
    DRAINED_EVENT_BIT = 31,
    SPECIAL_BLOCK_QPS = 8,

    /* U7: the mask bits that the verbs' legal attributes lead to */
    IN_INIT = QP_MASK_PKEY_INDEX | QP_MASK_QKEY | QP_MASK_ACCESS,
    IN_RTS = QP_MASK_QKEY | QP_MASK_ACCESS | QP_MASK_ALTERNATE_PATH |
             QP_MASK_RNR_TIMER | QP_MASK_MIGRATION,
    OF_RESPONDER = QP_MASK_PRIMARY_PATH | QP_MASK_SCHEDULE |
                   QP_MASK_RESPONDER_DEPTH,
    OF_REQUESTER = QP_MASK_INITIATOR_DEPTH | QP_MASK_RETRIES |
                   QP_MASK_RNR_RETRIES | QP_MASK_ACK_TIMEOUT,
};

typedef struct Transition {
    CxQpState from, to;
    uint32_t mask;   /* the bits that it accepts */
    uint32_t fields; /* what it takes without them */
} Transition;

static const Transition transitions[] = {
    [OP_RST2INIT] = { QP_RESET, QP_INIT, IN_INIT, QP_FIELDS_OF_INIT },
    [OP_INIT2INIT] = { QP_INIT, QP_INIT, IN_INIT, 0 },
    [OP_INIT2RTR] = { QP_INIT, QP_RTR,
                      IN_INIT | OF_RESPONDER | QP_MASK_ALTERNATE_PATH |
                          QP_MASK_RNR_TIMER | QP_MASK_COUNTER |
                          QP_MASK_VLAN_STRIPPING,
                      QP_FIELDS_OF_RTR },
    [OP_RTR2RTS] = { QP_RTR, QP_RTS, IN_RTS | OF_REQUESTER, QP_FIELDS_OF_RTS },
    [OP_RTS2RTS] = { QP_RTS, QP_RTS, IN_RTS, 0 },
    [OP_SQERR2RTS] = { QP_SQ_ERROR, QP_RTS, QP_MASK_QKEY | QP_MASK_ACCESS, 0 },
    [OP_SQD2RTS] = { QP_SQ_DRAINED, QP_RTS, IN_RTS, 0 },
    [OP_SQD2SQD] = { QP_SQ_DRAINED, QP_SQ_DRAINED,
                     IN_INIT | IN_RTS | OF_RESPONDER | OF_REQUESTER, 0 },
};

/*
 * What neither mlx4 nor the vendor's layout names.  Gaps beside a value that
 * an application gives are left out, since mlx4 lets such values spill.
 */
static const CxField reserved_fields[] = {
    CX_FIELD(0x00, 27, 20), CX_FIELD(0x00, 15, 14), CX_FIELD(0x00, 10, 0),
    CX_FIELD(0x04, 31, 24), CX_FLAG(0x08, 5),       CX_FIELD(0x08, 3, 0),
    CX_FIELD(0x0c, 31, 24), CX_BE32(0x74),          CX_FIELD(0x7c, 31, 24),
    CX_FIELD(0x80, 47, 0),  CX_FIELD(0x9c, 31, 24), CX_BE32(0xb8),
    CX_BE64(0xe0),          CX_BE64(0xe8),          CX_BE64(0xf0),
};

static const char *const state_names[] = {
    "RESET", "INIT", "RTR", "RTS", "SQER", "SQD", "ERR", "SQD, draining",
};

/* The QP that a command names; NULL with a refusal, also if it is in RESET. */
static CxQp *operand(CxCard *card, const CxCmd *cmd, const char *rule,
                     CxStatus *status)
{
    uint32_t qpn = cmd->in_mod & QPN_MASK;
    CxQp *qp = cx_object_find(card, CX_QP, qpn);

    *status = cx_object_check(card, CX_QP, qpn);
    if (!*status && !qp) {
        *status = cx_refuse(card, CX_BAD_QP_STATE, rule, "the QP is in RESET");
    } else if (!*status && qp->qpn != qpn) {
        *status = cx_refuse(card, CX_BAD_PARAM, "C45",
                            "its context belongs to QP %#x", qp->qpn);
    }
    return *status ? NULL : qp;
}

/* Software cannot know that the card has moved a QP, or has yet to drain it. */
static CxStatus check_state(CxQp *qp, CxQpState from)
{
    if (qp->state == from) {
        return CX_OK;
    }
    if (qp->moved_by_card ||
        (qp->state == QP_SQ_DRAINING && from == QP_SQ_DRAINED)) {
        return CX_BAD_QP_STATE;
    }
    return cx_refuse(qp->card, CX_BAD_QP_STATE, "C42", "the QP is in %s",
                     state_names[qp->state]);
}

static CxStatus check_reserved(CxCard *card, const uint8_t *context)
{
    for (size_t i = 0; i < CX_ARRAY_SIZE(reserved_fields); i++) {
        if (cx_get64(context, reserved_fields[i])) {
            return cx_refuse(card, CX_BAD_PARAM, "C9", "unused bits are set at "
                             "%#x of the context",
                             cx_field_offset(reserved_fields[i]));
        }
    }
    return CX_OK;
}

static CxStatus check_context(CxCard *card, const uint8_t *context,
                              uint32_t mask)
{
    const CxOption options[] = {
        { "counters, unless INIT_HCA enables them", mask & QP_MASK_COUNTER,
          card->hca.counters },
        { "a mask bit for VLAN stripping", mask & QP_MASK_VLAN_STRIPPING,
          card->caps.vlan_stripping_mask },
        { "receives with their FCS", cx_get(context, QPC_KEEP_FCS),
          card->caps.flags & CX_CAP_KEEP_FCS },
        { "RoCE v2",
          cx_get(context, QPC_ROCE_MODE) || cx_get(context, QPC_ROCE_ENTROPY),
          card->caps.roce_v2 },
    };
    CxStatus status = cx_check_options(card, options, CX_ARRAY_SIZE(options));

    return status ? status : check_reserved(card, context);
}

static CxStatus check_input(CxCard *card, const CxCmd *cmd, uint32_t *fields)
{
    const Transition *transition = &transitions[cmd->opcode];
    uint32_t mask = cx_get(cmd->in, QP_MAILBOX_MASK);

    *fields = mask | transition->fields;
    if (mask & ~QP_MASK_KNOWN) {
        return cx_refuse(card, CX_BAD_PARAM, "C44", "unknown mask bits %#x",
                         mask & ~QP_MASK_KNOWN);
    }
    if (mask & ~transition->mask) {
        return cx_refuse(card, CX_BAD_PARAM, "U7",
                         "no driver sends mask bits %#x with this transition",
                         mask & ~transition->mask);
    }
    return check_context(card, cmd->in + QP_MAILBOX_CONTEXT, mask);
}

static CxStatus rst2init(CxCard *card, CxCmd *cmd)
{
    uint32_t qpn = cmd->in_mod & QPN_MASK;
    CxQp *qp = cx_object_find(card, CX_QP, qpn);
    uint32_t fields;
    CxStatus status = check_input(card, cmd, &fields);

    if (status) {
        return status;
    }
    if (qp) {
        return cx_refuse(card, CX_BAD_QP_STATE, "C42", "QP %#x is in %s",
                         qp->qpn, state_names[qp->state]);
    }
    return cx_qp_create(card, qpn, cmd->in + QP_MAILBOX_CONTEXT, fields);
}

static void enter(CxQp *qp, CxQpState state)
{
    if (state == QP_RTR) {
        qp->responder.expected_psn = cx_qpc(qp, QPC_RECEIVE_PSN);
    } else if (qp->state == QP_RTR) {
        cx_requester_start(qp, cx_qpc(qp, QPC_SEND_PSN));
    } else if (qp->state == QP_SQ_ERROR) {
        cx_sq_flush(qp, UINT_MAX);
        cx_requester_start(qp, qp->requester.unsent_psn);
    }
    if (qp->state == QP_ERROR) {
        return; /* that flush overran its CQ */
    }
    qp->state = state;
    qp->moved_by_card = false;
    if (state == QP_RTS && qp->sq.unstarted) {
        cx_qp_wake(qp);
    }
}

static CxStatus modify(CxCard *card, CxCmd *cmd)
{
    const Transition *transition = &transitions[cmd->opcode];
    CxStatus status;
    CxQp *qp = operand(card, cmd, "C42", &status);
    uint32_t fields;

    if (!qp) {
        return status;
    }
    status = check_input(card, cmd, &fields);
    status = status ? status : check_state(qp, transition->from);
    status = status ? status
                    : cx_qp_update(qp, cmd->in + QP_MAILBOX_CONTEXT, fields);
    if (!status) {
        enter(qp, transition->to);
    }
    return status;
}

static void note_unused_mailbox(CxCard *card, const CxCmd *cmd)
{
    if (cmd->in_param) {
        cx_tolerated(card, "T4");
    }
}

static CxStatus rts2sqd(CxCard *card, CxCmd *cmd)
{
    CxStatus status;
    CxQp *qp = operand(card, cmd, "C42", &status);

    status = qp ? check_state(qp, QP_RTS) : status;
    if (!qp || status) {
        return status;
    }
    note_unused_mailbox(card, cmd);
    qp->state = QP_SQ_DRAINING;
    qp->drained_event_due = cmd->in_mod >> DRAINED_EVENT_BIT;
    cx_requester_advance(qp, qp->requester.unacked_psn);
    return CX_OK;
}

static CxStatus to_error(CxCard *card, CxCmd *cmd)
{
    CxStatus status;
    CxQp *qp = operand(card, cmd, "U6", &status);

    if (qp) {
        note_unused_mailbox(card, cmd);
        cx_qp_enter_error(qp);
        qp->moved_by_card = false;
    }
    return status;
}

static CxStatus to_reset(CxCard *card, CxCmd *cmd)
{
    CxStatus status;
    CxQp *qp = operand(card, cmd, "U6", &status);

    if (!qp) {
        return status;
    }
    if (!(cmd->op_mod & RESET_SKIP_ERROR)) { /* C46 */
        cx_qp_enter_error(qp);
        cx_sq_flush(qp, UINT_MAX);
        cx_rq_flush(qp, qp->rq.ring.slots + 1);
    }
    if (cmd->op_mod & RESET_NO_OUTPUT) {
        cmd->out_bytes = 0;
    }
    if (qp->srq) {
        cx_timer_expire(card, &qp->rq.poll); /* C36: a last-WQE event */
    }
    cx_junk(card, cmd->out, QP_MAILBOX_CONTEXT);
    cx_qp_describe(qp, cmd->out + QP_MAILBOX_CONTEXT);
    cx_rq_touch_record(qp);
    cx_qp_free(qp);
    return CX_OK;
}

static CxStatus query(CxCard *card, CxCmd *cmd)
{
    CxStatus status;
    CxQp *qp = operand(card, cmd, "C42", &status);

    if (qp) {
        cx_junk(card, cmd->out, QP_MAILBOX_CONTEXT);
        cx_qp_describe(qp, cmd->out + QP_MAILBOX_CONTEXT);
    }
    return status;
}

static CxQp *live_qp_in_block(CxCard *card, uint32_t base)
{
    CxQp *qp = NULL;

    for (unsigned i = 0; base && !qp && i < NOT_SPECIAL * SPECIAL_PORTS; i++) {
        qp = cx_object_find(card, CX_QP, base + i);
    }
    return qp;
}

static CxStatus conf_special(CxCard *card, CxCmd *cmd)
{
    uint32_t base = cmd->in_mod;
    CxQp *qp = live_qp_in_block(card, card->queues->special_base);

    qp = qp ? qp : live_qp_in_block(card, base);
    if (qp) {
        return cx_refuse(card, CX_BAD_PARAM, "C47", "QP %#x is in use",
                         qp->qpn);
    }
    if (!base) {
        cx_tolerated(card, "T11");
    } else if (base % SPECIAL_BLOCK_QPS || base > QPN_MASK ||
               base % CX_BIT(card->hca.log_count[CX_QP]) <
                   card->caps.reserved[CX_QP]) {
        return cx_refuse(card, CX_BAD_PARAM, "C47",
                         "not the first of 8 aligned, unreserved QPs");
    }
    card->queues->special_base = base;
    return CX_OK;
}

static void create(CxCard *card)
{
    card->queues = cx_alloc(sizeof(*card->queues));
    TAILQ_INIT(&card->queues->blocked);
}

static void stop(CxCard *card)
{
    CxQp *qp;

    for (uint32_t i = 0; (qp = cx_object_next(card, CX_QP, &i)); i++) {
        cx_qp_free(qp);
    }
    cx_uars_free(card);
    card->queues->special_base = 0;
}

static bool touch(CxCard *card)
{
    const CxQp *qp;

    for (uint32_t i = 0; (qp = cx_object_next(card, CX_QP, &i)); i++) {
        if (!cx_buffer_touch(card, &qp->buffer) || !cx_rq_touch_record(qp)) {
            return false;
        }
    }
    return true;
}

static void destroy(CxCard *card)
{
    free(card->queues);
}

#define TRANSITION(name, handler)                                              \
    { OP_##name, #name "_QP", handler, CX_PHASE_OPEN,                          \
      .in_bytes = QP_MAILBOX_BYTES }

static const CxCommand commands[] = {
    TRANSITION(RST2INIT, rst2init),
    TRANSITION(INIT2INIT, modify),
    TRANSITION(INIT2RTR, modify),
    TRANSITION(RTR2RTS, modify),
    TRANSITION(RTS2RTS, modify),
    TRANSITION(SQERR2RTS, modify),
    TRANSITION(SQD2RTS, modify),
    TRANSITION(SQD2SQD, modify),
    { OP_RTS2SQD, "RTS2SQD_QP", rts2sqd, CX_PHASE_OPEN,
      .in_bytes = QP_MAILBOX_BYTES, .flags = CX_CMD_IN_OPTIONAL },
    { OP_2ERR, "2ERR_QP", to_error, CX_PHASE_OPEN,
      .in_bytes = QP_MAILBOX_BYTES, .flags = CX_CMD_IN_OPTIONAL },
    { OP_2RST, "2RST_QP", to_reset, CX_PHASE_OPEN,
      .out_bytes = QP_MAILBOX_BYTES, .flags = CX_CMD_OUT_OPTIONAL,
      .op_mods = CX_OP_MOD(0) | CX_OP_MOD(1) | CX_OP_MOD(2) | CX_OP_MOD(3) },
    { OP_QUERY, "QUERY_QP", query, CX_PHASE_OPEN,
      .out_bytes = QP_MAILBOX_BYTES },
    { OP_CONF_SPECIAL, "CONF_SPECIAL_QP", conf_special,
      .phases = CX_PHASE_OPEN },
    { 0 },
};

const CxComponent cx_qp_component = {
    .create = create,
    .stop = stop,
    .destroy = destroy,
    .touch = touch,
    .commands = commands,
};
