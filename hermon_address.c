// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/**
 * DOC: Address tables
 *
 * An Ethernet port's MACs, VLANs and GIDs. Contexts and address vectors name
 * them by slot, so a slot keeps its value while anything holds it. MACs and
 * VLANs are shared and counted. A GID's slot is its index in the RDMA core's
 * table, because providers put that index straight into their vectors.
 *
 * The core changes GIDs under the RTNL. So nothing here waits for a halted card,
 * whose restart will tell it the tables anyway.
 */

#include <linux/etherdevice.h>
#include <net/ipv6.h>
#include <rdma/ib_cache.h>

#include "hermon_ether.h"

static void *hermon_address_at(const struct hermon_address_table *table, u32 slot)
{
	return table->entries + slot * table->entry_bytes;
}

static int hermon_addresses_tell(struct hermon_port *port,
				 const struct hermon_address_table *table)
{
	return hermon_ether_set(port, table->subject, (struct hermon_box){
		table->entries, HERMON_ADDRESS_SLOTS * table->entry_bytes });
}

static int hermon_address_set(struct hermon_port *port,
			      struct hermon_address_table *table, u32 slot,
			      const void *entry)
{
	void *place = hermon_address_at(table, slot);
	u8 old[sizeof(struct hermon_typed_gid)];
	int err;

	lockdep_assert_held(&port->lock);
	guard(hermon_gate_now)(&port->dev->health);
	memcpy(old, place, table->entry_bytes);
	memcpy(place, entry, table->entry_bytes);

	err = hermon_ether_outcome(port, hermon_addresses_tell(port, table));
	if (err)
		memcpy(place, old, table->entry_bytes);
	return err;
}

/* Should the card refuse, the entry goes with the table's next change. */
static void hermon_address_clear(struct hermon_port *port,
				 struct hermon_address_table *table, u32 slot)
{
	lockdep_assert_held(&port->lock);
	guard(hermon_gate_now)(&port->dev->health);
	memset(hermon_address_at(table, slot), 0, table->entry_bytes);
	hermon_addresses_tell(port, table);
}

static int hermon_address_find(const struct hermon_address_table *table, const void *entry)
{
	for (u32 slot = table->slots.reserved; slot < table->slots.end; slot++)
		if (!memcmp(hermon_address_at(table, slot), entry, table->entry_bytes))
			return slot;
	return -ENOENT;
}

static int hermon_address_add(struct hermon_port *port,
			      struct hermon_address_table *table, const void *entry)
{
	for (u32 slot = table->slots.reserved; slot < table->slots.end; slot++)
		if (!table->users[slot])
			return hermon_address_set(port, table, slot, entry) ?: (int)slot;
	return -ENOSPC;
}

/* Returns the slot that holds @entry, or an errno: -ENOSPC if none is free. */
static int hermon_address_get(struct hermon_port *port,
			      struct hermon_address_table *table, const void *entry)
{
	int slot;

	guard(mutex)(&port->lock);
	slot = hermon_address_find(table, entry);
	if (slot < 0)
		slot = hermon_address_add(port, table, entry);
	if (slot >= 0)
		table->users[slot]++;
	return slot;
}

static void hermon_address_put(struct hermon_port *port,
			       struct hermon_address_table *table, u32 slot)
{
	guard(mutex)(&port->lock);
	if (!--table->users[slot])
		hermon_address_clear(port, table, slot);
}

static __be64 hermon_mac_entry(const u8 *mac)
{
	return cpu_to_be64(HERMON_MAC_VALID | ether_addr_to_u64(mac));
}

/* So that a management controller which shares the port can tell frames apart */
static void hermon_mac_announce(struct hermon_port *port, const u8 *mac)
{
	struct hermon_ether_general host = {
		.changes = cpu_to_be32(HERMON_GENERAL_HOST_MAC),
	};

	if (!ether_addr_equal_unaligned(mac, hermon_port_caps(port)->mac))
		port->ether->mac_changed = true;
	if (!port->dev->caps.host_mac || !port->ether->mac_changed)
		return;

	memcpy(host.host_mac, mac, ETH_ALEN);
	hermon_ether_set(port, HERMON_SUBJECT_GENERAL, HERMON_BOX(host));
}

/* QPs that send from the interface's address follow it. */
int hermon_mac_set_own(struct hermon_port *port, const u8 *mac)
{
	__be64 entry = hermon_mac_entry(mac);
	int err;

	guard(mutex)(&port->lock);
	err = hermon_address_set(port, &port->ether->macs, HERMON_OWN_MAC_SLOT, &entry);
	if (err)
		return err;

	guard(hermon_gate_now)(&port->dev->health);
	hermon_mac_announce(port, mac);
	return 0;
}

/* Returns its slot, or an errno. */
int hermon_mac_get(struct hermon_port *port, const u8 *mac)
{
	__be64 entry = hermon_mac_entry(mac);

	return hermon_address_get(port, &port->ether->macs, &entry);
}

void hermon_mac_put(struct hermon_port *port, u8 slot)
{
	hermon_address_put(port, &port->ether->macs, slot);
}

