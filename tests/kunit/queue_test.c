// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Posting and polling, with the test as the card that reads WQEs and writes CQEs */

#include <linux/unaligned.h>

#include "fixture.h"

struct rig {
	struct kunit *test;
	struct hermon_cq *cq;
	struct hermon_qp *qp;
	u32 produced;
};

static struct hermon_qp *add_qp(struct rig *rig, struct hermon_srq *srq)
{
	return fixture_qp(rig->test, (struct ib_qp_init_attr){
		.qp_type = IB_QPT_RC,
		.send_cq = &rig->cq->ibcq,
		.recv_cq = &rig->cq->ibcq,
		.srq = srq ? &srq->ibsrq : NULL,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap = { .max_send_wr = 20, .max_recv_wr = 8, .max_send_sge = 14,
			 .max_recv_sge = 2 },
	});
}

static void init_rig(struct kunit *test, struct rig *rig)
{
	*rig = (struct rig){ .test = test, .cq = fixture_cq(test, 15) };
	rig->qp = add_qp(rig, NULL);
}

static int send(struct hermon_qp *qp, u64 wr_id, int sges)
{
	static struct ib_sge list[16] = { [0 ... 15] = { 0x1000, 64, 7 } };
	struct ib_send_wr wr = { .wr_id = wr_id, .opcode = IB_WR_SEND,
				 .sg_list = list, .num_sge = sges };
	const struct ib_send_wr *bad_wr;

	return hermon_post_send(&qp->ibqp, &wr, &bad_wr);
}

static int receive(struct hermon_qp *qp, u64 wr_id)
{
	struct ib_recv_wr wr = { .wr_id = wr_id };
	const struct ib_recv_wr *bad_wr;

	if (qp->srq)
		return hermon_post_srq_recv(&qp->srq->ibsrq, &wr, &bad_wr);
	return hermon_post_recv(&qp->ibqp, &wr, &bad_wr);
}

static struct hermon_cqe *produce(struct rig *rig, u32 qpn, u8 opcode, u16 index)
{
	struct hermon_cq *cq = rig->cq;
	struct hermon_cqe *cqe = hermon_cq_entry(cq, &cq->memory.ring, cq->entries,
						 rig->produced);

	*cqe = (struct hermon_cqe){
		.qpn = cpu_to_be32(qpn),
		.wqe_index = cpu_to_be16(index),
		.owner_opcode = opcode | (rig->produced / cq->entries % 2 ? 0x80 : 0),
	};
	rig->produced++;
	return cqe;
}

static void sent(struct rig *rig, struct hermon_qp *qp, u16 index)
{
	produce(rig, qp->ibqp.qp_num, HERMON_CQE_SEND | HERMON_SEND_PLAIN, index);
}

static void received(struct rig *rig, struct hermon_qp *qp, u16 index)
{
	produce(rig, qp->ibqp.qp_num, HERMON_CQE_RECEIVE, index);
}

static void expect_wc(struct rig *rig, u64 wr_id, enum ib_wc_status status)
{
	struct ib_wc wc;

	KUNIT_ASSERT_EQ(rig->test, hermon_poll_cq(&rig->cq->ibcq, 1, &wc), 1);
	KUNIT_EXPECT_EQ(rig->test, wc.wr_id, wr_id);
	KUNIT_EXPECT_EQ(rig->test, wc.status, status);
}

static void expect_empty(struct rig *rig)
{
	struct ib_wc wc;

	KUNIT_EXPECT_EQ(rig->test, hermon_poll_cq(&rig->cq->ibcq, 1, &wc), 0);
	KUNIT_EXPECT_EQ(rig->test, be32_to_cpup(rig->cq->memory.record.cpu),
			rig->produced % BIT(24));
}

static bool is_valid(const struct hermon_qp *qp, u32 count)
{
	const __be32 *wqe = hermon_wq_slot(&qp->sq, count);

	return be32_to_cpu(wqe[0]) >> 31 == count / qp->sq.slots % 2;
}

