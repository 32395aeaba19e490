// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Completion queues
 *
 * Creates, changes and destroys CQs. A ring holds a power of two of entries and
 * offers one fewer: the spare one takes the marker that ends it in a resize.
 */

#include <linux/bitfield.h>
#include <rdma/mlx4-abi.h>

#include "hermon_cq.h"
#include "hermon_uctx.h"

static void hermon_cq_deliver(struct work_struct *work)
{
	struct hermon_cq *cq = container_of(work, struct hermon_cq, object.deliver);
	unsigned long pending = xchg(&cq->object.pending_events, 0);
	struct ib_event error = {
		.device = cq->ibcq.device,
		.element.cq = &cq->ibcq,
		.event = IB_EVENT_CQ_ERR,
	};

	if ((pending & BIT(IB_EVENT_CQ_ERR)) && cq->ibcq.event_handler)
		cq->ibcq.event_handler(&error, cq->ibcq.cq_context);
	if ((pending & BIT(HERMON_LOSS_EVENT)) && !cq->for_interface)
		hermon_cq_catch_up(cq);
}

/* The ring's size for @cqe completions, or 0 if the card has no such ring */
static u32 hermon_cq_entries(const struct hermon_dev *dev, int cqe)
{
	return cqe >= 1 && cqe < dev->caps.cqes ? roundup_pow_of_two(cqe + 1) : 0;
}

static int hermon_cq_hand_over(struct hermon_dev *dev, struct hermon_cq *cq, u32 epoch)
{
	struct hermon_cq_context context = cq->context;
	int err;

	context.size_uar |=
		be32_encode_bits(ilog2(cq->entries), HERMON_CQC_ENTRIES_LOG2);
	context.ring = hermon_ring_context(&cq->memory.ring);
	hermon_ring_translate(dev, &cq->memory.ring);

	/* The host marks a large ring empty much faster than firmware does. */
	if (dev->caps.prefilled_cqs)
		hermon_ring_fill(&cq->memory.ring, HERMON_CQE_PREFILL);

	err = hermon_run(dev, HERMON_OP_SW2HW_CQ, .in_modifier = cq->object.number,
			 .lost = hermon_is_lost(dev, epoch),
			 .op_modifier = dev->caps.prefilled_cqs ?
						HERMON_SW2HW_CQ_PREFILLED : 0,
			 .in = HERMON_BOX(context));
	if (!err)
		smp_store_release(&cq->object.epoch, epoch); /* pairs with arming */
	return err;
}

int hermon_cq_restore(struct hermon_object *object)
{
	struct hermon_cq *cq = container_of(object, struct hermon_cq, object);
	struct hermon_dev *dev = to_hermon(cq->ibcq.device);
	int err;

	if (cq->for_user || cq->for_interface)
		return 0;

	err = hermon_cq_save(cq, NULL);
	if (err)
		return err;

	hermon_cq_rewind(cq);
	err = hermon_cq_hand_over(dev, cq, hermon_live_epoch(dev));
	hermon_object_raise(object, HERMON_LOSS_EVENT);
	return err;
}

static int hermon_cq_go_live(struct hermon_dev *dev, struct hermon_cq *cq,
			     struct ib_udata *udata)
{
	int err;

	guard(hermon_gate)(dev);
	err = hermon_cq_hand_over(dev, cq, hermon_caller_epoch(dev, udata));
	if (!err)
		hermon_pool_publish(&dev->pools[HERMON_POOL_CQ], &cq->object,
				    hermon_cq_deliver);
	return err;
}

static int hermon_cq_get_memory(struct hermon_dev *dev, struct hermon_cq *cq,
				struct ib_udata *udata)
{
	struct hermon_queue_place place = { hermon_ucontext(udata) };
	struct mlx4_ib_create_cq request = {};
	int err;

	err = hermon_udata_read(udata, &request, sizeof(request));
	if (err)
		return err;

	cq->for_user = udata;
	place.ring_address = request.buf_addr;
	place.record_address = request.db_addr;
	return hermon_queue_memory_get(dev, &cq->memory, &place,
				       cq->entries << cq->entry_log2,
				       HERMON_CQ_RECORD_BYTES);
}

static int hermon_cq_init(struct hermon_dev *dev, struct hermon_cq *cq,
			  const struct ib_cq_init_attr *attr)
{
	if (attr->flags & ~IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION)
		return -EOPNOTSUPP;
	if (attr->flags && !dev->caps.timestamps)
		return -EOPNOTSUPP;

	cq->entries = hermon_cq_entries(dev, attr->cqe);
	if (!cq->entries)
		return -EINVAL;

	spin_lock_init(&cq->lock);
	mutex_init(&cq->mutex);
	INIT_LIST_HEAD(&cq->saved);
	INIT_DELAYED_WORK(&cq->reminder, hermon_cq_remind_user);
	cq->ibcq.cqe = cq->entries - 1;
	cq->events = 1;
	cq->entry_log2 = dev->caps.cqe_log2;
	cq->entry_skip = BIT(cq->entry_log2) - sizeof(struct hermon_cqe);
	if (attr->flags)
		cq->context.flags = cpu_to_be32(HERMON_CQC_TIMESTAMPS);
	return 0;
}

