// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A completion interrupt, from irq_handler_entry to irq_handler_exit.
 *
 * Every CQ is armed beforehand and card B does the sending, so that card A's
 * registers see the interrupts alone.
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
	entered_at = rdtsc();
}

/* A driver that left the call to a softirq would give no sample, not a low one. */
static void on_exit(void *data, int irq, struct irqaction *action, int result)
{
	u64 now = rdtsc();

	if (notified) {
		meter_record(now - entered_at);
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
static struct end *connect_to_armed_cq(void)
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
	connect_pair(from);
	post_message_recvs(to, 0, 1);
	CHECK_OK(ibv_req_notify_cq(cq, false));
	return from;
}

static void completion(void)
{
	struct end **senders = scratch(SAMPLES * sizeof(*senders));

	for (u32 i = 0; i < SAMPLES; i++)
		senders[i] = connect_to_armed_cq();
	attach("irq_handler_entry", on_entry);
	attach("irq_handler_exit", on_exit);

	meter_start();
	for (u32 i = 0; i < SAMPLES; i++) {
		post_send(senders[i], message(senders[i], 0));
		REQUIRE(wait_for_completion_timeout(&measured, HZ),
			"the CQ's handler did not run within an interrupt");
	}
	meter_stop();
}

const struct test_case interrupt_cases[] = {
	CASE(completion),
	{}
};
