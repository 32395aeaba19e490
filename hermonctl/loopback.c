/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Traffic from a port to itself. After each transfer the whole buffer is compared
 * with a copy that holds what the card should have made of it, so a byte written
 * outside the message fails the test as a wrong one does.
 */
#include <errno.h>
#include <infiniband/verbs.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "hermonctl.h"

enum {
	LARGEST_BYTES = 256 << 10,
	/* Messages start off any alignment but the one that atomics need. */
	MARGIN_BYTES = 4096 - 8,
	NEAR_AT = MARGIN_BYTES,
	FAR_AT = NEAR_AT + LARGEST_BYTES + MARGIN_BYTES,
	BUFFER_BYTES = FAR_AT + LARGEST_BYTES + MARGIN_BYTES,
	INLINE_BYTES = 32,
	RIGHTS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
	QKEY = 0x4865726d,
	ACK_TIMEOUT_ONE_SECOND = 18,
	PATIENCE_MS = 10000,
};

static const struct step {
	const char *name;
	enum ibv_wr_opcode opcode;
	uint32_t bytes;
	enum { CONNECTED, INLINE, DATAGRAM } kind;
} steps[] = {
	{ "a send of one byte", IBV_WR_SEND, 1, CONNECTED },
	{ "an inline send", IBV_WR_SEND, INLINE_BYTES, INLINE },
	{ "a long send", IBV_WR_SEND, LARGEST_BYTES - 3, CONNECTED },
	{ "an RDMA write", IBV_WR_RDMA_WRITE, LARGEST_BYTES, CONNECTED },
	{ "an RDMA read", IBV_WR_RDMA_READ, LARGEST_BYTES - 1, CONNECTED },
	{ "an atomic", IBV_WR_ATOMIC_CMP_AND_SWP, sizeof(uint64_t), CONNECTED },
	{ "a datagram", IBV_WR_SEND, 255, DATAGRAM },
};

/* These read the same in either byte order. */
#define ATOMIC_OLD 0x1122334444332211
#define ATOMIC_NEW 0x5566778888776655

struct loop {
	struct ibv_context *context;
	struct ibv_port_attr port;
	struct ibv_ah_attr address;
	bool has_atomics;

	uint8_t *buffer, *expected;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq;
	struct ibv_qp *near, *far, *datagrams;
	struct ibv_ah *ah;

	const struct step *step;
	bool silent; /* the step got no answer, rather than a wrong one */
	struct word *why;
};

FORMAT(2) static bool fail(struct loop *loop, const char *format, ...)
{
	char *text = loop->why->text;
	size_t at = loop->step ? sprintf(text, "%s: ", loop->step->name) : 0;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text + at, sizeof(loop->why->text) - at, format, arguments);
	va_end(arguments);
	return false;
}

static bool made(struct loop *loop, const void *object, const char *what)
{
	return object || fail(loop, "cannot make %s: %s", what, strerror(errno));
}

static bool done(struct loop *loop, int error, const char *what)
{
	return !error || fail(loop, "cannot %s: %s", what, strerror(error < 0 ? errno : error));
}

static bool make_qp(struct loop *loop, struct ibv_qp **qp, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr wishes = {
		.send_cq = loop->cq,
		.recv_cq = loop->cq,
		.cap = { 1, 1, 1, 1, INLINE_BYTES },
		.qp_type = type,
		.sq_sig_all = 1,
	};

	*qp = ibv_create_qp(loop->pd, &wishes);
	return made(loop, *qp, "a QP");
}

/* A datagram QP has no @peer. */
static bool start_qp(struct loop *loop, struct ibv_qp *qp, const struct ibv_qp *peer, int rights)
{
	static const struct {
		enum ibv_qp_state state;
		int connected, datagram;
	} ladder[] = {
		{ IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		  IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY },
		{ IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			       IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER, 0 },
		{ IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
			       IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC, IBV_QP_SQ_PSN },
	};
	struct ibv_qp_attr attributes = {
		.port_num = loop->address.port_num,
		.qp_access_flags = rights,
		.qkey = QKEY,
		.ah_attr = loop->address,
		.path_mtu = loop->port.active_mtu ?: IBV_MTU_256,
		.dest_qp_num = peer ? peer->qp_num : 0,
		.max_dest_rd_atomic = 1,
		.max_rd_atomic = 1,
		.min_rnr_timer = 12,
		.timeout = ACK_TIMEOUT_ONE_SECOND,
		.retry_cnt = 2,
		.rnr_retry = 2,
	};

	for (size_t i = 0; i < ARRAY_SIZE(ladder); i++) {
		int mask = IBV_QP_STATE | (peer ? ladder[i].connected : ladder[i].datagram);

		attributes.qp_state = ladder[i].state;
		if (!done(loop, ibv_modify_qp(qp, &attributes, mask), "start a QP"))
			return false;
	}
	return true;
}

