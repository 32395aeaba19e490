// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Ethernet ports for RDMA
 *
 * What the RDMA core sees of a port that is not InfiniBand. Its state is its
 * interface's, and the driver stands in for the performance agent that it lacks.
 * A port without RoCE serves raw packet QPs alone, and an unusable one is down.
 */

#include <rdma/ib_addr.h>
#include <rdma/ib_pma.h>

#include "hermon_counter.h"
#include "hermon_net.h"

/* The nearest that InfiniBand's terms come */
static void hermon_roce_show_speed(u32 mbps, struct ib_port_attr *attr)
{
	attr->active_width = mbps >= SPEED_20000 ? IB_WIDTH_4X : IB_WIDTH_1X;
	if (mbps == SPEED_56000)
		attr->active_speed = IB_SPEED_FDR;
	else if (mbps == SPEED_20000)
		attr->active_speed = IB_SPEED_DDR;
	else if (mbps && mbps < SPEED_10000)
		attr->active_speed = IB_SPEED_SDR;
	else
		attr->active_speed = IB_SPEED_QDR;
}

void hermon_roce_query_port(struct hermon_port *port, struct ib_port_attr *attr)
{
	const struct hermon_net *net = hermon_port_net(port);
	bool up = net && netif_carrier_ok(net->netdev);

	attr->state = up ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = up ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_DISABLED;
	hermon_roce_show_speed(up ? READ_ONCE(net->link.mbps) : 0, attr);

	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = (net ? iboe_get_mtu(READ_ONCE(net->netdev->mtu)) : 0) ?: IB_MTU_256;
	attr->max_vl_num = 2;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->ip_gids = true;
}

void hermon_roce_show_protocols(const struct hermon_port *port,
				struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_RAW_PACKET;
	if (!hermon_port_has_roce(port))
		return;

	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	immutable->core_cap_flags |= RDMA_CORE_PORT_IBA_ROCE;
	if (hermon_has_roce_v2(port->dev))
		immutable->core_cap_flags |= RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
}

/* The core follows the interfaces' addresses, and holds them until this is undone. */
int hermon_roce_bind(struct hermon_dev *dev, bool bind)
{
	int err = 0;

	for (int i = 0; i < dev->caps.ports && !err; i++) {
		const struct hermon_net *net = hermon_port_net(&dev->ports[i]);

		if (net)
			err = ib_device_set_netdev(&dev->ibdev, bind ? net->netdev : NULL, i + 1);
	}
	return err;
}

/* A link may have come up after the core first asked, but before it took events. */
void hermon_roce_report_links(struct hermon_dev *dev)
{
	for (int i = 0; i < dev->caps.ports; i++) {
		const struct hermon_net *net = hermon_port_net(&dev->ports[i]);

		if (net && netif_carrier_ok(net->netdev))
			hermon_event_report(dev, IB_EVENT_PORT_ACTIVE, i + 1);
	}
}

static __be32 hermon_saturate(u64 count)
{
	return cpu_to_be32(min_t(u64, count, U32_MAX));
}

/* Data is counted in words. */
static void hermon_roce_put_traffic(const u64 *traffic, struct ib_pma_mad *reply, __be16 attribute)
{
	u64 received_words = traffic[HERMON_RECEIVED_BYTES] / sizeof(u32);
	u64 sent_words = traffic[HERMON_SENT_BYTES] / sizeof(u32);

	if (attribute == IB_PMA_PORT_COUNTERS_EXT)
		*(struct ib_pma_portcounters_ext *)reply->data = (struct ib_pma_portcounters_ext){
			.port_rcv_data = cpu_to_be64(received_words),
			.port_rcv_packets = cpu_to_be64(traffic[HERMON_RECEIVED_PACKETS]),
			.port_xmit_data = cpu_to_be64(sent_words),
			.port_xmit_packets = cpu_to_be64(traffic[HERMON_SENT_PACKETS]),
		};
	else
		*(struct ib_pma_portcounters *)reply->data = (struct ib_pma_portcounters){
			.port_rcv_data = hermon_saturate(received_words),
			.port_rcv_packets = hermon_saturate(traffic[HERMON_RECEIVED_PACKETS]),
			.port_xmit_data = hermon_saturate(sent_words),
			.port_xmit_packets = hermon_saturate(traffic[HERMON_SENT_PACKETS]),
		};
}

/* For the port's counters in sysfs. MADs from the wire are left to their agents. */
int hermon_roce_process_mad(struct hermon_port *port, const struct ib_wc *wc,
			    const struct ib_mad *in, struct ib_mad *out)
{
	struct ib_pma_mad *reply = (struct ib_pma_mad *)out;
	__be16 attribute = in->mad_hdr.attr_id;
	u64 traffic[HERMON_TRAFFIC_COUNTS] = {};

	if (wc || in->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT)
		return IB_MAD_RESULT_SUCCESS;

	if (attribute == IB_PMA_CLASS_PORT_INFO) {
		*(struct ib_class_port_info *)reply->data = (struct ib_class_port_info){
			.capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH_NOIETF,
		};
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
	}

	if (attribute != IB_PMA_PORT_COUNTERS && attribute != IB_PMA_PORT_COUNTERS_EXT)
		return IB_MAD_RESULT_FAILURE;

	/* A card that cannot count gives zeros, so that a reader of all counters goes on. */
	if ((port->dev->caps.flags & HERMON_CAP_COUNTERS) && hermon_traffic_of_port(port, traffic))
		return IB_MAD_RESULT_FAILURE;

	hermon_roce_put_traffic(traffic, reply, attribute);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}
