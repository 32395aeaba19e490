// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Shared receive queues. No command gives a live SRQ a new ring, so the ring is
 * made larger than asked for, and a resize only changes how much of it may be used.
 */
#include "queue.h"

DECLARE_DRV_CMD(srq_command, IB_USER_VERBS_CMD_CREATE_XSRQ, mlx4_ib_create_srq,
		mlx4_ib_create_srq_resp);

static bool is_xrc(const struct hermon_srq *srq)
{
	return srq->verbs.srq_type == IBV_SRQT_XRC;
}

static struct hermon_place *place_of(struct hermon_context *context, const struct hermon_srq *srq)
{
	return &context->xrc_srqs[srq->verbs.srq_num & context->number_mask];
}

/* The driver works out the same ring from the request. */
static int size_srq(const struct hermon_context *context, struct hermon_srq *srq,
		    const struct ibv_srq_attr *wanted)
{
	u32 most = context->limits.max_srq_wr, slots, bytes;

	if (wanted->max_wr > most || wanted->max_sge > (u32)context->limits.max_srq_sge)
		return EINVAL;

	slots = hermon_power_of_two(wanted->max_wr + 1);
	srq->room = slots - 1;
	srq->max_sges = wanted->max_sge;

	slots = hermon_power_of_two(min(slots * context->srq_headroom, most + 1));
	bytes = sizeof(struct hermon_srq_wqe) +
		max(wanted->max_sge, 1U) * sizeof(struct hermon_data_seg);
	srq->ring = hermon_ring(slots, hermon_power_of_two(bytes));
	return 0;
}

static void link_slots(struct hermon_srq *srq)
{
	u32 entries = (srq->ring.stride - sizeof(struct hermon_srq_wqe)) / HERMON_WQE_UNIT_BYTES;

	for (u32 i = 0; i <= srq->ring.mask; i++) {
		struct hermon_srq_wqe *wqe = hermon_slot(&srq->ring, i);

		wqe->next = htobe16((i + 1) & srq->ring.mask);
		/* The card may look at a slot that has never been posted. */
		for (u32 n = 0; n < entries; n++)
			wqe->scatter[n].lkey = htobe32(HERMON_END_LKEY);
	}
	srq->free_tail = srq->ring.mask;
}

static int get_memory(struct hermon_context *context, struct hermon_srq *srq, struct ibv_pd *pd)
{
	size_t ring_bytes = hermon_ring_bytes(&srq->ring);
	size_t id_bytes = srq->ring.epoch_bit * sizeof(*srq->wr_ids);
	int err;

	err = hermon_block_alloc(context, &srq->block, pd, HERMON_RESOURCE_SRQ,
				 ring_bytes + id_bytes);
	if (err)
		return err;

	srq->ring.start = hermon_carve(&srq->block, ring_bytes);
	srq->wr_ids = hermon_carve(&srq->block, id_bytes);
	link_slots(srq);
	return hermon_record_alloc(context, &srq->record);
}

static void put_memory(struct hermon_context *context, struct hermon_srq *srq)
{
	hermon_record_free(context, srq->record);
	hermon_block_free(&srq->block);
}

static int ask_driver(struct hermon_context *context, struct hermon_srq *srq,
		      struct ibv_srq_init_attr_ex init)
{
	struct srq_command command = {
		.buf_addr = (uintptr_t)srq->ring.start,
		.db_addr = (uintptr_t)srq->record,
	};
	struct srq_command_resp reply = {};

	init.attr.max_wr = srq->ring.mask;
	return ibv_cmd_create_srq_ex(&context->verbs.context, &srq->verbs, &init, &command.ibv_cmd,
				     sizeof(command), &reply.ibv_resp, sizeof(reply));
}

struct ibv_srq *hermon_create_srq_ex(struct ibv_context *ibcontext,
				     struct ibv_srq_init_attr_ex *init)
{
	struct hermon_context *context = to_context(ibcontext);
	struct hermon_srq *srq;
	int err;

