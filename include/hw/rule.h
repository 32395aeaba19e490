/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Steering rules, for firmware that keeps the table: a head, then matches. */
#ifndef HERMON_HW_RULE_H
#define HERMON_HW_RULE_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/if_ether.h>
#include <linux/types.h>

/* The rule with the lowest rank that matches takes the frame. */
#define HERMON_RANK_USER	0x1000
#define HERMON_RANK_DRIVER	0x5000
#define HERMON_RANKS_PER_OWNER	0x1000

enum hermon_rule_type {
	HERMON_RULE_MATCH		= 0,
	HERMON_RULE_OTHERS		= 1,
	HERMON_RULE_OTHER_MULTICAST	= 3,
	HERMON_RULE_COPY_RECEIVED	= 4,
	HERMON_RULE_COPY_SENT		= 5,
};

#define HERMON_RULE_LOOPBACK	BIT(3)

struct hermon_rule_head {
	__be16 rank;
	u8 type;
	u8 flags;
	u8 reserved_04[3];
	u8 port;
	__be32 qpn;
	__be32 reserved_0c;
};

enum hermon_match_id {
	HERMON_MATCH_ETHERNET	= 0xe001,
	HERMON_MATCH_IPV4	= 0xe002,
	HERMON_MATCH_TCP	= 0xe004,
	HERMON_MATCH_GROUP	= 0xe005,
	HERMON_MATCH_UDP	= 0xe006,
};

struct hermon_match_head {
	u8 words;
	u8 reserved;
	__be16 id;
};

#define HERMON_MATCH_HEAD(match, kind) \
	((struct hermon_match_head){ sizeof(match) / sizeof(__be32), 0, cpu_to_be16(kind) })

struct hermon_match_mac {
	u8 reserved[2];
	u8 value[ETH_ALEN];
	u8 reserved_08[2];
	u8 mask[ETH_ALEN];
};

struct hermon_match_ethernet {
	struct hermon_match_head head;
	__be32 reserved_04;
	struct hermon_match_mac destination;
	struct hermon_match_mac source;
	u8 reserved_28;
	u8 has_type;
	__be16 type;
	__be16 vlan_mask;
	__be16 vlan;
};

static_assert(sizeof(struct hermon_match_ethernet) == 48);

/* For IPv4 these are addresses, and for TCP and UDP ports. */
struct hermon_match_ends {
	struct hermon_match_head head;
	__be32 reserved_04;
	__be32 destination;
	__be32 destination_mask;
	__be32 source;
	__be32 source_mask;
};

static_assert(sizeof(struct hermon_match_ends) == 24);

struct hermon_match_group {
	struct hermon_match_head head;
	u8 reserved_04[12];
	u8 gid[16];
	u8 gid_mask[16];
};

static_assert(sizeof(struct hermon_match_group) == 48);

/* The largest that the driver makes: a match for each of three layers */
struct hermon_rule {
	struct hermon_rule_head head;
	union {
		struct hermon_match_group group;
		struct hermon_match_ethernet ethernet;
	};
	struct hermon_match_ends upper[2];
};

#endif
