// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Fast registration, over pages of the far end's buffer. */
#include "kernel.h"

#define IOVA		0x7e5700000000ULL
#define READ_WRITE	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_READ | \
			 IB_ACCESS_REMOTE_WRITE)

struct fast {
	struct end *near;
	struct end *far;
	struct ib_mr *mr;
	u64 bus_address;
	u32 page_bytes;
};

DESTRUCTOR(mr, -ib_dereg_mr)

static struct ib_mr *alloc_mr(u32 pages)
{
	return or_errno(ib_alloc_mr(card_b.pd, IB_MR_TYPE_MEM_REG, pages));
}

static struct fast create_sized(u32 pages, u32 page_bytes)
{
	struct fast f = {
		.near = PAIR(.bytes = pages * page_bytes),
		.page_bytes = page_bytes,
	};

	f.far = f.near->peer;
	f.bus_address = f.far->buffer->addr;
	f.mr = alloc_mr(pages);
	CHECK_MADE(f.mr);
	defer(destroy_mr, f.mr);
	return f;
}

static struct fast create_fast(u32 pages)
{
	return create_sized(pages, PAGE_SIZE);
}

/* From now on, work requests reach the far buffer through the region. */
static enum ib_wc_status try_register(struct fast *f, struct scatterlist *list,
				      int count, int access)
{
	struct ib_reg_wr reg = {
		.wr.opcode = IB_WR_REG_MR,
		.mr = f->mr,
		.access = access,
	};
	struct ib_wc wc;

	CHECK_EQ(ib_map_mr_sg(f->mr, list, count, NULL, f->page_bytes), count);
	/* As a storage target does, choose an address unlike the bus's. */
	f->mr->iova = IOVA + (f->mr->iova & (f->page_bytes - 1));
	ib_update_fast_reg_key(f->mr, ib_inc_rkey(f->mr->rkey));
	reg.key = f->mr->rkey;
	f->far->buffer->addr = IOVA;
	f->far->buffer->lkey = reg.key;
	f->far->buffer->rkey = reg.key;

	wc = execute_wr(f->far, &reg.wr);
	if (wc.status == IB_WC_SUCCESS)
		CHECK_EQ(wc.opcode, IB_WC_REG_MR);
	return wc.status;
}

/* @part begins in the first page. */
static enum ib_wc_status try_register_part(struct fast *f, struct layout part,
					   int access)
{
	struct scatterlist entry;

	sg_init_table(&entry, 1);
	sg_dma_address(&entry) = f->bus_address + part.offset;
	sg_dma_len(&entry) = part.length;
	return try_register(f, &entry, 1, access);
}

static struct work write_to(struct layout part)
{
	return WORK(RDMA_WRITE, .local = part, .remote = part);
}

/* The list holds the pages last to first, so a wrong entry shows. */
static void write_reversed_pages(struct fast *f, u32 pages)
{
	struct scatterlist *list = scratch(pages * sizeof(*list));
	struct buffer *source = f->near->buffer;
	u32 size = f->page_bytes;

	sg_init_table(list, pages);
	for (u32 i = 0; i < pages; i++) {
		u32 offset = (pages - 1 - i) * size;

		sg_dma_address(&list[i]) = f->bus_address + offset;
		sg_dma_len(&list[i]) = size;
		expect_copy(f->far->buffer, LAYOUT(offset, size), 0, source,
			    LAYOUT(i * size, size));
	}
	CHECK_OK(try_register(f, list, pages, READ_WRITE));
	execute(f->near, write_to(LAYOUT(0, pages * size)), IB_WC_SUCCESS);
	verify(f->far->buffer);
}

static void page_lists(void)
{
	u32 most = card_b.limits.max_fast_reg_page_list_len;
	const u32 counts[] = { 1, 2, 7, 8, 9, 64, 65, 257, most };

	for (u32 i = 0; i < ARRAY_SIZE(counts); i++) {
		struct fast f;

		note("%u pages", counts[i]);
		f = create_fast(counts[i]);
		write_reversed_pages(&f, counts[i]);
	}
	CHECK_REFUSED(alloc_mr(most + 1), EINVAL);
}