	if (!(init->comp_mask & IBV_SRQ_INIT_ATTR_PD))
		return hermon_fail(NULL, EINVAL);
	if ((init->comp_mask & IBV_SRQ_INIT_ATTR_TYPE) && init->srq_type != IBV_SRQT_BASIC &&
	    init->srq_type != IBV_SRQT_XRC)
		return hermon_fail(NULL, EOPNOTSUPP);
	srq = calloc(1, sizeof(*srq));
	if (!srq)
		return NULL;

	err = size_srq(context, srq, &init->attr) ?: get_memory(context, srq, init->pd) ?:
	      ask_driver(context, srq, *init);
	if (err) {
		put_memory(context, srq);
		return hermon_fail(srq, err);
	}

	srq->shared = hermon_is_shared(init->pd);
	srq->verbs.srq.pd = init->pd;
	srq->verbs.srq.srq_context = init->srq_context;
	init->attr.max_wr = srq->room;
	if (is_xrc(srq))
		hermon_place_take(context, place_of(context, srq), srq);
	return &srq->verbs.srq;
}

struct ibv_srq *hermon_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
	struct ibv_srq_init_attr_ex extended = {
		.srq_context = init->srq_context,
		.attr = init->attr,
		.comp_mask = IBV_SRQ_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_srq *srq = hermon_create_srq_ex(pd->context, &extended);

	init->attr = extended.attr;
	return srq;
}

int hermon_get_srq_num(struct ibv_srq *ibsrq, uint32_t *number)
{
	const struct hermon_srq *srq = to_srq(ibsrq);

	if (!is_xrc(srq))
		return EOPNOTSUPP;

	*number = srq->verbs.srq_num;
	return 0;
}

int hermon_query_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr)
{
	struct ibv_query_srq command;
	int err = ibv_cmd_query_srq(ibsrq, attr, &command, sizeof(command));

	if (!err)
		attr->max_wr = to_srq(ibsrq)->room;
	return err;
}

static int resize(struct hermon_srq *srq, u32 room)
{
	bool fits;

	hermon_lock(&srq->lock, true);
	fits = room && room <= srq->ring.mask && room >= (u16)(srq->posted - srq->completed);
	if (fits)
		srq->room = room;
	hermon_unlock(&srq->lock, true);
	return fits ? 0 : EINVAL;
}

static int set_limit(struct hermon_srq *srq, struct ibv_srq_attr *attr)
{
	struct ibv_modify_srq command;

	if (attr->srq_limit > srq->room)
		return EINVAL;
	return ibv_cmd_modify_srq(&srq->verbs.srq, attr, IBV_SRQ_LIMIT, &command, sizeof(command));
}

int hermon_modify_srq(struct ibv_srq *ibsrq, struct ibv_srq_attr *attr, int mask)
{
	struct hermon_srq *srq = to_srq(ibsrq);
	u16 old_room;
	int err = 0;

	if (mask & ~(IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT))
		return EINVAL;

	pthread_mutex_lock(&ibsrq->mutex);
	old_room = srq->room;
	if (mask & IBV_SRQ_MAX_WR)
		err = resize(srq, attr->max_wr);
	if (!err && (mask & IBV_SRQ_LIMIT))
		err = set_limit(srq, attr);

	/* Should more have been posted meanwhile, posting waits for them. */
	if (err) {
		hermon_lock(&srq->lock, true);
		srq->room = old_room;
		hermon_unlock(&srq->lock, true);
	}
	pthread_mutex_unlock(&ibsrq->mutex);
	return err;
}

/* Its completions name no QP of ours, so none has taken them away. */
static int destroy_xrc(struct hermon_context *context, struct hermon_srq *srq)
{
	int err;

	hermon_place_begin_leaving(context, place_of(context, srq));
	err = ibv_cmd_destroy_srq(&srq->verbs.srq);
	if (!err)
		hermon_cq_purge(srq->verbs.cq, NULL, srq);
	hermon_place_end_leaving(context, place_of(context, srq), !err);
	return err;
}

int hermon_destroy_srq(struct ibv_srq *ibsrq)
{
	struct hermon_context *context = to_context(ibsrq->context);
	struct hermon_srq *srq = to_srq(ibsrq);
	int err = is_xrc(srq) ? destroy_xrc(context, srq) : ibv_cmd_destroy_srq(ibsrq);

	if (!err)
		put_memory(context, srq);
	return hermon_free_unless(err, srq);
}
