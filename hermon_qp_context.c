// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: QP contexts
 *
 * Translates between verbs attributes and the card's QP context, and touches
 * nothing else. Each transition takes some fields by itself, and others only if
 * their bit is set. Setting the bit of every attribute given serves both.
 */

#include <linux/bitfield.h>

#include "hermon_ah.h"
#include "hermon_counter.h"
#include "hermon_qp.h"
#include "hermon_srq.h"

static const u8 hermon_states[] = {
	[IB_QPS_RESET] = HERMON_QPS_RESET,
	[IB_QPS_INIT] = HERMON_QPS_INIT,
	[IB_QPS_RTR] = HERMON_QPS_RTR,
	[IB_QPS_RTS] = HERMON_QPS_RTS,
	[IB_QPS_SQD] = HERMON_QPS_SQ_DRAINED,
	[IB_QPS_SQE] = HERMON_QPS_SQ_ERROR,
	[IB_QPS_ERR] = HERMON_QPS_ERROR,
};

static const u8 hermon_migrations[] = {
	[IB_MIG_MIGRATED] = HERMON_MIGRATION_DONE,
	[IB_MIG_REARM] = HERMON_MIGRATION_REARM,
	[IB_MIG_ARMED] = HERMON_MIGRATION_ARMED,
};

static const struct {
	int attributes;
	u32 bits;
} hermon_optional_fields[] = {
	{ IB_QP_ACCESS_FLAGS | IB_QP_MAX_DEST_RD_ATOMIC, HERMON_QPC_SET_ACCESS },
	{ IB_QP_ALT_PATH, HERMON_QPC_SET_ALT_PATH },
	{ IB_QP_AV, HERMON_QPC_SET_PATH | HERMON_QPC_SET_SCHEDULE },
	{ IB_QP_MAX_DEST_RD_ATOMIC, HERMON_QPC_SET_RESPONDER_DEPTH },
	{ IB_QP_MAX_QP_RD_ATOMIC, HERMON_QPC_SET_INITIATOR_DEPTH },
	{ IB_QP_MIN_RNR_TIMER, HERMON_QPC_SET_RNR_TIMER },
	{ IB_QP_PATH_MIG_STATE, HERMON_QPC_SET_MIGRATION },
	{ IB_QP_PKEY_INDEX, HERMON_QPC_SET_PKEY_INDEX },
	{ IB_QP_QKEY, HERMON_QPC_SET_QKEY },
	{ IB_QP_RETRY_CNT, HERMON_QPC_SET_RETRIES },
	{ IB_QP_RNR_RETRY, HERMON_QPC_SET_RNR_RETRIES },
	{ IB_QP_TIMEOUT, HERMON_QPC_SET_ACK_TIMEOUT },
};

static bool hermon_pkey_exists(const struct hermon_dev *dev, u32 port_num,
			       u16 index)
{
	return hermon_port_exists(dev, port_num) &&
	       index < dev->caps.port[port_num - 1].pkeys;
}

/* The attributes whose values the card cannot take */
static int hermon_bad_attributes(const struct hermon_dev *dev,
				 const struct hermon_qp_attrs *next,
				 const struct ib_qp_attr *attr)
{
	int bad = 0;

	if (!hermon_port_exists(dev, attr->port_num))
		bad |= IB_QP_PORT;
	if (!hermon_pkey_exists(dev, next->port, attr->pkey_index))
		bad |= IB_QP_PKEY_INDEX;
	if (!hermon_pkey_exists(dev, attr->alt_port_num, attr->alt_pkey_index) ||
	    !hermon_port_is_ib(&dev->ports[attr->alt_port_num - 1]) ||
	    !FIELD_FIT(HERMON_PATH_ACK_TIMEOUT, attr->alt_timeout))
		bad |= IB_QP_ALT_PATH;
	if (attr->path_mtu < IB_MTU_256 || attr->path_mtu > IB_MTU_4096)
		bad |= IB_QP_PATH_MTU;
	if ((u32)attr->path_mig_state >= ARRAY_SIZE(hermon_migrations))
		bad |= IB_QP_PATH_MIG_STATE;
	if (attr->dest_qp_num > HERMON_NUMBER_MASK)
		bad |= IB_QP_DEST_QPN;
	if (attr->max_rd_atomic > dev->caps.initiator_depth)
		bad |= IB_QP_MAX_QP_RD_ATOMIC;
	if (attr->max_dest_rd_atomic > dev->caps.responder_depth)
		bad |= IB_QP_MAX_DEST_RD_ATOMIC;
	if (!FIELD_FIT(HERMON_PATH_ACK_TIMEOUT, attr->timeout))
		bad |= IB_QP_TIMEOUT;
	if (!FIELD_FIT(HERMON_QPC_RETRIES, attr->retry_cnt))
		bad |= IB_QP_RETRY_CNT;
	if (!FIELD_FIT(HERMON_QPC_RNR_RETRIES, attr->rnr_retry))
		bad |= IB_QP_RNR_RETRY;
	if (!FIELD_FIT(HERMON_QPC_RNR_TIMER, attr->min_rnr_timer))
		bad |= IB_QP_MIN_RNR_TIMER;
	return bad;
}

