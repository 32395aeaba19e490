/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Completion queue entries. */
#ifndef HERMON_HW_CQE_H
#define HERMON_HW_CQE_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

/* What a ring holds when the driver, and not firmware, marks it empty */
#define HERMON_CQE_PREFILL		0xcc

/* hermon_cqe.owner_opcode */
#define HERMON_CQE_ODD_LAP		BIT(7)
#define HERMON_CQE_SEND			BIT(6)
#define HERMON_CQE_OPCODE		GENMASK(4, 0)

/* A send completion repeats its WQE's opcode instead. */
enum hermon_cqe_opcode {
	HERMON_CQE_WRITE_IMMEDIATE	= 0x00,
	HERMON_CQE_RECEIVE		= 0x01,
	HERMON_CQE_RECEIVE_IMMEDIATE	= 0x02,
	HERMON_CQE_RECEIVE_INVALIDATE	= 0x03,
	HERMON_CQE_RESIZE		= 0x16,
	HERMON_CQE_ERROR		= 0x1e,
};

enum hermon_syndrome {
	HERMON_SYNDROME_LOCAL_LENGTH	= 0x01,
	HERMON_SYNDROME_LOCAL_OPERATION	= 0x02,
	HERMON_SYNDROME_LOCAL_PROTECTION = 0x04,
	HERMON_SYNDROME_FLUSHED		= 0x05,
	HERMON_SYNDROME_BIND		= 0x06,
	HERMON_SYNDROME_BAD_RESPONSE	= 0x10,
	HERMON_SYNDROME_LOCAL_ACCESS	= 0x11,
	HERMON_SYNDROME_REMOTE_REQUEST	= 0x12,
	HERMON_SYNDROME_REMOTE_ACCESS	= 0x13,
	HERMON_SYNDROME_REMOTE_OPERATION = 0x14,
	HERMON_SYNDROME_RETRIES		= 0x15,
	HERMON_SYNDROME_RNR_RETRIES	= 0x16,
	HERMON_SYNDROME_REMOTE_ABORTED	= 0x22,
};

/* hermon_cqe.qpn: the frame had such a tag, which is in hermon_cqe.sl */
#define HERMON_CQE_VLAN			BIT(29)
#define HERMON_CQE_SERVICE_VLAN		BIT(30)

/* hermon_cqe.source */
#define HERMON_CQE_GRH			BIT(31)
#define HERMON_CQE_PATH_BITS		GENMASK(30, 24)

#define HERMON_CQE_SL			GENMASK(15, 12)
#define HERMON_CQE_PKEY_INDEX		GENMASK(6, 0)	/* QP1's immediate */

/* hermon_cqe.ip_status */
#define HERMON_CQE_IP_GOOD		BIT(12)
#define HERMON_CQE_TCP_OR_UDP		GENMASK(11, 10)
#define HERMON_CQE_IPV4			BIT(6)

/* hermon_cqe.l4_status */
#define HERMON_CQE_L4_GOOD		BIT(2)
#define HERMON_CQE_BAD_FCS		BIT(4)

/* A wide entry is twice this size, and this is its second half. */
struct hermon_cqe {
	__be32 qpn;
	__be32 immediate;
	__be32 source;
	__be16 sl;
	union {
		struct {
			__be16 slid;
			__be16 ip_status;
			u8 reserved_12;
			u8 l4_status;
		};
		u8 smac[6]; /* of a RoCE datagram */
	};
	__be32 length;
	__be16 wqe_index;
	union {
		__be16 checksum;
		struct {
			u8 vendor_error;
			u8 syndrome;
		};
	};
	u8 reserved_1c;
	u8 time_low[2]; /* of a timestamp, whose upper 32 bits replace sl and slid */
	u8 owner_opcode;
};

static_assert(sizeof(struct hermon_cqe) == 32);

#endif
