// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Management datagrams
 *
 * The port's agents are in firmware, but their packets arrive on QP0 and QP1
 * like any other. So the driver relays: requests to firmware, and firmware's
 * traps to the subnet manager. It also watches Sets go by, since older firmware
 * has no event for what they change.
 */

#include <linux/bitfield.h>

#include "hermon.h"

#define HERMON_CLIENT_REREGISTER BIT(7)

struct hermon_mad_request {
	union {
		struct ib_mad mad;
		struct ib_smp smp;
	};
	struct hermon_mad_origin origin;
};

/**
 * hermon_sma_get() - read an attribute from the port's own agent
 * @port: the port
 * @attribute: an IB_SMP_ATTR_ value
 * @modifier: its modifier
 * @data: set to the attribute's first bytes
 * @bytes: how many
 *
 * Return: 0; -EPROTO if the agent refuses; or the command's errno.
 */
int hermon_sma_get(struct hermon_port *port, __be16 attribute, u32 modifier,
		   void *data, size_t bytes)
{
	struct ib_smp smp = {};
	int err;

	ib_init_query_mad(&smp);
	smp.attr_id = attribute;
	smp.attr_mod = cpu_to_be32(modifier);

	guard(hermon_gate)(port->dev);
	err = hermon_run(port->dev, HERMON_OP_MAD_IFC, .in_modifier = port->number,
			 .op_modifier = HERMON_MAD_IFC_NO_MKEY |
					HERMON_MAD_IFC_NO_BKEY,
			 .in = HERMON_BOX(smp), .out = HERMON_BOX(smp));
	if (err)
		return err;
	if (smp.status)
		return -EPROTO;

	memcpy(data, smp.data, bytes);
	return 0;
}

int hermon_sma_port_info(struct hermon_port *port, struct ib_port_info *info)
{
	return hermon_sma_get(port, IB_SMP_ATTR_PORT_INFO, port->number, info,
			      sizeof(*info));
}

/* Lets firmware keep to itself the SMPs that a secure host may not see. */
static int hermon_mad_configure_demux(struct hermon_dev *dev)
{
	void *restrictions __free(kfree) = kmalloc(HERMON_MAILBOX_BYTES, GFP_KERNEL);

	if (!restrictions)
		return -ENOMEM;

	return hermon_run(dev, HERMON_OP_MAD_DEMUX,
			  .op_modifier = HERMON_MAD_DEMUX_RESTRICTIONS,
			  .in_modifier = IB_MGMT_CLASS_SUBN_LID_ROUTED,
			  .out = { restrictions, HERMON_MAILBOX_BYTES }) ?:
	       hermon_run(dev, HERMON_OP_MAD_DEMUX,
			  .op_modifier = HERMON_MAD_DEMUX_CONFIGURE,
			  .in_modifier = IB_MGMT_CLASS_SUBN_LID_ROUTED,
			  .in = { restrictions, HERMON_MAILBOX_BYTES });
}

int hermon_mad_start(struct hermon_dev *dev)
{
	return dev->caps.mad_demux ? hermon_mad_configure_demux(dev) : 0;
}

/* The agent answers these on a port of any kind. */
int hermon_mad_identify(struct hermon_dev *dev)
{
	struct hermon_port *port = &dev->ports[dev->ports[0].kind == HERMON_KIND_NONE];

	return hermon_sma_get(port, IB_SMP_ATTR_NODE_INFO, 0, &dev->node, sizeof(dev->node)) ?:
	       hermon_sma_get(port, IB_SMP_ATTR_NODE_DESC, 0, dev->ibdev.node_desc,
			      sizeof(dev->ibdev.node_desc));
}

/* Only so that firmware can tell the subnet manager. Not all can. */
static void hermon_mad_set_description(struct hermon_dev *dev)
{
	char description[IB_DEVICE_NODE_DESC_MAX];

	scoped_guard(spinlock, &dev->node_desc_lock)
		memcpy(description, dev->ibdev.node_desc, sizeof(description));

	hermon_run(dev, HERMON_OP_SET_NODE, .in_modifier = HERMON_SET_NODE_DESCRIPTION,
		   .in = HERMON_BOX(description), .expected = HERMON_STATUS_BAD_OPCODE);
}

