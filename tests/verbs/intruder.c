// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A process that knows the numbers and keys of another user of card A, and must
 * be refused whatever it tries with them. common/isolation.c starts it.
 */
#include <infiniband/mlx4dv.h>
#include <unistd.h>

#include "raw.h"

#define WORD		sizeof(u64)
/* Both drivers give a new CQ a number this close to the others'. */
#define CQN_REACH	512

/* A fast registration, which the provider has no call for */
struct registration {
	struct mlx4_wqe_ctrl_seg control;
	__be32 rights, key;
	__be64 page_list, start, length;
	__be32 offset, page_log2, reserved[2];
};

static struct {
	u32 qpn;
	u64 address;
	u32 lkey, rkey;
} owner;

static struct end *near, *far;
static struct buffer near_buffer, far_buffer;

DESTRUCTOR(mw, ibv_dealloc_mw)

static void prepare(void)
{
	char *text = getenv("OWNER");

	REQUIRE(text && geteuid(), "only the isolation cases run this, and not as root");
	owner.qpn = strtoul(text, &text, 10);
	owner.address = strtoull(text, &text, 10);
	owner.lkey = strtoul(text, &text, 10);
	owner.rkey = strtoul(text, &text, 10);

	near = PAIR(.loopback = true);
	far = near->peer;
	near_buffer = *near->buffer;
	far_buffer = *far->buffer;
}

/* Work requests now name the owner's memory in place of @buffer. */
static void borrow(struct buffer *buffer, u32 key)
{
	buffer->addr = owner.address;
	buffer->lkey = key;
	buffer->rkey = key;
}

/* Nothing of the owner's has arrived, and with its own keys all is well again. */
static void start_over(void)
{
	*near->buffer = near_buffer;
	*far->buffer = far_buffer;
	verify(near->buffer);
	verify(far->buffer);
	reconnect(near);
	ping(near);
}

static void try_access(u32 key)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD,
	};

	for (u32 i = 0; i < ARRAY_SIZE(opcodes); i++) {
		struct work work = { opcodes[i], .local.length = WORD, .compare_add = 1 };

		note("opcode %d, local key %#x", work.opcode, key);
		borrow(near->buffer, key);
		execute(near, work, IBV_WC_LOC_PROT_ERR);
		/* The atomic has run at the far end, with its result undelivered. */
		if (work.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
			expect_anything(far->buffer, LAYOUT(0, WORD));
		start_over();

		note("opcode %d, remote key %#x", work.opcode, key);
		borrow(far->buffer, key);
		execute(near, work, IBV_WC_REM_ACCESS_ERR);
		start_over();
	}

	note("a receive with key %#x", key);
	borrow(far->buffer, key);
	post_recv(far, 0, LAYOUT(0, WORD));
	execute(near, WORK(SEND, .local.length = WORD), IBV_WC_REM_OP_ERR);
	expect_completion(far->recv_cq, 0, IBV_WC_LOC_PROT_ERR);
	start_over();
}

static void try_invalidating(u32 key)
{
	note("invalidating key %#x", key);
	execute(near, WORK(LOCAL_INV, .imm = key), IBV_WC_MW_BIND_ERR);
	start_over();

	post_recv(far, 0, LAYOUT());
	execute(near, WORK(SEND_WITH_INV, .imm = key), IBV_WC_REM_ACCESS_ERR);
	start_over();
}

static enum ibv_wc_status try_bind(struct ibv_mw window, struct ibv_mr region, u64 address)
{
	struct ibv_send_wr *bad, wr = {
		.opcode = IBV_WR_BIND_MW,
		.send_flags = IBV_SEND_SIGNALED,
		.bind_mw = { &window, ibv_inc_rkey(window.rkey),
			     { &region, address, WORD, IBV_ACCESS_REMOTE_READ } },
	};
	enum ibv_wc_status status;

	CHECK_OK(ibv_post_send(near->qp, &wr, &bad));
	status = next_completion(near->send_cq).status;
	start_over();
	return status;
}

