/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Mailboxes of the commands that start and describe the card. */
#ifndef HERMON_HW_FW_H
#define HERMON_HW_FW_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/stddef.h>
#include <linux/types.h>

#define HERMON_INTERFACE_REVISION	3

/* Where firmware says that one of its registers is */
#define HERMON_FW_BAR_PAIR		GENMASK(7, 6)

struct hermon_fw_answer {
	__be16 area_pages;
	__be16 major;
	__be16 subminor;
	__be16 minor;
	__be16 reserved_08;
	__be16 interface_revision;
	u8 reserved_0c[3];
	u8 commands_log2;
	u8 reserved_10[16];
	__be64 clear_offset;
	u8 clear_bar;
	u8 reserved_29[7];
	__be64 error_offset;
	__be32 error_words;
	u8 error_bar;
	u8 reserved_3d[19];
	__be64 clock_offset;
	u8 clock_bar;
	u8 reserved_59[7];
};

static_assert(offsetof(struct hermon_fw_answer, error_offset) == 0x30);
static_assert(offsetof(struct hermon_fw_answer, clock_offset) == 0x50);

/* One block of MAP_FA, MAP_ICM_AUX or MAP_ICM, aligned to its own size */
struct hermon_map_entry {
	__be64 icm_address;
	__be64 bus_address_pages_log2;
};

struct hermon_static_config {
	u8 reserved_00[2];
	u8 change_page_size;
	u8 page_log2;
};

#define HERMON_HIGH_NIBBLE		GENMASK(7, 4)
#define HERMON_LOW_NIBBLE		GENMASK(3, 0)
#define HERMON_LOW_5_BITS		GENMASK(4, 0)
#define HERMON_LOW_6_BITS		GENMASK(5, 0)

/* hermon_cap_answer.flags */
#define HERMON_CAP_XRC			BIT_ULL(3)
#define HERMON_CAP_IPOIB_CHECKSUM	BIT_ULL(7)
#define HERMON_CAP_PKEY_COUNTER		BIT_ULL(8)
#define HERMON_CAP_QKEY_COUNTER		BIT_ULL(9)
#define HERMON_CAP_MIXED_PORTS		BIT_ULL(12)
#define HERMON_CAP_LONG_LSO_HEADER	BIT_ULL(15)
#define HERMON_CAP_WINDOWS		BIT_ULL(16)
#define HERMON_CAP_MIGRATION		BIT_ULL(17)
#define HERMON_CAP_ATOMICS		BIT_ULL(18)
#define HERMON_CAP_UD_PORT_CHECK	BIT_ULL(20)
#define HERMON_CAP_ROCE			BIT_ULL(30)
#define HERMON_CAP_UDP_RSS		BIT_ULL(40)
#define HERMON_CAP_STEERING		GENMASK_ULL(42, 41)
#define   HERMON_CAP_MULTICAST_STEERING	BIT_ULL(42)
#define HERMON_CAP_COUNTERS		BIT_ULL(48)
#define HERMON_CAP_RSS_FRAGMENTS	BIT_ULL(52)
#define HERMON_CAP_SENSE		BIT_ULL(55)
#define HERMON_CAP_MANAGEMENT_EVENTS	BIT_ULL(59)
#define HERMON_CAP_WIDE_EQES		BIT_ULL(61)
#define HERMON_CAP_WIDE_CQES		BIT_ULL(62)

/* hermon_cap_answer.memory_flags */
#define HERMON_MEM_WINDOWS_2B		BIT(1)
#define HERMON_MEM_LOCAL_INVALIDATE	BIT(6)
#define HERMON_MEM_REMOTE_INVALIDATE	BIT(7)
#define HERMON_MEM_WINDOWS_2		BIT(9)
#define HERMON_MEM_RESERVED_LKEY	BIT(10)
#define HERMON_MEM_FAST_REGISTRATION	BIT(11)
#define HERMON_MEM_ROCE_V2		BIT(19)

