// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "rig.h"

#define MAX_EVENTS 1024

struct card card_a, card_b;
static struct event events[MAX_EVENTS];
static int event_count;

DESTRUCTOR(ah, ibv_destroy_ah)
DESTRUCTOR(cq, ibv_destroy_cq)
DESTRUCTOR(qp, ibv_destroy_qp)
DESTRUCTOR(srq, ibv_destroy_srq)

static void open_and_run(void)
{
	caller_open_card(&card_a);
	caller_open_card(&card_b);
	this_case->run();
}

const char *run_case(const struct test_case *test_case, const char *name_a,
		     const char *name_b)
{
	card_a.name = name_a;
	card_b.name = name_b;
	event_count = 0;
	case_begin(test_case);
	caller_run(open_and_run);
	case_clean_up();
	return case_failure();
}

struct ibv_port_attr query_port(struct card *card, u8 port)
{
	struct ibv_port_attr attr;

	CHECK_OK(ibv_query_port(card->context, port, &attr));
	REQUIRE(attr.state == IBV_PORT_ACTIVE, "port %u is not active", port);
	return attr;
}

u16 port_lid(struct card *card, u8 port)
{
	return query_port(card, port).lid;
}

union ibv_gid port_gid(struct card *card, u8 port)
{
	union ibv_gid gid;

	CHECK_OK(ibv_query_gid(card->context, port, 0, &gid));
	return gid;
}

struct ibv_cq *create_cq_on(struct card *card, int entries, int vector)
{
	struct ibv_cq *cq = caller_create_cq(card, entries, vector);

	CHECK_MADE(cq);
	defer(destroy_cq, cq);
	CHECK(cq->cqe >= entries);
	return cq;
}

struct ibv_cq *create_cq(struct card *card, int entries)
{
	return create_cq_on(card, entries, 0);
}

void own_srq(struct ibv_srq *srq)
{
	CHECK_MADE(srq);
	defer(destroy_srq, srq);
}

struct ibv_srq *create_srq(struct card *card, u32 max_wr, u32 max_sge)
{
	struct ibv_srq_init_attr init = {
		.attr = { .max_wr = max_wr, .max_sge = max_sge },
	};
	struct ibv_srq *srq = caller_create_srq(card, &init);

	own_srq(srq);
	CHECK(init.attr.max_wr >= max_wr && init.attr.max_sge >= max_sge);
	return srq;
}

struct ibv_srq_attr query_srq(struct ibv_srq *srq)
{
	struct ibv_srq_attr attr;

	CHECK_OK(ibv_query_srq(srq, &attr));
	return attr;
}

struct ibv_ah *create_ah(struct card *card, struct ibv_ah_attr *path)
{
	struct ibv_ah *ah = ibv_create_ah(card->pd, path);

	CHECK_MADE(ah);
	defer(destroy_ah, ah);
	return ah;
}

void add_grh(struct ibv_ah_attr *path, union ibv_gid gid)
{
	PATH_GLOBAL(path) = 1;
	path->grh.dgid = gid;
	path->grh.hop_limit = 2;
}

void own_qp(struct ibv_qp *qp)
{
	CHECK_MADE(qp);
	defer(destroy_qp, qp);
}

static void create_qp(struct end *end, const struct spec *spec)
{
	struct ibv_qp_init_attr init = {
		.qp_type = spec->type,
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.srq = end->srq,
		.cap = {
			.max_send_wr = spec->depth,
			.max_send_sge = spec->sges,
			.max_recv_wr = end->srq ? 0 : spec->depth,
			.max_recv_sge = end->srq ? 0 : spec->sges,
			.max_inline_data = spec->inline_bytes,
		},
	};

	end->qp = caller_create_qp(end->card, &init, spec->signal_all);
	own_qp(end->qp);
	end->cap = init.cap;
	CHECK(end->cap.max_send_wr >= spec->depth);
	CHECK(end->cap.max_send_sge >= spec->sges);
}

struct end *create_end(struct card *card, struct spec spec)
{
	struct end *end = scratch(sizeof(*end));

	spec.type = spec.type ?: this_case->type;
	spec.depth = spec.depth ?: 16;
	spec.sges = spec.sges ?: 1;

	end->card = card;
	end->srq = spec.srq;
	end->buffer = spec.buffer ?: create_buffer(card, spec.bytes ?: 16384);
	/* Work queues may be granted more than was asked for. */
	end->send_cq = spec.send_cq ?: create_cq(card, 2 * spec.depth + 64);
	end->recv_cq = spec.recv_cq ?: create_cq(card, 2 * spec.depth + 64);
	create_qp(end, &spec);
	return end;
}

