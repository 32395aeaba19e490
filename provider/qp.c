// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Queue pairs: their sizes, their memory and their states. */
#include "send.h"

DECLARE_DRV_CMD(qp_command, IB_USER_VERBS_EX_CMD_CREATE_QP, mlx4_ib_create_qp, empty);

#define MAX_WQE_BYTES	(HERMON_WQE_UNITS * HERMON_WQE_UNIT_BYTES)
#define CONTROL_BYTES	sizeof(struct hermon_control_seg)
#define RDMA_BYTES	(CONTROL_BYTES + sizeof(struct hermon_remote_seg))
#define DATAGRAM_BYTES	(CONTROL_BYTES + sizeof(struct hermon_datagram_seg))
#define SGE_BYTES	sizeof(struct hermon_data_seg)

#define UD_OPCODES	(IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define UC_OPCODES                                                                     \
	(UD_OPCODES | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | \
	 IBV_QP_EX_WITH_BIND_MW | IBV_QP_EX_WITH_LOCAL_INV)
#define RC_OPCODES	(UC_OPCODES | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_SEND_WITH_INV | \
			 IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD)

/* Each of those flags is the bit of its opcode. */
static_assert(RC_OPCODES == GENMASK(IBV_WR_SEND_WITH_INV, 0));

struct kind {
	u32 header_bytes; /* the most that comes before a request's data */
	u32 opcodes;
	bool receives;
	bool datagram;
};

static const struct kind kinds[] = {
	[IBV_QPT_RC] = { RDMA_BYTES, RC_OPCODES, true, false },
	[IBV_QPT_UC] = { RDMA_BYTES, UC_OPCODES, true, false },
	[IBV_QPT_UD] = { DATAGRAM_BYTES, UD_OPCODES, true, true },
	[IBV_QPT_RAW_PACKET] = { CONTROL_BYTES, IBV_QP_EX_WITH_SEND, true, true },
	[IBV_QPT_XRC_SEND] = { RDMA_BYTES, RC_OPCODES, false, false },
};

/* Each chunk that holds inline data spends a word on its length. */
static u32 inline_room(const struct kind *kind, u32 wqe_bytes)
{
	u32 chunks = DIV_ROUND_UP(wqe_bytes, HERMON_CHUNK_BYTES) -
		     kind->header_bytes / HERMON_CHUNK_BYTES;

	return wqe_bytes - kind->header_bytes - chunks * sizeof(struct hermon_inline_seg);
}

/* Every WQE whose size no list decides fits in one chunk. */
static int size_sq(const struct hermon_context *context, struct hermon_qp *qp,
		   const struct kind *kind, const struct ibv_qp_cap *cap)
{
	u32 most_wrs = context->limits.max_qp_wr, most_sges = context->limits.max_sge;
	u32 stride, bytes, slots;

	if (cap->max_send_wr > most_wrs || cap->max_send_sge > most_sges ||
	    cap->max_inline_data > inline_room(kind, MAX_WQE_BYTES))
		return EINVAL;

	bytes = kind->header_bytes + max(cap->max_send_sge, 1U) * SGE_BYTES;
	for (stride = hermon_power_of_two(max_t(u32, bytes, HERMON_CHUNK_BYTES));; stride *= 2) {
		bytes = min_t(u32, stride, MAX_WQE_BYTES);
		if (inline_room(kind, bytes) >= cap->max_inline_data)
			break;
	}

	qp->headroom = HERMON_PREFETCH_BYTES / stride + 1;
	slots = hermon_power_of_two(max(cap->max_send_wr, 1U) + qp->headroom);
	qp->sq.ring = hermon_ring(slots, stride);
	qp->sq.max_sges = min_t(u32, (bytes - kind->header_bytes) / SGE_BYTES, most_sges);
	qp->max_inline = inline_room(kind, bytes);

	qp->cap.max_send_wr = min(slots - qp->headroom, most_wrs);
	qp->cap.max_send_sge = qp->sq.max_sges;
	qp->cap.max_inline_data = qp->max_inline;
	return 0;
}