/* Single bits of the fields that they are named after */
#define HERMON_CAP_TIMESTAMPS		BIT(7)
#define HERMON_CAP_BLUEFLAME		BIT(7)
#define HERMON_CAP_RSS_TOEPLITZ		BIT(4)
#define HERMON_CAP_RSS_XOR		BIT(5)
#define HERMON_CAP_RULES		BIT(7)
#define HERMON_CAP_REGISTERS		BIT(5)
#define HERMON_CAP_HOST_MAC		BIT(2)
#define HERMON_CAP_QUEUE_SOURCE_CHECK	BIT(19)
#define HERMON_CAP_QUEUE_PREFILLED_CQS	BIT(23)
#define HERMON_CAP_REPORT_CABLE_EVENTS	BIT(7)
#define HERMON_CAP_REPORT_DRIVER_NAME	BIT(8)
#define HERMON_CAP_REPORT_CLASSES	BIT(13)
#define HERMON_CAP_REPORT_PORT_COUNTERS	BIT(17)
#define HERMON_CAP_MAD_DEMUX		BIT(0)
#define HERMON_CAP_USER_CLOCK		BIT(7)

#define HERMON_CAP_SYSTEM_EQS		GENMASK(11, 0)

struct hermon_cap_answer {
	u8 reserved_00[16];
	u8 srq_wqes_log2;
	u8 qp_wqes_log2;
	u8 reserved_qps_log2;
	u8 qps_log2;
	u8 reserved_srqs_log2;
	u8 srqs_log2;
	u8 reserved_16[2];
	u8 reserved_eqs;
	u8 cqes_log2;
	u8 reserved_cqs_log2;
	u8 cqs_log2;
	u8 reserved_1c;
	u8 mpts_log2;
	u8 reserved_eqs_log2;
	u8 eqs_log2;
	u8 reserved_mtts_log2;
	u8 reserved_21;
	u8 reserved_mpts_log2;
	u8 reserved_23[3];
	__be16 system_eqs;
	u8 reserved_28;
	u8 initiator_depth_log2;
	u8 reserved_2a;
	u8 responder_depth_log2;
	u8 reserved_2c;
	u8 lso_bytes_log2;
	u8 rss_queues_log2;
	u8 reserved_2f[6];
	u8 ack_delay;
	u8 reserved_36;
	u8 ports;
	u8 message_bytes_log2;
	u8 reserved_39[3];
	__be16 static_rates;
	u8 timestamps;
	u8 reserved_3f;
	__be64 flags;
	u8 reserved_uars;
	u8 uar_mib_log2;
	u8 reserved_4a;
	u8 page_bytes_log2;
	u8 blueflame;
	u8 blueflame_bytes_log2;
	u8 reserved_4e[3];
	u8 send_sges;
	__be16 send_wqe_bytes;
	u8 reserved_54;
	u8 recv_sges;
	__be16 recv_wqe_bytes;
	u8 reserved_58[4];
	u8 host_mac;
	u8 reserved_5d[4];
	u8 group_members_log2;
	u8 reserved_62;
	u8 groups_log2;
	u8 reserved_pds;
	u8 pds_log2;
	u8 reserved_xrcds;
	u8 xrcds_log2;
	__be32 counters;
	u8 reserved_6c[4];
	__be32 queue_flags;
	u8 reserved_74[2];
	u8 rules;
	u8 rule_members;
	u8 reserved_78[2];
	u8 registers;
	u8 reserved_7b[5];
	__be16 rdmarc_bytes;
	__be16 qpc_bytes;
	__be16 auxc_bytes;
	__be16 altc_bytes;
	__be16 eqc_bytes;
	__be16 cqc_bytes;
	__be16 srqc_bytes;
	__be16 cmpt_bytes;
	__be16 mtt_bytes;
	__be16 dmpt_bytes;
	__be32 memory_flags;
	__be32 reserved_lkey;
	__be32 report_flags;
	__be64 icm_bytes;
	__be32 first_fast_qpn; /* firmware steers to these by a short cut */
	__be32 fast_qpns;
	__be32 mad_demux;
	u8 reserved_b4[13];
	u8 user_clock;
	u8 reserved_c2[62];
};

