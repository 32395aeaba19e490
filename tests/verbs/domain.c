// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Thread and parent domains. */
#include <pthread.h>
#include <sys/mman.h>

#include "user.h"

/* More than there are BlueFlame registers */
#define THREADS		10
#define WRITES		100
#define MOST_LOANS	16

DESTRUCTOR(pd, ibv_dealloc_pd)
DESTRUCTOR(td, ibv_dealloc_td)

struct ibv_td *create_td(struct card *card)
{
	struct ibv_td *td = ibv_alloc_td(card->context, &(struct ibv_td_init_attr){});

	CHECK_MADE(td);
	defer(destroy_td, td);
	return td;
}

static struct ibv_pd *own_parent(struct card *card, struct ibv_parent_domain_init_attr init)
{
	struct ibv_pd *parent = ibv_alloc_parent_domain(card->context, &init);

	CHECK_MADE(parent);
	defer(destroy_pd, parent);
	return parent;
}

struct ibv_pd *create_parent(struct card *card, struct ibv_td *td)
{
	return own_parent(card, (struct ibv_parent_domain_init_attr){ .pd = card->pd, .td = td });
}

/* Regions and address handles of the one serve QPs of the other. */
static void parent_stands_for_its_pd(void)
{
	struct ibv_pd *pd = card_a.pd, *parent = create_parent(&card_a, NULL);
	struct end *near;

	card_a.pd = parent;
	near = PAIR();
	ping(near);
	card_a.pd = pd;
	near->ah = create_ah(&card_a, &near->attr.ah_attr);
	near->buffer = create_buffer(&card_a, 4096);
	ping(near);
}

static void busy_while_in_use(void)
{
	struct ibv_pd *pd = card_a.pd = create_pd(&card_a);
	struct ibv_td *td = create_td(&card_a);
	struct ibv_pd *parent = create_parent(&card_a, td);
	void *queue;

	CHECK_EQ(ibv_dealloc_td(td), EBUSY);
	CHECK_EQ(ibv_dealloc_pd(pd), EBUSY);

	card_a.pd = parent;
	queue = create_srq(&card_a, 1, 1);
	CHECK_EQ(ibv_dealloc_pd(parent), EBUSY);
	release(queue);
	set_cqs_in_domain();
	queue = create_cq(&card_a, 1);
	CHECK_OK(ibv_resize_cq(queue, 100));
	CHECK_EQ(ibv_dealloc_pd(parent), EBUSY);
}