int hermon_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		     struct ib_udata *udata)
{
	struct hermon_dev *dev = to_hermon(ibcq->device);
	struct mlx4_ib_create_cq_resp reply = {};
	struct hermon_cq *cq = to_hermon_cq(ibcq);
	int err;

	err = hermon_cq_init(dev, cq, attr) ?: hermon_cq_get_memory(dev, cq, udata);
	if (err)
		return err;
	err = hermon_pool_alloc(dev, HERMON_POOL_CQ, &cq->object.number);
	if (err)
		goto put_memory;
	err = hermon_irq_add_cq(dev, cq, attr->comp_vector);
	if (err)
		goto free_number;

	cq->context.eqn = cq->eq->number;
	cq->context.record = cpu_to_be64(cq->memory.record.dma);
	cq->context.size_uar =
		cpu_to_be32(hermon_uar_page(dev, hermon_ucontext(udata)));
	reply.cqn = cq->object.number;

	err = hermon_udata_reply(udata, &reply, sizeof(reply)) ?:
	      hermon_cq_go_live(dev, cq, udata);
	if (err)
		goto leave_eq;
	return 0;

leave_eq:
	hermon_irq_remove_cq(dev, cq);
free_number:
	hermon_pool_free(dev, HERMON_POOL_CQ, cq->object.number);
put_memory:
	hermon_queue_memory_put(dev, &cq->memory);
	return err;
}

/* Ends all calls to the CQ's handlers. It does no harm to do that twice. */
int hermon_silence_cq(struct ib_cq *ibcq)
{
	struct hermon_cq *cq = to_hermon_cq(ibcq);

	hermon_eq_forget_cq(cq->eq, cq);
	hermon_irq_retire(to_hermon(ibcq->device), HERMON_POOL_CQ, &cq->object);
	disable_delayed_work_sync(&cq->reminder);
	return 0;
}

int hermon_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct hermon_dev *dev = to_hermon(ibcq->device);
	struct hermon_cq *cq = to_hermon_cq(ibcq);

	hermon_silence_cq(ibcq);
	scoped_guard(hermon_gate, dev)
		hermon_reclaim(dev, HERMON_OP_HW2SW_CQ, .about = &cq->object,
			       .op_modifier = HERMON_HW2SW_NO_MAILBOX);
	hermon_irq_remove_cq(dev, cq);

	hermon_pool_free(dev, HERMON_POOL_CQ, cq->object.number);
	hermon_queue_memory_put(dev, &cq->memory);
	return 0;
}

int hermon_modify_cq(struct ib_cq *ibcq, u16 count, u16 period_us)
{
	struct hermon_dev *dev = to_hermon(ibcq->device);
	struct hermon_cq *cq = to_hermon_cq(ibcq);
	struct hermon_cq_context change = {
		.moderation_count = cpu_to_be16(count),
		.moderation_us = cpu_to_be16(period_us),
	};
	int err;

	guard(mutex)(&cq->mutex);
	guard(hermon_gate)(dev);
	err = hermon_run(dev, HERMON_OP_MODIFY_CQ, .about = &cq->object,
			 .op_modifier = HERMON_MODIFY_CQ_MODERATE,
			 .in = HERMON_BOX(change));
	if (err)
		return err;

	cq->context.moderation_count = change.moderation_count;
	cq->context.moderation_us = change.moderation_us;
	return 0;
}

static int hermon_cq_get_next_ring(struct hermon_dev *dev, struct hermon_cq *cq,
				   u32 entries, struct ib_udata *udata)
{
	size_t bytes = entries << cq->entry_log2;
	struct mlx4_ib_resize_cq request;

	if (!udata)
		return hermon_ring_alloc(dev, &cq->next_ring, bytes);

	return hermon_udata_read(udata, &request, sizeof(request)) ?:
	       hermon_ring_pin(dev, &cq->next_ring, request.buf_addr, bytes);
}

static void hermon_cq_expect_resize(struct hermon_cq *cq, u32 entries)
{
	guard(spinlock_irqsave)(&cq->lock);
	cq->next_entries = entries;
}

/* Either way, cq->next_ring ends up as the ring that the card does not use. */
static int hermon_cq_switch_rings(struct hermon_dev *dev, struct hermon_cq *cq,
				  u32 entries)
{
	struct hermon_cq_context change = {
		.size_uar = be32_encode_bits(ilog2(entries), HERMON_CQC_ENTRIES_LOG2),
		.ring = hermon_ring_context(&cq->next_ring),
	};
	int err;

	guard(hermon_gate)(dev);
	hermon_ring_translate(dev, &cq->next_ring);
	hermon_cq_expect_resize(cq, entries);
	err = hermon_run(dev, HERMON_OP_MODIFY_CQ, .about = &cq->object,
			 .op_modifier = HERMON_MODIFY_CQ_RESIZE,
			 .in = HERMON_BOX(change),
			 .expected = HERMON_STATUS_BAD_SIZE);
	if (err) {
		hermon_cq_expect_resize(cq, 0);
		/* Verbs have this errno for more completions than would fit. */
		return err == -ENOSPC ? -EINVAL : err;
	}

	hermon_cq_finish_resize(cq);
	return 0;
}

int hermon_resize_cq(struct ib_cq *ibcq, int cqe, struct ib_udata *udata)
{
	struct hermon_dev *dev = to_hermon(ibcq->device);
	struct hermon_cq *cq = to_hermon_cq(ibcq);
	u32 entries = hermon_cq_entries(dev, cqe);
	int err;

	if (!entries)
		return -EINVAL;

	guard(mutex)(&cq->mutex);
	if (entries == cq->entries)
		return 0;

	err = hermon_cq_get_next_ring(dev, cq, entries, udata) ?:
	      hermon_cq_switch_rings(dev, cq, entries);
	hermon_ring_free(dev, &cq->next_ring);
	return err;
}