static u8 hermon_wq_shape(const struct hermon_wq *wq)
{
	return wq->slots ? hermon_ring_shape(wq->slots, wq->stride_log2) : HERMON_QPC_NO_RING;
}

/* What the QP is. Every transition repeats it, as under other drivers. */
static void hermon_put_identity(const struct hermon_qp *qp,
				struct hermon_qp_context *qpc)
{
	qpc->flags |= be32_encode_bits(qp->transport, HERMON_QPC_TRANSPORT);
	qpc->qpn = cpu_to_be32(qp->object.number);
	qpc->pd = cpu_to_be32(qp->pd_number);
	qpc->uar = cpu_to_be32(qp->uar_page);
	qpc->send_cqn = cpu_to_be32(qp->sq.cq->object.number);
	qpc->recv_cqn = cpu_to_be32(qp->rq.cq->object.number);
	qpc->sq_shape = hermon_wq_shape(&qp->sq);
	qpc->rq_shape = hermon_wq_shape(&qp->rq);
	qpc->requester = be32_encode_bits(HERMON_ACK_INTERVAL_LOG2,
					  HERMON_QPC_ACK_INTERVAL_LOG2);

	if (qp->privileged)
		qpc->requester |= cpu_to_be32(HERMON_QPC_FAST_REGISTRATION);
	if (qp->inline_receive)
		qpc->receive_options = cpu_to_be32(HERMON_QPC_INLINE_RECEIVE);
	if (qp->srq) {
		qpc->srqn = cpu_to_be32(HERMON_QPC_HAS_SRQ | qp->srq->object.number);
		qpc->responder = cpu_to_be32(HERMON_QPC_NO_CREDITS);
	}
}

/* What is said just once, when the QP leaves RESET */
static void hermon_put_memory(const struct hermon_qp *qp,
			      struct hermon_qp_context *qpc)
{
	qpc->ring = hermon_ring_context(&qp->memory.ring);
	qpc->record = cpu_to_be64(qp->memory.record.dma);
	qpc->xrcd = cpu_to_be32(qp->xrcd_number);
	if (qp->no_prefetch)
		qpc->sq_shape |= HERMON_QPC_NO_PREFETCH;
	if (qp->privileged)
		qpc->privileges = HERMON_QPC_RESERVED_LKEY;
}

static void hermon_put_limits(const struct hermon_dev *dev,
			      const struct hermon_qp *qp,
			      const struct ib_qp_attr *attr, int mask,
			      struct hermon_qp_context *qpc)
{
	enum ib_mtu mtu = IB_MTU_4096;
	u8 message_log2;

	if (qp->transport == HERMON_TRANSPORT_MLX) {
		message_log2 = HERMON_MAD_MESSAGE_LOG2;
	} else if (qp->create_flags & IB_QP_CREATE_IPOIB_UD_LSO) {
		message_log2 = dev->caps.lso_log2;
	} else if (qp->transport == HERMON_TRANSPORT_UD) {
		message_log2 = HERMON_UD_MESSAGE_LOG2;
	} else if (mask & IB_QP_PATH_MTU) {
		message_log2 = dev->caps.message_log2;
		mtu = attr->path_mtu;
	} else {
		return;
	}

