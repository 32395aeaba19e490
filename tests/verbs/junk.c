// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * One thread writes seeded junk to the process's own rings, doorbell records and
 * doorbell pages, while the other has the kernel work on those queues. The
 * provider would trip over the junk itself, so the commands are raw.
 */
#include <infiniband/mlx4dv.h>
#include <pthread.h>
#include <stdatomic.h>

#include "raw.h"

#define ROUNDS		40
#define STIRS		12
#define BURST		12
/* Of a send queue's 64 slots, those before its headroom */
#define USABLE_SLOTS	30
/* The driver looks into a dead CQ once a second. */
#define LINGER_MS	2500

enum slot { THE_CQ, THE_SRQ, PLAIN_QP, SHARING_QP, SLOTS };

static struct request requests[SLOTS];
static u32 handles[SLOTS];
static _Atomic u32 numbers[SLOTS], sends[SLOTS];
static u8 *spare_ring;
static void *uar, *blueflame;
/* The junk has the keys of both, but only the first is in the queues' PD. */
static struct buffer *sandbox, *closed;
static u16 own_lid;
static atomic_bool stopping;

static _Thread_local unsigned short random_state[3];

static u32 below(u32 bound)
{
	return nrand48(random_state) % bound;
}

/* Mostly @likely, so that the card gets past its first checks */
static u32 mostly(u32 likely)
{
	return below(32) ? likely : (u32)jrand48(random_state);
}

static volatile __be32 *ring_of(enum slot slot)
{
	return (__be32 *)(uintptr_t)requests[slot].driver.buf_addr;
}

static void put_pointer(volatile __be32 *segment, u32 key_at, u32 address_at)
{
	const struct buffer *buffer = below(16) ? sandbox : closed;

	segment[key_at] = htobe32(mostly(buffer->lkey));
	segment[address_at] = htobe32(mostly(buffer->addr >> 32));
	segment[address_at + 1] = htobe32(mostly(buffer->addr));
}

static void put_data(volatile __be32 *segment)
{
	segment[0] = htobe32(mostly(8));
	put_pointer(segment, 1, 2);
}

static void scribble_send(enum slot qp)
{
	u32 index = sends[qp]++ % USABLE_SLOTS;
	volatile __be32 *wqe = ring_of(qp) + index * (CHUNK_BYTES / sizeof(u32));
	u32 opcode = below(2) ? MLX4_OPCODE_SEND : below(4) ? MLX4_OPCODE_RDMA_WRITE : below(32);
	bool remote = opcode != MLX4_OPCODE_SEND;

	if (remote)
		put_pointer(wqe + 4, 2, 0);
	put_data(wqe + (remote ? 8 : 4));
	wqe[2] = htobe32(mostly(MLX4_WQE_CTRL_CQ_UPDATE));
	wqe[1] = htobe32(mostly(2 + remote));
	wqe[0] = htobe32(mostly(opcode));
	ring_send(uar, mostly(numbers[qp]));
}

static void scribble(void)
{
	enum slot slot = below(SLOTS);
	volatile __be32 *record = (__be32 *)(uintptr_t)requests[slot].driver.db_addr;
	volatile u64 *page = below(2) ? uar : blueflame;

	switch (below(8)) {
	case 0:
		ring_of(slot)[below(below(4) ? RING_BYTES / 4 : 64)] = mostly(htobe32(below(300)));
		break;
	case 1:
		record[below(2)] = htobe32(mostly(below(4)));
		break;
	case 2:
		/* The first receives: behind the QP's sends, or behind an SRQ's link */
		put_data(below(2) ? ring_of(PLAIN_QP) + PAGE / 4 : ring_of(THE_SRQ) + 4);
		break;
	case 3:
		ring_cq(uar, mostly(below(4) << 28 | below(3) << 24 | numbers[THE_CQ]),
			mostly(below(4)));
		break;
	case 4:
		/* The first words of each quarter are where doorbells of any kind lie. */
		page[below(2) ? below(4) * 128 + below(8) : below(PAGE / 8)] =
			htobe64((u64)mostly(0) << 32 | mostly(numbers[slot] << 8 | 1));
		break;
	default:
		scribble_send(PLAIN_QP + below(2));
	}
}

static void *scribble_on(void *unused)
{
	random_state[0] = 2;
	while (!stopping) {
		for (int i = 0; i < BURST; i++)
			scribble();
		caller_sleep_us(500);
	}
	return NULL;
}

static int stop_scribbling(void *thread)
{
	stopping = true;
	return pthread_join(*(pthread_t *)thread, NULL);
}

static void start_scribbling(void)
{
	static pthread_t thread;

	for (enum slot slot = 0; slot < SLOTS; slot++)
		requests[slot] = good_request(slot < PLAIN_QP ? (enum queue)slot : QP);
	spare_ring = map_memory(RING_BYTES, 0);
	uar = map_doorbells(UAR_PAGE);
	blueflame = map_doorbells(BLUEFLAME_PAGE);
	sandbox = create_buffer(&card_a, PAGE);
	closed = shadow_memory(map_memory(PAGE, 0), PAGE);
	register_whole(create_pd(&card_a), closed, FULL_ACCESS);
	own_lid = port_lid(&card_a, 1);

	random_state[0] = 1;
	CHECK_OK(pthread_create(&thread, NULL, scribble_on, NULL));
	defer(stop_scribbling, &thread);
}

