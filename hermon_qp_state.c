// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: QP states
 *
 * Moves QPs from state to state, and reports on them. The card enters the two
 * error states by itself, so the driver's record of the state can lag. It is
 * always right about RESET, which decides who owns the QP's memory.
 */

#include "hermon_counter.h"
#include "hermon_qp.h"
#include "hermon_uctx.h"

/* To RESET and to ERR there is one command each, from anywhere. */
static const u16 hermon_transitions[IB_QPS_ERR + 1][IB_QPS_ERR + 1] = {
	[IB_QPS_RESET][IB_QPS_INIT] = HERMON_OP_RST2INIT_QP,
	[IB_QPS_INIT][IB_QPS_INIT] = HERMON_OP_INIT2INIT_QP,
	[IB_QPS_INIT][IB_QPS_RTR] = HERMON_OP_INIT2RTR_QP,
	[IB_QPS_RTR][IB_QPS_RTS] = HERMON_OP_RTR2RTS_QP,
	[IB_QPS_RTS][IB_QPS_RTS] = HERMON_OP_RTS2RTS_QP,
	[IB_QPS_RTS][IB_QPS_SQD] = HERMON_OP_RTS2SQD_QP,
	[IB_QPS_SQD][IB_QPS_SQD] = HERMON_OP_SQD2SQD_QP,
	[IB_QPS_SQD][IB_QPS_RTS] = HERMON_OP_SQD2RTS_QP,
	[IB_QPS_SQE][IB_QPS_RTS] = HERMON_OP_SQERR2RTS_QP,
};

/* The link is up just while QP0 can answer the subnet manager. */
static int hermon_qp_set_link(struct hermon_qp *qp, bool up)
{
	struct hermon_port *port;
	int err = 0;

	if (qp->ibqp.qp_type != IB_QPT_SMI || qp->holds_link == up)
		return 0;

	port = hermon_port(to_hermon(qp->ibqp.device), qp->attrs.port);
	if (up)
		err = hermon_port_open(port);
	else
		hermon_port_close(port);

	qp->holds_link = up && !err;
	return err;
}

/* Takes the QP back from the card, with no flushing. This cannot fail. */
void hermon_qp_reset(struct hermon_qp *qp)
{
	struct hermon_dev *dev = to_hermon(qp->ibqp.device);
	struct hermon_source source = qp->attrs.source;

	lockdep_assert_held(&qp->mutex);
	scoped_guard(hermon_gate, dev) {
		hermon_qp_set_link(qp, false);
		if (qp->attrs.state != IB_QPS_RESET)
			hermon_reclaim(dev, HERMON_OP_2RST_QP,
				       .about = &qp->object,
				       .op_modifier = HERMON_2RST_NO_FLUSH);
		qp->attrs = (struct hermon_qp_attrs){ .port = qp->attrs.port };
	}
	WRITE_ONCE(qp->last_wqe_reported, false);
	hermon_source_put(&source);
	hermon_counter_follow(qp);

	if (hermon_qp_is_kernel(qp)) {
		hermon_cq_purge(qp->sq.cq, &qp->sq);
		hermon_cq_purge(qp->rq.cq, &qp->rq);
	}
}

/* A user's provider does this itself. */
void hermon_qp_clear_rings(struct hermon_qp *qp)
{
	if (!hermon_qp_is_kernel(qp))
		return;

	hermon_sq_clear(qp);
	if (qp->rq.slots)
		hermon_put_receive_count(&qp->memory.record, 0);
}

static struct hermon_qp_attrs hermon_qp_next(const struct hermon_qp *qp,
					     const struct ib_qp_attr *attr,
					     int mask)
{
	struct hermon_dev *dev = to_hermon(qp->ibqp.device);
	struct hermon_qp_attrs next = qp->attrs;

	if (mask & IB_QP_STATE)
		next.state = attr->qp_state;
	if (mask & IB_QP_PORT)
		next.port = attr->port_num;
	if (mask & IB_QP_ALT_PATH) {
		next.alt_port = attr->alt_port_num;
		next.alt_sl = rdma_ah_get_sl(&attr->alt_ah_attr);
	}
	if (mask & IB_QP_AV)
		next.sl = rdma_ah_get_sl(&attr->ah_attr);
	if (mask & IB_QP_PKEY_INDEX)
		next.pkey_index = attr->pkey_index;
	if (mask & IB_QP_QKEY)
		next.qkey = attr->qkey;
	if (mask & IB_QP_ACCESS_FLAGS)
		next.access = attr->qp_access_flags;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		next.responder_depth = attr->max_dest_rd_atomic;

	next.ethernet = hermon_port_exists(dev, next.port) &&
			!hermon_port_is_ib(hermon_port(dev, next.port));
	if (mask & IB_QP_DEST_QPN)
		next.udp_port = rdma_get_udp_sport(attr->ah_attr.grh.flow_label,
						   qp->object.number, attr->dest_qp_num);
	else if (qp->datagram)
		next.udp_port = rdma_get_udp_sport(0, qp->object.number, 1);
	return next;
}

