// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Completions by software
 *
 * A reset card completes nothing of what it held, so the driver does. Polling a
 * kernel CQ with such a backlog gives, in this order: completions that a restart
 * had to move out of the ring; the ring's own; and a flush for each request that
 * the card has lost.
 */

#include <linux/interrupt.h>

#include "hermon_qp.h"

struct hermon_saved_wc {
	struct list_head link;
	struct ib_wc wc;
};

/* A flushed request's buffer is freed, so the card must be done with it. */
static u32 hermon_cq_quiet_epoch(const struct hermon_cq *cq)
{
	/* Pairs with the halt: the card's last entries are in the ring by now. */
	return smp_load_acquire(&to_hermon(cq->ibcq.device)->quiet_epoch);
}

static bool hermon_wq_needs_flush(const struct hermon_wq *wq, u32 quiet_epoch)
{
	if (READ_ONCE(wq->head) == wq->tail ||
	    (s32)(quiet_epoch - READ_ONCE(wq->epoch)) <= 0)
		return false;

	return wq == &wq->qp->sq || !hermon_qp_survives(wq->qp);
}

/* Goes round from its last find, so that flushing all QPs of a CQ takes linear time. */
static struct hermon_wq *hermon_cq_wq_to_flush(struct hermon_cq *cq, u32 quiet_epoch)
{
	struct rb_node *start = cq->flushing ?: rb_first(&cq->wqs);
	struct rb_node *node = start;

	lockdep_assert_held(&cq->lock);
	while (node) {
		struct hermon_wq *wq = rb_entry(node, struct hermon_wq, node);

		if (hermon_wq_needs_flush(wq, quiet_epoch)) {
			cq->flushing = node;
			return wq;
		}
		node = rb_next(node) ?: rb_first(&cq->wqs);
		if (node == start)
			break;
	}
	return NULL;
}

/*
 * A MAD counts as sent, and lost on the way. Its sender then gets a timeout, but
 * would hear nothing of a flush: OpenSM would wait for it for ever.
 */
static bool hermon_wq_drops_quietly(const struct hermon_wq *wq)
{
	const struct hermon_qp *qp = wq->qp;

	return qp->transport == HERMON_TRANSPORT_MLX && qp->signal_all && wq == &qp->sq &&
	       hermon_qp_survives(qp);
}

static struct ib_wc *hermon_wq_flush(struct hermon_wq *wq, struct ib_wc *wc,
				     const struct ib_wc *end)
{
	enum ib_wc_status status = hermon_wq_drops_quietly(wq) ? IB_WC_SUCCESS :
								 IB_WC_WR_FLUSH_ERR;

	/* Pairs with hermon_wq_advance(): the head, then the wr_id that it covers */
	while (wc < end && smp_load_acquire(&wq->head) != wq->tail)
		*wc++ = (struct ib_wc){
			.wr_id = hermon_wq_retire(wq, wq->tail),
			.status = status,
			.opcode = IB_WC_SEND,
			.qp = wq->qp->owner,
		};
	return wc;
}

static struct ib_wc *hermon_cq_take_saved(struct hermon_cq *cq, struct ib_wc *wc,
					  const struct ib_wc *end)
{
	struct hermon_saved_wc *saved, *next;

	list_for_each_entry_safe(saved, next, &cq->saved, link) {
		if (wc == end)
			break;
		*wc++ = saved->wc;
		list_del(&saved->link);
		kfree(saved);
	}
	return wc;
}

/* hermon_poll_cq() for a CQ with a backlog. Returns the end of what it took. */
struct ib_wc *hermon_cq_take_backlog(struct hermon_cq *cq, struct ib_wc *wc,
				     const struct ib_wc *end)
{
	u32 quiet_epoch = hermon_cq_quiet_epoch(cq);
	struct hermon_wq *wq;

	wc = hermon_cq_take_saved(cq, wc, end);
	wc = hermon_cq_take_entries(cq, wc, end);
	while (wc < end && (wq = hermon_cq_wq_to_flush(cq, quiet_epoch))) {
		wc = hermon_wq_flush(wq, wc, end);
		if (READ_ONCE(cq->armed))
			WRITE_ONCE(cq->owes_event, true);
	}

	if (wc < end)
		WRITE_ONCE(cq->backlog, cq->spoiled);
	return wc;
}

/* Takes a flush of @wq, or without one an entry of the ring. */
static bool hermon_cq_save_one(struct hermon_cq *cq, struct hermon_wq *wq,
			       struct hermon_saved_wc *saved)
{
	struct ib_wc *wc = &saved->wc;

