// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Shared receive queues
 *
 * Creates, changes and destroys SRQs, and hands the kernel's back after a reset.
 *
 * No command gives a live SRQ a new ring. A kernel SRQ is resized within the
 * ring it was made with, and srq_headroom makes that larger than asked for.
 */

#include <linux/bitfield.h>
#include <linux/module.h>
#include <rdma/mlx4-abi.h>

#include "hermon_mr.h"
#include "hermon_qp.h"
#include "hermon_srq.h"
#include "hermon_uctx.h"

static unsigned int srq_headroom = 1;
module_param(srq_headroom, uint, 0644);
MODULE_PARM_DESC(srq_headroom,
		 "By what factor a new kernel SRQ can grow later (default 1)");

static void hermon_srq_deliver(struct work_struct *work)
{
	struct hermon_srq *srq = container_of(work, struct hermon_srq, object.deliver);
	unsigned long pending = xchg(&srq->object.pending_events, 0);
	struct ib_srq *ibsrq = &srq->ibsrq;
	unsigned int type;

	if (pending & BIT(IB_EVENT_SRQ_LIMIT_REACHED)) {
		guard(mutex)(&srq->mutex);
		WRITE_ONCE(srq->limit, 0);
	}

	for_each_set_bit(type, &pending, BITS_PER_LONG) {
		struct ib_event event = {
			.device = ibsrq->device,
			.element.srq = ibsrq,
			.event = type,
		};

		if (ibsrq->event_handler)
			ibsrq->event_handler(&event, ibsrq->srq_context);
	}
}

/* A user's provider works out the same ring from the same request. */
static int hermon_srq_size(const struct hermon_dev *dev, struct hermon_srq *srq,
			   const struct ib_srq_attr *wanted, bool user)
{
	u32 wqe_bytes;
	u64 slots;

	if (wanted->max_wr >= dev->caps.srq_wqes ||
	    wanted->max_sge > hermon_srq_max_sges(dev))
		return -EINVAL;

	wqe_bytes = struct_size_t(struct hermon_srq_wqe, scatter,
				  max(wanted->max_sge, 1U));
	srq->stride_log2 = order_base_2(wqe_bytes);
	srq->max_sges = wanted->max_sge;
	slots = roundup_pow_of_two(wanted->max_wr + 1);
	srq->max_wrs = slots - 1;

	if (!user) {
		srq->max_sges = min_t(u32, hermon_srq_max_sges(dev),
				      BIT(srq->stride_log2 - HERMON_WQE_UNIT_LOG2) - 1);
		slots = max_t(u64, slots, roundup_pow_of_two(HERMON_SRQ_MIN_WRS + 1));
		srq->max_wrs = slots - 1;
		slots *= READ_ONCE(srq_headroom) ?: 1;
	}
	srq->slot_count = roundup_pow_of_two(min_t(u64, slots, dev->caps.srq_wqes));
	return 0;
}

static void hermon_srq_put_memory(struct hermon_dev *dev, struct hermon_srq *srq)
{
	kvfree(srq->slots);
	hermon_queue_memory_put(dev, &srq->memory);
}

static int hermon_srq_get_memory(struct hermon_dev *dev, struct hermon_srq *srq,
				 struct ib_udata *udata)
{
	struct hermon_queue_place place = { hermon_ucontext(udata) };
	struct mlx4_ib_create_srq request = {};
	int err;

	err = hermon_udata_read(udata, &request, sizeof(request));
	if (err)
		return err;

	place.ring_address = request.buf_addr;
	place.record_address = request.db_addr;
	err = hermon_queue_memory_get(dev, &srq->memory, &place,
				      srq->slot_count << srq->stride_log2,
				      HERMON_RQ_RECORD_BYTES);
	if (err || udata)
		return err;

	err = hermon_srq_init_slots(srq);
	if (err)
		hermon_srq_put_memory(dev, srq);
	return err;
}

