// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A process whose card B fails. */
#include <sys/mman.h>

#include "user.h"

#define PAGE		4096
#define MAPPINGS	16
/* No doorbell is here. */
#define SPARE_WORD	256

static int unmap_all(void *object)
{
	u32 **pages = object;

	for (int i = 0; i < MAPPINGS; i++)
		if (pages[i] && munmap(pages[i], PAGE))
			return errno;
	return 0;
}

/* Maps the doorbells over and over, so that one mapping races with the halt. */
static u32 **map_until_refused(void)
{
	u64 deadline = caller_now_ms() + DEADLINE_MS;
	static u32 *pages[MAPPINGS];

	defer(unmap_all, pages);
	for (u32 count = 0;; count++) {
		u32 **place = &pages[count % MAPPINGS];
		u32 *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED,
				 card_b.context->cmd_fd, 0);

		if (page == MAP_FAILED)
			break;
		if (*place)
			CHECK_OK(munmap(*place, PAGE));
		*place = page;
		if (count == MAPPINGS)
			inject_fault("catastrophic");
		REQUIRE(caller_now_ms() < deadline, "the card is never halted");
	}
	CHECK_EQ(errno, EIO);
	return pages;
}

static void check_context_is_dead(struct end *far)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = far->send_cq,
		.recv_cq = far->recv_cq,
		.cap = { 1, 1, 1, 1 },
	};
	struct ibv_srq_init_attr srq_init = { .attr = { 1, 1 } };
	struct ibv_wc wc;

	for (int poller = 0; poller < 2; poller++)
		AWAIT(ibv_poll_cq(far->recv_cq, 1, &wc) < 0, "polling never fails");
	CHECK_EQ(query_qp(far)->qp_state, IBV_QPS_ERR);
	CHECK_REFUSED(ibv_alloc_pd(card_b.context), EIO);
	CHECK_REFUSED(caller_create_cq(&card_b, 1, 0), EIO);
	CHECK_REFUSED(caller_create_qp(&card_b, &init, false), EIO);
	CHECK_REFUSED(caller_create_srq(&card_b, &srq_init), EIO);
	CHECK_REFUSED(ibv_reg_mr(card_b.pd, &wc, sizeof(wc), 0), EIO);
	CHECK_REFUSED(ibv_alloc_mw(card_b.pd, IBV_MW_TYPE_1), EIO);
	CHECK_EQ(ibv_resize_cq(far->send_cq, 1000), EIO);

	modify(far, IBV_QPS_RESET, 0);
	CHECK_EQ(try_modify(far, IBV_QPS_INIT, required_mask(far, IBV_QPS_INIT)), EIO);
}

static void ring_everything(struct end *far, u32 **pages)
{
	for (int i = 0; i < MAPPINGS; i++)
		((volatile u32 *)pages[i])[SPARE_WORD] = i;
	post_send(far, WORK(SEND));
	CHECK_OK(ibv_req_notify_cq(far->send_cq, false));
}

/* For a card that is left off */
static void leaves_only_destroying(void)
{
	struct end *far = PAIR(.srq = create_srq(&card_b, 1, 1))->peer;
	u32 **pages = map_until_refused();
	long writes;

	await_events(IBV_EVENT_DEVICE_FATAL, NULL, 1);
	writes = model_counter("mmio_writes");
	ring_everything(far, pages);
	CHECK_EQ(model_counter("mmio_writes"), writes);
	check_context_is_dead(far);
}

static int close_context(void *context)
{
	return ibv_close_device(context);
}

/* When the card fails, the CQ is past its first lap and holds two completions. */
static void outlived_by_the_device(void)
{
	struct end *near = PAIR(.recv_cq = create_cq(&card_b, 7)), *far = near->peer;
	struct ibv_context *reopened;
	struct ibv_wc wcs[4];
	struct ibv_pd *pd;
	long doorbells;
	u32 **pages;

	for (int i = 0; i < 11; i++)
		ping(near);
	post_message_recvs(far, 0, 2);
	send_messages(near, 0, 2);
	pages = map_until_refused();
	expect_only_events(IBV_EVENT_DEVICE_FATAL, NULL, 1);

	reopened = ibv_open_device(card_b.context->device);
	CHECK_MADE(reopened);
	defer(close_context, reopened);
	pd = ibv_alloc_pd(reopened);
	CHECK_MADE(pd);
	CHECK_OK(ibv_dealloc_pd(pd));

	CHECK_EQ(ibv_poll_cq(far->recv_cq, 4, wcs), 2);
	doorbells = model_counter("dead_doorbells");
	ring_everything(far, pages);
	CHECK_EQ(model_counter("dead_doorbells"), doorbells);
	check_context_is_dead(far);
}

const struct test_case halt_cases[] = {
	CASE(leaves_only_destroying),
	CASE(outlived_by_the_device),
	{}
};
