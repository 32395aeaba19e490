// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* As common/shortage.c, for what only the kernel makes. */
#include "common/shortage.h"
#include "kernel.h"

static struct rdma_ah_attr path;

void caller_fail_allocation(int nth)
{
#ifdef CONFIG_FAULT_INJECTION
	WRITE_ONCE(current->fail_nth, nth);
#endif
}

bool caller_allocation_failed(void)
{
#ifdef CONFIG_FAULT_INJECTION
	return !xchg(&current->fail_nth, 0);
#else
	return false;
#endif
}

DESTRUCTOR(ah, ibv_destroy_ah)
DESTRUCTOR(mr, -ib_dereg_mr)

static void *make_pd(void)
{
	return or_errno(ib_alloc_pd(card_b.context, 0));
}

static void *make_dma_region(void)
{
	return get_dma_region(card_b.pd, IB_ACCESS_LOCAL_WRITE);
}

static void *make_fast_region(void)
{
	return or_errno(ib_alloc_mr(card_b.pd, IB_MR_TYPE_MEM_REG,
				    card_b.limits.max_fast_reg_page_list_len));
}

static void *make_ah(void)
{
	return ibv_create_ah(card_b.pd, &path);
}

static const struct creation creations[] = {
	CREATION(alloc_pd, make_pd, dealloc_pd),
	CREATION(get_dma_mr, make_dma_region, dereg_dma_region, .commands = 1),
	CREATION(alloc_mr, make_fast_region, destroy_mr, .commands = 1),
	CREATION(create_ah, make_ah, destroy_ah),
	{}
};

static void fail_each(void (*fail)(const struct creation *table))
{
	path = caller_path(1, DEAD_LID);
	add_grh(&path, port_gid(&card_a, 1));
	fail(creations);
	note("afterwards");
	ping(PAIR());
}

static void allocations(void)
{
	fail_each(fail_each_allocation);
}

static void commands(void)
{
	fail_each(fail_each_command);
}

/* Of the translation table */
static void growth(void)
{
	fail_growth(make_fast_region, destroy_mr, 2);
	ping(PAIR());
}

const struct test_case kernel_shortage_cases[] = {
	CASE(allocations),
	CASE(commands),
	CASE(growth),
	{}
};
