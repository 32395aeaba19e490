/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The contexts in which objects are handed to the card. */
#ifndef HERMON_HW_CONTEXT_H
#define HERMON_HW_CONTEXT_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/stddef.h>
#include <linux/types.h>

/* A translation entry is a page's bus address with this bit. */
#define HERMON_MTT_PRESENT		BIT_ULL(0)

/* A ring's pages: their size over 4 KiB, and a byte offset into the MTT */
struct hermon_ring_context {
	u8 page_log2;
	u8 reserved[2];
	u8 mtt_high;
	__be32 mtt_low;
};

#define HERMON_EQC_STATE		GENMASK(11, 8)
#define   HERMON_EQC_ARMED		9

struct hermon_eq_context {
	__be32 flags;
	u8 reserved_04[8];
	u8 entries_log2;
	u8 reserved_0d[9];
	__be16 vector;
	struct hermon_ring_context ring;
	u8 reserved_20[32];
};

static_assert(sizeof(struct hermon_eq_context) == 0x40);

#define HERMON_CQC_TIMESTAMPS		BIT(19)
#define HERMON_CQC_ENTRIES_LOG2		GENMASK(28, 24)
#define HERMON_CQC_UAR			GENMASK(23, 0)

struct hermon_cq_context {
	__be32 flags;
	u8 reserved_04[8];
	__be32 size_uar;
	__be16 moderation_us;
	__be16 moderation_count;
	u8 reserved_14[3];
	u8 eqn;
	struct hermon_ring_context ring;
	u8 reserved_20[24];
	__be64 record;
};

static_assert(sizeof(struct hermon_cq_context) == 0x40);

#define HERMON_SRQC_STATE		GENMASK(31, 28)
#define   HERMON_SRQC_ERROR		1
#define HERMON_SRQC_SLOTS_LOG2		GENMASK(27, 24)

struct hermon_srq_context {
	__be32 state_size_srqn;
	u8 stride_16_log2;
	u8 reserved_05;
	__be16 xrcd;
	__be32 cqn;
	__be32 reserved_0c;
	struct hermon_ring_context ring;
	__be32 pd;
	__be16 limit;
	u8 reserved_1e[10];
	__be64 record;
};

static_assert(sizeof(struct hermon_srq_context) == 0x30);

/* Paths and address vectors alike */
#define HERMON_ADDR_GRH			BIT(7)
#define HERMON_ADDR_PATH_BITS		GENMASK(6, 0)
#define HERMON_ADDR_SL			GENMASK(31, 28)
#define HERMON_ADDR_PRIORITY		GENMASK(31, 29)	/* in its place, on Ethernet */
#define HERMON_ADDR_TRAFFIC_CLASS	GENMASK(27, 20)
#define HERMON_ADDR_FLOW_LABEL		GENMASK(19, 0)
#define HERMON_ADDR_RATE_BIAS		5

/* How to reach a peer: the part that a path and a vector have in common */
struct hermon_route {
	u8 counter;
	u8 grh_path_bits;
	__be16 dlid;
	u8 ack_timeout;
	u8 sgid_index;
	u8 rate;
	u8 hop_limit;
	__be32 sl_class_flow;
	u8 dgid[16];
};

#define HERMON_PATH_PKEY_INDEX		GENMASK(6, 0)
#define HERMON_PATH_ACK_TIMEOUT		GENMASK(7, 3)
#define HERMON_PATH_ETHERNET		BIT(0)	/* beside the timeout */
#define HERMON_PATH_NO_COUNTER		0xff

/* hermon_path.schedule; a path keeps its SL here and not in its route. */
#define HERMON_SCHEDULE_DATA		0x83
#define HERMON_SCHEDULE_QP0		0x3f
#define HERMON_SCHEDULE_PORT_2		BIT(6)
#define HERMON_SCHEDULE_SL		GENMASK(5, 2)
#define HERMON_SCHEDULE_PRIORITY	GENMASK(5, 3)	/* in its place, on Ethernet */

/* hermon_path.flags and .control */
#define HERMON_PATH_CHECK_MULTICAST	BIT(1)
#define HERMON_PATH_TAGGED		BIT(6)
#define HERMON_PATH_CHECK_BY_COUNTER	BIT(7)

/* hermon_path.forced: what a WQE cannot override. No layout names bit 7. */
#define HERMON_PATH_FORCE_VLAN		BIT(3)
#define HERMON_PATH_FORCE_PRIORITY	BIT(6)
#define HERMON_PATH_QP1_BIT_7		BIT(7)

/* On Ethernet, a route's path bits are the slot of the source MAC. */
struct hermon_path {
	u8 flags;
	u8 control;
	u8 reserved_02;
	u8 pkey_index;
	struct hermon_route route;
	u8 schedule;
	u8 vlan_slot;
	u8 forced;
	u8 reserved_23[3];
	u8 dmac[6];
};

static_assert(sizeof(struct hermon_path) == 0x2c);