	qpc->mtu_message = u8_encode_bits(mtu, HERMON_QPC_MTU) |
			   u8_encode_bits(message_log2, HERMON_QPC_MESSAGE_LOG2);
}

static void hermon_put_requester(const struct ib_qp_attr *attr, int mask,
				 struct hermon_qp_context *qpc)
{
	if (mask & IB_QP_SQ_PSN)
		qpc->send_psn = be32_encode_bits(attr->sq_psn, HERMON_QPC_PSN);
	if (mask & IB_QP_DEST_QPN)
		qpc->remote_qpn = cpu_to_be32(attr->dest_qp_num);
	if (mask & IB_QP_RETRY_CNT)
		qpc->requester |= be32_encode_bits(attr->retry_cnt, HERMON_QPC_RETRIES);
	if (mask & IB_QP_RNR_RETRY)
		qpc->requester |= be32_encode_bits(attr->rnr_retry,
						   HERMON_QPC_RNR_RETRIES);
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		qpc->requester |= be32_encode_bits(order_base_2(attr->max_rd_atomic),
						   HERMON_QPC_DEPTH_LOG2);
}

/* A depth is a logarithm and cannot say none, so the rights say it instead. */
static u32 hermon_remote_rights(const struct hermon_qp_attrs *next)
{
	u32 rights = 0;

	if (next->access & IB_ACCESS_REMOTE_WRITE)
		rights |= HERMON_QPC_REMOTE_WRITE;
	if (next->responder_depth && (next->access & IB_ACCESS_REMOTE_READ))
		rights |= HERMON_QPC_REMOTE_READ;
	if (next->responder_depth && (next->access & IB_ACCESS_REMOTE_ATOMIC))
		rights |= HERMON_QPC_REMOTE_ATOMIC;
	return rights;
}

static void hermon_put_responder(const struct hermon_qp_attrs *next,
				 const struct ib_qp_attr *attr, int mask,
				 struct hermon_qp_context *qpc)
{
	if (mask & IB_QP_QKEY)
		qpc->qkey = cpu_to_be32(attr->qkey);
	if (mask & IB_QP_RQ_PSN)
		qpc->rnr_timer_recv_psn = be32_encode_bits(attr->rq_psn, HERMON_QPC_PSN);
	if (mask & IB_QP_MIN_RNR_TIMER)
		qpc->rnr_timer_recv_psn |= be32_encode_bits(attr->min_rnr_timer,
							    HERMON_QPC_RNR_TIMER);
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		qpc->responder |= be32_encode_bits(order_base_2(next->responder_depth),
						   HERMON_QPC_DEPTH_LOG2);
	if (mask & (IB_QP_ACCESS_FLAGS | IB_QP_MAX_DEST_RD_ATOMIC))
		qpc->responder |= cpu_to_be32(hermon_remote_rights(next));
}

static int hermon_put_path(const struct hermon_dev *dev, u32 port_num,
			   const struct rdma_ah_attr *ah, struct hermon_path *path)
{
	path->schedule = hermon_schedule(HERMON_SCHEDULE_DATA, port_num,
					 rdma_ah_get_sl(ah));
	return hermon_route_encode(dev, port_num, ah, &path->route);
}

static int hermon_put_paths(const struct hermon_dev *dev, u32 port_num,
			    const struct ib_qp_attr *attr, int mask,
			    struct hermon_qp_context *qpc)
{
	int err = 0;

	if (mask & IB_QP_PKEY_INDEX)
		qpc->path.pkey_index = attr->pkey_index;
	if (mask & IB_QP_TIMEOUT)
		qpc->path.route.ack_timeout =
			u8_encode_bits(attr->timeout, HERMON_PATH_ACK_TIMEOUT);
	if (mask & IB_QP_AV)
		err = hermon_put_path(dev, port_num, &attr->ah_attr, &qpc->path);
	if (err || !(mask & IB_QP_ALT_PATH))
		return err;

