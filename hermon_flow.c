// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Flows
 *
 * Steers frames to a user's raw packet QP. Firmware's rules can match Ethernet,
 * IPv4, TCP and UDP headers. The driver's own table knows a frame only by its
 * destination MAC. A flow that would match more than was asked for is refused.
 */

#include <linux/etherdevice.h>

#include "hermon_qp.h"
#include "hermon_rule.h"
#include "hermon_verbs.h"

struct hermon_flow {
	struct ib_flow ibflow;
	struct hermon_port *port;
	struct hermon_rule rule;
	struct hermon_steering steering;
};

static void hermon_match_mac(struct hermon_match_mac *match, const u8 *value, const u8 *mask)
{
	for (int i = 0; i < ETH_ALEN; i++)
		match->value[i] = value[i] & mask[i];
	memcpy(match->mask, mask, ETH_ALEN);
}

static bool hermon_match_ethernet(struct hermon_match_ethernet *match,
				  const struct ib_flow_spec_eth *spec)
{
	match->head = HERMON_MATCH_HEAD(*match, HERMON_MATCH_ETHERNET);
	hermon_match_mac(&match->destination, spec->val.dst_mac, spec->mask.dst_mac);
	hermon_match_mac(&match->source, spec->val.src_mac, spec->mask.src_mac);
	match->vlan = spec->val.vlan_tag & spec->mask.vlan_tag;
	match->vlan_mask = spec->mask.vlan_tag;
	match->type = spec->val.ether_type & spec->mask.ether_type;
	match->has_type = !!spec->mask.ether_type;
	return !match->has_type || spec->mask.ether_type == htons(U16_MAX);
}

static bool hermon_match_ipv4(struct hermon_match_ends *match,
			      const struct ib_flow_spec_ipv4 *spec)
{
	const struct ib_flow_ipv4_filter *value = &spec->val, *mask = &spec->mask;

	*match = (struct hermon_match_ends){
		.head = HERMON_MATCH_HEAD(*match, HERMON_MATCH_IPV4),
		.destination = value->dst_ip & mask->dst_ip,
		.destination_mask = mask->dst_ip,
		.source = value->src_ip & mask->src_ip,
		.source_mask = mask->src_ip,
	};
	return !(mask->proto | mask->tos | mask->ttl | mask->flags);
}

static __be32 hermon_widen(__be16 port)
{
	return cpu_to_be32(be16_to_cpu(port));
}

static void hermon_match_ports(struct hermon_match_ends *match,
			       const struct ib_flow_spec_tcp_udp *spec)
{
	const struct ib_flow_tcp_udp_filter *value = &spec->val, *mask = &spec->mask;
	u16 id = spec->type == IB_FLOW_SPEC_TCP ? HERMON_MATCH_TCP : HERMON_MATCH_UDP;

	*match = (struct hermon_match_ends){
		.head = HERMON_MATCH_HEAD(*match, id),
		.destination = hermon_widen(value->dst_port & mask->dst_port),
		.destination_mask = hermon_widen(mask->dst_port),
		.source = hermon_widen(value->src_port & mask->src_port),
		.source_mask = hermon_widen(mask->src_port),
	};
}

/* Ethernet; then perhaps IPv4; then perhaps TCP or UDP */
static bool hermon_match_all(struct hermon_rule *rule, const struct ib_flow_attr *attr)
{
	const union ib_flow_spec *spec = attr->flows;
	struct hermon_match_ends *upper = rule->upper;
	u32 left = attr->num_of_specs;

	if (!left || spec->type != IB_FLOW_SPEC_ETH ||
	    !hermon_match_ethernet(&rule->ethernet, &spec->eth))
		return false;

	while (--left) {
		spec = (const void *)spec + spec->size;
		if (spec->type == IB_FLOW_SPEC_TCP || spec->type == IB_FLOW_SPEC_UDP) {
			hermon_match_ports(upper, &spec->tcp_udp);
			return left == 1;
		}
		if (spec->type != IB_FLOW_SPEC_IPV4 || upper != rule->upper ||
		    !hermon_match_ipv4(upper++, &spec->ipv4))
			return false;

		/* That match implies the type, and no driver gives the card both. */
		if (rule->ethernet.type == htons(ETH_P_IP)) {
			rule->ethernet.has_type = false;
			rule->ethernet.type = 0;
		}
	}
	return true;
}

