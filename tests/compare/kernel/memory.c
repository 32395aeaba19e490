// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The kernel's regions, and the work requests that need one. */
#include "kernel_steps.h"

#define PAGES	3
#define IOVA	0x123456600000ULL

DESTRUCTOR(mr, -ib_dereg_mr)

/* A zero takes the default. */
struct shape {
	int access;
	u32 pages;		/* PAGES */
	u32 page_bytes;		/* PAGE_SIZE */
	unsigned int flags;	/* of the work request */
};

#define REGISTER(end, ...) register_pages(end, (struct shape){ __VA_ARGS__ })

/* Only the default shape lies within the buffer, and may be used. */
static struct ib_mr *register_pages(struct end *end, struct shape shape)
{
	u32 pages = shape.pages ?: PAGES, page_bytes = shape.page_bytes ?: PAGE_SIZE;
	struct ib_reg_wr reg = {
		.wr = { .opcode = IB_WR_REG_MR, .send_flags = shape.flags },
		.access = shape.access,
	};
	struct scatterlist entry;

	reg.mr = or_errno(ib_alloc_mr(card_a.pd, IB_MR_TYPE_MEM_REG, pages));
	CHECK_MADE(reg.mr);
	defer(destroy_mr, reg.mr);

	sg_init_table(&entry, 1);
	sg_dma_address(&entry) = ALIGN_DOWN(end->buffer->addr, page_bytes) + 0x123;
	sg_dma_len(&entry) = (pages - 1) * page_bytes + 0x45;
	CHECK_EQ(ib_map_mr_sg(reg.mr, &entry, 1, NULL, page_bytes), 1);
	reg.mr->iova = IOVA + offset_in_page(reg.mr->iova);
	reg.key = reg.mr->rkey;
	CHECK_EQ(execute_wr(end, &reg.wr).status, IB_WC_SUCCESS);
	return reg.mr;
}

static const int rights[] = {
	0,
	IB_ACCESS_LOCAL_WRITE,
	IB_ACCESS_REMOTE_READ,
	IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_ATOMIC,
};

static const unsigned int flags[] = { 0, IB_SEND_SOLICITED, IB_SEND_FENCE };

static void dma_regions(void)
{
	for (u32 i = 0; i < ARRAY_SIZE(rights); i++)
		create_dma_key(card_a.pd, rights[i]);
}

static void register_and_invalidate(void)
{
	struct end *end = PAIR();

	for (u32 i = 0; i < ARRAY_SIZE(rights); i++) {
		unsigned int flag = flags[i % ARRAY_SIZE(flags)];
		u32 key = REGISTER(end, rights[i], .flags = flag)->rkey;

		execute(end, WORK(LOCAL_INV, .imm = key, .flags = flag), IB_WC_SUCCESS);
	}
}

static void shapes(void)
{
	struct end *end = PAIR();

	REGISTER(end, .pages = 1);
	REGISTER(end, .pages = card_a.limits.max_fast_reg_page_list_len);
	REGISTER(end, .page_bytes = SZ_64K);
	REGISTER(end, .page_bytes = SZ_2M);
}

static void send_with_invalidate(void)
{
	struct end *end = PAIR(.loopback = true);

	for (u32 i = 0; i < ARRAY_SIZE(flags); i++) {
		u32 key = REGISTER(end->peer, IB_ACCESS_REMOTE_READ)->rkey;

		transfer(end, WORK(SEND_WITH_INV, .local.length = 16, .imm = key,
				   .flags = flags[i]));
	}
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

	mr = REGISTER(near->peer, IB_ACCESS_LOCAL_WRITE | REMOTE_ACCESS);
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

		for (u32 n = 0; n < ARRAY_SIZE(flags); n++) {
			atomic.wr.send_flags = flags[n];
			CHECK_EQ(execute_wr(near, &atomic.wr).status, IB_WC_SUCCESS);
		}
	}
}

const struct test_case memory_cases[] = {
	CASE_OF(rc, register_and_invalidate, RC, SEND),
	CASE_OF(uc, register_and_invalidate, UC, SEND),
	CASE(dma_regions),
	CASE(shapes),
	CASE(send_with_invalidate),
	CASE(atomics),
	{}
};
