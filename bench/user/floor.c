// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The barest code for each operation, which knows the queue's shape in advance. */
#include <infiniband/mlx4dv.h>

#include "meter.h"

#define WORDS_PER_UNIT	4
#define CHUNK_BYTES	64
#define CHUNK_WORDS	16
#define WIDE_BYTES	128
#define WIDE_HEADROOM	17
#define STAMP		0xffffffff
#define INLINE		(1U << 31)
#define FIRST_INLINE	44

#define BARE static inline __attribute__((always_inline))
#define in_order() __asm__ volatile("" ::: "memory")

static struct {
	u8 *start;
	u32 mask;
	u32 count;
	volatile __be32 *bell;
	__be32 bell_value;
	__be32 address[CHUNK_WORDS - WORDS_PER_UNIT];
	u32 srq_head;
} ring;

bool floor_is_wanted(void)
{
	return getenv("BENCH_FLOOR");
}

BARE __be32 *slot(u32 count, u32 stride)
{
	return (__be32 *)(ring.start + (count & ring.mask) * stride);
}

BARE void put_data(__be32 *seg, const struct ibv_sge *sge)
{
	*(__be64 *)&seg[2] = htobe64(sge->addr);
	seg[1] = htobe32(sge->lkey);
	in_order();
	seg[0] = htobe32(sge->length);
}

BARE void hand_over(__be32 *wqe, u32 count, u32 opcode, u32 units, bool signalled)
{
	wqe[1] = htobe32(units);
	wqe[2] = htobe32(signalled ? MLX4_WQE_CTRL_CQ_UPDATE : 0);
	wqe[3] = 0;
	in_order();
	wqe[0] = count & (ring.mask + 1) ? htobe32(opcode | 1U << 31) : htobe32(opcode);
}

BARE int ring_bell(u32 count)
{
	in_order();
	*ring.bell = ring.bell_value;
	ring.count = count;
	return 0;
}

BARE int rdma(u32 opcode)
{
	u32 count = ring.count;
	__be32 *wqe = slot(count, CHUNK_BYTES);

	*(__be64 *)&wqe[4] = htobe64(subject.sends->wr.rdma.remote_addr);
	wqe[6] = htobe32(subject.sends->wr.rdma.rkey);
	put_data(&wqe[8], subject.sges);
	hand_over(wqe, count, opcode, 3, true);
	return ring_bell(count + 1);
}

static int bare_write(void)
{
	return rdma(MLX4_OPCODE_RDMA_WRITE);
}

static int bare_read(void)
{
	return rdma(MLX4_OPCODE_RDMA_READ);
}

BARE int finish_wide(__be32 *wqe, u32 count, u32 units)
{
	hand_over(wqe, count, MLX4_OPCODE_SEND, units, true);
	slot(count + WIDE_HEADROOM, WIDE_BYTES)[CHUNK_WORDS] = STAMP;
	return ring_bell(count + 1);
}

static int bare_inline(void)
{
	const u8 *data = (u8 *)(uintptr_t)subject.sges->addr;
	u32 count = ring.count;
	__be32 *wqe = slot(count, WIDE_BYTES);

	wqe[4] = htobe32(INLINE | FIRST_INLINE);
	memcpy(&wqe[5], data, FIRST_INLINE);
	memcpy(&wqe[CHUNK_WORDS + 1], data + FIRST_INLINE, MESSAGE_BYTES - FIRST_INLINE);
	in_order();
	wqe[CHUNK_WORDS] = htobe32(INLINE | (MESSAGE_BYTES - FIRST_INLINE));
	return finish_wide(wqe, count, 6);
}

static int bare_datagram(void)
{
	u32 count = ring.count;
	__be32 *wqe = slot(count, WIDE_BYTES);

	memcpy(&wqe[4], ring.address, sizeof(ring.address));
	put_data(&wqe[CHUNK_WORDS], subject.sges);
	return finish_wide(wqe, count, 5);
}

static int bare_chain(void)
{
	u32 count = ring.count;

	for (int i = 0; i < BATCH; i++, count++) {
		__be32 *wqe = slot(count, CHUNK_BYTES);

		put_data(&wqe[4], &subject.sges[i]);
		hand_over(wqe, count, MLX4_OPCODE_SEND, 2, i == BATCH - 1);
	}
	return ring_bell(count);
}

static struct mlx4dv_qp look_into_qp(void)
{
	struct mlx4dv_qp qp = {};