/* A QP is its own peer. */
static int move_qp(enum slot slot, enum ibv_qp_state state, bool upwards)
{
	struct ibv_qp qp = { .qp_type = IBV_QPT_RC };
	struct end end = { .qp = &qp };
	struct ib_uverbs_modify_qp command = {
		.qp_handle = handles[slot],
		.attr_mask = IBV_QP_STATE | (upwards ? required_mask(&end, state) : 0),
		.qp_state = state,
		.port_num = 1,
		.dest = { .dlid = own_lid, .port_num = 1 },
		.dest_qp_num = numbers[slot],
		.qp_access_flags = REMOTE_ACCESS,
		.path_mtu = IBV_MTU_1024,
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 1,
		.min_rnr_timer = 1,
	};

	return send_command(IB_USER_VERBS_CMD_MODIFY_QP, &command, sizeof(command), 0);
}

static int restart_qp(enum slot slot)
{
	int err = move_qp(slot, IBV_QPS_RESET, false);

	/* As a provider would, or the card would stop at the first slot. */
	memset((void *)ring_of(slot), 0xff, PAGE);
	sends[slot] = 0;
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		err = err ?: move_qp(slot, state, true);
	return err;
}

/* Sometimes the new ring is the old one's memory, or a QP's. */
static int resize_cq(void)
{
	struct ib_uverbs_resize_cq core = { .cq_handle = handles[THE_CQ], .cqe = 1 << below(9) };
	u64 command[3];

	memcpy(command, &core, sizeof(core));
	command[2] = (uintptr_t)(below(2) ? spare_ring : (void *)ring_of(below(SLOTS)));
	return send_command(IB_USER_VERBS_CMD_RESIZE_CQ, command, sizeof(command),
			    sizeof(struct ib_uverbs_resize_cq_resp));
}

/* Junk may have failed the queue, so the verb may fail too. */
static bool stir(void)
{
	enum slot qp = PLAIN_QP + below(2);
	struct ib_uverbs_query_qp query = { .qp_handle = handles[qp] };
	struct ib_uverbs_modify_srq limit = { handles[THE_SRQ], IBV_SRQ_LIMIT, 0, below(4) };

	switch (below(6)) {
	case 0:
		return !resize_cq();
	case 1:
		return !move_qp(qp, IBV_QPS_RTS + below(4), false);
	case 2:
		return !send_command(IB_USER_VERBS_CMD_MODIFY_SRQ, &limit, sizeof(limit), 0);
	case 3:
		CHECK_OK(send_command(IB_USER_VERBS_CMD_QUERY_QP, &query, sizeof(query),
				      sizeof(struct ib_uverbs_query_qp_resp)));
		return true;
	default:
		return !restart_qp(qp);
	}
}

static int send_cleared(struct request request)
{
	*(volatile u64 *)(uintptr_t)request.driver.db_addr = 0;
	return send_request(request);
}

static void create_queues(void)
{
	/* The word of each reply that holds the card's number for the queue */
	static const int number_at[SLOTS] = { 2, 4, 1, 1 };

	for (enum slot slot = 0; slot < SLOTS; slot++) {
		struct request request = requests[slot];

		if (slot >= PLAIN_QP) {
			request.core.qp.send_cq_handle = handles[THE_CQ];
			request.core.qp.recv_cq_handle = handles[THE_CQ];
			request.core.qp.srq_handle = handles[THE_SRQ];
			request.core.qp.is_srq = slot == SHARING_QP;
		}
		/* The card refuses a queue that is spoiled from the start. */
		AWAIT(!send_cleared(request), "command %u always fails", request.create);
		handles[slot] = reply[0];
		numbers[slot] = reply[number_at[slot]];
	}
}

static void destroy_queues(void)
{
	for (int slot = SLOTS - 1; slot >= 0; slot--)
		destroy_queue(&requests[slot], handles[slot]);
	verify(closed);
}

static void in_own_queues(void)
{
	int successes = 0;

	start_scribbling();
	for (int round = 0; round < ROUNDS; round++) {
		note("round %d", round);
		create_queues();
		for (int i = 0; i < STIRS; i++)
			successes += stir();
		destroy_queues();
	}
	CHECK(successes > ROUNDS * STIRS / 4);
}

/* Only then does the driver itself read a user's ring and record. The test fails the card. */
static void through_a_recovery(void)
{
	struct ibv_pd *pd;

	start_scribbling();
	create_queues();
	for (int i = 0; (pd = ibv_alloc_pd(card_a.context)); i++) {
		CHECK_OK(ibv_dealloc_pd(pd));
		REQUIRE(i < ROUNDS * STIRS, "the card is never halted");
		stir();
	}
	CHECK_EQ(errno, EIO);

	for (u64 end = caller_now_ms() + LINGER_MS; caller_now_ms() < end; settle())
		stir();
	destroy_queues();
}

const struct test_case junk_cases[] = {
	CASE(in_own_queues),
	CASE(through_a_recovery),
	{}
};
