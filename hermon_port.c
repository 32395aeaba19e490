// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Ports
 *
 * Opens ports and reports on them, and leaves Ethernet's part to other files.
 * The RDMA core asks for GIDs and P_Keys one by one, while a command fetches a
 * block, so blocks are cached until a change is announced. A port's state is
 * never cached: it can change in silence.
 */

#include <linux/bitfield.h>

#include "hermon_ether.h"

#define HERMON_MAX_LANES	8

/* Bits of hermon_port.cached */
#define HERMON_GUIDS_PER_BLOCK	(IB_SMP_DATA_SIZE / sizeof(__be64))
#define HERMON_PKEYS_PER_BLOCK	(IB_SMP_DATA_SIZE / sizeof(__be16))
#define HERMON_CACHED_PREFIX	0
#define HERMON_CACHED_GUIDS	1
#define HERMON_CACHED_PKEYS \
	(HERMON_CACHED_GUIDS + HERMON_MAX_GIDS / HERMON_GUIDS_PER_BLOCK)

/* PortInfo's LinkSpeedExtActive, which struct ib_port_info stops short of */
#define HERMON_EXT_SPEED_BYTE	62
#define   HERMON_EXT_SPEED_FDR	1

void hermon_ports_init(struct hermon_dev *dev)
{
	for (int i = 0; i < HERMON_MAX_PORTS; i++) {
		dev->ports[i].dev = dev;
		dev->ports[i].number = i + 1;
		mutex_init(&dev->ports[i].lock);
		xa_init(&dev->ports[i].counters);
	}
}

void hermon_port_set_kind(struct hermon_port *port, enum hermon_port_kind kind)
{
	struct hermon_port_caps *caps = &port->dev->caps.port[port->number - 1];

	port->kind = kind;
	if (hermon_port_is_ib(port))
		return;

	caps->pkeys = 1;
	if (!hermon_port_has_roce(port))
		caps->gids = 1;
}

static int hermon_port_set(struct hermon_port *port, u32 changes,
			   __be32 capability_mask)
{
	struct hermon_port_config config = {
		.changes = cpu_to_be32(changes),
		.capability_mask = capability_mask,
	};
	int err;

	err = hermon_run(port->dev, HERMON_OP_SET_PORT,
			 .in_modifier = port->number, .in = HERMON_BOX(config),
			 .expected = HERMON_STATUS_BAD_SIZE);
	if (!err)
		WRITE_ONCE(port->capability_mask, capability_mask);
	return err;
}

/* The largest MTU, with as many lanes as the card has buffers for at that. */
static int hermon_port_configure(struct hermon_port *port, __be32 capability_mask)
{
	const u32 changes = HERMON_PORT_SET_MTU | HERMON_PORT_SET_LANES |
			    FIELD_PREP(HERMON_PORT_MTU, IB_MTU_4096);
	int err;

	for (u32 lanes = HERMON_MAX_LANES; lanes; lanes /= 2) {
		err = hermon_port_set(port,
				      changes | FIELD_PREP(HERMON_PORT_LANES, lanes),
				      capability_mask);
		if (err != -ENOSPC && err != -ENOMEM)
			return err;
	}
	hermon_err(port->dev, "SET_PORT: port %u has no room for a single lane\n",
		   port->number);
	return err;
}

static int hermon_port_start_ib(struct hermon_port *port)
{
	struct ib_port_info info;
	int err;

	err = hermon_sma_port_info(port, &info) ?: hermon_port_configure(port, info.cap_mask);
	if (!err)
		hermon_port_read_lanes(port);
	return err;
}

void hermon_ports_stop(struct hermon_dev *dev)
{
	for (int i = 0; i < dev->caps.ports; i++)
		hermon_ether_stop(&dev->ports[i]);
}

int hermon_ports_start(struct hermon_dev *dev)
{
	int err = 0;

	for (int i = 0; i < dev->caps.ports && !err; i++) {
		struct hermon_port *port = &dev->ports[i];

		if (hermon_port_is_ib(port))
			err = hermon_port_start_ib(port);
		else if (port->kind == HERMON_KIND_ETHERNET)
			err = hermon_ether_start(port);
		else
			hermon_err(dev, "port %u cannot be used, and stays down\n", port->number);
	}
	if (err)
		hermon_ports_stop(dev);
	return err;
}

/* The links start as their QP0s are restored, or their interfaces. */
int hermon_ports_restart(struct hermon_dev *dev)
{
	int err = 0;

	for (int i = 0; i < dev->caps.ports && !err; i++) {
		struct hermon_port *port = &dev->ports[i];

		WRITE_ONCE(port->active, false);
		if (hermon_port_is_ib(port))
			err = hermon_port_configure(port, port->capability_mask);
		else if (port->ether)
			err = hermon_ether_restart(port);
	}
	return err;
}

/* Starts the link. */
int hermon_port_open(struct hermon_port *port)
{
	int err;

	err = hermon_run(port->dev, HERMON_OP_INIT_PORT,
			 .in_modifier = port->number);
	if (!err)
		hermon_caps_query_clock(port->dev);
	return err;
}