#define HERMON_RSS_QUEUES_LOG2		GENMASK(27, 24)
#define HERMON_RSS_TOEPLITZ		1
#define HERMON_RSS_KEY_BYTES		40

/* hermon_rss_context.fields, each for both versions of IP */
#define HERMON_RSS_UDP			(BIT(0) | BIT(1))
#define HERMON_RSS_TCP			(BIT(2) | BIT(4))
#define HERMON_RSS_IP			(BIT(3) | BIT(5))

/* It lies over the end of the path and over the alternate one. */
struct hermon_rss_context {
	u8 path[0x24];
	__be32 block;
	__be32 unhashed_qpn;
	u8 reserved_2c[2];
	u8 function;
	u8 fields;
	u8 key[HERMON_RSS_KEY_BYTES];
	__be32 udp_block;
};

/* hermon_qp_context.optional: fields that a transition takes only if asked */
#define HERMON_QPC_SET_ALT_PATH		BIT(0)
#define HERMON_QPC_SET_ACCESS		GENMASK(3, 1)
#define HERMON_QPC_SET_PKEY_INDEX	BIT(4)
#define HERMON_QPC_SET_QKEY		BIT(5)
#define HERMON_QPC_SET_RNR_TIMER	BIT(6)
#define HERMON_QPC_SET_PATH		BIT(7)
#define HERMON_QPC_SET_INITIATOR_DEPTH	BIT(8)
#define HERMON_QPC_SET_RESPONDER_DEPTH	BIT(9)
#define HERMON_QPC_SET_MIGRATION	BIT(10)
#define HERMON_QPC_SET_RETRIES		BIT(12)
#define HERMON_QPC_SET_RNR_RETRIES	BIT(13)
#define HERMON_QPC_SET_ACK_TIMEOUT	BIT(14)
#define HERMON_QPC_SET_SCHEDULE		BIT(16)
#define HERMON_QPC_SET_COUNTER		BIT(20)

/* hermon_qp_context.flags */
#define HERMON_QPC_STATE		GENMASK(31, 28)
#define HERMON_QPC_TRANSPORT		GENMASK(19, 16)
#define HERMON_QPC_RSS			BIT(13)
#define HERMON_QPC_MIGRATION		GENMASK(12, 11)

enum hermon_qp_state {
	HERMON_QPS_RESET	= 0,
	HERMON_QPS_INIT		= 1,
	HERMON_QPS_RTR		= 2,
	HERMON_QPS_RTS		= 3,
	HERMON_QPS_SQ_ERROR	= 4,
	HERMON_QPS_SQ_DRAINED	= 5,
	HERMON_QPS_ERROR	= 6,
	HERMON_QPS_SQ_DRAINING	= 7,
};

enum hermon_transport {
	HERMON_TRANSPORT_RC	= 0,
	HERMON_TRANSPORT_UC	= 1,
	HERMON_TRANSPORT_UD	= 3,
	HERMON_TRANSPORT_XRC	= 6,
	HERMON_TRANSPORT_MLX	= 7,
};

enum hermon_migration {
	HERMON_MIGRATION_ARMED	= 0,
	HERMON_MIGRATION_REARM	= 1,
	HERMON_MIGRATION_DONE	= 3,
};

/* hermon_qp_context.mtu_message */
#define HERMON_QPC_MTU			GENMASK(7, 5)
#define HERMON_QPC_MESSAGE_LOG2		GENMASK(4, 0)
#define   HERMON_MAD_MESSAGE_LOG2	11
#define   HERMON_UD_MESSAGE_LOG2	13
#define HERMON_QPC_WHOLE_FRAMES		0xff

/* hermon_qp_context.rq_shape and .sq_shape */
/* The card should ignore it, but a ConnectX-3 has seen no other value. */
#define HERMON_QPC_NO_RING		0xfc
#define HERMON_QPC_NO_PREFETCH		BIT(7)
#define HERMON_QPC_SLOTS_LOG2		GENMASK(6, 3)
#define HERMON_QPC_STRIDE_16_LOG2	GENMASK(2, 0)

/* hermon_qp_context.privileges */
#define HERMON_QPC_RESERVED_LKEY	BIT(4)
#define HERMON_QPC_ROCE_V2		BIT(7)

/* hermon_qp_context.requester */
#define HERMON_QPC_ACK_INTERVAL_LOG2	GENMASK(31, 28)
#define   HERMON_ACK_INTERVAL_LOG2	8
#define HERMON_QPC_DEPTH_LOG2		GENMASK(23, 21)
#define HERMON_QPC_RETRIES		GENMASK(18, 16)
#define HERMON_QPC_RNR_RETRIES		GENMASK(15, 13)
#define HERMON_QPC_FAST_REGISTRATION	BIT(11)

/* hermon_qp_context.responder, which has HERMON_QPC_DEPTH_LOG2 too */
#define HERMON_QPC_REMOTE_READ		BIT(15)
#define HERMON_QPC_REMOTE_WRITE		BIT(14)
#define HERMON_QPC_REMOTE_ATOMIC	BIT(13)
#define HERMON_QPC_NO_CREDITS		BIT(4)

