// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Where datagrams go, and which frames come. An address handle never reaches the kernel. */
#include "provider.h"

#define VLAN_IDS		4096
#define SERVICE_LEVELS		16

static int put_grh(struct hermon_route *route, const struct ibv_global_route *grh)
{
	if (grh->flow_label > HERMON_ADDR_FLOW_LABEL)
		return EINVAL;

	route->grh_path_bits |= HERMON_ADDR_GRH;
	route->sgid_index = grh->sgid_index;
	route->hop_limit = grh->hop_limit;
	route->sl_class_flow |= htobe32(FIELD_PREP(HERMON_ADDR_TRAFFIC_CLASS, grh->traffic_class) |
					grh->flow_label);
	memcpy(route->dgid, grh->dgid.raw, sizeof(route->dgid));
	return 0;
}

static int put_infiniband(struct hermon_route *route, const struct ibv_ah_attr *attr)
{
	route->dlid = htobe16(attr->dlid);
	route->grh_path_bits = attr->src_path_bits & HERMON_ADDR_PATH_BITS;
	route->sl_class_flow = htobe32(FIELD_PREP(HERMON_ADDR_SL, attr->sl));
	return attr->is_global ? put_grh(route, &attr->grh) : 0;
}

static int put_roce(struct ibv_context *context, struct hermon_datagram_seg *seg,
		    struct ibv_ah_attr *attr)
{
	uint16_t vlan;

	if (!attr->is_global)
		return EINVAL;

	/* Its result is no errno, and it does not always set one. */
	errno = EHOSTUNREACH;
	if (ibv_resolve_eth_l2_from_gid(context, attr, seg->link.dmac, &vlan))
		return errno ?: EHOSTUNREACH;

	if (vlan < VLAN_IDS) {
		seg->av.port_pd |= htobe32(HERMON_AV_TAGGED);
		seg->link.vlan = htobe16(FIELD_PREP(HERMON_VLAN_PRIORITY, attr->sl) | vlan);
	}
	seg->av.route.sl_class_flow = htobe32(FIELD_PREP(HERMON_ADDR_PRIORITY, attr->sl));
	return put_grh(&seg->av.route, &attr->grh);
}

struct ibv_ah *hermon_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct hermon_ah *ah;
	bool ethernet;
	int err;

	err = attr->sl >= SERVICE_LEVELS ?
		      EINVAL :
		      hermon_is_ethernet(to_context(pd->context), attr->port_num, &ethernet);
	if (err)
		return hermon_fail(NULL, err);
	ah = calloc(1, sizeof(*ah));
	if (!ah)
		return NULL;

	ah->seg.av.port_pd =
		htobe32(FIELD_PREP(HERMON_AV_PORT, attr->port_num) | to_pd(pd)->number);
	if (attr->static_rate != IBV_RATE_MAX)
		ah->seg.av.route.rate = attr->static_rate + HERMON_ADDR_RATE_BIAS;
	err = ethernet ? put_roce(pd->context, &ah->seg, attr) :
			 put_infiniband(&ah->seg.av.route, attr);
	return err ? hermon_fail(ah, err) : &ah->ibv;
}

int hermon_destroy_ah(struct ibv_ah *ah)
{
	free(container_of(ah, struct hermon_ah, ibv));
	return 0;
}

struct ibv_flow *hermon_create_flow(struct ibv_qp *qp, struct ibv_flow_attr *attr)
{
	struct ibv_flow *flow = calloc(1, sizeof(*flow));
	int err = flow ? ibv_cmd_create_flow(qp, flow, attr, NULL, 0) : ENOMEM;

	return err ? hermon_fail(flow, err) : flow;
}

int hermon_destroy_flow(struct ibv_flow *flow)
{
	return hermon_free_unless(ibv_cmd_destroy_flow(flow), flow);
}