static int hermon_srq_hand_over(struct hermon_dev *dev, struct hermon_srq *srq)
{
	struct ib_srq *ibsrq = &srq->ibsrq;
	struct hermon_srq_context context = {
		.state_size_srqn = cpu_to_be32(srq->object.number) |
				   be32_encode_bits(ilog2(srq->slot_count),
						    HERMON_SRQC_SLOTS_LOG2),
		.stride_16_log2 = srq->stride_log2 - HERMON_WQE_UNIT_LOG2,
		.ring = hermon_ring_context(&srq->memory.ring),
		.pd = cpu_to_be32(to_hermon_pd(ibsrq->pd)->number),
		.record = cpu_to_be64(srq->memory.record.dma),
	};

	if (ibsrq->srq_type == IB_SRQT_XRC) {
		context.xrcd = cpu_to_be16(to_hermon_xrcd(ibsrq->ext.xrc.xrcd)->number);
		context.cqn = cpu_to_be32(to_hermon_cq(ibsrq->ext.cq)->object.number);
		ibsrq->ext.xrc.srq_num = srq->object.number;
	}

	hermon_ring_translate(dev, &srq->memory.ring);
	return hermon_run(dev, HERMON_OP_SW2HW_SRQ, .about = &srq->object,
			  .in = HERMON_BOX(context));
}

static int hermon_srq_go_live(struct hermon_dev *dev, struct hermon_srq *srq,
			      struct ib_udata *udata)
{
	int err;

	guard(hermon_gate)(dev);
	srq->object.epoch = hermon_caller_epoch(dev, udata);
	err = hermon_srq_hand_over(dev, srq);
	if (!err)
		hermon_pool_publish(&dev->pools[HERMON_POOL_SRQ], &srq->object,
				    hermon_srq_deliver);
	return err;
}

int hermon_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init,
		      struct ib_udata *udata)
{
	struct hermon_dev *dev = to_hermon(ibsrq->device);
	struct hermon_srq *srq = to_hermon_srq(ibsrq);
	struct mlx4_ib_create_srq_resp reply = {};
	int err;

	/*
	 * XRC is for users. A kernel completion points to its QP, and a target
	 * QP can go away while its completions wait in any CQ of the domain.
	 */
	if (init->srq_type != IB_SRQT_BASIC &&
	    !(init->srq_type == IB_SRQT_XRC && udata))
		return -EOPNOTSUPP;

	spin_lock_init(&srq->lock);
	mutex_init(&srq->mutex);
	err = hermon_srq_size(dev, srq, &init->attr, udata) ?:
	      hermon_srq_get_memory(dev, srq, udata);
	if (err)
		return err;
	err = hermon_pool_alloc(dev, HERMON_POOL_SRQ, &srq->object.number);
	if (err)
		goto put_memory;

	reply.srqn = srq->object.number;
	err = hermon_udata_reply(udata, &reply, sizeof(reply)) ?:
	      hermon_srq_go_live(dev, srq, udata);
	if (err)
		goto free_number;

	init->attr.max_wr = srq->max_wrs;
	init->attr.max_sge = srq->max_sges;
	return 0;

free_number:
	hermon_pool_free(dev, HERMON_POOL_SRQ, srq->object.number);
put_memory:
	hermon_srq_put_memory(dev, srq);
	return err;
}

/* The core refuses to get here while a QP uses the SRQ. */
int hermon_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct hermon_dev *dev = to_hermon(ibsrq->device);
	struct hermon_srq *srq = to_hermon_srq(ibsrq);

	hermon_irq_retire(dev, HERMON_POOL_SRQ, &srq->object);
	scoped_guard(hermon_gate, dev)
		hermon_reclaim(dev, HERMON_OP_HW2SW_SRQ, .about = &srq->object,
			       .op_modifier = HERMON_HW2SW_NO_MAILBOX);

	hermon_pool_free(dev, HERMON_POOL_SRQ, srq->object.number);
	hermon_srq_put_memory(dev, srq);
	return 0;
}

