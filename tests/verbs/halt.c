// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A process whose card B fails. tests/system/test_halt.py starts it again. */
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

static void leaves_only_destroying(void)
{
	struct end *far = PAIR(.srq = create_srq(&card_b, 1, 1))->peer;
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = far->send_cq,
		.recv_cq = far->recv_cq,
		.cap = { 1, 1, 1, 1 },
	};
	u32 **pages = map_until_refused();
	long writes;

	await_events(IBV_EVENT_DEVICE_FATAL, NULL, 1);
	writes = model_counter("mmio_writes");
	for (int i = 0; i < MAPPINGS; i++)
		((volatile u32 *)pages[i])[SPARE_WORD] = i;
	post_send(far, WORK(SEND));
	CHECK_OK(ibv_req_notify_cq(far->send_cq, false));
	CHECK_EQ(model_counter("mmio_writes"), writes);

	CHECK_EQ(query_qp(far)->qp_state, IBV_QPS_ERR);
	CHECK_REFUSED(ibv_alloc_pd(card_b.context), EIO);
	CHECK_REFUSED(caller_create_cq(&card_b, 1, 0), EIO);
	CHECK_REFUSED(caller_create_qp(&card_b, &init, false), EIO);
}

const struct test_case halt_cases[] = {
	CASE(leaves_only_destroying),
	{}
};
