// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Card B holds as many objects as it advertises, and refuses one more. */
#include "user.h"

#define PAGE_BYTES	4096
#define MLID		0xc0fd
/* The kernel's management agent has a PD and a CQ on each port. */
#define AGENTS		PORTS

static struct ibv_cq *shared_cq;
static void *memory;

DESTRUCTOR(pd, ibv_dealloc_pd)
DESTRUCTOR(cq, ibv_destroy_cq)
DESTRUCTOR(srq, ibv_destroy_srq)
DESTRUCTOR(qp, ibv_destroy_qp)
DESTRUCTOR(mr, ibv_dereg_mr)
DESTRUCTOR(mw, ibv_dealloc_mw)

/*
 * Makes objects until that is refused, and returns how many. The last numbers
 * of the table then go to a connection, which must work.
 */
static int exhaust(void *(*make)(void), int (*destroy)(void *), int most)
{
	void *last[2] = {};
	void *object;
	int count = 0;

	while ((object = make())) {
		defer(destroy, object);
		last[count++ % 2] = object;
		REQUIRE(count <= most, "more than the %d advertised", most);
	}
	REQUIRE(errno == ENOMEM, "errno %d after %d objects", errno, count);
	release(last[0]);
	release(last[1]);
	ping(PAIR(.srq = create_srq(&card_b, 1, 1)));
	return count;
}

static void *make_pd(void)
{
	return ibv_alloc_pd(card_b.context);
}

static void pds(void)
{
	int most = card_b.limits.max_pd, rigs = 1;

	CHECK_EQ(exhaust(make_pd, destroy_pd, most), most - AGENTS - rigs);
}

static void *make_cq(void)
{
	return caller_create_cq(&card_b, 1, 0);
}

static void cqs(void)
{
	int most = card_b.limits.max_cq;

	CHECK_EQ(exhaust(make_cq, destroy_cq, most), most - AGENTS);
}

static void *make_srq(void)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 1, .max_sge = 1 } };

	return caller_create_srq(&card_b, &init);
}

static void srqs(void)
{
	int most = card_b.limits.max_srq;

	CHECK_EQ(exhaust(make_srq, destroy_srq, most), most);
}

static void *make_qp(void)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = shared_cq,
		.recv_cq = shared_cq,
		.cap = { 1, 1, 1, 1 },
	};

	return caller_create_qp(&card_b, &init, false);
}

static void qps(void)
{
	int most = card_b.limits.max_qp;

	shared_cq = create_cq(&card_b, 1);
	CHECK_EQ(exhaust(make_qp, destroy_qp, most), most);
}

static void *make_region(void)
{
	return ibv_reg_mr(card_b.pd, memory, 1, FULL_ACCESS);
}

static void regions(void)
{
	int most = card_b.limits.max_mr;

	memory = map_memory(1, 0);
	CHECK_EQ(exhaust(make_region, destroy_mr, most), most);
}

static void *make_window(void)
{
	return ibv_alloc_mw(card_b.pd, IBV_MW_TYPE_1);
}

static void windows(void)
{
	int most = card_b.limits.max_mw;

	CHECK_EQ(exhaust(make_window, destroy_mw, most), most);
}

enum { SMALLEST_TABLE = 65536, REGION_PAGES = 1024 };

/* An IOVA on an odd page rules out any larger page size. */
static void *make_region_of_small_pages(void)
{
	return ibv_reg_mr_iova(card_b.pd, memory, (size_t)REGION_PAGES * PAGE_BYTES,
			       PAGE_BYTES, FULL_ACCESS);
}

/* Needs the smallest table, of which firmware and the queues have a little. */
static void translations(void)
{
	int most = SMALLEST_TABLE / REGION_PAGES;

	memory = map_memory((size_t)REGION_PAGES * PAGE_BYTES, 0);
	CHECK(exhaust(make_region_of_small_pages, destroy_mr, most) >= most - 2);
}

static union ibv_gid group_gid(u32 group)
{
	return (union ibv_gid){
		.raw = { 0xff, 0x12, 0xc0, 0x17, [13] = group >> 16, group >> 8, group },
	};
}

struct member {
	struct end *end;
	u32 groups;
};

static int leave_all(void *object)
{
	struct member *member = object;
	int err = 0;

	while (member->groups && !err) {
		union ibv_gid gid = group_gid(--member->groups);

		err = ibv_detach_mcast(member->end->qp, &gid, MLID);
	}
	return err;
}

static struct member *create_member(struct end *sender)
{
	struct member *member = scratch(sizeof(*member));
	struct spec spec = {
		.depth = 1,
		.bytes = PAGE_BYTES,
		.send_cq = shared_cq,
		.recv_cq = create_cq(&card_b, 1),
	};

	member->end = create_end(&card_b, spec);
	introduce(member->end, sender, 1);
	bring_up(member->end, IBV_QPS_RTR);
	defer(leave_all, member);
	return member;
}

static int join_next(struct member *member)
{
	union ibv_gid gid = group_gid(member->groups);
	int err = ibv_attach_mcast(member->end->qp, &gid, MLID);

	member->groups += !err;
	return err;
}

/* The last group must then reach all of its members. */
static struct member *fill_groups(struct end *sender, u32 groups, u32 count)
{
	struct member **members = scratch(count * sizeof(struct member *));
	struct ibv_ah_attr path = caller_path(1, MLID);

	shared_cq = create_cq(&card_b, 1);
	for (u32 i = 0; i < count; i++) {
		members[i] = create_member(sender);
		while (members[i]->groups < groups) {
			note("member %u, group %u", i, members[i]->groups);
			CHECK_OK(join_next(members[i]));
		}
		post_message_recvs(members[i]->end, 0, 1);
	}

	add_grh(&path, group_gid(groups - 1));
	sender->ah = create_ah(&card_a, &path);
	sender->attr.dest_qp_num = 0xffffff;
	send_messages(sender, 0, 1);
	for (u32 i = 0; i < count; i++) {
		expect_messages(members[i]->end, 0, 1);
		verify(members[i]->end->buffer);
	}
	return members[0];
}

static struct end *create_sender(void)
{
	return PAIR(.bytes = PAGE_BYTES, .loopback = true);
}

static void groups(void)
{
	CHECK_EQ(join_next(fill_groups(create_sender(), card_b.limits.max_mcast_grp, 1)),
		 ENOMEM);
}

static void fill_and_overflow(u32 groups)
{
	struct end *sender = create_sender();

	fill_groups(sender, groups, card_b.limits.max_mcast_qp_attach);
	CHECK_EQ(join_next(create_member(sender)), ENOMEM);
}

static void members(void)
{
	fill_and_overflow(1);
}

static void attachments(void)
{
	fill_and_overflow(card_b.limits.max_total_mcast_qp_attach /
			  card_b.limits.max_mcast_qp_attach);
}

const struct test_case count_cases[] = {
	CASE(pds),
	CASE(cqs),
	CASE(srqs),
	CASE(qps),
	CASE(regions),
	CASE(windows),
	CASE(translations),
	UD_CASE(groups),
	UD_CASE(members),
	UD_CASE(attachments),
	{}
};