static int hermon_srq_resize(struct hermon_srq *srq, u32 max_wrs)
{
	/* The stock provider posts without the kernel, and would never know. */
	if (!srq->slots)
		return -EOPNOTSUPP;

	guard(spinlock_irqsave)(&srq->lock);
	if (max_wrs >= srq->slot_count || max_wrs < srq->posted - srq->completed)
		return -EINVAL;

	srq->max_wrs = max_wrs;
	return 0;
}

static int hermon_srq_set_limit(struct hermon_dev *dev, struct hermon_srq *srq,
				u32 limit)
{
	int err = hermon_run(dev, HERMON_OP_ARM_SRQ, .about = &srq->object,
			     .immediate = limit);

	if (!err)
		WRITE_ONCE(srq->limit, limit);
	return err;
}

static int hermon_srq_arm(struct hermon_srq *srq, u32 limit)
{
	struct hermon_dev *dev = to_hermon(srq->ibsrq.device);

	if (limit > srq->max_wrs)
		return -EINVAL;

	guard(hermon_gate)(dev);
	return hermon_srq_set_limit(dev, srq, limit);
}

int hermon_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
		      enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	struct hermon_srq *srq = to_hermon_srq(ibsrq);
	u32 old_max_wrs;
	int err = 0;

	if (mask & ~(IB_SRQ_MAX_WR | IB_SRQ_LIMIT))
		return -EINVAL;

	guard(mutex)(&srq->mutex);
	old_max_wrs = srq->max_wrs;
	if (mask & IB_SRQ_MAX_WR)
		err = hermon_srq_resize(srq, max_t(u32, attr->max_wr,
						   HERMON_SRQ_MIN_WRS));
	if (!err && (mask & IB_SRQ_LIMIT))
		err = hermon_srq_arm(srq, attr->srq_limit);

	/* Should more have been posted meanwhile, posting waits for them. */
	if (err)
		WRITE_ONCE(srq->max_wrs, old_max_wrs);
	else
		attr->max_wr = srq->max_wrs;
	return err;
}

/* Verbs have no field for an SRQ's state: one in error answers -EIO. */
int hermon_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct hermon_dev *dev = to_hermon(ibsrq->device);
	struct hermon_srq *srq = to_hermon_srq(ibsrq);
	struct hermon_srq_context context;
	int err;

	guard(hermon_gate)(dev);
	err = hermon_run(dev, HERMON_OP_QUERY_SRQ, .about = &srq->object,
			 .out = HERMON_BOX(context));
	if (err)
		return err;
	if (be32_get_bits(context.state_size_srqn, HERMON_SRQC_STATE) ==
	    HERMON_SRQC_ERROR)
		return -EIO;

	attr->max_wr = READ_ONCE(srq->max_wrs);
	attr->max_sge = srq->max_sges;
	attr->srq_limit = be16_to_cpu(context.limit);
	return 0;
}

/* No CQ's ring names its slots any more. */
int hermon_srq_restore(struct hermon_object *object)
{
	struct hermon_srq *srq = container_of(object, struct hermon_srq, object);
	struct hermon_dev *dev = to_hermon(srq->ibsrq.device);
	struct hermon_record *record = &srq->memory.record;
	u16 limit = READ_ONCE(srq->limit);
	__be32 *count = record->cpu;
	int err;

	if (!srq->slots)
		return 0;

	/* The card must find a count of 0, though posting goes on and tests nothing. */
	scoped_guard(spinlock_irqsave, &srq->lock) {
		hermon_srq_rewind(srq);
		record->cpu = &srq->unseen_count;
		*count = 0;
	}

	object->epoch = hermon_live_epoch(dev);
	err = hermon_srq_hand_over(dev, srq);

	scoped_guard(spinlock_irqsave, &srq->lock) {
		record->cpu = count;
		hermon_put_receive_count(record, srq->posted);
	}
	return err || !limit ? err : hermon_srq_set_limit(dev, srq, limit);
}
