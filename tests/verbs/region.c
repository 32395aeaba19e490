// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* User memory regions. */
#include <sys/mman.h>

#include "user.h"

#define PAGE		4096
#define HUGE_PAGE	(2 * 1024 * 1024)
#define HUGE_BYTES	(2 * HUGE_PAGE)

/* Uses all of @part, which is registered, by both keys and in both ways. */
static void use_part(struct end *near, struct layout part)
{
	struct layout other = { 3, part.length };

	transfer(near, WORK(RDMA_WRITE, .local = other, .remote = part));
	transfer(near, WORK(RDMA_READ, .local = other, .remote = part));
	transfer(near, WORK(SEND, .local = other, .remote = part));
	transfer(near->peer, WORK(SEND, .local = part, .remote = other));
}

/* The core has an IOVA keep the address's offset in its page. */
static void use_parts_at(u64 base, u64 address_bits)
{
	static const struct layout parts[] = {
		{ 0, 1 }, { PAGE - 1, 1 }, { PAGE - 1, 2 }, { 0, PAGE },
		{ 1, PAGE }, { PAGE, 2 * PAGE + 1 }, { 777, 9 * PAGE + 5 },
	};
	struct end *near = PAIR(.bytes = 12 * PAGE);
	struct buffer *buffer = near->peer->buffer;

	for (u32 i = 0; i < ARRAY_SIZE(parts); i++) {
		u64 address = (uintptr_t)buffer->bytes + parts[i].offset;
		u64 iova = base + (address & address_bits);

		note("%u bytes at %#llx", parts[i].length, iova);
		register_part(card_b.pd, buffer, parts[i], iova, FULL_ACCESS);
		use_part(near, parts[i]);
	}
}

static void any_address_and_length(void)
{
	use_parts_at(0, ~0ULL);
	use_parts_at(0, ~0U);
	use_parts_at(0xffffff0000000000, ~0U);
}

static void any_iova(void)
{
	use_parts_at(0, PAGE - 1);
	use_parts_at(0x7000, PAGE - 1);
	use_parts_at(0xfffff000, PAGE - 1);
	use_parts_at(0xfffffffffff00000, PAGE - 1);
}

static void bounds(void)
{
	static const struct layout outside[] = {
		{ 99, 1 }, { 99, 2 }, { 599, 2 }, { 600, 1 }, { 100, 501 },
	};
	struct end *near = PAIR(), *far = near->peer;

	register_part(card_b.pd, far->buffer, LAYOUT(100, 500),
		      far->buffer->addr + 100, FULL_ACCESS);
	for (u32 i = 0; i < ARRAY_SIZE(outside); i++) {
		struct layout part = outside[i];

		note("%u bytes at %u", part.length, part.offset);
		expect_denied(near, CASE_WORK(.local = part, .remote = part));
		reconnect(near);
		execute(far, CASE_WORK(.local = part), IBV_WC_LOC_PROT_ERR);
		verify(far->buffer);
		reconnect(near);
	}
}

static void rights(void)
{
	static const struct {
		enum ibv_wr_opcode opcode;
		unsigned int needs;
	} uses[] = {
		{ IBV_WR_RDMA_READ, IBV_ACCESS_REMOTE_READ },
		{ IBV_WR_RDMA_WRITE, IBV_ACCESS_REMOTE_WRITE },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_ACCESS_REMOTE_ATOMIC },
	};
	struct end *near = PAIR(), *far = near->peer;

	for (u32 i = 0; i < ARRAY_SIZE(uses); i++) {
		struct work work = { uses[i].opcode, .local = { 0, 8 } };

		note("opcode %d", work.opcode);
		register_whole(card_b.pd, far->buffer,
			       FULL_ACCESS & ~uses[i].needs);
		expect_denied(near, work);
		reconnect(near);
	}

	note("no local write");
	register_whole(card_b.pd, far->buffer, 0);
	ping(far);
	execute(far, WORK(RDMA_READ, .local = { 0, 8 }), IBV_WC_LOC_PROT_ERR);
	verify(far->buffer);
}

static void other_domain(void)
{
	struct end *near = PAIR();

	register_whole(create_pd(&card_b), near->peer->buffer, FULL_ACCESS);
	expect_denied(near, WORK(RDMA_WRITE, .local = { 0, 8 }));
}

/* The next region over the same memory does not inherit the key. */
static void stale_key(void)
{
	struct end *near = PAIR();
	struct buffer *target = near->peer->buffer;
	struct ibv_mr *mr = register_whole(card_b.pd, target, FULL_ACCESS);
	u32 old_key = mr->rkey;

	release(mr);
	register_whole(card_b.pd, target, FULL_ACCESS);
	target->rkey = old_key;
	expect_denied(near, WORK(RDMA_WRITE, .local = { 0, 8 }));
}

static struct end *connect_huge_pages(void)
{
	void *pages = map_memory(HUGE_BYTES, MAP_HUGETLB);

	return PAIR(.buffer = shadow_memory(pages, HUGE_BYTES),
		    .bytes = HUGE_BYTES);
}

static void huge_pages(void)
{
	struct end *near = connect_huge_pages();
	long before = model_counter("mtt_entries"), cost;

	register_whole(card_b.pd, near->peer->buffer, FULL_ACCESS);
	cost = model_counter("mtt_entries") - before;
	REQUIRE(cost >= 1 && cost <= 4, "%ld translation entries", cost);
	transfer(near, WORK(RDMA_WRITE, .local = { 0, HUGE_BYTES }));
}

