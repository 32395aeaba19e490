// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Automatic path migration, from the cable on port 1 to that on port 2. */
#include "work.h"

#define ALTERNATE_SL 3

static void load_alternate(struct end *end, u16 dlid)
{
	end->attr.alt_ah_attr = caller_path(2, dlid);
	end->attr.alt_ah_attr.sl = ALTERNATE_SL;
	end->attr.alt_port_num = 2;
	end->attr.alt_timeout = end->attr.timeout;
	end->attr.path_mig_state = IBV_MIG_REARM;
	modify(end, IBV_QPS_RTS, IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE);
}

/* An XRC target sends only acknowledgements, so its peer must ask for one. */
static void send_from(struct end *end)
{
	ping(end->qp->qp_type == IBV_QPT_XRC_RECV ? end->peer : end);
}

/* Each end arms once it hears that the other has loaded its path. */
static struct end *arm(struct end *near, u16 near_lid)
{
	struct end *far = near->peer;

	load_alternate(near, port_lid(&card_b, 2));
	load_alternate(far, near_lid);
	send_from(near);
	send_from(far);
	CHECK_EQ(query_qp(near)->path_mig_state, IBV_MIG_ARMED);
	CHECK_EQ(query_qp(far)->path_mig_state, IBV_MIG_ARMED);
	return near;
}

static void migrate(struct end *end)
{
	end->attr.path_mig_state = IBV_MIG_MIGRATED;
	modify(end, IBV_QPS_RTS, IBV_QP_PATH_MIG_STATE);
}

static void expect_migrated(struct end *end)
{
	const struct ibv_qp_attr *got = query_qp(end);

	CHECK_EQ(got->path_mig_state, IBV_MIG_MIGRATED);
	CHECK_EQ(got->port_num, 2);
	CHECK_EQ(PATH_DLID(&got->ah_attr), port_lid(end->peer->card, 2));
	CHECK_EQ(got->ah_attr.sl, ALTERNATE_SL);
	send_from(end);
}

static void query_alternate(void)
{
	struct end *near = PAIR();
	const struct ibv_qp_attr *got;

	load_alternate(near, DEAD_LID);
	got = query_qp(near);
	CHECK_EQ(got->path_mig_state, IBV_MIG_REARM);
	CHECK_EQ(got->alt_port_num, 2);
	CHECK_EQ(got->alt_timeout, near->attr.alt_timeout);
	CHECK_EQ(PATH_DLID(&got->alt_ah_attr), DEAD_LID);
	CHECK_EQ(got->port_num, 1);
}

void migrate_on_request(struct end *near)
{
	migrate(arm(near, port_lid(&card_a, 2)));
	ping(near);
	expect_only_events(IBV_EVENT_PATH_MIG, near->peer->qp, 1);
	expect_migrated(near);
	expect_migrated(near->peer);
}

static void on_request(void)
{
	migrate_on_request(PAIR());
}

/* The card takes a port and a service level as one field. */
static void port_change_keeps_the_new_level(void)
{
	struct end *near = PAIR(), *far = near->peer;

	migrate_on_request(near);
	drain_send_queue(far);
	far->attr.port_num = 2;
	modify(far, IBV_QPS_SQD, IBV_QP_PORT);
	modify(far, IBV_QPS_RTS, 0);
	expect_migrated(far);
}

/* The primary path leads nowhere, so its retries run out. */
static void on_failure(void)
{
	struct end *near = arm(PAIR(), port_lid(&card_a, 2));

	drain_send_queue(near);
	near->attr.ah_attr = caller_path(1, DEAD_LID);
	near->attr.timeout = 14;
	near->attr.retry_cnt = 1;
	modify(near, IBV_QPS_SQD, IBV_QP_PORT | IBV_QP_AV | IBV_QP_TIMEOUT |
				  IBV_QP_RETRY_CNT);
	modify(near, IBV_QPS_RTS, 0);

	transfer(near, WORK(RDMA_WRITE, .local = { 0, 10000 }));
	expect_only_events(IBV_EVENT_PATH_MIG, near->qp, 1);
	expect_only_events(IBV_EVENT_PATH_MIG, near->peer->qp, 1);
	expect_migrated(near);
	expect_migrated(near->peer);
}

/* The far end expects the alternate path to come from another LID. */
static void rejected(void)
{
	struct end *near = arm(PAIR(), DEAD_LID), *far = near->peer;

	migrate(near);
	post_message_recvs(far, 1, 1);
	post_send(near, message(near, 1));
	await_events(IBV_EVENT_PATH_MIG_ERR, far->qp, 1);
	expect_no_completion(far->recv_cq);
	CHECK_EQ(query_qp(far)->port_num, 1);
}

const struct test_case migration_cases[] = {
	CASE(query_alternate),
	CASE_OF(rc_on_request, on_request, RC, SEND),
	CASE_OF(uc_on_request, on_request, UC, SEND),
	CASE(port_change_keeps_the_new_level),
	CASE(on_failure),
	CASE(rejected),
	{}
};
