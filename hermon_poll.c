// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Polling
 *
 * Turns a kernel CQ's entries into work completions, and arms it.
 *
 * A CQ finds a completion's work queue in a tree of its own. So polling shares
 * nothing with other CQs, and no number that the card writes can lead it to a
 * queue which its lock does not keep alive.
 */

#include <linux/bitfield.h>
#include <linux/if_vlan.h>

#include "hermon_qp.h"
#include "hermon_srq.h"
#include "hermon_trace.h"

struct hermon_cqe_meaning {
	bool valid;
	u8 opcode;
	u8 flags;
};

static const struct hermon_cqe_meaning hermon_sent[HERMON_CQE_OPCODE + 1] = {
	[HERMON_SEND_PLAIN] = { true, IB_WC_SEND },
	[HERMON_SEND_IMMEDIATE] = { true, IB_WC_SEND, IB_WC_WITH_IMM },
	[HERMON_SEND_INVALIDATE] = { true, IB_WC_SEND },
	[HERMON_SEND_LSO] = { true, IB_WC_LSO },
	[HERMON_SEND_WRITE] = { true, IB_WC_RDMA_WRITE },
	[HERMON_SEND_WRITE_IMMEDIATE] = { true, IB_WC_RDMA_WRITE, IB_WC_WITH_IMM },
	[HERMON_SEND_READ] = { true, IB_WC_RDMA_READ },
	[HERMON_SEND_COMPARE_SWAP] = { true, IB_WC_COMP_SWAP },
	[HERMON_SEND_FETCH_ADD] = { true, IB_WC_FETCH_ADD },
	[HERMON_SEND_MASKED_COMPARE_SWAP] = { true, IB_WC_MASKED_COMP_SWAP },
	[HERMON_SEND_MASKED_FETCH_ADD] = { true, IB_WC_MASKED_FETCH_ADD },
	[HERMON_SEND_FAST_REGISTER] = { true, IB_WC_REG_MR },
	[HERMON_SEND_LOCAL_INVALIDATE] = { true, IB_WC_LOCAL_INV },
};

static const struct hermon_cqe_meaning hermon_received[HERMON_CQE_OPCODE + 1] = {
	[HERMON_CQE_RECEIVE] = { true, IB_WC_RECV },
	[HERMON_CQE_RECEIVE_IMMEDIATE] = { true, IB_WC_RECV, IB_WC_WITH_IMM },
	[HERMON_CQE_RECEIVE_INVALIDATE] = { true, IB_WC_RECV, IB_WC_WITH_INVALIDATE },
	[HERMON_CQE_WRITE_IMMEDIATE] = { true, IB_WC_RECV_RDMA_WITH_IMM, IB_WC_WITH_IMM },
};

/* IB_WC_SUCCESS is 0, and stands for a syndrome that has no meaning. */
static const u8 hermon_errors[] = {
	[HERMON_SYNDROME_FLUSHED] = IB_WC_WR_FLUSH_ERR,
	[HERMON_SYNDROME_LOCAL_LENGTH] = IB_WC_LOC_LEN_ERR,
	[HERMON_SYNDROME_LOCAL_OPERATION] = IB_WC_LOC_QP_OP_ERR,
	[HERMON_SYNDROME_LOCAL_PROTECTION] = IB_WC_LOC_PROT_ERR,
	[HERMON_SYNDROME_LOCAL_ACCESS] = IB_WC_LOC_ACCESS_ERR,
	[HERMON_SYNDROME_BIND] = IB_WC_MW_BIND_ERR,
	[HERMON_SYNDROME_BAD_RESPONSE] = IB_WC_BAD_RESP_ERR,
	[HERMON_SYNDROME_REMOTE_REQUEST] = IB_WC_REM_INV_REQ_ERR,
	[HERMON_SYNDROME_REMOTE_ACCESS] = IB_WC_REM_ACCESS_ERR,
	[HERMON_SYNDROME_REMOTE_OPERATION] = IB_WC_REM_OP_ERR,
	[HERMON_SYNDROME_REMOTE_ABORTED] = IB_WC_REM_ABORT_ERR,
	[HERMON_SYNDROME_RETRIES] = IB_WC_RETRY_EXC_ERR,
	[HERMON_SYNDROME_RNR_RETRIES] = IB_WC_RNR_RETRY_EXC_ERR,
};

static noinline void hermon_decode_error(const struct hermon_cqe *cqe,
					 struct ib_wc *wc)
{
	u8 syndrome = READ_ONCE(cqe->syndrome);

	wc->status = IB_WC_GENERAL_ERR;
	wc->vendor_err = cqe->vendor_error;
	if (hermon_cqe_opcode(cqe) == HERMON_CQE_ERROR &&
	    syndrome < ARRAY_SIZE(hermon_errors) && hermon_errors[syndrome])
		wc->status = hermon_errors[syndrome];
}

