// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Queue pairs
 *
 * Sizes, creates and destroys QPs. The card learns of a QP only when it leaves
 * RESET, so nothing here issues a command but to reset one.
 */

#include <rdma/mlx4-abi.h>

#include "hermon_mr.h"
#include "hermon_qp.h"
#include "hermon_srq.h"
#include "hermon_uctx.h"

/* Room for the longest header that IPoIB hands over with a large send */
#define HERMON_LSO_BYTES 128

/**
 * struct hermon_qp_kind - what a QP's type decides
 * @transport: the card's name for it
 * @header_bytes: the most that a send WQE holds besides its gather list
 * @fixed_bytes: the largest send WQE whose size no gather list decides
 * @for_user: a user may have one
 * @for_kernel: and so may the kernel, which makes XRC targets for users
 * @datagram: its receives name their sender
 */
struct hermon_qp_kind {
	enum hermon_transport transport;
	u16 header_bytes;
	u16 fixed_bytes;
	bool for_user;
	bool for_kernel;
	bool datagram;
};

#define HERMON_CONTROL_BYTES	sizeof(struct hermon_control_seg)
#define HERMON_RDMA_BYTES \
	(HERMON_CONTROL_BYTES + sizeof(struct hermon_remote_seg))
#define HERMON_MASKED_ATOMIC_BYTES                                   \
	(HERMON_RDMA_BYTES + 2 * sizeof(struct hermon_atomic_seg) + \
	 sizeof(struct hermon_data_seg))

static const struct hermon_qp_kind hermon_qp_kinds[] = {
	[IB_QPT_SMI] = { HERMON_TRANSPORT_MLX, HERMON_SPECIAL_WQE_BYTES,
			 .for_kernel = true, .datagram = true },
	[IB_QPT_GSI] = { HERMON_TRANSPORT_MLX, HERMON_SPECIAL_WQE_BYTES,
			 .for_kernel = true, .datagram = true },
	[IB_QPT_RC] = { HERMON_TRANSPORT_RC, HERMON_RDMA_BYTES,
			HERMON_MASKED_ATOMIC_BYTES, .for_user = true,
			.for_kernel = true },
	[IB_QPT_UC] = { HERMON_TRANSPORT_UC, HERMON_RDMA_BYTES, .for_user = true,
			.for_kernel = true },
	[IB_QPT_UD] = { HERMON_TRANSPORT_UD,
			HERMON_CONTROL_BYTES + sizeof(struct hermon_datagram_seg),
			.for_user = true, .for_kernel = true, .datagram = true },
	[IB_QPT_RAW_PACKET] = { HERMON_TRANSPORT_MLX, .for_user = true, .datagram = true },
	[IB_QPT_XRC_INI] = { HERMON_TRANSPORT_XRC, .for_user = true },
	[IB_QPT_XRC_TGT] = { HERMON_TRANSPORT_XRC, HERMON_CONTROL_BYTES,
			     .for_kernel = true },
};

/* NULL if this caller cannot have such a QP on this card */
static const struct hermon_qp_kind *
hermon_qp_kind(const struct hermon_dev *dev, const struct ib_qp_init_attr *init,
	       bool user)
{
	u32 flags = IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
	const struct hermon_qp_kind *kind;

	if (init->qp_type >= ARRAY_SIZE(hermon_qp_kinds) || init->rwq_ind_tbl)
		return NULL;

	if (init->qp_type == IB_QPT_UD && !user && hermon_has_lso(dev))
		flags |= IB_QP_CREATE_IPOIB_UD_LSO;
	if (init->create_flags & ~flags)
		return NULL;

	if (init->qp_type == IB_QPT_RAW_PACKET && !hermon_has_ethernet(dev))
		return NULL;

	kind = &hermon_qp_kinds[init->qp_type];
	if (kind->transport == HERMON_TRANSPORT_XRC &&
	    !(dev->caps.flags & HERMON_CAP_XRC))
		return NULL;
	return (user ? kind->for_user : kind->for_kernel) ? kind : NULL;
}