	CHECK_OK(PROVIDER(mlx4dv_init_obj)(&(struct mlx4dv_obj){ .qp = { subject.qp, &qp } },
					   MLX4DV_OBJ_QP));
	return qp;
}

int (*floor_of_send(void))(void)
{
	const struct ibv_send_wr *wr = subject.sends;
	bool datagram = subject.qp->qp_type == IBV_QPT_UD;
	bool wide = datagram || (wr->send_flags & IBV_SEND_INLINE);
	struct mlx4dv_qp qp = look_into_qp();

	CHECK_EQ(1 << qp.sq.wqe_shift, wide ? WIDE_BYTES : CHUNK_BYTES);
	ring.start = (u8 *)qp.buf.buf + qp.sq.offset;
	ring.mask = qp.sq.wqe_cnt - 1;
	ring.count = wr->next ? BATCH : 1;
	ring.bell = qp.sdb;
	ring.bell_value = qp.doorbell_qpn;
	memcpy(ring.address, slot(0, 0) + WORDS_PER_UNIT, sizeof(ring.address));

	if (wide)
		return datagram ? bare_datagram : bare_inline;
	if (wr->next)
		return bare_chain;
	return wr->opcode == IBV_WR_RDMA_READ ? bare_read : bare_write;
}

BARE int count_receive(void)
{
	in_order();
	*ring.bell = htobe32(++ring.count & UINT16_MAX);
	return 0;
}

static int bare_receive(void)
{
	put_data(slot(ring.count, sizeof(struct mlx4_wqe_data_seg)), subject.sges);
	return count_receive();
}

static int bare_shared_receive(void)
{
	__be32 *wqe = (__be32 *)(ring.start + ring.srq_head * 2 * sizeof(struct mlx4_wqe_data_seg));

	ring.srq_head = be32toh(wqe[0]);
	put_data(&wqe[4], subject.sges);
	return count_receive();
}

int (*floor_of_receive(void))(void)
{
	struct mlx4dv_qp qp = look_into_qp();
	struct mlx4dv_srq srq = {};

	ring.count = 1;
	if (!subject.srq) {
		ring.start = (u8 *)qp.buf.buf + qp.rq.offset;
		ring.mask = qp.rq.wqe_cnt - 1;
		ring.bell = qp.rdb;
		return bare_receive;
	}

	CHECK_OK(PROVIDER(mlx4dv_init_obj)(&(struct mlx4dv_obj){ .srq = { subject.srq, &srq } },
					   MLX4DV_OBJ_SRQ));
	ring.start = srq.buf.buf;
	ring.srq_head = srq.head;
	ring.bell = srq.db;
	return bare_shared_receive;
}

/* The cases number their receives from 0, as the card does. */
BARE int bare_poll(int budget)
{
	u32 count = ring.count;
	int taken;

	for (taken = 0; taken < budget; taken++, count++) {
		const struct mlx4_cqe *cqe = (struct mlx4_cqe *)slot(count, CHUNK_BYTES) + 1;
		u8 last = *(volatile u8 *)&cqe->owner_sr_opcode;

		if (!(last & MLX4_CQE_OWNER_MASK) != !(count & (ring.mask + 1)))
			break;
		in_order();
		subject.wcs[taken].status = (last & MLX4_CQE_OPCODE_MASK) == MLX4_CQE_OPCODE_ERROR;
		subject.wcs[taken].wr_id = be16toh(cqe->wqe_index);
		subject.wcs[taken].byte_len = be32toh(cqe->byte_cnt);
	}
	if (taken) {
		ring.count = count;
		*ring.bell = htobe32(count & MLX4_CQE_QPN_MASK);
	}
	return taken;
}

static int bare_poll_one(void)
{
	return bare_poll(1);
}

static int bare_poll_batch(void)
{
	return bare_poll(BATCH);
}

int (*floor_of_poll(int consumed))(void)
{
	struct mlx4dv_cq cq = {};

	CHECK_OK(PROVIDER(mlx4dv_init_obj)(&(struct mlx4dv_obj){ .cq = { subject.cq, &cq } },
					   MLX4DV_OBJ_CQ));
	CHECK_EQ(cq.cqe_size, CHUNK_BYTES);
	ring.start = cq.buf.buf;
	ring.mask = cq.cqe_cnt - 1;
	ring.count = consumed;
	ring.bell = cq.set_ci_db;
	return consumed > 1 ? bare_poll_batch : bare_poll_one;
}