static void aim(struct end *end, struct end *peer, u8 port)
{
	struct ibv_qp_attr *attr = &end->attr;

	end->peer = peer;
	attr->port_num = port;
	attr->pkey_index = 0;
	attr->qkey = QKEY;
	attr->qp_access_flags = REMOTE_ACCESS;
	attr->path_mtu = IBV_MTU_1024;
	attr->ah_attr = caller_path(port, port_lid(peer->card, port));
	if (!port_lid(peer->card, port))
		caller_use_roce(&attr->ah_attr, port_gid(peer->card, port));
	attr->dest_qp_num = peer->qp->qp_num;
	attr->max_rd_atomic = 4;
	attr->max_dest_rd_atomic = 4;
	attr->min_rnr_timer = 12;
	attr->timeout = 18;
	attr->retry_cnt = 7;
	attr->rnr_retry = 7;
	if (end->qp->qp_type == IBV_QPT_UD)
		end->ah = create_ah(end->card, &attr->ah_attr);
}

void introduce(struct end *near, struct end *far, u8 port)
{
	aim(near, far, port);
	aim(far, near, port);
	/* Sequence numbers wrap within the first few packets. */
	near->attr.sq_psn = 0xfffffd;
	far->attr.rq_psn = near->attr.sq_psn;
	far->attr.sq_psn = 0xfffff0;
	near->attr.rq_psn = far->attr.sq_psn;
}

struct end *create_pair(struct spec spec)
{
	struct spec near_spec = spec;
	struct end *near, *far;

	near_spec.recv_cq = NULL;
	near_spec.srq = NULL;
	near_spec.buffer = NULL;
	spec.send_cq = NULL;

	near = create_end(&card_a, near_spec);
	far = create_end(spec.loopback ? &card_a : &card_b, spec);
	introduce(near, far, spec.port ?: 1);
	return near;
}

struct end *connect_pair(struct end *near)
{
	bring_up(near->peer, IBV_QPS_RTS);
	bring_up(near, IBV_QPS_RTS);
	return near;
}

void reconnect(struct end *near)
{
	modify(near, IBV_QPS_RESET, 0);
	modify(near->peer, IBV_QPS_RESET, 0);
	connect_pair(near);
}

int required_mask(const struct end *end, enum ibv_qp_state state)
{
	enum ibv_qp_type type = end->qp->qp_type;
	bool responds = type == IBV_QPT_RC || type == IBV_QPT_XRC_RECV;
	bool requests = type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND;

	if (state == IBV_QPS_INIT)
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		       (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);

	if (state == IBV_QPS_RTR && type != IBV_QPT_UD)
		return IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
		       IBV_QP_RQ_PSN |
		       (responds ? IBV_QP_MAX_DEST_RD_ATOMIC |
				   IBV_QP_MIN_RNR_TIMER : 0);

	if (state == IBV_QPS_RTS)
		return IBV_QP_SQ_PSN |
		       (requests || responds ? IBV_QP_TIMEOUT : 0) |
		       (requests ? IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				   IBV_QP_MAX_QP_RD_ATOMIC : 0);
	return 0;
}

int try_modify(struct end *end, enum ibv_qp_state state, int mask)
{
	end->attr.qp_state = state;
	return ibv_modify_qp(end->qp, &end->attr, IBV_QP_STATE | mask);
}

void modify(struct end *end, enum ibv_qp_state state, int mask)
{
	int err = try_modify(end, state, mask);

	REQUIRE(!err, "moving to state %d with mask %#x: error %d", state, mask,
		err);
}

void advance(struct end *end, enum ibv_qp_state state)
{
	modify(end, state, required_mask(end, state));
}

void bring_up(struct end *end, enum ibv_qp_state state)
{
	for (enum ibv_qp_state next = IBV_QPS_INIT; next <= state; next++)
		advance(end, next);
}

const struct ibv_qp_attr *query_qp(struct end *end)
{
	/* Every attribute up to the destination QP number. */
	int everything = 2 * IBV_QP_DEST_QPN - 1;
	static struct ibv_qp_attr attr;
	struct ibv_qp_init_attr init;

	CHECK_OK(ibv_query_qp(end->qp, &attr, everything, &init));
	return &attr;
}

void await_state(struct end *end, enum ibv_qp_state state)
{
	AWAIT(query_qp(end)->qp_state == state, "the QP is in state %d, not %d",
	      query_qp(end)->qp_state, state);
}

void drain_send_queue(struct end *end)
{
	modify(end, IBV_QPS_SQD, 0);
	AWAIT(!query_qp(end)->sq_draining, "the send queue never drains");
}

static int count_events(int type, const void *object)
{
	int count = 0;

	while (caller_take_event(&events[event_count])) {
		event_count++;
		CHECK(event_count < MAX_EVENTS);
	}
	for (int i = 0; i < event_count; i++)
		count += events[i].type == type && events[i].object == object;
	return count;
}

void await_events(int type, const void *object, int count)
{
	AWAIT(count_events(type, object) >= count,
	      "%d events of type %d, not %d; the last of any was of type %d",
	      count_events(type, object), type, count,
	      event_count ? events[event_count - 1].type : -2);
}

void expect_only_events(int type, const void *object, int count)
{
	await_events(type, object, count);
	settle();
	CHECK_EQ(count_events(type, object), count);
}