/* A user's provider works out the same ring from the same request. */
static int hermon_rq_size(const struct hermon_dev *dev, struct hermon_wq *rq,
			  const struct ib_qp_cap *cap, bool user, u32 inline_bytes)
{
	u32 sges;

	if (cap->max_recv_wr > hermon_qp_max_wrs(dev) ||
	    cap->max_recv_sge > hermon_qp_max_sges(dev) ||
	    inline_bytes > dev->caps.recv_sges * sizeof(struct hermon_data_seg))
		return -EINVAL;

	sges = roundup_pow_of_two(max(cap->max_recv_sge, 1U));
	rq->slots = roundup_pow_of_two(max(cap->max_recv_wr, 1U));
	rq->stride_log2 = ilog2(max_t(u32, inline_bytes,
				      sges * sizeof(struct hermon_data_seg)));
	rq->max_sges = sges;
	rq->max_wrs = user ? rq->slots : min(rq->slots, hermon_qp_max_wrs(dev));
	return 0;
}

static int hermon_sq_size_kernel(const struct hermon_dev *dev,
				 struct hermon_qp *qp,
				 const struct hermon_qp_kind *kind,
				 const struct ib_qp_cap *cap)
{
	/* QP0 and QP1 spend their inline segments on the packet's headers. */
	u32 inline_bytes = kind->transport == HERMON_TRANSPORT_MLX ? 0 : cap->max_inline_data;
	u32 most_bytes = dev->caps.send_wqe_bytes;
	u32 header_bytes = kind->header_bytes;
	struct hermon_wq *sq = &qp->sq;
	u32 bytes;

	if (qp->create_flags & IB_QP_CREATE_IPOIB_UD_LSO)
		header_bytes += HERMON_LSO_BYTES;

	if (cap->max_send_wr > hermon_qp_max_wrs(dev) ||
	    cap->max_send_sge > hermon_qp_max_sges(dev) ||
	    cap->max_inline_data > hermon_inline_room(kind->header_bytes, most_bytes))
		return -EINVAL;
	bytes = header_bytes + cap->max_send_sge * sizeof(struct hermon_data_seg);
	if (bytes > most_bytes)
		return -EINVAL;

	sq->stride_log2 = order_base_2(max3(bytes, (u32)kind->fixed_bytes,
					    (u32)HERMON_CHUNK_BYTES));
	while (hermon_inline_room(kind->header_bytes, BIT(sq->stride_log2)) < inline_bytes)
		sq->stride_log2++;
	qp->headroom = HERMON_HEADROOM(sq->stride_log2);
	sq->slots = roundup_pow_of_two(cap->max_send_wr + qp->headroom);
	sq->max_wrs = min(sq->slots - qp->headroom, hermon_qp_max_wrs(dev));

	qp->max_wqe_bytes = min_t(u32, BIT(sq->stride_log2), most_bytes);
	if (inline_bytes)
		qp->max_inline = hermon_inline_room(kind->header_bytes, qp->max_wqe_bytes);
	sq->max_sges = min_t(u32, hermon_qp_max_sges(dev),
			     (qp->max_wqe_bytes - header_bytes) /
				     sizeof(struct hermon_data_seg));
	return 0;
}

static int hermon_sq_size_user(const struct hermon_dev *dev, struct hermon_qp *qp,
			       const struct mlx4_ib_create_qp *request)
{
	if (request->log_sq_bb_count > ilog2(dev->caps.qp_wqes) ||
	    request->log_sq_stride < HERMON_CHUNK_LOG2 ||
	    request->log_sq_stride > order_base_2(dev->caps.send_wqe_bytes))
		return -EINVAL;

	qp->sq.slots = BIT(request->log_sq_bb_count);
	qp->sq.stride_log2 = request->log_sq_stride;
	qp->no_prefetch = request->sq_no_prefetch;
	return 0;
}

static u32 hermon_wq_bytes(const struct hermon_wq *wq)
{
	return wq->slots << wq->stride_log2;
}