	guard(spinlock_irqsave)(&cq->lock);
	if (wc == (wq ? hermon_wq_flush(wq, wc, wc + 1) :
			hermon_cq_take_entries(cq, wc, wc + 1)))
		return false;

	list_add_tail(&saved->link, &cq->saved);
	WRITE_ONCE(cq->backlog, true);
	return true;
}

static bool hermon_cq_has_entries(const struct hermon_cq *cq)
{
	return !cq->spoiled && hermon_cq_peek(cq, cq->consumed);
}

static bool hermon_cq_has_unsaved(struct hermon_cq *cq, struct hermon_wq *wq)
{
	guard(spinlock_irqsave)(&cq->lock);
	return wq ? READ_ONCE(wq->head) != wq->tail : hermon_cq_has_entries(cq);
}

/**
 * hermon_cq_save() - put completions aside, so that a ring can start afresh
 * @cq: a kernel CQ
 * @wq: a lost work queue of it, to flush; or NULL, for the lost CQ's own ring
 *
 * Most consumers have polled everything by now, and then this allocates nothing.
 *
 * Return: 0, or -ENOMEM.
 */
int hermon_cq_save(struct hermon_cq *cq, struct hermon_wq *wq)
{
	while (hermon_cq_has_unsaved(cq, wq)) {
		struct hermon_saved_wc *saved = kzalloc(sizeof(*saved), GFP_NOIO);

		if (!saved)
			return -ENOMEM;
		if (!hermon_cq_save_one(cq, wq, saved))
			kfree(saved);
	}
	return 0;
}

void hermon_cq_drop_saved(struct hermon_cq *cq, const struct hermon_qp *qp)
{
	struct hermon_saved_wc *saved, *next;

	lockdep_assert_held(&cq->lock);
	list_for_each_entry_safe(saved, next, &cq->saved, link) {
		if (saved->wc.qp == &qp->ibqp) {
			list_del(&saved->link);
			kfree(saved);
		}
	}
}

/* Whether polling would find something that no interrupt will announce */
static bool hermon_cq_find_backlog(struct hermon_cq *cq)
{
	struct hermon_dev *dev = to_hermon(cq->ibcq.device);
	u32 quiet_epoch = hermon_cq_quiet_epoch(cq);
	bool found;

	guard(spinlock_irqsave)(&cq->lock);
	found = !list_empty(&cq->saved) || hermon_cq_wq_to_flush(cq, quiet_epoch) ||
		(hermon_is_lost(dev, READ_ONCE(cq->object.epoch)) &&
		 hermon_cq_has_entries(cq));
	WRITE_ONCE(cq->backlog, found || cq->spoiled);
	return found;
}

/* A completion event that the card did not raise */
void hermon_cq_call_handler(struct hermon_cq *cq)
{
	WRITE_ONCE(cq->armed, 0);
	WRITE_ONCE(cq->owes_event, false);

	/* Handlers raise softirqs, and count on an interrupt's end to run them. */
	local_bh_disable();
	if (cq->ibcq.comp_handler)
		cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
	local_bh_enable();
}

/* Gives an armed CQ its event, or else passes the arming on to a restarted card. */
static void hermon_cq_catch_up_kernel(struct hermon_dev *dev, struct hermon_cq *cq)
{
	enum ib_cq_notify_flags armed;

	/* An arming either sees the backlog, or is over after this. */
	if (hermon_cq_find_backlog(cq) && !READ_ONCE(cq->armed))
		synchronize_rcu_expedited();
	if (!READ_ONCE(cq->armed))
		return;

	/* A CQ's handler never runs twice at once, so the interrupt must wait. */
	guard(mutex)(&dev->health.halt_lock);
	guard(disable_irq)(&cq->eq->irq);
	armed = READ_ONCE(cq->armed);
	if (armed && (hermon_cq_find_backlog(cq) || READ_ONCE(cq->owes_event)))
		hermon_cq_call_handler(cq);
	else if (armed && !READ_ONCE(cq->spoiled) &&
		 !hermon_is_lost(dev, READ_ONCE(cq->object.epoch)))
		hermon_arm_cq(&cq->ibcq, armed);
}

/* From the CQ's work item, for HERMON_LOSS_EVENT */
void hermon_cq_catch_up(struct hermon_cq *cq)
{
	struct hermon_dev *dev = to_hermon(cq->ibcq.device);

	if (!cq->for_user)
		hermon_cq_catch_up_kernel(dev, cq);
	else if ((s32)(hermon_cq_quiet_epoch(cq) - cq->object.epoch) > 0)
		queue_delayed_work(hermon_wq, &cq->reminder, 0);
}
