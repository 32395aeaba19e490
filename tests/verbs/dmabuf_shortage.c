// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* As user_shortage.c, for the one creating verb that needs the native provider. */
#include "common/shortage.h"
#include "user.h"

#define REGION_BYTES (1 << 20)

static int dmabuf;

DESTRUCTOR(mr, ibv_dereg_mr)

static void *make_region(void)
{
	return ibv_reg_dmabuf_mr(card_b.pd, 0, REGION_BYTES, 0, dmabuf, FULL_ACCESS);
}

static const struct creation creations[] = {
	CREATION(reg_user_mr_dmabuf, make_region, destroy_mr, .commands = 1),
	{}
};

static void fail_each(void (*fail)(const struct creation *table))
{
	void *memory;

	dmabuf = create_dmabuf(REGION_BYTES, &memory);
	fail(creations);
}

static void allocations(void)
{
	fail_each(fail_each_allocation);
}

static void commands(void)
{
	fail_each(fail_each_command);
}

const struct test_case dmabuf_shortage_cases[] = {
	CASE(allocations),
	CASE(commands),
	{}
};