/* Leaves the driver's record of the QP alone. */
int hermon_qp_command(struct hermon_qp *qp, enum ib_qp_state from,
		      const struct hermon_qp_attrs *next,
		      const struct ib_qp_attr *attr, int mask)
{
	struct hermon_dev *dev = to_hermon(qp->ibqp.device);
	struct hermon_qp_context qpc;
	struct hermon_cmd cmd = {
		.opcode = hermon_transitions[from][next->state],
		.about = &qp->object,
		.in = HERMON_BOX(qpc),
		.expected = HERMON_STATUS_BAD_QP_STATE,
	};

	if (next->state == IB_QPS_ERR)
		cmd.opcode = HERMON_OP_2ERR_QP;
	if (!cmd.opcode)
		return -EINVAL;
	if ((mask & IB_QP_EN_SQD_ASYNC_NOTIFY) && attr->en_sqd_async_notify)
		cmd.in_modifier |= HERMON_RTS2SQD_EVENT;
	if (from == IB_QPS_RESET)
		hermon_ring_translate(dev, &qp->memory.ring);

	return hermon_qpc_encode(qp, from, next, attr, mask, &qpc) ?:
	       hermon_cmd_run(dev, &cmd);
}

static bool hermon_qp_is_lost(const struct hermon_qp *qp)
{
	return hermon_is_lost(to_hermon(qp->ibqp.device), qp->object.epoch);
}

/* Draining starts with the error state, and must work without the card too. */
static void hermon_qp_fail_lost(struct hermon_qp *qp)
{
	WRITE_ONCE(qp->attrs.state, IB_QPS_ERR);
	if (!hermon_qp_is_kernel(qp))
		return;

	hermon_object_raise(&qp->object, HERMON_LOSS_EVENT);
	hermon_object_raise(&qp->rq.cq->object, HERMON_LOSS_EVENT);
}

static int hermon_qp_move(struct hermon_qp *qp, const struct hermon_qp_attrs *next,
			  const struct ib_qp_attr *attr, int mask,
			  struct ib_udata *udata)
{
	struct hermon_dev *dev = to_hermon(qp->ibqp.device);
	enum ib_qp_state from = qp->attrs.state;
	int err;

	/* A lost QP of the kernel's starts a new life. A user's has lost its CQs. */
	guard(hermon_gate)(dev);
	if (from == IB_QPS_RESET && hermon_qp_is_kernel(qp))
		WRITE_ONCE(qp->object.epoch, hermon_caller_epoch(dev, udata));

	err = hermon_qp_command(qp, from, next, attr, mask);
	if (err && next->state == IB_QPS_ERR && hermon_qp_is_lost(qp))
		hermon_qp_fail_lost(qp);
	else if (err)
		return err;

	qp->attrs = *next;
	WRITE_ONCE(qp->sq.epoch, qp->object.epoch);
	WRITE_ONCE(qp->rq.epoch, qp->object.epoch);
	if (mask & IB_QP_SQ_PSN)
		qp->special_psn = attr->sq_psn;
	return hermon_qp_set_link(qp, next->state != IB_QPS_INIT &&
					      next->state != IB_QPS_ERR);
}

/* A new path holds its MAC and VLAN before the old one lets go of its own. */
static int hermon_qp_move_on_ethernet(struct hermon_qp *qp, struct hermon_qp_attrs *next,
				      const struct ib_qp_attr *attr, int mask,
				      struct ib_udata *udata)
{
	struct hermon_port *port = hermon_port(to_hermon(qp->ibqp.device), next->port);
	const struct ib_gid_attr *gid = attr->ah_attr.grh.sgid_attr;
	struct hermon_source old = next->source;
	int err;

