// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What else only a process can ask for: XRC, options of queues, and MADs of its own. */
#include <fcntl.h>
#include <infiniband/mlx4dv.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>

#include "../both/steps.h"
#include "user.h"

#define GSI_QPN		1
#define PORT_COUNTERS	0x12

DESTRUCTOR(xrcd, ibv_close_xrcd)
DESTRUCTOR(cq, ibv_destroy_cq)

static struct ibv_xrcd *open_xrcd(void)
{
	struct ibv_xrcd_init_attr init = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};
	struct ibv_xrcd *xrcd = ibv_open_xrcd(card_a.context, &init);

	CHECK_MADE(xrcd);
	defer(destroy_xrcd, xrcd);
	return xrcd;
}

static void walk_new_qp(struct ibv_qp_init_attr_ex *init)
{
	struct end end = { .qp = ibv_create_qp_ex(card_a.context, init) };

	own_qp(end.qp);
	walk_transitions(&end);
}

static void xrc_initiator(void)
{
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_XRC_SEND,
		.send_cq = create_cq(&card_a, 16),
		.cap = { .max_send_wr = 16, .max_send_sge = 1 },
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = card_a.pd,
	};

	walk_new_qp(&init);
}

static void xrc_target(void)
{
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.xrcd = open_xrcd(),
	};

	walk_new_qp(&init);
}

static void xrc_srq(void)
{
	struct ibv_srq_init_attr_ex init = {
		.attr = { .max_wr = 16, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = card_a.pd,
	};
	struct ibv_srq_attr attr = { .srq_limit = 5 };
	struct ibv_srq *srq;

	init.xrcd = open_xrcd();
	init.cq = create_cq(&card_a, 16);
	srq = ibv_create_srq_ex(card_a.context, &init);
	own_srq(srq);
	CHECK_OK(ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT));
	query_srq(srq);
}

static struct ibv_qp_init_attr_ex like_that_of(const struct end *end)
{
	return (struct ibv_qp_init_attr_ex){
		.qp_type = end->qp->qp_type,
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.cap = { 16, 16, 1, 1 },
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = card_a.pd,
	};
}

static void replace_qp(struct end *end, struct ibv_qp *qp)
{
	own_qp(qp);
	end->qp = qp;
	bring_up(end, IBV_QPS_RTS);
}

static void inline_receive(void)
{
	struct mlx4dv_qp_init_attr option = { MLX4DV_QP_INIT_ATTR_MASK_INL_RECV, 64 };
	struct end *end = IDLE_PAIR();
	struct ibv_qp_init_attr_ex init = like_that_of(end);

	replace_qp(end, PROVIDER(mlx4dv_create_qp)(card_a.context, &init, &option));
}

static void empty_queues(void)
{
	struct end *end = IDLE_PAIR();
	struct ibv_qp_init_attr_ex init = like_that_of(end);

	init.cap.max_send_wr = 0;
	replace_qp(end, ibv_create_qp_ex(card_a.context, &init));
	init = like_that_of(end);
	init.cap.max_recv_wr = 0;
	init.cap.max_recv_sge = 0;
	replace_qp(end, ibv_create_qp_ex(card_a.context, &init));
}

static void blocked_loopback(void)
{
	union ibv_gid group = { .raw = { 0xff, 0x12, [15] = 1 } };
	struct end *end = IDLE_PAIR();
	struct ibv_qp_init_attr_ex init = like_that_of(end);

	init.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
	init.create_flags = IBV_QP_CREATE_BLOCK_SELF_MCAST_LB;
	replace_qp(end, ibv_create_qp_ex(card_a.context, &init));
	CHECK_OK(ibv_attach_mcast(end->qp, &group, MULTICAST_LID));
	CHECK_OK(ibv_detach_mcast(end->qp, &group, MULTICAST_LID));
}

static void timestamps(void)
{
	struct ibv_cq_init_attr_ex init = {
		.cqe = 16,
		.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
	};
	struct ibv_cq_ex *cq = ibv_create_cq_ex(card_a.context, &init);

	/* Older cards have no clock; the traces show if the drivers agree. */
	if (cq)
		defer(destroy_cq, ibv_cq_ex_to_cq(cq));
}

/* The diagnostic commands cannot set a service level or fill in a GRH. */
static void query_counters(struct card *from, struct card *to)
{
	int port = umad_open_port(ibv_get_device_name(from->context->device), 1);
	int agent = umad_register(port, UMAD_CLASS_PERF_MGMT, 1, 0, NULL);
	int length = sizeof(struct umad_packet);
	void *umad = scratch(umad_size() + length);
	struct umad_packet *mad = umad_get_mad(umad);
	ib_mad_addr_t route = {
		.hop_limit = 0x42,
		.traffic_class = 0xa5,
		.flow_label = 0x5a5a5,
	};

	REQUIRE(agent >= 0, "no MAD agent: error %d", agent);
	mad->mad_hdr = (struct umad_hdr){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_PERF_MGMT,
		.class_version = 1,
		.method = UMAD_METHOD_GET,
		.attr_id = htons(PORT_COUNTERS),
	};
	memcpy(route.gid, port_gid(to, 1).raw, sizeof(route.gid));
	umad_set_addr(umad, port_lid(to, 1), GSI_QPN, 5, (int)UMAD_QKEY);
	umad_set_grh(umad, &route);

	CHECK_OK(umad_send(port, agent, umad, length, DEADLINE_MS, 0));
	CHECK_EQ(umad_recv(port, umad, &length, -1), agent);
	CHECK_OK(umad_status(umad));
	CHECK_OK(umad_close_port(port));
}

static void global_mads(void)
{
	query_counters(&card_a, &card_b);
	query_counters(&card_b, &card_a);
}

const struct test_case extra_cases[] = {
	CASE(xrc_initiator),
	CASE(xrc_target),
	CASE(xrc_srq),
	CASE(inline_receive),
	CASE(empty_queues),
	UD_CASE(blocked_loopback),
	CASE(timestamps),
	CASE(global_mads),
	{}
};
