// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Data that arrives: every byte of both buffers is compared after each step. */
#include "work.h"

#define MIB (1024 * 1024)

static bool is_datagram(void)
{
	return this_case->type == IBV_QPT_UD;
}

/* Either side of a WQE chunk, a packet and a page, at odd offsets. */
static void move_every_size(struct end *near)
{
	static const u32 lengths[] = {
		0, 1, 2, 3, 4, 5, 63, 64, 65, 1023, 1024, 1025, 2047, 2048,
		4095, 4096, 4097, 12289, 65537,
	};
	u32 mtu_bytes = 128U << query_port(&card_a, near->attr.port_num).active_mtu;

	for (u32 i = 0; i < ARRAY_SIZE(lengths); i++) {
		if (is_datagram() && lengths[i] > mtu_bytes)
			break;
		note("%u bytes", lengths[i]);
		transfer(near, CASE_WORK(.local = { 4093 - i, lengths[i] },
					 .remote.offset = 4085 + 3 * i,
					 .imm = 0x81020300 + i));
	}
}

static void sizes(void)
{
	move_every_size(PAIR(.bytes = 80000));
}

static void sizes_to_srq(void)
{
	move_every_size(PAIR(.bytes = 80000, .srq = create_srq(&card_b, 4, 1)));
}

static void loopback(void)
{
	move_every_size(PAIR(.bytes = 80000, .loopback = true));
}

static void second_port(void)
{
	move_every_size(PAIR(.bytes = 80000, .port = 2));
}

static void eight_mib(void)
{
	transfer(PAIR(.bytes = 8 * MIB + 4096),
		 CASE_WORK(.local = { 1, 8 * MIB }, .remote.offset = 7));
}

static void every_mtu(void)
{
	enum ibv_mtu most = query_port(&card_a, 1).max_mtu;

	for (enum ibv_mtu mtu = IBV_MTU_256; mtu <= most; mtu++) {
		struct end *near = IDLE_PAIR();

		note("MTU %d", 128 << mtu);
		near->attr.path_mtu = mtu;
		near->peer->attr.path_mtu = mtu;
		connect_pair(near);
		transfer(near, WORK(SEND, .local = { 1, 5000 }));
		transfer(near, WORK(RDMA_WRITE, .local = { 2, 4096 }));
		transfer(near, WORK(RDMA_READ, .local = { 3, 4097 }));
	}
}

/* Lists of each length, which the two ends cut in different places. */
static void scatter(void)
{
	bool read = this_case->opcode == IBV_WR_RDMA_READ;
	bool send = this_case->opcode == IBV_WR_SEND;
	u32 most = read ? (u32)card_a.limits.max_sge_rd : card_a.max_sge;
	struct end *near = PAIR(.sges = card_a.max_sge);
	u32 length = is_datagram() ? 2000 : 9001;

	for (u32 pieces = 1; pieces <= most; pieces++) {
		struct work work = CASE_WORK(.local = { 5, length, pieces });

		note("%u pieces", pieces);
		if (send)
			work.remote = LAYOUT(3, length + 99, most + 1 - pieces);
		transfer(near, work);
	}
}

/* The card reads a length of 0 as 2 GiB, so software must hide the entry. */
static void empty_gather_entry(void)
{
	struct end *near = PAIR(), *far = near->peer;

	transfer(near, WORK(SEND, .local = { 0, 0, 1 }));
	transfer(near, WORK(RDMA_WRITE, .local = { 0, 0, 1 }));
	ping(far);
}

/* The counters in WQEs, CQEs and doorbell records have 16 bits. */
static void run_past_65536(struct ibv_srq *srq)
{
	enum { BATCH = 250 };
	struct end *near = PAIR(.depth = BATCH, .srq = srq), *far = near->peer;
	struct work *chain = scratch(BATCH * sizeof(*chain));
	int posted;

	for (u32 first = 0; first < 65536 + 2 * BATCH; first += BATCH) {
		note("message %u", first);
		post_message_recvs(far, first, BATCH);
		for (u32 i = 0; i < BATCH; i++) {
			chain[i] = message(near, first + i);
			chain[i].unsignalled = i != BATCH - 1;
		}
		CHECK_OK(try_post_chain(near, chain, BATCH, &posted));
		expect_completion(near->send_cq, first + BATCH - 1,
				  IBV_WC_SUCCESS);
		expect_messages(far, first, BATCH);
		verify(far->buffer);
	}
}

