/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the card knows of an Ethernet port. */
#ifndef HERMON_ETHER_H
#define HERMON_ETHER_H

#include <linux/if_vlan.h>

#include "hermon_rule.h"
#include "hw/ether.h"

/* The interface's own address always has this slot of the MAC table. */
#define HERMON_OWN_MAC_SLOT	0

/* A frame with two tags, less its FCS */
#define HERMON_FRAME_BYTES(mtu)	((mtu) + ETH_HLEN + 2 * VLAN_HLEN)

/* Any priority in @pfc turns plain pause frames off. */
struct hermon_ether_settings {
	u16 mtu;
	bool send_pause;
	bool obey_pause;
	u8 pfc;
};

struct hermon_ether_link {
	bool up;
	bool negotiates;
	u32 mbps; /* or 0 */
};

/**
 * struct hermon_address_table - a copy of one of the card's
 * @entries: in the card's format
 * @users: for MACs and VLANs, which are shared: how many hold each slot
 * @entry_bytes: an entry's size
 * @subject: how SET_PORT knows the table
 * @slots: the slots that can be used
 */
struct hermon_address_table {
	void *entries;
	u32 users[HERMON_ADDRESS_SLOTS];
	u8 entry_bytes;
	u8 subject;
	struct hermon_range slots;
};

/* All of it changes inside the gate, and is told to a restarted card again. */
struct hermon_ether {
	struct hermon_ether_settings settings;
	struct hermon_ether_classes classes;
	bool has_classes;

	/* Under the port's lock too */
	struct hermon_address_table macs, vlans, gids;
	bool mac_changed;
};

/* The slots that a connection's frames take their source and their tag from */
struct hermon_source {
	struct hermon_port *port; /* NULL if it holds none */
	u8 mac_slot;
	u8 vlan_slot;
};

/* Frames for @mac go to QP @qpn. */
struct hermon_steering {
	u8 mac[ETH_ALEN];
	u8 mac_slot;
	u32 qpn;
};

static inline bool hermon_has_ethernet(const struct hermon_dev *dev)
{
	return dev->ports[0].ether || dev->ports[1].ether;
}

static inline bool hermon_has_roce_v2(const struct hermon_dev *dev)
{
	return dev->caps.memory_flags & HERMON_MEM_ROCE_V2;
}

static inline bool hermon_port_has_roce(const struct hermon_port *port)
{
	return port->kind == HERMON_KIND_ETHERNET &&
	       (port->dev->caps.flags & HERMON_CAP_ROCE);
}

/* The driver's or firmware's */
static inline bool hermon_has_steering_table(const struct hermon_dev *dev)
{
	return hermon_has_rules(dev) ||
	       (dev->caps.flags & HERMON_CAP_STEERING) == HERMON_CAP_STEERING;
}

int hermon_ether_start(struct hermon_port *port);
int hermon_ether_restart(struct hermon_port *port);
void hermon_ether_stop(struct hermon_port *port);
int hermon_ether_set(struct hermon_port *port, enum hermon_port_subject subject,
		     struct hermon_box in);
int hermon_ether_configure(struct hermon_port *port,
			   const struct hermon_ether_settings *settings);
int hermon_ether_set_classes(struct hermon_port *port,
			     const struct hermon_ether_classes *classes);
int hermon_ether_query_link(struct hermon_port *port,
			    struct hermon_ether_link *link);

/* A change that a halt cut short counts as made, since a restart repeats it. */
static inline int hermon_ether_outcome(const struct hermon_port *port, int err)
{
	return hermon_is_halted(port->dev) ? 0 : err;
}

int hermon_addresses_init(struct hermon_port *port);
void hermon_addresses_fini(struct hermon_port *port);
int hermon_addresses_restore(struct hermon_port *port);
int hermon_mac_set_own(struct hermon_port *port, const u8 *mac);
int hermon_mac_get(struct hermon_port *port, const u8 *mac);
void hermon_mac_put(struct hermon_port *port, u8 slot);
int hermon_vlan_get(struct hermon_port *port, u16 vlan);
void hermon_vlan_put(struct hermon_port *port, u16 vlan);
int hermon_source_get(struct hermon_port *port, const struct ib_gid_attr *gid,
		      struct hermon_source *source);
void hermon_source_put(struct hermon_source *source);
int hermon_add_gid(const struct ib_gid_attr *attr, void **context);
int hermon_del_gid(const struct ib_gid_attr *attr, void **context);

int hermon_steering_add(struct hermon_port *port, struct hermon_steering *steering);
void hermon_steering_remove(struct hermon_port *port,
			    const struct hermon_steering *steering);
int hermon_steer_by_slot(struct hermon_port *port, u32 first_qpn, bool any_unicast);
int hermon_steer_others(struct hermon_port *port, bool unicast, u32 qpn, bool on);

#endif
