// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Completion queues: all but polling. A ring holds a power of two of entries and
 * offers one fewer, since a resize ends it with a marker.
 */
#include <util/mmio.h>

#include "queue.h"

DECLARE_DRV_CMD(cq_command, IB_USER_VERBS_EX_CMD_CREATE_CQ, mlx4_ib_create_cq,
		mlx4_ib_create_cq_resp);
DECLARE_DRV_CMD(resize_command, IB_USER_VERBS_CMD_RESIZE_CQ, mlx4_ib_resize_cq, empty);

static bool size_fits(const struct hermon_context *context, u32 entries)
{
	return entries >= 1 && entries <= (u32)context->limits.max_cqe;
}

/* The driver or the firmware marks it empty. */
static int alloc_ring(struct hermon_context *context, struct hermon_block *block,
		      struct hermon_ring *ring, struct ibv_pd *pd, u32 entries)
{
	int err;

	*ring = hermon_ring(hermon_power_of_two(entries + 1), context->cqe_bytes);
	err = hermon_block_alloc(context, block, pd, HERMON_RESOURCE_CQ, hermon_ring_bytes(ring));
	if (!err)
		ring->start = hermon_carve(block, hermon_ring_bytes(ring)) + ring->stride -
			      sizeof(struct hermon_cqe);
	return err;
}

static int check_request(const struct hermon_context *context,
			 const struct ibv_cq_init_attr_ex *attr)
{
	const u64 stamp = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
	const u64 under_stamp = IBV_WC_EX_WITH_SL | IBV_WC_EX_WITH_SLID;

	if (!size_fits(context, attr->cqe) ||
	    !check_comp_mask(attr->comp_mask,
			     IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD))
		return EINVAL;
	if ((attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD) &&
	    !(attr->parent_domain && to_pd(attr->parent_domain)->parent.pd))
		return EINVAL;
	if ((attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS) &&
	    !check_comp_mask(attr->flags, IBV_CREATE_CQ_ATTR_SINGLE_THREADED))
		return EOPNOTSUPP;
	if (!check_comp_mask(attr->wc_flags, IBV_WC_STANDARD_FLAGS | stamp) ||
	    ((attr->wc_flags & stamp) && (attr->wc_flags & under_stamp)))
		return EOPNOTSUPP;
	return 0;
}

static int ask_driver(struct hermon_context *context, struct hermon_cq *cq,
		      const struct ibv_cq_init_attr_ex *attr)
{
	const struct ibv_cq_init_attr_ex request = {
		.cqe = cq->ring.mask,
		.channel = attr->channel,
		.comp_vector = attr->comp_vector,
		.wc_flags = attr->wc_flags,
	};
	struct cq_command command = {
		.buf_addr = (uintptr_t)cq->block.start,
		.db_addr = (uintptr_t)cq->record,
	};
	struct cq_command_resp reply = {};
	int err;

	err = ibv_cmd_create_cq_ex(&context->verbs.context, &request, &cq->verbs, &command.ibv_cmd,
				   sizeof(command), &reply.ibv_resp, sizeof(reply), 0);
	cq->number = reply.cqn;
	return err;
}

static void put_memory(struct hermon_context *context, struct hermon_cq *cq)
{
	hermon_record_free(context, cq->record);
	hermon_block_free(&cq->block);
}

struct ibv_cq_ex *hermon_create_cq_ex(struct ibv_context *ibcontext,
				      struct ibv_cq_init_attr_ex *attr)
{
	struct ibv_pd *pd = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD ? attr->parent_domain : NULL;
	u32 flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0;
	struct hermon_context *context = to_context(ibcontext);
	struct hermon_cq *cq = calloc(1, sizeof(*cq));
	int err;

	if (!cq)
		return NULL;

	err = check_request(context, attr) ?:
	      alloc_ring(context, &cq->block, &cq->ring, pd, attr->cqe) ?:
	      hermon_record_alloc(context, &cq->record) ?: ask_driver(context, cq, attr);
	if (err) {
		put_memory(context, cq);
		return hermon_fail(cq, err);
	}

	cq->shared = hermon_is_shared(pd) && !(flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED);
	cq->qps = context->qps;
	cq->number_mask = context->number_mask;
	cq->events = 1;
	hermon_choose_poll(cq);
	return &cq->verbs.cq_ex;
}

struct ibv_cq *hermon_create_cq(struct ibv_context *context, int entries,
				struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = entries,
					    .channel = channel,
					    .comp_vector = vector };

	return ibv_cq_ex_to_cq(hermon_create_cq_ex(context, &attr));
}

int hermon_destroy_cq(struct ibv_cq *ibcq)
{
	int err = ibv_cmd_destroy_cq(ibcq);

	if (!err)
		put_memory(to_context(ibcq->context), to_cq(ibcq));
	return hermon_free_unless(err, to_cq(ibcq));
}

int hermon_modify_cq(struct ibv_cq *ibcq, struct ibv_modify_cq_attr *attr)
{
	struct ibv_modify_cq command = {};

	return ibv_cmd_modify_cq(ibcq, attr, &command, sizeof(command));
}

/* The card heeds a request only if it knows of every event so far. */
void hermon_count_cq_event(struct ibv_cq *ibcq)
{
	to_cq(ibcq)->events++;
}