/* Returns its slot, or an errno. */
int hermon_vlan_get(struct hermon_port *port, u16 vlan)
{
	__be32 entry = cpu_to_be32(HERMON_VLAN_VALID | vlan);

	if (vlan >= VLAN_N_VID)
		return HERMON_VLAN_UNTAGGED;
	return hermon_address_get(port, &port->ether->vlans, &entry);
}

void hermon_vlan_put(struct hermon_port *port, u16 vlan)
{
	struct hermon_address_table *table = &port->ether->vlans;
	__be32 entry = cpu_to_be32(HERMON_VLAN_VALID | vlan);
	int slot;

	scoped_guard(mutex, &port->lock)
		slot = hermon_address_find(table, &entry);
	if (!WARN_ON_ONCE(slot < 0))
		hermon_address_put(port, table, slot);
}

/* Holds the MAC and the VLAN of the interface that @gid belongs to. */
int hermon_source_get(struct hermon_port *port, const struct ib_gid_attr *gid,
		      struct hermon_source *source)
{
	int mac_slot, vlan_slot;
	u8 mac[ETH_ALEN] __aligned(2);
	u16 vlan;

	mac_slot = rdma_read_gid_l2_fields(gid, &vlan, mac) ?: hermon_mac_get(port, mac);
	if (mac_slot < 0)
		return mac_slot;

	vlan_slot = hermon_vlan_get(port, vlan);
	if (vlan_slot < 0) {
		hermon_mac_put(port, mac_slot);
		return vlan_slot;
	}

	*source = (struct hermon_source){ port, mac_slot, vlan_slot };
	return 0;
}

void hermon_source_put(struct hermon_source *source)
{
	struct hermon_port *port = source->port;

	if (!port)
		return;

	if (source->vlan_slot != HERMON_VLAN_UNTAGGED)
		hermon_address_put(port, &port->ether->vlans, source->vlan_slot);
	hermon_mac_put(port, source->mac_slot);
	*source = (struct hermon_source){};
}

int hermon_add_gid(const struct ib_gid_attr *attr, void **context)
{
	struct hermon_port *port = hermon_port(to_hermon(attr->device), attr->port_num);
	struct hermon_typed_gid entry = {};

	memcpy(entry.gid, attr->gid.raw, sizeof(entry.gid));
	if (attr->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP) {
		entry.version = HERMON_GID_ROCE_V2;
		entry.ipv6 = !ipv6_addr_v4mapped((const struct in6_addr *)&attr->gid);
	}

	guard(mutex)(&port->lock);
	return hermon_address_set(port, &port->ether->gids, attr->index, &entry);
}

int hermon_del_gid(const struct ib_gid_attr *attr, void **context)
{
	struct hermon_port *port = hermon_port(to_hermon(attr->device), attr->port_num);

	/* Datagram QPs' contexts name slot 0, so it stays until it is replaced. */
	guard(mutex)(&port->lock);
	if (attr->index)
		hermon_address_clear(port, &port->ether->gids, attr->index);
	return 0;
}

int hermon_addresses_restore(struct hermon_port *port)
{
	const struct hermon_ether *ether = port->ether;
	int err;

	err = hermon_addresses_tell(port, &ether->macs) ?:
	      hermon_addresses_tell(port, &ether->vlans);
	if (err)
		return err;

	hermon_mac_announce(port, hermon_address_at(&ether->macs, HERMON_OWN_MAC_SLOT) +
				  sizeof(__be64) - ETH_ALEN);
	return hermon_port_has_roce(port) ? hermon_addresses_tell(port, &ether->gids) : 0;
}

static int hermon_address_table_init(struct hermon_address_table *table, u8 subject,
				     u8 entry_bytes, struct hermon_range slots)
{
	table->subject = subject;
	table->entry_bytes = entry_bytes;
	table->slots = slots;
	table->entries = kcalloc(HERMON_ADDRESS_SLOTS, entry_bytes, GFP_KERNEL);
	return table->entries ? 0 : -ENOMEM;
}

/* Needs hermon_addresses_fini() afterwards, even after a failure. */
int hermon_addresses_init(struct hermon_port *port)
{
	const struct hermon_port_caps *caps = hermon_port_caps(port);
	bool typed = hermon_has_roce_v2(port->dev);
	struct hermon_ether *ether = port->ether;

	ether->macs.users[HERMON_OWN_MAC_SLOT] = 1;
	return hermon_address_table_init(&ether->macs, HERMON_SUBJECT_MACS, sizeof(__be64),
					 (struct hermon_range){ 0, caps->macs }) ?:
	       hermon_address_table_init(&ether->vlans, HERMON_SUBJECT_VLANS, sizeof(__be32),
					 (struct hermon_range){ HERMON_VLAN_FIRST_FREE,
								caps->vlans }) ?:
	       hermon_address_table_init(&ether->gids,
					 typed ? HERMON_SUBJECT_TYPED_GIDS : HERMON_SUBJECT_GIDS,
					 typed ? sizeof(struct hermon_typed_gid) :
						 sizeof(union ib_gid),
					 (struct hermon_range){ 0, caps->gids });
}

void hermon_addresses_fini(struct hermon_port *port)
{
	kfree(port->ether->macs.entries);
	kfree(port->ether->vlans.entries);
	kfree(port->ether->gids.entries);
}