static int hermon_wq_alloc_requests(struct hermon_wq *wq, const struct hermon_ring *ring)
{
	wq->requests = kvcalloc(wq->slots, sizeof(*wq->requests), GFP_KERNEL);
	if (!wq->requests)
		return -ENOMEM;

	wq->mask = wq->slots - 1;
	for (u32 i = 0; i < wq->slots; i++)
		wq->requests[i].wqe = hermon_ring_at(ring, wq->offset + (i << wq->stride_log2));
	return 0;
}

static void hermon_qp_put_memory(struct hermon_dev *dev, struct hermon_qp *qp)
{
	kvfree(qp->sq.requests);
	kvfree(qp->rq.requests);
	hermon_queue_memory_put(dev, &qp->memory);
}

static int hermon_qp_get_memory(struct hermon_dev *dev, struct hermon_qp *qp,
				const struct hermon_queue_place *place)
{
	struct hermon_wq *sq = &qp->sq, *rq = &qp->rq;
	int err;

	/* The card expects the wider slots first, and the send queue on a tie. */
	if (rq->stride_log2 > sq->stride_log2)
		sq->offset = hermon_wq_bytes(rq);
	else
		rq->offset = hermon_wq_bytes(sq);

	err = hermon_queue_memory_get(dev, &qp->memory, place,
				      hermon_wq_bytes(sq) + hermon_wq_bytes(rq),
				      rq->slots ? HERMON_RQ_RECORD_BYTES : 0);
	if (err || place->context)
		return err;

	err = hermon_wq_alloc_requests(sq, &qp->memory.ring) ?:
	      hermon_wq_alloc_requests(rq, &qp->memory.ring);
	if (err)
		hermon_qp_put_memory(dev, qp);
	else
		hermon_sq_clear(qp);
	return err;
}

static int hermon_qp_size(struct hermon_dev *dev, struct hermon_qp *qp,
			  const struct hermon_qp_kind *kind,
			  const struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct hermon_queue_place place = { hermon_ucontext(udata) };
	struct mlx4_ib_create_qp request = {};
	int err;

	err = hermon_udata_read(udata, &request, sizeof(request));
	if (err)
		return err;

	if (!init->srq && kind->transport != HERMON_TRANSPORT_XRC)
		err = hermon_rq_size(dev, &qp->rq, &init->cap, udata,
				     request.inl_recv_sz);
	else if (request.inl_recv_sz)
		err = -EINVAL;
	if (err)
		return err;

	err = udata ? hermon_sq_size_user(dev, qp, &request) :
		      hermon_sq_size_kernel(dev, qp, kind, &init->cap);
	if (err)
		return err;

	qp->inline_receive = request.inl_recv_sz;
	place.ring_address = request.buf_addr;
	place.record_address = request.db_addr;
	return hermon_qp_get_memory(dev, qp, &place);
}

static int hermon_qp_get_number(struct hermon_dev *dev, struct hermon_qp *qp,
				const struct ib_qp_init_attr *init)
{
	u32 *number = &qp->object.number;
	int err;

	if (init->qp_type == IB_QPT_SMI || init->qp_type == IB_QPT_GSI) {
		if (!hermon_port_exists(dev, init->port_num) ||
		    (init->qp_type == IB_QPT_SMI &&
		     !hermon_port_is_ib(hermon_port(dev, init->port_num))))
			return -EINVAL;

		qp->attrs.port = init->port_num;
		qp->ibqp.qp_num = init->qp_type == IB_QPT_GSI;
		if (qp->is_v2_sender)
			return hermon_pool_alloc(dev, HERMON_POOL_QP, number);

		*number = dev->profile.special_qpn + init->port_num - 1 +
			  qp->ibqp.qp_num * HERMON_SPECIAL_QP1_OFFSET;
		return hermon_pool_claim(dev, HERMON_POOL_QP, *number);
	}

	if (init->qp_type == IB_QPT_RAW_PACKET)
		err = hermon_pool_alloc_block(dev, HERMON_POOL_QP, 1, HERMON_QPN_INSERTS_VLAN,
					      number);
	else
		err = hermon_pool_alloc(dev, HERMON_POOL_QP, number);
	if (init->qp_type == IB_QPT_XRC_TGT)
		*number |= HERMON_QPN_XRC_TARGET;
	qp->ibqp.qp_num = *number;
	return err;
}