static void try_binding(u32 key, enum ibv_mw_type type)
{
	struct ibv_mr *region = register_whole(card_a.pd, near->buffer, IBV_ACCESS_MW_BIND);
	struct ibv_mw *window = ibv_alloc_mw(card_a.pd, type);
	struct ibv_mr other_region = *region;
	struct ibv_mw other_window;

	note("binding key %#x, type %d", key, type);
	CHECK_MADE(window);
	defer(destroy_mw, window);
	other_window = *window;
	other_window.rkey = key;
	other_region.lkey = key;

	CHECK_EQ(try_bind(*window, other_region, owner.address), IBV_WC_MW_BIND_ERR);
	CHECK_EQ(try_bind(other_window, *region, near_buffer.addr), IBV_WC_MW_BIND_ERR);
	CHECK_EQ(try_bind(*window, *region, near_buffer.addr), IBV_WC_SUCCESS);
	release(window);
}

/* The status says that the QP may not register at all, whatever the key. */
static void try_registering(u32 key)
{
	struct mlx4dv_qp inside = {};
	struct mlx4dv_obj object = { .qp = { near->qp, &inside } };
	struct registration *wqe;

	note("registering key %#x", key);
	reconnect(near);
	CHECK_OK(PROVIDER(mlx4dv_init_obj)(&object, MLX4DV_OBJ_QP));
	wqe = (void *)((u8 *)inside.buf.buf + inside.sq.offset);
	*wqe = (struct registration){
		.rights = htobe32(~0U << 27),
		.key = htobe32(key),
		.page_list = htobe64(owner.address),
		.length = htobe64(PAGE),
		.page_log2 = htobe32(12),
	};
	mlx4dv_set_ctrl_seg(&wqe->control, MLX4_OPCODE_FMR, sizeof(*wqe) / WQE_UNIT,
			    MLX4_WQE_CTRL_CQ_UPDATE | MLX4_WQE_CTRL_STRONG_ORDER, 0);
	ring_send(map_doorbells(UAR_PAGE), near->qp->qp_num);
	CHECK_EQ(next_completion(near->send_cq).status, IBV_WC_LOC_QP_OP_ERR);
	start_over();
}

static void try_key(u32 key)
{
	try_access(key);
	try_invalidating(key);
	try_binding(key, IBV_MW_TYPE_1);
	try_binding(key, IBV_MW_TYPE_2);
	try_registering(key);
}

static void keys(void)
{
	prepare();
	try_key(owner.lkey);
	if (owner.rkey != owner.lkey)
		try_key(owner.rkey);
}

static bool is_own_cq(u32 cqn, const u32 *own, u32 count)
{
	while (count && own[count - 1] != cqn)
		count--;
	return count;
}

/* The model reports each of these, which shows that they were aimed well. */
static void doorbells(void)
{
	volatile u64 *blueflame = map_doorbells(BLUEFLAME_PAGE);
	void *uar = map_doorbells(UAR_PAGE);
	u32 own[4];

	prepare();
	ring_send(uar, owner.qpn);

	/* A WQE of one unit, with the QP's number, in a whole chunk */
	for (u32 i = 0; i < CHUNK_BYTES / WORD; i++)
		blueflame[i] = i ? 0 : htobe64((u64)owner.qpn << 8 | 1);

	/* Kernel verbs do not tell a CQ's number, so try all that are near. */
	own[0] = cq_number(near->send_cq);
	own[1] = cq_number(near->recv_cq);
	own[2] = cq_number(far->send_cq);
	own[3] = cq_number(far->recv_cq);
	for (u32 cqn = 0; cqn < own[0] + CQN_REACH; cqn++)
		if (!is_own_cq(cqn, own, ARRAY_SIZE(own)))
			ring_cq(uar, CQ_FIRST_ARMING | cqn, 0);
}

const struct test_case intruder_cases[] = {
	CASE(keys),
	CASE(doorbells),
	{}
};
