/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * CQs, SRQs and QPs.
 *
 * Posting and polling share no lock. Each side has a count that only it writes,
 * with release ordering, and that the other reads with acquire ordering.
 * Lock order: a CQ, then an SRQ's free list; a send queue, then a BlueFlame register.
 */
#ifndef HERMON_QUEUE_H
#define HERMON_QUEUE_H

#include <util/udma_barrier.h>

#include "ring.h"

struct hermon_cq {
	struct verbs_cq verbs;
	struct hermon_lock lock;
	bool shared;
	_Atomic u32 consumed;
	struct hermon_ring ring; /* starts at the first entry's content */
	union hermon_record *record;
	const struct hermon_place *qps; /* the context's, and its mask */
	u32 number_mask;

	/* Between ibv_start_poll() and ibv_end_poll(): the card may reuse the entry itself. */
	struct hermon_cqe current;
	const struct hermon_qp *current_qp;

	u32 number;
	atomic_uint events;
	struct hermon_block block;
};

/* A send or a receive queue. Its counts are as wide as the card's. */
struct hermon_wq {
	struct hermon_lock lock;
	u16 head;
	_Atomic u16 tail;
	u16 room; /* for outstanding requests: none in the reset state */
	u32 max_sges;
	struct hermon_ring ring;
	u64 *wr_ids;
};

struct hermon_srq {
	struct verbs_srq verbs;
	bool shared;
	struct hermon_lock lock; /* for posting and resizing */
	u16 posted;
	u16 room;
	u32 free_head;
	u32 max_sges;
	struct hermon_ring ring;
	u64 *wr_ids;
	union hermon_record *record;

	struct hermon_lock free_lock; /* since several CQs can give slots back */
	_Atomic u16 completed;
	u32 free_tail;

	struct hermon_block block;
};

/* The requests between ibv_wr_start() and ibv_wr_complete() */
struct hermon_batch {
	void *staging; /* slots as in the ring, whose first word is a bare opcode */
	struct hermon_control_seg *last;
	void *data; /* where the last one's data goes; NULL if it takes none */
	u32 count;
	int err;
	bool addresses; /* the QP's requests need a destination */
	bool unaddressed; /* and the last has none yet */
	bool urgent;
};

typedef int hermon_send_fn(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);

struct hermon_qp {
	struct verbs_qp verbs;
	hermon_send_fn *post_send;
	struct hermon_wq sq;
	u32 headroom;
	u32 max_inline;
	u32 opcodes; /* a bit for each that its transport has */
	__be32 control_flags[4]; /* by the signaled and solicited flags */
	__be32 doorbell_value;
	void *doorbell;
	struct hermon_flame *flame;
	u32 flame_bytes; /* the longest WQE for it; 0 with none */
	struct hermon_batch batch;

	struct hermon_wq rq;
	union hermon_record *record;
	struct hermon_srq *srq;
	bool shared;
	bool datagram;
	bool ethernet;
	bool checksums;

	struct ibv_qp_cap cap;
	struct hermon_block block;
};

static inline struct hermon_cq *to_cq(struct ibv_cq *cq)
{
	return container_of(cq, struct hermon_cq, verbs.cq);
}

static inline struct hermon_srq *to_srq(struct ibv_srq *srq)
{
	return container_of(srq, struct hermon_srq, verbs.srq);
}

static inline struct hermon_qp *to_qp(struct ibv_qp *qp)
{
	return container_of(qp, struct hermon_qp, verbs.qp);
}

/* Pairs with polling: the wr_id of a free slot has been read. */
SPECIALISED bool hermon_wq_is_full(const struct hermon_wq *wq, u16 head)
{
	return (u16)(head - atomic_load_explicit(&wq->tail, memory_order_acquire)) >= wq->room;
}

static inline int hermon_wq_refusal(const struct hermon_wq *wq)
{
	return wq->room ? ENOMEM : EINVAL;
}

/* The entry with running number @count, if the card has written it */
SPECIALISED struct hermon_cqe *hermon_cq_peek(const struct hermon_ring *ring, u32 count)
{
	struct hermon_cqe *cqe = hermon_slot(ring, count);

	if (!!(*(volatile u8 *)&cqe->owner_opcode & HERMON_CQE_ODD_LAP) != hermon_epoch(ring, count))
		return NULL;

	/* The owner bit, then the rest. Like Linux's dma_rmb(), that takes no fence on x86-64. */
#ifdef __x86_64__
	atomic_signal_fence(memory_order_seq_cst);
#else
	udma_from_device_barrier();
#endif
	return cqe;
}

