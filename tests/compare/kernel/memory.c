// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Fast registration, and the work requests that need such a region. */
#include "kernel_steps.h"

#define PAGES	3
#define IOVA	0x123456789000ULL

DESTRUCTOR(mr, -ib_dereg_mr)

static struct ib_mr *register_pages(struct end *end, int access)
{
	struct ib_reg_wr reg = { .wr.opcode = IB_WR_REG_MR, .access = access };
	struct scatterlist entry;

	reg.mr = or_errno(ib_alloc_mr(card_a.pd, IB_MR_TYPE_MEM_REG, PAGES));
	CHECK_MADE(reg.mr);
	defer(destroy_mr, reg.mr);

	sg_init_table(&entry, 1);
	sg_dma_address(&entry) = end->buffer->addr + 0x123;
	sg_dma_len(&entry) = (PAGES - 1) * PAGE_SIZE + 0x45;
	CHECK_EQ(ib_map_mr_sg(reg.mr, &entry, 1, NULL, PAGE_SIZE), 1);
	reg.mr->iova = IOVA + offset_in_page(reg.mr->iova);
	reg.key = reg.mr->rkey;
	CHECK_EQ(execute_wr(end, &reg.wr).status, IB_WC_SUCCESS);
	return reg.mr;
}

static void register_and_invalidate(void)
{
	static const int rights[] = {
		0,
		IB_ACCESS_LOCAL_WRITE,
		IB_ACCESS_REMOTE_READ,
		IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
		IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_ATOMIC,
	};
	struct end *end = PAIR();

	for (u32 i = 0; i < ARRAY_SIZE(rights); i++) {
		u32 key = register_pages(end, rights[i])->rkey;

		execute(end, WORK(LOCAL_INV, .imm = key), IB_WC_SUCCESS);
	}
}

static void send_with_invalidate(void)
{
	struct end *end = PAIR(.loopback = true);
	u32 key = register_pages(end->peer, IB_ACCESS_REMOTE_READ)->rkey;

	transfer(end, WORK(SEND_WITH_INV, .local.length = 16, .imm = key));
}

static void atomics(void)
{
	static const enum ib_wr_opcode each[] = {
		IB_WR_ATOMIC_CMP_AND_SWP, IB_WR_MASKED_ATOMIC_CMP_AND_SWP,
		IB_WR_ATOMIC_FETCH_AND_ADD, IB_WR_MASKED_ATOMIC_FETCH_AND_ADD,
	};
	struct end *near = PAIR(.loopback = true);
	struct ib_sge result;
	struct ib_mr *mr;

	mr = register_pages(near->peer, IB_ACCESS_LOCAL_WRITE | REMOTE_ACCESS);
	layout_sges(near->buffer, LAYOUT(0, sizeof(u64)), &result);
	for (u32 i = 0; i < ARRAY_SIZE(each); i++) {
		struct ib_atomic_wr atomic = {
			.wr = { .opcode = each[i], .sg_list = &result, .num_sge = 1 },
			.remote_addr = IOVA + PAGE_SIZE,
			.rkey = mr->rkey,
			.compare_add = 0x0102030405060708,
			.swap = 0x1112131415161718,
			.compare_add_mask = 0x2122232425262728,
			.swap_mask = 0x3132333435363738,
		};

		CHECK_EQ(execute_wr(near, &atomic.wr).status, IB_WC_SUCCESS);
	}
}

const struct test_case memory_cases[] = {
	CASE_OF(rc, register_and_invalidate, RC, SEND),
	CASE_OF(uc, register_and_invalidate, UC, SEND),
	CASE(send_with_invalidate),
	CASE(atomics),
	{}
};
