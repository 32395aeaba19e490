// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Ethernet ports
 *
 * The settings that the network interface and RoCE share: frame size, flow
 * control and traffic classes. The link itself starts with the interface.
 */

#include <linux/bitfield.h>
#include <linux/ethtool.h>

#include "hermon_ether.h"

int hermon_ether_set(struct hermon_port *port, enum hermon_port_subject subject,
		     struct hermon_box in)
{
	return hermon_run(port->dev, HERMON_OP_SET_PORT, .in = in,
			  .op_modifier = HERMON_SET_PORT_ETHERNET,
			  .in_modifier = FIELD_PREP(HERMON_SET_PORT_SUBJECT, subject) |
					 port->number);
}

static int hermon_ether_tell_settings(struct hermon_port *port,
				      const struct hermon_ether_settings *settings)
{
	u8 pauses = settings->pfc ? 0 : HERMON_GENERAL_PAUSES;
	struct hermon_ether_general general = {
		.changes = cpu_to_be32(HERMON_GENERAL_FRAME | HERMON_GENERAL_PAUSE),
		.frame_bytes = cpu_to_be16(HERMON_FRAME_BYTES(settings->mtu) + ETH_FCS_LEN),
		.send_pause = settings->send_pause ? pauses : 0,
		.obey_pause = settings->obey_pause ? pauses : 0,
		.send_pfc = settings->pfc,
		.obey_pfc = settings->pfc,
	};
	struct hermon_ether_general host = {
		.changes = cpu_to_be32(HERMON_GENERAL_HOST_MTU),
		.host_mtu = cpu_to_be16(settings->mtu),
	};

	if (hermon_has_roce_v2(port->dev)) {
		general.changes |= cpu_to_be32(HERMON_GENERAL_ROCE);
		general.roce = HERMON_GENERAL_ROCE_V1_V2;
	}
	return hermon_ether_set(port, HERMON_SUBJECT_GENERAL, HERMON_BOX(general)) ?:
	       hermon_ether_set(port, HERMON_SUBJECT_GENERAL, HERMON_BOX(host));
}

/* Under the RTNL, as is the next */
int hermon_ether_configure(struct hermon_port *port,
			   const struct hermon_ether_settings *settings)
{
	int err;

	guard(hermon_gate)(port->dev);
	err = hermon_ether_outcome(port, hermon_ether_tell_settings(port, settings));
	if (!err)
		port->ether->settings = *settings;
	return err;
}

static int hermon_ether_tell_classes(struct hermon_port *port,
				     struct hermon_ether_classes classes)
{
	return hermon_ether_set(port, HERMON_SUBJECT_PRIORITIES,
				HERMON_BOX(classes.by_priority)) ?:
	       hermon_ether_set(port, HERMON_SUBJECT_SCHEDULER,
				HERMON_BOX(classes.schedule));
}

int hermon_ether_set_classes(struct hermon_port *port,
			     const struct hermon_ether_classes *classes)
{
	int err;

	guard(hermon_gate)(port->dev);
	err = hermon_ether_outcome(port, hermon_ether_tell_classes(port, *classes));
	if (err)
		return err;

	port->ether->classes = *classes;
	port->ether->has_classes = true;
	return 0;
}

static u32 hermon_ether_mbps(u8 code)
{
	switch (code & HERMON_PORT_SPEED) {
	case HERMON_SPEED_100M:
		return SPEED_100;
	case HERMON_SPEED_1G:
		return SPEED_1000;
	case HERMON_SPEED_10G_4_LANES:
	case HERMON_SPEED_10G:
		return SPEED_10000;
	case HERMON_SPEED_20G:
		return SPEED_20000;
	case HERMON_SPEED_40G:
		return SPEED_40000;
	case HERMON_SPEED_56G:
		return SPEED_56000;
	default:
		return 0;
	}
}

int hermon_ether_query_link(struct hermon_port *port, struct hermon_ether_link *link)
{
	struct hermon_port_answer a;
	int err;

	guard(hermon_gate)(port->dev);
	err = hermon_run(port->dev, HERMON_OP_QUERY_PORT, .in_modifier = port->number,
			 .out = HERMON_BOX(a));
	if (err)
		return err;

	link->up = a.kinds & HERMON_PORT_LINK_UP;
	link->negotiates = a.negotiation & HERMON_PORT_NEGOTIATES;
	link->mbps = link->up ? hermon_ether_mbps(a.speed) : 0;
	return 0;
}

/* It is the whole card's setting, and does no harm when said for each port. */
static int hermon_ether_tell_udp_port(struct hermon_dev *dev)
{
	struct hermon_device_config config = {
		.changes = cpu_to_be32(HERMON_CONFIG_ROCE_PORT),
		.roce_udp_port = cpu_to_be16(ROCE_V2_UDP_DPORT),
	};

	if (!hermon_has_roce_v2(dev))
		return 0;
	return hermon_run(dev, HERMON_OP_CONFIG_DEV, .in = HERMON_BOX(config));
}

static int hermon_ether_tell(struct hermon_port *port)
{
	const struct hermon_ether *ether = port->ether;

	return hermon_ether_tell_settings(port, &ether->settings) ?:
	       hermon_ether_tell_udp_port(port->dev) ?:
	       ether->has_classes ? hermon_ether_tell_classes(port, ether->classes) : 0;
}

int hermon_ether_restart(struct hermon_port *port)
{
	return hermon_ether_tell(port) ?: hermon_addresses_restore(port);
}

/* Needs hermon_ether_stop() afterwards, even after a failure. */
int hermon_ether_start(struct hermon_port *port)
{
	port->ether = kzalloc(sizeof(*port->ether), GFP_KERNEL);
	if (!port->ether)
		return -ENOMEM;

	port->ether->settings = (struct hermon_ether_settings){
		.mtu = ETH_DATA_LEN,
		.send_pause = true,
		.obey_pause = true,
	};
	return hermon_addresses_init(port) ?: hermon_ether_tell(port);
}

void hermon_ether_stop(struct hermon_port *port)
{
	if (port->ether)
		hermon_addresses_fini(port);
	kfree(port->ether);
}
