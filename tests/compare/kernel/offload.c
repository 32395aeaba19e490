// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What IPoIB asks of its datagram QP. */
#include <linux/if_ether.h>
#include <linux/ip.h>
#include <linux/tcp.h>

#include "kernel_steps.h"

#define SGES		4
#define MSS		0x345
#define TCP_OPTIONS	40
#define TCP_NO_OPTION	1

struct headers {
	__be16 type;
	__be16 reserved;
	struct iphdr ip;
	struct tcphdr tcp;
	u8 options[TCP_OPTIONS];
};

/* The first ConnectX has none; the traces show if the drivers agree. */
static u32 lso_flag(void)
{
	return card_a.limits.kernel_cap_flags & IBK_UD_TSO ? IB_QP_CREATE_IPOIB_UD_LSO : 0;
}

/* Its peer posts no receives, but a datagram completes once it has left. */
static struct end *create_flagged(u32 flags)
{
	struct end *near = PAIR();
	struct ib_qp_init_attr init = {
		.qp_type = IB_QPT_UD,
		.send_cq = near->send_cq,
		.recv_cq = near->recv_cq,
		.cap = { 16, 16, SGES, 1 },
		.create_flags = flags,
	};

	near->qp = caller_create_qp(&card_a, &init, false);
	own_qp(near->qp);
	bring_up(near, IB_QPS_RTS);
	return near;
}

static void qp_flags(void)
{
	const u32 each[] = {
		IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK,
		lso_flag(),
		IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK | lso_flag(),
	};
	union ib_gid group = { .raw = { 0xff, 0x12, [15] = 1 } };

	for (u32 i = 0; i < ARRAY_SIZE(each); i++) {
		struct ib_qp *qp = create_flagged(each[i])->qp;

		CHECK_OK(ib_attach_mcast(qp, &group, MULTICAST_LID));
		CHECK_OK(ib_detach_mcast(qp, &group, MULTICAST_LID));
	}
}

static void checksums(void)
{
	struct end *near = PAIR();

	execute(near, WORK(SEND, .local.length = 100, .flags = IB_SEND_IP_CSUM),
		IB_WC_SUCCESS);
	execute(near, WORK(SEND_WITH_IMM, .local.length = 100, .flags = IB_SEND_IP_CSUM),
		IB_WC_SUCCESS);
}

/* With the longer headers, the segment reaches into a second chunk. */
static void large_sends(void)
{
	struct end *near = create_flagged(lso_flag());
	struct headers headers = {
		.type = htons(ETH_P_IP),
		.ip = { .version = 4, .ihl = 5, .protocol = IPPROTO_TCP },
	};
	struct ib_sge sges[SGES];

	if (!lso_flag())
		return;

	memset(headers.options, TCP_NO_OPTION, sizeof(headers.options));
	for (u32 words = 0; words <= TCP_OPTIONS / sizeof(u32); words++) {
		struct ib_ud_wr lso = {
			.wr = {
				.opcode = IB_WR_LSO,
				.send_flags = words % 2 ? IB_SEND_IP_CSUM : 0,
				.sg_list = sges,
				.num_sge = 1 + words % SGES,
			},
			.ah = near->ah,
			.remote_qpn = near->attr.dest_qp_num,
			.remote_qkey = QKEY,
			.header = &headers,
			.hlen = offsetof(struct headers, options) + words * sizeof(u32),
			.mss = MSS,
		};

		headers.tcp.doff = sizeof(headers.tcp) / sizeof(u32) + words;
		layout_sges(near->buffer, LAYOUT(0, 3 * MSS, lso.wr.num_sge), sges);
		CHECK_EQ(execute_wr(near, &lso.wr).status, IB_WC_SUCCESS);
	}
}

const struct test_case offload_cases[] = {
	UD_CASE(qp_flags),
	UD_CASE(checksums),
	UD_CASE(large_sends),
	{}
};
