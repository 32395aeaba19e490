// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Posting
 *
 * Turns the kernel's work requests into WQEs, one to a slot.
 *
 * A busy card can execute a send as soon as its owner bit is right, doorbell or
 * not, and reads up to 2 KiB beyond it. So the owner bit is written last, and
 * the slots in that stretch are kept free and stamped.
 *
 * Once the head has passed a request, it can complete on another CPU, whose
 * handler may free it or link it into a new chain. So its link is read first.
 *
 * Sending is written once, and compiled for each kind of QP.
 */

#include <linux/bitfield.h>

#include "hermon_ah.h"
#include "hermon_mr.h"
#include "hermon_qp.h"
#include "hermon_trace.h"

enum hermon_sender {
	HERMON_SENDS_CONNECTED,
	HERMON_SENDS_DATAGRAMS,
	HERMON_SENDS_INLINE, /* either, and has been granted inline data */
};

/* A WQE under construction */
struct hermon_wqe {
	const struct hermon_qp *qp;
	struct hermon_control_seg *control;
	void *end;
	u32 opcode;
	bool copies; /* its data goes inline, if it has any to send */
	bool copied;
};

static __always_inline bool hermon_wq_is_full(const struct hermon_wq *wq, u32 head)
{
	/* Pairs with hermon_wq_retire(): a freed slot's wr_id has been read. */
	return unlikely(head - smp_load_acquire(&wq->tail) >= wq->max_wrs);
}

/* Polling checks completions against the head, so it moves before the card can. */
static __always_inline void hermon_wq_advance(struct hermon_wq *wq, u32 head)
{
	smp_store_release(&wq->head, head + 1); /* after the wr_id; pairs with a flush */
}

static __always_inline void hermon_stamp(void *wqe, u32 bytes)
{
	for (u32 at = HERMON_CHUNK_BYTES; at < bytes; at += HERMON_CHUNK_BYTES)
		*(__be32 *)(wqe + at) = cpu_to_be32(HERMON_STAMP);
}

/*
 * Once after each request: stamps what was overwritten in the slot that has just
 * joined the headroom. That slot is seldom in the cache, and a queue whose WQEs
 * each fit a chunk never looks at it.
 */
static __always_inline void hermon_sq_extend_headroom(struct hermon_qp *qp)
{
	struct hermon_control_seg *old;
	u32 bytes;

	if (!qp->unstamped)
		return;

	old = hermon_wq_slot(&qp->sq, qp->sq.head - 1 + qp->headroom);
	bytes = (old->fence_units & HERMON_WQE_UNITS) << HERMON_WQE_UNIT_LOG2;
	if (bytes > HERMON_CHUNK_BYTES) {
		hermon_stamp(old, bytes);
		qp->unstamped--;
	}
}

/* Makes every slot look unwritten, for a QP that the card does not hold. */
void hermon_sq_clear(struct hermon_qp *qp)
{
	for (u32 i = 0; i < qp->sq.slots; i++) {
		struct hermon_control_seg *control = hermon_wq_slot(&qp->sq, i);

		*control = (struct hermon_control_seg){
			.owner_opcode = cpu_to_be32(HERMON_WQE_ODD_LAP),
		};
		hermon_stamp(control, BIT(qp->sq.stride_log2));
	}
	qp->unstamped = 0;
}

static __always_inline u32 hermon_flags_index(int send_flags)
{
	return FIELD_GET(IB_SEND_SIGNALED | IB_SEND_SOLICITED, send_flags);
}

