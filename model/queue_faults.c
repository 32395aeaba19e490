/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Faults that strike one queue, with the state change as well as the event. */
#include "qp.h"

static void *find(CxCard *card, CxKind kind, const char *name, const char *text,
                  CxError *error)
{
    uint64_t number;
    void *object;

    if (!cx_parse_number(text, name, 0, QPN_MASK, &number, error)) {
        return NULL;
    }
    object = cx_object_find(card, kind, number);
    if (!object) {
        cx_fail(error, "the card has no %s %s", name, text);
    }
    return object;
}

static bool fail_srq(CxCard *card, char **args, CxError *error)
{
    CxSrq *srq = find(card, CX_SRQ, "SRQ", args[0], error);

    if (srq) {
        cx_srq_fail(srq);
    }
    return srq;
}

static bool fail_qp(CxCard *card, char **args, CxError *error)
{
    CxQp *qp = find(card, CX_QP, "QP", args[0], error);

    if (qp) {
        cx_qp_abort(qp);
    }
    return qp;
}

static bool stall_sends(CxCard *card, char **args, CxError *error)
{
    bool found = false;
    CxQp *qp;

    if (args[0]) {
        qp = find(card, CX_QP, "QP", args[0], error);
        if (qp) {
            qp->sq.stalled = true;
        }
        return qp;
    }
    for (uint32_t i = 0; (qp = cx_object_next(card, CX_QP, &i)); i++) {
        qp->sq.stalled |= cx_qp_is_raw(qp);
        found |= cx_qp_is_raw(qp);
    }
    return found || cx_fail(error, "the card has no raw Ethernet QP");
}

static const CxFault faults[] = {
    { "srq-error", "SRQN", 1, 1, fail_srq },
    { "qp-error", "QPN", 1, 1, fail_qp },
    { "send-stall", "[QPN]", 0, 1, stall_sends },
    { 0 },
};

const CxComponent cx_queue_faults_component = { .faults = faults };