/* From the smallest that the card advertises. */
static void page_sizes(void)
{
	for (u32 size = BIT(__ffs64(card_b.limits.page_size_cap)); size <= SZ_2M; size *= 4) {
		struct fast f;

		note("pages of %u bytes", size);
		CHECK(card_b.limits.page_size_cap & size);
		f = create_sized(2, size);
		write_reversed_pages(&f, 2);
	}
}

static void invalidate_and_reuse(void)
{
	struct fast f = create_fast(4);
	struct layout part = {};

	for (u32 round = 0; round < 5; round++) {
		note("round %u", round);
		part = LAYOUT(round * 1001, 3 * PAGE_SIZE - round * 2000);
		CHECK_OK(try_register_part(&f, part, READ_WRITE));
		transfer(f.near, write_to(part));
		transfer(f.far, WORK(SEND, .local = part));
		invalidate(f.far, f.mr->rkey);
	}
	expect_denied(f.near, write_to(LAYOUT(part.offset, 8)));
}

static void bounds_and_rights(void)
{
	struct layout part = { 100, 5000 };
	struct fast f = create_fast(2);

	CHECK_OK(try_register_part(&f, part, READ_WRITE));
	expect_denied(f.near, write_to(LAYOUT(99, 1)));
	reconnect(f.near);
	expect_denied(f.near, write_to(LAYOUT(5100, 1)));

	f = create_fast(2);
	CHECK_OK(try_register_part(&f, part, IB_ACCESS_REMOTE_READ));
	transfer(f.near, WORK(RDMA_READ, .local = part, .remote = part));
	expect_denied(f.near, write_to(LAYOUT(100, 1)));
}

static void registers_once(void)
{
	struct fast f = create_fast(1);

	CHECK_OK(try_register_part(&f, LAYOUT(0, 100), READ_WRITE));
	CHECK(try_register_part(&f, LAYOUT(0, 100), READ_WRITE) != IB_WC_SUCCESS);
}

/* A list too long for the region is cut short, and the caller is told. */
static void list_too_long(void)
{
	struct fast f = create_fast(8);
	struct scatterlist list[9];

	sg_init_table(list, ARRAY_SIZE(list));
	for (u32 i = 0; i < ARRAY_SIZE(list); i++) {
		sg_dma_address(&list[i]) = f.bus_address;
		sg_dma_len(&list[i]) = PAGE_SIZE;
	}
	CHECK_EQ(ib_map_mr_sg(f.mr, list, ARRAY_SIZE(list), NULL, PAGE_SIZE), 8);
	CHECK_EQ(f.mr->length, 8 * PAGE_SIZE);
}

/* While it is free, and while it is valid. The intruder works on card A. */
static void closed_to_processes(void)
{
	struct fast f = { .far = PAIR(), .page_bytes = PAGE_SIZE };
	struct layout page = { 0, PAGE_SIZE };

	f.near = f.far->peer;
	f.bus_address = f.far->buffer->addr;
	f.mr = or_errno(ib_alloc_mr(card_a.pd, IB_MR_TYPE_MEM_REG, 1));
	CHECK_MADE(f.mr);
	defer(destroy_mr, f.mr);
	f.far->buffer->lkey = f.mr->lkey;
	f.far->buffer->rkey = f.mr->rkey;
	expose_keys(f.far);

	CHECK_OK(try_register_part(&f, page, READ_WRITE | IB_ACCESS_REMOTE_ATOMIC));
	expose_keys(f.far);
	transfer(f.near, write_to(page));
}

const struct test_case fastreg_cases[] = {
	CASE(closed_to_processes),
	CASE(page_lists),
	CASE(page_sizes),
	CASE_OF(local_invalidate, invalidate_and_reuse, RC, LOCAL_INV),
	CASE_OF(send_with_invalidate, invalidate_and_reuse, RC, SEND_WITH_INV),
	CASE(bounds_and_rights),
	CASE(registers_once),
	CASE(list_too_long),
	{}
};
