// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Receive filters
 *
 * Makes the card pass the frames that the stack wants: by VLAN, by multicast
 * address, and by steering. An address for which the card has no room is never
 * lost: the interface then takes all frames of that kind.
 */

#include <linux/etherdevice.h>

#include "hermon_net.h"

/* Indexes of hermon_filters.others, and of an array like it */
enum { HERMON_MULTICAST, HERMON_UNICAST };

static void hermon_filters_want(struct hermon_filters *filters, const u8 *mac, bool all[2])
{
	if (filters->wanted_count < HERMON_NET_ADDRESSES)
		memcpy(filters->wanted[filters->wanted_count++], mac, ETH_ALEN);
	else
		all[is_unicast_ether_addr(mac)] = true;
}

static void hermon_filters_read_wishes(struct hermon_net *net, bool all[2])
{
	struct hermon_filters *filters = &net->filters;
	struct net_device *netdev = net->netdev;
	struct netdev_hw_addr *entry;

	netif_addr_lock_bh(netdev);
	WRITE_ONCE(filters->stale, false);
	all[HERMON_UNICAST] = netdev->flags & IFF_PROMISC;
	all[HERMON_MULTICAST] = netdev->flags & (IFF_PROMISC | IFF_ALLMULTI);

	filters->wanted_count = 0;
	hermon_filters_want(filters, netdev->dev_addr, all);
	hermon_filters_want(filters, netdev->broadcast, all);
	netdev_for_each_uc_addr(entry, netdev)
		hermon_filters_want(filters, entry->addr, all);
	netdev_for_each_mc_addr(entry, netdev)
		hermon_filters_want(filters, entry->addr, all);
	netif_addr_unlock_bh(netdev);
}

static bool hermon_filters_wants(const struct hermon_filters *filters, const u8 *mac)
{
	for (u32 i = 0; i < filters->wanted_count; i++)
		if (ether_addr_equal(filters->wanted[i], mac))
			return true;
	return false;
}

static bool hermon_filters_steers(const struct hermon_filters *filters, const u8 *mac)
{
	for (u32 i = 0; i < filters->steered_count; i++)
		if (ether_addr_equal(filters->steered[i].mac, mac))
			return true;
	return false;
}

static void hermon_filters_unsteer(struct hermon_net *net)
{
	struct hermon_filters *filters = &net->filters;

	for (u32 i = filters->steered_count; i--;) {
		if (hermon_filters_wants(filters, filters->steered[i].mac))
			continue;
		hermon_steering_remove(net->port, &filters->steered[i]);
		filters->steered[i] = filters->steered[--filters->steered_count];
	}
}

static void hermon_filters_steer(struct hermon_net *net, bool all[2])
{
	struct hermon_filters *filters = &net->filters;

	for (u32 i = 0; i < filters->wanted_count; i++) {
		struct hermon_steering *next = &filters->steered[filters->steered_count];
		const u8 *mac = filters->wanted[i];

		if (hermon_filters_steers(filters, mac))
			continue;

		*next = (struct hermon_steering){ .qpn = net->rss.number };
		ether_addr_copy(next->mac, mac);
		if (hermon_steering_add(net->port, next))
			all[is_unicast_ether_addr(mac)] = true;
		else
			filters->steered_count++;
	}
}

static int hermon_filters_pass_others(struct hermon_net *net, const bool all[2])
{
	bool *others = net->filters.others;

	for (int kind = HERMON_MULTICAST; kind <= HERMON_UNICAST; kind++) {
		int err = 0;

		if (all[kind] == others[kind])
			continue;
		if (hermon_has_steering_table(net->dev))
			err = hermon_steer_others(net->port, kind, net->rss.number, all[kind]);
		else if (kind == HERMON_UNICAST)
			err = hermon_steer_by_slot(net->port, net->rss.number, all[kind]);
		if (err)
			return err;
		others[kind] = all[kind];
	}
	return 0;
}

static int hermon_filters_command(struct hermon_net *net, u8 action, u64 address)
{
	guard(hermon_gate)(net->dev);
	return hermon_run(net->dev, HERMON_OP_SET_MCAST_FLTR, .op_modifier = action,
			  .in_modifier = net->port->number, .immediate = address);
}

