// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* As common/shortage.c, for what only a process makes. */
#include <fcntl.h>
#include <unistd.h>

#include "common/shortage.h"
#include "user.h"

#define REGION_BYTES (1 << 20)

static int fail_nth = -1;
static void *memory;
static struct ibv_mr *region;
static struct ibv_xrcd *domain;
static struct ibv_cq *cq;

/* The file stays open, since opening it would allocate. */
void caller_fail_allocation(int nth)
{
	if (fail_nth < 0)
		fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	CHECK(dprintf(fail_nth, "%d", nth) > 0);
}

bool caller_allocation_failed(void)
{
	char left = 0;

	CHECK_EQ(pread(fail_nth, &left, 1, 0), 1);
	caller_fail_allocation(0);
	return left == '0';
}

DESTRUCTOR(context, ibv_close_device)
DESTRUCTOR(pd, ibv_dealloc_pd)
DESTRUCTOR(mr, ibv_dereg_mr)
DESTRUCTOR(mw, ibv_dealloc_mw)
DESTRUCTOR(qp, ibv_destroy_qp)
DESTRUCTOR(srq, ibv_destroy_srq)
DESTRUCTOR(xrcd, ibv_close_xrcd)

/* libibverbs tries several ways, and so loses the first errno. */
static void *make_context(void)
{
	struct ibv_context *context = ibv_open_device(card_b.context->device);

	errno = ENOMEM;
	return context;
}

static void *make_pd(void)
{
	return ibv_alloc_pd(card_b.context);
}

static void *make_region(void)
{
	return ibv_reg_mr(card_b.pd, memory, REGION_BYTES, FULL_ACCESS);
}

static void *move_region(void)
{
	int changes = IBV_REREG_MR_CHANGE_TRANSLATION;

	return ibv_rereg_mr(region, changes, NULL, memory, REGION_BYTES, 0) ? NULL : region;
}

static int keep(void *object)
{
	return 0;
}

static void *make_window_1(void)
{
	return ibv_alloc_mw(card_b.pd, IBV_MW_TYPE_1);
}

static void *make_window_2(void)
{
	return ibv_alloc_mw(card_b.pd, IBV_MW_TYPE_2);
}

static void *make_xrcd(void)
{
	struct ibv_xrcd_init_attr init = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};

	return ibv_open_xrcd(card_b.context, &init);
}

static void *make_xrc_srq(void)
{
	struct ibv_srq_init_attr_ex init = {
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.attr = { .max_wr = 15, .max_sge = 1 },
		.srq_type = IBV_SRQT_XRC,
		.pd = card_b.pd,
		.xrcd = domain,
		.cq = cq,
	};

	return ibv_create_srq_ex(card_b.context, &init);
}

static void *make_xrc_initiator(void)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_XRC_SEND,
		.send_cq = cq,
		.cap = { .max_send_wr = 1, .max_send_sge = 1 },
	};

	return ibv_create_qp(card_b.pd, &init);
}

/*
 * The provider makes address handles by itself. An XRC target is a kernel QP to
 * the driver, and ib_core leaks its domain if an allocation of its own fails.
 */
static const struct creation creations[] = {
	CREATION(alloc_pd, make_pd, destroy_pd),
	CREATION(reg_user_mr, make_region, destroy_mr, .commands = 1),
	/* It first takes the region back, and a card that refuses that is halted. */
	CREATION(rereg_user_mr, move_region, keep, .commands = 1, .spared = 1),
	CREATION(alloc_mw, make_window_1, destroy_mw, .commands = 1),
	CREATION(alloc_mw, make_window_2, destroy_mw, .commands = 1),
	CREATION(alloc_xrcd, make_xrcd, destroy_xrcd, .commands = 1),
	CREATION(create_srq, make_xrc_srq, destroy_srq, .commands = 1),
	CREATION(create_qp, make_xrc_initiator, destroy_qp),
	CREATION(alloc_ucontext, make_context, destroy_context),
	{}
};

static void fail_each(void (*fail)(const struct creation *table))
{
	struct end *near = PAIR(.bytes = REGION_BYTES);

	memory = near->peer->buffer->bytes;
	region = register_whole(card_b.pd, near->peer->buffer, FULL_ACCESS);
	cq = create_cq(&card_b, 1);
	domain = make_xrcd();
	CHECK_MADE(domain);
	defer(destroy_xrcd, domain);

	fail(creations);
	note("afterwards");
	ping(near);
}

static void allocations(void)
{
	fail_each(fail_each_allocation);
}

static void commands(void)
{
	fail_each(fail_each_command);
}

const struct test_case user_shortage_cases[] = {
	CASE(allocations),
	CASE(commands),
	{}
};
