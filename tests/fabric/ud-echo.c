// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: ud-echo DEVICE GID_INDEX DEVICE GID_INDEX
 *
 * For each service level that Ethernet has, the first device's port 1 sends a
 * datagram, and the second answers to the address that it makes from the
 * completion. Prints the levels of the two completions.
 */
#include <stdio.h>

#include "device.h"

#define QKEY	0x1234
#define LEVELS	8

struct end {
	struct ibv_pd *pd;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	int gid_index;
	union ibv_gid gid;
	struct {
		struct ibv_grh grh;
		char payload[64];
	} inbox;
};

static void advance(struct ibv_qp *qp, enum ibv_qp_state state, int mask)
{
	struct ibv_qp_attr attr = { .qp_state = state, .qkey = QKEY, .port_num = PORT };

	NEED(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask));
}

static void open_end(struct end *end, const char *name, const char *gid_index)
{
	struct ibv_context *context = open_device(name);
	struct ibv_cq *cq = NEED(ibv_create_cq(context, 1, NULL, NULL, 0));
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { LEVELS, 1, 1, 1, sizeof(end->inbox.payload) },
		.qp_type = IBV_QPT_UD,
	};

	end->pd = NEED(ibv_alloc_pd(context));
	end->mr = NEED(ibv_reg_mr(end->pd, &end->inbox, sizeof(end->inbox),
				  IBV_ACCESS_LOCAL_WRITE));
	end->qp = NEED(ibv_create_qp(end->pd, &init));
	end->gid_index = (int)strtol(gid_index, NULL, 0);
	NEED(!ibv_query_gid(context, PORT, end->gid_index, &end->gid));
	advance(end->qp, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
	advance(end->qp, IBV_QPS_RTR, 0);
	advance(end->qp, IBV_QPS_RTS, IBV_QP_SQ_PSN);
}

/* Returns the receiver's completion. */
static struct ibv_wc pass(struct end *from, struct ibv_ah *ah, uint32_t qpn, struct end *to)
{
	static const char payload[sizeof(to->inbox.payload)] = "echo";
	struct ibv_sge inbox = { (uintptr_t)&to->inbox, sizeof(to->inbox), to->mr->lkey };
	struct ibv_sge outbox = { (uintptr_t)payload, sizeof(payload), 0 };
	struct ibv_recv_wr recv = { .sg_list = &inbox, .num_sge = 1 }, *bad_recv;
	struct ibv_send_wr *bad_send, send = {
		.sg_list = &outbox,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_INLINE,
		.wr.ud = { ah, qpn, QKEY },
	};
	struct ibv_wc wc;

	NEED(!ibv_post_recv(to->qp, &recv, &bad_recv));
	NEED(!ibv_post_send(from->qp, &send, &bad_send));
	while (!ibv_poll_cq(to->qp->recv_cq, 1, &wc))
		continue;
	if (wc.status)
		errx(EXIT_FAILURE, "a receive failed: %s", ibv_wc_status_str(wc.status));
	return wc;
}

int main(int argc, char **argv)
{
	static struct end near, far;

	if (argc != 5)
		errx(2, "usage: ud-echo DEVICE GID_INDEX DEVICE GID_INDEX");
	open_end(&near, argv[1], argv[2]);
	open_end(&far, argv[3], argv[4]);
	for (uint8_t level = 0; level < LEVELS; level++) {
		struct ibv_ah_attr path = {
			.grh = { .dgid = far.gid, .sgid_index = near.gid_index, .hop_limit = 1 },
			.sl = level,
			.is_global = 1,
			.port_num = PORT,
		};
		struct ibv_ah *ah = NEED(ibv_create_ah(near.pd, &path));
		struct ibv_wc request = pass(&near, ah, far.qp->qp_num, &far);

		ah = NEED(ibv_create_ah_from_wc(far.pd, &request, &far.inbox.grh, PORT));
		printf("%u %u\n", request.sl, pass(&far, ah, request.src_qp, &near).sl);
	}
	return EXIT_SUCCESS;
}