/* The less the IOVA agrees with the address, the smaller the pages must be. */
static void huge_pages_at_any_iova(void)
{
	struct layout middle = { HUGE_PAGE - 70001, 140003 };
	struct end *near = connect_huge_pages();

	for (u64 shift = HUGE_PAGE; shift >= PAGE; shift /= 8) {
		note("IOVA shifted by %#llx", shift);
		register_part(card_b.pd, near->peer->buffer, middle,
			      middle.offset + shift, FULL_ACCESS);
		use_part(near, middle);
	}
}

static void reregister(struct ibv_mr *mr, int flags, struct ibv_pd *pd,
		       struct buffer *buffer, int access)
{
	bool moves = flags & IBV_REREG_MR_CHANGE_TRANSLATION;

	CHECK_OK(ibv_rereg_mr(mr, flags, pd, moves ? buffer->bytes : NULL,
			      moves ? buffer->size : 0, access));
	buffer->addr = (uintptr_t)buffer->bytes;
	buffer->lkey = mr->lkey;
	buffer->rkey = mr->rkey;
}

static void reregister_translation(void)
{
	struct end *near = PAIR(.bytes = 40 * PAGE), *far = near->peer;
	struct buffer *small = create_buffer(&card_b, PAGE), *large = far->buffer;
	struct ibv_mr *mr = register_whole(card_b.pd, small, FULL_ACCESS);

	reregister(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, large, 0);
	use_part(near, LAYOUT(5, 39 * PAGE));

	note("the old range");
	small->rkey = mr->rkey;
	far->buffer = small;
	expect_denied(near, WORK(RDMA_WRITE, .local = { 0, 8 }));
}

static void reregister_access(void)
{
	struct work write = WORK(RDMA_WRITE, .local = { 0, 100 });
	struct end *near = PAIR();
	struct buffer *target = near->peer->buffer;
	struct ibv_mr *mr = register_whole(card_b.pd, target,
					   IBV_ACCESS_LOCAL_WRITE);

	reregister(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, target, FULL_ACCESS);
	transfer(near, write);
	reregister(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, target,
		   IBV_ACCESS_REMOTE_READ);
	transfer(near, WORK(RDMA_READ, .local = { 0, 100 }));
	expect_denied(near, write);
}

static void reregister_domain(void)
{
	struct ibv_pd *other = create_pd(&card_b);
	struct end *near = PAIR();
	struct buffer *target = near->peer->buffer;
	struct ibv_mr *mr = register_whole(other, target, FULL_ACCESS);

	reregister(mr, IBV_REREG_MR_CHANGE_PD, card_b.pd, target, 0);
	use_part(near, LAYOUT(0, 100));
	reregister(mr, IBV_REREG_MR_CHANGE_PD, other, target, 0);
	expect_denied(near, WORK(RDMA_WRITE, .local = { 0, 8 }));
}

/* A page that was pinned for reading may be the shared page of zeroes. */
static void reregister_gains_write(void)
{
	struct end *near = PAIR();
	struct buffer *target = near->peer->buffer;
	struct ibv_mr *mr;

	target->bytes = map_memory(target->size, 0);
	memset(target->expected, 0, target->size);
	mr = register_whole(card_b.pd, target, IBV_ACCESS_REMOTE_READ);
	reregister(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, target, FULL_ACCESS);
	transfer(near, WORK(RDMA_WRITE, .local = { 0, 100 }));
}

/* The process itself may not write to this page. */
static void reregister_read_only(void)
{
	struct buffer *buffer = create_buffer(&card_b, PAGE);
	struct ibv_mr *mr;

	CHECK_OK(mprotect(buffer->bytes, PAGE, PROT_READ));
	mr = register_whole(card_b.pd, buffer, IBV_ACCESS_REMOTE_READ);
	CHECK_EQ(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
			      FULL_ACCESS), IBV_REREG_MR_ERR_CMD);
}

static void refusals(void)
{
	struct ibv_pd *pd = card_b.pd;
	u8 *pages = map_memory(3UL * PAGE, 0);

	CHECK_OK(mprotect(pages + PAGE, PAGE, PROT_READ));
	CHECK_OK(mprotect(pages + 2UL * PAGE, PAGE, PROT_NONE));
	CHECK_REFUSED(ibv_reg_mr(pd, pages, PAGE + 1, FULL_ACCESS), EFAULT);
	CHECK_REFUSED(ibv_reg_mr(pd, pages, 0, FULL_ACCESS), EINVAL);
	CHECK_REFUSED(ibv_reg_mr(pd, pages, SIZE_MAX, FULL_ACCESS), EINVAL);
	CHECK_REFUSED(ibv_reg_mr(pd, pages, PAGE, REMOTE_ACCESS), EINVAL);

	/* The core refuses this itself, with EINVAL in Linux 6.1. */
	CHECK(!ibv_reg_mr(pd, pages, PAGE, IBV_ACCESS_ON_DEMAND));
	CHECK(errno == EOPNOTSUPP || errno == EINVAL);
}

static void iova_wraps(void)
{
	CHECK_REFUSED(ibv_reg_mr_iova2(card_b.pd, map_memory(2UL * PAGE, 0),
				       2UL * PAGE, -(u64)PAGE, FULL_ACCESS),
		      EINVAL);
}

const struct test_case region_cases[] = {
	CASE(any_address_and_length),
	CASE(any_iova),
	CASE_OF(write_bounds, bounds, RC, RDMA_WRITE),
	CASE_OF(read_bounds, bounds, RC, RDMA_READ),
	CASE(rights),
	CASE(other_domain),
	CASE(stale_key),
	CASE(huge_pages),
	CASE(huge_pages_at_any_iova),
	CASE(reregister_translation),
	CASE(reregister_access),
	CASE(reregister_domain),
	CASE(reregister_gains_write),
	CASE(reregister_read_only),
	CASE(refusals),
	CASE(iova_wraps),
	{}
};