void hermon_port_close(struct hermon_port *port)
{
	hermon_run(port->dev, HERMON_OP_CLOSE_PORT, .in_modifier = port->number);
}

/* For QP1's packet headers. Until this succeeds, all go on lane 0. */
void hermon_port_read_lanes(struct hermon_port *port)
{
	u8 table[HERMON_SERVICE_LEVELS / 2];

	guard(mutex)(&port->lock);
	if (!hermon_port_is_ib(port) ||
	    hermon_sma_get(port, IB_SMP_ATTR_SL_TO_VL_TABLE, 0, table, sizeof(table)))
		return;

	for (int sl = 0; sl < HERMON_SERVICE_LEVELS; sl++)
		WRITE_ONCE(port->lanes[sl],
			   sl % 2 ? table[sl / 2] & 0xf : table[sl / 2] >> 4);
}

/* Safe in any context */
void hermon_port_forget_tables(struct hermon_port *port)
{
	xchg(&port->cached, 0);
}

/* The bit is set first, so that a change during the fetch is not missed. */
static int hermon_port_cache(struct hermon_port *port, unsigned int bit,
			     __be16 attribute, u32 modifier, void *data,
			     size_t bytes)
{
	int err;

	lockdep_assert_held(&port->lock);
	if (test_and_set_bit(bit, &port->cached))
		return 0;

	err = hermon_sma_get(port, attribute, modifier, data, bytes);
	if (err)
		clear_bit(bit, &port->cached);
	return err;
}

int hermon_query_gid(struct ib_device *ibdev, u32 port_num, int index,
		     union ib_gid *gid)
{
	struct hermon_dev *dev = to_hermon(ibdev);
	struct hermon_port *port = hermon_port(dev, port_num);
	u32 block = index / HERMON_GUIDS_PER_BLOCK;
	int err;

	if ((u32)index >= dev->caps.port[port_num - 1].gids)
		return -EINVAL;
	if (!hermon_port_is_ib(port)) {
		*gid = (union ib_gid){};
		return 0;
	}

	guard(mutex)(&port->lock);
	err = hermon_port_cache(port, HERMON_CACHED_PREFIX, IB_SMP_ATTR_PORT_INFO,
				port_num, &port->info, sizeof(port->info)) ?:
	      hermon_port_cache(port, HERMON_CACHED_GUIDS + block,
				IB_SMP_ATTR_GUID_INFO, block,
				&port->guids[block * HERMON_GUIDS_PER_BLOCK],
				IB_SMP_DATA_SIZE);
	if (err)
		return err;

	gid->global.subnet_prefix = port->info.gid_prefix;
	gid->global.interface_id = port->guids[index];
	return 0;
}

int hermon_query_pkey(struct ib_device *ibdev, u32 port_num, u16 index,
		      u16 *pkey)
{
	struct hermon_dev *dev = to_hermon(ibdev);
	struct hermon_port *port = hermon_port(dev, port_num);
	u32 block = index / HERMON_PKEYS_PER_BLOCK;
	int err;

	if (index >= dev->caps.port[port_num - 1].pkeys)
		return -EINVAL;
	if (!hermon_port_is_ib(port)) {
		*pkey = IB_DEFAULT_PKEY_FULL;
		return 0;
	}

	guard(mutex)(&port->lock);
	err = hermon_port_cache(port, HERMON_CACHED_PKEYS + block,
				IB_SMP_ATTR_PKEY_TABLE, block,
				&port->pkeys[block * HERMON_PKEYS_PER_BLOCK],
				IB_SMP_DATA_SIZE);
	if (!err)
		*pkey = be16_to_cpu(port->pkeys[index]);
	return err;
}

static void hermon_port_decode(const struct ib_port_info *info,
			       struct ib_port_attr *attr)
{
	attr->state = info->linkspeed_portstate & 0xf;
	attr->phys_state = info->portphysstate_linkdown >> 4;
	attr->active_width = info->link_width_active & 0xf;
	attr->active_speed = info->linkspeedactive_enabled >> 4;
	attr->active_mtu = info->neighbormtu_mastersmsl >> 4;
	attr->max_mtu = info->inittypereply_mtucap & 0xf;
	attr->max_vl_num = info->vlcap_inittype >> 4;
	attr->port_cap_flags = be32_to_cpu(info->cap_mask);

	attr->lid = be16_to_cpu(info->lid);
	attr->lmc = info->mkeyprot_resv_lmc & 0x7;
	attr->sm_lid = be16_to_cpu(info->sm_lid);
	attr->sm_sl = info->neighbormtu_mastersmsl & 0xf;
	attr->subnet_timeout = info->clientrereg_resv_subnetto & 0x1f;
	attr->init_type_reply = info->inittypereply_mtucap >> 4;

	attr->bad_pkey_cntr = be16_to_cpu(info->pkey_violations);
	attr->qkey_viol_cntr = be16_to_cpu(info->qkey_violations);
}

/* PortInfo's plain speed field stops at QDR, and is junk with the link down. */
static int hermon_port_refine_speed(struct hermon_port *port, u8 extended,
				    struct ib_port_attr *attr)
{
	u8 vendor[HERMON_EXTENDED_SPEED_BYTE + 1];
	int err;

