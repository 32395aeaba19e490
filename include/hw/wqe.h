/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Work queue entries, segment by segment. */
#ifndef HERMON_HW_WQE_H
#define HERMON_HW_WQE_H

#include "hw/context.h"

/* A WQE's size is counted in these. */
#define HERMON_WQE_UNIT_LOG2		4
#define HERMON_WQE_UNIT_BYTES		BIT(HERMON_WQE_UNIT_LOG2)

/*
 * The card reads ahead of the last valid send WQE, a chunk at a time. A chunk
 * that starts with the stamp is thrown away and read again when it is needed.
 */
#define HERMON_CHUNK_LOG2		6
#define HERMON_CHUNK_BYTES		BIT(HERMON_CHUNK_LOG2)
#define HERMON_PREFETCH_BYTES		2048
#define HERMON_STAMP			0xffffffff

#define HERMON_READ_WQE_BYTES		512
#define HERMON_FAST_REG_PAGES		511
#define HERMON_PAGE_LIST_ALIGN		64

/* A scatter entry with this key ends a receive WQE's list. */
#define HERMON_END_LKEY			0x100

enum hermon_send_opcode {
	HERMON_SEND_NOP			= 0x00,
	HERMON_SEND_INVALIDATE		= 0x01,
	HERMON_SEND_WRITE		= 0x08,
	HERMON_SEND_WRITE_IMMEDIATE	= 0x09,
	HERMON_SEND_PLAIN		= 0x0a,
	HERMON_SEND_IMMEDIATE		= 0x0b,
	HERMON_SEND_LSO			= 0x0e,
	HERMON_SEND_READ		= 0x10,
	HERMON_SEND_COMPARE_SWAP	= 0x11,
	HERMON_SEND_FETCH_ADD		= 0x12,
	HERMON_SEND_MASKED_COMPARE_SWAP	= 0x14,
	HERMON_SEND_MASKED_FETCH_ADD	= 0x15,
	HERMON_SEND_BIND		= 0x18,
	HERMON_SEND_FAST_REGISTER	= 0x19,
	HERMON_SEND_LOCAL_INVALIDATE	= 0x1b,
};

/* hermon_control_seg.owner_opcode */
#define HERMON_WQE_ODD_LAP		BIT(31)
#define HERMON_WQE_BLUEFLAME_COUNT	GENMASK(23, 8)
#define HERMON_WQE_REREAD		BIT(6)

/* hermon_control_seg.fence_units */
#define HERMON_WQE_FENCE		BIT(6)
#define HERMON_WQE_UNITS		GENMASK(5, 0)

/* hermon_control_seg.flags */
#define HERMON_WQE_XRC_SRQN		GENMASK(31, 8)
#define HERMON_WQE_STRONG_ORDER		BIT(7)
#define HERMON_WQE_CHECKSUMS		GENMASK(5, 4)
#define HERMON_WQE_SIGNALED		GENMASK(3, 2)
#define HERMON_WQE_SOLICITED		BIT(1)
#define HERMON_WQE_NO_ICRC		BIT(1)	/* in its place, for whole frames */
#define HERMON_WQE_LOOP_BACK		BIT(0)

/* hermon_control_seg.insert */
#define HERMON_WQE_INSERT_VLAN		BIT(6)

/* BlueFlame puts a QP's number over that byte, where these bits would be flags. */
#define HERMON_QPN_INSERTS_VLAN		GENMASK(7, 6)

/* The card pads a frame, but takes none shorter than this. */
#define HERMON_MIN_FRAME_BYTES		17

/* The same word on QP0 and QP1 */
#define HERMON_MLX_VL15			BIT(17)
#define HERMON_MLX_KEEP_SLID		BIT(16)
#define HERMON_MLX_SL			GENMASK(11, 8)

/* hermon_control_seg.immediate on QP0 and QP1 */
#define HERMON_MLX_DLID			GENMASK(31, 16)

/* On Ethernet, QP1 repeats its destination MAC over those two words. */
#define HERMON_MLX_MAC_HIGH		GENMASK(31, 16)

struct hermon_control_seg {
	__be32 owner_opcode;
	union {
		struct {
			__be16 vlan;
			u8 insert;
			u8 fence_units;
		};
		__be32 qpn_fence_units; /* for BlueFlame: the send doorbell's value too */
	};
	__be32 flags;
	__be32 immediate;
};

/* In a length word: the bytes follow in place. A plain 0 would mean 2 GiB. */
#define HERMON_INLINE			BIT(31)

struct hermon_data_seg {
	__be32 length;
	__be32 lkey;
	__be64 address;
};

/* It may not cross a chunk's end. */
struct hermon_inline_seg {
	__be32 length;
	u8 data[];
};

struct hermon_remote_seg {
	__be64 address;
	__be32 rkey;
	__be32 reserved;
};

/* A masked compare-and-swap has two: the values, then their masks. */
struct hermon_atomic_seg {
	__be64 swap_add;
	__be64 compare;
};

#define HERMON_AV_TAGGED		BIT(29)
#define HERMON_AV_PORT			GENMASK(25, 24)
#define HERMON_AV_PD			GENMASK(23, 0)

struct hermon_av {
	__be32 port_pd;
	struct hermon_route route;
};

#define HERMON_AV_MULTICAST_LID		0xc000

/* All zeros on InfiniBand */
struct hermon_av_link {
	__be16 vlan;
	u8 dmac[6];
};

struct hermon_datagram_seg {
	struct hermon_av av;
	__be32 qpn;
	__be32 qkey;
	struct hermon_av_link link;
};

static_assert(sizeof(struct hermon_datagram_seg) == 48);

#define HERMON_LSO_MSS			GENMASK(29, 16)
#define HERMON_LSO_HEADER_BYTES		GENMASK(15, 0)

struct hermon_lso_seg {
	__be32 mss_header_bytes;
	u8 header[];
};

/* hermon_register_seg.access */
#define HERMON_REGISTER_LOCAL_READ	BIT(27)
#define HERMON_REGISTER_LOCAL_WRITE	BIT(28)
#define HERMON_REGISTER_REMOTE_READ	BIT(29)
#define HERMON_REGISTER_REMOTE_WRITE	BIT(30)
#define HERMON_REGISTER_ATOMIC		BIT(31)

struct hermon_register_seg {
	__be32 access;
	__be32 key;
	__be64 page_list;
	__be64 iova;
	__be64 length;
	__be32 reserved_20;
	__be32 page_log2;
	__be64 reserved_28;
};

static_assert(sizeof(struct hermon_register_seg) == 48);

/* hermon_bind_seg.kind; its access has the remote rights of a registration. */
#define HERMON_BIND_TYPE_2		BIT(31)
#define HERMON_BIND_ZERO_BASED		BIT(30)

struct hermon_bind_seg {
	__be32 access;
	__be32 kind;
	__be32 window_key;
	__be32 region_key;
	__be64 address;
	__be64 length;
};

static_assert(sizeof(struct hermon_bind_seg) == 32);

struct hermon_invalidate_seg {
	__be64 reserved_00;
	__be32 key;
	__be32 reserved_0c[5];
};

static_assert(sizeof(struct hermon_invalidate_seg) == 32);

/* The card walks an SRQ by these links, starting at slot 0. */
struct hermon_srq_wqe {
	__be16 reserved_00;
	__be16 next;
	__be32 reserved_04[3];
	struct hermon_data_seg scatter[];
};

static_assert(sizeof(struct hermon_srq_wqe) == 16);

#endif