/* What the card may read ahead must not look like work, nor like part of it. */
static void expect_clean_headroom(struct kunit *test, const struct hermon_qp *qp)
{
	u32 stride = BIT(qp->sq.stride_log2);

	for (u32 at = 0; at < HERMON_PREFETCH_BYTES; at += 64) {
		u32 count = qp->sq.head + at / stride;
		const __be32 *chunk = hermon_wq_slot(&qp->sq, count) + at % stride;

		if (at % stride)
			KUNIT_ASSERT_EQ(test, be32_to_cpu(*chunk), 0xffffffff);
		else
			KUNIT_ASSERT_FALSE(test, is_valid(qp, count));
	}
}

static void the_headroom_stays_stamped_over_laps(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct rig rig;

	init_rig(test, &rig);
	for (u32 n = 0; n < 5 * rig.qp->sq.slots; n++) {
		expect_clean_headroom(test, rig.qp);
		KUNIT_ASSERT_EQ(test, send(rig.qp, n, fixture_random(test, 15)), 0);
		KUNIT_ASSERT_TRUE(test, is_valid(rig.qp, n));
		sent(&rig, rig.qp, n);
		expect_wc(&rig, n, IB_WC_SUCCESS);
	}
	KUNIT_EXPECT_EQ(test, be32_to_cpu(f->uar[0x14 / 4]), rig.qp->ibqp.qp_num << 8);
	expect_empty(&rig);
}

static void a_chain_stamps_after_every_request(struct kunit *test)
{
	static struct ib_sge list[14] = {
		[0 ... 13] = { 0x1000, 64, 7 },
	};
	const struct ib_send_wr *bad_wr;
	struct ib_send_wr chain[3];
	struct rig rig;

	for (int i = 0; i < ARRAY_SIZE(chain); i++)
		chain[i] = (struct ib_send_wr){
			.next = i + 1 < ARRAY_SIZE(chain) ? &chain[i + 1] : NULL,
			.opcode = IB_WR_SEND,
			.sg_list = list,
			.num_sge = ARRAY_SIZE(list),
		};

	init_rig(test, &rig);
	while (rig.qp->sq.head < 2 * rig.qp->sq.slots) {
		KUNIT_ASSERT_EQ(test, hermon_post_send(&rig.qp->ibqp, chain, &bad_wr), 0);
		expect_clean_headroom(test, rig.qp);
		sent(&rig, rig.qp, rig.qp->sq.head - 1);
		expect_wc(&rig, 0, IB_WC_SUCCESS);
	}
}

/*
 * The next two lay a request's list over the word that gives the WQE to the card.
 * The address in the WQE then shows what that word held while the WQE was written.
 */
static u32 word_seen_by(const struct hermon_data_seg *seg)
{
	u64 address = be64_to_cpu(seg->address);

	return get_unaligned_be32(&address);
}

static void a_send_is_written_before_its_owner_bit(struct kunit *test)
{
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .num_sge = 1 };
	const struct ib_send_wr *bad_wr;
	struct rig rig;
	void *wqe;

	init_rig(test, &rig);
	wqe = hermon_wq_slot(&rig.qp->sq, 0);
	wr.sg_list = wqe;
	KUNIT_ASSERT_EQ(test, hermon_post_send(&rig.qp->ibqp, &wr, &bad_wr), 0);
	KUNIT_EXPECT_TRUE(test, is_valid(rig.qp, 0));
	KUNIT_EXPECT_EQ(test, word_seen_by(wqe + sizeof(struct hermon_control_seg)), BIT(31));
}