/* The filter is off while it is rewritten, so no frame is lost meanwhile. */
static int hermon_filters_tell_multicast(struct hermon_net *net, bool all)
{
	const struct hermon_filters *filters = &net->filters;
	u64 first = HERMON_MCAST_FILTER_CLEAR;
	int err;

	err = hermon_filters_command(net, HERMON_MCAST_FILTER_OFF, 0);
	if (all)
		return err;

	for (u32 i = 0; i < filters->wanted_count && !err; i++) {
		if (is_unicast_ether_addr(filters->wanted[i]))
			continue;
		err = hermon_filters_command(net, HERMON_MCAST_FILTER_ADD,
					     first | ether_addr_to_u64(filters->wanted[i]));
		first = 0;
	}
	return err ?: hermon_filters_command(net, HERMON_MCAST_FILTER_ON, 0);
}

static int hermon_filters_tell_vlans(struct hermon_net *net)
{
	const struct hermon_filters *filters = &net->filters;
	const u32 last = VLAN_N_VID / 32 - 1;
	struct hermon_vlan_filter filter;
	u32 vlan;

	memset(&filter, filters->all_vlans ? 0xff : 0, sizeof(filter));
	filter.words[last] |= cpu_to_be32(BIT(0)); /* a tag for its priority alone */
	for_each_or_bit(vlan, filters->vlans[0], filters->vlans[1], VLAN_N_VID)
		filter.words[last - vlan / 32] |= cpu_to_be32(BIT(vlan % 32));

	guard(hermon_gate)(net->dev);
	return hermon_run(net->dev, HERMON_OP_SET_VLAN_FLTR, .in_modifier = net->port->number,
			  .in = HERMON_BOX(filter));
}

/*
 * No card is known to have received RoCE on a VLAN that its table lacked. The
 * interface needs no slot, so it goes on without one when the table is full.
 */
static void hermon_filters_list_vlan(struct hermon_net *net, u16 vlan)
{
	struct hermon_filters *filters = &net->filters;

	if (!test_bit(vlan, filters->vlans[0]) && !test_bit(vlan, filters->vlans[1])) {
		if (__test_and_clear_bit(vlan, filters->listed_vlans))
			hermon_vlan_put(net->port, vlan);
	} else if (!test_bit(vlan, filters->listed_vlans)) {
		__assign_bit(vlan, filters->listed_vlans, hermon_vlan_get(net->port, vlan) >= 0);
	}
}

/* After a failure of this or the next, the chores try again. */
void hermon_filters_set_vlan(struct hermon_net *net, __be16 protocol, u16 vlan, bool wanted)
{
	guard(mutex)(&net->lock);
	assign_bit(vlan, net->filters.vlans[protocol == htons(ETH_P_8021AD)], wanted);
	hermon_filters_list_vlan(net, vlan);
	if (net->up && !net->filters.all_vlans && hermon_filters_tell_vlans(net))
		WRITE_ONCE(net->filters.stale, true);
}

void hermon_filters_apply(struct hermon_net *net)
{
	bool all[2];

	lockdep_assert_held(&net->lock);
	if (!net->up)
		return;

	/* A bridge expects a promiscuous port to pass every VLAN. */
	hermon_filters_read_wishes(net, all);
	net->filters.all_vlans = all[HERMON_UNICAST];
	if (hermon_has_steering_table(net->dev)) {
		hermon_filters_unsteer(net);
		hermon_filters_steer(net, all);
	}

	if (hermon_filters_pass_others(net, all) ||
	    hermon_filters_tell_multicast(net, all[HERMON_MULTICAST]) ||
	    hermon_filters_tell_vlans(net))
		WRITE_ONCE(net->filters.stale, true);
}

/* Afterwards no entry of the steering table names the interface's QP. */
void hermon_filters_clear(struct hermon_net *net)
{
	static const bool none[2];
	struct hermon_filters *filters = &net->filters;

	lockdep_assert_held(&net->lock);
	filters->wanted_count = 0;
	hermon_filters_unsteer(net);
	hermon_filters_pass_others(net, none);
	memset(filters->others, 0, sizeof(filters->others));
}