static void hermon_wq_bind(struct hermon_qp *qp, struct hermon_wq *wq,
			   struct ib_cq *cq)
{
	spin_lock_init(&wq->lock);
	wq->qp = qp;
	wq->epoch = qp->object.epoch;
	wq->cq = to_hermon_cq(cq);
	wq->key = hermon_wq_key(qp->object.number, wq == &qp->sq);
	if (hermon_qp_is_kernel(qp))
		hermon_cq_attach(wq->cq, wq);
}

static void hermon_qp_bind(struct hermon_qp *qp,
			   const struct ib_qp_init_attr *init)
{
	struct ib_cq *send_cq = init->send_cq;

	if (init->qp_type == IB_QPT_XRC_TGT) {
		const struct hermon_xrcd *xrcd = to_hermon_xrcd(init->xrcd);

		qp->xrcd_number = xrcd->number;
		qp->pd_number = xrcd->pd_number;
		send_cq = xrcd->cq;
	} else {
		qp->pd_number = to_hermon_pd(qp->ibqp.pd)->number;
	}

	hermon_wq_bind(qp, &qp->sq, send_cq);
	hermon_wq_bind(qp, &qp->rq,
		       qp->transport == HERMON_TRANSPORT_XRC ? send_cq : init->recv_cq);
}

/* A QP that was reset since the event has no alternate path. */
static void hermon_qp_note_migration(struct hermon_qp *qp)
{
	guard(mutex)(&qp->mutex);
	if (!qp->attrs.alt_port)
		return;

	qp->attrs.port = qp->attrs.alt_port;
	qp->attrs.sl = qp->attrs.alt_sl;
}

/* The events that the card would have raised, had it failed the QP itself */
static unsigned long hermon_qp_loss_events(const struct hermon_qp *qp)
{
	enum ib_qp_state state = READ_ONCE(qp->attrs.state);

	if (!hermon_qp_is_kernel(qp) || state == IB_QPS_RESET || hermon_qp_survives(qp) ||
	    !hermon_is_lost(to_hermon(qp->ibqp.device), READ_ONCE(qp->object.epoch)))
		return 0;

	return (state == IB_QPS_ERR ? 0 : BIT(IB_EVENT_QP_FATAL)) |
	       (qp->srq && !READ_ONCE(qp->last_wqe_reported) ?
			BIT(IB_EVENT_QP_LAST_WQE_REACHED) : 0);
}

static void hermon_qp_deliver(struct work_struct *work)
{
	struct hermon_qp *qp = container_of(work, struct hermon_qp, object.deliver);
	unsigned long pending = xchg(&qp->object.pending_events, 0);
	struct ib_qp *ibqp = qp->owner;
	unsigned int type;

	if (__test_and_clear_bit(HERMON_LOSS_EVENT, &pending))
		pending |= hermon_qp_loss_events(qp);
	if (pending & BIT(IB_EVENT_QP_LAST_WQE_REACHED))
		WRITE_ONCE(qp->last_wqe_reported, true);
	if (pending & BIT(IB_EVENT_PATH_MIG))
		hermon_qp_note_migration(qp);

	/* An error has a lower number than the last-WQE event that follows it. */
	for_each_set_bit(type, &pending, BITS_PER_LONG) {
		struct ib_event event = {
			.device = ibqp->device,
			.element.qp = ibqp,
			.event = type,
		};

		if (ibqp->event_handler)
			ibqp->event_handler(&event, ibqp->qp_context);
	}
}

void hermon_qp_show_cap(const struct hermon_qp *qp, struct ib_qp_cap *cap)
{
	cap->max_recv_wr = qp->rq.max_wrs;
	cap->max_recv_sge = qp->rq.max_sges;

	/* A user's provider sizes the send queue, and knows what it holds. */
	if (!hermon_qp_is_kernel(qp))
		return;

	cap->max_send_wr = qp->sq.max_wrs;
	cap->max_send_sge = qp->sq.max_sges;
	cap->max_inline_data = qp->max_inline;
}

