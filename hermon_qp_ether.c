// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: QP contexts on Ethernet
 *
 * Which QPs a port's kind allows, and what Ethernet changes in a context that
 * has been built as for InfiniBand.
 */

#include <linux/bitfield.h>

#include "hermon_ah.h"
#include "hermon_qp.h"

/* A raw packet QP on InfiniBand could forge any packet, a manager's included. */
int hermon_qpc_check_link(const struct hermon_qp *qp, const struct hermon_qp_attrs *next,
			  int mask)
{
	struct hermon_dev *dev = to_hermon(qp->ibqp.device);
	const struct hermon_port *port;

	if (!hermon_port_exists(dev, next->port))
		return -EINVAL;

	port = hermon_port(dev, next->port);
	if (qp->ibqp.qp_type == IB_QPT_RAW_PACKET)
		return port->kind == HERMON_KIND_ETHERNET ? 0 : -EINVAL;
	if (!hermon_port_is_ib(port) && !hermon_port_has_roce(port))
		return -EINVAL;
	if (next->ethernet && (mask & IB_QP_ALT_PATH))
		return -EOPNOTSUPP;
	if (!next->ethernet && hermon_multicast_needs_ethernet(qp))
		return -EINVAL;

	/* The slots in a connection's path mean nothing to another port. */
	if (qp->attrs.state > IB_QPS_INIT && next->port != qp->attrs.port &&
	    (next->ethernet || qp->attrs.ethernet))
		return -EOPNOTSUPP;
	return 0;
}

static void hermon_put_frame_path(const struct hermon_qp_attrs *next,
				  const struct rdma_ah_attr *ah, struct hermon_path *path)
{
	path->schedule = hermon_schedule(HERMON_SCHEDULE_DATA, next->port, 0) |
			 u8_encode_bits(hermon_priority(ah), HERMON_SCHEDULE_PRIORITY);
	path->forced = HERMON_PATH_FORCE_PRIORITY;
	path->route.grh_path_bits = HERMON_ADDR_GRH | next->source.mac_slot;
	path->route.ack_timeout |= HERMON_PATH_ETHERNET;
	memcpy(path->dmac, ah->roce.dmac, ETH_ALEN);
	if (next->source.vlan_slot == HERMON_VLAN_UNTAGGED)
		return;

	path->flags = HERMON_PATH_TAGGED;
	path->forced |= HERMON_PATH_FORCE_VLAN;
	path->vlan_slot = next->source.vlan_slot;
}

/* A datagram QP takes its version of RoCE from each address, but QP1 cannot. */
static void hermon_put_frame_port(const struct hermon_qp *qp, const struct ib_qp_attr *attr,
				  struct hermon_qp_context *qpc)
{
	if (qp->ibqp.qp_type == IB_QPT_GSI)
		qpc->path.forced = HERMON_PATH_QP1_BIT_7;

	if (qp->transport == HERMON_TRANSPORT_UD) {
		qpc->path.route.grh_path_bits = HERMON_ADDR_GRH | HERMON_OWN_MAC_SLOT;
		qpc->path.route.ack_timeout = HERMON_PATH_ETHERNET;
		qpc->optional |= cpu_to_be32(HERMON_QPC_SET_PATH);
	}

	if (qp->datagram ? qp->is_v2_sender : hermon_gid_is_v2(attr->ah_attr.grh.sgid_attr))
		qpc->privileges |= HERMON_QPC_ROCE_V2;
}

/* Its arguments are hermon_qpc_encode()'s. */
void hermon_qpc_put_ethernet(const struct hermon_qp *qp, enum ib_qp_state from,
			     const struct hermon_qp_attrs *next,
			     const struct ib_qp_attr *attr, int mask,
			     struct hermon_qp_context *qpc)
{
	if (qp->ibqp.qp_type == IB_QPT_RAW_PACKET) {
		qpc->mtu_message = HERMON_QPC_WHOLE_FRAMES;
		qpc->path.route.ack_timeout = HERMON_PATH_ETHERNET;
		if (from == IB_QPS_RESET)
			qpc->receive_options |= cpu_to_be32(HERMON_QPC_KEEP_VLAN);
	}

	if (mask & IB_QP_AV)
		hermon_put_frame_path(next, &attr->ah_attr, &qpc->path);
	if (from == IB_QPS_INIT && next->state == IB_QPS_RTR)
		hermon_put_frame_port(qp, attr, qpc);
	if (from == IB_QPS_RTR && next->state == IB_QPS_RTS &&
	    hermon_has_roce_v2(to_hermon(qp->ibqp.device)))
		qpc->udp_port = cpu_to_be16(next->udp_port);
}