/* The driver works out the same ring from the request. */
static int size_rq(const struct hermon_context *context, struct hermon_qp *qp,
		   const struct ibv_qp_cap *cap)
{
	if (cap->max_recv_wr > (u32)context->limits.max_qp_wr ||
	    cap->max_recv_sge > (u32)context->limits.max_sge)
		return EINVAL;

	qp->cap.max_recv_wr = hermon_power_of_two(cap->max_recv_wr);
	qp->cap.max_recv_sge = qp->rq.max_sges = hermon_power_of_two(cap->max_recv_sge);
	qp->rq.ring = hermon_ring(qp->cap.max_recv_wr, qp->rq.max_sges * SGE_BYTES);
	return 0;
}

static size_t id_bytes(const struct hermon_wq *wq)
{
	return wq->ring.epoch_bit * sizeof(*wq->wr_ids);
}

static int get_memory(struct hermon_context *context, struct hermon_qp *qp, struct ibv_pd *pd,
		      bool batches)
{
	size_t staging_bytes = batches ? (qp->cap.max_send_wr + 1) * qp->sq.ring.stride : 0;
	size_t ring_bytes = align(hermon_ring_bytes(&qp->sq.ring) + hermon_ring_bytes(&qp->rq.ring),
				  HERMON_CHUNK_BYTES);
	struct hermon_ring *first = &qp->sq.ring, *second = &qp->rq.ring;
	int err;

	err = hermon_block_alloc(context, &qp->block, pd, HERMON_RESOURCE_QP,
				 ring_bytes + staging_bytes + id_bytes(&qp->sq) +
					 id_bytes(&qp->rq));
	if (err)
		return err;

	/* The card expects the wider slots first, and the send queue on a tie. */
	if (second->stride > first->stride) {
		first = &qp->rq.ring;
		second = &qp->sq.ring;
	}
	first->start = hermon_carve(&qp->block, ring_bytes);
	second->start = first->start + hermon_ring_bytes(first);
	qp->batch.staging = hermon_carve(&qp->block, staging_bytes);
	qp->sq.wr_ids = hermon_carve(&qp->block, id_bytes(&qp->sq));
	qp->rq.wr_ids = hermon_carve(&qp->block, id_bytes(&qp->rq));
	return qp->cap.max_recv_wr ? hermon_record_alloc(context, &qp->record) : 0;
}

static void put_memory(struct hermon_context *context, struct hermon_qp *qp)
{
	hermon_record_free(context, qp->record);
	hermon_block_free(&qp->block);
}

static int ask_driver(struct hermon_context *context, struct hermon_qp *qp,
		      struct ibv_qp_init_attr_ex *init)
{
	struct qp_command_resp reply = {};
	struct qp_command command = {};

	if (qp->block.start) {
		command.buf_addr = (uintptr_t)qp->block.start;
		command.db_addr = (uintptr_t)qp->record;
		command.log_sq_bb_count = __builtin_ctz(qp->sq.ring.epoch_bit);
		command.log_sq_stride = __builtin_ctz(qp->sq.ring.stride);
	}
	return ibv_cmd_create_qp_ex2(&context->verbs.context, &qp->verbs, init, &command.ibv_cmd,
				     sizeof(command), &reply.ibv_resp, sizeof(reply));
}

static void prepare_sends(struct hermon_context *context, struct hermon_qp *qp, bool signal_all)
{
	const struct ibv_qp *ibqp = &qp->verbs.qp;
	struct ibv_td *td = to_pd(ibqp->pd)->parent.td;
	u32 always = (signal_all ? HERMON_WQE_SIGNALED : 0) |
		     (ibqp->qp_type == IBV_QPT_RAW_PACKET ? HERMON_WQE_NO_ICRC : 0);

	for (u32 i = 0; i < ARRAY_SIZE(qp->control_flags); i++) {
		u32 flags = FIELD_PREP(IBV_SEND_SIGNALED | IBV_SEND_SOLICITED, i);

		qp->control_flags[i] =
			htobe32((flags & IBV_SEND_SIGNALED ? HERMON_WQE_SIGNALED : 0) |
				(flags & IBV_SEND_SOLICITED ? HERMON_WQE_SOLICITED : 0) | always);
	}

	qp->doorbell = context->doorbells + HERMON_UAR_SEND_DOORBELL;
	qp->doorbell_value = htobe32(FIELD_PREP(HERMON_SEND_DOORBELL_QPN, ibqp->qp_num));
	qp->flame = td ? to_td(td)->flame : hermon_flame_share(context);
	qp->flame_bytes = qp->flame ? qp->flame->half_bytes : 0;
}