	if (attr->state == IB_PORT_DOWN)
		attr->active_speed = IB_SPEED_SDR;
	else if ((attr->port_cap_flags & IB_PORT_EXTENDED_SPEEDS_SUP) &&
		 extended == HERMON_EXT_SPEED_FDR)
		attr->active_speed = IB_SPEED_FDR;

	if (attr->active_speed != IB_SPEED_QDR)
		return 0;

	/* Firmware from before FDR10 does not know the attribute. */
	err = hermon_sma_get(port, cpu_to_be16(HERMON_ATTR_EXTENDED_PORT_INFO),
			     port->number, vendor, sizeof(vendor));
	if (err)
		return err == -EPROTO ? 0 : err;

	if (vendor[HERMON_EXTENDED_SPEED_BYTE] & HERMON_EXTENDED_SPEED_FDR10)
		attr->active_speed = IB_SPEED_FDR10;
	return 0;
}

/* So that the core's cache, and tools, see that the port is down */
static void hermon_port_describe_off(const struct hermon_port *port,
				     struct ib_port_info *info)
{
	info->linkspeed_portstate = IB_PORT_DOWN;
	info->portphysstate_linkdown = IB_PORT_PHYS_STATE_DISABLED << 4;
	info->link_width_active = IB_WIDTH_4X;
	info->neighbormtu_mastersmsl = IB_MTU_256 << 4;
	info->inittypereply_mtucap = IB_MTU_4096;
	info->cap_mask = READ_ONCE(port->capability_mask);
}

static int hermon_port_query_ib(struct hermon_port *port, struct ib_port_attr *attr)
{
	struct hermon_dev *dev = port->dev;
	union {
		struct ib_port_info info;
		u8 bytes[IB_SMP_DATA_SIZE];
	} data = {};
	int err;

	/* The core asks before it passes on the port's error, which cannot wait. */
	err = READ_ONCE(dev->health.failed) ? -EIO :
	      hermon_sma_get(port, IB_SMP_ATTR_PORT_INFO, port->number, &data, sizeof(data));
	if (err && !READ_ONCE(dev->health.failed))
		return err;
	if (err)
		hermon_port_describe_off(port, &data.info);

	hermon_port_decode(&data.info, attr);
	return hermon_port_refine_speed(port,
					data.bytes[HERMON_EXT_SPEED_BYTE] >> 4,
					attr);
}

int hermon_query_port(struct ib_device *ibdev, u32 port_num,
		      struct ib_port_attr *attr)
{
	struct hermon_port *port = hermon_port(to_hermon(ibdev), port_num);

	attr->gid_tbl_len = hermon_port_caps(port)->gids;
	attr->pkey_tbl_len = hermon_port_caps(port)->pkeys;
	attr->max_msg_sz = BIT(port->dev->caps.message_log2);
	if (hermon_port_is_ib(port))
		return hermon_port_query_ib(port, attr);

	hermon_roce_query_port(port, attr);
	return 0;
}

enum rdma_link_layer hermon_get_link_layer(struct ib_device *ibdev, u32 port_num)
{
	struct hermon_dev *dev = to_hermon(ibdev);

	if (!hermon_port_exists(dev, port_num))
		return IB_LINK_LAYER_UNSPECIFIED;
	return hermon_port_is_ib(hermon_port(dev, port_num)) ? IB_LINK_LAYER_INFINIBAND :
							       IB_LINK_LAYER_ETHERNET;
}

int hermon_modify_port(struct ib_device *ibdev, u32 port_num, int mask,
		       struct ib_port_modify *change)
{
	struct hermon_port *port = hermon_port(to_hermon(ibdev), port_num);
	struct ib_port_info info;
	int err;

	/* Only a subnet manager would read the mask. */
	if (!hermon_port_is_ib(port))
		return 0;

	guard(mutex)(&port->lock);
	if (hermon_sma_port_info(port, &info))
		info.cap_mask = port->capability_mask;
	info.cap_mask |= cpu_to_be32(change->set_port_cap_mask);
	info.cap_mask &= ~cpu_to_be32(change->clr_port_cap_mask);

	guard(hermon_gate)(port->dev);
	err = hermon_port_set(port,
			      mask & IB_PORT_RESET_QKEY_CNTR ?
				      HERMON_PORT_RESET_QKEY_COUNTER : 0,
			      info.cap_mask);
	if (!err || !hermon_is_halted(port->dev))
		return err;

	/* A subnet manager that has left must not be announced after a restart. */
	WRITE_ONCE(port->capability_mask, info.cap_mask);
	return 0;
}

int hermon_get_port_immutable(struct ib_device *ibdev, u32 port_num,
			      struct ib_port_immutable *immutable)
{
	const struct hermon_port *port = hermon_port(to_hermon(ibdev), port_num);

	immutable->gid_tbl_len = hermon_port_caps(port)->gids;
	immutable->pkey_tbl_len = hermon_port_caps(port)->pkeys;
	if (hermon_port_is_ib(port)) {
		immutable->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
		immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	} else {
		hermon_roce_show_protocols(port, immutable);
	}
	return 0;
}