static void a_receive_is_written_before_its_count(struct kunit *test)
{
	struct hermon_srq *srq = fixture_srq(test, 7, 1);
	struct ib_recv_wr wr = { .num_sge = 1 };
	const struct ib_recv_wr *bad_wr;
	struct hermon_srq_wqe *shared;
	struct rig rig;

	init_rig(test, &rig);
	wr.sg_list = (void *)rig.qp->memory.record.cpu;
	wr.sg_list->length = 64;
	KUNIT_ASSERT_EQ(test, receive(rig.qp, 0), 0);
	KUNIT_ASSERT_EQ(test, hermon_post_recv(&rig.qp->ibqp, &wr, &bad_wr), 0);
	KUNIT_EXPECT_EQ(test, word_seen_by(hermon_wq_slot(&rig.qp->rq, 1)), 1);

	wr.sg_list = (void *)srq->memory.record.cpu;
	wr.sg_list->length = 64;
	for (u32 posted = 0; posted < 2; posted++) {
		KUNIT_ASSERT_EQ(test, hermon_post_srq_recv(&srq->ibsrq, &wr, &bad_wr), 0);
		shared = hermon_ring_at(&srq->memory.ring, posted << srq->stride_log2);
		KUNIT_EXPECT_EQ(test, word_seen_by(shared->scatter), posted);
	}
}

/* The doorbell lands on the link, as the store of a quick completion handler might. */
static void a_request_is_not_read_after_its_doorbell(struct kunit *test)
{
	struct ib_send_wr wr = { .opcode = IB_WR_SEND };
	const struct ib_send_wr *bad_wr;
	struct rig rig;

	init_rig(test, &rig);
	rig.qp->doorbell = (__force void __iomem *)&wr.next;
	KUNIT_EXPECT_EQ(test, hermon_post_send(&rig.qp->ibqp, &wr, &bad_wr), 0);
	KUNIT_EXPECT_NOT_NULL(test, wr.next);
	KUNIT_EXPECT_EQ(test, rig.qp->sq.head, 1);
}

/* The count starts a double lap short of its wrap, so the ring looks as made. */
static void one_completion_retires_a_full_queue_across_the_wrap(struct kunit *test)
{
	struct hermon_wq *sq;
	struct rig rig;
	u32 n = 0;

	init_rig(test, &rig);
	sq = &rig.qp->sq;
	sq->head = -2 * sq->slots;
	sq->tail = sq->head;

	for (int round = 0; round < 6; round++) {
		for (u32 i = 0; i < sq->max_wrs; i++)
			KUNIT_ASSERT_EQ(test, send(rig.qp, ++n, 14), 0);
		KUNIT_EXPECT_EQ(test, send(rig.qp, 0, 1), -ENOMEM);
		expect_clean_headroom(test, rig.qp);

		sent(&rig, rig.qp, sq->head - 1);
		expect_wc(&rig, n, IB_WC_SUCCESS);
	}
}

static void a_refused_request_leaves_no_trace(struct kunit *test)
{
	struct ib_send_wr wr = { .opcode = IB_WR_ATOMIC_WRITE };
	const struct ib_send_wr *bad_wr = NULL;
	struct fixture *f = test->priv;
	struct rig rig;

	init_rig(test, &rig);
	KUNIT_EXPECT_EQ(test, send(rig.qp, 1, 15), -EINVAL);
	KUNIT_EXPECT_EQ(test, send(rig.qp, 1, -1), -EINVAL);
	KUNIT_EXPECT_EQ(test, hermon_post_send(&rig.qp->ibqp, &wr, &bad_wr), -EINVAL);
	KUNIT_EXPECT_PTR_EQ(test, bad_wr, &wr);

	KUNIT_EXPECT_EQ(test, be32_to_cpu(f->uar[0x14 / 4]), 0);
	expect_clean_headroom(test, rig.qp);
}

static void produce_nonsense(struct rig *rig, int kind)
{
	if (kind < 2)
		sent(rig, rig->qp, kind ? 0 : 3);
	else if (kind == 2)
		received(rig, rig->qp, 0);
	else
		produce(rig, 0xffffff, HERMON_CQE_RECEIVE, 0);
}