static void queue_wrap(void)
{
	run_past_65536(NULL);
}

static void srq_wrap(void)
{
	run_past_65536(create_srq(&card_b, 255, 1));
}

/* Short and long WQEs take turns in each slot, for several laps of the ring. */
static void mixed_laps(void)
{
	struct end *near = PAIR(.depth = 4, .sges = 12);

	for (u32 i = 0; i < 100; i++) {
		struct work work = WORK(SEND, .local = { i, 500, 1 + i * 5 % 12 });

		note("request %u", i);
		if (!is_datagram() && i % 3)
			work.opcode = i % 3 == 1 ? IBV_WR_RDMA_WRITE :
						   IBV_WR_RDMA_READ;
		transfer(near, work);
	}
}

static void both_ways_at_once(void)
{
	struct end *near = PAIR(.depth = 32), *far = near->peer;

	post_message_recvs(far, 0, 32);
	post_message_recvs(near, 100, 32);
	for (u32 i = 0; i < 32; i++) {
		post_send(near, message(near, i));
		post_send(far, message(far, 100 + i));
	}
	expect_completions(near->send_cq, 0, 32, IBV_WC_SUCCESS);
	expect_completions(far->send_cq, 100, 32, IBV_WC_SUCCESS);
	expect_messages(far, 0, 32);
	expect_messages(near, 100, 32);
	verify(near->buffer);
	verify(far->buffer);
}

static void signal_all(void)
{
	struct end *near = PAIR(.signal_all = true);

	execute(near, WORK(RDMA_WRITE, .id = 1, .unsignalled = true),
		IBV_WC_SUCCESS);
}

/* The write sends on what the read brings, so it must wait for it. */
static void fence(void)
{
	struct layout first = { 0, 60000 }, second = { 65536, 60000 };
	struct end *near = PAIR(.bytes = 2 * 65536), *far = near->peer;
	struct work chain[] = {
		WORK(RDMA_READ, .id = 1, .local = first),
		WORK(RDMA_WRITE, .id = 2, .local = first, .remote = second,
		     .flags = IBV_SEND_FENCE),
	};
	int posted;

	CHECK_OK(try_post_chain(near, chain, ARRAY_SIZE(chain), &posted));
	expect_completions(near->send_cq, 1, 2, IBV_WC_SUCCESS);
	expect_copy(far->buffer, second, 0, far->buffer, first);
	verify(far->buffer);
}

/* More reads than may be outstanding: the rest wait their turn. */
static void queued_reads(void)
{
	struct end *near = PAIR(.depth = 32, .bytes = 32 * 3000);

	for (u32 i = 0; i < 32; i++) {
		struct layout part = { i * 3000, 2999 };

		post_send(near, WORK(RDMA_READ, .id = i, .local = part,
				     .remote = part));
		expect_copy(near->buffer, part, 0, near->peer->buffer, part);
	}
	expect_completions(near->send_cq, 0, 32, IBV_WC_SUCCESS);
	verify(near->buffer);
}

static void run_atomic(struct end *near, struct work work, u64 before,
		       u64 after)
{
	bool add = work.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
	struct buffer *target = near->peer->buffer;
	struct ibv_wc wc;

	work.local = LAYOUT(24, 8);
	work.remote.offset = 4088;
	store_word(target, work.remote.offset, before);
	wc = execute(near, work, IBV_WC_SUCCESS);
	CHECK_EQ(wc.opcode, add ? IBV_WC_FETCH_ADD : IBV_WC_COMP_SWAP);
	CHECK_EQ(wc.byte_len, 8);

	expect_word(near->buffer, work.local.offset, before);
	expect_word(target, work.remote.offset, after);
	verify(near->buffer);
	verify(target);
}

static void fetch_and_add(void)
{
	struct end *near = PAIR();

	run_atomic(near, WORK(ATOMIC_FETCH_AND_ADD, .compare_add = 0x102),
		   0x01020304ffffffff, 0x0102030500000101);
	run_atomic(near, WORK(ATOMIC_FETCH_AND_ADD, .compare_add = 2), ~0ULL, 1);
}

static void compare_and_swap(void)
{
	struct work work = WORK(ATOMIC_CMP_AND_SWP, .swap = 0xa1a2a3a4a5a6a7a8,
				.compare_add = 0x0102030405060708);
	struct end *near = PAIR();
	u64 other = work.compare_add ^ 1ULL << 63;

	run_atomic(near, work, work.compare_add, work.swap);
	run_atomic(near, work, other, other);
}