int hermon_arm_cq(struct ibv_cq *ibcq, int solicited_only)
{
	struct hermon_cq *cq = to_cq(ibcq);
	u32 consumed = hermon_cq_consumed(cq) & HERMON_NUMBER_MASK;
	u32 request = FIELD_PREP(HERMON_CQ_ARM_SEQUENCE, cq->events) |
		      (solicited_only ? HERMON_CQ_ARM_SOLICITED : HERMON_CQ_ARM_ANY);

	atomic_store_explicit(&cq->record->words[HERMON_CQ_RECORD_ARM], htobe32(request | consumed),
			      memory_order_relaxed);
	udma_to_device_barrier(); /* the record, then the doorbell that must agree with it */
	mmio_write64_be(to_context(ibcq->context)->doorbells + HERMON_UAR_CQ_DOORBELL,
			htobe64((u64)(request | cq->number) << 32 | consumed));
	return 0;
}

/* The running number after the last completion, which is that of a resize's marker */
static u32 end_of_completions(const struct hermon_cq *cq)
{
	u32 first = hermon_cq_consumed(cq), end = first;
	const struct hermon_cqe *cqe;

	while (end - first <= cq->ring.mask && (cqe = hermon_cq_peek(&cq->ring, end)) &&
	       (cqe->owner_opcode & HERMON_CQE_OPCODE) != HERMON_CQE_RESIZE)
		end++;
	return end;
}

/* Makes @cqe the valid entry with running number @count. */
static void put_entry(const struct hermon_ring *ring, u32 count, struct hermon_cqe cqe)
{
	cqe.owner_opcode &= ~HERMON_CQE_ODD_LAP;
	if (hermon_epoch(ring, count))
		cqe.owner_opcode |= HERMON_CQE_ODD_LAP;
	*(struct hermon_cqe *)hermon_slot(ring, count) = cqe;
}

static bool belongs(const struct hermon_cqe *cqe, const struct hermon_qp *qp,
		    const struct hermon_srq *srq)
{
	if (qp)
		return hermon_cqe_qpn(cqe) == qp->verbs.qp.qp_num;
	return (hermon_cqe_qpn(cqe) & HERMON_QPN_XRC_TARGET) &&
	       !(cqe->owner_opcode & HERMON_CQE_SEND) &&
	       hermon_cqe_source(cqe) == srq->verbs.srq_num;
}

/*
 * Drops the completions of a QP, or with none those of an XRC SRQ, to which the
 * card adds no more. Receives go back to @srq, if there is one. The card owns the
 * ring past the last entry, so the others close ranks towards that end.
 */
void hermon_cq_purge(struct ibv_cq *ibcq, const struct hermon_qp *qp, struct hermon_srq *srq)
{
	struct hermon_cq *cq = to_cq(ibcq);
	u32 from, to;

	hermon_lock(&cq->lock, true);
	from = end_of_completions(cq);
	for (to = from; from != hermon_cq_consumed(cq);) {
		const struct hermon_cqe *cqe = hermon_slot(&cq->ring, --from);

		if (!belongs(cqe, qp, srq))
			put_entry(&cq->ring, --to, *cqe);
		else if (srq && !(cqe->owner_opcode & HERMON_CQE_SEND))
			hermon_srq_retire(srq, be16toh(cqe->wqe_index), true);
	}
	udma_to_device_barrier(); /* the moves, before the card may write where they came from */
	hermon_cq_consume_to(cq, to);
	hermon_unlock(&cq->lock, true);
}

/* On success, @block is the one that the card has left. */
static int switch_rings(struct hermon_cq *cq, struct hermon_block *block,
			const struct hermon_ring *ring)
{
	struct resize_command command = { .buf_addr = (uintptr_t)block->start };
	const struct hermon_block old = cq->block;
	u32 first = hermon_cq_consumed(cq);
	struct ib_uverbs_resize_cq_resp reply;
	int err;

	if (end_of_completions(cq) - first > ring->mask)
		return EINVAL;
	err = ibv_cmd_resize_cq(&cq->verbs.cq, ring->mask, &command.ibv_cmd, sizeof(command),
				&reply, sizeof(reply));
	if (err)
		return err;

	/* The marker took a number, so the completions before it move up by one. */
	for (u32 n = first, end = end_of_completions(cq); n != end; n++)
		put_entry(ring, n + 1, *(struct hermon_cqe *)hermon_slot(&cq->ring, n));
	cq->ring = *ring;
	cq->block = *block;
	*block = old;
	hermon_cq_consume_to(cq, first + 1);
	return 0;
}

int hermon_resize_cq(struct ibv_cq *ibcq, int entries)
{
	struct hermon_context *context = to_context(ibcq->context);
	struct hermon_cq *cq = to_cq(ibcq);
	struct hermon_block block;
	struct hermon_ring ring;
	int err;

	if (!size_fits(context, entries))
		return EINVAL;
	err = alloc_ring(context, &block, &ring, cq->block.pd, entries);
	if (err)
		return err;

	hermon_lock(&cq->lock, true);
	if (ring.mask != cq->ring.mask)
		err = switch_rings(cq, &block, &ring);
	hermon_unlock(&cq->lock, true);
	hermon_block_free(&block);
	return err;
}
