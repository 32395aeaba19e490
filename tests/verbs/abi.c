// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The driver's part of the user ABI, with mistakes that no provider makes. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "raw.h"

#define UNMAPPED 0x1000

/* The request fails while @field holds @value. An @error of 0 accepts any. */
#define REFUSE(good, field, value, error) do {				\
	struct request bad_ = (good);					\
	int err_;							\
									\
	bad_.field = (value);						\
	err_ = try_create(bad_);					\
	REQUIRE((error) ? err_ == (error) : err_,			\
		"%s = %s gives error %d", #field, #value, err_);	\
} while (0)

static void missing_data(void)
{
	struct ib_uverbs_resize_cq resize = { .cqe = 1023 };
	struct ib_uverbs_alloc_pd alloc_pd = {};

	for (enum queue kind = CQ; kind < QUEUE_KINDS; kind++) {
		struct request good = good_request(kind);

		REFUSE(good, driver_bytes, 0, 0);
		if (good.driver_reply_bytes)
			REFUSE(good, driver_reply_bytes, 0, 0);
	}

	note("resize and PD");
	resize.cq_handle = create_cq(&card_a, 1)->handle;
	CHECK(send_command(IB_USER_VERBS_CMD_RESIZE_CQ, &resize, sizeof(resize),
			   sizeof(struct ib_uverbs_resize_cq_resp)));
	CHECK(send_command(IB_USER_VERBS_CMD_ALLOC_PD, &alloc_pd,
			   sizeof(alloc_pd),
			   sizeof(struct ib_uverbs_alloc_pd_resp)));
}

/* The rest of the request is there in memory, but was not sent. */
static void short_data(void)
{
	for (enum queue kind = CQ; kind < QUEUE_KINDS; kind++) {
		struct request good = good_request(kind);

		REFUSE(good, driver_bytes, 8, EINVAL);
	}
}

static void unmapped_memory(void)
{
	for (enum queue kind = CQ; kind < QUEUE_KINDS; kind++) {
		struct request good = good_request(kind);
		u64 last_page = good.driver.buf_addr + RING_BYTES - 2 * PAGE;

		REFUSE(good, driver.buf_addr, UNMAPPED, EFAULT);
		REFUSE(good, driver.db_addr, UNMAPPED, EFAULT);
		REFUSE(good, driver.buf_addr, -PAGE, 0);
		CHECK_OK(munmap((void *)(uintptr_t)(last_page + PAGE), PAGE));
		REFUSE(good, driver.buf_addr, last_page, EFAULT);
	}
}

static void misaligned_memory(void)
{
	for (enum queue kind = CQ; kind < QUEUE_KINDS; kind++) {
		struct request good = good_request(kind);

		REFUSE(good, driver.buf_addr, good.driver.buf_addr + 8, EINVAL);
		REFUSE(good, driver.db_addr, good.driver.db_addr + 2, EINVAL);
		REFUSE(good, driver.db_addr, good.driver.db_addr + PAGE - 1,
		       EINVAL);
	}
}

static void impossible_geometry(void)
{
	struct request good = good_request(QP);

	REFUSE(good, driver.log_sq_stride, 5, EINVAL);
	REFUSE(good, driver.log_sq_stride, 11, EINVAL);
	REFUSE(good, driver.log_sq_stride, 255, EINVAL);
	REFUSE(good, driver.log_sq_bb_count, 15, EINVAL);
	REFUSE(good, driver.log_sq_bb_count, 32, EINVAL);
	REFUSE(good, driver.log_sq_bb_count, 255, EINVAL);
	REFUSE(good, driver.inl_recv_sz, 1024, EINVAL);
	REFUSE(good, driver.inl_recv_sz, ~0U, EINVAL);
}

static int try_map(u64 page, size_t pages, int protection, int sharing)
{
	void *start = mmap(NULL, pages * PAGE, protection, sharing,
			   card_a.context->cmd_fd, (off_t)(page * PAGE));

	if (start == MAP_FAILED)
		return errno;
	return munmap(start, pages * PAGE);
}

static void bad_mappings(void)
{
	static const u64 absent[] = { 2, 4, 128, 1 << 20, 1ULL << 32 };
	static const u64 present[] = { UAR_PAGE, BLUEFLAME_PAGE };

	for (u32 i = 0; i < ARRAY_SIZE(absent); i++) {
		note("page %llu", absent[i]);
		CHECK_EQ(try_map(absent[i], 1, PROT_READ, MAP_SHARED), EINVAL);
	}
	for (u32 i = 0; i < ARRAY_SIZE(present); i++) {
		note("page %llu", present[i]);
		CHECK_OK(try_map(present[i], 1, PROT_READ, MAP_SHARED));
		CHECK_EQ(try_map(present[i], 2, PROT_READ, MAP_SHARED), EINVAL);
		CHECK(try_map(present[i], 1, PROT_READ, MAP_PRIVATE) != 0);
	}

	/* The clock shares a page with registers that this firmware guards. */
	note("the clock");
	CHECK(try_map(CLOCK_PAGE, 1, PROT_READ, MAP_SHARED) != 0);
}