static bool build(struct loop *loop)
{
	int rights = RIGHTS | (loop->has_atomics ? IBV_ACCESS_REMOTE_ATOMIC : 0);
	struct ibv_context *context = loop->context;

	return made(loop, loop->buffer = malloc(BUFFER_BYTES), "a buffer") &&
	       made(loop, loop->expected = malloc(BUFFER_BYTES), "a buffer") &&
	       made(loop, loop->pd = ibv_alloc_pd(context), "a protection domain") &&
	       made(loop, loop->mr = ibv_reg_mr(loop->pd, loop->buffer, BUFFER_BYTES, rights),
		    "a region") &&
	       made(loop, loop->channel = ibv_create_comp_channel(context), "a channel") &&
	       made(loop, loop->cq = ibv_create_cq(context, 4, NULL, loop->channel, 0), "a CQ") &&
	       make_qp(loop, &loop->near, IBV_QPT_RC) && make_qp(loop, &loop->far, IBV_QPT_RC) &&
	       make_qp(loop, &loop->datagrams, IBV_QPT_UD) &&
	       start_qp(loop, loop->near, loop->far, rights) &&
	       start_qp(loop, loop->far, loop->near, rights) &&
	       start_qp(loop, loop->datagrams, NULL, 0);
}

static void dismantle(struct loop *loop)
{
	struct ibv_qp *qps[] = { loop->near, loop->far, loop->datagrams };

	for (size_t i = 0; i < ARRAY_SIZE(qps); i++)
		if (qps[i])
			ibv_destroy_qp(qps[i]);
	if (loop->ah)
		ibv_destroy_ah(loop->ah);
	if (loop->cq)
		ibv_destroy_cq(loop->cq);
	if (loop->channel)
		ibv_destroy_comp_channel(loop->channel);
	if (loop->mr)
		ibv_dereg_mr(loop->mr);
	if (loop->pd)
		ibv_dealloc_pd(loop->pd);
	free(loop->expected);
	free(loop->buffer);
}

static void fill(struct loop *loop)
{
	const uint64_t old = ATOMIC_OLD, new = ATOMIC_NEW;
	const struct step *step = loop->step;
	uint32_t noise = step - steps;

	for (size_t i = 0; i < BUFFER_BYTES; i++) {
		noise = noise * 1664525 + 1013904223;
		loop->buffer[i] = noise >> 24;
	}
	memcpy(loop->buffer + FAR_AT, &old, sizeof(old));
	memcpy(loop->expected, loop->buffer, BUFFER_BYTES);

	if (step->opcode == IBV_WR_RDMA_READ || step->opcode == IBV_WR_ATOMIC_CMP_AND_SWP)
		memcpy(loop->expected + NEAR_AT, loop->buffer + FAR_AT, step->bytes);
	else
		memcpy(loop->expected + FAR_AT, loop->buffer + NEAR_AT, step->bytes);
	if (step->opcode == IBV_WR_ATOMIC_CMP_AND_SWP)
		memcpy(loop->expected + FAR_AT, &new, sizeof(new));
}

/* A datagram's receive starts with room for this, used or not. */
static uint32_t header_bytes(const struct step *step)
{
	return step->kind == DATAGRAM ? sizeof(struct ibv_grh) : 0;
}

static bool post_receive(struct loop *loop)
{
	uint32_t header = header_bytes(loop->step);
	struct ibv_sge room = { (uintptr_t)loop->buffer + FAR_AT - header, header + LARGEST_BYTES,
				loop->mr->lkey };
	struct ibv_recv_wr request = { .sg_list = &room, .num_sge = 1 }, *refused;

	return done(loop, ibv_post_recv(header ? loop->datagrams : loop->far, &request, &refused),
		    "post a receive");
}

static bool post_send(struct loop *loop)
{
	const struct step *step = loop->step;
	struct ibv_sge data = { (uintptr_t)loop->buffer + NEAR_AT, step->bytes, loop->mr->lkey };
	uint64_t far = (uintptr_t)loop->buffer + FAR_AT;
	struct ibv_qp *qp = loop->near;
	struct ibv_send_wr *refused, request = {
		.sg_list = &data,
		.num_sge = 1,
		.opcode = step->opcode,
		.send_flags = step->kind == INLINE ? IBV_SEND_INLINE : 0,
		.wr.rdma = { far, loop->mr->rkey },
	};

	if (step->opcode == IBV_WR_ATOMIC_CMP_AND_SWP)
		request.wr.atomic =
			(typeof(request.wr.atomic)){ far, ATOMIC_OLD, ATOMIC_NEW, loop->mr->rkey };
	if (step->kind == DATAGRAM) {
		qp = loop->datagrams;
		request.wr.ud = (typeof(request.wr.ud)){ loop->ah, qp->qp_num, QKEY };
	}
	return done(loop, ibv_post_send(qp, &request, &refused), "post it");
}

