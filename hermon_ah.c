// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Addresses
 *
 * Encodes the way to a peer, for address handles and for QPs' paths alike. The
 * card has no object for a handle: each datagram carries a copy of its vector.
 */

#include <linux/bitfield.h>
#include <linux/etherdevice.h>
#include <rdma/ib_cache.h>

#include "hermon_ah.h"
#include "hermon_ether.h"
#include "hermon_mr.h"

/* The card's code for the nearest rate that it supports, going down the list */
static u8 hermon_rate_encode(const struct hermon_dev *dev, u8 rate)
{
	const u8 slowest = IB_RATE_2_5_GBPS + HERMON_ADDR_RATE_BIAS;
	u32 code = rate + HERMON_ADDR_RATE_BIAS;
	u32 usable;

	if (rate == IB_RATE_PORT_CURRENT)
		return 0;
	if (code <= slowest)
		return code;

	usable = dev->caps.static_rates & GENMASK(min(code, 15U), slowest);
	return usable ? __fls(usable) : slowest;
}

/* All but the service level, which vectors and paths keep in different places */
int hermon_route_encode(const struct hermon_dev *dev, u32 port_num,
			const struct rdma_ah_attr *attr,
			struct hermon_route *route)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);

	if (!hermon_port_exists(dev, port_num) ||
	    rdma_ah_get_sl(attr) >= HERMON_SERVICE_LEVELS)
		return -EINVAL;

	route->dlid = cpu_to_be16(rdma_ah_get_dlid(attr));
	route->grh_path_bits = rdma_ah_get_path_bits(attr) & HERMON_ADDR_PATH_BITS;
	route->rate = hermon_rate_encode(dev, rdma_ah_get_static_rate(attr));
	if (!(rdma_ah_get_ah_flags(attr) & IB_AH_GRH))
		return 0;

	if (grh->sgid_index >= dev->caps.port[port_num - 1].gids ||
	    !FIELD_FIT(HERMON_ADDR_FLOW_LABEL, grh->flow_label))
		return -EINVAL;

	route->grh_path_bits |= HERMON_ADDR_GRH;
	route->sgid_index = grh->sgid_index;
	route->hop_limit = grh->hop_limit;
	route->sl_class_flow =
		be32_encode_bits(grh->traffic_class, HERMON_ADDR_TRAFFIC_CLASS) |
		be32_encode_bits(grh->flow_label, HERMON_ADDR_FLOW_LABEL);
	memcpy(route->dgid, grh->dgid.raw, sizeof(route->dgid));
	return 0;
}

/* @dmac is NULL on InfiniBand. */
void hermon_route_decode(const struct hermon_route *route, u32 port_num, u8 sl,
			 const u8 *dmac, struct rdma_ah_attr *attr)
{
	__be32 class_flow = route->sl_class_flow;
	union ib_gid dgid;

	*attr = (struct rdma_ah_attr){ .type = RDMA_AH_ATTR_TYPE_IB };
	rdma_ah_set_port_num(attr, port_num);
	rdma_ah_set_sl(attr, sl);
	if (dmac) {
		attr->type = RDMA_AH_ATTR_TYPE_ROCE;
		memcpy(attr->roce.dmac, dmac, ETH_ALEN);
	} else {
		rdma_ah_set_dlid(attr, be16_to_cpu(route->dlid));
		rdma_ah_set_path_bits(attr, route->grh_path_bits & HERMON_ADDR_PATH_BITS);
	}
	if (route->rate > HERMON_ADDR_RATE_BIAS)
		rdma_ah_set_static_rate(attr, route->rate - HERMON_ADDR_RATE_BIAS);
	if (!(route->grh_path_bits & HERMON_ADDR_GRH))
		return;

	memcpy(dgid.raw, route->dgid, sizeof(dgid));
	rdma_ah_set_grh(attr, &dgid,
			be32_get_bits(class_flow, HERMON_ADDR_FLOW_LABEL),
			route->sgid_index, route->hop_limit,
			be32_get_bits(class_flow, HERMON_ADDR_TRAFFIC_CLASS));
}

/* As the provider builds it, which far more traffic has tried than mlx4's own */
static int hermon_ah_put_frame(struct hermon_ah *ah, const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);
	struct hermon_route *route = &ah->av.route;
	u16 vlan;
	int err;

	err = grh->sgid_attr ? rdma_read_gid_l2_fields(grh->sgid_attr, &vlan, ah->smac) : -EINVAL;
	if (err)
		return err;

	route->grh_path_bits = HERMON_ADDR_GRH | HERMON_OWN_MAC_SLOT;
	route->sl_class_flow |= be32_encode_bits(hermon_priority(attr), HERMON_ADDR_PRIORITY);
	if (is_multicast_ether_addr(attr->roce.dmac))
		route->dlid = cpu_to_be16(HERMON_AV_MULTICAST_LID);

	if (vlan < VLAN_N_VID) {
		ah->av.port_pd |= cpu_to_be32(HERMON_AV_TAGGED);
		ah->link.vlan = cpu_to_be16(vlan | hermon_priority(attr) << VLAN_PRIO_SHIFT);
	}
	memcpy(ah->link.dmac, attr->roce.dmac, ETH_ALEN);
	return 0;
}

int hermon_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
		     struct ib_udata *udata)
{
	struct hermon_dev *dev = to_hermon(ibah->device);
	u32 port_num = rdma_ah_get_port_num(init->ah_attr);
	struct hermon_av *av = &to_hermon_ah(ibah)->av;
	int err;

	err = hermon_route_encode(dev, port_num, init->ah_attr, &av->route);
	if (err)
		return err;

	av->port_pd = be32_encode_bits(port_num, HERMON_AV_PORT) |
		      be32_encode_bits(to_hermon_pd(ibah->pd)->number, HERMON_AV_PD);
	if (!hermon_port_is_ib(hermon_port(dev, port_num)))
		return hermon_ah_put_frame(to_hermon_ah(ibah), init->ah_attr);

	av->route.sl_class_flow |=
		be32_encode_bits(rdma_ah_get_sl(init->ah_attr), HERMON_ADDR_SL);
	return 0;
}

int hermon_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	const struct hermon_ah *ah = to_hermon_ah(ibah);
	u32 port_num = be32_get_bits(ah->av.port_pd, HERMON_AV_PORT);
	const struct hermon_route *route = &ah->av.route;

	if (hermon_port_is_ib(hermon_port(to_hermon(ibah->device), port_num)))
		hermon_route_decode(route, port_num,
				    be32_get_bits(route->sl_class_flow, HERMON_ADDR_SL),
				    NULL, attr);
	else
		hermon_route_decode(route, port_num,
				    be32_get_bits(route->sl_class_flow, HERMON_ADDR_PRIORITY),
				    ah->link.dmac, attr);
	return 0;
}

int hermon_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	return 0;
}