static bool hermon_flow_encode(struct hermon_rule *rule, const struct ib_flow_attr *attr,
			       u32 qpn)
{
	static const u8 types[] = {
		[IB_FLOW_ATTR_NORMAL] = HERMON_RULE_MATCH,
		[IB_FLOW_ATTR_ALL_DEFAULT] = HERMON_RULE_OTHERS,
		[IB_FLOW_ATTR_MC_DEFAULT] = HERMON_RULE_OTHER_MULTICAST,
		[IB_FLOW_ATTR_SNIFFER] = HERMON_RULE_COPY_RECEIVED,
	};

	if (attr->flags || (u32)attr->type >= ARRAY_SIZE(types))
		return false;

	rule->head = hermon_rule_head(HERMON_RANK_USER + attr->priority, types[attr->type], qpn,
				      false);
	return attr->type == IB_FLOW_ATTR_NORMAL ? hermon_match_all(rule, attr) :
						   !attr->num_of_specs;
}

/* A sniffer takes a second rule, for the other direction. */
static struct hermon_rule hermon_flow_sent_rule(const struct hermon_flow *flow)
{
	struct hermon_rule sent = flow->rule;

	sent.head.type = HERMON_RULE_COPY_SENT;
	return sent;
}

static int hermon_flow_add_rules(struct hermon_flow *flow)
{
	struct hermon_rule sent = hermon_flow_sent_rule(flow);
	struct hermon_port *port = flow->port;
	int err;

	err = hermon_rule_add(port->dev, port->number, &flow->rule, false);
	if (err || flow->rule.head.type != HERMON_RULE_COPY_RECEIVED)
		return err;

	err = hermon_rule_add(port->dev, port->number, &sent, false);
	if (err)
		hermon_rule_remove(port->dev, &flow->rule);
	return err;
}

static int hermon_flow_add_to_table(struct hermon_flow *flow)
{
	const struct hermon_match_ethernet *match = &flow->rule.ethernet;

	if (!hermon_has_steering_table(flow->port->dev) ||
	    !is_broadcast_ether_addr(match->destination.mask) ||
	    !is_zero_ether_addr(match->source.mask) || match->has_type || match->vlan_mask ||
	    flow->rule.upper[0].head.words) {
		hermon_warn(flow->port->dev,
			    "such a flow needs the devlink parameter flow_table_size\n");
		return -EOPNOTSUPP;
	}

	flow->steering.qpn = be32_to_cpu(flow->rule.head.qpn);
	ether_addr_copy(flow->steering.mac, match->destination.value);
	return hermon_steering_add(flow->port, &flow->steering);
}

struct ib_flow *hermon_create_flow(struct ib_qp *ibqp, struct ib_flow_attr *attr,
				   struct ib_udata *udata)
{
	struct hermon_dev *dev = to_hermon(ibqp->device);
	const struct hermon_qp *qp = to_hermon_qp(ibqp);
	struct hermon_flow *flow;
	int err = -EOPNOTSUPP;

	if (ibqp->qp_type != IB_QPT_RAW_PACKET ||
	    (udata && udata->inlen && !ib_is_udata_cleared(udata, 0, udata->inlen)))
		return ERR_PTR(-EOPNOTSUPP);
	if (attr->priority >= HERMON_RANKS_PER_OWNER || !hermon_port_exists(dev, attr->port) ||
	    hermon_port(dev, attr->port)->kind != HERMON_KIND_ETHERNET)
		return ERR_PTR(-EINVAL);
	if (hermon_is_lost(dev, qp->object.epoch))
		return ERR_PTR(-EIO);

	flow = kzalloc(sizeof(*flow), GFP_KERNEL);
	if (!flow)
		return ERR_PTR(-ENOMEM);

	flow->port = hermon_port(dev, attr->port);
	if (hermon_flow_encode(&flow->rule, attr, qp->object.number))
		err = hermon_has_rules(dev) ? hermon_flow_add_rules(flow) :
					      hermon_flow_add_to_table(flow);
	if (err) {
		kfree(flow);
		return ERR_PTR(err);
	}
	return &flow->ibflow;
}

int hermon_destroy_flow(struct ib_flow *ibflow)
{
	struct hermon_flow *flow = container_of(ibflow, struct hermon_flow, ibflow);
	struct hermon_rule sent = hermon_flow_sent_rule(flow);
	struct hermon_dev *dev = flow->port->dev;

	if (hermon_has_rules(dev))
		hermon_rule_remove(dev, &flow->rule);
	else
		hermon_steering_remove(flow->port, &flow->steering);
	if (flow->rule.head.type == HERMON_RULE_COPY_RECEIVED)
		hermon_rule_remove(dev, &sent);

	kfree(flow);
	return 0;
}