	qpc->alt_path.pkey_index = attr->alt_pkey_index;
	qpc->alt_path.route.ack_timeout =
		u8_encode_bits(attr->alt_timeout, HERMON_PATH_ACK_TIMEOUT);
	return hermon_put_path(dev, attr->alt_port_num, &attr->alt_ah_attr,
			       &qpc->alt_path);
}

/* The card learns the port only on the way to RTR, and with the path if any. */
static void hermon_put_port(const struct hermon_dev *dev,
			    const struct hermon_qp *qp, u32 port_num,
			    struct hermon_qp_context *qpc)
{
	const struct hermon_port *port = &dev->ports[port_num - 1];
	u8 queue = qp->ibqp.qp_type == IB_QPT_SMI ? HERMON_SCHEDULE_QP0 :
						    HERMON_SCHEDULE_DATA;

	if (qp->datagram)
		qpc->path.schedule = hermon_schedule(queue, port_num, 0);

	qpc->path.route.counter = qp->counter && qp->counter->port == port ?
		qp->counter->number : hermon_port_counter(port, false);
	if (dev->caps.flags & HERMON_CAP_COUNTERS)
		qpc->optional |= cpu_to_be32(HERMON_QPC_SET_COUNTER);
}

/**
 * hermon_qpc_encode() - build the context for a transition
 * @qp: the QP
 * @from: the state that the card has it in
 * @next: its attributes as they will be
 * @attr: the caller's attributes
 * @mask: which of them are given, and lawful for this transition
 * @qpc: set to the context
 *
 * Return: 0, or -EINVAL for a value that the card cannot take.
 */
int hermon_qpc_encode(const struct hermon_qp *qp, enum ib_qp_state from,
		      const struct hermon_qp_attrs *next,
		      const struct ib_qp_attr *attr, int mask,
		      struct hermon_qp_context *qpc)
{
	const struct hermon_dev *dev = to_hermon(qp->ibqp.device);
	enum ib_mig_state migration = IB_MIG_MIGRATED;
	int err;

	if (mask & hermon_bad_attributes(dev, next, attr))
		return -EINVAL;
	if (mask & IB_QP_PATH_MIG_STATE)
		migration = attr->path_mig_state;

	*qpc = (struct hermon_qp_context){
		.flags = be32_encode_bits(hermon_states[next->state], HERMON_QPC_STATE) |
			 be32_encode_bits(hermon_migrations[migration],
					  HERMON_QPC_MIGRATION),
	};
	for (int i = 0; i < ARRAY_SIZE(hermon_optional_fields); i++)
		if (mask & hermon_optional_fields[i].attributes)
			qpc->optional |= cpu_to_be32(hermon_optional_fields[i].bits);

	hermon_put_identity(qp, qpc);
	hermon_put_limits(dev, qp, attr, mask, qpc);
	hermon_put_requester(attr, mask, qpc);
	hermon_put_responder(next, attr, mask, qpc);

	if (from == IB_QPS_RESET) {
		hermon_put_memory(qp, qpc);
	} else if (from == IB_QPS_INIT && next->state == IB_QPS_RTR) {
		hermon_put_port(dev, qp, next->port, qpc);
	} else if (from == IB_QPS_SQD && (mask & IB_QP_PORT)) {
		qpc->path.schedule = hermon_schedule(HERMON_SCHEDULE_DATA,
						     next->port, next->sl);
		qpc->optional |= cpu_to_be32(HERMON_QPC_SET_SCHEDULE);
	}

	err = hermon_put_paths(dev, next->port, attr, mask, qpc);
	if (!err && next->ethernet)
		hermon_qpc_put_ethernet(qp, from, next, attr, mask, qpc);
	return err;
}

/* The index of @value in @table, or -EIO */
static int hermon_reverse(const u8 *table, size_t count, u8 value)
{
	const u8 *found = memchr(table, value, count);

	return found ? found - table : -EIO;
}

static u32 hermon_path_port(const struct hermon_path *path)
{
	return path->schedule & HERMON_SCHEDULE_PORT_2 ? 2 : 1;
}

