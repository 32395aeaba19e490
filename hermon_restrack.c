// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Details of objects
 *
 * What "rdma res show -dd" adds for this driver. None of it touches the card,
 * though the core queries each QP itself. The counts are a glimpse, taken with no lock.
 */

#include <rdma/restrack.h>

#include "hermon_mr.h"
#include "hermon_qp.h"
#include "hermon_srq.h"
#include "hermon_verbs.h"

struct hermon_detail {
	const char *name;
	u32 value;
	bool hidden;
};

static int hermon_put_details(struct sk_buff *message, const struct hermon_detail *details,
			      size_t count)
{
	struct nlattr *table = nla_nest_start(message, RDMA_NLDEV_ATTR_DRIVER);

	if (!table)
		return -EMSGSIZE;

	for (size_t i = 0; i < count; i++) {
		if (!details[i].hidden &&
		    rdma_nl_put_driver_u32(message, details[i].name, details[i].value)) {
			nla_nest_cancel(message, table);
			return -EMSGSIZE;
		}
	}
	nla_nest_end(message, table);
	return 0;
}

static bool hermon_object_is_lost(struct ib_device *ibdev, const struct hermon_object *object)
{
	return hermon_is_lost(to_hermon(ibdev), READ_ONCE(object->epoch));
}

int hermon_show_qp_details(struct sk_buff *message, struct ib_qp *ibqp)
{
	const struct hermon_qp *qp = to_hermon_qp(ibqp);
	const struct hermon_wq *sq = &qp->sq, *rq = &qp->rq;
	bool user = !hermon_qp_is_kernel(qp);
	const struct hermon_detail details[] = {
		{ "number", qp->object.number },
		{ "lost", hermon_object_is_lost(ibqp->device, &qp->object) },
		{ "uar", qp->uar_page },
		{ "sq_cq", sq->cq->object.number },
		{ "sq_slots", sq->slots },
		{ "sq_stride", BIT(sq->stride_log2) },
		{ "sq_posted", READ_ONCE(sq->head), user },
		{ "sq_completed", READ_ONCE(sq->tail), user },
		{ "rq_cq", rq->cq->object.number },
		{ "rq_slots", rq->slots, !rq->slots },
		{ "rq_stride", BIT(rq->stride_log2), !rq->slots },
		{ "rq_posted", READ_ONCE(rq->head), user || !rq->slots },
		{ "rq_completed", READ_ONCE(rq->tail), user || !rq->slots },
		{ "srq", qp->srq ? qp->srq->object.number : 0, !qp->srq },
	};

	return hermon_put_details(message, details, ARRAY_SIZE(details));
}

int hermon_show_cq_details(struct sk_buff *message, struct ib_cq *ibcq)
{
	const struct hermon_cq *cq = to_hermon_cq(ibcq);
	const struct hermon_detail details[] = {
		{ "number", cq->object.number },
		{ "lost", hermon_object_is_lost(ibcq->device, &cq->object) },
		{ "eq", cq->eq->number },
		{ "irq", cq->eq->irq },
		{ "entries", READ_ONCE(cq->entries) },
		{ "stride", BIT(cq->entry_log2) },
		{ "events", READ_ONCE(cq->events) - 1 },
		{ "consumed", READ_ONCE(cq->consumed), cq->for_user },
		{ "armed", !!READ_ONCE(cq->armed), cq->for_user },
	};

	return hermon_put_details(message, details, ARRAY_SIZE(details));
}

int hermon_show_srq_details(struct sk_buff *message, struct ib_srq *ibsrq)
{
	const struct hermon_srq *srq = to_hermon_srq(ibsrq);
	const struct hermon_detail details[] = {
		{ "number", srq->object.number },
		{ "lost", hermon_object_is_lost(ibsrq->device, &srq->object) },
		{ "slots", srq->slot_count },
		{ "stride", BIT(srq->stride_log2) },
		{ "limit", READ_ONCE(srq->limit) },
		{ "posted", READ_ONCE(srq->posted), !srq->slots },
		{ "completed", READ_ONCE(srq->completed), !srq->slots },
	};

	return hermon_put_details(message, details, ARRAY_SIZE(details));
}

/* Anyone may read this, so it leaves out the number, which is most of the key. */
int hermon_show_mr_details(struct sk_buff *message, struct ib_mr *ibmr)
{
	const struct hermon_mr *mr = to_hermon_mr(ibmr);
	const struct hermon_detail details[] = {
		{ "lost", hermon_object_is_lost(ibmr->device, &mr->object) },
		{ "pages", READ_ONCE(mr->mtt.count) },
		{ "page_log2", READ_ONCE(mr->mtt.page_log2), !READ_ONCE(mr->umem) },
	};

	return hermon_put_details(message, details, ARRAY_SIZE(details));
}
