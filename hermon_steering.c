// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Steering
 *
 * Which QP gets an Ethernet frame. Most cards look its destination up in the
 * multicast table, unicast or not, and have an entry for all others. The first
 * firmware goes by the destination's slot in the MAC table instead.
 */

#include <linux/bitfield.h>
#include <linux/etherdevice.h>

#include "hermon_ether.h"

static struct hermon_steering_key hermon_steering_key(const struct hermon_port *port,
						      const u8 *mac)
{
	struct hermon_steering_key key = {
		.port = port->number,
		.flags = is_unicast_ether_addr(mac) ? HERMON_STEER_UNICAST : 0,
	};

	memcpy(key.mac, mac, ETH_ALEN);
	return key;
}

/* For a card with a steering table. Returns -EEXIST if the QP has this MAC. */
int hermon_steering_add(struct hermon_port *port, struct hermon_steering *steering)
{
	struct hermon_steering_key key = hermon_steering_key(port, steering->mac);
	int err, slot = key.flags ? hermon_mac_get(port, steering->mac) : 0;

	if (slot < 0)
		return slot;

	steering->mac_slot = slot;
	err = hermon_mcg_join(port->dev, (u8 *)&key, HERMON_MCG_ETHERNET, steering->qpn);
	if (err && key.flags)
		hermon_mac_put(port, slot);
	return err;
}

void hermon_steering_remove(struct hermon_port *port,
			    const struct hermon_steering *steering)
{
	struct hermon_steering_key key = hermon_steering_key(port, steering->mac);

	hermon_mcg_leave(port->dev, (u8 *)&key, HERMON_MCG_ETHERNET, steering->qpn);
	if (key.flags)
		hermon_mac_put(port, steering->mac_slot);
}

/*
 * Sends the unicast or the multicast frames that match no entry to QP @qpn, or
 * with 0 nowhere, which cannot fail. A restart forgets this.
 */
int hermon_steer_others(struct hermon_port *port, bool unicast, u32 qpn)
{
	struct hermon_default_entry entry = {
		.protocol_count = be32_encode_bits(HERMON_MCG_ETHERNET, HERMON_MCG_PROTOCOL) |
				  be32_encode_bits(!!qpn, HERMON_MCG_COUNT),
		.member = cpu_to_be32(qpn),
	};
	struct hermon_cmd write = {
		.opcode = HERMON_OP_WRITE_MCG,
		.op_modifier = HERMON_WRITE_MCG_DEFAULT,
		.in_modifier = FIELD_PREP(HERMON_DEFAULT_PORT, port->number) |
			       (unicast ? HERMON_STEER_UNICAST : 0),
		.in = HERMON_BOX(entry),
	};

	guard(hermon_gate)(port->dev);
	return qpn ? hermon_cmd_run(port->dev, &write) : hermon_cmd_reclaim(port->dev, &write);
}

/*
 * For a card with no steering table. The caller holds a QP number for each slot
 * of the MAC table, and the first also gets all multicast.
 */
int hermon_steer_by_slot(struct hermon_port *port, u32 first_qpn, bool any_unicast)
{
	u32 multicast = port->dev->caps.flags & HERMON_CAP_MULTICAST_STEERING ?
				HERMON_MULTICAST_DIRECT : HERMON_MULTICAST_DEFAULT;
	struct hermon_ether_receivers receivers = {
		.first = cpu_to_be32(first_qpn),
		.macs_log2 = ilog2(hermon_port_caps(port)->macs),
		.untagged_slot = HERMON_VLAN_UNTAGGED,
		.unknown_vlan_slot = HERMON_VLAN_UNKNOWN,
		.other_unicast = cpu_to_be32(first_qpn |
					     (any_unicast ? HERMON_RECEIVERS_ANY_UNICAST : 0)),
		.multicast = cpu_to_be32(first_qpn) |
			     be32_encode_bits(multicast, HERMON_RECEIVERS_MULTICAST),
	};

	guard(hermon_gate)(port->dev);
	return hermon_ether_set(port, HERMON_SUBJECT_RECEIVERS, HERMON_BOX(receivers));
}
