// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each allocation of a verb fails in turn. These need the debug kernel. */
#include "work.h"

static struct end *end;

void fail_each_allocation(void *(*make)(void), int (*destroy)(void *object))
{
	int failures = 0;
	bool failed;

	for (int nth = 1;; nth++) {
		void *object;
		int error;

		caller_fail_allocation(nth);
		object = make();
		error = errno;
		failed = caller_allocation_failed();

		/* Some allocations have a fallback, and a failed page fault is EFAULT. */
		REQUIRE(object || (failed && (error == ENOMEM || error == EFAULT)),
			"allocation %d: errno %d", nth, error);
		if (object)
			CHECK_OK(destroy(object));
		failures += !object;
		if (!failed)
			break;
	}
	CHECK(failures);
}

DESTRUCTOR(cq, ibv_destroy_cq)
DESTRUCTOR(qp, ibv_destroy_qp)
DESTRUCTOR(srq, ibv_destroy_srq)

static void *make_cq(void)
{
	return caller_create_cq(&card_b, 200, card_b.context->num_comp_vectors - 1);
}

static void cq(void)
{
	fail_each_allocation(make_cq, destroy_cq);
	ping(PAIR());
}

static void *make_srq(void)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 200, .max_sge = 2 } };

	return caller_create_srq(&card_b, &init);
}

static void srq(void)
{
	fail_each_allocation(make_srq, destroy_srq);
	ping(PAIR(.srq = create_srq(&card_b, 4, 1)));
}

static void *make_qp(void)
{
	struct ibv_qp_init_attr init = {
		.qp_type = this_case->type,
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.cap = { 64, 64, 2, 2 },
	};

	return caller_create_qp(&card_b, &init, false);
}

static void qp(void)
{
	end = PAIR()->peer;
	fail_each_allocation(make_qp, destroy_qp);
	ping(end);
}

static void *resize(void)
{
	errno = ibv_resize_cq(end->recv_cq, 300);
	return errno ? NULL : end->recv_cq;
}

static int shrink(void *cq)
{
	return ibv_resize_cq(cq, 100);
}

static void cq_resize(void)
{
	end = PAIR()->peer;
	fail_each_allocation(resize, shrink);
	ping(end->peer);
}

static union ibv_gid group = { .raw = { 0xff, 0x12, 0x7e, 0x57 } };

static void *attach(void)
{
	errno = ibv_attach_mcast(end->qp, &group, 0xc0fe);
	return errno ? NULL : end->qp;
}

static int detach(void *qp)
{
	return ibv_detach_mcast(qp, &group, 0xc0fe);
}

static void multicast(void)
{
	end = PAIR()->peer;
	fail_each_allocation(attach, detach);
}

const struct test_case shortage_cases[] = {
	CASE(cq),
	CASE(srq),
	CASE(qp),
	CASE(cq_resize),
	UD_CASE(multicast),
	{}
};