static __always_inline bool
hermon_decode_common(const struct hermon_cqe_meaning *meanings,
		     const struct hermon_cqe *cqe, struct ib_wc *wc)
{
	const struct hermon_cqe_meaning *meaning = &meanings[hermon_cqe_opcode(cqe)];

	if (unlikely(!meaning->valid)) {
		hermon_decode_error(cqe, wc);
		return false;
	}

	wc->status = IB_WC_SUCCESS;
	wc->opcode = meaning->opcode;
	wc->wc_flags = meaning->flags;
	wc->byte_len = be32_to_cpu(cqe->length);
	return true;
}

static __always_inline void hermon_decode_send(const struct hermon_cqe *cqe,
					       struct ib_wc *wc)
{
	if (hermon_decode_common(hermon_sent, cqe, wc) &&
	    unlikely(hermon_cqe_opcode(cqe) > HERMON_SEND_READ))
		wc->byte_len = sizeof(u64); /* matters only for atomics */
}

static __always_inline void hermon_decode_frame(const struct hermon_cqe *cqe,
						struct ib_wc *wc)
{
	wc->slid = 0;
	wc->sl = be16_get_bits(cqe->sl, VLAN_PRIO_MASK);
	wc->vlan_id = be32_to_cpu(cqe->qpn) & HERMON_CQE_VLAN ?
			      be16_get_bits(cqe->sl, VLAN_VID_MASK) : U16_MAX;
	memcpy(wc->smac, cqe->smac, ETH_ALEN);
	wc->wc_flags |= IB_WC_WITH_VLAN | IB_WC_WITH_SMAC;
}

static __always_inline void hermon_decode_datagram(const struct hermon_qp *qp,
						   const struct hermon_cqe *cqe,
						   struct ib_wc *wc)
{
	u32 source = be32_to_cpu(cqe->source);

	wc->src_qp = source & HERMON_NUMBER_MASK;
	wc->dlid_path_bits = FIELD_GET(HERMON_CQE_PATH_BITS, source);
	wc->pkey_index = be32_get_bits(cqe->immediate, HERMON_CQE_PKEY_INDEX);
	if (source & HERMON_CQE_GRH)
		wc->wc_flags |= IB_WC_GRH;
	if (qp->attrs.ethernet) {
		hermon_decode_frame(cqe, wc);
		return;
	}

	wc->slid = be16_to_cpu(cqe->slid);
	wc->sl = be16_get_bits(cqe->sl, HERMON_CQE_SL);
	if ((cqe->l4_status & HERMON_CQE_L4_GOOD) || hermon_cqe_checksum_is_good(cqe))
		wc->wc_flags |= IB_WC_IP_CSUM_OK;
}

static __always_inline void hermon_decode_receive(const struct hermon_qp *qp,
						  const struct hermon_cqe *cqe,
						  struct ib_wc *wc)
{
	if (!hermon_decode_common(hermon_received, cqe, wc))
		return;

	wc->ex.imm_data = cqe->immediate;
	if (wc->wc_flags & IB_WC_WITH_INVALIDATE)
		wc->ex.invalidate_rkey = be32_to_cpu(cqe->immediate);
	if (qp->datagram)
		hermon_decode_datagram(qp, cqe, wc);
}

static int hermon_wq_compare_key(const void *key, const struct rb_node *node)
{
	return *(const u32 *)key - rb_entry(node, struct hermon_wq, node)->key;
}

static noinline struct hermon_wq *hermon_cq_find_wq(struct hermon_cq *cq, u32 key)
{
	struct rb_node *node = rb_find(&key, &cq->wqs, hermon_wq_compare_key);

	return rb_entry_safe(node, struct hermon_wq, node);
}

static __always_inline struct hermon_wq *
hermon_cq_wq(struct hermon_cq *cq, const struct hermon_cqe *cqe, bool send)
{
	u32 key = hermon_wq_key(hermon_cqe_qpn(cqe), send);
	struct hermon_wq *wq = cq->last_wq[send];

	if (unlikely(!wq || wq->key != key)) {
		wq = hermon_cq_find_wq(cq, key);
		cq->last_wq[send] = wq;
	}
	return wq;
}

/*
 * These two take one entry, and return false if it names no outstanding
 * request. The card hears that the entry is free before a poster can hear that
 * the slot is, or the next completion might find the CQ full.
 */
static __always_inline bool hermon_take_send(struct hermon_cq *cq,
					     const struct hermon_cqe *cqe,
					     struct ib_wc *wc)
{
	struct hermon_wq *sq = hermon_cq_wq(cq, cqe, true);
	u16 index = be16_to_cpu(cqe->wqe_index);
	u16 unsignaled;

	hermon_decode_send(cqe, wc);
	hermon_cq_consume(cq, 1);
	if (unlikely(!sq))
		return false;

	unsignaled = index - sq->tail;
	if (unlikely(unsignaled >= READ_ONCE(sq->head) - sq->tail))
		return false;

	wc->qp = sq->qp->owner;
	wc->wr_id = hermon_wq_retire(sq, sq->tail + unsignaled);
	return true;
}