static int hermon_qp_create(struct hermon_qp *qp, struct ib_qp_init_attr *init,
			    struct ib_udata *udata)
{
	struct hermon_dev *dev = to_hermon(qp->ibqp.device);
	const struct hermon_qp_kind *kind;
	int err;

	kind = hermon_qp_kind(dev, init, udata);
	if (!kind)
		return -EOPNOTSUPP;
	if (init->qp_type != IB_QPT_XRC_TGT &&
	    (!init->send_cq || (!init->recv_cq && init->qp_type != IB_QPT_XRC_INI)))
		return -EINVAL;

	/* The core makes a user's XRC target with no udata. It never sends. */
	if (init->qp_type == IB_QPT_XRC_TGT)
		init->cap = (struct ib_qp_cap){};
	else
		qp->privileged = !udata;

	mutex_init(&qp->mutex);
	INIT_LIST_HEAD(&qp->memberships);
	qp->transport = kind->transport;
	qp->datagram = kind->datagram;
	qp->create_flags = init->create_flags;
	if (init->srq && kind->transport != HERMON_TRANSPORT_XRC)
		qp->srq = to_hermon_srq(init->srq);
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->uar_page = hermon_uar_page(dev, hermon_ucontext(udata));

	err = hermon_admit(dev, udata, &qp->object.epoch) ?:
	      hermon_qp_size(dev, qp, kind, init, udata);
	if (err)
		return err;
	err = hermon_qp_get_number(dev, qp, init);
	if (err) {
		hermon_qp_put_memory(dev, qp);
		return err;
	}

	hermon_qp_bind(qp, init);
	hermon_sq_prepare(dev, qp);
	hermon_pool_publish(&dev->pools[HERMON_POOL_QP], &qp->object,
			    hermon_qp_deliver);
	hermon_qp_show_cap(qp, &init->cap);
	return 0;
}

static void hermon_qp_destroy(struct hermon_qp *qp)
{
	struct hermon_dev *dev = to_hermon(qp->ibqp.device);

	hermon_irq_retire(dev, HERMON_POOL_QP, &qp->object);
	scoped_guard(mutex, &qp->mutex)
		hermon_qp_reset(qp);

	if (hermon_qp_is_kernel(qp)) {
		hermon_cq_detach(qp->sq.cq, &qp->sq);
		hermon_cq_detach(qp->rq.cq, &qp->rq);
	}
	hermon_pool_free(dev, HERMON_POOL_QP, qp->object.number);
	hermon_qp_put_memory(dev, qp);
}

/* The core knows nothing of it, and its sends complete as QP1's. */
static int hermon_qp_add_v2_sender(struct hermon_qp *qp1, struct ib_qp_init_attr init)
{
	struct hermon_qp *sender = kzalloc(sizeof(*sender), GFP_KERNEL);
	int err;

	if (!sender)
		return -ENOMEM;

	sender->ibqp.device = qp1->ibqp.device;
	sender->ibqp.pd = qp1->ibqp.pd;
	sender->ibqp.qp_type = IB_QPT_GSI;
	sender->is_v2_sender = true;
	sender->owner = &qp1->ibqp;
	init.cap.max_recv_wr = 1;

	err = hermon_qp_create(sender, &init, NULL);
	if (err)
		kfree(sender);
	else
		qp1->v2_sender = sender;
	return err;
}

int hermon_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init,
		     struct ib_udata *udata)
{
	struct hermon_dev *dev = to_hermon(ibqp->device);
	struct hermon_qp *qp = to_hermon_qp(ibqp);
	int err;

	qp->owner = ibqp;
	err = hermon_qp_create(qp, init, udata);
	if (err || init->qp_type != IB_QPT_GSI || !hermon_has_roce_v2(dev) ||
	    hermon_port_is_ib(hermon_port(dev, init->port_num)))
		return err;

	err = hermon_qp_add_v2_sender(qp, *init);
	if (err)
		hermon_qp_destroy(qp);
	return err;
}

int hermon_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct hermon_qp *qp = to_hermon_qp(ibqp);

	if (qp->v2_sender)
		hermon_qp_destroy(qp->v2_sender);
	kfree(qp->v2_sender);
	hermon_qp_destroy(qp);
	return 0;
}