static void a_completion_of_nothing_halts_and_loses_no_request(struct kunit *test)
{
	struct fixture *f = test->priv;

	for (int kind = 0; kind < 4; kind++) {
		struct rig rig;
		struct ib_wc wc;

		init_rig(test, &rig);
		for (int id = 70; id < 73; id++)
			KUNIT_ASSERT_EQ(test, send(rig.qp, id, 1), 0);
		produce(&rig, 0, HERMON_CQE_RESIZE, 0);
		sent(&rig, rig.qp, 0);
		produce_nonsense(&rig, kind);
		sent(&rig, rig.qp, 2);

		f->halted = false;
		expect_wc(&rig, 70, IB_WC_SUCCESS);
		for (int i = 0; i < 2; i++)
			KUNIT_EXPECT_EQ(test, hermon_poll_cq(&rig.cq->ibcq, 1, &wc), 0);
		flush_work(&f->dev.health.halt_work);
		KUNIT_EXPECT_TRUE(test, f->halted);

		f->dev.quiet_epoch = f->dev.epoch + 1;
		f->dev.epoch += 2;
		expect_wc(&rig, 71, IB_WC_WR_FLUSH_ERR);
		expect_wc(&rig, 72, IB_WC_WR_FLUSH_ERR);
	}
}

/* KASAN sees it if polling still goes to the queue that it found last. */
static void a_completion_for_a_destroyed_qp_halts(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct rig rig;
	u32 qpn;

	init_rig(test, &rig);
	KUNIT_ASSERT_EQ(test, send(rig.qp, 1, 1), 0);
	sent(&rig, rig.qp, 0);
	expect_wc(&rig, 1, IB_WC_SUCCESS);

	qpn = rig.qp->ibqp.qp_num;
	fixture_free_qp(test, rig.qp);
	produce(&rig, qpn, HERMON_CQE_SEND | HERMON_SEND_PLAIN, 1);
	expect_empty(&rig);
	flush_work(&f->dev.health.halt_work);
	KUNIT_EXPECT_TRUE(test, f->halted);
}

static void syndromes_become_statuses(struct kunit *test)
{
	static const u8 expected[][2] = {
		{ 0x01, IB_WC_LOC_LEN_ERR },	{ 0x05, IB_WC_WR_FLUSH_ERR },
		{ 0x13, IB_WC_REM_ACCESS_ERR },	{ 0x22, IB_WC_REM_ABORT_ERR },
		{ 0x00, IB_WC_GENERAL_ERR },	{ 0xff, IB_WC_GENERAL_ERR },
	};
	struct rig rig;

	init_rig(test, &rig);
	for (int i = 0; i < ARRAY_SIZE(expected); i++) {
		KUNIT_ASSERT_EQ(test, receive(rig.qp, i), 0);
		produce(&rig, rig.qp->ibqp.qp_num, HERMON_CQE_ERROR, i)->syndrome = expected[i][0];
		expect_wc(&rig, i, expected[i][1]);
	}
}

/* Moves the CQ on until its next entry is two short of the ring's end. */
static void approach_the_wrap(struct rig *rig, u32 laps)
{
	while (rig->produced < (laps + 1) * rig->cq->entries - 2) {
		KUNIT_ASSERT_EQ(rig->test, receive(rig->qp, 0), 0);
		received(rig, rig->qp, 0);
		expect_wc(rig, 0, IB_WC_SUCCESS);
	}
}

static void a_reset_purges_one_qp_and_returns_its_srq_slots(struct kunit *test)
{
	struct hermon_srq *srq = fixture_srq(test, 7, 1);
	struct hermon_qp *kept, *reset;
	struct rig rig;

	init_rig(test, &rig);
	kept = add_qp(&rig, srq);
	reset = add_qp(&rig, srq);
	approach_the_wrap(&rig, 0);

	for (int i = 0; i < 7; i++) {
		KUNIT_ASSERT_EQ(test, receive(kept, i), 0);
		received(&rig, i % 2 ? reset : kept, i);
	}
	scoped_guard(mutex, &reset->mutex)
		hermon_qp_reset(reset);

	for (int i = 0; i < 3; i++)
		KUNIT_EXPECT_EQ(test, receive(kept, 100), 0);
	KUNIT_EXPECT_EQ(test, receive(kept, 100), -ENOMEM);

	for (int i = 0; i < 7; i += 2)
		expect_wc(&rig, i, IB_WC_SUCCESS);
	expect_empty(&rig);
}

