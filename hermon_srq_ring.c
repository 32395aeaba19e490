// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: A kernel SRQ's ring
 *
 * Receives complete in any order, so an SRQ is a linked list laid over a ring.
 * The card follows the links in the slots. Posting takes the head of the free
 * slots, and a completion appends its slot to their tail. The tail is never
 * taken, so a posted slot's link is final before the card can read it.
 */

#include "hermon_qp.h"
#include "hermon_srq.h"
#include "hermon_trace.h"

static void hermon_srq_link(struct hermon_srq *srq, u32 index, u32 next)
{
	struct hermon_srq_slot *slot = &srq->slots[index];

	slot->next = next;
	slot->wqe->next = cpu_to_be16(next);
}

static __always_inline int hermon_srq_post_one(struct hermon_srq *srq,
					       const struct ib_recv_wr *wr, bool lone)
{
	struct hermon_srq_slot *slot = &srq->slots[srq->free_head];

	if (!lone && unlikely((u32)wr->num_sge > srq->max_sges))
		return -EINVAL;
	if (unlikely(srq->posted - srq->completed >= srq->max_wrs))
		return -ENOMEM;

	trace_hermon_post_srq_recv(srq, wr);
	srq->posted++;
	srq->free_head = slot->next;
	slot->wr_id = wr->wr_id;
	slot->posted = true;
	hermon_put_scatter(slot->wqe->scatter, srq->max_sges, wr, lone);
	return 0;
}

static __always_inline int hermon_srq_post(struct hermon_srq *srq, const struct ib_recv_wr *wr,
					   const struct ib_recv_wr **bad_wr, bool lone)
{
	int err = 0;

	guard(spinlock_irqsave)(&srq->lock);
	for (; wr; wr = lone ? NULL : wr->next) {
		err = hermon_srq_post_one(srq, wr, lone);
		if (unlikely(err)) {
			*bad_wr = wr;
			break;
		}
	}

	hermon_put_receive_count(&srq->memory.record, srq->posted);
	return err;
}

static noinline int hermon_srq_post_any(struct hermon_srq *srq, const struct ib_recv_wr *wr,
					const struct ib_recv_wr **bad_wr)
{
	return hermon_srq_post(srq, wr, bad_wr, false);
}

int hermon_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad_wr)
{
	struct hermon_srq *srq = to_hermon_srq(ibsrq);

	return hermon_is_lone_receive(wr) ? hermon_srq_post(srq, wr, bad_wr, true) :
					    hermon_srq_post_any(srq, wr, bad_wr);
}

/**
 * hermon_srq_complete() - take a slot back from the card
 * @srq: a kernel SRQ
 * @index: the slot, as a completion names it
 * @wr_id: set to the poster's name for it
 *
 * Context: Under the lock of the CQ that has the completion.
 * Return: false if no receive is posted there.
 */
bool hermon_srq_complete(struct hermon_srq *srq, u32 index, u64 *wr_id)
{
	guard(spinlock)(&srq->lock);
	if (unlikely(index >= srq->slot_count || !srq->slots[index].posted))
		return false;

	*wr_id = srq->slots[index].wr_id;
	srq->slots[index].posted = false;
	hermon_srq_link(srq, srq->free_tail, index);
	srq->free_tail = index;
	srq->completed++;
	return true;
}

int hermon_srq_init_slots(struct hermon_srq *srq)
{
	srq->slots = kvcalloc(srq->slot_count, sizeof(*srq->slots), GFP_KERNEL);
	if (!srq->slots)
		return -ENOMEM;

	for (u32 i = 0; i < srq->slot_count; i++) {
		struct hermon_srq_wqe *wqe =
			hermon_ring_at(&srq->memory.ring, i << srq->stride_log2);

		srq->slots[i].wqe = wqe;
		hermon_srq_link(srq, i, (i + 1) % srq->slot_count);
		/* The card may look at a slot that has never been posted. */
		for (u32 n = 1; n < BIT(srq->stride_log2 - HERMON_WQE_UNIT_LOG2); n++)
			wqe->scatter[n - 1].lkey = cpu_to_be32(HERMON_END_LKEY);
	}
	srq->free_head = 0;
	srq->free_tail = srq->slot_count - 1;
	return 0;
}

/* A card starts at the first slot, so the posted receives move to the front. */
void hermon_srq_rewind(struct hermon_srq *srq)
{
	u32 posted = 0;

	lockdep_assert_held(&srq->lock);
	for (u32 i = 0; i < srq->slot_count; i++) {
		if (!srq->slots[i].posted)
			continue;

		memmove(srq->slots[posted].wqe, srq->slots[i].wqe, BIT(srq->stride_log2));
		srq->slots[posted].wr_id = srq->slots[i].wr_id;
		swap(srq->slots[posted].posted, srq->slots[i].posted);
		posted++;
	}

	for (u32 i = 0; i < srq->slot_count; i++)
		hermon_srq_link(srq, i, (i + 1) % srq->slot_count);
	srq->free_head = posted;
	srq->free_tail = srq->slot_count - 1;
	srq->posted = posted;
	srq->completed = 0;
}