void hermon_sq_prepare(struct hermon_dev *dev, struct hermon_qp *qp)
{
	const __be32 signaled = cpu_to_be32(HERMON_WQE_SIGNALED);
	const __be32 solicited = cpu_to_be32(HERMON_WQE_SOLICITED);
	__be32 always = qp->signal_all ? signaled : 0;
	__be32 *flags = qp->control_flags;

	flags[hermon_flags_index(0)] = always;
	flags[hermon_flags_index(IB_SEND_SIGNALED)] = signaled;
	flags[hermon_flags_index(IB_SEND_SOLICITED)] = always | solicited;
	flags[hermon_flags_index(IB_SEND_SIGNALED | IB_SEND_SOLICITED)] =
		signaled | solicited;

	qp->doorbell = dev->uars.kernel + HERMON_UAR_SEND_DOORBELL;
	qp->doorbell_value = FIELD_PREP(HERMON_SEND_DOORBELL_QPN, qp->object.number);
	if (qp->max_inline)
		qp->flame = hermon_flame_for(dev, qp->object.number);
}

static __always_inline void *hermon_put_remote(struct hermon_remote_seg *seg,
					       u64 address, u32 rkey)
{
	*seg = (struct hermon_remote_seg){ cpu_to_be64(address), cpu_to_be32(rkey) };
	return seg + 1;
}

static void *hermon_put_operands(struct hermon_atomic_seg *seg, u64 swap_add,
				 u64 compare)
{
	*seg = (struct hermon_atomic_seg){ cpu_to_be64(swap_add),
					   cpu_to_be64(compare) };
	return seg + 1;
}

static __always_inline bool hermon_build_atomic(struct hermon_wqe *wqe,
						const struct ib_atomic_wr *wr)
{
	void *at = hermon_put_remote(wqe->end, wr->remote_addr, wr->rkey);

	switch (wr->wr.opcode) {
	case IB_WR_ATOMIC_CMP_AND_SWP:
		wqe->opcode = HERMON_SEND_COMPARE_SWAP;
		at = hermon_put_operands(at, wr->swap, wr->compare_add);
		break;
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		wqe->opcode = HERMON_SEND_FETCH_ADD;
		at = hermon_put_operands(at, wr->compare_add, 0);
		break;
	case IB_WR_MASKED_ATOMIC_FETCH_AND_ADD:
		wqe->opcode = HERMON_SEND_MASKED_FETCH_ADD;
		at = hermon_put_operands(at, wr->compare_add, wr->compare_add_mask);
		break;
	default:
		wqe->opcode = HERMON_SEND_MASKED_COMPARE_SWAP;
		at = hermon_put_operands(at, wr->swap, wr->compare_add);
		at = hermon_put_operands(at, wr->swap_mask, wr->compare_add_mask);
	}

	wqe->end = hermon_put_gather(at, &wr->wr);
	return true;
}

static __always_inline u32 hermon_register_rights(int access)
{
	return HERMON_REGISTER_LOCAL_READ |
	       (access & IB_ACCESS_LOCAL_WRITE ? HERMON_REGISTER_LOCAL_WRITE : 0) |
	       (access & IB_ACCESS_REMOTE_WRITE ? HERMON_REGISTER_REMOTE_WRITE : 0) |
	       (access & IB_ACCESS_REMOTE_READ ? HERMON_REGISTER_REMOTE_READ : 0) |
	       (access & IB_ACCESS_REMOTE_ATOMIC ? HERMON_REGISTER_ATOMIC : 0);
}

static __always_inline bool hermon_build_register(struct hermon_wqe *wqe,
						  const struct ib_reg_wr *wr)
{
	struct hermon_register_seg *seg = wqe->end;

	*seg = (struct hermon_register_seg){
		.access = cpu_to_be32(hermon_register_rights(wr->access)),
		.key = cpu_to_be32(wr->key),
		.page_list = cpu_to_be64(to_hermon_mr(wr->mr)->pages_dma),
		.iova = cpu_to_be64(wr->mr->iova),
		.length = cpu_to_be64(wr->mr->length),
		.page_log2 = cpu_to_be32(ilog2(wr->mr->page_size)),
	};
	wqe->control->flags |= cpu_to_be32(HERMON_WQE_STRONG_ORDER);
	wqe->opcode = HERMON_SEND_FAST_REGISTER;
	wqe->end = seg + 1;
	return true;
}

