// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Posting, with every CQ unarmed. */
#include "meter.h"

static void post_chains(u32 length, u32 inline_bytes)
{
	union any_send_wr *wrs = scratch(length * sizeof(*wrs));
	struct work work = CASE_WORK(.local = SMALL_MESSAGE);
	struct end *near = PAIR(.depth = SAMPLES * length, .inline_bytes = inline_bytes);
	int flags = near->cap.max_inline_data ? IB_SEND_INLINE : 0;
	struct ib_sge sge;

	if (flags)
		send_from_kernel_addresses(near);
	layout_sges(near->buffer, work.local, &sge);
	for (u32 i = 0; i < length; i++) {
		bool last = i == length - 1;

		wrs[i].base = (struct ib_send_wr){
			.next = last ? NULL : &wrs[i + 1].base,
			.opcode = work.opcode,
			.send_flags = flags | (last ? IB_SEND_SIGNALED : 0),
			.sg_list = &sge,
			.num_sge = 1,
		};
		caller_address_work(&wrs[i], near, &work);
	}
	for (u32 i = 0; i < SAMPLES * length; i++)
		post_recv(near->peer, 0, LAYOUT(0, GRH_BYTES + sge.length));

	meter_start();
	for (u32 i = 0; i < SAMPLES; i++)
		MEASURE(ib_post_send(near->qp, &wrs->base, NULL), 0);
	meter_stop();
	for (u32 i = 0; i < SAMPLES; i++)
		expect_completion(near->send_cq, 0, IB_WC_SUCCESS);
}

static void post_one(void)
{
	post_chains(1, 0);
}

/* mlx4 grants none, and so posts a plain send. */
static void post_inline(void)
{
	post_chains(1, SMALL_MESSAGE.length);
}

static void chain(void)
{
	post_chains(BATCH, 0);
}

DESTRUCTOR(mr, -ib_dereg_mr)

static int register_pages(struct ib_qp *qp, struct ib_reg_wr *wr, struct scatterlist *pages)
{
	if (ib_map_mr_sg(wr->mr, pages, 1, NULL, PAGE_SIZE) != 1)
		return -EINVAL;
	return ib_post_send(qp, &wr->wr, NULL);
}

/* Each sample has a region of its own, through which the peer then writes. */
static void fastreg(void)
{
	struct end *near = PAIR(.depth = SAMPLES, .bytes = BATCH * PAGE_SIZE);
	struct ib_reg_wr *wrs = scratch(SAMPLES * sizeof(*wrs));
	struct scatterlist pages;

	sg_init_table(&pages, 1);
	sg_dma_address(&pages) = near->buffer->addr;
	sg_dma_len(&pages) = near->buffer->size;
	for (u32 i = 0; i < SAMPLES; i++) {
		struct ib_mr *mr = or_errno(ib_alloc_mr(card_a.pd, IB_MR_TYPE_MEM_REG, BATCH));

		CHECK_MADE(mr);
		defer(destroy_mr, mr);
		wrs[i] = (struct ib_reg_wr){
			.wr = { .opcode = IB_WR_REG_MR, .send_flags = IB_SEND_SIGNALED },
			.mr = mr,
			.key = mr->rkey,
			.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
		};
	}

	meter_start();
	for (u32 i = 0; i < SAMPLES; i++)
		MEASURE(register_pages(near->qp, &wrs[i], &pages), 0);
	meter_stop();
	for (u32 i = 0; i < SAMPLES; i++) {
		expect_completion(near->send_cq, 0, IB_WC_SUCCESS);
		near->buffer->rkey = wrs[i].key;
		transfer(near->peer, WORK(RDMA_WRITE, .local = SMALL_MESSAGE,
					  .remote.offset = i % BATCH * PAGE_SIZE));
	}
}

static void post_receives(struct ib_srq *srq)
{
	struct end *to = PAIR(.depth = SAMPLES, .srq = srq, .loopback = true)->peer;
	struct ib_sge sge;
	struct ib_recv_wr wr = { .sg_list = &sge, .num_sge = 1 };

	layout_sges(to->buffer, SMALL_MESSAGE, &sge);
	meter_start();
	for (u32 i = 0; i < SAMPLES; i++) {
		if (srq)
			MEASURE(ib_post_srq_recv(srq, &wr, NULL), 0);
		else
			MEASURE(ib_post_recv(to->qp, &wr, NULL), 0);
	}
	meter_stop();

	send_messages(to->peer, 0, SAMPLES);
	for (u32 i = 0; i < SAMPLES; i++)
		expect_completion(to->recv_cq, 0, IB_WC_SUCCESS);
}

static void recv(void)
{
	post_receives(NULL);
}

static void srq(void)
{
	post_receives(create_srq(&card_a, SAMPLES, 1));
}

const struct test_case post_cases[] = {
	CASE_OF(send, post_one, RC, SEND),
	CASE_OF(write, post_one, RC, RDMA_WRITE),
	CASE_OF(read, post_one, RC, RDMA_READ),
	CASE_OF(ud, post_one, UD, SEND),
	CASE_OF(inline, post_inline, RC, SEND),
	CASE(chain),
	CASE(fastreg),
	CASE(recv),
	CASE(srq),
	{}
};
