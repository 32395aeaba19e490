// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Disabled work, before Linux 6.10. Whoever sets an item's pending bit owns it,
 * and nobody else can queue it meanwhile. So disabling takes the bit and keeps it.
 * Calls that would wait for the bit look first for a mark in the item's link, which
 * is idle meanwhile. No caller disables an item from two threads at once.
 */

#ifndef HERMON_HAVE_DISABLE_WORK

static DEFINE_SPINLOCK(hermon_work_lock);
static struct list_head hermon_work_mark;

static bool hermon_work_is_disabled(const struct work_struct *work)
{
	return READ_ONCE(work->entry.prev) == &hermon_work_mark;
}

static bool hermon_work_try_take(struct work_struct *work)
{
	guard(spinlock_irqsave)(&hermon_work_lock);
	if (test_and_set_bit(WORK_STRUCT_PENDING_BIT, work_data_bits(work)))
		return hermon_work_is_disabled(work);

	WRITE_ONCE(work->entry.prev, &hermon_work_mark);
	return true;
}

void hermon_disable_work(struct work_struct *work, struct delayed_work *delayed)
{
	while (!hermon_work_try_take(work)) {
		if (delayed)
			(cancel_delayed_work_sync)(delayed);
		else
			cancel_work_sync(work);
	}
	flush_work(work);
}

void hermon_enable_and_queue_work(struct workqueue_struct *queue, struct work_struct *work)
{
	INIT_LIST_HEAD(&work->entry);
	clear_bit_unlock(WORK_STRUCT_PENDING_BIT, work_data_bits(work));
	queue_work(queue, work);
}

void hermon_mod_delayed_work(struct workqueue_struct *queue, struct delayed_work *delayed,
			     unsigned long delay)
{
	guard(spinlock_irqsave)(&hermon_work_lock);
	if (!hermon_work_is_disabled(&delayed->work))
		(mod_delayed_work)(queue, delayed, delay);
}

/* No caller races with one that disables the item. */
void hermon_cancel_delayed_work_sync(struct delayed_work *delayed)
{
	if (!hermon_work_is_disabled(&delayed->work))
		(cancel_delayed_work_sync)(delayed);
}

#endif