static __always_inline bool hermon_build_invalidate(struct hermon_wqe *wqe, u32 key)
{
	struct hermon_invalidate_seg *seg = wqe->end;

	*seg = (struct hermon_invalidate_seg){ .key = cpu_to_be32(key) };
	wqe->control->flags |= cpu_to_be32(HERMON_WQE_STRONG_ORDER);
	wqe->opcode = HERMON_SEND_LOCAL_INVALIDATE;
	wqe->end = seg + 1;
	return true;
}

static __always_inline bool hermon_build_send(struct hermon_wqe *wqe, u32 opcode,
					      const struct ib_send_wr *wr)
{
	wqe->opcode = opcode;
	if (wqe->copies) {
		wqe->copied = true;
		wqe->end = hermon_copy_inline(wqe->qp, wqe->end, wr);
		return wqe->end;
	}

	wqe->end = hermon_put_gather(wqe->end, wr);
	return true;
}

static __always_inline bool hermon_build_rdma(struct hermon_wqe *wqe, u32 opcode,
					      const struct ib_send_wr *wr)
{
	wqe->end = hermon_put_remote(wqe->end, rdma_wr(wr)->remote_addr,
				     rdma_wr(wr)->rkey);
	return hermon_build_send(wqe, opcode, wr);
}

static __always_inline bool hermon_build_read(struct hermon_wqe *wqe,
					      const struct ib_send_wr *wr)
{
	wqe->copies = false;
	return wr->num_sge <= HERMON_READ_SGES && hermon_build_rdma(wqe, HERMON_SEND_READ, wr);
}

/* A builder that returns false has written nothing past the first chunk. */
static __always_inline bool hermon_build_connected(const struct hermon_qp *qp,
						   struct hermon_wqe *wqe,
						   const struct ib_send_wr *wr)
{
	bool reliable = qp->transport == HERMON_TRANSPORT_RC;

	if (wr->opcode == IB_WR_SEND)
		return hermon_build_send(wqe, HERMON_SEND_PLAIN, wr);
	if (wr->opcode == IB_WR_RDMA_WRITE)
		return hermon_build_rdma(wqe, HERMON_SEND_WRITE, wr);
	if (wr->opcode == IB_WR_RDMA_READ)
		return reliable && hermon_build_read(wqe, wr);
	if (wr->opcode == IB_WR_REG_MR)
		return hermon_build_register(wqe, reg_wr(wr));

	switch (wr->opcode) {
	case IB_WR_SEND_WITH_IMM:
		wqe->control->immediate = wr->ex.imm_data;
		return hermon_build_send(wqe, HERMON_SEND_IMMEDIATE, wr);
	case IB_WR_SEND_WITH_INV:
		wqe->control->immediate = cpu_to_be32(wr->ex.invalidate_rkey);
		return hermon_build_send(wqe, HERMON_SEND_INVALIDATE, wr);
	case IB_WR_RDMA_WRITE_WITH_IMM:
		wqe->control->immediate = wr->ex.imm_data;
		return hermon_build_rdma(wqe, HERMON_SEND_WRITE_IMMEDIATE, wr);
	case IB_WR_LOCAL_INV:
		return hermon_build_invalidate(wqe, wr->ex.invalidate_rkey);
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
	case IB_WR_MASKED_ATOMIC_CMP_AND_SWP:
	case IB_WR_MASKED_ATOMIC_FETCH_AND_ADD:
		return reliable && wr->num_sge == 1 &&
		       hermon_build_atomic(wqe, atomic_wr(wr));
	default:
		return false;
	}
}