int hermon_modify_device(struct ib_device *ibdev, int mask,
			 struct ib_device_modify *change)
{
	struct hermon_dev *dev = to_hermon(ibdev);

	if (mask & ~IB_DEVICE_MODIFY_NODE_DESC)
		return -EOPNOTSUPP;
	if (!mask)
		return 0;

	guard(hermon_gate)(dev);
	scoped_guard(spinlock, &dev->node_desc_lock) {
		memcpy(ibdev->node_desc, change->node_desc, sizeof(ibdev->node_desc));
		dev->node_desc_changed = true;
	}
	hermon_mad_set_description(dev);
	return 0;
}

int hermon_mad_restart(struct hermon_dev *dev)
{
	int err = hermon_mad_start(dev);

	if (!err && dev->node_desc_changed)
		hermon_mad_set_description(dev);
	return err;
}

static void hermon_trap_sent(struct ib_mad_agent *agent,
			     struct ib_mad_send_wc *wc)
{
	rdma_destroy_ah(wc->send_buf->ah, 0);
	ib_free_send_mad(wc->send_buf);
}

static struct ib_ah *hermon_trap_address(struct hermon_port *port,
					 struct ib_pd *pd)
{
	struct rdma_ah_attr to_sm = { .type = RDMA_AH_ATTR_TYPE_IB };
	struct ib_port_info info;
	int err;

	err = hermon_sma_port_info(port, &info);
	if (err)
		return ERR_PTR(err);
	if (!info.sm_lid)
		return ERR_PTR(-ENETUNREACH);

	rdma_ah_set_port_num(&to_sm, port->number);
	rdma_ah_set_dlid(&to_sm, be16_to_cpu(info.sm_lid));
	rdma_ah_set_sl(&to_sm, info.neighbormtu_mastersmsl & 0xf);
	return rdma_create_ah(pd, &to_sm, RDMA_CREATE_AH_SLEEPABLE);
}