static_assert(offsetof(struct hermon_cap_answer, flags) == 0x40);
static_assert(offsetof(struct hermon_cap_answer, rdmarc_bytes) == 0x80);
static_assert(sizeof(struct hermon_cap_answer) == 0x100);

/* What a port runs, offers, or has sensed on its cable */
enum hermon_port_kind {
	HERMON_KIND_NONE	= 0,
	HERMON_KIND_INFINIBAND	= 1,
	HERMON_KIND_ETHERNET	= 2,
	HERMON_KIND_EITHER	= 3,
};

/* hermon_port_answer.kinds, beside those that it offers */
#define HERMON_PORT_SUGGESTS_ETHERNET	BIT(3)
#define HERMON_PORT_SUGGESTS_SENSING	BIT(4)
#define HERMON_PORT_LINK_UP		BIT(7)

#define HERMON_PORT_NEGOTIATES		BIT(7)
#define HERMON_PORT_SPEED		0x6f

enum hermon_ether_speed {
	HERMON_SPEED_10G_4_LANES	= 0x00,
	HERMON_SPEED_10G		= 0x01,
	HERMON_SPEED_1G			= 0x02,
	HERMON_SPEED_100M		= 0x04,
	HERMON_SPEED_20G		= 0x08,
	HERMON_SPEED_56G		= 0x20,
	HERMON_SPEED_40G		= 0x40,
};

struct hermon_port_answer {
	u8 kinds;
	u8 negotiation;
	__be16 ether_mtu;
	u8 reserved_04;
	u8 speed;
	u8 reserved_06;
	u8 gids_pkeys_log2;
	u8 reserved_08[2];
	u8 vlans_macs_log2;
	u8 reserved_0b[7];
	u8 mac[6];
};

static_assert(offsetof(struct hermon_port_answer, mac) == 0x12);

/* With system EQs, the share of them that this PCI function may use */
struct hermon_function_answer {
	u8 reserved_00[4];
	__be16 reserved_eqs;
	__be16 eqs;
};

#define HERMON_TOPSPIN_SIGNATURE	0x05ad

struct hermon_adapter_answer {
	u8 reserved_00[16];
	u8 intx_bit;
	u8 reserved_11[15];
	__be16 signature_head;
	u8 reserved_22[30];
	char topspin_board_id[64];
	u8 reserved_80[112];
	union {
		/* Text, with the bytes of each word reversed */
		u8 board_id[16];
		struct {
			u8 reserved_f0[14];
			__be16 signature_tail;
		};
	};
};

static_assert(sizeof(struct hermon_adapter_answer) == 0x100);

#define HERMON_HCA_VERSION		2

/* hermon_hca_config.cache_line */
#define HERMON_HCA_LINE_16_LOG2		GENMASK(7, 5)
#define HERMON_HCA_LINE_VALID		BIT(4)

/* hermon_hca_config.flags */
#define HERMON_HCA_UD_PORT_CHECK	BIT(0)
#define HERMON_HCA_BIG_ENDIAN_HOST	BIT(1)
#define HERMON_HCA_IPOIB_CHECKSUM	BIT(3)
#define HERMON_HCA_COUNTERS		BIT(4)
#define HERMON_HCA_RULES		BIT(6)
#define HERMON_HCA_RSS_FRAGMENTS	BIT(13)

/* hermon_hca_config.entry_sizes */
#define HERMON_HCA_WIDE_EQES		BIT(29)
#define HERMON_HCA_WIDE_CQES		BIT(30)

#define HERMON_HCA_CABLE_EVENTS		BIT(31)
#define HERMON_HCA_UNICAST_STEERING	BIT(3)
#define HERMON_HCA_WINDOWS		BIT(7)

/* In place of the EQ table's size: go by hermon_hca_config.system_eqs. */
#define HERMON_HCA_USE_SYSTEM_EQS	0x1f