static struct hermon_place *place_of(struct hermon_context *context, const struct hermon_qp *qp)
{
	return &context->qps[qp->verbs.qp.qp_num & context->number_mask];
}

/* Any QP but an XRC target, whose rings are the driver's */
static int create_with_rings(struct hermon_context *context, struct hermon_qp *qp,
			     struct ibv_qp_init_attr_ex *init)
{
	bool batches = init->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	const struct kind *kind;
	int err = 0;

	if (init->qp_type >= ARRAY_SIZE(kinds) || !kinds[init->qp_type].opcodes)
		return EINVAL;
	kind = &kinds[init->qp_type];
	if (!kind->receives) {
		init->recv_cq = NULL;
		init->srq = NULL;
	}
	if (!(init->comp_mask & IBV_QP_INIT_ATTR_PD) || !init->pd || !init->send_cq ||
	    (kind->receives && !init->recv_cq))
		return EINVAL;
	if (batches && !check_comp_mask(init->send_ops_flags, kind->opcodes))
		return EOPNOTSUPP;

	if (kind->receives && !init->srq)
		err = size_rq(context, qp, &init->cap);
	else
		init->cap.max_recv_wr = init->cap.max_recv_sge = 0;
	err = err ?: size_sq(context, qp, kind, &init->cap) ?:
	      get_memory(context, qp, init->pd, batches) ?: ask_driver(context, qp, init);
	if (err)
		return err;

	qp->srq = init->srq ? to_srq(init->srq) : NULL;
	qp->shared = hermon_is_shared(init->pd);
	qp->datagram = kind->datagram;
	qp->opcodes = kind->opcodes;
	prepare_sends(context, qp, init->sq_sig_all);
	if (batches)
		hermon_offer_batches(qp);

	hermon_place_take(context, place_of(context, qp), qp);
	return 0;
}

struct ibv_qp *hermon_create_qp_ex(struct ibv_context *ibcontext, struct ibv_qp_init_attr_ex *init)
{
	const u32 known = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD |
			  IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	struct hermon_context *context = to_context(ibcontext);
	struct ibv_qp_init_attr_ex request = {};
	struct hermon_qp *qp;
	int err;

	if (!check_comp_mask(init->comp_mask, known))
		return hermon_fail(NULL, EOPNOTSUPP);
	qp = calloc(1, sizeof(*qp));
	if (!qp)
		return NULL;

	/* An older caller's structure ends sooner. */
	memcpy(&request, init, offsetofend(struct ibv_qp_init_attr_ex, xrcd));
	if (init->comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS)
		request.create_flags = init->create_flags;
	if (init->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)
		request.send_ops_flags = init->send_ops_flags;

	err = init->qp_type == IBV_QPT_XRC_RECV ? ask_driver(context, qp, &request) :
						  create_with_rings(context, qp, &request);
	if (err) {
		put_memory(context, qp);
		return hermon_fail(qp, err);
	}

	hermon_choose_send(qp);
	init->cap = qp->cap;
	return &qp->verbs.qp;
}

struct ibv_qp *hermon_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	struct ibv_qp_init_attr_ex extended = {
		.qp_context = init->qp_context,
		.qp_type = init->qp_type,
		.send_cq = init->send_cq,
		.recv_cq = init->recv_cq,
		.srq = init->srq,
		.cap = init->cap,
		.sq_sig_all = init->sq_sig_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct ibv_qp *qp = hermon_create_qp_ex(pd->context, &extended);

	init->cap = extended.cap;
	return qp;
}

struct ibv_qp *hermon_open_qp(struct ibv_context *context, struct ibv_qp_open_attr *attr)
{
	struct hermon_qp *qp = calloc(1, sizeof(*qp));
	struct ib_uverbs_create_qp_resp reply;
	struct ibv_open_qp command;
	int err = ENOMEM;

	if (qp)
		err = ibv_cmd_open_qp(context, &qp->verbs, sizeof(qp->verbs), attr, &command,
				      sizeof(command), &reply, sizeof(reply));
	if (err)
		return hermon_fail(qp, err);