/* A trap is a datagram: if this one is lost, firmware may send it again. */
static void hermon_trap_forward(struct hermon_port *port,
				const struct ib_mad *trap)
{
	u32 qpn = trap->mad_hdr.mgmt_class != IB_MGMT_CLASS_SUBN_LID_ROUTED;
	struct ib_mad_send_buf *send;
	struct ib_mad_agent *agent;

	guard(mutex)(&port->lock);
	agent = port->trap_agents[qpn];
	if (!agent ||
	    trap->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		return;

	send = ib_create_send_mad(agent, qpn, 0, false, IB_MGMT_MAD_HDR,
				  IB_MGMT_MAD_DATA, GFP_KERNEL,
				  IB_MGMT_BASE_VERSION);
	if (IS_ERR(send))
		return;

	memcpy(send->mad, trap, sizeof(*trap));
	send->ah = hermon_trap_address(port, agent->qp->pd);
	if (IS_ERR(send->ah))
		ib_free_send_mad(send);
	else if (ib_post_send_mad(send, NULL))
		hermon_trap_sent(agent, &(struct ib_mad_send_wc){ send });
}

static struct ib_mad_agent *hermon_trap_swap_agent(struct hermon_port *port,
						   u32 qpn,
						   struct ib_mad_agent *agent)
{
	guard(mutex)(&port->lock);
	swap(agent, port->trap_agents[qpn]);
	return agent;
}

void hermon_mad_close_traps(struct hermon_dev *dev)
{
	for (int i = 0; i < dev->caps.ports; i++) {
		for (u32 qpn = 0; qpn < 2; qpn++) {
			struct ib_mad_agent *agent;

			agent = hermon_trap_swap_agent(&dev->ports[i], qpn, NULL);
			if (agent)
				ib_unregister_mad_agent(agent);
		}
	}
}

/* This fails too if the core could not set up QP0 and QP1, as it should. */
int hermon_mad_open_traps(struct hermon_dev *dev)
{
	for (int i = 0; i < dev->caps.ports; i++) {
		for (u32 qpn = 0; qpn < 2 && hermon_port_is_ib(&dev->ports[i]); qpn++) {
			struct ib_mad_agent *agent;

			agent = ib_register_mad_agent(&dev->ibdev, i + 1,
						      qpn ? IB_QPT_GSI : IB_QPT_SMI,
						      NULL, 0, hermon_trap_sent,
						      NULL, NULL, 0);
			if (IS_ERR(agent)) {
				hermon_mad_close_traps(dev);
				return PTR_ERR(agent);
			}
			hermon_trap_swap_agent(&dev->ports[i], qpn, agent);
		}
	}
	return 0;
}

static bool hermon_mad_is_smp(const struct ib_mad_hdr *header)
{
	return header->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	       header->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

static bool hermon_mad_is_for_firmware(const struct ib_mad_hdr *header)
{
	bool request = header->method == IB_MGMT_METHOD_GET ||
		       header->method == IB_MGMT_METHOD_SET;

	/* SMInfo is a subnet manager's to answer. */
	if (hermon_mad_is_smp(header))
		return header->attr_id != IB_SMP_ATTR_SM_INFO &&
		       (request || header->method == IB_MGMT_METHOD_TRAP_REPRESS);

	return request && (header->mgmt_class == IB_MGMT_CLASS_PERF_MGMT ||
			   header->mgmt_class == IB_MGMT_CLASS_CONG_MGMT ||
			   header->mgmt_class == HERMON_MAD_CLASS_VENDOR_1 ||
			   header->mgmt_class == HERMON_MAD_CLASS_VENDOR_2);
}

static void hermon_mad_put_origin(struct hermon_mad_origin *origin,
				  const struct ib_wc *wc,
				  const struct ib_grh *grh)
{
	origin->local_qpn = cpu_to_be32(wc->qp->qp_num);
	origin->remote_qpn = cpu_to_be32(wc->src_qp);
	origin->sl = u8_encode_bits(wc->sl, HERMON_HIGH_NIBBLE);
	origin->pkey_index = cpu_to_be16(wc->pkey_index);
	origin->grh_path_bits = wc->dlid_path_bits;
	if (grh && (wc->wc_flags & IB_WC_GRH)) {
		origin->grh_path_bits |= HERMON_ADDR_GRH;
		memcpy(origin->grh, grh, sizeof(origin->grh));
	}
}

/* Firmware can check keys only if it knows whom to blame in its trap. */
static int hermon_mad_relay(struct hermon_port *port, int flags,
			    const struct ib_wc *wc, const struct ib_grh *grh,
			    const struct ib_mad *in, struct ib_mad *out)
{
	struct hermon_mad_request request = { .mad = *in };
	struct hermon_cmd cmd = {
		.opcode = HERMON_OP_MAD_IFC,
		.expected = HERMON_STATUS_MAD_DROPPED,
		.in_modifier = port->number,
		.in = HERMON_BOX(request),
		.out = HERMON_BOX(*out),
	};

	if (!wc || (flags & IB_MAD_IGNORE_MKEY))
		cmd.op_modifier |= HERMON_MAD_IFC_NO_MKEY;
	if (!wc || (flags & IB_MAD_IGNORE_BKEY))
		cmd.op_modifier |= HERMON_MAD_IFC_NO_BKEY;
	if (wc) {
		cmd.op_modifier |= HERMON_MAD_IFC_RECEIVED;
		cmd.in_modifier |= FIELD_PREP(HERMON_MAD_IFC_SLID, wc->slid);
		hermon_mad_put_origin(&request.origin, wc, grh);
	}

	guard(hermon_gate)(port->dev);
	return hermon_cmd_run(port->dev, &cmd);
}

static void hermon_mad_report_port_info(struct hermon_port *port,
					const struct ib_port_info *old,
					const struct ib_port_info *new)
{
	struct hermon_dev *dev = port->dev;

	if (new->lid != old->lid)
		hermon_event_report(dev, IB_EVENT_LID_CHANGE, port->number);
	if (new->gid_prefix != old->gid_prefix)
		hermon_event_report(dev, IB_EVENT_GID_CHANGE, port->number);
	if (new->clientrereg_resv_subnetto & HERMON_CLIENT_REREGISTER)
		hermon_event_report(dev, IB_EVENT_CLIENT_REREGISTER, port->number);
}

static int hermon_mad_relay_smp_set(struct hermon_port *port, int flags,
				    const struct ib_wc *wc,
				    const struct ib_grh *grh,
				    const struct ib_mad *in, struct ib_mad *out)
{
	bool announced = port->dev->caps.flags & HERMON_CAP_MANAGEMENT_EVENTS;
	const struct ib_smp *set = (const struct ib_smp *)in;
	struct ib_port_info old = {};
	int err = 0;

	if (!announced && set->attr_id == IB_SMP_ATTR_PORT_INFO)
		err = hermon_sma_port_info(port, &old);
	err = err ?: hermon_mad_relay(port, flags, wc, grh, in, out);
	if (err || (out->mad_hdr.status & ~IB_SMP_DIRECTION))
		return err;

	hermon_port_forget_tables(port);
	if (set->attr_id == IB_SMP_ATTR_SL_TO_VL_TABLE)
		hermon_port_read_lanes(port);
	if (announced)
		return 0;

	if (set->attr_id == IB_SMP_ATTR_PORT_INFO)
		hermon_mad_report_port_info(port, &old, (const void *)set->data);
	else if (set->attr_id == IB_SMP_ATTR_GUID_INFO)
		hermon_event_report(port->dev, IB_EVENT_GID_CHANGE, port->number);
	else if (set->attr_id == IB_SMP_ATTR_PKEY_TABLE)
		hermon_event_report(port->dev, IB_EVENT_PKEY_CHANGE, port->number);
	return 0;
}

static void hermon_mad_finish_smp_reply(struct hermon_dev *dev,
					struct ib_smp *reply)
{
	/* Not all firmware takes SET_NODE, so the driver's copy is the truth. */
	if (!reply->status && reply->attr_id == IB_SMP_ATTR_NODE_DESC) {
		spin_lock(&dev->node_desc_lock);
		memcpy(reply->data, dev->ibdev.node_desc, IB_DEVICE_NODE_DESC_MAX);
		spin_unlock(&dev->node_desc_lock);
	}

	if (reply->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		reply->status |= IB_SMP_DIRECTION;
}

int hermon_process_mad(struct ib_device *ibdev, int flags, u32 port_num,
		       const struct ib_wc *wc, const struct ib_grh *grh,
		       const struct ib_mad *in, struct ib_mad *out,
		       size_t *out_bytes, u16 *out_pkey_index)
{
	struct hermon_port *port = hermon_port(to_hermon(ibdev), port_num);
	const struct ib_mad_hdr *header = &in->mad_hdr;
	int err;

	if (!hermon_port_is_ib(port))
		return hermon_roce_process_mad(port, wc, in, out);

	/* Firmware's own traps come from LID 0. */
	if (header->method == IB_MGMT_METHOD_TRAP && wc && !wc->slid) {
		hermon_trap_forward(port, in);
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
	}
	if (!hermon_mad_is_for_firmware(header))
		return IB_MAD_RESULT_SUCCESS;

	if (hermon_mad_is_smp(header) && header->method == IB_MGMT_METHOD_SET)
		err = hermon_mad_relay_smp_set(port, flags, wc, grh, in, out);
	else
		err = hermon_mad_relay(port, flags, wc, grh, in, out);
	if (err)
		return IB_MAD_RESULT_FAILURE;

	if (header->method == IB_MGMT_METHOD_TRAP_REPRESS)
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
	if (hermon_mad_is_smp(header))
		hermon_mad_finish_smp_reply(port->dev, (struct ib_smp *)out);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}
