// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "work.h"

#define MESSAGE_BYTES	12
#define SLOT_BYTES	64

int try_post_chain(struct end *end, const struct work *works, int count,
		   int *posted)
{
	bad_send_wr_t *bad = NULL;
	union any_send_wr *wrs;
	struct ibv_sge *sges;
	size_t sge_count = 0;
	int err;

	for (int i = 0; i < count; i++)
		sge_count += layout_pieces(works[i].local);
	wrs = scratch(count * sizeof(*wrs) + sge_count * sizeof(*sges));
	sges = (struct ibv_sge *)(wrs + count);

	for (int i = 0; i < count; i++) {
		const struct work *work = &works[i];
		struct ibv_send_wr *wr = &wrs[i].base;

		wr->wr_id = work->id;
		wr->opcode = work->opcode;
		wr->send_flags = work->flags |
				 (work->unsignalled ? 0 : IBV_SEND_SIGNALED);
		wr->next = i + 1 < count ? &wrs[i + 1].base : NULL;
		wr->sg_list = sges;
		wr->num_sge = layout_pieces(work->local);
		layout_sges(end->buffer, work->local, sges);
		sges += wr->num_sge;
		caller_address_work(&wrs[i], end, work);
	}

	err = ibv_post_send(end->qp, &wrs->base, &bad);
	REQUIRE(!err || bad, "error %d names no work request", err);
	*posted = err ? (const union any_send_wr *)bad - wrs : count;
	release(wrs);
	return err;
}

int try_post_send(struct end *end, struct work work)
{
	int posted;

	return try_post_chain(end, &work, 1, &posted);
}

void post_send(struct end *end, struct work work)
{
	CHECK_OK(try_post_send(end, work));
}

int try_post_recv(struct end *end, u64 id, struct layout layout)
{
	static struct ibv_sge sges[MAX_SGES];
	struct ibv_recv_wr wr = {
		.wr_id = id,
		.sg_list = sges,
		.num_sge = layout_pieces(layout),
	};
	bad_recv_wr_t *bad = NULL;
	int err;

	CHECK(wr.num_sge <= MAX_SGES);
	layout_sges(end->buffer, layout, sges);
	err = end->srq ? ibv_post_srq_recv(end->srq, &wr, &bad) :
			 ibv_post_recv(end->qp, &wr, &bad);
	REQUIRE(!err || bad == &wr, "error %d names no work request", err);
	return err;
}

void post_recv(struct end *end, u64 id, struct layout layout)
{
	CHECK_OK(try_post_recv(end, id, layout));
}

static bool poll_one(struct ibv_cq *cq, struct ibv_wc *wc)
{
	int count = ibv_poll_cq(cq, 1, wc);

	REQUIRE(count == 0 || count == 1, "polling returned %d", count);
	return count;
}

struct ibv_wc next_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc = {};

	AWAIT(poll_one(cq, &wc), "no completion");
	return wc;
}

struct ibv_wc expect_completion(struct ibv_cq *cq, u64 id,
				enum ibv_wc_status status)
{
	struct ibv_wc wc = {};

	AWAIT(poll_one(cq, &wc), "no completion of %llu (%s)", id,
	      ibv_wc_status_str(status));
	REQUIRE(wc.wr_id == id && wc.status == status,
		"completion of %llu (%s), not of %llu (%s)", (u64)wc.wr_id,
		ibv_wc_status_str(wc.status), id, ibv_wc_status_str(status));
	return wc;
}

void expect_completions(struct ibv_cq *cq, u64 first_id, u32 count,
			enum ibv_wc_status status)
{
	for (u32 i = 0; i < count; i++)
		expect_completion(cq, first_id + i, status);
}

void expect_no_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	settle();
	REQUIRE(!poll_one(cq, &wc), "unexpected completion of %llu (%s)",
		(u64)wc.wr_id, ibv_wc_status_str(wc.status));
}

struct ibv_wc execute(struct end *end, struct work work,
		      enum ibv_wc_status status)
{
	struct ibv_wc wc;

	post_send(end, work);
	wc = expect_completion(end->send_cq, work.id, status);
	CHECK_EQ(WC_QPN(&wc), end->qp->qp_num);
	return wc;
}

static u32 grh_room(const struct end *end)
{
	return end->qp->qp_type == IBV_QPT_UD ? GRH_BYTES : 0;
}

static struct ibv_wc expect_arrival(struct end *to, const struct work *work)
{
	bool write = work->opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
	bool imm = write || work->opcode == IBV_WR_SEND_WITH_IMM;
	struct ibv_wc wc;

	wc = expect_completion(to->recv_cq, work->id, IBV_WC_SUCCESS);
	CHECK_EQ(wc.opcode, write ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV);
	CHECK_EQ(wc.byte_len, grh_room(to) + work->local.length);
	CHECK_EQ(WC_QPN(&wc), to->qp->qp_num);
	CHECK_EQ(!!(wc.wc_flags & IBV_WC_WITH_IMM), imm);
	if (imm)
		CHECK_EQ(ntohl(WC_IMM(&wc)), work->imm);
	if (grh_room(to))
		CHECK_EQ(wc.src_qp, to->peer->qp->qp_num);
	return wc;
}

