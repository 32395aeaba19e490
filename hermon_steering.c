// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Steering
 *
 * Which QP gets an Ethernet frame. Most cards look its destination up in the
 * multicast table, unicast or not, and have an entry for all others. The first
 * firmware goes by the destination's slot in the MAC table instead, and the last
 * can follow rules.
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

static struct hermon_rule hermon_steering_rule(const struct hermon_steering *steering)
{
	struct hermon_rule rule = {
		.head = hermon_rule_head(HERMON_RANK_DRIVER, HERMON_RULE_MATCH, steering->qpn,
					 true),
		.ethernet.head = HERMON_MATCH_HEAD(rule.ethernet, HERMON_MATCH_ETHERNET),
	};

	ether_addr_copy(rule.ethernet.destination.value, steering->mac);
	eth_broadcast_addr(rule.ethernet.destination.mask);
	return rule;
}

/* For a card with a steering table. Returns -EEXIST if the QP has this MAC. */
int hermon_steering_add(struct hermon_port *port, struct hermon_steering *steering)
{
	struct hermon_steering_key key = hermon_steering_key(port, steering->mac);
	struct hermon_rule rule = hermon_steering_rule(steering);
	int err, slot = key.flags ? hermon_mac_get(port, steering->mac) : 0;

	if (slot < 0)
		return slot;

	steering->mac_slot = slot;
	if (hermon_has_rules(port->dev))
		err = hermon_rule_add(port->dev, port->number, &rule, false);
	else
		err = hermon_mcg_join(port->dev, (u8 *)&key, HERMON_MCG_ETHERNET, steering->qpn);
	if (err && key.flags)
		hermon_mac_put(port, slot);
	return err;
}

void hermon_steering_remove(struct hermon_port *port,
			    const struct hermon_steering *steering)
{
	struct hermon_steering_key key = hermon_steering_key(port, steering->mac);
	struct hermon_rule rule = hermon_steering_rule(steering);

	if (hermon_has_rules(port->dev))
		hermon_rule_remove(port->dev, &rule);
	else
		hermon_mcg_leave(port->dev, (u8 *)&key, HERMON_MCG_ETHERNET, steering->qpn);
	if (key.flags)
		hermon_mac_put(port, steering->mac_slot);
}

/* With 0 for @qpn, this cannot fail. */
static int hermon_write_default_entry(struct hermon_port *port, bool unicast, u32 qpn)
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
 * Starts or stops sending QP @qpn the unicast or the multicast frames that match
 * nothing else. Stopping cannot fail, and a reset stops it too.
 */
int hermon_steer_others(struct hermon_port *port, bool unicast, u32 qpn, bool on)
{
	const struct hermon_rule rule = {
		.head = hermon_rule_head(0, unicast ? HERMON_RULE_OTHERS :
						      HERMON_RULE_OTHER_MULTICAST, qpn, true),
	};

	if (!hermon_has_rules(port->dev))
		return hermon_write_default_entry(port, unicast, on ? qpn : 0);
	return on ? hermon_rule_add(port->dev, port->number, &rule, false) :
		    hermon_rule_remove(port->dev, &rule);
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
