// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The owner of queues and memory on card A, while an unprivileged process tries
 * them: see intruder.c. In the kernel a buffer has the reserved L_Key and the
 * R_Key of a DMA region.
 */
#include "work.h"

static void admit_intruder(struct end *owner, const char *name)
{
	const struct buffer *buffer = owner->buffer;

	run_shell("OWNER='%u %llu %u %u' %s %s verbs-test %s %s intruder.%s",
		  owner->qp->qp_num, buffer->addr, buffer->lkey, buffer->rkey,
		  "exec env -u VERBS_STYLE LD_PRELOAD=libmlx4.so.1",
		  "setpriv --reuid nobody --regid nogroup --clear-groups",
		  card_a.name, card_b.name, name);
	verify(buffer);
}

void expose_keys(struct end *owner)
{
	admit_intruder(owner, "keys");
}

static void keys(void)
{
	struct end *owner = PAIR();

	expose_keys(owner);
	ping(owner);
	transfer(owner->peer, WORK(RDMA_WRITE, .local.length = 8));
}

/* Were the CQ armed, the completion that waits in it would raise an event. */
static void doorbells(void)
{
	struct end *owner = PAIR();

	post_message_recvs(owner, 0, 2);
	send_messages(owner->peer, 0, 1);
	expect_message_bytes(owner, 0);
	admit_intruder(owner, "doorbells");

	expect_only_events(EVENT_COMPLETION, owner->recv_cq, 0);
	expect_no_completion(owner->send_cq);
	send_messages(owner->peer, 1, 1);
	expect_messages(owner, 0, 2);
	ping(owner);
}

const struct test_case isolation_cases[] = {
	CASE(keys),
	CASE(doorbells),
	{}
};