#define HERMON_QPC_RNR_TIMER		GENMASK(28, 24)
#define HERMON_QPC_PSN			GENMASK(23, 0)
#define HERMON_QPC_HAS_SRQ		BIT(24)
#define HERMON_QPC_INLINE_RECEIVE	BIT(25)
#define HERMON_QPC_KEEP_VLAN		BIT(30)

/* The mailbox of every QP transition, and of QUERY_QP */
struct hermon_qp_context {
	__be32 optional;
	__be32 reserved_04;
	__be32 flags;
	__be32 pd;
	u8 mtu_message;
	u8 rq_shape;
	u8 sq_shape;
	u8 privileges;
	__be32 uar;
	__be32 qpn;
	__be32 remote_qpn;
	union {
		struct {
			struct hermon_path path;
			struct hermon_path alt_path;
			__be32 requester;
		};
		struct hermon_rss_context rss;
	};
	__be32 reserved_7c;
	__be32 send_psn;
	__be32 send_cqn;
	__be16 udp_port;
	u8 reserved_8a[14];
	__be32 responder;
	__be32 rnr_timer_recv_psn;
	__be32 xrcd;
	__be32 recv_cqn;
	__be64 record;
	__be32 qkey;
	__be32 srqn;
	u8 reserved_b8[16];
	__be32 receive_options;
	__be32 reserved_cc;
	struct hermon_ring_context ring;
	u8 reserved_d8[40];
};

static_assert(offsetof(struct hermon_qp_context, requester) == 0x78);
static_assert(offsetof(struct hermon_qp_context, record) == 0xa8);
static_assert(sizeof(struct hermon_qp_context) == 0x100);

/* QP0 and QP1 of both ports take the first half of an aligned block. */
#define HERMON_SPECIAL_QP_BLOCK		8
#define HERMON_SPECIAL_QP1_OFFSET	2

/* hermon_mpt.flags */
#define HERMON_MPT_STATUS		GENMASK(31, 28)
#define   HERMON_MPT_FREE		0x3
#define   HERMON_MPT_SOFTWARE		0xf
/* No published layout names this bit; mlx4 sets it on every region. */
#define HERMON_MPT_BIT_17		BIT(17)
#define HERMON_MPT_BIND			BIT(15)
#define HERMON_MPT_ATOMIC		BIT(14)
#define HERMON_MPT_REMOTE_WRITE		BIT(13)
#define HERMON_MPT_REMOTE_READ		BIT(12)
#define HERMON_MPT_LOCAL_WRITE		BIT(11)
#define HERMON_MPT_LOCAL_READ		BIT(10)
#define HERMON_MPT_PHYSICAL		BIT(9)
#define HERMON_MPT_REGION		BIT(8)

#define HERMON_MPT_BOUND_TO_QP		BIT(7)

/* hermon_mpt.pd */
#define HERMON_MPT_MAY_GRANT_REMOTE	BIT(28)
#define HERMON_MPT_FAST_REGISTRATION	BIT(27)
#define HERMON_MPT_INVALIDATE		GENMASK(25, 24)

/* A memory key is hermon_mpt.key, rotated left by this much. */
#define HERMON_KEY_ROTATION		8

/* A region or a window */
struct hermon_mpt {
	__be32 flags;
	__be32 qp;
	__be32 key;
	__be32 pd;
	__be64 iova;
	__be64 length;
	u8 reserved_20[12];
	__be32 mtt_high;
	__be32 mtt_low;
	__be32 fast_mtts;
	__be32 page_log2;
	__be32 reserved_3c;
};

static_assert(sizeof(struct hermon_mpt) == 0x40);

#define HERMON_MCG_ENTRY_LOG2		10
#define HERMON_MCG_MEMBERS		248
#define HERMON_MCG_NEXT			GENMASK(31, 6)
#define HERMON_MCG_PROTOCOL		GENMASK(31, 30)
#define   HERMON_MCG_INFINIBAND		0
#define   HERMON_MCG_ETHERNET		1
#define HERMON_MCG_REMOVE		BIT(24)	/* in firmware's requests */
#define HERMON_MCG_COUNT		GENMASK(23, 0)
#define HERMON_MCG_BLOCK_LOOPBACK	BIT(30)

/* A multicast group */
struct hermon_mcg_entry {
	__be32 next;
	__be32 protocol_count;
	u8 reserved_08[8];
	u8 gid[16];
	__be32 members[HERMON_MCG_MEMBERS];
};

static_assert(sizeof(struct hermon_mcg_entry) == BIT(HERMON_MCG_ENTRY_LOG2));

/* GET_OP_REQ's answer: something that firmware wants the driver to do */
#define HERMON_REQUEST_OPCODE		GENMASK(11, 0)

struct hermon_fw_request {
	u8 reserved_00[20];
	__be16 token;
	u8 reserved_16[4];
	__be16 opcode;
	u8 reserved_1c[4];
	struct hermon_mcg_entry group;
};

static_assert(offsetof(struct hermon_fw_request, group) == 0x20);

#endif
