/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Completion queues. */
#ifndef HERMON_CQ_H
#define HERMON_CQ_H

#include <linux/bitfield.h>
#include <linux/rbtree.h>

#include "hermon.h"
#include "hw/cqe.h"

struct hermon_qp;
struct hermon_wq;

/**
 * struct hermon_cq - a completion queue
 * @ibcq: the core's part
 * @object: its number and events
 * @eq: where its completion events go
 * @events: how many of those the card has raised, from 1: the arming sequence
 * @armed: how its owner waits for the next one; 0 if it does not
 * @lock: what follows, and the tails of the work queues in @wqs
 * @consumed: entries taken since creation
 * @entries: the ring's size
 * @entry_log2: an entry's stride
 * @entry_skip: bytes in front of an entry's content
 * @backlog: there may be completions that the card did not just write
 * @owes_event: a flush was polled before its armed owner had heard of it
 * @spoiled: the ring has held nonsense, and is not read until after a reset
 * @memory: its ring and its doorbell record
 * @last_wq: the receive and the send queue that completed last
 * @wqs: the kernel work queues that complete here, by key
 * @flushing: where among them the search for a flush goes on, or NULL
 * @saved: completions that a restart has put aside, oldest first
 * @next_ring: during a resize, the ring that the card moves on to
 * @next_entries: that ring's size; zero once polling has moved on too
 * @mutex: serialises resizing, moderation and purging
 * @context: the settings that the card was last given, less the ring
 * @for_interface: a network interface polls it, and replaces it after a reset
 * @for_user: a provider polls it
 * @reminded: and has been woken since the CQ was lost
 * @reminder: makes its polling fail from then on
 */
struct hermon_cq {
	struct ib_cq ibcq;
	struct hermon_object object;
	struct hermon_eq *eq;
	u32 events;
	enum ib_cq_notify_flags armed;

	spinlock_t lock; /* see above */
	u32 consumed;
	u32 entries;
	u8 entry_log2;
	u8 entry_skip;
	bool backlog;
	bool owes_event;
	bool spoiled;
	struct hermon_queue_memory memory;
	struct hermon_wq *last_wq[2];
	struct rb_root wqs;
	struct rb_node *flushing;
	struct list_head saved;
	struct hermon_ring next_ring;
	u32 next_entries;

	struct mutex mutex; /* see above */
	struct hermon_cq_context context;
	bool for_interface;
	bool for_user;
	bool reminded;
	struct delayed_work reminder;
};

static inline struct hermon_cq *to_hermon_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct hermon_cq, ibcq);
}

static inline u8 hermon_cqe_opcode(const struct hermon_cqe *cqe)
{
	return cqe->owner_opcode & HERMON_CQE_OPCODE;
}

static inline u32 hermon_cqe_qpn(const struct hermon_cqe *cqe)
{
	return be32_get_bits(cqe->qpn, HERMON_NUMBER_MASK);
}

static __always_inline bool hermon_cqe_checksum_is_good(const struct hermon_cqe *cqe)
{
	u16 status = be16_to_cpu(cqe->ip_status);

	return (status & HERMON_CQE_IP_GOOD) && (status & HERMON_CQE_TCP_OR_UDP) &&
	       cqe->checksum == cpu_to_be16(0xffff);
}

static inline struct hermon_cqe *hermon_cq_entry(const struct hermon_cq *cq,
						 const struct hermon_ring *ring,
						 u32 entries, u32 count)
{
	u32 offset = (count & (entries - 1)) << cq->entry_log2;

	return hermon_ring_at(ring, offset + cq->entry_skip);
}

/* The entry with running number @count, if the card has written it */
static __always_inline const struct hermon_cqe *
hermon_cq_peek(const struct hermon_cq *cq, u32 count)
{
	const struct hermon_cqe *cqe =
		hermon_cq_entry(cq, &cq->memory.ring, cq->entries, count);

	if (!(READ_ONCE(cqe->owner_opcode) & HERMON_CQE_ODD_LAP) !=
	    !(count & cq->entries))
		return NULL;

	dma_rmb(); /* the owner bit, then the rest of the entry */
	return cqe;
}

/* Gives @count entries back to the card. */
static __always_inline void hermon_cq_consume(struct hermon_cq *cq, u32 count)
{
	u32 consumed = cq->consumed + count;

	WRITE_ONCE(cq->consumed, consumed);
	/* Our reads of those entries, before the card may overwrite them */
	virt_store_release(&cq->memory.record.cpu[HERMON_CQ_RECORD_CONSUMED],
			   cpu_to_be32(consumed & HERMON_NUMBER_MASK));
}

/* The caller is the only one that notifies this CQ just now. */
static inline void hermon_cq_notify(struct hermon_cq *cq)
{
	WRITE_ONCE(cq->events, cq->events + 1);
	WRITE_ONCE(cq->armed, 0);
	if (likely(cq->ibcq.comp_handler))
		cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
}

int hermon_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		     struct ib_udata *udata);
int hermon_silence_cq(struct ib_cq *ibcq);
int hermon_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata);
int hermon_modify_cq(struct ib_cq *ibcq, u16 count, u16 period_us);
int hermon_resize_cq(struct ib_cq *ibcq, int cqe, struct ib_udata *udata);
int hermon_cq_restore(struct hermon_object *object);

int hermon_poll_cq(struct ib_cq *ibcq, int budget, struct ib_wc *wc);
struct ib_wc *hermon_cq_take_entries(struct hermon_cq *cq, struct ib_wc *wc,
				     const struct ib_wc *end);
int hermon_arm_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);

void hermon_cq_attach(struct hermon_cq *cq, struct hermon_wq *wq);
void hermon_cq_detach(struct hermon_cq *cq, struct hermon_wq *wq);
void hermon_cq_purge(struct hermon_cq *cq, struct hermon_wq *wq);
void hermon_cq_finish_resize(struct hermon_cq *cq);
void hermon_cq_move_on(struct hermon_cq *cq);
void hermon_cq_rewind(struct hermon_cq *cq);

struct ib_wc *hermon_cq_take_backlog(struct hermon_cq *cq, struct ib_wc *wc,
				     const struct ib_wc *end);
int hermon_cq_save(struct hermon_cq *cq, struct hermon_wq *wq);
void hermon_cq_drop_saved(struct hermon_cq *cq, const struct hermon_qp *qp);
void hermon_cq_call_handler(struct hermon_cq *cq);
void hermon_cq_catch_up(struct hermon_cq *cq);
void hermon_cq_remind_user(struct work_struct *work);

#endif
