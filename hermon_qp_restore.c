// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Restoring QPs
 *
 * Hands the kernel's datagram QPs to a restarted card, since their owners have
 * no way to learn that they are gone. A connection cannot be resumed, because
 * its sequence numbers were in the card.
 *
 * The card starts every ring at its first slot. Posting goes on throughout: a
 * work queue counts as lost, and leaves the card alone, until it is ready.
 */

#include "hermon_qp.h"

/* What a datagram QP is told on its way into each state */
static const int hermon_replay_masks[] = {
	[IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_QKEY,
	[IB_QPS_RTR] = 0,
	[IB_QPS_RTS] = IB_QP_SQ_PSN,
	[IB_QPS_SQD] = 0,
};

static int hermon_qp_replay(struct hermon_qp *qp)
{
	struct hermon_qp_attrs next = qp->attrs;
	const struct ib_qp_attr attr = {
		.pkey_index = next.pkey_index,
		.qkey = next.qkey,
	};
	/* The send that failed is flushed with the others. */
	enum ib_qp_state goal = next.state == IB_QPS_SQE ? IB_QPS_RTS : next.state;
	int err = 0;

	for (next.state = IB_QPS_INIT; next.state <= goal && !err; next.state++)
		err = hermon_qp_command(qp, next.state - 1, &next, &attr,
					hermon_replay_masks[next.state]);
	if (!err)
		WRITE_ONCE(qp->attrs.state, goal);
	return err;
}

static void hermon_rq_reverse(struct hermon_qp *qp, u32 first, u32 end)
{
	struct hermon_wq *rq = &qp->rq;
	u32 segments = BIT(rq->stride_log2) / sizeof(struct hermon_data_seg);

	while (first + 1 < end) {
		struct hermon_data_seg *low = hermon_wq_slot(rq, first);
		struct hermon_data_seg *high = hermon_wq_slot(rq, --end);

		for (u32 i = 0; i < segments; i++)
			swap(low[i], high[i]);
		swap(rq->requests[first].wr_id, rq->requests[end].wr_id);
		first++;
	}
}

/* Rotates the ring, by three reversals, until the oldest receive is first. */
static void hermon_rq_resume(struct hermon_qp *qp)
{
	struct hermon_wq *rq = &qp->rq;
	u32 oldest;

	guard(spinlock_irqsave)(&rq->lock);
	oldest = rq->tail & (rq->slots - 1);
	hermon_rq_reverse(qp, 0, oldest);
	hermon_rq_reverse(qp, oldest, rq->slots);
	hermon_rq_reverse(qp, 0, rq->slots);

	scoped_guard(spinlock, &rq->cq->lock) {
		WRITE_ONCE(rq->head, rq->head - rq->tail);
		WRITE_ONCE(rq->tail, 0);
		WRITE_ONCE(rq->epoch, qp->object.epoch);
	}
	hermon_put_receive_count(&qp->memory.record, rq->head);
}

static bool hermon_sq_resume_if_empty(struct hermon_qp *qp)
{
	struct hermon_wq *sq = &qp->sq;

	guard(spinlock_irqsave)(&sq->lock);
	guard(spinlock)(&sq->cq->lock);
	if (sq->head != sq->tail)
		return false;

	WRITE_ONCE(sq->head, 0);
	WRITE_ONCE(sq->tail, 0);
	WRITE_ONCE(sq->epoch, qp->object.epoch);
	return true;
}

static int hermon_sq_resume(struct hermon_qp *qp)
{
	int err = 0;

	while (!err && !hermon_sq_resume_if_empty(qp))
		err = hermon_cq_save(qp->sq.cq, &qp->sq);

	hermon_object_raise(&qp->sq.cq->object, HERMON_LOSS_EVENT);
	return err;
}

/* Its CQs and its SRQ are in the card already. */
int hermon_qp_restore(struct hermon_object *object)
{
	struct hermon_qp *qp = container_of(object, struct hermon_qp, object);
	struct hermon_dev *dev = to_hermon(qp->ibqp.device);
	int err;

	if (!hermon_qp_survives(qp))
		return 0;

	hermon_qp_clear_rings(qp);
	WRITE_ONCE(object->epoch, hermon_live_epoch(dev));
	err = hermon_qp_replay(qp) ?: hermon_sq_resume(qp);
	if (err)
		return err;

	if (qp->rq.slots)
		hermon_rq_resume(qp);
	return qp->holds_link ? hermon_port_open(hermon_port(dev, qp->attrs.port)) : 0;
}
