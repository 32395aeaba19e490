/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Addresses of peers. */
#ifndef HERMON_AH_H
#define HERMON_AH_H

#include "hermon.h"
#include "hw/wqe.h"

struct hermon_ah {
	struct ib_ah ibah;
	struct hermon_av av;
	struct hermon_av_link link;
	u8 smac[ETH_ALEN];
};

static inline struct hermon_ah *to_hermon_ah(struct ib_ah *ibah)
{
	return container_of(ibah, struct hermon_ah, ibah);
}

static inline bool hermon_gid_is_v2(const struct ib_gid_attr *gid)
{
	return gid && gid->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP;
}

/* Ethernet has 8 priorities for InfiniBand's 16 service levels. */
static inline u8 hermon_priority(const struct rdma_ah_attr *attr)
{
	return rdma_ah_get_sl(attr) % 8;
}

int hermon_route_encode(const struct hermon_dev *dev, u32 port_num,
			const struct rdma_ah_attr *attr,
			struct hermon_route *route);
void hermon_route_decode(const struct hermon_route *route, u32 port_num, u8 sl,
			 const u8 *dmac, struct rdma_ah_attr *attr);

int hermon_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
		     struct ib_udata *udata);
int hermon_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr);
int hermon_destroy_ah(struct ib_ah *ibah, u32 flags);

#endif