/* What firmware's rules for one kind of link must be able to tell apart */
#define HERMON_HCA_RULES_TCP_UDP	GENMASK(2, 1)
#define HERMON_HCA_RULES_ADDRESSES	8

struct hermon_rules_config {
	u8 reserved;
	u8 protocols;
	__be16 addresses;
};

/*
 * INIT_HCA's input, and QUERY_HCA's output. A field called "table" is the
 * table's ICM address, with the logarithm of its entry count in the low bits.
 */
struct hermon_hca_config {
	u8 version;
	u8 reserved_001[11];
	__be16 clock_mhz;
	u8 cache_line;
	u8 reserved_00f[5];
	__be32 flags;
	__be32 events;
	u8 reserved_01c[20];
	__be64 qpc_table;
	u8 reserved_038[16];
	__be64 srqc_table;
	__be64 cqc_table;
	__be32 entry_sizes;
	u8 reserved_05c[4];
	__be64 altc_base;
	u8 reserved_068[8];
	__be64 auxc_base;
	u8 reserved_078[8];
	__be64 eqc_table;
	u8 reserved_088[2];
	__be16 system_eqs;
	u8 reserved_08c[4];
	__be64 rdmarc_base_depth_log2;
	u8 reserved_098[40];
	__be64 mcg_base;
	u8 reserved_0c8[11];
	u8 mcg_entry_log2;
	u8 reserved_0d4[3];
	u8 mcg_heads_log2;
	u8 steering;
	u8 reserved_0d9[2];
	u8 mcg_entries_log2;
	u8 reserved_0dc[20];
	__be64 dmpt_base;
	u8 windows;
	u8 reserved_0f9[2];
	u8 dmpt_entries_log2;
	u8 reserved_0fc[4];
	__be64 mtt_base;
	__be64 cmpt_base;
	u8 reserved_110[26];
	u8 uars_log2;
	u8 uar_pages_log2;
	u8 reserved_12c[20];
	char driver_name[64];
	u8 reserved_180[80];
	__be64 rules_base;
	u8 reserved_1d8[11];
	u8 rule_entry_log2;
	u8 reserved_1e4[7];
	u8 rule_entries_log2;
	u8 reserved_1ec[4];
	struct hermon_rules_config ethernet_rules;
	struct hermon_rules_config infiniband_rules;
};

static_assert(offsetof(struct hermon_hca_config, eqc_table) == 0x80);
static_assert(offsetof(struct hermon_hca_config, mtt_base) == 0x100);
static_assert(sizeof(struct hermon_hca_config) == 0x1f8);

/* hermon_port_config.changes */
#define HERMON_PORT_SET_MTU		BIT(22)
#define HERMON_PORT_SET_LANES		BIT(21)
#define HERMON_PORT_MTU			GENMASK(15, 12)
#define HERMON_PORT_LANES		GENMASK(7, 4)
#define HERMON_PORT_RESET_QKEY_COUNTER	BIT(0)

/* SET_PORT for InfiniBand. The capability mask is always applied. */
struct hermon_port_config {
	__be32 changes;
	__be32 capability_mask;
};

/* MAD_IFC with HERMON_MAD_IFC_RECEIVED: how the MAD arrived */
struct hermon_mad_origin {
	__be32 local_qpn;
	__be32 reserved_04;
	__be32 remote_qpn;
	u8 sl;
	u8 grh_path_bits;
	u8 reserved_0e[4];
	__be16 pkey_index;
	u8 reserved_14[44];
	u8 grh[40];
};

static_assert(offsetof(struct hermon_mad_origin, grh) == 0x40);

/* The vendor's attribute that tells FDR10 from QDR */
#define HERMON_ATTR_EXTENDED_PORT_INFO	0xff90
#define HERMON_EXTENDED_SPEED_BYTE	15
#define   HERMON_EXTENDED_SPEED_FDR10	BIT(0)

/* Firmware answers these vendor classes besides the standard ones. */
#define HERMON_MAD_CLASS_VENDOR_1	0x09
#define HERMON_MAD_CLASS_VENDOR_2	0x0a

#endif