/* The segment starts a chunk, so its first word is written last. */
static __always_inline bool hermon_build_lso(const struct hermon_qp *qp,
					     struct hermon_wqe *wqe,
					     const struct ib_ud_wr *wr)
{
	struct hermon_lso_seg *seg = wqe->end;
	size_t bytes = ALIGN(struct_size(seg, header, (u16)wr->hlen),
			     HERMON_WQE_UNIT_BYTES);

	if (!(qp->create_flags & IB_QP_CREATE_IPOIB_UD_LSO) || wqe->copies ||
	    wr->hlen != (u16)wr->hlen || !FIELD_FIT(HERMON_LSO_MSS, (u32)wr->mss) ||
	    HERMON_CHUNK_BYTES + bytes + wr->wr.num_sge * sizeof(struct hermon_data_seg) >
		    qp->max_wqe_bytes)
		return false;

	/* A longer header overwrites the next stamp before its chunk is whole. */
	wqe->opcode = HERMON_SEND_LSO | (bytes > HERMON_CHUNK_BYTES ? HERMON_WQE_REREAD : 0);
	wqe->end = hermon_put_gather(wqe->end + bytes, &wr->wr);
	memcpy(seg->header, wr->header, wr->hlen);
	dma_wmb(); /* the rest of the chunk, then its stamp's place */
	seg->mss_header_bytes = be32_encode_bits(wr->mss, HERMON_LSO_MSS) |
				be32_encode_bits(wr->hlen, HERMON_LSO_HEADER_BYTES);
	return true;
}

static __always_inline void hermon_put_datagram(struct hermon_wqe *wqe,
						const struct ib_ud_wr *wr)
{
	struct hermon_datagram_seg *seg = wqe->end;

	seg->av = to_hermon_ah(wr->ah)->av;
	seg->qpn = cpu_to_be32(wr->remote_qpn);
	seg->qkey = cpu_to_be32(wr->remote_qkey);
	seg->link = to_hermon_ah(wr->ah)->link;
	wqe->end = seg + 1;

	if (wr->wr.send_flags & IB_SEND_IP_CSUM)
		wqe->control->flags |= cpu_to_be32(HERMON_WQE_CHECKSUMS);
}

/* ib_drain_sq() posts an RDMA write on any kind of QP, just to see it flushed. */
static __always_inline bool hermon_build_drain(const struct hermon_qp *qp,
					       struct hermon_wqe *wqe)
{
	wqe->opcode = HERMON_SEND_NOP;
	return READ_ONCE(qp->attrs.state) == IB_QPS_ERR;
}

static __always_inline bool hermon_build_datagram(struct hermon_qp *qp,
						  struct hermon_wqe *wqe,
						  const struct ib_send_wr *wr)
{
	if (likely(qp->transport == HERMON_TRANSPORT_UD)) {
		if (wr->opcode == IB_WR_SEND) {
			hermon_put_datagram(wqe, ud_wr(wr));
			return hermon_build_send(wqe, HERMON_SEND_PLAIN, wr);
		}
		if (wr->opcode == IB_WR_LSO) {
			hermon_put_datagram(wqe, ud_wr(wr));
			return hermon_build_lso(qp, wqe, ud_wr(wr));
		}
		if (wr->opcode == IB_WR_SEND_WITH_IMM) {
			hermon_put_datagram(wqe, ud_wr(wr));
			wqe->control->immediate = wr->ex.imm_data;
			return hermon_build_send(wqe, HERMON_SEND_IMMEDIATE, wr);
		}
	} else if (wr->opcode == IB_WR_SEND) {
		wqe->opcode = HERMON_SEND_PLAIN;
		wqe->end = hermon_build_special(qp, wqe->control, ud_wr(wr));
		return wqe->end;
	}
	return hermon_build_drain(qp, wqe);
}

static __always_inline bool hermon_build(struct hermon_qp *qp, struct hermon_wqe *wqe,
					 const struct ib_send_wr *wr, enum hermon_sender sender)
{
	wqe->control->qpn_fence_units = 0;
	wqe->control->flags = qp->control_flags[hermon_flags_index(wr->send_flags)];
	wqe->control->immediate = 0;
	wqe->end = wqe->control + 1;
	wqe->copies = sender == HERMON_SENDS_INLINE && (wr->send_flags & IB_SEND_INLINE);

	if (sender == HERMON_SENDS_INLINE ? qp->datagram : sender == HERMON_SENDS_DATAGRAMS)
		return hermon_build_datagram(qp, wqe, wr);
	return hermon_build_connected(qp, wqe, wr);
}

