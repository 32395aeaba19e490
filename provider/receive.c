// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Posting receives. The card reads their count from memory, so no doorbell rings. */
#include "queue.h"

SPECIALISED void put_entry(struct hermon_data_seg *seg, struct ibv_sge sge)
{
	seg->length = htobe32(sge.length);
	seg->lkey = htobe32(sge.lkey);
	seg->address = htobe64(sge.addr);
}

/* The usual call: one request, with one entry that is not empty */
SPECIALISED bool is_lone(const struct ibv_recv_wr *wr)
{
	return likely(wr && !wr->next && wr->num_sge == 1 && wr->sg_list->length);
}

/* Empty entries are left out, because a length of zero means 2 GiB to the card. */
SPECIALISED void put_scatter(struct hermon_data_seg *seg, u32 bytes, const struct ibv_recv_wr *wr,
			     bool lone)
{
	const struct ibv_sge *sge = wr->sg_list;
	const void *end = (void *)seg + bytes;

	if (lone)
		put_entry(seg++, *sge);
	for (u32 left = lone ? 0 : wr->num_sge; left; left--, sge++)
		if (likely(sge->length))
			put_entry(seg++, *sge);
	if (seg != end)
		*seg = (struct hermon_data_seg){ .lkey = htobe32(HERMON_END_LKEY) };
}

SPECIALISED void announce(union hermon_record *record, u16 posted)
{
	udma_to_device_barrier(); /* the WQEs, then the count that makes them valid */
	atomic_store_explicit(&record->words[0], htobe32(posted), memory_order_relaxed);
}

SPECIALISED int put_receive(struct hermon_wq *rq, const struct ibv_recv_wr *wr, bool lone)
{
	u16 head = rq->head;
	void *slot;

	if (!lone && unlikely((u32)wr->num_sge > rq->max_sges))
		return EINVAL;
	if (unlikely(hermon_wq_is_full(rq, head)))
		return hermon_wq_refusal(rq);

	slot = hermon_slot(&rq->ring, head);
	rq->wr_ids[head & rq->ring.mask] = wr->wr_id;
	rq->head = head + 1;
	put_scatter(slot, rq->ring.stride, wr, lone);
	return 0;
}

/* A QP with no receive queue has no room, and no record either. */
SPECIALISED int post_receives(struct hermon_qp *qp, struct ibv_recv_wr *wr,
			      struct ibv_recv_wr **bad, bool lone, bool shared)
{
	const struct ibv_recv_wr *first = wr;
	int err = 0;

	hermon_lock(&qp->rq.lock, shared);
	while (wr && likely(!(err = put_receive(&qp->rq, wr, lone))))
		wr = lone ? NULL : wr->next;
	if (likely(wr != first))
		announce(qp->record, qp->rq.head);
	hermon_unlock(&qp->rq.lock, shared);

	if (unlikely(err))
		*bad = wr;
	return err;
}

static OUT_OF_LINE int post_any(struct hermon_qp *qp, struct ibv_recv_wr *wr,
				struct ibv_recv_wr **bad)
{
	return post_receives(qp, wr, bad, false, qp->shared);
}

int hermon_post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct hermon_qp *qp = to_qp(ibqp);

	if (!is_lone(wr))
		return post_any(qp, wr, bad);
	return qp->shared ? post_receives(qp, wr, bad, true, true) :
			    post_receives(qp, wr, bad, true, false);
}

/* The room is less than the ring, so the slot taken is never the last, and has its link. */
SPECIALISED int put_srq_receive(struct hermon_srq *srq, const struct ibv_recv_wr *wr, bool lone)
{
	u16 completed = atomic_load_explicit(&srq->completed, memory_order_acquire);
	struct hermon_srq_wqe *wqe = srq->ring.start + srq->free_head * srq->ring.stride;

	if (unlikely((u32)(lone ? 1 : wr->num_sge) > srq->max_sges))
		return EINVAL;
	if (unlikely((u16)(srq->posted - completed) >= srq->room))
		return ENOMEM;

	srq->wr_ids[srq->free_head] = wr->wr_id;
	srq->free_head = be16toh(wqe->next);
	srq->posted++;
	put_scatter(wqe->scatter, srq->ring.stride - sizeof(*wqe), wr, lone);
	return 0;
}

SPECIALISED int post_srq_receives(struct hermon_srq *srq, struct ibv_recv_wr *wr,
				  struct ibv_recv_wr **bad, bool lone, bool shared)
{
	int err = 0;

	hermon_lock(&srq->lock, shared);
	while (wr && likely(!(err = put_srq_receive(srq, wr, lone))))
		wr = lone ? NULL : wr->next;
	announce(srq->record, srq->posted);
	hermon_unlock(&srq->lock, shared);

	if (unlikely(err))
		*bad = wr;
	return err;
}

static OUT_OF_LINE int post_any_to_srq(struct hermon_srq *srq, struct ibv_recv_wr *wr,
				       struct ibv_recv_wr **bad)
{
	return post_srq_receives(srq, wr, bad, false, srq->shared);
}

int hermon_post_srq_recv(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	struct hermon_srq *srq = to_srq(ibsrq);

	if (!is_lone(wr))
		return post_any_to_srq(srq, wr, bad);
	return srq->shared ? post_srq_receives(srq, wr, bad, true, true) :
			     post_srq_receives(srq, wr, bad, true, false);
}