static bool await_interrupt(struct loop *loop)
{
	struct pollfd channel = { .fd = loop->channel->fd, .events = POLLIN };
	struct ibv_wc completion;
	struct ibv_cq *cq;
	void *unused;

	if (poll(&channel, 1, PATIENCE_MS) == 1 && !ibv_get_cq_event(loop->channel, &cq, &unused)) {
		ibv_ack_cq_events(cq, 1);
		return true;
	}
	loop->silent = !ibv_poll_cq(loop->cq, 1, &completion);
	return fail(loop, loop->silent ? "it did not complete" : "no interrupt came");
}

static bool await_completion(struct loop *loop)
{
	uint32_t bytes = header_bytes(loop->step) + loop->step->bytes;
	struct ibv_wc completion;
	int count;

	for (int ms = 0; !(count = ibv_poll_cq(loop->cq, 1, &completion)); ms++) {
		if (ms == PATIENCE_MS)
			return fail(loop, "a completion is missing");
		usleep(1000);
	}
	if (count < 0)
		return fail(loop, "the CQ cannot be polled");

	loop->silent = completion.status == IBV_WC_RETRY_EXC_ERR;
	if (completion.status)
		return fail(loop, "%s (0x%x)", ibv_wc_status_str(completion.status),
			    completion.vendor_err);
	if ((completion.opcode & IBV_WC_RECV) && completion.byte_len != bytes)
		return fail(loop, "%u bytes arrived, not %u", completion.byte_len, bytes);
	return true;
}

static bool compare(struct loop *loop)
{
	size_t header = header_bytes(loop->step);

	memcpy(loop->expected + FAR_AT - header, loop->buffer + FAR_AT - header, header);
	for (size_t i = 0; i < BUFFER_BYTES; i++)
		if (loop->buffer[i] != loop->expected[i])
			return fail(loop, "wrong data: 0x%02x for 0x%02x, at 0x%zx of the buffer",
				    loop->buffer[i], loop->expected[i], i);
	return true;
}

static bool take_step(struct loop *loop, const struct step *step)
{
	bool is_send = step->opcode == IBV_WR_SEND;

	if (step->opcode == IBV_WR_ATOMIC_CMP_AND_SWP && !loop->has_atomics)
		return true;

	loop->step = step;
	if (step->kind == DATAGRAM) {
		/* On Ethernet, libibverbs makes an address only from an IP address and a route. */
		if (loop->address.is_global)
			return true;
		loop->ah = ibv_create_ah(loop->pd, &loop->address);
		if (!made(loop, loop->ah, "an address"))
			return false;
	}

	fill(loop);
	return done(loop, ibv_req_notify_cq(loop->cq, 0), "arm the CQ") &&
	       (!is_send || post_receive(loop)) && post_send(loop) && await_interrupt(loop) &&
	       await_completion(loop) && (!is_send || await_completion(loop)) && compare(loop);
}

static enum verdict find_address(struct loop *loop, int port)
{
	struct ibv_device_attr device;
	struct ibv_gid_entry own;

	if (!done(loop, ibv_query_device(loop->context, &device), "query the card") ||
	    !done(loop, ibv_query_port(loop->context, port, &loop->port), "query the port"))
		return FAILED;

	loop->has_atomics = device.atomic_cap != IBV_ATOMIC_NONE;
	loop->address = (struct ibv_ah_attr){ .port_num = port, .dlid = loop->port.lid };
	if (loop->port.link_layer != IBV_LINK_LAYER_ETHERNET)
		return PASSED;

	if (ibv_query_gid_ex(loop->context, port, 0, &own, 0)) {
		fail(loop, "it has no GID: its firmware lacks RoCE, or its interface is down");
		return SKIPPED;
	}
	loop->address.is_global = 1;
	loop->address.grh = (struct ibv_global_route){ .dgid = own.gid, .hop_limit = 1 };
	return PASSED;
}

static enum verdict take_steps(struct loop *loop)
{
	size_t taken = 0;

	while (taken < ARRAY_SIZE(steps) && take_step(loop, &steps[taken]))
		taken++;
	if (taken == ARRAY_SIZE(steps))
		return PASSED;
	if (taken || !loop->silent || loop->port.state == IBV_PORT_ACTIVE)
		return FAILED;

	/* No source says that every card loops back without a link, or without a LID. */
	*loop->why = printable("it is not active, and does not loop back as it is");
	return SKIPPED;
}

enum verdict loop_back(struct ibv_context *context, int port, struct word *why)
{
	struct loop loop = { .context = context, .why = why };
	enum verdict verdict = find_address(&loop, port);

	if (verdict == PASSED)
		verdict = build(&loop) ? take_steps(&loop) : FAILED;
	dismantle(&loop);
	return verdict;
}
