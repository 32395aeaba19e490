/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Mailboxes of the commands for Ethernet ports. */
#ifndef HERMON_HW_ETHER_H
#define HERMON_HW_ETHER_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/if_ether.h>
#include <linux/stddef.h>
#include <linux/types.h>

/* SET_PORT for Ethernet: its input modifier says what the mailbox holds. */
#define HERMON_SET_PORT_ETHERNET	1
#define HERMON_SET_PORT_SUBJECT		GENMASK(15, 8)

enum hermon_port_subject {
	HERMON_SUBJECT_GENERAL		= 0x0,
	HERMON_SUBJECT_RECEIVERS	= 0x1,
	HERMON_SUBJECT_MACS		= 0x2,
	HERMON_SUBJECT_VLANS		= 0x3,
	HERMON_SUBJECT_GIDS		= 0x5,
	HERMON_SUBJECT_PRIORITIES	= 0x8,
	HERMON_SUBJECT_SCHEDULER	= 0x9,
	HERMON_SUBJECT_TYPED_GIDS	= 0xd,
};

/* hermon_ether_general.changes */
#define HERMON_GENERAL_FRAME		BIT(0)
#define HERMON_GENERAL_PAUSE		GENMASK(2, 1)
#define HERMON_GENERAL_ROCE		BIT(4)
#define HERMON_GENERAL_HOST_MTU		BIT(13)
#define HERMON_GENERAL_HOST_MAC		BIT(14)

#define HERMON_GENERAL_ROCE_V1_V2	0x20
#define HERMON_GENERAL_PAUSES		BIT(7)

struct hermon_ether_general {
	__be32 changes;
	u8 roce;
	u8 reserved_05;
	__be16 frame_bytes;
	u8 send_pause;
	u8 send_pfc;
	u8 reserved_0a[2];
	u8 obey_pause;
	u8 obey_pfc;
	u8 reserved_0e[12];
	__be16 host_mtu;
	u8 reserved_1c[2];
	u8 host_mac[ETH_ALEN];
};

static_assert(offsetof(struct hermon_ether_general, host_mac) == 0x1e);

/* The address tables are always written whole. */
#define HERMON_ADDRESS_SLOTS		128
#define HERMON_MAC_VALID		BIT_ULL(63)
#define HERMON_VLAN_VALID		BIT(31)

enum hermon_vlan_slot {
	HERMON_VLAN_UNTAGGED,
	HERMON_VLAN_UNKNOWN,
	HERMON_VLAN_FIRST_FREE,
};

#define HERMON_GID_ROCE_V2		2

struct hermon_typed_gid {
	u8 gid[16];
	u8 reserved_10[10];
	u8 ipv6;
	u8 version;
	u8 reserved_1c[4];
};

static_assert(sizeof(struct hermon_typed_gid) == 32);

/* With no steering table, a unicast frame goes to QP @first + its MAC's slot. */
#define HERMON_RECEIVERS_ANY_UNICAST	BIT(31)
#define HERMON_RECEIVERS_MULTICAST	GENMASK(31, 30)
#define   HERMON_MULTICAST_DIRECT	1
#define   HERMON_MULTICAST_DEFAULT	2

struct hermon_ether_receivers {
	__be32 first;
	u8 reserved_04;
	u8 macs_log2;
	u8 reserved_06[7];
	u8 untagged_slot;
	u8 reserved_0e;
	u8 unknown_vlan_slot;
	u8 reserved_10[4];
	__be32 other_unicast;
	__be32 multicast;
};

static_assert(offsetof(struct hermon_ether_receivers, multicast) == 0x18);

/* With one, this takes the place of a group's GID. */
#define HERMON_STEER_UNICAST		BIT(1)

struct hermon_steering_key {
	u8 reserved_00[5];
	u8 port;
	u8 reserved_06;
	u8 flags;
	u8 reserved_08[2];
	u8 mac[ETH_ALEN];
};

static_assert(sizeof(struct hermon_steering_key) == 16);

/* WRITE_MCG for the frames that match no key, with HERMON_STEER_UNICAST or not */
#define HERMON_WRITE_MCG_DEFAULT	1
#define HERMON_DEFAULT_PORT		GENMASK(23, 16)

struct hermon_default_entry {
	__be32 reserved_00;
	__be32 protocol_count;
	u8 reserved_08[24];
	__be32 member;
};

/* SET_MCAST_FLTR's modifiers, and a flag beside the address that it adds */
#define HERMON_MCAST_FILTER_ADD		0
#define HERMON_MCAST_FILTER_OFF		1
#define HERMON_MCAST_FILTER_ON		2
#define HERMON_MCAST_FILTER_CLEAR	BIT_ULL(63)

/* One big-endian number, with a bit for each VLAN that may pass */
struct hermon_vlan_filter {
	__be32 words[128];
};

#define HERMON_PRIORITIES		8
#define HERMON_TRAFFIC_CLASSES		8

/* A lower group goes first. Within a group, classes share by percentage. */
#define HERMON_CLASS_GROUP_SHARED	7
#define HERMON_CLASS_UNIT_GBPS		4
#define HERMON_CLASS_NO_LIMIT		0xff

struct hermon_ether_classes {
	u8 by_priority[HERMON_PRIORITIES / 2];
	struct {
		__be16 group;
		__be16 percent;
		__be16 limit_unit;
		__be16 limit;
	} schedule[HERMON_TRAFFIC_CLASSES];
};

#define HERMON_CONFIG_ROCE_PORT		BIT(3)

/* CONFIG_DEV */
struct hermon_device_config {
	__be32 changes;
	u8 reserved_04[18];
	__be16 roce_udp_port;
};

static_assert(offsetof(struct hermon_device_config, roce_udp_port) == 0x16);

#define HERMON_ROCE_QP1_UDP_PORT	0xc000

/* QUERY_IF_STAT: the traffic of the QPs that name one counter */
#define HERMON_TRAFFIC_FORMAT		GENMASK(3, 0)

enum hermon_traffic_count {
	HERMON_RECEIVED_PACKETS,
	HERMON_RECEIVED_BYTES,
	HERMON_SENT_PACKETS,
	HERMON_SENT_BYTES,
	HERMON_TRAFFIC_COUNTS
};

struct hermon_traffic {
	__be32 format;
	u8 reserved_04[12];
	__be64 counts[HERMON_TRAFFIC_COUNTS];
};

/* DUMP_ETH_STATS' answer. Most counts come by priority, and then for no tag. */
#define HERMON_ETHER_STATS_BYTES	0xbac
#define HERMON_ETHER_STATS_ROWS		(HERMON_PRIORITIES + 1)

#endif