/* The core makes a user's XRC target as if for the kernel. */
static void an_xrc_target_has_no_privileges(struct kunit *test)
{
	const struct hermon_qp_attrs next = { .state = IB_QPS_INIT };
	const struct ib_qp_attr attr = {};
	struct fixture *f = test->priv;
	struct hermon_qp_context qpc;
	struct hermon_xrcd xrcd = {};
	struct hermon_qp *target;
	struct rig rig;

	init_rig(test, &rig);
	KUNIT_ASSERT_EQ(test, hermon_qpc_encode(rig.qp, IB_QPS_RESET, &next, &attr, 0, &qpc), 0);
	KUNIT_EXPECT_EQ(test, qpc.privileges, HERMON_QPC_RESERVED_LKEY);

	f->dev.caps.flags |= HERMON_CAP_XRC;
	xrcd.cq = &rig.cq->ibcq;
	target = fixture_qp(test, (struct ib_qp_init_attr){
		.qp_type = IB_QPT_XRC_TGT,
		.xrcd = &xrcd.ibxrcd,
		.cap = { .max_send_wr = 16000, .max_send_sge = 32 },
	});
	KUNIT_ASSERT_EQ(test, hermon_qpc_encode(target, IB_QPS_RESET, &next, &attr, 0, &qpc), 0);
	KUNIT_EXPECT_EQ(test, qpc.privileges, 0);
	KUNIT_EXPECT_FALSE(test, be32_to_cpu(qpc.requester) & HERMON_QPC_FAST_REGISTRATION);
	KUNIT_EXPECT_EQ(test, target->memory.ring.area.bytes, PAGE_SIZE);
}

static struct rig *resizing;

/* The card ends the old ring, and marks the new one empty for its next count. */
static void resize_in_the_card(struct kunit *test, const struct hermon_cmd *cmd)
{
	struct hermon_cq *cq = resizing->cq;
	u32 entries = cq->next_entries;

	if (cmd->opcode != HERMON_OP_MODIFY_CQ)
		return;

	produce(resizing, 0, HERMON_CQE_RESIZE, 0);
	for (u32 n = resizing->produced; n != resizing->produced + entries; n++)
		hermon_cq_entry(cq, &cq->next_ring, entries, n)->owner_opcode =
			n / entries % 2 ? 0 : 0x80;
}

static void a_resize_keeps_pending_completions_on_either_lap(struct kunit *test)
{
	static const int sizes[] = { 63, 7, 15, 31 };
	struct fixture *f = test->priv;
	struct rig rig;

	init_rig(test, &rig);
	resizing = &rig;
	f->on_command = resize_in_the_card;

	for (int round = 0; round < ARRAY_SIZE(sizes); round++) {
		approach_the_wrap(&rig, rig.produced / rig.cq->entries + 1 + round % 2);
		for (int i = 0; i < 5; i++) {
			KUNIT_ASSERT_EQ(test, receive(rig.qp, i), 0);
			received(&rig, rig.qp, 0);
		}

		KUNIT_ASSERT_EQ(test, hermon_resize_cq(&rig.cq->ibcq, sizes[round], NULL), 0);
		KUNIT_EXPECT_EQ(test, rig.cq->ibcq.cqe, sizes[round]);
		for (int i = 0; i < 5; i++)
			expect_wc(&rig, i, IB_WC_SUCCESS);
		expect_empty(&rig);
	}
}

static void arming_counts_events_in_two_bits(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct rig rig;

	init_rig(test, &rig);
	approach_the_wrap(&rig, 0);
	for (u32 sequence = 1; sequence < 7; sequence++) {
		u32 request = sequence % 4 << 28 | (sequence % 2 ? 1 : 2) << 24;

		hermon_arm_cq(&rig.cq->ibcq, sequence % 2 ? IB_CQ_SOLICITED : IB_CQ_NEXT_COMP);
		KUNIT_EXPECT_EQ(test, be32_to_cpu(rig.cq->memory.record.cpu[1]), request | 14);
		KUNIT_EXPECT_EQ(test, be32_to_cpu(f->uar[0x20 / 4]),
				request | rig.cq->object.number);
		KUNIT_EXPECT_EQ(test, be32_to_cpu(f->uar[0x24 / 4]), 14);
		hermon_cq_notify(rig.cq);
	}
}

