// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* As common/shortage.c, for what only a process makes. */
#include <fcntl.h>
#include <unistd.h>

#include "user.h"

#define REGION_BYTES (1 << 20)

static int fail_nth = -1;
static void *memory;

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

DESTRUCTOR(pd, ibv_dealloc_pd)
DESTRUCTOR(mr, ibv_dereg_mr)
DESTRUCTOR(mw, ibv_dealloc_mw)
DESTRUCTOR(xrcd, ibv_close_xrcd)

static void *make_pd(void)
{
	return ibv_alloc_pd(card_b.context);
}

static void *make_region(void)
{
	return ibv_reg_mr(card_b.pd, memory, REGION_BYTES, FULL_ACCESS);
}

static void *make_window(void)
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

static void domains(void)
{
	fail_each_allocation(make_pd, destroy_pd);
	fail_each_allocation(make_xrcd, destroy_xrcd);
}

static void keys(void)
{
	memory = map_memory(REGION_BYTES, 0);
	memset(memory, 1, REGION_BYTES);
	fail_each_allocation(make_region, destroy_mr);
	fail_each_allocation(make_window, destroy_mw);
	ping(PAIR());
}

const struct test_case user_shortage_cases[] = {
	CASE(domains),
	CASE(keys),
	{}
};
