/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Ports, and the management of those that run InfiniBand. */
#ifndef HERMON_PORT_H
#define HERMON_PORT_H

#include <rdma/ib_mad.h>
#include <rdma/ib_smi.h>

#include "hermon_fw.h"
#include "hw/fw.h"

#define HERMON_SERVICE_LEVELS 16

/**
 * struct hermon_port - one port
 * @dev: its card
 * @number: from 1
 * @kind: what it runs
 * @active: the card's last event said that its link is
 * @ether: on Ethernet, its settings and addresses
 * @net: and its interface, while the RDMA device is registered
 * @lock: the cached or the address tables, the capability mask, @trap_agents and @counters
 * @capability_mask: as last given to the card, which forgets it in a reset
 * @cached: a bit for each block of the tables below that is up to date
 * @info: kept for its GID prefix alone
 * @guids: with the prefix, the GID table
 * @pkeys: the partition table
 * @lanes: the virtual lane of each service level
 * @trap_agents: for sending firmware's traps on QP0 and on QP1
 * @counters: by number, each traffic counter that a QP has ever had to itself
 */
struct hermon_port {
	struct hermon_dev *dev;
	u8 number;
	enum hermon_port_kind kind;
	bool active;
	struct hermon_ether *ether;
	struct hermon_net __rcu *net;
	struct mutex lock; /* see above */
	__be32 capability_mask;
	unsigned long cached;
	struct ib_port_info info;
	__be64 guids[HERMON_MAX_GIDS];
	__be16 pkeys[HERMON_MAX_PKEYS];
	u8 lanes[HERMON_SERVICE_LEVELS];
	struct ib_mad_agent *trap_agents[2];
	struct xarray counters;
};

static inline bool hermon_port_is_ib(const struct hermon_port *port)
{
	return port->kind == HERMON_KIND_INFINIBAND;
}

/* For verbs and bring-up, which no change of the pointer can overlap */
static inline struct hermon_net *hermon_port_net(const struct hermon_port *port)
{
	return rcu_dereference_raw(port->net);
}

void hermon_ports_init(struct hermon_dev *dev);
void hermon_port_set_kind(struct hermon_port *port, enum hermon_port_kind kind);
int hermon_ports_start(struct hermon_dev *dev);
void hermon_ports_stop(struct hermon_dev *dev);
int hermon_ports_restart(struct hermon_dev *dev);
int hermon_port_open(struct hermon_port *port);
void hermon_port_close(struct hermon_port *port);
void hermon_port_read_lanes(struct hermon_port *port);
void hermon_port_forget_tables(struct hermon_port *port);

int hermon_query_port(struct ib_device *ibdev, u32 port_num,
		      struct ib_port_attr *attr);
int hermon_modify_port(struct ib_device *ibdev, u32 port_num, int mask,
		       struct ib_port_modify *change);
int hermon_get_port_immutable(struct ib_device *ibdev, u32 port_num,
			      struct ib_port_immutable *immutable);
enum rdma_link_layer hermon_get_link_layer(struct ib_device *ibdev, u32 port_num);
int hermon_query_gid(struct ib_device *ibdev, u32 port_num, int index,
		     union ib_gid *gid);
int hermon_query_pkey(struct ib_device *ibdev, u32 port_num, u16 index,
		      u16 *pkey);

int hermon_sma_get(struct hermon_port *port, __be16 attribute, u32 modifier,
		   void *data, size_t bytes);
int hermon_sma_port_info(struct hermon_port *port, struct ib_port_info *info);

int hermon_mad_start(struct hermon_dev *dev);
int hermon_mad_identify(struct hermon_dev *dev);
int hermon_mad_restart(struct hermon_dev *dev);
int hermon_modify_device(struct ib_device *ibdev, int mask,
			 struct ib_device_modify *change);
int hermon_mad_open_traps(struct hermon_dev *dev);
void hermon_mad_close_traps(struct hermon_dev *dev);
int hermon_process_mad(struct ib_device *ibdev, int flags, u32 port_num,
		       const struct ib_wc *wc, const struct ib_grh *grh,
		       const struct ib_mad *in, struct ib_mad *out,
		       size_t *out_bytes, u16 *out_pkey_index);

void hermon_roce_query_port(struct hermon_port *port, struct ib_port_attr *attr);
void hermon_roce_show_protocols(const struct hermon_port *port,
				struct ib_port_immutable *immutable);
int hermon_roce_bind(struct hermon_dev *dev, bool bind);
void hermon_roce_report_links(struct hermon_dev *dev);
int hermon_roce_process_mad(struct hermon_port *port, const struct ib_wc *wc,
			    const struct ib_mad *in, struct ib_mad *out);

#endif