	if (!gid || gid->port_num != port->number)
		return -EINVAL;
	err = hermon_source_get(port, gid, &next->source);
	if (err)
		return err;

	err = hermon_qp_move(qp, next, attr, mask, udata);
	hermon_source_put(err ? &next->source : &old);
	return err;
}

/* Also brings the driver's record of the state up to date. */
static int hermon_qp_ask_card(struct hermon_qp *qp, struct ib_qp_attr *attr)
{
	struct hermon_dev *dev = to_hermon(qp->ibqp.device);
	struct hermon_qp_context qpc;
	int err;

	lockdep_assert_held(&qp->mutex);
	guard(hermon_gate)(dev);
	attr->qp_state = IB_QPS_RESET;
	if (qp->attrs.state == IB_QPS_RESET)
		return 0;

	err = hermon_run(dev, HERMON_OP_QUERY_QP, .about = &qp->object,
			 .out = HERMON_BOX(qpc)) ?:
	      hermon_qpc_decode(qp, &qpc, attr);
	if (err && !hermon_qp_is_lost(qp))
		return err;

	if (err)
		attr->qp_state = hermon_qp_survives(qp) ? qp->attrs.state : IB_QPS_ERR;
	qp->attrs.state = attr->qp_state;
	return 0;
}

/* The caller may know of an error before the driver does, or may be wrong. */
static int hermon_qp_confirm_state(struct hermon_qp *qp, enum ib_qp_state claimed)
{
	struct ib_qp_attr actual;

	if (claimed == qp->attrs.state)
		return 0;

	return hermon_qp_ask_card(qp, &actual) ?:
	       claimed == qp->attrs.state ? 0 : -EINVAL;
}

static int hermon_qp_modify(struct hermon_qp *qp, const struct ib_qp_attr *attr, int mask,
			    struct ib_udata *udata)
{
	struct hermon_qp_attrs next;
	int err;

	guard(mutex)(&qp->mutex);
	if (mask & IB_QP_CUR_STATE) {
		err = hermon_qp_confirm_state(qp, attr->cur_qp_state);
		if (err)
			return err;
	}

	next = hermon_qp_next(qp, attr, mask);
	if ((u32)next.state > IB_QPS_ERR ||
	    !ib_modify_qp_is_ok(qp->attrs.state, next.state, qp->ibqp.qp_type, mask))
		return -EINVAL;
	if (next.state == IB_QPS_RESET) {
		hermon_qp_reset(qp);
		hermon_qp_clear_rings(qp);
		return 0;
	}

	err = hermon_qpc_check_link(qp, &next, mask);
	if (err)
		return err;
	if (next.ethernet && (mask & IB_QP_AV))
		return hermon_qp_move_on_ethernet(qp, &next, attr, mask, udata);
	return hermon_qp_move(qp, &next, attr, mask, udata);
}

int hermon_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		     struct ib_udata *udata)
{
	struct hermon_qp *qp = to_hermon_qp(ibqp);
	int err, v2_err;

	if (mask & ~IB_QP_ATTR_STANDARD_BITS)
		return -EOPNOTSUPP;

	err = hermon_qp_modify(qp, attr, mask, udata);
	if (!qp->v2_sender)
		return err;

	/* A send error is in one of the two, and the caller cannot tell which. */
	v2_err = hermon_qp_modify(qp->v2_sender, attr, mask, udata);
	if ((mask & IB_QP_CUR_STATE) && attr->cur_qp_state == IB_QPS_SQE)
		return v2_err ? err : 0;
	return err ?: v2_err;
}

int hermon_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		    struct ib_qp_init_attr *init)
{
	struct hermon_qp *qp = to_hermon_qp(ibqp);
	int err;

	*attr = (struct ib_qp_attr){};
	scoped_guard(mutex, &qp->mutex)
		err = hermon_qp_ask_card(qp, attr);
	if (err)
		return err;

	attr->cur_qp_state = attr->qp_state;
	hermon_qp_show_cap(qp, &attr->cap);
	init->cap = attr->cap;
	init->qp_type = ibqp->qp_type;
	init->create_flags = qp->create_flags;
	init->sq_sig_type = qp->signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR;
	return 0;
}
