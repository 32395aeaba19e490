// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Events that no traffic causes, so the model is told to. xrc.c has the SRQ's. */
#include "user.h"

#define QP_CONTEXT_ERROR 0x06

static void cq_protection_error(void)
{
	struct end *near = PAIR(), *far = near->peer;

	inject_fault("cq-error send:%u", far->qp->qp_num);
	expect_only_events(IBV_EVENT_CQ_ERR, far->send_cq, 1);
	expect_only_events(IBV_EVENT_CQ_ERR, far->recv_cq, 0);
	ping(PAIR());
}

static void work_queue_error(void)
{
	struct end *far = PAIR()->peer;

	post_message_recvs(far, 0, 3);
	inject_fault("qp-error %u", far->qp->qp_num);
	expect_only_events(IBV_EVENT_QP_FATAL, far->qp, 1);
	expect_completions(far->recv_cq, 0, 3, IBV_WC_WR_FLUSH_ERR);
	await_state(far, IBV_QPS_ERR);
	reconnect(far);
	ping(far);
}

static void qp_context_error(void)
{
	struct end *far = PAIR()->peer;

	inject_fault("event %u 0 %u", QP_CONTEXT_ERROR, far->qp->qp_num);
	expect_only_events(IBV_EVENT_QP_FATAL, far->qp, 1);
}

const struct test_case fault_cases[] = {
	CASE(cq_protection_error),
	CASE(work_queue_error),
	CASE(qp_context_error),
	{}
};