static void bad_requests(void)
{
	struct ibv_parent_domain_init_attr bad[] = {
		{ .pd = NULL },
		{ .pd = card_b.pd },
		{ .pd = card_a.pd, .td = create_td(&card_b) },
		{ .pd = card_a.pd, .comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS },
		{ .pd = card_a.pd, .comp_mask = 1 << 9 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		note("row %zu", i);
		CHECK_REFUSED(ibv_alloc_parent_domain(card_a.context, &bad[i]), EINVAL);
	}
	CHECK_REFUSED(ibv_alloc_td(card_a.context, &(struct ibv_td_init_attr){ 1 }), EINVAL);
	set_cqs_in_domain();
	CHECK_REFUSED(caller_create_cq(&card_a, 1, 0), EINVAL);
}

static struct lender {
	enum { LEND, DECLINE, FAIL } answer;
	struct ibv_data_buf loans[MOST_LOANS];
	int made;
	int open;
} lender;

static void *lend(struct ibv_pd *pd, void *context, size_t size, size_t alignment, uint64_t type)
{
	void *memory;

	CHECK(context == &lender && pd == card_a.pd && alignment == 4096);
	if (lender.answer != LEND)
		return lender.answer == DECLINE ? IBV_ALLOCATOR_USE_DEFAULT : NULL;

	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(memory != MAP_FAILED && lender.made < MOST_LOANS);
	lender.loans[lender.made++] = (struct ibv_data_buf){ memory, size };
	lender.open++;
	return memory;
}

static void take_back(struct ibv_pd *pd, void *context, void *memory, uint64_t type)
{
	struct ibv_data_buf *loan = lender.loans;

	while (loan->addr != memory)
		CHECK(++loan < lender.loans + lender.made);
	CHECK_OK(munmap(memory, loan->length));
	loan->addr = NULL;
	lender.open--;
}

static void own_allocator(void)
{
	struct ibv_srq_init_attr srq = { .attr = { 1, 1 } };
	struct end *near;

	card_a.pd = own_parent(&card_a, (struct ibv_parent_domain_init_attr){
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
			     IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
		.pd = card_a.pd,
		.alloc = lend,
		.free = take_back,
		.pd_context = &lender,
	});
	set_cqs_in_domain();
	near = PAIR(.loopback = true, .srq = create_srq(&card_a, 8, 1));
	CHECK_EQ(lender.open, 1 + 2 * 3);
	ping(near);

	lender.answer = FAIL;
	CHECK_REFUSED(caller_create_srq(&card_a, &srq), ENOMEM);
	CHECK_EQ(ibv_resize_cq(near->send_cq, 1000), ENOMEM);
	lender.answer = DECLINE;
	CHECK_OK(ibv_resize_cq(near->send_cq, 1000));
	CHECK_EQ(lender.open, 2 * 3);
	ping(near);
	release(near->qp);
	CHECK_EQ(lender.open, 2 * 3 - 1);
}

/* A check cannot end the case from another thread, so this returns what went wrong. */
static void *write_inline(void *object)
{
	struct end *end = object;
	u64 value;
	struct ibv_sge sge = { (uintptr_t)&value, sizeof(value) };
	struct ibv_send_wr *bad, wr = {
		.opcode = IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_INLINE | IBV_SEND_SIGNALED,
		.sg_list = &sge,
		.num_sge = 1,
		.wr.rdma = { end->peer->buffer->addr, end->peer->buffer->rkey },
	};

	for (value = 0; value < WRITES; value++, wr.wr.rdma.remote_addr += sizeof(value)) {
		u64 deadline = caller_now_ms() + DEADLINE_MS;
		struct ibv_wc wc;

		if (ibv_post_send(end->qp, &wr, &bad))
			return "posting failed";
		while (!ibv_poll_cq(end->send_cq, 1, &wc)) {
			if (caller_now_ms() > deadline)
				return "no completion";
			caller_sleep_us(100);
		}
		if (wc.status)
			return "a write failed";
	}
	return NULL;
}

/* The model objects to a register that two threads write at once. */
static void threads_share_out_blueflame(void)
{
	long copies = model_counter("blueflame_doorbells");
	struct ibv_pd *pd = card_b.pd;
	pthread_t threads[THREADS];
	struct end *ends[THREADS];
	const char *failure = NULL;

	for (int i = 0; i < THREADS; i++) {
		card_b.pd = pd;
		card_b.pd = i ? create_parent(&card_b, create_td(&card_b)) : pd;
		ends[i] = PAIR(.inline_bytes = 8, .bytes = 4096)->peer;
	}
	for (int i = 0; i < THREADS; i++)
		CHECK_OK(pthread_create(&threads[i], NULL, write_inline, ends[i]));
	for (int i = 0; i < THREADS; i++) {
		void *result;

		CHECK_OK(pthread_join(threads[i], &result));
		failure = failure ?: result;
	}
	REQUIRE(!failure, "%s", failure);

	for (int i = 0; i < THREADS; i++) {
		for (u32 value = 0; value < WRITES; value++)
			expect_word(ends[i]->peer->buffer, value * sizeof(u64), value);
		verify(ends[i]->peer->buffer);
	}
	CHECK_EQ(model_counter("blueflame_doorbells") - copies, THREADS * WRITES);
}

const struct test_case domain_cases[] = {
	UD_CASE(parent_stands_for_its_pd),
	CASE(busy_while_in_use),
	CASE(bad_requests),
	CASE(own_allocator),
	CASE(threads_share_out_blueflame),
	{}
};