static void datagram_source(void)
{
	struct end *near = PAIR();
	struct ibv_wc wc;

	near->attr.ah_attr.sl = 5;
	near->ah = create_ah(&card_a, &near->attr.ah_attr);
	wc = ping(near);
	CHECK_EQ(wc.slid, port_lid(&card_a, 1));
	CHECK_EQ(wc.sl, 5);
	CHECK_EQ(wc.dlid_path_bits, 0);
	CHECK_EQ(wc.wc_flags & IBV_WC_GRH, 0);
}

static void datagram_grh(void)
{
	union ibv_gid from = port_gid(&card_a, 1), to = port_gid(&card_b, 1);
	struct end *near = PAIR();
	struct ibv_ah_attr *path = &near->attr.ah_attr;
	struct ibv_grh *grh = (void *)near->peer->buffer->bytes;

	add_grh(path, to);
	path->grh.traffic_class = 0xa5;
	path->grh.flow_label = 0x12345;
	near->ah = create_ah(&card_a, path);

	CHECK(ping(near).wc_flags & IBV_WC_GRH);
	CHECK_EQ(ntohl(grh->version_tclass_flow), 0x6a512345);
	CHECK_EQ(grh->hop_limit, path->grh.hop_limit);
	CHECK(!memcmp(&grh->sgid, &from, sizeof(from)));
	CHECK(!memcmp(&grh->dgid, &to, sizeof(to)));
}

static void connected_grh(void)
{
	struct end *near = IDLE_PAIR(.bytes = 80000);

	add_grh(&near->attr.ah_attr, port_gid(&card_b, 1));
	add_grh(&near->peer->attr.ah_attr, port_gid(&card_a, 1));
	move_every_size(connect_pair(near));
}

const struct test_case transfer_cases[] = {
	CASE_OF(rc_send, sizes, RC, SEND),
	CASE_OF(rc_send_imm, sizes, RC, SEND_WITH_IMM),
	CASE_OF(rc_write, sizes, RC, RDMA_WRITE),
	CASE_OF(rc_write_imm, sizes, RC, RDMA_WRITE_WITH_IMM),
	CASE_OF(rc_read, sizes, RC, RDMA_READ),
	CASE_OF(uc_send, sizes, UC, SEND),
	CASE_OF(uc_send_imm, sizes, UC, SEND_WITH_IMM),
	CASE_OF(uc_write, sizes, UC, RDMA_WRITE),
	CASE_OF(uc_write_imm, sizes, UC, RDMA_WRITE_WITH_IMM),
	CASE_OF(ud_send, sizes, UD, SEND),
	CASE_OF(ud_send_imm, sizes, UD, SEND_WITH_IMM),
	CASE_OF(rc_srq, sizes_to_srq, RC, SEND),
	CASE_OF(ud_srq, sizes_to_srq, UD, SEND),
	CASE_OF(rc_loopback, loopback, RC, RDMA_READ),
	CASE_OF(ud_loopback, loopback, UD, SEND),
	CASE_OF(rc_second_port, second_port, RC, SEND),
	CASE_OF(ud_second_port, second_port, UD, SEND),
	CASE_OF(eight_mib_send, eight_mib, RC, SEND),
	CASE_OF(eight_mib_write, eight_mib, RC, RDMA_WRITE),
	CASE_OF(eight_mib_read, eight_mib, RC, RDMA_READ),
	CASE(every_mtu),
	CASE_OF(rc_send_scatter, scatter, RC, SEND),
	CASE_OF(rc_write_gather, scatter, RC, RDMA_WRITE),
	CASE_OF(rc_read_scatter, scatter, RC, RDMA_READ),
	CASE_OF(uc_send_scatter, scatter, UC, SEND),
	CASE_OF(ud_send_scatter, scatter, UD, SEND),
	CASE(empty_gather_entry),
	CASE(queue_wrap),
	CASE(srq_wrap),
	CASE_OF(rc_mixed_laps, mixed_laps, RC, SEND),
	CASE_OF(ud_mixed_laps, mixed_laps, UD, SEND),
	CASE(both_ways_at_once),
	CASE(signal_all),
	CASE(fence),
	CASE(queued_reads),
	CASE(fetch_and_add),
	CASE(compare_and_swap),
	UD_CASE(datagram_source),
	UD_CASE(datagram_grh),
	CASE_OF(connected_grh, connected_grh, RC, RDMA_READ),
	{}
};
