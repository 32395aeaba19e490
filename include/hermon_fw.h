/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the card can do, and how much of it the driver sets up. */
#ifndef HERMON_FW_H
#define HERMON_FW_H

#include <linux/if_ether.h>

#include "hermon_bus.h"

#define HERMON_MAX_PORTS	2
#define HERMON_MAX_GIDS		128
#define HERMON_MAX_PKEYS	128

/* A reset has brought up other firmware or settings, which need a new device. */
#define HERMON_FIRMWARE_CHANGED	(-ESTALE)

/* The context tables, which live in ICM: host memory lent to the card */
enum hermon_table_id {
	HERMON_TABLE_QP_CMPT,
	HERMON_TABLE_SRQ_CMPT,
	HERMON_TABLE_CQ_CMPT,
	HERMON_TABLE_EQ_CMPT,
	HERMON_TABLE_QPC,
	HERMON_TABLE_AUXC,
	HERMON_TABLE_ALTC,
	HERMON_TABLE_RDMARC,
	HERMON_TABLE_SRQC,
	HERMON_TABLE_CQC,
	HERMON_TABLE_EQC,
	HERMON_TABLE_DMPT,
	HERMON_TABLE_MTT,
	HERMON_TABLE_MCG,
	HERMON_TABLES
};

/* The numbers of one kind of object: firmware keeps those below @reserved. */
struct hermon_range {
	u32 reserved;
	u32 end;
};

/* What firmware says of itself before it runs */
struct hermon_fw_info {
	u16 major;
	u16 minor;
	u16 subminor;
	u16 revision;
	u32 area_bytes;
	u32 commands;
	u32 error_words;
	struct hermon_location error_buffer;
	struct hermon_location clear_interrupt;
	struct hermon_location clock;
};

struct hermon_port_caps {
	u16 gids;
	u16 pkeys;
	u16 macs;
	u16 vlans;
	u16 mtu;
	u8 mac[ETH_ALEN];
	u8 kinds;
	u8 suggested_kind;
	bool suggests_sensing;
};

/* Firmware's answers, decoded and checked */
struct hermon_caps {
	u64 flags;
	u32 memory_flags;
	u32 report_flags;
	bool timestamps;
	bool user_clock;
	bool prefilled_cqs;
	bool mad_demux;
	bool toeplitz;
	bool source_check;
	bool traffic_classes;
	bool host_mac;
	bool registers;

	struct hermon_range qps, srqs, cqs, eqs, mpts, pds, xrcds;
	u32 reserved_mtts;
	u32 system_eqs;
	u32 counters; /* those below this can be used */
	u32 groups;
	u32 group_members;
	u32 rule_members; /* 0 if firmware cannot keep the table */
	u32 rule_reserved_qps;
	u64 icm_bytes;
	u16 entry_bytes[HERMON_TABLES];

	u32 qp_wqes;
	u32 srq_wqes;
	u32 cqes;
	u32 send_sges;
	u32 recv_sges;
	u32 send_wqe_bytes;
	u32 initiator_depth;
	u32 responder_depth;
	u32 reserved_lkey;
	u32 min_page_bytes;
	u32 uar_bytes;
	u32 blueflame_bytes;
	u32 rss_queues;
	u16 static_rates;
	u16 clock_mhz;
	u8 message_log2;
	u8 lso_log2;
	u8 ack_delay;
	u8 cqe_log2;
	u8 eqe_log2;
	u8 intx_bit;

	u8 ports;
	struct hermon_port_caps port[HERMON_MAX_PORTS];
	char board_id[65];
};

/* The sizes that an administrator can choose. All are powers of two; no rules is 0. */
enum hermon_size_id {
	HERMON_SIZE_QPS,
	HERMON_SIZE_SRQS,
	HERMON_SIZE_CQS,
	HERMON_SIZE_MRS,
	HERMON_SIZE_MTTS,
	HERMON_SIZE_GROUPS,
	HERMON_SIZE_RULES,
	HERMON_SIZE_COMPLETION_EQ,
	HERMON_SIZE_ASYNC_EQ,
	HERMON_SIZES
};

/* A table's first @fixed entries are backed from the start and for good. */
struct hermon_table_plan {
	u64 base;
	u64 bytes;
	u32 entries;
	u32 fixed;
	u8 entry_log2;
};

struct hermon_profile {
	u32 sizes[HERMON_SIZES];
	struct hermon_table_plan tables[HERMON_TABLES];
	u64 icm_bytes;
	u32 special_qpn;
};

void hermon_caps_show_version(const struct hermon_dev *dev, char *text,
			      size_t bytes);
int hermon_caps_query_fw(struct hermon_dev *dev);
int hermon_caps_query(struct hermon_dev *dev);
int hermon_caps_query_running(struct hermon_dev *dev);
void hermon_caps_query_clock(struct hermon_dev *dev);
int hermon_caps_confirm_fw(struct hermon_dev *dev);
int hermon_caps_confirm(struct hermon_dev *dev);

void hermon_profile_defaults(u32 sizes[HERMON_SIZES]);
int hermon_profile_plan(struct hermon_dev *dev);

int hermon_fw_start(struct hermon_dev *dev);
int hermon_fw_restart(struct hermon_dev *dev);
void hermon_fw_stop(struct hermon_dev *dev);
int hermon_hca_start(struct hermon_dev *dev);
void hermon_hca_stop(struct hermon_dev *dev);
int hermon_special_qps_start(struct hermon_dev *dev);
void hermon_special_qps_stop(struct hermon_dev *dev);

#endif