SPECIALISED u32 hermon_cq_consumed(const struct hermon_cq *cq)
{
	return atomic_load_explicit(&cq->consumed, memory_order_relaxed);
}

/* Gives the card back every entry before @count, once we have read them. */
SPECIALISED void hermon_cq_consume_to(struct hermon_cq *cq, u32 count)
{
	atomic_store_explicit(&cq->consumed, count, memory_order_relaxed);
	atomic_store_explicit(&cq->record->words[HERMON_CQ_RECORD_CONSUMED],
			      htobe32(count & HERMON_NUMBER_MASK), memory_order_release);
}

SPECIALISED u32 hermon_cqe_qpn(const struct hermon_cqe *cqe)
{
	return be32toh(cqe->qpn) & HERMON_NUMBER_MASK;
}

/* The sender's QP; or under XRC, the receiver's SRQ */
SPECIALISED u32 hermon_cqe_source(const struct hermon_cqe *cqe)
{
	return be32toh(cqe->source) & HERMON_NUMBER_MASK;
}

/* Appends a slot to the free ones, and returns the wr_id that it had. */
SPECIALISED u64 hermon_srq_retire(struct hermon_srq *srq, u32 slot, bool shared)
{
	struct hermon_srq_wqe *tail;
	u64 wr_id;

	slot &= srq->ring.mask;
	wr_id = srq->wr_ids[slot];

	hermon_lock(&srq->free_lock, shared);
	tail = srq->ring.start + srq->free_tail * srq->ring.stride;
	tail->next = htobe16(slot);
	srq->free_tail = slot;
	/* The link, before a poster finds room and follows it */
	atomic_store_explicit(&srq->completed,
			      atomic_load_explicit(&srq->completed, memory_order_relaxed) + 1,
			      memory_order_release);
	hermon_unlock(&srq->free_lock, shared);
	return wr_id;
}

/* cq.c */
struct ibv_cq *hermon_create_cq(struct ibv_context *context, int entries,
				struct ibv_comp_channel *channel, int vector);
struct ibv_cq_ex *hermon_create_cq_ex(struct ibv_context *ibcontext,
				      struct ibv_cq_init_attr_ex *attr);
int hermon_arm_cq(struct ibv_cq *ibcq, int solicited_only);
void hermon_count_cq_event(struct ibv_cq *ibcq);
int hermon_modify_cq(struct ibv_cq *ibcq, struct ibv_modify_cq_attr *attr);
int hermon_resize_cq(struct ibv_cq *ibcq, int entries);
int hermon_destroy_cq(struct ibv_cq *ibcq);
void hermon_cq_purge(struct ibv_cq *ibcq, const struct hermon_qp *qp, struct hermon_srq *srq);

/* poll.c */
void hermon_choose_poll(struct hermon_cq *cq);
int hermon_poll_cq(struct ibv_cq *ibcq, int budget, struct ibv_wc *wc);

/* srq.c */
struct ibv_srq *hermon_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init);
struct ibv_srq *hermon_create_srq_ex(struct ibv_context *ibcontext,
				     struct ibv_srq_init_attr_ex *init);
int hermon_get_srq_num(struct ibv_srq *ibsrq, uint32_t *number);
int hermon_query_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr);
int hermon_modify_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr, int mask);
int hermon_destroy_srq(struct ibv_srq *ibsrq);

/* qp.c */
struct ibv_qp *hermon_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init);
struct ibv_qp *hermon_create_qp_ex(struct ibv_context *ibcontext, struct ibv_qp_init_attr_ex *init);
struct ibv_qp *hermon_open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr);
int hermon_query_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask,
		    struct ibv_qp_init_attr *init);
int hermon_modify_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask);
int hermon_destroy_qp(struct ibv_qp *ibqp);

/* send.c */
void hermon_choose_send(struct hermon_qp *qp);
int hermon_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);

/* batch.c */
void hermon_offer_batches(struct hermon_qp *qp);

/* receive.c */
int hermon_post_recv(struct ibv_qp *ibqp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
int hermon_post_srq_recv(struct ibv_srq *ibsrq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);

#endif
