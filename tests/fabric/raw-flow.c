// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: raw-flow DEVICE <FLOW
 *
 * Gives a raw packet QP on port 1 a flow: a struct ibv_flow_attr and its specs.
 * Prints "ready", and then the length of each of the first 64 frames.
 */
#include <stdio.h>
#include <unistd.h>

#include "device.h"

#define FRAMES		64
#define FRAME_BYTES	2048
#define POLL_US		10000

static void advance(struct ibv_qp *qp, enum ibv_qp_state state, int mask)
{
	struct ibv_qp_attr attr = { .qp_state = state, .port_num = PORT };

	NEED(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask));
}

static struct ibv_qp *start_receiving(struct ibv_context *context)
{
	static char inbox[FRAME_BYTES];
	struct ibv_cq *cq = NEED(ibv_create_cq(context, FRAMES, NULL, NULL, 0));
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { 1, FRAMES, 1, 1 },
		.qp_type = IBV_QPT_RAW_PACKET,
	};
	struct ibv_pd *pd = NEED(ibv_alloc_pd(context));
	struct ibv_mr *mr = NEED(ibv_reg_mr(pd, inbox, sizeof(inbox), IBV_ACCESS_LOCAL_WRITE));
	struct ibv_sge piece = { (uintptr_t)inbox, sizeof(inbox), mr->lkey };
	struct ibv_recv_wr recv = { .sg_list = &piece, .num_sge = 1 }, *bad;
	struct ibv_qp *qp = NEED(ibv_create_qp(pd, &init));

	advance(qp, IBV_QPS_INIT, IBV_QP_PORT);
	for (int i = 0; i < FRAMES; i++)
		NEED(!ibv_post_recv(qp, &recv, &bad));
	advance(qp, IBV_QPS_RTR, 0);
	advance(qp, IBV_QPS_RTS, 0);
	return qp;
}

int main(int argc, char **argv)
{
	static struct ibv_flow_attr flow[16];
	struct ibv_qp *qp;
	struct ibv_wc wc;

	if (argc != 2)
		errx(2, "usage: raw-flow DEVICE <FLOW");
	NEED(fread(flow, 1, sizeof(flow), stdin));
	qp = start_receiving(open_device(argv[1]));
	NEED(ibv_create_flow(qp, flow));

	setlinebuf(stdout);
	puts("ready");
	for (int frame = 0; frame < FRAMES; frame++) {
		while (!ibv_poll_cq(qp->recv_cq, 1, &wc))
			usleep(POLL_US);
		if (wc.status)
			errx(EXIT_FAILURE, "a receive failed: %s", ibv_wc_status_str(wc.status));
		printf("%u\n", wc.byte_len);
	}
	return EXIT_SUCCESS;
}
