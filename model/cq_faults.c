/* SPDX-License-Identifier: GPL-2.0-or-later */
/* CQs that fail, and completions with one field that makes no sense. */
#include "qp.h"

#include <strings.h>

/* Neither a send nor a receive ends with one of these. */
static const uint8_t undefined_opcodes[] = { 0x04, 0x07, 0x0d, 0x13, 0x17,
                                             0x1d, 0x1f };

typedef struct Request {
    CxCqeLie lie;
    bool every_cq;
    uint32_t cqn;
    CxQp *qp; /* if the CQ was named by one */
} Request;

static uint32_t wild_value(CxCard *card, CxField field)
{
    uint32_t qpn;

    if (field == CQE_OPCODE) {
        return undefined_opcodes[cx_random(card,
                                           CX_ARRAY_SIZE(undefined_opcodes))];
    }
    if (field == CQE_WQE_INDEX) {
        return 0x8000 + cx_random(card, 0x7000);
    }
    /* The firmware's own numbers are never in use, so this ends. */
    do {
        qpn = cx_random(card, QPN_MASK + 1);
    } while (cx_object_find(card, CX_QP, qpn));
    return qpn;
}

/* Applications know their QPs' numbers, and not their CQs'. */
static bool parse_cq(CxCard *card, const char *text, Request *request,
                     CxError *error)
{
    enum { PREFIX = sizeof("send:") - 1 };
    bool send = !strncasecmp(text, "send:", PREFIX);
    bool by_qp = send || !strncasecmp(text, "recv:", PREFIX);
    uint64_t number = 0;
    const CxCq *cq = NULL;

    request->every_cq = !strcasecmp(text, "all");
    if (!request->every_cq &&
        !cx_parse_number(by_qp ? text + PREFIX : text, by_qp ? "QPN" : "CQN", 0,
                         QPN_MASK, &number, error)) {
        return false;
    }
    request->cqn = (uint32_t)number;
    if (!by_qp) {
        return true;
    }
    request->qp = cx_object_find(card, CX_QP, number);
    if (request->qp) {
        cq = send ? request->qp->send_cq : request->qp->receive_cq;
    }
    request->cqn = cq ? cq->cqn : 0;
    return cq || cx_fail(error, "the card has no such QP, or it has no such CQ");
}

static bool parse(CxCard *card, char **args, Request *request, CxError *error)
{
    static const struct {
        const char *name;
        CxField field;
    } fields[] = {
        { "qpn", CQE_QPN }, { "index", CQE_WQE_INDEX }, { "opcode", CQE_OPCODE },
    };
    uint64_t value = 0;
    CxField field = 0;

    for (size_t i = 0; i < CX_ARRAY_SIZE(fields); i++) {
        field = strcasecmp(args[1], fields[i].name) ? field : fields[i].field;
    }
    if (!field) {
        return cx_fail(error, "the field is qpn, index or opcode, not '%s'",
                       args[1]);
    }
    if (!parse_cq(card, args[0], request, error) ||
        (args[2] && !cx_parse_number(args[2], "VALUE", 0, cx_field_max(field),
                                     &value, error))) {
        return false;
    }
    request->lie.field = field;
    request->lie.value = args[2] ? (uint32_t)value : wild_value(card, field);
    return true;
}

static CxCq *next_cq(CxCard *card, const Request *request, uint32_t *cqn)
{
    CxCq *cq = cx_object_next(card, CX_CQ, cqn);

    return request->every_cq || *cqn == request->cqn ? cq : NULL;
}

static bool spoil_next(CxCard *card, char **args, CxError *error)
{
    Request request = { 0 };
    bool any = false;
    CxCq *cq;

    if (!parse(card, args, &request, error)) {
        return false;
    }
    for (uint32_t i = request.cqn; (cq = next_cq(card, &request, &i)); i++) {
        cq->next_lie = request.lie;
        any = true;
    }
    return any || cx_fail(error, "the card has no such CQ");
}

/* For each CQ, one QP that completes on it. */
static void find_users(CxCard *card, CxTable *users)
{
    CxQp *qp;

    for (uint32_t i = 0; (qp = cx_object_next(card, CX_QP, &i)); i++) {
        if (qp->send_cq) {
            cx_table_set(users, qp->send_cq->cqn, qp);
        }
        if (qp->receive_cq) {
            cx_table_set(users, qp->receive_cq->cqn, qp);
        }
    }
}

static bool push_extra(CxCq *cq, const CxQp *qp, CxCqeLie lie)
{
    uint8_t cqe[CQE_BYTES];
    bool send;

    if (!qp && lie.field != CQE_QPN) {
        return false;
    }
    send = !qp || (qp->send_cq == cq &&
                   (qp->receive_cq != cq || cx_random(cq->card, 2)));
    cx_cqe_init(cq->card, cqe, send, send ? WQE_SEND : CQE_OP_SEND);
    cx_put(cqe, CQE_LINK_FLAGS, 0);
    cx_put(cqe, CQE_QPN, qp ? qp->qpn : 0);
    cx_put(cqe, CQE_WQE_INDEX, 0);
    cx_put(cqe, CQE_BYTE_COUNT, 0);
    cx_put(cqe, lie.field, lie.value);
    cx_cq_push(cq, cqe, true);
    return true;
}

static bool add_extra(CxCard *card, char **args, CxError *error)
{
    Request request = { 0 };
    CxTable users = { 0 };
    bool any = false;
    CxCq *cq;

    if (!parse(card, args, &request, error)) {
        return false;
    }
    if (request.qp) {
        cx_table_set(&users, request.cqn, request.qp);
    } else {
        find_users(card, &users);
    }
    for (uint32_t i = request.cqn; (cq = next_cq(card, &request, &i)); i++) {
        any |= push_extra(cq, cx_table_get(&users, i), request.lie);
    }
    cx_table_clear(&users);
    return any || cx_fail(error, "the card has no such CQ%s",
                          request.lie.field == CQE_QPN ? "" : " with a QP");
}

static bool fail_cq(CxCard *card, char **args, CxError *error)
{
    Request request = { 0 };
    CxCq *cq;

    if (!parse_cq(card, args[0], &request, error)) {
        return false;
    }
    cq = request.every_cq ? NULL : cx_object_find(card, CX_CQ, request.cqn);
    if (cq) {
        cx_cq_fail(cq, CQ_WRITE_FAILED);
    }
    return cq || cx_fail(error, "the card has no such CQ");
}

#define USAGE "CQN|send:QPN|recv:QPN|all qpn|index|opcode [VALUE]"

const CxComponent cx_cq_faults_component = {
    .faults = (const CxFault[]){
        { "cq-error", "CQN|send:QPN|recv:QPN", 1, 1, fail_cq },
        { "cqe-extra", USAGE, 2, 3, add_extra },
        { "cqe-spoil", USAGE, 2, 3, spoil_next },
        { 0 },
    },
};