static __always_inline bool hermon_take_receive(struct hermon_cq *cq,
						const struct hermon_cqe *cqe,
						struct ib_wc *wc)
{
	struct hermon_wq *rq = hermon_cq_wq(cq, cqe, false);
	u16 index = be16_to_cpu(cqe->wqe_index);
	struct hermon_qp *qp;

	if (unlikely(!rq)) {
		hermon_cq_consume(cq, 1);
		return false;
	}

	qp = rq->qp;
	wc->qp = &qp->ibqp;
	hermon_decode_receive(qp, cqe, wc);
	hermon_cq_consume(cq, 1);

	if (qp->srq)
		return hermon_srq_complete(qp->srq, index, &wc->wr_id);
	if (unlikely(READ_ONCE(rq->head) == rq->tail))
		return false;

	wc->wr_id = hermon_wq_retire(rq, rq->tail);
	return true;
}

/*
 * That entry may have been some request's, and a later one would then retire the
 * request unreported. So the rest are ignored, and a reset flushes them all.
 */
static noinline void hermon_cq_spoil(struct hermon_cq *cq)
{
	struct hermon_dev *dev = to_hermon(cq->ibcq.device);

	WRITE_ONCE(cq->spoiled, true);
	WRITE_ONCE(cq->backlog, true);
	if (!hermon_is_lost(dev, READ_ONCE(cq->object.epoch)))
		hermon_halt_soon(dev, "a completion names no outstanding request");
}

static __always_inline struct ib_wc *
hermon_cq_drain_ring(struct hermon_cq *cq, struct ib_wc *wc, const struct ib_wc *end)
{
	const struct hermon_cqe *cqe;

	while (wc < end && (cqe = hermon_cq_peek(cq, cq->consumed))) {
		trace_hermon_completion(cq, cqe);
		if (unlikely(hermon_cqe_opcode(cqe) == HERMON_CQE_RESIZE)) {
			hermon_cq_move_on(cq);
		} else if (cqe->owner_opcode & HERMON_CQE_SEND ?
				   hermon_take_send(cq, cqe, wc) :
				   hermon_take_receive(cq, cqe, wc)) {
			wc++;
		} else {
			hermon_cq_spoil(cq);
			break;
		}
	}
	return wc;
}

/* For the slow paths, under the CQ's lock. Returns the end of what it took. */
struct ib_wc *hermon_cq_take_entries(struct hermon_cq *cq, struct ib_wc *wc,
				     const struct ib_wc *end)
{
	return cq->spoiled ? wc : hermon_cq_drain_ring(cq, wc, end);
}

int hermon_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *first)
{
	struct hermon_cq *cq = to_hermon_cq(ibcq);

	guard(spinlock_irqsave)(&cq->lock);
	if (unlikely(cq->backlog))
		return hermon_cq_take_backlog(cq, first, first + budget) - first;
	return hermon_cq_drain_ring(cq, first, first + budget) - first;
}

/* The card must get both halves together, or it pairs them with another's. */
static void hermon_cq_doorbell(struct hermon_dev *dev, u32 request, u32 consumed)
{
	void __iomem *doorbell = dev->uars.kernel + HERMON_UAR_CQ_DOORBELL;

#ifdef CONFIG_64BIT
	writeq(swab64((u64)request << 32 | consumed), doorbell);
#else
	guard(spinlock_irqsave)(&dev->uars.split_write_lock);
	hermon_write32(request, doorbell);
	hermon_write32(consumed, doorbell + sizeof(u32));
#endif
}

/*
 * The card raises the event at once if it is ahead of the count that it is
 * given, so no completion can be missed and none needs reporting.
 */
int hermon_arm_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	struct hermon_dev *dev = to_hermon(ibcq->device);
	struct hermon_cq *cq = to_hermon_cq(ibcq);
	u32 consumed, request;
	bool lost;

	guard(rcu)(); /* which a halt and hermon_cq_catch_up() wait out */
	WRITE_ONCE(cq->armed, flags);

	/* Pairs with hermon_cq_hand_over(): the counts below are this epoch's. */
	lost = hermon_is_lost(dev, smp_load_acquire(&cq->object.epoch));
	if (unlikely(lost || READ_ONCE(cq->backlog))) {
		hermon_object_raise(&cq->object, HERMON_LOSS_EVENT);
		return 0;
	}

	consumed = READ_ONCE(cq->consumed) & HERMON_NUMBER_MASK;
	request = FIELD_PREP(HERMON_CQ_ARM_SEQUENCE, READ_ONCE(cq->events)) |
		  ((flags & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED ?
			   HERMON_CQ_ARM_SOLICITED : HERMON_CQ_ARM_ANY);
	WRITE_ONCE(cq->memory.record.cpu[HERMON_CQ_RECORD_ARM],
		   cpu_to_be32(request | consumed));
	hermon_cq_doorbell(dev, request | cq->object.number, consumed);
	return 0;
}
