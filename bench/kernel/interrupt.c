// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A completion interrupt, from irq_handler_entry to irq_handler_exit.
 *
 * Card B does the sending, to keep that out of card A's register accesses.
 */
#include <linux/tracepoint.h>

#include "meter.h"

struct probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
};

static u64 entered_at;
static bool notified;
static DECLARE_COMPLETION(measured);

DESTRUCTOR(cq, ibv_destroy_cq)

/* Empty but for the store that tells our interrupt from any other. */
static void on_completion(struct ib_cq *cq, void *context)
{
	notified = true;
}

static void on_entry(void *data, int irq, struct irqaction *action)
{
	notified = false;
	if (meter_steps)
		meter_step();
	entered_at = rdtsc();
}

/* A driver that left the call to a softirq would give no sample, not a low one. */
static void on_exit(void *data, int irq, struct irqaction *action, int result)
{
	u64 cost = rdtsc() - entered_at;

	if (meter_steps)
		cost = meter_stop_stepping();
	if (notified) {
		meter_record(cost);
		complete(&measured);
	}
}

/* These tracepoints are not exported. */
static void match_tracepoint(struct tracepoint *tracepoint, void *object)
{
	struct probe *probe = object;

	if (!strcmp(tracepoint->name, probe->name))
		probe->tracepoint = tracepoint;
}

static int detach(void *object)
{
	struct probe *probe = object;
	int err = tracepoint_probe_unregister(probe->tracepoint, probe->function, NULL);

	tracepoint_synchronize_unregister();
	return -err;
}

static void attach(const char *name, void *function)
{
	struct probe *probe = scratch(sizeof(*probe));

	*probe = (struct probe){ name, function };
	for_each_kernel_tracepoint(match_tracepoint, probe);
	REQUIRE(probe->tracepoint, "no tracepoint %s", name);
	CHECK_OK(tracepoint_probe_register(probe->tracepoint, function, NULL));
	defer(detach, probe);
}

/* Returns the end on card B. */
static struct end *connect_to_card_a(void)
{
	struct ib_cq_init_attr init = { .cqe = BATCH };
	struct end *from, *to;
	struct ib_cq *cq;

	cq = or_errno(ib_create_cq(card_a.context, on_completion, NULL, NULL, &init));
	CHECK_MADE(cq);
	defer(destroy_cq, cq);
	to = create_end(&card_a, (struct spec){ .recv_cq = cq });
	from = create_end(&card_b, (struct spec){});
	introduce(from, to, 1);
	return connect_pair(from);
}

static void start(void)
{
	attach("irq_handler_exit", on_exit);
	attach("irq_handler_entry", on_entry);
	meter_start();
}

static void cause_interrupt(struct end *from)
{
	post_message_recvs(from->peer, 0, 1);
	post_send(from, message(from, 0));
	REQUIRE(wait_for_completion_timeout(&measured, HZ),
		"the CQ's handler did not run within an interrupt");
}

/* No interrupt is for the CQ of the one before, which defeats any cache. */
static void other_cq(void)
{
	struct end **senders = scratch(SAMPLES * sizeof(*senders));

	for (u32 i = 0; i < SAMPLES; i++) {
		senders[i] = connect_to_card_a();
		CHECK_OK(ibv_req_notify_cq(senders[i]->peer->recv_cq, false));
	}
	start();
	for (u32 i = 0; i < SAMPLES; i++)
		cause_interrupt(senders[i]);
	meter_stop();
}

/* Here the register accesses include those of arming. */
static void same_cq(void)
{
	struct end *from = connect_to_card_a();

	start();
	for (u32 i = 0; i < SAMPLES; i++) {
		CHECK_OK(ibv_req_notify_cq(from->peer->recv_cq, false));
		cause_interrupt(from);
		expect_completion(from->peer->recv_cq, 0, IB_WC_SUCCESS);
		expect_completion(from->send_cq, 0, IB_WC_SUCCESS);
	}
	meter_stop();
}

const struct test_case interrupt_cases[] = {
	CASE(other_cq),
	CASE(same_cq),
	{}
};
