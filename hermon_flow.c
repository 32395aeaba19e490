// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Flows
 *
 * Steers frames to a user's raw packet QP. The steering table knows a frame by
 * its destination MAC alone, so that is all that a rule may name.
 */

#include <linux/etherdevice.h>

#include "hermon_ether.h"
#include "hermon_qp.h"
#include "hermon_verbs.h"

struct hermon_flow {
	struct ib_flow ibflow;
	struct hermon_port *port;
	struct hermon_steering steering;
};

/* The MAC that the rule names, or NULL if it is any other kind of rule */
static const u8 *hermon_flow_mac(const struct ib_flow_attr *attr)
{
	const struct ib_flow_spec_eth *spec = &attr->flows[0].eth;

	if (attr->type != IB_FLOW_ATTR_NORMAL || attr->flags || attr->num_of_specs != 1 ||
	    spec->type != IB_FLOW_SPEC_ETH)
		return NULL;

	if (!is_broadcast_ether_addr(spec->mask.dst_mac) ||
	    !is_zero_ether_addr(spec->mask.src_mac) || spec->mask.ether_type ||
	    spec->mask.vlan_tag)
		return NULL;
	return spec->val.dst_mac;
}

struct ib_flow *hermon_create_flow(struct ib_qp *ibqp, struct ib_flow_attr *attr,
				   struct ib_udata *udata)
{
	struct hermon_dev *dev = to_hermon(ibqp->device);
	const struct hermon_qp *qp = to_hermon_qp(ibqp);
	const u8 *mac = hermon_flow_mac(attr);
	struct hermon_flow *flow;
	int err;

	if (!mac || ibqp->qp_type != IB_QPT_RAW_PACKET || !hermon_has_steering_table(dev) ||
	    (udata && udata->inlen && !ib_is_udata_cleared(udata, 0, udata->inlen)))
		return ERR_PTR(-EOPNOTSUPP);
	if (!hermon_port_exists(dev, attr->port) ||
	    hermon_port(dev, attr->port)->kind != HERMON_KIND_ETHERNET)
		return ERR_PTR(-EINVAL);
	if (hermon_is_lost(dev, qp->object.epoch))
		return ERR_PTR(-EIO);

	flow = kzalloc(sizeof(*flow), GFP_KERNEL);
	if (!flow)
		return ERR_PTR(-ENOMEM);

	flow->port = hermon_port(dev, attr->port);
	flow->steering.qpn = qp->object.number;
	ether_addr_copy(flow->steering.mac, mac);
	err = hermon_steering_add(flow->port, &flow->steering);
	if (err) {
		kfree(flow);
		return ERR_PTR(err);
	}
	return &flow->ibflow;
}

int hermon_destroy_flow(struct ib_flow *ibflow)
{
	struct hermon_flow *flow = container_of(ibflow, struct hermon_flow, ibflow);

	hermon_steering_remove(flow->port, &flow->steering);
	kfree(flow);
	return 0;
}