static void mapping_by_another_process(void)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(try_map(UAR_PAGE, 1, PROT_READ, MAP_SHARED));
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(WEXITSTATUS(status), EPERM);
	ping(PAIR());
}

/* Rings count against the limit as regions do. Root is exempt, and fails this case. */
static void locked_memory_limit(void)
{
	const struct rlimit limit = { 4 * RING_BYTES, 4 * RING_BYTES };
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = 16000, .max_sge = 1 } };
	struct end *near = PAIR();
	struct ibv_qp_init_attr qp = {
		.qp_type = IBV_QPT_RC,
		.send_cq = near->send_cq,
		.recv_cq = near->recv_cq,
		.cap = { 8000, 1, 1, 1 },
	};

	CHECK_OK(setrlimit(RLIMIT_MEMLOCK, &limit));
	CHECK_REFUSED(ibv_reg_mr(card_a.pd, map_memory(limit.rlim_cur, 0), limit.rlim_cur, 0),
		      ENOMEM);
	CHECK_REFUSED(caller_create_cq(&card_a, 16000, 0), ENOMEM);
	CHECK_REFUSED(caller_create_srq(&card_a, &srq), ENOMEM);
	CHECK_REFUSED(caller_create_qp(&card_a, &qp, false), ENOMEM);
	CHECK_EQ(ibv_resize_cq(near->send_cq, 16000), ENOMEM);
	create_cq(&card_a, 1);
	ping(near);
}

static unsigned short random_state[3] = { 0x15b3, 1, 2 };

static u32 random_below(u32 bound)
{
	return nrand48(random_state) % bound;
}

/* Mostly at or beside a power of two, where limits are */
static u64 edge_value(u32 bits)
{
	if (!random_below(4))
		return jrand48(random_state);
	return (1ULL << random_below(bits)) + random_below(3) - 1;
}

/* Never one that would have the card write to this program's own data */
static u64 wild_address(u64 arena)
{
	if (random_below(2))
		return arena + edge_value(20) % (2 * RING_BYTES);
	return random_below(2) ? edge_value(12) % PAGE : edge_value(64) | 1ULL << 47;
}

static void spoil(struct request *request, u64 rings, u64 records)
{
	u32 *core = request->core.words;
	u8 *bytes = (u8 *)&request->driver;

	switch (random_below(6)) {
	case 0:
		request->driver.buf_addr = wild_address(rings);
		break;
	case 1:
		request->driver.db_addr = wild_address(records);
		break;
	case 2:
		bytes[2 * sizeof(u64) + random_below(sizeof(u64))] = edge_value(5);
		break;
	case 3:
		request->driver_bytes = random_below(10) * sizeof(u32);
		break;
	case 4:
		request->driver_reply_bytes = random_below(4) * sizeof(u32);
		break;
	default:
		core[random_below(request->core_bytes / sizeof(u32))] = edge_value(32);
	}
}

static void seeded_requests(void)
{
	struct end *bystander = PAIR();
	u8 *arena = map_memory(4 * RING_BYTES, 0);
	u64 records = (uintptr_t)map_memory(2 * RING_BYTES, 0);
	int accepted = 0, rounds = 600;

	CHECK_OK(mprotect(arena + 3 * RING_BYTES, RING_BYTES, PROT_NONE));
	for (enum queue kind = CQ; kind < QUEUE_KINDS; kind++) {
		struct request good = good_request(kind);

		good.driver.buf_addr = (uintptr_t)arena;
		for (int round = 0; round < rounds; round++) {
			struct request request = good;

			note("command %u, round %d", good.create, round);
			for (u32 n = 1 + random_below(3); n; n--)
				spoil(&request, (uintptr_t)arena, records);
			accepted += !try_create(request);
		}
	}
	CHECK(accepted > rounds / 10 && accepted < 2 * rounds);

	for (int round = 0; round < rounds; round++) {
		u64 page = edge_value(40) % (1ULL << 40);
		size_t pages = 1 + random_below(2);

		note("%zu pages from %llu", pages, page);
		CHECK_EQ(!try_map(page, pages, PROT_READ | PROT_WRITE, MAP_SHARED),
			 page <= BLUEFLAME_PAGE && pages == 1);
	}
	ping(bystander);
}

const struct test_case abi_cases[] = {
	CASE(missing_data),
	CASE(short_data),
	CASE(unmapped_memory),
	CASE(misaligned_memory),
	CASE(impossible_geometry),
	CASE(bad_mappings),
	CASE(mapping_by_another_process),
	CASE(locked_memory_limit),
	CASE(seeded_requests),
	{}
};