/* A copy saves the card one read of host memory, which matters if it needs no other. */
static __always_inline bool hermon_wqe_suits_flame(const struct hermon_wqe *wqe, u32 bytes)
{
	return (wqe->copied || wqe->opcode == HERMON_SEND_READ) && wqe->qp->flame &&
	       bytes <= wqe->qp->flame->half_bytes;
}

static __always_inline void hermon_wqe_hand_over(const struct hermon_wqe *wqe, u32 count)
{
	u32 lap = count & wqe->qp->sq.slots ? HERMON_WQE_ODD_LAP : 0;

	dma_wmb(); /* all of the WQE, then the word that makes it valid */
	WRITE_ONCE(wqe->control->owner_opcode, cpu_to_be32(lap | wqe->opcode));
}

static __always_inline void hermon_sq_ring(const struct hermon_qp *qp)
{
	hermon_write32(qp->doorbell_value, qp->doorbell);
}

/* Tells the card too, if the request is the last of its chain. */
static __always_inline int hermon_post_one_send(struct hermon_qp *qp,
						const struct ib_send_wr *wr, bool first,
						bool last, enum hermon_sender sender)
{
	struct hermon_wq *sq = &qp->sq;
	u32 bytes, count = sq->head;
	struct hermon_request *request = hermon_wq_request(sq, count);
	struct hermon_wqe wqe = { qp, request->wqe };

	if (unlikely((u32)wr->num_sge > sq->max_sges))
		return -EINVAL;
	if (hermon_wq_is_full(sq, count))
		return -ENOMEM;

	request->wr_id = wr->wr_id;
	if (unlikely(!hermon_build(qp, &wqe, wr, sender)))
		return -EINVAL;

	bytes = wqe.end - (void *)wqe.control;
	wqe.control->fence_units = (wr->send_flags & IB_SEND_FENCE ? HERMON_WQE_FENCE : 0) |
				   bytes >> HERMON_WQE_UNIT_LOG2;
	if (bytes > HERMON_CHUNK_BYTES)
		qp->unstamped++;
	trace_hermon_post_send(qp, wr);
	hermon_wq_advance(sq, count);

	if (sender == HERMON_SENDS_INLINE && first && last && hermon_wqe_suits_flame(&wqe, bytes)) {
		wqe.control->qpn_fence_units |= cpu_to_be32(qp->doorbell_value);
		wqe.opcode |= FIELD_PREP(HERMON_WQE_BLUEFLAME_COUNT, count);
		hermon_wqe_hand_over(&wqe, count);
		hermon_flame_send(qp->flame, wqe.control, bytes);
		return 0;
	}

	hermon_wqe_hand_over(&wqe, count);
	if (last)
		hermon_sq_ring(qp);
	return 0;
}

/* Under the queue's lock. With interrupts off, a halt waits that out. */
static __always_inline bool hermon_wq_is_lost(const struct hermon_qp *qp,
					      const struct hermon_wq *wq)
{
	return hermon_is_lost(to_hermon(qp->ibqp.device), READ_ONCE(wq->epoch));
}

/* These will only be flushed, and a restart may be using the ring. */
static noinline int hermon_post_lost_sends(struct hermon_wq *sq,
					   const struct ib_send_wr *wr,
					   const struct ib_send_wr **bad_wr)
{
	while (wr && !hermon_wq_is_full(sq, sq->head)) {
		hermon_wq_request(sq, sq->head)->wr_id = wr->wr_id;
		wr = wr->next;
		hermon_wq_advance(sq, sq->head);
	}
	hermon_object_raise(&sq->cq->object, HERMON_LOSS_EVENT);

	if (!wr)
		return 0;
	*bad_wr = wr;
	return -ENOMEM;
}

/* Stamping can miss the cache, and only the next WQE needs it, so it follows the doorbell. */
static __always_inline int hermon_post_sends(struct hermon_qp *qp, const struct ib_send_wr *first,
					     const struct ib_send_wr **bad_wr,
					     enum hermon_sender sender)
{
	guard(spinlock_irqsave)(&qp->sq.lock);
	if (hermon_wq_is_lost(qp, &qp->sq))
		return hermon_post_lost_sends(&qp->sq, first, bad_wr);

