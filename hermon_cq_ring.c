// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: CQ upkeep
 *
 * The slow changes to a kernel CQ that polling must not see half done: work
 * queues that join and leave it, entries that are purged, and a new ring.
 */

#include "hermon_qp.h"
#include "hermon_srq.h"

static bool hermon_wq_less(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct hermon_wq, node)->key <
	       rb_entry(b, struct hermon_wq, node)->key;
}

void hermon_cq_attach(struct hermon_cq *cq, struct hermon_wq *wq)
{
	guard(spinlock_irqsave)(&cq->lock);
	rb_add(&wq->node, &cq->wqs, hermon_wq_less);
}

void hermon_cq_detach(struct hermon_cq *cq, struct hermon_wq *wq)
{
	guard(spinlock_irqsave)(&cq->lock);
	if (cq->flushing == &wq->node)
		cq->flushing = rb_next(&wq->node);
	rb_erase(&wq->node, &cq->wqs);
	memset(cq->last_wq, 0, sizeof(cq->last_wq));
}

/*
 * Starts a lost CQ's ring afresh. Polling looks no further than the first
 * entry, so the others can be marked without the lock.
 */
void hermon_cq_rewind(struct hermon_cq *cq)
{
	guard(spinlock_irqsave)(&cq->lock);
	hermon_cq_entry(cq, &cq->memory.ring, cq->entries, 0)->owner_opcode =
		HERMON_CQE_PREFILL;
	memset(cq->memory.record.cpu, 0, HERMON_CQ_RECORD_BYTES);
	WRITE_ONCE(cq->spoiled, false);
	WRITE_ONCE(cq->consumed, 0);
	WRITE_ONCE(cq->events, 1);
}

/* The running number after the last valid entry, or of a resize's marker */
static u32 hermon_cq_end(const struct hermon_cq *cq)
{
	const struct hermon_cqe *cqe;
	u32 end = cq->consumed;

	while (end - cq->consumed < cq->entries && (cqe = hermon_cq_peek(cq, end)) &&
	       hermon_cqe_opcode(cqe) != HERMON_CQE_RESIZE)
		end++;
	return end;
}

/* Makes @cqe the valid entry with running number @count of a ring. */
static void hermon_cq_put(const struct hermon_cq *cq, struct hermon_ring *ring,
			  u32 entries, u32 count, const struct hermon_cqe *cqe)
{
	struct hermon_cqe *to = hermon_cq_entry(cq, ring, entries, count);

	*to = *cqe;
	to->owner_opcode &= ~HERMON_CQE_ODD_LAP;
	if (count & entries)
		to->owner_opcode |= HERMON_CQE_ODD_LAP;
}

static bool hermon_cq_discard(struct hermon_wq *wq, const struct hermon_cqe *cqe)
{
	bool send = cqe->owner_opcode & HERMON_CQE_SEND;
	struct hermon_srq *srq = wq->qp->srq;
	u64 wr_id;

	if (hermon_wq_key(hermon_cqe_qpn(cqe), send) != wq->key)
		return false;

	if (srq && !send)
		hermon_srq_complete(srq, be16_to_cpu(cqe->wqe_index), &wr_id);
	return true;
}

/**
 * hermon_cq_purge() - drop a work queue's completions, and empty it
 * @cq: its CQ
 * @wq: a queue that the card has reset, and so adds no more entries for
 *
 * The card owns the ring past the last entry, so the others close ranks towards
 * that end. Receives that came from an SRQ go back to it.
 */
void hermon_cq_purge(struct hermon_cq *cq, struct hermon_wq *wq)
{
	struct hermon_ring *ring = &cq->memory.ring;
	u32 from, to;

	guard(mutex)(&cq->mutex);
	guard(spinlock_irqsave)(&cq->lock);

	hermon_cq_drop_saved(cq, wq->qp);
	from = hermon_cq_end(cq);
	for (to = from; from != cq->consumed;) {
		const struct hermon_cqe *cqe =
			hermon_cq_entry(cq, ring, cq->entries, --from);

		if (!hermon_cq_discard(wq, cqe) && --to != from)
			hermon_cq_put(cq, ring, cq->entries, to, cqe);
	}

	dma_wmb(); /* the moves, before the card may write where they came from */
	hermon_cq_consume(cq, to - from);
	WRITE_ONCE(wq->head, 0);
	WRITE_ONCE(wq->tail, 0);
}

static void hermon_cq_swap_rings(struct hermon_cq *cq)
{
	swap(cq->memory.ring, cq->next_ring);
	cq->entries = cq->next_entries;
	cq->ibcq.cqe = cq->entries - 1;
	cq->next_entries = 0;
}

/* Takes a resize's marker, after which the card writes to the next ring. */
void hermon_cq_move_on(struct hermon_cq *cq)
{
	lockdep_assert_held(&cq->lock);
	if (cq->next_entries)
		hermon_cq_swap_rings(cq);
	hermon_cq_consume(cq, 1);
}

/*
 * The card has switched rings. Unless polling has followed it already, what is
 * still in the old ring moves over, one place up to fill the marker's. A user's
 * provider does that itself.
 */
void hermon_cq_finish_resize(struct hermon_cq *cq)
{
	guard(spinlock_irqsave)(&cq->lock);
	if (!cq->next_entries)
		return;

	if (cq->memory.ring.umem) {
		hermon_cq_swap_rings(cq);
		return;
	}

	for (u32 n = cq->consumed, end = hermon_cq_end(cq); n != end; n++)
		hermon_cq_put(cq, &cq->next_ring, cq->next_entries, n + 1,
			      hermon_cq_peek(cq, n));
	hermon_cq_move_on(cq);
}
