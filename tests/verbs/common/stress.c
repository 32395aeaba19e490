// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Events that race with something: with destruction, or with CPU hotplug. */
#include "work.h"

#define RECEIVES 7

/* A CQ, an SRQ and a QP on card B, and which events they have had. */
struct trio {
	struct ibv_cq *cq;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct end *end;
	/* Nothing has been done that causes an asynchronous event. */
	bool idle;
	bool notified, limit_reached, last_wqe, overrun;
};

/* Every event must name an object that is alive, and that had cause for it. */
static struct trio *take_events(struct trio *trio)
{
	struct event event;

	while (caller_take_event(&event)) {
		REQUIRE(event.object == trio->cq || event.object == trio->srq ||
			event.object == trio->qp,
			"event %d for a dead object", event.type);
		REQUIRE(!trio->idle || event.type == EVENT_COMPLETION,
			"event %d was meant for an earlier object", event.type);
		trio->notified |= event.type == EVENT_COMPLETION;
		trio->limit_reached |= event.type == IBV_EVENT_SRQ_LIMIT_REACHED;
		trio->last_wqe |= event.type == IBV_EVENT_QP_LAST_WQE_REACHED;
		trio->overrun |= event.type == IBV_EVENT_CQ_ERR;
	}
	return trio;
}

static void create_trio(struct trio *trio, struct end *sender)
{
	struct spec spec = { .depth = 1, .buffer = sender->peer->buffer };

	*trio = (struct trio){ .idle = true };
	trio->cq = create_cq(&card_b, 1);
	trio->srq = create_srq(&card_b, RECEIVES, 1);
	spec.send_cq = trio->cq;
	spec.recv_cq = trio->cq;
	spec.srq = trio->srq;
	trio->end = create_end(&card_b, spec);
	trio->qp = trio->end->qp;
	trio->end->attr = sender->peer->attr;
	bring_up(trio->end, IBV_QPS_RTR);
}

/* Leaves the datagrams on their way. */
static void provoke(struct trio *trio, struct end *sender, u32 datagrams)
{
	struct ibv_srq_attr attr = { .srq_limit = RECEIVES };

	take_events(trio)->idle = false;
	post_message_recvs(trio->end, 0, RECEIVES);
	CHECK_OK(ibv_modify_srq(trio->srq, &attr, IBV_SRQ_LIMIT));
	CHECK_OK(ibv_req_notify_cq(trio->cq, false));
	sender->attr.dest_qp_num = trio->qp->qp_num;
	for (u32 i = 0; i < datagrams; i++)
		post_send(sender, message(sender, i));
}

/* An object's events may come until its destruction returns, and no later. */
static void destroy_trio(struct trio *trio)
{
	release(trio->qp);
	take_events(trio)->qp = NULL;
	release(trio->srq);
	take_events(trio)->srq = NULL;
	release(trio->cq);
	take_events(trio)->cq = NULL;
	release(trio->end);
}

/* One round in five waits for the events, which shows that they are caused. */
static void race_once(struct end *sender, u32 round)
{
	bool overrun = round % 2, wait = round % 5 == 0;
	u32 datagrams = overrun ? RECEIVES : 1;
	struct trio trio;

	create_trio(&trio, sender);
	provoke(&trio, sender, datagrams);
	if (wait)
		AWAIT(take_events(&trio)->notified && trio.limit_reached &&
		      trio.overrun == overrun, "an event is missing");
	if (round % 3)
		modify(trio.end, IBV_QPS_ERR, 0);
	if (round % 3 && wait && !overrun)
		AWAIT(take_events(&trio)->last_wqe, "no last-WQE event");
	destroy_trio(&trio);
	expect_completions(sender->send_cq, 0, datagrams, IBV_WC_SUCCESS);
	take_events(&trio);
}

static void race(u32 rounds)
{
	struct end *sender = PAIR();

	for (u32 round = 0; round < rounds; round++) {
		note("round %u", round);
		race_once(sender, round);
	}
	settle();
	take_events(&(struct trio){});
}

static void lifetimes(void)
{
	race(120);
}

static void ten_thousand_lifetimes(void)
{
	race(10000);
}

static void await_notifications(int count)
{
	struct event event;

	for (; count; count--) {
		AWAIT(caller_take_event(&event), "%d notifications are missing", count);
		CHECK_EQ(event.type, EVENT_COMPLETION);
	}
}

/* Nothing is polled before its interrupt has come. */
static void all_vectors_at_once(void)
{
	int vectors = card_a.context->num_comp_vectors;
	struct end **ends = scratch(vectors * sizeof(struct end *));

	for (int i = 0; i < vectors; i++)
		ends[i] = PAIR(.send_cq = create_cq_on(&card_a, 1, i));

	for (u32 round = 0; round < 300; round++) {
		note("round %u", round);
		for (int i = 0; i < vectors; i++) {
			CHECK_OK(ibv_req_notify_cq(ends[i]->send_cq, false));
			post_send(ends[i], WORK(RDMA_WRITE, .id = round));
		}
		await_notifications(vectors);
		for (int i = 0; i < vectors; i++)
			expect_completion(ends[i]->send_cq, round, IBV_WC_SUCCESS);
	}
}

const struct test_case stress_cases[] = {
	UD_CASE(lifetimes),
	UD_CASE(ten_thousand_lifetimes),
	CASE(all_vectors_at_once),
	{}
};
