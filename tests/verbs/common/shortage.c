// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Each allocation, DMA mapping and command of a creating verb fails in turn.
 *
 * A failed try can leave something cached, such as an EQ, which shortens the
 * next try and so hides a step from it. Hence a second, warm pass.
 */
#include "shortage.h"

#define INTERNAL_ERROR	1
#define MLID		0xc0fe
#define MOST_OBJECTS	2048

/* Destroys what a try has made. After a refusal in the warm pass, tries again first. */
static void finish_try(const struct creation *creation, void *object, bool warm)
{
	void *next = object || !warm ? object : creation->make();

	REQUIRE(next || !warm, "the next try fails too: errno %d", errno);
	if (next)
		CHECK_OK(creation->destroy(next));
}

static void sweep_allocations(const struct creation *creation, bool warm)
{
	int nth = 0;
	bool failed;

	do {
		void *object;
		int error;

		note("%s, allocation %d", creation->verb, ++nth);
		caller_fail_allocation(nth);
		object = creation->make();
		error = errno;
		failed = caller_allocation_failed();

		/* Some allocations have a fallback, and a failed page fault is EFAULT. */
		REQUIRE(object || (failed && (error == ENOMEM || error == EFAULT)),
			"errno %d", error);
		finish_try(creation, object, warm);
	} while (failed);
}

static void sweep_commands(const struct creation *creation, bool warm)
{
	int nth = creation->spared;
	void *object;

	do {
		note("%s, command %d", creation->verb, ++nth);
		inject_fault("command-fail any %d %d", INTERNAL_ERROR, nth);
		object = creation->make();
		if (object)
			inject_fault("command-clear");
		else
			CHECK_EQ(errno, EIO);
		finish_try(creation, object, warm);
	} while (!object);
	CHECK(nth > creation->spared + creation->commands);
}

void fail_each_allocation(const struct creation *table)
{
	for (; table->verb; table++) {
		sweep_allocations(table, false);
		sweep_allocations(table, true);
	}
}

void fail_each_command(const struct creation *table)
{
	for (; table->verb; table++) {
		sweep_commands(table, false);
		sweep_commands(table, true);
	}
}

void fail_growth(void *(*make)(void), int (*destroy)(void *object), int count)
{
	int made = 0;

	for (int refusals = 0; refusals < count; refusals++) {
		void *object;

		/* The chunk that was refused last is granted this time. */
		inject_fault("command-fail MAP_ICM %d %d", INTERNAL_ERROR, refusals ? 2 : 1);
		while ((object = make())) {
			defer(destroy, object);
			REQUIRE(++made < MOST_OBJECTS, "the tables never grow");
		}
		CHECK_EQ(errno, EIO);
	}
}

DESTRUCTOR(cq, ibv_destroy_cq)
DESTRUCTOR(qp, ibv_destroy_qp)
DESTRUCTOR(srq, ibv_destroy_srq)

static struct end *connected, *idle, *listener;
static const union ibv_gid old_group = { .raw = { 0xff, 0x12, 0x01 } };
static const union ibv_gid new_group = { .raw = { 0xff, 0x12, 0x02 } };

/* The first CQ on a vector makes its EQ. */
static void *make_cq(void)
{
	return caller_create_cq(&card_b, 200, card_b.context->num_comp_vectors - 1);
}

static void *enlarge_cq(void)
{
	errno = ibv_resize_cq(connected->recv_cq, 300);
	return errno ? NULL : connected->recv_cq;
}

static int shrink_cq(void *cq)
{
	return ibv_resize_cq(cq, 100);
}

static void *make_srq(void)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 200, .max_sge = 2 } };

	return caller_create_srq(&card_b, &init);
}

static void *make_qp(void)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = idle->send_cq,
		.recv_cq = idle->recv_cq,
		.cap = { 16, 16, 2, 2 },
	};

	return caller_create_qp(&card_b, &init, false);
}

static int reset_qp(void *end)
{
	return try_modify(end, IBV_QPS_RESET, 0);
}

/* Only now does the card get to know the QP. */
static void *start_qp(void)
{
	for (enum ibv_qp_state next = IBV_QPS_INIT; next <= IBV_QPS_RTS; next++) {
		int error = try_modify(idle, next, required_mask(idle, next));

		if (error) {
			CHECK_EQ(query_qp(idle)->qp_state, next - 1);
			CHECK_OK(reset_qp(idle));
			errno = error;
			return NULL;
		}
	}
	return idle;
}

static void *attach(struct end *end, union ibv_gid group)
{
	errno = ibv_attach_mcast(end->qp, &group, MLID);
	return errno ? NULL : end;
}

static int detach(struct end *end, union ibv_gid group)
{
	return ibv_detach_mcast(end->qp, &group, MLID);
}

static void *join_old_group(void)
{
	return attach(listener, old_group);
}

static int leave_old_group(void *end)
{
	return detach(end, old_group);
}

static void *join_new_group(void)
{
	return attach(listener, new_group);
}

static int leave_new_group(void *end)
{
	return detach(end, new_group);
}

static const struct creation creations[] = {
	CREATION(create_cq, make_cq, destroy_cq, .commands = 1),
	CREATION(resize_cq, enlarge_cq, shrink_cq, .commands = 1),
	CREATION(create_srq, make_srq, destroy_srq, .commands = 1),
	CREATION(create_qp, make_qp, destroy_qp),
	CREATION(modify_qp, start_qp, reset_qp, .commands = 3),
	/* The core first queries the QP, and carries on if that fails. */
	CREATION(attach_mcast, join_old_group, leave_old_group, .commands = 1, .spared = 1),
	CREATION(attach_mcast, join_new_group, leave_new_group, .commands = 2, .spared = 1),
	{}
};

static void fail_each(void (*fail)(const struct creation *table))
{
	struct end *founder = PAIR(.type = IBV_QPT_UD)->peer;

	CHECK_MADE(attach(founder, old_group));
	defer(leave_old_group, founder);
	listener = PAIR(.type = IBV_QPT_UD)->peer;
	connected = PAIR()->peer;
	idle = IDLE_PAIR()->peer;

	fail(creations);
	note("afterwards");
	ping(connected->peer);
	ping(connect_pair(idle));
	ping(PAIR(.srq = create_srq(&card_b, 4, 1)));
}

static void allocations(void)
{
	fail_each(fail_each_allocation);
}

static void commands(void)
{
	fail_each(fail_each_command);
}

/* A QP has entries in several tables, so one can grow and the next fail. */
static void growth(void)
{
	idle = IDLE_PAIR()->peer;
	fail_growth(make_qp, destroy_qp, 4);
	ping(PAIR());
}

const struct test_case shortage_cases[] = {
	CASE(allocations),
	CASE(commands),
	CASE(growth),
	{}
};