static void transfer_in(struct end *to, struct work work)
{
	struct buffer *source = to->peer->buffer;
	struct ibv_wc wc;

	scramble(source, work.remote);
	wc = execute(to, work, IBV_WC_SUCCESS);
	CHECK_EQ(wc.opcode, IBV_WC_RDMA_READ);
	CHECK_EQ(wc.byte_len, work.local.length);
	expect_copy(to->buffer, work.local, 0, source, work.remote);
}

static struct ibv_wc transfer_out(struct end *from, struct work work)
{
	bool silent = work.opcode == IBV_WR_RDMA_WRITE;
	bool write = silent || work.opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
	struct end *to = from->peer;
	struct ibv_wc wc;

	scramble(from->buffer, work.local);
	if (!silent)
		post_recv(to, work.id, write ? LAYOUT() : work.remote);
	wc = execute(from, work, IBV_WC_SUCCESS);
	CHECK_EQ(wc.opcode, write ? IBV_WC_RDMA_WRITE : IBV_WC_SEND);

	if (!silent) {
		wc = expect_arrival(to, &work);
	} else if (from->qp->qp_type == IBV_QPT_UC) {
		/* Unacknowledged: only a later send shows that it landed. */
		post_recv(to, 0, LAYOUT());
		execute(from, WORK(SEND), IBV_WC_SUCCESS);
		expect_completion(to->recv_cq, 0, IBV_WC_SUCCESS);
	}
	expect_copy(to->buffer, work.remote, grh_room(to), from->buffer,
		    work.local);
	return wc;
}

struct ibv_wc transfer(struct end *from, struct work work)
{
	/* Both halves of the id matter. */
	static u64 next_id = 0xfeed000000000000;
	struct ibv_wc wc = {};

	work.id = next_id++;
	if (!work.remote.length)
		work.remote.length = grh_room(from) + work.local.length;

	if (work.opcode == IBV_WR_RDMA_READ)
		transfer_in(from, work);
	else
		wc = transfer_out(from, work);
	verify(from->buffer);
	verify(from->peer->buffer);
	return wc;
}

void expect_denied(struct end *from, struct work work)
{
	execute(from, work, IBV_WC_REM_ACCESS_ERR);
	verify(from->buffer);
	verify(from->peer->buffer);
}

void invalidate(struct end *owner, u32 key)
{
	struct work work = CASE_WORK(.imm = key);
	struct ibv_wc wc;

	if (work.opcode == IBV_WR_LOCAL_INV) {
		wc = execute(owner, work, IBV_WC_SUCCESS);
		CHECK_EQ(wc.opcode, IBV_WC_LOCAL_INV);
		return;
	}
	wc = transfer(owner->peer, work);
	CHECK(wc.wc_flags & IBV_WC_WITH_INV);
	CHECK_EQ(WC_INVALIDATED(&wc), key);
}

struct ibv_wc ping(struct end *from)
{
	return transfer(from, WORK(SEND, .local = { 1, 100 }));
}

static struct layout slot(const struct end *end, u32 number, u32 length)
{
	u32 slots = end->buffer->size / SLOT_BYTES;

	return LAYOUT(number % slots * SLOT_BYTES, length);
}

struct work message(struct end *from, u32 number)
{
	struct layout layout = slot(from, number, MESSAGE_BYTES);

	scramble(from->buffer, layout);
	return WORK(SEND, .id = number, .local = layout);
}

int try_post_message_recv(struct end *to, u32 number)
{
	return try_post_recv(to, number, slot(to, number, SLOT_BYTES));
}

void post_message_recvs(struct end *to, u32 first, u32 count)
{
	for (u32 i = 0; i < count; i++)
		CHECK_OK(try_post_message_recv(to, first + i));
}

u32 fill_receive_queue(struct end *to, u32 first)
{
	u32 count = 0;
	int err;

	while (!(err = try_post_message_recv(to, first + count))) {
		count++;
		REQUIRE(count <= 65536, "the queue never fills");
	}
	/* The stock provider has no errno for a full SRQ. */
	REQUIRE(err == ENOMEM || err == -1, "a full queue gives error %d", err);
	return count;
}

void send_messages(struct end *from, u32 first, u32 count)
{
	while (count) {
		u32 room = from->cap.max_send_wr;
		u32 batch = count < room ? count : room;

		for (u32 i = 0; i < batch; i++)
			post_send(from, message(from, first + i));
		expect_completions(from->send_cq, first, batch, IBV_WC_SUCCESS);
		first += batch;
		count -= batch;
	}
}

void expect_message_bytes(struct end *to, u32 number)
{
	expect_copy(to->buffer, slot(to, number, SLOT_BYTES), grh_room(to),
		    to->peer->buffer, slot(to->peer, number, MESSAGE_BYTES));
}

void expect_messages(struct end *to, u32 first, u32 count)
{
	for (u32 number = first; number < first + count; number++) {
		struct work work = WORK(SEND, .id = number,
					.local.length = MESSAGE_BYTES);

		expect_arrival(to, &work);
		expect_message_bytes(to, number);
	}
}