	for (const struct ib_send_wr *wr = first, *next; wr; wr = next) {
		int err;

		next = wr->next;
		err = hermon_post_one_send(qp, wr, wr == first, !next, sender);
		if (unlikely(err)) {
			if (wr != first)
				hermon_sq_ring(qp);
			*bad_wr = wr;
			return err;
		}
		hermon_sq_extend_headroom(qp);
	}
	return 0;
}

static noinline int hermon_post_connected(struct hermon_qp *qp, const struct ib_send_wr *wr,
					  const struct ib_send_wr **bad_wr)
{
	return hermon_post_sends(qp, wr, bad_wr, HERMON_SENDS_CONNECTED);
}

static noinline int hermon_post_datagrams(struct hermon_qp *qp, const struct ib_send_wr *wr,
					  const struct ib_send_wr **bad_wr)
{
	if (unlikely(qp->v2_sender) && wr && wr->opcode == IB_WR_SEND &&
	    hermon_gid_is_v2(ud_wr(wr)->ah->sgid_attr))
		qp = qp->v2_sender;
	return hermon_post_sends(qp, wr, bad_wr, HERMON_SENDS_DATAGRAMS);
}

static noinline int hermon_post_inline(struct hermon_qp *qp, const struct ib_send_wr *wr,
				       const struct ib_send_wr **bad_wr)
{
	return hermon_post_sends(qp, wr, bad_wr, HERMON_SENDS_INLINE);
}

int hermon_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **bad_wr)
{
	struct hermon_qp *qp = to_hermon_qp(ibqp);

	if (qp->max_inline)
		return hermon_post_inline(qp, wr, bad_wr);
	return qp->datagram ? hermon_post_datagrams(qp, wr, bad_wr) :
			      hermon_post_connected(qp, wr, bad_wr);
}

static __always_inline int hermon_post_one_receive(struct hermon_wq *rq,
						   const struct ib_recv_wr *wr, bool lone)
{
	u32 count = rq->head;
	struct hermon_request *request = hermon_wq_request(rq, count);

	if (!lone && unlikely((u32)wr->num_sge > rq->max_sges))
		return -EINVAL;
	if (hermon_wq_is_full(rq, count))
		return -ENOMEM;

	request->wr_id = wr->wr_id;
	hermon_put_scatter(request->wqe, rq->max_sges, wr, lone);
	trace_hermon_post_recv(rq, wr);
	hermon_wq_advance(rq, count);
	return 0;
}

static __always_inline int hermon_post_receives(struct hermon_qp *qp, const struct ib_recv_wr *wr,
						const struct ib_recv_wr **bad_wr, bool lone)
{
	struct hermon_wq *rq = &qp->rq;
	int err = 0;

	guard(spinlock_irqsave)(&rq->lock);
	for (const struct ib_recv_wr *next; wr; wr = next) {
		next = lone ? NULL : wr->next;
		err = hermon_post_one_receive(rq, wr, lone);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}

	if (hermon_wq_is_lost(qp, rq))
		hermon_object_raise(&rq->cq->object, HERMON_LOSS_EVENT);
	else
		hermon_put_receive_count(&qp->memory.record, rq->head);
	return err;
}

static noinline int hermon_post_any_receives(struct hermon_qp *qp, const struct ib_recv_wr *wr,
					     const struct ib_recv_wr **bad_wr)
{
	if (likely(qp->rq.slots))
		return hermon_post_receives(qp, wr, bad_wr, false);

	*bad_wr = wr;
	return -EINVAL;
}

int hermon_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		     const struct ib_recv_wr **bad_wr)
{
	struct hermon_qp *qp = to_hermon_qp(ibqp);

	if (hermon_is_lone_receive(wr) && likely(qp->rq.slots))
		return hermon_post_receives(qp, wr, bad_wr, true);
	return hermon_post_any_receives(qp, wr, bad_wr);
}