static void a_halted_card_flushes_what_it_had_not_completed(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct rig rig;

	init_rig(test, &rig);
	KUNIT_ASSERT_EQ(test, send(rig.qp, 1, 1), 0);
	KUNIT_ASSERT_EQ(test, send(rig.qp, 2, 1), 0);
	sent(&rig, rig.qp, 0);
	hermon_arm_cq(&rig.cq->ibcq, IB_CQ_NEXT_COMP);

	f->dev.epoch = 1;
	f->uar[0x14 / 4] = 0;
	KUNIT_ASSERT_EQ(test, send(rig.qp, 3, 1), 0);
	flush_work(&rig.cq->object.deliver);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(f->uar[0x14 / 4]), 0);
	KUNIT_EXPECT_FALSE(test, rig.cq->armed);

	/* Until its reset is over, the card may still use their buffers. */
	expect_wc(&rig, 1, IB_WC_SUCCESS);
	expect_empty(&rig);

	f->dev.quiet_epoch = 1;
	hermon_arm_cq(&rig.cq->ibcq, IB_CQ_NEXT_COMP);
	flush_work(&rig.cq->object.deliver);
	KUNIT_EXPECT_FALSE(test, rig.cq->armed);
	expect_wc(&rig, 2, IB_WC_WR_FLUSH_ERR);
	expect_wc(&rig, 3, IB_WC_WR_FLUSH_ERR);
	expect_empty(&rig);
}

static void flushing_goes_round_the_qps_as_they_post_and_leave(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct hermon_qp *middle, *last;
	struct rig rig;

	init_rig(test, &rig);
	middle = add_qp(&rig, NULL);
	last = add_qp(&rig, NULL);
	KUNIT_ASSERT_EQ(test, send(middle, 1, 1), 0);
	KUNIT_ASSERT_EQ(test, send(middle, 2, 1), 0);
	f->dev.epoch = 1;
	f->dev.quiet_epoch = 1;
	KUNIT_ASSERT_EQ(test, send(last, 3, 1), 0);
	flush_work(&rig.cq->object.deliver);
	expect_wc(&rig, 1, IB_WC_WR_FLUSH_ERR);

	KUNIT_ASSERT_EQ(test, send(rig.qp, 4, 1), 0);
	fixture_free_qp(test, middle);
	expect_wc(&rig, 3, IB_WC_WR_FLUSH_ERR);
	expect_wc(&rig, 4, IB_WC_WR_FLUSH_ERR);
	expect_empty(&rig);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_headroom_stays_stamped_over_laps),
	KUNIT_CASE(a_chain_stamps_after_every_request),
	KUNIT_CASE(a_send_is_written_before_its_owner_bit),
	KUNIT_CASE(a_receive_is_written_before_its_count),
	KUNIT_CASE(a_request_is_not_read_after_its_doorbell),
	KUNIT_CASE(one_completion_retires_a_full_queue_across_the_wrap),
	KUNIT_CASE(a_refused_request_leaves_no_trace),
	KUNIT_CASE(a_completion_of_nothing_halts_and_loses_no_request),
	KUNIT_CASE(a_completion_for_a_destroyed_qp_halts),
	KUNIT_CASE(syndromes_become_statuses),
	KUNIT_CASE(a_reset_purges_one_qp_and_returns_its_srq_slots),
	KUNIT_CASE(an_xrc_target_has_no_privileges),
	KUNIT_CASE(a_resize_keeps_pending_completions_on_either_lap),
	KUNIT_CASE(arming_counts_events_in_two_bits),
	KUNIT_CASE(a_halted_card_flushes_what_it_had_not_completed),
	KUNIT_CASE(flushing_goes_round_the_qps_as_they_post_and_leave),
	{}
};

static struct kunit_suite hermon_queue_suite = {
	.name = "hermon_queue",
	.init = fixture_init,
	.exit = fixture_exit,
	.test_cases = cases,
};

kunit_test_suite(hermon_queue_suite);