	hermon_choose_send(qp);
	return &qp->verbs.qp;
}

int hermon_query_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask,
		    struct ibv_qp_init_attr *init)
{
	struct ibv_query_qp command;
	int err = ibv_cmd_query_qp(ibqp, attr, mask, init, &command, sizeof(command));

	if (!err)
		attr->cap = init->cap = to_qp(ibqp)->cap;
	return err;
}

static void purge(struct hermon_qp *qp)
{
	const struct ibv_qp *ibqp = &qp->verbs.qp;

	if (ibqp->recv_cq)
		hermon_cq_purge(ibqp->recv_cq, qp, qp->srq);
	if (ibqp->send_cq != ibqp->recv_cq)
		hermon_cq_purge(ibqp->send_cq, qp, NULL);
}

/* Empties the queue, and lets it take @room requests. */
static void restart(struct hermon_wq *wq, u32 room)
{
	hermon_lock(&wq->lock, true);
	wq->head = 0;
	wq->tail = 0;
	wq->room = room;
	hermon_unlock(&wq->lock, true);
}

/* For a QP that the card does not hold: no slot may look written, and no receive posted. */
static void clear_rings(struct hermon_qp *qp)
{
	for (u32 i = 0; i <= qp->sq.ring.mask; i++) {
		struct hermon_control_seg *control = hermon_slot(&qp->sq.ring, i);

		*control =
			(struct hermon_control_seg){ .owner_opcode = htobe32(HERMON_WQE_ODD_LAP) };
		hermon_stamp(control, qp->sq.ring.stride);
	}
	if (qp->record)
		qp->record->words[0] = 0;
}

static void note_link(const struct hermon_context *context, struct hermon_qp *qp, bool ethernet)
{
	u32 features = context->limits.device_cap_flags;

	qp->ethernet = ethernet;
	if (qp->verbs.qp.qp_type == IBV_QPT_RAW_PACKET)
		qp->checksums = ethernet && (features & IBV_DEVICE_RAW_IP_CSUM);
	else if (qp->datagram)
		qp->checksums = !ethernet && (features & IBV_DEVICE_UD_IP_CSUM);
}

static int change(struct hermon_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	struct ibv_modify_qp command = {};

	return ibv_cmd_modify_qp(&qp->verbs.qp, attr, mask, &command, sizeof(command));
}

int hermon_modify_qp(struct ibv_qp *ibqp, struct ibv_qp_attr *attr, int mask)
{
	struct hermon_context *context = to_context(ibqp->context);
	struct hermon_qp *qp = to_qp(ibqp);
	bool ethernet = qp->ethernet;
	bool moves = mask & IBV_QP_STATE;
	bool starts = moves && attr->qp_state == IBV_QPS_INIT && !qp->sq.room;
	int err;

	if (!qp->block.start)
		return change(qp, attr, mask);

	if (starts)
		clear_rings(qp);
	err = mask & IBV_QP_PORT ? hermon_is_ethernet(context, attr->port_num, &ethernet) : 0;
	err = err ?: change(qp, attr, mask);
	if (err)
		return err;

	note_link(context, qp, ethernet);
	if (starts) {
		restart(&qp->sq, qp->cap.max_send_wr);
		restart(&qp->rq, qp->cap.max_recv_wr);
	} else if (moves && attr->qp_state == IBV_QPS_RESET) {
		purge(qp);
		restart(&qp->sq, 0);
		restart(&qp->rq, 0);
	}
	return 0;
}

int hermon_destroy_qp(struct ibv_qp *ibqp)
{
	struct hermon_context *context = to_context(ibqp->context);
	struct hermon_qp *qp = to_qp(ibqp);
	int err;

	if (!qp->block.start)
		return hermon_free_unless(ibv_cmd_destroy_qp(ibqp), qp);

	hermon_place_begin_leaving(context, place_of(context, qp));
	err = ibv_cmd_destroy_qp(ibqp);
	if (!err)
		purge(qp);
	hermon_place_end_leaving(context, place_of(context, qp), !err);

	if (!err)
		put_memory(context, qp);
	return hermon_free_unless(err, qp);
}