static void hermon_get_path(const struct hermon_path *path, bool ethernet,
			    struct rdma_ah_attr *ah, u8 *timeout)
{
	u8 sl = ethernet ? u8_get_bits(path->schedule, HERMON_SCHEDULE_PRIORITY) :
			   u8_get_bits(path->schedule, HERMON_SCHEDULE_SL);

	hermon_route_decode(&path->route, hermon_path_port(path), sl,
			    ethernet ? path->dmac : NULL, ah);
	*timeout = u8_get_bits(path->route.ack_timeout, HERMON_PATH_ACK_TIMEOUT);
}

static void hermon_get_connection(const struct hermon_qp_context *qpc, bool ethernet,
				  struct ib_qp_attr *attr)
{
	u32 requester = be32_to_cpu(qpc->requester);
	u32 responder = be32_to_cpu(qpc->responder);

	hermon_get_path(&qpc->path, ethernet, &attr->ah_attr, &attr->timeout);
	hermon_get_path(&qpc->alt_path, false, &attr->alt_ah_attr, &attr->alt_timeout);
	attr->alt_port_num = hermon_path_port(&qpc->alt_path);
	attr->alt_pkey_index = qpc->alt_path.pkey_index & HERMON_PATH_PKEY_INDEX;
	attr->dest_qp_num = be32_get_bits(qpc->remote_qpn, HERMON_NUMBER_MASK);

	attr->retry_cnt = FIELD_GET(HERMON_QPC_RETRIES, requester);
	attr->rnr_retry = FIELD_GET(HERMON_QPC_RNR_RETRIES, requester);
	attr->max_rd_atomic = BIT(FIELD_GET(HERMON_QPC_DEPTH_LOG2, requester));
	attr->max_dest_rd_atomic = BIT(FIELD_GET(HERMON_QPC_DEPTH_LOG2, responder));
	attr->min_rnr_timer = be32_get_bits(qpc->rnr_timer_recv_psn,
					    HERMON_QPC_RNR_TIMER);
	attr->qp_access_flags =
		(responder & HERMON_QPC_REMOTE_READ ? IB_ACCESS_REMOTE_READ : 0) |
		(responder & HERMON_QPC_REMOTE_WRITE ? IB_ACCESS_REMOTE_WRITE : 0) |
		(responder & HERMON_QPC_REMOTE_ATOMIC ? IB_ACCESS_REMOTE_ATOMIC : 0);
}

/* For a QP that the card holds. Returns -EIO if the card says otherwise. */
int hermon_qpc_decode(const struct hermon_qp *qp,
		      const struct hermon_qp_context *qpc, struct ib_qp_attr *attr)
{
	u8 card_state = be32_get_bits(qpc->flags, HERMON_QPC_STATE);
	int state, migration;

	attr->sq_draining = card_state == HERMON_QPS_SQ_DRAINING;
	state = attr->sq_draining ? IB_QPS_SQD :
		hermon_reverse(hermon_states, ARRAY_SIZE(hermon_states), card_state);
	migration = hermon_reverse(hermon_migrations, ARRAY_SIZE(hermon_migrations),
				   be32_get_bits(qpc->flags, HERMON_QPC_MIGRATION));
	if (state <= IB_QPS_RESET || migration < 0)
		return -EIO;

	attr->qp_state = state;
	attr->path_mig_state = migration;
	attr->path_mtu = u8_get_bits(qpc->mtu_message, HERMON_QPC_MTU);
	attr->qkey = be32_to_cpu(qpc->qkey);
	attr->pkey_index = qpc->path.pkey_index & HERMON_PATH_PKEY_INDEX;
	attr->sq_psn = be32_get_bits(qpc->send_psn, HERMON_QPC_PSN);
	attr->rq_psn = be32_get_bits(qpc->rnr_timer_recv_psn, HERMON_QPC_PSN);
	attr->port_num = state == IB_QPS_INIT || state == IB_QPS_ERR ?
				 qp->attrs.port : hermon_path_port(&qpc->path);
	if (!qp->datagram)
		hermon_get_connection(qpc, qp->attrs.ethernet, attr);
	return 0;
}
